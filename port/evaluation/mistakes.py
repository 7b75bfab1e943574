"""Where the mistakes are: by class, by row, by the values of the inputs, and between groups.

Between groups it reports differences, and gives no verdict on fairness.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from port._base.errors import listing
from port._base.metrics import Counts
from port.columns import units
from port.columns.dates import dates_of, holds_dates
from port.columns.levels import levels_of
from port.columns.numbers import is_numeric, may_hold_numbers, parse_numbers
from port.columns.table import Column, TableLike, as_table
from port.columns.typed import holds_codes
from port.evaluation.arrays import same_rows, yes_or_no
from port.r.factor import Factor, as_vector, reordered
from port.r.splits import rows_by_code
from port.tabular.scoring import Estimate, error_estimates, rate_estimate

_NUMBERS_AS_LEVELS = 12  # distinct values
MISSING = "(missing)"

_MOST_SLICES = 8
_FOR_EACH_COLUMN = 2

SMALL_BELOW = 30  # rows
MAX_GROUPS = 500
_RATES = {
    "selection_rate": "selection_rate",
    "true_positive_rate": "recall",
    "false_positive_rate": "false_positive_rate",
    "precision": "precision",
}


class Quantity(NamedTuple):
    """A column's numbers, or its dates as days."""

    values: np.ndarray
    is_date: bool = False
    unit: str | None = None


def quantity_in(column: Column, day_first: bool | None = None) -> Quantity | None:
    """None if the column holds labels or codes."""
    if column.is_factor:
        return None
    sample = column.sample()
    if holds_dates(sample):
        return Quantity(dates_of(column, day_first).days, is_date=True)
    if holds_codes(sample) or not may_hold_numbers(sample):
        return None
    parsed = parse_numbers(column)
    return Quantity(parsed.values, unit=parsed.unit) if is_numeric(column, parsed) else None


def segments_of(column: Column, quantity: Quantity | None) -> Factor:
    """A column as a few named segments of rows: the quartiles of its `quantity`, or else its levels.

    Every row gets a code, since missing cells are a segment too.
    """
    codes, names = _by_quartile(quantity) if quantity and _has_quartiles(quantity) else _by_level(column)
    return Factor(np.where(codes < 0, len(names), codes), [*names, MISSING])


def _has_quartiles(quantity: Quantity) -> bool:
    if quantity.is_date:
        return bool(np.isfinite(quantity.values).any())
    return len(pd.unique(quantity.values)) > _NUMBERS_AS_LEVELS


def _by_level(column: Column) -> Factor:
    levels = levels_of(column)
    names = [f"{label:g}" if isinstance(label, float) else str(label) for label in levels.labels]
    factor = Factor(levels.codes, names)
    if all(name.isdecimal() for name in names):  # the shortest first, which puts 9 before 10
        return reordered(factor, sorted(range(len(names)), key=lambda at: len(names[at])))
    return factor


