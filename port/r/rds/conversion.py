"""R's values as Python's, and back: the one conversion of `read_rds`, `Pair` and `verify`. See docs/r-models.md."""

import datetime
import io
import math
import struct
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from numbers import Number
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import numpy as np
from dateutil.tz import tzlocal  # type: ignore[import-untyped]  # pandas installs it

from port.r.formatting import format_number
from port.r.rds import reading
from port.r.rds.objects import NA_DOUBLE, NA_INTEGER, NULL, ListOfDoubles, RObject, character

if TYPE_CHECKING:
    import pandas as pd

MAX_LIST_DEPTH = 100
READ_AS_IN_R = "read as in R"  # in a DataFrame's `attrs`: its missing values are R's, and not text such as None

SECONDS_IN = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}  # the units of a difftime

_PERIOD_SLOTS = {"minute": "mins", "hour": "hours", "day": "days"}
_PLAIN_ATTRIBUTES = frozenset({"class", "names", "dim", "dimnames", "levels", "tzone", ".S3Class"})
_LATEST_SECOND = 2**62 / 1e6  # that microseconds in 64 bits can count


class NoPythonForm(ValueError):
    """An R value, such as a function or an environment, that nothing in Python stands for."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause or message  # as a clause, for a message that has named the value already

    @classmethod
    def at(cls, place: str, fact: str, consequence: str = ", which has no form in Python") -> "NoPythonForm":
        """`place` is a part of the value, such as `$model`, or is empty for the whole of it."""
        return cls(f"{place or 'The value'} {fact}{consequence}", f"{place or 'it'} {fact}")


def to_python(value: RObject, argument: bool = False) -> Any:
    """Python's form of an R value. As an `argument`, a single whole number becomes an int, so that it can count."""
    if _element_count(value) > reading.MAX_OBJECTS:
        raise NoPythonForm(f"The lists hold more than the limit of {reading.MAX_OBJECTS:,} objects")
    return _converted(value, argument, "", 0)


def _element_count(value: RObject) -> int:
    """The elements of lists at any depth, counted without unpacking those that the reader left end to end."""
    count, waiting = 0, [value]
    while waiting:
        item = waiting.pop()
        if item.kind == "list":
            count += len(item)
            waiting.extend(() if isinstance(item, ListOfDoubles) else item)
    return count


def _converted(value: RObject, argument: bool, place: str, depth: int) -> Any:
    if depth > MAX_LIST_DEPTH:
        raise NoPythonForm(f"The lists nest deeper than the limit of {MAX_LIST_DEPTH} levels")
    if value.is_null:
        return None
    if value.is_atomic:
        return _from_vector(value, argument, place)
    if value.kind not in ("list", "pairlist"):
        raise NoPythonForm.at(place, f"is {value.description}")
    if value.inherits("data.frame"):
        return _data_frame(value, place, depth)
    if value.has_distinct_names:
        return {name: _converted(element, argument, f"{place}${name}", depth + 1) for name, element in value.items()}
    return [
        _converted(element, argument, f"{place}[[{position}]]", depth + 1)
        for position, element in enumerate(value, start=1)
    ]


def _from_vector(vector: RObject, argument: bool, place: str) -> Any:
    values = _values(vector, place)
    if vector.inherits("factor"):
        return values
    if len(vector.dim) > 1:
        return vector.shaped(np.asarray(values))
    names = vector.dimnames[0] if vector.dim else vector.names
    if len(values) == 1 and not vector.dim:
        return _scalar(values[0], argument)
    if not names:
        return values
    import pandas as pd

    return pd.Series(values, index=names)


def _scalar(value: Any, argument: bool) -> Any:
    scalar = value.item() if isinstance(value, np.generic) else value
    if scalar is None:
        return math.nan
    if argument and isinstance(scalar, float) and scalar.is_integer() and abs(scalar) <= 2**53:
        return int(scalar)
    return scalar


def _values(vector: RObject, place: str) -> Any:
    """A vector's values in one dimension: an array, a Categorical, a DatetimeIndex or a TimedeltaIndex."""
    if vector.inherits("factor"):
        return _categorical(vector)
    if vector.inherits("Date") or vector.inherits("POSIXct"):
        return _datetimes(vector, place)
    if any(map(vector.inherits, ("difftime", "Duration", "Period", "ITime"))):
        return _durations(vector, place)
    if "package" in vector.attr("class").attributes and vector.attributes.keys() - _PLAIN_ATTRIBUTES:
        # An S4 vector's slots hold a part of its value, as they hold the start of lubridate's Interval.
        raise NoPythonForm.at(place, f"is {vector.description}")
    if vector.kind == "character":
        return np.array(vector.value, dtype=object)
    if vector.kind == "double" and vector.inherits("integer64"):  # bit64 keeps 64-bit integers in the bits of doubles
        whole = vector.value.view(np.int64)
        missing = whole == np.iinfo(np.int64).min
        return np.where(missing, None, whole) if missing.any() else whole.copy()
    if vector.kind == "double":
        return vector.numbers().flatten(order="F")
    if vector.kind in ("complex", "raw"):
        return vector.value.copy()
    missing = vector.value == NA_INTEGER
    values = vector.value.astype(bool if vector.kind == "logical" else np.int64)
    if not missing.any():
        return values
    return np.where(missing, None if vector.kind == "logical" else np.nan, values)


