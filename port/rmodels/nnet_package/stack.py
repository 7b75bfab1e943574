"""Networks of one architecture, each with its own rows, run forward and backward together, and fitted.

This does not use the layers of `port.nn`, which take one network at a time, with its examples in rows, and are too slow
for it. Here a layer is one block of memory (units, networks, rows), which is allocated once and written in place.
Sums, outputs and targets have that shape, and case weights are (networks, rows).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from port.rmodels.nnet_package.model import Architecture
from port.rmodels.nnet_package.optimizer import Minimum, OnIteration, Stopping, minimize

SATURATION = 15.0  # beyond this sum, a logistic unit gives exactly 0 or 1
LEAST_PROBABILITY = 1e-80  # what an entropy fit takes for a probability of 0
IMPOSSIBLE_CLASS_LOSS = 1000.0  # what a softmax fit takes for the loss of a class whose probability is 0
_UNDERFLOW = -745.0  # below about this, the exponential is 0

# NumPy takes longer to convert a Python number than to add a thousand of its own.
_ONE, _SATURATION = np.array(1.0), np.array(SATURATION)


def logistic(negated_sums: np.ndarray) -> None:
    """From minus the sums to the units' values, in place. The array must be one block of memory."""
    values = negated_sums.ravel()
    saturated = np.abs(values) > _SATURATION
    saturated_count = np.count_nonzero(saturated)
    if not saturated_count:
        _smooth_logistic(values)
    elif 4 * saturated_count < len(values):
        places = saturated.nonzero()[0]
        limits = values[places] < 0
        _smooth_logistic(values)
        values[places] = limits
    else:  # as with unscaled inputs, where it pays to pick out the others
        places = (~saturated).nonzero()[0]
        others = values[places]
        _smooth_logistic(others)
        values[...] = values < 0
        values[places] = others


def _smooth_logistic(negated_sums: np.ndarray) -> None:
    """Without the saturation, in place."""
    np.exp(negated_sums, negated_sums)
    negated_sums += _ONE
    np.divide(_ONE, negated_sums, negated_sums)


