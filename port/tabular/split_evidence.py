"""What a table's values say about how to split it: copied rows, groups of rows, and drift over time.

Copies have the same inputs and the same target, and repeat far more often than chance would make them. The answers to a
short survey repeat by nature, so they do not count. A column marks groups if another input is constant within them, as
a customer's weight is, and does not merely restate the column, as a postcode's town does. The target drifts if enough
of its variance lies between the periods of a column that can say when a row was made.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from port.columns.typed import CATEGORY, DATE, NUMBER, TypedColumn, as_days, is_in_order
from port.tabular.training_record import row_hashes

# The rules of thumb, each with its reason.
_LEAST_GROUPS = 5  # fewer are the levels of a category, which new rows will share
_LEAST_ORIGINALS = 20  # distinct rows; with fewer, copies cannot be told from the cells of a design
_MOST_CHANCE_TWINS = 0.5  # a row that expects more twins than this repeats by nature
_TIMES_CHANCE = 3  # copies are at least this much commoner than chance would make them
_CHANCE_MARGIN = 6  # times the root of that chance number, so that a twin or two do not pass by luck
_MOST_COPIES_OF_ALL = 4  # of every row of a table; rows that all repeat more often may be the cells of a design
_AMONG_RARE_ROWS = 0.4  # of their overall rate; natural repeats crowd among the common rows
_SAME_TARGET = 0.8  # of the repeated rows; people who merely gave the same answers differ in their outcome
_ROWS_IN_A_GROUP = 2  # on average; smaller groups, and those of a measurement, need a nearly constant target
_LEAST_ROWS_IN_A_GROUP = 1.25  # on average
_SMALL_GROUP = 10  # rows; larger groups within a mere hierarchy are places or products, which new rows will share
_LARGEST_GROUP = 0.2  # of the rows; larger groups are the levels of a category, unless the target is constant too
_LONG_CODE = 1_000  # smaller whole numbers are codes only if they leave few values out
_CONSTANT = 0.05  # neighbours differ this little, beside random pairs of rows, in an input that is constant
_NEARLY_CONSTANT = 0.2
_SMOOTH = 0.3  # and this little in one that follows from a number, as an age band does from age
_LEAST_DIFFERENCES = 10  # that random pairs would show, for their absence to mean something
_OFTEN_ALIKE = 0.75  # neighbours differ less than this in a column that goes with theirs
_LEAST_NEAR_COPIES = 0.25  # of the rows repeat another; a few rows of any table agree in some of its columns
_SHARED_TARGET = 0.35  # of what a straight line leaves unexplained is left among near copies
_MOST_ANCHORS = 3  # columns, from which near copies are sought
_PERIODS = 10
_LEAST_DATES = 4  # distinct ones; fewer are the levels of a category
_EVEN_STEPS = 1.2  # the longest step between the dates of a series, over the shortest; months differ by a tenth
_DRIFT = 0.08  # of the target's variance lies between periods, beyond chance
_BIRTH_DATES = 30 * 365  # days; unsorted dates that span more describe people, and not when a row was made
_SAMPLE = 5_000  # rows, for a first look at a large table
_MOST_INPUTS = 50  # that are adjusted for, or tried as anchors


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


def _sample_with_pairs(rows: np.ndarray) -> np.ndarray:
    """A sample that keeps some hundreds of pairs, however large the table and however small its groups."""
    return sample_of(rows, max(_SAMPLE, 30 * math.isqrt(len(rows))))


def copied_rows(columns: list[TypedColumn], truth: np.ndarray) -> np.ndarray | None:
    """A number for each row, which it shares with its copies. None if rows repeat only by nature, or not at all."""
    copies = _twins([column for column in columns if not column.left_out], whole_rows=True)
    if copies is None:
        return None
    first, second = neighbours(copies, equal=True)
    sets, disagree = copies[first], truth[first] != truth[second]
    disputed = np.isin(sets, sets[disagree])
    return copies if np.mean(~disputed) >= _SAME_TARGET else None


class NearCopies(NamedTuple):
    groups: np.ndarray  # a number for each row, which it shares with its near copies
    shared: list[str]  # the inputs in which they agree


def near_copies(columns: list[TypedColumn], truth: np.ndarray, classes: bool) -> NearCopies | None:
    """Rows that agree in several inputs and in the target, as do restamped copies and the visits of unnamed patients.

    The search starts from an anchor, which is a column whose equal values tend to go with equal targets.
    """
    inputs = [column for column in columns if not column.left_out]
    sample, anchors = _sample_with_pairs(np.arange(len(truth))), []
    for column in inputs[:_MOST_INPUTS]:
        first, second = (sample[side] for side in _group_mates(column, sample))
        is_varied = len(sample) - len(first) >= _LEAST_ORIGINALS
        if is_varied and unlikeness(truth, first, second, classes=classes) < _OFTEN_ALIKE:
            anchors.append((column, first, second))
    anchors.sort(key=lambda anchor: len(anchor[1]))  # the most varied first
    for anchor, first, second in anchors[:_MOST_ANCHORS]:
        members = sample[np.unique(anchor.values[sample], return_index=True)[1]]
        shared = [anchor] + [
            other
            for other in inputs[:_MOST_INPUTS]
            if other is not anchor
            and unlikeness(other.values, first, second, classes=True) < _OFTEN_ALIKE
            and not _restates(other, anchor, members)
        ]
        groups = _twins(shared, whole_rows=False) if len(shared) > 1 else None
        if groups is not None and _share_a_target(groups, shared, truth, classes):
            return NearCopies(groups, [column.name for column in inputs if column in shared])
    return None


def _share_a_target(groups: np.ndarray, shared: list[TypedColumn], truth: np.ndarray, classes: bool) -> bool:
    """Whether small groups agree in the target far better than their shared inputs would lead one to expect."""
    _, members, sizes = np.unique(groups, return_index=True, return_counts=True)
    if sizes.max() > _LARGEST_GROUP * len(groups) or (sizes.mean() > _SMALL_GROUP and _is_hierarchy(shared, members)):
        return False
    members = sample_of(members, _SAMPLE)
    targets = _as_numbers(truth[members], classes)
    unexplained = _unexplained(targets, shared, members).var(axis=0).sum() / (targets.var(axis=0).sum() or 1)
    within = unlikeness(truth, *neighbours(groups, equal=True), classes=classes)
    return bool(unexplained > _NEARLY_CONSTANT and within <= _SHARED_TARGET * unexplained)


def _twins(inputs: list[TypedColumn], *, whole_rows: bool) -> np.ndarray | None:
    """A number for each row, which it shares with the rows that equal it, unless chance explains that."""
    hashes = row_hashes([column.values for column in inputs])
    least_share = 0 if whole_rows else _LEAST_NEAR_COPIES
    if np.mean(np.diff(np.sort(hashes), append=0) == 0) <= least_share:
        return None
    codes, rows = pd.factorize(hashes)[0], len(hashes)
    repeated = _repeated_beyond_chance(inputs, codes, whole_rows)
    if repeated.mean() <= least_share:
        return None
    return pd.factorize(np.where(repeated, codes, rows + np.arange(rows)))[0]


def _repeated_beyond_chance(inputs: list[TypedColumn], codes: np.ndarray, whole_rows: bool) -> np.ndarray:
    """Marks the rows whose twins chance does not explain. Equal rows have equal `codes`."""
    rows, none = len(codes), np.zeros(len(codes), bool)
    _, distinct, counts = np.unique(codes, return_index=True, return_counts=True)
    log_chance = _log_chance(inputs, np.arange(rows))
    # Count the independent draws, since only those can meet by chance. A table that was copied whole has that many
    # times fewer than it has rows, and near copies have one for each group.
    draws = rows / _copies_of_all(counts, log_chance[distinct]) if whole_rows else len(distinct)
    chance_twins = draws * np.exp(log_chance)
    unusual = chance_twins < _MOST_CHANCE_TWINS
    repeated, by_chance = unusual & (counts[codes] > 1), chance_twins[unusual].sum()
    distinct, most_by_chance = distinct[unusual[distinct]], _TIMES_CHANCE * by_chance + _CHANCE_MARGIN * by_chance**0.5
    if len(distinct) < _LEAST_ORIGINALS or repeated.sum() <= most_by_chance:
        return none
    if whole_rows:
        expected = _twins_by_near_misses(inputs, distinct)
        if repeated[distinct].sum() <= _TIMES_CHANCE * expected:
            return none
        if not expected:  # no two other rows come close
            return repeated
    # Related columns make common rows repeat more than that. Copying picks rare rows just as often. A row's own
    # copies make its values look commoner, so rarity is judged among the distinct rows.
    log_chance = _log_chance(inputs, distinct)
    rarer = distinct[log_chance <= np.median(log_chance)]
    return repeated if repeated[rarer].mean() >= _AMONG_RARE_ROWS * repeated[distinct].mean() else none


def _twins_by_near_misses(inputs: list[TypedColumn], distinct: np.ndarray) -> float:
    """How many rows would have twins by chance, to judge by those that differ from another in just one input.

    Related inputs make both kinds of row common, whereas copying makes only twins.
    """
    terms = [row_hashes([column.values[distinct]]) * np.uint64(2 * at + 1) for at, column in enumerate(inputs)]
    whole, expected = np.sum(terms, axis=0), 0.0
    for column, term in zip(inputs, terms, strict=True):
        near_misses = len(distinct) - len(pd.unique(whole - term))
        if near_misses:
            agreeing = min(np.exp(_log_chance([column], distinct)).mean(), 0.5)
            expected = max(expected, near_misses * agreeing / (1 - agreeing))
    return expected


def _copies_of_all(counts: np.ndarray, log_chance: np.ndarray) -> float:
    """How many times over the whole table was copied: rare rows then repeat just as often as common ones."""
    typical = np.median(counts)
    rarest = counts[log_chance <= np.quantile(log_chance, 0.25)]
    return float(typical) if typical == np.median(rarest) <= _MOST_COPIES_OF_ALL else 1.0


def _log_chance(inputs: list[TypedColumn], rows: np.ndarray) -> np.ndarray:
    """Of drawing each row's values from among these rows, if the columns were independent."""
    total = np.zeros(len(rows))
    for column in inputs:
        levels = column.codes()[rows].astype(np.intp) + 1
        total += np.log(np.bincount(levels)[levels] / len(rows))
    return total