def _by_quartile(quantity: Quantity) -> Factor:
    values, is_date, unit = quantity
    present = np.isfinite(values)
    edges = np.unique(np.quantile(values[present][:: len(values) // 100_000 + 1], (0.25, 0.5, 0.75), method="lower"))
    if is_date:
        texts = [str(np.datetime64(int(edge), "D")) for edge in edges]
    else:
        texts = [units.written(float(f"{edge:.6g}"), unit or units.BARE) for edge in edges]
    names = [f"up to {texts[0]}", *(f"over {low}, up to {high}" for low, high in pairwise(texts)), f"over {texts[-1]}"]
    return Factor(np.where(present, sum((values > edge).view(np.int8) for edge in edges), -1), names)


@dataclass(frozen=True)
class ClassErrors:
    label: Any
    rows: int
    errors: int
    mistaken_for: Any  # the commonest wrong answer, or None


@dataclass(frozen=True)
class Slice:
    column: str
    value: str
    rows: int
    errors: int
    excess: float  # the errors beyond this slice's share of all of them


def errors_by_class(truth: Any, predicted: Any) -> list[ClassErrors]:
    """Count the errors for each true class.

    Parameters
    ----------
    truth, predicted : array-like
        A label for each row.

    Returns
    -------
    list of ClassErrors
        The class with the most errors comes first.

    Examples
    --------
    >>> from port.evaluation import errors_by_class
    >>> errors_by_class(["cat", "cat", "dog"], ["dog", "cat", "dog"])[0]
    ClassErrors(label='cat', rows=2, errors=1, mistaken_for='dog')
    """
    truth, predicted = same_rows(truth=truth, predicted=predicted)
    codes, labels = pd.factorize(truth, sort=True)
    wrong, classes = truth != predicted, []
    for code, (label, rows) in enumerate(zip(labels.tolist(), np.bincount(codes).tolist(), strict=True)):
        answers = pd.Series(predicted[wrong & (codes == code)]).value_counts()
        classes.append(ClassErrors(label, rows, int(answers.sum()), next(iter(answers.index.tolist()), None)))
    return sorted(classes, key=lambda entry: -entry.errors)


def error_slices(
    table: TableLike, wrong: Any, columns: Mapping[str, bool | None] | None = None, most: int = _MOST_SLICES
) -> list[Slice]:
    """Find the values, or ranges of values, that hold the most errors beyond their share.

    Parameters
    ----------
    table : DataFrame or path
    wrong : array-like of bool
        Which rows are errors.
    columns : dict, optional
        The columns to look at, by default all. Each maps to whether its dates have the day first, or to None.
    most : int, default 8
        How many slices to give.

    Returns
    -------
    list of Slice

    Examples
    --------
    >>> import pandas as pd
    >>> from port.evaluation import error_slices
    >>> error_slices(pd.DataFrame({"shop": ["a", "a", "b", "b"]}), [False, False, True, True])
    [Slice(column='shop', value='b', rows=2, errors=2, excess=1.0)]
    """
    opened = as_table(table)
    wrong = yes_or_no("wrong", same_rows(wrong=wrong, table=np.arange(len(opened)))[0])
    segments = []
    for name, day_first in (dict.fromkeys(opened.names) if columns is None else columns).items():
        column = opened.named(name)
        segments.append((name, segments_of(column, quantity_in(column, day_first))))
    return slices_among(segments, wrong, most)


def slices_among(segments: Iterable[tuple[str, Factor]], wrong: np.ndarray, most: int = _MOST_SLICES) -> list[Slice]:
    """`segments` has each column's name, and what `segments_of` made of it."""
    slices: list[Slice] = []
    for name, (codes, values) in segments:
        rows, errors = (np.bincount(counted, minlength=len(values)) for counted in (codes, codes[wrong]))
        excess = errors - rows * wrong.mean()
        top = np.argsort(-excess, kind="stable")[:_FOR_EACH_COLUMN].tolist()
        slices += [
            Slice(name, values[at], int(rows[at]), int(errors[at]), float(excess[at])) for at in top if excess[at] >= 1
        ]
    return sorted(slices, key=lambda entry: -entry.excess)[:most]


def worst_rows(costs: Any, wrong: Any, most: int = 10) -> np.ndarray:
    """Find the wrong rows with the highest costs: for a classifier, its most confident mistakes.

    Parameters
    ----------
    costs : array-like
        Each row's cost, such as its log loss or squared error.
    wrong : array-like of bool
        Which rows are errors.
    most : int, default 10
        How many rows to give.

    Returns
    -------
    ndarray
        Their positions, the worst first.

    Examples
    --------
    >>> from port.evaluation import worst_rows
    >>> worst_rows([0.9, 0.1, 2.5], [True, False, True])
    array([2, 0])
    """
    costs, wrong = same_rows(costs=costs, wrong=wrong)
    rows = np.flatnonzero(yes_or_no("wrong", wrong))
    return rows[np.argsort(-costs[rows], kind="stable")[:most]]


@dataclass(frozen=True)
class Group:
    name: str
    size: int
    small: bool
    measures: dict[str, Estimate]


@dataclass(frozen=True)
class Gap:
    measure: str
    highest: str
    lowest: str
    difference: Estimate


@dataclass(frozen=True)
class Groups:
    column: str
    groups: list[Group]
    gaps: list[Gap]  # the widest for each measure; small groups count only if there are not two others


def compare_groups(truth: Any, predicted: Any, group: Any, *, positive: Any = None, numeric: bool = False) -> Groups:
    """Compare a model's results between groups, with 95% intervals.

    Parameters
    ----------
    truth, predicted : array-like
        A label or a number for each row.
    group : array-like
        Each row's group. Numbers and dates are cut into quartiles.
    positive : label, optional
        With it, each group also gets its selection rate, true and false positive rates, and precision.
    numeric : bool, default False
        Whether the target is a number. Each group then gets its mean error, MAE and RMSE.

    Returns
    -------
    Groups
        Its `groups` have a `name`, a `size` and `measures`. Its `gaps` are the widest for each measure.

    Examples
    --------
    >>> from port.evaluation import compare_groups
    >>> result = compare_groups([1, 0, 1, 0], [1, 0, 0, 0], ["a", "a", "b", "b"])
    >>> [(group.name, group.measures["accuracy"].value) for group in result.groups]
    [('a', 1.0), ('b', 0.5)]
    """
    if not isinstance(group, Column):
        group = as_table(pd.DataFrame({getattr(group, "name", None) or "group": as_vector("group", group)})).column(0)
    codes, names = segments_of(group, quantity_in(group))
    truth, predicted, _ = same_rows(truth=truth, predicted=predicted, group=codes)
    if len(names) > MAX_GROUPS:
        raise ValueError(
            f"Column {group.name!r} makes {len(names):,} groups, and the limit is {MAX_GROUPS}. Choose another."
        )
    labels = pd.unique(truth)
    if positive is not None and len(labels) > 1 and positive not in labels:
        raise ValueError(f"positive is {positive!r}, but the labels are {listing(labels)}. Pass one of them.")
    groups = []
    for rows in rows_by_code(codes):
        if numeric:
            measures = error_estimates(predicted[rows] - truth[rows])
        else:
            measures = _rates(truth[rows], predicted[rows], positive)
        code = codes[rows[0]]
        groups.append(Group(names[code], len(rows), len(rows) < SMALL_BELOW, measures))
    large = [member for member in groups if not member.small]
    gaps = [_gap(measure, large if len(large) > 1 else groups) for measure in groups[0].measures]
    return Groups(group.name, groups, [gap for gap in gaps if gap])


def _rates(truth: np.ndarray, predicted: np.ndarray, positive: Any) -> dict[str, Estimate]:
    accuracy = {"accuracy": rate_estimate(truth == predicted, np.ones(len(truth)))}
    if positive is None:
        return accuracy
    counts = Counts.by_row(predicted == positive, truth == positive)
    return {measure: rate_estimate(*counts.fraction(rate)) for measure, rate in _RATES.items()} | accuracy


def _gap(measure: str, groups: list[Group]) -> Gap | None:
    ranked = sorted(
        (group for group in groups if not math.isnan(group.measures[measure].value)),
        key=lambda group: group.measures[measure].value,
    )
    if len(ranked) < 2:
        return None
    top, bottom = ranked[-1].measures[measure], ranked[0].measures[measure]
    # Newcombe's way to get a difference's interval from the two sides' own.
    below = math.hypot(top.value - top.low, bottom.high - bottom.value)
    above = math.hypot(top.high - top.value, bottom.value - bottom.low)
    difference = top.value - bottom.value
    return Gap(measure, ranked[-1].name, ranked[0].name, Estimate(difference, difference - below, difference + above))
