"""A model's scores on some rows, each with its 95% interval, beside the scores of guessing."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from port._base import metrics
from port._base.metrics import Answers, Counts, Scores
from port.r.confusion import exact_interval

_Z = 1.959963984540054  # for 95%
_LEAST_OUTCOMES = 5  # fewer coin tosses are all guessed right more than one time in twenty


class Estimate(NamedTuple):
    """A value with its 95% interval; all NaN where it is undefined."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Scored:
    """What `train` and `evaluate` both report."""

    scores: Scores
    intervals: dict[str, tuple[float, float]]  # for each score
    guess: list[float]  # the classes' shares, or the target's mean
    guessing: Scores  # on the same rows, of always giving that
    against_guessing: str  # "better", "unclear" or "no better"

    def with_areas(
        self, roc_auc: float, average_precision: float, actual: np.ndarray, groups: np.ndarray | None
    ) -> "Scored":
        """With the areas under a threshold curve. Each is a mean over rows, of which the rarer class has fewest."""
        positives, negatives = (
            side.sum() if groups is None else len(np.unique(groups[side])) for side in (actual, ~actual)
        )
        # Hanley and McNeil's variance, as the number of independent trials that would give it.
        spread = 1 + (positives - 1) * (1 - roc_auc) / (2 - roc_auc) + (negatives - 1) * roc_auc / (1 + roc_auc)
        areas = {
            "roc_auc": share_estimate(roc_auc, positives * negatives / spread),
            "average_precision": share_estimate(min(average_precision, 1.0), positives),
        }
        return replace(
            self,
            scores=self.scores | {name: area.value for name, area in areas.items()},
            intervals=self.intervals | {name: area[1:] for name, area in areas.items()},
            guessing=self.guessing | {"roc_auc": 0.5, "average_precision": float(actual.mean())},
        )

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("scores", "intervals", "guessing", "against_guessing")}


def score(
    truth: np.ndarray, answers: Answers, guess: list[float], positive: int | None, groups: np.ndarray | None = None
) -> Scored:
    """Rows that share one of the `groups` are not independent, which widens the intervals."""
    guesses = guessed(guess, len(truth))
    scores, guessing = metrics.scores(truth, answers, positive), metrics.scores(truth, guesses, positive)
    estimates = _estimates(truth, answers, positive, groups)
    # The model is credited for its probabilities or for its decisions, whichever are better.
    losses = [(metrics.row_costs(truth, answers.outputs), metrics.row_costs(truth, guesses.outputs))]
    if answers.outputs.ndim > 1:
        losses.append(((answers.chosen != truth).astype(float), (guesses.chosen != truth).astype(float)))
    verdict, errors = "better", max(_student(len(truth), groups), 2)
    if all(ours.mean() >= theirs.mean() for ours, theirs in losses):
        verdict = "no better"
    elif _are_few_outcomes(truth, groups) or all(metrics.lead_is_noise(*pair, errors, groups) for pair in losses):
        verdict = "unclear"
    return Scored(scores, {name: estimates[name][1:] for name in scores}, guess, guessing, verdict)


def _are_few_outcomes(truth: np.ndarray, groups: np.ndarray | None) -> bool:
    """Whether the rows only repeat the outcomes of a few groups, which luck alone could get right."""
    return groups is not None and len(np.unique(np.column_stack([groups, truth]), axis=0)) < _LEAST_OUTCOMES


def best_guess(truth: np.ndarray, classes: int) -> list[float]:
    """The classes' shares, or the mean."""
    return (np.bincount(truth, minlength=classes) / len(truth)).tolist() if classes else [float(truth.mean())]


def guessed(guess: list[float], rows: int) -> Answers:
    """The answers of a model that ignores its inputs."""
    return Answers.of(np.tile(guess, (rows, 1)) if len(guess) > 1 else np.full(rows, guess[0]))


def _estimates(
    truth: np.ndarray, answers: Answers, positive: int | None, groups: np.ndarray | None
) -> dict[str, Estimate]:
    costs = metrics.row_costs(truth, answers.outputs)
    if answers.outputs.ndim == 1:
        return error_estimates(answers.outputs - truth, groups) | {"r2": _r_squared(costs, truth, groups)}
    estimates = {
        "log_loss": _positive_mean(costs, groups),
        "accuracy": rate_estimate(answers.chosen == truth, np.ones(len(truth)), groups),
    }
    if positive is not None:
        counts = Counts.by_row(answers.chosen == positive, truth == positive)
        estimates |= {name: rate_estimate(*counts.fraction(name), groups) for name in ("precision", "recall", "f1")}
    return estimates


def rate_estimate(above: np.ndarray, below: np.ndarray, groups: np.ndarray | None = None) -> Estimate:
    """A rate, given each row's part of its numerator and denominator.

    The interval is Clopper and Pearson's, for as many independent rows as would give the same variance.
    """
    total, counted = float(below.sum()), below > 0
    if not total:
        return Estimate(math.nan, math.nan, math.nan)
    rate = float(above.sum()) / total
    residuals = above - rate * below
    if groups is not None:
        residuals = np.bincount(groups, residuals)
    spread = float(np.square(residuals).sum())
    if spread:
        rows = min(rate * (1 - rate) * total**2 / spread, int(counted.sum()))
    else:
        rows = int(counted.sum()) if groups is None else len(np.unique(groups[counted]))
    return share_estimate(rate, rows)


def share_estimate(share: float, rows: float) -> Estimate:
    """A share, with the interval that so many independent rows would give it."""
    trials = max(round(rows), 1)
    low, high = exact_interval(round(share * trials), trials)
    return Estimate(share, min(low, share), max(high, share))


def error_estimates(errors: np.ndarray, groups: np.ndarray | None = None) -> dict[str, Estimate]:
    mean, reach = float(errors.mean()), _reach(errors, groups)
    return {
        "mean_error": Estimate(mean, mean - reach, mean + reach),
        "mae": _positive_mean(np.abs(errors), groups),
        "rmse": Estimate(*map(math.sqrt, _positive_mean(np.square(errors), groups))),
    }


def _positive_mean(values: np.ndarray, groups: np.ndarray | None) -> Estimate:
    """The interval is symmetric on the scale of logarithms, since a few large errors skew such a mean."""
    mean = float(values.mean())
    return _times_or_over(mean, _reach(values / (mean or 1), groups))


def _r_squared(squared_errors: np.ndarray, truth: np.ndarray, groups: np.ndarray | None) -> Estimate:
    spreads = np.square(truth - truth.mean())
    error, variance = float(squared_errors.mean()), float(spreads.mean())
    reach = _reach(squared_errors / (error or 1) - spreads / (variance or 1), groups)
    unexplained = _times_or_over(metrics.ratio(error, variance), reach)
    return Estimate(1 - unexplained.value, 1 - unexplained.high, 1 - unexplained.low)


def _times_or_over(value: float, log_reach: float) -> Estimate:
    factor = math.exp(log_reach)
    return Estimate(value, value / factor, value * factor)


def _reach(values: np.ndarray, groups: np.ndarray | None) -> float:
    """Half the width of the interval of a mean."""
    return _student(len(values), groups) * metrics.standard_error(values, groups)


def _student(rows: int, groups: np.ndarray | None) -> float:
    """Student's t for a 95% interval, by the first terms of its series."""
    freedom = max(rows - 1 if groups is None else int(groups.max()), 1)
    return _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)
