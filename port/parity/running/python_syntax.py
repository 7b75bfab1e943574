"""Read and rewrite Python code."""

import ast
from collections.abc import Callable

_CHANGING_METHODS = {
    *("append", "extend", "insert", "update", "setdefault", "add", "remove", "pop", "clear"),
    *("sort", "reverse", "fill", "seed"),
}


def names_set(node: ast.AST) -> list[str]:
    """The variables that a statement or a target sets: `a` for `a = 1`, `a.b[2] += 1` and `a.append(1)`."""
    match node:
        case ast.Name(id=name):
            return [name]
        case ast.Assign(targets=targets) | ast.Tuple(elts=targets) | ast.List(elts=targets):
            return [name for target in targets for name in names_set(target)]
        case ast.AugAssign(target=target) | ast.AnnAssign(target=target) | ast.For(target=target):
            return names_set(target)
        case ast.Attribute(value=holder) | ast.Subscript(value=holder) | ast.Starred(value=holder):
            return names_set(holder)
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=holder, attr=method), keywords=keywords)):
            in_place = method in _CHANGING_METHODS or any(keyword.arg == "inplace" for keyword in keywords)
            return names_set(holder) if in_place else []
    return []


def names_read(node: ast.AST) -> set[str]:
    """All the variables that code may read. One that it changes is among them."""
    read = {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}
    return read.union(*(names_set(part) for part in ast.walk(node) if isinstance(part, ast.AugAssign)))


def called_name(node: ast.AST) -> str | None:
    """`f` for `f(x)` and `a.b.f(x)`."""
    return getattr(node.func, "attr", getattr(node.func, "id", None)) if isinstance(node, ast.Call) else None


def with_steps(node: ast.expr, note: Callable[[ast.expr, int], ast.expr]) -> ast.expr:
    """A chain such as `d[rows].groupby("g").mean()`, with `note` around each step. That gets the step and its line."""
    match node:
        case ast.Call(func=ast.Attribute() as method):
            method.value = with_steps(method.value, note)
            return note(node, method.end_lineno or node.lineno)
        case ast.Call():
            return note(node, node.lineno)
        case ast.Subscript():
            node.value = with_steps(node.value, note)
            return note(node, node.slice.lineno)
        case ast.Attribute():
            node.value = with_steps(node.value, note)
    return node
