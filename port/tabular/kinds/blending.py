"""The linear and the network kinds. The latter is networks and a linear model, blended as held-out rows advise."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from port.metrics import lead_is_noise, row_costs
from port.nn.model import Sequential
from port.nn.objective import Examples
from port.r.standardize import centre_and_spread
from port.tabular.kinds.networks import fit_networks
from port.tabular.kinds.predictors import Blend, Member, Units, finish
from port.tabular.kinds.ramps import Ramps
from port.tabular.kinds.ridge import fit_ridge
from port.tabular.kinds.training_matrix import TrainingMatrix

_PORTIONS = 20
_SKEWED_ABOVE = 0.75


class _Part(NamedTuple):
    networks: list[Sequential]
    on_ramps: bool
    units: Units | None
    held_out: np.ndarray  # its predictions for rows that it did not see


class Linear(Blend):
    defaults = {"penalty": None}

    @classmethod
    def fit(cls, data: TrainingMatrix, **settings: Any) -> Self:
        examples, units = next(_targets(data))
        return cls([Member(fit_ridge(data, examples, settings["penalty"])[0], 1.0, False, units)])


class Network(Blend):
    defaults = {"hidden": [64], "penalty": None}

    @classmethod
    def fit(cls, data: TrainingMatrix, **settings: Any) -> Self:
        return cls(*_blend(data, **settings))


def _blend(problem: TrainingMatrix, *, hidden: Sequence[int], penalty: float | None) -> tuple[list[Member], Ramps]:
    ramps, held = Ramps.learn(problem.x, problem.number_columns), np.concatenate(problem.folds)
    parts = []
    for examples, units in _targets(problem):
        linear, linear_outputs = fit_ridge(problem, examples, penalty)
        fitted = ([linear], linear_outputs), fit_networks(problem, examples, ramps, hidden, penalty)
        for on_ramps, (networks, outputs) in zip((False, True), fitted, strict=True):
            own = units
            if units and units.log_range:
                own = units._replace(factor=float(problem.y[held].mean() / units.values(outputs).mean()))
            parts.append(_Part(networks, on_ramps, own, finish(outputs, own)))
    shares = _shares(
        [part.held_out for part in parts], problem.y[held], None if problem.weights is None else problem.weights[held]
    )
    members = [
        Member(network, share / len(part.networks), part.on_ramps, part.units)
        for part, share in zip(parts, shares.tolist(), strict=True)
        for network in part.networks
        if share
    ]
    return members, ramps


def _targets(problem: TrainingMatrix) -> Iterator[tuple[Examples, Units | None]]:
    """The target as it is, scaled if it is a number; and then its logarithm, if it is positive and skewed."""
    if problem.classes:
        yield problem.examples(), None
        return
    centre, spread = centre_and_spread(problem.y)
    scaled = (problem.y - centre) / (spread or 1)
    yield problem.examples(scaled), Units(centre, spread)
    if problem.y.min() > 0 and np.mean(scaled**3) > _SKEWED_ABOVE:
        logs = np.log(problem.y)
        centre, spread = centre_and_spread(logs)
        believable = [float(logs.min()) - 1, float(logs.max()) + math.log(1.25)]
        yield problem.examples((logs - centre) / (spread or 1)), Units(centre, spread, believable)


def _shares(predictions: list[np.ndarray], truth: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Hand out portions, each to the part that then lowers the cost most; or share alike, if that is as good."""
    portions, total = np.zeros(len(predictions)), np.zeros_like(predictions[0])
    for handed in range(1, _PORTIONS + 1):
        chosen = np.argmin(
            [np.average(row_costs(truth, (total + own) / handed), weights=weights) for own in predictions]
        )
        portions[chosen] += 1
        total += predictions[chosen]
    # Shares fitted to a few rows follow those rows' luck, so they must beat equal shares by more than chance.
    if lead_is_noise(row_costs(truth, total / _PORTIONS), row_costs(truth, np.mean(predictions, axis=0))):
        portions[:] = 1
    return portions / portions.sum()
