"""The kinds of model, and the options that each takes."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from port.errors import listing, whole_number
from port.nn.arguments import number, one_of
from port.tabular.kinds.blending import fit_blend, fit_linear
from port.tabular.kinds.predictors import Predictor, Trees
from port.tabular.kinds.training_matrix import TrainingMatrix
from port.trees.fitting import grow_boosted, grow_forest, grow_tree

MAX_TREES = 10_000
MAX_HIDDEN_UNITS = 4_096  # in a layer
MAX_DEGREE = 20


class Kind(NamedTuple):
    fit: Callable[..., Predictor]
    defaults: dict[str, Any]
    scaled: bool  # it takes scaled and filled inputs, and can have polynomial features


def _tree(p: TrainingMatrix, *, min_leaf: int | None, **options: Any) -> Trees:
    min_leaf = min_leaf or min(max(len(p.y) // 100, 1), 20)
    tree, splits = grow_tree(p.x, p.y, p.weights, p.classes, p.seed, min_leaf=min_leaf, **options)
    return Trees(tree, p.classes, splits)


def _forest(p: TrainingMatrix, **options: Any) -> Trees:
    return Trees(grow_forest(p.x, p.y, p.weights, p.classes, p.seed, **options), p.classes)


def _boosted(p: TrainingMatrix, **options: Any) -> Trees:
    return Trees(grow_boosted(p.x, p.y, p.weights, p.classes, p.seed, **options), p.classes)


KINDS = {
    "network": Kind(fit_blend, {"hidden": [64], "penalty": None}, True),
    "linear": Kind(fit_linear, {"penalty": None}, True),
    "tree": Kind(_tree, {"max_depth": 4, "min_gain": 0.0, "min_leaf": None}, False),
    "forest": Kind(_forest, {"trees": 100, "features": None, "max_depth": None, "min_leaf": 1}, False),
    "boosted": Kind(_boosted, {"trees": None, "max_depth": None, "learning_rate": None}, False),
}

_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "hidden": lambda name, sizes: [whole_number(name, n, most=MAX_HIDDEN_UNITS) for n in np.atleast_1d(sizes).tolist()],
    "degree": lambda name, value: whole_number(name, value, most=MAX_DEGREE),
    "trees": lambda name, value: whole_number(name, value, most=MAX_TREES),
    "features": lambda name, value: value if value in ("sqrt", "all") else whole_number(name, value),
    "max_depth": lambda name, value: whole_number(name, value, most=100),
    "min_leaf": whole_number,
    "penalty": number,
    "min_gain": number,
    "learning_rate": number,
}


def kind_and_settings(name: str, options: Mapping[str, Any]) -> tuple[Kind, dict[str, Any]]:
    """The kind, and its options checked and completed. Kinds that are scaled also take `degree`."""
    kind = one_of("The kind of model", name, KINDS)
    defaults = kind.defaults | ({"degree": 1} if kind.scaled else {})
    given = {key: value for key, value in options.items() if value is not None}
    if foreign := given.keys() - defaults.keys():
        raise ValueError(f"A {name} model has no option {listing(sorted(foreign))}. Its own are {listing(defaults)}.")
    return kind, defaults | {key: _CHECKS[key](key, value) for key, value in given.items()}
