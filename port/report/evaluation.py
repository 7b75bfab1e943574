"""An `Evaluation` as a report, and a `Comparison`, which holds two of them."""

import math
from functools import partial

from port._base.errors import counted
from port._base.text import number, short
from port.evaluation.assessment import Evaluation, seen_sentence
from port.evaluation.bias import Diagnosis
from port.evaluation.mistakes import SMALL_BELOW, Groups
from port.evaluation.selection import Comparison
from port.report import judging_plots as plots
from port.report import scores
from port.report.document import Block, Document, Grid, Plot, Section
from port.report.judging_plots import name_of
from port.tabular.scoring import Estimate

_VERDICTS = {
    "high bias": "It underfits (high bias)",
    "high variance": "It overfits (high variance)",
    "both": "It both underfits and overfits (high bias and high variance)",
    "neither": "It shows neither high bias nor high variance",
}
_MOST_CLASSES = 15


def evaluation_report(evaluation: Evaluation) -> Document:
    """Put an evaluation into words, tables and plots.

    Parameters
    ----------
    evaluation : Evaluation
        From `port.evaluate`.

    Returns
    -------
    Document
        Print it, or pass it to `write_page`.

    Examples
    --------
    >>> import port
    >>> table = port.load_default()
    >>> model = port.fit(table[:800], "default", kind="linear")
    >>> print(port.report.evaluation_report(port.evaluate(model, table[800:])))
    The model's accuracy ... On 200 rows, it is right for ...
    """
    model, rows = evaluation.model, counted(evaluation.rows, "row")
    conclusion = [
        scores.opening(evaluation, scores.headline(model, evaluation, rows)),
        f"This {model.kind} model is a {model.target}.",
        *scores.leak_warning(model),
    ]
    if evaluation.diagnosis:
        conclusion.append(diagnosis_sentence(evaluation.diagnosis))
    elif evaluation.on_training_rows:
        conclusion.append(seen_sentence(evaluation.share_seen))
    elif model.training is None:
        conclusion.append("It does not remember its training rows. If they are among these, the scores flatter it.")
    sections = [
        scores_section(evaluation, rows),
        *scores.columns_sections(model, evaluation.importance, rows),
        *threshold_sections(evaluation, rows),
        errors_section(evaluation, rows),
    ]
    if evaluation.groups:
        conclusion.append(groups_sentence(evaluation.groups))
        sections.append(groups_section(evaluation.groups, rows))
    title = f"How well the model predicts {short(model.target.name)}"
    return Document(title, conclusion, sections, scores.tone_of(evaluation))


def diagnosis_sentence(diagnosis: Diagnosis) -> str:
    training, validation = number(diagnosis.training_error), number(diagnosis.validation_error)
    errors, verdict = f"its error is {training} in training and {validation} on new rows", _VERDICTS[diagnosis.verdict]
    if diagnosis.baseline is not None:
        sentence = f"{verdict}: {errors}, against a baseline of {number(diagnosis.baseline)}."
    elif diagnosis.verdict == "neither":
        sentence = f"It does not show high variance: {errors}. Judging bias takes a baseline."
    else:
        sentence = f"{verdict}: {errors}. Judging bias takes a baseline."
    return f"{sentence} What may help: {'; '.join(diagnosis.remedies)}." if diagnosis.remedies else sentence


def groups_sentence(groups: Groups) -> str:
    finding = "show no gap that these rows can tell from chance"
    clear = [name_of(gap.measure) for gap in groups.gaps if gap.difference.low > 0]
    if clear:
        finding = f"differ by more than chance in {', '.join(clear)}"
    return f"The groups of {short(groups.column)} {finding}. No such check can show that a model is fair."


def scores_section(evaluation: Evaluation, rows: str) -> Section:
    blocks: list[Block] = [scores.scores_grid(evaluation.model, evaluation)]
    if not evaluation.model.classes:
        blocks.append(Plot("Predictions against the true values.", partial(plots.against_truth, evaluation)))
    return Section(f"Scores on {rows}", blocks)


