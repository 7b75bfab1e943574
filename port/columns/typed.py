"""Decide what a column of cells holds, and parse it as that, once. Codes and row numbers are not quantities."""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from port._base.errors import listing, notify
from port.columns import thresholds, units
from port.columns.dates import dates_of, holds_dates
from port.columns.levels import MISSING, distinct_cells, levels_of
from port.columns.numbers import Numbers, is_numeric, may_hold_numbers, numbers_of, parse_numbers
from port.columns.table import Column, fold, words_in

MAX_LEVELS = 50_000
NUMBER, DATE, CATEGORY = "number", "date", "category"


@dataclass(frozen=True, eq=False)
class TypedColumn:
    name: str
    kind: str  # NUMBER, DATE or CATEGORY
    values: np.ndarray  # numbers, or days since 1970, with NaN for a gap; or positions in `labels`, with -1 for a gap
    labels: list[Any] = field(default_factory=list)
    written: dict[str, Any] = field(default_factory=dict)  # how its cells were spelt, which settles later doubts
    left_out: str | None = None  # why a model has no use for it

    def take(self, rows: np.ndarray) -> "TypedColumn":
        return replace(self, values=self.values[rows])

    def codes(self) -> np.ndarray:
        """A number from 0 for each distinct value, and -1 for a gap."""
        return self.values if self.kind == CATEGORY else pd.factorize(self.values)[0]


def type_column(column: Column, kind: str | None = None, *, only_input: bool = False) -> TypedColumn:
    """The column as numbers, dates or a category. `kind` is the user's word, if they gave one."""
    if kind == NUMBER:
        return _numbers(column, parse_numbers(column))
    if kind == CATEGORY or column.is_factor:
        return _category(column, forced=kind == CATEGORY)
    if holds_dates(column):
        days, day_first = dates_of(column)
        return TypedColumn(column.name, DATE, days, written={"day_first": day_first}, left_out=_lack_of_variety(days))
    if holds_codes(column):
        return _category(column, reason="identifiers")
    if not may_hold_numbers(column):
        return _category(column)
    parsed = parse_numbers(column)
    if not is_numeric(column, parsed):
        is_measured = units.is_word(parsed.unit) and 0 < len(parsed.other_units) < thresholds.MIXED_UNITS
        if is_measured and len(np.unique(parsed.values)) > thresholds.FEW_VALUES:
            mixed = listing((unit or "none" for unit in (parsed.unit, *parsed.other_units)), 5)
            notify(f"Column {column.name!r} mixes the units {mixed}, so it is read as text. Convert it to one unit.")
        return _category(column)
    typed = _numbers(column, parsed)
    if parsed.unit == units.BARE and holds_decimal_codes(column, typed.values):
        return _category(column)
    if typed.left_out or parsed.unit != units.BARE or not are_whole(typed.values):
        return typed
    if is_named_as_identifier(column.name):
        return _category(column, reason="identifiers")
    if are_row_numbers(column.name, typed.values, only_input=only_input):
        return replace(typed, left_out="identifiers")
    return typed


def as_days(column: TypedColumn) -> np.ndarray | None:
    """Dates as days. So too years that are in order, and a program's numbers for dates if the name says so."""
    if column.kind == DATE:
        return column.values
    if column.kind == CATEGORY or np.isnan(column.values).all():
        return None
    least, most = np.nanmin(column.values), np.nanmax(column.values)
    first_year, last_year = thresholds.CALENDAR_YEARS
    if first_year <= least and most <= last_year and is_in_order(column.values):
        return (column.values - 1970) * 365.25
    is_named = any(word in thresholds.DATE_WORDS for word in words_in(column.name))
    for (low, high), in_a_day in thresholds.DATE_NUMBERS.items():
        if is_named and low <= least and most <= high:
            return column.values / in_a_day
    return None


def is_in_order(values: np.ndarray) -> bool:
    """Whether the values rise or fall from row to row, though they may start again, as for each country."""
    steps = np.diff(values[~np.isnan(values)])
    return bool(min(np.sum(steps < 0), np.sum(steps > 0)) < thresholds.BACKWARD_STEPS * np.count_nonzero(steps))


def unparsed(column: Column, reason: str) -> TypedColumn:
    """A column that is left out unread. Its distinct cells still show which rows belong together."""
    codes, cells = distinct_cells(column)
    return TypedColumn(column.name, CATEGORY, codes, cells, left_out=reason)