def _categorical(factor: RObject) -> "pd.Categorical":
    import pandas as pd

    # pandas takes no level twice and no missing level, though R can hold both.
    level_codes, levels = pd.factorize(np.array(factor.attr("levels").strings(), dtype=object))
    positions = np.nan_to_num(factor.numbers().ravel(order="F"), nan=0.0)
    if len(positions) and not 0 <= positions.min() <= positions.max() <= len(level_codes):
        raise ValueError("A factor is damaged: one of its codes stands for no level.")
    codes = np.append(-1, level_codes)[positions.astype(np.intp)]
    return pd.Categorical.from_codes(codes, levels.tolist(), ordered=factor.inherits("ordered"))


def _datetimes(vector: RObject, place: str) -> "pd.DatetimeIndex":
    """Dates have no time zone. Times are in their own zone, or else in UTC."""
    import pandas as pd

    is_date = vector.inherits("Date")
    since_1970 = _microseconds(vector.numbers() * (SECONDS_IN["days"] if is_date else 1), place)
    times = pd.DatetimeIndex(since_1970.view("datetime64[us]"))
    if is_date:
        return times
    return times.tz_localize("UTC").tz_convert(time_zone(next(iter(vector.attr("tzone").strings()), None) or "UTC"))


def _durations(vector: RObject, place: str) -> "pd.TimedeltaIndex":
    """A difftime counts in its units. The others count seconds, to which a Period adds its slots."""
    import pandas as pd

    seconds = vector.numbers() * SECONDS_IN[vector.attr("units").item() or "secs"]
    if vector.inherits("Period"):
        if any(np.nan_to_num(vector.attr(slot).numbers()).any() for slot in ("month", "year")):
            raise NoPythonForm.at(place, "is a Period with months or years, which have no fixed length", consequence="")
        seconds += sum(vector.attr(slot).numbers() * SECONDS_IN[unit] for slot, unit in _PERIOD_SLOTS.items())
    return pd.TimedeltaIndex(_microseconds(seconds, place))


def _microseconds(seconds: np.ndarray, place: str) -> np.ndarray:
    if (np.abs(seconds) >= _LATEST_SECOND).any():
        raise NoPythonForm.at(place, "holds an infinite or vast time")
    return np.round(seconds.ravel(order="F") * 1e6).astype("timedelta64[us]")


def _data_frame(frame: RObject, place: str, depth: int) -> "pd.DataFrame":
    import pandas as pd

    columns = [
        column for name, values in frame.items() for column in _columns(name, values, f"{place}${name}", depth + 1)
    ]
    index = row_names(frame)
    if any(len(values) != len(index) for _, values in columns):
        raise ValueError("A data frame is damaged: its columns differ in length.")
    table = pd.DataFrame({position: values for position, (_, values) in enumerate(columns)}, index, copy=False)
    table.attrs[READ_AS_IN_R] = True
    return table.set_axis([name for name, _ in columns], axis="columns")


def _columns(name: str, values: RObject, place: str, depth: int) -> list[tuple[str, Any]]:
    """One of R's columns. A matrix or a data frame inside it spreads over several, named as `write.csv` names them."""
    import pandas as pd

    if len(values.dim) == 2 and values.is_atomic:
        matrix = _from_vector(values, False, f"The column {place}")
        if matrix.shape[1] == 1:
            return [(name, matrix[:, 0])]
        labels = values.dimnames[1] or range(1, matrix.shape[1] + 1)
        return [(f"{name}.{label}", column) for label, column in zip(labels, matrix.T, strict=True)]
    if values.is_atomic:
        column = _values(values, f"The column {place}")
        has_gaps = column.dtype == object and values.kind != "character"
        return [(name, pd.array(column, "boolean" if values.kind == "logical" else "Int64") if has_gaps else column)]
    inner = _converted(values, False, place, depth)
    if isinstance(inner, pd.DataFrame):
        return [(f"{name}.{label}", column.array) for label, column in inner.items()]
    if values.inherits("POSIXlt") or inner is None:
        raise NoPythonForm.at(f"The column {place}", f"is {values.description}")
    cells = inner.values() if isinstance(inner, dict) else inner
    return [(name, np.fromiter(cells, dtype=object))]


