"""A quick test, in single precision, that a trial step is far too long.

Most of the steps that the line search tries are. The test allows for the rounding errors that it could make, and turns
down only steps that the exact criterion would turn down too, so it changes the time of a fit and nothing else.
"""

import numpy as np

from port.rmodels.nnet_package.model import Architecture
from port.rmodels.nnet_package.stack import SATURATION, Criteria, smooth_logistic

ROUNDING = 2.0**-22  # four times the relative error of one operation in single precision
UNIT_ERROR = 4  # a logistic unit's error, in roundings: its own, and that of leaving out its saturation
LEAST_ROWS = 500  # with fewer, the exact criterion costs little more than the test
PATIENCE = 8  # the test is given up once it has failed to settle this many more steps than it has settled

_ONE = np.array(1, np.float32)
_LOWEST_SUM, _HIGHEST_SUM = np.array(-SATURATION, np.float32), np.array(SATURATION, np.float32)
_LOWEST_EXPONENT = np.array(-80, np.float32)  # single precision is slow near its smallest numbers


class Screen:
    """For a stack of one network."""

    @staticmethod
    def suits(criteria: Criteria) -> bool:
        networks, _, rows = criteria.inputs.shape
        # With a count above 1, nnet's fixed loss for an impossible class may be less than the loss that is used here.
        has_counts = criteria.architecture.fitting == "softmax" and criteria.targets.max() > 1
        return networks == 1 and rows >= LEAST_ROWS and not has_counts

    def __init__(self, criteria: Criteria) -> None:
        architecture, inputs, targets = criteria.architecture, criteria.inputs[0], criteria.targets[0]
        self._lower_losses = _LOWER_LOSSES[architecture.fitting]
        self._free, self._wts = criteria.free, criteria.starts[0].copy()
        self._decay = np.broadcast_to(criteria.decay[0], self._wts.shape).copy()
        self._case_weights = criteria.case_weights[0]
        self._total_weight = float(self._case_weights.sum()) * architecture.outputs
        self._rough_wts = self._wts.astype(np.float32)
        self._into_hidden, self._into_outputs = architecture.layers(self._rough_wts)
        self._negated_inputs, self._targets = np.negative(inputs, dtype=np.float32), targets.astype(np.float32)
        self._sources = np.ones((architecture.output_sources, inputs.shape[1]), np.float32)
        self._hidden = self._sources[1 : 1 + architecture.hidden]
        if architecture.skip:
            self._sources[1 + architecture.hidden :] = inputs[1:]
        self._perfect_loss = _perfect_entropy(targets, self._case_weights) if architecture.fitting == "entropy" else 0
        self._credit = PATIENCE
        self._reach, self._largest_target = _reach(architecture, inputs), float(np.abs(targets).max())

    def surely_above(self, point: np.ndarray, ceiling: float) -> bool:
        if self._credit <= 0:
            return False
        above = self._lower_bound(point) > ceiling
        self._credit += 1 if above else -1
        return above

    def _lower_bound(self, point: np.ndarray) -> float:
        """A number that the criterion is not below, or NaN."""
        wts = self._wts
        wts[self._free] = point
        self._rough_wts[...] = wts
        if len(self._hidden):
            smooth_logistic(self._into_hidden.dot(self._negated_inputs, self._hidden), _ONE)
        row_losses = self._lower_losses(self._into_outputs.dot(self._sources), self._targets)
        loss = sum(row_losses.dot(self._case_weights).tolist())
        in_hidden, from_hidden, direct = self._reach.dot(np.abs(wts)).tolist()
        # The logistic function's slope is at most a quarter, and a row's loss has a slope of at most 2 plus the loss.
        sum_error = ROUNDING * (from_hidden * (UNIT_ERROR + in_hidden / 4) + direct + self._largest_target + UNIT_ERROR)
        loss_error = sum_error * (2 * self._total_weight + loss)
        return max(loss - loss_error - self._perfect_loss, 0) + float(wts.dot(self._decay * wts))


def _reach(architecture: Architecture, inputs: np.ndarray) -> np.ndarray:
    """Three rows which, times the sizes of the weights, bound three sums.

    These are what goes into the hidden units, what goes from them into the outputs, and what goes there directly.
    """
    reach = np.zeros((3, architecture.weight_count))
    largest_inputs = np.maximum(inputs.max(axis=1), -inputs.min(axis=1))
    into_hidden, into_outputs = architecture.layers(reach)
    into_hidden[0] = largest_inputs
    into_outputs[1, :, 1 : 1 + architecture.hidden] = 1
    into_outputs[2, :, 0] = 1
    if architecture.skip:
        into_outputs[2, :, 1 + architecture.hidden :] = largest_inputs[1:]
    return reach


def _perfect_entropy(targets: np.ndarray, case_weights: np.ndarray) -> float:
    """What `_entropy` gives for a perfect fit, from which nnet measures."""
    shares = np.stack([targets, 1 - targets])
    return -float((shares * np.log(np.where(shares > 0, shares, 1))).dot(case_weights).sum())


def _squares(sums: np.ndarray, targets: np.ndarray) -> np.ndarray:
    sums -= targets
    return np.square(sums, sums)


def _entropy(sums: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A saturated unit that is wrong costs far more than it does here."""
    np.minimum(np.maximum(sums, _LOWEST_SUM, out=sums), _HIGHEST_SUM, out=sums)
    losses = np.exp(sums)
    losses += _ONE
    np.log(losses, losses)
    sums *= targets
    losses -= sums
    return losses


def _softmax(sums: np.ndarray, targets: np.ndarray) -> np.ndarray:
    sums -= np.maximum.reduce(sums)
    np.maximum(sums, _LOWEST_EXPONENT, out=sums)
    np.subtract(np.log(np.add.reduce(np.exp(sums))), sums, sums)
    sums *= targets
    return sums


_LOWER_LOSSES = {
    "linear": _squares,
    "logistic": lambda sums, targets: _squares(smooth_logistic(-sums, _ONE), targets),
    "entropy": _entropy,
    "softmax": _softmax,
}
