"""Have the libraries grow trees, and turn those into an `Ensemble` that predicts the same."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from port._base.errors import require
from port._base.parallel import cores
from port.r.splits import Splitter
from port.trees.ensemble import LARGEST, Ensemble, SparseLeaves

# A probability of exactly 0 makes one mistake infinitely costly, so these counts are spread evenly over the classes.
_SMOOTHING_ROWS = 0.5  # in each leaf of a single tree
_SMOOTHING_VOTES = 0.1  # in a forest
_FOREST_BYTES_AT_ONCE = 2**29  # scikit-learn keeps every class at every node, until the trees are converted
_GENTLE_BOOSTING_ROWS = range(50, 10_001)  # on so few rows, xgboost's defaults overfit
_GENTLE_BOOSTING = {"eta": 0.1, "max_depth": 4, "subsample": 0.8, "colsample_bynode": 0.5}


def join_trees(sizes: Sequence[int] | np.ndarray, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An `Ensemble`'s roots and children, from trees that each number their nodes from 0 and give a leaf -1."""
    roots = (np.cumsum(sizes) - sizes).astype(np.int32)
    children = np.column_stack([left, right]).astype(np.int32) + np.repeat(roots, sizes)[:, None]
    leaves = np.flatnonzero(left < 0)
    children[leaves] = leaves[:, None]
    return roots, children


def from_sklearn(estimators: Iterable[Any], seen: np.ndarray | None = None, classes: int = 0) -> Ensemble:
    """The mean of fitted decision trees, which may have `seen` only some of the `classes`.

    Of two classes, only the second is an output. No estimator is held on to, so they can be grown as they are needed.
    """
    nodes, values = [], []
    for estimator in estimators:
        tree = estimator.tree_
        arrays = tree.children_left, tree.children_right, tree.feature, tree.threshold, tree.missing_go_to_left
        nodes.append([array.copy() for array in arrays])
        value = node_outcomes(tree, seen, classes)
        if value.shape[1] > 2:
            values.append(SparseLeaves.from_dense(value, tree.children_left < 0))
        else:
            values.append(value[:, -1:].copy())
    left, right, feature, exact, missing_left = map(np.concatenate, zip(*nodes, strict=True))
    roots, children = join_trees([value.shape[0] for value in values], left, right)
    # Features are float32, so the largest float32 that is not above the threshold parts them in the same way.
    threshold = np.minimum(exact, LARGEST).astype(np.float32)
    threshold = np.where(threshold > exact, _float_before(threshold), threshold)
    joined = SparseLeaves.concatenate(values) if isinstance(values[0], SparseLeaves) else np.concatenate(values)
    start = np.zeros(joined.shape[1])
    trees = Ensemble(roots, children, feature.clip(0).astype(np.int32), threshold, missing_left == 0, joined, start)
    return trees.rescaled(1 / len(roots))


def node_outcomes(tree: Any, seen: np.ndarray | None, classes: int) -> Any:
    """For each node of scikit-learn's tree, the share of each of the classes, or the mean."""
    if seen is None or len(seen) == classes:
        return tree.value[:, 0]
    shares = np.zeros((tree.node_count, classes))
    shares[:, seen] = tree.value[:, 0]
    return shares


def from_xgboost(booster: Any, example: np.ndarray) -> Ensemble:
    """`example` is one row of features, from which the model's starting value is found."""
    learner = json.loads(booster.save_raw("json"))["learner"]
    model = learner["gradient_booster"]["model"]

    def joined(name: str, dtype: Any) -> np.ndarray:
        return np.concatenate([np.array(tree[name], dtype) for tree in model["trees"]])

    sizes = [len(tree["left_children"]) for tree in model["trees"]]
    left, conditions = joined("left_children", np.int32), joined("split_conditions", np.float32)
    is_leaf, outputs = left < 0, max(model["tree_info"]) + 1
    # A leaf's condition is its value, and with several classes each tree serves one of them.
    value: np.ndarray | SparseLeaves = np.where(is_leaf, conditions, 0)[:, None]
    if outputs > 1:
        output = np.repeat(model["tree_info"], sizes).astype(np.min_scalar_type(outputs))
        value = SparseLeaves(is_leaf.astype(np.uint8), output[is_leaf], conditions[is_leaf], outputs)
    trees = Ensemble(
        *join_trees(sizes, left, joined("right_children", np.int32)),
        feature=np.where(is_leaf, 0, joined("split_indices", np.int32)),
        threshold=_float_before(conditions),  # xgboost goes left when a feature is strictly below the condition
        missing_right=~joined("default_left", bool),
        value=value,
        start=np.zeros(outputs),
        logits=not learner["objective"]["name"].startswith("reg:"),
    )
    # How the file states the starting value differs between versions and objectives; a prediction does not.
    margin = np.ravel(booster.inplace_predict(example, predict_type="margin"))
    return replace(trees, start=margin - trees.sums(example)[0])


