"""What nnet minimises for each row, and the derivative of that by the sums of the output units.

Outputs and targets are (units, networks, rows). A loss gives (terms, networks, rows), whose terms are yet to be added.
"""

import numpy as np

LEAST_PROBABILITY = 1e-80  # what an entropy fit takes for a probability of 0
IMPOSSIBLE_CLASS_LOSS = 1000.0  # what a softmax fit takes for -log(0)


class Loss:
    """The loss is `value_factor` times `values`, and the derivative `slope_factor` times `slopes`.

    The factors go into the case weights once, which saves a pass over the rows at every step.
    """

    value_factor = -1.0
    slope_factor = 1.0

    def __init__(self, targets: np.ndarray) -> None:
        self.targets = targets

    def values(self, outputs: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def slopes(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """A new array. Both arguments may hold only some of the networks."""
        return outputs - targets


class LinearSquares(Loss):
    value_factor = 1.0
    slope_factor = 2.0

    def values(self, outputs: np.ndarray) -> np.ndarray:
        residuals = outputs - self.targets
        return np.square(residuals, residuals)


class LogisticSquares(LinearSquares):
    def slopes(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return (outputs - targets) * outputs * (1.0 - outputs)


class Entropy(Loss):
    """For targets between 0 and 1. It is measured from a perfect fit."""

    def values(self, outputs: np.ndarray) -> np.ndarray:
        terms = np.zeros_like(outputs)
        for share, probability in ((self.targets, outputs), (1.0 - self.targets, 1.0 - outputs)):
            terms += np.where(share > 0, share * np.log((probability + LEAST_PROBABILITY) / share), 0.0)
        return terms


class ZeroOneEntropy(Loss):
    """The same where every target is 0 or 1, with one logarithm in place of two."""

    def __init__(self, targets: np.ndarray) -> None:
        super().__init__(targets)
        self.wrong_answers = 1.0 - targets

    def values(self, outputs: np.ndarray) -> np.ndarray:
        likelihoods = outputs - self.wrong_answers
        np.abs(likelihoods, likelihoods)
        likelihoods += LEAST_PROBABILITY
        return np.log(likelihoods, likelihoods)


class Softmax(Loss):
    """For targets that count the examples of each class."""

    def values(self, outputs: np.ndarray) -> np.ndarray:
        return np.where(outputs > 0, self.targets * np.log(outputs), -IMPOSSIBLE_CLASS_LOSS * (self.targets > 0))

    def slopes(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return outputs * targets.sum(axis=0) - targets


class OneClassSoftmax(Loss):
    """The same where every row is one example, with one logarithm in place of one for each class."""

    def __init__(self, targets: np.ndarray) -> None:
        super().__init__(targets)
        places = np.arange(targets[0].size).reshape(targets[:1].shape)
        self.true_classes = targets.argmax(axis=0) * places.size + places  # as positions among all the outputs

    def values(self, outputs: np.ndarray) -> np.ndarray:
        likelihoods = outputs.take(self.true_classes)
        np.log(likelihoods, likelihoods)
        return np.maximum(likelihoods, -IMPOSSIBLE_CLASS_LOSS, out=likelihoods)


def loss_for(fitting: str, targets: np.ndarray) -> type[Loss]:
    """The quickest form of a kind of fit's loss that holds for these targets."""
    if fitting in ("linear", "logistic"):
        return LinearSquares if fitting == "linear" else LogisticSquares
    zero_one = ((targets == 0) | (targets == 1)).all()
    if fitting == "entropy":
        return ZeroOneEntropy if zero_one else Entropy
    return OneClassSoftmax if zero_one and (targets.sum(axis=0) == 1).all() else Softmax
