"""A column as a few named segments of rows: its levels, or the quartiles of its numbers or dates."""

from itertools import pairwise

import numpy as np
import pandas as pd

from port.columns import units
from port.columns.dates import dates_of, holds_dates
from port.columns.identifiers import holds_codes
from port.columns.levels import levels_of
from port.columns.numbers import is_numeric, may_hold_numbers, parse_numbers
from port.columns.table import Column
from port.r.factor import Factor, reordered

_NUMBERS_AS_LEVELS = 12  # distinct values
MISSING = "(missing)"


def segments_of(column: Column, day_first: bool | None = None) -> Factor:
    """Every row gets a code, since missing cells are a segment too."""
    codes, names = _by_quartile(column, day_first) or _by_level(column)
    return Factor(np.where(codes < 0, len(names), codes), [*names, MISSING])


def _by_level(column: Column) -> Factor:
    levels = levels_of(column)
    names = [f"{label:g}" if isinstance(label, float) else str(label) for label in levels.labels]
    factor = Factor(levels.codes, names)
    if all(name.isdecimal() for name in names):  # the shortest first, which puts 9 before 10
        return reordered(factor, sorted(range(len(names)), key=lambda at: len(names[at])))
    return factor


def _by_quartile(column: Column, day_first: bool | None) -> Factor | None:
    sample = column.sample()
    if column.is_factor:
        return None
    is_date = holds_dates(sample)
    if is_date:
        values, unit = dates_of(column, day_first).days, units.BARE
    else:
        if holds_codes(sample) or not may_hold_numbers(sample):
            return None
        parsed = parse_numbers(column)
        if not is_numeric(column, parsed) or len(pd.unique(parsed.values)) <= _NUMBERS_AS_LEVELS:
            return None
        values, unit = parsed.values, parsed.unit
    present = np.isfinite(values)
    edges = np.unique(np.quantile(values[present][:: len(values) // 100_000 + 1], (0.25, 0.5, 0.75), method="lower"))
    if is_date:
        texts = [str(np.datetime64(int(edge), "D")) for edge in edges]
    else:
        texts = [units.written(float(f"{edge:.6g}"), unit) for edge in edges]
    names = [f"up to {texts[0]}", *(f"over {low}, up to {high}" for low, high in pairwise(texts)), f"over {texts[-1]}"]
    return Factor(np.where(present, sum((values > edge).view(np.int8) for edge in edges), -1), names)
