"""The calls that a formula may make, each computed row by row as R computes it. Any other is refused by name."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from port.r.factor import interval_labels, label
from port.r.formula.splines import b_splines, natural_splines
from port.r.formula.syntax import Expression, FormulaCall, Name, deparse
from port.r.formula.vectors import Vector, level_numbers, levels_needed, recoded, vector_of

# A table's column by name. The flag says that it may be absent, and then the result is None.
Columns: TypeAlias = Callable[[str, bool], Vector | None]

CONSTANTS: dict[str, float | bool] = {"pi": math.pi, "T": True, "F": False}
LEVEL_CODE = ".level_code"  # as.numeric of a factor whose levels are known, which are its second argument
DAYS = ".days"  # the number that R holds for a Date

_FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "log1p": np.log1p,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "abs": np.abs,
}
_ARITHMETIC: dict[str, Callable[..., np.ndarray]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS: dict[str, Callable[..., np.ndarray]] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
}
_SEQ = ("from", "to", "by")
ORDERINGS = ("<", ">", "<=", ">=")
_EXTREMES = {"pmin": np.minimum, "pmax": np.maximum}
# Their arguments are taken as they come.
OPERATORS = (*_ARITHMETIC, *_COMPARISONS, *_EXTREMES, "&", "|", "!", "(", "cbind", "ifelse")
BASES = ("poly", "ns", "bs")  # they give several columns, which are numbered
PARAMETERS = dict.fromkeys((*_FUNCTIONS, "I", "offset", "as.numeric", "as.factor", DAYS), ("x",)) | {
    "log": ("x", "base"),
    "factor": ("x", "levels", "labels", "ordered"),
    "scale": ("x", "center", "scale"),
    "poly": ("x", "degree", "coefs", "raw"),
    "ns": ("x", "df", "knots", "intercept", "Boundary.knots"),
    "bs": ("x", "df", "knots", "degree", "intercept", "Boundary.knots", "warn.outside"),
    "cut": ("x", "breaks", "labels", "include.lowest", "right", "dig.lab", "ordered_result"),
    "relevel": ("x", "ref"),
    "ifelse": ("test", "yes", "no"),
    "%in%": ("x", "table"),
    LEVEL_CODE: ("x", "levels"),
}


def unsupported(what: str) -> ValueError:
    return ValueError(
        f"The formula uses {what}, which is not supported. Compute it as a column of the table, and fit the model on "
        "that column. A formula may call I, log, log1p, log2, log10, sqrt, exp, abs, factor, as.factor, as.numeric, "
        "scale, poly, ns, bs, cut, relevel, ifelse, pmin, pmax and offset."
    )


def arguments_of(call: FormulaCall) -> dict[str, Expression]:
    """A call's arguments by their parameters' names, matched as R does: by name or its start, then by position."""
    parameters, matched = PARAMETERS[call.function], {}
    for name, argument in zip(call.names, call.arguments, strict=True):
        if name:
            candidates = [parameter for parameter in parameters if parameter.startswith(name)]
            if len(candidates) != 1:
                raise unsupported(f"the argument {name!r} of {call.function}()")
            matched[candidates[0]] = argument
    unnamed = [argument for name, argument in zip(call.names, call.arguments, strict=True) if not name]
    free = [parameter for parameter in parameters if parameter not in matched]
    matched |= dict(zip(free, unnamed, strict=False))
    if len(unnamed) > len(free) or parameters[0] not in matched:
        raise unsupported(f"{deparse(call)}, with those arguments")
    return matched


def constants(expression: Expression) -> list[Any]:
    """The values of an argument that is written out in full, such as c("a", "b"), 1:3 or -0.5."""
    if isinstance(expression, Name) and expression.text in CONSTANTS:
        return [CONSTANTS[expression.text]]
    if not isinstance(expression, Name | FormulaCall):
        return [expression]
    if isinstance(expression, FormulaCall) and expression.function in ("c", "(", "-", ":"):
        values = [value for argument in expression.arguments for value in constants(argument)]
        are_numbers = all(isinstance(value, float) for value in values)
        if expression.function in ("c", "("):
            return values
        if expression.function == "-" and len(expression.arguments) == 1 and are_numbers:
            return [-value for value in values]
        if expression.function == ":" and len(values) == 2 and are_numbers and abs(values[1] - values[0]) < 1e5:
            step = math.copysign(1, values[1] - values[0])
            return [values[0] + step * count for count in range(int(abs(values[1] - values[0])) + 1)]
    if isinstance(expression, FormulaCall) and expression.function == "seq" and (values := _sequence(expression)):
        return values
    raise unsupported(f"{deparse(expression)} as a setting, in place of its value")


def _sequence(call: FormulaCall) -> list[float]:
    """R's `seq(from, to, by)`, if it rises. Any other form of it gives nothing."""
    if len(call.names) != 3 or any(name not in ("", own) for name, own in zip(call.names, _SEQ, strict=True)):
        return []
    first, last, step = (constants(argument)[0] for argument in call.arguments)
    if not (step > 0 and (last - first) / step < 1e5):
        return []
    return [min(first + step * count, last) for count in range(int((last - first) / step + 1e-10) + 1)]


