"""Fitted models of each kind. From a design matrix, each gives probabilities (rows, classes) or values (rows,)."""

from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

import numpy as np

from port.nn.activations import probabilities
from port.nn.model import Sequential
from port.storage import Content
from port.tabular.kinds.options import Kind
from port.tabular.kinds.ramps import Ramps


class Units(NamedTuple):
    """How a network's output becomes a value of a numeric target."""

    centre: float
    scale: float
    log_range: list[float] | None = None  # if it models the logarithm: the lowest and highest to believe
    factor: float = 1.0  # makes up for the mean of exponentials being above the exponential of the mean

    def values(self, outputs: np.ndarray) -> np.ndarray:
        values = outputs[:, 0].astype(np.float64) * self.scale + self.centre
        return np.exp(values.clip(self.log_range[0], self.log_range[1])) * self.factor if self.log_range else values


def finish(outputs: np.ndarray, units: Units | None) -> np.ndarray:
    return probabilities(outputs.astype(np.float64)) if units is None else units.values(outputs)


class Member(NamedTuple):
    network: Sequential
    share: float
    on_ramps: bool
    units: Units | None  # None for classes


@dataclass(frozen=True, eq=False)
class Blend(Kind):
    """A weighted mean of networks. A linear model is a blend of one."""

    members: list[Member]
    ramps: Ramps | None = None

    scaled = True

    def predict(self, x: np.ndarray) -> np.ndarray:
        inputs = {False: x, True: self.ramps(x) if self.ramps else x}
        parts = [
            share * finish(network.predict(inputs[on_ramps]), units) for network, share, on_ramps, units in self.members
        ]
        return np.sum(parts, axis=0)

    def to_content(self) -> Content:
        members = [member._asdict() | {"network": member.network.to_content()} for member in self.members]
        return {"members": members, "ramps": self.ramps and asdict(self.ramps)}

    @classmethod
    def from_content(cls, content: Content) -> Self:
        members = [
            Member(
                Sequential.from_content(member["network"]),
                member["share"],
                member["on_ramps"],
                member["units"] and Units(*member["units"]),
            )
            for member in content["members"]
        ]
        return cls(members, content["ramps"] and Ramps(**content["ramps"]))
