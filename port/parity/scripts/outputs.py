"""The files that a script wrote, as values to compare."""

import json
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from port._base.errors import holding_notices
from port.parity.comparing.values import Opaque, Value, comparable
from port.parity.running.python_files import relied_on
from port.parity.scripts.equality import ScriptSide
from port.parity.scripts.following import PythonRun
from port.parity.scripts.history import Kept, ScriptHistory, Version
from port.parity.scripts.snapshots import Snapshots

if TYPE_CHECKING:
    import pandas as pd

_TABLES = {".csv", ".tsv", ".tab", ".psv"}
_MAYBE_TABLES = {".txt", ".dat"}
_MISSING = ["", "NA"]  # as R and pandas write it
_LOGICAL = {"TRUE": True, "True": True, "true": True, "FALSE": False, "False": False, "false": False}
_NUMBER = re.compile(r"([-+]?(?:(?:0|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)")


def written_by_python(run: PythonRun, r: ScriptHistory) -> tuple[ScriptSide, dict[int, Version | str]]:
    """Python's side with the content of its files; and for each of R's files, Python's or why there is none."""
    versions, twins = list(run.history.versions), dict[int, Version | str]()
    contents: dict[int, Value] = {}
    as_found = relied_on(run.uses_of_files)
    for version in (it for it in r.versions if it.sort == "file"):
        path = Path(version.label).resolve()
        twin = next((it for it in reversed(versions) if it.sort == "file" and it.name == str(path)), None)
        accesses = [access for used, access in run.uses_of_files if used == str(path)]
        if as_found.get(str(path)):
            twins[version.number] = "Python reads the file that R wrote"
        elif twin is None or not path.is_file():
            twins[version.number] = "Python does not write it"
        elif "replace" not in accesses and "append" in accesses:
            twins[version.number] = "Python adds to the file that R wrote"
        else:
            position = -1 - len(contents)
            contents[position] = content_of(version.label, path.read_bytes())
            twins[version.number] = versions[twin.number] = replace(twin, kept=Kept(position))
    values = Snapshots(lambda position: contents[position] if position < 0 else run.values.read(position))
    return ScriptSide(ScriptHistory(versions, run.history.stop), values), twins


def content_of(name: str, content: bytes, encoding: str | None = None) -> Value:
    """Delimited text as a table, R's own files and JSON as their values, and other text line by line."""
    from port.r.rds.files import is_r_file, read_objects

    suffix = Path(name.lower().removesuffix(".gz")).suffix
    with tempfile.TemporaryDirectory() as folder, holding_notices():
        path = Path(folder, Path(name).name)
        path.write_bytes(content)
        try:
            if is_r_file(path):
                objects = read_objects(path, encoding)
                return comparable(next(iter(objects.values())) if suffix == ".rds" else objects)
            if suffix == ".json":
                return comparable(json.loads(content))
            table = _table(path, encoding, is_sure=suffix in _TABLES) if suffix in _TABLES | _MAYBE_TABLES else None
            return _lines(content.decode(encoding or "utf-8-sig")) if table is None else comparable(table)
        except ValueError:
            return Opaque("a file of a kind that nnport does not read")


def _table(path: Path, encoding: str | None, *, is_sure: bool) -> "pd.DataFrame | None":
    """A file that may be a report is taken for a table only if that leaves nothing of it out."""
    import pandas as pd

    from port.delimited.cells import open_table

    try:
        text = open_table(path, header=None, encoding=encoding or "utf-8-sig")
        cells = text.cells()
    except ValueError:
        return None
    if text.lines_above > text.has_header or (
        not is_sure and (len(text.names) < 2 or text.sep == " " and len(cells) < 2)
    ):
        return None
    columns = [_typed(column, text.dec) for _, column in cells.items()]
    table = pd.DataFrame(dict(enumerate(column.array for column in columns))).set_axis(text.names, axis="columns")
    if text.names[0] or len(columns) < 2:
        return table
    # Both languages write row names under an empty heading. 1, 2, 3 and so on say nothing.
    is_counting = columns[0].tolist() == list(range(1, len(table) + 1))
    return table.iloc[:, 1:] if is_counting else table.iloc[:, 1:].set_axis(pd.Index(columns[0].array))


def _typed(cells: "pd.Series", decimal_mark: str) -> "pd.Series":
    """Codes stay text: those with a leading zero, those too long for a number, and those that a number would merge."""
    import pandas as pd

    texts = cells.astype(object).where(~cells.isin(_MISSING), None)
    if texts.dropna().isin(_LOGICAL).all():
        return texts.map(_LOGICAL)
    if texts.dropna().str.match(r"0\d|\d{16,}$").any():
        return texts
    try:
        numbers = texts.str.replace(decimal_mark, ".").astype(float) if decimal_mark != "." else texts.astype(float)
    except ValueError:
        return texts
    if numbers.nunique() < texts.nunique() and (numbers != 0).all():
        return texts
    return numbers.astype(int) if (numbers % 1 == 0).all() and (numbers.abs() < 2**53).all() else pd.Series(numbers)


def _lines(text: str) -> Value:
    """Each line as its words and its numbers, so that 3 and 3.0 agree."""

    def pieces(line: str) -> list[Any]:
        return [float(piece) if at % 2 else " ".join(piece.split()) for at, piece in enumerate(_NUMBER.split(line))]

    return comparable([pieces(line) for line in text.rstrip().splitlines()])
