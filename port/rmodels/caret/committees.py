"""Fits that average others: caret's `avNNet`, and ipred's bagged trees, which are caret's method "treebag"."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from port._base.errors import counted, listing
from port.r.rds import RObject
from port.rmodels import saved_fits
from port.rmodels.shared.fit import Response, RFit
from port.rmodels.shared.inputs import RInputs, expression_of
from port.rmodels.shared.matrix_inputs import plain_inputs
from port.rmodels.shared.stored import Stored
from port.tabular.model import Predictor, TableModel


@dataclass(frozen=True, eq=False)
class Committee(Predictor):
    """The mean of its members' numbers, or each class's share of their outputs or of their votes."""

    members: list[Predictor]
    by_vote: bool

    cells_at_once: ClassVar = 2**20  # each tree sets up once for each block

    def predict(self, x: np.ndarray) -> np.ndarray:
        total = np.asarray(sum(self._answer(member, x) for member in self.members))
        return total / (total.sum(axis=1, keepdims=True) if total.ndim == 2 else len(self.members))

    def _answer(self, member: Predictor, x: np.ndarray) -> np.ndarray:
        outputs = member.predict(x)
        return np.eye(outputs.shape[1])[member.choose(x, outputs)] if self.by_vote else outputs

    def check(self, width: int) -> None:
        for member in self.members:
            member.check(width)

    def describe(self, model: TableModel) -> str:
        members = counted(len(self.members), "network" if model.kind == "avNNet" else "bagged tree")
        return f"The average of {members} from R: {model.target}.\nInputs: {listing(model.encoder.columns)}."


def parts(fit: RObject) -> RFit:
    return _networks(fit) if fit.inherits("avNNet") else _trees(fit)


def _networks(fit: RObject) -> RFit:
    """For classes, each network has an output for every class, even of two."""
    members = [saved_fits.parts(member) for member in fit["model"]]
    classes = members[0].response.columns
    if "terms" in fit:
        inputs = RInputs.from_fit(fit["terms"], fit["xlevels"], fit["contrasts"], form="design")
        inputs, response = inputs.select(fit["coefnames"].strings()), Response.from_terms(fit["terms"], classes)
    else:
        inputs, response = plain_inputs(fit["names"].strings(), len(members[0].inputs.headings)), Response("", classes)
    committee = Committee([member.predictor for member in members], by_vote=False)
    return RFit("avNNet", inputs, committee, response, stored=Stored(is_network=True))


def _trees(fit: RObject) -> RFit:
    if fit["comb"].item() or any("bfct" in member for member in fit["mtrees"]):
        raise ValueError("Bagging with comb, which adds other models to the trees, is not supported. Leave it out.")
    members = [saved_fits.parts(member["btree"]) for member in fit["mtrees"]]
    first, formula = members[0], fit["call"]["formula"]
    is_written = formula.kind == "language" and formula[0].value == "~"  # the trees call every response y
    response = Response.of(expression_of(formula[1]) if is_written else None, first.response.levels)
    committee = Committee([member.predictor for member in members], by_vote=bool(response.levels))
    return replace(first, kind="bagging", predictor=committee, response=response, settings={})
