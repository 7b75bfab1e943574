"""The variable metric method of Nash, "Compact Numerical Methods", Algorithm 21: BFGS with a backtracking line search.

`search` is the method for one problem. It asks for values and gradients by yielding, so that `minimize` can run many
searches side by side and answer all their questions with one pass over stacked arrays.
"""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from port._base.arguments import number
from port._base.errors import whole_number

STEP_REDUCTION = 0.2
SUFFICIENT_DECREASE = 1e-4  # of what the slope promises
NEGLIGIBLE_BESIDE = 10.0  # a step is too short to count if, added to this, it leaves every weight as it was
MOST_WEIGHTS_FOR_A_MATRIX = 2000  # 32 MB
SHRINK_STACK_AT = 0.85  # finished problems are carried along until this share is left, since taking them out costs time

OnIteration = Callable[[int, float], None]  # takes an iteration's number and its value


@dataclass(frozen=True)
class Stopping:
    """When to stop, in nnet's terms."""

    maxit: int
    abstol: float
    reltol: float

    @classmethod
    def of(cls, maxit: Any, abstol: Any, reltol: Any) -> "Stopping":
        """From a user's arguments."""
        return cls(whole_number("maxit", maxit, least=0), number("abstol", abstol), number("reltol", reltol))


@dataclass(frozen=True)
class Minimum:
    """Where a search ended."""

    point: np.ndarray
    value: float
    iterations: int


class Problems(Protocol):
    """Several functions of the same number of variables, evaluated together."""

    def values(self, points: Sequence[np.ndarray]) -> list[float]:
        """Each function at its point."""

    def gradients(self, chosen: list[int]) -> np.ndarray:
        """A row for each chosen function: its gradient at the point that `values` was last given."""

    def only(self, chosen: list[int]) -> "Problems":
        """The chosen functions."""


class InverseHessian:
    """BFGS's estimate: the identity, plus `outer(a, b) + outer(b, a)` for each update."""

    def __init__(self, size: int) -> None:
        self.size, self.updates = size, 0
        self._pair = np.empty((2, size))  # the latest a and b

    def update(self, step: np.ndarray, change: np.ndarray) -> bool:
        """Learn that `step` brought this `change` in the gradient. False if the curvature along it is not positive."""
        curvature = float(step.dot(change))
        if not curvature > 0:
            return False
        times_change = self.times(change) if self.updates else change
        self._pair[0] = step / curvature
        self._pair[1] = (1 + float(change.dot(times_change)) / curvature) / 2 * step - times_change
        self._add(self._pair)
        self.updates += 1
        return True

    def times(self, vector: np.ndarray) -> np.ndarray:
        """The estimate times a vector, after at least one update."""
        raise NotImplementedError

    def _add(self, pair: np.ndarray) -> None:
        raise NotImplementedError


class AsMatrix(InverseHessian):
    """The terms are added up as they come, which follows R most closely on badly scaled inputs."""

    def times(self, vector: np.ndarray) -> np.ndarray:
        return self._matrix.dot(vector)

    def _add(self, pair: np.ndarray) -> None:
        if not self.updates:
            self._matrix = np.identity(self.size)
        self._matrix += pair.T.dot(pair[::-1])


class AsTerms(InverseHessian):
    """The terms are kept apart, so that time and memory grow with the number of weights and not with its square."""

    _pairs = np.empty((0, 2, 0))

    def times(self, vector: np.ndarray) -> np.ndarray:
        rows = self._pairs[: self.updates].reshape(-1, self.size)
        return vector + rows.dot(vector).reshape(-1, 2)[:, ::-1].ravel().dot(rows)

    def _add(self, pair: np.ndarray) -> None:
        if self.updates == len(self._pairs):
            self._pairs = np.resize(self._pairs, (2 * self.updates + 16, *pair.shape))
        self._pairs[self.updates] = pair


def search(point: np.ndarray, stopping: Stopping, report: OnIteration | None) -> Generator[Any, Any, None]:
    """Yield a point to be sent the value there, None to be sent the gradient there, and at last the `Minimum`.

    A pass that makes no progress, or has too little to show for it, sends the inverse Hessian back to the identity.
    So do a curvature that is not positive and twice as many updates as weights. No progress from there ends the search.
    """
    value = yield point
    if report:
        report(0, value)
    if not stopping.maxit or not math.isfinite(value):
        yield Minimum(point, value, 0)
        return
    gradient = yield None
    iteration, tried_value = 1, value
    inverse_hessian = (AsMatrix if len(point) <= MOST_WEIGHTS_FOR_A_MATRIX else AsTerms)(len(point))
    uphill = gradient  # the inverse Hessian times the gradient
    while True:
        slope = -float(uphill.dot(gradient))
        progressed = False
        if -math.inf < slope < 0:
            length, step, start = 1.0, uphill, point
            point = start - step
            while _differs(point, start):
                tried_value = yield point
                if tried_value <= value + slope * length * SUFFICIENT_DECREASE:
                    progressed = True
                    break
                length *= STEP_REDUCTION
                step = length * uphill
                point = start - step
            enough = stopping.reltol * (abs(value) + stopping.reltol)
            if not (tried_value > stopping.abstol and abs(tried_value - value) > enough):
                value, progressed = tried_value, False
        finished = not progressed and not inverse_hessian.updates
        if progressed:
            value, old_gradient = tried_value, gradient
            gradient = yield None
            iteration += 1
            # The step was subtracted, so the change that goes with it is also the old minus the new.
            progressed = inverse_hessian.update(step, old_gradient - gradient)
        if report:
            report(iteration, value)
        if finished or iteration >= stopping.maxit:
            yield Minimum(point, value, iteration)
            return
        if progressed and inverse_hessian.updates <= 2 * len(point):
            uphill = inverse_hessian.times(gradient)
        else:
            inverse_hessian.updates, uphill = 0, gradient


def _differs(point: np.ndarray, start: np.ndarray) -> bool:
    # One weight nearly always settles it.
    if NEGLIGIBLE_BESIDE + point.item(-1) != NEGLIGIBLE_BESIDE + start.item(-1):
        return True
    return (NEGLIGIBLE_BESIDE + point).tobytes() != (NEGLIGIBLE_BESIDE + start).tobytes()


def minimize(
    problems: Problems, starts: Sequence[np.ndarray], stopping: Stopping, report: OnIteration | None
) -> list[Minimum]:
    """Minimise each problem from its starting point."""
    searches = [search(start, stopping, report) for start in starts]
    points = [next(one_search) for one_search in searches]
    minima: dict[int, Minimum] = {}
    stacked = list(range(len(starts)))  # the number of the problem at each place of the stack
    running = list(range(len(starts)))  # places in the stack
    while running:
        values = problems.values(points)
        requests = {place: searches[stacked[place]].send(values[place]) for place in running}
        wanting = [place for place in running if requests[place] is None]
        if wanting:
            for place, gradient in zip(wanting, problems.gradients(wanting), strict=True):
                requests[place] = searches[stacked[place]].send(gradient)
        running = []
        for place, request in requests.items():
            if isinstance(request, Minimum):
                minima[stacked[place]] = request
            else:
                points[place] = request
                running.append(place)
        if 0 < len(running) <= SHRINK_STACK_AT * len(stacked):
            problems = problems.only(running)
            stacked, points = [stacked[place] for place in running], [points[place] for place in running]
            running = list(range(len(running)))
    return [minima[problem] for problem in range(len(starts))]
