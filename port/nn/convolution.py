"""Convolution and max pooling, over a window that slides along examples of one or two dimensions.

Users' examples have the shape (examples, ..., channels). Convolution and pooling work on *planes*, of the shape
(channels, ..., examples), where one place in all the examples lies together in memory. NumPy is several times as fast
along those runs as along a few channels. Between such layers an array keeps that order in memory, so nothing is copied.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from port._base.arguments import one_of
from port._base.errors import whole_number
from port.nn.layers import Layer, Weighted
from port.nn.operation import Array, Rng, Shape


def per_axis(name: str, value: int | Sequence[int], rank: int) -> Shape:
    sizes = tuple(value) if isinstance(value, Sequence) else (value,) * rank
    if len(sizes) != rank:
        raise ValueError(f"{name} is {value!r}. Pass one number, or {rank}.")
    return tuple(whole_number(name, size) for size in sizes)


def is_padded(padding: str) -> bool:
    return one_of("padding", padding, {"valid": False, "same": True})


def as_planes(examples: Array) -> Array:
    return np.ascontiguousarray(examples.swapaxes(0, -1))


def as_examples(planes: Array) -> Array:
    return planes.swapaxes(0, -1)


class Windows:
    def __init__(self, layer: str, shape: Shape, size: Shape, strides: Shape, padding: str) -> None:
        if len(shape) != len(size) + 1:
            axes = "steps" if len(size) == 1 else "height, width"
            raise ValueError(
                f"{layer} takes examples of shape ({axes}, channels), not {shape}. For one channel, pass x[..., None]."
            )
        lengths = np.array(shape[:-1])
        counts = -(-lengths // strides) if is_padded(padding) else (lengths - size) // strides + 1
        if counts.min() < 1:
            raise ValueError(
                f"{layer} has a window of {size}, larger than its input of {shape[:-1]}. Use padding='same'."
            )
        # As in Keras, an odd amount of padding puts the extra cell at the end.
        extra = np.maximum((counts - 1) * strides + size - lengths, 0)
        self.counts: Shape = tuple(counts.tolist())
        self.padded: Shape = (shape[-1], *(lengths + extra).tolist())  # the planes' shape, less the examples
        self.inside = _index(extra // 2, lengths, (1,) * len(size))
        # For each cell of the window, in the kernel's order: the index of that cell of every window.
        self.cells = [_index(cell, counts, strides) for cell in np.ndindex(size)]
        self.overlap = any(step < length for step, length in zip(strides, size, strict=True))

    def padded_planes(self, x: Array, value: float) -> Array:
        if x.swapaxes(0, -1).shape[:-1] == self.padded:
            return as_planes(x)
        planes = np.full((*self.padded, len(x)), value, x.dtype)
        planes[self.inside] = x.swapaxes(0, -1)
        return planes


def _index(starts: Any, counts: Any, steps: Shape) -> tuple[slice, ...]:
    """Evenly spaced places along each axis of the planes, in every channel."""
    places = zip(map(int, starts), map(int, counts), steps, strict=True)
    return (slice(None), *(slice(start, start + (count - 1) * step + 1, step) for start, count, step in places))


@dataclass(eq=False)
class _Convolution(Weighted):
    filters: int
    kernel_size: Any
    strides: Any = 1
    padding: str = "valid"

    rank: ClassVar[int]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.filters = whole_number("filters", self.filters)
        self.kernel_size = per_axis("kernel_size", self.kernel_size, self.rank)
        self.strides = per_axis("strides", self.strides, self.rank)
        is_padded(self.padding)

    def build(self, shape: Shape, rng: np.random.Generator, dtype: np.dtype) -> Shape:
        self._windows = Windows(type(self).__name__, shape, self.kernel_size, self.strides, self.padding)
        self._make_weights((*self.kernel_size, shape[-1], self.filters), rng, dtype)
        return (*self._windows.counts, self.filters)

    def forward(self, x: Array, rng: Rng) -> tuple[Array, Array]:
        windows, kernel = self._windows, self._kernel()
        planes = windows.padded_planes(x, 0)
        # A column for each window of each example, holding its cells' channels and then a 1 for the bias.
        columns = np.empty((len(kernel) + self.use_bias, *windows.counts, len(x)), x.dtype)
        np.concatenate([planes[cell] for cell in windows.cells], out=columns[: len(kernel)])
        columns[len(kernel) :] = 1
        columns = columns.reshape(len(columns), -1)
        sums = np.vstack([kernel, *self.weights[1:]]).T @ columns
        return as_examples(sums.reshape(self.filters, *windows.counts, len(x))), columns

    def backward(self, kept: Array, gradient: Array, onward: bool) -> Array | None:
        windows, kernel, examples = self._windows, self._kernel(), len(gradient)
        gradient = as_planes(gradient).reshape(self.filters, -1)
        if self.gradients:
            both = kept @ gradient.T
            self.gradients[0][...] = both[: len(kernel)].reshape(self.weights[0].shape)
            if self.use_bias:
                self.gradients[1][...] = both[-1]
        if not onward:
            return None
        planes = np.zeros((*windows.padded, examples), gradient.dtype)
        shares = (kernel @ gradient).reshape(len(windows.cells), -1, *windows.counts, examples)
        for cell, share in zip(windows.cells, shares, strict=True):
            planes[cell] += share
        return as_examples(planes[windows.inside])

    def _kernel(self) -> Array:
        return self.weights[0].reshape(-1, self.filters)


class Conv1D(_Convolution):
    """Convolution over examples of shape (steps, channels).

    Parameters
    ----------
    filters : int
        The number of output channels.
    kernel_size : int
    strides : int, default 1
    padding : {"valid", "same"}, default "valid"
        "same" pads the edges, so that only the strides shrink the output.
    activation, use_bias, kernel_initializer, kernel_regularizer, name, trainable, input_shape
        As for `Dense`.

    Examples
    --------
    >>> from port import nn
    >>> nn.Sequential([nn.Input((10, 1)), nn.Conv1D(4, 3)])[0].output_shape
    (8, 4)
    """

    rank = 1


class Conv2D(_Convolution):
    """Convolution over examples of shape (height, width, channels).

    Parameters
    ----------
    filters : int
        The number of output channels.
    kernel_size : int or pair of int
    strides : int or pair of int, default 1
    padding : {"valid", "same"}, default "valid"
        "same" pads the edges, so that only the strides shrink the output.
    activation, use_bias, kernel_initializer, kernel_regularizer, name, trainable, input_shape
        As for `Dense`.

    Examples
    --------
    >>> from port import nn
    >>> nn.Sequential([nn.Input((8, 8, 1)), nn.Conv2D(4, 3, padding="same")])[0].output_shape
    (8, 8, 4)
    """

    rank = 2


@dataclass(eq=False)
class _MaxPooling(Layer):
    pool_size: Any = 2
    strides: Any = None  # by default, the pool's size
    padding: str = "valid"

    rank: ClassVar[int]
    commutes_with_relu = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.pool_size = per_axis("pool_size", self.pool_size, self.rank)
        self.strides = per_axis("strides", self.pool_size if self.strides is None else self.strides, self.rank)
        is_padded(self.padding)

    def build(self, shape: Shape, rng: np.random.Generator, dtype: np.dtype) -> Shape:
        self._windows = Windows(type(self).__name__, shape, self.pool_size, self.strides, self.padding)
        return (*self._windows.counts, shape[-1])

    def forward(self, x: Array, rng: Rng) -> tuple[Array, Any]:
        planes = self._windows.padded_planes(x, -np.inf)
        cells = np.stack([planes[cell] for cell in self._windows.cells])
        largest = cells.max(axis=0)
        return as_examples(largest), None if rng is None else cells == largest

    def backward(self, kept: Array, gradient: Array, onward: bool) -> Array:
        windows, unclaimed = self._windows, as_planes(gradient)
        planes = np.zeros((*windows.padded, len(gradient)), gradient.dtype)
        for cell, is_largest in zip(windows.cells, kept, strict=True):
            share = unclaimed * is_largest
            unclaimed -= share  # so that, of equal cells, only the first gets it
            planes[cell] = planes[cell] + share if windows.overlap else share
        return as_examples(planes[windows.inside])


class MaxPooling1D(_MaxPooling):
    """The largest value in each window, for examples of shape (steps, channels).

    Parameters
    ----------
    pool_size : int, default 2
    strides : int, optional
        By default, `pool_size`.
    padding : {"valid", "same"}, default "valid"
        "same" pads the edges, so that only the strides shrink the output.
    name, trainable, input_shape
        As for `Dense`.

    Examples
    --------
    >>> from port import nn
    >>> nn.Sequential([nn.Input((10, 3)), nn.MaxPooling1D()])[0].output_shape
    (5, 3)
    """

    rank = 1


class MaxPooling2D(_MaxPooling):
    """The largest value in each window, for examples of shape (height, width, channels).

    Parameters
    ----------
    pool_size : int or pair of int, default 2
    strides : int or pair of int, optional
        By default, `pool_size`.
    padding : {"valid", "same"}, default "valid"
        "same" pads the edges, so that only the strides shrink the output.
    name, trainable, input_shape
        As for `Dense`.

    Examples
    --------
    >>> from port import nn
    >>> nn.Sequential([nn.Input((8, 8, 3)), nn.MaxPooling2D()])[0].output_shape
    (4, 4, 3)
    """

    rank = 2
