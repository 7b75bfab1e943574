"""The steps that a network is run as, and the two passes over them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

Array = np.ndarray
Shape = tuple[int, ...]
Rng = np.random.Generator | None  # a generator while training, and None while predicting


class Operation(Protocol):
    def forward(self, x: Array, rng: Rng) -> tuple[Array, Any]:
        """The output, and whatever `backward` will need."""

    def backward(self, kept: Any, gradient: Array, onward: bool) -> Any:
        """Store the gradients of any weights and, if `onward`, return the input's. It may overwrite `gradient`."""


def run_forward(operations: Sequence[Operation], x: Array, rng: Rng) -> tuple[Array, list[Any]]:
    trail = []
    for operation in operations:
        x, kept = operation.forward(x, rng)
        trail.append(kept)
    return x, trail


def run_backward(
    operations: Sequence[Operation], trail: list[Any], gradient: Array, onward: bool, first: int = 0
) -> Any:
    """Carry the gradient back as far as the operation at `first`, and past it only if `onward`."""
    for position in range(len(operations) - 1, first, -1):
        gradient = operations[position].backward(trail[position], gradient, True)
    return operations[first].backward(trail[first], gradient, onward)


@lru_cache(maxsize=32)
def filled(value: float, shape: Shape, dtype: np.dtype) -> Array:
    """A constant array. NumPy's `maximum` is five times as fast with one as with a scalar, and BLAS sums with one."""
    array = np.zeros(shape, dtype) if value == 0 else np.full(shape, value, dtype)
    array.flags.writeable = False
    return array
