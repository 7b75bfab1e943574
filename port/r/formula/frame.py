"""R's `model.frame` and `model.matrix`: a formula's variables, as a training table defines them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from port._base.errors import counted, explaining_memory, listing, notify
from port.r.dummies import MAX_DUMMY_CELLS
from port.r.formatting import make_names
from port.r.formula.calls import Columns, evaluate
from port.r.formula.design import OFFSET, Design, Form, Variable, design_of
from port.r.formula.freezing import Freezer, without_factor
from port.r.formula.syntax import Expression, FormulaCall, deparse, frame_name
from port.r.formula.terms import Terms, terms_of
from port.r.formula.vectors import Vector, vector_of


@dataclass(frozen=True)
class ModelFrame:
    terms: Terms
    expressions: list[Expression]  # the variables, frozen
    vectors: list[Vector]  # their values in the rows that are kept
    rows: np.ndarray  # the positions of those rows in the table
    index: pd.Index  # the table's
    columns: Columns  # the table's, with all its rows

    @classmethod
    def of(cls, formula: str | FormulaCall, table: pd.DataFrame) -> "ModelFrame":
        """Every row of the table. `scale`, `poly` and `factor` learn from them all, as in R."""
        if not isinstance(table, pd.DataFrame):
            raise ValueError(f"The table is a {type(table).__name__}. Pass a pandas DataFrame.")
        terms, columns = terms_of(formula, list(map(str, table.columns))), columns_of(table)
        expressions = list(map(Freezer(columns).freeze, terms.variables))
        vectors = [evaluate(expression, columns) for expression in expressions]
        for variable, vector in zip(terms.variables, vectors, strict=True):
            if len(vector.values) != len(table):
                raise ValueError(f"{deparse(variable)} uses no column of the table. Leave it out of the formula.")
        return cls(terms, expressions, vectors, np.arange(len(table)), table.index, columns)

    def incomplete(self) -> np.ndarray:
        """For each row, whether any variable is missing."""
        return np.any([np.zeros(len(self.rows), bool), *(vector.missing() for vector in self.vectors)], axis=0)

    def where_missing(self, incomplete: np.ndarray) -> str:
        """Words for some rows with missing values."""
        variables = zip(self.terms.variables, self.vectors, strict=True)
        names = [frame_name(variable) for variable, vector in variables if vector.missing()[incomplete].any()]
        return (
            f"{counted(int(incomplete.sum()), 'row')} with a missing value{' in ' if names else ''}{listing(names, 5)}"
            f", the first being row {self.index[self.rows[incomplete.argmax()]]}"
        )

    def omit(self, incomplete: np.ndarray) -> "ModelFrame":
        """R's `na.omit`, with a notice."""
        if not incomplete.any():
            return self
        notify(f"Left out {self.where_missing(incomplete)}, as R does.")
        kept = np.flatnonzero(~incomplete)
        return replace(self, vectors=[vector.take(kept) for vector in self.vectors], rows=self.rows[kept])

    def drop_unused_levels(self) -> "ModelFrame":
        vectors = [vector.without_unused_levels() if vector.is_coded else vector for vector in self.vectors]
        return replace(self, vectors=vectors)

    def design(self, form: Form, contrasts: Mapping[str, str] | None = None) -> Design:
        variables = {
            position: variable_of(*parts)
            for position, parts in enumerate(zip(self.terms.variables, self.expressions, self.vectors, strict=True))
        }
        factors = [variable.name for variable in variables.values() if variable.kind != "number"]
        if strangers := [name for name in contrasts or {} if name not in factors]:
            raise ValueError(f"contrasts names {listing(strangers)}, but the formula's factors are {listing(factors)}.")
        return design_of(self.terms, variables, form, contrasts or {})

    def matrix(self, design: Design) -> np.ndarray:
        """The design's matrix for the rows that are kept."""

        def kept(name: str, optional: bool) -> Vector | None:
            vector = self.columns(name, optional)
            return None if vector is None else vector.take(self.rows)

        return matrix_of(design, self.columns if len(self.rows) == len(self.index) else kept, len(self.rows))


