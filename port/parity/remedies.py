"""Versions of a Python function in which one statement has a keyword that R's behaviour needs."""

import ast
import copy
import inspect
import types
from collections.abc import Callable, Iterator
from typing import Any

from port.parity.hints import BY_COLUMN, DDOF
from port.parity.sources import Line, Source

# The functions and methods, the keyword to give them, its value, and the hint if that mends the result.
_REMEDIES: tuple[tuple[set[str], str, int | str, str], ...] = (
    ({"std", "var", "nanstd", "nanvar"}, "ddof", 1, DDOF),
    ({"reshape", "ravel", "flatten"}, "order", "F", BY_COLUMN),
)


def edited_versions(source: Source, function: Callable[..., Any]) -> Iterator[tuple[Any, Line | None, str]]:
    """Each edited function, with the line that was changed and the hint that describes the change."""
    definition = _definition(source, function)
    if definition is None:
        return
    for names, keyword, value, hint in _REMEDIES:
        for number in sorted({call.lineno for call in _calls(definition, names)}):
            edited = copy.deepcopy(definition)
            for call in _calls(edited, names):
                if call.lineno == number:
                    others = [given for given in call.keywords if given.arg != keyword]
                    call.keywords = [*others, ast.keyword(keyword, ast.Constant(value))]
            yield _compiled(edited, source, function), source.line(number), hint


def _definition(source: Source, function: Callable[..., Any]) -> ast.FunctionDef | None:
    """Only a plain function can be built again from its text: not a closure, a method or a decorated one."""
    if not inspect.isfunction(function) or function.__closure__:
        return None
    try:
        nodes = ast.walk(ast.parse(source.code))
    except SyntaxError:
        return None
    start = function.__name__, function.__code__.co_firstlineno
    return next(
        (node for node in nodes if isinstance(node, ast.FunctionDef) and (node.name, node.lineno) == start), None
    )


def _calls(definition: ast.FunctionDef, names: set[str]) -> list[ast.Call]:
    calls = (node for node in ast.walk(definition) if isinstance(node, ast.Call))
    return [call for call in calls if getattr(call.func, "attr", getattr(call.func, "id", None)) in names]


def _compiled(definition: ast.FunctionDef, source: Source, original: Any) -> types.FunctionType:
    module = compile(ast.fix_missing_locations(ast.Module([definition], [])), source.name, "exec")
    codes = (part for part in module.co_consts if isinstance(part, types.CodeType))
    code = next(code for code in codes if code.co_name == definition.name)
    function = types.FunctionType(code, original.__globals__, argdefs=original.__defaults__)
    function.__kwdefaults__ = original.__kwdefaults__
    return function
