"""Put Python's value in the form of R's, where the two forms hold the same: a key in the index, another order of
columns, nested lists for a matrix. A user's rule may also allow for the sign, the order of rows, or labels."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from port._base.errors import counted
from port.parity.comparing.names import is_same_name, order_by_name, order_by_term
from port.parity.comparing.values import Cells, Items, Names, Opaque, Value, label_text, row_count

SIGN, ROW_ORDER, LABELS = UP_TO = "sign", "row order", "labels"

_MOST_COLUMNS_MOVED = 50


def aligned(expected: Value, yours: Value) -> tuple[Value, Value]:
    """The two values as both cells or both items, in one order, where the one can stand for the other."""
    if isinstance(expected, Items) and expected.is_table:
        yours = _with_keys_as_columns(expected, yours)
    expected, yours = _without_single_column(expected, yours), _without_single_column(yours, expected)
    expected, yours = _same_containers(expected, yours)
    if isinstance(expected, Cells) and isinstance(yours, Cells):
        return expected, _cells_by_term(expected, yours)
    if isinstance(expected, Items) and isinstance(yours, Items):
        return expected, _items_by_name(expected, yours)
    return expected, yours


def in_rows(value: Value, order: np.ndarray | list[int]) -> Value:
    """Some rows of a vector, a matrix or a table."""

    def picked(names: Names | None) -> Names | None:
        return names and replace(names, labels=[names.labels[at] for at in order])

    if isinstance(value, Cells):
        rows = picked(value.names.get(0))
        names = value.names | ({0: rows} if rows else {})
        return replace(value, values=np.atleast_1d(value.values)[order], names=names, keys=None)
    if isinstance(value, Items) and value.is_table:
        columns = [in_rows(column, order) for column in value.values]
        return replace(value, values=columns, row_names=picked(value.row_names), keys=None)
    if isinstance(value, Items):
        return replace(value, values=[value.values[at] for at in order], names=picked(value.names))
    return value


def as_matrix(table: Value) -> Value:
    """A table of numbers as a matrix. Anything else is left as it is."""
    columns = (
        [it for it in table.values if isinstance(it, Cells)] if isinstance(table, Items) and table.is_table else []
    )
    if not isinstance(table, Items) or len(columns) < len(table.values) or {it.kind for it in columns} != {"number"}:
        return table
    return Cells(np.column_stack([column.values for column in columns]), "number")


def in_sorted_rows(value: Value) -> Value:
    """By their cells, from the first column on. The last digits of a number do not count."""
    columns: list[np.ndarray] = []
    for part in value.values if isinstance(value, Items) else [value]:
        if not isinstance(part, Cells) or part.values.ndim not in (1, 2) or len(part.values) != row_count(value):
            return value
        cells = part.values.astype(str) if part.kind == "text" else part.values.real.astype(np.float32)
        columns += list(cells.reshape(len(cells), -1).T)
    return in_rows(value, np.lexsort(columns[::-1])) if columns else value


def with_expected_signs(expected: np.ndarray, yours: np.ndarray) -> np.ndarray:
    """Each column of yours, or its negative where that is closer."""
    return np.where(np.nansum(np.atleast_1d(expected * yours), axis=0) < 0, -yours, yours)


def with_expected_labels(expected: Cells, yours: Cells) -> Cells | None:
    """Yours, if it puts the rows in the expected groups and numbers those in another order, from 0 or from 1."""
    if expected.values.ndim != 1 or expected.values.shape != yours.values.shape or expected.missing.any():
        return None
    labels, your_labels = ([label_text(cell) for cell in side.values.tolist()] for side in (expected, yours))
    count = len(set(labels))
    numberings = [{str(first + at) for at in range(count)} for first in (0, 1)]
    if count == len(labels) or (expected.kind == "number" and (expected.values % 1).any()):  # these are no groups
        return None
    is_numbered = set(your_labels) == set(labels) or (set(labels) in numberings and set(your_labels) in numberings)
    return expected if is_numbered and len(set(zip(labels, your_labels, strict=True))) == count else None


def _with_keys_as_columns(table: Items, yours: Value) -> Value:
    """pandas keeps the keys of groups in the index, and R in the first columns."""
    keys = yours.keys if isinstance(yours, Cells | Items) else None
    if keys is None or keys.names is None or table.names is None:
        return yours
    if isinstance(yours, Items) and yours.names and len(yours.values) + len(keys.values) == len(table.values):
        return Items([*keys.values, *yours.values], Names([*keys.names.labels, *yours.names.labels]), is_table=True)
    if isinstance(yours, Cells) and len(keys.values) + 1 == len(table.values):  # a Series is the column that is left
        labels = keys.names.labels
        left = [name for name in table.names.labels if not any(is_same_name(name, key, "columns") for key in labels)]
        column = replace(yours, names={}, keys=None)
        return Items([*keys.values, column], Names([*labels, (left or [""])[-1]]), is_table=True)
    return yours


def _without_single_column(value: Value, other: Value) -> Value:
    """A matrix or a table of one column as a vector, if the other value is one."""
    if not isinstance(other, Cells) or other.values.ndim > 1:
        return value
    if isinstance(value, Cells) and value.values.ndim == 2 and value.values.shape[1] == 1:
        return replace(value, values=value.values[:, 0], names={0: value.names[0]} if 0 in value.names else {})
    if isinstance(value, Items) and value.is_table and len(value.values) == 1 and isinstance(value.values[0], Cells):
        return replace(value.values[0], names={0: value.row_names} if value.row_names else {})
    return value


def _cells_by_term(expected: Cells, yours: Cells) -> Cells:
    for axis, names in expected.names.items():
        order = order_by_term(names, yours.names[axis]) if names.origin == "terms" and axis in yours.names else None
        if order is not None:
            yours = replace(yours, values=yours.values.take(order, axis), names=yours.names | {axis: names})
    return yours


def _items_by_name(expected: Items, yours: Items) -> Items:
    """The order of a dictionary's keys or of a table's columns means nothing, and nor does that of a model's terms."""
    has_terms_in_rows = expected.row_names is not None and expected.row_names.origin == "terms"
    if has_terms_in_rows and expected.row_names and yours.row_names:
        rows = order_by_term(expected.row_names, yours.row_names)
        by_term = None if rows is None else in_rows(yours, rows)
        yours = replace(by_term, row_names=None) if isinstance(by_term, Items) else yours
    if expected.names is None or yours.names is None:
        return yours
    if expected.names.origin == "terms":
        order = order_by_term(expected.names, yours.names)
    elif yours.is_table or yours.names.origin == "fields":
        order = order_by_name(expected.names, yours.names, "columns" if expected.is_table else yours.names.origin)
    else:
        order = None
    if order is None:  # each library has its own headings for a table of coefficients
        return replace(yours, names=None) if has_terms_in_rows else _with_renamed_columns_in_place(expected, yours)
    return replace(yours, values=[yours.values[at] for at in order], names=expected.names)


