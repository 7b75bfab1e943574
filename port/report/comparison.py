"""A `Comparison` as a report."""

from functools import partial

from port.errors import counted
from port.evaluation.selection import Comparison
from port.report import judging_plots as plots
from port.report.document import Block, Document, Grid, Plot, Section
from port.report.evaluation import (
    diagnosis_sentence,
    errors_section,
    groups_section,
    groups_sentence,
    scores_section,
    threshold_sections,
)
from port.report.scores import headline, number, short


def comparison_report(comparison: Comparison) -> Document:
    """Print it, or pass it to `write_page`."""
    model, validation, test = comparison.model, comparison.validation, comparison.test
    validation_rows, test_rows = counted(validation.rows, "validation row"), counted(test.rows, "test row")
    cost = "log loss" if model.classes else "RMSE"
    conclusion = [
        f"The best candidate is: {comparison.winner}. {headline(model, test.scores, test.guessing, test_rows)}"
    ]
    if close := [own.name for own in comparison.standings if own.within_noise]:
        conclusion.append(f"Its lead is within the noise. Another split could as well choose: {', '.join(close)}.")
    if validation.diagnosis:
        conclusion.append(diagnosis_sentence(validation.diagnosis))
    if model.threshold is not None:
        conclusion.append(
            f"It calls a row positive from a probability of {model.threshold:.3f}, set without the test rows."
        )
    if test.groups:
        conclusion.append(groups_sentence(test.groups))
    sections = [
        _candidates_section(comparison, cost, validation_rows),
        scores_section(test, test_rows),
        *_curve_sections(comparison, cost),
        *threshold_sections(validation, validation_rows),
        errors_section(validation, validation_rows),
        *([groups_section(test.groups, test_rows)] if test.groups else []),
    ]
    return Document(f"Choosing a model for {short(model.target.name)}", conclusion, sections)


def _candidates_section(comparison: Comparison, cost: str, validation_rows: str) -> Section:
    fitted = [own for own in comparison.standings if own.diagnosis]
    lines = [
        (own.name, own.diagnosis.verdict, number(own.training_cost), number(own.validation_cost), f"{own.seconds:.1f}")
        for own in fitted
        if own.diagnosis
    ]
    how = f"{validation_rows} in {comparison.folds} folds" if comparison.folds else validation_rows
    blocks: list[Block] = [
        f"This is a {comparison.model.target}. Candidates are ranked by {cost} on {how}, lowest first. The winner was "
        f"fitted on {counted(comparison.model.training.rows, 'row')}. Unless you gave a baseline, each candidate's "
        "bias is judged against its best rival.",
        Grid(("candidate", "bias and variance", f"training {cost}", f"validation {cost}", "seconds"), lines, labels=2),
        *(f"{own.name} failed: {own.failure}" for own in comparison.standings if own.failure),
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
