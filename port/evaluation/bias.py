"""Bias and variance: training and validation error against a baseline."""

from dataclasses import dataclass

from port.nn.arguments import number

_LARGE = 0.15  # of the baseline's error
_BIAS_REMEDIES = ("add polynomial features", "add more features", "lower the ridge penalty")
_VARIANCE_REMEDIES = ("raise the ridge penalty", "use fewer features", "get more training rows")


@dataclass(frozen=True)
class Diagnosis:
    training_error: float
    validation_error: float
    baseline: float | None
    verdict: str  # "high bias", "high variance", "both" or "neither"
    remedies: tuple[str, ...]


def diagnose(
    training_error: float, validation_error: float, baseline: float | None = None, noise: float = 0.0
) -> Diagnosis:
    """Bias is high when training error is well above the baseline; variance, when validation error is well above that.

    "Well above" is by 15% of the baseline and by more than `noise`. With no baseline, only variance can be judged.
    """
    number("training_error", training_error)
    number("validation_error", validation_error)
    reference = training_error if baseline is None else number("baseline", baseline)
    margin = max(_LARGE * reference, noise)
    bias, variance = bool(training_error - reference > margin), bool(validation_error - training_error > margin)
    verdict = (("neither", "high variance"), ("high bias", "both"))[bias][variance]
    remedies = _BIAS_REMEDIES * bias + _VARIANCE_REMEDIES * variance
    if bias and variance:  # the others would undo each other
        remedies = (*_BIAS_REMEDIES[:2], _VARIANCE_REMEDIES[2])
    return Diagnosis(training_error, validation_error, baseline, verdict, remedies)
