"""Fits of `glmnet` and `cv.glmnet`, at one value of the penalty."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from port._base.errors import listing
from port._base.text import table_lines
from port.r.formatting import format_numbers
from port.r.formula.design import INTERCEPT
from port.r.rds import RObject
from port.rmodels.shared.fit import RFit
from port.rmodels.shared.links import BINOMIAL_FAMILIES, checked_link, outputs_of
from port.rmodels.shared.matrix_inputs import MatrixFormula, matrix_inputs
from port.tabular.model import Predictor, TableModel

# By a fit's first class: its family and its link.
_FAMILIES = {
    "elnet": ("gaussian", "identity"),
    "lognet": ("binomial", "logit"),
    "multnet": ("multinomial", "softmax"),
    "fishnet": ("poisson", "log"),
}


@dataclass(frozen=True, eq=False)
class Glmnet(Predictor):
    names: list[str]
    estimates: np.ndarray  # (1 + names, scores), with the intercept first
    family: str
    link: str
    s: float

    @property
    def coefficients(self) -> pd.Series | pd.DataFrame:
        """R's `coef` at `s`, with a column for each class if it is multinomial."""
        table = pd.DataFrame(self.estimates, [INTERCEPT, *self.names], copy=True)
        return table if self.link == "softmax" else table[0].rename(None)

    def attributes(self) -> tuple[str, ...]:
        return ("coefficients", "s")

    def predict(self, x: np.ndarray) -> np.ndarray:
        used = self.estimates[1:].any(axis=1)  # as in R, a gap in another column costs no prediction
        with np.errstate(all="ignore"):
            scores = x[:, used] @ self.estimates[1:][used] + self.estimates[0]
        return outputs_of(scores, self.link, self.family in BINOMIAL_FAMILIES)

    def describe(self, model: TableModel) -> str:
        kept = self.estimates.any(axis=1)
        names = np.array([INTERCEPT, *self.names])[kept].tolist()
        columns = [format_numbers(column, 4) for column in self.estimates[kept].T.tolist()]
        headings = map(str, model.classes) if self.link == "softmax" else ["coefficient"]
        return "\n".join(
            [
                f"A glmnet from R ({self.family} family, lambda {self.s:.4g}): {model.target}.",
                f"It uses {kept[1:].sum()} of its {len(self.names)} inputs.",
                *table_lines([["", *headings], *zip(names, *columns, strict=True)]),
            ]
        )


def parts(fit: RObject, s: float | str | None = None, formula: MatrixFormula | None = None) -> RFit:
    path = fit["glmnet.fit"] if fit.inherits("cv.glmnet") else fit
    if path.classes[0] == "glmnetfit":  # its family was given as an object, as for glm
        family, link = path["family"]["family"].item(), checked_link(path["family"]["link"].item())
    elif path.classes[0] in _FAMILIES:
        family, link = _FAMILIES[path.classes[0]]
    else:
        families = listing(family for family, _ in _FAMILIES.values())
        raise ValueError(f"A glmnet of class {path.classes[0]} is not supported. The families that are: {families}.")
    if path["offset"].item():
        raise ValueError("A glmnet with an offset is not supported, since the fit does not say what the offset is.")

    lambdas = path["lambda"].numbers()
    penalty = _penalty(fit, lambdas, s)
    shares = _shares(lambdas, penalty)
    slopes = list(path["beta"]) if link == "softmax" else [path["beta"]]
    intercepts = path["a0"].numbers().reshape(len(slopes), -1) @ shares
    estimates = np.vstack([intercepts, np.column_stack([_times(matrix, shares) for matrix in slopes])])
    names = slopes[0].attr("Dimnames")[0].strings()
    if names[:1] == [INTERCEPT] and not estimates[1].any():  # the column of ones that model.matrix makes
        names, estimates = names[1:], np.delete(estimates, 1, axis=0)

    classes: list[Any] = path["classnames"].strings()
    if family in BINOMIAL_FAMILIES and classes in ([], ["0", "1"]):
        classes = [0, 1]
    inputs, response = matrix_inputs(names, len(estimates) - 1, formula, classes)
    predictor = Glmnet(inputs.headings, estimates, family, link, penalty)
    return RFit("glmnet", inputs, predictor, response, {"s": penalty}, takes_missing=True)


def _penalty(fit: RObject, lambdas: np.ndarray, s: float | str | None) -> float:
    named = [name for name in ("lambda.1se", "lambda.min") if name in fit]
    if s is None and not named and len(lambdas) == 1:
        return float(lambdas[0])
    if s in named or (s is None and named):
        return float(fit[str(s or named[0])].item())
    with suppress(TypeError, ValueError):
        if s is not None and not isinstance(s, bool) and float(s) >= 0:
            return float(s)
    problem = "R predicts at each of them" if s is None else f"s is {s!r}"
    raise ValueError(
        f"The fit has penalties from {lambdas.min():.4g} to {lambdas.max():.4g}, and {problem}. "
        f"Choose one with s= (--s): {' or '.join(['a number', *map(repr, named)])}."
    )


def _shares(lambdas: np.ndarray, s: float) -> np.ndarray:
    """The weight of each fitted lambda. R interpolates between two of them, and stays at the last beyond the ends.

    It does so on a scale from 0 to 1, whose rounding shows in the predictions if the lambdas span many powers of ten.
    """
    span = lambdas[0] - lambdas[-1] or 1
    places, place = (lambdas[0] - lambdas) / span, (lambdas[0] - s) / span
    return np.array([np.interp(place, places, marks) for marks in np.eye(len(lambdas))])


def _times(matrix: RObject, vector: np.ndarray) -> np.ndarray:
    """A dgCMatrix times a vector."""
    columns = np.repeat(np.arange(len(vector)), np.diff(matrix.attr("p").integers()))
    products = matrix.attr("x").numbers() * vector[columns]
    return np.bincount(matrix.attr("i").integers(), products, minlength=matrix.attr("Dim").integers()[0])
