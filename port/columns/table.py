"""A user's table, from a file or a DataFrame, with its columns found by name, however the name is typed."""

import math
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from port._base.errors import OutOfMemory, counted, listing, notify
from port._base.files import StrPath, expanded
from port.delimited import layout
from port.delimited.cells import open_table, without_units_and_totals
from port.r.factor import as_vector, distinct
from port.r.formatting import make_names
from port.r.rds import is_r_file, read_data_frame

_Rewrite = Callable[[Sequence[str]], list[str]]


def tidy(text: Any) -> str:
    """Text without its spare spaces, and with one form of each letter."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).split())


def fold(text: Any) -> str:
    """Text without its letter case and its spare spaces."""
    return tidy(text).casefold()


def words_in(name: str) -> list[str]:
    """The words of a name in small letters, whether marks or capitals divide them: CustomerID has two."""
    return re.findall(r"[^\W\d_]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def _folded(names: Sequence[str]) -> list[str]:
    return list(map(fold, names))


def _as_r_writes_folded(names: Sequence[str]) -> list[str]:
    return _folded(make_names(names))


def _without_marks(names: Sequence[str]) -> list[str]:
    return [re.sub(r"[\s_.-]", "", fold(name)) for name in names]


# How a wanted name and the table's names are rewritten before they are compared, from the strictest way. Only one
# side is ever rewritten as R would, so that Price (€) does not match Price ($).
_REWRITINGS: tuple[tuple[_Rewrite, _Rewrite], ...] = (
    (list, list),
    (list, make_names),
    (_folded, _folded),
    (_folded, _as_r_writes_folded),
    (_as_r_writes_folded, _folded),
    (_without_marks, _without_marks),
)


class NameIndex:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._positions: dict[_Rewrite, dict[str, list[int]]] = {}

    def matches(self, name: Any) -> list[int]:
        """The columns that `name` may mean: as spelt, as R rewrites it, in any letter case, or with other marks.

        A file with no header has V1, V2 and so on, which may be given by their numbers.
        """
        name = str(name).strip()
        for rewrite_wanted, rewrite_table in _REWRITINGS if name else _REWRITINGS[:1]:
            [key] = rewrite_wanted([name])
            if key in self._index(rewrite_table) and (key or not name):
                return self._index(rewrite_table)[key]
        return self.matches(f"V{name}") if name.isdecimal() else []

    def _index(self, rewrite: _Rewrite) -> dict[str, list[int]]:
        if rewrite not in self._positions:
            self._positions[rewrite] = defaultdict(list)
            for position, key in enumerate(rewrite(self._names)):
                self._positions[rewrite][key].append(position)
        return self._positions[rewrite]


# The spellings that the parser can take as missing on its own. Others go the slower way, with the same result.
_USUAL_MARKERS = ("NA", "N/A", "?", "NaN", "nan")


@dataclass(frozen=True)
class Spelling:
    """What a file cannot say about itself. None means: work it out from the file."""

    sep: str | None = None
    dec: str | None = None
    header: bool | None = None
    encoding: str = "utf-8-sig"
    na: Collection[str] = ()  # further markers of a missing value
    day_first: bool | None = None
    not_na: Collection[str] = ()  # usual markers that are real labels here
    merge_spellings: bool | None = None  # whether labels such as Aa and AA, or 250.1 and 250.10, are one level

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Spelling":
        known = [field.name for field in fields(cls)]
        unknown = options.keys() - known
        if unknown:
            raise ValueError(f"There is no option {listing(unknown)}. Those for reading a table are {listing(known)}.")
        return cls(**{**options, "na": names_in(options.get("na")), "not_na": names_in(options.get("not_na"))})


def names_in(given: Any) -> list[str]:
    """An option that takes one text, several, or none."""
    if given is None:
        return []
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return list(map(str, given)) if several else [str(given)]


@dataclass(frozen=True)
class Column:
    name: str
    cells: pd.Series  # indexed by line of the file, or by row of the DataFrame
    unit: str  # "line" or "row"
    spelling: Spelling
    is_factor: bool = False  # the user made it a Categorical, or a factor in R

    def sample(self, most: int = 5000) -> "Column":
        """Enough rows to tell what the column holds: from all over it, or all of them if they hold little variety."""
        if isinstance(self.cells.dtype, pd.CategoricalDtype) and len(self.cells.cat.categories) <= most:
            return self
        return replace(self, cells=self.cells.iloc[:: math.ceil(len(self.cells) / most) or 1])

    def place(self, row: int) -> str:
        return f"{self.unit} {self.cells.index[row]}"

    def cite(self, marked: np.ndarray, most: int = 20) -> str:
        """The distinct cells of the marked rows, each with its first place, for a message."""
        rows = np.flatnonzero(marked)
        rows = rows[~self.cells.iloc[rows].duplicated().to_numpy()]
        cited = ", ".join(f"{str(self.cells.iloc[row]).strip()[:60]!r} on {self.place(row)}" for row in rows[:most])
        return f"{cited} and {len(rows) - most:,} more" if len(rows) > most else cited


@dataclass(frozen=True)
class Table:
    names: list[str]
    frame: pd.DataFrame  # its columns are numbered
    source: str = "the table"
    unit: str = "row"
    spelling: Spelling = field(default_factory=Spelling)
    factors: frozenset[int] = frozenset()  # the user's own Categoricals; other text is held as Categoricals too

    @cached_property
    def index(self) -> NameIndex:
        return NameIndex(self.names)

    def __len__(self) -> int:
        return len(self.frame)

    def column(self, position: int) -> Column:
        is_factor = position in self.factors
        return Column(self.names[position], self.frame[position], self.unit, self.spelling, is_factor)

    def find(self, name: Any) -> int:
        """The position of a column, whatever its letter case and spaces."""
        return self.find_all([name])[0]

    def find_all(self, names: Sequence[Any]) -> list[int]:
        """The position of each column. One column never stands in for two whose names are alike."""
        wanted = [str(name).strip() for name in names]
        matches = {name: self.index.matches(name) for name in wanted}
        claims = Counter(positions[0] for positions in matches.values() if positions)
        absent = [
            name
            for name, positions in matches.items()
            if not positions or (claims[positions[0]] > 1 and self.names[positions[0]] != name)
        ]
        if absent:
            may_lack_header = self.unit == "line" and self.spelling.header and len(absent) == len(matches)
            hint = " If the file has no header row, pass --no-header." if may_lack_header else ""
            raise ValueError(
                f"There is no column {listing(absent)} in {self.source}. "
                f"Its columns are {listing(self.names, 20)}.{hint}"
            )
        for name, positions in matches.items():
            if len(positions) > 1:
                places = " and ".join(str(position + 1) for position in positions)
                raise ValueError(
                    f"Column {name!r} appears twice in {self.source}, as columns {places}. Remove or rename one."
                )
        return [matches[name][0] for name in wanted]

    def named(self, name: Any) -> Column:
        return self.column(self.find(name))

    def take(self, rows: np.ndarray) -> "Table":
        return replace(self, frame=self.frame.take(rows))


class Expected(NamedTuple):
    """What a model's training table was like, which settles what a later file leaves in doubt."""

    names: list[str]
    target: str | None = None
    dec: str | None = None

    def for_width(self, width: int) -> list[str] | None:
        """The names for a file that has no header, with or without the target."""
        inputs = [name for name in self.names if name != self.target]
        return {len(inputs): inputs, len(self.names): self.names}.get(width)


