"""Fit each row of the grid to each resample, and score it on the rows that were held out.

The work is cut into batches by the size of the data alone, and each batch is computed on one thread, so the scores come
out the same to the last bit on any number of processes.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from port._base.errors import counted, notify
from port._base.parallel import run_tasks
from port.r.random import Random
from port.rmodels.caret import summaries
from port.rmodels.caret.control import TrainControl
from port.rmodels.nnet_package.model import class_probabilities
from port.rmodels.nnet_package.optimizer import Stopping
from port.rmodels.nnet_package.recipes import NnetRecipe, Recipe, Rows
from port.rmodels.nnet_package.stack import Problem, fit_together, outputs_together
from port.rmodels.shared.blas_threads import one_blas_thread
from port.rmodels.shared.preprocess import PreProcess

# A stack of about this many numbers shares the cost of each NumPy call, and still fits the processor's cache.
CELLS_IN_A_STACK = 800_000


@dataclass(frozen=True)
class Experiment:
    """What all the fits have in common."""

    rows: Rows
    names: list[str]
    pre_process: list[str]
    ignored: list[int]  # the columns that preprocessing leaves alone
    recipes: Sequence[Recipe]  # one for each row of the grid
    stopping: Stopping
    metrics: tuple[str, ...]
    sample_kind: str


class Resample(NamedTuple):
    number: int
    training: np.ndarray  # row positions, which a bootstrap repeats
    seeds: np.ndarray  # one for each row of the grid


class Batch(NamedTuple):
    """Some resamples, and the rows of the grid that have one size."""

    resamples: list[Resample]
    grid_rows: list[int]
    stack_size: int

    def fit_count(self) -> int:
        return len(self.resamples) * len(self.grid_rows)


class Fit(NamedTuple):
    place: tuple[int, int]  # its resample and its row of the grid
    problem: Problem
    random: Random  # past the starting weights
    held_out: Rows


Outcomes = dict[tuple[int, int], tuple[float, ...] | str]  # by place, the scores or the reason why there are none


def resampled_scores(experiment: Experiment, control: TrainControl, executor: Executor | None) -> np.ndarray:
    """The scores (resamples, grid rows, metrics). A fit that fails has NaN, as in caret."""
    resamples = [Resample(number, rows, control.seeds[number]) for number, rows in enumerate(control.index.values())]
    batches = _batches(experiment, resamples)
    outcomes: Outcomes = {}
    for of_batch in run_tasks(partial(run_batch, experiment), batches, "Fits", executor, steps_in=Batch.fit_count):
        outcomes |= of_batch
    scores = np.full((len(resamples), len(experiment.recipes), len(experiment.metrics)), np.nan)
    failures = []
    for place, outcome in sorted(outcomes.items()):
        if isinstance(outcome, str):
            failures.append(f"{list(control.index)[place[0]]}: {outcome}")
        else:
            scores[place] = outcome
    if len(failures) == len(outcomes):
        raise ValueError(f"Every fit failed, the first in {failures[0]}")
    if failures:
        notify(f"Left out {counted(len(failures), 'fit')} that failed, the first in {failures[0]}")
    return scores


def _batches(experiment: Experiment, resamples: list[Resample]) -> list[Batch]:
    """The largest networks come first, since they take longest."""
    grid_rows_by_size = defaultdict(list)
    for grid_row, recipe in enumerate(experiment.recipes):
        grid_rows_by_size[recipe.size if isinstance(recipe, NnetRecipe) else 0].append(grid_row)
    rows, inputs = experiment.rows.x.shape
    outputs = max(experiment.rows.levels, 1)
    batches = []
    for size, grid_rows in sorted(grid_rows_by_size.items(), reverse=True):
        weights = (size or outputs) * (inputs + outputs)
        stack_size = max(CELLS_IN_A_STACK // (rows * (inputs + 2 * size + 2 * outputs) + weights**2), 1)
        together = max(stack_size // len(grid_rows), 1)
        for start in range(0, len(resamples), together):
            batches.append(Batch(resamples[start : start + together], grid_rows, stack_size))
    return batches


@one_blas_thread()
def run_batch(experiment: Experiment, batch: Batch) -> Outcomes:
    outcomes: Outcomes = {}
    # Preprocessing may leave resamples with different columns.
    fits_by_architecture: dict[Any, list[Any]] = defaultdict(list)
    for resample in batch.resamples:
        try:
            fits = _fits_of(experiment, resample, batch.grid_rows)
        except ValueError as error:
            outcomes |= {(resample.number, grid_row): str(error) for grid_row in batch.grid_rows}
        else:
            fits_by_architecture[fits[0].problem.architecture] += fits
    for architecture, fits in fits_by_architecture.items():
        for start in range(0, len(fits), batch.stack_size):
            stack = fits[start : start + batch.stack_size]
            minima = fit_together([fit.problem for fit in stack], experiment.stopping)
            wts, matrices = [minimum.point for minimum in minima], [fit.held_out.x for fit in stack]
            for fit, minimum, outputs in zip(stack, minima, outputs_together(architecture, wts, matrices), strict=True):
                overflowed = not math.isfinite(minimum.value)
                outcomes[fit.place] = "The criterion overflows." if overflowed else _scores(experiment, fit, outputs)
    return outcomes


def _fits_of(experiment: Experiment, resample: Resample, grid_rows: list[int]) -> list[Fit]:
    rows = experiment.rows
    times_drawn = np.bincount(resample.training, minlength=len(rows.x))
    if times_drawn.all():
        raise ValueError("No row is held out. Use more rows, or another way of resampling.")
    x = rows.x
    if experiment.pre_process:
        drawn_x = x[resample.training]
        x = PreProcess.learn_except(drawn_x, experiment.names, experiment.pre_process, experiment.ignored).apply(x)
    # A row that is drawn several times is computed once, with that much more weight.
    drawn, weights = times_drawn > 0, rows.weights * times_drawn
    training = Rows(x[drawn], rows.y[drawn], rows.levels, weights[drawn])
    held_out = Rows(experiment.recipes[0].inputs(x[~drawn]), rows.y[~drawn], rows.levels, weights[~drawn])
    fits = []
    for grid_row in grid_rows:
        random = Random(int(resample.seeds[grid_row]), sample_kind=experiment.sample_kind)
        problem = experiment.recipes[grid_row].problem(training, random)
        fits.append(Fit((resample.number, grid_row), problem, random, held_out))
    return fits


def _scores(experiment: Experiment, fit: Fit, outputs: np.ndarray) -> tuple[float, ...]:
    truth = fit.held_out.y
    if experiment.metrics == summaries.REGRESSION:
        return summaries.regression_scores(truth, outputs[:, 0])
    probabilities = class_probabilities(outputs)
    likeliest = probabilities.argmax(axis=1) if outputs.shape[1] == 1 else summaries.max_col(outputs, fit.random)
    chosen = np.array(fit.problem.classes)[likeliest]
    if experiment.metrics == summaries.TWO_CLASSES:
        return summaries.two_class_scores(truth, chosen, probabilities[:, 0])
    return summaries.class_scores(truth, chosen, fit.held_out.levels)
