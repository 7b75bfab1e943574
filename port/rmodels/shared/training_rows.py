"""The rows that an R model is trained on, from a formula and a table, or from x and y."""

import os
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from port._base.errors import counted, listing
from port.r.formula.design import Form
from port.r.formula.frame import ModelFrame, columns_of, matrix_of
from port.r.formula.syntax import FormulaCall
from port.r.formula.vectors import Vector, vector_of
from port.r.rds import is_r_file, read_data_frame
from port.r.read import read_csv
from port.rmodels.shared.fit import Response
from port.rmodels.shared.inputs import RInputs

# What becomes of rows with a missing value, as in R. With "pass" they are kept, unless the response is missing.
NaAction = Literal["omit", "fail", "pass"]


@dataclass(frozen=True)
class TrainingRows:
    inputs: RInputs
    x: np.ndarray  # float64 (rows, headings)
    response: Response
    y: np.ndarray  # a factor's codes from 0; numbers (rows,); or several numbers (rows, columns)
    weights: np.ndarray | None
    rows: np.ndarray  # their positions in the table


def training_table(table: Any) -> pd.DataFrame:
    """A DataFrame as it is, or a file as `read.csv` or `readRDS` would give it."""
    if isinstance(table, str | os.PathLike):
        return read_data_frame(table) if is_r_file(table) else read_csv(table)
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"The table is a {type(table).__name__}. Pass a pandas DataFrame, or the path of a CSV file.")
    return table


def from_formula(
    formula: str | FormulaCall,
    table: Any,
    *,
    form: Form = "design",
    weights: Any = None,
    drop_unused_levels: bool = False,
    classes: bool = False,
    na_action: NaAction = "omit",
) -> TrainingRows:
    """The model frame's rows. `weights` has one for each row of the table, or is the name of a column.

    With `classes`, a response of numbers or logical values becomes a factor.
    """
    table = training_table(table)
    frame = ModelFrame.of(formula, table)
    if frame.terms.response is None:
        raise ValueError("The formula has no response. Name one before the ~, as in 'y ~ x'.")
    if isinstance(weights, str) and weights in table.columns:
        weights = table[weights]
    weights = _weights(weights, len(table))
    incomplete = frame.vectors[0].missing() if na_action == "pass" else frame.incomplete()
    if weights is not None:
        incomplete |= np.isnan(weights)
    if na_action == "fail" and incomplete.any():
        raise ValueError(f"The table has {frame.where_missing(incomplete)}. Drop those rows, or fill them in.")
    frame = frame.omit(incomplete)
    if not len(frame.rows):
        raise ValueError("No complete row is left to train on. Leave out the columns that are mostly missing.")
    if drop_unused_levels:
        frame = frame.drop_unused_levels()
    design = frame.design(form)
    levels, columns, y = _response_parts(frame.vectors[0], classes)
    response = Response.of(frame.expressions[0], levels, columns)
    kept_weights = None if weights is None else weights[frame.rows]
    return _finite(TrainingRows(RInputs(design), frame.matrix(design), response, y, kept_weights, frame.rows))


def from_xy(
    x: Any, y: Any, *, weights: Any = None, classes: bool = False, na_action: NaAction = "fail", dummies: bool = False
) -> TrainingRows:
    """Columns of numbers, and a response. Missing values are refused, but with "pass", those of `x` are kept.

    With `dummies`, the factors, text and logical values in `x` get the columns that a formula would give them.
    """
    if np.ndim(x) not in (1, 2):
        raise ValueError("x is not a table. Pass a DataFrame or a matrix with a row for each example, or a formula.")
    table = pd.DataFrame(x)
    is_named = not isinstance(table.columns, pd.RangeIndex) and table.columns.is_unique and "" not in table.columns
    inputs = RInputs.from_columns(list(map(str, table.columns))) if is_named else RInputs.by_position(table.shape[1])
    table = table.set_axis(inputs.headings, axis=1)
    if dummies and len(table.select_dtypes("number").columns) < table.shape[1]:
        inputs = replace(inputs, design=ModelFrame.of("~ .", table).design("design"))
    matrix = matrix_of(inputs.design, columns_of(table), len(table))
    vector = _response_vector(y)
    if len(vector.values) != len(matrix) or not len(matrix):
        raise ValueError(f"x has {counted(len(matrix), 'row')} and y has {len(vector.values):,}. Pass one y for each.")
    weights = _weights(weights, len(matrix))
    gaps = {"y": vector.missing()}
    if na_action != "pass":
        gaps["x"] = np.isnan(matrix).any(axis=1)
    if weights is not None:
        gaps["weights"] = np.isnan(weights)
    for name, missing in gaps.items():
        if missing.any():
            raise ValueError(
                f"{name} has a missing value in {counted(int(missing.sum()), 'row')}, the first being row "
                f"{table.index[int(missing.argmax())]}. Drop those rows, or fill them in."
            )
    levels, columns, values = _response_parts(vector, classes)
    response = Response(vector.name, levels, columns)
    return _finite(TrainingRows(inputs, matrix, response, values, weights, np.arange(len(matrix))))


def _response_vector(y: Any) -> Vector:
    if np.ndim(y) != 2 or np.shape(y)[1] == 1:
        name = y.columns[0] if isinstance(y, pd.DataFrame) else getattr(y, "name", None)
        return replace(vector_of("y", y), name="" if name is None else str(name))
    table = pd.DataFrame(y)
    values = np.column_stack([vector_of(str(name), column).numbers() for name, column in table.items()])
    if isinstance(table.columns, pd.RangeIndex):
        return Vector("", "double", values, [""] * table.shape[1])
    return Vector(str(table.columns[0]), "double", values, list(map(str, table.columns)))


def _response_parts(vector: Vector, classes: bool) -> tuple[list[str], list[str], np.ndarray]:
    """The levels, the names of several outputs, and the values."""
    if vector.is_coded or (classes and vector.values.ndim == 1):
        factor = vector if vector.kind in ("factor", "ordered") else vector.factor()
        return list(factor.labels), [], factor.values.astype(np.intp)
    if vector.values.ndim == 2 and vector.values.shape[1] > 1:
        return [], [name or str(number + 1) for number, name in enumerate(vector.labels)], vector.values
    return [], [], vector.values.ravel()


def _weights(weights: Any, rows: int) -> np.ndarray | None:
    if weights is None:
        return None
    values = vector_of("weights", weights).numbers()
    if len(values) != rows or (values < 0).any() or np.isinf(values).any():
        raise ValueError(f"weights needs a finite number, 0 or more, for each of the table's {counted(rows, 'row')}.")
    return values


def _finite(training: TrainingRows) -> TrainingRows:
    names = [name for name, bad in zip(training.inputs.headings, np.isinf(training.x).any(axis=0), strict=True) if bad]
    if np.isinf(training.y).any():
        names.append(training.response.name or "y")
    if names:
        raise ValueError(f"There are infinite values in {listing(names)}. Drop those rows, or change the formula.")
    return training
