"""The matrices that both sides are given, and what identifies them in a recording."""

import hashlib
import json
import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from port import r
from port._base.errors import listing, notify
from port._base.files import StrPath
from port.columns.levels import levels_of
from port.columns.numbers import parse_numbers
from port.columns.table import Column, Spelling, TableLike, as_table, fold
from port.course_checks import prepare_arguments
from port.default import INPUTS, TARGET, course_matrix, load_default
from port.delimited.cells import open_table
from port.r.factor import in_order

MAX_LEVELS = 1000


@dataclass(frozen=True)
class Fingerprint:
    """Enough to tell other data, and too little to rebuild these."""

    shape: list[int]  # features, examples, outputs
    sums: list[float]  # of all the cells, with random weights
    matrix_sha256: str
    table_sha256: str | None  # of the table's values, since a scaled matrix's last bits vary by platform


@dataclass(frozen=True)
class Inputs:
    x: np.ndarray
    y: np.ndarray
    description: str
    table_values: list[np.ndarray] | None = None

    @cached_property
    def fingerprint(self) -> Fingerprint:
        both, rng = np.vstack([self.x, self.y]), r.Random(1)
        sums = [float(rng.runif(len(both), 1, 2) @ both @ rng.runif(both.shape[1], -1, 1)) for _ in range(3)]
        table_sha256 = None
        if self.table_values is not None:
            table_sha256 = hashlib.sha256(
                json.dumps([values.tolist() for values in self.table_values]).encode()
            ).hexdigest()
        matrix_sha256 = hashlib.sha256(both.astype("<f8").tobytes()).hexdigest()
        return Fingerprint([*self.x.shape, len(self.y)], sums, matrix_sha256, table_sha256)

    def match(self, recorded: Fingerprint) -> bool:
        """Whether a recording was made on these data, up to rounding."""
        given = self.fingerprint
        if given.shape != recorded.shape:
            return False
        if given.table_sha256 is not None and given.table_sha256 == recorded.table_sha256:
            return True
        return np.allclose(given.sums, recorded.sums, rtol=0, atol=1e-14 * (np.abs(self.x).sum() + self.y.size))


def gather(x: Any, y: Any, data: TableLike | None, target: str | None, spelling: Spelling) -> Inputs:
    """The user's matrices, their table prepared in the course's way, or the Default data."""
    if (x is None) != (y is None) or (data is None) != (target is None) or (x is not None and data is not None):
        raise ValueError(
            "Pass both --data and --target (or, in Python, both x and y), or neither for the Default data."
        )
    if data is None and (spelling.sep or spelling.dec or spelling.na or spelling.header is not None):
        raise ValueError("--sep, --dec, --header and --na say how to read --data. Pass a table, or leave them out.")
    if x is not None:
        given = prepare_arguments({"x": x, "y": y})
        return Inputs(given["x"], given["y"], f"your matrices ({_size(given['x'])})")
    if data is None:
        inputs = _from_table(load_default()[[*INPUTS, TARGET]], TARGET, "")
        return replace(inputs, description=f"the Default data ({_size(inputs.x)})")
    if isinstance(data, str | os.PathLike):
        return _from_table(_read_as_r_does(data, spelling), target, str(data))
    return _from_table(data, target, "the table")


def _read_as_r_does(path: StrPath, spelling: Spelling) -> pd.DataFrame:
    options: dict[str, Any] = {"sep": spelling.sep, "dec": spelling.dec, "encoding": spelling.encoding}
    header = spelling.header
    if header is None:
        header = open_table(path, header=None, **options).has_header
        if not header:
            notify(f"{path} seems to have no header row, so its columns are V1, V2 etc. If it has one, pass --header.")
    return r.read_csv(path, check_names=False, header=header, na_strings=("NA", *spelling.na), **options)


def _from_table(frame: Any, target: Any, name: str) -> Inputs:
    """What `dummy_cols` and `scale` make of every column but the target."""
    table = replace(as_table(frame), source=name)
    position = table.find(target)
    y, coding = _labels(table.column(position))
    columns = {}
    for at, heading in enumerate(table.names):
        cells = frame.iloc[:, at]
        # A separator at the end of each line makes a column without a name or a value.
        if at != position and (heading or cells.notna().any()):
            columns[at] = _feature(heading, cells)
    if not columns:
        raise ValueError(f"There is no column beside the target in {name}. The network needs at least one input.")
    x = course_matrix(pd.DataFrame(columns))
    return Inputs(x, y, f"{name} ({_size(x)}; {coding})", [y, *(np.asarray(cells) for cells in columns.values())])


def _labels(outcome: Column) -> tuple[np.ndarray, str]:
    """The target as 0 and 1, and which of its values is 1."""
    levels = levels_of(outcome)
    _refuse_missing(outcome.name, levels.codes < 0)
    if len(levels.keys) != 2:
        raise ValueError(
            f"The target {outcome.name!r} has {len(levels.keys):,} value(s): {listing(levels.labels, 5)}. "
            "The course's network needs exactly two."
        )
    numbers = parse_numbers(outcome)
    one = in_order(levels.keys)[1] if numbers.stray.any() else levels.codes[numbers.values.argmax()]
    return np.array([levels.codes == one], np.float64), f"{outcome.name} = {levels.labels[one]} is 1"


def _feature(name: str, cells: pd.Series) -> Any:
    """A column's numbers, or its text as the levels that R sees."""
    _refuse_missing(name, cells.isna().to_numpy())
    if cells.nunique() == 1:
        raise ValueError(f"Column {name!r} is constant, so scaling would make it NaN. Remove it.")
    cells = cells.infer_objects()
    if cells.dtype.kind in "biuf":
        if not np.isfinite(cells.to_numpy(np.float64)).all():
            raise ValueError(f"Column {name!r} has an infinite value, so scaling would make it NaN. Drop that row.")
        return cells.to_numpy(np.float64)
    levels = pd.Series(cells.astype(str).unique())
    if len(levels) > MAX_LEVELS:
        raise ValueError(f"Column {name!r} has {len(levels):,} levels, and the limit is {MAX_LEVELS:,}. Remove it.")
    has_numbers = levels.str.fullmatch(r"\W*[\d.,]+\W*").mean() > 0.5
    if has_numbers or levels.map(fold).str.rstrip(".").duplicated().any():
        notify(
            f"R reads column {name!r} as text, with a dummy for each of {listing(levels, 4)}, and so does this check. "
            "If that is not what you mean, clean the column."
        )
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.cat.remove_unused_categories().cat.rename_categories(str).array
    return cells.astype(str).to_numpy(object)


def _refuse_missing(name: str, missing: np.ndarray) -> None:
    if missing.any():
        raise ValueError(
            f"Column {name!r} has {missing.sum():,} missing cell(s), the first in row {missing.argmax() + 1:,}. "
            "The course's network cannot take them: fill them in, or drop those rows."
        )


def _size(x: np.ndarray) -> str:
    return f"{len(x):,} features, {x.shape[1]:,} examples"
