"""Compare two values as a statistician would, and find the first cell that differs."""

import json
import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from port._base.errors import counted
from port.parity.comparing.closeness import USUAL, Closeness, Standard
from port.parity.comparing.values import Cells, Items, Names, Opaque, Value, clock_times, comparable, label_text, leaves

_TIMES = Standard(0, 2e-6)  # seconds: R keeps a time in a double, which is good to a microsecond

_PLAIN_NAME = re.compile(r"[^\W\d_][\w.]*")
_LONGEST_TEXT = 60


@dataclass(frozen=True)
class Difference:
    """Where two values first differ, and what each has there."""

    path: str  # as R would write it, such as `$coef[3, "se"]`; empty for the whole value
    reason: str  # "value", "missing value", "type", "shape", "names", "order" or "levels"
    expected: str
    yours: str
    parts: tuple[Value, Value] = (None, None)  # the expected vector or list that holds the place, and yours

    def __str__(self) -> str:
        place = f" at {self.path}" if self.path else ""
        return f"There is a difference of {self.reason}{place}: yours is {self.yours}, expected {self.expected}."


def first_difference(expected: Any, yours: Any, standard: Standard = USUAL) -> Difference | None:
    """The first place where two values differ, or None.

    Each value is an `RObject` or anything of Python's. Parts of `expected` that are opaque are passed over.
    """
    return compare(expected, yours, Closeness(standard))


def compare(expected: Any, yours: Any, closeness: Closeness) -> Difference | None:
    """`first_difference`, with numbers judged by `closeness`, which can then say how close they were."""
    return _Comparison(closeness).values(comparable(expected), comparable(yours), "")


def opaque_part(value: Value) -> Opaque | None:
    """The first part of a value that cannot be compared."""
    return next((leaf for leaf in leaves(value) if isinstance(leaf, Opaque)), None)


def describe(value: Value) -> str:
    """A single value in full, or the sort and size of a larger one."""
    if value is None:
        return "nothing (NULL or None)"
    if isinstance(value, Opaque):
        return value.description
    if isinstance(value, Items):
        if value.is_table:
            return f"a table of {counted(_row_count(value), 'row')} and {counted(len(value.values), 'column')}"
        return f"a list of {counted(len(value.values), 'item')}"
    if value.values.size == 1:
        return _cell_text(value, value.values.flat[0])
    if value.values.ndim == 1:
        return f"a vector of {counted(len(value.values), 'value')}"
    return f"{'a matrix' if value.values.ndim == 2 else 'an array'} of {' x '.join(map(str, value.values.shape))}"


