"""The error of a network on all its training rows, and its gradient.

It uses the activations of `port.nn` but not its Dense layers. These networks have few units, so arrays of shape
(units, rows) that are allocated once run faster than the layers' (rows, units).
"""

from collections.abc import Sequence

import numpy as np

from port.nn.activations import Function, linear, sigmoid

ERROR_FUNCTIONS = ("sse", "ce")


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
        self._shapes = [(units, 1 + inputs) for inputs, units in zip(sizes, sizes[1:], strict=False)]
        self.weights = np.zeros(sum(units * inputs for units, inputs in self._shapes))
        self.gradient = np.zeros_like(self.weights)
        self._targets, self._err_fct = np.ascontiguousarray(y.T), err_fct

        signals = [np.ones((1 + size, len(x))) for size in sizes]  # the first row stays 1, for the biases
        signals[0][1:] = x.T
        units = [signal[1:] for signal in signals]
        deltas = [np.empty_like(values) for values in units[1:]]
        functions = [activation] * len(hidden) + [linear if linear_output else activation]
        matrices, slopes = self._views(self.weights), self._views(self.gradient)
        self._outputs, self._output_delta, self._last = units[-1], deltas[-1], functions[-1]
        self._forward = list(zip(matrices, signals, units[1:], functions, strict=False))
        self._backward = [
            (matrices[layer][:, 1:].T, deltas[layer], deltas[layer - 1], units[layer], activation)
            for layer in range(len(hidden), 0, -1)
        ]
        self._sums = list(zip(deltas, (signal.T for signal in signals), slopes, strict=False))

    def _views(self, flat: np.ndarray) -> list[np.ndarray]:
        ends = np.cumsum([units * inputs for units, inputs in self._shapes])
        return [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), self._shapes, strict=True)]

    def matrices(self) -> list[np.ndarray]:
        """A copy of the weights as R shows them: for each layer, (1 + inputs, units)."""
        return [matrix.T.copy() for matrix in self._views(self.weights)]

    def differentiate(self) -> None:
        """Fill `gradient` for the present `weights`."""
        for matrix, inputs, units, function in self._forward:
            function.forward(matrix.dot(inputs, units), None)

        outputs, targets, delta = self._outputs, self._targets, self._output_delta
        if self._err_fct == "sse":
            self._last.backward(outputs, np.subtract(outputs, targets, delta), True)
        elif self._last is sigmoid:  # whose slope cancels the cross-entropy's denominators
            np.subtract(outputs, targets, delta)
        else:
            self._last.backward(outputs, np.subtract((1 - targets) / (1 - outputs), targets / outputs, delta), True)

        for matrix, later_delta, delta, units, function in self._backward:
            function.backward(units, matrix.dot(later_delta, delta), True)
        for delta, inputs, slopes in self._sums:
            delta.dot(inputs, slopes)

    def error(self) -> float:
        """At the weights that were last differentiated."""
        outputs, targets = self._outputs, self._targets
        if self._err_fct == "sse":
            return float(np.sum((outputs - targets) ** 2) / 2)
        return float(-np.sum(targets * np.log(outputs) + (1 - targets) * np.log(1 - outputs)))
