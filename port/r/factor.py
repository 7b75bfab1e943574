"""R's factors: values as codes into ordered levels."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from port.r.collation import sort_key
from port.r.formatting import format_number


class Factor(NamedTuple):
    codes: np.ndarray  # -1 where the value is missing
    levels: list[Any]


def as_vector(name: str, values: Any) -> Any:
    """A 1-D NumPy or pandas array. A matrix of one row or one column will do, as the course's labels are one."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if type(values) is pd.arrays.NumpyExtensionArray:  # a mere wrapper, which pandas 2 does not factorize
        return values.to_numpy()
    if isinstance(values, pd.Series | pd.Index):
        return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return values
    array = np.asarray(values)
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        array = np.asarray(values, dtype=object)  # else a NaN among text would become the text "nan"
    if array.ndim == 0 or array.size not in array.shape:
        raise ValueError(f"{name} has shape {array.shape}. Pass one value for each row.")
    return array.ravel()


def label(value: Any) -> str:
    """A value as R's `as.character` writes it."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    return format_number(float(value), 15) if isinstance(value, float | np.floating) else str(value)


def in_order(levels: list[Any]) -> list[int]:
    """The positions that put distinct values in the order of R's `factor`."""
    keys: list[Any] = (
        [sort_key(label(level)) for level in levels] if any(isinstance(x, str) for x in levels) else levels
    )
    return sorted(range(len(levels)), key=keys.__getitem__)


def distinct(vector: Any) -> Factor:
    """A Categorical's own levels, unused ones too; else the values in order of first appearance."""
    if isinstance(vector, pd.Categorical):
        return Factor(vector.codes, vector.categories.tolist())
    if isinstance(vector.dtype, pd.StringDtype) and vector.dtype.storage == "python":
        vector = np.asarray(vector)  # pandas hashes a plain array of text twice as fast
    codes, levels = pd.factorize(vector)
    return Factor(codes, levels.tolist())


def reordered(factor: Factor, order: list[int]) -> Factor:
    new_codes = np.append(np.argsort(order), -1).astype(np.int32)
    return Factor(new_codes[factor.codes], [factor.levels[position] for position in order])


def as_factor(vector: Any) -> Factor:
    factor = distinct(vector)
    return factor if isinstance(vector, pd.Categorical) else reordered(factor, in_order(factor.levels))


def to_factor(x: Any) -> pd.Categorical:
    """R's `factor(x)`: a Categorical with its levels in R's order.

    pandas' `astype("category")` puts capitals before small letters, which changes caret's splits and R's dummies.

    Parameters
    ----------
    x : array-like
        One value for each row. A Categorical keeps its order, and loses the levels that no row has.

    Returns
    -------
    pandas.Categorical
        Numbers are ordered by size, and text as in an English locale.

    Examples
    --------
    >>> from port import r
    >>> r.to_factor(["Yes", "no", "maybe"]).categories.tolist()
    ['maybe', 'no', 'Yes']
    """
    codes, levels = as_factor(as_vector("x", x))
    return pd.Categorical.from_codes(codes, levels).remove_unused_categories()


def interval_labels(breaks: Sequence[float], right: bool, closed: bool, digits: int = 3) -> list[str]:
    """The levels of R's `cut`, with enough digits to tell the breaks apart. `closed` is its `include.lowest`."""
    for enough in range(digits, max(digits, 12) + 1):
        texts = [f"{edge + 0.0:.{enough}g}".replace("inf", "Inf") for edge in breaks]
        if len(set(texts)) == len(texts):
            break
    else:
        return [f"Range_{number + 1}" for number in range(len(breaks) - 1)]
    if texts[0] == "-Inf":  # R gives the two infinities one width
        texts[-1] = texts[-1].replace("Inf", " Inf")
    labels = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(texts)]
    if closed and right:
        labels[0] = "[" + labels[0][1:]
    elif closed:
        labels[-1] = labels[-1][:-1] + "]"
    return labels
