"""The kinds that are made of trees: one tree, a forest, and boosting."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from port._base.codec import stored_as
from port.nn.activations import probabilities
from port.tabular.inputs.blueprint import Blueprint
from port.tabular.kinds.options import Kind
from port.tabular.kinds.rules import Rule, rules_of
from port.tabular.kinds.training_matrix import TrainingMatrix
from port.trees.ensemble import Ensemble
from port.trees.fitting import Splits, grow_boosted, grow_forest, grow_tree

if TYPE_CHECKING:
    from port.tabular.model import TableModel


@dataclass(frozen=True, eq=False)
class Trees(Kind):
    ensemble: Ensemble = field(metadata=stored_as("trees"))
    classes: int  # 0 for regression
    splits: Splits | None = None  # of a single tree

    cells_at_once = 2**23  # each pass over the trees has a fixed cost
    scaled = False
    library = "sklearn"

    def predict(self, x: np.ndarray) -> np.ndarray:
        sums = self.ensemble.sums(x)
        if not self.classes:
            return sums[:, 0]
        if self.ensemble.logits:
            return probabilities(sums)
        return np.hstack([1 - sums, sums]) if self.classes == 2 else sums

    def check(self, width: int) -> None:
        self.ensemble.check(width)


class Tree(Trees):
    defaults = {"max_depth": 4, "min_gain": 0.0, "min_leaf": None}

    @classmethod
    def fit(cls, data: TrainingMatrix, **settings: Any) -> Self:
        settings["min_leaf"] = settings["min_leaf"] or min(max(len(data.y) // 100, 1), 20)
        tree, splits = grow_tree(data, **settings)
        return cls(tree, data.classes, splits)

    def check(self, width: int) -> None:
        super().check(width)
        nodes = len(self.ensemble.children)
        if self.splits is None or any(len(part) != nodes for part in asdict(self.splits).values()):
            raise ValueError("its rules do not fit its tree")

    def rules(self, model: "TableModel") -> Rule:
        return rules_of(self.ensemble, cast(Splits, self.splits), cast(Blueprint, model.encoder), model.target)

    def describe(self, model: "TableModel") -> str:
        return str(self.rules(model))


class Forest(Trees):
    defaults = {"trees": 100, "features": None, "max_depth": None, "min_leaf": 1}

    @classmethod
    def fit(cls, data: TrainingMatrix, **settings: Any) -> Self:
        return cls(grow_forest(data, **settings), data.classes)


class Boosted(Trees):
    defaults = {"trees": None, "max_depth": None, "learning_rate": None}
    library = "xgboost"

    @classmethod
    def fit(cls, data: TrainingMatrix, **settings: Any) -> Self:
        return cls(grow_boosted(data, data.splitter, **settings), data.classes)
