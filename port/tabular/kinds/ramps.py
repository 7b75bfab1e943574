"""Inputs for a network: each number tamed, and also spelt as ramps, so that a sharp bend is easy to learn."""

from dataclasses import dataclass

import numpy as np

_MOST_FOR_A_COLUMN = 32
_MOST_IN_ALL = 200
_ROWS_FOR_EACH = 40
_FURTHEST = 6  # standard deviations


@dataclass(frozen=True, eq=False)
class Ramps:
    """A ramp rises from 0 to 1 as its column goes from one quantile to the next."""

    columns: np.ndarray
    starts: np.ndarray
    slopes: np.ndarray
    centres: np.ndarray

    @classmethod
    def learn(cls, x: np.ndarray, number_columns: list[int]) -> "Ramps":
        sample = x[:: -(-len(x) // 20_000)]
        count = min(_MOST_FOR_A_COLUMN, len(x) // _ROWS_FOR_EACH, _MOST_IN_ALL // max(len(number_columns), 1))
        columns, starts, widths = [], [], []
        for column in number_columns if count > 1 else ():
            values, repeats = np.unique(sample[:, column], return_counts=True)
            # By the root of the repeats, or a column that is mostly zero would put every knot there.
            reached = np.cumsum(np.sqrt(repeats))
            knots = np.unique(
                values[np.searchsorted(reached, np.linspace(0, reached[-1], count + 1)[:-1]).tolist() + [-1]]
            )
            if len(knots) > 2:
                columns += [column] * (len(knots) - 1)
                starts += knots[:-1].tolist()
                widths += np.diff(knots).tolist()
        parts = (
            np.array(columns, np.intp),
            np.array(starts, np.float32),
            1 / np.maximum(np.array(widths, np.float32), 1e-9),
        )
        uncentred = cls(*parts, np.zeros(len(columns), np.float32))
        return cls(*parts, uncentred(sample[:: -(-len(sample) // 4000)])[:, x.shape[1] :].mean(axis=0))

    def __call__(self, x: np.ndarray, rng: object = None) -> np.ndarray:
        """The design matrix, clipped, and then its ramps. The signature is that of an augmentation."""
        ramps = x.take(self.columns, axis=1)
        ramps -= self.starts
        ramps *= self.slopes
        np.clip(ramps, 0, 1, out=ramps)
        ramps -= self.centres
        return np.hstack([np.clip(x, -_FURTHEST, _FURTHEST), ramps])
