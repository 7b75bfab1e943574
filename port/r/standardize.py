"""R's `scale`."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from port._base.errors import listing, notify
from port.r.arithmetic import long_sum

# R adds in long double. Where NumPy's is a plain double, as on Windows, adding in pairs and correcting the mean come
# closest to that.
_HAS_LONG_DOUBLE = np.finfo(np.longdouble).eps < np.finfo(float).eps


class Scaling(NamedTuple):
    """What `scale` subtracts from each column and then divides it by, as Series by column name."""

    center: pd.Series
    scale: pd.Series


def centre_and_spread(values: np.ndarray, center: float | bool = True) -> tuple[float, float]:
    """One column's centre, and its root mean square about that centre over n - 1. Missing values are ignored."""
    missing = np.isnan(values)
    if missing.any():
        values = values[~missing]
    if len(values) == 0:
        return math.nan, math.nan
    if center is True:
        if values.min() == values.max():  # else rounding in the mean would pass for a spread
            return float(values[0]), 0.0
        center = _mean(values)
    return float(center), math.sqrt(_total(np.square(values - center)) / max(len(values) - 1, 1))


def _total(values: np.ndarray) -> float:
    return float(long_sum(values) if _HAS_LONG_DOUBLE else values.sum())


def _mean(values: np.ndarray) -> float:
    if _HAS_LONG_DOUBLE:
        return float(long_sum(values) / len(values))
    rough = float(values.mean())
    return rough + float((values - rough).mean()) if math.isfinite(rough) else rough


def scaling(x: Any, center: Any = True, scale: Any = True) -> Scaling:
    """The centres and scales that `scale(x)` uses. To treat new data alike: `scale(new, *scaling(x))`.

    Parameters
    ----------
    x : DataFrame, Series or array
        Numbers, shaped (rows, columns) or (rows,).
    center, scale : bool or one value for each column, default True
        As in `scale`.

    Returns
    -------
    Scaling
        `.center` and `.scale`, each a Series by column name.

    Examples
    --------
    >>> from port import r
    >>> r.scale([8], *r.scaling([2, 4, 6]))
    array([2.])
    """
    matrix, names = _matrix(x)
    centres, spreads = _statistics(matrix, names, center, scale)
    return Scaling(pd.Series(centres, names), pd.Series(spreads, names))


def scale(x: Any, center: Any = True, scale: Any = True) -> Any:
    """Centre each column and divide it by its standard deviation over n - 1, ignoring missing values.

    Parameters
    ----------
    x : DataFrame, Series or array
        Numbers, shaped (rows, columns) or (rows,).
    center : bool or one value for each column, default True
        What to subtract: the mean, nothing, or these values, matched by name where both sides have names.
    scale : bool or one value for each column, default True
        What to divide by: the root mean square after centring, nothing, or these values.

    Returns
    -------
    DataFrame, Series or array
        Shaped like `x`. A DataFrame keeps the values used in `attrs["scaled:center"]` and `attrs["scaled:scale"]`.

    Examples
    --------
    >>> from port import r
    >>> r.scale([2, 4, 6])
    array([-1.,  0.,  1.])
    """
    matrix, names = _matrix(x)
    centres, spreads = _statistics(matrix, names, center, scale)
    constant = spreads == 0
    if constant.any():
        notify(f"Column {listing(names[constant])} is constant, so it scales to NaN. Leave it out.")
    with np.errstate(all="ignore"):
        matrix -= centres
        matrix /= np.where(constant, np.nan, spreads)
    if isinstance(x, pd.DataFrame):
        scaled = pd.DataFrame(matrix, x.index, x.columns, copy=False)
        for key, values in (("scaled:center", centres), ("scaled:scale", spreads)):
            scaled.attrs[key] = dict(zip(names, values.tolist(), strict=True))
        return scaled
    return pd.Series(matrix[:, 0], x.index, name=x.name) if isinstance(x, pd.Series) else matrix.reshape(np.shape(x))


def _matrix(x: Any) -> tuple[np.ndarray, pd.Index]:
    """A float64 copy with contiguous columns, and their names."""
    if np.ndim(x) not in (1, 2):
        raise ValueError(f"x has {np.ndim(x)} dimensions. Pass a vector, or a table of rows and columns.")
    frame = (x if isinstance(x, pd.DataFrame) else pd.DataFrame(x, copy=False)).infer_objects()
    text = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]
    if text:
        raise ValueError(f"Column {listing(text)} does not hold numbers. Leave it out, or use dummy_cols first.")
    return np.asfortranarray(frame.to_numpy(np.float64, copy=True, na_value=np.nan)), frame.columns


def _statistics(matrix: np.ndarray, names: pd.Index, center: Any, scale: Any) -> tuple[np.ndarray, np.ndarray]:
    centres, spreads = _given("center", center, names, 0.0), _given("scale", scale, names, 1.0)
    if centres is not None and spreads is not None:
        return centres, spreads
    about = [True] * len(names) if centres is None else centres.tolist()
    with np.errstate(all="ignore"):
        computed = np.array(list(map(centre_and_spread, matrix.T, about))).reshape(-1, 2)
    return computed[:, 0], computed[:, 1] if spreads is None else spreads


def _given(option: str, value: Any, names: pd.Index, neutral: float) -> np.ndarray | None:
    """The value for each column, or None where it is to be computed."""
    if isinstance(value, bool | np.bool_):
        return None if value else np.full(len(names), neutral)
    if isinstance(value, Mapping | pd.Series):
        value = dict(value.items())
        by_name = not isinstance(names, pd.RangeIndex) and list(value) != list(range(len(value)))
        absent = [name for name in names if name not in value]
        if by_name and absent:
            raise ValueError(f"{option} has no value for column {listing(absent)}. Pass the columns that were scaled.")
        value = [value[name] for name in names] if by_name else list(value.values())
    values = np.asarray(value, np.float64).ravel()
    if len(values) != len(names):
        raise ValueError(f"{option} has {len(values)} values but x has {len(names)} columns. Pass one for each column.")
    return values
