"""What is learnt about one input column, and how its values become columns of a design matrix.

The registry holds a `Feature` for each kind of typed column, under the name of that kind.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from port._base.errors import counted, listing, notify
from port._base.registry import Part
from port.columns import thresholds, units
from port.columns.dates import dates_of
from port.columns.levels import GAP, UNSEEN, codes_among, positions_among, recoded, rows_of_each
from port.columns.numbers import numbers_as_learnt
from port.columns.table import Column
from port.columns.typed import TypedColumn
from port.r.dummies import indicators
from port.r.factor import Factor
from port.r.standardize import centre_and_spread

MAX_DUMMIES = 100  # for one column; rarer levels share one more
_LARGEST = 1e150  # leaves float64 room to square
_FURTHEST_SCALED = 1e6  # standard deviations
_FURTHEST_FOR_TREES = 1e30  # leaves float32 room to add
_FLOAT32_NOISE = 3e-7  # of a tree's threshold, relative to its distance from the centre


@dataclass(frozen=True)
class Feature(Part, ABC):
    name: str
    scaled: bool  # for a network or a linear model, and not for trees

    is_number: ClassVar[bool] = False  # its first column of the matrix is a quantity, and not a dummy

    @classmethod
    @abstractmethod
    def learn(cls, column: TypedColumn, scaled: bool) -> Self:
        """The feature of a column's training rows."""

    @property
    @abstractmethod
    def headings(self) -> list[str]:
        """The names of its columns of the matrix."""

    @abstractmethod
    def describe(self) -> str:
        """How the column is read, in a few words."""

    @abstractmethod
    def encode(self, column: TypedColumn) -> np.ndarray:
        """The values of any rows of the column that it was learnt from."""

    @abstractmethod
    def read(self, column: Column) -> np.ndarray:
        """The values of a new table's cells, with a notice of whatever training never saw."""

    @abstractmethod
    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill its columns of the matrix."""

    def _notify_of_gaps(self, column: Column, gaps: np.ndarray, typical: str) -> None:
        if gaps.any():
            notify(
                f"Column {self.name!r} has a missing value in {counted(int(gaps.sum()), 'row')}, the first on "
                f"{column.place(int(gaps.argmax()))}, though training had no gaps there. "
                f"Such a row gets the typical value, {typical}."
            )


@dataclass(frozen=True)
class Number(Feature):
    """A quantity. It is centred and scaled in float64, so that its unit is gone before it becomes float32."""

    fill: float  # the median, for missing cells
    centre: float
    scale: float
    missing_share: float  # if above zero, trees take the gaps as they are, and other models get a column of markers
    seen_range: list[float] | None = None  # None, like the unit, where the model's file does not have it
    unit: str | None = None
    decimal_comma: bool = False

    is_number: ClassVar[bool] = True
    is_date: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not self.scale > 0 or (self.seen_range is not None and len(self.seen_range) != 2):
            raise ValueError(f"the scale or the range of {self.name!r} is not valid")

    @classmethod
    def learn(cls, column: TypedColumn, scaled: bool) -> Self:
        missing = np.isnan(column.values)
        present = np.zeros(1) if missing.all() else np.clip(column.values[~missing], -_LARGEST, _LARGEST)
        median = float(np.median(present))
        if scaled:
            centre, spread = centre_and_spread(present)
        else:  # one huge value would move a mean so far that float32 could no longer tell the others apart
            distances = np.abs(present[present != median] - median)
            centre, spread = median, float(np.median(distances)) if len(distances) else 0.0
        seen_range = [float(present.min()), float(present.max())]
        return cls(
            column.name, scaled, median, centre, spread or 1.0, float(missing.mean()), seen_range, **column.written
        )

    @property
    def headings(self) -> list[str]:
        return [self.name, f"{self.name} is missing"] if self.scaled and self.missing_share else [self.name]

    def describe(self) -> str:
        unit = self.unit or units.BARE
        text = "dates" if self.is_date else units.described(units.BARE if units.is_word(unit) else unit)
        if self.seen_range:
            text += " from {} to {}".format(*map(self.format, self.seen_range))
        return f"{text}, with gaps" if self.missing_share else text

    def encode(self, column: TypedColumn) -> np.ndarray:
        return column.values

    def read(self, column: Column) -> np.ndarray:
        values = self._parse(column)
        if not self.missing_share:
            self._notify_of_gaps(column, np.isnan(values), self.format(self.fill))
        if self.seen_range:
            low, high = self.seen_range
            reach = thresholds.FAR_OUTSIDE * (high - low)
            far = (values < low - reach) | (values > high + reach)
            if far.any():
                notify(
                    f"Column {self.name!r} is far outside its training range, {self.format(low)} to "
                    f"{self.format(high)}, in {counted(int(far.sum()), 'row')}: {column.cite(far, 3)}. "
                    "Check the unit, and do not rely on those predictions."
                )
        return values

    def _parse(self, column: Column) -> np.ndarray:
        return numbers_as_learnt(column, self.unit, self.decimal_comma)

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        missing = np.isnan(values)
        if self.scaled or not self.missing_share:
            values = np.where(missing, self.fill, values)
        furthest = _FURTHEST_SCALED if self.scaled else _FURTHEST_FOR_TREES
        with np.errstate(over="ignore"):
            out[:, 0] = np.clip((values - self.centre) / self.scale, -furthest, furthest)
        if self.scaled and self.missing_share:
            out[:, 1] = missing - self.missing_share

    def in_user_units(self, entry: float) -> float:
        """The value that an entry of the matrix, such as a tree's threshold, stands for."""
        return float(entry) * self.scale + self.centre

    def format(self, value: float) -> str:
        """A value as the column would have it, to as many digits as the float32 matrix tells apart."""
        distance = max(abs(value - self.centre), self.scale) if self.seen_range else abs(value) or 1.0
        rounded = round(float(value), math.floor(-math.log10(_FLOAT32_NOISE * distance)))
        return units.written(rounded + 0.0, self.unit or units.BARE)  # adding zero turns -0.0 into 0.0


