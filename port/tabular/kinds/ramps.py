"""A piecewise-linear encoding of the numeric columns, which makes a sharp bend easy for a network to learn."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from port.tabular.kinds.training_matrix import TrainingMatrix

FURTHEST = 6  # standard deviations
_SAMPLE_ROWS = 25_000
_MOST_FOR_A_COLUMN = 32
_MOST_IN_ALL = 200
_ROWS_FOR_EACH = 40
_MOST_JUMPS = 60
_LEAST_JUMP = 3.2  # standard errors
_LEAST_ROWS_BESIDE_A_JUMP = 3
_JUMP_HEIGHT = 3  # a taller ramp needs smaller weights, so it is learnt sooner and penalised less


@dataclass(frozen=True, eq=False)
class Ramps:
    """A ramp rises from 0 to its height as its column goes from one value to another.

    Most run from one quantile to the next. On a large table, some go instead where the target jumps.
    """

    columns: np.ndarray
    starts: np.ndarray
    slopes: np.ndarray
    centres: np.ndarray
    heights: np.ndarray

    @classmethod
    def learn(cls, data: TrainingMatrix) -> "Ramps":
        sample = _evenly(data.x, _SAMPLE_ROWS)
        count = min(_MOST_FOR_A_COLUMN, len(data.x) // _ROWS_FOR_EACH, _MOST_IN_ALL // max(len(data.number_columns), 1))
        # A small table holds out every row in turn, so it has none that are free to choose jumps with.
        spans = [] if data.is_small else _jumps(data)
        jumps = Counter(column for column, *_ in spans)
        for column in data.number_columns:
            spans += [
                (column, *ends, 1) for ends in _between_quantiles(sample[:, column], max(count - jumps[column], 1))
            ]
        columns, starts, stops, heights = np.array(spans, np.float32).reshape(-1, 4).T.copy()
        slopes = heights / np.maximum(stops - starts, 1e-9)
        uncentred = cls(columns.astype(np.intp), starts, slopes, np.zeros_like(starts), heights)
        return replace(uncentred, centres=uncentred(_evenly(sample, 4_000))[:, data.x.shape[1] :].mean(axis=0))

    def __call__(self, x: np.ndarray, rng: object = None) -> np.ndarray:
        """The design matrix, clipped, and then its ramps. The signature is that of an augmentation."""
        ramps = x.take(self.columns, axis=1, mode="clip")
        ramps -= self.starts
        ramps *= self.slopes
        np.clip(ramps, 0, np.inf, out=ramps)
        np.minimum(ramps, self.heights, out=ramps)
        ramps -= self.centres
        return np.hstack([np.clip(x, -FURTHEST, FURTHEST), ramps])


def _evenly(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: -(-len(rows) // most)]


def _between_quantiles(column: np.ndarray, count: int) -> list[tuple[float, float]]:
    values, repeats = np.unique(column, return_counts=True)
    # By the root of the repeats, or a column that is mostly zero would put every knot there.
    reached = np.cumsum(np.sqrt(repeats))
    knots = np.unique(values[[*np.searchsorted(reached, np.linspace(0, reached[-1], count + 1)[:-1]), -1]]).tolist()
    return list(zip(knots[:-1], knots[1:], strict=True)) if len(knots) > 2 else []


def _jumps(data: TrainingMatrix) -> list[tuple[int, float, float, int]]:
    """The neighbouring values of a column between which the target's mean changes most, and by more than chance."""
    rows = _evenly(data.others(data.held_out), _SAMPLE_ROWS)
    y = data.y[rows]
    targets = np.eye(data.classes, dtype=bool)[y].T if data.classes else y[None] - y.mean()
    noise, jumps = targets.var(axis=1).sum(), []
    for column in data.number_columns:
        values, codes, counts = np.unique(data.x[rows, column], return_inverse=True, return_counts=True)
        common = counts >= _LEAST_ROWS_BESIDE_A_JUMP
        means = np.array([np.bincount(codes, target)[common] for target in targets]) / counts[common]
        values, counts = values[common], counts[common]
        squared_jumps = np.square(np.diff(means)).sum(axis=0) / (1 / counts[:-1] + 1 / counts[1:])
        for at in np.flatnonzero(squared_jumps > _LEAST_JUMP**2 * noise):
            jumps.append((squared_jumps[at], (column, values[at], values[at + 1], _JUMP_HEIGHT)))
    return [span for _, span in sorted(jumps, reverse=True)[:_MOST_JUMPS]]
