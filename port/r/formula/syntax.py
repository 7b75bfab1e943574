"""The part of R's syntax that formulas use: from text to an expression, and back as `deparse` writes it."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from port._base.codec import stored_as
from port.r.formatting import format_number, make_names

MAX_NESTING = 150  # of calls and operators, apart from the + and - between terms


@dataclass(frozen=True)
class Name:
    text: str = field(metadata=stored_as("name"))


@dataclass(frozen=True)
class FormulaCall:
    """A function or an operator, with its arguments and their names. An argument without a name has ""."""

    function: str
    arguments: tuple["Expression", ...]
    names: tuple[str, ...]

    @classmethod
    def of(cls, function: str, *unnamed: "Expression", **named: "Expression") -> "FormulaCall":
        return cls(function, (*unnamed, *named.values()), ("",) * len(unnamed) + tuple(named))


Expression: TypeAlias = Name | FormulaCall | float | bool | str | None  # None is NA

# How tightly each operator binds, from ?Syntax. "%%" stands for every %operator%.
_BINARY = {"~": 1, "|": 2, "||": 2, "&": 3, "&&": 3, "+": 6, "-": 6, "*": 7, "/": 7, "%%": 8, ":": 9, "^": 11, "$": 12}
_BINARY |= dict.fromkeys(("==", "!=", "<", ">", "<=", ">="), 5)
_UNARY = {"~": 1, "!": 4, "+": 10, "-": 10}
_WITHOUT_SPACES = ("/", "^", ":", "$", "%%", "%/%")
_WORDS: dict[str, Expression] = {"TRUE": True, "FALSE": False, "NA": None, "Inf": float("inf")}
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", '"': '"', "'": "'", "`": "`"}
_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
      | (?P<word>(?:[^\W\d_]|\.)[\w.]*(?:::[\w.]+)?)
      | (?P<backticked>`(?:[^`\\]|\\.)+`)
      | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<sign>%[^%\n]*%|[=!<>]=|\*\*|&&|\|\||\S)""",
    re.VERBOSE,
)


def parse(text: str) -> Expression:
    """The expression that R reads from `text`."""
    parser = _FormulaParser(text)
    expression = parser.expression(0, 0)
    parser.expect("")
    return expression


class _FormulaParser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [(match.lastgroup, match[0]) for match in _TOKEN.finditer(text)]
        self.tokens = [(kind, "^" if token == "**" else token) for kind, token in self.tokens] + [("end", "")] * 2
        self.position = 0

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.position + ahead][1]

    def accept(self, token: str) -> bool:
        if self.peek() != token:
            return False
        self.position += 1
        return True

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected()

    def unexpected(self) -> ValueError:
        problem = f"has an unexpected {self.peek()!r}" if self.peek() else "ends too soon"
        return ValueError(
            f"The formula {self.text[:200]!r} {problem}. Write it as in R, such as 'y ~ x + log(z)', "
            "with backticks around a name that holds spaces or signs."
        )

    def expression(self, binding: int, depth: int) -> Expression:
        """An operand, and all that follows it with operators that bind more tightly than `binding`."""
        check_nesting(depth)
        left = self.operand(depth + 1)
        while _binding(self.peek()) > binding:
            operator = self.peek()
            self.position += 1
            right_binding = _binding(operator) - 1 if operator == "^" else _binding(operator)
            left = FormulaCall.of(operator, left, self.expression(right_binding, depth + 1))
        return left

    def operand(self, depth: int) -> Expression:
        kind, token = self.tokens[self.position]
        if kind == "end" or (kind == "sign" and token not in (*_UNARY, "(")):
            raise self.unexpected()
        self.position += 1
        if token in _UNARY:
            return FormulaCall.of(token, self.expression(_UNARY[token], depth))
        if token == "(":
            inside = self.expression(0, depth)
            self.expect(")")
            return FormulaCall.of("(", inside)
        if kind == "number":
            return float(token.removesuffix("L"))
        if kind == "string":
            return _unquoted(token)
        if token in _WORDS:
            return _WORDS[token]
        return self.call(token, depth) if self.accept("(") else Name(_unquoted(token))

    def call(self, function: str, depth: int) -> FormulaCall:
        arguments: list[Expression] = []
        names = []
        while not self.accept(")"):
            if arguments:
                self.expect(",")
            name = ""
            if self.peek(1) == "=":
                name = _unquoted(self.peek())
                self.position += 2
            names.append(name)
            arguments.append(self.expression(0, depth))
        return FormulaCall(function, tuple(arguments), tuple(names))


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise ValueError(f"The formula is nested more than {MAX_NESTING} deep. Compute a part of it as a column.")


def _binding(operator: str) -> int:
    return _BINARY.get("%%" if re.fullmatch("%.*%", operator) else operator, 0)


def _unquoted(token: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        if match[1] not in _ESCAPES:
            raise ValueError(f"The escape {match[0]} in {token} is not supported. Write the character itself.")
        return _ESCAPES[match[1]]

    return re.sub(r"\\(.)", unescape, token[1:-1]) if token[0] in "`\"'" else token


def deparse(expression: Expression) -> str:
    """An expression as R writes it in the names of a design matrix."""
    if isinstance(expression, Name):
        if make_names([expression.text]) == [expression.text]:
            return expression.text
        return "`" + re.sub(r"([`\\])", r"\\\1", expression.text) + "`"
    if isinstance(expression, str):
        return json.dumps(expression, ensure_ascii=False)
    if isinstance(expression, bool):
        return str(expression).upper()
    if not isinstance(expression, FormulaCall):
        return "NA" if expression is None else format_number(expression, 15)
    function, parts = expression.function, list(map(deparse, expression.arguments))
    if len(parts) == 2 and _binding(function):
        return (function if function in _WITHOUT_SPACES else f" {function} ").join(parts)
    if len(parts) == 1 and function in _UNARY:
        return function + parts[0]
    parts = [f"{name} = {part}" if name else part for name, part in zip(expression.names, parts, strict=True)]
    return f"{function.removesuffix('(')}({', '.join(parts)})"


def frame_name(expression: Expression) -> str:
    """A variable's name in R's model frame, where a plain name has no backticks."""
    return expression.text if isinstance(expression, Name) else deparse(expression)


def walk(expression: Expression) -> Iterator[Expression]:
    """The expression and everything inside it, from left to right."""
    waiting = [expression]
    while waiting:
        part = waiting.pop()
        yield part
        if isinstance(part, FormulaCall):
            waiting.extend(reversed(part.arguments))


def names_in(expression: Expression) -> list[str]:
    """R's `all.vars`."""
    return list(dict.fromkeys(part.text for part in walk(expression) if isinstance(part, Name)))


def substituted(expression: Expression, values: Mapping[str, Expression]) -> Expression:
    """R's `substitute`: the expression with these values in place of their names."""
    if isinstance(expression, FormulaCall):
        return replace(expression, arguments=tuple(substituted(part, values) for part in expression.arguments))
    return values.get(expression.text, expression) if isinstance(expression, Name) else expression
