"""The stages between a workflow's raw rows and its engine. Each makes some columns out of others, row by row."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from port._base.errors import listing, notify
from port._base.registry import Part
from port.columns.table import Table, TableLike
from port.r.formula.calls import Columns, evaluate
from port.r.formula.design import Design
from port.r.formula.freezing import Freezer
from port.r.formula.syntax import Expression, names_in
from port.r.formula.vectors import Vector
from port.rmodels.shared.inputs import RInputs
from port.rmodels.shared.preprocess import PreProcess
from port.tabular.model import Encoder, Values

Frame = dict[str, Vector]


class RecipeStep(Part, ABC):
    @property
    @abstractmethod
    def reads(self) -> list[str]: ...

    @property
    @abstractmethod
    def writes(self) -> list[str]: ...

    @abstractmethod
    def apply(self, frame: Frame, rows: int) -> Iterable[Vector]:
        """A column for each of `writes`."""

    def only(self, wanted: Collection[str]) -> Self:
        """The step that writes at least the `wanted` ones of its columns, and reads as few as it can."""
        return self


@dataclass(frozen=True, eq=False)
class ColumnStep(RecipeStep):
    """A step that writes one column, and by default reads the same."""

    name: str

    @property
    def reads(self) -> list[str]:
        return [self.name]

    @property
    def writes(self) -> list[str]:
        return [self.name]


@dataclass(frozen=True, eq=False)
class Computed(ColumnStep):
    expression: Expression  # frozen

    @property
    def reads(self) -> list[str]:
        return names_in(self.expression)

    def apply(self, frame: Frame, rows: int) -> Iterable[Vector]:
        vector = evaluate(self.expression, _columns(frame))
        return [replace(vector, values=np.broadcast_to(vector.values, rows))]

    def check_stored(self) -> None:
        Freezer().freeze(self.expression)


@dataclass(frozen=True, eq=False)
class Recoded(ColumnStep):
    """A factor with these levels, and perhaps one more for other values or for missing ones."""

    levels: list[str]
    is_strict: bool = False  # any other value is an error
    for_others: str | None = None  # with None they become missing
    for_missing: str | None = None

    def apply(self, frame: Frame, rows: int) -> Iterable[Vector]:
        vector = frame[self.name]
        if self.is_strict:
            vector.codes([*self.levels])
        codes, is_other = (vector if "" in self.levels else vector.with_missing([""])).match([*self.levels])
        labels = list(
            dict.fromkeys(text for text in (*self.levels, self.for_others, self.for_missing) if text is not None)
        )
        if self.for_missing is not None:
            codes[(codes < 0) & ~is_other] = labels.index(self.for_missing)
        if self.for_others is not None:
            codes[is_other] = labels.index(self.for_others)
        elif is_other.any():
            others = vector.take(is_other).spelled().without_unused_levels().labels
            notify(
                f"{self.name!r} has {listing(others)}, first on {vector.place(int(is_other.argmax()))}, which the "
                "model never saw. As in R, this workflow takes such a value as missing."
            )
        return [Vector(self.name, "factor", codes, labels, vector.place)]


@dataclass(frozen=True, eq=False)
class Rescaled(RecipeStep):
    """What caret's preProcess does too: centring, scaling, imputing a number, and principal components."""

    step: PreProcess
    names: list[str]  # for the headings of `step`

    @property
    def reads(self) -> list[str]:
        return self.step.names

    @property
    def writes(self) -> list[str]:
        return self.names

    def apply(self, frame: Frame, rows: int) -> Iterable[Vector]:
        return _vectors(self.names, self.step.apply(np.array([frame[name].numbers() for name in self.reads]).T))


@dataclass(frozen=True, eq=False)
class Expanded(RecipeStep):
    """The columns of a design matrix, such as dummies and interactions."""

    design: Design

    @property
    def reads(self) -> list[str]:
        return self.design.columns

    @property
    def writes(self) -> list[str]:
        return self.design.headings

    def apply(self, frame: Frame, rows: int) -> Iterable[Vector]:
        return _vectors(self.writes, self.design.matrix(self.design.read(_columns(frame), rows), rows))

    def only(self, wanted: Collection[str]) -> Self:
        return replace(self, design=self.design.take(at for at, name in enumerate(self.writes) if name in wanted))


def _vectors(names: Sequence[str], matrix: np.ndarray) -> list[Vector]:
    return [Vector(name, "double", values) for name, values in zip(names, matrix.T, strict=True)]


def _columns(frame: Frame) -> Columns:
    return lambda name, optional: frame.get(name)


def needed_for(columns: Iterable[str], steps: Sequence[RecipeStep]) -> tuple[list[RecipeStep], set[str]]:
    """The steps that lead to some columns, and the raw columns that those need."""
    wanted, kept = set(columns), []
    for step in reversed(steps):
        if wanted.intersection(step.writes):
            kept.append(step.only(wanted))
            wanted = wanted.difference(step.writes).union(kept[-1].reads)
    return kept[::-1], wanted


@dataclass(frozen=True, eq=False)
class WorkflowInputs(Encoder):
    """Three stages: the raw columns, the steps, and the design that the engine makes of their result."""

    raw: RInputs
    steps: list[RecipeStep]
    final: Design
    zeros_are_missing: bool  # as they are to xgboost in a sparse matrix

    @property
    def columns(self) -> list[str]:
        return self.raw.columns

    @property
    def headings(self) -> list[str]:
        return self.final.headings

    @property
    def design(self) -> Design:
        return self.raw.design

    def open(self, table: TableLike, target: str, as_text: Collection[str], reading: Mapping[str, Any]) -> Table:
        return self.raw.open(table, target, as_text, reading)

    def read(self, table: Table) -> Values:
        return [
            np.empty((len(table), 0)),
            *self.final.read(self.baked(self.raw.columns_in(table), len(table)), len(table)),
        ]

    def baked(self, raw: Columns, rows: int) -> Columns:
        frame = {name: vector for name in self.columns if (vector := raw(name, False))}
        for step in self.steps:
            vectors = zip(step.writes, step.apply(frame, rows), strict=True)
            frame |= {name: replace(vector, name=name) for name, vector in vectors}
        return _columns(frame)

    def matrix(self, values: Values) -> np.ndarray:
        x = self.final.matrix(values[1:], len(values[0]))
        return np.where(x == 0, np.nan, x) if self.zeros_are_missing else x

    def descriptions(self) -> dict[str, str]:
        return self.raw.descriptions()

    def check_stored(self) -> None:
        if needed_for(self.final.columns, self.steps)[1].difference(self.columns):
            raise ValueError("its steps do not fit its inputs")