class Grouping(NamedTuple):
    column: TypedColumn
    group_count: int
    constant: list[str]  # the inputs that are constant within them


def grouping_column(columns: list[TypedColumn], truth: np.ndarray, classes: bool, rows: np.ndarray) -> Grouping | None:
    """The column that marks groups of `rows`, within which other inputs are constant too."""
    inputs = [column for column in columns if not column.left_out]
    sample = _sample_with_pairs(rows)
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
        gaps = sampled.take(first[few], axis=0) - sampled.take(second[few], axis=0)
        differing = (np.abs(gaps) > 0).mean(axis=0)
        hopeful = [inputs[at] for at in np.flatnonzero(differing < 3 * _CONSTANT) if inputs[at].name != column.name]
        if _constant_within(hopeful, sample[first], sample[second]):
            groupings.append(_grouping(column, hopeful, truth, classes, rows))
    # A weight that is constant for each customer marks nearly the same groups as the customer's own code.
    return max(
        filter(None, groupings),
        key=lambda grouping: (not _is_quantity(grouping.column), len(grouping.constant), grouping.group_count),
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
    are_large = typical_size > 2 * count or sizes.max() > _LARGEST_GROUP * len(rows)
    doubtful = mean_size < _ROWS_IN_A_GROUP or not _may_be_codes(column, members)
    within = unlikeness(truth, first, second, classes=classes)
    if (are_large and within > _CONSTANT) or (doubtful and within > _NEARLY_CONSTANT):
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
    ranks = np.unique(values, return_inverse=True)[1]
    return bool(np.square(ranks[first] - ranks[second]).mean() <= _SMOOTH * 2 * ranks.var())


class TargetDrift(NamedTuple):
    column: TypedColumn
    share: float  # of the target's variance that lies between periods, beyond chance


def drifting_column(
    columns: list[TypedColumn], truth: np.ndarray, classes: bool, groups: np.ndarray
) -> TargetDrift | None:
    """The column of dates that the target moves with most: by itself, beside the other inputs, or within groups."""
    dates = [column for column in columns if _may_order_rows(column)]
    if not dates:
        return None
    sample = sample_of(np.arange(len(truth)), _SAMPLE)
    targets = _as_numbers(truth[sample], classes)
    others = [column for column in columns if not column.left_out and column.kind != DATE and column not in dates]
    left = _unexplained(targets, others[: min(_MOST_INPUTS, len(sample) // 10)], sample)
    within, drifts = left - _group_means(left, groups[sample]), []
    for column in dates:
        are_periods = is_in_order(column.values) and _constant_within([column], *neighbours(groups, equal=True))
        units = len(sample) if are_periods else min(groups.max() + 1, len(sample))
        for version, independent in ((targets, units), (left, units), (within, len(sample))):
            by_chance = 3 * (_PERIODS - 1) / independent  # chance gives a third of this on average, and seldom more
            drifts.append(TargetDrift(column, _share_between_periods(version, column.values[sample]) - by_chance))
    return max((drift for drift in drifts if drift.share > _DRIFT), key=lambda drift: drift.share, default=None)


def _may_order_rows(column: TypedColumn) -> bool:
    """Whether most rows have dates that can say when they were made, as dates of birth do not."""
    days = as_days(column)
    if days is None:
        return False
    present = days[~np.isnan(days)]
    distinct, rows = np.unique(present, return_counts=True)
    if 2 * len(present) < len(days) or len(distinct) < _LEAST_DATES:
        return False
    spacing = np.diff(distinct)
    is_series = spacing.max() <= _EVEN_STEPS * spacing.min() and rows.max() == rows.min()
    return bool(is_in_order(days) or is_series or np.ptp(present) < _BIRTH_DATES)


def _as_numbers(truth: np.ndarray, classes: bool) -> np.ndarray:
    """The target as a matrix: a column for each class, or one standardised column."""
    return (truth[:, None] == np.unique(truth)).astype(float) if classes else _tamed(truth)[:, None]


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
    targets, days = targets[~np.isnan(days)], days[~np.isnan(days)]
    edges = np.quantile(days, np.arange(1, _PERIODS) / _PERIODS)
    between = _group_means(targets, np.searchsorted(edges, days)).var(axis=0).sum()
    return float(between / max(targets.var(axis=0).sum(), 1e-12))  # less is only rounding


def _group_means(targets: np.ndarray, keys: np.ndarray) -> np.ndarray:
    codes = pd.factorize(keys)[0]
    sums = np.column_stack([np.bincount(codes, column) for column in targets.T])
    return (sums / np.bincount(codes)[:, None])[codes]
