"""Starting weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from port.nn.arguments import number, one_of
from port.nn.operation import Array, Shape

Initializer = Callable[[Shape, np.random.Generator], Array]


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
