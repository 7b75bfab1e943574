"""Name the guard in a function that differs. An epsilon or a clip is not the course's arithmetic."""

import ast
import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from port.parity.comparing.divergence import Divergence
from port.parity.course.causes import GUARD
from port.parity.course.python_code import UserPython
from port.parity.running.python_loader import UserCodeError
from port.parity.running.sources import Line, Source

_LARGEST_EPSILON = 1e-3
_MACHINE_EPSILONS = {"eps", "epsneg", "epsilon", "tiny", "smallest_normal", "spacing", "nextafter"}
_LIMITS = {"min", "max", "minimum", "maximum", "fmin", "fmax"}
_EPSILON, _CLIP, _NAN = "adds an epsilon", "clips the values", "hides NaN"
_R_GUARDS = {
    _CLIP: r"\bpm(in|ax)\(",
    _EPSILON: r"\+ *(\d[\d.]*e-\d+|eps\w*|\.Machine)",
    _NAN: r"na\.rm *= *T",
}


class Guard(NamedTuple):
    kind: str  # what it does
    code: str
    line: Line | None


def find_guard(python: UserPython, differs: Callable[[], bool]) -> Guard | None:
    """The first guard that makes a function differ, provided that it agrees once the file's guards are taken out."""

    def differs_with_only(kept: tuple[str, int] | None) -> bool:
        try:
            with python.edited(partial(_without_guards, kept=kept)):
                return differs()
        except UserCodeError:
            return True

    guards = {}
    for source in python.sources:
        tree = ast.parse(source.code)
        remover = _GuardRemover(tree, kept=None)
        remover.visit(tree)
        for number, (kind, node) in enumerate(remover.found):
            code = " ".join((ast.get_source_segment(source.code, node) or "").split())
            guards[source.name, number] = Guard(kind, code, source.line(node.lineno))
    if not guards or differs_with_only(None):
        return None
    return next((guard for place, guard in guards.items() if differs_with_only(place)), None)


def guard_in_r(divergence: Divergence) -> Guard | None:
    """R cannot be run again without a guard, so the line on which the values part must show it."""
    line = divergence.yours.line
    code = line.text.partition("#")[0].strip() if line else ""
    return next((Guard(kind, code, line) for kind, pattern in _R_GUARDS.items() if re.search(pattern, code)), None)


def with_guard(divergence: Divergence, guard: Guard) -> Divergence:
    """The divergence at the guard's line, with a hint that names it."""
    hint = f"`{guard.code}` {guard.kind}. Such a guard is not the course's arithmetic: take it out."
    return replace(divergence, hint=hint, yours=replace(divergence.yours, line=guard.line), reason=GUARD)


def with_hint_on_log_of_zero(divergence: Divergence, at_output: Divergence) -> Divergence:
    """Another formula for the cost may be a guard as a whole, with no part that could be taken out."""
    expected, yours = at_output.expected.number, at_output.yours.number
    if (
        at_output.quantity != "cost"
        or expected is None
        or yours is None
        or math.isnan(yours)
        or math.isfinite(expected)
    ):
        return divergence
    hint = "The course takes the logarithm of 0 here. A guard against that is not its arithmetic: use its formula."
    return replace(divergence, hint=hint, reason=GUARD)


def _without_guards(source: Source, statements: list[ast.stmt], kept: tuple[str, int] | None) -> list[ast.stmt]:
    """`kept` is a file's name, and the number of the one guard that stays in it."""
    tree = ast.Module(statements, [])
    _GuardRemover(tree, kept[1] if kept and kept[0] == source.name else None).visit(tree)
    return ast.fix_missing_locations(tree).body


