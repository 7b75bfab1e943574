"""A single tree as rules, in the table's own names and units."""

from dataclasses import dataclass

import numpy as np

from port._base.errors import counted
from port.tabular.inputs.blueprint import Blueprint
from port.tabular.inputs.features import Feature, Number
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