def evaluate(expression: Expression, columns: Columns, may_be_constant: Collection[str] = ()) -> Vector:
    """The value of an expression that `freeze` has passed. A constant has one row.

    Where the table has no such column, pi is R's constant beside an operator, and T and F are in a test of equality.
    Anywhere else, as in log(T), they can only mean a column.
    """
    if isinstance(expression, Name):
        column = columns(expression.text, expression.text in may_be_constant)
        return column or evaluate(CONSTANTS[expression.text], columns)
    if not isinstance(expression, FormulaCall):
        return vector_of(deparse(expression), np.array([np.nan if expression is None else expression]))
    with np.errstate(all="ignore"):
        if expression.function in OPERATORS:
            names = CONSTANTS if expression.function in ("==", "!=") else ["pi"]
            return _operate(expression, [evaluate(argument, columns, names) for argument in expression.arguments])
        settings = arguments_of(expression)
        return _apply(expression, evaluate(settings.pop("x"), columns), settings)


def _operate(call: FormulaCall, operands: list[Vector]) -> Vector:
    operator, name = call.function, deparse(call)
    if operator == "(":
        return operands[0]
    if operator == "ifelse":
        return _ifelse(call, *operands)
    if operator in ("==", "!=") and (equal := _equal_as_text(call, *operands)) is not None:
        missing = operands[0].missing() | operands[1].missing()
        return Vector(name, "logical", np.where(missing, np.nan, equal if operator == "==" else ~equal))
    values = [operand.numbers() for operand in operands]
    if operator == "cbind":
        return Vector(name, "double", np.column_stack(np.broadcast_arrays(*values)), bound_names(call))
    if operator in _EXTREMES:
        return Vector(name, "double", reduce(_EXTREMES[operator], values))
    if operator in _ARITHMETIC:
        left, right = values if len(values) == 2 else (0.0, values[0])
        return Vector(name, "double", _ARITHMETIC[operator](left, right))
    missing = np.isnan(values[0]) | np.isnan(values[-1])
    if operator in _COMPARISONS:
        truth = _COMPARISONS[operator](*values)
    elif operator == "!":
        truth = values[0] == 0
    elif operator == "&":
        truth = (values[0] != 0) & (values[1] != 0)
        missing &= truth  # FALSE & NA is FALSE
    else:
        truth = (np.abs(values[0]) > 0) | (np.abs(values[1]) > 0)
        missing &= ~truth  # TRUE | NA is TRUE
    return Vector(name, "logical", np.where(missing, np.nan, truth))


def bound_names(call: FormulaCall) -> list[str]:
    """The column names that `cbind` gives."""
    plain_names = [part.text if isinstance(part, Name) else "" for part in call.arguments]
    return [given or plain for given, plain in zip(call.names, plain_names, strict=True)]


