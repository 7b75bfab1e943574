"""The inputs of a fit to a matrix, which holds its columns' names but not the formula that made them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from port._base.errors import listing
from port.r.formula.design import INTERCEPT, Variable, design_of
from port.r.formula.freezing import Freezer, without_factor
from port.r.formula.syntax import Expression, FormulaCall, Name, deparse, frame_name, parse
from port.r.formula.terms import terms_of
from port.r.formula.vectors import Levels
from port.rmodels.shared.fit import Response
from port.rmodels.shared.inputs import RInputs, levels_given


@dataclass(frozen=True)
class MatrixFormula:
    """What the user says of how `model.matrix` made a fit's matrix."""

    text: str
    levels: Mapping[str, Sequence[Any]]


def plain_inputs(names: Sequence[str], count: int) -> RInputs:
    """A matrix's `count` columns: by their names, or in order if they have none, or only R's V1, V2 and so on."""
    if not names:
        return RInputs.by_position(count)
    return replace(RInputs.from_columns(names), positional=list(names) == [f"V{at + 1}" for at in range(count)])


def matrix_inputs(
    names: Sequence[str], count: int, formula: MatrixFormula | None, classes: Sequence[Any]
) -> tuple[RInputs, Response]:
    """The inputs and the response of a fit to `count` columns, which may have `names`."""
    plain = plain_inputs(names, count)
    if formula is None:
        return replace(plain, takes_formula=not plain.positional), Response("", classes)
    if plain.positional:
        raise ValueError("The fit has no names for its inputs, so the formula cannot be checked. Leave it out.")

    levels = {name: given for name, given in levels_given(formula.levels).items() if given}
    pieces = list(dict.fromkeys(piece for name in names for piece in name.split(":")))
    terms = terms_of(formula.text, _columns_behind(pieces, levels))
    used = {position for term in terms.terms for position in term}
    variables = {position: _variable(terms.variables[position], pieces, levels) for position in used}
    inputs = RInputs(design_of(replace(terms, offsets=[]), variables, "design with intercept", {}))
    if {*inputs.headings, INTERCEPT} != {*names, INTERCEPT}:
        raise ValueError(
            f"The fit has the columns {listing(names, 30)}, but the formula gives {listing(inputs.headings, 30)}. "
            "Pass the formula of model.matrix, and name each factor's levels in R's order with levels= (--levels)."
        )
    return inputs.select(names), Response.of(None if terms.response is None else terms.variables[0], classes)


def _columns_behind(pieces: list[str], levels: Mapping[str, Levels]) -> list[str]:
    """What `.` stands for: the table's columns that gave these names, in their order."""
    factor_of = {
        deparse(Name(name)) + str(suffix): name
        for name, given in levels.items()
        for suffix in (*given, ".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, len(given))))
    }
    columns = []
    for piece in pieces:
        with suppress(ValueError):  # it is no name
            written = Name(factor_of[piece]) if piece in factor_of else parse(piece)
            if isinstance(written, Name):
                columns.append(written.text.removesuffix("TRUE").removesuffix("FALSE"))
    return list(dict.fromkeys(columns))


def _variable(written: Expression, pieces: list[str], levels: Mapping[str, Levels]) -> Variable:
    """A variable, of the type that the names of the fit's columns show."""
    label = deparse(written)
    variable = Variable(frame_name(written), label, Freezer(factor_levels=levels).freeze(written))
    if (given := levels.get(frame_name(without_factor(written)))) is not None:
        factor = replace(variable, expression=without_factor(variable.expression), levels=given)
        return replace(factor, kind="ordered" if f"{label}.L" in pieces else "factor")
    if f"{label}TRUE" in pieces:
        return replace(variable, kind="logical", levels=["FALSE", "TRUE"])
    if isinstance(written, FormulaCall) and f"{label}2" in pieces and written.function != "factor":  # as poly gives
        suffixes = [piece.removeprefix(label) for piece in pieces if piece.startswith(label)]
        return replace(variable, suffixes=list(filter(str.isdecimal, suffixes)))
    return variable
