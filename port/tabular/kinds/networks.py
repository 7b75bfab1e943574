"""Networks that need no tuning: one for each inner fold, stopped early on it, with their weights averaged."""

from collections.abc import Sequence

import numpy as np

from port.nn.layers import L2, Dense, Dropout, Layer
from port.nn.model import Sequential
from port.nn.objective import Examples
from port.nn.optimizers import Adam
from port.nn.training import Trainer
from port.progress import progress
from port.tabular.kinds.ramps import Ramps
from port.tabular.kinds.training_matrix import ONE_HOLDOUT_ABOVE, TrainingMatrix

_LEARNING_RATE = 0.005
_STRENGTH = 0.4  # the ridge penalty times the number of rows
_DROPOUT = 0.2  # on small tables
_ROWS_IN_A_ROUND = 12_800  # between looks at the held-out rows, unless an epoch is shorter
_MOST_ROUNDS = 300
_PATIENCE = 10  # rounds
_LEAST_GAIN = 0.001  # of the loss
_MEMORY = 0.8  # of the running average of the weights


def fit_networks(
    problem: TrainingMatrix, examples: Examples, ramps: Ramps, hidden: Sequence[int], penalty: float | None
) -> tuple[list[Sequential], np.ndarray]:
    """The networks, and each one's outputs for the rows that it did not see."""
    small = len(examples.x) <= ONE_HOLDOUT_ABOVE
    ridge = L2(_STRENGTH / len(examples.x) if penalty is None else penalty)
    networks, outputs = [], []
    for fold, held in enumerate(problem.folds):
        layers: list[Layer] = [Dense(units, "relu", kernel_regularizer=ridge) for units in hidden]
        layers += [*[Dropout(_DROPOUT)] * small, Dense(problem.outputs, kernel_regularizer=ridge)]
        network = Sequential(layers, seed=problem.seed * 10 + fold)
        test = examples.take(held)
        test = test._replace(x=ramps(test.x))
        network.build(test.x.shape)
        network.compile(Adam(_LEARNING_RATE), problem.loss)
        _train(
            network.trainer(64 if small else 256, shuffle=False, augment=ramps), examples, problem.others(held), test
        )
        outputs.append(network.predict(test.x))
        # In float64 from here on, so that a row predicts the same alone as in a table.
        networks.append(Sequential([network], seed=network.seed, dtype="float64"))
    return networks, np.concatenate(outputs)


def _train(trainer: Trainer, examples: Examples, rows: np.ndarray, test: Examples) -> None:
    weights = trainer.weights
    average, best, lowest, misses = np.zeros_like(weights), weights.copy(), np.inf, 0
    size, waiting = min(max(_ROWS_IN_A_ROUND, 4 * len(test.x)), len(rows)), rows[:0]
    with np.errstate(all="ignore"), progress(None, "Training rounds") as advance:
        for done in range(1, _MOST_ROUNDS + 1):
            if len(waiting) < size:
                waiting = np.concatenate([waiting, trainer.rng.permutation(rows)])
            trainer.epoch(examples.take(waiting[:size]))
            waiting, latest = waiting[size:], weights.copy()
            average += (1 - _MEMORY) / (1 - _MEMORY**done) * (latest - average)
            weights[:] = average
            loss = trainer.objective.scores(test)["loss"] - trainer.objective.penalty()
            weights[:] = latest
            misses = 0 if loss < lowest * (1 - _LEAST_GAIN) else misses + 1
            if loss < lowest:
                best, lowest = average.copy(), loss
            if misses == _PATIENCE:
                break
            advance(1)
    weights[:] = best
