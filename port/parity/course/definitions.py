"""Get the course's functions out of a Python file or a notebook, whose other code reads data, trains and plots."""

import ast
import symtable
from types import ModuleType

from port.parity.course.signatures import FUNCTIONS
from port.parity.running.python_loader import UserCodeError, load_module
from port.parity.running.sources import Source

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_CHANGING_METHODS = {
    "append",
    "clear",
    "extend",
    "fill",
    "insert",
    "pop",
    "remove",
    "seed",
    "setdefault",
    "sort",
    "update",
}


def load_definitions(source: Source) -> tuple[ModuleType, UserCodeError | None]:
    """A module with the file's functions, and the error that stopped the rest of the file, if one did.

    A script is run whole. Of a notebook, and of a script that stops with an error, only what the functions need is run.
    """
    if source.notebook_lines:
        return load_module(source, needed_statements), None
    try:
        return load_module(source), None
    except UserCodeError as error:
        module = load_module(source, needed_statements)
        if vars(module).keys().isdisjoint(FUNCTIONS):
            raise
        return module, error


def needs_its_authors_machine(error: UserCodeError) -> bool:
    """Whether a script stopped for want of a data file, a package or Jupyter, which is no fault in its code."""
    cause = error.__cause__
    if isinstance(cause, NameError):
        return cause.name in ("get_ipython", "display")  # as in a notebook that was exported as a script
    return isinstance(cause, OSError | ImportError)


def needed_statements(statements: list[ast.stmt]) -> list[ast.stmt]:
    """The statements that define the course's functions, or that set or change a name which those use."""
    tables = [symtable.symtable(ast.unparse(statement), "notebook", "exec") for statement in statements]
    changes = [
        _names_set(table) | _names_changed(statement) for table, statement in zip(tables, statements, strict=True)
    ]
    names, needed = {*FUNCTIONS, "*"}, set[int]()
    while reached := {at for at, changed in enumerate(changes) if changed & names} - needed:
        needed |= reached
        names = names.union(*(_names_used(tables[at]) for at in reached))
    return [statements[at] for at in sorted(needed)]


def _names_set(table: symtable.SymbolTable) -> set[str]:
    return {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned() or symbol.is_imported()}


def _names_used(table: symtable.SymbolTable) -> set[str]:
    """The top-level names that a statement reads, in the functions that it defines too."""
    names = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_referenced() and symbol.is_global()}
    return names.union(*map(_names_used, table.get_children()))


def _names_changed(node: ast.AST) -> set[str]:
    """`a` for `a.b = 1`, `a[0] = 1` and the statement `a.update(b=1)`; and "*" for an import of unknown names."""
    if isinstance(node, _DEFINITIONS):
        return set()
    if isinstance(node, ast.alias) and node.name == "*":
        return {"*"}
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return _root(node)
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and isinstance(node.value.func, ast.Attribute):
        return _root(node.value.func) if node.value.func.attr in _CHANGING_METHODS else set()
    return set().union(*map(_names_changed, ast.iter_child_nodes(node)))


def _root(node: ast.expr) -> set[str]:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()
