"""A fit of R's ranger package. The help pages of `ranger` and `treeInfo` describe its parts."""

from itertools import compress
from typing import Any

import numpy as np

from port.r.formula.syntax import parse
from port.r.formula.vectors import Levels
from port.r.rds import RObject
from port.rmodels.shared.fit import Response, RFit
from port.rmodels.shared.forest import Nodes, RForest
from port.rmodels.shared.inputs import RInputs, expression_of
from port.rmodels.shared.stored import Stored, some_numbers
from port.trees.ensemble import SparseLeaves


def parts(fit: RObject) -> RFit:
    forest, task = fit["forest"], fit["treetype"].item()
    if task not in ("Classification", "Probability estimation", "Regression"):
        raise ValueError(f"A ranger forest of type {task} is not supported: only classification and regression are.")
    if forest.is_null:
        raise ValueError("This ranger fit holds no trees. Fit it again with write.forest = TRUE.")
    if "dependent.varID" in forest:
        raise ValueError("This fit is from a ranger older than 0.11.5, which is not supported. Fit it again.")
    sizes, split = forest["split.values"].concatenated()
    left, right, *learnt = (
        RObject("list", [tree[side] for tree in forest["child.nodeIDs"]]).concatenated()[1]
        for side in range(len(forest["child.nodeIDs"][0]))
    )
    is_leaf = left == 0
    feature = forest["split.varIDs"].concatenated()[1]
    nodes = Nodes(sizes, np.where(is_leaf, -1, left), right, feature, split)
    # A node that met missing values in training names the child that they go to. At any other they go left,
    # except that a split on a set of levels sends them with the first level.
    is_unordered = forest["is.ordered"].numbers() == 0
    missing_right = learnt[0] == right if learnt else np.zeros(len(split), bool)
    if is_unordered.any():
        by_set = is_unordered[feature.astype(np.intp)] & ~is_leaf
        missing_right[by_set] = split[by_set] % 2 == 1
    classes, value = _leaves(forest, task, split, is_leaf)
    trees = nodes.ensemble(value, is_unordered, set_goes_left=False, missing_right=missing_right)
    names = forest["independent.variable.names"].strings()
    # Older versions do not store the levels, and those of an unordered factor are then asked for.
    levels: dict[str, Levels | None] = dict.fromkeys(compress(names, is_unordered))
    levels |= {name: one.strings() for name, one in zip(names, forest["covariate.levels"], strict=False) if len(one)}
    settings = {"num.trees": len(sizes), "mtry": fit["mtry"].item(), "splitrule": fit["splitrule"].item()}
    inputs = RInputs.from_columns(names, levels)
    # A newer fit lacks the levels only if it had no factor. It is known by other elements that came after them.
    is_old = "covariate.levels" not in forest and "dependent.variable.name" not in fit and "max.depth" not in fit
    features, cuts = nodes.splits()
    if settings["splitrule"] == "extratrees" and is_old:  # which cuts anywhere between two values
        cuts = np.floor(cuts) + 0.5
    stored = Stored(splits=(features, cuts), forgets_types=is_old)
    return RFit("ranger", inputs, RForest(trees), _response(fit, classes, split[is_leaf]), settings, True, stored)


def _leaves(
    forest: RObject, task: str, split: np.ndarray, is_leaf: np.ndarray
) -> tuple[list[Any], np.ndarray | SparseLeaves]:
    """The classes, and the nodes' values. A leaf keeps its number, or its class's, in place of a split."""
    if task == "Regression":
        return [], split[:, None]
    # The classes are numbers, in the order in which training met them. Those of a factor count its levels.
    met = forest["class.values"].numbers()
    numbers, levels = np.sort(met), forest["levels"].strings()
    if levels:
        classes = [levels[int(number) - 1] for number in numbers]
    else:
        classes = [int(number) if number.is_integer() else number for number in numbers.tolist()]
    if task == "Classification":
        return classes, SparseLeaves.votes(np.searchsorted(numbers, split), len(classes))
    by_tree = [tree.concatenated() for tree in forest["terminal.class.counts"]]
    counts, shares = map(np.concatenate, zip(*by_tree, strict=True))
    # With node.stats = TRUE the inner nodes have shares too.
    at_leaves = shares.reshape(-1, len(classes))[is_leaf[counts > 0]][:, np.argsort(met)]
    sparse = SparseLeaves.from_dense(at_leaves)
    entries = np.zeros(len(is_leaf), sparse.counts.dtype)
    entries[is_leaf & (counts > 0)] = sparse.counts
    return classes, SparseLeaves(entries, sparse.output, sparse.amount, len(classes))


def _response(fit: RObject, classes: list[Any], leaves: np.ndarray) -> Response:
    """Only the call shows a response such as log(y), and only if the formula was written in it."""
    for argument in fit["call"] if fit["call"].kind == "language" else ():
        if argument.kind == "language" and len(argument) == 3 and argument[0].value == "~":
            return Response.of(expression_of(argument[1]), classes)
        if argument.kind == "character" and len(argument) == 1 and "~" in (argument.item() or ""):
            return Response.of(parse(argument.item().partition("~")[0]), classes)
    name = fit["dependent.variable.name"].item() or ""
    if classes or not name or "dependent.variable.name" in fit["call"]:
        return Response(name, classes)
    # The out-of-bag predictions and the leaves show what scale the response had.
    predictions = some_numbers(fit["predictions"])
    mean = (predictions if len(predictions) else leaves).mean()
    return Response(name, training_moments=[float(mean), float(leaves.std()) or 1.0])
