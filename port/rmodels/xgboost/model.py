"""A fit of `xgboost` or `xgb.train`. Its bytes follow the schema in xgboost's "Introduction to Model IO"."""

import json
from typing import Any

import numpy as np

from port._base.errors import listing, whole_number
from port.r.rds import RObject
from port.rmodels.shared.boosted import RBoosted, leaf_values
from port.rmodels.shared.fit import RFit
from port.rmodels.shared.inputs import RInputs
from port.rmodels.shared.matrix_inputs import MatrixFormula, matrix_inputs
from port.rmodels.xgboost import old_binary, ubjson
from port.trees.ensemble import Ensemble
from port.trees.fitting import join_trees

_PLAIN_LOSSES = ("squarederror", "linear", "squaredlogerror", "pseudohubererror", "absoluteerror", "quantileerror")
_LINKS = {f"reg:{loss}": "identity" for loss in _PLAIN_LOSSES}
_LINKS |= dict.fromkeys(("binary:logistic", "reg:logistic"), "logit")
_LINKS |= dict.fromkeys(("multi:softprob", "multi:softmax"), "softmax")
_LINKS |= dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), "log")


def parts(fit: RObject, n_trees: int | None = None, formula: MatrixFormula | None = None) -> RFit:
    learner = _learner(fit)
    loss, sizes = learner["objective"]["name"], learner["learner_model_param"]
    if loss not in _LINKS:
        raise ValueError(f"xgboost's objective {loss!r} is not supported. Those that are: {listing(_LINKS, 20)}.")
    if learner["gradient_booster"]["name"] == "gblinear":
        raise ValueError("xgboost's booster 'gblinear' is not supported. Those that are: 'gbtree', 'dart'.")
    if int(sizes.get("num_target", 1)) > 1:
        raise ValueError("An xgboost fit of several responses or quantiles is not supported. Fit one for each.")
    if not fit.attr("call")["base_margin"].is_null:
        raise ValueError("An xgboost fit with a base_margin is not supported, since it does not say what that is.")

    trees, rounds = _ensemble(learner, _LINKS[loss], n_trees, fit["params"])
    classes: list[Any] = fit.attr("metadata")["y_levels"].strings()
    if not classes and loss.startswith(("binary:", "multi:")):
        classes = list(range(max(len(trees.start), 2)))
    names = learner.get("feature_names") or fit["feature_names"].strings()
    inputs, response = matrix_inputs(names, int(sizes["num_feature"]), formula, classes)
    if factors := [name for name, kind in zip(names, learner.get("feature_types", ()), strict=False) if kind == "c"]:
        if formula is not None:
            raise ValueError(f"The fit took {listing(factors)} as factors, without model.matrix. Leave out formula.")
        inputs = RInputs.from_columns(names, dict.fromkeys(factors))  # the fit does not hold their levels
    predictor = RBoosted(trees, loss, _LINKS[loss], bool(classes), rounds)
    return RFit("xgboost", inputs, predictor, response, {"n_trees": rounds}, takes_missing=True)


def _learner(fit: RObject) -> dict[str, Any]:
    """From version 2 on the bytes are the fit's one element. Before, they are its `$raw`."""
    raw = fit["ptr" if "ptr" in fit else "raw"]
    if raw.kind != "raw":
        raise ValueError("This xgboost fit was saved without its trees. Save it with saveRDS, in format version 3.")
    data = raw.value.tobytes()
    if not data.startswith((b'{"', b"{L")):
        return old_binary.learner_of(data)
    document = json.loads(data) if data.startswith(b'{"') else ubjson.loads(data)
    return document.get("Model", document)["learner"]


def _ensemble(learner: dict[str, Any], link: str, n_trees: int | None, params: RObject) -> tuple[Ensemble, int]:
    """The trees that predict, and the number of their rounds. After early stopping, R stops at the best round."""
    booster, scores = learner["gradient_booster"], max(int(learner["learner_model_param"]["num_class"]), 1)
    model = booster.get("gbtree", booster)["model"]
    if not model["trees"] or int(model["trees"][0]["tree_param"]["size_leaf_vector"]) > 1:
        raise ValueError(
            "An xgboost fit with no trees, or with multi_strategy = 'multi_output_tree', is not supported."
        )
    in_a_round = scores * int(
        model["gbtree_model_param"].get("num_parallel_tree") or params["num_parallel_tree"].item() or 1
    )
    grown = len(model["trees"]) // in_a_round
    best = int(float(learner["attributes"].get("best_iteration", grown - 1))) + 1
    rounds = best if n_trees is None else whole_number("n_trees", n_trees, most=grown)
    trees = model["trees"][: rounds * in_a_round]

    def joined(field: str, dtype: type) -> np.ndarray:
        return np.concatenate([tree[field] for tree in trees]).astype(dtype)

    sizes = [len(tree["left_children"]) for tree in trees]
    left = joined("left_children", np.int32)
    roots, children = join_trees(sizes, left, joined("right_children", np.int32))
    split = joined("split_conditions", np.float32)  # at a leaf, its value
    weights = np.repeat(booster.get("weight_drop", np.ones(len(trees)))[: len(trees)], sizes).astype(np.float64)
    score = np.repeat(model["tree_info"][: len(trees)], sizes).astype(np.int32)
    level_set, level_sets = _level_sets(trees, roots, len(left))
    ensemble = Ensemble(
        roots=roots,
        children=children,
        feature=np.where(left < 0, 0, joined("split_indices", np.int32)),
        threshold=np.nextafter(split, np.float32(-np.inf)),  # a value equal to the cut goes right
        missing_right=~joined("default_left", bool),
        value=leaf_values(np.where(left < 0, split, 0) * weights, score, scores),
        start=_start(learner["learner_model_param"], link) + np.zeros(scores),
        level_set=level_set,
        level_sets=level_sets,
    )
    return ensemble, rounds


def _start(parameters: dict[str, Any], link: str) -> np.ndarray:
    """It is a number or a list of them, on the scale of the predictions unless there are several classes."""
    base = np.array(parameters["base_score"].strip("[]").split(","), np.float32).astype(np.float64)
    if parameters.get("base_score_is_linked"):
        return base
    if link == "logit":
        return np.log(base / (1 - base))
    return np.log(base) if link == "log" else base


def _level_sets(trees: list[Any], roots: np.ndarray, nodes: int) -> tuple[np.ndarray | None, np.ndarray | None]:
    """A split on a factor lists the levels that go right, counted from 0. The design counts them from 1."""
    going_right = {
        root + node: np.asarray(tree["categories"][start : start + size]) + 1
        for root, tree in zip(roots.tolist(), trees, strict=True)
        for node, start, size in zip(
            *(tree.get(f"categories_{part}", ()) for part in ("nodes", "segments", "sizes")), strict=True
        )
    }
    if not going_right:
        return None, None
    level_set = np.full(nodes, -1, np.int32)
    level_set[list(going_right)] = np.arange(len(going_right))
    # The last column stands for all later levels, which go left.
    level_sets = np.zeros((len(going_right), max(levels.max() for levels in going_right.values()) + 2), bool)
    for row, levels in zip(level_sets, going_right.values(), strict=True):
        row[levels] = True
    return level_set, level_sets
