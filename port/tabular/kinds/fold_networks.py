"""Networks that need no tuning: one for each inner fold, stopped early on it, with their weights averaged."""

from collections.abc import Sequence

import numpy as np

from port.nn.callbacks import EarlyStopping, History
from port.nn.layers import L2, Dense, Dropout, Layer
from port.nn.model import Sequential
from port.nn.objective import Examples
from port.nn.optimizers import Adam
from port.nn.training import Trainer
from port.tabular.kinds.ramps import Ramps
from port.tabular.kinds.training_matrix import TrainingMatrix

_LEARNING_RATE = 0.005
_STRENGTH = 0.4  # the ridge penalty times the number of rows
_DROPOUT = 0.2  # on small tables
_ROWS_IN_A_ROUND = 12_800  # between looks at the held-out rows, unless an epoch is shorter
_MOST_ROUNDS = 300
_STOPPING = EarlyStopping(min_delta=0.001, patience=10)  # on the logarithm of the loss, so a gain of 0.1% counts
_MEMORY = 0.8  # of the running average of the weights


def fit_networks(
    data: TrainingMatrix, examples: Examples, ramps: Ramps, hidden: Sequence[int], penalty: float | None
) -> tuple[list[Sequential], np.ndarray]:
    """The networks, and each one's outputs for the rows that it did not see."""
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
