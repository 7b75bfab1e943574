"""Layers: their starting weights, the base classes, and those that work on flat rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from port._base.arguments import finite_array, number, one_of
from port._base.errors import whole_number
from port.nn.activations import Function, activation_of, linear, relu, softmax
from port.nn.operation import Array, Operation, Rng, Shape, filled, run_backward, run_forward

Initializer = Callable[[Shape, np.random.Generator], Array]

MAX_LAYER_WEIGHTS = 200_000_000


@dataclass(frozen=True)
class Uniform:
    """Starting weights drawn evenly from -c to c, as the course's chapter starts them.

    Parameters
    ----------
    c : float, default 0.5

    Examples
    --------
    >>> from port import nn
    >>> layer = nn.Dense(8, kernel_initializer=nn.Uniform(0.7))
    """

    c: float = 0.5

    def __post_init__(self) -> None:
        number("c", self.c)

    def __call__(self, shape: Shape, rng: np.random.Generator) -> Array:
        return rng.uniform(-self.c, self.c, shape)


def _glorot_variance(shape: Shape) -> float:
    return 2 / (math.prod(shape[:-2]) * (shape[-2] + shape[-1]))


def _he_variance(shape: Shape) -> float:
    return 2 / math.prod(shape[:-1])


_BY_NAME: dict[str, Initializer] = {
    "glorot_uniform": lambda shape, rng: Uniform(math.sqrt(3 * _glorot_variance(shape)))(shape, rng),
    "glorot_normal": lambda shape, rng: rng.normal(0, math.sqrt(_glorot_variance(shape)), shape),
    "he_uniform": lambda shape, rng: Uniform(math.sqrt(3 * _he_variance(shape)))(shape, rng),
    "he_normal": lambda shape, rng: rng.normal(0, math.sqrt(_he_variance(shape)), shape),
    "zeros": lambda shape, rng: np.zeros(shape),
}


def initializer_of(choice: Uniform | str) -> Initializer:
    return choice if isinstance(choice, Uniform) else one_of("kernel_initializer", choice, _BY_NAME)


@dataclass(frozen=True)
class L2:
    """The ridge penalty, for a layer's `kernel_regularizer`.

    Parameters
    ----------
    l2 : float, default 0.01
        The loss gains this times the sum of the layer's squared weights, biases aside.

    Examples
    --------
    >>> from port import nn
    >>> layer = nn.Dense(8, kernel_regularizer=nn.L2(0.001))
    """

    l2: float = 0.01

    def __post_init__(self) -> None:
        number("l2", self.l2)


@dataclass(frozen=True)
class Input:
    """The shape of one example, as a model's first item. It builds the model at once, and is not one of its layers.

    Parameters
    ----------
    shape : tuple of int
    name : str, optional
        Accepted as in Keras, and not used.

    Examples
    --------
    >>> from port import nn
    >>> nn.Sequential([nn.Input(shape=(4,)), nn.Dense(2)]).count_params()
    10
    """

    shape: Sequence[int]
    name: str | None = None


@dataclass(eq=False)
class Layer:
    _: KW_ONLY
    name: str | None = None
    trainable: bool = True
    input_shape: Sequence[int] | None = None  # on a first layer, builds the model at once

    commutes_with_relu = False

    def __post_init__(self) -> None:
        self.weights: list[Array] = []
        self.gradients: list[Array] = []  # empty unless the layer is being trained
        self.output_shape: Shape = ()

    def build(self, shape: Shape, rng: np.random.Generator, dtype: np.dtype) -> Shape:
        """Make any weights that the layer lacks, for examples of `shape`. Returns the shape of an example's output."""
        return shape

    def operations(self) -> list[Operation]:
        function = activation_of(getattr(self, "activation", None))
        return [self] if function is linear else [self, function]

    def with_weights(self) -> Iterator["Weighted"]:
        """The layers, this one or within it, that own weights."""
        return iter(())

    def get_weights(self) -> list[Array]:
        return [weights.copy() for layer in self.with_weights() for weights in layer.weights]

    def set_weights(self, weights: Sequence[Any]) -> None:
        assign_weights(list(self.with_weights()), weights)

    def forward(self, x: Array, rng: Rng) -> tuple[Array, Any]:
        raise NotImplementedError

    def backward(self, kept: Any, gradient: Array, onward: bool) -> Any:
        raise NotImplementedError


