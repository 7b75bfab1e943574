"""Every split of rows: caret's partitions and folds, and nnport's own, which also keep groups and times apart.

Rows are drawn within each class of a factor, or within each quantile group of numbers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from port._base.errors import whole_number
from port.r.factor import Factor, as_factor, as_vector, in_order, interval_labels, label, reordered
from port.r.random import Random, Seed, as_random


def create_data_partition(y: Any, p: float = 0.5, *, seed: Seed) -> np.ndarray:
    """Pick the training rows that caret's `createDataPartition(y, p = p)` picks.

    Parameters
    ----------
    y : sequence
        The response. Text is split within each class, as R's `factor(y)` is, and so is a Categorical, in the order of
        its categories. Numbers are split within quantile groups.
    p : float, default 0.5
        The share of the rows to train on.
    seed : int or Random
        The number given to `set.seed`, or a stream to carry on with.

    Returns
    -------
    ndarray
        Positions from 0, in rising order.

    Examples
    --------
    >>> from port import r
    >>> r.create_data_partition(["a", "b"] * 4, 0.5, seed=1).tolist()
    [0, 1, 3, 4]
    """
    if not 0 < p <= 1:
        raise ValueError(f"p is {p!r}. Pass the share of rows to train on, above 0 and at most 1.")
    vector, random = _outcomes(y), as_random(seed)
    factor = strata_of(vector, min(5, len(vector)))
    strata = rows_by_code(factor.codes)
    if isinstance(vector, pd.Categorical) and len(strata) < len(factor.levels):
        # An unused level changes the order in which caret takes the others.
        strata = rows_by_code(_by_name(factor).codes)
    picked = [rows if len(rows) == 1 else random.sample(rows, math.ceil(len(rows) * p)) for rows in strata]
    return np.sort(np.concatenate(picked))


def create_folds(y: Any, k: int = 10, *, return_train: bool = False, seed: Seed) -> list[np.ndarray]:
    """Deal the rows into the folds that caret's `createFolds(y, k)` makes.

    Parameters
    ----------
    y : sequence
        The response. Each class, or each quantile group of numbers, is spread evenly over the folds.
    k : int, default 10
        The number of folds.
    return_train : bool, default False
        Give each fold's other rows instead, which is what `index` takes in `train_control`.
    seed : int or Random
        The number given to `set.seed`, or a stream to carry on with.

    Returns
    -------
    list of ndarray
        Each fold's held-out rows, or with `return_train` its training rows, as positions from 0.

    Examples
    --------
    >>> from port import r
    >>> [fold.tolist() for fold in r.create_folds(["a", "b"] * 4, 2, seed=1)]
    [[0, 1, 2, 3], [4, 5, 6, 7]]
    """
    vector, random, k = _outcomes(y), as_random(seed), whole_number("k", k)
    folds = _held_out(vector, k, random)
    return [np.delete(np.arange(len(vector)), rows) for rows in folds] if return_train else folds


def sample_split(y: Any, split_ratio: float = 2 / 3, *, seed: Seed) -> np.ndarray:
    """Mark the training rows that caTools' `sample.split(y, SplitRatio)` marks.

    Parameters
    ----------
    y : sequence
        The response. Rows are drawn within each of its values, unless it has more than half as many values as rows.
    split_ratio : float, default 2/3
        The share of the rows to train on or, from 1 up, their number.
    seed : int or Random
        The number given to `set.seed`, or a stream to carry on with.

    Returns
    -------
    ndarray
        True for each training row.

    Examples
    --------
    >>> from port import r
    >>> r.sample_split(["a", "b"] * 3, 0.7, seed=1).tolist()
    [True, False, True, True, False, True]
    """
    vector, random = _outcomes(y), as_random(seed)
    is_count = split_ratio >= 1
    if not 0 < split_ratio < len(vector) or (is_count and split_ratio % 1):
        raise ValueError(
            f"split_ratio is {split_ratio!r}. Pass a share of the rows, or a number below {len(vector):,}."
        )
    share = split_ratio / len(vector) if is_count else split_ratio
    strata = rows_by_code(pd.factorize(vector)[0])
    counts = [round(len(rows) * share) for rows in strata]
    if len(strata) == 1 or 2 * len(strata) > len(vector):
        strata, counts = [np.arange(len(vector))], [int(split_ratio if is_count else share * len(vector))]
    marks = np.zeros(len(vector), bool)
    for rows, count in zip(strata, counts, strict=True):
        marks[rows[np.argsort(random.runif(len(rows)), kind="stable")[: max(count, 1)]]] = True
    if is_count and (excess := int(marks.sum() - split_ratio)):
        marks[random.sample(np.flatnonzero(marks == (excess > 0)), abs(excess))] = excess < 0
    return marks


def _held_out(vector: Any, k: int, random: Random) -> list[np.ndarray]:
    if k >= len(vector):
        return rows_by_code(np.arange(len(vector)))
    fold = np.empty(len(vector), np.int64)
    for rows in rows_by_code(_by_name(strata_of(vector, min(max(len(vector) // k, 2), 5))).codes):
        rounds, left_over = divmod(len(rows), k)
        spare = random.sample(k, left_over) - 1
        fold[rows] = random.sample(np.concatenate([np.tile(np.arange(k), rounds), spare])) if rounds else spare
    return rows_by_code(fold)


def strata_of(vector: Any, breaks: int) -> Factor:
    """The classes; for numbers, the intervals between `breaks` evenly spaced quantiles, named as R's `cut` does."""
    if vector.dtype.kind not in "iuf":
        return as_factor(vector)
    values = np.asarray(vector, np.float64)
    ordered = np.sort(values)
    # R's own interpolation, to the last bit, since a value that equals a break decides its row's group.
    place = 1 + (len(values) - 1) * np.minimum(np.arange(breaks) * (1 / (breaks - 1)), 1)
    below, above, share = ordered[np.floor(place).astype(int) - 1], ordered[np.ceil(place).astype(int) - 1], place % 1
    edges = np.unique(np.where(below == above, below, (1 - share) * below + share * above)) + 0.0
    codes = sum((values > edge for edge in edges[1:-1]), np.zeros(len(values), np.int8))
    return Factor(codes, interval_labels(edges.tolist(), right=True, closed=True) if len(edges) > 1 else [0])


