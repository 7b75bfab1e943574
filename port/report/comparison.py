"""A `Comparison` as a report."""

from functools import partial

from port._base.errors import counted
from port._base.text import number, short
from port.evaluation.selection import Comparison
from port.report import judging_plots as plots
from port.report import scores
from port.report.document import Block, Document, Grid, Plot, Section
from port.report.evaluation import (
    diagnosis_sentence,
    errors_section,
    groups_section,
    groups_sentence,
    scores_section,
    threshold_sections,
)


def comparison_report(comparison: Comparison) -> Document:
    """Put a comparison into words, tables and plots.

    Parameters
    ----------
    comparison : Comparison
        From `port.compare`.

    Returns
    -------
    Document
        Print it, or pass it to `write_page`.

    Examples
    --------
    >>> import port
    >>> comparison = port.compare(port.load_default(), "default", candidates=["linear"], curves=False)
    >>> print(port.report.comparison_report(comparison))
    The best candidate is: linear. ...
    """
    model, validation, test = comparison.model, comparison.validation, comparison.test
    validation_rows, test_rows = counted(validation.rows, "validation row"), counted(test.rows, "test row")
    cost = "log loss" if model.classes else "RMSE"
    conclusion = [
        *scores.guessing_warning(test),
        f"The best candidate is: {comparison.winner}. {scores.headline(model, test, test_rows)}",
    ]
    close = [standing.name for standing in comparison.standings if standing.within_noise]
    if close:
        conclusion.append(f"Its lead is within the noise. Another split could as well choose: {', '.join(close)}.")
    conclusion += [*scores.leak_warning(model), comparison.split.sentence]
    if validation.diagnosis:
        conclusion.append(diagnosis_sentence(validation.diagnosis))
    if model.threshold is not None:
        conclusion.append(
            f"It calls a row positive from a probability of {model.threshold:.3f}, set without the test rows."
        )
    sections = [
        _candidates_section(comparison, cost, validation_rows),
        scores_section(test, test_rows),
        *scores.columns_sections(model, model.importance, "test rows"),
        *_curve_sections(comparison, cost),
        *threshold_sections(validation, validation_rows),
        errors_section(validation, validation_rows),
    ]
    if test.groups:
        conclusion.append(groups_sentence(test.groups))
        sections.append(groups_section(test.groups, test_rows))
    return Document(f"Choosing a model for {short(model.target.name)}", conclusion, sections, scores.tone_of(test))


def _candidates_section(comparison: Comparison, cost: str, validation_rows: str) -> Section:
    fitted, lines = [standing for standing in comparison.standings if standing.diagnosis], []
    for standing in comparison.standings:
        if standing.diagnosis:
            costs = number(standing.training_cost), number(standing.validation_cost)
            lines.append((standing.name, standing.diagnosis.verdict, *costs, f"{standing.seconds:.1f}"))
    fitted_rows = counted(comparison.model.understood()["fitted_rows"], "row")
    how = f"{validation_rows} in {comparison.folds} folds" if comparison.folds else validation_rows
    blocks: list[Block] = [
        f"This is a {comparison.model.target}. Candidates are ranked by {cost} on {how}, lowest first. The winner was "
        f"fitted on {fitted_rows}. Unless you gave a baseline, each candidate's bias is judged against its best rival.",
        Grid(("candidate", "bias and variance", f"training {cost}", f"validation {cost}", "seconds"), lines, labels=2),
        *(f"{entry.name} failed: {entry.failure}" for entry in comparison.standings if entry.failure),
        Plot("Each candidate's cost. A wide gap is overfitting.", partial(plots.standings, fitted, cost)),
    ]
    return Section("Candidates", blocks)


def _curve_sections(comparison: Comparison, cost: str) -> list[Section]:
    tables: list[Block] = []
    pictures: list[Block] = []
    for curve in comparison.curves:
        costs = (("training", curve.training_cost), ("validation", curve.validation_cost))
        headings = (f"{curve.candidate}, by {curve.over}", *(f"{point:,.7g}" for point in curve.points))
        tables.append(Grid(headings, [(f"{name} {cost}", *map(number, values)) for name, values in costs]))
        over = "more rows" if curve.over == "rows" else "a stronger ridge penalty"
        pictures.append(Plot(f"What {over} would do for: {curve.candidate}.", partial(plots.learning, curve, cost)))
    return [Section("Learning curves", tables + pictures)] if tables else []
