"""What the network and linear kinds store: a weighted mean of networks, with the scales of their inputs and outputs."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from port.nn.activations import probabilities
from port.nn.model import Sequential
from port.nn.training import Examples
from port.r.standardize import centre_and_spread
from port.tabular.kinds.base import Kind, TrainingMatrix

FURTHEST = 6  # standard deviations
_SAMPLE_ROWS = 25_000
_MOST_FOR_A_COLUMN = 32
_MOST_IN_ALL = 200
_ROWS_FOR_EACH = 40
_MOST_JUMPS = 60
_LEAST_JUMP = 3.2  # standard errors
_LEAST_ROWS_BESIDE_A_JUMP = 3
_JUMP_HEIGHT = 3  # a taller ramp needs smaller weights, so it is learnt sooner and penalised less

_USUAL_SHARE = 0.99  # of the training rows
_FREE_COLUMNS = 2  # may be as extreme as they like, so a trend in one or two columns carries on past the training rows

_SKEWED_ABOVE = 0.75
_MOST_AT_THE_MINIMUM = 0.1  # of the rows; more make a floor, as in counts, which a logarithm does not suit


@dataclass(frozen=True, eq=False)
class Ramps:
    """A ramp rises from 0 to its height as its column goes from one value to another.

    Ramps make a sharp bend easy for a network to learn. Most run from one quantile to the next. On a large table, some
    go instead where the target jumps.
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


@dataclass(frozen=True, eq=False)
class TrustedDistance:
    """How far from the average row a model is trusted. A row beyond that is moved towards the average row.

    A regression sums its columns' effects. With each stretched past the training rows, the sum can be far from any
    value that the target takes.
    """

    columns: np.ndarray  # those that hold numbers
    squared_distance: float

    @classmethod
    def learn(cls, x: np.ndarray, number_columns: list[int]) -> "TrustedDistance":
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


class Units(NamedTuple):
    """How a network's output becomes a value of a numeric target."""

    centre: float
    scale: float
    log_range: list[float] | None = None  # if it models a logarithm: the lowest and highest to believe
    factor: float = 1.0  # makes up for the mean of exponentials being above the exponential of the mean
    origin: float = 0.0  # the logarithm is that of the target less this

    def values(self, outputs: np.ndarray) -> np.ndarray:
        values = outputs[:, 0].astype(np.float64) * self.scale + self.centre
        if self.log_range is None:
            return values
        return np.exp(values.clip(self.log_range[0], self.log_range[1])) * self.factor + self.origin

    def unbiased(self, outputs: np.ndarray, truth: np.ndarray) -> "Units":
        """With the factor that makes the mean of these outputs' values right."""
        if self.log_range is None:
            return self
        return self._replace(factor=float(np.mean(truth - self.origin) / np.mean(self.values(outputs) - self.origin)))


def scaled_targets(data: TrainingMatrix) -> Iterator[tuple[Examples, Units | None]]:
    """The target as it is, standardised if it is a number; and then a logarithm of it, if it is skewed.

    Neither scale depends on the target's units.
    """
    if data.classes:
        yield data.examples(), None
        return
    centre, spread = centre_and_spread(data.y)
    scaled = (data.y - centre) / (spread or 1)
    yield data.examples(scaled), Units(centre, spread)
    origin = _origin_of_logarithm(data.y)
    if origin is not None and np.mean(scaled**3) > _SKEWED_ABOVE:
        logs = np.log(data.y - origin)
        centre, spread = centre_and_spread(logs)
        believable = [float(logs.min()) - 1, float(logs.max()) + math.log(1.25)]
        yield data.examples((logs - centre) / spread), Units(centre, spread, believable, origin=origin)


def _origin_of_logarithm(y: np.ndarray) -> float | None:
    """The origin from which the logarithms of the least and the greatest value lie equally far from the median's."""
    least, median = float(y.min()), float(np.median(y))
    below, above = median - least, float(y.max()) - median
    if above <= below or np.mean(y == least) > _MOST_AT_THE_MINIMUM:
        return None
    origin = least - below**2 / (above - below)
    return origin if origin < least else None  # it can round to the least value


def predictions(outputs: np.ndarray, units: Units | None) -> np.ndarray:
    """A network's outputs as probabilities (rows, classes), or as values (rows,) in the target's units."""
    return probabilities(outputs.astype(np.float64)) if units is None else units.values(outputs)


class Member(NamedTuple):
    network: Sequential
    share: float
    on_ramps: bool
    units: Units | None  # None for classes


@dataclass(frozen=True, eq=False)
class Blend(Kind):
    """A linear model is a blend of one network, which has no hidden layer."""

    members: list[Member]
    ramps: Ramps | None = None
    reach: TrustedDistance | None = None

    scaled = True

    def predict(self, x: np.ndarray) -> np.ndarray:
        if self.reach:
            x = self.reach(x)
        with_ramps = self.ramps(x) if self.ramps else x
        parts = [
            share * predictions(network.predict(with_ramps if on_ramps else x), units)
            for network, share, on_ramps, units in self.members
        ]
        return np.sum(parts, axis=0)

    def check(self, width: int) -> None:
        if self.ramps and not np.isin(self.ramps.columns, range(width)).all():
            raise ValueError("its ramps do not fit its columns")
