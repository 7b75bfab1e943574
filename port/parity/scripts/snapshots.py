"""The values of a script's versions. A long value that is no result is known only by a sketch of it."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from port.parity.comparing.closeness import Closeness, Standard
from port.parity.comparing.differences import Difference, compare, describe, first_difference
from port.parity.comparing.names import is_same_name
from port.parity.comparing.values import Cells, Items, Value, comparable, row_count
from port.parity.scripts.history import Kept

MOST_ROWS = 20_000  # these two are as in variables.R
_SKETCH_ROWS = 200


@dataclass(frozen=True)
class Snapshots:
    """One side's values, each read when it is first needed."""

    read: Callable[[int], Value]

    @classmethod
    def cached(cls, read: Callable[[int], Value]) -> "Snapshots":
        return cls(cache(read))

    def value(self, kept: Kept) -> Value:
        """The whole value, or else the rows in its sketch."""
        return self.read(kept.whole) if kept.whole is not None else self.glance(kept)

    def glance(self, kept: Kept) -> Value:
        """The same, but of a long value always the sketch's rows, which is quick."""
        if kept.sketch is None:
            return None if kept.whole is None else self.read(kept.whole)
        return self.sketch(kept)[1]

    def sketch(self, kept: Kept) -> tuple[int, Value, dict[str, Value]]:
        """Its number of rows, some of those, and the total of each column."""
        assert kept.sketch is not None
        sketch = self.read(kept.sketch)
        assert isinstance(sketch, Items)
        rows, sample, totals = sketch.values
        assert isinstance(rows, Cells) and isinstance(totals, Items)
        return (
            int(rows.values.item()),
            sample,
            dict(zip(totals.names.labels if totals.names else [], totals.values, strict=True)),
        )

    def rows(self, kept: Kept) -> int:
        return row_count(self.glance(kept)) if kept.sketch is None else self.sketch(kept)[0]


def difference_between(
    r: Snapshots, expected: Kept, python: Snapshots, yours: Kept, closeness: Closeness, *, by_sketch: bool = False
) -> Difference | None:
    """Of the whole values where both are kept. `by_sketch` asks for no more than the sketches."""
    has_sketches = expected.sketch is not None and yours.sketch is not None
    if expected.whole is not None and yours.whole is not None and not (by_sketch and has_sketches):
        return compare(r.value(expected), python.value(yours), closeness)
    if not has_sketches or r.rows(expected) != python.rows(yours):
        sides = ((r, expected), (python, yours))
        sizes = [
            describe(side.glance(kept)) if kept.sketch is None else f"{side.rows(kept):,} rows" for side, kept in sides
        ]
        return Difference("", "shape", *sizes)  # type: ignore[arg-type]
    (_, sample, totals), (_, your_sample, your_totals) = r.sketch(expected), python.sketch(yours)
    standard = closeness.standard
    if "row order" not in standard.up_to and (difference := compare(sample, your_sample, closeness)):
        return replace(difference, path="")  # its rows are those of the sample
    for name, total in totals.items() if not (standard.positions or standard.only) else ():
        twin = next((it for label, it in your_totals.items() if is_same_name(name, label, "columns")), total)
        if difference := first_difference(total, twin, Standard(max(standard.rtol or 1e-9, standard.slack))):
            squares = (f"a sum of squares of {side} in {name}" for side in (difference.expected, difference.yours))
            return Difference("", "value", *squares)  # type: ignore[arg-type]
    return None


def sketch_of(value: Any) -> Value:
    """That of a long table, array or list, as `sketch_of` in variables.R makes it. Anything else has none."""
    is_table = hasattr(value, "columns") and hasattr(value, "shape")
    if not (is_table or isinstance(value, list) or 1 <= len(getattr(value, "shape", ())) <= 2):
        return None
    count = len(value) if isinstance(value, list) else value.shape[0]
    if count <= MOST_ROWS or hasattr(value, "nnz"):
        return None
    rows = np.arange(_SKETCH_ROWS) * (count - 1) // (_SKETCH_ROWS - 1)
    pandas = sys.modules.get("pandas")
    if isinstance(value, list):
        sample = [value[row] for row in rows]
    elif isinstance(value, np.ndarray) or not hasattr(value, "take"):
        sample = value[rows]
    else:
        sample = value.take(rows)
        if pandas and isinstance(value, pandas.DataFrame | pandas.Series) and value.index.dtype.kind == "i":
            sample = sample if value.index.name else sample.reset_index(drop=True)
    is_frame = pandas and isinstance(value, pandas.DataFrame)
    columns = value.items() if is_frame else [] if is_table else [("all", value)]
    totals = {str(name): total for name, column in columns if (total := _sum_of_squares(column)) is not None}
    return comparable({"rows": count, "sample": comparable(sample), "totals": totals})


def _sum_of_squares(column: Any) -> float | None:
    if isinstance(column, list):
        column = np.array(column) if set(map(type, column)) <= {int, float, np.float64} else None
    if getattr(getattr(column, "dtype", None), "kind", "O") not in "iuf":
        return None
    numbers = np.asarray(column, float).ravel("K")
    total = numbers @ numbers
    return float(np.nansum(numbers**2) if np.isnan(total) else total)
