"""Scores of predictions. Classes are numbered from 0, and probabilities have a column for each."""

import math

import numpy as np

_TINY = float(np.finfo(np.float64).eps)

Scores = dict[str, float]


def row_costs(truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Each row's log loss; or, where `outputs` are numbers and not probabilities, its squared error."""
    if outputs.ndim == 1:
        return np.square(outputs - truth)
    return -np.log(np.clip(outputs[np.arange(len(truth)), truth], _TINY, 1 - _TINY))


def cost(truth: np.ndarray, outputs: np.ndarray) -> float:
    """Log loss, or RMSE: what models are chosen by."""
    mean = float(row_costs(truth, outputs).mean())
    return math.sqrt(mean) if outputs.ndim == 1 else mean


def decide(probabilities: np.ndarray, positive: int | None = None, threshold: float | None = None) -> np.ndarray:
    """The most likely class; or, of two, the positive one wherever its probability reaches the threshold."""
    if positive is None or threshold is None:
        return probabilities.argmax(axis=1)
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)


def scores(
    truth: np.ndarray, outputs: np.ndarray, positive: int | None = None, threshold: float | None = None
) -> Scores:
    """The usual scores, with NaN for one that is undefined."""
    if outputs.ndim == 1:
        rmse = cost(truth, outputs)
        return {
            "rmse": rmse,
            "mae": float(np.abs(outputs - truth).mean()),
            "r2": 1 - ratio(rmse**2, float(truth.var())),
        }
    chosen = decide(outputs, positive, threshold)
    found = {"log_loss": cost(truth, outputs), "accuracy": float((chosen == truth).mean())}
    if positive is None:
        return found
    called, actual = chosen == positive, truth == positive
    hits, calls, cases = int((called & actual).sum()), int(called.sum()), int(actual.sum())
    return found | {"precision": ratio(hits, calls), "recall": ratio(hits, cases), "f1": ratio(2 * hits, calls + cases)}


def cost_of(found: Scores) -> float:
    return found["rmse" if "rmse" in found else "log_loss"]


def error_of(found: Scores) -> float:
    """The share of wrong classes, or RMSE: what bias and variance are judged by."""
    return found["rmse"] if "rmse" in found else 1 - found["accuracy"]


def ratio(above: float, below: float) -> float:
    return above / below if below else math.nan


def standard_error(values: np.ndarray) -> float:
    """Of the mean of `values`."""
    return float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else math.inf


def lead_is_noise(better: np.ndarray, worse: np.ndarray, errors: float = 2) -> bool:
    """Whether one model's costs are, row for row, lower than another's by no more than so many standard errors."""
    return float((worse - better).mean()) <= errors * standard_error(worse - better)
