"""Fits of `lm` and `glm`."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from port._base.errors import notify
from port._base.text import table_lines
from port.r.formatting import format_numbers
from port.r.formula.design import OFFSET
from port.r.formula.freezing import Freezer, without_factor
from port.r.formula.syntax import Expression, FormulaCall
from port.r.formula.vectors import vector_of
from port.r.rds import NULL, RObject, to_python
from port.rmodels.shared.fit import Response, RFit
from port.rmodels.shared.inputs import RInputs, expression_of, positions_of, response_expression
from port.rmodels.shared.links import BINOMIAL_FAMILIES, INVERSE_LINKS, checked_link
from port.rmodels.shared.stored import Stored
from port.tabular.model import Predictor, TableModel


@dataclass(frozen=True, eq=False)
class LinearPredictor(Predictor):
    """Its matrix has a column for each coefficient that is not aliased, and then any offset."""

    names: list[str]
    estimates: np.ndarray  # (names,), or (names, responses) for several; NaN where aliased
    has_offset: bool
    family: str  # empty for lm
    link: str

    @property
    def coefficients(self) -> pd.Series | pd.DataFrame:
        """R's `coef`."""
        return (pd.Series if self.estimates.ndim == 1 else pd.DataFrame)(self.estimates, self.names, copy=True)

    def attributes(self) -> tuple[str, ...]:
        return ("coefficients",)

    def predict(self, x: np.ndarray) -> np.ndarray:
        weights = self.estimates[_estimated(self.estimates)]
        if self.has_offset:
            weights = np.concatenate([weights, np.ones((1, *weights.shape[1:]))])
        with np.errstate(all="ignore"):
            mean = INVERSE_LINKS[self.link](x @ weights)
        return np.column_stack([1 - mean, mean]) if self.family in BINOMIAL_FAMILIES else mean

    def describe(self, model: TableModel) -> str:
        what = f"A glm from R ({self.family} family, {self.link} link)" if self.family else "An lm from R"
        columns = [
            format_numbers([None if math.isnan(value) else value for value in column], 4)
            for column in np.atleast_2d(self.estimates.T).tolist()
        ]
        rows = [["", *(model.target.outputs or ["coefficient"])], *zip(self.names, *columns, strict=True)]
        return "\n".join([f"{what}: {model.target}.", *table_lines(rows)])


def _estimated(estimates: np.ndarray) -> np.ndarray:
    """For each coefficient, whether it has a value. R's `predict` leaves out the others, which are aliased."""
    return ~np.isnan(estimates if estimates.ndim == 1 else estimates[:, 0])


def parts(fit: RObject) -> RFit:
    family, link = fit["family"]["family"].item() or "", checked_link(fit["family"]["link"].item() or "identity")
    if fit.inherits("glm") and not family:
        raise ValueError("The glm has lost its $family. Save the fit with it.")
    design = RInputs.from_fit(fit["terms"], fit["xlevels"], fit["contrasts"], form="design with intercept").design
    if not fit["call"]["offset"].is_null:
        design = design.with_offset(Freezer().freeze(expression_of(fit["call"]["offset"])))
    has_offset = design.headings[-1:] == [OFFSET]
    if not fit["offset"].is_null and not has_offset:
        raise ValueError("The fit has an offset, but has lost the $call that says what it is. Save the fit with it.")

    coefficients = fit["coefficients"]
    names, outputs = coefficients.dimnames if coefficients.dim else (coefficients.names, [])
    estimates = coefficients.numbers()
    positions = np.array(positions_of(names, design.headings[:-1] if has_offset else design.headings), int)
    used = positions[_estimated(estimates)].tolist()
    if has_offset:
        used.append(len(design.headings) - 1)

    if family in BINOMIAL_FAMILIES:
        response = _binomial_response(fit)
    elif estimates.ndim == 2:
        outputs = outputs or [""] * estimates.shape[1]
        response = Response.from_terms(fit["terms"], (), [name or str(at + 1) for at, name in enumerate(outputs)])
    else:
        response = Response.from_terms(fit["terms"])
    predictor = LinearPredictor(names, estimates, has_offset, family, link)
    is_traceable = len(fit["model"]) or fit["call"]["subset"].is_null  # from each fitted value to its row of the data
    stored = Stored(fit["data"], fit["model"], fit["fitted.values"] if is_traceable else NULL, fit["offset"])
    return RFit("glm" if family else "lm", RInputs(design.take(used)), predictor, response, {}, True, stored)


def _binomial_response(fit: RObject) -> Response:
    """Failure and success, under the names that the training table had for them."""
    expression = response_expression(fit["terms"])
    data_class = fit["terms"].attr("dataClasses").strings()[0]
    if data_class == "logical":
        return Response.of(expression, [False, True])
    if data_class not in ("factor", "ordered"):
        return Response.of(expression, [0, 1])
    levels = _response_levels(fit, expression)
    if len(levels) == 2:
        return Response.of(expression, levels)
    if len(levels) < 2:
        notify("The glm was saved without its $model, which names its classes. They are called 0 and 1 here.")
        return Response.of(expression, [0, 1])
    # R takes the first level as failure and all the others as success.
    labels = [levels[0], f"not {levels[0]}"]
    is_success = FormulaCall.of("!=", without_factor(expression), levels[0])
    return Response.of(
        FormulaCall.of(
            "factor", is_success, levels=FormulaCall.of("c", False, True), labels=FormulaCall.of("c", *labels)
        ),
        labels,
    )


def _response_levels(fit: RObject, expression: Expression) -> list[Any]:
    if len(fit["model"]):
        return fit["model"][0].attr("levels").strings()
    if len(fit["obsLevels"]):  # caret's, which stay when it trims the fit
        return fit["obsLevels"].strings()
    response = Response.of(expression)
    column = fit["data"][response.name]
    if response.expression is not None or len(column) < 2:
        return []
    levels = vector_of(response.name, to_python(column)).factor().labels
    return list(levels) if len(levels) == 2 else []  # of more, the fit may have used any part