@dataclass(frozen=True)
class _Comparison:
    closeness: Closeness

    def values(self, expected: Value, yours: Value, path: str) -> Difference | None:
        if isinstance(expected, Opaque):
            return None
        if expected is None or yours is None:
            if _is_empty(yours) if expected is None else _is_one_missing_value(expected):
                return None
            return Difference(path, "type", describe(expected), describe(yours), (expected, yours))
        if isinstance(expected, Items) and any(isinstance(item, Opaque) for item in expected.values):
            return self._shared_items(expected, yours, path)
        alike = _alike(expected, yours)
        if isinstance(alike[0], Cells) and isinstance(alike[1], Cells):
            return self._cells(alike[0], alike[1], path)
        if isinstance(alike[0], Items) and isinstance(alike[1], Items):
            return self._items(alike[0], alike[1], path)
        reason = "type" if isinstance(yours, Opaque) else "shape"
        return Difference(path, reason, describe(expected), describe(yours), (expected, yours))

    def _shared_items(self, expected: Items, yours: Value, path: str) -> Difference | None:
        """Of an object such as a fitted model, only the items that both sides have can be compared."""
        if not (isinstance(yours, Items) and yours.names and expected.names):
            return None
        by_name = dict(zip(yours.names.labels, yours.values, strict=True))
        for name, item in zip(expected.names.labels, expected.values, strict=True):
            twin = name if name in by_name else name.replace(".", "_")
            if twin in by_name:
                difference = self.values(item, by_name[twin], path + _item_step(name, 0))
                if difference:
                    return difference
        return None

    def _items(self, expected: Items, yours: Items, path: str) -> Difference | None:
        parts = (expected, yours)
        both_tables = expected.is_table and yours.is_table
        difference = self._names(expected.names, yours.names, path, parts)
        if difference:
            return difference
        if len(expected.values) != len(yours.values) or (both_tables and _row_count(expected) != _row_count(yours)):
            return Difference(path, "shape", describe(expected), describe(yours), parts)
        difference = self._names(expected.row_names, yours.row_names, path, parts)
        if difference:
            return difference
        for position, (item, twin) in enumerate(zip(expected.values, yours.values, strict=True)):
            if expected.is_table and isinstance(item, Cells) and isinstance(twin, Cells):
                rows = {0: expected.row_names} if expected.row_names else {}
                column = _index_text(expected.names, position)
                difference = self._cells(replace(item, names=rows), twin, path, column)
            else:
                name = expected.names.labels[position] if expected.names else ""
                difference = self.values(item, twin, path + _item_step(label_text(name), position))
            if difference:
                return difference
        return None

    def _cells(self, expected: Cells, yours: Cells, path: str, column: str | None = None) -> Difference | None:
        parts, whole = (expected, yours), path if column is None else f"{path}[, {column}]"
        shape = expected.values.shape
        if shape != yours.values.shape and not expected.values.size == yours.values.size == 1:
            return Difference(whole, "shape", describe(expected), describe(yours), parts)
        for axis, names in expected.names.items():
            difference = self._names(names, yours.names.get(axis), whole, parts)
            if difference:
                return difference
        yours = in_terms_of(expected, replace(yours, values=yours.values.reshape(shape)))
        if expected.zone and not yours.zone:
            expected = clock_times(expected)
        differing = self._differing(expected, yours)
        if differing.any():
            index = np.unravel_index(np.argmax(differing.ravel(order="F")), shape, order="F")
            steps = [_index_text(expected.names.get(axis), int(position)) for axis, position in enumerate(index)]
            if column is not None:
                path += f"[{', '.join([*steps, column])}]"
            elif expected.values.size > 1:
                path += f"[{', '.join(steps)}]"
            reason = "value" if _sort(expected) == _sort(yours) else "type"
            if expected.missing[index] or yours.missing[index]:
                reason = "missing value"
            texts = _cell_text(expected, expected.values[index]), _cell_text(yours, yours.values[index])
            return Difference(path, reason, *texts, parts)
        if expected.levels is not None and yours.levels is not None and expected.levels != yours.levels:
            return Difference(whole, "levels", *_listed_from_difference(expected.levels, yours.levels), parts)
        return None

    def _names(
        self, expected: Names | None, yours: Names | None, path: str, parts: tuple[Value, Value]
    ) -> Difference | None:
        if expected is None or yours is None or expected.labels == yours.labels:
            return None
        texts, your_texts = list(map(label_text, expected.labels)), list(map(label_text, yours.labels))
        if yours.origin == "positions":
            if not all(text.lstrip("-").isdecimal() for text in texts):
                return None
            # Row numbers, which R counts from 1, or which pandas has counted anew.
            row_numbers = [int(text) - 1 for text in texts], list(range(len(texts)))
            may_be_rows = (
                expected.origin != "groups" and max(map(int, texts), default=0) <= self.closeness.standard.most_rows
            )
            if may_be_rows and yours.labels in row_numbers:
                return None
        matches = (_same_name(text, label, yours.origin) for text, label in zip(texts, yours.labels, strict=True))
        if len(texts) == len(your_texts) and all(matches):
            return None
        reason = "order" if sorted(texts) == sorted(your_texts) else "names"
        return Difference(path, reason, *_listed_from_difference(texts, your_texts), parts)

    def _differing(self, expected: Cells, yours: Cells) -> np.ndarray:
        if _sort(expected) != _sort(yours) or (yours.unit and not expected.unit):  # a number does not say its unit
            return ~(expected.missing & yours.missing)
        if expected.kind == "text":
            return np.asarray(expected.values != yours.values)
        closeness = Closeness(_TIMES) if expected.kind == "time" else self.closeness
        return closeness.differing(expected.values, yours.values)


def _sort(cells: Cells) -> str:
    """TRUE and FALSE are 1 and 0, as they are in R's arithmetic."""
    return "number" if cells.kind == "logical" else cells.kind


def in_terms_of(expected: Cells, yours: Cells) -> Cells:
    """A duration in the expected unit, and numbers as the labels of an expected factor."""
    if expected.unit and yours.unit:
        return replace(yours, values=np.asarray(yours.values * (yours.unit / expected.unit)))
    if expected.levels is not None and _sort(yours) == "number":
        labels = [label_text(bool(cell) if yours.kind == "logical" else cell) for cell in yours.values.flat]
        texts = np.array(labels, object).reshape(yours.values.shape)
        texts[yours.missing] = None
        return Cells(texts, "text")
    return yours


