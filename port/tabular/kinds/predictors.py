"""Fitted models of each kind. From a design matrix, each gives probabilities (rows, classes) or values (rows,)."""

from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np

from port.nn.activations import probabilities
from port.nn.model import Sequential
from port.storage import Content
from port.tabular.kinds.ramps import Ramps
from port.trees.ensemble import Ensemble
from port.trees.fitting import Splits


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
class Blend:
    """A weighted mean of networks. A linear model is a blend of one."""

    members: list[Member]
    ramps: Ramps | None = None

    cells_at_once = 2**17  # of the design matrix: they stay in the processor's cache

    def predict(self, x: np.ndarray) -> np.ndarray:
        inputs = {False: x, True: self.ramps(x) if self.ramps else x}
        parts = [
            share * finish(network.predict(inputs[on_ramps]), units) for network, share, on_ramps, units in self.members
        ]
        return np.sum(parts, axis=0)

    def to_content(self) -> Content:
        members = [member._asdict() | {"network": member.network.to_content()} for member in self.members]
        return {"members": members, "ramps": self.ramps and asdict(self.ramps)}


@dataclass(frozen=True, eq=False)
class Trees:
    ensemble: Ensemble
    classes: int  # 0 for regression
    splits: Splits | None = None  # of a single tree

    cells_at_once = 2**23  # each pass over the trees has a fixed cost

    def predict(self, x: np.ndarray) -> np.ndarray:
        sums = self.ensemble.sums(x)
        if not self.classes:
            return sums[:, 0]
        if self.ensemble.logits:
            return probabilities(sums)
        return np.hstack([1 - sums, sums]) if self.classes == 2 else sums

    def to_content(self) -> Content:
        return {
            "trees": self.ensemble.to_content(),
            "classes": self.classes,
            "splits": self.splits and asdict(self.splits),
        }


Predictor = Blend | Trees


def predictor_from(content: Content, features: int) -> Predictor:
    if "trees" in content:
        splits = content["splits"] and Splits(**content["splits"])
        return Trees(Ensemble.from_content(content["trees"], features), content["classes"], splits)
    members = [
        Member(
            Sequential.from_content(own["network"]),
            own["share"],
            own["on_ramps"],
            own["units"] and Units(*own["units"]),
        )
        for own in content["members"]
    ]
    return Blend(members, content["ramps"] and Ramps(**content["ramps"]))
