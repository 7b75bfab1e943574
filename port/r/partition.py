"""caret's random splits. Rows are drawn within each class of a factor, or within each quantile group of numbers."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from port._base.errors import whole_number
from port.r.factor import Factor, as_factor, as_vector, in_order, label, reordered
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
    factor = groups(vector, min(5, len(vector)))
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


def _held_out(vector: Any, k: int, random: Random) -> list[np.ndarray]:
    if k >= len(vector):
        return rows_by_code(np.arange(len(vector)))
    fold = np.empty(len(vector), np.int64)
    for rows in rows_by_code(_by_name(groups(vector, min(max(len(vector) // k, 2), 5))).codes):
        rounds, left_over = divmod(len(rows), k)
        spare = random.sample(k, left_over) - 1
        fold[rows] = random.sample(np.concatenate([np.tile(np.arange(k), rounds), spare])) if rounds else spare
    return rows_by_code(fold)


def groups(vector: Any, breaks: int) -> Factor:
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
    for digits in range(3, 13):
        texts = [f"{edge:.{digits}g}" for edge in edges]
        if len(set(texts)) == len(texts) > 1:
            intervals = [f"({low},{high}]" for low, high in pairwise(texts)]
            intervals[0] = "[" + intervals[0][1:]  # the first includes its lower end
            return Factor(codes, intervals)
    return Factor(codes, list(range(max(len(edges) - 1, 1))))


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