TableLike: TypeAlias = Table | pd.DataFrame | StrPath


def as_table(
    table: TableLike,
    spelling: Spelling | None = None,
    *,
    as_text: Iterable[Any] = (),
    expected: Expected | None = None,
) -> Table:
    """A `Table` of a DataFrame, a text file or R's saved data frame. Columns in `as_text` stay as typed."""
    spelling = spelling or Spelling()
    if isinstance(table, Table):
        return table
    if isinstance(table, pd.DataFrame):
        return _of_frame(table, "the table", spelling)
    if not isinstance(table, str | os.PathLike):
        raise ValueError(f"The table is a {type(table).__name__}. Pass a pandas DataFrame, or the path of a CSV file.")
    try:
        if is_r_file(table):
            encoding = None if spelling.encoding == Spelling.encoding else spelling.encoding
            return _of_frame(read_data_frame(table, encoding), str(table), spelling)
        return _read(table, spelling, list(as_text), expected or Expected([]))
    except MemoryError:
        size = f"{expanded(table).stat().st_size:,} bytes"
        raise OutOfMemory(f"There is not enough memory to read {table}, of {size}. Use a part of the table.") from None


def _of_frame(frame: pd.DataFrame, source: str, spelling: Spelling) -> Table:
    names = [str(name).strip() for name in frame.columns]
    factors = frozenset(at for at, dtype in enumerate(frame.dtypes) if isinstance(dtype, pd.CategoricalDtype))
    return Table(names, _coded(frame.set_axis(range(len(names)), axis=1)), source, "row", spelling, factors)


def _read(path: StrPath, spelling: Spelling, as_text: list[Any], expected: Expected) -> Table:
    options: dict[str, Any] = {"sep": spelling.sep, "dec": spelling.dec, "encoding": spelling.encoding}
    options |= {"known_names": set(map(fold, [*as_text, *expected.names])), "dec_in_doubt": expected.dec}
    text = open_table(path, header=spelling.header, **options)
    names = [name.strip() for name in text.names]
    if not text.has_header:
        names = expected.for_width(len(names)) or names
        if spelling.header is None:
            notify(
                f"{path} seems to have no header row, so its columns are taken as {listing(names, 3)}. "
                "If it has one, pass --header."
            )
    kept = set().union(*map(NameIndex(names).matches, as_text))
    numbers_in = [position for position in range(len(names)) if position not in kept]
    frame = text.cells(
        numbers_in, [*_USUAL_MARKERS, *(mark for mark in spelling.na if not layout.NUMBER.fullmatch(mark))]
    )
    if len(frame) == 0:
        raise ValueError(f"{path} has a header of {counted(len(names), 'column')} but no rows. Pass a table with data.")
    return Table(
        names,
        _coded(without_units_and_totals(frame, text)),
        str(path),
        "line",
        replace(spelling, dec=text.dec, header=text.has_header),
    )


def _coded(frame: pd.DataFrame) -> pd.DataFrame:
    """Text as categories, so that later steps read each distinct cell once; durations as days; periods as dates."""
    frame = frame.copy(deep=False)
    for position in [position for position, dtype in frame.dtypes.items() if dtype.kind in "Om"]:
        cells = frame[position]
        if cells.dtype.kind == "m":
            frame[position] = cells / pd.Timedelta(days=1)
        elif isinstance(cells.dtype, pd.PeriodDtype):
            frame[position] = cells.dt.to_timestamp()
        elif not isinstance(cells.dtype, pd.CategoricalDtype):
            try:
                codes, spellings = distinct(as_vector("", cells))
            except TypeError:  # cells that are lists, say
                codes, spellings = distinct(cells.map(repr).to_numpy())
            frame[position] = pd.Categorical.from_codes(codes, pd.Index(spellings, dtype=object), validate=False)
    return frame
