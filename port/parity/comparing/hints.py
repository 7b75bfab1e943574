"""Hints for the classic slips of a translation. Each is given only when undoing the slip explains the numbers."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from port.parity.comparing.alignment import aligned, as_matrix, in_terms_of
from port.parity.comparing.closeness import ATOL, EXACT
from port.parity.comparing.differences import first_difference
from port.parity.comparing.values import Cells, Items, Value, comparable, label_text
from port.r.collation import sort_key

DDOF = "R's sd and var divide by n - 1: pass ddof=1."
BY_COLUMN = "R fills and reads a matrix by column, and NumPy by row: pass order='F'."
ROUNDING = "The gap is no more than rounding in the largest values at hand: consider a larger atol."
RANDOM_STREAM = "The two sides draw from a different random stream: draw from the r.Random as R does."

_EXPLAINED = 1e-9  # relative: what is left once a slip is undone
_SINGLE_PRECISION = 1e-5  # relative to the largest cell: what a few float32 operations lose
_ROUNDING = 1e-13  # relative to the largest value at hand: what cancellation leaves of it
_FEWEST_TO_SHOW_A_PATTERN = 3  # distinct values; fewer fit some factor or shift by chance
_PANDAS_SUMMARY = re.compile(r"\.(cum)?(sum|prod|mean|median|std|var|min|max)\(")
_ABOUT_POSITIONS = re.compile(
    r"\b(which|order|match|rank|seq|findInterval|max\.col|regexpr|arg[a-z]+|idxm..|index|find|where|\w*nonzero"
    r"|a?range|enumerate|searchsorted|digitize|codes)(\b|_)"
)


def find_hint(expected: Any, yours: Any, variables: Mapping[str, Any] | None = None, code: str = "") -> str | None:
    """One sentence on why two values differ, if they show a known cause.

    `variables` are the other values at hand, where a factor such as m is looked for. `code` is the source around.
    """
    expected, yours = comparable(expected), comparable(yours)
    if isinstance(expected, Cells) and isinstance(yours, Items) and yours.is_table:
        yours = as_matrix(aligned(expected, yours)[1])
    difference = first_difference(expected, yours, EXACT)
    if difference is None:
        return None
    if not (isinstance(expected, Cells) and isinstance(yours, Cells)):
        difference = first_difference(expected, yours) or difference
    at_hand = {name: comparable(value) for name, value in (variables or {}).items()}
    with np.errstate(all="ignore"):
        for expected_part, your_part in ((expected, yours), difference.parts):
            if isinstance(expected_part, Cells) and isinstance(your_part, Cells):
                your_part = in_terms_of(expected_part, your_part)
            evidence = _Evidence(expected_part, your_part, at_hand, code)
            is_about_numbers = evidence.numbers is not None and difference.reason not in ("names", "order", "levels")
            rules = _TEXT_RULES + _NUMBER_RULES if is_about_numbers else _TEXT_RULES
            hint = next(filter(None, (rule(evidence) for rule in rules)), None)
            if hint:
                return hint
    return None


def is_one_below(expected: Value, yours: Value) -> bool:
    """Whether both are whole numbers, and each of yours is one less: as positions from 0 are."""
    first, second = _numbers(expected), _numbers(yours)
    if first is None or second is None or first.size != second.size or not first.size:
        return False
    first, second = first.ravel(), second.ravel()
    return _is_whole(first) and np.array_equal(first - 1, second, equal_nan=True)


def is_rearranged(expected: Value, yours: Value) -> bool:
    """Whether yours has the same cells as a flat vector, a single number for all, or the transpose."""
    first, second = _numbers(expected), _numbers(yours)
    if first is None or second is None:
        return False
    if min(first.size, second.size) == 1:
        return _close(*np.broadcast_arrays(first.ravel(), second.ravel()))
    return _close(first, second) or _close(first, second.T)


def has_fractions(value: Value) -> bool:
    numbers = _numbers(value)
    return numbers is not None and not _is_whole(numbers)


def is_rescaled(expected: Value, yours: Value) -> bool:
    """Whether yours is the expected value times one number."""
    evidence = _Evidence(expected, yours, {}, "")
    with np.errstate(all="ignore"):
        return evidence.numbers is not None and evidence.factor is not None


@dataclass(frozen=True)
class _Evidence:
    expected: Value
    yours: Value
    variables: Mapping[str, Value]
    code: str

    @cached_property
    def numbers(self) -> tuple[np.ndarray, np.ndarray] | None:
        expected, yours = _numbers(self.expected), _numbers(self.yours)
        if expected is None or yours is None or not expected.size or not yours.size:
            return None
        return expected, yours

    @property
    def pair(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.numbers is not None
        return self.numbers

    @cached_property
    def ratios(self) -> np.ndarray:
        """Yours over expected in each cell that has a ratio. There are none if another cell differs."""
        expected, yours = map(np.squeeze, self.pair)
        if expected.shape != yours.shape:
            return np.empty(0)
        usable = np.isfinite(expected) & (np.abs(expected) > 1e-6 * _largest(expected))
        rest_is_alike = np.allclose(yours[~usable], expected[~usable], 0, 1e-3 * _largest(yours), equal_nan=True)
        return yours[usable] / expected[usable] if rest_is_alike else np.empty(0)

    @cached_property
    def factor(self) -> float | None:
        """The one number, other than 1 and 0, that turns the expected values into yours."""
        if not len(self.ratios):
            return None
        factor = float(np.median(self.ratios))
        explains = np.isfinite(factor) and _close(self.pair[0] * factor, self.pair[1])
        return factor if explains and factor != 0 and abs(factor - 1) > _EXPLAINED else None

    def arrays(self) -> Iterator[tuple[str, Cells]]:
        """Each vector or matrix at hand, under its own name: a1 for cache$a1."""
        waiting = list(self.variables.items())
        for name, value in waiting:  # which grows
            if isinstance(value, Cells):
                yield name, value
            elif isinstance(value, Items):
                names = map(label_text, value.names.labels) if value.names else [name] * len(value.values)
                waiting += zip(names, value.values, strict=True)

    @cached_property
    def sizes(self) -> set[int]:
        """The numbers that n may be."""
        sizes = set()
        for _, cells in self.arrays():
            sizes |= {*cells.values.shape, cells.values.size, int((~cells.missing).sum())}
        return sizes


def _order_of_text(evidence: _Evidence) -> str | None:
    for expected, yours in zip(_texts(evidence.expected), _texts(evidence.yours), strict=True):
        if not expected or not yours or expected == yours or sorted(expected) != sorted(yours):
            continue
        for descending in (False, True):
            by_letter, by_code = sorted(yours, key=sort_key, reverse=descending), sorted(yours, reverse=descending)
            if expected == by_letter and yours == by_code:
                return (
                    "Text is sorted differently: R sorts by the locale's alphabet (a, A, b), and Python puts capitals "
                    "first. Sort with key=port.r.collation.sort_key."
                )
            if expected == by_code and list(map(str.casefold, yours)) == list(map(str.casefold, by_letter)):
                return "Text is sorted differently: R here puts capitals first, as Python's plain sorted does."
            if len(expected) >= _FEWEST_TO_SHOW_A_PATTERN and expected in (by_letter, by_code):
                return "The same labels are in another order: the expected ones are sorted."
    return None


def _missing_values_left_out(evidence: _Evidence) -> str | None:
    expected, yours = evidence.expected, evidence.yours
    if not (isinstance(expected, Cells) and isinstance(yours, Cells)) or expected.values.size == yours.values.size:
        return None
    present = [Cells(side.values[~side.missing], side.kind) for side in (expected, yours)]
    if first_difference(present[0], present[1]):
        return None
    if yours.values.size > expected.values.size:
        return "The missing values (NA) are dropped on the expected side, and yours keeps them."
    return "The missing values (NA) are kept on the expected side, and yours drops them."


def _layout(evidence: _Evidence) -> str | None:
    expected, yours = evidence.pair
    if expected.size != yours.size or expected.size == 1:
        return None
    if expected.ndim == yours.ndim == 2 and expected.T.shape == yours.shape and _close(expected.T, yours):
        square = ", as when a matrix is filled by row instead of by column" if len(yours) == len(yours.T) else ""
        return f"Yours is the expected matrix transposed{square}."
    if _close(expected, yours):
        if expected.shape == yours.shape:
            return None
        return f"The cells agree, but the expected shape is {expected.shape}: reshape yours, or drop() it in R."
    matrices = (cells.values.shape for _, cells in evidence.arrays() if cells.values.size == expected.size)
    if expected.shape == yours.shape:
        for shape in {expected.shape, *matrices} - {(expected.size,)}:
            as_read = expected.ravel("F"), yours.ravel("C")
            if _close(*as_read) or (expected.ndim == 1 and _close(expected, yours.reshape(shape).ravel("F"))):
                return BY_COLUMN
            if _close(expected.ravel("C"), yours.ravel("F")):
                return "Yours is filled by column, and the expected matrix by row (byrow = TRUE in R)."
    return None


def _missing_values_skipped(evidence: _Evidence) -> str | None:
    expected, yours = map(np.squeeze, evidence.pair)
    gaps = {int(cells.missing.sum()) for _, cells in evidence.arrays() if cells.values.size > 1} - {0}
    if not gaps or expected.shape != yours.shape:
        return None
    expected_gaps, your_gaps = np.isnan(expected), np.isnan(yours)
    present = ~expected_gaps & ~your_gaps
    if _close(expected[present], yours[present]):
        if (your_gaps > expected_gaps).any() and not (expected_gaps > your_gaps).any():
            return (
                "R skips the missing values (NA) here, and yours keeps them: drop them, or use np.nanmean and the like."
            )
        if (expected_gaps > your_gaps).any() and not (your_gaps > expected_gaps).any():
            remedy = ": in pandas, pass skipna=False" if _PANDAS_SUMMARY.search(evidence.code) else ""
            return f"R keeps the missing values (NA) here, and yours skips or fills them{remedy}."
    if expected.size == 1:
        for _, cells in evidence.arrays():
            whole, present_count = cells.values.size, int((~cells.missing).sum())
            if present_count < whole and {expected.item(), yours.item()} == {whole, present_count}:
                return "One side counts the missing values (NA), and the other skips them."
    return None


def _positions(evidence: _Evidence) -> str | None:
    expected = evidence.pair[0]
    if not is_one_below(evidence.expected, evidence.yours) or np.nanmin(expected) < 1:
        return None
    if len(np.unique(expected)) >= _FEWEST_TO_SHOW_A_PATTERN or _ABOUT_POSITIONS.search(evidence.code):
        return "R counts positions from 1, and Python from 0: add 1."
    return None


def _sign(evidence: _Evidence) -> str | None:
    return "Yours has the wrong sign." if evidence.factor and _close(np.array(evidence.factor), np.array(-1)) else None


def _complement(evidence: _Evidence) -> str | None:
    expected, yours = evidence.pair
    if _is_whole(expected) or not ((expected >= 0) & (expected <= 1)).all() or not _close(1 - expected, yours):
        return None
    return "Yours is 1 minus the expected value, as with the other tail or class, or the wrong sign inside a sigmoid."


def _count_of_parameters(evidence: _Evidence) -> str | None:
    expected, yours = evidence.pair
    if re.search(r"\bAIC\(", evidence.code) and expected.shape == yours.shape and _close(expected - 2, yours):
        return "R's AIC of a linear model counts the variance as a parameter, and statsmodels' does not: add 2."
    return None


def _wald_interval(evidence: _Evidence) -> str | None:
    for fit in evidence.variables.values():
        if isinstance(fit, Items) and fit.fit and fit.fit.method == "iterative" and fit.fit.kind == "regression":
            estimates, (expected, yours) = _numbers(fit.values[0]), evidence.pair
            if estimates is not None and expected.shape == yours.shape == (len(estimates), 2):
                is_centred = (np.allclose(side.mean(axis=1), estimates, 1e-4) for side in (expected, yours))
                if tuple(is_centred) == (False, True):
                    return (
                        "R's confint profiles the likelihood. Yours is Wald's interval, which is confint.default in R."
                    )
    return None


def _divisor(evidence: _Evidence) -> str | None:
    """A variance is off by (n - 1) / n, and a standard deviation by its root. Each group may have its own n."""
    ratios = evidence.ratios
    if not len(ratios) or not (ratios > 0).all():
        return None
    if all(map(_is_whole, evidence.pair)) and not re.search(r"\b(var|sd|std|cov)\b", evidence.code):
        return None
    for power in (1, 2, -1, -2):
        n = 1 / (1 - ratios**power)
        whole = np.round(n)
        if not (whole.min() >= 2 and _close(1 - 1 / whole, ratios**power)):
            continue
        is_by_group = len(set(whole)) > 1 and whole.max() < min(max(evidence.sizes, default=0), 1000)
        if is_by_group or set(whole) <= evidence.sizes:
            if re.search(r"\b(var|sd|cov|scale)\(", evidence.code) and "ddof=1" not in evidence.code:
                return DDOF
            return "One side divides by n and the other by n - 1: R's sd and var use n - 1, as ddof=1 does."
    return None


def _constant_factor(evidence: _Evidence) -> str | None:
    factor = evidence.factor
    if factor is None:
        return None
    size, direction = (abs(factor), "large") if abs(factor) > 1 else (1 / abs(factor), "small")
    sign = ", with the wrong sign" if factor < 0 else ""
    for name, value in evidence.variables.items():
        number = _numbers(value)
        if number is not None and number.size == 1 and not _close(number, evidence.pair[0]):
            if _close(number, np.array(size)):
                return f"Yours is too {direction} by a constant factor of {name} ({size:.6g}){sign}."
            if _close(1 / number, np.array(size)):
                return f"Yours is too {direction} by a constant factor of 1 / {name} ({size:.6g}){sign}."
    is_a_size = round(size) in evidence.sizes and _close(np.array(size), np.array(round(size)))
    if is_a_size or len(np.unique(evidence.pair[0])) >= _FEWEST_TO_SHOW_A_PATTERN:
        return f"Yours is too {direction} by a constant factor of {size:.6g}{sign}."
    return None


def _activation(evidence: _Evidence) -> str | None:
    def tanh_from(sigmoid: np.ndarray) -> np.ndarray:
        return (2 * sigmoid - 1) / (sigmoid**2 + (1 - sigmoid) ** 2)

    expected, yours = evidence.pair
    if np.isin(expected, (-1, 0, 0.5, 1)).all():  # such values fit by chance
        return None
    if _close(tanh_from(expected), yours):
        return "Yours uses tanh where the sigmoid is expected."
    if _close(expected, tanh_from(yours)):
        return "Yours uses the sigmoid where tanh is expected."
    for name, cells in evidence.arrays():
        if cells.kind == "number" and cells.values.shape == expected.shape == yours.shape and expected.size > 1:
            output = cells.values
            if _close(expected * output, yours * (1 + output)):
                return f"Yours uses the sigmoid's derivative, {name} * (1 - {name}), where tanh's is expected."
            if _close(expected * (1 + output), yours * output):
                return f"Yours uses the derivative of tanh, 1 - {name}^2, where the sigmoid's is expected."
    return None


def _precision(evidence: _Evidence) -> str | None:
    expected, yours = map(np.squeeze, evidence.pair)
    if expected.shape != yours.shape:
        return None
    is_single = np.array_equal(yours, yours.astype(np.float32), equal_nan=True) and not _is_whole(yours)
    if is_single and np.allclose(yours, expected, 0, _SINGLE_PRECISION * _largest(expected), equal_nan=True):
        return "Yours has the precision of float32, and R computes in float64."
    return None


def _rounding(evidence: _Evidence) -> str | None:
    expected, yours = map(np.squeeze, evidence.pair)
    if expected.shape != yours.shape or evidence.factor is not None and expected.size > 1:
        return None
    largest = max([_largest(expected), *(_largest(c.values) for _, c in evidence.arrays() if c.kind == "number")])
    # A gap below the default atol differs only once it has been found not to be rounding.
    if _largest(yours - expected) > ATOL and np.allclose(yours, expected, 0, _ROUNDING * largest, equal_nan=True):
        return ROUNDING
    return None


_Rule = Callable[[_Evidence], str | None]
_TEXT_RULES: tuple[_Rule, ...] = (_order_of_text, _missing_values_left_out)
# The more particular rule comes first, since a wrong sign or divisor is also a constant factor.
_NUMBER_RULES: tuple[_Rule, ...] = (
    _layout,
    _missing_values_skipped,
    _positions,
    _sign,
    _complement,
    _count_of_parameters,
    _wald_interval,
    _precision,
    _divisor,
    _activation,
    _constant_factor,
    _rounding,
)


def _numbers(value: Value) -> np.ndarray | None:
    if isinstance(value, Cells) and value.kind in ("number", "logical") and not np.iscomplexobj(value.values):
        return value.values
    return None


def _texts(value: Value) -> list[list[str]]:
    """A value's cells of text, its levels and its names."""
    cells: list[str] = []
    levels, names = None, None
    if isinstance(value, Cells):
        cells = value.values[~value.missing].tolist() if value.kind == "text" else []
        levels, names = value.levels, value.names.get(0)
    elif isinstance(value, Items):
        names = value.row_names or value.names
    return [cells, levels or [], list(map(label_text, names.labels)) if names else []]


def _largest(values: np.ndarray) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def _is_whole(values: np.ndarray) -> bool:
    present = values[~np.isnan(values)]
    return bool(len(present) and np.isfinite(present).all() and (present == np.round(present)).all())


def _close(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two arrays agree, apart from axes of length one."""
    first, second = np.squeeze(first), np.squeeze(second)
    tolerance = _ROUNDING * _largest(first)
    return first.shape == second.shape and np.allclose(first, second, _EXPLAINED, tolerance, equal_nan=True)
