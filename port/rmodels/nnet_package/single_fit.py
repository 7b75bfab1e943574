"""One network fitted to rows as a predictor, with the notices and the trace that a user sees."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from port._base.errors import listing, notify
from port.r.random import Random
from port.rmodels.model import Response
from port.rmodels.nnet_package.fitting import Problem, fit_together
from port.rmodels.nnet_package.model import Multinom, Nnet, spelling_of
from port.rmodels.nnet_package.optimizer import Minimum, Stopping
from port.rmodels.nnet_package.recipes import NnetRecipe, Recipe, Rows

TRACE_EVERY = 10  # iterations
RANK_TOLERANCE = 1e-13  # on squared lengths, so it is near the 1e-7 of R's qr


def fit_one(
    recipe: Recipe, rows: Rows, names: list[str], response: Response, stopping: Stopping, random: Random, trace: bool
) -> tuple[Nnet, Response]:
    """The predictor, and the response with the classes that it has. `names` are those of the columns of `rows.x`."""
    problem = recipe.problem(rows, random)
    _give_notices(problem, rows, response)
    minimum = _traced(problem, stopping) if trace else fit_together([problem], stopping)[0]
    if not math.isfinite(minimum.value):
        raise ValueError("The criterion overflows at the starting weights. Scale the inputs and the response.")
    if problem.classes:
        levels = response.levels or response.columns
        response = replace(response, levels=[levels[position] for position in problem.classes], columns=())
    fields: dict[str, Any] = {
        "architecture": problem.architecture,
        "wts": minimum.point,
        "value": minimum.value,
        "convergence": int(0 < stopping.maxit <= minimum.iterations),
        "decay": float(problem.decay[0]),
        "input_names": names,
        "response": spelling_of(response),
        "classes": list(response.levels),
        "columns": list(response.columns),
    }
    if isinstance(recipe, NnetRecipe):
        return Nnet(**fields), response
    if recipe.adds_intercept:
        fields["input_names"] = ["(Intercept)", *names]
    edf = _rank(problem.x) * (len(problem.classes) - 1)
    return Multinom(**fields, edf=edf, adds_intercept=recipe.adds_intercept), response


def _give_notices(problem: Problem, rows: Rows, response: Response) -> None:
    if rows.levels:
        counts = np.bincount(rows.y, minlength=rows.levels)
        if empty := [level for level, count in zip(response.levels, counts, strict=True) if not count]:
            notify(f"No row has the class {listing(empty)}, so the model will not predict it.")
    elif problem.architecture.fitting == "logistic" and (rows.y.min() < 0 or rows.y.max() > 1):
        notify(
            f"The response runs from {rows.y.min():g} to {rows.y.max():g}, but as in R, the outputs stay between 0 "
            "and 1. For regression, pass linout=True. For classes, make the response a factor with r.to_factor."
        )


def _traced(problem: Problem, stopping: Stopping) -> Minimum:
    """Fit one network, and print what R prints meanwhile."""

    def report(iteration: int, value: float) -> None:
        if iteration == 0:
            print(f"initial  value {value:f} ", flush=True)
        elif iteration % TRACE_EVERY == 0:
            print(f"iter{iteration:4} value {value:f}", flush=True)

    variable = "" if problem.mask is None or problem.mask.all() else f" ({problem.mask.sum()} variable)"
    print(f"# weights:  {len(problem.start)}{variable}")
    if not stopping.maxit:
        return fit_together([problem], stopping)[0]
    minimum = fit_together([problem], stopping, report)[0]
    print(f"final  value {minimum.value:f} ")
    print("converged" if minimum.iterations < stopping.maxit else f"stopped after {minimum.iterations} iterations")
    return minimum


def _rank(x: np.ndarray) -> int:
    """The number of columns that do not follow from the others."""
    shrunk = x / np.maximum(np.abs(x).max(axis=0), 1)  # so that no square overflows
    products = shrunk.T @ shrunk
    lengths = np.sqrt(products.diagonal())
    lengths[lengths == 0] = 1
    return int(np.linalg.matrix_rank(products / np.outer(lengths, lengths), tol=RANK_TOLERANCE, hermitian=True))
