"""Numbers that are not quantities: codes, identifiers and row numbers."""

import math
import re
from dataclasses import replace

import numpy as np

from port.columns import thresholds
from port.columns.levels import MISSING, distinct_cells, levels_of
from port.columns.names import fold, words_in
from port.columns.table import Column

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
    """Whether whole numbers count or identify the rows, in any order. A few gaps and repeats make no difference."""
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
