"""Predictions as a table, and as CSV in which text stays text."""

import re
from typing import Any, BinaryIO

import pandas as pd

from port.columns.table import TableLike
from port.tabular.model import TableModel

_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?!\d*\.?\d*(?:[eE][-+]?\d+)?\s*$)|[\t\r]")


def predictions(model: TableModel, table: TableLike, id_column: str | None = None, **reading: Any) -> pd.DataFrame:
    """A row for each row of the table: its id as typed, `prediction`, and `probability_<class>` for each class."""
    opened = model.open(table, [id_column] if id_column else [], **reading)
    outputs = model.outputs(model.blueprint.read(opened))
    frame = pd.DataFrame({"prediction": model.decide(outputs)})
    for position, label in enumerate(model.classes):
        frame[f"probability_{label}"] = outputs[:, position]
    if id_column:
        column = opened.named(id_column)
        frame.insert(0, f"input_{column.name}" if column.name in frame else column.name, column.cells.to_numpy())
    return frame


def write_csv(frame: pd.DataFrame, file: BinaryIO) -> None:
    """A cell that a spreadsheet would run as a formula gets an apostrophe before it."""
    safe = frame.rename(columns=_inert)
    for name in [name for name, dtype in safe.dtypes.items() if dtype.kind == "O"]:
        safe[name] = safe[name].astype("category").map(_inert, na_action="ignore")
    safe.to_csv(file, index=False, lineterminator="\n")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
