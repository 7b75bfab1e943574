"""The matrices that both sides are given, and what identifies them in a recording."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from port.columns.levels import levels_of
from port.columns.numbers import is_numeric, numbers_of, parse_numbers
from port.columns.table import Column, Spelling, TableLike, as_table
from port.course_checks import prepare_arguments
from port.default import INPUTS, TARGET, course_matrix, load_default
from port.errors import listing
from port.r.factor import in_order
from port.r.random import Random


@dataclass(frozen=True)
class Inputs:
    x: np.ndarray
    y: np.ndarray
    description: str
    table_sha256: str | None  # of the table's values, so that saving it another way does not change it

    def fingerprint(self) -> dict[str, Any]:
        """Enough to tell other data, and too little to rebuild these. A scaled matrix's last bits vary by platform."""
        both = np.vstack([self.x, self.y])
        rng = Random(1)
        sums = [rng.runif(len(both), 1, 2) @ both @ rng.runif(both.shape[1], -1, 1) for _ in range(3)]
        return {
            "table_sha256": self.table_sha256,
            "matrix_sha256": hashlib.sha256(both.astype("<f8").tobytes()).hexdigest(),
            "shape": [*self.x.shape, len(self.y)],
            "sums": sums,
        }

    def match(self, recorded: dict[str, Any]) -> bool:
        own = self.fingerprint()
        if own["shape"] != recorded["shape"]:
            return False
        if self.table_sha256 and recorded["table_sha256"]:
            return self.table_sha256 == recorded["table_sha256"]
        return np.allclose(own["sums"], recorded["sums"], rtol=0, atol=1e-14 * (np.abs(self.x).sum() + self.y.size))


def gather(x: Any, y: Any, data: TableLike | None, target: str | None, spelling: Spelling | None) -> Inputs:
    """The user's matrices, their table prepared in the course's way, or the Default data."""
    if (x is None) != (y is None) or (data is None) != (target is None) or (x is not None and data is not None):
        raise ValueError(
            "Pass both --data and --target (or, in Python, both x and y), or neither for the Default data."
        )
    if x is not None:
        given = prepare_arguments({"x": x, "y": y})
        return Inputs(given["x"], given["y"], f"your matrices ({_size(given['x'])})", None)
    if data is None:
        return _from_table(load_default()[[*INPUTS, TARGET]], TARGET, None, "the Default data")
    return _from_table(data, target, spelling, None)


def _from_table(data: TableLike, target: Any, spelling: Spelling | None, name: str | None) -> Inputs:
    table = as_table(data, spelling, as_text=[target])
    position = table.find(target)
    outcome = table.column(position)
    levels = levels_of(outcome)
    _refuse_missing(outcome, levels.codes < 0)
    if len(levels.keys) != 2:
        raise ValueError(
            f"The target {outcome.name!r} has {len(levels.keys):,} value(s): {listing(levels.labels, 5)}. "
            "The course's network needs exactly two."
        )
    numbers = parse_numbers(outcome)
    one = in_order(levels.keys)[1] if numbers.stray.any() else levels.codes[numbers.values.argmax()]
    y = np.array([levels.codes == one], np.float64)
    others = [table.column(at) for at in range(len(table.names)) if at != position]
    # A separator at the end of each line makes a column without a name or a value.
    columns = [_values(column) for column in others if column.name or (levels_of(column).codes >= 0).any()]
    if not columns:
        raise ValueError(f"{table.source} has no column beside the target. The network needs at least one input.")
    digest = hashlib.sha256(json.dumps([y.tolist(), *(values.tolist() for values in columns)]).encode()).hexdigest()
    x = course_matrix(pd.DataFrame(dict(enumerate(columns))))
    coding = "" if name else f"; {outcome.name} = {levels.labels[one]} is 1"
    return Inputs(x, y, f"{name or table.source} ({_size(x)}{coding})", digest)


def _values(column: Column) -> np.ndarray:
    parsed = parse_numbers(column)
    if is_numeric(column, parsed):
        values = numbers_of(column, parsed)
        _refuse_missing(column, np.isnan(values))
    else:
        levels = levels_of(column)
        _refuse_missing(column, levels.codes < 0)
        values = np.array(levels.keys, object)[levels.codes]
        if len(levels.keys) > 1000:
            raise ValueError(
                f"Column {column.name!r} has {len(levels.keys):,} levels, and the limit is 1,000. Remove it."
            )
    if (values == values[0]).all():
        raise ValueError(f"Column {column.name!r} is constant, so scaling would make it NaN. Remove it.")
    return values


def _refuse_missing(column: Column, missing: np.ndarray) -> None:
    if missing.any():
        first = column.place(int(missing.argmax()))
        raise ValueError(
            f"Column {column.name!r} has {missing.sum():,} missing cell(s), the first on {first}. "
            "The course's network cannot take them: fill them in, or drop those rows."
        )


def _size(x: np.ndarray) -> str:
    return f"{len(x):,} features, {x.shape[1]:,} examples"
