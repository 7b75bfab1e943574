"""`compare`: choose among candidates on validation rows, and score the winner on test rows, once."""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from port import metrics
from port.columns.table import TableLike
from port.errors import holding_notices, notify, whole_number
from port.evaluation.assessment import Evaluation, assess, diagnosis_of, tuned
from port.evaluation.bias import Diagnosis
from port.evaluation.curves import LearningCurve, learning_curves
from port.evaluation.thresholds import parse_rule
from port.evaluation.trials import Candidate, Task, Trial, candidates_from, run_trials
from port.r.partition import create_folds
from port.r.random import Random
from port.tabular.model import TableModel
from port.tabular.training_data import TrainingData, read_training_data
from port.workers import MAX_JOBS, process_pool

MAX_FOLDS = 100
_LEAST_ROWS = 15


@dataclass(frozen=True)
class Standing:
    """How one candidate did. Costs are log loss, or RMSE."""

    name: str
    kind: str
    seconds: float
    failure: str | None = None
    training_cost: float | None = None
    validation_cost: float | None = None
    within_noise: bool = False  # of the winner
    diagnosis: Diagnosis | None = None


@dataclass(frozen=True, eq=False)
class Comparison:
    model: TableModel = field(repr=False)  # the winner, just as it was tested
    standings: list[Standing]  # the winner first, and failures last
    folds: int | None
    validation: Evaluation = field(repr=False)
    test: Evaluation = field(repr=False)
    curves: list[LearningCurve]
    test_rows: np.ndarray = field(repr=False)  # positions in the table

    @property
    def winner(self) -> str:
        return self.standings[0].name

    def to_dict(self) -> dict[str, Any]:
        return {
            "winner": self.winner,
            "lead_within_noise": any(own.within_noise for own in self.standings),
            "test_cost": metrics.cost_of(self.test.scores),
            "fitted_rows": self.model.training.rows,
            "folds": self.folds,
            "candidates": [asdict(own) for own in self.standings],
            "learning_curves": [asdict(curve) for curve in self.curves],
            "validation": self.validation.to_dict(),
            "test": self.test.to_dict(),
        }


def compare(
    table: TableLike,
    target: str,
    *,
    seed: int = 1,
    candidates: Any = None,
    folds: int | None = None,
    baseline: float | None = None,
    threshold: str | float | None = None,
    group: str | None = None,
    curves: bool = True,
    jobs: int = 1,
    executor: Executor | None = None,
    **options: Any,
) -> Comparison:
    """Split 60/20/20, train each candidate, choose the lowest validation cost, and test the winner.

    With `folds`, the 80% outside the test rows are cross-validated instead. `threshold` is a rule for
    `choose_threshold`. The other options are those of `port.fit` about the file and the columns.
    """
    own_pool = executor is None and whole_number("jobs", jobs, most=MAX_JOBS) > 1
    with process_pool(jobs, preload=run_trials.__module__) if own_pool else nullcontext(executor) as pool:
        (study, unknown), seed = read_training_data(table, target, options, [group] if group else []), Random(seed).seed
        entrants = candidates_from(candidates)
        _check(study, unknown, threshold, group)
        training, validation, test = study.split((0.6, 0.2, 0.2), seed)
        known = np.sort(np.concatenate([training, validation]))
        splits = [(training, validation)] if folds is None else _folds(study, known, folds, seed)
        validation = np.concatenate([held for _, held in splits])
        tasks = [Task(own, *split, keep_model=folds is None) for own in entrants for split in splits]
        trials = run_trials(study, tasks, seed, pool, "Candidates")
        merged = {
            own.name: _merged(trials[at * len(splits) : (at + 1) * len(splits)]) for at, own in enumerate(entrants)
        }
        ranked = _ranked(entrants, merged, study.truth[validation])
        ridged = next(
            (own for own in ranked if own.kind in ("linear", "network") and not merged[own.name].failure), None
        )
        lines = learning_curves(study, splits[0], ranked[0], ridged, seed, pool) if curves else []

    best, truth = merged[ranked[0].name], study.truth[validation]
    for notice in dict.fromkeys(best.notices) if best.model else ():
        notify(notice)
    model = best.model or study.take(known).fit(ranked[0].kind, seed, ranked[0].options)
    if threshold is not None:
        model = tuned(model, truth, best.outputs, threshold)
    standings = _standings(ranked, merged, truth, metrics.scores(truth, model.training.guesses(len(truth))), baseline)
    on_validation = assess(model, study.table.take(validation), truth, best.outputs, group=None, baseline=None)
    test_table = study.table.take(test)
    with holding_notices():
        outputs = model.answers_for(test_table).outputs
    on_test = assess(model, test_table, study.truth[test], outputs, group=group, baseline=None)
    on_validation, on_test = replace(on_validation, diagnosis=standings[0].diagnosis), replace(on_test, diagnosis=None)
    return Comparison(model, standings, folds, on_validation, on_test, lines, study.positions[test])


