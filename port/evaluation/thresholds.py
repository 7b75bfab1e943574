"""Skewed data: precision, recall and F1 at every threshold, and the choice of one."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from port._base.metrics import Counts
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
    """Give precision, recall and F1 at every threshold, and the areas under their curves.

    Parameters
    ----------
    truth : array-like of bool
        True for the positive class.
    scores : array-like
        A higher score means that the row is likelier to be positive.

    Returns
    -------
    ThresholdCurve
        It has the arrays `thresholds`, `precision`, `recall`, `false_positive_rate` and `f1`, and the numbers
        `roc_auc` and `average_precision`. What an absent class leaves undefined is NaN.

    Examples
    --------
    >>> from port.evaluation import threshold_curve
    >>> threshold_curve([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9]).roc_auc
    0.75
    """
    truth, scores = same_rows(truth=truth, scores=scores)
    thresholds, rank = np.unique(scores.astype(np.float64), return_inverse=True)
    calls, hits = (np.bincount(rank, weights)[::-1].cumsum() for weights in (None, yes_or_no("truth", truth)))
    counts = Counts(hits, calls, hits[-1], calls[-1])
    precision, recall, false_rate, f1 = map(counts.rate, ("precision", "recall", "false_positive_rate", "f1"))
    gained = np.diff(recall, prepend=0)
    roc_auc = float(np.diff(false_rate, prepend=0) @ (recall - gained / 2))
    return ThresholdCurve(thresholds[::-1], precision, recall, false_rate, f1, roc_auc, float(gained @ precision))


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
    """Choose the score from which a row is called positive. Do so on validation rows.

    Parameters
    ----------
    truth : array-like of bool
        True for the positive class.
    scores : array-like
        Each row's probability of that class.
    rule : str or float, default "f1"
        "f1" gives the best F1, "precision=0.8" the most recall at that precision, and "recall=0.9" the most
        precision at that recall. A probability is returned as it is.

    Returns
    -------
    float
        It lies midway between two rows' scores.

    Examples
    --------
    >>> from port.evaluation import choose_threshold
    >>> choose_threshold([0, 0, 1, 0, 1], [0.1, 0.3, 0.4, 0.6, 0.9], "recall=1")
    0.35
    """
    return threshold_curve(truth, scores).choose(rule)