def _with_renamed_columns_in_place(expected: Items, yours: Items) -> Items:
    """Where some names differ, each column goes beside its namesake, or else beside one with the same cells."""
    if not (expected.is_table and expected.names and yours.names and len(expected.values) == len(yours.values)):
        return yours
    if len(yours.values) > _MOST_COLUMNS_MOVED:
        return yours
    names, labels = list(map(label_text, expected.names.labels)), yours.names.labels
    order: dict[int, int] = {}
    tests: tuple[Callable[[int, int], bool], ...] = (
        lambda at, mine: is_same_name(names[at], labels[mine], "columns"),
        lambda at, mine: _have_same_cells(expected.values[at], yours.values[mine]),
        lambda at, mine: True,
    )
    for belongs in tests:
        for at, mine in product(range(len(names)), repeat=2):
            if at not in order and mine not in order.values() and belongs(at, mine):
                order[at] = mine
    placed = [order[at] for at in range(len(names))]
    return replace(yours, values=[yours.values[at] for at in placed], names=Names([labels[at] for at in placed]))


def _have_same_cells(first: Value, second: Value) -> bool:
    if not (isinstance(first, Cells) and isinstance(second, Cells)) or first.values.shape != second.values.shape:
        return False
    if "text" in (first.kind, second.kind):
        return np.array_equal(first.values, second.values)
    return np.allclose(first.values, second.values, equal_nan=True)


def sort_of(cells: Cells) -> str:
    """TRUE and FALSE are 1 and 0, as they are in R's arithmetic."""
    return "number" if cells.kind == "logical" else cells.kind


def in_terms_of(expected: Cells, yours: Cells) -> Cells:
    """A duration in the expected unit, and numbers as the labels of an expected factor."""
    if expected.unit and yours.unit:
        return replace(yours, values=np.asarray(yours.values * (yours.unit / expected.unit)))
    if expected.levels is not None and sort_of(yours) == "number":
        labels = [label_text(bool(cell) if yours.kind == "logical" else cell) for cell in yours.values.flat]
        texts = np.array(labels, object).reshape(yours.values.shape)
        texts[yours.missing] = None
        return Cells(texts, "text")
    return yours


def _same_containers(expected: Value, yours: Value) -> tuple[Value, Value]:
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
            cells = [None if item is None and is_one_missing_value(cell) else cell for item, cell in pairs]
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
    forms = [(row.values.shape, sort_of(row), row.names, row.levels, row.unit) for row in rows]
    if len(rows) < len(stacked) or any(form != forms[0] for form in forms):
        return Opaque(f"a list of {counted(len(items.values), 'item')}")
    names = {axis + 1: labels for axis, labels in rows[0].names.items()} | ({0: items.names} if items.names else {})
    return replace(rows[0], values=np.stack([row.values for row in rows]), names=names)


def is_one_missing_value(value: Value) -> bool:
    return isinstance(value, Cells) and value.values.size == 1 and bool(value.missing.all())
