"""Losses, each beside its derivative. Both take outputs and targets with one row for each example."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from port._base.arguments import finite_array, one_of
from port.nn.activations import Function, nnet_sigmoid, sigmoid, softmax
from port.nn.operation import Array, Shape

_TINY = 1e-7  # probabilities are kept this far from 0 and 1, as in Keras


@dataclass(frozen=True)
class Loss:
    def __call__(self, y_true: Any, y_pred: Any) -> float:
        """The mean loss of some outputs."""
        outputs = finite_array("y_pred", y_pred, np.float64)
        if len(outputs) != len(y_true):
            raise ValueError(
                f"y_true has {len(y_true):,} rows but y_pred has {len(outputs):,}. Pass one of each for an example."
            )
        targets = self.targets(y_true, outputs.shape[1:] or (1,), np.dtype(np.float64))
        return float(self.values(outputs.reshape(len(outputs), -1), targets).mean())

    def targets(self, y: Any, shape: Shape, dtype: np.dtype) -> Array:
        """`y`, checked against the shape of an example's output, in the form that the other methods take."""
        targets = finite_array("y", y, dtype)
        if [size for size in targets.shape[1:] if size != 1] != [size for size in shape if size != 1]:
            raise ValueError(
                f"y has shape {targets.shape}, but an example's output has shape {shape}. Make them agree."
            )
        return targets.reshape(len(targets), -1)

    def values(self, outputs: Array, targets: Array) -> Array:
        """Each example's loss."""
        raise NotImplementedError

    def gradient(self, outputs: Array, targets: Array) -> Array:
        """The derivative of each example's loss, as a new array."""
        raise NotImplementedError

    def labels(self, targets: Array) -> Array:
        """Each example's class number, or else its value, with a column for each output if there are several."""
        return targets[:, 0] if targets.shape[1:] == (1,) else targets

    def classes(self, outputs: Array) -> Array:
        """The most likely class of each example."""
        return outputs.argmax(axis=1) if outputs.shape[1] > 1 else (outputs[:, 0] > 0.5).astype(int)


@dataclass(frozen=True)
class MeanSquaredError(Loss):
    """The mean squared error, for regression. Its short name is "mse".

    Examples
    --------
    >>> from port import nn
    >>> nn.MeanSquaredError()([1, 2], [1, 4])
    2.0
    """

    def values(self, outputs: Array, targets: Array) -> Array:
        return np.square(outputs - targets, dtype=np.float64).mean(axis=1)

    def gradient(self, outputs: Array, targets: Array) -> Array:
        return (outputs - targets) * (2 / outputs.shape[1])


@dataclass(frozen=True)
class Crossentropy(Loss):
    from_logits: bool = False

    # A network that ends in one of these is trained on the logits before it, which is exact and never overflows.
    links: ClassVar[tuple[Function, ...]]

    def on_logits(self) -> "Crossentropy":
        return replace(self, from_logits=True)


class BinaryCrossentropy(Crossentropy):
    """The cross-entropy for labels 0 and 1. Its short name is "binary_crossentropy".

    Parameters
    ----------
    from_logits : bool, default False
        True if the network ends in a linear layer, and False if it ends in a sigmoid.

    Examples
    --------
    >>> from port import nn
    >>> round(nn.BinaryCrossentropy()([1], [0.5]), 4)
    0.6931
    """

    links = (sigmoid, nnet_sigmoid)

    def targets(self, y: Any, shape: Shape, dtype: np.dtype) -> Array:
        targets = super().targets(y, shape, dtype)
        if targets.min() < 0 or targets.max() > 1:
            raise ValueError(f"y runs from {targets.min():g} to {targets.max():g}. Recode the two classes as 0 and 1.")
        return targets

    def values(self, outputs: Array, targets: Array) -> Array:
        if self.from_logits:
            return (np.maximum(outputs, 0) - outputs * targets + np.log1p(np.exp(-np.abs(outputs)))).mean(axis=1)
        p = np.clip(outputs, _TINY, 1 - _TINY)
        return -(targets * np.log(p) + (1 - targets) * np.log1p(-p)).mean(axis=1)

    def gradient(self, outputs: Array, targets: Array) -> Array:
        if self.from_logits:
            gradient = sigmoid.forward(outputs.copy(), None)[0]
            gradient -= targets
        else:
            p = np.clip(outputs, _TINY, 1 - _TINY)
            gradient = (p - targets) / (p * (1 - p)) * (p == outputs)
        return gradient if outputs.shape[1] == 1 else gradient / outputs.shape[1]

    def classes(self, outputs: Array) -> Array:
        chosen = (outputs > (0 if self.from_logits else 0.5)).astype(int)
        return chosen[:, 0] if outputs.shape[1] == 1 else chosen


