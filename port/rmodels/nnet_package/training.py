"""`nnet` and `multinom`: from the same rows and seed, the model that R fits."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from port._base.errors import explaining_memory, listing, notify
from port.r.formula.design import Form
from port.r.random import Random, Seed, as_random
from port.rmodels.nnet_package.model import Multinom, Nnet, refuse_offset, spelling_of
from port.rmodels.nnet_package.optimizer import Minimum, Stopping
from port.rmodels.nnet_package.recipes import MultinomRecipe, NnetRecipe, Recipe, Rows
from port.rmodels.nnet_package.stack import Problem, fit_together
from port.rmodels.shared.fit import Response, RFit
from port.rmodels.shared.training_rows import TrainingRows, from_formula, from_xy
from port.tabular.model import TableModel


@explaining_memory
def nnet(
    formula: Any = None,
    data: Any = None,
    *,
    x: Any = None,
    y: Any = None,
    size: int,
    decay: ArrayLike = 0,
    maxit: int = 100,
    rang: float = 0.7,
    linout: bool = False,
    entropy: bool = False,
    softmax: bool = False,
    skip: bool = False,
    weights: Any = None,
    wts: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    abstol: float = 1e-4,
    reltol: float = 1e-8,
    trace: bool = False,
    seed: Seed = None,
) -> TableModel:
    """Fit a network with one hidden layer, as `nnet` of R's nnet package does.

    Call it as `nnet(formula, data, ...)` or as `nnet(x, y, ...)`. A response of text or a Categorical gives a
    classifier. Any other is predicted as numbers. As in R, a formula leaves out the rows that have a missing value,
    and x and y must have none.

    Parameters
    ----------
    formula : str
        An R formula, such as "y ~ .".
    data : DataFrame or path
        The table that the formula refers to.
    x, y : DataFrame or array
        In place of a formula, the numeric inputs and the response, with a row for each example.
    size : int
        The number of hidden units. It may be 0 with `skip`.
    decay : float or array, default 0
        This times the sum of the squared weights is added to the loss. An array has a value for each weight.
    maxit : int, default 100
        The most iterations to run.
    rang : float, default 0.7
        The starting weights are drawn between `-rang` and `rang`.
    linout : bool, default False
        Whether the outputs are linear. Logistic ones stay between 0 and 1, so regression usually needs this.
    entropy : bool, default False
        Whether to fit a response between 0 and 1 by maximum likelihood, in place of least squares.
    softmax : bool, default False
        Whether the response's columns count the examples of each class.
    skip : bool, default False
        Whether the inputs are also joined directly to the outputs.
    weights : array or str, optional
        A weight for each row, or the name of the column of `data` that holds them.
    wts : array, optional
        The starting weights, which R calls `Wts`.
    mask : array of bool, optional
        Which weights to train. By default, all.
    abstol : float, default 1e-4
        Training stops when the criterion falls below this.
    reltol : float, default 1e-8
        Training stops when the criterion falls by less than this share.
    trace : bool, default False
        Whether to print R's progress lines.
    seed : int or port.r.Random, optional
        The number given to `set.seed`, or a stream to carry on with.

    Returns
    -------
    TableModel
        It also has `wts`, `value`, `convergence`, `coefficients` and `network`.

    Examples
    --------
    >>> import pandas as pd
    >>> from port.rmodels import nnet
    >>> plants = pd.DataFrame({"height": [1, 2, 3, 7, 8, 9], "kind": ["herb"] * 3 + ["shrub"] * 3})
    >>> model = nnet("kind ~ height", plants, size=2, decay=0.01, seed=1)
    >>> model.predict(pd.DataFrame({"height": [2, 8]})).tolist()
    ['herb', 'shrub']
    """
    recipe = NnetRecipe(size, decay, linout, entropy, softmax, skip, rang, wts, mask)
    stopping = Stopping.of(maxit, abstol, reltol)
    training = rows_from(formula, data, x, y, weights=weights)
    names = training.inputs.headings if isinstance(formula, str) else []
    predictor, response = fit_one(recipe, rows_of(training), names, training.response, stopping, as_random(seed), trace)
    return RFit("nnet", training.inputs, predictor, response).model()


@explaining_memory
def multinom(
    formula: Any = None,
    data: Any = None,
    *,
    x: Any = None,
    y: Any = None,
    decay: ArrayLike = 0,
    maxit: int = 100,
    weights: Any = None,
    wts: ArrayLike | None = None,
    abstol: float = 1e-4,
    reltol: float = 1e-8,
    trace: bool = False,
    seed: Seed = None,
) -> TableModel:
    """Fit a multinomial logistic regression, as `multinom` of R's nnet package does.

    Call it as `multinom(formula, data)` or as `multinom(x, y)`, which adds an intercept. Each value of the response is
    a class, unless it has several columns: those count the examples of each class.

    Parameters
    ----------
    formula : str
        An R formula, such as "y ~ .". Rows with a missing value are left out.
    data : DataFrame or path
        The table that the formula refers to.
    x, y : DataFrame or array
        In place of a formula, the numeric inputs and the response, with a row for each example.
    decay : float or array, default 0
        This times the sum of the squared coefficients is added to the loss.
    maxit : int, default 100
        The most iterations to run.
    weights : array or str, optional
        A weight for each row, or the name of the column of `data` that holds them.
    wts : array, optional
        The starting weights, which R calls `Wts`. By default, zeros.
    abstol : float, default 1e-4
        Training stops when the criterion falls below this.
    reltol : float, default 1e-8
        Training stops when the criterion falls by less than this share.
    trace : bool, default False
        Whether to print R's progress lines.
    seed : int or port.r.Random, optional
        It has no effect: as in R, nothing is drawn.

    Returns
    -------
    TableModel
        It also has `coefficients`, `deviance`, `edf`, `aic`, `wts`, `value`, `convergence` and `network`.

    Examples
    --------
    >>> import pandas as pd
    >>> from port.rmodels import multinom
    >>> trips = pd.DataFrame({"km": [1, 2, 4, 3, 5, 9, 8, 20], "by": ["foot"] * 3 + ["bike"] * 3 + ["car"] * 2})
    >>> multinom("by ~ km", trips).predict(pd.DataFrame({"km": [1, 6, 30]})).tolist()
    ['foot', 'bike', 'car']
    """
    stopping = Stopping.of(maxit, abstol, reltol)
    training = rows_from(formula, data, x, y, weights=weights, form="design with intercept", classes=True)
    refuse_offset(training.inputs.headings)
    recipe = MultinomRecipe(decay, wts, adds_intercept=not isinstance(formula, str))
    names = training.inputs.headings
    predictor, response = fit_one(recipe, rows_of(training), names, training.response, stopping, as_random(seed), trace)
    return RFit("multinom", training.inputs, predictor, response).model()


def rows_from(
    formula: Any, data: Any, x: Any, y: Any, *, form: Form = "design", dummies: bool = False, **options: Any
) -> TrainingRows:
    """The rows of a call that starts with a formula and its table, or with x and y, by position or by name."""
    if isinstance(formula, str):
        if data is None or x is not None or y is not None:
            raise ValueError("A formula needs its table, and neither x nor y. Pass it as in ('y ~ .', table).")
        return from_formula(formula, data, form=form, **options)
    given = [argument for argument in (formula, data, x, y) if argument is not None]
    if len(given) != 2 or isinstance(given[1], str):
        raise ValueError("Pass a formula and a table, as in ('y ~ .', table), or else the inputs x and the response y.")
    if isinstance(given[0], pd.DataFrame) and not dummies:
        factors = given[0].select_dtypes(["category", "object", "string"]).columns
        if len(factors):
            raise ValueError(f"x must hold numbers, unlike {listing(factors)}. Use a formula, which makes dummies.")
    return from_xy(*given, dummies=dummies, **options)


def rows_of(training: TrainingRows) -> Rows:
    weights = np.ones(len(training.x)) if training.weights is None else training.weights
    return Rows(training.x, training.y, len(training.response.levels), weights)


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
