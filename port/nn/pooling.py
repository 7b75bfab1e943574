"""Max pooling."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from port.nn.layers import Layer
from port.nn.operation import Array, Rng, Shape
from port.nn.windows import Windows, as_examples, as_planes, is_padded, per_axis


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
