"""Convolution, as one matrix product over all the windows."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from port._base.errors import whole_number
from port.nn.layers import Weighted
from port.nn.operation import Array, Rng, Shape
from port.nn.windows import Windows, as_examples, as_planes, is_padded, per_axis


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
