"""The target of a model from R, whose classes are matched letter for letter, apart from spaces around them."""

from dataclasses import dataclass, field

import numpy as np

from port._base.errors import listing
from port.columns.levels import distinct_cells
from port.columns.table import Table
from port.r.factor import label
from port.tabular.inputs.target import Target


@dataclass(frozen=True)
class ExactTarget(Target):
    """Its labels are in R's level order. With several numeric outputs, `name` is the one that is evaluated."""

    output_names: list[str] = field(default_factory=list)

    @property
    def outputs(self) -> list[str]:
        return self.output_names

    def truth_in(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        if not self.labels:
            return super().truth_in(table)
        column = table.named(self.name)
        cells = distinct_cells(column)
        position_of = dict.fromkeys(("", "NA", *column.spelling.na), -1)
        position_of |= {label(level): position for position, level in enumerate(self.labels)}
        if self.labels == [0, 1]:  # R predicts a logical response as numbers
            position_of |= {"FALSE": 0, "TRUE": 1}
        spellings = [label(cell) for cell in cells.levels]
        unpadded = {spelling.strip(): spelling for spelling in position_of}
        if len(unpadded) == len(position_of):  # no two labels differ only in spaces
            spellings = [unpadded.get(spelling.strip(), spelling) for spelling in spellings]
        unseen = [spelling for spelling in spellings if spelling not in position_of]
        if unseen:
            raise ValueError(
                f"Column {column.name!r} has {listing(unseen)}, but the model knows only the labels "
                f"{listing(self.labels)}. Spell them exactly alike, or drop those rows."
            )
        truth = np.array([*(position_of[spelling] for spelling in spellings), -1], np.intp)[cells.codes]
        rows = np.flatnonzero(truth >= 0)
        return rows, truth[rows]
