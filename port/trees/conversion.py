"""The libraries' fitted trees as an `Ensemble` that predicts the same."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from port.trees.ensemble import LARGEST, Ensemble


def from_sklearn(estimators: Sequence[Any], seen: Any = (), classes: int = 0) -> Ensemble:
    """The mean of fitted decision trees, which have `seen` some of the `classes`. Of two, only the second is kept."""
    trees = [estimator.tree_ for estimator in estimators]

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    exact = np.minimum(joined("threshold"), LARGEST)
    threshold = exact.astype(np.float32)
    # Features are float32, so the largest float32 that is not above the threshold parts them in the same way.
    threshold = np.where(threshold > exact, np.nextafter(threshold, np.float32(-np.inf)), threshold)
    value = joined("value")[:, 0]
    if len(seen) < classes:
        value = value @ np.eye(classes)[seen]
    value = (value[:, 1:] if value.shape[1] == 2 else value) / len(trees)
    sides = joined("children_left"), joined("children_right")
    sizes = [tree.node_count for tree in trees]
    nodes = _nodes(sizes, sides, joined("feature"), threshold, joined("missing_go_to_left"))
    return Ensemble(**nodes, value=value, start=np.zeros(value.shape[1]))


def from_xgboost(booster: Any, example: Any) -> Ensemble:
    """`example` is one row of features, from which the model's starting value is found."""
    learner = json.loads(booster.save_raw("json"))["learner"]
    model = learner["gradient_booster"]["model"]

    def joined(name: str, dtype: Any) -> np.ndarray:
        return np.concatenate([np.array(tree[name], dtype) for tree in model["trees"]])

    sizes = [len(tree["left_children"]) for tree in model["trees"]]
    conditions = joined("split_conditions", np.float32)  # at a leaf, its value
    sides = joined("left_children", np.int32), joined("right_children", np.int32)
    value = np.zeros((len(conditions), max(model["tree_info"]) + 1), np.float32)
    value[np.arange(len(value)), np.repeat(model["tree_info"], sizes)] = np.where(sides[0] < 0, conditions, 0)
    # xgboost goes left when a feature is below the condition, which is to say not above the float before it.
    threshold = np.nextafter(conditions, np.float32(-np.inf))
    nodes = _nodes(sizes, sides, joined("split_indices", np.int32), threshold, joined("default_left", bool))
    # How the file states the starting value differs between versions and objectives; a prediction does not.
    unstarted = Ensemble(**nodes, value=value, start=np.zeros(value.shape[1]))
    start = np.ravel(booster.inplace_predict(example, predict_type="margin")) - unstarted.sums(example)[0]
    return Ensemble(**nodes, value=value, start=start, logits=not learner["objective"]["name"].startswith("reg:"))


def _nodes(
    sizes: list[int],
    sides: tuple[np.ndarray, np.ndarray],
    feature: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
) -> dict[str, Any]:
    """Both libraries number each tree's nodes from 0, and give a leaf the child -1."""
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    leaf, first = sides[0] < 0, np.repeat(roots, sizes)
    children = np.column_stack([np.where(leaf, np.arange(len(leaf)), side + first).astype(np.int32) for side in sides])
    return {
        "roots": roots,
        "children": children,
        "feature": np.where(leaf, 0, feature).astype(np.int32),
        "threshold": threshold,
        "missing_right": ~missing_left.astype(bool),
    }
