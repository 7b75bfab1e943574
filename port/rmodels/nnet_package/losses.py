"""nnet's logistic unit, and what it minimises for each kind of output, each loss beside its derivative.

Sums, outputs and targets are (units, networks, rows), and case weights are (networks, rows).
"""

from typing import Any

import numpy as np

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
        smooth_logistic(values)
    elif 4 * saturated_count < len(values):
        places = saturated.nonzero()[0]
        limits = values[places] < 0
        smooth_logistic(values)
        values[places] = limits
    else:  # as with unscaled inputs, where it pays to pick out the others
        places = (~saturated).nonzero()[0]
        others = values[places]
        smooth_logistic(others)
        values[...] = values < 0
        values[places] = others


def smooth_logistic(negated_sums: np.ndarray, one: np.ndarray = _ONE) -> np.ndarray:
    """Without the saturation, in place. `one` is 1 in the precision of the sums."""
    np.exp(negated_sums, negated_sums)
    negated_sums += one
    return np.divide(one, negated_sums, negated_sums)


class Loss:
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


class Squares(Loss):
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


class Entropy(Loss):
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


class Softmax(Loss):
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


LOSSES: dict[str, type[Loss]] = {
    "linear": LinearSquares,
    "logistic": LogisticSquares,
    "entropy": Entropy,
    "softmax": Softmax,
}
