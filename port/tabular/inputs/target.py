"""The column to predict: classes or a number, and which class is the positive one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from port.columns.levels import Levels, codes_among, level_key, levels_of
from port.columns.numbers import NO_NUMBER, is_numeric, numbers_of, parse_numbers
from port.columns.table import Column, Table
from port.errors import listing
from port.tabular.interfaces import Part

MAX_CLASSES = 200
TASKS = ("classification", "regression")
_AFFIRMATIVE = ("1", "yes", "true", "y", "t", "positive", "pos", "sí", "si", "是")
_CODES_UP_TO = 10  # distinct whole numbers that may be class codes


@dataclass(frozen=True)
class Target(Part):
    name: str
    labels: list[Any]  # the classes as the table spelt them; none for regression
    positive: int | None  # a position in `labels`, when there are two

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
        return TASKS[not self.labels]

    def __str__(self) -> str:
        if not self.labels:
            return f"regression of {self.name!r}"
        positive = "" if self.positive is None else f", with {str(self.labels[self.positive])!r} as the positive class"
        return f"classification of {self.name!r} into {listing(self.labels, 6)}{positive}"

    def truth_in(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have a target, and its value or class number in each."""
        column = table.named(self.name)
        if not self.labels:
            values = numbers_of(column)
            rows = np.flatnonzero(~np.isnan(values))
            return rows, values[rows]
        keys = list(map(level_key, self.labels))
        levels = levels_of(column, also_missing=NO_NUMBER - set(keys))
        codes = codes_among(levels, keys, unknown=-2)
        if (codes == -2).any():
            unseen = [label for key, label in zip(levels.keys, levels.labels, strict=True) if key not in keys]
            raise ValueError(
                f"Column {column.name!r} has {listing(unseen)}, first on {column.place(int(np.argmax(codes == -2)))}, "
                f"but the model knows only the labels {listing(self.labels)}. Spell them alike, or drop those rows."
            )
        rows = np.flatnonzero(codes >= 0)
        return rows, codes[rows].astype(np.intp)

    def require_two_classes(self, what: str) -> int:
        """The positive class's position."""
        if self.positive is None:
            raise ValueError(f"{what} is for two classes, but this is a {self}. Leave it out, or pass --task.")
        return self.positive

    def position(self, label: Any, option: str) -> int:
        keys = list(map(level_key, self.labels))
        if level_key(label) not in keys:
            raise ValueError(
                f"{option} names {str(label)!r}, but the classes are {listing(self.labels)}. Use one of them."
            )
        return keys.index(level_key(label))

    def by_position(self, class_weight: Mapping[Any, float] | str) -> Any:
        if not self.labels:
            raise ValueError(f"class_weight is for classification, but this is {self}. Leave it out.")
        if not isinstance(class_weight, Mapping):
            return class_weight
        return {self.position(label, "class_weight"): weight for label, weight in class_weight.items()}


def learn_target(column: Column, task: str | None = None, positive: Any = None) -> Target:
    if task not in (None, *TASKS):
        raise ValueError(f"task is {task!r}. Choose from {listing(TASKS)}.")
    if (task or _task_of(column)) == "regression":
        values = numbers_of(column)
        _require_variety(column, np.unique(values[~np.isnan(values)])[:2].tolist())
        if positive is not None:
            raise ValueError(f"positive is for classes, but {column.name!r} is taken as a number.")
        if np.nanmax(np.abs(values)) > 1e30:
            raise ValueError(f"The target {column.name!r} has values beyond 1e30, which is the limit. Rescale it.")
        return Target(column.name, [], None)
    levels = levels_of(column)
    if sum(key.isdecimal() for key in levels.keys) == len(set(levels.keys) - NO_NUMBER) > 1:
        levels = levels_of(column, also_missing=NO_NUMBER)  # a dash among numbered classes is a gap
    _require_variety(column, levels.labels)
    if len(levels.keys) > MAX_CLASSES or len(levels.keys) > max(20, levels.counts.sum() / 2):
        raise ValueError(
            f"The target {column.name!r} has {len(levels.keys):,} classes in {levels.counts.sum():,} rows, such as "
            f"{listing(levels.labels, 3)}. The limit is {MAX_CLASSES}, with several rows each. Choose another."
        )
    order = _order(levels)
    target = Target(column.name, _plain([levels.labels[at] for at in order], column.unit == "line"), None)
    if len(order) > 2:
        if positive is not None:
            raise ValueError(f"positive is for two classes, but {column.name!r} has {len(order)}. Leave it out.")
        return target
    keys, counts = [levels.keys[at] for at in order], levels.counts[order]
    meant = [keys.index(key) for key in _AFFIRMATIVE if key in keys] + [int(counts[1] <= counts[0])]
    return Target(column.name, target.labels, meant[0] if positive is None else target.position(positive, "positive"))


def _task_of(column: Column) -> str:
    """Numbers are a quantity, unless there are only two, or a few whole ones that each recur."""
    sample = column.sample()
    parsed = parse_numbers(sample)
    if not is_numeric(sample, parsed):
        return "classification"
    values, counts = np.unique(parsed.values[np.isfinite(parsed.values)], return_counts=True)
    if len(values) <= _CODES_UP_TO:  # the sample may have missed a rare one
        parsed = parse_numbers(column)
        values, counts = np.unique(parsed.values[np.isfinite(parsed.values)], return_counts=True)
    codes = len(values) <= _CODES_UP_TO and not (values % 1).any() and counts.sum() >= 3 * len(values)
    return TASKS[not (len(values) <= 2 or (codes and (len(values) <= 5 or counts.min() > 1)))]


def _require_variety(column: Column, values: list[Any]) -> None:
    if len(values) < 2:
        found = f"only one value, {listing(values)}" if values else "no values"
        raise ValueError(
            f"The target {column.name!r} has {found}, so there is nothing to learn. Use rows where it varies."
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
