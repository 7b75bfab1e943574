"""caret's random splits. Rows are drawn within each class of a factor, or within each quantile group of numbers."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from port.errors import whole_number
from port.r.factor import Factor, as_factor, as_vector, in_order, label, reordered
from port.r.random import Seed, as_random


def create_data_partition(y: Any, p: float = 0.5, *, seed: Seed) -> np.ndarray:
    """The positions, from 0, of the training rows that `createDataPartition(y, p = p)` picks after `set.seed(seed)`."""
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


def create_folds(y: Any, k: int = 10, *, seed: Seed) -> list[np.ndarray]:
    """The positions, from 0, of each fold's held-out rows, as `createFolds(y, k)` gives them after `set.seed(seed)`."""
    vector, random, k = _outcomes(y), as_random(seed), whole_number("k", k)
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
            return Factor(
                codes, [f"{'(' if at else '['}{low},{high}]" for at, (low, high) in enumerate(pairwise(texts))]
            )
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
