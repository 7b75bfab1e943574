"""Convolution, as one matrix product over all the windows."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from port.errors import whole_number
from port.nn.layers import Weighted
from port.nn.operation import Array, Rng, Shape
from port.nn.windows import Windows, is_padded, per_axis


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
        windows = self._windows
        rows = windows.as_rows(windows.pad(x, 0))
        sums = rows.dot(self.weights[0].reshape(-1, self.filters))
        if self.use_bias:  # a whole example at a time, since NumPy is slow along short rows
            examples = sums.reshape(len(x), -1)
            examples += np.tile(self.weights[1], examples.shape[1] // self.filters)
        return sums.reshape(len(x), *windows.counts, self.filters), rows

    def backward(self, kept: Array, gradient: Array, onward: bool) -> Array | None:
        windows, flat = self._windows, gradient.reshape(-1, self.filters)
        self._store_gradients(kept, flat)
        if not onward:
            return None
        padded = np.zeros((len(gradient), *windows.padded), gradient.dtype)
        for cell, weights in zip(
            windows.cells, self.weights[0].reshape(len(windows.cells), -1, self.filters), strict=True
        ):
            padded[cell] += flat.dot(weights.T).reshape(*gradient.shape[:-1], -1)
        return padded[windows.inside]


class Conv1D(_Convolution):
    """`filters` kernels slid along examples of shape (steps, channels). `padding` is "valid" or "same"."""

    rank = 1


class Conv2D(_Convolution):
    """`filters` kernels slid over examples of shape (height, width, channels). `padding` is "valid" or "same"."""

    rank = 2
