"""An R object as a light tree: its type, its content and its attributes."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from port._base.errors import listing
from port.r.formatting import format_number

NA_INTEGER = -(2**31)
NA_DOUBLE = np.array(0x7FF00000000007A2, np.uint64).view(np.float64)  # one particular NaN

_ATOMIC_KINDS = frozenset({"logical", "integer", "double", "complex", "raw", "character"})
_LIST_KINDS = frozenset({"list", "expression", "pairlist", "language"})
_IMPLICIT_CLASSES = {
    "double": "numeric",
    "closure": "function",
    "builtin": "function",
    "special": "function",
    "language": "call",
    "symbol": "name",
}


class RObject:
    """One R object. As in R, an element or attribute that it lacks is NULL.

    `kind` is R's `typeof`, and it decides what `value` holds:

    - double, complex, raw: a flat array, in column order
    - integer, logical: a flat int32 array, in which NA is `NA_INTEGER`
    - character: a list of text, in which NA is None
    - list, expression, pairlist: a list of objects
    - language: the function and then its arguments, as `as.list` gives them
    - symbol: its name
    - environment: its parent, its pairlist and its hash table, or None if it is one that R does not save
    - promise: its value, which is an empty symbol if R had not yet needed it
    - closure: its parameters and its body
    - bytecode: the expression that was compiled
    - anything else: None
    """

    def __init__(self, kind: str, value: Any = None, attributes: dict[str, "RObject"] | None = None) -> None:
        self.kind = kind
        self.value = value
        self.attributes = attributes or {}

    def __repr__(self) -> str:
        return f"<{self.description}>"

    @property
    def description(self) -> str:
        """What the object is, for a message."""
        plain_list = self.classes == ["list"] and self.names
        elements = f" with the elements {listing(self.names, 5)}" if plain_list else ""
        return f"an R object of class {self.classes[0]}{elements}"

    @property
    def is_null(self) -> bool:
        return self.kind == "NULL"

    @property
    def is_atomic(self) -> bool:
        return self.kind in _ATOMIC_KINDS

    @property
    def has_distinct_names(self) -> bool:
        """Whether its names could be the keys of a dictionary."""
        names = self.names
        return "names" in self.attributes and all(names) and len(set(names)) == len(names)

    def attr(self, name: str) -> "RObject":
        return self.attributes.get(name, NULL)

    @property
    def names(self) -> list[str]:
        return _without_na(self.attr("names").strings())

    @property
    def dim(self) -> tuple[int, ...]:
        return tuple(self.attr("dim").integers().tolist())

    @property
    def dimnames(self) -> list[list[str]]:
        """The names along each axis. An axis without names has an empty list."""
        return [_without_na(axis.strings()) for axis in self.attr("dimnames")] or [[] for _ in self.dim]

    @property
    def classes(self) -> list[str]:
        """What R's `class` gives."""
        implicit = "matrix" if "dim" in self.attributes else _IMPLICIT_CLASSES.get(self.kind, self.kind)
        return _without_na(self.attr("class").strings()) or [implicit]

    def inherits(self, name: str) -> bool:
        return name in self.classes

    def __len__(self) -> int:
        return len(self.value) if self.is_atomic or self.kind in _LIST_KINDS else 0

    def __iter__(self) -> Iterator["RObject"]:
        """The elements of a list, or the function and the arguments of a call."""
        if not self.is_null and self.kind not in _LIST_KINDS:
            raise self._mismatch("a list")
        return iter(self.value or ())

    def __contains__(self, name: str) -> bool:
        return self.kind in _LIST_KINDS and name in self.names

    def __getitem__(self, key: str | int) -> "RObject":
        """An element of a list or a call, by its exact name or its position from 0."""
        if isinstance(key, str):
            return self.value[self.names.index(key)] if key in self else NULL
        if self.kind not in _LIST_KINDS:
            raise self._mismatch("a list")
        return self.value[key]

    def items(self) -> list[tuple[str, "RObject"]]:
        """Each element of a list with its name, which is empty if it has none."""
        return list(zip(self.names or [""] * len(self), self, strict=True))

    def variables(self) -> dict[str, "RObject"]:
        """What is defined in an environment, and in those around it that were saved with it."""
        found: dict[str, RObject] = {}
        environment, seen = self, set()
        while environment.kind == "environment" and environment.value and id(environment) not in seen:
            seen.add(id(environment))
            environment, pairlist, buckets = environment.value
            found = {name: value for cells in (pairlist, *buckets) for name, value in cells.items()} | found
        return {name: value.value if value.kind == "promise" else value for name, value in found.items()}

    def numbers(self) -> np.ndarray:
        """The values as float64 in the shape of `dim`, with NaN for NA."""
        if self.kind == "double":
            missing = np.isnan(self.value)  # R's NA is a signalling NaN, at which NumPy's arithmetic would warn
            return self.shaped(np.where(missing, np.nan, self.value) if missing.any() else self.value)
        codes = self._codes()
        return self.shaped(np.where(codes == NA_INTEGER, np.nan, codes))

    def integers(self) -> np.ndarray:
        """The values as int64 in the shape of `dim`. They must be whole, and none may be missing."""
        values = self.value if self.kind == "double" else self._codes()
        in_range = not len(values) or NA_INTEGER < values.min() <= values.max() < 2**63
        if not in_range or (self.kind == "double" and (values != np.trunc(values)).any()):
            raise self._mismatch("whole numbers")
        return self.shaped(values.astype(np.int64))

    def strings(self, scipen: int = 0, decimal_mark: str = ".") -> list[Any]:
        """The values as R's `as.character` writes them under those options, with None for NA. A factor gives labels."""
        if self.kind == "character":
            return self.value
        if self.kind == "symbol":
            return [self.value]
        if self.kind == "double":
            # R tells NA from other NaNs by the low half of its bits.
            is_na = np.isnan(self.value) & (self.value.view(np.uint64).astype(np.uint32) == 1954)
            return [
                None if missing else format_number(number, 15, scipen).replace(".", decimal_mark)
                for number, missing in zip(self.value.tolist(), is_na.tolist(), strict=True)
            ]
        codes = self._codes().tolist()
        if self.kind == "logical":
            labels: dict[int, str] = {0: "FALSE", 1: "TRUE"}
        elif "levels" in self.attributes:
            labels = dict(enumerate(self.attr("levels").strings(), start=1))
        else:
            return [None if code == NA_INTEGER else str(code) for code in codes]
        return [labels.get(code) for code in codes]

    def item(self) -> Any:
        """The one value of a vector of length one, or the name of a symbol. NULL and NA give None, or NaN."""
        if self.is_null or self.kind == "symbol":
            return self.value
        if not self.is_atomic or len(self) != 1:
            raise self._mismatch("a single value")
        if self.kind == "character":
            return self.value[0]
        number = self.value[0].item()
        if self.kind != "double" and number == NA_INTEGER:
            return None
        return bool(number) if self.kind == "logical" else number

    def concatenated(self) -> tuple[np.ndarray, np.ndarray]:
        """For a list of numeric vectors: the length of each, and all their numbers end to end."""
        vectors = [element.numbers().ravel(order="F") for element in self]
        return np.array([len(vector) for vector in vectors], np.int64), np.concatenate([np.empty(0), *vectors])

    def shaped(self, values: np.ndarray) -> np.ndarray:
        """Flat values in the shape of this object's `dim`."""
        return values.reshape(self.dim, order="F") if "dim" in self.attributes else values

    def _codes(self) -> np.ndarray:
        if self.is_null:
            return np.empty(0, np.int32)
        if self.kind not in ("integer", "logical"):
            raise self._mismatch("a vector")
        return self.value

    def _mismatch(self, expected: str) -> ValueError:
        return ValueError(
            f"It is incomplete or has been changed: an R {self.kind} of length {len(self)} is in place of {expected}."
        )


class Deferred(RObject):
    """A vector whose values are worked out only if they are used, as R does with 1:n and with row names."""

    def __init__(self, kind: str, compute: Callable[[], Any], attributes: dict[str, RObject]) -> None:
        self.kind = kind
        self.attributes = attributes
        self._compute = compute

    @cached_property
    def value(self) -> Any:  # type: ignore[override]
        return self._compute()


class ListOfDoubles(Deferred):
    """A long list of plain numeric vectors, kept end to end. ranger saves one such vector for each node."""

    def __init__(self, lengths: np.ndarray, numbers: np.ndarray) -> None:
        def elements() -> list[RObject]:
            return [RObject("double", vector) for vector in np.split(numbers, np.cumsum(lengths)[:-1])]

        super().__init__("list", elements, {})
        self._concatenated = lengths, numbers

    def __len__(self) -> int:
        return len(self._concatenated[0])

    def concatenated(self) -> tuple[np.ndarray, np.ndarray]:
        return self._concatenated


NULL = RObject("NULL")


def character(texts: Any) -> RObject:
    return RObject("character", list(texts))


def _without_na(texts: list[str | None]) -> list[str]:
    return ["NA" if text is None else text for text in texts]
