"""A weighted mean of networks: what the network and linear kinds store and predict with."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from port.nn.activations import probabilities
from port.nn.model import Sequential
from port.tabular.kinds.extreme_rows import Reach
from port.tabular.kinds.options import Kind
from port.tabular.kinds.ramps import Ramps
from port.tabular.kinds.target_scales import Units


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
    reach: Reach | None = None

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
