"""A design: all that it takes to turn new rows into the columns that a model was fitted on, contrasts included."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from math import prod
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from port._base.errors import listing
from port.r.dummies import MAX_LEVELS, indicators
from port.r.formula import syntax
from port.r.formula.calls import Columns, evaluate, learn_recurrence, orthogonal_polynomials
from port.r.formula.freezing import Freezer
from port.r.formula.syntax import Expression, FormulaCall
from port.r.formula.terms import Terms
from port.r.formula.vectors import Levels, Vector, level_numbers, levels_needed

# R's own contr.poly loses digits as the levels grow: 2e-11 at 20 levels, and all of them at 25.
MAX_POLYNOMIAL_LEVELS = 20


class Contrast(NamedTuple):
    """The ends of the columns' names, and a matrix (levels, columns) or else the levels that get a dummy."""

    suffixes: list[str]
    matrix: np.ndarray | None = None
    dummies: range = range(0)


def dummies_for(levels: Levels, chosen: range) -> Contrast:
    return Contrast(["NA" if levels[position] is None else str(levels[position]) for position in chosen], None, chosen)


def from_matrix(matrix: np.ndarray, names: list[str] | None = None) -> Contrast:
    return Contrast(names or [str(column + 1) for column in range(matrix.shape[1])], matrix)


def _sum(levels: Levels) -> Contrast:
    return from_matrix(np.vstack([np.eye(len(levels) - 1), np.full(len(levels) - 1, -1.0)]))


def _helmert(levels: Levels) -> Contrast:
    row, column = np.indices((len(levels), len(levels) - 1))
    return from_matrix(np.select([row <= column, row == column + 1], [-1.0, row]))


def _polynomial(levels: Levels) -> Contrast:
    if len(levels) > MAX_POLYNOMIAL_LEVELS:
        raise ValueError(
            f"contr.poly is supported for up to {MAX_POLYNOMIAL_LEVELS} levels, beyond which R's own is inexact, and "
            f"an ordered factor has {len(levels)}: {listing(levels, 3)}. Make it a number or an unordered factor."
        )
    scores = np.arange(1.0, len(levels) + 1)
    names = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, len(levels)))][: len(levels) - 1]
    return Contrast(names, orthogonal_polynomials(scores, *learn_recurrence(scores, len(levels) - 1)))


_BY_NAME: dict[str, Callable[[Levels], Contrast]] = {
    "contr.treatment": lambda levels: dummies_for(levels, range(1, len(levels))),
    "contr.SAS": lambda levels: dummies_for(levels, range(len(levels) - 1)),
    "contr_one_hot": lambda levels: dummies_for(levels, range(len(levels))),  # hardhat's
    "contr.sum": _sum,
    "contr.helmert": _helmert,
    "contr.poly": _polynomial,
}


def named_contrast(name: str, levels: Levels) -> Contrast:
    if name not in _BY_NAME:
        raise ValueError(f"The contrast {name!r} is not supported. Those that are: {listing(_BY_NAME)}.")
    return _BY_NAME[name](levels)


MAX_COLUMNS = 100_000
INTERCEPT = "(Intercept)"
OFFSET = "(offset)"

# "variables" has a column for each variable, with a factor as its level's number. The others are `model.matrix`.
Form: TypeAlias = Literal["variables", "design", "design with intercept"]


@dataclass(frozen=True)
class Variable:
    """A column of R's model frame."""

    name: str  # as the model frame has it
    label: str  # as a design matrix has it, with backticks
    expression: Expression  # frozen
    kind: Literal["number", "logical", "factor", "ordered"] = "number"
    levels: Levels | None = None  # a factor's, if they are known
    suffixes: Sequence[str] = ("",)  # of a number's columns; poly has several

    def read(self, columns: Columns, rows: int) -> np.ndarray:
        """Numbers (rows, columns), or codes (rows,) into the levels."""
        vector = evaluate(self.expression, columns)
        if self.kind == "number":
            numbers = self._numbers(vector)
            return np.broadcast_to(numbers if numbers.ndim == 2 else numbers[:, None], (rows, len(self.suffixes)))
        return vector.values if self.levels is None else np.broadcast_to(vector.codes(self.levels), rows)

    def lacks_levels(self, columns: Columns) -> bool:
        """Whether it is a factor whose levels neither the fit nor the table gives."""
        return self.kind != "number" and self.levels is None and evaluate(self.expression, columns).kind != "ordered"

    def _numbers(self, vector: Vector) -> np.ndarray:
        """The forests number text and dates, and some keep no sign of it. A column with no number in it may be one."""
        try:
            return vector.numbers()
        except ValueError as error:
            if pd.to_numeric(pd.Series(vector.labels), errors="coerce").notna().any():
                raise
            raise ValueError(
                f"{error} If a forest was given the column as text, name its levels in R's order with "
                f"levels={{{self.name!r}: [...]}} (--levels on the command line); if as a Date, pass days since 1970."
            ) from None


