"""Sparse matrices: the dgCMatrix of R's Matrix package, and SciPy's."""

from typing import Any

import numpy as np

from port._base.errors import require
from port.r.rds import RObject

_MOST_DENSE_CELLS = 10_000_000


def to_scipy(matrix: RObject) -> Any:
    sparse = require("scipy.sparse", "sklearn")
    parts = matrix.attr("x").numbers(), matrix.attr("i").integers(), matrix.attr("p").integers()
    return sparse.csc_array(parts, tuple(matrix.attr("Dim").integers()))


def cells_of_r(matrix: RObject) -> Any:
    rows, columns = matrix.attr("Dim").integers().tolist()
    in_column = np.repeat(np.arange(columns), np.diff(matrix.attr("p").integers()))
    return _cells((rows, columns), matrix.attr("i").integers(), in_column, matrix.attr("x").numbers())


def cells_of_scipy(matrix: Any) -> Any:
    by_column = matrix.tocsc(copy=True)
    by_column.sum_duplicates()
    entries = by_column.tocoo()
    return _cells(matrix.shape, entries.row, entries.col, entries.data)


def _cells(shape: tuple[int, int], rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> Any:
    """A small matrix in full, so that it also agrees with a dense one. Of a large one, the cells that are not zero."""
    if shape[0] * shape[1] <= _MOST_DENSE_CELLS:
        dense = np.zeros(shape)
        dense[rows, columns] = values
        return dense
    kept = values != 0
    return {"dim": shape, "i": rows[kept] + 1, "j": columns[kept] + 1, "x": values[kept]}
