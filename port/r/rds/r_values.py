"""Python's values as R's: the conversion of `python_values`, the other way."""

import datetime
from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np

from port.r.formatting import format_number
from port.r.rds.objects import NA_DOUBLE, NA_INTEGER, NULL, RObject, character
from port.r.rds.python_values import MAX_LIST_DEPTH

_SCALARS = (str, Number, np.generic, datetime.date, datetime.timedelta)


class NoRForm(ValueError):
    """A Python value that nothing in R stands for."""


def from_python(value: Any, argument: bool = False) -> RObject:
    """R's form of a Python value. As an `argument`, a list of scalars of one type becomes a vector, not a list."""
    return _converted(value, argument, 0)


def _converted(value: Any, argument: bool, depth: int) -> RObject:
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
        elements = [_converted(element, argument, depth + 1) for element in value.values()]
        return RObject("list", elements, {"names": character(map(str, value))})
    if not isinstance(value, list | tuple | range):
        return _from_pandas(value, depth)
    vector = _vector_of_objects(np.fromiter(value, object, len(value))) if argument else None
    if vector is not None:
        return vector
    return RObject("list", [_converted(element, argument, depth + 1) for element in value])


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
        return _datetimes(values)
    if kind == "m":
        return _doubles(values / np.timedelta64(1, "s"), units=character(["secs"]), **_classed("difftime"))
    if kind != "O":
        raise NoRForm(f"An array of {values.dtype} has no form in R")
    vector = _vector_of_objects(values)
    if vector is not None:
        return vector
    return RObject("list", [_converted(element, False, depth + 1) for element in values])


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
        return _datetimes(pd.to_datetime(values, utc=len(zones) > 1))
    if content in ("timedelta", "timedelta64"):
        return _vector(pd.to_timedelta(values).to_numpy(), 0)
    return None


def _doubles(values: np.ndarray, **attributes: RObject) -> RObject:
    numbers = values.astype(np.float64)
    numbers[np.isnan(numbers)] = NA_DOUBLE
    return RObject("double", numbers, attributes)


def _classed(*classes: str) -> dict[str, RObject]:
    return {"class": character(classes)}


def _datetimes(values: Any) -> RObject:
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
        return _datetimes(column)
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