class CategoricalCrossentropy(Crossentropy):
    """The cross-entropy for one-hot classes. Its short name is "categorical_crossentropy".

    Parameters
    ----------
    from_logits : bool, default False
        True if the network ends in a linear layer, and False if it ends in a softmax.

    Examples
    --------
    >>> from port import nn
    >>> round(nn.CategoricalCrossentropy()([[0, 1]], [[0.5, 0.5]]), 4)
    0.6931
    """

    links = (softmax,)

    def targets(self, y: Any, shape: Shape, dtype: np.dtype) -> Array:
        _require_classes(shape)
        if np.shape(y)[1:] != shape:
            raise ValueError(
                f"y has shape {np.shape(y)}, but this loss needs a column for each of the {shape[0]} classes. Pass "
                f"to_categorical(y, {shape[0]}), or use sparse_categorical_crossentropy."
            )
        targets = super().targets(y, shape, dtype)
        if targets.min() < 0 or not np.allclose(targets.sum(axis=1), 1, atol=0.02):
            raise ValueError(
                "Each row of y must add up to 1, as one-hot rows do. If an example can have several classes, use "
                "sigmoid outputs and binary_crossentropy."
            )
        return targets

    def labels(self, targets: Array) -> Array:
        return targets.argmax(axis=1)

    def values(self, outputs: Array, targets: Array) -> Array:
        return -(targets * self._log_probabilities(outputs)).sum(axis=1)

    def gradient(self, outputs: Array, targets: Array) -> Array:
        gradient = softmax.forward(self._logits(outputs), None)[0] * targets.sum(axis=1, keepdims=True) - targets
        return self._through_logits(gradient, outputs)

    def _logits(self, outputs: Array) -> Array:
        return outputs.copy() if self.from_logits else np.log(np.maximum(outputs, _TINY))

    def _log_probabilities(self, outputs: Array) -> Array:
        logits = self._logits(outputs)
        logits -= logits.max(axis=1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))

    def _through_logits(self, gradient: Array, outputs: Array) -> Array:
        """The gradient for the outputs, from that for their logits."""
        return gradient if self.from_logits else gradient / np.maximum(outputs, _TINY) * (outputs >= _TINY)


class SparseCategoricalCrossentropy(CategoricalCrossentropy):
    """The cross-entropy for class numbers 0, 1, 2, ... Its short name is "sparse_categorical_crossentropy".

    Parameters
    ----------
    from_logits : bool, default False
        True if the network ends in a linear layer, and False if it ends in a softmax.

    Examples
    --------
    >>> from port import nn
    >>> round(nn.SparseCategoricalCrossentropy()([1], [[0.5, 0.5]]), 4)
    0.6931
    """

    def targets(self, y: Any, shape: Shape, dtype: np.dtype) -> Array:
        _require_classes(shape)
        labels = finite_array("y", y, np.float64)
        if labels.size != len(labels):
            raise ValueError(
                f"y has shape {labels.shape}. Pass one class number for each example, or use categorical_crossentropy."
            )
        if labels.min() < 0 or labels.max() >= shape[0] or (labels % 1).any():
            raise ValueError(
                f"y runs from {labels.min():g} to {labels.max():g}, but the network has {shape[0]} outputs. "
                f"Number the classes from 0 to {shape[0] - 1}; R's factors count from 1."
            )
        return labels.astype(np.intp).ravel()

    def labels(self, targets: Array) -> Array:
        return targets

    def values(self, outputs: Array, targets: Array) -> Array:
        return -self._log_probabilities(outputs)[np.arange(len(targets)), targets]

    def gradient(self, outputs: Array, targets: Array) -> Array:
        gradient = softmax.forward(self._logits(outputs), None)[0]
        gradient[np.arange(len(targets)), targets] -= 1
        return self._through_logits(gradient, outputs)


def _require_classes(shape: Shape) -> None:
    if len(shape) != 1 or shape[0] < 2:
        raise ValueError(
            f"This loss needs an output for each class, not shape {shape}. End the network with Dense(classes)."
        )


def loss_of(choice: Loss | str | None) -> Loss:
    known = {
        "binary_crossentropy": BinaryCrossentropy(),
        "categorical_crossentropy": CategoricalCrossentropy(),
        "sparse_categorical_crossentropy": SparseCategoricalCrossentropy(),
        "mean_squared_error": MeanSquaredError(),
        "mse": MeanSquaredError(),
    }
    return choice if isinstance(choice, Loss) else one_of("loss", choice, known)
