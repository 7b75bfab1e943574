"""R's default random number generator: Mersenne Twister, inversion for normals, rejection for `sample`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from port._base.errors import explaining_memory, whole_number

MAX_SEED = 2**31 - 1
MAX_DRAWS = 1_000_000_000
MAX_POPULATION = 4_500_000_000_000_000  # R's own limit

_KEY_LENGTH = 624
# R makes the key by repeating s = 69069 * s + 1, modulo 2**32. After each step, s is factor * seed + term.
_SEED_FACTORS = np.full(675, 69069).cumprod(dtype=np.uint32)
_SEED_TERMS = np.insert(_SEED_FACTORS[:-1], 0, 1).cumsum(dtype=np.uint32)
_KIND_CODES = {"Rejection": 10403, "Rounding": 403}  # the first number of .Random.seed, for each sample_kind
_SMALLEST_UNIFORM = 0.5 / (2**32 - 1)
_REDRAW_ABOVE = 10_000_000  # from a larger population, R draws again on a duplicate instead of keeping a pool

_drawn_from: ContextVar["set[Random] | None"] = ContextVar("drawn_from", default=None)


class Random:
    """The stream of random numbers that R gives after `set.seed(seed)`.

    Parameters
    ----------
    seed : int or Random, optional
        The number given to `set.seed`, or a stream to carry on and share. By default the stream is a fresh one.
    sample_kind : {"Rejection", "Rounding"}, default "Rejection"
        How `sample` draws. "Rounding" repeats scripts that were run before R 3.6.

    Examples
    --------
    >>> from port import r
    >>> r.Random(42).sample(10).tolist()
    [1, 5, 10, 8, 2, 4, 6, 9, 7, 3]
    """

    def __init__(self, seed: "Seed" = None, *, sample_kind: str = "Rejection") -> None:
        if sample_kind not in _KIND_CODES:
            raise ValueError(f"sample_kind is {sample_kind!r}. Pass 'Rejection', or 'Rounding' for R before 3.6.")
        self.sample_kind: str = seed.sample_kind if isinstance(seed, Random) else sample_kind
        self._twister: np.random.MT19937 = seed._twister if isinstance(seed, Random) else np.random.MT19937(0)
        if not isinstance(seed, Random):
            self.set_seed(seed)

    def set_seed(self, seed: int | None) -> None:
        """Start the stream again from `seed`, as a later `set.seed` in a script does."""
        self.seed = seed_number(seed)
        key = _SEED_FACTORS * np.uint32(self.seed % 2**32) + _SEED_TERMS
        self._move_to(key[-_KEY_LENGTH:], _KEY_LENGTH)

    @classmethod
    def from_state(cls, state: ArrayLike) -> "Random":
        """The stream from the point that R has reached.

        Parameters
        ----------
        state : array of int
            R's `.Random.seed`, for its default generator.

        Returns
        -------
        Random

        Examples
        --------
        >>> from port import r
        >>> rng = r.Random(1)
        >>> copy = r.Random.from_state(rng.state)
        >>> bool(copy.runif(1) == rng.runif(1))
        True
        """
        numbers = np.asarray(state, np.int64)
        kinds = {code: kind for kind, code in _KIND_CODES.items()}
        if numbers.shape != (_KEY_LENGTH + 2,) or numbers[0] not in kinds or not 0 <= numbers[1] <= _KEY_LENGTH:
            raise ValueError(
                "This is not the state of R's default generator, the only one that nnport repeats. "
                "Use RNGkind('Mersenne-Twister', 'Inversion') in R."
            )
        random = cls(0, sample_kind=kinds[numbers[0]])
        random._move_to(numbers[2:].astype(np.uint32), int(numbers[1]))
        return random

    @property
    def state(self) -> np.ndarray:
        """What R's `.Random.seed` holds at this point of the stream."""
        twister = self._twister.state["state"]
        head = np.array([_KIND_CODES[self.sample_kind], twister["pos"]], np.int32)
        return np.concatenate([head, twister["key"].view(np.int32)])

    @explaining_memory
    def runif(self, n: int, min: ArrayLike = 0, max: ArrayLike = 1) -> np.ndarray:
        """Uniform numbers, as R's `runif` draws them.

        Parameters
        ----------
        n : int
            How many to draw.
        min, max : float or array, default 0 and 1
            The limits. An array is recycled.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> from port import r
        >>> r.Random(42).runif(2).round(4).tolist()
        [0.9148, 0.9371]
        """
        n = _count("n", n)
        low = _recycled("min", min, n)
        return _spread(self._uniform, n, low, _recycled("max", max, n) - low, "max is below min")

    @explaining_memory
    def rnorm(self, n: int, mean: ArrayLike = 0, sd: ArrayLike = 1) -> np.ndarray:
        """Normal numbers, as R's `rnorm` draws them.

        Parameters
        ----------
        n : int
            How many to draw.
        mean, sd : float or array, default 0 and 1
            The mean and the standard deviation. An array is recycled.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> from port import r
        >>> r.Random(42).rnorm(2).round(4).tolist()
        [1.371, -0.5647]
        """
        n = _count("n", n)
        return _spread(self._normal, n, _recycled("mean", mean, n), _recycled("sd", sd, n), "sd is negative")

    @explaining_memory
    def sample(
        self, x: Any, size: float | None = None, replace: bool = False, prob: ArrayLike | None = None
    ) -> np.ndarray:
        """A random sample, as R's `sample` draws it.

        Parameters
        ----------
        x : int or sequence
            The items to draw from. A number stands for 1 to `x`, as in R: subtract 1 to use the result as positions.
        size : number, optional
            How many to draw; a fraction is dropped. By default, as many as there are items.
        replace : bool, default False
            Whether an item can be drawn more than once.
        prob : array, optional
            A weight for each item. The weights need not add up to 1.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> from port import r
        >>> r.Random(1).sample(2, 10, replace=True, prob=[0.7, 0.3]).tolist()
        [1, 1, 1, 2, 1, 2, 2, 1, 1, 1]
        """
        items = None if isinstance(x, Real) else np.asarray(list(x) if isinstance(x, range | tuple) else x)
        if items is not None and items.ndim != 1:
            raise ValueError(f"x has {items.ndim} dimensions. Pass a count, or a flat list of the items to draw from.")
        n = whole_number("x", x, most=MAX_POPULATION) if items is None else len(items)
        size = _count("size", n if size is None else size)
        if size > n and (n == 0 or not replace):
            raise ValueError(f"Cannot draw {size:,} from {n:,} items. Lower size, or pass replace=True.")
        if prob is not None:
            positions = self._weighted(_shares(prob, n, 1 if replace else size), size, replace)
        elif size == 0:
            positions = np.empty(0, np.int64)
        elif replace:
            positions = self._below(n, size)
        elif n > _REDRAW_ABOVE and size <= n / 2:
            positions = self._distinct_below(n, size)
        else:
            positions = _empty_pool(n, self._below_shrinking(n, size))
        return positions + 1 if items is None else items[positions]

    def _move_to(self, key: np.ndarray, position: int) -> None:
        self._twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": position}}

    def _raw(self, n: int) -> np.ndarray:
        if (streams := _drawn_from.get()) is not None:
            streams.add(self)
        return self._twister.random_raw(n)

    def _uniform(self, n: int) -> np.ndarray:
        unit = self._raw(n).view(np.int64) * 2.0**-32
        return np.maximum(unit, _SMALLEST_UNIFORM, out=unit)

    def _normal(self, n: int) -> np.ndarray:
        from statistics import NormalDist

        quantiles = map(NormalDist().inv_cdf, self._fine_uniform(n, 27).tolist())
        return np.fromiter(quantiles, np.float64, n)

    def _fine_uniform(self, n: int, bits: int) -> np.ndarray:
        """Each from two draws: the first gives the leading `bits`, and the second the rest."""
        unit = self._uniform(2 * n)
        return (np.floor(2**bits * unit[::2]) + unit[1::2]) / 2**bits

    def _weighted(self, shares: np.ndarray, size: int, replace: bool) -> np.ndarray:
        if not replace:
            return _weighted_without_replacement(shares, self._uniform(size))
        if not _takes_aliases(shares):
            return _weighted_with_replacement(shares, self._uniform(size))
        n = len(shares)
        if self.sample_kind == "Rounding":
            slots, places = np.divmod(n * self._uniform(size), 1)
        else:  # a slot may take several numbers from the stream, so the draws go one at a time
            draws = [(self._below(n, 1)[0], self._uniform(1)[0]) for _ in range(size)]
            slots, places = np.reshape(draws, (size, 2)).T
        return _weighted_by_alias(shares, slots.astype(np.int64), places)

    # Each method below draws only as many candidates as it still needs results, so it never takes from the stream
    # a number that R would have left.

    def _candidates(self, n: int, count: int) -> np.ndarray:
        """Numbers below the first power of two from `n` up, each made of 16-bit pieces."""
        bits = (n - 1).bit_length()
        pieces = (self._raw(count * (bits // 16 + 1)).view(np.int64) >> 16).reshape(count, -1)
        joined = pieces[:, 0]
        for piece in pieces.T[1:]:
            joined = joined << 16 | piece
        return joined & (2**bits - 1)

    def _below(self, n: int, size: int) -> np.ndarray:
        if self.sample_kind == "Rounding":
            unit = self._fine_uniform(size, 25) if n > 2**31 - 1 else self._uniform(size)
            return (n * unit).astype(np.int64)
        drawn = []
        while size:
            candidates = self._candidates(n, size)
            drawn.append(candidates[candidates < n])
            size -= len(drawn[-1])
        return np.concatenate(drawn)

    def _distinct_below(self, n: int, size: int) -> np.ndarray:
        drawn: dict[int, None] = {}
        while len(drawn) < size:
            drawn |= dict.fromkeys(self._below(n, size - len(drawn)).tolist())
        return np.array(list(drawn))

    def _below_shrinking(self, n: int, size: int) -> np.ndarray:
        """A number below n, one below n - 1, and so on."""
        if self.sample_kind == "Rounding":
            return ((n - np.arange(size)) * self._uniform(size)).astype(np.int64)
        drawn = []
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
            drawn.append(candidates[sure])
            n, size = n - len(drawn[-1]), size - len(drawn[-1])
        return np.concatenate(drawn)


Seed = int | Random | None


@contextmanager
def streams_drawn_from() -> Iterator[set[Random]]:
    """Collect the streams that this thread draws from."""
    streams: set[Random] = set()
    token = _drawn_from.set(streams)
    try:
        yield streams
    finally:
        _drawn_from.reset(token)


def as_random(seed: Seed) -> Random:
    """A `Random` carries on its stream, as consecutive calls in R do; a number starts one."""
    return seed if isinstance(seed, Random) else Random(seed)


def seed_number(seed: Seed) -> int:
    """A seed for work that starts streams of its own: the number itself, one drawn from a `Random`, or a fresh one."""
    if isinstance(seed, Random):
        return int(seed.sample(MAX_SEED, 1)[0])
    if seed is None:
        return int.from_bytes(os.urandom(4)) >> 1
    return whole_number("seed", seed, least=-MAX_SEED, most=MAX_SEED)


def _shares(prob: ArrayLike, n: int, least_positive: int) -> np.ndarray:
    weights = np.asarray(prob)
    if weights.shape != (n,):
        raise ValueError(f"prob has shape {weights.shape}, for {n:,} items. Pass one weight for each item.")
    if weights.dtype.kind not in "biuf" or not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("prob has a weight that is negative, missing or not a number. Pass finite weights from 0 up.")
    if np.count_nonzero(weights) < max(least_positive, 1):
        raise ValueError("prob has too few weights above zero. Lower size, or give more items a weight.")
    return weights / np.cumsum(weights, dtype=np.float64)[-1]  # cumsum adds strictly in order, as R does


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


# `sample` with `prob`: from uniform numbers to positions. `shares` are weights that add up to 1.

# With replacement, R changes to Walker's method when more than this many items are reasonably likely (see ?sample).
_ALIAS_ABOVE = 200
_REASONABLY_LIKELY = 0.1  # of an equal share


def _takes_aliases(shares: np.ndarray) -> bool:
    return bool(np.count_nonzero(len(shares) * shares > _REASONABLY_LIKELY) > _ALIAS_ABOVE)


def _weighted_with_replacement(shares: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Invert the cumulative weights, largest weight first."""
    order = _largest_first(shares)
    return order[np.searchsorted(np.cumsum(shares[order])[:-1], uniform)]


def _weighted_without_replacement(shares: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Each draw inverts the cumulative weights of the items that are left."""
    order = _largest_first(shares)
    shares, share_left = shares[order], 1.0
    drawn = np.empty(len(uniform), np.int64)
    for step, number in enumerate(uniform.tolist()):
        rank = np.searchsorted(np.cumsum(shares)[:-1], share_left * number)
        drawn[step] = order[rank]
        share_left -= shares[rank]
        shares, order = np.delete(shares, rank), np.delete(order, rank)
    return drawn


def _largest_first(shares: np.ndarray) -> np.ndarray:
    """The items in descending order. Ties stand as a heapsort on a min-heap leaves them, which is not stable."""
    order = np.argsort(-shares)
    if np.diff(shares[order]).all():
        return order
    keys, heap = shares.tolist(), list(range(len(shares)))

    def sift_down(parent: int, end: int) -> None:
        item = heap[parent]
        while (child := 2 * parent + 1) < end:
            if child + 1 < end and keys[heap[child + 1]] < keys[heap[child]]:
                child += 1
            if keys[item] <= keys[heap[child]]:
                break
            heap[parent], parent = heap[child], child
        heap[parent] = item

    for parent in reversed(range(len(heap) // 2)):
        sift_down(parent, len(heap))
    for end in reversed(range(1, len(heap))):
        heap[0], heap[end] = heap[end], heap[0]
        sift_down(0, end)
    return np.array(heap)


def _weighted_by_alias(shares: np.ndarray, slots: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Walker's alias method (Ripley, Stochastic Simulation, 1987).

    Each item has a slot of equal width. One that is too light for its slot gives the rest to a heavy one, its alias.
    A draw is a slot, and a place from 0 to 1 within it.
    """
    count = len(shares)
    filled = (shares * count).tolist()
    light = [item for item in range(count) if filled[item] < 1]
    heavy = [item for item in range(count) if filled[item] >= 1]
    alias = np.arange(count)
    for item in light:  # which grows, as heavy items become light
        if not heavy:
            break
        donor = alias[item] = heavy[-1]
        filled[donor] += filled[item] - 1
        if filled[donor] < 1:
            light.append(heavy.pop())
    return np.where(places < np.array(filled)[slots], slots, alias[slots])
