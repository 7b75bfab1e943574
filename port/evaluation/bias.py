"""Bias and variance: training and validation error against a baseline."""

from dataclasses import dataclass

import numpy as np

from port._base import metrics
from port._base.arguments import number

MORE_ROWS = "get more training rows"
LOWER_PENALTY, RAISE_PENALTY = "lower the ridge penalty", "raise the ridge penalty"
_MORE_FEATURES, _FEWER_FEATURES = "add more features", "use fewer features"
_POLYNOMIAL, _LARGER_LEAVES = "add polynomial features", "require more rows in each leaf (min_leaf)"
# For each kind of model, the remedies for high bias and for high variance that it can take.
_REMEDIES = {
    "linear": ([_POLYNOMIAL, _MORE_FEATURES, LOWER_PENALTY], [RAISE_PENALTY]),
    "network": (["use more hidden units", _POLYNOMIAL, _MORE_FEATURES, LOWER_PENALTY], [RAISE_PENALTY]),
    "tree": (["grow a deeper tree (max_depth)", _MORE_FEATURES], ["grow a shallower tree (max_depth)", _LARGER_LEAVES]),
    "forest": ([_MORE_FEATURES], [_LARGER_LEAVES, "limit the depth of the trees (max_depth)"]),
    "boosted": (
        ["boost for more rounds (trees)", "grow deeper trees (max_depth)", _MORE_FEATURES],
        ["boost for fewer rounds (trees)", "grow shallower trees (max_depth)"],
    ),
}
_VERDICTS = {
    (False, False): "neither",
    (True, False): "high bias",
    (False, True): "high variance",
    (True, True): "both",
}
_LARGE = 0.15  # of the baseline's error
_SLIGHT = 0.02  # of the error of guessing


@dataclass(frozen=True)
class Diagnosis:
    """Whether a model underfits or overfits.

    Attributes
    ----------
    training_error, validation_error : float
    baseline : float or None
    verdict : {"high bias", "high variance", "both", "neither"}
    remedies : tuple of str
    """

    training_error: float
    validation_error: float
    baseline: float | None
    verdict: str
    remedies: tuple[str, ...]


def diagnose(
    training_error: float,
    validation_error: float,
    baseline: float | None = None,
    noise: float = 0.0,
    *,
    kind: str = "linear",
) -> Diagnosis:
    """Judge bias and variance from a model's errors.

    Bias is high when the training error is well above the baseline, and variance is high when the validation error
    is well above the training error. "Well above" is by 15% of the baseline and by more than `noise`.

    Parameters
    ----------
    training_error, validation_error : float
        Shares of wrong answers, or RMSEs.
    baseline : float, optional
        An error that is known to be reachable. Without one, only variance is judged.
    noise : float, default 0
        A gap that chance could explain.
    kind : str, default "linear"
        The kind of model, which decides the remedies.

    Returns
    -------
    Diagnosis

    Examples
    --------
    >>> from port.evaluation import diagnose
    >>> diagnose(0.108, 0.148, baseline=0.106).verdict
    'high variance'
    """
    number("training_error", training_error)
    number("validation_error", validation_error)
    reference = training_error if baseline is None else number("baseline", baseline)
    margin = max(_LARGE * reference, noise)
    bias, variance = bool(training_error - reference > margin), bool(validation_error - training_error > margin)
    for_bias, for_variance = _REMEDIES.get(kind, ([_MORE_FEATURES], []))
    remedies = []
    if bias and variance:  # the others would undo each other
        remedies = [*(remedy for remedy in for_bias if remedy in (_POLYNOMIAL, _MORE_FEATURES)), MORE_ROWS]
    elif bias:
        remedies = for_bias
    elif variance:
        remedies = [*for_variance, _FEWER_FEATURES, MORE_ROWS]
    return Diagnosis(training_error, validation_error, baseline, _VERDICTS[bias, variance], tuple(remedies))


def diagnosis_of(
    kind: str,
    training: metrics.Scores,
    truth: np.ndarray,
    outputs: np.ndarray,
    guessing: metrics.Scores,
    baseline: float | None,
) -> Diagnosis:
    """A gap counts only if it is beyond two standard errors, and more than slight beside the error of guessing."""
    answers = metrics.Answers.of(outputs)
    error = metrics.error_of(metrics.scores(truth, answers))
    if outputs.ndim > 1:
        uncertainty = metrics.standard_error(answers.chosen != truth)
    else:
        uncertainty = metrics.standard_error(metrics.row_costs(truth, outputs)) / (2 * error or 1)
    noise = max(2 * uncertainty, _SLIGHT * metrics.error_of(guessing))
    return diagnose(metrics.error_of(training), error, baseline, noise, kind=kind)


def check_baseline(baseline: float | None, classes: bool) -> None:
    if baseline is not None and number("baseline", baseline) > 1 and classes:
        raise ValueError(f"baseline is {baseline:g}. Pass a share of wrong answers, such as 0.1 for 10%.")
