"""A column as R would hold it, and how its cells are read as numbers or matched to a factor's levels."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from port._base.errors import listing
from port.r.factor import Factor, as_factor, as_vector, distinct, label
from port.r.read import convert_column

Kind: TypeAlias = Literal["double", "integer", "logical", "character", "factor", "ordered"]
Levels: TypeAlias = list[str | None]  # None is the level that addNA makes

_TRUTH = {"TRUE": 1.0, "T": 1.0, "True": 1.0, "true": 1.0, "FALSE": 0.0, "F": 0.0, "False": 0.0, "false": 0.0}
_KINDS: dict[str, Kind] = {"b": "logical", "i": "integer", "u": "integer", "f": "double"}  # of NumPy's kinds
_OBJECTS_THAT_ARE_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")


@dataclass(frozen=True)
class Vector:
    """Numbers and logical values are floats with NaN for NA. Text and factors are codes into `labels`, with -1."""

    name: str
    kind: Kind
    values: np.ndarray  # (rows,), or (rows, columns) for a matrix of numbers
    labels: Sequence[str] = ()  # the levels, or a matrix's column names
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    dec: str | None = None  # for a file's cells, which `read.csv` has yet to convert, the decimal mark
    is_date: bool = False  # the table had dates, which are spelled here as R writes them

    @property
    def is_coded(self) -> bool:
        return self.kind in ("character", "factor", "ordered")

    def missing(self) -> np.ndarray:
        """For each row, whether it has an NA."""
        if self.is_coded:
            return self.values < 0
        return np.isnan(self.values).any(axis=1) if self.values.ndim == 2 else np.isnan(self.values)

    def take(self, rows: np.ndarray) -> "Vector":
        return replace(self, values=self.values[rows])

    def with_missing(self, markers: Collection[str]) -> "Vector":
        """The vector with NA in place of these texts."""
        if not self.is_coded or set(markers).isdisjoint(self.labels):
            return self
        codes = [-1 if text in markers else code for code, text in enumerate(self.labels)]
        return replace(self, values=recoded(self.values, codes))

    def padded_as(self, known: Collection[str]) -> "Vector":
        """Text with the spaces around it that `known` has, or none; unless only spaces tell two of those apart."""
        spelling_of = {text.strip(): text for text in known}
        labels = [spelling_of.get(text.strip(), text.strip()) for text in self.labels]
        if len(spelling_of) < len(known) or labels == list(self.labels):
            return self
        merged = distinct(np.array(labels, object))
        return replace(self, values=recoded(self.values, merged.codes), labels=merged.levels)

    def as_numbers(self) -> "Vector | None":
        """The numbers or logical values that `read.csv` would make of text, or None if it would leave it as text."""
        if not self.is_coded:
            return self
        in_use = self.without_unused_levels()
        texts = [str(int(_TRUTH[text])) if text in _TRUTH else text for text in in_use.labels]
        converted = convert_column(pd.Series(texts, dtype=object), {"NA"}, self.dec or ".")
        if converted.dtype.kind not in "bif":
            return None
        numbers = np.append(_floats(converted), np.nan)
        is_logical = any(text in _TRUTH for text in in_use.labels)
        return replace(self, kind="logical" if is_logical else "double", values=numbers[in_use.values], labels=())

    def numbers(self) -> np.ndarray:
        converted = self.as_numbers()
        if converted is not None:
            return converted.values
        row = self._first_text()
        raise ValueError(
            f"{self.name!r} is used as a number, but it holds {self.labels[self.values[row]]!r} on {self.place(row)}. "
            "Correct the cell, or make it NA."
        )

    def days(self) -> np.ndarray:
        """Dates, written as `as.Date` reads them by default, as the days since 1970."""
        texts = self.spelled().with_missing([""])
        written = pd.Series(texts.labels, dtype=str).str.replace("/", "-")
        dates = pd.to_datetime(written, format="%Y-%m-%d", errors="coerce").to_numpy("datetime64[D]")
        days = np.append(np.where(np.isnat(dates), np.nan, dates.astype(np.int64)), np.nan)[texts.values]
        if (wrong := np.isnan(days) & ~texts.missing()).any():
            row = int(wrong.argmax())
            raise ValueError(
                f"{self.name!r} was a Date in R, but it holds {texts.labels[texts.values[row]]!r} on "
                f"{self.place(row)}. Write its dates as 2024-12-31."
            )
        return days

    def _first_text(self) -> int:
        """The first row that is not a number, by bisection."""
        low, high = 0, len(self.values) - 1
        while low < high:
            middle = (low + high) // 2
            if self.take(np.arange(low, middle + 1)).as_numbers() is None:
                high = middle
            else:
                low = middle + 1
        return low

    def without_unused_levels(self) -> "Vector":
        used = np.bincount(self.values + 1, minlength=len(self.labels) + 1)[1:] > 0
        if used.all():
            return self
        labels = [text for text, is_used in zip(self.labels, used, strict=True) if is_used]
        return replace(self, values=recoded(self.values, np.cumsum(used) - 1), labels=labels)

    def factor(self) -> "Vector":
        """R's `factor`: the values that occur become levels, in R's order unless they already have one."""
        if self.kind in ("factor", "ordered"):
            return self.without_unused_levels()
        spelled = self.spelled().without_unused_levels()
        if self.kind != "character":
            return replace(spelled, kind="factor")
        order = as_factor(np.array(spelled.labels, object))
        return replace(self, kind="factor", values=recoded(spelled.values, order.codes), labels=order.levels)

    def spelled(self) -> "Vector":
        """R's `as.character`. Numbers come in rising order, and those that agree to 15 digits become one."""
        if self.is_coded:
            return self
        if self.values.ndim == 2:
            raise ValueError(f"{self.name} has several columns, so it cannot be a factor. Use a single column.")
        numbers = as_factor(self.values)
        convert = {"logical": bool, "integer": int}.get(self.kind, float)
        texts = distinct(np.array([label(convert(number)) for number in numbers.levels], object))
        return replace(self, kind="character", values=recoded(numbers.codes, texts.codes), labels=texts.levels)

    def match(self, levels: Levels) -> tuple[np.ndarray, np.ndarray]:
        """Each row's position among `levels`, or -1; and for each row whether it has a value that is none of them.

        Text must be a level exactly. Where `read.csv` would make numbers or logical values of a file's column, R's
        spellings of them count too, so that 4.0 is the level "4".
        """
        position_of = {level: position for position, level in enumerate(levels)}
        absent = position_of.get(None, -1)
        if self.is_coded:
            codes, spellings = self.values, [[text] for text in self.labels]
        else:
            numbers = distinct(self.values)
            codes, spellings = numbers.codes, [_spellings(number, self.kind) for number in numbers.levels]
        unknown = -2
        known = [next((position_of[text] for text in texts if text in position_of), unknown) for texts in spellings]
        positions = np.array([*known, absent])[codes]
        unseen = positions == unknown
        converted = self.as_numbers() if self.is_coded and self.dec and unseen.any() else None
        if converted is not None:
            positions[unseen], unseen[unseen.copy()] = converted.take(unseen).match(levels)
        return np.where(unseen, -1, positions), unseen

    def codes(self, levels: Levels) -> np.ndarray:
        """Each row's position among the levels that a model was fitted on, or -1 where it is missing.

        An empty cell is missing, unless it is a level.
        """
        positions, unseen = (self if "" in levels else self.with_missing([""])).match(levels)
        if unseen.any():
            new = self.take(unseen).spelled().without_unused_levels().labels
            raise ValueError(
                f"{self.name!r} has the level{'s' if len(new) > 1 else ''} {listing(new)}, first on "
                f"{self.place(int(unseen.argmax()))}, which the model never saw. Its levels are {listing(levels)}. "
                "Spell them exactly alike, letter case included, or make the cells NA."
            )
        return positions


