"""Checks on the choices, numbers and arrays that a user passes."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from port._base.errors import listing

T = TypeVar("T")


def one_of(what: str, name: Any, choices: Mapping[str, T]) -> T:
    if not isinstance(name, str) or name.lower() not in choices:
        raise ValueError(f"{what} is {name!r}. Choose from {listing(choices)}.")
    return choices[name.lower()]


def number(name: str, value: Any, least: float = 0, below: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) < below:
        bound = f" and below {below:g}" if below < math.inf else ""
        raise ValueError(f"{name} is {value!r}. Pass a number that is at least {least:g}{bound}.")
    return float(value)


def finite_array(name: str, values: Any, dtype: Any, first_row: int = 0) -> np.ndarray:
    """`values` as a C-ordered array of `dtype`, which is `values` itself if it is one already."""
    try:
        if np.asarray(values[:1]).dtype.kind in "USc":
            raise TypeError("it holds text or complex numbers")
        with np.errstate(over="ignore"):
            array = np.ascontiguousarray(values, dtype)
    except (TypeError, ValueError, IndexError) as error:
        raise ValueError(
            f"{name} is not an array of numbers ({error}). For a table with text, use port.fit."
        ) from error
    if array.size and not (math.isfinite(array.min()) and math.isfinite(array.max())):
        row = first_row + int(np.argmin(np.isfinite(array).reshape(len(array), -1).all(axis=1)))
        raise ValueError(
            f"Row {row} of {name} has a value that is missing, infinite or too large. Fill it in, or drop the row."
        )
    return array
