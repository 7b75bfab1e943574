"""R's draws as running/drawn.R kept them, in one queue for each of its functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from port.parity.lending.distributions import DISTRIBUTIONS
from port.r.rds import RObject

Span = tuple[int, int]  # of calls, by their positions among all that R kept


@dataclass(frozen=True)
class Ragged:
    """Some numbers for each call."""

    numbers: np.ndarray
    sizes: np.ndarray

    @cached_property
    def ends(self) -> np.ndarray:
        return np.cumsum(self.sizes)

    def __getitem__(self, call: int) -> np.ndarray:
        return self.numbers[self.ends[call] - self.sizes[call] : self.ends[call]]

    def of_calls(self, calls: np.ndarray) -> "Ragged":
        sizes, starts = self.sizes[calls], self.ends[calls] - self.sizes[calls]
        if calls[-1] - calls[0] == len(calls) - 1:
            return Ragged(self.numbers[starts[0] : self.ends[calls[-1]]], sizes)
        return Ragged(self.numbers[np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())], sizes)

    def recycled(self, counts: np.ndarray) -> Any:
        """One number for each draw, as R recycles a parameter; or just one, if all are the same."""
        if not len(self.numbers) or (self.numbers == self.numbers[0]).all():
            return self.numbers[0] if len(self.numbers) else np.nan
        if (self.sizes == 1).all():
            return np.repeat(self.numbers, counts)
        return np.concatenate([np.resize(self[call], count) for call, count in enumerate(counts)])


@dataclass(frozen=True)
class Calls:
    """Calls of R's functions that draw."""

    numbers: np.ndarray  # their positions among all that R kept
    values: Ragged
    first: Ragged  # its two parameters
    second: Ragged
    rows: np.ndarray  # of the matrix that each filled: negative if by row, and 0 for none

    def some(self, calls: np.ndarray) -> "Calls":
        values, first, second = (part.of_calls(calls) for part in (self.values, self.first, self.second))
        return Calls(self.numbers[calls], values, first, second, self.rows[calls])


def _joined(parts: list[Calls]) -> Calls:
    def ragged(pieces: list[Ragged]) -> Ragged:
        return Ragged(np.concatenate([it.numbers for it in pieces]), np.concatenate([it.sizes for it in pieces]))

    if len(parts) == 1:
        return parts[0]
    return Calls(
        np.concatenate([part.numbers for part in parts]),
        ragged([part.values for part in parts]),
        ragged([part.first for part in parts]),
        ragged([part.second for part in parts]),
        np.concatenate([part.rows for part in parts]),
    )


class DrawLog:
    """All that R kept. `read` gives a block by its position, and `ends` counts the calls up to each one's end."""

    def __init__(self, read: Callable[[int], RObject], ends: Sequence[float]) -> None:
        self._read, self._ends = read, ends
        self._block = lru_cache(maxsize=2)(self._read_block)

    def within(self, spans: Sequence[Span]) -> dict[str, Calls]:
        found: dict[str, list[Calls]] = {}
        for position, end in enumerate(self._ends):
            start = int(self._ends[position - 1]) if position else 0
            pieces = [np.arange(max(first, start), min(last, end), dtype=int) - start for first, last in spans]
            chosen = np.unique(np.concatenate(pieces)) if pieces else np.empty(0, int)
            if len(chosen):
                functions, codes, calls = self._block(position, start)
                for code in np.unique(codes[chosen]):
                    found.setdefault(functions[code - 1], []).append(calls.some(chosen[codes[chosen] == code]))
        return {function: _joined(parts) for function, parts in found.items()}

    def _read_block(self, position: int, start: int) -> tuple[list[str], np.ndarray, Calls]:
        block = self._read(position)
        values, first, second = (
            Ragged(block[name]["numbers"].numbers(), block[name]["sizes"].integers())
            for name in ("values", "first", "second")
        )
        codes = block["functions"].integers()
        calls = Calls(start + np.arange(len(codes)), values, first, second, block["rows"].integers())
        return block["functions"].attr("levels").strings(), codes, calls


class Queue:
    """The draws of one function, which are lent in order."""

    def __init__(self, function: str, calls: Calls) -> None:
        self.function, self.calls, self.distribution = function, calls, DISTRIBUTIONS[function]
        self.size = len(calls.values.numbers)
        self.asked = 0  # which may be more than there are

    @cached_property
    def values(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            values = self.distribution.to_numpy(self.calls.values.numbers)
        return values.astype(np.int64) if self.distribution.is_whole and not np.isnan(values).any() else values

    @cached_property
    def parameters(self) -> list[np.ndarray]:
        """The location, the scale and any shapes of each draw."""
        counts = self.calls.values.sizes
        has_second = len(self.distribution.r_parameters) == 2
        given = self.calls.first.recycled(counts), self.calls.second.recycled(counts) if has_second else None
        return [np.broadcast_to(np.asarray(each, float), self.size) for each in self.distribution.convert(*given)]

    def call_at(self, position: int) -> int:
        return int(np.searchsorted(self.calls.values.ends, position, "right"))

    def calls_from(self, start: int) -> range:
        """Those whose draws have been asked for since `start`."""
        return range(self.call_at(start), self.call_at(self.asked - 1) + 1)

    def ends_a_call(self, position: int) -> bool:
        return position <= self.size and self.calls.values.ends[self.call_at(position - 1)] == position

    def order(self, shape: tuple[int, ...], start: int) -> Any:
        """NumPy's name for the order in which R arranged these draws: "F" is by column, and "C" by row."""
        if len(shape) < 2 or not all(shape):
            return "C"
        first, last = self.call_at(start), self.call_at(start + int(np.prod(shape)) - 1)
        rows, call_size = self.calls.rows[last], self.calls.values.sizes[first]
        if first == last:
            is_transposed = rows and shape[0] != abs(rows) == shape[-1]
            return "C" if (rows < 0) != bool(is_transposed) else "F"
        is_column = call_size == shape[0] and (call_size != shape[-1] or rows > 0)
        return "F" if is_column else "C"
