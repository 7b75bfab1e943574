"""R's `predvars`: an expression with all that it learnt from the training rows written into it.

`scale`, `poly` and `factor` look at a whole column. Once frozen they work row by row, so that a row's prediction never
depends on the rows beside it.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from port.r.factor import label
from port.r.formula import calls
from port.r.formula.calls import Columns, arguments_of, constants, evaluate, learn_recurrence, unsupported
from port.r.formula.syntax import Expression, FormulaCall, Name, deparse
from port.r.formula.vectors import Levels
from port.r.standardize import centre_and_spread


@dataclass(frozen=True)
class Freezer:
    """Checks an expression and completes it: from the training table, or else with the levels that a fit holds."""

    training: Columns | None = None
    factor_levels: Mapping[str, Levels] = field(default_factory=dict)  # by the name of a column
    dates: Collection[str] = ()  # the columns that were Dates

    def freeze(self, expression: Expression, depth: int = 0) -> Expression:
        """`depth` counts the calls around it, other than I() and brackets."""
        if isinstance(expression, Name) and self._is_date(expression.text):
            return FormulaCall.of(calls.DAYS, expression)
        if not isinstance(expression, FormulaCall) or expression.function == calls.DAYS:
            return expression
        function = expression.function.removeprefix("base::").removeprefix("stats::").removeprefix("splines::")
        call = FormulaCall("factor" if function == "as.factor" else function, expression.arguments, expression.names)
        if function in ("I", "(") and len(call.arguments) == 1:
            return FormulaCall.of(function, self.freeze(call.arguments[0], depth))
        if function in (*calls.BASES, "cbind", "relevel") and depth:  # they give several columns, or reorder levels
            raise unsupported(f"{deparse(call)} inside another call")
        if function in calls.OPERATORS:
            return self._operator(call, depth)
        if function == "$":
            raise ValueError(
                f"The formula has {deparse(call)}, which refers to the training table even when R predicts. Write the "
                "column's name alone, and pass the table as data."
            )
        if function not in calls.PARAMETERS:
            raise unsupported(f"{function}() in {deparse(call)[:200]}")
        settings = arguments_of(call)
        given = settings.pop("x")
        if function == "as.numeric" and (levels := self._levels_of(given)) is not None:
            return FormulaCall.of(calls.LEVEL_CODE, self.freeze(without_factor(given), depth + 1), _vector(levels))
        if function == "factor" and isinstance(given, Name):  # its levels are its values as text, even for a Date
            x: Expression = given
        else:
            x = self.freeze(given, depth if function == "relevel" else depth + 1)
        if function in ("ns", "bs"):
            return FormulaCall.of(function, x, **self._spline(call, x, settings))
        if function == "cut" and len(constants(settings.get("breaks"))) < 2:
            raise unsupported(f"{deparse(call)}, whose breaks R takes from the rows that it is given")
        if function == "scale":
            return FormulaCall.of("scale", x, **self._scale(call, x, settings))
        if function == "poly":
            return FormulaCall.of("poly", x, **self._poly(call, x, settings))
        if call.function == "factor" and "levels" not in settings and (depth or "labels" in settings):
            settings["levels"] = _vector(evaluate(x, self._training_for(call)).factor().labels)
        return FormulaCall.of(call.function, x, **{name: _vector(constants(value)) for name, value in settings.items()})

    def _is_date(self, name: str) -> bool:
        column = self.training(name, True) if self.training else None
        return name in self.dates or (column is not None and column.is_date)

    def _operator(self, call: FormulaCall, depth: int) -> FormulaCall:
        if call.function == "ifelse":
            given = arguments_of(call)
            if len(given) < 3:
                raise unsupported(f"{deparse(call)}, with those arguments")
            call = FormulaCall.of("ifelse", *(given[name] for name in calls.PARAMETERS["ifelse"]))
        elif call.function in ("pmin", "pmax") and (any(call.names) or not call.arguments):
            raise unsupported(f"{deparse(call)}, with those arguments")
        operands = call.arguments
        if call.function in calls.ORDERINGS:
            operands = self._by_level(call)
        return FormulaCall(call.function, tuple(self.freeze(part, depth + 1) for part in operands), call.names)

    def _by_level(self, call: FormulaCall) -> tuple[Expression, ...]:
        """The two sides of a comparison. R compares an ordered factor by the positions of its levels."""
        columns = [part for part in call.arguments if isinstance(part, Name) and part.text not in calls.CONSTANTS]
        levels = next(filter(None, map(self._levels_of, columns)), None)
        if levels is None:
            if any(isinstance(part, str) for part in call.arguments):
                raise unsupported(f"the order of text in {deparse(call)}")
            return call.arguments
        position_of = {level: position + 1.0 for position, level in enumerate(levels)}
        return tuple(
            FormulaCall.of(calls.LEVEL_CODE, part, _vector(levels))
            if part in columns
            else position_of.get(label(constants(part)[0]))
            for part in call.arguments
        )

    def _training_for(self, call: FormulaCall) -> Columns:
        if self.training is None:
            raise ValueError(
                f"The formula uses {deparse(call)} in a way that depends on the training rows, which the fit does not "
                "hold. Compute it as a column of the table, and fit the model on that column."
            )
        return self.training

    def _levels_of(self, x: Expression) -> Levels | None:
        """The levels that number a factor, or None where `x` is not known to be one."""
        column = without_factor(x)
        if isinstance(column, Name) and column.text in self.factor_levels:
            return self.factor_levels[column.text]
        if self.training is None:
            return None
        vector = evaluate(self.freeze(x), self.training)
        is_plain = isinstance(column, Name) or column != x
        return [*vector.labels] if is_plain and vector.kind in ("factor", "ordered") else None

    def _scale(self, call: FormulaCall, x: Expression, settings: dict[str, Expression]) -> dict[str, Expression]:
        centre, spread = (_single(call, settings.get(name, True)) for name in ("center", "scale"))
        if centre is True or spread is True:
            centre, learnt = centre_and_spread(evaluate(x, self._training_for(call)).numbers(), centre)
            spread = learnt if spread is True else spread
        return {"center": float(centre), "scale": 1.0 if spread is False else float(spread)}

    def _spline(self, call: FormulaCall, x: Expression, settings: dict[str, Expression]) -> dict[str, Expression]:
        """Knots that are not given are evenly spaced quantiles, as many as `df` leaves room for."""
        intercept, is_natural = bool(_single(call, settings.get("intercept", False))), call.function == "ns"
        degree = _single(call, settings.get("degree", 3.0))
        knots, ends = (
            constants(settings.get("knots", _vector([]))),
            constants(settings.get("Boundary.knots", _vector([]))),
        )
        wanted = 0 if "knots" in settings else int(_single(call, settings.get("df", 0.0)))
        count = wanted - intercept - (1 if is_natural else int(degree))
        if not ends or count > 0:
            values = evaluate(x, self._training_for(call)).numbers()
            ends = ends or [float(np.nanmin(values)), float(np.nanmax(values))]
            within = values[(min(ends) <= values) & (values <= max(ends))]
            knots = knots or np.quantile(within, np.arange(1, count + 1) / (count + 1)).tolist()
        if len(set(ends)) != 2 or not 1 <= degree <= 20 or not all(min(ends) < knot < max(ends) for knot in knots):
            raise unsupported(f"{deparse(call)[:200]}, with that degree or with knots that are not inside its boundary")
        frozen: dict[str, Expression] = {
            "knots": _vector(knots),
            "Boundary.knots": _vector(ends),
            "intercept": intercept,
        }
        return frozen if is_natural else frozen | {"degree": float(degree)}

    def _poly(self, call: FormulaCall, x: Expression, settings: dict[str, Expression]) -> dict[str, Expression]:
        coefs = settings.get("coefs")
        if isinstance(coefs, FormulaCall) and coefs.names == ("alpha", "norm2"):
            return _coefs(*map(constants, coefs.arguments))
        if "coefs" in settings:
            raise unsupported("poly() of several variables")
        degree = _single(call, settings.get("degree", 1.0))
        if not 1 <= degree <= 1000:
            raise ValueError(f"{deparse(call)} has the degree {degree:g}. Pass one from 1 to 1,000.")
        if _single(call, settings.get("raw", False)):
            return {"degree": float(degree), "raw": True}
        values = evaluate(x, self._training_for(call)).numbers()
        if not np.isfinite(values).all() or len(np.unique(values)) <= degree:
            raise ValueError(
                f"{deparse(call)} needs more than {degree:g} different values and no missing ones, as in R. "
                "Lower the degree, or drop the rows with a missing value first."
            )
        return _coefs(*learn_recurrence(values, int(degree)))


def without_factor(expression: Expression) -> Expression:
    """`x` for a `factor(x)` that names no levels. Matching `x` to the fit's levels then gives the same factor."""
    if isinstance(expression, FormulaCall) and expression.function in ("factor", "as.factor", "I", "("):
        inner, *settings = zip(expression.names, expression.arguments, strict=True)
        if inner[0] in ("", "x") and all(name == "ordered" for name, _ in settings):
            return without_factor(inner[1])
    return expression


def _single(call: FormulaCall, setting: Expression) -> float | bool:
    values = constants(setting)
    if len(values) != 1 or not isinstance(values[0], float | bool):
        raise unsupported(f"{deparse(call)}, with those arguments")
    return values[0]


def _coefs(alpha: list[float], norm2: list[float]) -> dict[str, Expression]:
    return {"coefs": FormulaCall.of("list", alpha=_vector(alpha), norm2=_vector(norm2))}


def _vector(values: Iterable[Any]) -> FormulaCall:
    return FormulaCall.of("c", *values)
