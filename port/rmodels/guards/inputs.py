"""A fit's inputs, behind the checks that need the new rows and any preProcess that was saved apart."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from port.columns.table import Table, TableLike
from port.rmodels.caret.preprocess import PreProcess
from port.rmodels.guards.digits import Doubt, levels_in
from port.rmodels.guards.prepared import needs_prepared_rows
from port.rmodels.guards.reach import Reach
from port.rmodels.guards.stored import MOST_ROWS
from port.rmodels.inputs import RInputs, columns_in, vector_in
from port.tabular.model import Encoder, Values


@dataclass(frozen=True, eq=False)
class GuardedInputs(Encoder):
    inner: Encoder
    doubts: list[Doubt]
    reach: Reach | None
    step: PreProcess | None  # which changes columns of the table before `inner` reads them

    options: ClassVar = RInputs.options

    @property
    def columns(self) -> list[str]:
        if self.step is None:
            return self.inner.columns
        return [*self.step.names, *(name for name in self.inner.columns if name not in self.step.headings)]

    @property
    def headings(self) -> list[str]:
        return self.inner.headings

    def with_options(self, given: Mapping[str, Any]) -> Self:
        inner = self.inner.with_options(given)
        return replace(self, inner=inner, doubts=[one for one in self.doubts if one.column not in given["levels"]])

    def open(self, table: TableLike, target: str, as_text: Collection[str], reading: Mapping[str, Any]) -> Table:
        return self.inner.open(table, target, [*as_text, *(doubt.column for doubt in self.doubts)], reading)

    def read(self, table: Table) -> Values:
        if self.step is not None:
            table = _pre_processed(table, self.step)
        levels = levels_in(table, self.doubts)
        inner = self.inner.with_options({"levels": levels}) if levels else self.inner
        values = inner.read(table)
        if self.reach is not None and len(table):
            sample = inner.matrix([column[:: -(-len(table) // MOST_ROWS)] for column in values])
            if how := self.reach.exceeded_by(columns_in(table, inner.columns), sample):
                raise needs_prepared_rows(f"most of these rows lie far outside all that it saw, as {how}")
        return values

    def matrix(self, values: Values) -> np.ndarray:
        return self.inner.matrix(values)

    def descriptions(self) -> dict[str, str]:
        words = self.inner.descriptions()
        return {name: words.get(name, "a number") for name in self.columns}


def _pre_processed(table: Table, step: PreProcess) -> Table:
    """The table with the step's results in place of the columns that it takes."""
    positions = table.find_all(step.names)
    results = step.apply(np.column_stack([vector_in(table, position).numbers() for position in positions]))
    frame, names = table.frame.copy(deep=False), list(table.names)
    position_of = dict(zip(step.names, positions, strict=True))
    for heading, values in zip(step.headings, results.T, strict=True):
        if heading not in position_of:
            position_of[heading] = len(names)
            names.append(heading)
        frame[position_of[heading]] = values
    return replace(table, names=names, frame=frame)