@dataclass(frozen=True)
class Date(Number):
    """A date, as days since 1970."""

    day_first: bool | None = None  # how it was spelt in training, for a later cell that is in doubt

    is_date: ClassVar[bool] = True

    def _parse(self, column: Column) -> np.ndarray:
        return dates_of(column, self.day_first).days

    def format(self, value: float) -> str:
        # A threshold that falls on midnight may have been rounded to just before it.
        return str(np.datetime64(math.floor(value + _FLOAT32_NOISE * abs(value - self.centre)), "D"))


@dataclass(frozen=True)
class Category(Feature):
    """Levels as dummies. Dummies are centred but not scaled, which would magnify the rare ones."""

    levels: list[str]  # those with a dummy of their own, and then those that share one
    common: int  # how many levels have a dummy of their own
    dummies: list[str]  # what each dummy says of a row
    shares: list[float]  # of the training rows, for each dummy
    has_missing: bool  # if so, the last dummy marks a missing cell

    def __post_init__(self) -> None:
        has_rare = len(self.levels) > self.common
        expected = self.common + int(has_rare) + int(self.has_missing)
        if self.common > len(self.levels) or not 0 < expected == len(self.dummies) == len(self.shares):
            raise ValueError(f"the levels of {self.name!r} do not fit its dummies")

    @classmethod
    def learn(cls, column: TypedColumn, scaled: bool) -> Self:
        rows = rows_of_each(Factor(column.values, column.labels))
        commonest_first = np.argsort(-rows, kind="stable")[: np.count_nonzero(rows)]
        common, rare = np.sort(commonest_first[:MAX_DUMMIES]), np.sort(commonest_first[MAX_DUMMIES:])
        counts = {f"is {str(column.labels[at])!r}": rows[at] for at in common}
        counts |= {"is a rare level": rows[rare].sum(), "is missing": np.sum(column.values == GAP)}
        shares = {dummy: float(count / len(column.values)) for dummy, count in counts.items() if count}
        levels = [str(column.labels[at]) for at in (*common, *rare)]
        return cls(
            column.name, scaled, levels, len(common), list(shares), list(shares.values()), "is missing" in shares
        )

    @property
    def headings(self) -> list[str]:
        return [f"{self.name} {dummy}" for dummy in self.dummies]

    def describe(self) -> str:
        text = counted(len(self.levels), "level")
        if self.has_missing:
            text += " and gaps"
        if len(self.levels) > self.common:
            return f"{text}, of which the {len(self.levels) - self.common:,} rarest are pooled"
        return f"{text}: {listing(self.levels, 4)}"

    def encode(self, column: TypedColumn) -> np.ndarray:
        return self._dummy_of_each(recoded(column.values, positions_among(column.labels, self.levels, exactly=True)))

    def read(self, column: Column) -> np.ndarray:
        codes, unseen = codes_among(column, self.levels)
        if unseen:
            notify(
                f"Column {self.name!r} has {listing(unseen, 5)} in {counted(int(np.sum(codes == UNSEEN)), 'row')}, "
                "which training never saw. Such a row counts as none of the known levels."
            )
        if not self.has_missing:
            self._notify_of_gaps(column, codes == GAP, repr(self.levels[self._commonest]))
        return self._dummy_of_each(codes)

    @property
    def _commonest(self) -> int:
        return int(np.argmax(self.shares[: self.common]))

    def _dummy_of_each(self, codes: np.ndarray) -> np.ndarray:
        """Each row's dummy, or UNSEEN where it has none."""
        gap_dummy = len(self.dummies) - 1 if self.has_missing else self._commonest
        return np.where(codes == GAP, gap_dummy, np.minimum(codes, self.common))

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        out[:] = self._matrix_rows.take(np.maximum(values + 1, 0), axis=0)

    @cached_property
    def _matrix_rows(self) -> np.ndarray:
        """The entries for no level, and then for each dummy."""
        rows = indicators(np.arange(-1, len(self.dummies)), len(self.dummies)).astype(np.float32)
        if self.scaled:  # which makes a row with no level the average of them all
            rows[1:] -= np.array(self.shares, np.float32)
        return rows
