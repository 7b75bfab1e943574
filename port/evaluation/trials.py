"""Try candidates on rows that they have not seen: once each, or along a learning curve over rows or penalties."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from port._base import metrics
from port._base.arguments import one_of
from port._base.errors import MissingPrerequisite, holding_notices, notify
from port._base.parallel import run_tasks
from port._base.registry import KINDS
from port.evaluation.bias import LOWER_PENALTY, MORE_ROWS, RAISE_PENALTY, Diagnosis
from port.tabular.kinds.base import kind_named
from port.tabular.model import TableModel
from port.tabular.training_data import TrainingData
from port.tabular.training_record import Training

_SHARES = (0.1, 0.25, 0.5)
_PENALTIES = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_GAIN = 0.01  # of the validation cost: a smaller one is no reason to advise a remedy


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
        given = [candidate for candidate in USUAL.values() if kind_named(candidate.kind).is_available()]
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
    done = run_tasks(partial(run_trial, data, seed=seed), [tasks[at] for at in order], label, executor)
    trials = dict(zip(order, done, strict=True))
    return [trials[at] for at in range(len(tasks))]


@dataclass(frozen=True)
class LearningCurve:
    candidate: str
    over: str  # "rows" or "penalty"
    points: list[float]
    training_cost: list[float]
    validation_cost: list[float]


def learning_curves(
    data: TrainingData,
    winning: tuple[Task, Trial],
    with_penalty: Candidate | None,
    seed: int,
    executor: Executor | None,
) -> list[LearningCurve]:
    """The winner's curve over rows ends at the trial that it won with. A point that cannot be fitted is left out."""
    whole, whole_trial = winning
    splitter = data.splitter.take(whole.training).without_order()
    plan: list[tuple[str, float, Task]] = []
    for share in _SHARES:
        rows = whole.training[splitter.parts((share, 1 - share), seed)[0]]
        plan.append(("rows", len(rows), Task(whole.candidate, rows, whole.validation)))
    if with_penalty:
        for penalty in _PENALTIES:
            candidate = replace(with_penalty, options={**with_penalty.options, "penalty": penalty})
            plan.append(("penalty", penalty, Task(candidate, whole.training, whole.validation)))
    trials = run_trials(data, [task for _, _, task in plan], seed, executor, "Learning curves")
    plan.append(("rows", len(whole.training), whole))
    trials.append(whole_trial)

    curves = {"rows": LearningCurve(whole.candidate.name, "rows", [], [], [])}
    for (over, point, task), trial in zip(plan, trials, strict=True):
        if trial.failure is None:
            curve = curves.setdefault(over, LearningCurve(task.candidate.name, over, [], [], []))
            curve.points.append(point)
            curve.training_cost.append(metrics.cost_of(trial.training_scores))
            curve.validation_cost.append(metrics.cost(data.truth[whole.validation], trial.outputs))
    return list(curves.values())


def borne_out(diagnosis: Diagnosis, curves: list[LearningCurve]) -> Diagnosis:
    """The winner's diagnosis, less the remedies that its own curves show to be of no use."""
    by_rows, *others = curves
    training_cost, worth_having = by_rows.training_cost[-1], by_rows.validation_cost[-1] * (1 - _GAIN)
    useless = set()
    if len(by_rows.points) > 1 and by_rows.validation_cost[-1] > by_rows.validation_cost[-2] * (1 - _GAIN):
        useless.add(MORE_ROWS)
    for curve in others:
        if curve.candidate == by_rows.candidate:
            # A stronger penalty than the winner's own shows as a higher training cost.
            best = int(np.argmin(curve.validation_cost))
            useless |= {LOWER_PENALTY, RAISE_PENALTY}
            if curve.validation_cost[best] < worth_having:
                useless.remove(RAISE_PENALTY if curve.training_cost[best] > training_cost else LOWER_PENALTY)
    return replace(diagnosis, remedies=tuple(remedy for remedy in diagnosis.remedies if remedy not in useless))
