"""From raw rows to the matrix that an R model was fitted on, for the formula interface and for x and y."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from port.columns.table import Expected, Spelling, Table, TableLike, as_table
from port.errors import counted, listing, notify
from port.r.factor import label
from port.r.formula.calls import CONSTANTS, Columns
from port.r.formula.design import Design, Form, Variable, of_variables
from port.r.formula.syntax import Name, deparse, names_in, walk
from port.r.formula.vectors import Levels, Vector, vector_of
from port.r.rds import NULL, RObject
from port.rmodels.saved_terms import design_from
from port.storage import Content
from port.tabular.interfaces import Encoder, Values

# What `pandas.read_csv` makes missing, though it is an ordinary level in R.
_MISSING_TO_PANDAS = ("", "None", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "NaN", "nan")


class _ByNameOnly(Expected):
    """A fit does not hold the order of its table's columns. A file with no header has V1, V2 and so on, as in R."""

    def for_width(self, width: int) -> None:
        return None


@dataclass(frozen=True, eq=False)
class RInputs(Encoder):
    """Reads cells as `read.csv` does, matches levels exactly, and leaves NaN where a value is missing."""

    design: Design
    positional: bool = False  # the fit has no column names, so the table's columns are taken in order

    options: ClassVar = ("levels",)

    @classmethod
    def from_fit(
        cls,
        terms: RObject,
        xlevels: RObject | Mapping[str, Levels | None] = NULL,
        contrasts: RObject = NULL,
        *,
        form: Form,
    ) -> "RInputs":
        """The inputs of a fit with a formula. Levels of None are those of an ordered factor that it does not hold."""
        if isinstance(xlevels, RObject):
            xlevels = {name: levels.strings() for name, levels in xlevels.items()}
        return cls(design_from(terms, xlevels, contrasts, form))

    @classmethod
    def from_columns(cls, names: Sequence[str], levels: Mapping[str, Levels | None] | None = None) -> "RInputs":
        """The inputs of a fit to named columns. A factor, which is one with `levels`, becomes its level's number."""
        if len(set(names)) < len(names) or "" in names:
            raise ValueError(f"The inputs {listing(names)} do not each have a name of their own. Rename them.")
        variables = [Variable(name, deparse(Name(name)), Name(name)) for name in names]
        for position, name in enumerate(names):
            if levels and name in levels:
                variables[position] = replace(variables[position], kind="factor", levels=levels[name])
        return cls(of_variables(variables))

    @classmethod
    def by_position(cls, count: int) -> "RInputs":
        """The inputs of a fit to columns without names."""
        return replace(cls.from_columns([f"input {number + 1}" for number in range(count)]), positional=True)

    @property
    def columns(self) -> list[str]:
        plain = [part.expression.text for part in self.design.variables if isinstance(part.expression, Name)]
        return [name for name in self.design.columns if name in plain or name not in CONSTANTS]

    @property
    def headings(self) -> list[str]:
        return self.design.headings

    @property
    def levels(self) -> dict[str, Levels | None]:
        """Of each factor, by its name in the model frame."""
        return {part.name: part.levels for part in self.design.variables if part.kind in ("factor", "ordered")}

    def take(self, positions: Iterable[int]) -> "RInputs":
        """Some of the matrix's columns, by position. Columns of the table that they do not need are not read."""
        return RInputs(self.design.take(positions))

    def select(self, headings: Sequence[str]) -> "RInputs":
        """Some of the matrix's columns, by name."""
        return self.take(positions_of(headings, self.headings))

    def with_options(self, given: Mapping[str, Any]) -> Self:
        levels = given["levels"]
        if not isinstance(levels, Mapping) or any(isinstance(texts, str) for texts in levels.values()):
            raise ValueError(f"levels is {levels!r}. Pass a list for each column, as in {{'size': ['S', 'M', 'L']}}.")
        return replace(self, design=self.design.with_levels({name: [*map(label, levels[name])] for name in levels}))

    def open(self, table: TableLike, target: str, as_text: Collection[str], reading: Mapping[str, Any]) -> Table:
        if isinstance(table, np.ndarray) and table.ndim == 2:
            table = pd.DataFrame(table, columns=self.columns if table.shape[1] == len(self.columns) else None)
        text = [
            name
            for part in self.design.variables
            if part.kind != "number" or any(isinstance(piece, str) for piece in walk(part.expression))
            for name in names_in(part.expression)
        ]
        if target:
            text.append(target)
        opened = as_table(table, Spelling.of(reading), as_text=[*as_text, *text], expected=_ByNameOnly(self.columns))
        if self.positional and self.columns[0] not in opened.names:
            return self._with_inputs_named(opened, [[""], [target], as_text])
        return opened

    def _with_inputs_named(self, table: Table, others: list[Collection[str]]) -> Table:
        """The table with its inputs added again, under the model's names for them.

        While it has too many columns, each group of `others` is set aside in turn: row names, the target, identifiers.
        """
        positions = list(range(len(table.names)))
        for names in others:
            if len(positions) > len(self.columns):
                aside = {position for name in names for position in table.index.matches(name)}
                positions = [position for position in positions if position not in aside]
        if len(positions) != len(self.columns):
            raise ValueError(
                f"The fit has no names for its {counted(len(self.columns), 'input')}, so it takes columns in order, "
                f"but {table.source} has {counted(len(table.names), 'column')}. Pass its inputs alone."
            )
        names = [*table.names, *self.columns]
        frame = pd.concat([table.frame, table.frame[positions]], axis=1).set_axis(range(len(names)), axis=1)
        return replace(table, names=names, frame=frame)

    def read(self, table: Table) -> Values:
        rows = np.empty((len(table), 0))  # which tells `matrix` their number, even for y ~ 1
        with_level_na = [
            name for part in self.design.variables if "NA" in (part.levels or ()) for name in names_in(part.expression)
        ]
        values = self.design.read(columns_in(table, self.columns, with_level_na), len(table))
        if table.unit != "line":
            self._notify_of_lost_levels(values)
        return [rows, *values]

    def _notify_of_lost_levels(self, values: Values) -> None:
        """A level such as None may have become a gap when pandas read the table. Only the user can tell."""
        lost = [
            f"{level!r} in {part.name!r}"
            for part, codes in zip(self.design.variables, values, strict=True)
            for code, level in enumerate(part.levels or ())
            if level in _MISSING_TO_PANDAS and (codes < 0).any() and not (codes == code).any()
        ]
        if lost:
            notify(
                f"The table has missing values and no {', nor '.join(lost)}, which the model knows as a level. "
                "pandas.read_csv turns such text into missing values, and then the predictions are not R's. If it "
                "read this table, pass the file's path instead."
            )

    def matrix(self, values: Values) -> np.ndarray:
        return self.design.matrix(values[1:], len(values[0]))

    def descriptions(self) -> dict[str, str]:
        words: dict[str, str] = {}
        for part in self.design.variables:
            what = "a number" if part.kind == "number" else f"a factor with the levels {listing(part.levels or [], 6)}"
            words |= dict.fromkeys(names_in(part.expression), what)
        return words

    def to_content(self) -> Content:
        return {"design": self.design.to_content(), "positional": self.positional}

    @classmethod
    def from_content(cls, content: Content) -> Self:
        return cls(Design.from_content(content["design"]), content["positional"])


