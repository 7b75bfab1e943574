"""Every tolerance of a parity check, each with its reason."""

import numpy as np

from port.parity.course.terms import Step

# Whole runs. Rounding differs at every step and training carries it along, so these stand ten to thirty times above
# the worst seen between two right implementations on settings that are not chaotic.
COSTS = 1e-11  # relative
PREDICTIONS = 1e-9
WEIGHTS = 1e-8

# train_nn against its own functions in a loop known to be right. That is the same arithmetic, so it is as a rule the
# same bits; this leaves room for a train_nn that does a step's work itself.
OWN_LOOP = 1e-13  # relative

# R's starting weights take one multiplication, which a rewrite may turn into a division.
STARTING_WEIGHTS = 1e-17

# Drift counts as R's own sensitivity while it is within this factor of it. Both grow
# exponentially from rounding errors of random size, so only their orders of magnitude can agree.
SENSITIVITY_FACTOR = 100
NUDGES = 4  # the choices of directions to try

_EPSILON = float(np.finfo(np.float64).eps)
_OTHER_ROUNDINGS = 16  # products, exp, log and the like, beside a sum's own additions


def _bound(terms: int, magnitude: float) -> float:
    """The most that any order of adding `terms` numbers can change a sum, if their sizes total `magnitude`."""
    return (terms + _OTHER_ROUNDINGS) * _EPSILON * float(np.nan_to_num(magnitude))


def forward_bounds(x: np.ndarray, params: dict[str, np.ndarray]) -> dict[str, float]:
    """What rounding can do to each output of forward_prop. A sigmoid passes on at most a quarter of an error."""
    size = {key: np.abs(value) for key, value in params.items()}
    z1 = _bound(len(x), size["w1"].sum(axis=-1).max() * np.abs(x).max() + size["b1"].max())
    a1 = z1 / 4 + _bound(0, 1)
    gain = float(np.nan_to_num(size["w2"].sum(axis=-1).max()))
    z2 = gain * a1 + _bound(len(size["w1"]), gain + size["b2"].max())
    return {"z1": z1, "a1": a1, "z2": z2, "a2": z2 / 4 + _bound(0, 1)}


def backward_bounds(step: Step, learning_rate: float) -> dict[str, float]:
    """What rounding can do to the cost, the gradients and the update, when both sides are given the same inputs."""
    examples = step.x.shape[1]
    errors = np.abs(step.cache["a2"] - step.y).max(axis=0)
    output = float(errors.mean()) * len(step.y)
    gain = np.abs(step.params["w2"]).max() * len(step.y)
    hidden = len(step.cache["a1"])
    return {
        "cost": _bound(step.y.size, max(np.abs(step.cost).max(), 1)),
        "dw2": _bound(examples, output),
        "db2": _bound(step.y.size, output),
        "dw1": _bound(examples, gain * (np.abs(step.x) @ errors).max() / examples),
        "db1": _bound(examples * hidden, gain * hidden * output),
        **{
            key: _bound(2, np.abs(value).max() + learning_rate * np.abs(step.grads["d" + key]).max())
            for key, value in step.params.items()
        },
    }
