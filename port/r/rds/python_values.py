"""R's values as Python's. `read_rds`, `Pair` and `verify` all use this one conversion: see docs/r-models.md."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from port.r.rds.objects import NA_INTEGER, RObject

if TYPE_CHECKING:
    import pandas as pd

MAX_LIST_DEPTH = 100

_SECONDS_IN_A_DAY = 86_400
_LATEST_SECOND = 2**62 / 1e6  # that microseconds in 64 bits can count


class NoPythonForm(ValueError):
    """An R value, such as a function or an environment, that nothing in Python stands for."""


def to_python(value: RObject, argument: bool = False) -> Any:
    """Python's form of an R value. As an `argument`, a single whole number becomes an int, so that it can count."""
    return _converted(value, argument, "", 0)


def _converted(value: RObject, argument: bool, place: str, depth: int) -> Any:
    if depth > MAX_LIST_DEPTH:
        raise NoPythonForm(f"The lists nest deeper than the limit of {MAX_LIST_DEPTH} levels")
    if value.is_null:
        return None
    if value.is_atomic:
        return _from_vector(value, argument)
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


def _from_vector(vector: RObject, argument: bool) -> Any:
    values = _values(vector)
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


def _values(vector: RObject) -> Any:
    """A vector's values in one dimension: an array, a Categorical or a DatetimeIndex."""
    if vector.inherits("factor"):
        return _categorical(vector)
    if vector.inherits("Date") or vector.inherits("POSIXct"):
        return _datetimes(vector)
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


def _datetimes(vector: RObject) -> "pd.DatetimeIndex":
    """Dates have no time zone. Times are in their own zone, or in UTC if they name none that Python knows."""
    import pandas as pd

    seconds = vector.numbers().ravel(order="F")
    is_date = vector.inherits("Date")
    unit = _SECONDS_IN_A_DAY if is_date else 1
    with np.errstate(invalid="ignore"):
        known = np.abs(seconds) < _LATEST_SECOND / unit
    microseconds = np.round(np.where(known, seconds, 0) * unit * 1e6).astype(np.int64).view("datetime64[us]")
    times = pd.DatetimeIndex(np.where(known, microseconds, np.datetime64("NaT", "us")))
    if is_date:
        return times
    zone = next(iter(vector.attr("tzone").strings()), None) or "UTC"
    try:
        return times.tz_localize("UTC").tz_convert(zone)
    except (LookupError, ValueError, OSError):
        return times.tz_localize("UTC")


def _data_frame(frame: RObject, place: str, depth: int) -> "pd.DataFrame":
    import pandas as pd

    columns = [
        column for name, values in frame.items() for column in _columns(name, values, f"{place}${name}", depth + 1)
    ]
    index = _row_names(frame.attr("row.names"))
    if any(len(values) != len(index) for _, values in columns):
        raise ValueError("A data frame is damaged: its columns differ in length.")
    table = pd.DataFrame({position: values for position, (_, values) in enumerate(columns)}, index, copy=False)
    return table.set_axis([name for name, _ in columns], axis="columns")


def _columns(name: str, values: RObject, place: str, depth: int) -> list[tuple[str, Any]]:
    """One of R's columns. A matrix or a data frame inside it spreads over several, named as `write.csv` names them."""
    import pandas as pd

    if len(values.dim) == 2 and values.is_atomic:
        matrix = _from_vector(values, argument=False)
        if matrix.shape[1] == 1:
            return [(name, matrix[:, 0])]
        labels = values.dimnames[1] or range(1, matrix.shape[1] + 1)
        return [(f"{name}.{label}", column) for label, column in zip(labels, matrix.T, strict=True)]
    if values.is_atomic:
        column = _values(values)
        has_gaps = column.dtype == object and values.kind != "character"
        return [(name, pd.array(column, "boolean" if values.kind == "logical" else "Int64") if has_gaps else column)]
    inner = _converted(values, False, place, depth)
    if isinstance(inner, pd.DataFrame):
        return [(f"{name}.{label}", column.array) for label, column in inner.items()]
    if values.inherits("POSIXlt") or inner is None:
        raise NoPythonForm(f"The column {place} is {values.description}, which has no form in Python")
    cells = inner.values() if isinstance(inner, dict) else inner
    return [(name, np.fromiter(cells, dtype=object))]


def _row_names(names: RObject) -> "pd.Index":
    """R stores the automatic names 1 to n as the pair NA, n or NA, -n."""
    import pandas as pd

    if names.kind == "character":
        return pd.Index(names.value)
    if names.kind == "integer" and len(names) == 2 and names.value[0] == NA_INTEGER:
        return pd.RangeIndex(abs(int(names.value[1])))
    numbers = names.integers()
    return pd.RangeIndex(len(numbers)) if np.array_equal(numbers, np.arange(1, len(numbers) + 1)) else pd.Index(numbers)
