"""`evaluate`: everything there is to say about one model on one table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from port._base import metrics
from port._base.errors import explaining_memory, holding_notices, listing, notify
from port._base.metrics import Answers
from port.columns.table import Table, TableLike
from port.evaluation.bias import Diagnosis, check_baseline, diagnosis_of
from port.evaluation.mistakes import (
    ClassErrors,
    Groups,
    Quantity,
    Slice,
    compare_groups,
    errors_by_class,
    quantity_in,
    segments_of,
    slices_among,
    worst_rows,
)
from port.evaluation.thresholds import ThresholdCurve, choose_threshold, parse_rule, threshold_curve
from port.r.factor import Factor
from port.tabular.blueprint import Blueprint
from port.tabular.features import Number
from port.tabular.importance import MOST_COLUMNS, permutation_importance
from port.tabular.keywords import Names, ReadingOptions
from port.tabular.model import TableModel, Values, only
from port.tabular.scoring import Scored, best_guess, score
from port.tabular.training_record import Importance

_SEEN_ABOVE = 0.2  # the share of training rows that earns a notice; a few twins turn up by chance
_LARGE_ERRORS = 0.9  # for regression, an "error" is one of the largest tenth


@dataclass(frozen=True)
class Miss:
    place: str  # such as "line 57"
    truth: Any
    predicted: Any
    probability: float | None  # that the model gave to its answer


@dataclass(frozen=True, eq=False)
class Evaluation(Scored):
    """How a model did on a table. `port.report.evaluation_report` puts it into words.

    Attributes
    ----------
    model : TableModel
        With its new threshold, if one was chosen.
    rows : int
        Those that had both a target and a prediction.
    scores, guessing : dict
        The model's scores, and those of always giving the majority or the mean.
    intervals : dict
        The 95% interval of each score, as (low, high).
    against_guessing : {"better", "unclear", "no better"}
    diagnosis : Diagnosis or None
        None on training rows, which cannot show variance, and for a model from R.
    importance : list of Importance
        Each input's permutation importance on these rows, the highest first.
    by_class, slices, worst : list
        The errors by true class, by the values of the inputs, and row by row.
    groups : Groups or None
    curve : ThresholdCurve or None
        For two classes.
    on_training_rows : bool
        Whether the model recognises many of the rows.

    Examples
    --------
    >>> import port
    >>> table = port.load_default()
    >>> evaluation = port.evaluate(port.fit(table[:800], "default", kind="linear"), table[800:])
    >>> evaluation.rows, evaluation.on_training_rows
    (200, False)
    """

    model: TableModel = field(repr=False)
    rows: int
    share_seen: float  # of these rows, in training
    by_class: list[ClassErrors]
    slices: list[Slice]
    worst: list[Miss]
    groups: Groups | None
    best_f1_threshold: float | None
    curve: ThresholdCurve | None = field(repr=False)
    truth: np.ndarray = field(repr=False)  # class numbers or values
    outputs: np.ndarray = field(repr=False)  # probabilities or values
    diagnosis: Diagnosis | None = None
    importance: list[Importance] = field(default_factory=list)

    @property
    def on_training_rows(self) -> bool:
        """Whether the model recognises many of the rows. A model from R recognises none."""
        return self.share_seen > _SEEN_ABOVE

    def to_dict(self) -> dict[str, Any]:
        """What `nnport evaluate --json` prints."""
        lists = ("by_class", "slices", "worst", "importance")
        return {
            "kind": self.model.kind,
            "task": self.model.target.task,
            "threshold": self.model.threshold,
            "rows": self.rows,
            "on_training_rows": self.on_training_rows,
            **super().to_dict(),
            "best_f1_threshold": self.best_f1_threshold,
            **{name: [asdict(entry) for entry in getattr(self, name)] for name in lists},
            "diagnosis": None if self.diagnosis is None else asdict(self.diagnosis),
            "groups": None if self.groups is None else asdict(self.groups),
        }


class Answered(NamedTuple):
    """Rows whose targets are known, and what a model said of them."""

    table: Table
    values: Values  # what the model's encoder read from it
    truth: np.ndarray
    answers: Answers
    alike: np.ndarray | None = None  # the groups of rows whose errors are not independent
    share_seen: float = 0.0  # in training


@explaining_memory
def evaluate(
    model: TableModel,
    table: TableLike,
    group: str | None = None,
    *,
    baseline: float | None = None,
    threshold: str | float | None = None,
    target: str | None = None,
    levels: Mapping[str, Sequence[Any]] | None = None,
    rep: int | str | None = None,
    sep: str | None = None,
    dec: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    na: Names = None,
    not_na: Names = None,
    day_first: bool | None = None,
    merge_spellings: bool | None = None,
) -> Evaluation:
    """Score a model on a table that has the right answers, and find where it errs.

    Parameters
    ----------
    model : TableModel
        From `port.fit`, `port.load`, `port.read_rds` or `port.rmodels`.
    table : DataFrame or path
        It has the model's inputs and its target.
    group : str, optional
        A column for whose values the results are compared.
    baseline : float, optional
        An error that is known to be reachable, for judging bias: a share of wrong classes, or an RMSE.
    threshold : str or float, optional
        A rule for `choose_threshold`. The threshold is chosen on these rows, and kept in the result's `model`.
    target : str, optional
        The column with the right answers. It is needed for an R model that was fitted from x and y, and it chooses
        among the outputs of a network that has several.
    levels, rep, sep, dec, encoding, header, na, not_na, day_first, merge_spellings : optional
        As in `TableModel.predict`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import port
    >>> table = port.load_default()
    >>> model = port.fit(table[:800], "default", kind="linear")
    >>> evaluation = port.evaluate(model, table[800:], group="housing")
    >>> evaluation.rows, evaluation.scores["accuracy"] > evaluation.guessing["accuracy"]
    (200, True)
    """
    reading = ReadingOptions(sep, dec, encoding, header, na, not_na, day_first, merge_spellings)
    model = _to_be_judged(model, target, {"levels": levels, "rep": rep})
    check_baseline(baseline, bool(model.classes))
    rows = _answered(model, model.open(table, reading, [group] if group else []))
    if threshold is not None:
        model, rows = _tuned_with_notice(model, rows, threshold)
    evaluation = assess(model, rows, group)
    if evaluation.on_training_rows:
        notify(seen_sentence(rows.share_seen))
    elif model.training:
        training, outputs = model.training.scores, rows.answers.outputs
        diagnosis = diagnosis_of(model.kind, training, rows.truth, outputs, evaluation.guessing, baseline)
        evaluation = replace(evaluation, diagnosis=diagnosis)
    return replace(evaluation, importance=_importance(model, rows))


@explaining_memory
def with_threshold(
    model: TableModel,
    table: TableLike,
    rule: str | float = "f1",
    *,
    target: str | None = None,
    levels: Mapping[str, Sequence[Any]] | None = None,
    rep: int | str | None = None,
    sep: str | None = None,
    dec: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    na: Names = None,
    not_na: Names = None,
    day_first: bool | None = None,
    merge_spellings: bool | None = None,
) -> TableModel:
    """Choose a threshold on validation rows, and give a copy of the model that keeps it.

    Parameters
    ----------
    model : TableModel
        A model of two classes.
    table : DataFrame or path
        Rows with their answers, on which the model was not trained.
    rule : str or float, default "f1"
        As in `choose_threshold`.
    target, levels, rep, sep, dec, encoding, header, na, not_na, day_first, merge_spellings : optional
        As in `port.evaluate`.

    Returns
    -------
    TableModel

    Examples
    --------
    >>> import port
    >>> from port.evaluation import with_threshold
    >>> table = port.load_default()
    >>> model = port.fit(table[:800], "default", kind="linear")
    >>> with_threshold(model, table[800:], "recall=0.9").threshold < 0.5
    True
    """
    reading = ReadingOptions(sep, dec, encoding, header, na, not_na, day_first, merge_spellings)
    model = _to_be_judged(model, target, {"levels": levels, "rep": rep})
    return _tuned_with_notice(model, _answered(model, model.open(table, reading)), rule)[0]


def tuned(model: TableModel, rows: Answered, rule: str | float) -> tuple[TableModel, Answered]:
    """The model with the threshold that `rule` gives on these rows, and the rows with its new decisions."""
    positive, outputs = model.target.require_two_classes("A threshold"), rows.answers.outputs
    threshold = choose_threshold(rows.truth == positive, outputs[:, positive], rule)
    return replace(model, threshold=threshold), rows._replace(answers=Answers.of(outputs, positive, threshold))


def seen_sentence(share_seen: float) -> str:
    which = "These are" if share_seen > 0.95 else f"About {round(share_seen, 1):.0%} of these are"
    return f"{which} rows that the model was trained on, so the scores flatter it. Evaluate it on other rows."


def assess(model: TableModel, rows: Answered, group: str | None = None) -> Evaluation:
    table, _, truth, (outputs, chosen), alike, share_seen = rows
    labels, positive = model.classes, model.target.positive
    guess = model.training.guess if model.training else best_guess(truth, len(labels))
    scored = score(truth, rows.answers, guess, positive, alike)
    curve = None
    if positive is not None and 0 < np.sum(truth == positive) < len(truth):
        curve = threshold_curve(truth == positive, outputs[:, positive])
        scored = scored.with_areas(curve.roc_auc, curve.average_precision, truth == positive, alike)

    def shown(value: Any) -> Any:
        return labels[value] if labels else float(value)

    def miss(row: int) -> Miss:
        probability = float(outputs[row, chosen[row]]) if labels else None
        return Miss(table.column(0).place(row), shown(truth[row]), shown(chosen[row]), probability)

    costs = metrics.row_costs(truth, outputs)
    wrong = chosen != truth if labels else costs > np.quantile(costs, _LARGE_ERRORS)
    by_class = []
    for errors in errors_by_class(truth, chosen) if labels else []:
        mistaken_for = None if errors.mistaken_for is None else shown(errors.mistaken_for)
        by_class.append(replace(errors, label=shown(errors.label), mistaken_for=mistaken_for))
    groups = None
    if group:
        groups = compare_groups(truth, chosen, table.named(group), positive=positive, numeric=not labels)
    return Evaluation(
        **vars(scored),
        model=model,
        rows=len(truth),
        share_seen=share_seen,
        by_class=by_class,
        slices=slices_among(_segments(model, rows), wrong),
        worst=[miss(row) for row in worst_rows(costs, wrong).tolist()],
        groups=groups,
        best_f1_threshold=curve.choose("f1") if curve else None,
        curve=curve,
        truth=truth,
        outputs=outputs,
    )


def _answered(model: TableModel, opened: Table) -> Answered:
    """Read the cells and predict, keeping the rows that have both a target and a prediction."""
    labelled, truth = model.target.truth_in(opened)
    if not len(labelled):
        name = model.target.name
        raise ValueError(f"No row of {opened.source} has a value for {name!r}. Pass rows whose answer is known.")
    opened = only(opened, labelled, repr(model.target.name))
    values = model.encoder.read(opened)
    answers = _of_target(model, model.answers(values, len(truth)))
    share_seen = model.training.fingerprints.share_seen(values, truth) if model.training else 0.0

    predicted = np.flatnonzero(np.isfinite(answers.outputs.reshape(len(truth), -1)[:, 0]))
    if not len(predicted):
        raise ValueError(f"The model has no prediction for any row of {opened.source}. Fill in the missing inputs.")
    opened, alike = only(opened, predicted, "prediction"), None
    split_by = model.training.split_by if model.training else None
    if split_by and len(opened.index.matches(split_by)) == 1:
        codes = pd.factorize(opened.named(split_by).cells, use_na_sentinel=False)[0]
        alike = codes if codes.max() else None
    if len(predicted) < len(truth):
        values = [column[predicted] for column in values]
    return Answered(opened, values, truth[predicted], answers.take(predicted), alike, share_seen)


def _tuned_with_notice(model: TableModel, rows: Answered, rule: str | float) -> tuple[TableModel, Answered]:
    if parse_rule(rule)[0] != "fixed":
        which = "rows that the model was trained on" if rows.share_seen > _SEEN_ABOVE else "these rows"
        notify(f"The threshold was chosen on {which}, so it looks better on them than it will on new ones.")
    return tuned(model, rows, rule)


def _to_be_judged(model: TableModel, name: str | None, options: Mapping[str, Any]) -> TableModel:
    """The model with its `options` set, and with `name` for the column that holds the right answers."""
    if not isinstance(model, TableModel):
        raise ValueError(f"This takes a model of a table, as port.fit gives, and not a {type(model).__name__}.")
    model = model.with_options(options)
    outputs = model.target.outputs
    if outputs and name is None:
        name = outputs[0]
        notify(f"The model predicts {listing(outputs)}. This judges {name!r}; pass --target for another.")
    if outputs and name not in outputs:
        raise ValueError(f"The model predicts {listing(outputs)}, and not {name!r}. Pass one of them as the target.")
    if not (name or model.target.name):
        raise ValueError("The model does not know what its target was called. Name the column with --target.")
    return replace(model, target=replace(model.target, name=name)) if name else model


def _of_target(model: TableModel, answers: Answers) -> Answers:
    """Of several numeric outputs, the one that is being judged."""
    if not model.target.outputs:
        return answers
    return Answers.of(answers.outputs[:, model.target.outputs.index(model.target.name)])


def _inputs_in(table: Table, model: TableModel) -> list[str]:
    return [name for name in model.encoder.columns if len(table.index.matches(name)) == 1]


def _segments(model: TableModel, rows: Answered) -> Iterator[tuple[str, Factor]]:
    """Each input as a few segments of the rows. Numbers and dates that the model has read are not parsed again."""
    read = {}
    if isinstance(model.encoder, Blueprint):
        for feature, values in zip(model.encoder.features, rows.values, strict=True):
            if isinstance(feature, Number):
                read[feature.name] = Quantity(values, feature.is_date, feature.unit)
    for name in _inputs_in(rows.table, model):
        column = rows.table.named(name)
        yield name, segments_of(column, read.get(name) or quantity_in(column))


def _importance(model: TableModel, rows: Answered) -> list[Importance]:
    names = _inputs_in(rows.table, model)
    if len(names) < len(model.encoder.columns):
        return []
    shuffled = [entry.column for entry in model.importance] or names[:MOST_COLUMNS]
    if not isinstance(model.encoder, Blueprint):
        return _importance_from_cells(model, rows, shuffled)
    values = dict(zip(names, rows.values, strict=True))
    return permutation_importance(values, rows.truth, model.outputs_for, shuffled)


def _importance_from_cells(model: TableModel, rows: Answered, shuffled: list[str]) -> list[Importance]:
    """A formula's values may mix several columns, so a sample of the cells is shuffled, and the formula run on that."""
    table = rows.table
    positions = {name: table.find(name) for name in model.encoder.columns}

    def outputs_for(columns: list[Any]) -> np.ndarray:
        mixed = replace(table, frame=pd.DataFrame(dict(zip(positions.values(), columns, strict=True))))
        with holding_notices():  # they were given for the real rows
            return _of_target(model, model.answers_for(mixed)).outputs

    cells = {name: table.column(position).cells.array for name, position in positions.items()}
    return permutation_importance(cells, rows.truth, outputs_for, shuffled)
