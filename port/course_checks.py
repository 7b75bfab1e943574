"""What stands between a user's arguments and the course's arithmetic: conversion, and errors where R gives nonsense."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from numbers import Real
from typing import Any, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from port._base.errors import OutOfMemory, notify, whole_number
from port.r.arithmetic import RArray

Matrix = NDArray[np.float64]


class LayerSize(TypedDict):
    n_x: int
    n_h: int
    n_y: int


class Params(TypedDict):
    w1: Matrix  # (n_h, n_x)
    b1: Matrix  # (n_h, 1)
    w2: Matrix  # (n_y, n_h)
    b2: Matrix  # (n_y, 1)


class Cache(TypedDict):
    z1: Matrix  # (n_h, examples)
    a1: Matrix
    z2: Matrix  # (n_y, examples)
    a2: Matrix


class Grads(TypedDict):
    dw1: Matrix  # each shaped like its parameter
    db1: Matrix
    dw2: Matrix
    db2: Matrix


class Model(TypedDict):
    updated_params: Params
    layer_size: LayerSize
    cost_hist: Matrix  # (iters,)


MAX_ITERS = 10_000_000
MAX_CELLS = 200_000_000  # hidden neurons times examples, and times features

T = TypeVar("T")
Arguments = dict[str, Any]

# Set for the length of a user's call, so that the calls it makes in turn are not checked again.
_inside = ContextVar("inside_a_course_function", default=False)

# The rows and columns of each matrix in each of the course's lists.
_SHAPES = {
    "params": {"w1": ("n_h", "n_x"), "b1": ("n_h", "one"), "w2": ("n_y", "n_h"), "b2": ("n_y", "one")},
    "grads": {"dw1": ("n_h", "n_x"), "db1": ("n_h", "one"), "dw2": ("n_y", "n_h"), "db2": ("n_y", "one")},
    "cache": {"z1": ("n_h", "m"), "a1": ("n_h", "m"), "z2": ("n_y", "m"), "a2": ("n_y", "m")},
}


def checked(function: Callable[..., T]) -> Callable[..., T]:
    """Let a course function take anything array-like, refuse nonsense, and overflow as silently as R."""
    return _preparing(function, prepare_arguments)


def checked_elementwise(function: Callable[..., T]) -> Callable[..., T]:
    """The same for a function of each number in `x`, which may have any shape and any values."""
    return _preparing(function, lambda given: {"x": _numbers("x", given["x"])})


def _preparing(function: Callable[..., T], prepare: Callable[[Mapping[str, Any]], Arguments]) -> Callable[..., T]:
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> T:
        if _inside.get():
            return function(*args, **kwargs)
        arguments = prepare(signature.bind(*args, **kwargs).arguments)
        token = _inside.set(True)
        try:
            with np.errstate(all="ignore"):
                return function(**arguments)
        except MemoryError as error:
            raise OutOfMemory.of(error) from None
        finally:
            _inside.reset(token)

    return call


def prepare_arguments(given: Mapping[str, Any]) -> Arguments:
    """Convert and check whichever of the course's arguments are present, each alone and against the others."""
    arguments = dict(given)
    sizes = {"one": 1}
    if "trained_model" in given:
        model = _entries("trained_model", given["trained_model"], ("updated_params", "layer_size"))
        parts = prepare_arguments(
            {"x": given["x"], "params": model["updated_params"], "layer_size": model["layer_size"]}
        )
        return {
            "x": parts["x"],
            "trained_model": {"updated_params": parts["params"], "layer_size": parts["layer_size"]},
        }
    if "iters" in given:
        arguments["iters"] = whole_number("iters", given["iters"], most=MAX_ITERS)
    if "hidden_neurons" in given:
        sizes["n_h"] = arguments["hidden_neurons"] = whole_number("hidden_neurons", given["hidden_neurons"])
    if "learning_rate" in given:
        arguments["learning_rate"] = _learning_rate(given["learning_rate"])
    if "layer_size" in given:
        layers = _entries("layer_size", given["layer_size"], ("n_x", "n_h", "n_y"))
        arguments["layer_size"] = {key: whole_number(f"layer_size's {key}", size) for key, size in layers.items()}
        sizes |= arguments["layer_size"]
    if "x" in given:
        arguments["x"] = _features(given["x"], sizes.get("n_x"))
        sizes["n_x"], sizes["m"] = arguments["x"].shape
        _check_limit(sizes)
    if "y" in given:
        arguments["y"] = _labels(given["y"], arguments["x"], sizes.get("n_y"))
        sizes["n_y"] = len(arguments["y"])
    for name in _SHAPES:
        if name in given:
            arguments[name] = _matrices(name, given[name], sizes)
    return arguments


def warn_if_not_finite(model: Model) -> None:
    """Explain the first cost that is NaN or infinite. R reports the same cost and says nothing."""
    costs = model["cost_hist"]
    if np.isfinite(costs).all():
        return
    first = int(np.argmin(np.isfinite(costs)))
    if all(np.isfinite(np.asarray(weights)).all() for weights in model["updated_params"].values()):
        cause = "an output saturated at exactly 0 or 1, and the cost takes its logarithm. Training went on"
    else:
        cause = "an output saturated or the weights overflowed, and the model is of no use"
    notify(
        f"The cost is {'NaN' if np.isnan(costs[first]) else 'infinite'} at iteration {first + 1}, as it is in R: "
        f"{cause}. Scale x, or lower learning_rate."
    )