def _numbers(column: Column, parsed: Numbers) -> TypedColumn:
    values = numbers_of(column, parsed)
    written = {"unit": parsed.unit, "decimal_comma": parsed.dec == "," and not are_whole(values)}
    return TypedColumn(column.name, NUMBER, values, written=written, left_out=_lack_of_variety(values))


def _lack_of_variety(values: np.ndarray) -> str | None:
    missing = np.isnan(values)
    if missing.all():
        return "empty"
    return "constant" if not missing.any() and values.min() == values.max() else None


def _category(column: Column, *, forced: bool = False, reason: str = "identifiers or free text") -> TypedColumn:
    """`reason` is the one for leaving it out, if it has too many levels to learn from."""
    cells = unparsed(column, reason)
    if len(cells.labels) > MAX_LEVELS:
        if forced:
            raise ValueError(
                f"Column {column.name!r} has {len(cells.labels):,} levels, and the limit is {MAX_LEVELS:,}. Drop it."
            )
        return cells
    levels = levels_of(column)
    typed = TypedColumn(column.name, CATEGORY, levels.codes, levels.labels)
    count, present = len(levels.labels), levels.counts.sum()
    if count < 2 and present in (0, len(levels.codes)):
        return replace(typed, left_out="constant" if count else "empty")
    share = thresholds.IDENTIFIER_SHARE if is_named_as_identifier(column.name) else thresholds.FREE_TEXT_SHARE
    all_differ = count == present >= thresholds.FEWEST_IDENTIFIED_ROWS
    if not forced and (all_differ or count > max(thresholds.FEW_VALUES, share * present)):
        return replace(typed, left_out=reason)
    if levels.alike:
        taken = "They are kept apart" if levels.kept_apart else "They are merged"
        notify(f"{spellings_in_doubt(column, levels.alike)} {taken}. {SPELLING_OPTIONS}")
    return typed


SPELLING_OPTIONS = (
    "Pass --keep-spellings if each is a label of its own, or --merge-spellings if not "
    "(merge_spellings=False or True in Python)."
)


def spellings_in_doubt(column: Column, alike: list[str]) -> str:
    return f"Column {column.name!r} often has {listing(alike)}, which may be spellings of the same labels."


_NO_NAME = re.compile(r"|unnamed\W*\d*(\.\d+)?|\.\.\.\d+|row\.?names|level_\d|#")  # as programs fill a blank heading
_R_ROW_NAMES = re.compile(r"X(\.\d+)?")  # read.csv's name for the column that write.csv adds
_VARIABLE = re.compile(r"[txn]|x\d")  # as formulas name a quantity
_CELLS_TO_GLANCE_AT = 1000


