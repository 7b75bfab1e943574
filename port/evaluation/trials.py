"""Fit candidates and try them on rows that they have not seen, here or on any executor."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, NamedTuple, cast

import numpy as np

from port._base.errors import MissingPrerequisite, holding_notices, notify
from port._base.progress import progress
from port._base.registry import KINDS
from port.nn.arguments import one_of
from port.tabular.kinds.options import kind_named
from port.tabular.model import TableModel
from port.tabular.training_data import TrainingData
from port.tabular.training_record import Training


@dataclass(frozen=True)
class Candidate:
    """A model for `port.compare` to try.

    Parameters
    ----------
    name : str
        What the report calls it.
    kind : str
        As in `port.fit`.
    options : dict, optional
        The kind's options, as `port.fit` takes them.

    Examples
    --------
    >>> from port.evaluation import Candidate
    >>> Candidate("stump", "tree", {"max_depth": 1}).kind
    'tree'
    """

    name: str
    kind: str
    options: Mapping[str, Any] = field(default_factory=dict)


_VARIANTS = (
    Candidate("polynomial", "linear", {"degree": 2}),
    Candidate("small network", "network", {"hidden": [16]}),
    Candidate("deep network", "network", {"hidden": [64, 32]}),
)
# Every kind with its defaults, and the variants. Of two that tie the earlier wins, so the simplest comes first.
USUAL = {
    candidate.name: candidate for candidate in (*(Candidate(kind, kind) for kind in ("linear", *KINDS)), *_VARIANTS)
}


def candidates_from(given: Any) -> list[Candidate]:
    """From `Candidate`s, names of the usual ones, or a mapping of names to `port.fit`'s options."""
    if given is None:
        given = [candidate for candidate in USUAL.values() if find_spec(kind_named(candidate.kind).library or "numpy")]
        if len(given) < len(USUAL):
            notify("Some tree models are left out. To compare them too, install the 'trees' extra.")
    elif isinstance(given, Mapping):
        given = [_from_options(name, dict(options)) for name, options in given.items()]
    elif isinstance(given, str | Candidate):
        given = [given]
    candidates = [entry if isinstance(entry, Candidate) else one_of("A candidate", entry, USUAL) for entry in given]
    if not candidates or len({candidate.name for candidate in candidates}) < len(candidates):
        raise ValueError("Pass at least one candidate, and give each a name of its own.")
    return candidates


def _from_options(name: str, options: dict[str, Any]) -> Candidate:
    kind = options.pop("kind", "network")
    return Candidate(name, kind, options)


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


def run_trial(data: TrainingData, task: Task, seed: int) -> Trial:
    start, (candidate, training, validation, keep_model) = time.perf_counter(), task
    with holding_notices() as notices:
        try:
            model = data.take(training).fit(candidate.kind, seed, candidate.options)
            outputs = data.take(validation).answers(model).outputs
        except (ValueError, MissingPrerequisite, MemoryError) as error:
            return Trial(time.perf_counter() - start, notices, str(error) or "It ran out of memory.")
    scores = cast(Training, model.training).scores
    return Trial(time.perf_counter() - start, notices, None, scores, outputs, model if keep_model else None)


def run_trials(
    data: TrainingData, tasks: Sequence[Task], seed: int, executor: Executor | None, label: str
) -> list[Trial]:
    # Forests take longest, so they start first.
    order = sorted(range(len(tasks)), key=lambda at: (tasks[at].candidate.kind != "forest", -len(tasks[at].training)))
    futures = {at: executor.submit(run_trial, data, tasks[at], seed) for at in order} if executor else {}
    trials = {}
    with progress(len(tasks), label) as advance:
        for at in order:
            trials[at] = futures[at].result() if executor else run_trial(data, tasks[at], seed)
            advance(1)
    return [trials[at] for at in range(len(tasks))]
