"""Scores and columns in words and tables: the parts that every report on a table model shares."""

import math
from functools import partial

from port._base.text import number, short
from port.report import judging_plots as plots
from port.report.document import Block, Grid, Plot, Section
from port.report.judging_plots import name_of
from port.tabular.model import TableModel
from port.tabular.scoring import Scored
from port.tabular.training_record import MOST_LISTED, Importance, column_rows, deciding_sentence, importance_sentence

_WARNINGS = {
    "no better": "The model does no better than guessing.",
    "unclear": "The model is not clearly better than guessing.",
}


def guess_of(model: TableModel, scored: Scored) -> str:
    return repr(short(model.classes[scored.guess.index(max(scored.guess))])) if model.classes else "the mean"


def scores_grid(model: TableModel, scored: Scored) -> Grid:
    rows = [
        (name_of(key), number(value), _span(*scored.intervals[key]), number(scored.guessing[key]))
        for key, value in scored.scores.items()
    ]
    return Grid(("score", "the model", "95% interval", f"always {guess_of(model, scored)}"), rows)


def _span(low: float, high: float) -> str:
    return "" if math.isnan(low) else f"{number(low)} to {number(high)}"


def headline(model: TableModel, scored: Scored, rows: str) -> str:
    """`rows` says which rows, such as "200 test rows"."""
    scores, guessing = scored.scores, scored.guessing
    if not model.classes:
        return (
            f"On {rows}, its typical error (RMSE) is {number(scores['rmse'])} (95% interval "
            f"{_span(*scored.intervals['rmse'])}); always guessing the mean gives {number(guessing['rmse'])}."
        )
    low, high = scored.intervals["accuracy"]
    sentence = (
        f"On {rows}, it is right for {scores['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%}); "
        f"always saying {guess_of(model, scored)} is right for {guessing['accuracy']:.1%}."
    )
    if model.target.positive is None or math.isnan(scores["recall"]):
        return sentence
    return f"{sentence} It finds {scores['recall']:.0%} of the {short(model.classes[model.target.positive])!r} rows."


def opening(scored: Scored, result: str) -> str:
    """A report's headline: the result, after a warning if the model does not clearly beat guessing."""
    warning = _WARNINGS.get(scored.against_guessing) or _accuracy_warning(scored)
    return f"{warning} {result}" if warning else result


def _accuracy_warning(scored: Scored) -> str | None:
    """A model can beat guessing with its probabilities alone, while the headline gives its accuracy."""
    if "accuracy" not in scored.scores or scored.scores["log_loss"] >= scored.guessing["log_loss"]:
        return None
    if scored.scores["accuracy"] <= scored.guessing["accuracy"]:
        return "The model's accuracy is no better than guessing, though its probabilities are."
    if scored.intervals["accuracy"][0] <= scored.guessing["accuracy"]:
        return "The model's accuracy is not clearly better than guessing, though its probabilities are."
    return None


def tone_of(scored: Scored) -> str:
    return "neutral" if scored.against_guessing == "better" else "bad"


def leak_warning(model: TableModel) -> list[str]:
    if model.training is None or not model.training.deciding:
        return []
    return [deciding_sentence(model.training.deciding, model.target.name)]


def columns_sections(model: TableModel, importance: list[Importance], rows: str) -> list[Section]:
    """How each column was read, and how much it matters on the `rows` named."""
    headings, *lines = column_rows(model.encoder.descriptions(), importance)
    if not lines:
        return []
    labels = len(headings) - 1 if importance else len(headings)
    blocks: list[Block] = [Grid(headings, lines, labels, most_printed=MOST_LISTED)]
    if importance:
        blocks = [importance_sentence(bool(model.classes), rows), importance_plot(model, importance), *blocks]
    return [Section("The columns", blocks)]


def importance_plot(model: TableModel, importance: list[Importance]) -> Plot:
    shown = importance[: plots.MOST_LINES]
    draw = partial(plots.importance, shown, "log loss" if model.classes else "RMSE")
    return Plot("The columns that matter most, with 95% intervals.", draw, (4.0, plots.height_for(len(shown))))
