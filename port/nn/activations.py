"""Activation functions, each beside its derivative. Inside a network they work in place, on a layer's fresh sums."""

from typing import Any

import numpy as np

from port._base.arguments import one_of
from port.nn.operation import Array, Rng, filled


class Function:
    """An activation: `linear`, `relu`, `sigmoid`, `tanh` or `softmax`. Give it to a layer, or call it on an array.

    Examples
    --------
    >>> from port import nn
    >>> nn.linear([-1.0, 2.0]).tolist()
    [-1.0, 2.0]
    """

    name = "linear"

    def __call__(self, x: Any) -> Array:
        """The function of each number in `x`; for softmax, of each row."""
        values = np.array(x, np.result_type(np.asarray(x).dtype, np.float32))
        with np.errstate(over="ignore", under="ignore"):
            return self.forward(values, None)[0]

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> Any:
        return activation_of, (self.name,)  # so that a copy is the same object

    def forward(self, x: Array, rng: Rng) -> tuple[Array, Array]:
        return x, x

    def backward(self, kept: Array, gradient: Array, onward: bool) -> Array:
        return gradient


class _Relu(Function):
    """The rectified linear unit, max(x, 0).

    Examples
    --------
    >>> from port import nn
    >>> nn.relu([-1.0, 2.0]).tolist()
    [0.0, 2.0]
    """

    name = "relu"

    def forward(self, x: Array, rng: Rng) -> tuple[Array, Array]:
        zero = filled(0, x.shape, x.dtype) if x.flags.c_contiguous else 0
        return np.maximum(x, zero, out=x), x

    def backward(self, kept: Array, gradient: Array, onward: bool) -> Array:
        gradient *= kept > 0
        return gradient


class _Softplus(Function):
    """A smooth ReLU, log(1 + exp(x)), which users of R's neuralnet write as their `act.fct`."""

    name = "softplus"

    def forward(self, x: Array, rng: Rng) -> tuple[Array, Array]:
        return np.logaddexp(x, 0, out=x), x

    def backward(self, kept: Array, gradient: Array, onward: bool) -> Array:
        gradient *= -np.expm1(-kept)  # the logistic function of x
        return gradient


class _Sigmoid(Function):
    """The logistic function, 1 / (1 + exp(-x)).

    Examples
    --------
    >>> from port import nn
    >>> nn.sigmoid([0.0]).tolist()
    [0.5]
    """

    name = "sigmoid"

    def forward(self, x: Array, rng: Rng) -> tuple[Array, Array]:
        np.exp(np.negative(x, x), x)
        x += 1
        return np.reciprocal(x, x), x

    def backward(self, kept: Array, gradient: Array, onward: bool) -> Array:
        gradient *= kept
        gradient *= 1 - kept
        return gradient


class _NnetSigmoid(_Sigmoid):
    """As in R's nnet package: exactly 0 below -15, and 1 above 15."""

    name = "nnet_sigmoid"

    def forward(self, x: Array, rng: Rng) -> tuple[Array, Array]:
        x[np.abs(x) > 15] *= np.inf
        return super().forward(x, rng)


class _Tanh(Function):
    """The hyperbolic tangent of each number in x.

    Examples
    --------
    >>> from port import nn
    >>> nn.tanh([0.0]).tolist()
    [0.0]
    """

    name = "tanh"

    def forward(self, x: Array, rng: Rng) -> tuple[Array, Array]:
        return np.tanh(x, x), x

    def backward(self, kept: Array, gradient: Array, onward: bool) -> Array:
        gradient *= 1 - kept * kept
        return gradient


class _Softmax(Function):
    """Each row's exponentials, scaled to add up to 1.

    Examples
    --------
    >>> from port import nn
    >>> nn.softmax([[3.0, 3.0]]).tolist()
    [[0.5, 0.5]]
    """

    name = "softmax"

    def forward(self, x: Array, rng: Rng) -> tuple[Array, Array]:
        x -= x.max(axis=-1, keepdims=True)
        np.exp(x, x)
        x /= x.sum(axis=-1, keepdims=True)
        return x, x

    def backward(self, kept: Array, gradient: Array, onward: bool) -> Array:
        gradient -= (gradient * kept).sum(axis=-1, keepdims=True)
        gradient *= kept
        return gradient


linear, relu, sigmoid, tanh, softmax, nnet_sigmoid, softplus = (
    Function(),
    _Relu(),
    _Sigmoid(),
    _Tanh(),
    _Softmax(),
    _NnetSigmoid(),
    _Softplus(),
)


def activation_of(choice: Function | str | None) -> Function:
    if isinstance(choice, Function):
        return choice
    known = (linear, relu, sigmoid, tanh, softmax, nnet_sigmoid, softplus)
    return one_of("activation", choice or "linear", {function.name: function for function in known})


def probabilities(logits: Array) -> Array:
    """A column for each class. A single logit is that of the second of two."""
    return sigmoid(np.hstack([-logits, logits])) if logits.shape[1] == 1 else softmax(logits)
