"""A fit of R's gbm package. The help pages of `gbm.object` and `pretty.gbm.tree` describe its parts."""

from dataclasses import replace
from typing import Any

import numpy as np

from port._base.errors import listing, whole_number
from port.r.formula.design import Variable, of_variables
from port.r.formula.freezing import Freezer, without_factor
from port.r.formula.syntax import parse
from port.r.formula.vectors import Levels
from port.r.rds import RObject
from port.rmodels.shared.boosted import RBoosted, leaf_values
from port.rmodels.shared.fit import Response, RFit
from port.rmodels.shared.inputs import RInputs
from port.rmodels.shared.self_check import check_fitted_values
from port.rmodels.shared.stored import MOST_ROWS, Stored
from port.trees.ensemble import Ensemble
from port.trees.fitting import join_trees

_LINKS = dict.fromkeys(("gaussian", "laplace", "tdist", "quantile"), "identity")
_LINKS |= {"bernoulli": "logit", "adaboost": "logit", "multinomial": "softmax", "poisson": "log"}
_ABSENT, _RIGHT = 0, 1  # in `c.splits`, where each level goes


def parts(fit: RObject, n_trees: int | None = None) -> RFit:
    loss = fit["distribution"]["name"].item()
    if loss not in _LINKS:
        raise ValueError(f"A gbm with the distribution {loss!r} is not supported. Those that are: {listing(_LINKS)}.")
    if len(fit["Terms"].attr("offset")) or np.nan_to_num(fit["data"]["offset"].numbers()).any():
        raise ValueError("A gbm with an offset is not supported, since R's own predict leaves the offset out.")
    grown = len(fit["trees"]) // int(fit["num.classes"].item())
    rounds = _best_round(fit, grown) if n_trees is None else whole_number("n_trees", n_trees, most=grown)
    trees = _ensemble(fit)
    _check_training_rows(fit, trees)
    trees = trees.first(rounds * len(trees.start))
    if loss == "adaboost":  # its score is half the log odds
        trees = trees.rescaled(2)

    classes: list[Any] = [0, 1] if _LINKS[loss] == "logit" else fit["classes"].strings()
    response = Response.from_terms(fit["Terms"], classes) if "Terms" in fit else Response("", classes)
    is_cut = np.isfinite(trees.threshold)
    stored = Stored(splits=(trees.feature[is_cut], trees.threshold[is_cut]))
    predictor = RBoosted(trees, loss, _LINKS[loss], bool(classes), rounds)
    return RFit("gbm", _inputs(fit), predictor, response, {"n_trees": rounds}, True, stored)


def _best_round(fit: RObject, grown: int) -> int:
    """R's `predict` goes by the held-out rows, or else by cross-validation, or else takes every tree."""
    errors = fit["valid.error" if (fit["train.fraction"].item() or 1) < 1 else "cv.error"].numbers()
    return int(np.nanargmin(errors)) + 1 if len(errors) else grown


def _inputs(fit: RObject) -> RInputs:
    names = fit["var.names"].strings()
    if not names:
        return RInputs.by_position(len(fit["var.type"]))
    levels: dict[str, Levels | None] = {
        name: known.strings() for name, known in zip(names, fit["var.levels"], strict=True) if known.kind == "character"
    }
    if "Terms" not in fit:
        return RInputs.from_columns(names, levels)
    # R computes each term afresh from the new rows, so one that learns from its rows, as scale does, is refused.
    variables = [Variable(name, name, Freezer().freeze(parse(name))) for name in names]
    for position, variable in enumerate(variables):
        if variable.name in levels:
            expression = without_factor(variable.expression)
            variables[position] = replace(variable, expression=expression, kind="factor", levels=levels[variable.name])
    return RInputs(of_variables(variables))


def _is_factor(fit: RObject) -> np.ndarray:
    """For each input. gbm numbers the levels from 0, where the design numbers them from 1."""
    return np.array([known.kind == "character" for known in fit["var.levels"]])


def _ensemble(fit: RObject) -> Ensemble:
    """A split has a third branch, for missing values and for levels that no training row had at the node.

    So each of gbm's nodes becomes two. The first sends such rows down that branch, and the second splits the others.
    """
    sizes = np.array([len(tree[0]) for tree in fit["trees"]])
    variable, split, left, right, missing = (
        np.concatenate([tree[part].value for tree in fit["trees"]]) for part in range(5)
    )
    is_split, scores = variable >= 0, int(fit["num.classes"].item())
    within_tree = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)

    def paired(first: Any, second: Any, at_leaf: float) -> np.ndarray:
        return np.column_stack([np.where(is_split, first, at_leaf), np.where(is_split, second, at_leaf)]).ravel()

    roots, children = join_trees(
        2 * sizes, paired(2 * within_tree + 1, 2 * left, -1), paired(2 * missing, 2 * right, -1)
    )
    by_set = is_split & (fit["var.type"].numbers()[variable] > 0)
    cut = np.where(by_set, np.inf, np.nextafter(split + _is_factor(fit)[variable], -np.inf))
    level_set = level_sets = None
    if by_set.any():
        directions = np.zeros((len(fit["c.splits"]), 1 + max(map(len, fit["c.splits"]))), np.int8)
        for row, of_levels in zip(directions, fit["c.splits"], strict=True):
            row[1 : 1 + len(of_levels)] = of_levels.value
        level_sets = np.vstack([directions == _ABSENT, directions == _RIGHT])
        sets = np.where(by_set, split, -1), np.where(by_set, split + len(directions), -1)
        level_set = paired(*sets, -1).astype(np.int32)
    score = np.repeat(np.arange(len(sizes)) % scores, 2 * sizes)
    return Ensemble(
        roots=roots,
        children=children,
        feature=paired(variable, variable, 0),
        threshold=paired(np.inf, cut, np.inf),
        missing_right=np.ones(len(children), bool),
        value=leaf_values(np.repeat(np.where(is_split, 0, split), 2), score, scores),
        start=np.full(scores, fit["initF"].item()),
        level_set=level_set,
        level_sets=level_sets,
    )


def _check_training_rows(fit: RObject, trees: Ensemble) -> None:
    """With `keep.data`, the fit holds its inputs, and their scores from all its trees."""
    trees.check(len(fit["var.type"]))
    if len(fit["data"]["x"]) and len(fit["fit"]) and not len(fit["classes"]):  # which has the rows in two orders
        x = fit["data"]["x"].numbers().reshape(-1, len(fit["var.type"]), order="F")
        check_fitted_values(trees.sums(x[:MOST_ROWS] + _is_factor(fit))[:, 0], fit["fit"].numbers()[:MOST_ROWS])
