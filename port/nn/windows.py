"""The geometry of a window that slides over examples of one or two dimensions.

Users' examples have the shape (examples, ..., channels). Convolution and pooling work on *planes*, of the shape
(channels, ..., examples), where one place in all the examples lies together in memory. NumPy is several times as fast
along those runs as along a few channels. Between such layers an array keeps that order in memory, so nothing is copied.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from port._base.errors import whole_number
from port.nn.arguments import one_of
from port.nn.operation import Array, Shape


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
