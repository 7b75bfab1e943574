"""Columns of digits that may have been factors in R, where a fit would have used their level numbers instead."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from port._base.errors import listing
from port.columns.table import Table
from port.r.formula.calls import ORDERINGS, evaluate
from port.r.formula.design import Variable
from port.r.formula.syntax import Expression, FormulaCall, Name, names_in, walk
from port.r.formula.vectors import Levels, Vector
from port.r.rds import NULL
from port.rmodels.shared.inputs import vector_in
from port.rmodels.shared.stored import Stored, some_numbers

_MOST_LEVELS = 1000
_FEW_LEVELS = 9  # up to here, digits sort as text in the same order as they do as numbers
_LOW_LEVEL = 2  # level numbers start from 1, though the training rows or the splits may miss the first
_MANY_SPLITS = 10
_TAKE_FACTORS = (
    "as.numeric",
    "factor",
    "I",
    "(",
    "==",
    "!=",
    "%in%",
    "cbind",
    "relevel",
    *ORDERINGS,
)  # others need numbers


@dataclass(frozen=True)
class Doubt:
    """What a file leaves open about one column. The new rows may still settle it."""

    column: str
    highest: int = 0  # the level number that the stored values or splits reach, if there are any
    is_likely: bool = True  # or else they could be level numbers only by chance
    is_sorted_text: bool = False
    compared_with: float | None = None  # its only use is as in x > 2, which for an ordered factor goes by level
    cuts_above: bool = True  # the comparison parts that number from the next higher, and not from the next lower

    def is_factor_in(self, vector: Vector) -> bool:
        """Whether the new rows hold the column as a factor that R would number."""
        return vector.kind == "ordered" or (vector.kind == "factor" and self.compared_with is None)

    def remains_for(self, vector: Vector) -> bool:
        if self.is_factor_in(vector):
            return len(vector.labels) < self.highest
        numbers = vector.as_numbers()
        return numbers is not None and numbers.kind != "logical" and self._stands(numbers.values)

    def _stands(self, numbers: np.ndarray) -> bool:
        numbers = numbers[np.isfinite(numbers)]
        distinct = np.unique(numbers)
        if not len(distinct):
            return False
        are_digits = np.isin(distinct, range(_FEW_LEVELS + 1)).all()
        if (limit := self.compared_with) is not None:
            # A scale has few levels, and the limit is one. Had they been in falling order, a useful comparison would
            # have needed some on its other side.
            is_short = 1 < len(distinct) <= _FEW_LEVELS and limit in distinct and not (distinct % 1).any()
            is_scale = is_short or (are_digits and limit <= _FEW_LEVELS)
            has_other_side = distinct[0] < limit if self.cuts_above else distinct[-1] > limit
            return bool(is_scale and (limit <= _LOW_LEVEL or has_other_side))
        if not self.is_likely:
            return bool(np.median(numbers) > 2 * self.highest)
        # Text from "1" to "5" is numbered 1 to 5, so that both meanings agree.
        return not (self.is_sorted_text and are_digits and (distinct[0], distinct[-1]) == (1, self.highest))


def levels_in(table: Table, doubts: Sequence[Doubt]) -> dict[str, Levels]:
    """The levels that the table's Categoricals bring. Digits that could mean either thing are an error."""
    vectors = {doubt: vector_in(table, table.find(doubt.column)) for doubt in doubts}
    if names := [doubt.column for doubt, vector in vectors.items() if doubt.remains_for(vector)]:
        name = names[0]
        raise ValueError(
            f"The fit does not show whether R had numbers in {listing(names)}, or a factor or text, of which it uses "
            f"the levels' positions. Name all the levels of {name!r} in R's order with levels={{{name!r}: [...]}}, or "
            f"say that it was numbers with levels={{{name!r}: []}} (--levels {name}=A,B,C or --levels {name}=)."
        )
    return {doubt.column: [*vector.labels] for doubt, vector in vectors.items() if doubt.is_factor_in(vector)}