def _float_before(values: np.ndarray) -> np.ndarray:
    return np.nextafter(values, np.float32(-np.inf))


@dataclass(frozen=True, eq=False)
class LabelledMatrix:
    x: np.ndarray  # float32, with NaN where a value is missing
    y: np.ndarray  # class numbers, or values
    weights: np.ndarray | None
    classes: int  # 0 for regression
    seed: int

    @cached_property
    def units(self) -> tuple[float, float]:
        """A numeric target's typical distance from its median, and that median. A few extreme rows move neither."""
        centre = float(np.median(self.y))
        distances = np.abs(self.y[self.y != centre] - centre)
        if not len(distances):
            return 1.0, centre
        return max(float(np.median(distances)), float(distances.max()) / 1e12), centre  # squares must fit in float32

    @cached_property
    def unitless_y(self) -> np.ndarray:
        """The target for the libraries, whose cut-offs are absolute. Rounding makes ties fall alike in any units."""
        if self.classes:
            return self.y
        spread, centre = self.units
        return ((self.y - centre) / spread).astype(np.float32)

    @cached_property
    def classes_seen(self) -> np.ndarray | None:
        return np.unique(self.y) if self.classes else None


@dataclass(frozen=True, eq=False)
class Splits:
    """What a single tree's rules show, for each of its nodes."""

    rows: np.ndarray
    threshold: np.ndarray  # without the allowance for rounding
    gain: np.ndarray  # in bits, or the fall in variance
    outcome: np.ndarray  # (nodes, classes) shares, or (nodes, 1) means


def grow_tree(data: LabelledMatrix, *, max_depth: int, min_gain: float, min_leaf: int) -> tuple[Ensemble, Splits]:
    """One tree, by information gain or variance reduction. It stops at purity, at a depth, or at a least gain."""
    library = require("sklearn.tree", "trees")
    options = {"max_depth": max_depth, "min_samples_leaf": min_leaf, "random_state": data.seed}
    if data.classes:
        model = library.DecisionTreeClassifier(criterion="entropy", **options)
    else:
        model = library.DecisionTreeRegressor(**options)
    grown = model.fit(data.x, data.unitless_y, data.weights).tree_
    tree = from_sklearn([model], data.classes_seen, data.classes)
    rows, size = grown.n_node_samples.copy(), grown.weighted_n_node_samples
    gain = grown.impurity - (grown.impurity * size)[tree.children].sum(axis=1) / size
    if data.classes:
        outcome = node_outcomes(grown, data.classes_seen, data.classes).copy()
        smoothed = (outcome * rows[:, None] + _SMOOTHING_ROWS / data.classes) / (rows[:, None] + _SMOOTHING_ROWS)
        value = smoothed[:, 1:] if data.classes == 2 else smoothed
    else:
        gain *= data.units[0] ** 2
        value = outcome = _node_means(data, tree, grown.apply(data.x))[:, None]
    # scikit-learn's own least gain is weighted by the node's share of the rows, and this one is not.
    stopped = (grown.children_left < 0) | (gain < min_gain)
    children = np.where(stopped[:, None], np.arange(len(gain), dtype=np.int32)[:, None], tree.children)
    splits = Splits(rows, tree.threshold, np.where(stopped, 0, gain), outcome)
    return replace(_with_ties_going_left(tree), children=children, value=value), splits


