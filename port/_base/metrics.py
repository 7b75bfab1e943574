"""Scores of predictions. Classes are numbered from 0, and probabilities have a column for each."""

import math
from typing import Any, NamedTuple

import numpy as np

_TINY = float(np.finfo(np.float64).eps)

Scores = dict[str, float]


class Answers(NamedTuple):
    """What a model says of some rows."""

    outputs: np.ndarray  # probabilities (rows, classes), or numbers; NaN where it has no prediction
    chosen: np.ndarray  # each row's class as a position, or -1 where it has none; for regression, the numbers again

    @classmethod
    def of(cls, outputs: np.ndarray, positive: int | None = None, threshold: float | None = None) -> "Answers":
        """With the likeliest class chosen; or the positive one wherever its probability reaches a threshold."""
        if outputs.ndim == 1:
            return cls(outputs, outputs)
        if positive is None or threshold is None:
            return cls(outputs, outputs.argmax(axis=1))
        return cls(outputs, np.where(outputs[:, positive] >= threshold, positive, 1 - positive))

    def take(self, rows: np.ndarray) -> "Answers":
        return Answers(self.outputs[rows], self.chosen[rows])


class Counts(NamedTuple):
    """One class against the rest. Each field is a number, or an array with an entry for each row or threshold."""

    hits: Any  # rows of the class that were called so
    calls: Any  # rows that were called so
    cases: Any  # rows of the class
    rows: Any

    @classmethod
    def by_row(cls, called: np.ndarray, actual: np.ndarray) -> "Counts":
        return cls(*(marks.astype(np.int8) for marks in (called & actual, called, actual, np.ones_like(actual))))

    def fraction(self, name: str) -> tuple[Any, Any]:
        """A rate's numerator and denominator."""
        return {
            "precision": (self.hits, self.calls),
            "recall": (self.hits, self.cases),
            "f1": (2 * self.hits, self.calls + self.cases),
            "false_positive_rate": (self.calls - self.hits, self.rows - self.cases),
            "selection_rate": (self.calls, self.rows),
        }[name]

    def rate(self, name: str) -> Any:
        """NaN where it is undefined."""
        with np.errstate(invalid="ignore"):
            return np.divide(*self.fraction(name))


def row_costs(truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Each row's log loss; or, where `outputs` are numbers and not probabilities, its squared error."""
    if outputs.ndim == 1:
        return np.square(outputs - truth)
    return -np.log(np.clip(outputs[np.arange(len(truth)), truth], _TINY, 1 - _TINY))


def cost(truth: np.ndarray, outputs: np.ndarray) -> float:
    """Log loss, or RMSE: what models are chosen by."""
    mean = float(row_costs(truth, outputs).mean())
    return math.sqrt(mean) if outputs.ndim == 1 else mean


def scores(truth: np.ndarray, answers: Answers, positive: int | None = None) -> Scores:
    """The usual scores, with NaN for one that is undefined."""
    outputs, chosen = answers
    if outputs.ndim == 1:
        squared, mae = float(row_costs(truth, outputs).mean()), float(np.abs(outputs - truth).mean())
        return {"rmse": math.sqrt(squared), "mae": mae, "r2": 1 - ratio(squared, float(truth.var()))}
    overall = {"log_loss": cost(truth, outputs), "accuracy": float((chosen == truth).mean())}
    if positive is None:
        return overall
    totals = Counts(*(marks.sum() for marks in Counts.by_row(chosen == positive, truth == positive)))
    return overall | {name: float(totals.rate(name)) for name in ("precision", "recall", "f1")}


def cost_of(scores: Scores) -> float:
    return scores["rmse" if "rmse" in scores else "log_loss"]


def error_of(scores: Scores) -> float:
    """The share of wrong classes, or RMSE: what bias and variance are judged by."""
    return scores["rmse"] if "rmse" in scores else 1 - scores["accuracy"]


def ratio(above: float, below: float) -> float:
    return above / below if below else math.nan


def standard_error(values: np.ndarray, groups: np.ndarray | None = None) -> float:
    """Of the mean of `values`. With `groups`, numbered from 0, it allows for the rows of a group being alike."""
    deviations = values - values.mean()
    if groups is not None:
        deviations = np.bincount(groups, deviations)
    count = len(deviations)
    return math.sqrt(np.square(deviations).sum() * count / (count - 1)) / len(values) if count > 1 else math.inf


def lead_is_noise(better: np.ndarray, worse: np.ndarray, errors: float = 2, groups: np.ndarray | None = None) -> bool:
    """Whether one model's costs are, row for row, lower than another's by no more than so many standard errors."""
    return float((worse - better).mean()) <= errors * standard_error(worse - better, groups)
