"""The network kind: networks and a linear model, blended as held-out rows advise."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from port._base.metrics import lead_is_noise, row_costs
from port.nn.model import Sequential
from port.tabular.kinds.blend import Blend, Member, predictions
from port.tabular.kinds.extreme_rows import Reach
from port.tabular.kinds.fold_networks import fit_networks
from port.tabular.kinds.ramps import Ramps
from port.tabular.kinds.ridge import fit_ridge
from port.tabular.kinds.target_scales import Units, scaled_targets
from port.tabular.kinds.training_matrix import TrainingMatrix

_PORTIONS = 20


class _Candidate(NamedTuple):
    networks: list[Sequential]
    on_ramps: bool
    units: Units | None
    held_out: np.ndarray  # its predictions for rows that it did not see


class Network(Blend):
    defaults = {"hidden": [64], "penalty": None}

    @classmethod
    def fit(cls, data: TrainingMatrix, **settings: Any) -> Self:
        reach = None
        if not data.classes:  # probabilities are bounded as it is
            reach = Reach.learn(data.x, data.number_columns)
            data = replace(data, x=reach(data.x))
        ramps, candidates = Ramps.learn(data), []
        for examples, units in scaled_targets(data):
            linear, outputs = fit_ridge(data, examples, settings["penalty"])
            candidates.append(_candidate(data, [linear], outputs, units, on_ramps=False))
            networks, outputs = fit_networks(data, examples, ramps, settings["hidden"], settings["penalty"])
            candidates.append(_candidate(data, networks, outputs, units, on_ramps=True))
        shares = _shares(data, [candidate.held_out for candidate in candidates])
        members = [
            Member(network, share / len(candidate.networks), candidate.on_ramps, candidate.units)
            for candidate, share in zip(candidates, shares.tolist(), strict=True)
            for network in candidate.networks
            if share > 0
        ]
        return cls(members, ramps, reach)


def _candidate(
    data: TrainingMatrix, networks: list[Sequential], outputs: np.ndarray, units: Units | None, *, on_ramps: bool
) -> _Candidate:
    if units is not None:
        units = units.unbiased(outputs, data.y[data.held_out])
    return _Candidate(networks, on_ramps, units, predictions(outputs, units))


def _shares(data: TrainingMatrix, candidates: list[np.ndarray]) -> np.ndarray:
    """Hand out portions, each to the candidate that then lowers the cost most; or share alike, if that is as good."""
    truth = data.y[data.held_out]
    weights = None if data.weights is None else data.weights[data.held_out]
    portions, total = np.zeros(len(candidates)), np.zeros_like(candidates[0])
    for handed in range(1, _PORTIONS + 1):
        costs = [np.average(row_costs(truth, (total + added) / handed), weights=weights) for added in candidates]
        chosen = np.argmin(costs)
        portions[chosen] += 1
        total += candidates[chosen]
    # Shares fitted to a few rows follow those rows' luck, so they must beat equal shares by more than chance.
    if lead_is_noise(row_costs(truth, total / _PORTIONS), row_costs(truth, np.mean(candidates, axis=0))):
        portions[:] = 1
    return portions / portions.sum()