def positions_of(wanted: Sequence[str], headings: Sequence[str]) -> list[int]:
    """Where each of a fit's column names stands among the headings of its design matrix."""
    if list(wanted) == list(headings):
        return list(range(len(headings)))
    position_of = {heading: position for position, heading in enumerate(headings)}
    if absent := [name for name in wanted if name not in position_of]:
        raise ValueError(f"The fit uses the columns {listing(absent)}, but its formula gives {listing(headings)}.")
    if repeated := [name for position, name in enumerate(headings) if position_of[name] != position and name in wanted]:
        raise ValueError(f"The formula gives more than one column named {listing(repeated)}. Rename a variable.")
    return [position_of[name] for name in wanted]


def columns_in(table: Table, required: Sequence[str], with_level_na: Collection[str] = ()) -> Columns:
    """A table's columns, by R's names or by its own. In those `with_level_na`, the text NA is not a missing value."""
    position_of = dict(zip(required, table.find_all(required), strict=True))

    @cache
    def column(name: str, optional: bool) -> Vector | None:
        if name in position_of:
            return vector_in(table, position_of[name], name in with_level_na)
        return None if optional and name not in table.names else vector_in(table, table.find(name))

    return column


def vector_in(table: Table, position: int, has_level_na: bool = False) -> Vector:
    """One column. In a file, as for `read.csv`, the text NA is a missing value, unless the fit has it as a level."""
    column = table.column(position)
    vector = replace(vector_of(column.name, column.cells), place=column.place)
    if not vector.is_coded:
        return vector
    markers = set(column.spelling.na)
    if table.unit == "line":
        vector = replace(vector, dec=column.spelling.dec or ".")
        if not has_level_na:
            markers.add("NA")
    vector = vector.with_missing(markers - set(column.spelling.not_na))
    return vector if column.is_factor else replace(vector, kind="character")
