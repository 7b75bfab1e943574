"""Compare R's answers with Python's: in one call, and over a whole run, where chaos may excuse a drift."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from port.parity.comparing.divergence import Divergence, Side
from port.parity.course import tolerances
from port.parity.course.calls import CourseCall, Failure, Outcome, Run
from port.parity.course.signatures import PARAMS, SIZES, Matrices


def call_divergence(call: CourseCall, r: Outcome, python: Outcome, *, exact: bool) -> Divergence | None:
    """The first output that differs by more than rounding can explain, or with `exact` by anything."""
    if call.function == "train_nn":
        relative, noise = (0, 0) if exact else (tolerances.SHORT_RUN, tolerances.COST_NOISE)
        return training_divergence(call, r, python, relative=relative, cost_noise=noise)
    if isinstance(r, Failure) or isinstance(python, Failure):
        return failure_divergence(call, r, python)
    with np.errstate(all="ignore"):
        bounds = {} if exact else tolerances.answer_bounds(call, r, python)
        return cell_divergence(call, r, python, bounds, call.iteration)


def training_divergence(
    call: CourseCall,
    r: Outcome,
    python: Outcome,
    *,
    relative: float,
    weights: float | None = None,
    cost_noise: float = 0,
) -> Divergence | None:
    """Where two runs of train_nn first differ: in a cost, the number of costs, the final weights or the sizes.

    The tolerance `relative` is for the costs, and for the weights too unless `weights` gives an absolute one.
    Costs that are within `cost_noise` of each other agree too.
    """
    if isinstance(r, Failure) or isinstance(python, Failure):
        return failure_divergence(call, r, python)
    r_costs, python_costs = r["cost_hist"], python["cost_hist"]
    shared = min(len(r_costs), len(python_costs))
    pair = r_costs[:shared], python_costs[:shared]
    differing = np.flatnonzero((gaps(*pair, relative=True) > relative) & (gaps(*pair) > cost_noise))
    if differing.size:
        first = int(differing[0])
        values = float(r_costs[first]), float(python_costs[first])
        return _at_output(call, "cost_hist", first + 1, "value", values)
    if len(r_costs) != len(python_costs):
        counts = f"{len(r_costs)} costs", f"{len(python_costs)} costs"
        return _at_output(call, "cost_hist", shared + 1, "turns", counts)
    largest = max(float(np.abs(np.nan_to_num(r[key])).max(initial=0)) for key in PARAMS)
    bounds = dict.fromkeys(PARAMS, relative * largest if weights is None else weights)
    model = {key: r[key] for key in (*PARAMS, *SIZES) if key in r}
    return cell_divergence(call, model, python, bounds, call.arguments["iters"])


def failure_divergence(call: CourseCall, r: Outcome, python: Outcome) -> Divergence:
    """The divergence of a call that at least one side could not answer."""
    failures = {side: answer for side, answer in (("R", r), ("Python", python)) if isinstance(answer, Failure)}
    problem = " ".join(f"{side}'s {call.function} {failure.problem}." for side, failure in failures.items())
    first = next(iter(failures.values()))
    r_value, python_value = (failures[side].actual if side in failures else first.expected for side in ("R", "Python"))
    return replace(_at_output(call, first.quantity, call.iteration, "error", (r_value, python_value)), problem=problem)


def cell_divergence(
    call: CourseCall, r: Matrices, python: Matrices, bounds: Mapping[str, float | np.ndarray], iteration: int
) -> Divergence | None:
    """The cell that differs most, in the first output that differs by more than its bound."""
    for key in (key for key in r if key in python):
        values = aligned(python[key], r[key])
        if values is None:
            shapes = f"shape {r[key].shape}", f"shape {python[key].shape}"
            return _at_output(call, key, iteration, "shape", shapes)
        distances = gaps(r[key], values)
        is_beyond = distances > bounds.get(key, 0)
        if is_beyond.any():
            index = np.unravel_index(np.where(is_beyond, distances, 0).argmax(), values.shape)
            cell = tuple(int(position) + 1 for position in index) if values.size > 1 else None
            numbers = float(r[key][index]), float(values[index])
            return _at_output(call, key, iteration, "value", numbers, cell)
    return None


def _at_output(
    call: CourseCall,
    quantity: str,
    iteration: int,
    reason: str,
    values: tuple[float | str, float | str],
    cell: tuple[int, ...] | None = None,
) -> Divergence:
    """`values` are R's and Python's. Python is "yours", and no line is named, until the divergence is explained."""
    r, python = (
        Side(language, None, str(value), value if isinstance(value, float) else None)
        for language, value in zip(("R", "Python"), values, strict=True)
    )
    path = f"[{', '.join(map(str, cell))}]" if cell else ""
    place = f" at {path}" if path else " in shape" if reason == "shape" else ""
    when = f" in iteration {iteration:,}" if iteration > 1 else ""
    return Divergence(
        call.function,
        quantity,
        f"{quantity} differs{place}{when}.",
        yours=python,
        expected=r,
        call=call.input,
        path=path,
        reason=reason,
        quantity=quantity,
        cell=cell,
        iteration=iteration,
    )


def largest_error(r: Matrices, python: Matrices) -> float:
    """The largest gap in any output, relative to the largest of R's numbers in that output."""
    sizes = {key: np.abs(r[key][np.isfinite(r[key])]).max(initial=0) for key in r if key in python}
    return max((float(gaps(r[key], python[key]).max() / size) for key, size in sizes.items() if size), default=0.0)


def aligned(values: np.ndarray, like: np.ndarray) -> np.ndarray | None:
    """`values` in the shape of `like`. A flat vector may stand for a row or a column, but a row is not a column."""
    if values.shape == like.shape:
        return values
    if min(values.ndim, like.ndim) < 2 and np.squeeze(values).shape == np.squeeze(like).shape:
        return values.reshape(like.shape)
    return None


def gaps(r: np.ndarray, python: np.ndarray, *, relative: bool = False) -> np.ndarray:
    """The difference in each of R's cells: zero between two NaNs, and infinite where the two cannot be compared."""
    other = aligned(python, r)
    if other is None:
        return np.full(max(r.size, 1), np.inf)
    with np.errstate(all="ignore"):
        difference = np.abs(r - other) / np.abs(r) if relative else np.abs(r - other)
    undefined = np.isnan(difference)
    if undefined.any():
        same = (r == other) | (np.isnan(r) & np.isnan(other))
        difference = np.where(undefined, np.where(same, 0.0, np.inf), difference)
    return np.asarray(difference)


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


@dataclass(frozen=True)
class Errors:
    """The rows of two whole runs."""

    costs: Row
    weights: Row
    predictions: Row
    classes: Row
    bits: Row | None  # with --exact

    @classmethod
    def between(cls, r: Run, python: Run, drift: Drift, *, exact: bool) -> "Errors":
        ours = aligned(python.predictions, r.predictions)
        classes = r.predictions.size if ours is None else int(np.sum((ours > 0.5) != (r.predictions > 0.5)))
        return cls(
            Row("costs (relative)", float(drift.costs.max(initial=0)), 0 if exact else tolerances.COSTS),
            Row("weights", drift.weights, 0 if exact else tolerances.WEIGHTS),
            Row("predictions", drift.predictions, 0 if exact else tolerances.PREDICTIONS),
            Row("differing classes", classes, 0),
            Row("differing bits", _differing_bits(r, python), 0) if exact else None,
        )

    @property
    def rows(self) -> tuple[Row, ...]:
        return tuple(filter(None, (self.costs, self.weights, self.predictions, self.classes, self.bits)))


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