def variable_of(written: Expression, frozen: Expression, vector: Vector) -> Variable:
    """A variable, with the type and the levels that it has in the training rows."""
    variable = Variable(frame_name(written), deparse(written), frozen)
    if vector.kind == "logical":
        return replace(variable, kind="logical", levels=["FALSE", "TRUE"])
    if not vector.is_coded:
        return replace(variable, suffixes=vector.labels or ("",))
    levels = vector.factor().labels if vector.kind == "character" else vector.labels
    variable = replace(variable, expression=without_factor(frozen), levels=[*levels])
    return replace(variable, kind="ordered" if vector.kind == "ordered" else "factor")


def matrix_of(design: Design, columns: Columns, rows: int) -> np.ndarray:
    if rows * len(design.headings) > MAX_DUMMY_CELLS:
        raise ValueError(
            f"The design matrix would have {len(design.headings):,} columns and {rows:,} rows; the limit is "
            f"{MAX_DUMMY_CELLS:,} cells. Leave out any identifier, as in 'y ~ . - id'."
        )
    return design.matrix(design.read(columns, rows), rows)


def columns_of(table: pd.DataFrame) -> Columns:
    """A DataFrame's columns, by their names or by those that `read.csv` would give them."""
    names = list(map(str, table.columns))
    repeated = {name for name, count in Counter(names).items() if count > 1}
    cells = [series for _, series in table.items()]
    named = dict(zip(names, cells, strict=True))

    @cache
    def column(name: str, optional: bool) -> Vector | None:
        if name in repeated:
            raise ValueError(f"The table has more than one column named {name!r}. Rename one.")
        if name not in named:
            named.update(dict(zip(make_names(names), cells, strict=True)) | named)
        if name in named:
            return replace(vector_of(name, named[name]), place=lambda row: f"row {table.index[row]}")
        if optional:
            return None
        raise ValueError(f"There is no column {name!r} in the table. Its columns are {listing(names, 20)}.")

    return column


@explaining_memory
def model_matrix(formula: str, table: pd.DataFrame, *, contrasts: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """R's `model.matrix`: the design matrix of a formula, with R's column names in R's order.

    Parameters
    ----------
    formula : str
        An R formula, with or without a response. It may use `.`, `+`, `-`, `:`, `*`, `/`, `^`, `%in%`, backticks, and
        the calls I, log, log1p, log2, log10, sqrt, exp, abs, factor, as.factor, as.numeric, scale, poly, ns, bs,
        cut, relevel, ifelse, pmin, pmax and offset.
    table : pandas.DataFrame
        Text becomes a factor with its levels in R's order. A Categorical keeps its own levels, and an ordered one
        gets polynomial contrasts.
    contrasts : dict, optional
        R's `contrasts.arg`: for a factor's name, "contr.treatment", "contr.sum", "contr.poly", "contr.helmert" or
        "contr.SAS".

    Returns
    -------
    pandas.DataFrame
        Columns of float64, "(Intercept)" included, with the table's index. As in R, rows with a missing value in any
        of the formula's variables are left out; a notice says so.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"y": [1, 2, 4], "x": [1, 10, 100], "pet": ["dog", "cat", "dog"]})
    >>> model_matrix("y ~ pet * log10(x)", table)
       (Intercept)  petdog  log10(x)  petdog:log10(x)
    0          1.0     1.0       0.0              0.0
    1          1.0     0.0       1.0              0.0
    2          1.0     1.0       2.0              2.0
    """
    frame = ModelFrame.of(formula, table)
    frame = frame.omit(frame.incomplete())
    design = frame.design("design with intercept", contrasts)
    if frame.terms.offsets:
        design = design.take(range(design.headings.index(OFFSET)))
    return pd.DataFrame(frame.matrix(design), table.index[frame.rows], design.headings, copy=False)
