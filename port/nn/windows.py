"""The geometry of a window that slides over examples of one or two dimensions, with channels last."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from port.errors import whole_number
from port.nn.arguments import one_of
from port.nn.operation import Array, Shape


def per_axis(name: str, value: int | Sequence[int], rank: int) -> Shape:
    sizes = tuple(value) if isinstance(value, Sequence) else (value,) * rank
    if len(sizes) != rank:
        raise ValueError(f"{name} is {value!r}. Pass one number, or {rank}.")
    return tuple(whole_number(name, size) for size in sizes)


def is_padded(padding: str) -> bool:
    return one_of("padding", padding, {"valid": False, "same": True})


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
        self.padded: Shape = (*(lengths + extra).tolist(), shape[-1])
        self.inside: Any = (
            slice(None),
            *(slice(pad // 2, pad // 2 + n) for pad, n in zip(extra, lengths, strict=True)),
        )
        # For each cell of the window, in the kernel's order: that cell of every window.
        self.cells: list[Any] = [
            (
                slice(None),
                *(slice(at, at + (n - 1) * step + 1, step) for at, n, step in zip(cell, counts, strides, strict=True)),
            )
            for cell in np.ndindex(size)
        ]
        self.overlap = any(step < length for step, length in zip(strides, size, strict=True))
        self._size, self._strides = size, strides

    def pad(self, x: Array, value: float) -> Array:
        if x.shape[1:] == self.padded:
            return x
        padded = np.full((len(x), *self.padded), value, x.dtype)
        padded[self.inside] = x
        return padded

    def as_rows(self, padded: Array) -> Array:
        """A row for each window of each example, holding its cells and their channels."""
        batch, *spatial, channel = padded.strides
        steps = [step * stride for step, stride in zip(self._strides, spatial, strict=True)]
        shape = (len(padded), *self.counts, *self._size, padded.shape[-1])
        view = np.lib.stride_tricks.as_strided(padded, shape, (batch, *steps, *spatial, channel), writeable=False)
        width = len(self.cells) * padded.shape[-1]
        if padded.shape[-1] > 1:
            return view.reshape(-1, width)
        # With one channel, a copy runs much faster along the image than along a window.
        places = len(self.counts) + 1
        return view.transpose(*range(places, view.ndim), *range(places)).reshape(width, -1).T
