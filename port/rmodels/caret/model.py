"""caret's model: its own inputs and preprocessing, in front of the final model's predictor."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from port.columns.table import Table, TableLike
from port.r.formula.design import Design
from port.r.formula.syntax import frame_name
from port.rmodels.caret.preprocess import PreProcess
from port.rmodels.inputs import RInputs, positions_of
from port.rmodels.model import Response, RFit
from port.tabular.model import Encoder, Values


@dataclass(frozen=True, eq=False)
class CaretInputs(Encoder):
    """Three stages: caret's own matrix, its preprocessing, and the design that the final model makes of the result."""

    inputs: RInputs  # any factor that it leaves whole is a column of level numbers
    step: PreProcess | None
    final: Design | None  # None if the final model takes the columns as they are
    omits_incomplete: bool  # whether a missing value spoils its whole row, even in a column that is not used

    options: ClassVar = RInputs.options

    @property
    def columns(self) -> list[str]:
        return self.inputs.columns

    @property
    def headings(self) -> list[str]:
        return (self.final or self.step or self.inputs).headings

    @property
    def design(self) -> Design:
        return self.inputs.design

    @cached_property
    def _sources(self) -> list[int]:
        """For each of the final model's variables, its column after preprocessing."""
        names = [frame_name(variable.expression) for variable in self.final.variables] if self.final else []
        return positions_of(names, (self.step or self.inputs).headings)

    def with_options(self, given: Mapping[str, Any]) -> Self:
        return replace(self, inputs=self.inputs.with_options(given))

    def open(self, table: TableLike, target: str, as_text: Collection[str], reading: Mapping[str, Any]) -> Table:
        return self.inputs.open(table, target, as_text, reading)

    def read(self, table: Table) -> Values:
        return self.inputs.read(table)

    def matrix(self, values: Values) -> np.ndarray:
        raw = self.inputs.matrix(values)
        x = self._processed(raw)
        if self.omits_incomplete:
            x[np.isnan(raw).any(axis=1)] = np.nan
        return x

    def _processed(self, x: np.ndarray) -> np.ndarray:
        if self.step:
            x = self.step.apply(x)
        if not self.final:
            return x
        values = [
            x[:, source, None] if variable.kind == "number" else np.nan_to_num(x[:, source]).astype(np.intp) - 1
            for variable, source in zip(self.final.variables, self._sources, strict=True)
        ]
        return self.final.matrix(values, len(x))

    def descriptions(self) -> dict[str, str]:
        return self.inputs.descriptions()

    def check_stored(self) -> None:
        self._processed(np.ones((1, len(self.inputs.headings))))  # which fails if the stages do not fit


def caret_fit(inputs: RInputs, step: PreProcess | None, final: RFit, response: Response, *, omits: bool) -> RFit:
    """`final`, which was fitted on the preprocessed matrix of `inputs`, as a model of the raw rows.

    `omits` says that caret drops incomplete rows, as it does with a formula unless `predict` is given
    `na.action = na.pass`. That is assumed for a fit that imputes.
    """
    assert isinstance(final.inputs, RInputs)
    design = None if final.inputs.positional else final.inputs.design
    omits_incomplete = omits and not (step and "medianImpute" in step.methods)
    encoder = CaretInputs(inputs, step, design, omits_incomplete)
    return RFit(
        "caret", encoder, final.predictor, response, final.settings, final.takes_missing and not omits_incomplete
    )
