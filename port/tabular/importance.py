"""Which columns matter: permutation importance, and the columns that decide the target alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from port._base import metrics
from port.columns.typed import TypedColumn
from port.tabular.split_evidence import neighbours, sample_of, unlikeness
from port.tabular.training_record import Importance

MOST_COLUMNS = 100  # that are shuffled
PREDICTIONS = 12_000  # of single rows, over all the columns and shuffles
MOST_ROWS = 1_000
_LEAST_ROWS = 30
_MOST_SHUFFLES = 5
_MOST_CELLS = 3_000_000  # in all those rows, so that a wide table takes no longer
_ROWS_FOR_ONE_COLUMN = (500, 3_000)  # the least and the most
_CELLS_FOR_ALL_COLUMNS = 200_000
_MOSTLY_TIED = 0.8  # of the pairs of neighbours
_DECIDES = 0.03  # rows that are neighbours in the column differ this little in the target, beside random pairs


def permutation_importance(
    columns: dict[str, Any],
    truth: np.ndarray,
    outputs_for: Callable[[list[Any]], np.ndarray],
    shuffled: Sequence[str],
    predictions: int = PREDICTIONS,
    pools: Mapping[str, np.ndarray] | None = None,
) -> list[Importance]:
    """The importance of each of the `shuffled` columns, the highest first, at the price of about `predictions` rows.

    `columns` maps each input to an array, and `outputs_for` predicts from arrays like those, in the same order.
    A column in `pools` draws its shuffled values from there, and not from these rows.
    """
    if len(truth) < 2 or not shuffled:
        return []
    predictions = min(predictions, max(_MOST_CELLS // len(columns), _LEAST_ROWS * len(shuffled)))
    rows = sample_of(np.arange(len(truth)), min(predictions // len(shuffled), MOST_ROWS))
    shuffles = min(max(predictions // (len(shuffled) * len(rows)), 1), _MOST_SHUFFLES, len(rows) - 1)
    # The rows are in a random order, so each takes its value from the next row, or from the one after that.
    donors = np.concatenate([np.roll(rows, step + 1) for step in range(shuffles)])
    takers = np.tile(rows, shuffles)
    outputs = outputs_for([values.take(rows) for values in columns.values()])
    before = metrics.row_costs(truth[rows], outputs)

    unchanged = np.tile(takers, len(shuffled))
    mixed = [
        values.take(np.concatenate([donors if name == column else takers for name in shuffled]))
        for column, values in columns.items()
    ]
    for name, pool in (pools or {}).items():
        of_column = np.repeat(np.array(shuffled) == name, len(takers))
        mixed[list(columns).index(name)][of_column] = np.random.default_rng(0).choice(pool, of_column.sum())
    costs = metrics.row_costs(truth[unchanged], outputs_for(mixed)).reshape(len(shuffled), shuffles, len(rows))
    # A model from R may have no prediction for a row that was handed a gap.
    after = np.where(np.isnan(costs), before, costs).mean(axis=1)
    importances = [_rise(name, before, cost, outputs.ndim == 1) for name, cost in zip(shuffled, after, strict=True)]
    return sorted(importances, key=lambda importance: -importance.cost_increase)


def _rise(column: str, before: np.ndarray, after: np.ndarray, squared: bool) -> Importance:
    # The difference of two roots is the difference of their squares, over their sum.
    divisor = float(np.sqrt(after.mean()) + np.sqrt(before.mean())) if squared else 1.0
    rises = np.where(np.isclose(after, before, rtol=1e-9, atol=0), 0, after - before) / (divisor or 1.0)
    return Importance(column, float(rises.mean()), metrics.standard_error(rises))


def unexplained_by_each(
    inputs: list[TypedColumn], truth: np.ndarray, classes: bool, rows: np.ndarray
) -> dict[str, float]:
    """For each column, the share of the target's variation among `rows` that it alone leaves unexplained."""
    sample = sample_of(rows, int(np.clip(_CELLS_FOR_ALL_COLUMNS // len(inputs), *_ROWS_FOR_ONE_COLUMN)))
    targets, shares = truth[sample], {}
    for column in inputs:
        values = np.nan_to_num(column.values[sample], nan=np.inf)  # a gap can give the target away too
        first, second = neighbours(values, equal=False)
        tied = values[first] == values[second]
        share = unlikeness(targets, first, second, classes=classes)
        if tied.mean() > _MOSTLY_TIED:  # the column is a set of codes, and the steps between them say nothing
            share = min(share, unlikeness(targets, first[tied], second[tied], classes=classes))
        shares[column.name] = share
    return shares


def deciding(unexplained: dict[str, float]) -> list[str]:
    """The columns that decide the target alone."""
    return [name for name, share in unexplained.items() if share <= _DECIDES]
