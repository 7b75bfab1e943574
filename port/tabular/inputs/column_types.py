"""Work out what a column is: a number, a date, a category, or of no use to a model."""

import re

import numpy as np

from port.columns.dates import dates_of, holds_dates
from port.columns.levels import distinct_cells, levels_of
from port.columns.names import fold
from port.columns.numbers import is_numeric, numbers_of, parse_numbers
from port.columns.table import Column
from port.tabular.inputs.features import Category, Feature, Number

MAX_LEVELS = 50_000

# Names are matched in small letters, so that letter case cannot change the result.
_NAMED_ID = re.compile(r"(.*[\W_])?u?u?id([\W_].*)?")
_NAMED_LIKE_ID = re.compile(
    r"|unnamed.*|#|\.\.\.1|row|(.*[\W_])?(no|nr|num|key|ref)\.?|.*(id|number|code|index|serial|rownames?)"
)
_NAMED_QUANTITY = re.compile(
    r"[txn]|x\d|(.*[\W_])?(age|size|dose)|.*(year|month|week|day|hour|time|step|period).*|.*(aid|acid|bid|uid|lipid|solid|humid)"
)


def infer(column: Column, *, kind: str | None, several: bool) -> Feature | str:
    """The column's feature, or the reason to leave it out. `kind` is the user's word, if they gave one.

    A column that only counts the rows is an identifier if there are `several` other columns to learn from.
    """
    sample = column.sample()
    if kind is None and holds_dates(sample):
        days, day_first = dates_of(column)
        return _unusable(days) or Number.learn(column.name, days, is_date=True, day_first=day_first)
    if kind == "numeric" or (kind is None and is_numeric(sample, parse_numbers(sample))):
        values = numbers_of(column, parsed := parse_numbers(column))
        if reason := _unusable(values):
            return reason
        if kind is None and _identifies_rows(fold(column.name), values, several):
            return "identifiers"
        if kind == "numeric" or not (_NAMED_ID.fullmatch(fold(column.name)) and not np.nansum(values % 1)):
            return Number.learn(column.name, values, decimal_comma=parsed.dec == "," and bool(np.nansum(values % 1)))
    return _category(column, forced=kind is not None)


def _unusable(values: np.ndarray) -> str | None:
    missing = np.isnan(values)
    if missing.all():
        return "empty"
    return "constant" if not missing.any() and values.min() == values.max() else None


def _identifies_rows(name: str, values: np.ndarray, several: bool) -> bool:
    if len(values) < 8 or (values[:1000] % 1).any():  # a gap counts as a fraction
        return False
    steps, quantity = np.diff(values[:1000]), _NAMED_QUANTITY.fullmatch(name)
    # R names the row numbers in a file X, and they start at 1 (or a little later, once some rows are held out).
    if (
        several
        and steps.min() == 1
        and np.median(steps) <= 2
        and (not quantity or (name == "x" and 1 <= values[0] <= 10))
    ):
        return True
    named = _NAMED_ID.fullmatch(name) or (_NAMED_LIKE_ID.fullmatch(name) and not quantity)
    return bool(named) and len(np.unique(values)) == len(values)


def _category(column: Column, *, forced: bool) -> Feature | str:
    spellings = len(distinct_cells(column).levels)
    if spellings > MAX_LEVELS and forced:
        raise ValueError(f"Column {column.name!r} has {spellings:,} levels, and the limit is {MAX_LEVELS:,}. Drop it.")
    if spellings > MAX_LEVELS:
        return "identifiers or free text"
    levels = levels_of(column)
    count, present = len(levels.keys), levels.counts.sum()
    if count < 2 and present in (0, len(levels.codes)):
        return "constant" if count else "empty"
    share = 0.5 if _NAMED_ID.fullmatch(fold(column.name)) else 0.75
    if not forced and (count > max(20, share * present) or count == present >= 8):
        return "identifiers or free text"
    return Category.learn(column.name, levels)
