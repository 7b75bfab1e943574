"""An `Evaluation` as a report."""

import math
from functools import partial

from port.errors import counted
from port.evaluation.assessment import Evaluation, seen_sentence
from port.evaluation.bias import Diagnosis
from port.evaluation.groups import SMALL_BELOW, Estimate, Groups
from port.report import judging_plots as plots
from port.report.document import Block, Document, Grid, Plot, Section
from port.report.scores import headline, name_of, number, scores_grid, short

_VERDICTS = {
    "high bias": "It underfits (high bias)",
    "high variance": "It overfits (high variance)",
    "both": "It both underfits and overfits (high bias and high variance)",
    "neither": "It shows neither high bias nor high variance",
}
_MOST_CLASSES = 15


def evaluation_report(evaluation: Evaluation) -> Document:
    """Print it, or pass it to `write_page`."""
    model, rows = evaluation.model, counted(evaluation.rows, "row")
    conclusion = [
        headline(model, evaluation.scores, evaluation.guessing, rows),
        f"It is a {model.kind} model: {model.target}.",
    ]
    conclusion += [
        diagnosis_sentence(evaluation.diagnosis) if evaluation.diagnosis else seen_sentence(evaluation.share_seen)
    ]
    conclusion += [groups_sentence(evaluation.groups)] if evaluation.groups else []
    sections = [
        scores_section(evaluation, rows),
        *threshold_sections(evaluation, rows),
        errors_section(evaluation, rows),
    ]
    sections += [groups_section(evaluation.groups, rows)] if evaluation.groups else []
    return Document(f"How well the model predicts {short(model.target.name)}", conclusion, sections)


def diagnosis_sentence(found: Diagnosis) -> str:
    errors = f"its error is {number(found.training_error)} in training and {number(found.validation_error)} on new rows"
    if found.baseline is None:
        verdict = _VERDICTS[found.verdict] if found.remedies else "It does not show high variance"
        sentence = f"{verdict}: {errors}. Judging bias takes a baseline."
    else:
        sentence = f"{_VERDICTS[found.verdict]}: {errors}, against a baseline of {number(found.baseline)}."
    return sentence + (f" What may help: {'; '.join(found.remedies)}." if found.remedies else "")


def groups_sentence(groups: Groups) -> str:
    clear = [name_of(gap.measure) for gap in groups.gaps if gap.difference.low > 0]
    found = (
        f"differ by more than chance in {', '.join(clear)}"
        if clear
        else "show no gap that these rows can tell from chance"
    )
    return f"The groups of {short(groups.column)} {found}. No such check can show that a model is fair."


def scores_section(evaluation: Evaluation, rows: str) -> Section:
    blocks: list[Block] = [scores_grid(evaluation.model, evaluation.scores, evaluation.guessing)]
    if not evaluation.model.classes:
        blocks.append(Plot("Predictions against the true values.", partial(plots.against_truth, evaluation)))
    return Section(f"Scores on {rows}", blocks)


def threshold_sections(evaluation: Evaluation, rows: str) -> list[Section]:
    curve, model, best = evaluation.curve, evaluation.model, evaluation.best_f1_threshold
    if curve is None or best is None:
        return []
    used = 0.5 if model.threshold is None else model.threshold
    lines = []
    for threshold, note in sorted(
        ({0.2: "", 0.5: "", 0.8: ""} | {best: "best F1"} | {used: "in use" + ", best F1" * (used == best)}).items()
    ):
        at = int((curve.thresholds >= threshold).sum()) - 1
        found = (curve.precision[at], curve.recall[at], curve.f1[at]) if at >= 0 else (math.nan, 0, 0)
        lines.append((f"{threshold:.3f}", note, *map(number, found)))
    blocks: list[Block] = [
        "A row is called positive when its probability reaches the threshold. Raising it trades recall for precision.",
        Grid(("threshold", "", "precision", "recall", "F1"), lines, labels=2),
        Plot("Precision, recall and F1 at each threshold.", partial(plots.by_threshold, curve, used)),
        Plot(f"The ROC curve, with an area of {curve.roc_auc:.3f}. Guessing is dashed.", partial(plots.roc, curve)),
        Plot(
            f"Precision against recall, with an area of {curve.average_precision:.3f}.",
            partial(plots.precision_recall, curve),
        ),
    ]
    return [Section(f"Thresholds, on {rows}", blocks)]


def errors_section(evaluation: Evaluation, rows: str) -> Section:
    blocks: list[Block] = []
    if evaluation.model.classes:
        classes = [
            (
                short(own.label),
                "" if own.mistaken_for is None else short(own.mistaken_for),
                *_counts(own.rows, own.errors),
            )
            for own in evaluation.by_class[:_MOST_CLASSES]
        ]
        blocks.append(Grid(("true class", "most often taken for", "rows", "errors", "rate"), classes, labels=2))
    else:
        blocks.append("An error here is one of the largest tenth.")
    if evaluation.slices:
        slices = [(short(own.column), short(own.value), *_counts(own.rows, own.errors)) for own in evaluation.slices]
        blocks += [
            "These values hold the most errors beyond their share:",
            Grid(("column", "value", "rows", "errors", "rate"), slices, 2),
        ]
    if evaluation.worst and evaluation.model.classes:
        worst = [
            (own.place, short(own.truth), short(own.predicted), number(own.probability)) for own in evaluation.worst
        ]
        blocks += [
            "The most confident mistakes:",
            Grid(("where", "truth", "predicted", "probability"), worst, labels=3),
        ]
    elif evaluation.worst:
        largest = [(own.place, number(own.truth), number(own.predicted)) for own in evaluation.worst]
        blocks += ["The largest errors:", Grid(("where", "truth", "predicted"), largest)]
    return Section(f"Where the errors are, on {rows}", blocks)


def groups_section(groups: Groups, rows: str) -> Section:
    measures = [name for name in groups.groups[0].measures if name != "accuracy"] or ["accuracy"]
    lines = [
        (
            short(own.name, 30) + " (small)" * own.small,
            f"{own.size:,}",
            *(_interval(own.measures[name]) for name in measures),
        )
        for own in groups.groups
    ]
    gaps = [
        (name_of(gap.measure), short(gap.highest), short(gap.lowest), _interval(gap.difference)) for gap in groups.gaps
    ]
    blocks: list[Block] = [
        f"Each figure has its 95% interval. A group of fewer than {SMALL_BELOW} rows is too small to say much about.",
        Grid(("group", "rows", *map(name_of, measures)), lines),
    ]
    if gaps:
        caution = " Among many groups, some gap is likely by chance." * (len(lines) > 2)
        blocks += [f"The widest gaps.{caution}", Grid(("measure", "highest", "lowest", "gap"), gaps, labels=3)]
    height = 1 + 0.2 * min(len(lines), 15)
    blocks += [
        Plot(f"The {name_of(name)} of each group.", partial(plots.group_measure, groups, name), (4, height))
        for name in measures
    ]
    return Section(f"Groups of {short(groups.column)}, on {rows}", blocks)


def _counts(rows: int, errors: int) -> tuple[str, str, str]:
    return f"{rows:,}", f"{errors:,}", f"{errors / rows:.1%}"


def _interval(estimate: Estimate) -> str:
    if math.isnan(estimate.value):
        return "undefined"
    rate = max(map(abs, estimate)) <= 1.5 and abs(estimate.high) >= 0.05
    value, low, high = (f"{part:.2f}" if rate else number(part) for part in estimate)
    return f"{value} ({low} to {high})"