class NnetLoss:
    def __init__(self, targets: np.ndarray, case_weights: np.ndarray) -> None:
        self.targets, self.case_weights = targets, case_weights

    @staticmethod
    def outputs_from(sums: np.ndarray) -> np.ndarray:
        """The output units' values, in place."""
        logistic(np.negative(sums, sums))
        return sums

    def values(self, sums: np.ndarray) -> np.ndarray:
        """The weighted loss (units, networks), given the output units' sums, which it overwrites."""
        self.outputs = self.outputs_from(sums)
        return np.vecdot(self._row_losses(self.outputs), self.case_weights)

    def slopes(self, chosen: Any) -> np.ndarray:
        """For the chosen networks, the derivatives of the latest `values` by the sums."""
        slopes = self.outputs[:, chosen] - self.targets[:, chosen]
        slopes *= self.case_weights[chosen]
        return slopes

    def _row_losses(self, outputs: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Squares(NnetLoss):
    def _row_losses(self, outputs: np.ndarray) -> np.ndarray:
        residuals = outputs - self.targets
        return np.square(residuals, residuals)

    def slopes(self, chosen: Any) -> np.ndarray:
        slopes = super().slopes(chosen)
        slopes += slopes
        return slopes


class LinearSquares(Squares):
    @staticmethod
    def outputs_from(sums: np.ndarray) -> np.ndarray:
        return sums


class LogisticSquares(Squares):
    def slopes(self, chosen: Any) -> np.ndarray:
        outputs = self.outputs[:, chosen]
        return super().slopes(chosen) * outputs * (_ONE - outputs)


class Entropy(NnetLoss):
    """For targets from 0 to 1. It is measured from a perfect fit."""

    def __init__(self, targets: np.ndarray, case_weights: np.ndarray) -> None:
        super().__init__(targets, case_weights)
        self._complements = _ONE - targets
        self._zero_one = not (targets * self._complements).any()

    def _row_losses(self, outputs: np.ndarray) -> np.ndarray:
        if self._zero_one:  # then one logarithm will do
            likelihoods = outputs - self._complements
            np.abs(likelihoods, likelihoods)
            likelihoods += LEAST_PROBABILITY
            return np.negative(np.log(likelihoods, likelihoods), likelihoods)
        losses = np.zeros_like(outputs)
        for share, probability in ((self.targets, outputs), (self._complements, _ONE - outputs)):
            losses -= np.where(share > 0, share * np.log((probability + LEAST_PROBABILITY) / share), 0)
        return losses


class Softmax(NnetLoss):
    """For targets that count the examples of each class. Most trial steps fail, so `values` stops short of dividing."""

    def __init__(self, targets: np.ndarray, case_weights: np.ndarray) -> None:
        super().__init__(targets, case_weights)
        self._class_weights = targets * case_weights
        self._row_weights = self._class_weights.sum(axis=0)
        self._powers = np.empty_like(targets)

    @staticmethod
    def outputs_from(sums: np.ndarray) -> np.ndarray:
        powers = np.exp(sums - sums.max(axis=0))
        return powers / powers.sum(axis=0)

    def values(self, sums: np.ndarray) -> np.ndarray:
        sums -= np.maximum.reduce(sums)
        self._totals = np.add.reduce(np.exp(sums, self._powers))
        log_totals = np.log(self._totals)
        if sums.item(sums.argmin()) < _UNDERFLOW:
            impossible = (self._powers == 0) & (self.targets > 0)
            np.copyto(sums, log_totals - IMPOSSIBLE_CLASS_LOSS / self.targets, where=impossible)
        return np.vecdot(np.subtract(log_totals, sums, sums), self._class_weights)

    def slopes(self, chosen: Any) -> np.ndarray:
        slopes = self._powers[:, chosen] * (self._row_weights[chosen] / self._totals[chosen])
        slopes -= self._class_weights[:, chosen]
        return slopes


LOSSES: dict[str, type[NnetLoss]] = {
    "linear": LinearSquares,
    "logistic": LogisticSquares,
    "entropy": Entropy,
    "softmax": Softmax,
}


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


@dataclass(frozen=True)
class Problem:
    """One network to fit."""

    architecture: Architecture
    x: np.ndarray  # (rows, inputs)
    y: np.ndarray  # (rows, outputs)
    case_weights: np.ndarray
    decay: np.ndarray  # one number, or one for each weight
    start: np.ndarray
    mask: np.ndarray | None  # True for the weights to train; None for all
    classes: list[int]  # for a factor, the positions of the levels that the outputs stand for


def fit_together(problems: Sequence[Problem], stopping: Stopping, report: OnIteration | None = None) -> list[Minimum]:
    """Fit problems that share their architecture and mask. Each minimum's point is a whole `wts`."""
    architecture, mask = problems[0].architecture, problems[0].mask
    inputs = stacked([problem.x for problem in problems], ones_first=True)
    targets = stacked([problem.y for problem in problems])
    case_weights = np.zeros_like(inputs[:, 0])  # so the rows that fill out a short table count for nothing
    for row, problem in zip(case_weights, problems, strict=True):
        row[: len(problem.case_weights)] = problem.case_weights
    decay, starts = np.array([problem.decay for problem in problems]), np.array([problem.start for problem in problems])
    free = slice(None) if mask is None else np.flatnonzero(mask)
    criteria = Criteria(architecture, inputs, targets, case_weights, decay, starts, free)
    with np.errstate(all="ignore"):  # a trial step may overflow, and is then simply too long
        minima = minimize(criteria, list(starts[:, free]), stopping, report)
    fitted = starts.copy()
    fitted[:, free] = [minimum.point for minimum in minima]
    return [replace(minimum, point=wts) for minimum, wts in zip(minima, fitted, strict=True)]


def outputs_together(
    architecture: Architecture, wts: Sequence[np.ndarray], matrices: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Each network's outputs (rows, outputs) for its own matrix."""
    stack = Stack(architecture, stacked(matrices, ones_first=True))
    stack.wts[...] = wts
    with np.errstate(all="ignore"):
        outputs = LOSSES[architecture.fitting].outputs_from(stack.forward())
    return [outputs[:, network, : len(matrix)].T for network, matrix in enumerate(matrices)]
