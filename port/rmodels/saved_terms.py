"""The formula inside a saved fit: its `terms`, `xlevels` and `contrasts`, as a design."""

from collections.abc import Mapping
from dataclasses import replace

from port.r.formula.calls import unsupported
from port.r.formula.design import Contrast, Design, Form, Variable, design_of, from_matrix
from port.r.formula.freezing import Freezer, without_factor
from port.r.formula.syntax import Expression, FormulaCall, Name, check_nesting, deparse, frame_name
from port.r.formula.terms import Terms
from port.r.formula.vectors import Levels
from port.r.rds import RObject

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
    if kind not in _KINDS or (int(width or 1) > 1 and not isinstance(variable.expression, FormulaCall)):
        raise ValueError(
            f"The variable {variable.name!r} was a date, a matrix or another special type in R, which is not "
            "supported. Convert it to plain numbers or a factor, and fit the model again."
        )
    if kind == "logical":
        return replace(variable, kind="logical", levels=["FALSE", "TRUE"])
    if _KINDS[kind] == "number":
        return variable if int(width or 1) == 1 else replace(variable, suffixes=_suffixes(variable, int(width)))
    variable = replace(variable, expression=without_factor(variable.expression), levels=xlevels.get(variable.name))
    return replace(variable, kind="ordered" if kind == "ordered" else "factor")


def _suffixes(variable: Variable, width: int) -> list[str]:
    if not isinstance(variable.expression, FormulaCall) or variable.expression.function != "poly":
        raise unsupported(f"{variable.label}, a variable of {width} columns")
    return [str(column + 1) for column in range(width)]


def _contrast(saved: RObject) -> str | Contrast:
    if saved.kind == "character":
        return str(saved.item())
    if len(saved.dim) != 2:
        raise ValueError(f"Contrasts that are {saved.description} are not supported. Give R their name or a matrix.")
    return from_matrix(saved.numbers(), saved.dimnames[1])
