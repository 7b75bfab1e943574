"""A fit of e1071's `naiveBayes`."""

import math
from dataclasses import dataclass

import numpy as np

from port._base.errors import listing
from port.r.formula.vectors import Levels
from port.r.rds import RObject
from port.rmodels.shared.fit import Response, RFit
from port.rmodels.shared.inputs import RInputs
from port.rmodels.shared.links import softmax
from port.tabular.model import Predictor, TableModel

_THRESHOLD = 0.001  # R's `predict` puts this in place of a probability or a spread of 0


@dataclass(frozen=True, eq=False)
class NaiveBayes(Predictor):
    counts: np.ndarray  # (classes,)
    tables: list[np.ndarray]  # for each input: (classes, levels), or (classes, 2) with the mean and the spread
    is_numeric: list[bool]

    def predict(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            scores = np.tile(np.log(self.counts)[:, None], len(x))
            for values, table, is_numeric in zip(x.T, self.tables, self.is_numeric, strict=True):
                if is_numeric:
                    mean, spread = table[:, :1], np.where(table[:, 1:] <= 0, _THRESHOLD, table[:, 1:])
                    likelihood = np.exp(-np.square((values - mean) / spread) / 2) / (spread * math.sqrt(2 * math.pi))
                else:
                    likelihood = table[:, np.nan_to_num(values).astype(np.intp) - 1]
                likelihood[likelihood <= 0] = _THRESHOLD
                likelihood[:, np.isnan(values)] = 1  # a missing value says nothing
                scores += np.log(likelihood)
            scores[self.counts == 0] = -np.inf  # a class with no rows has no means
            return softmax(scores.T)

    def describe(self, model: TableModel) -> str:
        return f"A naive Bayes classifier from R: {model.target}.\nInputs: {listing(model.encoder.columns)}."


def parts(fit: RObject) -> RFit:
    tables = fit["tables"]
    levels: dict[str, Levels | None] = {
        name: [*table.dimnames[1]] for name, table in tables.items() if table.dimnames[1]
    }
    is_numeric = [name not in levels for name in tables.names]
    predictor = NaiveBayes(fit["apriori"].numbers(), [table.numbers() for table in tables], is_numeric)
    response = Response("", fit["apriori"].dimnames[0])
    return RFit("naiveBayes", RInputs.from_columns(tables.names, levels), predictor, response, takes_missing=True)
