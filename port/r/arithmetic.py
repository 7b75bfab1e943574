"""R's arithmetic to the last bit, as an array type that unchanged NumPy code can run on.

Only four operations differ from NumPy's. `sum` adds in long double, in column-major order. Under
`options(matprod = "internal")`, `%*%` rounds each product to double and adds them in order in long double. `exp` and
`log` are the C library's, where NumPy has vectorised ones of its own.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

_LARGEST_EXPONENT = math.log(np.finfo(np.float64).max)


class RArray(np.ndarray):
    """A float64 array on which, and on whatever is computed from it, arithmetic is R's."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:  # type: ignore[override]
        plain = [_plain(value) for value in inputs]
        outputs = options.pop("out", None)
        if (ufunc, method) == (np.add, "reduce"):
            result = _sum(plain[0], options.get("axis", 0), options.get("keepdims", False))
        elif method == "__call__" and ufunc in _RS_WAY:
            result = _RS_WAY[ufunc](*plain)
        else:
            result = getattr(ufunc, method)(*plain, **options)
        if outputs:
            outputs[0][...] = result
            return outputs[0]
        return result.view(RArray) if isinstance(result, np.ndarray) else result

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.dot and not kwargs and [np.ndim(argument) for argument in args] == [2, 2]:
            return np.matmul(*args)
        return super().__array_function__(function, types, args, kwargs)

    def dot(self, other: Any) -> Any:  # type: ignore[override]
        return np.dot(self, other)


def _plain(value: Any) -> Any:
    return value.view(np.ndarray) if isinstance(value, RArray) else value


def long_sum(x: np.ndarray) -> np.longdouble:
    """R's sum of at least one number, before it is rounded to a double."""
    # cumsum adds strictly in order, where sum adds in pairs.
    return np.cumsum(x.ravel(order="F"), dtype=np.longdouble)[-1]


def _sum(x: np.ndarray, axis: int | None, keepdims: bool) -> Any:
    """`sum`, or with an axis `rowSums` and `colSums`."""
    if axis is None:
        return np.float64(long_sum(x))
    last = np.cumsum(x, axis, dtype=np.longdouble).take([-1] if keepdims else -1, axis)
    return last.astype(np.float64)


def _matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if a.shape[1] == 1:  # nothing to add but zero
        return a * b + 0.0
    product = np.empty((a.shape[0], b.shape[1]))
    ones = np.ones(a.shape[1], np.longdouble)
    for row, values in enumerate(a):
        # Long doubles have no BLAS, so NumPy's own dot product adds them in order.
        product[row] = np.dot((values * b.T).astype(np.longdouble), ones)
    return product


def _from_c_library(function: Callable[[float], float], x: np.ndarray, allowed: Any, otherwise: np.ufunc) -> np.ndarray:
    """Python's `math` raises where C returns an infinity or NaN, and on those cells NumPy agrees with C."""
    result = otherwise(x)
    result[allowed] = np.fromiter(map(function, x[allowed].tolist()), np.float64)
    return result


_RS_WAY: dict[np.ufunc, Callable[..., np.ndarray]] = {
    np.matmul: _matmul,
    np.exp: lambda x: _from_c_library(math.exp, x, x <= _LARGEST_EXPONENT, np.exp),
    np.log: lambda x: _from_c_library(math.log, x, x > 0, np.log),
}
