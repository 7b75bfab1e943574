"""Predictions as a table, and as CSV in which text stays text."""

import csv
import io
import re
from typing import Any, BinaryIO

import pandas as pd

from port.columns.table import TableLike
from port.tabular.model import TableModel

_ROWS_AT_ONCE = 50_000
_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?!\d*\.?\d*(?:[eE][-+]?\d+)?\s*$)|[\t\r]")


def predictions(model: TableModel, table: TableLike, id_column: str | None = None, **reading: Any) -> pd.DataFrame:
    """A row for each row of the table: its id as typed, `prediction`, and `probability_<class>` for each class."""
    model, reading = model.with_options(reading)
    opened = model.open(table, [id_column] if id_column else [], **reading)
    outputs, chosen = model.answers_for(opened)
    headings = [f"prediction_{name}" for name in model.target.outputs] or ["prediction"]
    frame = pd.DataFrame(model.labels_of(chosen), columns=headings)
    for position, label in enumerate(model.classes):
        frame[f"probability_{label}"] = outputs[:, position]
    if id_column:
        column = opened.named(id_column)
        frame.insert(0, f"input_{column.name}" if column.name in frame else column.name, column.cells.to_numpy())
    return frame


def write_csv(frame: pd.DataFrame, file: BinaryIO) -> None:
    """A cell that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, frame.columns))
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        part = frame.iloc[start : start + _ROWS_AT_ONCE]
        columns = [
            map(_inert, cells.tolist()) if cells.dtype.kind == "O" else cells.tolist() for _, cells in part.items()
        ]
        writer.writerows(zip(*columns, strict=True))
        file.write(text.getvalue().encode())
        text.seek(0)
        text.truncate()


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
