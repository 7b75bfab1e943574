"""A fit of R's randomForest package. The help pages of `randomForest` and `getTree` describe its parts."""

from itertools import compress

import numpy as np

from port.r.formula.vectors import Levels
from port.r.rds import RObject
from port.rmodels.shared.fit import Response, RFit
from port.rmodels.shared.forest import Nodes, RForest
from port.rmodels.shared.inputs import RInputs
from port.rmodels.shared.stored import Stored
from port.trees.ensemble import SparseLeaves


def parts(fit: RObject) -> RFit:
    forest, task = fit["forest"], fit["type"].item()
    if task not in ("classification", "regression"):
        raise ValueError(f"An {task} randomForest makes no predictions. Fit one with a response.")
    if forest.is_null:
        raise ValueError("This randomForest holds no trees. Fit it again with keep.forest = TRUE.")
    classes = fit["classes"].strings()
    sizes = forest["ndbigtree"].integers().ravel(order="F")  # `combine` makes a matrix of them
    rows = forest["nodepred"].dim[0]
    if sizes.max() > rows:
        raise ValueError("It is incomplete or has been changed: a tree has more nodes than the forest holds.")
    in_use = np.flatnonzero(np.arange(rows) < sizes[:, None])

    def by_node(matrix: RObject) -> np.ndarray:
        """A matrix has a column for each tree, padded to the length of the largest."""
        return matrix.value[in_use]

    value: np.ndarray | SparseLeaves
    if classes:
        left, right = (side.ravel()[in_use] for side in forest["treemap"].value.reshape(-1, 2, rows).swapaxes(0, 1))
        value = SparseLeaves.votes(by_node(forest["nodepred"]).astype(np.int32) - 1, len(classes))
    else:
        left, right = by_node(forest["leftDaughter"]), by_node(forest["rightDaughter"])
        value = by_node(forest["nodepred"])[:, None]
    nodes = Nodes(sizes, left - 1, right - 1, by_node(forest["bestvar"]) - 1, by_node(forest["xbestsplit"]))
    trees = nodes.ensemble(value, forest["ncat"].numbers() > 1, set_goes_left=True)
    if not fit["coefs"].is_null:  # corr.bias = TRUE
        intercept, slope = fit["coefs"].numbers()
        trees = trees.rescaled(slope, intercept * len(sizes))
    predictor = RForest(trees, forest["cutoff"].numbers() if classes else None)
    response = Response.from_terms(fit["terms"], classes) if "terms" in fit else Response("", classes)
    # With x and y, text becomes level numbers and leaves no sign. A matrix, which has no text, gives xlevels no names.
    may_be_text = "terms" not in fit and bool(forest["xlevels"].names)
    stored = Stored(splits=nodes.splits(), forgets_types=may_be_text, factors_were_text=True)
    settings = {"ntree": len(sizes), "mtry": fit["mtry"].item()}
    return RFit("randomForest", _inputs(fit), predictor, response, settings, stored=stored)


def _inputs(fit: RObject) -> RInputs:
    forest = fit["forest"]
    names = forest["ncat"].names or _names_of_matrix(fit)
    if not names:
        return RInputs.by_position(len(forest["ncat"]))
    levels: dict[str, Levels | None] = dict.fromkeys(compress(names, forest["ncat"].numbers() > 1))
    levels |= {name: one.value for name, one in zip(names, forest["xlevels"], strict=True) if one.kind == "character"}
    if "terms" not in fit:
        return RInputs.from_columns(names, levels)
    # With a formula, ordered factors and text become numbers before the forest sees them, and their levels are lost.
    data_classes = fit["terms"].attr("dataClasses")
    for name, data_class in zip(data_classes.names, data_classes.strings(), strict=True):
        if data_class in ("ordered", "character"):
            levels.setdefault(name, None)
    return RInputs.from_fit(fit["terms"], levels, form="variables").select(names)


def _names_of_matrix(fit: RObject) -> list[str]:
    """The column names of a matrix are kept with the importances alone. Without any, those are numbered."""
    names = fit["importance"].dimnames[0] if fit["importance"].dim else fit["importance"].names
    return [] if names == [str(number + 1) for number in range(len(names))] else names
