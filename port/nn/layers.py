"""Layers: the base classes, and those that work on flat rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from port.errors import whole_number
from port.nn.activations import Function, activation_of, linear, relu, softmax
from port.nn.arguments import finite_array, number
from port.nn.initializers import Uniform, initializer_of
from port.nn.operation import Array, Operation, Rng, Shape, filled, run_backward, run_forward

MAX_LAYER_WEIGHTS = 200_000_000


@dataclass(frozen=True)
class L2:
    """The ridge penalty: `l2` times the sum of a layer's squared weights is added to the loss."""

    l2: float = 0.01

    def __post_init__(self) -> None:
        number("l2", self.l2)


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
        shapes = [kernel, kernel[-1:]][: 1 + self.use_bias]
        if not self.weights:
            self.weights = [initializer_of(self.kernel_initializer)(kernel, rng), np.zeros(kernel[-1])][: len(shapes)]
        if [weights.shape for weights in self.weights] != shapes:
            raise ValueError(
                f"Layer {self.name or type(self).__name__} has weights of shape {self.weights[0].shape}, but its input "
                f"calls for {kernel}. Pass examples of the shape that it was built for."
            )
        self.weights = [np.ascontiguousarray(weights, dtype) for weights in self.weights]



@dataclass(eq=False)
class Dense(Weighted):
    """`units` weighted sums of all of an example's inputs."""

    units: int

    def __init__(self, units: int, activation: Function | str | None = None, **options: Any) -> None:
        self.units = whole_number("units", units)
        super().__init__(activation=activation, **options)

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
    """An activation on its own, such as after `Skip`."""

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
    """Each example as one flat row."""

    def build(self, shape: Shape, rng: np.random.Generator, dtype: np.dtype) -> Shape:
        return (math.prod(shape),)

    def forward(self, x: Array, rng: Rng) -> tuple[Array, Shape]:
        return x.reshape(len(x), -1), x.shape

    def backward(self, kept: Shape, gradient: Array, onward: bool) -> Array:
        return gradient.reshape(kept)


@dataclass(eq=False)
class Dropout(Layer):
    """In training, sets a share `rate` of its inputs to zero and scales up the rest."""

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
    """The output of `layers` plus a linear map of their input, as in R's nnet. The map's weights come last."""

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
    own, shapes = [array for layer in layers for array in layer.weights], [np.shape(array) for array in weights]
    if shapes != [array.shape for array in own]:
        expected = f"needs {[array.shape for array in own]}" if own else "has none yet: call build first"
        raise ValueError(f"The weights have shapes {shapes}, but the model {expected}.")
    checked = [finite_array("the weights", values, array.dtype) for array, values in zip(own, weights, strict=True)]
    for array, values in zip(own, checked, strict=True):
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
    found: list[Weighted] = []
    for layer in layers:
        if layer.trainable:
            found += [*trainable_of(layer.layers), layer.shortcut] if isinstance(layer, Skip) else layer.with_weights()
    return found
