"""A column as dates, counted in days from 1970."""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from port._base.errors import notify
from port.columns.levels import distinct_cells, missing_keys
from port.columns.table import Column, fold

_FIRST_SHORT_YEAR = "36"  # two-digit years are 1936 to 2035
_TIME = r"((?:t| |, )\d{1,2}:\d\d[\d:.]* ?(?:[ap]m)? ?(?:z|utc|[-+]\d\d:?\d\d)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})([-/.])(\d{{1,2}})\2(\d{{1,2}}){_TIME}")
_YEAR_LAST = re.compile(rf"(\d{{1,2}})([-/.])(\d{{1,2}})\2(\d{{4}}|\d\d){_TIME}")
_WHOLE_MONTH = re.compile(rf"(?:19|20)\d\d-(?:0[1-9]|1[0-2])|{_MONTH}[- ]\d{{4}}")
_COMPACT = re.compile(r"((?:19|20)\d\d)()(0[1-9]|1[0-2])([0-2]\d|3[01])()(?:\.0)?")
_IN_WORDS = re.compile(rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}[- /]?{_MONTH}|{_MONTH} {_DAY}),?[- /]?(?:\d{{4}}|\d\d){_TIME}")


class Dates(NamedTuple):
    days: np.ndarray  # NaN where the cell is missing
    day_first: bool | None  # None where the spelling leaves no doubt


def holds_dates(column: Column) -> bool:
    """Whether most distinct cells are spelt as dates. Digits alone, as in 20240131, count only if all are."""
    if column.cells.dtype.kind == "M":
        return True
    if column.cells.dtype.kind in "iuf" and (column.cells.to_numpy(float, na_value=np.nan) < 19_000_000).any():
        return False
    texts = set(map(fold, distinct_cells(column.sample(200)).levels)) - missing_keys(column)
    spelt = sum(
        any(pattern.fullmatch(text) for pattern in (_YEAR_FIRST, _YEAR_LAST, _IN_WORDS, _WHOLE_MONTH)) for text in texts
    )
    return 2 * spelt > len(texts) or (len(texts) > 2 and all(map(_COMPACT.fullmatch, texts)))


def dates_of(column: Column, day_first: bool | None = None) -> Dates:
    """`day_first` settles an order that neither the column nor the user's options do."""
    if column.cells.dtype.kind == "M":
        return Dates(_days(pd.to_datetime(column.cells, utc=True)), None)
    codes, spellings = distinct_cells(column)
    texts, absent = list(map(fold, spellings)), missing_keys(column) | {"nat"}
    year_last = [_YEAR_LAST.fullmatch(text) for text in texts]
    day_first = _order(column, codes, year_last, day_first)
    short = next((parts[0] for parts in year_last if parts and len(parts[4]) == 2), None)
    if short:
        notify(f"Column {column.name!r} has two-digit years, as in {short!r}. They are taken as 1936 to 2035.")
    standard = [_iso(text, parts, day_first) for text, parts in zip(texts, year_last, strict=True)]
    with warnings.catch_warnings(action="ignore"):
        days = _days(pd.to_datetime(pd.Series(standard, dtype=object), format="ISO8601", errors="coerce", utc=True))
        others = [
            at
            for at in np.flatnonzero(np.isnan(days)).tolist()
            if standard[at] or _IN_WORDS.fullmatch(texts[at]) or _WHOLE_MONTH.fullmatch(texts[at])
        ]
        spelt = pd.Series([standard[at] or _with_century(texts[at]).upper() for at in others], dtype=object)
        days[others] = _days(pd.to_datetime(spelt, format="mixed", errors="coerce", utc=True))
    stray = [at for at in np.flatnonzero(np.isnan(days)).tolist() if texts[at] not in absent]
    if stray:
        raise ValueError(
            f"Column {column.name!r} holds dates, except {column.cite(np.isin(codes, stray))}. "
            "Write each as in 2024-01-31, or count it as missing with --na."
        )
    return Dates(np.append(days, np.nan)[codes], day_first if any(year_last) else None)


def _order(column: Column, codes: np.ndarray, matches: list[re.Match[str] | None], known: bool | None) -> bool | None:
    if column.spelling.day_first is not None:
        return column.spelling.day_first
    spelt = [(at, parts) for at, parts in enumerate(matches) if parts]
    days_first, months_first = (any(int(parts[group]) > 12 for _, parts in spelt) for group in (1, 3))
    if days_first != months_first:
        return days_first
    doubtful = [(at, parts) for at, parts in spelt if int(parts[1]) != int(parts[3])]
    if not days_first and (known is not None or not doubtful):
        return known
    at, parts = (doubtful or spelt)[0]
    raise ValueError(
        f"In column {column.name!r}, {parts[0]!r} on {column.place(int(np.argmax(codes == at)))} could have the day or "
        "the month first, and the other dates do not settle it. Pass --day-first or --month-first "
        "(day_first=True or False in Python)."
    )


def _iso(text: str, year_last: re.Match[str] | None, day_first: bool | None) -> str | None:
    year_first = _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text)
    if year_last:
        first, _, second, year, time = year_last.groups("")
        day, month = (first, second) if day_first else (second, first)
        year = _with_century(year)
    elif year_first:
        year, _, month, day, time = year_first.groups("")
    else:
        return None
    return f"{year}-{month:0>2}-{day:0>2} {time.lstrip('t, ').upper()}".strip() if int(month) <= 12 else None


def _with_century(text: str) -> str:
    """`text` with four digits to its year, which comes last, or just before the time."""
    if re.search(r"\d{4}", text):
        return text
    return re.sub(
        rf"\d\d(?={_TIME}$)", lambda year: ("20" if year[0] < _FIRST_SHORT_YEAR else "19") + year[0], text, count=1
    )


def _days(moments: pd.Series) -> np.ndarray:
    return (moments.dt.tz_localize(None).to_numpy() - np.datetime64("1970-01-01", "s")) / np.timedelta64(1, "D")
