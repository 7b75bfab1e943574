"""The linear kind: linear or logistic regression with the ridge penalty, as a network with no hidden layer."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from port._base.metrics import lead_is_noise
from port.nn.layers import Dense
from port.nn.losses import Loss, MeanSquaredError
from port.nn.model import Sequential
from port.nn.training import Examples
from port.tabular.kinds.base import TrainingMatrix
from port.tabular.kinds.blend import Blend, Member, scaled_targets

# Penalties times the number of rows, from the strongest down.
_STRENGTHS = np.geomspace(1e4, 1e-3, 15)
_USUAL_STRENGTH = 0.5  # a standard normal prior on each weight
_ALWAYS_TRIED_ABOVE = 10  # such strong penalties all do about as badly, which is no reason to stop
_MOST_STEPS = 100


class Solver:
    """L-BFGS, started from the curvature of least squares. That is exact for regression and close for the others."""

    def __init__(self, examples: Examples, loss: Loss, outputs: int) -> None:
        x = examples.x
        self._examples, self._loss = examples, loss
        self._shares = np.ones((len(x), 1), x.dtype) if examples.weights is None else examples.weights[:, None].copy()
        self._shares /= len(x)
        if len(x) < x.shape[1]:
            _, roots, directions = np.linalg.svd(x.astype(np.float64), full_matrices=False)
            self._spreads, self._directions = roots**2 / len(x), directions.T
        else:
            self._spreads, self._directions = np.linalg.eigh((x.T @ x).astype(np.float64) / len(x))
        self._curvature = 2 if isinstance(loss, MeanSquaredError) else 0.25
        self.weights = np.zeros((x.shape[1] + 1, outputs))  # the last row is the bias

    def outputs(self, x: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        weights = (self.weights if weights is None else weights).astype(x.dtype)
        return x @ weights[:-1] + weights[-1]

    def solve(self, penalty: float, tolerance: float) -> None:
        """Carry on from the present weights until a step would lower the loss by less than `tolerance` of it."""
        pairs: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=10)
        value, gradient = self._evaluate(self.weights, penalty)
        for _ in range(_MOST_STEPS):
            step = -self._inverse_curvature(gradient, pairs, penalty)
            if -np.vdot(step, gradient) <= tolerance * value:
                return
            for _ in range(8):
                new_value, new_gradient = self._evaluate(self.weights + step, penalty)
                if new_value < value:
                    break
                step /= 4
            else:  # float32 can tell no further gain
                return
            if np.vdot(step, new_gradient - gradient) > 0:
                pairs.append((step, new_gradient - gradient))
            self.weights, value, gradient = self.weights + step, new_value, new_gradient

    def _evaluate(self, weights: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
        x, y, _ = self._examples
        outputs = self.outputs(x, weights)
        value = np.sum(self._loss.values(outputs, y) * self._shares[:, 0], dtype=np.float64)
        errors = self._loss.gradient(outputs, y) * self._shares
        gradient = np.vstack([x.T @ errors + 2 * penalty * weights[:-1], errors.sum(axis=0, dtype=np.float64)])
        return float(value + penalty * np.square(weights[:-1]).sum()), gradient

    def _inverse_curvature(
        self, gradient: np.ndarray, pairs: Sequence[tuple[np.ndarray, np.ndarray]], penalty: float
    ) -> np.ndarray:
        direction, shares = gradient.copy(), []
        for step, change in reversed(pairs):
            shares.append(np.vdot(step, direction) / np.vdot(step, change))
            direction -= shares[-1] * change
        direction = self._least_squares(direction, penalty)
        if pairs:
            step, change = pairs[-1]
            direction *= np.vdot(step, change) / np.vdot(change, self._least_squares(change, penalty))
        for (step, change), share in zip(pairs, reversed(shares), strict=True):
            direction += step * (share - np.vdot(change, direction) / np.vdot(step, change))
        return direction

    def _least_squares(self, gradient: np.ndarray, penalty: float) -> np.ndarray:
        curvatures = self._curvature * np.maximum(self._spreads, 1e-6 * self._spreads.max() + 1e-12) + 2 * penalty
        turned = self._directions.T @ gradient[:-1] / curvatures[:, None]
        return np.vstack([self._directions @ turned, gradient[-1] / self._curvature])


class _Tried(NamedTuple):
    penalty: float
    losses: np.ndarray  # of each held-out row
    outputs: np.ndarray
    weights: np.ndarray


def fit_ridge(data: TrainingMatrix, examples: Examples, penalty: float | None) -> tuple[Sequential, np.ndarray]:
    """The model, and its outputs for the held-out rows. With no `penalty`, those rows choose one."""
    with np.errstate(over="ignore"):  # in exp, harmlessly, where the classes are far apart
        chosen = _choose(data, examples, penalty)
        final = Solver(examples, data.loss, data.outputs)
        final.weights = chosen.weights
        final.solve(chosen.penalty, 1e-7)
    model = Sequential([Dense(data.outputs, input_shape=examples.x.shape[1:])], seed=data.seed, dtype="float64")
    model.set_weights([final.weights[:-1], final.weights[-1]])
    return model, chosen.outputs


def _choose(data: TrainingMatrix, examples: Examples, penalty: float | None) -> _Tried:
    solvers = [Solver(examples.take(data.others(held)), data.loss, data.outputs) for held in data.folds]
    tests, rows = [examples.take(held) for held in data.folds], len(examples.x)

    def attempt(penalty: float) -> _Tried:
        for solver in solvers:
            solver.solve(penalty, 1e-4)
        outputs = np.concatenate([solver.outputs(test.x) for solver, test in zip(solvers, tests, strict=True)])
        return _Tried(penalty, data.held_out_losses(outputs, examples), outputs, solvers[0].weights)

    if penalty is not None:
        return attempt(penalty)
    best, misses = attempt(_STRENGTHS[0] / rows), 0
    for strength in _STRENGTHS[1:]:
        tried = attempt(strength / rows)
        improved = tried.losses.mean() < best.losses.mean() * (1 - 1e-4)
        misses = 0 if improved or strength > _ALWAYS_TRIED_ABOVE else misses + 1
        best = min(best, tried, key=lambda candidate: candidate.losses.mean())
        if misses == 2:
            break
    # Where few rows are ever wrong, the choice is mostly luck, and halfway to the usual penalty does better.
    usual = _USUAL_STRENGTH / rows
    if data.classes and lead_is_noise(best.losses, attempt(usual).losses, errors=1):
        return attempt(math.sqrt(best.penalty * usual))
    return best


class Linear(Blend):
    defaults = {"penalty": None}

    @classmethod
    def fit(cls, data: TrainingMatrix, **settings: Any) -> Self:
        examples, units = next(scaled_targets(data))
        model, _ = fit_ridge(data, examples, settings["penalty"])
        return cls([Member(model, share=1.0, on_ramps=False, units=units)])
