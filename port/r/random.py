"""R's default random number generator: Mersenne Twister, inversion for normals, rejection for `sample`."""

import os
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from port.errors import whole_number
from port.r.normal import normal_quantile

MAX_SEED = 2**31 - 1
MAX_DRAWS = 1_000_000_000
MAX_POPULATION = 4_500_000_000_000_000  # R's own limit

_SMALLEST_UNIFORM = 0.5 / (2**32 - 1)
_REDRAW_ABOVE = 10_000_000  # from a larger population, R draws again on a duplicate instead of keeping a pool


class Random:
    """The stream of random numbers that R gives after `set.seed(seed)`. With no seed, a fresh one."""

    def __init__(self, seed: int | None = None) -> None:
        if seed is None:
            seed = int.from_bytes(os.urandom(4)) >> 1
        self.seed = whole_number("seed", seed, least=-MAX_SEED, most=MAX_SEED)
        scrambled = [self.seed % 2**32]
        for _ in range(675):
            scrambled.append((69069 * scrambled[-1] + 1) % 2**32)
        key = np.array(scrambled[-624:], np.uint32)
        self._twister = np.random.MT19937(0)
        self._twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}

    def runif(self, n: int, min: ArrayLike = 0, max: ArrayLike = 1) -> np.ndarray:
        """`n` uniform numbers between `min` and `max`."""
        n = _count("n", n)
        low = _recycled("min", min, n)
        return _spread(self._uniform, n, low, _recycled("max", max, n) - low, "max is below min")

    def rnorm(self, n: int, mean: ArrayLike = 0, sd: ArrayLike = 1) -> np.ndarray:
        """`n` normal numbers."""
        n = _count("n", n)
        return _spread(self._normal, n, _recycled("mean", mean, n), _recycled("sd", sd, n), "sd is negative")

    def sample(self, x: Any, size: float | None = None, replace: bool = False) -> np.ndarray:
        """`size` of the items in `x`, or of the numbers 1 to `x`. With no size, as many as there are."""
        items = None if isinstance(x, Real) else np.asarray(list(x) if isinstance(x, range | tuple) else x)
        if items is not None and items.ndim != 1:
            raise ValueError(f"x has {items.ndim} dimensions. Pass a count, or a flat list of the items to draw from.")
        n = whole_number("x", x, most=MAX_POPULATION) if items is None else len(items)
        size = _count("size", n if size is None else size)
        if size > n and (n == 0 or not replace):
            raise ValueError(f"Cannot draw {size:,} from {n:,} items. Lower size, or pass replace=True.")
        if size == 0:
            positions = np.empty(0, np.int64)
        elif replace:
            positions = self._below(n, size)
        elif n > _REDRAW_ABOVE and size <= n / 2:
            positions = self._distinct_below(n, size)
        else:
            positions = _empty_pool(n, self._below_shrinking(n, size))
        return positions + 1 if items is None else items[positions]

    def _uniform(self, n: int) -> np.ndarray:
        unit = self._twister.random_raw(n).view(np.int64) * 2.0**-32
        return np.maximum(unit, _SMALLEST_UNIFORM, out=unit)

    def _normal(self, n: int) -> np.ndarray:
        unit = self._uniform(2 * n)
        return normal_quantile((np.floor(2**27 * unit[::2]) + unit[1::2]) / 2**27)

    # Each method below draws only as many candidates as it still needs results, so it never takes from the stream
    # a number that R would have left.

    def _candidates(self, n: int, count: int) -> np.ndarray:
        """Numbers below the first power of two from `n` up, each made of 16-bit pieces."""
        bits = (n - 1).bit_length()
        pieces = (self._twister.random_raw(count * (bits // 16 + 1)).view(np.int64) >> 16).reshape(count, -1)
        joined = pieces[:, 0]
        for piece in pieces.T[1:]:
            joined = joined << 16 | piece
        return joined & (2**bits - 1)

    def _below(self, n: int, size: int) -> np.ndarray:
        found = []
        while size:
            candidates = self._candidates(n, size)
            found.append(candidates[candidates < n])
            size -= len(found[-1])
        return np.concatenate(found)

    def _distinct_below(self, n: int, size: int) -> np.ndarray:
        found: dict[int, None] = {}
        while len(found) < size:
            found |= dict.fromkeys(self._below(n, size - len(found)).tolist())
        return np.array(list(found))

    def _below_shrinking(self, n: int, size: int) -> np.ndarray:
        """A number below n, one below n - 1, and so on."""
        found = []
        while size:
            with_same_bits = n - 2 ** (n - 1).bit_length() // 2
            candidates = self._candidates(n, min(size, with_same_bits, 2**15))
            accepted: list[int] = []
            # A candidate's fate hangs on how many were accepted before it only when it lies near n.
            sure = candidates <= n - len(candidates)
            doubtful = np.flatnonzero(~sure & (candidates < n))
            margins = n - candidates[doubtful] - np.cumsum(sure)[doubtful]
            for position, margin in zip(doubtful.tolist(), margins.tolist(), strict=True):
                if margin > len(accepted):
                    accepted.append(position)
            sure[accepted] = True
            found.append(candidates[sure])
            n, size = n - len(found[-1]), size - len(found[-1])
        return np.concatenate(found)


Seed = int | Random | None


def as_random(seed: Seed) -> Random:
    """A `Random` carries on its stream, as consecutive calls in R do; a number starts one."""
    return seed if isinstance(seed, Random) else Random(seed)


def _count(name: str, value: Any) -> int:
    """R drops a fraction, as in the usual sample(n, 0.75 * n)."""
    return whole_number(name, value // 1 if isinstance(value, float) else value, least=0, most=MAX_DRAWS)


def _recycled(name: str, value: Any, n: int) -> Any:
    """A number as it is; a vector repeated to length n, as R does."""
    if type(value) is int:
        return value
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or array.size == 0 or not np.isfinite(array).all():
        raise ValueError(f"{name} is {value!r}. Pass a finite number.")
    return float(array) if array.ndim == 0 else np.resize(array.astype(np.float64), n)


def _spread(draw: Any, n: int, origin: Any, width: Any, fault: str) -> np.ndarray:
    """origin + width * draw(n), where a width of zero takes nothing from the stream."""
    one_width = not isinstance(width, np.ndarray)
    if width < 0 if one_width else (width < 0).any():
        raise ValueError(f"{fault}. Check the order of the arguments.")
    if one_width and width:
        values = draw(n)
    else:
        values, drawn = np.zeros(n), np.broadcast_to(width != 0, n)
        values[drawn] = draw(int(drawn.sum()))
    if not (one_width and width == 1):
        values *= width
    if isinstance(origin, np.ndarray) or origin:
        values += origin
    return values


def _empty_pool(n: int, slots: np.ndarray) -> np.ndarray:
    """What comes out of a pool of 0 to n - 1, when each step takes a slot's item and moves the last item into it."""
    size = len(slots)
    steps = np.arange(size)
    keys = np.sort(slots * size + steps)
    slot, step = np.divmod(keys, size)
    repeated = np.flatnonzero(slot[1:] == slot[:-1])
    # Step s moves the item in slot n - 1 - s: that slot's own, or the one moved there by the slot's last visitor.
    last_visits = np.flatnonzero(np.append(slot[1:] != slot[:-1], True) & (slot >= n - size))
    first_mover = steps
    first_mover[n - 1 - slot[last_visits]] = step[last_visits]
    while not np.array_equal(further := first_mover[first_mover], first_mover):
        first_mover = further
    # A slot's first visitor finds the slot's own item; a later one finds what the visitor before moved there.
    items = slots.copy()
    items[step[repeated + 1]] = n - 1 - first_mover[step[repeated]]
    return items
