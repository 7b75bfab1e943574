"""A network's error and gradient on all its rows, and how its weights move: plain or resilient backpropagation.

Resilient backpropagation is that of Riedmiller (1994). The activations are those of `port.nn`, but not the Dense
layers: with so few units, arrays of shape (units, rows) that are allocated once run up to 1.8 times as fast.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from port.nn.activations import Function, linear, sigmoid, tanh
from port.nn.operation import Rng

ERROR_FUNCTIONS = ("sse", "ce")
_BLOCK_CELLS = 2**14  # in the widest layer's units for a block of rows: they stay in the processor's cache
_LEAST_ROWS_IN_A_BLOCK = 256


class _TanhByExp(Function):
    """Within 3e-16 of `np.tanh`, which is slower. It is symmetric, so that a unit saturates where R's does."""

    def forward(self, x: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        size = np.abs(x)
        size += size
        np.exp(size, size)
        size += 1
        np.divide(2, size, size)
        return np.copysign(np.subtract(1, size, size), x, x), x

    def backward(self, kept: np.ndarray, gradient: np.ndarray, onward: bool) -> np.ndarray:
        return tanh.backward(kept, gradient, onward)


class _Layer(NamedTuple):
    """Views of the flat arrays, and room to work on a block of rows."""

    weights: np.ndarray  # (units, 1 + inputs)
    slopes: np.ndarray  # the block's part of their gradient
    function: Function
    signal: np.ndarray  # (1 + units, rows): a row of ones for the next layer's biases, and then `units`
    units: np.ndarray
    delta: np.ndarray  # the error's derivatives by the units' sums


class ErrorSurface:
    """`weights` and `gradient` are flat, in R's order: layer by layer, unit by unit, and the bias first."""

    def __init__(
        self,
        x: np.ndarray,
        y: np.ndarray,
        hidden: Sequence[int],
        activation: Function,
        linear_output: bool,
        err_fct: str,
    ) -> None:
        """`x` is (rows, inputs) and `y` is (rows, outputs)."""
        sizes = [x.shape[1], *hidden, y.shape[1]]
        if activation is tanh:
            activation = _TanhByExp()
        functions = [activation] * len(hidden) + [linear if linear_output else activation]
        self._shapes = [(units, 1 + inputs) for inputs, units in zip(sizes, sizes[1:], strict=False)]
        self.weights, self.gradient, self._slopes = np.zeros((3, sum(units * width for units, width in self._shapes)))
        self._err_fct = err_fct

        @cache
        def layers_for(rows: int) -> list[_Layer]:
            layers = []
            for matrix, slopes, function in zip(
                *map(self._views, (self.weights, self._slopes)), functions, strict=True
            ):
                signal = np.ones((1 + len(matrix), rows))
                layers.append(_Layer(matrix, slopes, function, signal, signal[1:], np.empty_like(signal[1:])))
            return layers

        size = max(_BLOCK_CELLS // max(sizes[1:]), _LEAST_ROWS_IN_A_BLOCK)
        self._blocks = []
        for start in range(0, len(x), size):
            inputs, targets = x[start : start + size].T, y[start : start + size].T.copy()
            signal = np.ones((1 + len(inputs), inputs.shape[1]))
            signal[1:] = inputs
            self._blocks.append((signal, targets, layers_for(inputs.shape[1])))

    def _views(self, flat: np.ndarray) -> list[np.ndarray]:
        ends = np.cumsum([units * width for units, width in self._shapes])
        return [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), self._shapes, strict=True)]

    def matrices(self) -> list[np.ndarray]:
        """A copy of the weights as R shows them: for each layer, (1 + inputs, units)."""
        return [matrix.T.copy() for matrix in self._views(self.weights)]

    def error(self) -> float:
        total = 0.0
        for inputs, targets, layers in self._blocks:
            outputs = _forward(inputs, layers)
            if self._err_fct == "sse":
                total += np.sum((outputs - targets) ** 2) / 2
            else:
                total -= np.sum(targets * np.log(outputs) + (1 - targets) * np.log(1 - outputs))
        return float(total)

    def differentiate(self) -> None:
        """Fill `gradient` for the present `weights`."""
        self.gradient.fill(0)
        for inputs, targets, layers in self._blocks:
            outputs, last = _forward(inputs, layers), layers[-1]
            if self._err_fct == "sse":
                last.function.backward(outputs, np.subtract(outputs, targets, last.delta), True)
            elif last.function is sigmoid:  # whose slope cancels the cross-entropy's denominators
                np.subtract(outputs, targets, last.delta)
            else:
                np.subtract((1 - targets) / (1 - outputs), targets / outputs, last.delta)
                last.function.backward(outputs, last.delta, True)
            _backward(inputs, layers)
            self.gradient += self._slopes


def _forward(signal: np.ndarray, layers: list[_Layer]) -> np.ndarray:
    for layer in layers:
        layer.function.forward(layer.weights.dot(signal, layer.units), None)
        signal = layer.signal
    return layers[-1].units


def _backward(inputs: np.ndarray, layers: list[_Layer]) -> None:
    """From the last layer's `delta` to every layer's `slopes`."""
    later = layers[-1]
    for layer in layers[-2::-1]:
        later.delta.dot(layer.signal.T, later.slopes)
        layer.function.backward(layer.units, later.weights[:, 1:].T.dot(later.delta, layer.delta), True)
        later = layer
    later.delta.dot(inputs.T, later.slopes)


FIRST_STEP_SIZE = 0.1


@dataclass
class Backprop:
    learningrate: float

    def step(self, weights: np.ndarray, gradient: np.ndarray) -> None:
        weights -= gradient * self.learningrate


class Rprop:
    """Each weight has a step size, which grows while its derivative keeps its sign and shrinks when the sign turns.

    With `backtracking`, which is rprop+, a turn also takes back the weight's last step.
    """

    def __init__(self, count: int, backtracking: bool, factors: tuple[float, float], limits: tuple[float, float]):
        self.backtracking = backtracking
        self.minus, self.plus = factors
        self.least, self.most = limits
        self.sizes = np.full(count, FIRST_STEP_SIZE)
        self.last_signs = np.zeros(count)

    def step(self, weights: np.ndarray, gradient: np.ndarray) -> None:
        sizes, signs = self.sizes, np.sign(gradient)
        agreement = signs * self.last_signs
        turned = agreement < 0
        np.putmask(sizes, agreement > 0, np.minimum(sizes * self.plus, self.most))
        shrunk = np.maximum(sizes * self.minus, self.least)
        if self.backtracking:
            weights -= signs * sizes  # where the sign has turned, this undoes the last step
            np.putmask(sizes, turned, shrunk)
            signs[turned] = 0
        else:
            np.putmask(sizes, turned, shrunk)
            weights -= signs * sizes
        self.last_signs = signs