def row_names(frame: RObject) -> "pd.Index":
    """R stores the automatic names 1 to n as the pair NA, n or NA, -n."""
    import pandas as pd

    names = frame.attr("row.names")
    if names.kind == "character":
        return pd.Index(names.value)
    if names.kind == "integer" and len(names) == 2 and names.value[0] == NA_INTEGER:
        return pd.RangeIndex(abs(int(names.value[1])))
    numbers = names.integers()
    return pd.RangeIndex(len(numbers)) if np.array_equal(numbers, np.arange(1, len(numbers) + 1)) else pd.Index(numbers)


# A time zone file (RFC 8536) with no transitions, after which comes the POSIX rule that then holds at all times.
_EMPTY_ZONE_FILE = 2 * (b"TZif2" + bytes(15) + struct.pack(">6i", 0, 0, 0, 0, 1, 1) + bytes(7))
_DEFAULT_SUMMER_TIME = ",M3.2.0,M11.1.0"  # for a rule that names a summer time without its dates


class PosixZone(tzlocal):
    """A zone made from a rule. pandas asks a `tzlocal` for each offset, where it would look a ZoneInfo up by name."""

    def __init__(self, name: str) -> None:
        rule = name if "," in name or name[-1:].isdigit() else name + _DEFAULT_SUMMER_TIME
        self.key = name
        self._zone = ZoneInfo.from_file(io.BytesIO(_EMPTY_ZONE_FILE + f"\n{rule}\n".encode()))

    def utcoffset(self, time: datetime.datetime | None) -> datetime.timedelta | None:
        return self._zone.utcoffset(time)

    def dst(self, time: datetime.datetime | None) -> datetime.timedelta | None:
        return self._zone.dst(time)

    def tzname(self, time: datetime.datetime | None) -> str | None:
        return self._zone.tzname(time)

    def fromutc(self, time: datetime.datetime) -> datetime.datetime:
        return self._zone.fromutc(time.replace(tzinfo=self._zone)).replace(tzinfo=self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PosixZone) and other.key == self.key

    def __repr__(self) -> str:
        return self.key

    def __reduce__(self) -> tuple[Any, ...]:
        return time_zone, (self.key,)


@cache
def time_zone(name: str) -> datetime.tzinfo:
    """A name such as "Europe/Paris", or a POSIX rule such as "UTC+3", which is three hours west. Any other is UTC."""
    if name == "UTC":
        return datetime.UTC
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(name.removeprefix(":"))
    with suppress(ValueError):
        return PosixZone(name)
    return datetime.UTC


_SCALARS = (str, Number, np.generic, datetime.date, datetime.timedelta)


class NoRForm(ValueError):
    """A Python value that nothing in R stands for."""


def from_python(value: Any, argument: bool = False) -> RObject:
    """R's form of a Python value. As an `argument`, a list of scalars of one type becomes a vector, not a list."""
    return _r_value(value, argument, 0)


def _r_value(value: Any, argument: bool, depth: int) -> RObject:
    if depth > MAX_LIST_DEPTH:
        raise NoRForm(f"The lists nest deeper than the limit of {MAX_LIST_DEPTH} levels")
    if value is None:
        return NULL
    if isinstance(value, RObject):
        return value
    if isinstance(value, bytes):
        return RObject("raw", np.frombuffer(value, np.uint8))
    if isinstance(value, int) and not isinstance(value, bool):
        return _vector(np.array([value], np.float64), depth)  # as 3 is a double in R
    if isinstance(value, _SCALARS):
        return _vector(np.array([value], object if isinstance(value, str) else None), depth)
    if isinstance(value, np.ndarray):
        return _array(value, depth)
    if isinstance(value, Mapping):
        elements = [_r_value(element, argument, depth + 1) for element in value.values()]
        return RObject("list", elements, {"names": character(map(str, value))})
    if not isinstance(value, list | tuple | range):
        return _from_pandas(value, depth)
    vector = _vector_of_objects(np.fromiter(value, object, len(value))) if argument else None
    if vector is not None:
        return vector
    return RObject("list", [_r_value(element, argument, depth + 1) for element in value])


def _array(array: np.ndarray, depth: int) -> RObject:
    if isinstance(array, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(array), np.array(None), array.data)
    vector = _vector(np.asarray(array).ravel(order="F"), depth)
    if array.ndim > 1:
        vector.attributes["dim"] = RObject("integer", np.array(array.shape))
    return vector


