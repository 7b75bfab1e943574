"""`compare`: choose among candidates on validation rows, and score the winner on test rows, once."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from port._base import metrics
from port._base.errors import counted, explaining_memory, notify, whole_number
from port._base.parallel import executor_for
from port.columns.table import Table, TableLike
from port.evaluation.assessment import Answered, Evaluation, assess, tuned
from port.evaluation.bias import Diagnosis, check_baseline, diagnosis_of
from port.evaluation.thresholds import parse_rule
from port.evaluation.trials import (
    Candidate,
    LearningCurve,
    Task,
    Trial,
    borne_out,
    candidates_from,
    learning_curves,
    run_trials,
)
from port.r.random import Seed, seed_number
from port.tabular.keywords import ColumnOptions, Names, ReadingOptions, SplitOptions
from port.tabular.kinds.base import kind_named
from port.tabular.model import TableModel
from port.tabular.split_plan import SplitPlan
from port.tabular.training_data import TrainingData, read_training_data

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
    """Which candidate won, and how it did. `port.report.comparison_report` puts it into words.

    Attributes
    ----------
    winner : str
        Its name.
    model : TableModel
        The winner, just as it was tested.
    standings : list of Standing
        Each candidate's costs and diagnosis, the winner first and any failures last.
    validation, test : Evaluation
        The winner on the rows that chose it, and on the rows that only it saw.
    curves : list of LearningCurve
    test_rows : ndarray
        The positions of the test rows in the table.
    split : SplitPlan
        How the rows were split, and why.
    folds : int or None

    Examples
    --------
    >>> import port
    >>> comparison = port.compare(port.load_default(), "default", candidates=["linear"], curves=False)
    >>> comparison.winner, len(comparison.test_rows)
    ('linear', 200)
    """

    model: TableModel = field(repr=False)
    standings: list[Standing]
    folds: int | None
    validation: Evaluation = field(repr=False)
    test: Evaluation = field(repr=False)
    curves: list[LearningCurve]
    test_rows: np.ndarray = field(repr=False)
    split: SplitPlan

    @property
    def winner(self) -> str:
        """The name of the candidate with the lowest validation cost."""
        return self.standings[0].name

    def to_dict(self) -> dict[str, Any]:
        """What `nnport compare --json` prints."""
        return {
            "winner": self.winner,
            "lead_within_noise": any(standing.within_noise for standing in self.standings),
            "test_cost": metrics.cost_of(self.test.scores),
            "split": asdict(self.split),
            **self.model.understood(),
            "folds": self.folds,
            "candidates": [asdict(standing) for standing in self.standings],
            "learning_curves": [asdict(curve) for curve in self.curves],
            "validation": self.validation.to_dict(),
            "test": self.test.to_dict(),
        }


@explaining_memory
def compare(
    table: TableLike,
    target: str,
    *,
    seed: Seed = 1,
    candidates: Any = None,
    folds: int | None = None,
    baseline: float | None = None,
    threshold: str | float | None = None,
    group: str | None = None,
    curves: bool = True,
    jobs: int = 1,
    executor: Executor | None = None,
    task: str | None = None,
    positive: Any = None,
    class_weight: str | Mapping[Any, float] | None = None,
    drop: Names = None,
    categorical: Names = None,
    numeric: Names = None,
    split: str = "auto",
    split_by: str | None = None,
    time: str | None = None,
    sep: str | None = None,
    dec: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    na: Names = None,
    not_na: Names = None,
    day_first: bool | None = None,
    merge_spellings: bool | None = None,
) -> Comparison:
    """Train several models on 60% of a table, choose one on 20%, and test it on the last 20%.

    Parameters
    ----------
    table : DataFrame or path
        A row for each example.
    target : str
        The column to predict.
    seed : int or port.r.Random, default 1
        It decides the split and the fits.
    candidates : list or dict, optional
        `Candidate`s and the names of usual ones, or a dictionary of `port.fit`'s options by name. The usual ones
        are each kind, "polynomial", "small network" and "deep network".
    folds : int, optional
        Cross-validate on the 80% outside the test rows, and then fit the winner to all of those.
    baseline : float, optional
        An error that is known to be reachable, for judging bias. By default it is that of the best rival.
    threshold : str or float, optional
        A rule for `choose_threshold`, which is applied to the validation rows.
    group : str, optional
        A column for whose values the test results are compared.
    curves : bool, default True
        Whether to compute learning curves.
    jobs : int, default 1
        How many models to train at once, each in a process of its own.
    executor : concurrent.futures.Executor, optional
        Where to train them instead, such as on a Dask cluster.
    task, positive, class_weight, drop, categorical, numeric : optional
        What the columns are, as in `port.fit`.
    split, split_by, time : optional
        How to split the rows, as in `port.fit`.
    sep, dec, encoding, header, na, not_na, day_first, merge_spellings : optional
        How to read the table, as in `port.fit`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import port
    >>> comparison = port.compare(port.load_default(), "default", candidates=["linear", "polynomial"], curves=False)
    >>> len(comparison.standings), comparison.test.rows
    (2, 200)
    """
    reading = ReadingOptions(sep, dec, encoding, header, na, not_na, day_first, merge_spellings)
    columns = ColumnOptions(task, positive, class_weight, drop, categorical, numeric)
    splitting = SplitOptions(split, split_by, time)
    as_text = [group] if group else []
    with executor_for(jobs, executor, preload=run_trials.__module__) as pool:
        entrants, seed = candidates_from(candidates), seed_number(seed)
        opened, positions, data = read_training_data(table, target, reading, columns, splitting, as_text)
        _check(opened, data, threshold, group, baseline)
        known, test, splits = _parts(data, folds, seed)
        tasks = [Task(candidate, *rows, keep_model=folds is None) for candidate in entrants for rows in splits]
        results = list(zip(tasks, run_trials(data, tasks, seed, pool, "Candidates"), strict=True))
        trials = {
            candidate.name: _merged([trial for task, trial in results if task.candidate is candidate])
            for candidate in entrants
        }
        validation = np.concatenate([held for _, held in splits])
        ranked = _ranked(entrants, trials, data.truth[validation])
        lines = []
        if curves:
            winning = next(result for result in results if result[0].candidate is ranked[0])
            fitted = (candidate for candidate in ranked if not trials[candidate.name].failure)
            with_penalty = next((entry for entry in fitted if "penalty" in kind_named(entry.kind).defaults), None)
            lines = learning_curves(data, winning, with_penalty, seed, pool)

    best = trials[ranked[0].name]
    if best.model:
        for notice in dict.fromkeys(best.notices):
            notify(notice)
    model = best.model or data.take(known).fit(ranked[0].kind, seed, ranked[0].options)

    def answered(rows: np.ndarray, answers: metrics.Answers) -> Answered:
        part = data.take(rows)
        return Answered(opened.take(rows), part.values_for(model), part.truth, answers, part.splitter.alike())

    validated = answered(validation, metrics.Answers.of(best.outputs))
    if threshold is not None:
        model, validated = tuned(model, validated, threshold)
    model = data.explained(model, data.take(test), tested=model)
    on_validation = assess(model, validated)
    standings = _standings(ranked, trials, validated, on_validation.guessing, baseline)
    if lines and standings[0].diagnosis:
        standings[0] = replace(standings[0], diagnosis=borne_out(standings[0].diagnosis, lines))
    on_validation = replace(on_validation, diagnosis=standings[0].diagnosis)
    on_test = replace(assess(model, answered(test, data.take(test).answers(model)), group), importance=model.importance)
    folds = None if folds is None else len(splits)
    return Comparison(model, standings, folds, on_validation, on_test, lines, positions[test], data.plan)


def _check(
    table: Table, data: TrainingData, threshold: str | float | None, group: str | None, baseline: float | None
) -> None:
    """Refuse now what would otherwise fail after all the training."""
    if len(data.truth) < max(_LEAST_ROWS, 3 * len(data.target.labels)):
        rows = counted(len(data.truth), "row")
        raise ValueError(f"{table.source} has {rows} with a target, too few to split three ways. Add more.")
    if data.splitter.units() < 3:
        column = data.plan.time or data.plan.split_by
        raise ValueError(f"Column {column!r} has only two values, too few to split three ways. Use train instead.")
    check_baseline(baseline, bool(data.target.labels))
    if threshold is not None:
        parse_rule(threshold)
        data.target.require_two_classes("A threshold")
    if group:
        table.find(group)


def _parts(
    data: TrainingData, folds: int | None, seed: int
) -> tuple[np.ndarray, np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """The rows that the choice may use, the test rows, and the training and validation rows of each trial."""
    training, validation, test = data.splitter.parts((0.6, 0.2, 0.2), seed)
    known = np.sort(np.concatenate([training, validation]))
    if folds is None:
        return known, test, [(training, validation)]
    count = whole_number("folds", folds, least=2, most=MAX_FOLDS)
    splits = data.splitter.take(known).cross_validation(count, seed)
    return known, test, [(known[inside], known[held]) for inside, held in splits]


def _merged(trials: Sequence[Trial]) -> Trial:
    """One candidate's trials, a fold each, as one."""
    seconds, first = sum(trial.seconds for trial in trials), trials[0]
    for trial in trials:
        if trial.failure:
            return trial._replace(seconds=seconds)
    scores = {key: float(np.mean([trial.training_scores[key] for trial in trials])) for key in first.training_scores}
    return first._replace(
        seconds=seconds, training_scores=scores, outputs=np.concatenate([trial.outputs for trial in trials])
    )


