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
    """Count the errors for each true class.

    Parameters
    ----------
    truth, predicted : array-like
        A label for each row.

    Returns
    -------
    list of ClassErrors
        The class with the most errors comes first.

    Examples
    --------
    >>> from port.evaluation import errors_by_class
    >>> errors_by_class(["cat", "cat", "dog"], ["dog", "cat", "dog"])[0]
    ClassErrors(label='cat', rows=2, errors=1, mistaken_for='dog')
    """
    truth, predicted = same_rows(truth=truth, predicted=predicted)
    codes, labels = pd.factorize(truth, sort=True)
    wrong, classes = truth != predicted, []
    for code, (label, rows) in enumerate(zip(labels.tolist(), np.bincount(codes).tolist(), strict=True)):
        answers = pd.Series(predicted[wrong & (codes == code)]).value_counts()
        classes.append(ClassErrors(label, rows, int(answers.sum()), next(iter(answers.index.tolist()), None)))
    return sorted(classes, key=lambda entry: -entry.errors)


def error_slices(
    table: TableLike, wrong: Any, columns: Mapping[str, bool | None] | None = None, most: int = 8
) -> list[Slice]:
    """Find the values, or ranges of values, that hold the most errors beyond their share.

    Parameters
    ----------
    table : DataFrame or path
    wrong : array-like of bool
        Which rows are errors.
    columns : dict, optional
        The columns to look at, by default all. Each maps to whether its dates have the day first, or to None.
    most : int, default 8
        How many slices to give.

    Returns
    -------
    list of Slice

    Examples
    --------
    >>> import pandas as pd
    >>> from port.evaluation import error_slices
    >>> error_slices(pd.DataFrame({"shop": ["a", "a", "b", "b"]}), [False, False, True, True])
    [Slice(column='shop', value='b', rows=2, errors=2, excess=1.0)]
    """
    opened = as_table(table)
    wrong = yes_or_no("wrong", same_rows(wrong=wrong, table=np.arange(len(opened)))[0])
    slices: list[Slice] = []
    for name, day_first in (dict.fromkeys(opened.names) if columns is None else columns).items():
        codes, values = segments_of(opened.named(name), day_first)
        rows, errors = (np.bincount(counted, minlength=len(values)) for counted in (codes, codes[wrong]))
        excess = errors - rows * wrong.mean()
        top = np.argsort(-excess, kind="stable")[:_FOR_EACH_COLUMN].tolist()
        slices += [
            Slice(name, values[at], int(rows[at]), int(errors[at]), float(excess[at])) for at in top if excess[at] >= 1
        ]
    return sorted(slices, key=lambda entry: -entry.excess)[:most]


def worst_rows(costs: Any, wrong: Any, most: int = 10) -> np.ndarray:
    """Find the wrong rows with the highest costs: for a classifier, its most confident mistakes.

    Parameters
    ----------
    costs : array-like
        Each row's cost, such as its log loss or squared error.
    wrong : array-like of bool
        Which rows are errors.
    most : int, default 10
        How many rows to give.

    Returns
    -------
    ndarray
        Their positions, the worst first.

    Examples
    --------
    >>> from port.evaluation import worst_rows
    >>> worst_rows([0.9, 0.1, 2.5], [True, False, True])
    array([2, 0])
    """
    costs, wrong = same_rows(costs=costs, wrong=wrong)
    rows = np.flatnonzero(yes_or_no("wrong", wrong))
    return rows[np.argsort(-costs[rows], kind="stable")[:most]]
