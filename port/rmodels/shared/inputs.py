"""From raw rows to the matrix that an R model was fitted on: by the `terms` of its formula, or for x and y."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from port._base.errors import counted, listing, notify
from port.columns.table import Expected, Spelling, Table, TableLike, as_table
from port.r.factor import label
from port.r.formula.calls import BASES, CONSTANTS, DAYS, Columns, bound_names, unsupported
from port.r.formula.design import Contrast, Design, Form, Variable, design_of, from_matrix, of_variables
from port.r.formula.freezing import Freezer, without_factor
from port.r.formula.syntax import Expression, FormulaCall, Name, check_nesting, deparse, frame_name, names_in, walk
from port.r.formula.terms import Terms
from port.r.formula.vectors import Levels, Vector, vector_of
from port.r.rds import NULL, RObject, is_r_file, read_data_frame
from port.r.rds.conversion import READ_AS_IN_R
from port.tabular.model import Encoder, Values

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
    takes_formula: bool = False  # the fit is to a matrix, which `formula=` could have built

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

    def with_dates(self, columns: Collection[str]) -> "RInputs":
        return replace(self, design=self.design.with_dates(columns))

    def select(self, headings: Sequence[str]) -> "RInputs":
        """Some of the matrix's columns, by name."""
        return self.take(positions_of(headings, self.headings))

    def with_options(self, given: Mapping[str, Any]) -> Self:
        return replace(self, design=self.design.with_levels(levels_given(given["levels"])))

    def open(self, table: TableLike, target: str, as_text: Collection[str], reading: Mapping[str, Any]) -> Table:
        source = None
        if isinstance(table, np.ndarray) and table.ndim == 2:
            table = pd.DataFrame(table, columns=self.columns if table.shape[1] == len(self.columns) else None)
        elif isinstance(table, str | os.PathLike) and is_r_file(table):
            source, table = str(table), read_data_frame(table, reading.get("encoding"))
        text = [
            name
            for part in self.design.variables
            if part.kind != "number" or any(isinstance(piece, str) for piece in walk(part.expression))
            for name in names_in(part.expression)
        ]
        if target:
            text.append(target)
        opened = as_table(table, Spelling.of(reading), as_text=[*as_text, *text], expected=_ByNameOnly(self.columns))
        if isinstance(table, pd.DataFrame):
            opened = replace(opened, source=source or opened.source)
            self._check_frame(table, opened)
        if self.positional and self.columns[0] not in opened.names:
            return self._with_inputs_named(opened, [[""], [target], as_text])
        return opened

    def _check_frame(self, frame: pd.DataFrame, opened: Table) -> None:
        """Refuse the columns of a DataFrame that have lost something which R's prediction depends on."""
        for name in self.columns:
            for position in opened.index.matches(name):
                cells = frame.iloc[:, position]
                if cells.dtype.kind == "m":
                    raise ValueError(
                        f"Column {name!r} holds durations, and the fit does not say in what unit R counted them. "
                        "Convert it to numbers in that unit."
                    )
                doubtful = [text for text in self._texts.get(name, ()) if text in _MISSING_TO_PANDAS]
                if not doubtful or frame.attrs.get(READ_AS_IN_R) or not cells.hasnans:
                    continue
                present = cells.cat.categories if position in opened.factors else cells.dropna().unique()
                if lost := sorted(set(doubtful).difference(present)):
                    raise ValueError(
                        f"Column {name!r} has missing values and no {listing(lost)}, which the model knows as a level. "
                        "pandas.read_csv turns such text into missing values. Pass the file's path, or a table from "
                        "r.read_csv; or if they are truly missing, make the column a Categorical that has that level."
                    )

    @cached_property
    def _texts(self) -> dict[str, set[str]]:
        """For each column, the texts that its cells are matched to: a factor's levels, and those in the formula."""
        texts: dict[str, set[str]] = {}
        for part in self.design.variables:
            levels = () if part.kind == "logical" else part.levels or ()
            known = [text for text in (*levels, *walk(part.expression)) if isinstance(text, str)]
            for name in names_in(part.expression):
                texts.setdefault(name, set()).update(known)
        return texts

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
        taken = [table.names[position] for position in positions]
        if len(taken) > 1 and not all(name.removeprefix("V").isdecimal() for name in taken):
            notify(
                f"The fit has no names for its inputs, so it takes the columns by position: {listing(taken, 30)}. "
                "They must be in the order of x in R."
            )
        names = [*table.names, *self.columns]
        frame = pd.concat([table.frame, table.frame[positions]], axis=1).set_axis(range(len(names)), axis=1)
        return replace(table, names=names, frame=frame)

    def read(self, table: Table) -> Values:
        rows = np.empty((len(table), 0))  # which tells `matrix` their number, even for y ~ 1
        return [rows, *self.design.read(self.columns_in(table), len(table))]

    def columns_in(self, table: Table) -> Columns:
        try:
            return columns_in(table, self.columns, self._texts)
        except ValueError as error:
            if not self.takes_formula:
                raise
            raise ValueError(
                f"{error} If model.matrix made the fit's columns, pass its formula with formula= (--formula), and "
                "each factor's levels with levels= (--levels)."
            ) from error

    def matrix(self, values: Values) -> np.ndarray:
        return self.design.matrix(values[1:], len(values[0]))

    def descriptions(self) -> dict[str, str]:
        words: dict[str, str] = {}
        for part in self.design.variables:
            what = "a number" if part.kind == "number" else f"a factor with the levels {listing(part.levels or [], 6)}"
            words |= dict.fromkeys(names_in(part.expression), what)
        return words | dict.fromkeys(dates_in(self.design), "a date")


