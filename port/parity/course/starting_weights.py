"""Judge a translation's random_params, whose own generator cannot repeat R's numbers."""

import math
from dataclasses import replace

import numpy as np

from port import course
from port.parity.comparing.divergence import Divergence
from port.parity.course import tolerances
from port.parity.course.agreement import cell_divergence, failure_divergence
from port.parity.course.calls import CourseCall, Failure, Implementation, Outcome
from port.parity.course.signatures import PARAMS, Matrices
from port.r.random import Random

_LARGEST = 0.01  # the course draws its weights uniformly from 0 to this
_WIDE_LAYER = 4000  # hidden neurons: enough draws to show a scale that is 1% off
_WEIGHTS = ("w1", "w2")


def drawn_divergence(call: CourseCall, r: Outcome, python: Outcome) -> Divergence | None:
    """The shapes and the biases must be R's, and the weights must be drawn as the course draws them."""
    if isinstance(r, Failure) or isinstance(python, Failure):
        return failure_divergence(call, r, python)
    comparable = [key for key in PARAMS if key not in _WEIGHTS or _is_misplaced(r[key], python[key])]
    divergence = cell_divergence(call, {key: r[key] for key in comparable}, python, tolerances.rounding_bounds(call), 1)
    return divergence or distribution_divergence(call, judge_draws(r), judge_draws(python))


def with_r_distribution(divergence: Divergence, r_draws: Outcome) -> Divergence:
    """Add the cause to a divergence of random_params, if R does not draw as the course does."""
    if divergence.reason == "error" or not isinstance(r_draws, Failure):
        return divergence
    return replace(divergence, hint=f"R's random_params {r_draws.problem}.")


def distribution_divergence(call: CourseCall, r: Outcome, python: Outcome) -> Divergence | None:
    if isinstance(r, Failure) or isinstance(python, Failure):
        return failure_divergence(call, r, python)
    return None


def wide_layer_calls() -> tuple[CourseCall, CourseCall]:
    """get_layer_size and random_params, for a layer with many weights."""
    sizes = {"n_x": 3, "n_h": _WIDE_LAYER, "n_y": 1}
    values = {"x": np.eye(3, 5), "y": np.eye(1, 5), "hidden_neurons": _WIDE_LAYER, "layer_size": sizes}
    name = f"a layer of {_WIDE_LAYER:,} hidden neurons"
    return CourseCall.of("get_layer_size", values, name), CourseCall.of("random_params", values, name)


def judge_many_draws(side: Implementation) -> Outcome:
    """What is wrong with the weights that `side` draws for a wide layer; an empty answer if nothing is."""
    sizes, draws = wide_layer_calls()
    side.answer(sizes)
    return judge_draws(side.answer(draws))


def draw_after_wide_layer(seed: int) -> float:
    """The next uniform number once the course's random_params has drawn the wide layer."""
    rng = Random(seed)
    course.random_params(**wide_layer_calls()[1].arguments, seed=rng)
    return float(rng.runif(1)[0])


def judge_draws(params: Outcome) -> Outcome:
    if isinstance(params, Failure):
        return params
    for key in _WEIGHTS:
        problem = _problem(params, key)
        if problem:
            expected = f"each weight drawn uniformly from 0 to {_LARGEST}"
            return Failure(f"{problem}, where the course has {expected}", key, "other weights", expected)
    return {}


def _is_misplaced(r: np.ndarray, python: np.ndarray) -> bool:
    """Whether Python has another shape, or has drawn R's very numbers and so must put them in R's cells."""
    return r.shape != python.shape or np.allclose(np.sort(r, None), np.sort(python, None), rtol=1e-12, atol=0)


def _problem(params: Matrices, key: str) -> str | None:
    weights = params[key]
    if weights.ndim != 2 or weights.size == 0:
        return f"gives {key} the shape {weights.shape}"
    if weights.min() < 0:
        return f"draws negative weights for {key}, as a normal generator such as randn or rnorm does"
    if len(weights) > 1 and np.all(weights == weights[0]):
        return f"makes all the rows of {key} alike"
    if 2 * len(np.unique(weights)) <= weights.size:
        return f"repeats the same numbers in {key}"
    shared = min(params["w1"].size, weights.size)
    if key == "w2" and np.array_equal(params["w1"].ravel()[:shared], weights.ravel()[:shared]):
        return "gives w2 the numbers of w1, as seeding the generator before each draw does"
    if weights.size > 2 and np.array_equal(weights, weights.astype(np.float32)):
        return f"rounds {key} to float32"
    shares = weights.ravel() / _LARGEST
    # The first half alone shows numbers that are in order, such as those of linspace.
    if not (_could_be_uniform(shares) and _could_be_uniform(shares[: len(shares) // 2 + 1])):
        return f"draws {key} from {weights.min():.3g} to {weights.max():.3g} with a mean of {weights.mean():.3g}"
    return None


def _could_be_uniform(shares: np.ndarray) -> bool:
    """A test of the smallest and largest of numbers from 0 to 1, and the Kolmogorov-Smirnov test."""
    count, surprise = len(shares), -math.log(tolerances.FALSE_ALARM / 2)
    margin = surprise / count
    distance = np.abs(np.sort(shares) - (np.arange(count) + 0.5) / count).max()
    ends_fit = 0 < shares.min() < margin and 1 - margin < shares.max() <= 1
    return bool(ends_fit and distance < math.sqrt(surprise / (2 * count)))
