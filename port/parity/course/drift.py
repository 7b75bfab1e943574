"""How far one whole run is from another, and whether R's own sensitivity accounts for that."""

from typing import NamedTuple

import numpy as np

from port.parity.course import tolerances
from port.parity.course.calls import Run
from port.parity.course.mismatches import aligned, gaps
from port.parity.course.signatures import PARAMS


class Drift(NamedTuple):
    """The distance between two runs."""

    costs: np.ndarray  # relative, at each iteration
    weights: float
    predictions: float

    @classmethod
    def between(cls, r: Run, other: Run) -> "Drift":
        return cls(
            gaps(r.costs, other.costs, relative=True),
            max(float(gaps(r.params[key], other.params[key]).max(initial=0)) for key in PARAMS),
            float(gaps(r.predictions, other.predictions).max(initial=0)),
        )

    def widened(self, other: "Drift") -> "Drift":
        """The larger of two drifts, with the costs' as the largest so far at each iteration."""
        costs = np.maximum.accumulate(np.maximum(self.costs, other.costs))
        return Drift(costs, max(self.weights, other.weights), max(self.predictions, other.predictions))

    def could_excuse_a_drift(self) -> bool:
        """Whether this drift of R from itself explains any that is past the tolerances."""
        factor = tolerances.SENSITIVITY_FACTOR
        return bool(
            factor * self.costs.max() > tolerances.COSTS
            or factor * self.weights > tolerances.WEIGHTS
            or factor * self.predictions > tolerances.PREDICTIONS
        )

    def accounts_for(self, drift: "Drift", *, from_the_onset: bool) -> bool:
        """Whether this drift of R from itself explains `drift`. With `from_the_onset`, it must do so at each cost."""
        factor = tolerances.SENSITIVITY_FACTOR
        costs = self.costs if from_the_onset else self.costs.max()
        return (
            drift.costs.shape == self.costs.shape
            and bool(np.all(drift.costs <= np.maximum(tolerances.COSTS, factor * costs)))
            and drift.weights <= max(tolerances.WEIGHTS, factor * self.weights)
            and drift.predictions <= max(tolerances.PREDICTIONS, factor * self.predictions)
        )


class Row(NamedTuple):
    """One quantity of the whole runs: its largest error, and its tolerance."""

    quantity: str
    error: float
    tolerance: float

    @property
    def within(self) -> bool:
        return self.error <= self.tolerance


def error_rows(r: Run, python: Run, drift: Drift, *, exact: bool) -> tuple[Row, ...]:
    predictions = aligned(python.predictions, r.predictions)
    classes = r.predictions.size if predictions is None else int(np.sum((predictions > 0.5) != (r.predictions > 0.5)))
    rows = (
        Row("costs (relative)", float(drift.costs.max(initial=0)), 0 if exact else tolerances.COSTS),
        Row("weights", drift.weights, 0 if exact else tolerances.WEIGHTS),
        Row("predictions", drift.predictions, 0 if exact else tolerances.PREDICTIONS),
        Row("differing classes", classes, 0),
    )
    return (*rows, Row("differing bits", _differing_bits(r, python), 0)) if exact else rows


def _differing_bits(r: Run, python: Run) -> int:
    """The bits that differ in all costs, weights and predictions. Every NaN counts as the same number."""
    pairs = [(r.costs, python.costs), (r.predictions, python.predictions)]
    pairs += [(r.params[key], python.params[key]) for key in PARAMS]
    total = 0
    for r_values, python_values in pairs:
        values = aligned(python_values, r_values)
        if values is None:
            total += 64 * r_values.size
        else:
            total += int(np.bitwise_count(_bits(r_values) ^ _bits(values)).sum())
    return total


def _bits(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.nan, values).ravel().view(np.uint64)