def holds_codes(column: Column) -> bool:
    """Whether the cells are digits that no quantity would have: padded with zeros, or too many for a float."""
    if column.cells.dtype.kind in "iu":
        sample = column.sample(_CELLS_TO_GLANCE_AT).cells.to_numpy(float, na_value=np.nan)
        return bool(2 * np.sum(np.abs(sample) >= 10 ** (thresholds.LONG_CODE_DIGITS - 1)) > np.isfinite(sample).sum())
    if column.cells.dtype.kind != "O":
        return False
    cells = distinct_cells(column).levels
    texts = [text for text in map(fold, cells[:: len(cells) // _CELLS_TO_GLANCE_AT + 1]) if text not in MISSING]
    digits = [text.removeprefix("-") for text in texts if text.removeprefix("-").isdecimal()]
    enough = thresholds.CODE_SHARE * len(texts)
    if not digits or len(digits) < enough:
        return False
    if 2 * sum(len(text) >= thresholds.LONG_CODE_DIGITS for text in digits) > len(digits):
        return True
    trimmed = (str(cell).strip() for cell in cells)
    padded_widths = {len(text) for text in trimmed if text.startswith("0") and text[1:].isdecimal()}
    return sum(len(text) in padded_widths for text in digits) >= enough


def holds_decimal_codes(column: Column, values: np.ndarray) -> bool:
    """Whether a trailing zero tells two codes apart, as in 1.1 and 1.10. `values` are the cells as numbers.

    Where zeros only pad a quantity, many of the values that could be padded come both ways.
    """
    if column.cells.dtype.kind != "O":
        return False
    codes = distinct_cells(column).codes
    value_of_cell = values[np.unique(codes, return_index=True)[1]]
    numbers, spellings = np.unique(value_of_cell[~np.isnan(value_of_cell)], return_counts=True)
    doubled = numbers[spellings > 1]
    if are_whole(doubled):
        return False
    decimals = next((places for places in range(15) if np.array_equal(doubled.round(places), doubled)), 15)
    could_be_padded = np.sum(numbers.round(decimals) == numbers)
    if len(numbers) > thresholds.CLASS_CODES and len(doubled) > thresholds.PADDED_SHARE * could_be_padded:
        return False
    fractions = replace(column, cells=column.cells[values % 1 > 0])
    return levels_of(fractions).kept_apart


def is_named_as_identifier(name: str) -> bool:
    """Whether a word of the name says so, as in shop_id and CustomerID, and not merely its end, as in thyroid."""
    return any(word in thresholds.IDENTIFIER_WORDS for word in words_in(name))


def _may_end_in_identifier(name: str) -> bool:
    """Whether the name may be two words run together, the second of which is id."""
    word = "".join(words_in(name)[-1:])
    is_long = len(word) >= thresholds.SHORTEST_JOINED_IDENTIFIER
    return is_long and word.endswith("id") and not word.endswith(thresholds.ORDINARY_ENDINGS)


def are_whole(values: np.ndarray) -> bool:
    """Whether all the values that are not missing are whole numbers."""
    return not (np.floor(values) < values).any()


def are_row_numbers(name: str, values: np.ndarray, *, only_input: bool) -> bool:
    """Whether whole numbers count or identify the rows, in any order. A few gaps and repeats make no difference.

    They do if they count up from row to row, or fill much of their range with far fewer repeats than chance would give.
    Less evidence is enough under a blank name, R's X for row names, or a name such as order_no or customerid. Otherwise
    a table's only input is kept, and so are calendar years and a column that is named as a time or a designed variable.
    """
    numbers = values[~np.isnan(values)]
    if len(numbers) < thresholds.FEWEST_IDENTIFIED_ROWS:
        return False
    low, high, steps = numbers.min(), numbers.max(), np.diff(numbers)
    counting_steps = (steps >= 1) & (steps <= thresholds.LARGEST_COUNTING_STEP)
    counts_up = counting_steps.mean() > 0.5 and np.mean(steps == 0) <= thresholds.FEW_REPEATS_SHARE
    least_distinct, span = thresholds.IDENTIFIER_SHARE * len(numbers), high - low + 1
    if _NO_NAME.fullmatch(fold(name)):
        return bool(counts_up or _count_distinct(numbers) > least_distinct)
    if only_input or span <= least_distinct or _is_quantity(name, low, high):
        return False
    distinct = _count_distinct(numbers)
    if counts_up and distinct > least_distinct:
        return True
    if distinct >= (1 - thresholds.FEW_REPEATS_SHARE) * len(numbers) and _may_end_in_identifier(name):
        return True
    is_from_r, last_word = _R_ROW_NAMES.fullmatch(name), "".join(words_in(name)[-1:])
    if (steps > 0).all() and (is_from_r or last_word in thresholds.SERIAL_WORDS):
        return True
    # Measurements repeat by chance, as birthdays do. Numbers that were handed out do not.
    repeats_by_chance = len(numbers) + span * math.expm1(-len(numbers) / span)
    repeats = len(numbers) - distinct
    handed_out = repeats + thresholds.CHANCE_REPEATS_MARGIN <= thresholds.CHANCE_REPEATS_SHARE * repeats_by_chance
    is_filtered = np.abs(steps).min() == 1 and len(numbers) >= thresholds.FILTERED_SHARE * span
    if handed_out and is_filtered and ((steps > 0).all() or (steps < 0).all()):
        return True
    if is_from_r:
        return bool(handed_out or distinct == len(numbers) == span)
    return bool(handed_out and distinct >= thresholds.FILLED_RANGE_SHARE * span)


def _count_distinct(numbers: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(numbers)))) + 1


def _is_quantity(name: str, low: float, high: float) -> bool:
    """Whether a column that counts is a time or a designed variable."""
    if _R_ROW_NAMES.fullmatch(name) or (name == "x" and low >= 1):  # R counts from 1
        return False
    first_year, last_year = thresholds.CALENDAR_YEARS
    words = {word.removesuffix("s") for word in words_in(name)}
    named = _VARIABLE.fullmatch(fold(name)) or words.intersection(thresholds.COUNTING_WORDS)
    return bool(named or first_year <= low <= high <= last_year)