def _ifelse(call: FormulaCall, test: Vector, yes: Vector, no: Vector) -> Vector:
    name, truth = deparse(call), test.numbers()
    if _gives_text(call):
        yes, no = yes.spelled(), no.spelled()
        labels = list(dict.fromkeys([*yes.labels, *no.labels]))
        codes = np.where(truth != 0, *(_codes_among(labels, side.labels, side.values) for side in (yes, no)))
        return Vector(name, "character", np.where(np.isnan(truth), -1, codes), labels)
    values = np.where(np.isnan(truth), np.nan, np.where(truth != 0, yes.numbers(), no.numbers()))
    return Vector(name, "logical" if yes.kind == no.kind == "logical" else "double", values)


def _gives_text(expression: Expression) -> bool:
    if isinstance(expression, FormulaCall) and expression.function == "ifelse":
        return any(map(_gives_text, expression.arguments[1:]))
    return isinstance(expression, str)


def _equal_as_text(call: FormulaCall, left: Vector, right: Vector) -> np.ndarray | None:
    """Whether the two sides are equal, or None if both hold numbers."""
    for quoted, other in zip(call.arguments, (right, left), strict=True):
        if isinstance(quoted, str):
            return other.match([quoted])[0] == 0
    if left.as_numbers() is not None and right.as_numbers() is not None:
        return None
    left, right = left.spelled(), right.spelled()
    return np.equal(_codes_among(right.labels, left.labels, left.values), right.values)


def _apply(call: FormulaCall, x: Vector, settings: dict[str, Expression]) -> Vector:
    function, name = call.function, deparse(call)
    if function in ("I", "offset"):
        return x
    if function == "poly":
        return _poly(name, x.numbers(), settings)
    given = {parameter: constants(value) for parameter, value in settings.items()}
    if function == "factor":
        return _factor(name, x, given)
    if function in ("ns", "bs"):
        return _spline(name, x.numbers(), given)
    if function == "cut":
        return _cut(name, x.numbers(), given)
    if function == "relevel":
        return _relevel(x, given["ref"][0])
    if function == DAYS:
        return Vector(x.name, "double", x.days())
    if function == "%in%":
        is_listed = x.match([None if value is None else label(value) for value in given["table"]])[0] >= 0
        return Vector(name, "logical", is_listed.astype(np.float64))
    if function == LEVEL_CODE:
        return Vector(name, "integer", level_numbers(x.codes(given["levels"])))
    if function == "as.numeric":
        return Vector(name, "double", _as_numeric(x))
    if function == "scale":
        return Vector(name, "double", (x.numbers() - given["center"][0]) / given["scale"][0])
    if function == "log":
        return Vector(name, "double", _log(x.numbers(), *given.get("base", [])))
    return Vector(name, "double", _FUNCTIONS[function](x.numbers()))


def _log(x: np.ndarray, base: float | None = None) -> np.ndarray:
    if base is None:
        return np.log(x)
    exact = {2.0: np.log2, 10.0: np.log10}
    return exact[base](x) if base in exact else np.log(x) / np.log(base)


def _as_numeric(x: Vector) -> np.ndarray:
    if x.kind in ("factor", "ordered"):
        return level_numbers(x.values)
    if x.as_numbers() is None:
        raise levels_needed(x.name, f"as.numeric numbers the levels of {x.name!r}", "a Categorical")
    return x.numbers()


def _poly(name: str, x: np.ndarray, settings: dict[str, Expression]) -> Vector:
    coefs = settings.get("coefs")
    if isinstance(coefs, FormulaCall):
        values = orthogonal_polynomials(x, *map(constants, coefs.arguments))
    else:
        values = np.column_stack([x**power for power in range(1, int(constants(settings["degree"])[0]) + 1)])
    return _numbered(name, values)


def _spline(name: str, x: np.ndarray, given: dict[str, list[Any]]) -> Vector:
    knots, ends, intercept = given["knots"], sorted(given["Boundary.knots"]), given["intercept"][0]
    if "degree" in given:
        return _numbered(name, b_splines(x, knots, ends, int(given["degree"][0]), intercept))
    return _numbered(name, natural_splines(x, knots, ends, intercept))


