"""A fit is refused if its file shows that nnport would not give R's own values for the training rows."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from port._base.errors import holding_notices
from port.r.formula import calls
from port.r.formula.design import Variable
from port.r.formula.frame import columns_of
from port.r.formula.freezing import Freezer
from port.r.formula.syntax import FormulaCall, Name, names_in, walk
from port.r.rds import RObject
from port.rmodels.shared.fit import RFit
from port.rmodels.shared.inputs import expressions
from port.rmodels.shared.stored import is_numeric, row_count, taken

# A share of the largest value. R's own fitted values lose many digits where columns are nearly collinear.
_TOLERANCE = 1e-5
_NOISE = 1e-8  # what rounding leaves of a fitted value of 0
_NEVER_NEGATIVE = ("sqrt", "abs", "exp")
_REMEDY = "Compute it as a column of the table, and fit the model on that column."


def check_definitions(terms: RObject, workspace: Mapping[str, RObject]) -> None:
    """Refuse a formula that uses a name which the script gave a meaning of its own, as nnport would take R's."""
    if "variables" not in terms.attributes:
        return
    defined = {**workspace, **terms.attr(".Environment").variables()}
    for part in (part for variable in expressions(terms, "variables") for part in walk(variable)):
        if isinstance(part, FormulaCall) and part.function in (*calls.PARAMETERS, *calls.OPERATORS):
            if part.function in defined and defined[part.function].classes == ["function"]:
                raise ValueError(f"The formula calls the script's own {part.function}(), and no R is run. {_REMEDY}")
        elif part == Name("pi") and "pi" in defined and len(defined["pi"]) == 1:
            raise ValueError(f"The formula uses the script's own value of pi. {_REMEDY}")


def check_stored_values(fit: RFit) -> None:
    """Compute some training rows again: each variable from the raw columns, and then the fitted values."""
    stored = fit.stored
    rows, data_rows = stored.sample()
    if not len(rows):
        return
    raw = {}
    for name in {*fit.design.columns, *names_in(fit.response.expression)}:
        if data_rows is not None and name in stored.data_columns:
            raw[name] = taken(stored.data_columns[name], data_rows)
        elif name in stored.frame_columns:
            raw[name] = taken(stored.frame_columns[name], rows)
    table = pd.DataFrame({name: cells for name, cells in raw.items() if cells.ndim == 1}, range(len(rows)))
    for variable in _computed_variables(fit):
        _check_variable(variable, _stored_values(fit, variable, rows), table)

    outputs = _outputs(fit, rows, table)
    if outputs is None or row_count(stored.fitted) <= rows[-1]:
        return
    expected = np.reshape(taken(stored.fitted, rows), (len(rows), -1))
    # Of two classes, R keeps the probability of the second alone.
    check_fitted_values(outputs.reshape(len(rows), -1)[:, -expected.shape[1] :], expected)


def check_fitted_values(ours: np.ndarray, expected: np.ndarray) -> None:
    if difference := difference_in(ours, expected):
        raise ValueError(
            f"nnport does not reproduce the fit's own fitted values: {difference}. It may use a function, a link or "
            "contrasts that the script defined, or have been changed since it was fitted. Fit it again with R's own, "
            "or if you changed it on purpose, set its fitted values to NULL before you save it."
        )


def _computed_variables(fit: RFit) -> Iterator[Variable]:
    yield from (variable for variable in fit.design.variables if isinstance(variable.expression, FormulaCall))
    if fit.response.expression is not None and not fit.response.levels and not fit.response.columns:
        with suppress(ValueError):  # a response that nnport cannot compute does not keep the fit from predicting
            name = next(iter(fit.stored.frame_columns), "")
            yield Variable(name, name, Freezer().freeze(fit.response.expression))


def _stored_values(fit: RFit, variable: Variable, rows: np.ndarray) -> np.ndarray | None:
    """What `variable.read` should give, if the model frame has it."""
    column = fit.stored.frame_columns.get(variable.name)
    if column is None:
        return None
    if variable.kind == "number":
        is_number = is_numeric(column) or column.kind == "logical"
        return np.reshape(column.numbers()[rows], (len(rows), -1)) if is_number else None
    if variable.kind == "logical":
        return np.nan_to_num(taken(column, rows), nan=-1).astype(np.intp)
    position_of = {level: position for position, level in enumerate(variable.levels or ())}
    return np.array([position_of.get(None if pd.isna(cell) else cell, -1) for cell in taken(column, rows)])


def _check_variable(variable: Variable, expected: np.ndarray | None, table: pd.DataFrame) -> None:
    if expected is None:
        return
    difference = ""
    if isinstance(variable.expression, FormulaCall) and variable.expression.function in _NEVER_NEGATIVE:
        difference = "the file has negative ones" if (expected < 0).any() else ""
    with suppress(ValueError):  # the file lacks a raw column, or its levels
        difference = difference_in(variable.read(columns_of(table), len(table)), expected)
    if difference:
        raise ValueError(
            f"nnport does not reproduce the fit's own values of {variable.name}: {difference}. The script may have "
            f"defined a function of that name, or a column may have had a special type. {_REMEDY}"
        )


def _outputs(fit: RFit, rows: np.ndarray, table: pd.DataFrame) -> np.ndarray | None:
    """nnport's outputs from the model frame, or else from the raw rows. None if the file lacks what they need."""
    model = fit.model()
    values = [_stored_values(fit, variable, rows) for variable in fit.design.variables]
    if known := [value for value in values if value is not None]:
        is_whole = len(known) == len(values)
        return model.predictor.predict(fit.design.matrix(known, len(rows))) if is_whole else None
    with suppress(ValueError), holding_notices():
        return model.answers_for(model.open(table)).outputs
    return None


def difference_in(ours: np.ndarray, expected: np.ndarray) -> str:
    """Words for the first number that differs, or none. What nnport leaves missing is no wrong number."""
    if ours.shape != expected.shape:
        return ""
    known = np.isfinite(expected) & ~np.isnan(ours)
    ours, expected = ours[known], expected[known]
    differs = np.abs(ours - expected) > _NOISE + _TOLERANCE * np.abs(expected).max(initial=0)
    return f"it gives {ours[differs][0]:.7g} where R has {expected[differs][0]:.7g}" if differs.any() else ""
