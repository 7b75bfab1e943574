"""What a table's values say about how to split it: copied rows, groups of rows, and drift over time."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from port.columns.typed import CATEGORY, DATE, NUMBER, TypedColumn
from port.tabular.row_fingerprints import row_hashes

# The rules of thumb, each with its reason.
_LEAST_GROUPS = 20  # fewer are the levels of a category, which new rows will share
_LEAST_COPIES = 0.01  # of the rows; fewer cannot move a score by much
_LEAST_COPIES_BUT_FOR_AN_ID = 0.1  # rows whose identifiers differ claim to be different, so it takes more to doubt them
_MOST_CHANCE_TWINS = 0.5  # a row that expects more twins than this repeats by nature
_TIMES_CHANCE = 3  # copies are at least this much commoner than chance would make them
_AMONG_RARE_ROWS = 0.4  # of their overall rate; natural repeats crowd among the common rows
_SAME_TARGET = 0.8  # of the repeated rows; people who merely gave the same answers differ in their outcome
_ROWS_IN_A_GROUP = 2  # on average; smaller groups, and those of a measurement, need a nearly constant target
_LEAST_ROWS_IN_A_GROUP = 1.25  # on average
_SMALL_GROUP = 10  # rows; larger groups within a mere hierarchy are places or products, which new rows will share
_LARGEST_GROUP = 0.2  # of the rows
_LONG_CODE = 1_000  # smaller whole numbers are codes only if they leave few values out
_CONSTANT = 0.05  # neighbours differ this little, beside random pairs of rows, in an input that is constant
_NEARLY_CONSTANT = 0.2
_SMOOTH = 0.3  # and this little in one that follows from a number, as an age band does from age
_LEAST_DIFFERENCES = 10  # that random pairs would show, for their absence to mean something
_PERIODS = 10
_DRIFT = 0.08  # of the target's variance lies between periods, beyond chance
_BIRTH_DATES = 30 * 365  # days; unsorted dates that span more describe people, and not when a row was made
_SAMPLE = 5_000  # rows, for a first look at a large table
_MOST_ADJUSTED_FOR = 50  # inputs


def unlikeness(values: np.ndarray, first: np.ndarray, second: np.ndarray, *, classes: bool) -> float:
    """How much the paired rows differ, where random pairs give 1. It is infinite where the pairs are too few to say.

    Classes differ or not, and numbers by their squared distance.
    """
    left, right = values[first], values[second]
    if len(left) < _LEAST_DIFFERENCES:
        return math.inf
    both = np.concatenate([left, right])
    mismatch = 1 - np.square(np.unique(both, return_counts=True)[1] / len(both)).sum()
    if mismatch * len(left) < _LEAST_DIFFERENCES:
        return math.inf
    if classes:
        return float(np.mean(left != right) / mismatch)
    return float(np.square(left - right).mean() / (2 * both.var()))


def neighbours(values: np.ndarray, *, equal: bool) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows that are next to each other in the order of `values`, or only those whose values are equal."""
    order = np.argsort(values, kind="stable")
    first, second = order[:-1], order[1:]
    kept = values[first] == values[second] if equal else slice(None)
    return first[kept], second[kept]