@dataclass(eq=False, kw_only=True)
class Weighted(Layer):
    """A layer of weighted sums, followed by an activation."""

    activation: Function | str | None = None
    use_bias: bool = True
    kernel_initializer: Uniform | str = "glorot_uniform"
    kernel_regularizer: L2 | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.activation = activation_of(self.activation)
        initializer_of(self.kernel_initializer)
        if not isinstance(self.kernel_regularizer, L2 | None):
            raise ValueError(f"kernel_regularizer is {self.kernel_regularizer!r}. Pass one such as L2(0.01).")

    def with_weights(self) -> Iterator["Weighted"]:
        yield self

    def _make_weights(self, kernel: Shape, rng: np.random.Generator, dtype: np.dtype) -> None:
        if math.prod(kernel) > MAX_LAYER_WEIGHTS:
            raise ValueError(
                f"A layer of shape {kernel} is past the limit of {MAX_LAYER_WEIGHTS:,} weights. Make it smaller."
            )
        shapes = [kernel, kernel[-1:]] if self.use_bias else [kernel]
        if not self.weights:
            self.weights = [initializer_of(self.kernel_initializer)(kernel, rng), *map(np.zeros, shapes[1:])]
        if [weights.shape for weights in self.weights] != shapes:
            raise ValueError(
                f"Layer {self.name or type(self).__name__} has weights of shape {self.weights[0].shape}, but its input "
                f"calls for {kernel}. Pass examples of the shape that it was built for."
            )
        self.weights = [np.ascontiguousarray(weights, dtype) for weights in self.weights]


@dataclass(eq=False)
class Dense(Weighted):
    """A fully connected layer: weighted sums of all of an example's inputs, and then an activation.

    Parameters
    ----------
    units : int
        The number of outputs.
    activation : str or function, optional
        "relu", "sigmoid", "tanh", "softmax", or by default "linear".
    use_bias : bool, default True
    kernel_initializer : str or Uniform, default "glorot_uniform"
        The others are "glorot_normal", "he_uniform", "he_normal" and "zeros".
    kernel_regularizer : L2, optional
    name : str, optional
        For `get_layer` and the summary.
    trainable : bool, default True
        False freezes the layer.
    input_shape : tuple of int, optional
        The shape of one example. On a first layer, it builds the model at once.
    input_dim : int, optional
        Short for `input_shape=(input_dim,)`.

    Examples
    --------
    >>> from port import nn
    >>> nn.Sequential([nn.Dense(3, "relu", input_dim=4)]).count_params()
    15
    """

    units: int

    def __init__(
        self,
        units: int,
        activation: Function | str | None = None,
        *,
        use_bias: bool = True,
        kernel_initializer: Uniform | str = "glorot_uniform",
        kernel_regularizer: L2 | None = None,
        name: str | None = None,
        trainable: bool = True,
        input_shape: Sequence[int] | None = None,
        input_dim: int | None = None,
    ) -> None:
        self.units = whole_number("units", units)
        super().__init__(
            activation=activation,
            use_bias=use_bias,
            kernel_initializer=kernel_initializer,
            kernel_regularizer=kernel_regularizer,
            name=name,
            trainable=trainable,
            input_shape=input_shape if input_dim is None else (input_dim,),
        )

    def build(self, shape: Shape, rng: np.random.Generator, dtype: np.dtype) -> Shape:
        if len(shape) != 1:
            raise ValueError(
                f"A Dense layer takes flat rows, but its examples have shape {shape}. Put Flatten() before it."
            )
        self._make_weights((shape[0], self.units), rng, dtype)
        return (self.units,)

    def forward(self, x: Array, rng: Rng) -> tuple[Array, Array]:
        sums = x.dot(self.weights[0])
        if self.use_bias:
            sums += self.weights[1]
        return sums, x

    def backward(self, kept: Array, gradient: Array, onward: bool) -> Array | None:
        if self.gradients:
            kept.T.dot(gradient, self.gradients[0])
            if self.use_bias:
                filled(1, gradient.shape[:1], gradient.dtype).dot(gradient, self.gradients[1])
        return gradient.dot(self.weights[0].T) if onward else None


@dataclass(eq=False)
class Activation(Layer):
    """An activation as a layer of its own, such as after `Skip`.

    Parameters
    ----------
    activation : str or function
        "relu", "sigmoid", "tanh", "softmax" or "linear".
    name, trainable, input_shape
        As for `Dense`.

    Examples
    --------
    >>> from port import nn
    >>> nn.Sequential([nn.Activation("relu")]).predict([[-1, 2]]).tolist()
    [[0.0, 2.0]]
    """

    activation: Function | str

    def __post_init__(self) -> None:
        super().__post_init__()
        self.activation = activation_of(self.activation)

    def forward(self, x: Array, rng: Rng) -> tuple[Array, None]:
        return x.copy(), None  # for the function to work on in place

    def backward(self, kept: None, gradient: Array, onward: bool) -> Array:
        return gradient


@dataclass(eq=False)
class Flatten(Layer):
    """Turn each example into one flat row.

    Parameters
    ----------
    name, trainable, input_shape
        As for `Dense`.

    Examples
    --------
    >>> from port import nn
    >>> nn.Sequential([nn.Input((4, 4, 2)), nn.Flatten()])[0].output_shape
    (32,)
    """

    def build(self, shape: Shape, rng: np.random.Generator, dtype: np.dtype) -> Shape:
        return (math.prod(shape),)

    def forward(self, x: Array, rng: Rng) -> tuple[Array, Shape]:
        return x.reshape(len(x), -1), x.shape

    def backward(self, kept: Shape, gradient: Array, onward: bool) -> Array:
        return gradient.reshape(kept)


