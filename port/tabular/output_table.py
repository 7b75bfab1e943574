"""Predictions as a table, as CSV in which text stays text, and as JSON."""

import json
import re
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from port.columns.table import TableLike
from port.tabular.keywords import ReadingOptions
from port.tabular.model import TableModel

_ROWS_AT_ONCE = 10_000
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?!\d*\.?\d*(?:[eE][-+]?\d+)?\s*$)|[\t\r]")


def predictions(model: TableModel, table: TableLike, id_column: str | None, reading: ReadingOptions) -> pd.DataFrame:
    """A row for each row of the table: its id as typed, `prediction`, and `probability_<class>` for each class."""
    opened = model.open(table, reading, [id_column] if id_column else [])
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
    """Numbers keep all their digits, and a missing value is an empty cell."""
    file.write(",".join(map(_csv_text, frame.columns)).encode() + b"\n")
    # A row of one empty cell is quoted, or readers would skip it as a blank line.
    empty = '""' if frame.shape[1] == 1 else ""
    line = ",".join(["%s"] * frame.shape[1]) + "\n"
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        part = frame.iloc[start : start + _ROWS_AT_ONCE]
        cells = np.column_stack([_csv_cells(column, empty) for _, column in part.items()])
        file.write((line * len(part) % tuple(cells.ravel().tolist())).encode())


def _csv_cells(cells: pd.Series, empty: str) -> np.ndarray:
    """Values that repeat, as labels and a tree's outputs do, are put into text once."""
    codes, values = pd.factorize(cells)
    texts = [*map(repr if cells.dtype.kind == "f" else _csv_text, values.tolist()), empty]
    return np.array(texts, object)[codes]


def _csv_text(value: Any) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = str(value)
    if _FORMULA.match(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def write_json(frame: pd.DataFrame, file: BinaryIO) -> None:
    """A list with an object for each row. Numbers keep all their digits, and what is not finite is null."""
    finite = frame.replace([np.inf, -np.inf], np.nan)
    columns = [cells.astype(object).where(cells.notna(), None).tolist() for _, cells in finite.items()]
    names = list(frame.columns)
    rows = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    file.write(json.dumps(rows, separators=(",", ":"), default=str).encode() + b"\n")
