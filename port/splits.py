"""Stratified splits into any number of parts, on R's random numbers and caret's groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from port.r.factor import as_vector
from port.r.partition import create_folds, groups, rows_by_code
from port.r.random import Seed, as_random


@dataclass(frozen=True, eq=False)
class Splitter:
    """Makes every split of one set of rows."""

    truth: np.ndarray  # class numbers, or values
    classes: bool

    def take(self, rows: np.ndarray) -> "Splitter":
        return replace(self, truth=self.truth[rows])

    def parts(self, shares: Sequence[float], seed: Seed) -> list[np.ndarray]:
        """The row positions of each part."""
        return split_rows(self.truth, shares, classes=self.classes, seed=seed)

    def folds(self, count: int, seed: Seed) -> list[np.ndarray]:
        """The rows that each fold holds out."""
        return create_folds(pd.Categorical(self.truth) if self.classes else self.truth, count, seed=seed)


def split_rows(y: Any, shares: Sequence[float], *, classes: bool, seed: Seed) -> list[np.ndarray]:
    """The row positions of each part. Classes are spread evenly; numbers, by quartile.

    Unlike caret's rounding, this gives every part a row of each class that has rows enough, the first part first.
    """
    vector, random = as_vector("y", y), as_random(seed)
    if classes:
        strata = rows_by_code(np.unique(vector, return_inverse=True)[1])
    else:
        strata = rows_by_code(groups(vector, 5 if len(vector) >= 40 else 2).codes)
    bounds = np.cumsum(shares) / np.sum(shares)
    parts: list[list[np.ndarray]] = [[] for _ in shares]
    for rows in strata:
        sizes = np.diff(np.round(bounds * len(rows)).astype(int), prepend=0)
        if len(rows) <= len(sizes):
            sizes = (np.arange(len(sizes)) < len(rows)).astype(int)
        for empty in np.flatnonzero(sizes == 0) if len(rows) > len(sizes) else ():
            sizes[sizes.argmax()] -= 1
            sizes[empty] = 1
        for part, drawn in zip(parts, np.split(random.sample(rows), np.cumsum(sizes)[:-1]), strict=True):
            part.append(drawn)
    return [np.sort(np.concatenate(part)) for part in parts]
