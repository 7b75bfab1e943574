"""Rows that a spreadsheet's author puts around the data: units under the header, and totals or notes at the foot."""

import re

import pandas as pd

from port._base.errors import notify
from port.delimited.cells import TextTable
from port.delimited.layout import NUMBER

_SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|totales|suma?|合计|总计):?", re.IGNORECASE)
_NOTE = re.compile(r": |\w \w+ \w|^\W+$")  # a colon, three words, or none
_UNKNOWN = ("", "na", "n/a", "?", "nan", "null")
_MOST_AT_THE_FOOT = 10


def without_units_and_totals(frame: pd.DataFrame, text: TextTable) -> pd.DataFrame:
    """`frame` holds the cells of `text`, by line. Each row that is left out gets a notice."""
    start, stop = 0, len(frame)
    if _has_units(text):
        notify(f"Left out line {frame.index[0]} of {text.name}, which seems to give the columns' units.")
        start = 1
    while stop > max(start + 2, len(frame) - _MOST_AT_THE_FOOT):
        cell = _foot(frame, stop - 1)
        if cell is None:
            break
        stop -= 1
        notify(f"Left out line {frame.index[stop]} of {text.name}, {cell[:40]!r}, which seems to be a total or a note.")
    return frame.iloc[start:stop]


def _has_units(text: TextTable) -> bool:
    if not text.has_header or len(text.sample) < 4:
        return False
    first, *others = text.sample[:6]
    numeric = set.intersection(*(row.numbers for row in others))
    words = [at for at in numeric if "".join(first.cells[at : at + 1]).strip().casefold() not in _UNKNOWN]
    # Dashes alone are gaps, if the row has anything else in it.
    cells = [cell.strip("-– ") for cell in first.cells]
    return not first.numbers and len(words) > 1 and (any(cells[at] for at in words) or not any(cells))


def _foot(frame: pd.DataFrame, row: int) -> str | None:
    """The cell that shows a row to be no part of the data, if there is one."""
    cells = {at: str(cell).strip() for at, cell in frame.iloc[row].dropna().items() if str(cell).strip()}
    words = {at: cell for at, cell in cells.items() if not NUMBER.fullmatch(cell)}
    if len(words) != 1:
        return None
    [(at, word)] = words.items()
    is_note = len(cells) == 1 and at == 0 and frame.shape[1] > 2 and _NOTE.search(word)
    is_total = _SUMMARY.fullmatch(word) and (frame[at] == frame[at].iloc[row]).sum() == 1
    return word if is_note or is_total else None
