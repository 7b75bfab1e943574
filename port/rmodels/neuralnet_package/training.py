"""`neuralnet`: from the same rows and seed, the model that R fits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from port._base.arguments import number, one_of
from port._base.errors import counted, explaining_memory, listing, notify, whole_number
from port._base.progress import progress
from port.nn.activations import activation_of
from port.r.factor import in_order
from port.r.formula.syntax import Expression, FormulaCall, frame_name
from port.r.formula.terms import parse_formula
from port.r.random import Random, Seed, as_random
from port.rmodels.neuralnet_package.descent import ERROR_FUNCTIONS, Backprop, ErrorSurface, Rprop
from port.rmodels.neuralnet_package.model import ACTIVATIONS, Neuralnet, Repetition
from port.rmodels.shared.fit import RFit
from port.rmodels.shared.training_rows import TrainingRows, from_formula
from port.tabular.model import TableModel

ALGORITHMS = ("rprop+", "rprop-", "backprop")
MAX_WEIGHTS = 10_000_000
STEPS_BETWEEN_REPORTS = 100


@explaining_memory
def neuralnet(
    formula: str,
    data: Any,
    *,
    hidden: int | Sequence[int] = 1,
    threshold: float = 0.01,
    stepmax: float = 1e5,
    rep: int = 1,
    startweights: Any = None,
    learningrate_limit: Sequence[float] | Mapping[str, float] | None = None,
    learningrate_factor: Sequence[float] | Mapping[str, float] = (0.5, 1.2),
    learningrate: float | None = None,
    lifesign: str = "none",
    algorithm: str = "rprop+",
    err_fct: str = "sse",
    act_fct: str = "logistic",
    linear_output: bool = True,
    seed: Seed = None,
) -> TableModel:
    """Fit a network of any depth, as `neuralnet` of R's neuralnet package does.

    Parameters
    ----------
    formula : str
        An R formula. Several responses are joined by +, as in "a + b ~ x + z". A response of text or a Categorical
        gives a classifier with an output for each class, in alphabetical order. Any other is predicted as numbers.
    data : DataFrame or path
        The table that the formula refers to. As in R, the formula's columns must have no missing value.
    hidden : int or list of int, default 1
        The number of units in each hidden layer, or 0 for no hidden layer.
    threshold : float, default 0.01
        Training has converged when no partial derivative of the error is larger than this.
    stepmax : int, default 100000
        The most steps to take. A run that has not converged by then still gives its model, with a notice.
    rep : int, default 1
        The number of repetitions, each from its own starting weights. The first one that converges predicts, unless
        `predict` is given `rep`.
    startweights : array or list of arrays, optional
        The starting weights, flat in R's order or as another model's `weights`. By default they are drawn by `rnorm`.
    learningrate_limit : (min, max), optional
        The bounds on rprop's step sizes. By default, 1e-10 and 0.1.
    learningrate_factor : (minus, plus), default (0.5, 1.2)
        The factors by which rprop's step sizes shrink and grow.
    learningrate : float, optional
        The learning rate, which "backprop" needs.
    lifesign : {"none", "minimal", "full"}, default "none"
        Either of the last two prints the steps and the error of each repetition as it ends.
    algorithm : {"rprop+", "rprop-", "backprop"}, default "rprop+"
        Resilient backpropagation with or without weight backtracking, or plain gradient descent.
    err_fct : {"sse", "ce"}, default "sse"
        Half the sum of squared errors, or the cross-entropy of responses that are 0 or 1.
    act_fct : {"logistic", "tanh", "softplus", "relu"}, default "logistic"
        The activation function.
    linear_output : bool, default True
        Whether the outputs go without the activation function. For classes, pass False.
    seed : int or port.r.Random, optional
        The number given to `set.seed`, or a stream to carry on with.

    Returns
    -------
    TableModel
        It also has `weights` (for each layer a matrix with the biases in its first row), `startweights`, `steps`,
        `error`, `reached_threshold` and `network`, of the repetition that predicts; `repetitions`; and `result_matrix`.

    Examples
    --------
    >>> import pandas as pd
    >>> from port.rmodels import neuralnet
    >>> table = pd.DataFrame({"a": [0, 1, 0, 1], "b": [0, 0, 1, 1], "xor": [0, 1, 1, 0]})
    >>> model = neuralnet("xor ~ a + b", table, hidden=3, seed=1)
    >>> (model.predict(table) > 0.5).tolist()
    [False, True, True, False]
    """
    activation = activation_of(one_of("act_fct", act_fct, ACTIVATIONS))
    err_fct = one_of("err_fct", err_fct, {name: name for name in ERROR_FUNCTIONS})
    prints = one_of("lifesign", lifesign, {"none": False, "minimal": True, "full": True})
    new_stepper = _stepper(algorithm, learningrate, learningrate_factor, learningrate_limit)
    threshold, stepmax, rep = number("threshold", threshold), whole_number("stepmax", stepmax), whole_number("rep", rep)
    rng, layers = as_random(seed), _hidden_layers(hidden)
    training = _rows(formula, data)
    if err_fct == "ce" and not np.isin(training.y, (0, 1)).all():
        raise ValueError("err_fct='ce' needs responses that are classes, or 0 and 1. For other numbers, use 'sse'.")
    _check_size(training, layers)
    surface = ErrorSurface(training.x, training.y, layers, activation, bool(linear_output), err_fct)

    runs = []
    with progress(None, "neuralnet steps") as advance, np.errstate(all="ignore"):
        for start in _starts(startweights, len(surface.weights), rep, rng):
            runs.append(_descend(surface, start, new_stepper(len(start)), threshold, stepmax, advance))
            if prints:
                print(f"rep: {len(runs)}/{rep}    steps: {runs[-1].steps:7}    error: {runs[-1].error:.5f}")

    response = training.response
    outputs = list(response.levels or response.columns) or [frame_name(parse_formula(formula).arguments[0])]
    chosen = _first_converged(runs, threshold)
    predictor = Neuralnet(runs, act_fct.lower(), bool(linear_output), training.inputs.headings, outputs, chosen)
    return RFit("neuralnet", training.inputs, predictor, response).model()


def _descend(
    surface: ErrorSurface,
    start: np.ndarray,
    stepper: Backprop | Rprop,
    threshold: float,
    stepmax: int,
    advance: Callable[[int], object],
) -> Repetition:
    """One repetition. As in R, the first gradient counts as a step."""
    weights, gradient = surface.weights, surface.gradient
    weights[:] = start
    startweights = surface.matrices()
    for steps in range(1, stepmax + 1):
        surface.differentiate()
        reached = float(np.abs(gradient).max())
        if not threshold < reached < np.inf or steps == stepmax:
            break
        stepper.step(weights, gradient)
        if steps % STEPS_BETWEEN_REPORTS == 0:
            advance(STEPS_BETWEEN_REPORTS)
    if not np.isfinite(reached):
        raise ValueError(
            f"The error's gradient is not finite at step {steps:,}. Scale the inputs, or lower the learningrate. "
            "With err_fct='ce', use act_fct='logistic' and linear_output=False."
        )
    return Repetition(surface.matrices(), startweights, surface.error(), reached, steps)


def _first_converged(runs: list[Repetition], threshold: float) -> int:
    """The number of the repetition that predicts, with a notice if any did not converge."""
    converged = [count for count, run in enumerate(runs, start=1) if run.reached_threshold <= threshold]
    remedy = "Scale the inputs and the response, or raise stepmax or threshold."
    if not converged:
        notify(
            f"neuralnet did not converge within {counted(runs[0].steps, 'step')}: it reached a threshold of "
            f"{runs[0].reached_threshold:.3g}, not {threshold:g}. R would give no model; this one has the last step's "
            f"weights. {remedy}"
        )
        return 1
    if len(converged) < len(runs):
        notify(
            f"neuralnet did not converge in {len(runs) - len(converged)} of {len(runs)} repetitions. Repetition "
            f"{converged[0]} is the first that did, so it predicts. {remedy}"
        )
    return converged[0]


def _rows(formula: str, data: Any) -> TrainingRows:
    """The training rows, with a column of `y` for each output."""
    *left, right = parse_formula(formula).arguments
    responses = list(_summands(left[0])) if left else []
    if len(responses) > 1:
        left = [FormulaCall("cbind", tuple(responses), tuple(map(frame_name, responses)))]
    # Every unit has a bias, so a - 1 in the formula changes nothing.
    training = from_formula(FormulaCall.of("~", *left, FormulaCall.of("+", right, 1.0)), data, na_action="fail")
    if not training.inputs.headings:
        raise ValueError(f"The formula {formula!r} has no inputs. Name some after the ~.")
    levels = training.response.levels
    if not levels:
        return replace(training, y=training.y.reshape(len(training.y), -1))
    present = np.unique(training.y)
    codes = present[in_order([levels[code] for code in present])]
    classes = [levels[code] for code in codes]
    if len(classes) < 2:
        raise ValueError(f"The response has only the class {listing(classes)}. Use rows where it varies.")
    marks = (training.y[:, None] == codes).astype(np.float64)
    return replace(training, y=marks, response=replace(training.response, levels=classes))


def _summands(expression: Expression) -> Iterator[Expression]:
    if isinstance(expression, FormulaCall) and expression.function in ("+", "("):
        for argument in expression.arguments:
            yield from _summands(argument)
    else:
        yield expression


def _hidden_layers(hidden: Any) -> list[int]:
    sizes = np.atleast_1d(np.array(hidden, object)).tolist()
    return [] if sizes == [0] else [whole_number("hidden", size) for size in sizes]


def _check_size(training: TrainingRows, layers: list[int]) -> None:
    sizes = [training.x.shape[1], *layers, training.y.shape[1]]
    weights = sum((1 + inputs) * units for inputs, units in zip(sizes, sizes[1:], strict=False))
    if weights > MAX_WEIGHTS:
        raise ValueError(f"The network has {weights:,} weights; the limit is {MAX_WEIGHTS:,}. Use fewer hidden units.")


def _stepper(algorithm: str, learningrate: Any, factors: Any, limits: Any) -> Callable[[int], Backprop | Rprop]:
    """A function from the number of weights to a fresh state of the algorithm."""
    algorithm = one_of("algorithm", algorithm, {name: name for name in ALGORITHMS})
    if algorithm == "backprop":
        rate = number("learningrate", learningrate)
        return lambda count: Backprop(rate)
    return partial(
        Rprop,
        backtracking=algorithm == "rprop+",
        factors=_pair("learningrate_factor", factors, ("minus", "plus")),
        limits=_pair("learningrate_limit", (1e-10, 0.1) if limits is None else limits, ("min", "max")),
    )


def _pair(option: str, given: Any, keys: tuple[str, str]) -> tuple[float, float]:
    values = [given.get(key) for key in keys] if isinstance(given, Mapping) else np.ravel(given).tolist()
    if len(values) != 2 or not number(option, values[0]) <= number(option, values[1]):
        raise ValueError(f"{option} is {given!r}. Pass two numbers, ({keys[0]}, {keys[1]}), the smaller one first.")
    return number(option, values[0]), number(option, values[1])


def _starts(startweights: Any, count: int, rep: int, rng: Random) -> Iterator[np.ndarray]:
    """Each repetition's starting weights: the given ones while they last, as in R, and then random ones."""
    given = np.empty(0) if startweights is None else _unlisted(startweights)
    if startweights is not None and (len(given) < count or len(given) % count or not np.isfinite(given).all()):
        raise ValueError(
            f"startweights has {counted(len(given), 'value')}. Pass a finite number for each of the network's "
            f"{count:,} weights, or so many for each repetition."
        )
    for start in range(0, rep * count, count):
        yield given[start : start + count] if start < len(given) else rng.rnorm(count)


def _unlisted(values: Any) -> np.ndarray:
    if isinstance(values, list | tuple):
        return np.concatenate([np.empty(0), *map(_unlisted, values)])
    return np.ravel(np.asarray(values, np.float64), order="F")
