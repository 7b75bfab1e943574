"""The kinds that are made of trees: one tree, which can be read as rules, a forest, and boosting."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self, cast

import numpy as np

from port._base.codec import stored_as
from port._base.errors import counted
from port.nn.activations import probabilities
from port.tabular.blueprint import Blueprint
from port.tabular.features import Feature, Number
from port.tabular.kinds.base import Kind, TrainingMatrix
from port.tabular.model import TableModel
from port.tabular.target import Target
from port.trees.ensemble import LARGEST, Ensemble
from port.trees.fitting import Splits, grow_boosted, grow_forest, grow_tree


@dataclass(frozen=True)
class Rule:
    """A node: a test with its two branches, or a leaf."""

    rows: int
    outcome: str  # what the node predicts
    test: str | None = None
    gain: float = 0.0  # information gain in bits, or the fall in variance
    yes: "Rule | None" = None
    no: "Rule | None" = None

    def __str__(self) -> str:
        return "\n".join(self._lines(""))

    def _lines(self, indent: str) -> list[str]:
        if not (self.yes and self.no):
            return [f"{indent}predict {self.outcome}  [{counted(self.rows, 'row')}]"]
        return [
            f"{indent}if {self.test}:  [gain {self.gain:.4g}, {counted(self.rows, 'row')}]",
            *self.yes._lines(indent + "    "),
            f"{indent}else:",
            *self.no._lines(indent + "    "),
        ]


def rules_of(tree: Ensemble, splits: Splits, blueprint: Blueprint, target: Target) -> Rule:
    headings, outcomes = blueprint.headings, _outcomes(splits.outcome, target)
    owners = [feature for feature, span in blueprint.spans() for _ in range(span.start, span.stop)]

    def rule(node: int) -> Rule:
        outcome, rows = outcomes[node], int(splits.rows[node])
        left, right = tree.children[node].tolist()
        if left == node:
            return Rule(rows, outcome)
        at = tree.feature[node]
        test, yes_is_right = _test(owners[at], headings[at], splits.threshold[node], bool(tree.missing_right[node]))
        branches = (right, left) if yes_is_right else (left, right)
        return Rule(rows, outcome, test, float(splits.gain[node]), *map(rule, branches))

    return rule(0)


def _test(feature: Feature, heading: str, threshold: np.float32, missing_right: bool) -> tuple[str, bool]:
    """A node's test in words, and whether the rows that pass it go right."""
    if not isinstance(feature, Number):
        return heading, True
    if threshold >= LARGEST:
        return f"{heading} is missing", True
    test = f"{heading} <= {feature.format(feature.in_user_units(float(threshold)))}"
    if feature.missing_share and not missing_right:
        test += " or is missing"
    return test, False


def _outcomes(outcome: np.ndarray, target: Target) -> list[str]:
    """What each node predicts. Numbers get six digits, and more if they need them to be told apart."""
    if target.labels:
        return [f"{target.labels[shares.argmax()]!r} ({shares.max():.0%})" for shares in outcome]
    shared_digits = int(np.log10(np.abs(outcome).max() / np.ptp(outcome))) if np.ptp(outcome) else 0
    return [f"{mean:.{max(6, shared_digits + 3)}g}" for mean in outcome[:, 0]]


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

    def rules(self, model: TableModel) -> Rule:
        return rules_of(self.ensemble, cast(Splits, self.splits), cast(Blueprint, model.encoder), model.target)

    def describe(self, model: TableModel) -> str:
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
