"""How two tables differ, and which of the steps that made them is the first to go wrong."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from port._base.errors import counted, listing
from port.parity.comparing.alignment import ROW_ORDER, aligned
from port.parity.comparing.closeness import Standard
from port.parity.comparing.differences import cell_text, first_difference
from port.parity.comparing.names import is_same_name
from port.parity.comparing.tracing import Assignment
from port.parity.comparing.values import Cells, Items, Value, label_text, row_count

_CELLS_SHOWN = 3
_MOST_ROWS_MATCHED = 100_000  # one by one, to show those that are lost or gained


def columns_of(value: Value) -> dict[str, Cells]:
    """A table's columns, with any keys in its index. Anything else has none."""
    if not isinstance(value, Items) or not value.is_table or value.names is None:
        return {}
    own = zip(map(label_text, value.names.labels), value.values, strict=True)
    return columns_of(value.keys) | {name: column for name, column in own if isinstance(column, Cells)}


def shared_columns(expected: Value, yours: Value) -> dict[str, tuple[Cells, Cells]]:
    """By R's names."""
    your_columns, shared = columns_of(yours), {}
    for name, column in columns_of(expected).items():
        alike = (label for label in your_columns if is_same_name(name, label, "columns"))
        if (twin := name if name in your_columns else next(alike, None)) is not None:
            shared[name] = column, your_columns[twin]
    return shared


def how_tables_differ(expected: Value, yours: Value, standard: Standard) -> Iterator[str]:
    """Sentences on the rows, the columns and the first cells. There are none unless both are tables."""
    expected, yours = aligned(expected, yours)
    shared, your_columns = shared_columns(expected, yours), columns_of(yours)
    if not shared:
        return
    if lacking := [name for name in columns_of(expected) if name not in shared]:
        yield f"Yours lacks the {_columns(lacking)}."
    if more := [name for name, column in your_columns.items() if all(column is not it[1] for it in shared.values())]:
        yield f"Yours also has the {_columns(more)}."
    if row_count(expected) != row_count(yours):
        yield f"Yours has {counted(row_count(yours), 'row')}, where R has {row_count(expected):,}."
        yield from _lost_and_gained_rows(shared)
        return
    differing = [name for name, pair in shared.items() if first_difference(*pair, standard)]
    if differing:
        yield f"The cells differ in the {_columns(differing)}."
        cells = (sentence for name in differing for sentence in _first_cells(name, *shared[name], standard))
        yield from (sentence for sentence, _ in zip(cells, range(_CELLS_SHOWN), strict=False))


def _columns(names: list[str]) -> str:
    return f"{'column' if len(names) == 1 else 'columns'} {listing(names)}"


def _lost_and_gained_rows(shared: dict[str, tuple[Cells, Cells]]) -> Iterator[str]:
    sides = list(zip(*shared.values(), strict=True))
    if max(len(side[0].values) for side in sides) > _MOST_ROWS_MATCHED:
        return
    rows, your_rows = (Counter(zip(*map(_short_texts, side), strict=True)) for side in sides)
    if not rows & your_rows:  # the cells differ too
        return
    for verb, only_here in (("lacks", rows - your_rows), ("gains", your_rows - rows)):
        if only_here:
            cells = zip(list(shared)[:6], next(iter(only_here)), strict=False)
            example = ", ".join(f"{name} = {cell}" for name, cell in cells)
            yield f"It {verb} {counted(only_here.total(), 'row')}, such as: {example}."


def _short_texts(column: Cells) -> list[str]:
    cells = column.values.tolist()
    return [f"{cell:.7g}" if isinstance(cell, float) and cell == cell else label_text(cell) for cell in cells]


def _first_cells(name: str, expected: Cells, yours: Cells, standard: Standard) -> Iterator[str]:
    start = 0
    while start < len(expected.values):
        rest = (replace(side, values=side.values[start:], names={}) for side in (expected, yours))
        difference = first_difference(next(rest), next(rest), standard)
        if difference is None or difference.cell is None:
            return
        row = start + difference.cell[0]
        texts = [cell_text(side, side.values[row]) for side in (yours, expected)]
        yield f"Row {row + 1:,} of {name} is {texts[0]}, where R has {texts[1]}."
        start = row + 1


def first_wrong_step(
    expected: Sequence[Assignment], yours: Sequence[Assignment], standard: Standard
) -> tuple[Assignment, Assignment] | None:
    """Of the steps to two tables, your first that has rows or a column which R never had, and R's step beside it."""
    # A step may sort earlier or later than R does, unless the order is all that differs in the end.
    any_order = replace(standard, up_to=(ROW_ORDER,), only=())
    if not first_difference(expected[-1].value, yours[-1].value, any_order):
        any_order = replace(standard, only=())

    def agrees(first: Any, second: Any) -> bool:
        return not first_difference(first, second, any_order)

    def is_on_the_way(at: int) -> bool:
        table = yours[at].value
        pairs = [shared_columns(step.value, table) for step in expected if row_count(step.value) == row_count(table)]
        if not any(pairs):  # the first of two filters, where R has one
            is_cut_again = any(_has_some_rows_of(later.value, table) for later in yours[at + 1 :])
            return is_cut_again and any(_has_some_rows_of(step.value, table) for step in expected)
        names = {name for shared in pairs for name in shared}
        return all(any(name in shared and agrees(*shared[name]) for shared in pairs) for name in names)

    start = r_start = 0
    for at, step in enumerate(yours):
        if matches := [position for position, each in enumerate(expected) if agrees(each.value, step.value)]:
            start, r_start = at + 1, matches[-1] + 1
    wrong = next((yours[at] for at in range(start, len(yours)) if not is_on_the_way(at)), None)
    if wrong is None:
        return None
    later = expected[r_start:] or expected[-1:]
    with_other_cells = (
        step
        for step in later
        if row_count(step.value) == row_count(wrong.value)
        and not all(agrees(*pair) for pair in shared_columns(step.value, wrong.value).values())
    )
    before = yours[yours.index(wrong) - 1].value if wrong is not yours[0] else None
    with_other_rows = (step for step in later if row_count(step.value) != row_count(before))
    # A column that R changes in place differs in each of R's steps, and R's value is the one after the change.
    other_cells = list(with_other_cells)
    changed = (step for step in other_cells if not (before and _is_part_of(step.value, before, agrees)))
    return next(changed, None) or next(iter(other_cells), None) or next(with_other_rows, later[0]), wrong


def _is_part_of(table: Value, other: Value, agrees: Any) -> bool:
    shared = shared_columns(table, other)
    return len(shared) == len(columns_of(table)) and all(agrees(*pair) for pair in shared.values())


def _has_some_rows_of(smaller: Value, table: Value) -> bool:
    pairs = shared_columns(smaller, table).values()
    is_among = (np.isin(_short_texts(few), _short_texts(many)).all() for few, many in pairs)
    return row_count(smaller) < row_count(table) and len(pairs) == len(columns_of(smaller)) > 0 and all(is_among)