def dates_in(design: Design) -> list[str]:
    """The columns that it reads as Dates."""
    parts = (part for variable in design.variables for part in walk(variable.expression))
    return [names_in(part)[0] for part in parts if isinstance(part, FormulaCall) and part.function == DAYS]


def levels_given(levels: Any) -> dict[str, Levels]:
    """The user's `levels=`, spelled as R spells them."""
    if not isinstance(levels, Mapping) or any(isinstance(texts, str) for texts in levels.values()):
        raise ValueError(f"levels is {levels!r}. Pass a list for each column, as in {{'size': ['S', 'M', 'L']}}.")
    return {name: [*map(label, levels[name])] for name in levels}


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


def columns_in(table: Table, required: Sequence[str], texts: Mapping[str, Collection[str]] | None = None) -> Columns:
    """A table's columns, by R's names or by its own. `texts` has, by column, those that the fit knows."""
    position_of = dict(zip(required, table.find_all(required), strict=True))

    @cache
    def column(name: str, optional: bool) -> Vector | None:
        if name not in position_of and optional and name not in table.names:
            return None
        position = position_of[name] if name in position_of else table.find(name)
        return vector_in(table, position, (texts or {}).get(name, ()))

    return column


def vector_in(table: Table, position: int, known: Collection[str] = ()) -> Vector:
    """One column. In a file, as for `read.csv`, the text NA is a missing value, unless it is among the `known`."""
    column = table.column(position)
    vector = replace(vector_of(column.name, column.cells), place=column.place)
    if not vector.is_coded:
        return vector
    vector = vector.padded_as(known)
    markers = set(column.spelling.na)
    if table.unit == "line":
        vector = replace(vector, dec=column.spelling.dec or ".")
        if "NA" not in known:
            markers.add("NA")
    vector = vector.with_missing(markers - set(column.spelling.not_na))
    return vector if column.is_factor else replace(vector, kind="character")


_KINDS = {"numeric": "number", "nmatrix": "number", "logical": "logical", "ordered": "ordered"}
_KINDS |= {"factor": "factor", "character": "factor"}


def expression_of(code: RObject, depth: int = 0) -> Expression:
    """An R call, name or constant. A vector or a list that R has put into a call becomes a call to `c` or `list`."""
    check_nesting(depth)
    if code.kind == "symbol":
        return Name(code.value)
    if code.kind in ("language", "list"):
        items = code.items()
        function = _function_name(items.pop(0)[1]) if code.kind == "language" else "list"
        arguments = tuple(expression_of(item, depth + 1) for _, item in items)
        return FormulaCall(function, arguments, tuple(name for name, _ in items))
    if code.kind not in ("character", "double", "integer", "logical"):
        raise unsupported(code.description)
    values = code.value
    if code.kind != "character":
        convert = bool if code.kind == "logical" else float
        values = [None if number != number else convert(number) for number in code.numbers().ravel().tolist()]
    return values[0] if len(values) == 1 else FormulaCall.of("c", *values)


