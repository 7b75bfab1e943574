"""caret's scores of held-out rows. One that is undefined is NaN."""

import math

import numpy as np

from port._base.metrics import ratio
from port.r.confusion import accuracy_and_kappa
from port.r.random import Random

REGRESSION = ("RMSE", "Rsquared", "MAE")
CLASSIFICATION = ("Accuracy", "Kappa")
TWO_CLASSES = ("ROC", "Sens", "Spec")
LOWER_IS_BETTER = ("RMSE", "MAE")
TIE_TOLERANCE = 1e-5  # of a row's largest probability


def regression_scores(truth: np.ndarray, predicted: np.ndarray) -> tuple[float, ...]:
    """caret's Rsquared is the squared correlation."""
    errors = predicted - truth
    varies = np.ptp(truth) > 0 and np.ptp(predicted) > 0
    correlation = float(np.corrcoef(truth, predicted)[0, 1]) if varies else math.nan
    return math.sqrt(np.mean(errors**2)), correlation**2, float(np.abs(errors).mean())


def class_scores(truth: np.ndarray, chosen: np.ndarray, levels: int) -> tuple[float, ...]:
    return accuracy_and_kappa(np.bincount(chosen * levels + truth, minlength=levels**2).reshape(levels, levels))


def two_class_scores(truth: np.ndarray, chosen: np.ndarray, event_probabilities: np.ndarray) -> tuple[float, ...]:
    """The first class is the event. The area under the ROC curve is the share of pairs in order; a tie is half."""
    is_event, right = truth == 0, chosen == truth
    events, others = event_probabilities[is_event], np.sort(event_probabilities[~is_event])
    in_order = (np.searchsorted(others, events, "left").sum() + np.searchsorted(others, events, "right").sum()) / 2
    return (
        ratio(float(in_order), len(events) * len(others)),
        ratio(int(right[is_event].sum()), len(events)),
        ratio(int(right[~is_event].sum()), len(others)),
    )


def max_col(probabilities: np.ndarray, random: Random) -> np.ndarray:
    """Each row's likeliest class, with near ties broken by the draws that R's `max.col` makes.

    It goes along each row, and at the k-th value that ties with the best so far, takes it with a chance of 1 in k.
    """
    rows, columns = probabilities.shape
    tolerance = TIE_TOLERANCE * probabilities.max(axis=1)
    best, tied = probabilities[:, 0], np.ones(rows)
    tie_counts = np.zeros((rows, columns))  # k at a tie, and otherwise 0
    takes_over = np.ones((rows, columns), bool)
    for column in range(1, columns):
        value = probabilities[:, column]
        takes_over[:, column] = higher = value > best + tolerance
        ties = ~higher & (value >= best - tolerance)
        best, tied = np.where(higher, value, best), np.where(higher, 1, tied + ties)
        tie_counts[:, column] = tied * ties
    is_tie = tie_counts > 0
    if is_tie.any():
        takes_over[is_tie] = tie_counts[is_tie] * random.runif(int(is_tie.sum())) < 1
    return columns - 1 - takes_over[:, ::-1].argmax(axis=1)


def mean_and_sd(scores: np.ndarray) -> tuple[float, float]:
    """Of the resamples that have a score. R adds in long double, so that equally good settings tie exactly."""
    known = scores[~np.isnan(scores)]
    mean = float(known.mean(dtype=np.longdouble)) if len(known) else math.nan
    return mean, float(known.std(ddof=1)) if len(known) > 1 else math.nan