class Piece(NamedTuple):
    """One column of one variable. A column of the design is a product of pieces."""

    variable: int
    coding: Literal["number", "level number", "dummy", "contrast"]
    column: int


@dataclass(frozen=True, eq=False)
class Design:
    variables: list[Variable]
    contrasts: list[np.ndarray | None]  # for each variable that has one, a matrix (levels, columns)
    headings: list[str]
    products: list[tuple[Piece, ...]]  # for each heading. The intercept is the empty product.

    @cached_property
    def columns(self) -> list[str]:
        """The names in the variables' expressions."""
        return list(dict.fromkeys(name for part in self.variables for name in syntax.names_in(part.expression)))

    @cached_property
    def _codings(self) -> dict[Piece, np.ndarray]:
        """For each dummy or contrast, its value at each level, and last a NaN, which the code -1 picks."""
        dummies = cache(lambda count: indicators(np.arange(count), count))
        codings = {}
        for piece in {piece for pieces in self.products for piece in pieces if piece.coding in ("dummy", "contrast")}:
            count = len(self.variables[piece.variable].levels or ())
            matrix = dummies(count) if piece.coding == "dummy" else np.asarray(self.contrasts[piece.variable])
            codings[piece] = np.append(matrix[:, piece.column].astype(np.float64), np.nan)
        return codings

    def read(self, columns: Columns, rows: int) -> list[np.ndarray]:
        if names := [variable.name for variable in self.variables if variable.lacks_levels(columns)]:
            raise levels_needed(names[0], f"The model needs the levels of {listing(names)}", "an ordered Categorical")
        return [variable.read(columns, rows) for variable in self.variables]

    def matrix(self, values: Sequence[np.ndarray], rows: int) -> np.ndarray:
        """The float64 matrix (rows, headings) for what `read` gave. What depends on a missing value is NaN."""

        def column_of(piece: Piece) -> np.ndarray:
            value = values[piece.variable]
            if piece.coding == "number":
                return value[:, piece.column]
            if piece.coding == "level number":
                return level_numbers(value)
            return self._codings[piece].take(value)

        matrix = np.empty((rows, len(self.products)), order="F")
        with np.errstate(all="ignore"):
            for column, pieces in zip(matrix.T, self.products, strict=True):
                column[:] = column_of(pieces[0]) if pieces else 1.0
                for piece in pieces[1:]:
                    column *= column_of(piece)
        return matrix

    def take(self, positions: Iterable[int]) -> "Design":
        """The design of some of the columns, which forgets the variables that they do not use."""
        positions = list(positions)
        used = sorted({piece.variable for position in positions for piece in self.products[position]})
        renumbered = {old: new for new, old in enumerate(used)}
        return Design(
            [self.variables[old] for old in used],
            [self.contrasts[old] for old in used],
            [self.headings[position] for position in positions],
            [
                tuple(piece._replace(variable=renumbered[piece.variable]) for piece in self.products[position])
                for position in positions
            ],
        )

    def with_offset(self, expression: Expression) -> "Design":
        """The design with `expression` as a last column, or added to the offset that it has."""
        design = self
        if self.headings[-1:] == [OFFSET]:
            expression = FormulaCall.of("+", self.variables[self.products[-1][0].variable].expression, expression)
            design = self.take(range(len(self.headings) - 1))
        return Design(
            [*design.variables, Variable(OFFSET, OFFSET, expression)],
            [*design.contrasts, None],
            [*design.headings, OFFSET],
            [*design.products, (Piece(len(design.variables), "number", 0),)],
        )

    def with_levels(self, levels: Mapping[str, Levels]) -> "Design":
        """The design with the levels of factors that the fit does not hold, by the names of their columns.

        A column that the fit has as plain numbers is then taken as its levels' numbers, as the forests take text.
        No levels say that a column was numbers.
        """
        if strangers := [name for name in levels if name not in self.columns]:
            raise ValueError(f"levels names {listing(strangers)}, but the model reads {listing(self.columns, 20)}.")
        levels = {name: given for name, given in levels.items() if given}
        freezer, variables = Freezer(factor_levels=levels), []
        for variable in self.variables:
            given = levels.get(syntax.frame_name(variable.expression))
            if given is not None and variable.kind == "number":
                variable = replace(variable, expression=FormulaCall.of("as.numeric", variable.expression))
            elif given is not None and variable.levels is None:
                variable = replace(variable, levels=given)
            elif given is not None and variable.levels != given:
                raise ValueError(
                    f"The model already has the levels {listing(variable.levels or [])} for {variable.name!r}. "
                    "Leave it out of levels."
                )
            variables.append(replace(variable, expression=freezer.freeze(variable.expression)))
        return replace(self, variables=variables)

    def with_dates(self, columns: Collection[str]) -> "Design":
        """The design for a table in which these columns were Dates, which R takes as the days since 1970."""
        freeze = Freezer(dates=columns).freeze
        variables = [
            replace(part, expression=freeze(part.expression))
            if part.kind == "number" or isinstance(part.expression, FormulaCall)
            else part
            for part in self.variables
        ]
        return replace(self, variables=variables)

    def check_stored(self) -> None:
        """Freezing refuses a call that is not known, and one trial row shows whether the pieces fit the variables."""
        trial = []
        for part in self.variables:
            Freezer().freeze(part.expression)
            trial.append(np.zeros((1, len(part.suffixes))) if part.kind == "number" else np.zeros(1, int))
        self.matrix(trial, 1)


