"""One form for the values of both languages, in which they are compared: cells, items, or something opaque.

The form is a copy, so it also serves as a snapshot of a variable, and it can cross between processes.
"""

import dataclasses
import datetime
import sys
from collections import Counter
from collections.abc import Iterator, KeysView, Mapping, Sequence, ValuesView
from dataclasses import dataclass, field, replace
from numbers import Number
from typing import Any, Literal

import numpy as np

from port._base.codec import from_content, stored_as, to_content
from port._base.storage import Content
from port.parity.comparing.fits import FitKind, Parts, parts_of
from port.parity.comparing.sparse import cells_of_r, cells_of_scipy
from port.r.rds import NoPythonForm, RObject, to_python
from port.r.rds.conversion import SECONDS_IN

MAX_DEPTH = 100

_LIBRARIES = ("matplotlib", "seaborn", "plotly", "plotnine", "statsmodels", "sklearn", "patsy", "pathlib", "logging")
_CODE_KINDS = ("closure", "builtin", "special", "language", "symbol", "expression")
_SCALARS = (str, Number, np.generic, datetime.date, datetime.timedelta, type(None))


@dataclass(frozen=True)
class Names:
    """The names along one axis.

    Their origin says how to read them: `fields` are Python's keys or attributes, where an underscore may stand for
    R's dot, and `positions` are what is left of a pandas default index after sorting or filtering. `groups` are those
    of a table of counts or the like, which are never row numbers. `terms` are a model's, which each library spells
    and orders in its own way.
    """

    labels: list[Any]  # text, or numbers
    origin: Literal["labels", "fields", "positions", "groups", "terms"] = "labels"


@dataclass(frozen=True, eq=False)
class Cells:
    """A scalar, a vector or an array. Missing values are NaN, or None among text. Times are seconds since 1970."""

    values: np.ndarray
    kind: Literal["number", "logical", "text", "time"]
    names: dict[int, Names] = field(default_factory=dict)  # by axis
    levels: list[str] | None = None  # of a factor
    unit: float | None = None  # of a duration, in seconds
    zone: str | None = None  # of times that have one
    keys: "Items | None" = None  # a pandas index that has a name, as columns

    @property
    def missing(self) -> np.ndarray:
        return np.equal(self.values, np.array(None)) if self.kind == "text" else np.isnan(self.values)

    def to_content(self) -> Content:
        """A file's arrays hold real numbers only."""
        flat = self.values.ravel()
        return vars(self) | {
            "values": flat.tolist() if self.kind == "text" else flat.view(float),
            "type": flat.dtype.name,
            "shape": self.values.shape,
            "names": to_content(list(self.names.items())),
            "keys": None,  # only R's values are stored
        }

    @classmethod
    def from_content(cls, content: Content) -> "Cells":
        kind, values = content["kind"], content["values"]
        flat = np.array(values, object) if kind == "text" else values.view(content["type"])
        names = dict(from_content(content["names"], list[tuple[int, Names]]))
        return cls(flat.reshape(content["shape"]), kind, names, content["levels"], content["unit"], content.get("zone"))


@dataclass(frozen=True, eq=False)
class Items:
    """A list, a dictionary, the columns of a table, or the parts of a fit."""

    values: list["Value"] = field(metadata=stored_as("items"))
    names: Names | None = None
    is_table: bool = False
    row_names: Names | None = None
    keys: "Items | None" = field(default=None, metadata=stored_as(None))  # as in `Cells`
    fit: FitKind | None = None


@dataclass(frozen=True)
class Opaque:
    """A function, a model or anything else that cannot be compared."""

    description: str
    is_code: bool = False  # a function, a formula or a call


Value = Cells | Items | Opaque | None