def threshold_sections(evaluation: Evaluation, rows: str) -> list[Section]:
    curve, model, best = evaluation.curve, evaluation.model, evaluation.best_f1_threshold
    if curve is None or best is None:
        return []
    used = 0.5 if model.threshold is None else model.threshold
    notes = dict.fromkeys((0.2, 0.5, 0.8), "") | {used: "in use"}
    if round(best, 3) == round(used, 3):
        notes[used] = "in use, best F1"
    else:
        notes[best] = "best F1"
    lines = []
    for threshold, note in sorted(notes.items()):
        at = int((curve.thresholds >= threshold).sum()) - 1
        rates = (curve.precision[at], curve.recall[at], curve.f1[at]) if at >= 0 else (math.nan, 0, 0)
        lines.append((f"{threshold:.3f}", note, *map(number, rates)))
    blocks: list[Block] = [
        "A row is called positive when its probability reaches the threshold. Raising it trades recall for precision.",
        Grid(("threshold", "remark", "precision", "recall", "F1"), lines, labels=2),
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
                short(entry.label),
                "" if entry.mistaken_for is None else short(entry.mistaken_for),
                *_counts(entry.rows, entry.errors),
            )
            for entry in evaluation.by_class[:_MOST_CLASSES]
        ]
        blocks.append(Grid(("true class", "most often taken for", "rows", "errors", "error rate"), classes, labels=2))
    else:
        blocks.append("An error here is one of the largest tenth.")
    if evaluation.slices:
        slices = [
            (short(entry.column), short(entry.value), *_counts(entry.rows, entry.errors)) for entry in evaluation.slices
        ]
        blocks += [
            "These values hold the most errors beyond their share:",
            Grid(("column", "value", "rows", "errors", "error rate"), slices, 2),
        ]
    if evaluation.worst and evaluation.model.classes:
        worst = [
            (miss.place, short(miss.truth), short(miss.predicted), number(miss.probability))
            for miss in evaluation.worst
        ]
        blocks += [
            "The most confident mistakes:",
            Grid(("where", "truth", "predicted", "its probability"), worst, labels=3),
        ]
    elif evaluation.worst:
        largest = [(miss.place, number(miss.truth), number(miss.predicted)) for miss in evaluation.worst]
        blocks += ["The largest errors:", Grid(("where", "truth", "predicted"), largest)]
    return Section(f"Where the errors are, on {rows}", blocks)


def groups_section(groups: Groups, rows: str) -> Section:
    measures = [name for name in groups.groups[0].measures if name != "accuracy"] or ["accuracy"]
    lines = [
        (
            f"{short(group.name, 30)} (small)" if group.small else short(group.name, 30),
            f"{group.size:,}",
            *(_interval(group.measures[name]) for name in measures),
        )
        for group in groups.groups
    ]
    gaps = [
        (name_of(gap.measure), short(gap.highest), short(gap.lowest), _interval(gap.difference)) for gap in groups.gaps
    ]
    blocks: list[Block] = [
        f"Each figure has its 95% interval. A group of fewer than {SMALL_BELOW} rows is too small to say much about.",
        Grid(("group", "rows", *map(name_of, measures)), lines),
    ]
    if gaps:
        caution = " Among many groups, some gap is likely by chance." if len(lines) > 2 else ""
        blocks += [f"The widest gaps.{caution}", Grid(("measure", "highest", "lowest", "gap"), gaps, labels=3)]
    height = plots.height_for(len(lines))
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
    The ...best candidate is: linear. ...
    """
    model, validation, test = comparison.model, comparison.validation, comparison.test
    validation_rows, test_rows = counted(validation.rows, "validation row"), counted(test.rows, "test row")
    cost = "log loss" if model.classes else "RMSE"
    conclusion = [
        scores.opening(test, f"The best candidate is: {comparison.winner}. {scores.headline(model, test, test_rows)}"),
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
        points = zip(curve.points, curve.training_cost, curve.validation_cost, strict=True)
        lines = [(curve.candidate, f"{point:,.7g}", *map(number, costs)) for point, *costs in points]
        varied = "training rows" if curve.over == "rows" else "ridge penalty"
        tables.append(Grid(("candidate", varied, f"training {cost}", f"validation {cost}"), lines))
        over = "more rows" if curve.over == "rows" else "a stronger ridge penalty"
        pictures.append(Plot(f"What {over} would do for: {curve.candidate}.", partial(plots.learning, curve, cost)))
    return [Section("Learning curves", pictures + tables)] if tables else []
