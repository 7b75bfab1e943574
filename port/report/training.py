"""What `train` found, as a report."""

from dataclasses import replace

from port._base.errors import counted
from port._base.files import StrPath
from port._base.text import short
from port.report import scores
from port.report.document import Document, Section, Verbatim, save
from port.tabular.fitting import Trained
from port.tabular.model import TableModel


def training_report(trained: Trained, saved_as: str | None = None) -> Document:
    """Put what `port.tabular.train` found into words.

    Parameters
    ----------
    trained : Trained
    saved_as : str, optional
        The name of the model's file, for the summary.

    Returns
    -------
    Document
        Print it, or pass it to `write_page`.

    Examples
    --------
    >>> import port
    >>> from port.tabular import train
    >>> print(port.report.training_report(train(port.load_default(), "default", kind="linear")))
    The model... On 200 held-out rows, ...
    """
    model, held_out = trained.model, counted(trained.held_out, "held-out row")
    fitted = f"It was fitted on the other {trained.rows - trained.held_out:,} rows"
    if model.training and model.training.rows == trained.rows:
        fitted = f"It was then fitted again on all {trained.rows:,} rows"
    conclusion = [
        scores.opening(trained, scores.headline(model, trained, held_out)),
        f"A {model.kind} model: {model.target}.",
        *scores.leak_warning(model),
        trained.split.sentence,
        f"{fitted}, and saved as {saved_as}." if saved_as else f"{fitted}.",
    ]
    sections = [
        Section(f"Scores on the {held_out}", [scores.scores_grid(model, trained)]),
        *scores.columns_sections(model, model.importance, "held-out rows"),
    ]
    rules = model.predictor.describe(model)
    if rules:
        sections.append(Section("Rules", [Verbatim(rules)]))
    return Document(f"A model of {short(model.target.name)}", conclusion, sections, scores.tone_of(trained))


def plot_importance(model: TableModel, path: StrPath) -> None:
    """Draw the permutation importance of the 15 columns that matter most to a model.

    Parameters
    ----------
    model : TableModel
        From `port.fit`, `train` or `compare`.
    path : str or path
        Its name ends in .png, .svg or .pdf.

    Examples
    --------
    >>> import port
    >>> port.report.plot_importance(port.fit(port.load_default(), "default", kind="linear"), "importance.png")
    """
    if not model.importance:
        raise ValueError("This model holds no importances. The page of port.evaluate has them, on rows of your own.")
    plot = scores.importance_plot(model, model.importance)
    save(replace(plot, size=(6.0, plot.size[1])), path)
