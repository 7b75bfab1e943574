"""What a fit's file holds of its training, and how far its training rows reached."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from port._base.registry import Part
from port.r.formula.calls import Columns
from port.r.rds import NULL, RObject, to_python
from port.r.rds.conversion import row_names

_FAR = 0.5  # beyond a column's range by this share of its width
_MOST = 0.5  # of the rows
FEW_ROWS = 3  # fewer may simply be outliers, unless they are far out in most of the columns


class Reach(Part, ABC):
    @abstractmethod
    def exceeded_by(self, columns: Columns, x: np.ndarray) -> str:
        """Words for how most of the new rows lie far outside the training rows, or none. `x` is a sample's matrix."""


@dataclass(frozen=True, eq=False)
class Ranges(Reach):
    ranges: dict[str, list[float]]  # the lowest and the highest training value of some columns

    def exceeded_by(self, columns: Columns, x: np.ndarray) -> str:
        found = []
        for name, (low, high) in self.ranges.items():
            vector = columns(name, False)
            assert vector is not None
            values = vector.numbers()[~vector.missing()]
            if len(values) and is_most(np.abs(values - np.clip(values, low, high)) > _FAR * (high - low)):
                found.append(
                    f"{name!r} ran from {low:.3g} to {high:.3g} in training, and here its median is "
                    f"{np.median(values):.4g}"
                )
        return found[0] if len(found) > (0 if len(x) >= FEW_ROWS else (len(self.ranges) - 1) // 2) else ""


def is_most(marked: np.ndarray) -> bool:
    return bool(marked.mean() > _MOST)


MOST_ROWS = 200  # that are computed again on loading
MOST_NUMBERS = 200_000  # that are looked at: of one column, or of all the splits


@dataclass(frozen=True, eq=False)
class Stored:
    """A class fills in what its fits keep, and leaves out the rest. Parts that a user has stripped are NULL."""

    data: RObject = NULL  # the raw table, as a data frame or a matrix
    frame: RObject = NULL  # the model frame: the value of each of the formula's variables
    fitted: RObject = NULL  # what R's `predict` gives for the rows of `frame`, or without one, of `data`
    offset: RObject = NULL  # for the rows of `frame`
    splits: tuple[np.ndarray, np.ndarray] | None = None  # of trees: the position of each one's heading, and its cut
    forgets_types: bool = False  # an input that it has as numbers may have been the level numbers of a factor
    factors_were_text: bool = False  # and then they were numbered in sorted order
    holds_types: bool = False  # it knows which of its columns were Dates
    is_network: bool = False
    reach: Reach | None = None  # for a network that keeps no rows

    @cached_property
    def data_columns(self) -> dict[str, RObject]:
        return _columns(self.data)

    @cached_property
    def frame_columns(self) -> dict[str, RObject]:
        return _columns(self.frame) | ({"(offset)": self.offset} if len(self.offset) and len(self.frame) else {})

    def column(self, name: str) -> RObject:
        """A column of the training table, wherever it is kept."""
        return self.data_columns.get(name) or self.frame_columns.get(name, NULL)

    def cuts(self, heading: int) -> np.ndarray:
        """The numbers at which trees split one column of their matrix."""
        headings, numbers = self._splits
        return numbers[slice(*np.searchsorted(headings, [heading, heading + 1]))]

    @cached_property
    def _splits(self) -> tuple[np.ndarray, np.ndarray]:
        headings, numbers = self.splits or (np.empty(0), np.empty(0))
        order = np.argsort(headings)
        return headings[order], numbers[order]

    def sample(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Some training rows from all over: their positions in `frame` and `fitted`, and if known, in `data`."""
        count = row_count(self.frame) or row_count(self.fitted)
        rows = np.arange(count)[:: -(-count // MOST_ROWS) or 1]
        if not row_count(self.data) or self.data.inherits("data.table"):  # which may have been changed in place since
            return rows, None
        if not row_count(self.frame):
            return rows, rows if row_count(self.data) == count else None
        # A fit to a subset, or to the complete rows, names its rows after those of the table.
        names, wanted = _row_names(self.data), _row_names(self.frame)[rows]
        if names.dtype != wanted.dtype:
            names, wanted = names.astype(str), wanted.astype(str)
        found = names.get_indexer(wanted) if names.is_unique else np.full(len(rows), -1)
        return (rows[found >= 0], found[found >= 0]) if (found >= 0).any() else (rows, None)


def row_count(value: RObject) -> int:
    if value.inherits("data.frame"):
        return row_count(value[0]) if len(value) else 0
    return (value.dim or (len(value),))[0] if value.is_atomic else 0


def is_numeric(column: RObject) -> bool:
    return column.kind in ("double", "integer") and not column.inherits("factor") and len(column) > 0


def some_numbers(column: RObject) -> np.ndarray:
    """A column's finite values, or an even sample of them. There are none unless it is numeric."""
    if not is_numeric(column) or column.inherits("Date"):
        return np.empty(0)
    numbers = RObject(column.kind, column.value[:: -(-len(column) // MOST_NUMBERS)]).numbers()
    return numbers[np.isfinite(numbers)]


def taken(column: RObject, rows: np.ndarray) -> np.ndarray | pd.Categorical:
    """Some rows of a column: a Categorical, text, or numbers (rows,) or (rows, columns)."""
    if column.kind == "character":
        return np.array([column.value[row] for row in rows], object)
    if column.inherits("Date"):
        return pd.to_datetime(column.numbers()[rows], unit="D").to_numpy()
    if column.inherits("factor"):
        return to_python(RObject(column.kind, column.value[rows], column.attributes))
    cells = column.shaped(column.value)[rows]
    numbers = RObject(column.kind, cells.ravel()).numbers().reshape(cells.shape)
    return numbers[:, 0] if numbers.shape[1:] == (1,) else numbers


def _row_names(table: RObject) -> pd.Index:
    names = row_names(table)
    return names + 1 if isinstance(names, pd.RangeIndex) else names


def _columns(table: RObject) -> dict[str, RObject]:
    if table.inherits("data.frame"):
        return {name: column for name, column in table.items() if column.is_atomic and len(column)}
    if len(table.dim) != 2 or table.kind not in ("double", "integer", "logical"):
        return {}
    columns = table.shaped(table.value).T
    return {name: RObject(table.kind, column) for name, column in zip(table.dimnames[1], columns, strict=False)}
