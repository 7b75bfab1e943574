"""R's contrasts: the columns that stand for a factor."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from port._base.errors import listing
from port.r.formula.polynomials import learn_recurrence, orthogonal_polynomials
from port.r.formula.vectors import Levels

# R's own contr.poly loses digits as the levels grow: 2e-11 at 20 levels, and all of them at 25.
MAX_POLYNOMIAL_LEVELS = 20


class Contrast(NamedTuple):
    """The ends of the columns' names, and a matrix (levels, columns) or else the levels that get a dummy."""

    suffixes: list[str]
    matrix: np.ndarray | None = None
    dummies: range = range(0)


def dummies_for(levels: Levels, chosen: range) -> Contrast:
    return Contrast(["NA" if levels[position] is None else str(levels[position]) for position in chosen], None, chosen)


def from_matrix(matrix: np.ndarray, names: list[str] | None = None) -> Contrast:
    return Contrast(names or [str(column + 1) for column in range(matrix.shape[1])], matrix)


def _sum(levels: Levels) -> Contrast:
    return from_matrix(np.vstack([np.eye(len(levels) - 1), np.full(len(levels) - 1, -1.0)]))


def _helmert(levels: Levels) -> Contrast:
    row, column = np.indices((len(levels), len(levels) - 1))
    return from_matrix(np.select([row <= column, row == column + 1], [-1.0, row]))


def _polynomial(levels: Levels) -> Contrast:
    if len(levels) > MAX_POLYNOMIAL_LEVELS:
        raise ValueError(
            f"contr.poly is supported for up to {MAX_POLYNOMIAL_LEVELS} levels, beyond which R's own is inexact, and "
            f"an ordered factor has {len(levels)}: {listing(levels, 3)}. Make it a number or an unordered factor."
        )
    scores = np.arange(1.0, len(levels) + 1)
    names = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, len(levels)))][: len(levels) - 1]
    return Contrast(names, orthogonal_polynomials(scores, *learn_recurrence(scores, len(levels) - 1)))


_BY_NAME: dict[str, Callable[[Levels], Contrast]] = {
    "contr.treatment": lambda levels: dummies_for(levels, range(1, len(levels))),
    "contr.SAS": lambda levels: dummies_for(levels, range(len(levels) - 1)),
    "contr.sum": _sum,
    "contr.helmert": _helmert,
    "contr.poly": _polynomial,
}


def named_contrast(name: str, levels: Levels) -> Contrast:
    if name not in _BY_NAME:
        raise ValueError(f"The contrast {name!r} is not supported. Those that are: {listing(_BY_NAME)}.")
    return _BY_NAME[name](levels)