class _GuardRemover(ast.NodeTransformer):
    """Takes out whatever looks like a guard, except the one numbered `kept`. `found` lists them all."""

    def __init__(self, tree: ast.Module, kept: int | None) -> None:
        self.found: list[tuple[str, ast.expr | ast.stmt]] = []
        self._kept = kept
        self._epsilons: set[str] = set()  # the names that hold one
        self._constants: set[str] = set()  # the names that hold any fixed number
        for name, value in _named_values(tree):
            if self._is_epsilon(value):
                self._epsilons.add(name)
            if self._is_constant(value):
                self._constants.add(name)

    def visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, ast.expr | ast.stmt) or not (unguarded := self._unguarded(node)):
            return self.generic_visit(node)
        kind, plain = unguarded
        self.found.append((kind, node))
        return node if len(self.found) - 1 == self._kept else self.visit(plain)

    def _unguarded(self, node: ast.expr | ast.stmt) -> tuple[str, ast.AST] | None:
        """The kind of guard that the node is, and the code without it."""
        match node:
            case ast.BinOp(ast.Constant(), ast.Sub(), right) if self._is_epsilon(right):  # the upper end of a clip
                return None
            case ast.BinOp(left, ast.Add() | ast.Sub(), right) if self._is_epsilon(right):
                return _EPSILON, left
            case ast.BinOp(left, ast.Add(), right) if self._is_epsilon(left):
                return _EPSILON, right
            case ast.AugAssign(_, ast.Add() | ast.Sub(), value) if self._is_epsilon(value):
                return _EPSILON, ast.Pass()
            case ast.Assign([ast.Subscript(_, ast.Compare())], value) if self._is_constant(value):
                return _CLIP, ast.Pass()
            case ast.Call(function, arguments):
                return self._unguarded_call(function, arguments, node.keywords)
        return None

    def _unguarded_call(
        self, function: ast.expr, arguments: list[ast.expr], keywords: list[ast.keyword]
    ) -> tuple[str, ast.AST] | None:
        name = _last_name(function)
        varying = [argument for argument in arguments if not self._is_constant(argument)]
        if name == "clip" and not varying and isinstance(function, ast.Attribute):  # the method
            return _CLIP, function.value
        if (name == "clip" and varying) or (name in _LIMITS and len(arguments) == 2 and len(varying) == 1):
            return _CLIP, varying[0]
        if name == "where" and len(arguments) == 3 and len(varying) == 2:
            return _CLIP, varying[1]
        if name == "nan_to_num" and arguments:
            return _NAN, arguments[0]
        if name in ("nansum", "nanmean") and isinstance(function, ast.Attribute):
            plain = ast.Attribute(function.value, name.removeprefix("nan"), ast.Load())
            return _NAN, ast.Call(plain, arguments, keywords)
        return None

    def _is_epsilon(self, node: ast.expr) -> bool:
        match node:
            case ast.Constant(float(value)):
                return 0 < value <= _LARGEST_EPSILON
            case ast.BinOp(ast.Constant(), ast.Pow(), ast.UnaryOp(ast.USub())):
                return True
            case ast.Attribute(holder, "min"):
                return _last_name(holder) == "float_info"
            case ast.Call(function):
                return _last_name(function) in _MACHINE_EPSILONS
        return _last_name(node) in self._epsilons | _MACHINE_EPSILONS

    def _is_constant(self, node: ast.expr) -> bool:
        match node:
            case ast.UnaryOp(_, operand):
                return self._is_constant(operand)
            case ast.BinOp(left, _, right):
                return self._is_constant(left) and self._is_constant(right)
        return isinstance(node, ast.Constant) or self._is_epsilon(node) or _last_name(node) in self._constants


def _named_values(tree: ast.Module) -> list[tuple[str, ast.expr]]:
    """Each name that an assignment or a default argument sets, with its value."""
    pairs: list[tuple[str, ast.expr | None]] = []
    for node in ast.walk(tree):
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                pairs += zip(map(_last_name, targets), values, strict=False)
            case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
                pairs.append((_last_name(target), value))
            case ast.arguments():
                names = [argument.arg for argument in (*node.args, *node.kwonlyargs)]
                pairs += zip(reversed(names), reversed([*node.defaults, *node.kw_defaults]), strict=False)
    return [(name, value) for name, value in pairs if name and value]


def _last_name(node: ast.expr) -> str:
    """`clip` for both `clip` and `np.clip`."""
    return getattr(node, "attr", getattr(node, "id", ""))
