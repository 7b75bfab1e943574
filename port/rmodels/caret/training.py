"""caret's `train` for nnet and multinom: from the same rows and seed, caret's results table and final model."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from port._base.errors import explaining_memory, listing, notify
from port._base.parallel import executor_for
from port.r.formula.design import Design
from port.r.random import Random, Seed, as_random
from port.rmodels.caret import summaries, text
from port.rmodels.caret.control import (
    PARAMETERS,
    GridRow,
    TrainControl,
    draw_resamples,
    draw_seeds,
    grid_for,
    simplest_first,
    train_control,
)
from port.rmodels.caret.model import Tuned, caret_fit
from port.rmodels.caret.resampling import Experiment, resampled_scores
from port.rmodels.nnet_package.optimizer import Stopping
from port.rmodels.nnet_package.recipes import MultinomRecipe, NnetRecipe, Recipe
from port.rmodels.nnet_package.training import fit_one, rows_from, rows_of
from port.rmodels.shared.fit import RFit
from port.rmodels.shared.inputs import RInputs
from port.rmodels.shared.preprocess import PreProcess
from port.rmodels.shared.training_rows import NaAction, TrainingRows, training_table
from port.tabular.model import TableModel


@explaining_memory
def train(
    formula: Any = None,
    data: Any = None,
    *,
    x: Any = None,
    y: Any = None,
    method: str,
    pre_process: str | Sequence[str] | None = None,
    tr_control: TrainControl | None = None,
    tune_grid: pd.DataFrame | Mapping[str, Any] | None = None,
    tune_length: int = 3,
    metric: str | None = None,
    maximize: bool | None = None,
    weights: Any = None,
    na_action: NaAction | None = None,
    maxit: int = 100,
    linout: bool = False,
    entropy: bool = False,
    skip: bool = False,
    rang: float = 0.7,
    abstol: float = 1e-4,
    reltol: float = 1e-8,
    trace: bool = False,
    seed: Seed = None,
    jobs: int = 1,
    executor: Executor | None = None,
) -> TableModel:
    """Choose a network's settings by resampling and fit it to all the rows, as caret's `train` does.

    FormulaCall it as `train(formula, data, ...)` or as `train(x, y, ...)`. A response of text or a Categorical gives a
    classifier, and numbers give a regression.

    Parameters
    ----------
    formula : str
        An R formula, such as "y ~ .".
    data : DataFrame or path
        The table that the formula refers to.
    x, y : DataFrame or array
        In place of a formula, the inputs and the response, with a row for each example. As in caret, `pre_process`
        then leaves factors, text and logical values alone, whereas with a formula it works on their dummies.
    method : {"nnet", "multinom"}
        The model. nnet is tuned over `size` and `decay`, and multinom over `decay`.
    pre_process : list of str, optional
        Any of "center", "scale", "range", "medianImpute", "zv", "nzv" and "pca". Each resample learns its own.
    tr_control : TrainControl, optional
        What `train_control` returns. By default, 25 bootstrap resamples.
    tune_grid : DataFrame or dict, optional
        The settings to try: a row for each, or the values of each parameter, to be tried in every combination.
    tune_length : int, default 3
        Without a `tune_grid`, how many of caret's values to try for each parameter.
    metric : str, optional
        The column of the results that chooses the settings. By default, the first.
    maximize : bool, optional
        Whether a larger `metric` is better. By default it is, except for RMSE and MAE.
    weights : array or str, optional
        A weight for each row, or the name of the column of `data` that holds them. The scores are not weighted.
    na_action : {"fail", "omit", "pass"}, optional
        What to do with rows that have a missing value. By default, "pass" with "medianImpute", and otherwise "fail".
    maxit, abstol, reltol : default 100, 1e-4 and 1e-8
        When each fit stops, as for `nnet`.
    linout, entropy, skip, rang : default False, False, False and 0.7
        As for `nnet`. A regression usually needs `linout=True`.
    trace : bool, default False
        Whether to print R's progress lines for the final fit.
    seed : int or port.r.Random, optional
        The number given to `set.seed`, or a stream to carry on with.
    jobs : int, default 1
        How many processes share the fits. It changes nothing in the result.
    executor : concurrent.futures.Executor, optional
        Runs the fits in place of `jobs`, as Dask's `client.get_executor()` does.

    Returns
    -------
    TableModel
        The final model. It also has `results`, `best_tune`, `metric`, `resample` and `control`, and prints as in caret.

    Examples
    --------
    >>> import pandas as pd
    >>> from port.rmodels import train, train_control
    >>> plants = pd.DataFrame({"height": range(20), "kind": ["herb"] * 10 + ["shrub"] * 10})
    >>> grid = {"size": [1, 2], "decay": [0.01, 10]}
    >>> model = train("kind ~ .", plants, method="nnet", tr_control=train_control("cv", 5), tune_grid=grid, seed=1)
    >>> model.best_tune
    {'size': 1, 'decay': 0.01}
    """
    if not isinstance(method, str) or method not in PARAMETERS:
        raise ValueError(f"train's method {method!r} is not supported. Choose from {listing(PARAMETERS)}.")
    control = train_control() if tr_control is None else tr_control
    if not isinstance(control, TrainControl):
        raise ValueError(f"tr_control is {control!r}. Pass what train_control returns, as in train_control('cv', 5).")
    steps = [pre_process] if isinstance(pre_process, str) else list(pre_process or ())
    grid, stopping = grid_for(method, tune_grid, tune_length), Stopping.of(maxit, abstol, reltol)
    recipes: list[Recipe]
    if method == "nnet":
        recipes = [NnetRecipe(**row, linout=linout, entropy=entropy, skip=skip, rang=rang) for row in grid]
    elif linout or entropy or skip or rang != NnetRecipe.rang:
        raise ValueError("linout, entropy, skip and rang are arguments of nnet. Leave them out for multinom.")
    else:
        recipes = [MultinomRecipe(**row, adds_intercept=True) for row in grid]

    if na_action is None:
        na_action = "pass" if "medianImpute" in steps else "fail"
    if na_action not in get_args(NaAction):
        raise ValueError(f"na_action is {na_action!r}. Choose from {listing(get_args(NaAction))}.")
    training = rows_from(formula, data, x, y, weights=weights, na_action=na_action, dummies=True)
    has_formula = isinstance(formula, str)
    ignored = [] if has_formula else _dummy_columns(training.inputs.design)
    _check_rows(training, method, steps, ignored)
    metrics = _metrics_for(training, control)
    metric = _choosing_metric(metric, metrics, control)
    if maximize is None:
        maximize = metric not in summaries.LOWER_IS_BETTER
    rows, names, response = rows_of(training), training.inputs.headings, training.response
    step = PreProcess.learn_except(rows.x, names, steps, ignored) if steps else None
    final_rows = rows._replace(x=step.apply(rows.x)) if step else rows
    for recipe in recipes:  # so that a wrong argument is refused before any work
        recipe.problem(final_rows, Random(0))

    random = as_random(seed)
    outcomes = pd.Categorical.from_codes(rows.y, response.levels) if rows.levels else rows.y
    index = draw_resamples(control, outcomes, random)
    control = replace(control, index=index, seeds=draw_seeds(len(index), len(grid), random))
    experiment = Experiment(rows, names, steps, ignored, recipes, stopping, metrics, random.sample_kind)
    with executor_for(jobs, executor, preload=resampled_scores.__module__) as pool:
        scores = resampled_scores(experiment, control, pool)
    results = _results(grid, scores, metrics)
    best = _best_row(grid, results[metric], maximize)

    random.set_seed(int(control.seeds[-1][0]))
    final_names = step.headings if step else names
    final, _ = fit_one(recipes[best], final_rows, final_names, response, stopping, random, trace)

    results = results.sort_values(list(PARAMETERS[method]))
    best_tune = {name: grid[best][name] for name in PARAMETERS[method]}
    resample = dict(zip(metrics, scores[:, best].T.tolist(), strict=True)) | {"Resample": list(index)}
    samples = len(training_table(data)) if na_action == "omit" and has_formula else len(rows.x)
    lines = text.data_lines(method, samples, len(training.inputs.columns), response.levels)
    done, kept = (step.methods, len(step.kept)) if step else ([], len(names))
    factors = 0 if has_formula else sum(variable.kind != "number" for variable in training.inputs.design.variables)
    lines.append(text.preprocessing_line(steps, done, kept - len(ignored), len(names) - kept, factors))
    lines += text.resampling_lines(control)
    lines += text.result_lines(method, results, metrics, metric, maximize, best_tune)
    tuned = Tuned(final, best_tune, metric, results.to_dict("list"), resample, "\n".join(lines), control)
    final_fit = RFit(method, RInputs.by_position(len(final_names)), tuned, response)
    return caret_fit(training.inputs, step, final_fit, response, omits=has_formula).model()


def _dummy_columns(design: Design) -> list[int]:
    return [position for position, pieces in enumerate(design.products) if pieces[0].coding != "number"]


def _check_rows(training: TrainingRows, method: str, steps: list[str], ignored: list[int]) -> None:
    levels = training.response.levels
    if training.response.columns:
        raise ValueError("train takes a response of one column. For several, call nnet or multinom.")
    if method == "multinom" and not levels:
        raise ValueError("multinom needs classes, but the response is numbers. Make it a factor with r.to_factor.")
    if levels and (empty := np.flatnonzero(np.bincount(training.y, minlength=len(levels)) == 0).tolist()):
        raise ValueError(
            f"No row has the class {listing(levels[code] for code in empty)}. "
            "Drop it from the response's levels with r.to_factor."
        )
    if len(levels) == 1:
        raise ValueError("Every row has the same class. Pass rows of at least two.")
    if np.isnan(training.x[:, ignored]).any():
        raise ValueError("A factor in x has missing values, which caret does not impute. Drop those rows.")
    if "medianImpute" not in steps and np.isnan(training.x).any():
        raise ValueError("Some inputs are missing. Add 'medianImpute' to pre_process, or pass na_action='omit'.")
    if not levels and len(np.unique(training.y)) == 2:
        notify("The response has two values, but as numbers they make a regression. For classes, use r.to_factor.")


def _metrics_for(training: TrainingRows, control: TrainControl) -> tuple[str, ...]:
    levels = len(training.response.levels)
    if control.summary_function == "default_summary":
        return summaries.CLASSIFICATION if levels else summaries.REGRESSION
    if levels != 2:
        raise ValueError("two_class_summary needs a response of two classes. Use the default summary_function.")
    if not control.class_probs:
        raise ValueError("two_class_summary needs probabilities. Pass class_probs=True to train_control.")
    return summaries.TWO_CLASSES


def _choosing_metric(metric: str | None, metrics: tuple[str, ...], control: TrainControl) -> str:
    if metric is None or metric in metrics:
        return metric or metrics[0]
    remedy = f"Choose from {listing(metrics)}."
    if metric in summaries.TWO_CLASSES:
        remedy = "For two classes, pass class_probs=True and summary_function='two_class_summary' to train_control."
    is_for_classes = metric in summaries.CLASSIFICATION + summaries.TWO_CLASSES
    if not is_for_classes or metrics == summaries.REGRESSION or (metric == "ROC" and not control.class_probs):
        raise ValueError(f"metric is {metric!r}, which the results will not have. {remedy}")
    notify(f"The results will not have {metric}, so as in caret, {metrics[0]} chooses the settings. {remedy}")
    return metrics[0]


def _results(grid: list[GridRow], scores: np.ndarray, metrics: tuple[str, ...]) -> pd.DataFrame:
    """caret's table, in the order of the grid."""
    means, deviations = np.apply_along_axis(summaries.mean_and_sd, 0, scores)
    summary = pd.DataFrame(np.hstack([means, deviations]), columns=[*metrics, *(f"{name}SD" for name in metrics)])
    return pd.concat([pd.DataFrame(grid), summary], axis=1)


def _best_row(grid: list[GridRow], means: pd.Series, maximize: bool) -> int:
    if means.isna().all():
        raise ValueError(f"{means.name} is undefined in every resample. Choose another metric, or fewer folds.")
    in_order = means[sorted(range(len(grid)), key=lambda row: simplest_first(grid[row]))]
    return int(in_order.idxmax() if maximize else in_order.idxmin())
