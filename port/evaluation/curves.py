"""Learning curves: training and validation cost over the number of rows, and over the ridge penalty."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from port._base import metrics
from port.evaluation.bias import LOWER_PENALTY, MORE_ROWS, RAISE_PENALTY, Diagnosis
from port.evaluation.trials import Candidate, Task, Trial, run_trials
from port.tabular.training_data import TrainingData

_SHARES = (0.1, 0.25, 0.5)
_PENALTIES = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_GAIN = 0.01  # of the validation cost: a smaller one is no reason to advise a remedy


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
