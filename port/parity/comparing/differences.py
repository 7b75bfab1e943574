"""Compare two values as a statistician would, and find the first cell that differs."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from port._base.errors import counted, listing
from port.parity.comparing.alignment import (
    LABELS,
    ROW_ORDER,
    SIGN,
    aligned,
    in_rows,
    in_sorted_rows,
    in_terms_of,
    is_one_missing_value,
    sort_of,
    with_expected_labels,
    with_expected_signs,
)
from port.parity.comparing.closeness import USUAL, Closeness, Standard
from port.parity.comparing.fits import ALIASES, SLACKS, parts_of_tuple
from port.parity.comparing.names import is_same_name, loose_name, order_by_name
from port.parity.comparing.values import (
    Cells,
    Items,
    Names,
    Opaque,
    Value,
    clock_times,
    comparable,
    label_text,
    leaves,
    row_count,
)

_TIMES = Standard(0, 2e-6)  # seconds: R keeps a time in a double, which is good to a microsecond

OTHER_KIND = "kind"  # yours lacks what there is to compare, as a number does beside a fit
RETURN = "return"  # in a rule, the whole value

_PLAIN_NAME = re.compile(r"[^\W\d_][\w.]*")
_LONGEST_TEXT = 60


@dataclass(frozen=True)
class Difference:
    """Where two values first differ, and what each has there."""

    path: str  # as R would write it, such as `$coef[3, "se"]`; empty for the whole value
    reason: str  # "value", "missing value", "type", "shape", "names", "order", "levels" or OTHER_KIND
    expected: str
    yours: str
    parts: tuple[Value, Value] = (None, None)  # the expected vector or list that holds the place, and yours
    cell: tuple[int, ...] | None = None  # within those, counted from 0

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
    expected, standard = comparable(expected), closeness.standard
    is_fit = isinstance(expected, Items) and expected.fit is not None
    yours = comparable((is_fit and parts_of_tuple(yours)) or yours)
    comparison = _Comparison(closeness, adds_one=RETURN in standard.positions)
    if standard.only and isinstance(expected, Items):
        return comparison.chosen_items(expected, yours)
    return comparison.values(expected, yours, "")


def opaque_part(value: Value) -> Opaque | None:
    """The first part of a value that cannot be compared. Code, such as a formula, counts only if there is no data."""
    opaque = [leaf for leaf in leaves(value) if isinstance(leaf, Opaque)]
    has_data = any(isinstance(leaf, Cells) for leaf in leaves(value))
    return next((leaf for leaf in opaque if not (leaf.is_code and has_data)), None)


def describe(value: Value) -> str:
    """A single value in full, or the sort and size of a larger one."""
    if value is None:
        return "nothing (NULL or None)"
    if isinstance(value, Opaque):
        return value.description
    if isinstance(value, Items):
        if value.fit:
            return value.fit.description
        if value.is_table:
            return f"a table of {counted(row_count(value), 'row')} and {counted(len(value.values), 'column')}"
        return f"a list of {counted(len(value.values), 'item')}"
    if value.values.size == 1:
        return cell_text(value, value.values.flat[0])
    if value.values.ndim == 1:
        return f"a vector of {counted(len(value.values), 'value')}"
    return f"{'a matrix' if value.values.ndim == 2 else 'an array'} of {' x '.join(map(str, value.values.shape))}"


@dataclass(frozen=True)
class _Comparison:
    closeness: Closeness
    slack: float | None = None  # of the part that is being compared, where that has its own
    adds_one: bool = False  # to yours, which holds positions

    def values(self, expected: Value, yours: Value, path: str) -> Difference | None:
        if isinstance(expected, Opaque):
            return None
        if expected is None or yours is None:
            if _is_empty(yours) if expected is None else is_one_missing_value(expected):
                return None
            return Difference(path, "type", describe(expected), describe(yours), (expected, yours))
        if isinstance(expected, Items) and (expected.fit or _holds_opaque_item(expected)):
            return self._shared_items(expected, yours, path)
        if isinstance(yours, Items) and yours.fit:
            return Difference(path, OTHER_KIND, describe(expected), describe(yours), (expected, yours))
        alike = self._in_one_row_order(*aligned(expected, yours))
        if isinstance(alike[0], Cells) and isinstance(alike[1], Cells):
            return self._cells(alike[0], alike[1], path)
        if isinstance(alike[0], Items) and isinstance(alike[1], Items):
            return self._items(alike[0], alike[1], path)
        reason = "type" if isinstance(yours, Opaque) else "shape"
        return Difference(path, reason, describe(expected), describe(yours), (expected, yours))

    def chosen_items(self, expected: Items, yours: Value) -> Difference | None:
        """Those that a rule names in `only`. If that is one, yours may be that item itself."""
        only, labels = self.closeness.standard.only, expected.names.labels if expected.names else []
        if not set(only) <= set(labels):  # as in an earlier value of the variable
            return self.values(expected, yours, "")
        twins = _twin_items(list(only), aligned(expected, yours)[1] if expected.is_table else yours)
        for name in only:
            if name not in twins and len(only) > 1:
                return Difference(_item_step(name, 0), "names", "a part of that name", "none", (expected, yours))
            item, twin = expected.values[labels.index(name)], twins.get(name, yours)
            if difference := self._within(expected, name).values(item, twin, _item_step(name, 0)):
                return difference
        return None

    def _within(self, expected: Items, name: str) -> "_Comparison":
        slack = 0.0 if expected.is_table and name in self.closeness.standard.exact_columns else self.slack
        if expected.fit:  # which may itself be computed from one that is less exact
            outer = self.closeness.standard.slack
            slack = outer if outer > SLACKS[expected.fit.method] else expected.fit.slack(name)
        return _Comparison(self.closeness, slack, self.adds_one or name in self.closeness.standard.positions)

    def _in_one_row_order(self, expected: Value, yours: Value) -> tuple[Value, Value]:
        """A clustering has a row for each label, so its labels also decide an order of rows."""
        up_to = self.closeness.standard.up_to
        if LABELS in up_to and isinstance(expected, Cells) and isinstance(yours, Cells):
            relabelled = with_expected_labels(expected, yours)
            if relabelled is not None:
                return expected, relabelled
        is_list = isinstance(expected, Items) and not expected.is_table
        if is_list or not (ROW_ORDER in up_to or (LABELS in up_to and self.slack)):
            return expected, yours
        names, your_names = _row_names(expected), _row_names(yours)
        order = order_by_name(names, your_names, your_names.origin) if names and your_names else None
        return (expected, in_rows(yours, order)) if order else (in_sorted_rows(expected), in_sorted_rows(yours))

    def _shared_items(self, expected: Items, yours: Value, path: str) -> Difference | None:
        """Of a fit, the parts that both sides have. Of a list that holds code, all the rest."""
        labels = expected.names.labels if expected.names else [""] * len(expected.values)
        twins = _twin_items(labels, yours)
        lacking = []
        for position, (name, item) in enumerate(zip(labels, expected.values, strict=True)):
            step = path + _item_step(name, position)
            if name not in twins or isinstance(item, Opaque):
                self.closeness.left_out.append(step.removeprefix("$"))
                lacking += [] if item is None or isinstance(item, Opaque) else [name]
            elif difference := self._within(expected, name).values(item, twins[name], step):
                return difference
        if isinstance(yours, Items) and yours.names and not yours.fit:
            own = zip(yours.names.labels, yours.values, strict=True)
            self.closeness.left_out += [
                f"Python's {key}" for key, it in own if all(it is not twin for twin in twins.values())
            ]
        if expected.fit.is_told_by(twins) if expected.fit else not lacking:
            return None
        wanted = describe(expected) if expected.fit else f"a list with {listing(lacking, 5)}"
        return Difference(path, OTHER_KIND, wanted, describe(yours), (expected, yours))

    def _items(self, expected: Items, yours: Items, path: str) -> Difference | None:
        """A difference in names comes after any in the cells, which it would otherwise hide."""
        parts = (expected, yours)
        in_names = self._names(expected.names, yours.names, path, parts)
        if len(expected.values) != len(yours.values):
            in_shape = Difference(path, "shape", describe(expected), describe(yours), parts)
            return self._in_shared_columns(expected, yours, path) or in_names or in_shape
        if expected.is_table and yours.is_table and row_count(expected) != row_count(yours):
            return Difference(path, "shape", describe(expected), describe(yours), parts)
        in_names = in_names or self._names(expected.row_names, yours.row_names, path, parts)
        if in_names and in_names.reason == "order":
            return in_names
        for position, (item, twin) in enumerate(zip(expected.values, yours.values, strict=True)):
            name = label_text(expected.names.labels[position]) if expected.names else ""
            if expected.is_table and isinstance(item, Cells) and isinstance(twin, Cells):
                rows = {0: expected.row_names} if expected.row_names else {}
                column = _index_text(expected.names, position)
                difference = self._within(expected, name)._cells(replace(item, names=rows), twin, path, column)
            else:
                difference = self._within(expected, name).values(item, twin, path + _item_step(name, position))
            if difference:
                return difference
        return in_names

    def _in_shared_columns(self, expected: Items, yours: Items, path: str) -> Difference | None:
        if not (expected.is_table and yours.is_table and expected.names) or row_count(expected) != row_count(yours):
            return None
        twins = _twin_items(expected.names.labels, yours)
        shared = [at for at, name in enumerate(expected.names.labels) if name in twins]
        names = Names([expected.names.labels[at] for at in shared])
        own = replace(expected, values=[expected.values[at] for at in shared], names=names)
        return self._items(own, Items([twins[name] for name in names.labels], names, is_table=True), path)

    def _cells(self, expected: Cells, yours: Cells, path: str, column: str | None = None) -> Difference | None:
        parts, whole = (expected, yours), path if column is None else f"{path}[, {column}]"
        shape = expected.values.shape
        if shape != yours.values.shape and not expected.values.size == yours.values.size == 1:
            return Difference(whole, "shape", describe(expected), describe(yours), parts)
        by_axis = (self._names(names, yours.names.get(axis), whole, parts) for axis, names in expected.names.items())
        in_names = next(filter(None, by_axis), None)
        if in_names and in_names.reason == "order":
            return in_names
        yours = self._as_the_rule_allows(expected, replace(yours, values=yours.values.reshape(shape)))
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
            reason = "value" if sort_of(expected) == sort_of(yours) else "type"
            if expected.missing[index] or yours.missing[index]:
                reason = "missing value"
            texts = cell_text(expected, expected.values[index]), cell_text(yours, yours.values[index])
            return Difference(path, reason, *texts, parts, tuple(map(int, index)))
        if expected.levels is not None and yours.levels is not None and expected.levels != yours.levels:
            return Difference(whole, "levels", *_listed_from_difference(expected.levels, yours.levels), parts)
        return in_names

    def _as_the_rule_allows(self, expected: Cells, yours: Cells) -> Cells:
        up_to = self.closeness.standard.up_to
        if yours.kind == "number" and self.adds_one:
            yours = replace(yours, values=np.asarray(yours.values + 1))
        if yours.kind == expected.kind == "number" and SIGN in up_to:
            yours = replace(
                yours, values=with_expected_signs(expected.values, yours.values).reshape(yours.values.shape)
            )
        return (LABELS in up_to and with_expected_labels(expected, yours)) or in_terms_of(expected, yours)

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
        matches = (is_same_name(text, label, yours.origin) for text, label in zip(texts, yours.labels, strict=True))
        if len(texts) == len(your_texts) and all(matches):
            return None
        reason = "order" if sorted(texts) == sorted(your_texts) else "names"
        return Difference(path, reason, *_listed_from_difference(texts, your_texts), parts)

    def _differing(self, expected: Cells, yours: Cells) -> np.ndarray:
        if sort_of(expected) != sort_of(yours) or (yours.unit and not expected.unit):  # a number does not say its unit
            return ~(expected.missing & yours.missing)
        if expected.kind == "text":
            return np.asarray(expected.values != yours.values)
        if expected.kind == "time":
            return Closeness(_TIMES).differing(expected.values, yours.values)
        return self.closeness.differing(expected.values, yours.values, self.slack)


def _holds_opaque_item(items: Items) -> bool:
    return items.names is not None and any(isinstance(item, Opaque) for item in items.values)


def _twin_items(names: list[str], yours: Value) -> dict[str, Value]:
    """Your items that have one of R's names, however they are spelt."""
    if not (isinstance(yours, Items) and yours.names):
        return {}
    exact = {label_text(label): item for label, item in zip(yours.names.labels, yours.values, strict=True)}
    loose = {ALIASES.get(loose_name(label), loose_name(label)): item for label, item in exact.items()}
    loose |= {loose_name(label): item for label, item in exact.items()}
    return {name: exact.get(name, loose[loose_name(name)]) for name in names if loose_name(name) in loose}


def _row_names(value: Value) -> Names | None:
    return value.names.get(0) if isinstance(value, Cells) else value.row_names if isinstance(value, Items) else None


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


def _item_step(name: str, position: int) -> str:
    if _PLAIN_NAME.fullmatch(name):
        return f"${name}"
    return f"[[{_quoted(name) if name else position + 1}]]"


def _index_text(names: Names | None, position: int) -> str:
    label = label_text(names.labels[position]) if names else ""
    return _quoted(label) if label else str(position + 1)


def _quoted(text: str) -> str:
    return json.dumps(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "...", ensure_ascii=False)


def cell_text(cells: Cells, cell: Any) -> str:
    if cell is None or cell != cell:
        return "missing"
    if cells.kind == "text":
        return _quoted(str(cell))
    if cells.kind == "logical":
        return "TRUE" if cell else "FALSE"
    if cells.kind == "time":
        return np.datetime_as_string(np.datetime64(round(cell * 1e6), "us"), "auto").replace("T", " ")
    return repr(cell.item()).removesuffix(".0")
