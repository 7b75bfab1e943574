"""Fairness: how a model's results differ between groups. It reports differences, and certifies nothing."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from port.columns.table import Column, as_table
from port.errors import listing
from port.evaluation.arrays import same_rows
from port.evaluation.segments import segments_of
from port.metrics import standard_error
from port.r.binomial import exact_interval
from port.r.factor import as_vector
from port.r.partition import rows_by_code

SMALL_BELOW = 30  # rows
MAX_GROUPS = 500
_Z = 1.959963984540054  # for 95%


class Estimate(NamedTuple):
    """A value with its 95% interval; all NaN where it is undefined."""

    value: float
    low: float
    high: float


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
    """Each group's accuracy; with a `positive` class, its rates too; with a `numeric` target, its errors."""
    if not isinstance(group, Column):
        group = as_table(pd.DataFrame({getattr(group, "name", None) or "group": as_vector("group", group)})).column(0)
    codes, names = segments_of(group)
    truth, predicted, _ = same_rows(truth=truth, predicted=predicted, group=codes)
    if len(names) > MAX_GROUPS:
        raise ValueError(
            f"Column {group.name!r} makes {len(names):,} groups, and the limit is {MAX_GROUPS}. Choose another."
        )
    if positive is not None and len(labels := pd.unique(truth)) > 1 and positive not in labels:
        raise ValueError(f"positive is {positive!r}, but the labels are {listing(labels)}. Pass one of them.")
    groups = []
    for rows in rows_by_code(codes):
        measures = _errors(predicted[rows] - truth[rows]) if numeric else _rates(truth[rows], predicted[rows], positive)
        groups.append(Group(names[codes[rows[0]]], len(rows), len(rows) < SMALL_BELOW, measures))
    large = [own for own in groups if not own.small]
    gaps = [_gap(measure, large if len(large) > 1 else groups) for measure in groups[0].measures]
    return Groups(group.name, groups, [gap for gap in gaps if gap])


def _rates(truth: np.ndarray, predicted: np.ndarray, positive: Any) -> dict[str, Estimate]:
    accuracy = {"accuracy": _rate(truth == predicted)}
    if positive is None:
        return accuracy
    called, actual = predicted == positive, truth == positive
    return {
        "selection_rate": _rate(called),
        "true_positive_rate": _rate(called[actual]),
        "false_positive_rate": _rate(called[~actual]),
        "precision": _rate(actual[called]),
    } | accuracy


def _rate(events: np.ndarray) -> Estimate:
    if not len(events):
        return Estimate(math.nan, math.nan, math.nan)
    return Estimate(float(events.mean()), *exact_interval(int(events.sum()), len(events)))


def _errors(errors: np.ndarray) -> dict[str, Estimate]:
    def mean(values: np.ndarray, least: float) -> Estimate:
        centre, reach = float(values.mean()), _Z * standard_error(values)
        return Estimate(centre, max(centre - reach, least), centre + reach)

    rmse = Estimate(*map(math.sqrt, mean(np.square(errors), 0)))
    return {"mean_error": mean(errors, -math.inf), "mae": mean(np.abs(errors), 0), "rmse": rmse}


def _gap(measure: str, groups: list[Group]) -> Gap | None:
    ranked = sorted(
        (own for own in groups if not math.isnan(own.measures[measure].value)),
        key=lambda own: own.measures[measure].value,
    )
    if len(ranked) < 2:
        return None
    top, bottom = ranked[-1].measures[measure], ranked[0].measures[measure]
    # Newcombe's way to get a difference's interval from the two sides' own.
    below = math.hypot(top.value - top.low, bottom.high - bottom.value)
    above = math.hypot(top.high - top.value, bottom.value - bottom.low)
    difference = top.value - bottom.value
    return Gap(measure, ranked[-1].name, ranked[0].name, Estimate(difference, difference - below, difference + above))