def _alike(expected: Value, yours: Value) -> tuple[Value, Value]:
    """The two values as both cells or both items, where one container can stand for the other."""
    if isinstance(expected, Items) and isinstance(yours, Items) and expected.is_table and not yours.names:
        yours = yours if yours.is_table else _stacked_rows(yours)
    if isinstance(expected, Cells) and isinstance(yours, Items):
        if expected.values.ndim > 1 and not yours.names and not yours.is_table:
            return expected, _stacked_rows(yours)
        return _as_items(expected, against_table=yours.is_table), yours
    if isinstance(expected, Items) and isinstance(yours, Cells) and yours.values.ndim > 0:
        items = _as_items(yours, against_table=expected.is_table)
        if isinstance(items, Items) and len(items.values) == len(expected.values):
            # In a flat Python list, None was taken for a missing value. It may also stand for NULL.
            pairs = zip(expected.values, items.values, strict=True)
            cells = [None if item is None and _is_one_missing_value(cell) else cell for item, cell in pairs]
            items = replace(items, values=cells)
        return expected, items
    return expected, yours


def _as_items(cells: Cells, *, against_table: bool) -> Value:
    """A vector as its single values, or a matrix as its columns."""
    if cells.values.ndim <= 1:
        singles = [replace(cells, values=cell, names={}) for cell in cells.values.reshape(-1, 1)]
        return Items(list(singles), cells.names.get(0))
    if cells.values.ndim == 2 and against_table:
        columns = [replace(cells, values=column, names={}) for column in cells.values.T]
        return Items(list(columns), cells.names.get(1), True, cells.names.get(0))
    return cells


def _stacked_rows(items: Items) -> Value:
    """Nested lists as the array that NumPy would make of them, with their names. Unlike rows are no array."""
    stacked = [_stacked_rows(row) if isinstance(row, Items) else row for row in items.values]
    rows = [row for row in stacked if isinstance(row, Cells)]
    if not items.values:
        return items
    forms = [(row.values.shape, _sort(row), row.names, row.levels, row.unit) for row in rows]
    if len(rows) < len(stacked) or any(form != forms[0] for form in forms):
        return Opaque(describe(items))
    names = {axis + 1: labels for axis, labels in rows[0].names.items()} | ({0: items.names} if items.names else {})
    return replace(rows[0], values=np.stack([row.values for row in rows]), names=names)


def _same_name(text: str, label: Any, origin: str) -> bool:
    if isinstance(label, str):
        return text in (label, "") or (origin == "fields" and text.replace(".", "_") == label)
    try:
        number = float(text[:-1]) / 100 if text.endswith("%") else float(text)  # quantile names its values "25%"
    except ValueError:
        return False
    return math.isclose(number, label, rel_tol=1e-14)


def _listed_from_difference(expected: list[str], yours: list[str]) -> tuple[str, str]:
    """Two lists of names, each shown from a little before the first that differs."""
    shared = next((at for at, pair in enumerate(zip(expected, yours, strict=False)) if pair[0] != pair[1]), None)
    start = max((min(len(expected), len(yours)) if shared is None else shared) - 3, 0)

    def listed(texts: list[str]) -> str:
        shown = list(map(_quoted, texts[start : start + 6]))
        before, after = "..., " if start else "", ", ..." if len(texts) > start + 6 else ""
        return f"[{before}{', '.join(shown)}{after}]"

    return listed(expected), listed(yours)


def _is_empty(value: Value) -> bool:
    """R's NULL is also its empty vector, c()."""
    return value is None or (isinstance(value, Cells) and value.values.shape == (0,))


def _is_one_missing_value(value: Value) -> bool:
    return isinstance(value, Cells) and value.values.size == 1 and bool(value.missing.all())


def _row_count(table: Items) -> int:
    first = table.values[0] if table.values else None
    return len(first.values) if isinstance(first, Cells | Items) else 0


def _item_step(name: str, position: int) -> str:
    if _PLAIN_NAME.fullmatch(name):
        return f"${name}"
    return f"[[{_quoted(name) if name else position + 1}]]"


def _index_text(names: Names | None, position: int) -> str:
    label = label_text(names.labels[position]) if names else ""
    return _quoted(label) if label else str(position + 1)


def _quoted(text: str) -> str:
    return json.dumps(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "...", ensure_ascii=False)


def _cell_text(cells: Cells, cell: Any) -> str:
    if cell is None or cell != cell:
        return "missing"
    if cells.kind == "text":
        return _quoted(str(cell))
    if cells.kind == "logical":
        return "TRUE" if cell else "FALSE"
    if cells.kind == "time":
        return np.datetime_as_string(np.datetime64(round(cell * 1e6), "us"), "auto").replace("T", " ")
    return repr(cell.item()).removesuffix(".0")