def _with_ties_going_left(trees: Ensemble) -> Ensemble:
    """A threshold between 29 and 31 must send 30 left in any units, though scaling has rounded all three."""
    threshold = trees.threshold.astype(np.float64)
    threshold += np.finfo(np.float32).eps * (2 * np.abs(threshold) + 1)
    return replace(trees, threshold=np.minimum(threshold, LARGEST).astype(np.float32))


def _node_means(data: LabelledMatrix, tree: Ensemble, leaves: np.ndarray) -> np.ndarray:
    """The mean at each node, from the target itself, since the library saw it rounded."""
    weights = np.ones(len(leaves)) if data.weights is None else data.weights
    totals = np.column_stack([np.bincount(leaves, part, len(tree.children)) for part in (weights * data.y, weights)])
    for node, (left, right) in reversed(list(enumerate(tree.children.tolist()))):
        if left != node:
            totals[node] = totals[left] + totals[right]
    return totals[:, 0] / totals[:, 1]


def grow_forest(
    data: LabelledMatrix, *, trees: int, features: int | str | None, max_depth: int | None, min_leaf: int
) -> Ensemble:
    """Trees on samples drawn with replacement, each split choosing among `features` of the features."""
    library = require("sklearn.ensemble", "trees")
    forest_class = library.RandomForestClassifier if data.classes else library.RandomForestRegressor
    if features is None:
        features = "sqrt" if data.classes else "all"
    if features != "sqrt":
        features = data.x.shape[1] if features == "all" else min(int(features), data.x.shape[1])
    options = {"max_features": features, "max_depth": max_depth, "min_samples_leaf": min_leaf, "n_jobs": cores()}
    most_bytes_in_a_tree = 2 * len(data.y) * (8 * data.classes + 72)
    at_once = max(_FOREST_BYTES_AT_ONCE // most_bytes_in_a_tree // cores(), 1) * cores()

    def estimators() -> Iterator[Any]:
        random = np.random.RandomState(data.seed)  # shared, so the trees are the same however many are grown at once
        for done in range(0, trees, at_once):
            batch = forest_class(min(at_once, trees - done), random_state=random, **options)
            yield from batch.fit(data.x, data.unitless_y, data.weights).estimators_

    forest = _with_ties_going_left(from_sklearn(estimators(), data.classes_seen, data.classes))
    if not data.classes:
        return forest.rescaled(*data.units)
    smoothing = _SMOOTHING_VOTES / (trees + _SMOOTHING_VOTES)
    return forest.rescaled(1 - smoothing, smoothing / data.classes)


def grow_boosted(
    data: LabelledMatrix, splitter: Splitter, *, trees: int | None, max_depth: int | None, learning_rate: float | None
) -> Ensemble:
    """XGBoost. On a small table it learns more gently, for a number of rounds found on a part of the rows."""
    xgboost = require("xgboost", "trees")
    options: dict[str, Any] = {"objective": "reg:squarederror", "seed": data.seed, "nthread": cores(), "verbosity": 0}
    if data.classes == 2:
        options |= {"objective": "binary:logistic"}
    elif data.classes:
        options |= {"objective": "multi:softprob", "num_class": data.classes}
    gentle = trees is None and len(data.y) in _GENTLE_BOOSTING_ROWS
    if gentle:
        options |= _GENTLE_BOOSTING
    options |= {name: value for name, value in (("eta", learning_rate), ("max_depth", max_depth)) if value is not None}

    def matrix(rows: np.ndarray | slice, like: Any = None) -> Any:
        weights = None if data.weights is None else data.weights[rows]
        return xgboost.QuantileDMatrix(data.x[rows], data.unitless_y[rows], weight=weights, ref=like, nthread=cores())

    if gentle:
        inner, held = splitter.parts((0.75, 0.25), data.seed)
        train = matrix(inner)
        trial = xgboost.train(
            options, train, 1000, evals=[(matrix(held, train), "held")], early_stopping_rounds=30, verbose_eval=False
        )
        trees = round(1.2 * (trial.best_iteration + 1))  # more rows bear more rounds
    boosted = from_xgboost(xgboost.train(options, matrix(slice(None)), trees or 100), data.x[:1])
    return boosted if data.classes else boosted.rescaled(*data.units)