def _by_name(factor: Factor) -> Factor:
    """The groups in the order of their names as text, which is how caret takes them for folds."""
    return reordered(factor, in_order([label(level) for level in factor.levels]))


def rows_by_code(codes: np.ndarray) -> list[np.ndarray]:
    """The rows that hold each code in use, in the order of the codes."""
    counts = np.bincount(codes)
    order = np.argsort(codes.astype(np.min_scalar_type(len(counts))), kind="stable")
    return np.split(order, np.cumsum(counts[counts > 0])[:-1])


def _outcomes(y: Any) -> Any:
    vector = as_vector("y", y)
    if vector.dtype == object and pd.api.types.infer_dtype(vector) in ("integer", "floating", "mixed-integer-float"):
        vector = pd.to_numeric(vector)
    if len(vector) < 2:
        raise ValueError(f"y has {len(vector)} value(s). A split needs at least two rows.")
    unusable = ~np.isfinite(np.asarray(vector, np.float64)) if vector.dtype.kind == "f" else pd.isna(vector)
    if unusable.any():
        raise ValueError(
            f"y is missing or infinite at position {np.argmax(unusable)}. Drop such rows before splitting."
        )
    return vector


_PERIODS = 25  # into which a stretch of time is cut, where rows that are close in time must stay together
_FEW_SHARED = 0.1  # of the rows repeat a group; with fewer, all the other rows are split as if there were no groups
_INDEPENDENT_PERIODS = 6  # in the held-out rows; errors persist over time, so shorter periods would be alike too


