"""Single iterations of training, and their comparison with the port.

A recording may hold no row of the user's data, and a step's outputs would give the rows away. So on the user's data
each side's steps are compared with the port's, and only the outcome is kept. Where one side agrees with the port and
the other does not, the two differ.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from port.parity.comparing.divergence import Divergence
from port.parity.course.agreement import call_divergence
from port.parity.course.calls import ASKED_RUN, CourseCall, Failure, Implementation, Outcome
from port.parity.course.signatures import PARAMS, Matrices

FIRST_STEPS = 100  # these iterations are always compared; later ones are sampled
_MOST_PATH_NUMBERS = 20_000_000

# The functions of one iteration, each with the argument that its result becomes.
STEP_FUNCTIONS = {"forward_prop": "cache", "get_cost": "cost", "backward_prop": "grads", "update_params": "updated"}


class Step(NamedTuple):
    """One side's iteration: the parameters that it starts from, and each function's answer, up to any that failed."""

    language: str
    iteration: int
    params: Matrices
    answers: dict[str, Outcome]

    def calls(self, values: dict[str, Any], input: str) -> Iterator[tuple[CourseCall, Outcome]]:
        """Each call of the step with its answer. `values` has the examples and the settings."""
        values = values | {"params": self.params}
        for function, answer in self.answers.items():
            yield CourseCall.of(function, values, input, self.iteration), answer
            values[STEP_FUNCTIONS[function]] = answer

    @property
    def updated(self) -> Matrices | None:
        updated = self.answers.get("update_params")
        return None if isinstance(updated, Failure) else updated


@dataclass(frozen=True)
class Walk:
    """What came of taking one side through all the iterations, in a loop known to be right."""

    departures: list[Divergence]  # from the port, at the first step that has any
    trained: Matrices | None  # what train_nn should return, unless a step failed
    path: np.ndarray | None = None  # a row of all the parameters for each iteration, if the side departs


def sampled_iterations(iters: int) -> list[int]:
    """Iterations spread both evenly and geometrically over a run, with the first and the last."""
    samples = np.append(np.geomspace(1, iters, 10), np.linspace(1, iters, 7))
    return sorted(set(samples.round().astype(int).tolist()))


def take_steps(
    side: Implementation, values: dict[str, Any], params: Matrices, iterations: Iterable[int]
) -> Iterator[Step]:
    """A side's own functions in a loop known to be right, until one fails."""
    side.answer(CourseCall.of("get_layer_size", values, ASKED_RUN))  # its result may have entries that the others read
    for iteration in iterations:
        step, known = Step(side.language, iteration, params, {}), values | {"params": params}
        for function, result_name in STEP_FUNCTIONS.items():
            known[result_name] = step.answers[function] = side.answer(
                CourseCall.of(function, known, ASKED_RUN, iteration)
            )
            if isinstance(known[result_name], Failure):
                yield step
                return
        yield step
        params = known["updated"]


def step_divergences(
    step: Step, other: Implementation, values: dict[str, Any], input: str = ASKED_RUN
) -> list[Divergence]:
    """Give `other` the arguments that each function had in the step, and compare the answers."""
    divergences = []
    for call, answer in step.calls(values, input):
        other_answer = other.answer(call)
        r, python = (answer, other_answer) if step.language == "R" else (other_answer, answer)
        divergence = call_divergence(call, r, python, exact=other.settings.exact)
        if divergence:
            divergences.append(divergence)
            if divergence.reason != "value":  # a failure or a wrong shape, which the later calls cannot take
                break
    return divergences


def first_departures(steps: Iterable[Step], port: Implementation, values: dict[str, Any]) -> list[Divergence]:
    """The divergences of the first step that differs from the port's. The port stands for the other side."""
    return next(filter(None, (step_divergences(step, port, values) for step in steps)), [])


def walk(steps: Iterable[Step], port: Implementation, values: dict[str, Any]) -> Walk:
    """Compare every step with the port, and put together what train_nn should return."""
    divergences: list[Divergence] = []
    costs, path = [], []
    for step in steps:
        divergences = divergences or step_divergences(step, port, values)
        cost, updated = step.answers.get("get_cost"), step.updated
        if updated is None or not isinstance(cost, dict) or cost["cost"].size != 1:
            return Walk(divergences, None)
        costs.append(cost["cost"].item())
        row = flattened(updated)
        if row.size * values["iters"] <= _MOST_PATH_NUMBERS and row.size == flattened(step.params).size:
            path.append(row)
    trained = {"cost_hist": np.array(costs), **(updated or {})}
    return Walk(divergences, trained, np.array(path) if divergences and len(path) == len(costs) else None)


def flattened(params: Matrices) -> np.ndarray:
    return np.concatenate([params[key].ravel() for key in PARAMS])


def unflattened(row: np.ndarray, like: Matrices) -> Matrices:
    pieces = np.split(row, np.cumsum([like[key].size for key in PARAMS])[:-1])
    return {key: piece.reshape(like[key].shape) for key, piece in zip(PARAMS, pieces, strict=True)}
