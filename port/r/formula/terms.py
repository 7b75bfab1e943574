"""R's `terms`: what a formula's operators make of its variables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

from port.r.formula.syntax import Expression, FormulaCall, Name, check_nesting, deparse, names_in, parse

MAX_TERMS = 100_000

Term = frozenset[int]  # the positions of its variables


@dataclass(frozen=True)
class Terms:
    """A formula, expanded. The response is among the variables, as are those that `-` has taken out of every term."""

    variables: list[Expression]
    response: int | None
    offsets: list[int]
    intercept: bool
    # For each term, its variables in order, each with whether a factor there gets a dummy for every level.
    terms: list[dict[int, bool]]


def parse_formula(formula: str) -> FormulaCall:
    """The call to ~, whose arguments are the left-hand side, if there is one, and the right-hand side."""
    expression = parse(formula) if isinstance(formula, str) else None
    if not isinstance(expression, FormulaCall) or expression.function != "~":
        raise ValueError(f"The formula is {str(formula)[:200]!r}. Pass text with a ~ in it, such as 'y ~ x + z'.")
    *left, right = expression.arguments
    layer = [*left, *(operand for _, operand in _links(right))]
    for depth in count():
        layer = [argument for part in layer if isinstance(part, FormulaCall) for argument in part.arguments]
        if not layer:
            break
        check_nesting(depth)
    return expression


def _links(expression: Expression) -> list[tuple[str, Expression]]:
    """The signs and operands of a chain of + and -. A pasted formula may have too many of them for recursion."""
    links = []
    while isinstance(expression, FormulaCall) and expression.function in ("+", "-", "("):
        links.append((expression.function, expression.arguments[-1]))
        if len(expression.arguments) == 1:
            return links[::-1]
        expression = expression.arguments[0]
    return [("+", expression), *reversed(links)]


def terms_of(formula: str | FormulaCall, columns: Sequence[str]) -> Terms:
    """Expand a formula, in which `.` stands for the `columns` that the response does not use."""
    *left, right = (formula if isinstance(formula, FormulaCall) else parse_formula(formula)).arguments
    in_response = names_in(left[0]) if left else []
    expansion = _Expansion([name for name in columns if name not in in_response])
    response = expansion.position(left[0]) if left else None
    terms = sorted(expansion.terms(right), key=len)
    variables = list(expansion.positions)
    offsets = [position for position, part in enumerate(variables) if _is_call(part, "offset")]
    terms = [term for term in terms if term.isdisjoint(offsets)]
    codings = [coding for term, coding in zip(terms, _codings(terms), strict=True) if term != {response}]
    return Terms(variables, response, offsets, expansion.intercept, codings)


def _is_call(expression: Expression, *functions: str) -> bool:
    return isinstance(expression, FormulaCall) and expression.function in functions


def _codings(terms: list[Term]) -> list[dict[int, bool]]:
    """A factor is coded by contrasts when the rest of its term lies within an earlier term, else by all its dummies."""
    earlier_with: dict[int, set[int]] = {}  # for each variable, the earlier terms that hold it

    def is_covered(rest: Term) -> bool:
        return not rest or bool(set.intersection(*(earlier_with.get(variable, set()) for variable in rest)))

    codings = []
    for number, term in enumerate(terms):
        codings.append({variable: not is_covered(term - {variable}) for variable in sorted(term)})
        for variable in term:
            earlier_with.setdefault(variable, set()).add(number)
    return codings


class _Expansion:
    """Walks the right-hand side, numbering the variables as they first appear."""

    def __init__(self, dot: list[str]) -> None:
        self.dot = dot
        self.positions: dict[Expression, int] = {}
        self.intercept = True

    def position(self, variable: Expression) -> int:
        return self.positions.setdefault(variable, len(self.positions))

    def terms(self, expression: Expression, removing: bool = False) -> list[Term]:
        """The terms, in order and each once. Under an odd number of minus signs, `removing` turns 0 and 1 round."""
        if expression == Name("."):
            return [frozenset([self.position(Name(name))]) for name in self.dot]
        if expression in (0, 1):
            self.intercept = (expression == 1) != removing
            return []
        if not isinstance(expression, Name | FormulaCall):
            raise ValueError(
                f"The formula has {deparse(expression)} as a term. Put arithmetic inside I(), and a column's name "
                "between backticks."
            )
        if _is_call(expression, "+", "-", "("):
            return self.sum(expression, removing)
        if isinstance(expression, Name) or expression.function not in (":", "*", "/", "%in%", "^"):
            return [frozenset([self.position(expression)])]
        left = self.terms(expression.arguments[0], removing)
        if expression.function == "^":
            return _power(left, expression.arguments[1])
        return _combined(expression.function, left, self.terms(expression.arguments[1], removing))

    def sum(self, expression: Expression, removing: bool) -> list[Term]:
        terms: dict[Term, None] = {}
        for sign, operand in _links(expression):
            if sign == "-":
                for term in self.terms(operand, not removing):
                    terms.pop(term, None)
            else:
                terms |= dict.fromkeys(self.terms(operand, removing))
        return list(terms)


def _combined(operator: str, left: list[Term], right: list[Term]) -> list[Term]:
    if not left:  # R makes nothing of 1 * x and 1 / x
        return []
    if operator == ":":
        return _products(left, right)
    if operator == "*":
        return _distinct([*left, *right, *_products(left, right)])
    if operator == "/":
        return _distinct([*left, *_products([frozenset().union(*left)], right)])
    return _products(left, [frozenset().union(*right)])


def _power(terms: list[Term], exponent: Expression) -> list[Term]:
    if not isinstance(exponent, float) or not exponent >= 2:
        raise ValueError(f"The formula raises terms to the power {deparse(exponent)}. For arithmetic, write I(x^2).")
    result = terms
    for _ in range(int(min(exponent, len(terms))) - 1):
        result = _products(terms, result)
    return result


def _products(left: list[Term], right: list[Term]) -> list[Term]:
    if len(left) * len(right) > MAX_TERMS:
        raise ValueError(f"The formula expands to more than {MAX_TERMS:,} terms, the limit. Use fewer interactions.")
    return _distinct(first | second for first in left for second in right)


def _distinct(terms: Iterable[Term]) -> list[Term]:
    return list(dict.fromkeys(terms))
