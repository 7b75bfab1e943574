"""Error analysis: where the mistakes are."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from port.columns.table import TableLike, as_table
from port.evaluation.arrays import same_rows, yes_or_no
from port.evaluation.segments import segments_of

_FOR_EACH_COLUMN = 2


@dataclass(frozen=True)
class ClassErrors:
    label: Any
    rows: int
    errors: int
    mistaken_for: Any  # the commonest wrong answer, or None


@dataclass(frozen=True)
class Slice:
    column: str
    value: str
    rows: int
    errors: int
    excess: float  # the errors beyond this slice's share of all of them


def errors_by_class(truth: Any, predicted: Any) -> list[ClassErrors]:
    """For each true class, its rows and errors; the class with the most errors first."""
    truth, predicted = same_rows(truth=truth, predicted=predicted)
    codes, labels = pd.factorize(truth, sort=True)
    wrong, found = truth != predicted, []
    for code, (label, rows) in enumerate(zip(labels.tolist(), np.bincount(codes).tolist(), strict=True)):
        answers = pd.Series(predicted[wrong & (codes == code)]).value_counts()
        found.append(ClassErrors(label, rows, int(answers.sum()), next(iter(answers.index.tolist()), None)))
    return sorted(found, key=lambda own: -own.errors)


def error_slices(
    table: TableLike, wrong: Any, columns: Mapping[str, bool | None] | None = None, most: int = 8
) -> list[Slice]:
    """The values, or ranges of values, that hold the most errors beyond their share. `wrong` marks each row.

    `columns` maps each name to look at to whether its dates, if in doubt, have the day first.
    """
    opened = as_table(table)
    wrong = yes_or_no("wrong", same_rows(wrong=wrong, table=np.arange(len(opened)))[0])
    found: list[Slice] = []
    for name, day_first in (columns or dict.fromkeys(opened.names)).items():
        codes, values = segments_of(opened.named(name), day_first)
        rows, errors = (np.bincount(own, minlength=len(values)) for own in (codes, codes[wrong]))
        excess = errors - rows * wrong.mean()
        top = np.argsort(-excess, kind="stable")[:_FOR_EACH_COLUMN].tolist()
        found += [
            Slice(name, values[at], int(rows[at]), int(errors[at]), float(excess[at])) for at in top if excess[at] >= 1
        ]
    return sorted(found, key=lambda own: -own.excess)[:most]


def worst_rows(costs: Any, wrong: Any, most: int = 10) -> np.ndarray:
    """The positions of the wrong rows with the highest costs: for a classifier, those it got most confidently wrong."""
    costs, wrong = same_rows(costs=costs, wrong=wrong)
    rows = np.flatnonzero(yes_or_no("wrong", wrong))
    return rows[np.argsort(-costs[rows], kind="stable")[:most]]
