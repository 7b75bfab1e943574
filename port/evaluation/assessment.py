"""`evaluate`: everything there is to say about one model on one table."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from port import metrics
from port.columns.table import Table, TableLike
from port.errors import notify
from port.evaluation.bias import Diagnosis, diagnose
from port.evaluation.groups import Groups, compare_groups
from port.evaluation.mistakes import ClassErrors, Slice, error_slices, errors_by_class, worst_rows
from port.evaluation.thresholds import ThresholdCurve, choose_threshold, parse_rule, threshold_curve
from port.tabular.model import TableModel, labelled

_SEEN_ABOVE = 0.2  # the share of training rows that earns a notice; a few twins turn up by chance
_LARGE_ERRORS = 0.9  # for regression, an "error" is one of the largest tenth
_SLIGHT = 0.02  # of the error of guessing


@dataclass(frozen=True)
class Miss:
    place: str  # such as "line 57"
    truth: Any
    predicted: Any
    probability: float | None  # that the model gave to its answer


@dataclass(frozen=True, eq=False)
class Evaluation:
    model: TableModel = field(repr=False)
    rows: int
    share_seen: float  # of these rows, in training
    scores: metrics.Scores
    guessing: metrics.Scores  # of always giving the training rows' majority or mean
    diagnosis: Diagnosis | None  # none on training rows, which cannot show variance
    by_class: list[ClassErrors]
    slices: list[Slice]
    worst: list[Miss]
    groups: Groups | None
    best_f1_threshold: float | None
    curve: ThresholdCurve | None = field(repr=False)
    truth: np.ndarray = field(repr=False)  # class numbers or values
    outputs: np.ndarray = field(repr=False)  # probabilities or values

    @property
    def on_training_rows(self) -> bool:
        return self.share_seen > _SEEN_ABOVE

    def to_dict(self) -> dict[str, Any]:
        plain = ("rows", "on_training_rows", "scores", "guessing", "best_f1_threshold")
        parts = {name: [asdict(item) for item in getattr(self, name)] for name in ("by_class", "slices", "worst")}
        optional = {name: own and asdict(own) for name, own in (("diagnosis", self.diagnosis), ("groups", self.groups))}
        about = {"kind": self.model.kind, "task": self.model.target.task, "threshold": self.model.threshold}
        return about | {name: getattr(self, name) for name in plain} | parts | optional


def evaluate(
    model: TableModel, table: TableLike, group: str | None = None, *, baseline: float | None = None, **reading: Any
) -> Evaluation:
    """Score a model on a table that has the target, and find where it errs and how `group`'s values fare.

    `baseline` is an error that is known to be reachable: a share of wrong classes, or an RMSE.
    """
    opened, truth, outputs, share_seen = _apply(model, table, [group] if group else [], reading)
    found = assess(model, opened, truth, outputs, group=group, baseline=baseline, share_seen=share_seen)
    if found.on_training_rows:
        notify(seen_sentence(share_seen))
    return found


def with_threshold(model: TableModel, table: TableLike, rule: str | float = "f1", **reading: Any) -> TableModel:
    """A copy of the model that keeps the threshold which `rule` gives on these validation rows."""
    _, truth, outputs, share_seen = _apply(model, table, [], reading)
    if parse_rule(rule)[0] != "fixed":
        which = "rows that the model was trained on" if share_seen > _SEEN_ABOVE else "these rows"
        notify(f"The threshold was chosen on {which}, so it looks better on them than it will on new ones.")
    return tuned(model, truth, outputs, rule)


def tuned(model: TableModel, truth: np.ndarray, outputs: np.ndarray, rule: str | float) -> TableModel:
    positive = model.target.require_two_classes("A threshold")
    return replace(model, threshold=choose_threshold(truth == positive, outputs[:, positive], rule))


def seen_sentence(share_seen: float) -> str:
    which = "These are" if share_seen > 0.95 else f"About {round(share_seen, 1):.0%} of these are"
    return f"{which} rows that the model was trained on, so the scores flatter it. Evaluate it on other rows."


def assess(
    model: TableModel,
    table: Table,
    truth: np.ndarray,
    outputs: np.ndarray,
    *,
    group: str | None,
    baseline: float | None,
    share_seen: float = 0.0,
) -> Evaluation:
    labels, positive, threshold = model.classes, model.target.positive, model.threshold
    costs = metrics.row_costs(truth, outputs)
    predicted = metrics.decide(outputs, positive, threshold) if labels else outputs
    wrong = predicted != truth if labels else costs > np.quantile(costs, _LARGE_ERRORS)
    scores = metrics.scores(truth, outputs, positive, threshold)
    guessing = metrics.scores(truth, model.training.guesses(len(truth)), positive)
    curve = best_f1 = None
    if positive is not None and 0 < np.sum(truth == positive) < len(truth):
        curve = threshold_curve(truth == positive, outputs[:, positive])
        scores |= {"roc_auc": curve.roc_auc, "average_precision": curve.average_precision}
        guessing |= {"roc_auc": 0.5, "average_precision": float(np.mean(truth == positive))}
        best_f1 = curve.choose("f1")

    def shown(value: Any) -> Any:
        return None if value is None else labels[value] if labels else float(value)

    by_class = errors_by_class(truth, predicted) if labels else []
    return Evaluation(
        model=model,
        rows=len(truth),
        share_seen=share_seen,
        scores=scores,
        guessing=guessing,
        diagnosis=None
        if share_seen > _SEEN_ABOVE
        else diagnosis_of(model.training.scores, truth, outputs, guessing, baseline),
        by_class=[replace(own, label=shown(own.label), mistaken_for=shown(own.mistaken_for)) for own in by_class],
        slices=error_slices(
            table, wrong, {own.name: getattr(own, "day_first", None) for own in getattr(model.encoder, "features", ())}
        ),
        worst=[
            Miss(
                table.column(0).place(row),
                shown(truth[row]),
                shown(predicted[row]),
                float(outputs[row, predicted[row]]) if labels else None,
            )
            for row in worst_rows(costs, wrong).tolist()
        ],
        groups=compare_groups(truth, predicted, table.named(group), positive=positive, numeric=not labels)
        if group
        else None,
        best_f1_threshold=best_f1,
        curve=curve,
        truth=truth,
        outputs=outputs,
    )


def diagnosis_of(
    training: metrics.Scores, truth: np.ndarray, outputs: np.ndarray, guessing: metrics.Scores, baseline: float | None
) -> Diagnosis:
    """A gap counts only if it is beyond two standard errors, and more than slight beside the error of guessing."""
    error = metrics.error_of(metrics.scores(truth, outputs))
    if outputs.ndim > 1:
        if baseline is not None and baseline > 1:
            raise ValueError(f"baseline is {baseline:g}. Pass a share of wrong answers, such as 0.1 for 10%.")
        uncertainty = metrics.standard_error(outputs.argmax(axis=1) != truth)
    else:
        uncertainty = metrics.standard_error(metrics.row_costs(truth, outputs)) / (2 * error or 1)
    return diagnose(
        metrics.error_of(training), error, baseline, max(2 * uncertainty, _SLIGHT * metrics.error_of(guessing))
    )


def _apply(
    model: TableModel, table: TableLike, as_text: list[str], reading: Any
) -> tuple[Table, np.ndarray, np.ndarray, float]:
    if not isinstance(model, TableModel):
        raise ValueError(f"This takes a model from port.fit or nnport train, not a {type(model).__name__}.")
    opened, truth, _ = labelled(model.open(table, as_text, **reading), model.target)
    values = model.encoder.read(opened)
    share_seen = model.training.fingerprints.share_seen(values, truth) if model.training else 0.0
    return opened, truth, model.answers(values, len(truth)).outputs, share_seen
