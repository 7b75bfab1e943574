"""Fairness: how a model's results differ between groups. It reports differences, and certifies nothing."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from port._base.errors import listing
from port._base.metrics import Counts
from port.columns.table import Column, as_table
from port.evaluation.arrays import same_rows
from port.evaluation.segments import segments_of
from port.r.factor import as_vector
from port.r.partition import rows_by_code
from port.tabular.scoring import Estimate, error_estimates, rate_estimate

SMALL_BELOW = 30  # rows
MAX_GROUPS = 500
_RATES = {
    "selection_rate": "selection_rate",
    "true_positive_rate": "recall",
    "false_positive_rate": "false_positive_rate",
    "precision": "precision",
}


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
    codes, names = segments_of(group)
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
