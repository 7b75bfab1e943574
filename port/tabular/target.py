"""The column to predict: classes or a number, and which class is the positive one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from port._base.errors import counted, listing, notify
from port._base.registry import Part
from port.columns import thresholds
from port.columns.levels import (
    GAP,
    MISSING,
    UNSEEN,
    Levels,
    codes_among,
    distinct_cells,
    level_key,
    levels_of,
    positions_among,
    recoded,
    rows_of_each,
)
from port.columns.numbers import NO_NUMBER, Numbers, is_numeric, numbers_as_learnt, numbers_of, parse_numbers
from port.columns.table import Column, Table
from port.columns.typed import SPELLING_OPTIONS, are_whole, holds_codes, holds_decimal_codes, spellings_in_doubt
from port.r.factor import label

MAX_CLASSES = 200
CLASSIFICATION, REGRESSION = TASKS = ("classification", "regression")


@dataclass(frozen=True)
class Target(Part):
    name: str
    labels: list[Any]  # the classes as the table spelt them; none for regression
    positive: int | None  # a position in `labels`, when there are two
    unit: str | None = field(default=None, kw_only=True)  # that a number was written with, if it is known

    @property
    def outputs(self) -> list[str]:
        """The names of the numbers that are predicted together, if there are several."""
        return []

    @property
    def shape(self) -> tuple[int, ...]:
        """Of a predictor's output for one row."""
        count = len(self.labels or self.outputs)
        return (count,) if count else ()

    @property
    def task(self) -> str:
        return CLASSIFICATION if self.labels else REGRESSION

    def __str__(self) -> str:
        of_name = f" of {self.name!r}" if self.name else ""  # an R fit through x and y has no name for it
        if not self.labels:
            return f"regression{of_name}"
        positive = "" if self.positive is None else f", with {str(self.labels[self.positive])!r} as the positive class"
        return f"classification{of_name} into {listing(self.labels, 6)}{positive}"

    def truth_in(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have a target, and its value or class number in each."""
        column = table.named(self.name)
        if not self.labels:
            return _without_gaps(numbers_as_learnt(column, self.unit))
        codes, unseen = codes_among(column, self.labels, also_missing=NO_NUMBER.difference(map(level_key, self.labels)))
        if unseen:
            first = column.place(int(np.argmax(codes == UNSEEN)))
            raise ValueError(
                f"Column {column.name!r} has {listing(unseen)}, first on {first}, "
                f"but the model knows only the labels {listing(self.labels)}. Spell them alike, or drop those rows."
            )
        return _without_gaps(codes)

    def require_two_classes(self, what: str) -> int:
        """The positive class's position."""
        if self.positive is None:
            raise ValueError(f"{what} is for two classes, but this is a {self}. Leave it out, or pass --task.")
        return self.positive

    def position(self, label: Any, option: str) -> int:
        [position] = positions_among([label], self.labels)
        if position == UNSEEN:
            raise ValueError(
                f"{option} names {str(label)!r}, but the classes are {listing(self.labels)}. Use one of them."
            )
        return position

    def by_position(self, class_weight: Mapping[Any, float] | str) -> Any:
        if not self.labels:
            raise ValueError(f"class_weight is for classification, but this is {self}. Leave it out.")
        if not isinstance(class_weight, Mapping):
            return class_weight
        return {self.position(label, "class_weight"): weight for label, weight in class_weight.items()}


def read_target(column: Column, task: str | None = None, positive: Any = None) -> tuple[Target, np.ndarray, np.ndarray]:
    """The target of a training table, the rows that have one, and its value or class number in each."""
    if task not in (None, *TASKS):
        raise ValueError(f"task is {task!r}. Choose from {listing(TASKS)}.")
    if task == REGRESSION or (task is None and not column.is_factor and not holds_codes(column)):
        parsed = parse_numbers(column)
        if task == REGRESSION or _is_quantity(column, parsed):
            rows, values = _without_gaps(numbers_of(column, parsed))
            _require_variety(column, np.unique(values)[:2].tolist())
            if positive is not None:
                raise ValueError(f"positive is for classes, but {column.name!r} is taken as a number.")
            if np.abs(values).max() > 1e30:
                raise ValueError(f"The target {column.name!r} has values beyond 1e30, which is the limit. Rescale it.")
            return Target(column.name, [], None, unit=parsed.unit), rows, values
    levels = _classes(column)
    order = _order(levels)
    target = Target(column.name, _plain([levels.labels[at] for at in order], column.unit == "line"), None)
    if positive is not None and len(order) > 2:
        raise ValueError(f"positive is for two classes, but {column.name!r} has {len(order)}. Leave it out.")
    if positive is not None:
        target = replace(target, positive=target.position(positive, "positive"))
    elif len(order) == 2:
        target = replace(target, positive=_positive([levels.keys[at] for at in order], levels.counts[order]))
    return target, *_without_gaps(recoded(levels.codes, np.argsort(order).tolist()))


def _without_gaps(truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have a number or a class, and those numbers or classes."""
    if truth.dtype.kind == "f":
        rows = np.flatnonzero(~np.isnan(truth))
        return rows, truth[rows]
    rows = np.flatnonzero(truth != GAP)
    return rows, truth[rows].astype(np.intp)


def _is_quantity(column: Column, parsed: Numbers) -> bool:
    """Numbers are a quantity, unless there are only two, a few whole ones that recur, or codes such as 250.10."""
    if not is_numeric(column, parsed):
        return False
    values, counts = np.unique(parsed.values[np.isfinite(parsed.values)], return_counts=True)
    if len(values) <= 2 or holds_decimal_codes(column, parsed.values):
        return False
    if len(values) > thresholds.CLASS_CODES or counts.mean() < thresholds.ROWS_FOR_A_CLASS:
        return True
    return not are_whole(values) or (len(values) > thresholds.SURE_CLASS_CODES and counts.min() == 1)


def _classes(column: Column) -> Levels:
    cells = distinct_cells(column)
    keys = list(map(level_key, cells.levels))
    labels = set(keys) - MISSING - NO_NUMBER
    numbered = len(labels) > 1 and all(map(str.isdecimal, labels))
    levels = levels_of(column, also_missing=NO_NUMBER if numbered else frozenset())  # a dash among numbers is a gap
    if levels.alike and levels.kept_apart:
        raise ValueError(f"{spellings_in_doubt(column, levels.alike)} {SPELLING_OPTIONS}")
    if levels.alike:
        notify(f"{spellings_in_doubt(column, levels.alike)} They are merged. {SPELLING_OPTIONS}")

    settled = {"", *levels.keys, *map(level_key, column.spelling.na)}
    markers = [at for at, key in enumerate(keys) if key in MISSING - settled and isinstance(cells.levels[at], str)]
    advice = ""
    if markers and not numbered:
        marker, rows = cells.levels[markers[0]].strip(), int(rows_of_each(cells)[markers[0]])
        advice = (
            f"In {column.name!r}, {marker!r} counts as a missing value, in {counted(rows, 'row')}. "
            f"If it is a class, keep it with --not-na {marker!r} (not_na= in Python)."
        )
    _require_variety(column, levels.labels, advice)
    if advice:
        notify(advice)
    count, rows = len(levels.labels), levels.counts.sum()
    if count > MAX_CLASSES or count > max(thresholds.FEW_VALUES, thresholds.IDENTIFIER_SHARE * rows):
        raise ValueError(
            f"The target {column.name!r} has {count:,} classes in {rows:,} rows, such as {listing(levels.labels, 3)}. "
            f"The limit is {MAX_CLASSES}, with several rows each. Choose another, or pass --task regression."
        )
    return levels


def _positive(keys: list[str], counts: np.ndarray) -> int:
    """Of two classes, the one that says yes, or else the rarer."""
    for word in thresholds.YES_WORDS:
        if word in keys:
            return keys.index(word)
    return 1 if counts[1] <= counts[0] else 0


def _require_variety(column: Column, values: list[Any], advice: str = "") -> None:
    if len(values) < 2:
        content = f"only one value, {listing(values)}" if values else "no values"
        raise ValueError(
            f"The target {column.name!r} has {content}, so there is nothing to learn. "
            f"{advice or 'Use rows where it varies.'}"
        )


def _order(levels: Levels) -> list[int]:
    try:
        return sorted(range(len(levels.keys)), key=lambda at: float(levels.keys[at]))
    except ValueError:
        return list(range(len(levels.keys)))


def _plain(labels: list[Any], from_file: bool) -> list[Any]:
    """Labels that a model file can hold. A file's 0 and 1 are numbers, though its 007 stays text."""
    if from_file and all(label.removeprefix("-").isdecimal() and str(int(label)) == label for label in labels):
        return list(map(int, labels))
    return list(map(_plain_label, labels))


def _plain_label(label: Any) -> Any:
    if isinstance(label, str | int | float):
        return label
    return label.item() if isinstance(label, np.number | np.bool_) else str(label)


@dataclass(frozen=True)
class ExactTarget(Target):
    """The target of a model from R, whose classes are matched letter for letter, apart from spaces around them.

    Its labels are in R's level order. With several numeric outputs, `name` is the one that is evaluated.
    """

    output_names: list[str] = field(default_factory=list)

    @property
    def outputs(self) -> list[str]:
        return self.output_names

    def truth_in(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        if not self.labels:
            return super().truth_in(table)
        column = table.named(self.name)
        cells = distinct_cells(column)
        position_of = dict.fromkeys(("", "NA", *column.spelling.na), -1)
        position_of |= {label(level): position for position, level in enumerate(self.labels)}
        if self.labels == [0, 1]:  # R predicts a logical response as numbers
            position_of |= {"FALSE": 0, "TRUE": 1}
        spellings = [label(cell) for cell in cells.levels]
        unpadded = {spelling.strip(): spelling for spelling in position_of}
        if len(unpadded) == len(position_of):  # no two labels differ only in spaces
            spellings = [unpadded.get(spelling.strip(), spelling) for spelling in spellings]
        unseen = [spelling for spelling in spellings if spelling not in position_of]
        if unseen:
            raise ValueError(
                f"Column {column.name!r} has {listing(unseen)}, but the model knows only the labels "
                f"{listing(self.labels)}. Spell them exactly alike, or drop those rows."
            )
        truth = np.array([*(position_of[spelling] for spelling in spellings), -1], np.intp)[cells.codes]
        rows = np.flatnonzero(truth >= 0)
        return rows, truth[rows]