def recoded(codes: np.ndarray, new_codes: ArrayLike) -> np.ndarray:
    """`new_codes[codes]`, where -1 stays -1."""
    return np.append(np.asarray(new_codes, np.intp), -1)[codes]


def level_numbers(codes: np.ndarray) -> np.ndarray:
    """Codes as R's `as.numeric` gives them: from 1, with NaN for NA."""
    return np.where(codes < 0, np.nan, codes + 1)


def levels_needed(name: str, reason: str, categorical: str) -> ValueError:
    return ValueError(
        f"{reason}, and the fit does not hold them. Pass the column as {categorical} with all of R's levels in R's "
        f"order, or name them with levels={{{name!r}: [...]}} (--levels on the command line)."
    )


def _spellings(number: float, kind: Kind) -> list[str]:
    """How R may have written a value as a level: 100000 is "1e+05" as a double, and "100000" as an integer."""
    if kind == "logical":
        return [text for text, truth in _TRUTH.items() if truth == number]
    return [label(number), str(int(number))] if number.is_integer() else [label(number)]


def vector_of(name: str, column: Any) -> Vector:
    """A pandas or NumPy column. A Categorical is a factor, with its own levels."""
    values = as_vector(name, column)
    if values.dtype == object and pd.api.types.infer_dtype(values) in _OBJECTS_THAT_ARE_NUMBERS:
        values = as_vector(name, pd.to_numeric(values))
    if values.dtype.kind in "biuf":
        return Vector(name, _KINDS[values.dtype.kind], _floats(values))
    if values.dtype.kind == "M" and (dates := _dates(name, pd.DatetimeIndex(values))):
        return dates
    if values.dtype.kind in "mMc":
        raise ValueError(f"Column {name!r} holds {values.dtype}, which formulas do not take. Convert it to numbers.")
    factor = distinct(values)
    if isinstance(values, pd.Categorical):
        return _coded(name, "ordered" if values.ordered else "factor", factor)
    if factor.levels and all(isinstance(level, bool | np.bool_) for level in factor.levels):
        return Vector(name, "logical", np.array([*factor.levels, np.nan], np.float64)[factor.codes])
    return _coded(name, "character", factor)


def _dates(name: str, times: pd.DatetimeIndex) -> Vector | None:
    """Midnights without a zone are R's Dates. Other times give None."""
    codes, days = pd.factorize(times)
    if times.tz is not None or (days != days.normalize()).any():
        return None
    return Vector(name, "character", codes, days.strftime("%Y-%m-%d").tolist(), is_date=True)


def _floats(values: Any) -> np.ndarray:
    """A NumPy array, or one of pandas' nullable ones, with NaN for NA."""
    if isinstance(values, np.ndarray):
        return values.astype(np.float64, copy=False)
    return np.asarray(values.to_numpy(np.float64, na_value=np.nan))


def _coded(name: str, kind: Kind, factor: Factor) -> Vector:
    texts = distinct(np.array(list(map(label, factor.levels)), object))  # 1 and "1" are one level
    return Vector(name, kind, recoded(factor.codes, texts.codes), texts.levels)