def _numbers(name: str, value: Any) -> Matrix:
    """float64 in C order, since BLAS rounds differently for different layouts."""
    if isinstance(value, RArray):
        return value
    try:
        if np.ma.isMaskedArray(value):
            value = np.ma.filled(value.astype(np.float64), np.nan)
        array = np.asarray(value)
        if array.dtype.kind == "O":
            import pandas as pd

            array = np.where(pd.isna(array), np.nan, array)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"it holds {'text' if array.dtype.kind in 'US' else array.dtype}")
        return np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} is not a matrix of numbers ({error}). Turn text into 0/1 columns first, with port.r.dummy_cols."
        ) from error


def _finite_matrix(name: str, value: Any) -> Matrix:
    array = _numbers(name, value)
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(f"{name} has shape {array.shape}. Pass a matrix with a column for each example.")
    if not np.isfinite(array).all():
        cell = np.argwhere(~np.isfinite(array))[0].tolist()
        fault = "missing (NaN)" if np.isnan(array[tuple(cell)]) else "infinite"
        raise ValueError(f"{name}{cell} is {fault}. Drop the examples with such values, or fill them in.")
    return array


def _features(value: Any, n_x: int | None) -> Matrix:
    x = _finite_matrix("x", value)
    if x.ndim == 1:  # one example for a model with several inputs; else one feature
        x = x[:, None] if n_x == len(x) else x[None, :]
    if n_x is not None and len(x) != n_x:
        remedy = "pass x.T" if x.shape[1] == n_x else "pass the features that it was built for, one in each row"
        raise ValueError(
            f"x has {len(x)} rows but the network has {n_x} inputs. Examples go in columns, as in R: {remedy}."
        )
    return x


def _labels(value: Any, x: Matrix, n_y: int | None) -> Matrix:
    y = np.atleast_2d(_finite_matrix("y", value))
    if y.shape[1] != x.shape[1]:
        remedy = "give x and y one column for each example"
        if len(x) == len(y) > 1:
            remedy = "pass x.T and y.T"
        elif len(x) == y.shape[1]:
            remedy = "pass x.T"
        elif len(y) == x.shape[1]:
            remedy = "pass y.T"
        raise ValueError(
            f"x has {x.shape[1]} columns but y has {y.shape[1]}. Examples go in columns, as in R: {remedy}."
        )
    if len(x) == len(y) > max(10, x.shape[1]):
        raise ValueError(
            f"x and y both have {len(x)} rows and only {x.shape[1]} column(s), so their examples seem to be in rows. "
            "Examples go in columns, as in R: pass x.T and y.T."
        )
    if n_y is not None and len(y) != n_y:
        raise ValueError(f"y has {len(y)} rows but the network has {n_y} outputs. Pass one row for each output.")
    if y.min() < 0 or y.max() > 1:
        raise ValueError(
            f"y runs from {y.min():g} to {y.max():g}, but labels must lie between 0 and 1. "
            "Recode the classes as 0 and 1, such as with y == y.max()."
        )
    return y


def _learning_rate(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"learning_rate is {value!r}. Pass a finite number that is not negative; the course uses 0.9.")
    return float(value)


def _check_limit(sizes: Mapping[str, int]) -> None:
    cells = sizes.get("n_h", 1) * max(sizes["m"], sizes["n_x"])
    if cells > MAX_CELLS:
        raise ValueError(
            f"The hidden layer would need {cells:,} numbers at once, and the limit is {MAX_CELLS:,}. "
            "Use fewer hidden neurons or examples, or port.nn, which trains in batches."
        )


def _entries(name: str, value: Any, keys: tuple[str, ...]) -> Arguments:
    if not isinstance(value, Mapping) or any(key not in value for key in keys):
        raise ValueError(
            f"{name} must be a dictionary with the keys {', '.join(keys)}. Check the order of the arguments."
        )
    return {key: value[key] for key in keys}


def _matrices(name: str, value: Any, sizes: dict[str, int]) -> dict[str, Matrix]:
    """One of the course's lists of matrices. Sizes that are not yet known are learnt from it."""
    shapes = _SHAPES[name]
    # get_cost reads only a2 from a cache, and backward_prop only a1 and a2.
    keys = tuple(key for key in shapes if name != "cache" or key == "a2" or (key == "a1" and "n_h" in sizes))
    matrices = {}
    for key, entry in _entries(name, value, keys).items():
        matrix = _numbers(f"{name}['{key}']", entry)
        if matrix.ndim < 2:
            matrix = matrix.reshape((-1, 1) if shapes[key][1] == "one" else (1, -1))
        expected = tuple(sizes.setdefault(size, given) for size, given in zip(shapes[key], matrix.shape, strict=False))
        if matrix.shape != expected:
            raise ValueError(
                f"{name}['{key}'] has shape {matrix.shape}, but the other arguments call for {expected}. "
                "Pass values that belong to the same network and examples."
            )
        matrices[key] = matrix
    return matrices