@dataclass(frozen=True, eq=False)
class Splitter:
    """Makes every split of one set of rows. With neither groups nor times, it is random and stratified."""

    truth: np.ndarray  # class numbers, or values
    classes: bool
    groups: np.ndarray | None = None  # numbered from 0; the rows of a group stay on one side
    times: np.ndarray | None = None  # later rows go to later parts; the rows of a group share one time

    def take(self, rows: np.ndarray) -> "Splitter":
        groups = None if self.groups is None else pd.factorize(self.groups[rows])[0]
        return Splitter(self.truth[rows], self.classes, groups, None if self.times is None else self.times[rows])

    def without_order(self, count: int = _PERIODS) -> "Splitter":
        """For choices inside a fit, which must still learn from the latest rows: periods of time become groups."""
        if self.times is None:
            return self
        periods = _in_order(self.times, np.ones(count))
        return replace(self, groups=pd.factorize(periods)[0], times=None)

    def alike(self) -> np.ndarray | None:
        """For intervals, the groups of rows whose errors are not independent."""
        return self.without_order(_INDEPENDENT_PERIODS).groups

    def units(self) -> int:
        """The most parts that the rows can be split into."""
        keys = self.groups if self.times is None else self.times
        return len(self.truth if keys is None else np.unique(keys))

    def parts(self, shares: Sequence[float], seed: Seed) -> list[np.ndarray]:
        """The row positions of each part. Groups or times that are too few to fill the parts are ignored."""
        if self.times is not None and self.units() >= len(shares):
            return rows_by_code(_in_order(self.times, shares))
        if self.groups is None or self.groups.max() + 1 < len(shares):
            return split_rows(self.truth, shares, classes=self.classes, seed=seed)
        if _are_mostly_single(self.groups):
            parts = _reunited(Splitter(self.truth, self.classes).parts(shares, seed), self.groups)
            if parts:
                return parts
        return rows_by_code(self._dealt(self.groups, shares, seed))

    def folds(self, count: int, seed: Seed) -> list[np.ndarray]:
        """The rows that each fold holds out. There are no more folds than groups."""
        groups = self.without_order().groups
        if groups is None or groups.max() == 0:
            return create_folds(pd.Categorical(self.truth) if self.classes else self.truth, count, seed=seed)
        if _are_mostly_single(groups):
            folds = _reunited(Splitter(self.truth, self.classes).folds(count, seed), groups)
            if folds:
                return folds
        return rows_by_code(self._dealt(groups, np.ones(min(count, groups.max() + 1)), seed))

    def cross_validation(self, count: int, seed: Seed) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each fold's training and held-out rows. With times, a fold trains only on the rows before its own."""
        if self.times is None:
            return [(np.delete(np.arange(len(self.truth)), held), held) for held in self.folds(count, seed)]
        # The earlier half is always trained on, or the first folds would judge models that know too little.
        parts = rows_by_code(_in_order(self.times, [count, *[1] * count]))
        return [(np.sort(np.concatenate(parts[:fold])), parts[fold]) for fold in range(1, len(parts))]

    def _dealt(self, groups: np.ndarray, shares: Any, seed: Seed) -> np.ndarray:
        """Each row's part. Groups are shuffled within strata, and each stratum is cut by its number of rows."""
        sizes, random = np.bincount(groups), as_random(seed)
        summary: np.ndarray
        if self.classes:  # a group counts as its rarest class, so that a rare class reaches every part
            rarity = np.argsort(np.argsort(-np.bincount(self.truth)))[self.truth]
            summary = np.zeros(len(sizes), np.intp)
            np.maximum.at(summary, groups, rarity)
        else:
            summary = np.bincount(groups, self.truth) / sizes
        places = np.empty(len(sizes))
        for stratum in _strata(summary, self.classes):
            shuffled = random.sample(stratum)
            places[shuffled] = (np.cumsum(sizes[shuffled]) - sizes[shuffled]) / sizes[stratum].sum()
        # The second term parts equal places, so that there are as many places as groups.
        return _in_order((places + 1e-12 * random.runif(len(sizes)))[groups], shares)


def _are_mostly_single(groups: np.ndarray) -> bool:
    return bool(groups.max() + 1 > (1 - _FEW_SHARED) * len(groups))


def _reunited(parts: list[np.ndarray], groups: np.ndarray) -> list[np.ndarray] | None:
    """The parts, with each group moved to the first part that has a row of it. None if that leaves a part empty."""
    first_part = np.empty(groups.max() + 1, np.intp)
    for number, rows in reversed(list(enumerate(parts))):
        first_part[groups[rows]] = number
    return rows_by_code(first_part[groups]) if len(np.unique(first_part)) == len(parts) else None


def _in_order(places: np.ndarray, shares: Any) -> np.ndarray:
    """Each row's part, the lowest places first. Equal places share a part, and every part gets one if it can."""
    _, rank, sizes = np.unique(places, return_inverse=True, return_counts=True)
    middles = (np.cumsum(sizes) - sizes / 2) / len(places)
    starts = np.searchsorted(middles, np.cumsum(shares)[:-1] / np.sum(shares))
    earliest = np.arange(1, len(shares))
    spare = max(len(sizes) - len(shares), 0)
    starts = earliest + np.maximum.accumulate(np.clip(starts - earliest, 0, spare))
    return np.searchsorted(starts, rank, side="right")


def _strata(y: np.ndarray, classes: bool) -> list[np.ndarray]:
    if classes:
        return rows_by_code(np.unique(y, return_inverse=True)[1])
    return rows_by_code(strata_of(y, 5 if len(y) >= 40 else 2).codes)


def split_rows(y: Any, shares: Sequence[float], *, classes: bool, seed: Seed) -> list[np.ndarray]:
    """The row positions of each part. Classes are spread evenly; numbers, by quartile.

    Unlike caret's rounding, this gives every part a row of each class that has rows enough, the first part first.
    """
    strata, random = _strata(as_vector("y", y), classes), as_random(seed)
    bounds = np.cumsum(shares) / np.sum(shares)
    parts: list[list[np.ndarray]] = [[] for _ in shares]
    for rows in strata:
        sizes = np.diff(np.round(bounds * len(rows)).astype(int), prepend=0)
        if len(rows) <= len(sizes):
            sizes = (np.arange(len(sizes)) < len(rows)).astype(int)
        else:
            for empty in np.flatnonzero(sizes == 0):
                sizes[sizes.argmax()] -= 1
                sizes[empty] = 1
        for part, drawn in zip(parts, np.split(random.sample(rows), np.cumsum(sizes)[:-1]), strict=True):
            part.append(drawn)
    return [np.sort(np.concatenate(part)) for part in parts]