def of_variables(variables: Sequence[Variable]) -> Design:
    """A column for each variable, as the tree packages take them: a factor is its level's number, and TRUE is 1."""
    variables = [replace(part, kind="number", levels=None) if part.kind == "logical" else part for part in variables]
    headings: list[str] = []
    products: list[tuple[Piece, ...]] = []
    for position, variable in enumerate(variables):
        for column, suffix in enumerate(variable.suffixes):
            headings.append(variable.name + suffix)
            products.append((Piece(position, "number" if variable.kind == "number" else "level number", column),))
    return Design(variables, [None] * len(variables), headings, products)


def design_of(
    terms: Terms, variables: Mapping[int, Variable], form: Form, contrasts: Mapping[str, str | Contrast]
) -> Design:
    """The design of a formula, given the variables that it uses by their positions in `terms`.

    `contrasts` has, by a variable's name, those that are not R's default.
    """
    in_terms = sorted({position for term in terms.terms for position in term})
    if form == "variables":
        return of_variables([variables[position] for position in in_terms])
    used = [variables[position] for position in in_terms]
    chosen = [_contrast(variable, contrasts) for variable in used]
    headings: list[str] = []
    products: list[tuple[Piece, ...]] = []
    if terms.intercept and form == "design with intercept":
        headings.append(INTERCEPT)
        products.append(())
    renumbered = {old: new for new, old in enumerate(in_terms)}
    lacks_constant = not terms.intercept
    for term in terms.terms:
        choices = []
        for old, in_full in term.items():
            position = renumbered[old]
            if lacks_constant and used[position].kind != "number":
                in_full, lacks_constant = True, False  # the first factor's dummies stand in for the intercept
            choices.append(list(_pieces(position, used[position], chosen[position], in_full)))
        if len(headings) + prod(map(len, choices)) > MAX_COLUMNS:
            raise ValueError(
                f"The formula gives more than {MAX_COLUMNS:,} columns, the limit. Leave out any identifier, as in "
                "'y ~ . - id', or use fewer interactions."
            )
        for backwards in product(*reversed(choices)):  # the first variable changes fastest
            names, pieces = zip(*reversed(backwards), strict=True)
            headings.append(":".join(names))
            products.append(pieces)
    design = Design(used, [contrast.matrix if contrast else None for contrast in chosen], headings, products)
    if form == "design with intercept":
        for position in terms.offsets:
            design = design.with_offset(variables[position].expression)
    return design


def _contrast(variable: Variable, contrasts: Mapping[str, str | Contrast]) -> Contrast | None:
    if variable.kind == "number":
        return None
    if variable.levels is None:
        raise ValueError(f"The fit does not hold the levels of {variable.name!r}. Save the whole fit, unchanged.")
    if len(variable.levels) < 2:
        raise ValueError(f"{variable.name!r} has fewer than two levels. Leave it out of the formula.")
    if len(variable.levels) > MAX_LEVELS:
        raise ValueError(
            f"{variable.name!r} has {len(variable.levels):,} levels, and the limit is {MAX_LEVELS:,}. If it is an "
            f"identifier, leave it out, as in 'y ~ . - {variable.label}'."
        )
    contrast = contrasts.get(variable.name, "contr.poly" if variable.kind == "ordered" else "contr.treatment")
    return named_contrast(contrast, variable.levels) if isinstance(contrast, str) else contrast


def _pieces(position: int, variable: Variable, contrast: Contrast | None, in_full: bool) -> Iterator[tuple[str, Piece]]:
    """A variable's columns in one term, with their names."""
    if contrast is None or variable.levels is None:
        for column, suffix in enumerate(variable.suffixes):
            yield variable.label + suffix, Piece(position, "number", column)
        return
    if in_full:
        contrast = dummies_for(variable.levels, range(len(variable.levels)))
    for column, suffix in enumerate(contrast.suffixes):
        if contrast.matrix is None:
            yield variable.label + suffix, Piece(position, "dummy", contrast.dummies[column])
        else:
            yield variable.label + suffix, Piece(position, "contrast", column)
