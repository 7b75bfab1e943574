"""Have the libraries grow trees. `classes` is their number, or 0 for regression; y holds class numbers or values."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from port.errors import require
from port.splits import split_rows
from port.trees.conversion import from_sklearn, from_xgboost
from port.trees.ensemble import Ensemble
from port.workers import cores

# A probability of exactly 0 makes one mistake infinitely costly, so every class gets a little for nothing.
_FREE_ROWS = 0.5  # in a leaf of a single tree
_FREE_VOTES = 0.1  # in a forest
_LIBRARY_DEFAULTS_ABOVE = 10_000  # rows; on fewer, xgboost's defaults overfit


@dataclass(frozen=True, eq=False)
class Splits:
    """What a single tree's rules show, for each of its nodes."""

    rows: np.ndarray
    gain: np.ndarray  # in bits, or the fall in variance
    outcome: np.ndarray  # (nodes, classes) shares, or (nodes, 1) means


def grow_tree(
    x: np.ndarray,
    y: np.ndarray,
    weights: Any,
    classes: int,
    seed: int,
    *,
    max_depth: int,
    min_gain: float,
    min_leaf: int,
) -> tuple[Ensemble, Splits]:
    """One tree, by information gain or variance reduction. It stops at purity, at a depth, or at a least gain."""
    library = require("sklearn.tree", "trees")
    options = {"max_depth": max_depth, "min_samples_leaf": min_leaf, "random_state": seed}
    model = (
        library.DecisionTreeClassifier(criterion="entropy", **options)
        if classes
        else library.DecisionTreeRegressor(**options)
    )
    tree, grown = from_sklearn([model.fit(x, y, weights)], seen := getattr(model, "classes_", ()), classes), model.tree_
    size = grown.weighted_n_node_samples
    gain = grown.impurity - (grown.impurity * size)[tree.children].sum(axis=1) / size
    # scikit-learn's own least gain is weighted by the node's share of the rows, which the notes' is not.
    stopped = (grown.children_left < 0) | (gain < min_gain)
    children = np.where(stopped[:, None], np.arange(len(gain), dtype=np.int32)[:, None], tree.children)
    rows = grown.n_node_samples.copy()
    value = (
        (tree.value * rows[:, None] + _FREE_ROWS / classes) / (rows[:, None] + _FREE_ROWS) if classes else tree.value
    )
    return replace(tree, children=children, value=value), Splits(
        rows, np.where(stopped, 0, gain), grown.value[:, 0] @ (np.eye(classes)[seen] if classes else np.eye(1))
    )


def grow_forest(
    x: np.ndarray,
    y: np.ndarray,
    weights: Any,
    classes: int,
    seed: int,
    *,
    trees: int,
    features: Any,
    max_depth: int | None,
    min_leaf: int,
) -> Ensemble:
    """Trees on samples drawn with replacement, each split choosing among `features` of the features."""
    library = require("sklearn.ensemble", "trees")
    features = features or ("sqrt" if classes else "all")
    options: dict[str, Any] = {
        "max_depth": max_depth,
        "min_samples_leaf": min_leaf,
        "random_state": seed,
        "n_jobs": cores(),
    }
    options["max_features"] = (
        {"all": None, "sqrt": "sqrt"}[features] if isinstance(features, str) else min(features, x.shape[1])
    )
    model = (library.RandomForestClassifier if classes else library.RandomForestRegressor)(trees, **options)
    forest = from_sklearn(model.fit(x, y, weights).estimators_, getattr(model, "classes_", ()), classes)
    if not classes:
        return forest
    free = _FREE_VOTES / (trees + _FREE_VOTES)
    return replace(forest, value=forest.value * (1 - free), start=forest.start + free / classes)


def grow_boosted(
    x: np.ndarray,
    y: np.ndarray,
    weights: Any,
    classes: int,
    seed: int,
    *,
    trees: int | None,
    max_depth: int | None,
    learning_rate: float | None,
) -> Ensemble:
    """XGBoost. On a small table it learns more gently, for a number of rounds found on a part of the rows."""
    xgboost = require("xgboost", "trees")
    objective = "reg:squarederror" if not classes else "binary:logistic" if classes == 2 else "multi:softprob"
    options: dict[str, Any] = {"objective": objective, "seed": seed, "nthread": cores(), "verbosity": 0}
    options |= {"num_class": classes} if classes > 2 else {}
    gentle = trees is None and 50 <= len(x) <= _LIBRARY_DEFAULTS_ABOVE
    options |= {"eta": 0.1, "max_depth": 4, "subsample": 0.8, "colsample_bynode": 0.5} if gentle else {}
    options |= {name: value for name, value in (("eta", learning_rate), ("max_depth", max_depth)) if value is not None}

    def matrix(rows: Any, like: Any = None) -> Any:
        return xgboost.QuantileDMatrix(
            x[rows], y[rows], weight=None if weights is None else weights[rows], ref=like, nthread=cores()
        )

    if gentle:
        inner, held = split_rows(y, (0.75, 0.25), classes=bool(classes), seed=seed)
        train = matrix(inner)
        trial = xgboost.train(
            options, train, 1000, evals=[(matrix(held, train), "held")], early_stopping_rounds=30, verbose_eval=False
        )
        trees = round(1.2 * (trial.best_iteration + 1))
    return from_xgboost(xgboost.train(options, matrix(slice(None)), trees or 100), x[:1])