def comparable(value: Any, depth: int = 0) -> Value:
    """The form of an `RObject`, or of any Python value."""
    if value is None or isinstance(value, Cells | Items | Opaque):
        return value
    if depth > MAX_DEPTH:
        return Opaque(f"a value nested more than {MAX_DEPTH} deep")
    if isinstance(value, RObject):
        return _from_r(value, depth)
    if parts := value if isinstance(value, Parts) else parts_of(value):
        present = {name: part for name, part in parts.values.items() if part is not None}
        return replace(_from_fields(present, depth), fit=parts.fit)
    if type(value).__module__.partition(".")[0] in ("polars", "pyarrow"):
        return _from_arrow(value, depth)
    if type(value).__module__.startswith("scipy.sparse") and hasattr(value, "tocsc"):
        return comparable(cells_of_scipy(value), depth)
    if isinstance(value, bytes):
        return _from_array(np.frombuffer(value, np.uint8), depth)
    if type(value).__module__.partition(".")[0] == "pandas" or _is_pandas_table(value):
        return _from_pandas(value, depth)
    if isinstance(value, _SCALARS):
        return _from_array(np.array(value), depth)
    if isinstance(value, type) or callable(value):
        return Opaque("a function", is_code=True)
    if hasattr(value, "__array__"):
        return _from_array(np.asanyarray(value), depth)
    if isinstance(value, Mapping):
        return _from_fields(value, depth)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return _from_fields(dict(zip(value._fields, value, strict=False)), depth)
    if isinstance(value, Sequence | KeysView | ValuesView):
        return _from_array(np.fromiter(value, object, len(value)), depth)
    if dataclasses.is_dataclass(value):
        return _from_fields({part.name: getattr(value, part.name) for part in dataclasses.fields(value)}, depth)
    attributes = {name: part for name, part in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    # An object's attributes may be other objects that lead back to it, so only the outer ones are opened.
    if attributes and depth < 3 and not isinstance(value, type(sys)) and not _is_from_a_library(value):
        return _from_fields(attributes, depth)
    return Opaque(f"a {type(value).__name__}")


def _is_from_a_library(value: Any) -> bool:
    """Whether it is a figure, a model that is not fitted, or the like, whose attributes are no result."""
    return type(value).__module__.partition(".")[0] in _LIBRARIES


def leaves(value: Value) -> Iterator[Cells | Opaque]:
    """All that a value holds, at any depth."""
    if isinstance(value, Items):
        for item in value.values:
            yield from leaves(item)
    elif value is not None:
        yield value


def row_count(value: Value) -> int:
    """The length of a vector, or the rows of a matrix or a table."""
    if isinstance(value, Items):
        return row_count(value.values[0]) if value.is_table and value.values else len(value.values)
    return len(np.atleast_1d(value.values)) if isinstance(value, Cells) else 0


def cell_count(value: Value) -> int:
    return sum(leaf.values.size for leaf in leaves(value) if isinstance(leaf, Cells))


def digit_count(value: Value, *, with_pattern: bool = True) -> int:
    """The significant digits or letters in its first distinct cells. With few, two values may agree by chance."""

    def digits(cell: Any) -> int:
        if isinstance(cell, str):
            return len(cell.strip())
        return (
            len(f"{abs(cell):.14e}".partition("e")[0].replace(".", "").strip("0")) if cell and np.isfinite(cell) else 0
        )

    count = 0
    for cells in (leaf for leaf in leaves(value) if isinstance(leaf, Cells)):
        distinct = set(cells.values.flat[:1000].tolist())
        count += sum(map(digits, distinct))
        if with_pattern and len(distinct) > 1:  # the pattern tells too, as that of TRUE and FALSE does
            count += min(*Counter(map(str, cells.values.flat[:1000].tolist())).values(), 30) // 2
    return count


def clock_times(times: Cells) -> Cells:
    """Times that have a zone, as a clock in that zone shows them."""
    import pandas as pd

    from port.r.rds.conversion import time_zone

    instants = pd.DatetimeIndex(np.round(times.values.ravel() * 1e6).astype("M8[us]"), tz="UTC")
    shown = _times(np.asarray(instants.tz_convert(time_zone(times.zone or "UTC")).tz_localize(None)), None)
    return replace(times, values=shown.values.reshape(times.values.shape), zone=None)


def label_text(label: Any) -> str:
    """A name or a level, as R would write it."""
    if isinstance(label, str):
        return label
    if isinstance(label, bool | np.bool_):
        return str(label).upper()
    if isinstance(label, tuple):
        return ".".join(map(label_text, label))
    if label is None or _is_missing(label):
        return "NA"
    if isinstance(label, float | np.floating):
        return f"{label:.15g}"
    if hasattr(label, "closed_left"):  # an interval from pandas.cut
        opening, closing = "[" if label.closed_left else "(", "]" if label.closed_right else ")"
        return f"{opening}{label_text(label.left)},{label_text(label.right)}{closing}"
    return str(label).removesuffix(" 00:00:00")


def _from_r(value: RObject, depth: int) -> Value:
    if not (parts := value.attr("nnport_parts")).is_null:
        fit = FitKind(*(parts.attr(name).item() for name in ("kind", "subject", "method")))
        return Items([_by_term(_from_r(part, depth + 1)) for part in parts], Names(parts.names), fit=fit)
    if value.inherits("dgCMatrix"):
        return comparable(cells_of_r(value), depth)
    if value.kind in _CODE_KINDS:
        return Opaque(value.description, is_code=True)
    if value.kind in ("list", "pairlist") and not value.inherits("data.frame"):
        names = Names(value.names) if value.names else None
        return Items([comparable(item, depth + 1) for item in value], names)
    # A difftime keeps the numbers that R shows, so that it agrees with those numbers as well as with a timedelta.
    is_difftime = value.inherits("difftime")
    try:
        converted = comparable(value.numbers() if is_difftime else to_python(value), depth)
    except NoPythonForm:
        return Opaque(value.description)
    if isinstance(converted, Items) and converted.names:
        durations = {name: _from_r(column, depth + 1) for name, column in value.items() if column.inherits("difftime")}
        columns = zip(converted.names.labels, converted.values, strict=True)
        texts = {name for name, column in value.items() if column.inherits("nnport_text")}  # see variables.R
        as_they_were = [
            replace(column, levels=None) if name in texts and isinstance(column, Cells) else durations.get(name, column)
            for name, column in columns
        ]
        converted = replace(converted, values=as_they_were)
    if isinstance(converted, Items) and value.attr("row.names").kind != "character":
        return replace(converted, row_names=None)  # row numbers, even those that are left after filtering
    if not isinstance(converted, Cells):
        return converted
    # The conversion leaves out a matrix's names and a single value's.
    is_by_group = value.inherits("table") or len(value.dim) == 1
    axes = value.dimnames if value.dim else [value.names]
    return replace(
        converted,
        values=converted.values.reshape(value.dim or -1, order="F"),
        names={axis: _r_names(labels, is_by_group) for axis, labels in enumerate(axes) if labels},
        unit=SECONDS_IN.get(value.attr("units").item()) if is_difftime else converted.unit,
    )


def _r_names(labels: list[str], is_by_group: bool) -> Names:
    return Names(labels, "terms" if labels[0] == "(Intercept)" else "groups" if is_by_group else "labels")


def _by_term(part: Value) -> Value:
    if isinstance(part, Cells) and part.values.ndim == 1 and part.names:
        return replace(part, names={0: Names(part.names[0].labels, "terms")})
    return part


def _from_arrow(value: Any, depth: int) -> Value:
    """A table or a column of polars or Arrow."""
    labels = getattr(value, "column_names", None) or getattr(value, "columns", None)
    if "Lazy" in type(value).__name__ or not (labels or hasattr(value, "__array__")):
        return Opaque(f"a {type(value).__name__}")
    if labels:
        return Items([_from_arrow(value[label], depth + 1) for label in labels], Names(list(labels)), is_table=True)
    column = _from_array(np.asarray(value), depth)
    column_type = value.dtype if hasattr(value, "dtype") else value.type
    zone = getattr(column_type, "time_zone", getattr(column_type, "tz", None))
    return replace(column, zone=zone) if isinstance(column, Cells) else column


def _from_fields(fields: Mapping[Any, Any], depth: int) -> Items:
    return Items([comparable(item, depth + 1) for item in fields.values()], Names(_labels(fields), "fields"))


def _from_array(array: np.ndarray, depth: int) -> Value:
    if isinstance(array, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(array), np.array(None), array.data)
    array, kind = np.asarray(array), array.dtype.kind
    if kind in "biufc":
        return Cells(array.astype(complex if kind == "c" else float), "logical" if kind == "b" else "number")
    if kind in "UT":
        return Cells(array.astype(object), "text")
    if kind == "M":
        return _times(array, None)
    if kind == "m":
        return Cells(np.asarray(array / np.timedelta64(1, "s")), "number", unit=1)
    if kind != "O":
        return Opaque(f"an array of {array.dtype}")
    cells = _from_objects(array)
    if cells is not None:
        return cells
    if array.ndim == 0:
        return Opaque(f"a {type(array.item()).__name__}")
    return Items([comparable(item, depth + 1) for item in array])


def _from_objects(array: np.ndarray) -> Value:
    """The cells for Python objects of one sort, with missing values among them. There are none for a mixture."""
    objects = array.ravel()
    types = set(map(type, objects))
    if types <= {str, type(None)} and str in types:
        return Cells(array.copy(), "text")
    if not all(issubclass(sort, _SCALARS) or sort.__name__ == "NAType" for sort in types):
        return None
    if "pandas" in sys.modules:
        missing = sys.modules["pandas"].isna(objects)
    else:
        missing = np.fromiter(map(_is_missing, objects), bool, len(objects))
    present = objects[~missing]
    types = set(map(type, present))

    def filled(values: Any, gap: Any) -> np.ndarray:
        cells = np.full(len(objects), gap)
        cells[~missing] = values
        return cells.reshape(array.shape)

    if types and types <= {bool, np.bool_}:
        return Cells(filled(present, np.nan), "logical")
    if types and all(issubclass(sort, datetime.timedelta | np.timedelta64) for sort in types):
        return _from_array(filled(present.astype("m8[us]"), np.timedelta64("NaT", "us")), 0)
    if all(issubclass(sort, Number | np.bool_) for sort in types):
        gap = complex(np.nan) if any(issubclass(sort, complex) for sort in types) else np.nan
        return Cells(filled([_as_double(number) for number in present] if int in types else present, gap), "number")
    if all(issubclass(sort, str) for sort in types):
        return Cells(filled(present, None), "text")
    if all(issubclass(sort, datetime.date | np.datetime64) for sort in types):
        zone = next((str(time.tzinfo) for time in present if getattr(time, "tzinfo", None)), None)
        return _times(filled([_in_utc(time) for time in present], np.datetime64("NaT", "us")), zone)
    return None


def _times(times: np.ndarray, zone: str | None) -> Cells:
    seconds = (times.astype("M8[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return Cells(np.asarray(seconds), "time", zone=zone)


def _as_double(number: Any) -> Any:
    """A whole number past the largest double is infinite in R."""
    if isinstance(number, int) and abs(number) > sys.float_info.max:
        return np.inf if number > 0 else -np.inf
    return number


def _in_utc(time: Any) -> np.datetime64:
    if getattr(time, "tzinfo", None):
        time = time.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(time, "us")


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _is_pandas_table(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def _from_pandas(value: Any, depth: int) -> Value:
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        columns = [_from_pandas(column.array, depth + 1) for _, column in value.items()]
        return Items(columns, _index_names(value.columns), True, _index_names(value.index), _keys(value.index, depth))
    if isinstance(value, pd.Series):
        content, names = _from_pandas(value.array, depth), _index_names(value.index)
        if value.name in ("count", "proportion") and value.index.dtype.kind in "iu":  # as value_counts names it
            names = Names(value.index.tolist(), "positions")
        if isinstance(content, Items):
            return replace(content, names=names)
        return (
            replace(content, names={0: names}, keys=_keys(value.index, depth))
            if isinstance(content, Cells) and names
            else content
        )
    if isinstance(value, pd.Interval | pd.Period):
        return comparable(label_text(value))
    if value is pd.NA or isinstance(value, _SCALARS):
        return _from_array(np.array(value, object), depth)
    if not isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return Opaque(f"a {type(value).__name__}")
    if isinstance(value.dtype, pd.CategoricalDtype):
        factor = pd.Categorical(value)
        levels = list(map(label_text, factor.categories))
        return Cells(np.array([*levels, None], object)[factor.codes], "text", levels=levels)
    if isinstance(value.dtype, pd.DatetimeTZDtype):
        return _times(np.asarray(pd.DatetimeIndex(value).tz_convert(None)), str(value.dtype.tz))
    if isinstance(value.dtype, pd.StringDtype):
        return Cells(value.to_numpy(object, na_value=None, copy=True), "text")
    return _from_array(np.asarray(value), depth)


def _keys(index: Any, depth: int) -> Items | None:
    if None in index.names:
        return None
    levels = [_from_pandas(index.get_level_values(level), depth + 1) for level in range(index.nlevels)]
    return Items(levels, Names(_labels(index.names)), is_table=True)


def _index_names(index: Any) -> Names | None:
    if index.name is not None or index.dtype.kind not in "iu":
        return Names(_labels(index.tolist()))
    if type(index).__name__ == "RangeIndex" and np.array_equal(index, np.arange(len(index))):
        return None
    return Names(index.tolist(), "positions")


def _labels(keys: Any) -> list[Any]:
    """Numbers stay numbers, since R has several ways to write them. Anything else becomes text."""
    plain = (key.item() if isinstance(key, np.number) else key for key in keys)
    return [key if type(key) in (str, int, float) and key == key else label_text(key) for key in plain]
