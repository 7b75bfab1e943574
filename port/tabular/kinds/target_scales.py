"""The scales on which networks and linear models learn a numeric target. None depends on the target's units."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from port.nn.objective import Examples
from port.r.standardize import centre_and_spread
from port.tabular.kinds.training_matrix import TrainingMatrix

_SKEWED_ABOVE = 0.75
_MOST_AT_THE_MINIMUM = 0.1  # of the rows; more make a floor, as in counts, which a logarithm does not suit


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
    """The target as it is, standardised if it is a number; and then a logarithm of it, if it is skewed."""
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
