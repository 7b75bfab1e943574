"""Every tolerance of the course's check, each with its reason."""

import math
from collections.abc import Mapping

import numpy as np

from port.parity.course.calls import CourseCall
from port.parity.course.signatures import PARAMS, SIGMOID, Matrices

# Whole runs. Rounding differs at every step and training carries it along, so these stand ten to thirty times above
# the worst seen between two right implementations on settings that are not chaotic.
COSTS = 1e-11  # relative
PREDICTIONS = 1e-9
WEIGHTS = 1e-8

# The few iterations on a small input, where right implementations stay within 1e-14 of each other.
SHORT_RUN = 1e-12  # relative
# However small a cost is, it moves by about this much when an output near 1, or 1 - a2, moves by two bits.
COST_NOISE = 4.5e-16

# An activation near 0 or 1 is not 0 or 1. Whatever its matrix's bound, that distance must be right to this share.
NEAR_SATURATION = 1e-6

# train_nn against its own functions in a loop known to be right. That is the same arithmetic, so it is as a rule the
# same bits; this leaves room for a train_nn that does a step's work itself.
OWN_LOOP = 1e-13  # relative

# R's starting weights take one multiplication, which a rewrite may turn into a division.
STARTING_WEIGHTS = 1e-17

# A translation draws its starting weights from a generator of its own, so only their distribution can be tested.
# This is the chance that one such test fails right code.
FALSE_ALARM = 1e-12

# Drift counts as R's own sensitivity while it is within this factor of it. Both grow
# exponentially from rounding errors of random size, so only their orders of magnitude can agree.
SENSITIVITY_FACTOR = 100
NUDGES = 4  # the choices of directions to try

_EPSILON = float(np.finfo(np.float64).eps)
_UNDERFLOW = float(np.finfo(np.float64).smallest_normal)  # below it, R's exp(-x) overflows and its sigmoid is 0
_OTHER_ROUNDINGS = 16  # products, exp, log and the like, beside a sum's own additions


def rounding_bounds(call: CourseCall) -> dict[str, float]:
    """The most that rounding can do to each output of one call, whatever the order of its sums."""
    arguments = call.arguments
    if call.function == "random_params":
        return dict.fromkeys(PARAMS, STARTING_WEIGHTS)
    if call.function == SIGMOID:
        return {"a1": _bound(0, 1)}
    if call.function == "forward_prop":
        return _forward(arguments["x"], arguments["params"])
    if call.function == "get_cost":
        return _cost(arguments["y"], arguments["cache"]["a2"])
    if call.function == "backward_prop":
        return _backward(arguments["x"], arguments["y"], arguments["cache"], arguments["params"])
    if call.function == "update_params":
        return _update(arguments["grads"], arguments["params"], arguments["learning_rate"])
    if call.function == "predict_nn":
        return {"pred": _forward(arguments["x"], arguments["trained_model"]["updated_params"])["a2"]}
    return {}


def answer_bounds(call: CourseCall, r: Matrices, python: Matrices) -> Mapping[str, float | np.ndarray]:
    """`rounding_bounds`, narrowed for each activation that is near 0 or 1."""
    bounds = rounding_bounds(call)
    activations = {"a1", "a2", "pred"} & r.keys() & python.keys()
    return bounds | {key: np.fmin(bounds[key], _near_saturation(r[key], python[key])) for key in activations}


def _near_saturation(r: np.ndarray, python: np.ndarray) -> np.ndarray:
    size = np.abs(r)
    last_bits = 2 * _EPSILON * (1 if _has_cancelled(r) or _has_cancelled(python) else size)
    return np.asarray(NEAR_SATURATION * np.minimum(size, np.abs(1 - r)) + last_bits + _UNDERFLOW)


def _has_cancelled(activations: np.ndarray) -> bool:
    """Whether all have only the bits that a difference from 1 leaves, as in the sigmoid `(1 + tanh(x / 2)) / 2`.

    That is evidence that a small one is off by rounding alone. Values of exactly 0 and 1 are no evidence.
    """
    units = activations / (_EPSILON / 4)
    return np.array_equal(units, np.round(units)) and not np.array_equal(activations, np.round(activations))


def _bound(terms: int, magnitude: float) -> float:
    """The most that any order of adding `terms` numbers can change a sum, if their sizes total `magnitude`."""
    return (terms + _OTHER_ROUNDINGS) * _EPSILON * (float(magnitude) if math.isfinite(magnitude) else 0)


def _forward(x: np.ndarray, params: Matrices) -> dict[str, float]:
    """A sigmoid passes on at most a quarter of an error."""
    size = {key: np.abs(params[key]) for key in PARAMS}
    z1 = _bound(len(x), size["w1"].sum(axis=-1).max() * np.abs(x).max() + size["b1"].max())
    a1 = z1 / 4 + _bound(0, 1)
    gain = float(size["w2"].sum(axis=-1).max())
    z2 = (gain * a1 if math.isfinite(gain) else 0) + _bound(len(size["w1"]), gain + size["b2"].max())
    return {"z1": z1, "a1": a1, "z2": z2, "a2": z2 / 4 + _bound(0, 1)}


def _cost(y: np.ndarray, a2: np.ndarray) -> dict[str, float]:
    cost = -np.sum(np.log(a2) * y + np.log(1 - a2) * (1 - y)) / y.shape[1]
    # What the last bit of a2, or of 1 - a2, does to the cost. A rewrite with log1p is spared that rounding.
    last_bit = np.sum(y + (1 - y) / (1 - a2)) / y.shape[1]
    return {"cost": _bound(y.size, cost) + COST_NOISE * float(last_bit) / 2 if math.isfinite(cost) else 0}


def _backward(x: np.ndarray, y: np.ndarray, cache: Matrices, params: Matrices) -> dict[str, float]:
    examples, hidden = x.shape[1], len(cache["a1"])
    errors = np.abs(cache["a2"] - y).max(axis=0)
    output = float(errors.mean()) * len(y)
    gain = np.abs(params["w2"]).max() * len(y)
    return {
        "dw2": _bound(examples, output * max(cache["a1"].max(), 1)),
        "db2": _bound(y.size, output),
        "dw1": _bound(examples, gain * (np.abs(x) @ errors).max() / examples),
        "db1": _bound(examples * hidden, gain * hidden * output),
    }


def _update(grads: Matrices, params: Matrices, learning_rate: float) -> dict[str, float]:
    return {
        key: _bound(2, np.abs(params[key]).max() + learning_rate * np.abs(grads["d" + key]).max()) for key in PARAMS
    }
