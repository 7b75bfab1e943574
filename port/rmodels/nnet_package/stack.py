"""Networks of one architecture, each with its own rows, run forward and backward together.

This does not use the layers of `port.nn`, which take one network at a time, with its examples in rows, and are too slow
for it. Here a layer is one block of memory (units, networks, rows), which is allocated once and written in place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from port.rmodels.nnet_package.architecture import Architecture
from port.rmodels.nnet_package.losses import LOSSES, logistic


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
        self._sums = np.empty((architecture.outputs, networks, rows))
        # What the output units see: ones, the hidden units and, with skip, the inputs.
        self._sources = np.ones((architecture.output_sources, networks, rows))
        self._hidden_units = slice(1, 1 + architecture.hidden)
        if architecture.skip:
            self._sources[self._hidden_units.stop :] = _swapped(inputs[:, 1:])
        self._hidden = self._sources[self._hidden_units]

        # On small tables, making a view costs as much as the arithmetic, so they are made once.
        self._negated = np.empty_like(self.wts)  # the logistic function starts from minus the sum
        into_outputs = architecture.layers(self.wts)[1]
        self._hidden_product = (architecture.layers(self._negated)[0], inputs, _swapped(self._hidden))
        self._output_product = (into_outputs, _swapped(self._sources), _swapped(self._sums))
        self._hidden_to_outputs = into_outputs[:, :, self._hidden_units].transpose(0, 2, 1)
        self._gradients = np.empty_like(self.wts)
        self._hidden_gradients, self._output_gradients = architecture.layers(self._gradients)

    def forward(self) -> np.ndarray:
        """The output units' sums (units, networks, rows) at the present `wts`. The next call overwrites them."""
        if self.architecture.hidden:
            np.negative(self.wts, self._negated)
            np.matmul(*self._hidden_product)
            logistic(self._hidden)
        np.matmul(*self._output_product)
        return self._sums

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


@dataclass
class Criteria:
    """What nnet minimises for each network of a stack: the weighted loss plus decay times the squared weights."""

    architecture: Architecture
    inputs: np.ndarray  # as `Stack` takes them
    targets: np.ndarray  # (networks, outputs, rows)
    case_weights: np.ndarray  # (networks, rows)
    decay: np.ndarray  # (networks, 1), or (networks, weights)
    starts: np.ndarray  # (networks, weights)
    free: Any  # an index of the weights to train; the others keep their starting values

    def __post_init__(self) -> None:
        self._stack = Stack(self.architecture, self.inputs)
        self._stack.wts[...] = self.starts
        self._loss = LOSSES[self.architecture.fitting](np.ascontiguousarray(_swapped(self.targets)), self.case_weights)
        self._twice_decay = 2 * np.broadcast_to(self.decay, self.starts.shape)

    def values(self, points: Sequence[np.ndarray]) -> list[float]:
        wts = self._stack.wts
        wts[:, self.free] = points
        losses = self._loss.values(self._stack.forward()).T.tolist()
        self._penalty_gradients = self._twice_decay * wts
        twice_penalties = np.vecdot(self._penalty_gradients, wts).tolist()
        return [sum(loss) + twice / 2 for loss, twice in zip(losses, twice_penalties, strict=True)]

    def gradients(self, chosen: list[int]) -> np.ndarray:
        index = slice(None) if len(chosen) == len(self.starts) else np.array(chosen)
        gradients = self._stack.backward(self._loss.slopes(index), index)
        return (gradients + self._penalty_gradients[index])[:, self.free]

    def only(self, chosen: list[int]) -> "Criteria":
        arrays = ("inputs", "targets", "case_weights", "decay", "starts")
        return replace(self, **{name: getattr(self, name)[chosen] for name in arrays})