@dataclass(eq=False)
class Dropout(Layer):
    """In training, set some inputs to zero at random and scale up the rest. In prediction, do nothing.

    Parameters
    ----------
    rate : float
        The share of inputs to drop, from 0 to below 1.
    name, trainable, input_shape
        As for `Dense`.

    Examples
    --------
    >>> from port import nn
    >>> nn.Sequential([nn.Dropout(0.5)]).predict([[1, 2]]).tolist()
    [[1.0, 2.0]]
    """

    rate: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self.rate = number("rate", self.rate, below=1)

    def forward(self, x: Array, rng: Rng) -> tuple[Array, Any]:
        if rng is None:
            return x, 1
        factors = (rng.random(x.shape, np.float32) >= self.rate).astype(x.dtype)
        factors *= 1 / (1 - self.rate)
        return x * factors, factors

    def backward(self, kept: Array, gradient: Array, onward: bool) -> Array:
        gradient *= kept
        return gradient


@dataclass(eq=False)
class Skip(Layer):
    """A skip connection, as in R's nnet: the output of some layers plus a linear map of their input.

    Parameters
    ----------
    layers : list of layers
        They end in a flat row. The map's weights come after theirs.
    kernel_regularizer : L2, optional
        For the map.
    name, trainable, input_shape
        As for `Dense`.

    Examples
    --------
    >>> from port import nn
    >>> nn.Sequential([nn.Input((2,)), nn.Skip([nn.Dense(3, "sigmoid"), nn.Dense(1)])]).count_params()
    15
    """

    layers: Sequence[Layer]
    _: KW_ONLY
    kernel_regularizer: L2 | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.layers or not all(isinstance(layer, Layer) for layer in self.layers):
            raise ValueError("Skip takes a list of at least one layer, such as Skip([Dense(4, 'sigmoid'), Dense(1)]).")
        self.shortcut = Dense(1, use_bias=False, kernel_regularizer=self.kernel_regularizer, name=self.name)

    def build(self, shape: Shape, rng: np.random.Generator, dtype: np.dtype) -> Shape:
        output = build_all(self.layers, shape, rng, dtype)
        if len(output) != 1:
            raise ValueError(f"The layers in Skip give examples of shape {output}. End them with a Dense layer.")
        self.shortcut.units = output[0]
        self._inner = operations_of(self.layers)
        return self.shortcut.build(shape, rng, dtype)

    def with_weights(self) -> Iterator[Weighted]:
        for layer in (*self.layers, self.shortcut):
            yield from layer.with_weights()

    def forward(self, x: Array, rng: Rng) -> tuple[Array, Any]:
        through, trail = run_forward(self._inner, x, rng)
        return through + self.shortcut.forward(x, rng)[0], (x, trail)

    def backward(self, kept: Any, gradient: Array, onward: bool) -> Array | None:
        direct = self.shortcut.backward(kept[0], gradient, onward)
        through = run_backward(self._inner, kept[1], gradient, onward)
        return through + direct if onward else None


def assign_weights(layers: Sequence[Weighted], weights: Sequence[Any]) -> None:
    arrays = [array for layer in layers for array in layer.weights]
    given, needed = list(map(np.shape, weights)), [array.shape for array in arrays]
    if given != needed:
        expected = f"needs {needed}" if needed else "has none yet: call build first"
        raise ValueError(f"The weights have shapes {given}, but the model {expected}.")
    checked = [finite_array("the weights", values, arrays[0].dtype) for values in weights]
    for array, values in zip(arrays, checked, strict=True):
        array[...] = values


def build_all(layers: Sequence[Layer], shape: Shape, rng: np.random.Generator, dtype: np.dtype) -> Shape:
    for layer in layers:
        shape = layer.output_shape = layer.build(shape, rng, dtype)
        if shape[-1:] == (1,) and getattr(layer, "activation", None) is softmax:
            raise ValueError("A softmax over one unit always gives 1. Use sigmoid, or a unit for each class.")
    return shape


def operations_of(layers: Sequence[Layer]) -> list[Operation]:
    operations = [operation for layer in layers for operation in layer.operations()]
    for at in range(len(operations) - 1):
        # Pooling first gives the same result, and leaves ReLU a fraction of the numbers.
        if operations[at] is relu and getattr(operations[at + 1], "commutes_with_relu", False):
            operations[at], operations[at + 1] = operations[at + 1], operations[at]
    return operations


def trainable_of(layers: Sequence[Layer]) -> list[Weighted]:
    trainable: list[Weighted] = []
    for layer in layers:
        if layer.trainable and isinstance(layer, Skip):
            trainable += [*trainable_of(layer.layers), layer.shortcut]
        elif layer.trainable:
            trainable += layer.with_weights()
    return trainable
