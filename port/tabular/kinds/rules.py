"""A single tree as rules, in the table's own names and units."""

from dataclasses import dataclass

import numpy as np

from port.errors import counted
from port.tabular.inputs.blueprint import Blueprint
from port.tabular.inputs.features import Category, Feature
from port.tabular.inputs.target import Target
from port.trees.ensemble import LARGEST, Ensemble
from port.trees.fitting import Splits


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
    headings = blueprint.headings
    owners = [feature for feature, span in blueprint.spans() for _ in range(span.start, span.stop)]

    def rule(node: int) -> Rule:
        outcome, rows = _outcome(splits.outcome[node], target), int(splits.rows[node])
        left, right = tree.children[node].tolist()
        if left == node:
            return Rule(rows, outcome)
        at = tree.feature[node]
        test, yes_is_right = _test(owners[at], headings[at], tree.threshold[node], bool(tree.missing_right[node]))
        branches = (right, left) if yes_is_right else (left, right)
        return Rule(rows, outcome, test, float(splits.gain[node]), *map(rule, branches))

    return rule(0)


def _test(feature: Feature, heading: str, threshold: np.float32, missing_right: bool) -> tuple[str, bool]:
    if isinstance(feature, Category):
        return heading, True
    if threshold >= LARGEST:
        return f"{heading} is missing", True
    value = np.datetime64(int(np.floor(threshold)), "D") if feature.is_date else f"{threshold:.7g}"
    return f"{heading} <= {value}" + " or is missing" * (feature.missing_share > 0 and not missing_right), False


def _outcome(outcome: np.ndarray, target: Target) -> str:
    return f"{target.labels[outcome.argmax()]!r} ({outcome.max():.0%})" if target.labels else f"{outcome[0]:.6g}"
