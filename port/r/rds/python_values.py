"""R's values as Python's. `read_rds`, `Pair` and `verify` all use this one conversion: see docs/r-models.md."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from port.r.rds import reading
from port.r.rds.objects import NA_INTEGER, ListOfDoubles, RObject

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
        return _from_vector(value, argument, place or "The value")
    if value.kind not in ("list", "pairlist"):
        raise NoPythonForm(f"{place or 'The value'} is {value.description}, which has no form in Python")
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
        raise NoPythonForm(f"{place} is {vector.description}, which has no form in Python")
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

    from port.r.time_zones import time_zone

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
            raise NoPythonForm(f"{place} is a Period with months or years, which have no fixed length")
        seconds += sum(vector.attr(slot).numbers() * SECONDS_IN[unit] for slot, unit in _PERIOD_SLOTS.items())
    return pd.TimedeltaIndex(_microseconds(seconds, place))


def _microseconds(seconds: np.ndarray, place: str) -> np.ndarray:
    if (np.abs(seconds) >= _LATEST_SECOND).any():
        raise NoPythonForm(f"{place} holds an infinite or vast time, which has no form in Python")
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
        raise NoPythonForm(f"The column {place} is {values.description}, which has no form in Python")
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