def _ranked(entrants: list[Candidate], trials: dict[str, Trial], truth: np.ndarray) -> list[Candidate]:
    costs = {name: np.inf if trial.failure else metrics.cost(truth, trial.outputs) for name, trial in trials.items()}
    ranked = sorted(entrants, key=lambda candidate: costs[candidate.name])
    failure = trials[ranked[0].name].failure
    if failure:
        raise ValueError(failure)
    return ranked


def _standings(
    ranked: list[Candidate], trials: dict[str, Trial], rows: Answered, guessing: metrics.Scores, baseline: float | None
) -> list[Standing]:
    truth = rows.truth
    errors = {
        name: metrics.error_of(metrics.scores(truth, metrics.Answers.of(trial.outputs)))
        for name, trial in trials.items()
        if not trial.failure
    }
    winning_costs = metrics.row_costs(truth, trials[ranked[0].name].outputs)
    standings = []
    for candidate in ranked:
        trial = trials[candidate.name]
        standing = Standing(candidate.name, candidate.kind, trial.seconds, trial.failure)
        if not trial.failure:
            best_rival = min((error for name, error in errors.items() if name != candidate.name), default=None)
            reachable = best_rival if baseline is None else baseline
            close = metrics.lead_is_noise(winning_costs, metrics.row_costs(truth, trial.outputs), groups=rows.alike)
            standing = replace(
                standing,
                training_cost=metrics.cost_of(trial.training_scores),
                validation_cost=metrics.cost(truth, trial.outputs),
                within_noise=close and candidate is not ranked[0],
                diagnosis=diagnosis_of(
                    candidate.kind.lower(), trial.training_scores, truth, trial.outputs, guessing, reachable
                ),
            )
        standings.append(standing)
    return standings