def _vector(values: np.ndarray, depth: int) -> RObject:
    kind = values.dtype.kind
    if kind == "b":
        return RObject("logical", values.astype(np.int32))
    if kind in "iu" and (not len(values) or NA_INTEGER < values.min() <= values.max() < -NA_INTEGER):
        return RObject("integer", values.astype(np.int32))
    if kind in "iuf":
        return _doubles(values)
    if kind == "c":
        return RObject("complex", values.astype(np.complex128))
    if kind in "UT":
        return character(values.tolist())
    if kind == "M":
        return _r_datetimes(values)
    if kind == "m":
        return _doubles(values / np.timedelta64(1, "s"), units=character(["secs"]), **_classed("difftime"))
    if kind != "O":
        raise NoRForm(f"An array of {values.dtype} has no form in R")
    vector = _vector_of_objects(values)
    if vector is not None:
        return vector
    return RObject("list", [_r_value(element, False, depth + 1) for element in values])


def _vector_of_objects(values: np.ndarray) -> RObject | None:
    """The vector for Python objects of one type, with missing values among them. There is none for a mixture."""
    if all(type(value) in (int, float) for value in values):
        return _doubles(values)
    import pandas as pd

    missing = pd.isna(values)
    content = pd.api.types.infer_dtype(values[~missing])
    if content == "string":
        return character(np.where(missing, np.array(None), values))
    if content in ("boolean", "empty"):
        return RObject("logical", np.where(missing, NA_INTEGER, values).astype(np.int32))
    if content in ("integer", "floating", "mixed-integer-float", "decimal"):
        return _doubles(np.where(missing, np.nan, values))
    if content in ("date", "datetime", "datetime64"):
        zones = {getattr(value, "tzinfo", None) for value in values[~missing]}
        return _r_datetimes(pd.to_datetime(values, utc=len(zones) > 1))
    if content in ("timedelta", "timedelta64"):
        return _vector(pd.to_timedelta(values).to_numpy(), 0)
    return None


def _doubles(values: np.ndarray, **attributes: RObject) -> RObject:
    numbers = values.astype(np.float64)
    numbers[np.isnan(numbers)] = NA_DOUBLE
    return RObject("double", numbers, attributes)


def _classed(*classes: str) -> dict[str, RObject]:
    return {"class": character(classes)}


def _r_datetimes(values: Any) -> RObject:
    """Dates, if there is no time zone and no time of day. Other times without a zone count as UTC."""
    import pandas as pd

    times = pd.DatetimeIndex(values)
    in_utc = (times if times.tz is None else times.tz_convert(None)).to_numpy()
    seconds = (in_utc - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if times.tz is None and times.dropna().is_normalized:
        return _doubles(seconds / 86_400, **_classed("Date"))
    zone = getattr(times.tz, "key", None) or getattr(times.tz, "zone", None) or "UTC"
    return _doubles(seconds, **_classed("POSIXct", "POSIXt"), tzone=character([zone]))


def _from_pandas(value: Any, depth: int) -> RObject:
    import pandas as pd

    if value is pd.NA:
        return RObject("logical", np.array([NA_INTEGER]))
    if isinstance(value, pd.DataFrame):
        columns = [_column(column, depth) for _, column in value.items()]
        names = character(map(str, value.columns))
        return RObject(
            "list", columns, {"names": names, **_classed("data.frame"), "row.names": _row_names(value.index)}
        )
    if not isinstance(value, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        raise NoRForm(f"A {type(value).__name__} has no form in R")
    vector = _column(pd.Series(value), depth)
    if isinstance(value, pd.Series) and value.index.astype(object).inferred_type == "string":
        vector.attributes["names"] = character(value.index)
    return vector


def _column(column: Any, depth: int) -> RObject:
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy(np.int32)
        classes = _classed("ordered", "factor") if column.cat.ordered else _classed("factor")
        levels = character(map(_level_text, column.cat.categories))
        return RObject("integer", np.where(codes < 0, NA_INTEGER, codes + 1), {"levels": levels, **classes})
    if column.dtype.kind == "M":
        return _r_datetimes(column)
    if isinstance(column.dtype, np.dtype):
        return _vector(column.to_numpy(), depth)
    if isinstance(column.dtype, pd.StringDtype):
        return character(column.to_numpy(object, na_value=None))
    if column.dtype.kind not in "biuf":
        return _vector(column.to_numpy(object), depth)
    vector = _vector(column.to_numpy(column.dtype.type, na_value=0), depth)  # a type that has its own missing value
    vector.value[column.isna().to_numpy()] = NA_DOUBLE if vector.kind == "double" else NA_INTEGER
    return vector


def _level_text(level: Any) -> str:
    if isinstance(level, bool):
        return str(level).upper()
    return format_number(level, 15) if isinstance(level, float) else str(level)


def _row_names(index: Any) -> RObject:
    """An index of distinct texts, or else R's automatic names, which it stores as the pair NA, -n."""
    if index.inferred_type == "string" and index.is_unique and not index.hasnans:
        return character(index)
    return RObject("integer", np.array([NA_INTEGER, -len(index)] if len(index) else [], np.int32))
