"""When two numbers are the same."""

import math
from dataclasses import dataclass

import numpy as np

# Far above what rounding does to a well-conditioned sum, and far below what a slip in a formula does.
RTOL = 1e-9
ATOL = 1e-12
EXACT_WHOLE_NUMBERS = 2.0**53  # below this, a double holds every whole number

# In a fit, a number near zero is as exact as one that is this share of the largest beside it.
_NEAR_ZERO = 0.01
_TAIL = 1e-3  # below this, a number may be a tail probability, which is less exact the further out it lies

# Of the largest number in a long vector of both signs, what rounding leaves in those that cancel to nearly zero.
_CANCELLATION = 1e-14
_LONG = 1000

_BLOCK = 2**18  # cells at a time, so that large arrays need little more memory


@dataclass(frozen=True)
class Standard:
    """How close two values must be.

    A number may be off by `atol + rtol * abs(expected)`. A tolerance that is given is applied as given. A default one
    does not apply between two whole numbers.
    """

    rtol: float | None = None
    atol: float | None = None
    most_rows: float = math.inf  # at hand. A larger number among R's names is a label, and no row number.
    slack: float = 0.0  # the default relative tolerance of what comes from a fit
    exact_columns: tuple[str, ...] = ()  # of such a table, those that do not
    up_to: tuple[str, ...] = ()  # these three are from a user's rule
    only: tuple[str, ...] = ()
    positions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, tolerance in (("rtol", self.rtol), ("atol", self.atol)):
            if tolerance is not None and not (isinstance(tolerance, int | float) and 0 <= tolerance < math.inf):
                raise ValueError(f"{name} is {tolerance!r}. Pass a finite number, 0 or more.")


USUAL, EXACT = Standard(), Standard(0, 0)


@dataclass(frozen=True)
class TinyGaps:
    """The cells of one array that only the default absolute tolerance excuses."""

    array: int  # its position among those that were compared
    cells: np.ndarray  # flat positions
    yours: np.ndarray
    gaps: np.ndarray


class Closeness:
    """Judges arrays of numbers, one pair after another, and remembers how close they were.

    The gaps that the default `atol` excuses are kept in `tiny`.
    """

    def __init__(self, standard: Standard) -> None:
        self.standard, self._rtol, self._atol = standard, standard.rtol, standard.atol
        self._arrays = 0
        self.largest_error = 0.0  # relative, leaving out the cells that an absolute tolerance excuses
        self.tiny: list[TinyGaps] = []
        self.used_slack = 0.0  # the largest that a gap needed
        self.left_out: list[str] = []  # the parts that the other side lacks

    @property
    def largest_tiny_gap(self) -> float:
        return max((float(each.gaps.max()) for each in self.tiny), default=0.0)

    def remarks(self) -> list[str]:
        """What a reader should know of values that agree."""
        remarks = [f"within the tolerance of a fit, {self.used_slack:g}"] if self.used_slack else []
        if self.tiny:
            remarks.append(f"a gap of {self.largest_tiny_gap:.1g} was taken for rounding noise")
        return remarks + ([f"not compared: {', '.join(dict.fromkeys(self.left_out))}"] if self.left_out else [])

    def differing(self, expected: np.ndarray, yours: np.ndarray, slack: float | None = None) -> np.ndarray:
        """Which cells of two arrays of one shape differ."""
        result = np.zeros(expected.size, bool)
        all_expected, all_yours = expected.reshape(-1), yours.reshape(-1)
        slack = 0.0 if self._rtol is not None else self.standard.slack if slack is None else slack
        least = _NEAR_ZERO * np.abs(all_expected[np.isfinite(all_expected)]).max(initial=0) if slack else 0.0
        if not slack and self._rtol is self._atol is None and _is_long_and_centred(expected):
            slack, least = _CANCELLATION, float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        for start in range(0, expected.size, _BLOCK):
            first, second = all_expected[start : start + _BLOCK], all_yours[start : start + _BLOCK]
            cells = np.flatnonzero((first != second) & ((first == first) | (second == second)))
            if len(cells):
                with np.errstate(all="ignore"):
                    result[start + cells] = self._unequal(first[cells], second[cells], start + cells, slack, least)
        self._arrays += 1
        return result.reshape(expected.shape)

    def _unequal(
        self, expected: np.ndarray, yours: np.ndarray, cells: np.ndarray, slack: float, least: float
    ) -> np.ndarray:
        gaps, sizes = np.abs(yours - expected), np.abs(expected)
        are_whole = _is_exact_whole(expected) & _is_exact_whole(yours)
        relative = sizes * (np.where(are_whole, 0, RTOL) if self._rtol is None else self._rtol)
        if slack:
            tail = np.where((sizes > 0) & (sizes < _TAIL), -2 * np.log(sizes), 1)
            wider = np.where(are_whole, 0, slack * np.maximum(sizes * tail, least))
            if slack > RTOL and ((gaps > relative) & (gaps <= wider)).any():
                self.used_slack = max(self.used_slack, slack)
            relative = np.maximum(relative, wider)
        is_close = np.isfinite(gaps) & (gaps <= relative + (ATOL if self._atol is None else self._atol))
        needs_atol = is_close & (gaps > relative)
        if self._atol is None and needs_atol.any():
            self.tiny.append(TinyGaps(self._arrays, cells[needs_atol], yours[needs_atol], gaps[needs_atol]))
        errors = (gaps / sizes)[~needs_atol]
        self.largest_error = float(errors[np.isfinite(errors)].max(initial=self.largest_error))
        return ~is_close


def _is_long_and_centred(numbers: np.ndarray) -> bool:
    if numbers.ndim != 1 or len(numbers) < _LONG or np.iscomplexobj(numbers):
        return False
    return bool((numbers[:_LONG] < 0).any() and (numbers[:_LONG] > 0).any())


def _is_exact_whole(numbers: np.ndarray) -> np.ndarray:
    return (numbers == np.round(numbers)) & (np.abs(numbers) < EXACT_WHOLE_NUMBERS)
