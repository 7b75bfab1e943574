"""Learning curves: training and validation cost over the number of rows, and over the ridge penalty."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from port import metrics
from port.evaluation.trials import Candidate, Task, run_trials
from port.tabular.training_data import TrainingData

_SHARES = (0.1, 0.25, 0.5, 1.0)
_PENALTIES = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)


@dataclass(frozen=True)
class LearningCurve:
    candidate: str
    over: str  # "rows" or "penalty"
    points: list[float]
    training_cost: list[float]
    validation_cost: list[float]


def learning_curves(
    study: TrainingData,
    split: tuple[np.ndarray, np.ndarray],
    over_rows: Candidate,
    over_penalty: Candidate | None,
    seed: int,
    executor: Executor | None,
) -> list[LearningCurve]:
    """`split` holds the training and the validation rows. A point that cannot be fitted is left out."""
    training, validation = split
    plan: list[tuple[str, float, Task]] = []
    for share in _SHARES:
        rows = training if share == 1 else training[study.take(training).split((share, 1 - share), seed)[0]]
        plan.append(("rows", len(rows), Task(over_rows, rows, validation)))
    if over_penalty:
        for penalty in _PENALTIES:
            candidate = replace(over_penalty, options={**over_penalty.options, "penalty": penalty})
            plan.append(("penalty", penalty, Task(candidate, training, validation)))
    curves: dict[str, LearningCurve] = {}
    trials = run_trials(study, [task for _, _, task in plan], seed, executor, "Learning curves")
    for (over, point, task), trial in zip(plan, trials, strict=True):
        if trial.failure is None:
            curve = curves.setdefault(over, LearningCurve(task.candidate.name, over, [], [], []))
            curve.points.append(point)
            curve.training_cost.append(metrics.cost_of(trial.training_scores))
            curve.validation_cost.append(metrics.cost(study.truth[validation], trial.outputs))
    return list(curves.values())
