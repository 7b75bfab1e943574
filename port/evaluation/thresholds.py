"""Skewed data: precision, recall and F1 at every threshold, and the choice of one."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from port.evaluation.arrays import same_rows, yes_or_no


@dataclass(frozen=True, eq=False)
class ThresholdCurve:
    """Entry i calls a row positive when its score reaches `thresholds[i]`. The thresholds fall."""

    thresholds: np.ndarray
    precision: np.ndarray
    recall: np.ndarray
    false_positive_rate: np.ndarray
    f1: np.ndarray
    roc_auc: float
    average_precision: float  # the area under the precision-recall curve, by steps

    def choose(self, rule: str | float) -> float:
        """The threshold for a rule, midway between two rows' scores."""
        name, required = parse_rule(rule)
        if name == "fixed":
            return required
        if math.isnan(self.recall[-1]):
            raise ValueError(
                "No validation row is positive, so no threshold can be chosen. Get more positives, or pass a number."
            )
        merit = self.f1
        if name != "f1":
            held, other = (self.precision, self.recall) if name == "precision" else (self.recall, self.precision)
            if held.max() < required:
                raise ValueError(
                    f"No threshold gives a {name} of {required:g}; the most is {held.max():.3f}. Ask for less."
                )
            merit = np.where(held >= required, other, -1)
        at = int(merit.argmax())
        lowest_kept, *below = self.thresholds[at : at + 2].tolist()
        midway = (lowest_kept + below[0]) / 2 if below else min(lowest_kept, 0.0)
        return midway if not below or midway > below[0] else lowest_kept


def threshold_curve(truth: Any, scores: Any) -> ThresholdCurve:
    """`truth` is true for the positive class. What an absent class leaves undefined is NaN."""
    truth, scores = same_rows(truth=truth, scores=scores)
    thresholds, rank = np.unique(scores.astype(np.float64), return_inverse=True)
    calls, hits = (np.bincount(rank, weights)[::-1].cumsum() for weights in (None, yes_or_no("truth", truth)))
    with np.errstate(invalid="ignore"):
        precision, recall, false_rate = hits / calls, hits / hits[-1], (calls - hits) / (calls[-1] - hits[-1])
    gained = np.diff(recall, prepend=0)
    roc_auc = float(np.diff(false_rate, prepend=0) @ (recall - gained / 2))
    return ThresholdCurve(
        thresholds[::-1],
        precision,
        recall,
        false_rate,
        2 * hits / (calls + hits[-1]),
        roc_auc,
        float(gained @ precision),
    )


def parse_rule(rule: str | float) -> tuple[str, float]:
    parts = re.fullmatch(
        r"f1|(precision|recall)?(?:(?<=[a-z])>?=)?(\d*\.?\d+(?:e-\d+)?)", str(rule).lower().replace(" ", "")
    )
    if parts is None or (parts[2] and float(parts[2]) > 1):
        raise ValueError(
            f"The threshold {rule!r} is not understood. Pass f1, precision=0.8, recall=0.9, or a probability."
        )
    return (parts[1] or "fixed", float(parts[2])) if parts[2] else ("f1", math.nan)


def choose_threshold(truth: Any, scores: Any, rule: str | float = "f1") -> float:
    """The threshold for a rule. Choose it on validation rows.

    "f1" gives the best F1, "precision=0.8" the most recall at that precision, and "recall=0.9" the most precision.
    """
    return threshold_curve(truth, scores).choose(rule)