def _numbered(name: str, basis: np.ndarray) -> Vector:
    if basis.shape[1] == 1:
        return Vector(name, "double", basis[:, 0])
    return Vector(name, "double", basis, [str(column + 1) for column in range(basis.shape[1])])


def _cut(name: str, x: np.ndarray, given: dict[str, list[Any]]) -> Vector:
    breaks = sorted(given["breaks"])
    right, closed = given.get("right", [True])[0], given.get("include.lowest", [False])[0]
    codes = np.searchsorted(breaks, x, "left" if right else "right") - 1
    codes[codes == len(breaks) - 1] = -1  # where NaN is sorted too
    if closed:
        codes[x == breaks[0 if right else -1]] = 0 if right else len(breaks) - 2
    if given.get("labels") == [False]:
        return Vector(name, "integer", level_numbers(codes))
    intervals = interval_labels(breaks, right, closed, int(given.get("dig.lab", [3])[0]))
    settings = {"levels": intervals, "labels": given.get("labels", intervals)}
    return _factor(
        name, Vector(name, "factor", codes, intervals), settings | {"ordered": given.get("ordered_result", [False])}
    )


def _relevel(x: Vector, ref: Any) -> Vector:
    """New rows need not hold the level `ref`, since they are matched to the fit's levels by name."""
    x = x if x.kind == "factor" else x.factor()
    first = [text for position, text in enumerate(x.labels, start=1) if ref in (text, position)]
    labels = list(dict.fromkeys([*first, *x.labels]))
    return replace(x, values=_codes_among(labels, x.labels, x.values), labels=labels)


def _factor(name: str, x: Vector, given: dict[str, list[Any]]) -> Vector:
    is_ordered = given.get("ordered", [x.kind == "ordered"])[0]
    if "levels" in given:  # as in R, a value that is not among them becomes NA
        levels = [label(level) for level in given["levels"] if level is not None]
        codes = x.match([*levels])[0]
    else:
        x = x.factor()
        levels, codes = list(x.labels), x.values
    labels = list(map(label, given.get("labels", levels)))
    if len(labels) != len(levels):
        raise ValueError(f"{name} has {len(levels)} levels but {len(labels)} labels. Give a label for each level.")
    merged = list(dict.fromkeys(labels))
    return Vector(name, "ordered" if is_ordered else "factor", _codes_among(merged, labels, codes), merged, x.place)


def _codes_among(new_labels: Sequence[str], labels: Sequence[str], codes: np.ndarray) -> np.ndarray:
    """Codes into `labels` as codes into `new_labels`, with -1 for a label that is not among them."""
    position_of = {text: position for position, text in enumerate(new_labels)}
    return recoded(codes, [position_of.get(text, -1) for text in labels])


def learn_recurrence(x: np.ndarray, degree: int) -> tuple[list[float], list[float]]:
    """`alpha` and `norm2` of the polynomials that are orthogonal over `x`."""
    mean = float(x.mean())
    centred = x - mean
    alpha, norm2 = [], [1.0, float(len(x))]
    previous, current = np.zeros(len(x)), np.ones(len(x))
    for _ in range(degree):
        shift = float(np.sum(centred * current**2)) / norm2[-1]
        previous, current = current, (centred - shift) * current - norm2[-1] / norm2[-2] * previous
        alpha.append(mean + shift)
        norm2.append(float(np.sum(current**2)))
    return alpha, norm2


def orthogonal_polynomials(x: np.ndarray, alpha: list[float], norm2: list[float]) -> np.ndarray:
    """The polynomials of degree 1 and up at `x`, as (rows, degree)."""
    columns = [np.zeros(len(x)), np.ones(len(x))]
    for degree, shift in enumerate(alpha):
        columns.append((x - shift) * columns[-1] - norm2[degree + 1] / norm2[degree] * columns[-2])
    return np.column_stack(columns[2:]) / np.sqrt(norm2[2:])
