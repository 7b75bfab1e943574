"""The course's functions: what each takes, what it returns, and which others it calls."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from port._base.errors import listing

Matrices = dict[str, np.ndarray]

# Each function comes after those that it calls.
ARGUMENTS = {
    "get_layer_size": ("x", "y", "hidden_neurons"),
    "random_params": ("x", "layer_size"),
    "sigmoid_activation": ("x",),
    "forward_prop": ("x", "params", "layer_size"),
    "get_cost": ("x", "y", "cache"),
    "backward_prop": ("x", "y", "cache", "params", "layer_size"),
    "update_params": ("grads", "params", "learning_rate"),
    "train_nn": ("x", "y", "iters", "hidden_neurons", "learning_rate"),
    "predict_nn": ("x", "trained_model"),
}
FUNCTIONS = tuple(ARGUMENTS)
SIGMOID = "sigmoid_activation"  # not one of the eight: a file may write it inline, or under another name
EIGHT = tuple(name for name in FUNCTIONS if name != SIGMOID)
CALLEES = {
    "forward_prop": (SIGMOID,),
    "train_nn": ("get_layer_size", "random_params", "forward_prop", "get_cost", "backward_prop", "update_params"),
    "predict_nn": ("forward_prop",),
}
# The function whose result each argument is.
MADE_BY = {
    "layer_size": "get_layer_size",
    "params": "random_params",
    "cache": "forward_prop",
    "grads": "backward_prop",
    "trained_model": "train_nn",
}

SIZES = ("n_x", "n_h", "n_y")
PARAMS = ("w1", "b1", "w2", "b2")
CACHE = ("z1", "a1", "z2", "a2")
GRADS = ("dw1", "db1", "dw2", "db2")
WEIGHTS_OF_BIAS = {"b1": "w1", "b2": "w2", "db1": "dw1", "db2": "dw2"}

_KEYS = {
    "get_layer_size": SIZES,
    "random_params": PARAMS,
    "forward_prop": CACHE,
    "backward_prop": GRADS,
    "update_params": PARAMS,
}
_SINGLE_OUTPUT = {SIGMOID: "a1", "get_cost": "cost", "predict_nn": "pred"}
_UNREAD_KEYS = ("z1", "z2")  # no function reads these, so a rewrite may leave them out


def callers_of(function: str) -> list[str]:
    """The functions that call this one, directly or through another."""
    direct = [name for name, callees in CALLEES.items() if function in callees]
    return [*direct, *(caller for name in direct for caller in callers_of(name))]


class MalformedResult(ValueError):
    """A result that does not have the course's form. The text completes a sentence that starts with the function."""


def outputs_of(function: str, result: Any) -> Matrices:
    """The numbers in a function's result, by name, with each bias as a column."""
    if result is None:
        raise MalformedResult("returns nothing")
    if function in _SINGLE_OUTPUT:
        return {_SINGLE_OUTPUT[function]: _numbers("its result", result)}
    if function in _KEYS:
        return _matrices(result, _KEYS[function])
    _require_keys(result, ["updated_params", "cost_hist"])
    outputs = {"cost_hist": _numbers("cost_hist", result["cost_hist"]).ravel()}
    outputs |= _matrices(result["updated_params"], PARAMS, " as updated_params")
    if "layer_size" in result:
        outputs |= _matrices(result["layer_size"], SIZES, " as layer_size")
    return outputs


def _matrices(result: Any, keys: tuple[str, ...], role: str = "") -> Matrices:
    _require_keys(result, [key for key in keys if key not in _UNREAD_KEYS], role)
    matrices = {key: _numbers(key, result[key]) for key in keys if key in result}
    for bias in matrices.keys() & WEIGHTS_OF_BIAS:
        values, weights = matrices[bias], matrices[WEIGHTS_OF_BIAS[bias]]
        # R recycles one number over a layer, and NumPy broadcasts it.
        if values.ndim < 2 and weights.ndim == 2 and values.size in (1, len(weights)):
            matrices[bias] = np.resize(values, (len(weights), 1))
    return matrices


def _require_keys(result: Any, keys: list[str], role: str = "") -> None:
    if not isinstance(result, Mapping):
        raise MalformedResult(
            f"returns a {type(result).__name__}{role}, but must return a named list (in Python, a dict) "
            f"with {listing(keys)}"
        )
    absent = [key for key in keys if key not in result]
    spellings = {str(key).lower(): key for key in result}
    misspelt = [f"{spellings[key]!r} to {key!r}" for key in absent if key in spellings]
    if misspelt:
        raise MalformedResult(f"returns keys{role} in another letter case than R's: rename {', '.join(misspelt)}")
    if absent:
        raise MalformedResult(f"returns a named list{role} with {listing(result)}, which lacks {listing(absent)}")


def _numbers(name: str, value: Any) -> np.ndarray:
    try:
        return np.asarray(value).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise MalformedResult(f"returns a {type(value).__name__} as {name}, where numbers are needed") from error
