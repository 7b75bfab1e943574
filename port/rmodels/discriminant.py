"""Fits of `lda` and `qda`, from MASS."""

from dataclasses import dataclass

import numpy as np

from port._base.errors import listing
from port.r.formatting import format_numbers
from port.r.rds import RObject
from port.rmodels.shared.fit import Response, RFit
from port.rmodels.shared.inputs import RInputs
from port.rmodels.shared.links import softmax
from port.rmodels.shared.matrix_inputs import plain_inputs
from port.tabular.model import Predictor, TableModel


@dataclass(frozen=True, eq=False)
class Discriminant(Predictor):
    """Each class is a normal distribution, which its scaling makes spherical."""

    prior: np.ndarray  # (classes,)
    means: np.ndarray  # (classes, inputs)
    scaling: np.ndarray  # (inputs, directions) for all the classes, or (classes, inputs, inputs)
    log_determinants: np.ndarray  # (classes,) of their covariances

    def predict(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return softmax(np.log(self.prior) - (self._distances(x) + self.log_determinants) / 2)

    def _distances(self, x: np.ndarray) -> np.ndarray:
        """Squared, from each row to each class, apart from a term that is the same for all classes."""
        if self.scaling.ndim == 3:
            spheres = zip(self.means, self.scaling, strict=True)
            return np.column_stack([np.square((x - mean) @ scaling).sum(axis=1) for mean, scaling in spheres])
        centre = self.prior @ self.means
        means = (self.means - centre) @ self.scaling
        return np.square(means).sum(axis=1) - 2 * ((x - centre) @ self.scaling) @ means.T

    def describe(self, model: TableModel) -> str:
        return (
            f"A {'quadratic' if self.scaling.ndim == 3 else 'linear'} discriminant from R: {model.target}.\n"
            f"Prior probabilities: {', '.join(format_numbers(self.prior.tolist(), 4))}.\n"
            f"Inputs: {listing(model.encoder.columns)}."
        )


def parts(fit: RObject) -> RFit:
    classes, names = fit["means"].dimnames  # without the classes that had no rows
    means, scaling = fit["means"].numbers(), fit["scaling"].numbers()
    if "terms" in fit:
        inputs = RInputs.from_fit(fit["terms"], fit["xlevels"], fit["contrasts"], form="design").select(names)
        response = Response.from_terms(fit["terms"], classes)
    else:
        inputs, response = plain_inputs(names, means.shape[1]), Response("", classes)
    if fit.inherits("qda"):
        predictor = Discriminant(fit["prior"].numbers(), means, np.moveaxis(scaling, 2, 0), fit["ldet"].numbers())
    else:
        predictor = Discriminant(fit["prior"].numbers(), means, scaling, np.zeros(len(classes)))
    return RFit(fit.classes[0], inputs, predictor, response)
