"""Fit candidates and try them on rows that they have not seen, here or on any executor."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from port.errors import MissingPrerequisite, holding_notices, notify
from port.nn.arguments import one_of
from port.progress import progress
from port.tabular.model import TableModel
from port.tabular.training_data import TrainingData


@dataclass(frozen=True)
class Candidate:
    """A kind of model and its options, as `port.fit` takes them."""

    name: str
    kind: str
    options: Mapping[str, Any] = field(default_factory=dict)


USUAL = (
    Candidate("linear", "linear"),
    Candidate("polynomial", "linear", {"degree": 2}),
    Candidate("small network", "network", {"hidden": [16]}),
    Candidate("network", "network"),
    Candidate("deep network", "network", {"hidden": [64, 32]}),
    Candidate("tree", "tree"),
    Candidate("forest", "forest"),
    Candidate("boosted", "boosted"),
)
_LIBRARIES = {"tree": "sklearn", "forest": "sklearn", "boosted": "xgboost"}


def candidates_from(given: Any) -> list[Candidate]:
    """From `Candidate`s, names of the usual ones, or a mapping of names to `port.fit`'s options."""
    if given is None:
        found = [own for own in USUAL if own.kind not in _LIBRARIES or find_spec(_LIBRARIES[own.kind])]
        if len(found) < len(USUAL):
            notify("Some tree models are left out. To compare them too, install the 'trees' extra.")
        return found
    if isinstance(given, Mapping):
        given = [
            Candidate(name, own.get("kind", "network"), {key: value for key, value in own.items() if key != "kind"})
            for name, own in given.items()
        ]
    usual = {own.name: own for own in USUAL}
    found = [
        own if isinstance(own, Candidate) else one_of("A candidate", own, usual)
        for own in ([given] if isinstance(given, str) else given)
    ]
    if not found or len({own.name for own in found}) < len(found):
        raise ValueError("Pass at least one candidate, and give each a name of its own.")
    return found


class Task(NamedTuple):
    candidate: Candidate
    training: np.ndarray  # row positions
    validation: np.ndarray
    keep_model: bool = False


class Trial(NamedTuple):
    seconds: float
    notices: list[str]
    failure: str | None = None
    training_scores: dict[str, float] = {}
    outputs: np.ndarray = np.empty(0)  # for the validation rows
    model: TableModel | None = None


def run_trial(study: TrainingData, task: Task, seed: int) -> Trial:
    start, (candidate, training, validation, keep_model) = time.perf_counter(), task
    with holding_notices() as notices:
        try:
            model = study.take(training).fit(candidate.kind, seed, candidate.options)
            with holding_notices():  # a split is bound to leave a rare level on one side
                outputs = model.answers_for(study.table.take(validation)).outputs
        except (ValueError, MissingPrerequisite, MemoryError) as error:
            return Trial(time.perf_counter() - start, notices, str(error) or "It ran out of memory.")
    return Trial(
        time.perf_counter() - start, notices, None, model.training.scores, outputs, model if keep_model else None
    )


def run_trials(
    study: TrainingData, tasks: Sequence[Task], seed: int, executor: Executor | None, label: str
) -> list[Trial]:
    # Forests take longest, so they start first.
    order = sorted(range(len(tasks)), key=lambda at: (tasks[at].candidate.kind != "forest", -len(tasks[at].training)))
    futures = {at: executor.submit(run_trial, study, tasks[at], seed) for at in order} if executor else {}
    trials = {}
    with progress(len(tasks), label) as advance:
        for at in order:
            trials[at] = futures[at].result() if executor else run_trial(study, tasks[at], seed)
            advance(1)
    return [trials[at] for at in range(len(tasks))]