def sample_of(rows: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` of the rows, in a random order that is the same every time."""
    return np.random.default_rng(0).choice(rows, min(len(rows), most), replace=False)


def copied_rows(columns: list[TypedColumn], truth: np.ndarray) -> np.ndarray | None:
    """A number for each row, which it shares with its copies. None if rows repeat seldom, or only by nature."""
    inputs = [column for column in columns if not column.left_out]
    hashes, rows = row_hashes([column.values for column in inputs]), len(truth)
    if np.mean(np.diff(np.sort(hashes)) == 0) < _LEAST_COPIES:
        return None
    codes = pd.factorize(hashes)[0]
    repeated = _repeated_beyond_chance(inputs, codes)
    first, second = neighbours(np.where(repeated, codes, np.nan), equal=True)
    identified = any(_identifies_rows(column) for column in columns if column.left_out)
    if len(first) < rows * (_LEAST_COPIES_BUT_FOR_AN_ID if identified else _LEAST_COPIES):
        return None
    disputed = np.isin(codes, codes[first[truth[first] != truth[second]]])
    if np.mean(~disputed[repeated]) < _SAME_TARGET:
        return None
    return pd.factorize(np.where(repeated, codes, rows + np.arange(rows)))[0]


def _repeated_beyond_chance(inputs: list[TypedColumn], codes: np.ndarray) -> np.ndarray:
    """Marks the rows whose twins chance does not explain. Equal rows have equal `codes`."""
    rows, none = len(codes), np.zeros(len(codes), bool)
    chance_twins = rows * np.exp(_log_chance(inputs, np.arange(rows)))
    unusual = chance_twins < _MOST_CHANCE_TWINS
    repeated = unusual & (np.bincount(codes)[codes] > 1)
    distinct = np.flatnonzero(unusual)[np.unique(codes[unusual], return_index=True)[1]]
    if len(distinct) < _LEAST_GROUPS or repeated.sum() <= _TIMES_CHANCE * chance_twins[unusual].sum():
        return none
    # Related columns make common rows repeat more than that. Copying picks rare rows just as often. A row's own
    # copies make its values look commoner, so rarity is judged among the distinct rows.
    log_chance = _log_chance(inputs, distinct)
    rarer = distinct[log_chance <= np.median(log_chance)]
    return repeated if repeated[rarer].mean() >= _AMONG_RARE_ROWS * repeated[distinct].mean() else none


def _log_chance(inputs: list[TypedColumn], rows: np.ndarray) -> np.ndarray:
    """Of drawing each row's values from among these rows, if the columns were independent."""
    total = np.zeros(len(rows))
    for column in inputs:
        levels = column.codes()[rows].astype(np.intp) + 1
        total += np.log(np.bincount(levels)[levels] / len(rows))
    return total


def _identifies_rows(column: TypedColumn) -> bool:
    """Whether it gives each row a number of its own. Rising ones do not count: a program adds those to copies too."""
    numbers = column.values
    if column.kind == CATEGORY:
        numbers = pd.to_numeric(pd.Series([*column.labels, None], dtype=object), errors="coerce").to_numpy()[numbers]
    return bool(pd.Index(numbers).is_unique and (np.diff(numbers) < 0).any())


class Grouping(NamedTuple):
    column: TypedColumn
    count: int  # of the groups
    constant: list[str]  # the inputs that are constant within them


def grouping_column(columns: list[TypedColumn], truth: np.ndarray, classes: bool, rows: np.ndarray) -> Grouping | None:
    """The column that marks many small groups of `rows`, within which other inputs are constant too."""
    inputs = [column for column in columns if not column.left_out]
    # A sample of this size keeps some hundreds of pairs, however large the table and however small its groups.
    sample = sample_of(rows, max(_SAMPLE, 30 * math.isqrt(len(rows))))
    sampled = np.column_stack([column.values[sample] for column in inputs])
    groupings = []
    for column in columns:
        if column.kind == DATE:
            continue
        first, second = _group_mates(column, sample)
        if len(first) < _LEAST_DIFFERENCES or len(sample) - len(first) < _LEAST_GROUPS:
            continue
        # A few pairs rule out most inputs, which keeps a wide table quick.
        few = slice(None, None, len(first) // 50 + 1)
        differing = (np.abs(sampled[first[few]] - sampled[second[few]]) > 0).mean(axis=0)
        hopeful = [inputs[at] for at in np.flatnonzero(differing < 3 * _CONSTANT) if inputs[at].name != column.name]
        if _constant_within(hopeful, sample[first], sample[second]):
            groupings.append(_grouping(column, hopeful, truth, classes, rows))
    # A weight that is constant for each customer marks nearly the same groups as the customer's own code.
    return max(
        filter(None, groupings),
        key=lambda grouping: (not _is_quantity(grouping.column), len(grouping.constant), grouping.count),
        default=None,
    )


def _grouping(
    column: TypedColumn, inputs: list[TypedColumn], truth: np.ndarray, classes: bool, rows: np.ndarray
) -> Grouping | None:
    first, second = (rows[side] for side in _group_mates(column, rows))
    codes = column.codes()[rows]
    _, first_rows, sizes = np.unique(codes[codes >= 0], return_index=True, return_counts=True)
    members = rows[codes >= 0][first_rows]  # a row of each group
    count, mean_size = len(sizes), sizes.mean()
    typical_size = np.square(sizes).sum() / sizes.sum()  # of the group that a row is in
    if count < _LEAST_GROUPS or mean_size < _LEAST_ROWS_IN_A_GROUP:
        return None
    if typical_size > 2 * count or sizes.max() > _LARGEST_GROUP * len(rows):
        return None
    doubtful = mean_size < _ROWS_IN_A_GROUP or not _may_be_codes(column, members)
    if doubtful and unlikeness(truth, first, second, classes=classes) > _NEARLY_CONSTANT:
        return None
    constant = [other for other in _constant_within(inputs, first, second) if not _restates(other, column, members)]
    if not constant or (typical_size > _SMALL_GROUP and _is_hierarchy(constant, members)):
        return None
    return Grouping(column, count, [other.name for other in constant])


def _is_hierarchy(constant: list[TypedColumn], members: np.ndarray) -> bool:
    """Whether the inputs are only wider categories, each within the next, as a postcode's town and region are."""
    levels = [len(np.unique(column.values[members])) for column in constant]
    if any(column.kind != CATEGORY and count > 2 for column, count in zip(constant, levels, strict=True)):
        return False
    return len(np.unique(row_hashes([column.values[members] for column in constant]))) == max(levels)


def _group_mates(column: TypedColumn, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of positions in `rows` that share a value. A gap is shared with nobody."""
    return neighbours(_with_gaps(column, rows), equal=True)


def _with_gaps(column: TypedColumn, rows: np.ndarray) -> np.ndarray:
    values = column.values[rows]
    return np.where(values < 0, np.nan, values) if column.kind == CATEGORY else values


def _is_quantity(column: TypedColumn) -> bool:
    """An input that is a number, unless it merely numbers blocks of rows from the top."""
    if column.kind != NUMBER or column.left_out:
        return False
    return not (column.values[0] in (0, 1) and np.isin(np.diff(column.values), (0, 1)).all())


def _may_be_codes(column: TypedColumn, members: np.ndarray) -> bool:
    values = column.values[members]
    if not _is_quantity(column):
        return True
    return not (values % 1).any() and bool(values.min() >= _LONG_CODE or np.ptp(values) < 2 * len(values))


def _constant_within(inputs: list[TypedColumn], first: np.ndarray, second: np.ndarray) -> list[TypedColumn]:
    def is_constant(column: TypedColumn) -> bool:
        present = ~np.isnan(_with_gaps(column, first) + _with_gaps(column, second))
        return unlikeness(column.values, first[present], second[present], classes=True) <= _CONSTANT

    return list(filter(is_constant, inputs))


def _restates(other: TypedColumn, column: TypedColumn, members: np.ndarray) -> bool:
    """Whether `other` is only the column's name in words, or follows from its size. `members` has a row a group."""
    values = np.nan_to_num(other.values[members])
    if other.kind == CATEGORY and len(np.unique(values)) == len(members):
        return True
    if not _is_quantity(column):
        return False
    first, second = neighbours(column.values[members], equal=False)
    if other.kind == CATEGORY or len(np.unique(values)) <= 2:  # one unbroken run for each level, or nearly so
        return bool(np.sum(values[first] != values[second]) <= len(np.unique(values)))
    values = _tamed(values)
    return bool(np.square(values[first] - values[second]).mean() <= _SMOOTH * 2 * values.var())


class Drift(NamedTuple):
    column: TypedColumn
    share: float  # of the target's variance that lies between periods


def drifting_column(columns: list[TypedColumn], truth: np.ndarray, classes: bool, independent: int) -> Drift | None:
    """The column of dates that the target moves with most, by itself or once the other inputs are allowed for.

    `independent` is the number of groups, or of rows if there are none.
    """
    dates = [column for column in columns if column.kind == DATE and _may_order_rows(column.values)]
    if not dates:
        return None
    sample = sample_of(np.arange(len(truth)), _SAMPLE)
    if classes:
        targets = (truth[sample, None] == np.unique(truth[sample])).astype(float)
    else:
        targets = _tamed(truth[sample])[:, None]
    others = [column for column in columns if not column.left_out and column.kind != DATE]
    versions = targets, _unexplained(targets, others[: min(_MOST_ADJUSTED_FOR, len(sample) // 10)], sample)
    # Chance alone gives (periods - 1) / rows on average, and seldom three times that.
    by_chance = 3 * (_PERIODS - 1) / min(independent, len(sample))
    drifts = [
        Drift(column, _share_between_periods(version, column.values[sample]))
        for column in dates
        for version in versions
    ]
    strongest = max(drifts, key=lambda drift: drift.share)
    return strongest if strongest.share > _DRIFT + by_chance else None


def _may_order_rows(days: np.ndarray) -> bool:
    present = days[~np.isnan(days)]
    if len(present) < 0.9 * len(days) or len(np.unique(present)) < _PERIODS:
        return False
    steps = np.diff(present)
    in_order = min(np.mean(steps < 0), np.mean(steps > 0)) < 0.1
    return bool(in_order or np.ptp(present) < _BIRTH_DATES)


def _tamed(values: np.ndarray) -> np.ndarray:
    """Standardised, with gaps at the mean and the extremes clipped."""
    if np.isnan(values).all():
        return np.zeros(len(values))
    clipped = np.clip(values, *np.nanquantile(values, (0.005, 0.995)))
    clipped /= np.nanmax(np.abs(clipped)) or 1  # so that the squares stay finite
    return np.nan_to_num((clipped - np.nanmean(clipped)) / (np.nanstd(clipped) or 1))


def _unexplained(targets: np.ndarray, inputs: list[TypedColumn], rows: np.ndarray) -> np.ndarray:
    """What is left after a straight line through the numbers, and the means of the categories' levels."""
    numbers = [_tamed(column.values[rows]) for column in inputs if column.kind == NUMBER]
    x = np.column_stack([np.ones(len(rows)), *numbers])
    left = targets - x @ np.linalg.lstsq(x, targets)[0]
    for column in inputs:
        if column.kind == CATEGORY:
            left = left - _group_means(left, column.values[rows])
    return left if left.var(axis=0).sum() > 1e-12 else targets  # an exact fit leaves only rounding


def _share_between_periods(targets: np.ndarray, days: np.ndarray) -> float:
    edges = np.nanquantile(days, np.arange(1, _PERIODS) / _PERIODS)
    between = _group_means(targets, np.searchsorted(edges, days)).var(axis=0).sum()
    return float(between / (targets.var(axis=0).sum() or 1))


def _group_means(targets: np.ndarray, keys: np.ndarray) -> np.ndarray:
    codes = pd.factorize(keys)[0]
    sums = np.column_stack([np.bincount(codes, column) for column in targets.T])
    return (sums / np.bincount(codes)[:, None])[codes]
