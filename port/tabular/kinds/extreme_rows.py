"""Keep a regression from following a row that is extreme in many columns at once.

A sum of effects, each stretched past the training rows, can be far from any value that the target takes.
"""

from dataclasses import dataclass

import numpy as np

from port.tabular.kinds.ramps import FURTHEST

_USUAL_SHARE = 0.99  # of the training rows
_FREE_COLUMNS = 2  # may be as extreme as they like, so a trend in one or two columns carries on past the training rows


@dataclass(frozen=True, eq=False)
class Reach:
    """How far from the average row a model is trusted. A row beyond that is moved towards the average row."""

    columns: np.ndarray  # those that hold numbers
    squared_distance: float

    @classmethod
    def learn(cls, x: np.ndarray, number_columns: list[int]) -> "Reach":
        columns = np.array(number_columns, np.intp)
        usual = float(np.quantile(_squared_distances(x, columns), _USUAL_SHARE))
        return cls(columns, usual + _FREE_COLUMNS * FURTHEST**2)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        distances = _squared_distances(x, self.columns)
        beyond = distances > self.squared_distance
        if beyond.any():
            x = x.copy()
            x[beyond] *= (self.squared_distance / distances[beyond, None]) ** 2
        return x


def _squared_distances(x: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """In standard deviations, with no column counting for more than `FURTHEST` of them."""
    numbers = x.take(columns, axis=1)
    np.clip(numbers, -FURTHEST, FURTHEST, out=numbers)
    return np.square(numbers, out=numbers).sum(axis=1)
