"""`nnet` and `multinom`: from the same rows and seed, the model that R fits."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from port._base.errors import explaining_memory, listing
from port.r.formula.design import Form
from port.r.random import Seed, as_random
from port.rmodels.model import RFit
from port.rmodels.nnet_package.model import refuse_offset
from port.rmodels.nnet_package.optimizer import Stopping
from port.rmodels.nnet_package.recipes import MultinomRecipe, NnetRecipe, Rows
from port.rmodels.nnet_package.single_fit import fit_one
from port.rmodels.training_rows import TrainingRows, from_formula, from_xy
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
