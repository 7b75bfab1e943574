"""An nnet keeps no training rows, so rows on another scale are known by what they do to its units."""

from dataclasses import dataclass

import numpy as np

from port.r.formula.calls import Columns
from port.rmodels.guards.reach import FEW_ROWS, Reach, is_most
from port.rmodels.nnet_package.model import Nnet, with_intercept

_SATURATED = 15  # from here on, nnet takes a unit's output as exactly 0 or 1
_FLAT = 5  # and from here on it is within 1% of them
_UNUSED = 0.05  # decay leaves a unit that is not needed as near as this to 0
_FAR = 0.2  # of the fitted values' range


@dataclass(frozen=True, eq=False)
class NnetReach(Reach):
    net: Nnet
    lowest: np.ndarray  # of each output's fitted values
    highest: np.ndarray
    was_saturated: bool  # training rows had equal fitted values, as those do that saturate every unit

    @classmethod
    def of(cls, net: Nnet, fitted: np.ndarray) -> "NnetReach":
        """`fitted` is (rows, outputs)."""
        was_saturated = net.architecture.skip or len(np.unique(fitted[:, 0])) < 0.9 * len(fitted)
        return cls(net, fitted.min(axis=0), fitted.max(axis=0), was_saturated)

    def exceeded_by(self, columns: Columns, x: np.ndarray) -> str:
        x = x[np.isfinite(x).all(axis=1)]
        if len(x) < FEW_ROWS:
            return ""
        sums = np.abs(with_intercept(x) @ self.net.architecture.layers(self.net.wts)[0].T)
        outputs = self.net.predict(x).reshape(len(x), -1)[:, -len(self.lowest) :]
        excess = np.abs(outputs - np.clip(outputs, self.lowest, self.highest))
        is_beyond = (excess > 1e-9 * np.abs(outputs)).any(axis=1)
        is_far_beyond = is_beyond & (excess > _FAR * (self.highest - self.lowest)).any(axis=1)
        is_flat = ((sums > _FLAT) | (sums < _UNUSED)).all(axis=1)
        is_strange = (is_flat & is_beyond) | ((sums.max(axis=1) > _SATURATED) & is_far_beyond)
        if is_most(is_strange) or (not self.was_saturated and is_most(sums.min(axis=1) > _SATURATED)):
            return "they saturate the network's hidden units, and give outputs unlike its fitted values"
        return ""
