"""A table's columns, typed once for all the models that are fitted to any of its rows."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from port._base.errors import holding_notices, listing, notify
from port.columns.table import Column, Table
from port.columns.typed import CATEGORY, NUMBER, TypedColumn, type_column, unparsed

_DROPPED = "as asked"


@dataclass(frozen=True, eq=False)
class TypedTable:
    columns: list[TypedColumn]  # all but the target, including those that are left out
    table_columns: list[str]  # the header, with the target
    na: list[str]  # the user's own markers of a missing value

    def __len__(self) -> int:
        return len(self.columns[0].values)

    @property
    def inputs(self) -> list[TypedColumn]:
        return [column for column in self.columns if not column.left_out]

    def named(self, name: str) -> TypedColumn:
        """The column of exactly this name."""
        return {column.name: column for column in self.columns}[name]

    def take(self, rows: np.ndarray) -> "TypedTable":
        return replace(self, columns=[column.take(rows) for column in self.columns])


def type_table(
    table: Table,
    target: str,
    *,
    drop: Collection[str] = (),
    categorical: Collection[str] = (),
    numeric: Collection[str] = (),
) -> TypedTable:
    """Type every column but the target, whose values play no part in it. A notice names the columns left out."""
    kinds = {table.find(name): CATEGORY for name in categorical} | {table.find(name): NUMBER for name in numeric}
    dropped = {position for name in drop for position in table.index.matches(name) or [table.find(name)]}
    target_position = table.find(target)
    only_input = len(table.names) - len(dropped | {target_position}) == 1
    columns, names_by_reason = [], defaultdict(list)
    for position in range(len(table.names)):
        if position == target_position:
            continue
        if position in dropped:
            columns.append(_dropped(table.column(position)))
            continue
        column = type_column(table.column(position), kinds.get(position), only_input=only_input)
        if column.left_out:
            names_by_reason[column.left_out].append(shown_name(column.name, position))
        columns.append(column)
    typed = TypedTable(columns, table.names, list(table.spelling.na))
    table.find_all([column.name for column in typed.inputs])  # each must be the only one of its name
    reasons = "; ".join(f"{listing(names)} ({reason})" for reason, names in names_by_reason.items())
    if not typed.inputs:
        raise ValueError(
            f"{table.source} has no column to learn from{f': {reasons}' if reasons else ''}. Add inputs that vary."
        )
    if reasons:
        notify(f"Left out {reasons}.")
    return typed


def shown_name(name: str, position: int) -> str:
    return name or f"column {position + 1}"


def _dropped(column: Column) -> TypedColumn:
    """A dropped column can still mark groups or time for a split. Faults in its cells are not reported."""
    try:
        with holding_notices():
            return replace(type_column(column), left_out=_DROPPED)
    except ValueError:
        return unparsed(column, _DROPPED)
