"""The network kind: networks that need no tuning and a linear model, blended as held-out rows advise.

There is a network for each inner fold, or a single one with a holdout on a large table. Each uses Adam, keeps a running
average of its weights, and stops early. It sees the numeric columns clipped, and also as `Ramps`. A skewed numeric
target is learnt twice, as it is and as a logarithm, and both versions join the blend.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from port._base.metrics import lead_is_noise, row_costs
from port.nn.layers import L2, Dense, Dropout, Layer
from port.nn.model import Sequential
from port.nn.optimizers import Adam
from port.nn.training import EarlyStopping, Examples, History, Trainer
from port.tabular.kinds.base import TrainingMatrix
from port.tabular.kinds.blend import Blend, Member, Ramps, TrustedDistance, Units, predictions, scaled_targets
from port.tabular.kinds.linear import fit_ridge

_PORTIONS = 20

_LEARNING_RATE = 0.005
_STRENGTH = 0.4  # the ridge penalty times the number of rows
_DROPOUT = 0.2  # on small tables
_ROWS_IN_A_ROUND = 12_800  # between looks at the held-out rows, unless an epoch is shorter
_MOST_ROUNDS = 300
_STOPPING = EarlyStopping(min_delta=0.001, patience=10)  # on the logarithm of the loss, so a gain of 0.1% counts
_MEMORY = 0.8  # of the running average of the weights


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
            reach = TrustedDistance.learn(data.x, data.number_columns)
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


def fit_networks(
    data: TrainingMatrix, examples: Examples, ramps: Ramps, hidden: Sequence[int], penalty: float | None
) -> tuple[list[Sequential], np.ndarray]:
    """A network for each inner fold, stopped early on it, and each one's outputs for the rows of that fold."""
    ridge = L2(_STRENGTH / len(examples.x) if penalty is None else penalty)
    if data.is_small:
        examples = examples._replace(x=ramps(examples.x))
    networks, outputs = [], []
    for fold, held in enumerate(data.folds):
        layers: list[Layer] = [Dense(units, "relu", kernel_regularizer=ridge) for units in hidden]
        test = examples.take(held)
        if data.is_small:
            batch_size, augment = 64, None
            layers.append(Dropout(_DROPOUT))
        else:  # the ramps of all the rows would take too much memory, so they are made as they are needed
            batch_size, augment = 256, ramps
            test = test._replace(x=ramps(test.x))
        network = Sequential([*layers, Dense(data.outputs, kernel_regularizer=ridge)], seed=data.seed * 10 + fold)
        network.build(test.x.shape)
        network.compile(Adam(_LEARNING_RATE), data.loss)
        rows_in_a_round = max(_ROWS_IN_A_ROUND, 4 * len(held))
        trainer = _AveragingTrainer(network.trainer(batch_size, False, augment), data.others(held), rows_in_a_round)
        trainer.run(examples, test, _MOST_ROUNDS, _STOPPING, History(), verbose=1)
        outputs.append(network.predict(test.x))
        # In float64 from here on, so that a row predicts the same alone as in a table.
        networks.append(Sequential([network], seed=network.seed, dtype="float64"))
    return networks, np.concatenate(outputs)


class _AveragingTrainer(Trainer):
    """Its epoch is a round of some of `rows`. Between rounds, the network has the running average of its weights."""

    def __init__(self, plain: Trainer, rows: np.ndarray, rows_in_a_round: int) -> None:
        super().__init__(
            plain.objective, plain.optimizer, plain.state, plain.rng, plain.batch_size, False, plain.augment
        )
        self._rows, self._rows_in_a_round = rows, min(rows_in_a_round, len(rows))
        self._waiting, self._latest, self._rounds = rows[:0], self.weights.copy(), 0

    def epoch(self, examples: Examples) -> dict[str, float]:
        if len(self._waiting) < self._rows_in_a_round:
            self._waiting = np.concatenate([self._waiting, self.rng.permutation(self._rows)])
        rows, self._waiting = np.split(self._waiting, [self._rows_in_a_round])
        average = self.weights.copy()
        self.weights[:] = self._latest
        scores = super().epoch(examples.take(rows))
        self._latest[:] = self.weights
        self._rounds += 1
        self.weights[:] = average + (1 - _MEMORY) / (1 - _MEMORY**self._rounds) * (self._latest - average)
        return scores

    def validate(self, examples: Examples) -> dict[str, float]:
        """The logarithm of the loss without its penalty."""
        loss = super().validate(examples)["loss"] - self.objective.penalty()
        return {"loss": float(np.log(loss))}
