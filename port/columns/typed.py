"""Decide what a column of cells holds, and parse it as that, once."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from port._base.errors import listing, notify
from port.columns import thresholds, units
from port.columns.dates import dates_of, holds_dates
from port.columns.identifiers import (
    are_row_numbers,
    are_whole,
    holds_codes,
    holds_decimal_codes,
    is_named_as_identifier,
)
from port.columns.levels import distinct_cells, levels_of
from port.columns.names import words_in
from port.columns.numbers import Numbers, is_numeric, may_hold_numbers, numbers_of, parse_numbers
from port.columns.table import Column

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