def _function_name(function: RObject) -> str:
    if function.kind == "language" and function[0].value in ("::", ":::"):
        return f"{function[1].item()}::{function[2].item()}"
    if function.kind != "symbol":
        raise unsupported("a function that has no name")
    return str(function.value)


def response_expression(terms: RObject) -> Expression:
    return expressions(terms, "predvars")[0]


def expressions(terms: RObject, attribute: str) -> list[Expression]:
    listed = terms.attr(attribute if attribute in terms.attributes else "variables")
    if listed.kind != "language":
        raise ValueError("it has no terms")
    return list(map(expression_of, list(listed)[1:]))


def design_from(terms: RObject, xlevels: Mapping[str, Levels | None], contrasts: RObject, form: Form) -> Design:
    written, predvars = expressions(terms, "variables"), expressions(terms, "predvars")
    factors = terms.attr("factors")
    codes = factors.integers().reshape(len(written), -1)
    response = 0 if terms.attr("response").item() else None
    codings = [{int(row): bool(column[row] == 2) for row in column.nonzero()[0]} for column in codes.T]
    expanded = Terms(
        written,
        response,
        (terms.attr("offset").integers() - 1).tolist(),
        bool(terms.attr("intercept").item()),
        [coding for coding in codings if set(coding) != {response}],
    )
    # R's own spellings, since a long call may be broken into lines.
    classes = terms.attr("dataClasses")
    labels = factors.dimnames[0] if factors.dim else list(map(deparse, written))
    names = list(map(frame_name, written))
    spelling_of = {"".join(name.split()): name for name in classes.names}
    names = [name if name in classes.names else spelling_of.get("".join(name.split()), name) for name in names]
    class_of = dict(zip(classes.names, classes.strings(), strict=True))
    factor_levels = {name: levels for name, levels in xlevels.items() if levels and class_of.get(name) != "character"}
    freezer, variables = Freezer(factor_levels=factor_levels), {}
    for position in {*expanded.offsets, *(position for term in expanded.terms for position in term)}:
        name = names[position]
        variable = Variable(name, labels[position], freezer.freeze(predvars[position]))
        variables[position] = _typed(variable, class_of.get(name), xlevels)
    return design_of(expanded, variables, form, {name: _contrast(value) for name, value in contrasts.items()})


def _typed(variable: Variable, data_class: str | None, xlevels: Mapping[str, Levels | None]) -> Variable:
    """The variable with the type that it had in the training table."""
    data_class = data_class or ("factor" if variable.name in xlevels else "numeric")
    kind, _, width = data_class.partition(".")
    if kind == "other" and isinstance(variable.expression, Name):  # `check_dates` refuses it unless it was a Date
        return replace(variable, expression=FormulaCall.of(DAYS, variable.expression))
    if kind not in _KINDS or (int(width or 1) > 1 and not isinstance(variable.expression, FormulaCall)):
        raise ValueError(
            f"The variable {variable.name!r} was a matrix or another special type in R, which is not "
            "supported. Convert it to plain numbers or a factor, and fit the model again."
        )
    if kind == "logical":
        return replace(variable, kind="logical", levels=["FALSE", "TRUE"])
    if _KINDS[kind] == "number":
        return variable if int(width or 1) == 1 else replace(variable, suffixes=_suffixes(variable, int(width)))
    variable = replace(variable, expression=without_factor(variable.expression), levels=xlevels.get(variable.name))
    return replace(variable, kind="ordered" if kind == "ordered" else "factor")


def _suffixes(variable: Variable, width: int) -> list[str]:
    call = variable.expression
    if not isinstance(call, FormulaCall) or call.function not in (*BASES, "cbind"):
        raise unsupported(f"{variable.label}, a variable of {width} columns")
    if call.function == "cbind" and any(names := bound_names(call)):
        return names
    return [str(column + 1) for column in range(width)]


def _contrast(saved: RObject) -> str | Contrast:
    if saved.kind == "character":
        return str(saved.item())
    if len(saved.dim) != 2:
        raise ValueError(f"Contrasts that are {saved.description} are not supported. Give R their name or a matrix.")
    return from_matrix(saved.numbers(), saved.dimnames[1])
