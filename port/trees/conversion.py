"""The libraries' fitted trees as an `Ensemble` that predicts the same."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from port.trees.ensemble import LARGEST, Ensemble
from port.trees.leaves import SparseLeaves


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
