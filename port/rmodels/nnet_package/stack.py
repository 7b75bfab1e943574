"""Networks of one architecture, each with its own rows, run forward and backward together.

This does not use the layers of `port.nn`, which take one network at a time, with its examples in rows, and are too slow
for it. Here a layer is one block of memory (units, networks, rows), which is allocated once and written in place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from port.rmodels.nnet_package.architecture import Architecture
from port.rmodels.nnet_package.losses import Loss

SATURATION = 15.0  # beyond this sum, nnet's logistic unit gives exactly 0 or 1


def stacked(matrices: Sequence[np.ndarray], *, ones_first: bool = False) -> np.ndarray:
    """Matrices (rows, columns) as one array (matrices, columns, rows). A short one repeats its first row to the end."""
    first = int(ones_first)
    stack = np.empty((len(matrices), first + matrices[0].shape[1], max(map(len, matrices))))
    stack[:, :first] = 1.0
    for layer, matrix in zip(stack[:, first:], matrices, strict=True):
        layer[:, : len(matrix)] = matrix.T
        layer[:, len(matrix) :] = matrix[:1].T
    return stack


def _swapped(array: np.ndarray) -> np.ndarray:
    """A view with the units and the networks exchanged. Matrix products need the networks first."""
    return array.transpose(1, 0, 2)


class Stack:
    """`inputs` is (networks, 1 + inputs, rows), and starts with a row of ones for the biases."""

    def __init__(self, architecture: Architecture, inputs: np.ndarray) -> None:
        networks, _, rows = inputs.shape
        self.architecture, self.inputs = architecture, inputs
        self.wts = np.zeros((networks, architecture.weight_count))
        self.outputs = np.empty((architecture.outputs, networks, rows))
        # What the output units see: ones, the hidden units and, with skip, the inputs.
        self._sources = np.ones((architecture.output_sources, networks, rows))
        self._hidden_units = slice(1, 1 + architecture.hidden)
        if architecture.skip:
            self._sources[self._hidden_units.stop :] = _swapped(inputs[:, 1:])
        self._hidden = self._sources[self._hidden_units]

        # On small tables, making a view costs as much as the arithmetic, so they are made once.
        self._negated = np.empty_like(self.wts)  # the logistic function starts from minus the sum
        negated_hidden, negated_outputs = architecture.layers(self._negated)
        into_outputs = architecture.layers(self.wts)[1]
        self._logistic_outputs = architecture.fitting in ("logistic", "entropy")
        self._hidden_product = (negated_hidden, inputs, _swapped(self._hidden))
        self._output_product = (
            negated_outputs if self._logistic_outputs else into_outputs,
            _swapped(self._sources),
            _swapped(self.outputs),
        )
        self._hidden_to_outputs = into_outputs[:, :, self._hidden_units].transpose(0, 2, 1)
        self._gradients = np.empty_like(self.wts)
        self._hidden_gradients, self._output_gradients = architecture.layers(self._gradients)

    def forward(self) -> np.ndarray:
        """The outputs (units, networks, rows) at the present `wts`. The next call overwrites them."""
        np.negative(self.wts, self._negated)
        if self.architecture.hidden:
            np.matmul(*self._hidden_product)
            _logistic(self._hidden.ravel())
        np.matmul(*self._output_product)
        if self._logistic_outputs:
            _logistic(self.outputs.ravel())
        elif self.architecture.fitting == "softmax":
            _softmax(self.outputs)
        return self.outputs

    def backward(self, slopes: np.ndarray, chosen: Any) -> np.ndarray:
        """The gradients (networks, weights) of the chosen networks, given their slopes by the output units' sums."""
        count = slopes.shape[1]
        slopes, sources = _swapped(slopes), self._sources[:, chosen]
        np.matmul(slopes, sources.transpose(1, 2, 0), self._output_gradients[:count])
        if self.architecture.hidden:
            hidden = sources[self._hidden_units]
            hidden_slopes = 1.0 - hidden
            hidden_slopes *= hidden
            hidden_slopes = _swapped(hidden_slopes)
            gradients, inputs = self._hidden_gradients[:count], self.inputs[chosen].transpose(0, 2, 1)
            if self.architecture.outputs == 1:  # a unit's one outgoing weight can wait until the rows are added up
                hidden_slopes *= slopes
                np.matmul(hidden_slopes, inputs, gradients)
                gradients *= self._hidden_to_outputs[chosen]
            else:
                hidden_slopes *= self._hidden_to_outputs[chosen] @ slopes
                np.matmul(hidden_slopes, inputs, gradients)
        return self._gradients[:count]


def _logistic(negated_sums: np.ndarray) -> None:
    """In place, on a flat array. Only the units that are not saturated pay for an exponential."""
    unsaturated = np.abs(negated_sums) <= SATURATION
    whole = np.count_nonzero(unsaturated) == len(negated_sums)
    places = None if whole else unsaturated.nonzero()[0]
    values = negated_sums if whole else negated_sums[places]
    np.exp(values, values)
    values += 1.0
    np.divide(1.0, values, values)
    if not whole:
        negated_sums[...] = negated_sums < 0.0
        negated_sums[places] = values


def _softmax(sums: np.ndarray) -> None:
    """In place, over the first axis."""
    sums -= np.maximum.reduce(sums)
    np.exp(sums, sums)
    sums /= np.add.reduce(sums)


@dataclass
class Criteria:
    """What nnet minimises for each network of a stack: the weighted loss plus decay times the squared weights."""

    architecture: Architecture
    loss: Loss
    inputs: np.ndarray  # as `Stack` takes them
    case_weights: np.ndarray  # (networks, rows)
    decay: np.ndarray  # (networks, 1), or (networks, weights)
    starts: np.ndarray  # (networks, weights)
    free: Any  # an index of the weights to train; the others keep their starting values

    def __post_init__(self) -> None:
        self.stack = Stack(self.architecture, self.inputs)
        self.stack.wts[...] = self.starts
        self._value_weights = self.loss.value_factor * self.case_weights
        self._slope_weights = self.loss.slope_factor * self.case_weights
        self._twice_decay = 2.0 * np.broadcast_to(self.decay, self.starts.shape)

    def values(self, points: Sequence[np.ndarray]) -> list[float]:
        wts = self.stack.wts
        wts[:, self.free] = points
        losses = np.vecdot(self.loss.values(self.stack.forward()), self._value_weights)
        total = losses[0] if len(losses) == 1 else np.add.reduce(losses)
        self._penalty_gradients = self._twice_decay * wts
        return (total + 0.5 * np.vecdot(self._penalty_gradients, wts)).tolist()

    def gradients(self, chosen: list[int]) -> np.ndarray:
        index = slice(None) if len(chosen) == len(self.starts) else np.array(chosen)
        slopes = self.loss.slopes(self.stack.outputs[:, index], self.loss.targets[:, index])
        slopes *= self._slope_weights[index]
        return (self.stack.backward(slopes, index) + self._penalty_gradients[index])[:, self.free]

    def only(self, chosen: list[int]) -> "Criteria":
        arrays = {name: getattr(self, name)[chosen] for name in ("inputs", "case_weights", "decay", "starts")}
        return replace(self, loss=type(self.loss)(self.loss.targets.take(chosen, axis=1)), **arrays)