def _check(study: TrainingData, unknown: dict[str, Any], threshold: str | float | None, group: str | None) -> None:
    """Refuse now what would otherwise fail after all the training."""
    if unknown:
        raise ValueError(f"compare has no option {next(iter(unknown))!r}. A model's own options go in its Candidate.")
    if len(study.truth) < max(_LEAST_ROWS, 3 * len(study.target.labels)):
        raise ValueError(
            f"{study.table.source} has {len(study.truth)} rows with a target, too few to split three ways. Add more."
        )
    if threshold is not None:
        parse_rule(threshold)
        study.target.require_two_classes("A threshold")
    if group:
        study.table.find(group)


def _folds(study: TrainingData, rows: np.ndarray, count: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    truth = study.truth[rows]
    held = create_folds(
        pd.Categorical(truth) if study.target.labels else truth,
        whole_number("folds", count, least=2, most=MAX_FOLDS),
        seed=seed,
    )
    return [(np.delete(rows, own), rows[own]) for own in held]


def _merged(trials: Sequence[Trial]) -> Trial:
    """One candidate's trials, a fold each, as one."""
    seconds, first = sum(trial.seconds for trial in trials), trials[0]
    if failed := next((trial for trial in trials if trial.failure), None):
        return failed._replace(seconds=seconds)
    scores = {key: float(np.mean([trial.training_scores[key] for trial in trials])) for key in first.training_scores}
    return first._replace(
        seconds=seconds, training_scores=scores, outputs=np.concatenate([trial.outputs for trial in trials])
    )


def _ranked(entrants: list[Candidate], trials: dict[str, Trial], truth: np.ndarray) -> list[Candidate]:
    ranked = sorted(
        entrants, key=lambda own: np.inf if trials[own.name].failure else metrics.cost(truth, trials[own.name].outputs)
    )
    if failure := trials[ranked[0].name].failure:
        raise ValueError(failure)
    return ranked


def _standings(
    ranked: list[Candidate],
    trials: dict[str, Trial],
    truth: np.ndarray,
    guessing: metrics.Scores,
    baseline: float | None,
) -> list[Standing]:
    errors = {
        name: metrics.error_of(metrics.scores(truth, own.outputs)) for name, own in trials.items() if not own.failure
    }
    winning_costs = metrics.row_costs(truth, trials[ranked[0].name].outputs)
    standings: list[Standing] = []
    for candidate in ranked:
        trial = trials[candidate.name]
        standing = Standing(candidate.name, candidate.kind, trial.seconds, trial.failure)
        if not trial.failure:
            best_rival = min((error for name, error in errors.items() if name != candidate.name), default=None)
            standing = replace(
                standing,
                training_cost=metrics.cost_of(trial.training_scores),
                validation_cost=metrics.cost(truth, trial.outputs),
                within_noise=bool(standings)
                and metrics.lead_is_noise(winning_costs, metrics.row_costs(truth, trial.outputs)),
                diagnosis=diagnosis_of(
                    trial.training_scores, truth, trial.outputs, guessing, best_rival if baseline is None else baseline
                ),
            )
        standings.append(standing)
    return standings
