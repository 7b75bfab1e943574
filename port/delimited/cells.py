"""A delimited file's text cells, with their line numbers, and without any row of units or totals around them."""

import csv
import io
import re
import warnings
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from port._base.errors import counted, notify
from port._base.files import StrPath
from port.delimited import layout
from port.delimited.layout import NUMBER, Record
from port.delimited.text import read_as_utf8

MAX_FILE_BYTES = 4 * 2**30  # unpacked
MAX_COLUMNS = 50_000
MAX_CELLS = 500_000_000

_CELLS_TO_GLANCE_AT = 50_000
_CODE = re.compile(r"\s*(0\d+|-?\d{19,})\s*")  # leading zeros, or more digits than an int64 is sure to hold
# Before 3.1, pandas' default parser can be wrong in the last digits.
_EXACT_DECIMALS = {} if tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1) else {"float_precision": "round_trip"}


@dataclass(frozen=True)
class TextTable:
    """A delimited file whose layout is known. `cells` parses it."""

    name: str
    data: bytes  # UTF-8, from the first line of the file
    sep: str
    dec: str
    skip_spaces: bool
    has_header: bool
    names: list[str]  # without the spaces outside quotes; V1, V2, ... with no header
    has_row_names: bool  # the first column is R's row names, which the header leaves out; its name is ""
    sample: list[Record]  # the first rows
    lines_above: int

    def cells(self, numbers_in: Collection[int] = (), missing: Collection[str] = ()) -> pd.DataFrame:
        """The cells as text, with columns by position and rows by line number. Rows of empty cells are dropped.

        A shortcut for large files: a column in `numbers_in` that holds only numbers, empty cells and the markers in
        `missing` comes back as nullable numbers, and is never held as text. Digits that a number would lose stay text.
        """
        absent = {"", *missing}
        with_text = {
            position
            for row in self._first_rows
            for position, cell in enumerate(row.cells)
            if cell not in absent and (not layout.NUMBER.fullmatch(cell) or _CODE.fullmatch(cell))
        }
        numeric = [position for position in numbers_in if position not in with_text]
        try:
            frame = self._parse(numeric, absent, None)
            last = frame.iloc[:, -1]
            blanks = last.isna().any() or (last.dtype == object and any(not cell.strip() for cell in last.unique()))
            regular = not blanks and len(frame) == self.data.count(b"\n") - self.lines_above
        except (pd.errors.ParserError, pd.errors.ParserWarning):
            frame, regular = None, False
        lines: Any = slice(None) if regular else self._survey()
        if frame is None:  # the survey has shown that any further cells are empty
            frame = self._parse(numeric, absent, range(len(self.names)))
        # Text can turn up below the first rows, and then the shortcut does not hold for that column.
        retry = [
            at
            for at in numeric
            if frame[at].dtype.kind not in "if"
            or self._may_be_padded(at, frame[at])
            or self._may_be_codes(at, frame[at])
        ]
        if retry:
            frame[retry] = self._parse([], absent, retry)
        if regular:
            return frame.set_axis(pd.RangeIndex(self.lines_above + 1, self.lines_above + 1 + len(frame)))
        return frame.set_axis(lines)[lines > 0]

    def _may_be_padded(self, position: int, numbers: pd.Series) -> bool:
        """Whether whole numbers of one width have lost their leading zeros further down, as sorted postcodes would."""
        cells = [row.cells[position].strip() for row in self._first_rows if position < len(row.cells)]
        widths = {len(cell) for cell in cells if cell.isdecimal()}
        if numbers.dtype.kind != "i" or len(widths) != 1 or min(widths) < 2:
            return False
        digits, edge = widths.pop() - 1, f'[{re.escape(self.sep)}\\n" ]'
        padded = rf"0(?<={edge}0)\d{{{digits}}}{edge}"  # it starts with the zero, which is quick to look for
        return bool((numbers < 10**digits).any() and re.search(padded.encode(), self.data))

    def _may_be_codes(self, position: int, numbers: pd.Series) -> bool:
        """Whether decimals have lost a trailing zero that may tell them apart, as it does the codes 1.1 and 1.10."""
        if numbers.dtype.kind != "f":
            return False
        cells = {row.cells[position].strip() for row in self._spread_rows if position < len(row.cells)}
        return any(self.dec in cell and f"{cell}0" in cells for cell in cells)

    @cached_property
    def _spread_rows(self) -> list[Record]:
        """Rows from all over the file."""
        places = range(0, len(self.data), len(self.data) * len(self.names) // _CELLS_TO_GLANCE_AT + 1)
        starts = sorted({self.data.index(b"\n", place) + 1 for place in places})
        lines = (self.data[start : self.data.find(b"\n", start) + 1] for start in starts)
        whole_rows = b"".join(line for line in lines if line.count(b'"') % 2 == 0)
        with suppress(csv.Error):
            return list(layout.records(whole_rows, self.sep, skip_spaces=self.skip_spaces))
        return []

    @property
    def _first_rows(self) -> list[Record]:
        return self.sample[:20]

    def _parse(self, numeric: list[int], absent: set[str], only: Collection[int] | None) -> pd.DataFrame:
        positions, start = range(len(self.names)), 0
        for _ in range(self.lines_above):
            start = self.data.index(b"\n", start) + 1
        # pandas takes the width from its first row, so a full one goes first.
        stream = io.BytesIO(self.sep.join("0" * len(positions)).encode() + b"\n" + memoryview(self.data)[start:])
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            frame = pd.read_csv(
                stream,
                sep=self.sep,
                decimal=self.dec,
                skipinitialspace=self.skip_spaces,
                header=None,
                index_col=False,
                usecols=None if only is None else list(only),
                dtype=dict.fromkeys(set(positions) - set(numeric), object),
                keep_default_na=False,
                na_values={position: list(absent) for position in numeric},
                skip_blank_lines=False,
                dtype_backend="numpy_nullable",
                **_EXACT_DECIMALS,
            )
        return frame.iloc[1:]

    def _survey(self) -> np.ndarray:
        """The line of each record, negative for an empty one. Rows of the wrong width are refused or reported."""
        width, lines, short, blank = len(self.names), [], [], []
        line_ends = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n")) + 1
        unread = self.lines_above + 1
        try:
            for first, last, cells in layout.records(self.data, self.sep, skip_spaces=self.skip_spaces):
                if first < unread:
                    continue
                if last > first or (cells and cells[-1].endswith("\n")):
                    # A stray quote swallows the lines after it, so a cell of several lines must be properly quoted.
                    text = self.data[line_ends[first - 2] if first > 1 else 0 : line_ends[last - 1]]
                    next(layout.records(text, self.sep, skip_spaces=self.skip_spaces, strict=True))
                unread = last + 1
                empty = not (cells and (cells[0].strip() or "".join(cells).strip()))
                lines.append(-first if empty else first)
                if empty and (cells or width == 1):
                    blank.append(first)
                elif 0 < len(cells) < width:
                    short.append(first)
                elif len(cells) > width and "".join(cells[width:]).strip():
                    raise ValueError(
                        f"Line {first} of {self.name} has {len(cells)} cells, but the table has {width} columns. "
                        f"Put quotes around any cell that holds {self.sep!r}, or pass the right separator as sep."
                    )
        except csv.Error as error:
            raise _open_quote(self.name, unread) from error
        if blank:
            notify(f"Dropped {counted(len(blank), 'empty row')} of {self.name}, the first on line {blank[0]}.")
        if short:
            notify(
                f"{self.name} has {counted(len(short), 'row')} with fewer than {width} cells, the first on line "
                f"{short[0]}. The cells that they lack count as empty."
            )
        return np.array(lines, np.int64)


def open_table(
    path: StrPath,
    *,
    sep: str | None = None,
    dec: str | None = None,
    header: bool | None = True,
    encoding: str = "utf-8-sig",
    known_names: Collection[str] = (),
    dec_in_doubt: str | None = None,
    r_in_doubt: bool = False,
) -> TextTable:
    """Read a delimited file and work out whatever part of its layout is not given.

    The last three arguments settle what the file leaves in doubt. A first row is a header if it has one of the
    `known_names`, which are in small letters. `dec_in_doubt` is the decimal mark of a number such as 1,234. With
    `r_in_doubt`, a file that can be read in two ways is read as `read.csv` reads it.
    """
    name, data = str(path), read_as_utf8(path, encoding, MAX_FILE_BYTES)
    if sep is not None and (len(sep.encode()) != 1 or sep in '"\r\n'):
        raise ValueError(f"sep is {sep!r}. Pass one character, such as ',' or ';'.")
    if dec not in (None, ".", ","):
        raise ValueError(f"dec is {dec!r}. Pass '.' or ','.")
    first_line = data[: data.index(b"\n")].decode()
    starts_with_header = bool(header and r_in_doubt) or first_line.strip('" ').casefold() in known_names
    sep = sep or layout.find_separator(name, data, header is not False, starts_with_header)
    quote_after_space = re.compile(f'{re.escape(sep)} +"[^"\\n{re.escape(sep)}]'.encode())
    skip_spaces = sep == " " or bool(quote_after_space.search(data, 0, 100_000))
    sample = layout.head(data, sep, skip_spaces=skip_spaces)
    if not sample and len(data.strip(b'\n\t ",;|')) > 1000:
        raise _open_quote(name, 1)
    if not sample:
        raise ValueError(f"{name} is empty. Pass a table.")
    if header is None:
        header = layout.has_header(sample, known_names)
    titles = layout.count_titles(sample, header)
    if titles:
        notify(f"Skipped {counted(titles, 'title line')} at the top of {name}, starting {sample[0].cells[0][:60]!r}.")
    top, *rows = sample[titles:]
    if header:
        if top.last_line > top.first_line and not rows:
            raise _open_quote(name, top.first_line)
        names, lines_above = layout.header_names(data, top, sep), top.last_line
        has_row_names = layout.has_row_names(data, top, rows, r_in_doubt)
    else:
        rows, lines_above, has_row_names = [top, *rows], top.first_line - 1, False
        width = max(layout.usual_width(rows)[0], *(len(row.cells) for row in rows[:5]))
        names = [f"V{number + 1}" for number in range(width)]
    if has_row_names:
        names = ["", *names]
    if len(names) > MAX_COLUMNS or len(names) * data.count(b"\n") > MAX_CELLS:
        raise ValueError(
            f"{name} has {len(names):,} columns; the limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. "
            "Use a part of the table."
        )
    dec = dec or layout.find_decimal_mark(name, data, sep, dec_in_doubt)
    return TextTable(name, data, sep, dec, skip_spaces, header, names, has_row_names, rows, lines_above)


def _open_quote(name: str, line: int) -> ValueError:
    return ValueError(
        f"A quote on line {line} of {name} is not closed properly, or its cell is longer than "
        f'{csv.field_size_limit():,} characters. Close the quote, and write a quote inside a cell as "".'
    )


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