def doubts_about(variables: Sequence[Variable], headings: Sequence[str], stored: Stored) -> dict[str, Doubt]:
    """The columns whose type neither the formula, the stored rows nor the splits settle."""
    doubts: dict[str, Doubt] = {}
    settled: set[str] = set()
    position_of = {heading: position for position, heading in enumerate(headings)}
    for variable in variables:
        cuts = stored.cuts(position_of[variable.name]) if stored.splits and variable.name in position_of else None
        for column, call in _uses(variable.expression):
            doubt = None
            if call is None and variable.kind != "number":
                continue
            if call is None and stored.forgets_types and cuts is not None:
                doubt = _from_cuts(column, cuts, stored.factors_were_text)
            elif call is not None and call.function == "as.numeric":
                is_split_on = cuts is not None and variable.expression == call
                doubt = _from_cuts(column, np.asarray(cuts)) if is_split_on else _from_frame(column, variable, stored)
            elif call is not None and call.function in _TAKE_FACTORS:
                limit = next((part for part in call.arguments if isinstance(part, float)), 0.0)
                if call.function in ORDERINGS and limit > 0 and limit.is_integer():
                    cuts_above = (call.function in (">", "<=")) == (call.arguments[0] == Name(column))
                    doubts.setdefault(column, Doubt(column, compared_with=limit, cuts_above=cuts_above))
                continue
            if doubt:
                doubts[column] = doubt
            else:
                settled.add(column)
    return {name: doubt for name, doubt in doubts.items() if name not in settled and stored.column(name).is_null}


def stored_levels(expressions: Sequence[Expression], stored: Stored) -> dict[str, Levels]:
    """The levels of those factors in the stored table whose numbers or order the expressions use."""
    uses = [use for expression in expressions for use in _uses(expression)]
    names = {name for name, call in uses if call is not None and call.function in ("as.numeric", *ORDERINGS)}
    factors = {name: stored.column(name) for name in names if stored.column(name).inherits("factor")}
    return {name: factor.attr("levels").strings() for name, factor in factors.items()}


def _uses(expression: Expression) -> Iterator[tuple[str, FormulaCall | None]]:
    """Each column in an expression, with the call that takes it."""
    if isinstance(expression, Name):
        yield expression.text, None
    for call in walk(expression):
        if isinstance(call, FormulaCall):
            yield from ((part.text, call) for part in call.arguments if isinstance(part, Name))


def _from_cuts(column: str, cuts: np.ndarray, is_sorted_text: bool = False) -> Doubt | None:
    """Trees cut midway between two values, so they cut level numbers at 1.5, 2, 2.5 and so on."""
    if not len(cuts) or (cuts % 0.5).any() or not 1 < cuts.min() <= cuts.max() < _MOST_LEVELS:
        return None
    highest = int(cuts.max()) + 1
    is_likely = cuts.min() <= _LOW_LEVEL + 1 and not _show_a_gap(cuts, highest)
    return Doubt(column, highest, bool(is_likely), is_sorted_text)


def _show_a_gap(cuts: np.ndarray, highest: int) -> bool:
    """Whether some whole number up to `highest` was in no training row. Text, once numbered, has no such gap."""
    if len(cuts) >= _MANY_SPLITS * highest and np.diff(np.unique(cuts)).max(initial=0) > 2:
        return True
    counts = Counter(cuts.tolist())  # such as many cuts at 7, and none at 6.5 or 7.5
    return highest <= _FEW_LEVELS and any(
        counts[level] >= _MANY_SPLITS and not counts[level - 0.5] + counts[level + 0.5] for level in range(highest)
    )


def _from_frame(column: str, variable: Variable, stored: Stored) -> Doubt | None:
    """Whether the variable's stored values are all among those that it has at 1, 2, 3 and so on."""
    seen = np.unique(some_numbers(stored.frame_columns.get(variable.name, NULL)))
    if not len(seen) or names_in(variable.expression) != [column]:
        return Doubt(column)
    level_numbers = Vector(column, "double", np.arange(1.0, _MOST_LEVELS + 1))
    possible = evaluate(variable.expression, lambda *_: level_numbers).values.reshape(_MOST_LEVELS, -1)
    levels = []
    for value in seen:
        matching = np.isclose(possible, value, rtol=1e-7).any(axis=1)
        if not matching.any():
            return None
        levels.append(int(matching.argmax()) + 1)
    return Doubt(column, max(levels), min(levels) <= _LOW_LEVEL)
