"""A user's Python file, run inside a worker."""

import ast
import contextlib
import io
import linecache
import symtable
import sys
import traceback
import types
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NoReturn

from port.parity.running.python_syntax import names_set
from port.parity.running.serving import stop
from port.parity.running.sources import Line, Source

MODULE_NAME = "_nnport_translation"

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class UserCodeError(ValueError):
    """A user's Python raised an exception. `cause` is its type and text, and `line` is where."""

    cause: str
    line: Line | None


def load_module(source: Source, keep: Callable[[list[ast.stmt]], list[ast.stmt]] | None = None) -> types.ModuleType:
    """Run a file as a new module, which can import the files beside it. `keep` picks the statements to run."""
    module, tree = new_module(source, MODULE_NAME), parse(source)
    if keep:
        tree.body = keep(tree.body)
    run_tree(module, source, tree)
    return module


def new_module(source: Source, name: str) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(source.folder / Path(source.name).name)
    if source.notebook_lines:
        vars(module)["display"] = print  # Jupyter gives every notebook this name
    if str(source.folder) not in sys.path:
        sys.path.insert(0, str(source.folder))
    sys.argv = [source.name]
    sys.dont_write_bytecode = True  # in the user's folder
    return module


def run_tree(module: types.ModuleType, source: Source, tree: ast.Module) -> None:
    """A script may end with an exit, as in `sys.exit(main())`."""
    with running(source):
        try:
            exec(compile(tree, source.name, "exec"), vars(module))
        except SystemExit as ending:
            if module.__name__ != "__main__":
                raise
            if ending.code:
                raise RuntimeError(f"the script exits with {ending.code!r}").with_traceback(
                    ending.__traceback__
                ) from None


def needed_statements(statements: list[ast.stmt], wanted: Collection[str]) -> list[ast.stmt]:
    """The statements that define the wanted names, or that set or change a name which those use."""
    tables = [symtable.symtable(ast.unparse(statement), "notebook", "exec") for statement in statements]
    changes = [
        _names_set(table) | _names_changed(statement) for table, statement in zip(tables, statements, strict=True)
    ]
    names, needed = {*wanted, "*"}, set[int]()
    while reached := {at for at, changed in enumerate(changes) if changed & names} - needed:
        needed |= reached
        names = names.union(*(_names_used(tables[at]) for at in reached))
    return [statements[at] for at in sorted(needed)]


def is_empty(source: Source, function: Any) -> bool:
    """Whether the body of a function of `source`, or of a file that it imports, does nothing."""
    if not isinstance(function, types.FunctionType):
        return False
    file, first_line = function.__code__.co_filename, function.__code__.co_firstlineno
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source.code if file == source.name else "".join(linecache.getlines(file)))
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and first_line == _first_line(node):
            return all(map(_does_nothing, node.body))
    return False


def parse(source: Source) -> ast.Module:
    """Raises `UserCodeError` for a file that is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source.code, source.name)
    except SyntaxError as error:
        raise _failure(source, error) from error


@contextlib.contextmanager
def running(source: Source) -> Iterator[None]:
    """Around calls to a user's code. An exception becomes a `UserCodeError`; an exit or a prompt stops the worker."""
    keyboard, sys.stdin = sys.stdin, _NoKeyboard(source)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (MemoryError, UserCodeError):
        raise
    except Exception as error:
        raise _failure(source, error) from error
    except BaseException as error:
        stop(f"it exits{_on(error_line(source, error))}, with {error!r}. Remove the call that exits")
    finally:
        sys.stdin = keyboard


def error_line(source: Source, error: BaseException) -> Line | None:
    """The last line of `source` that ran before `error`."""
    if isinstance(error, SyntaxError) and error.filename == source.name:
        return source.line(error.lineno)
    return _innermost_line(source, reversed(list(traceback.walk_tb(error.__traceback__))))


def _first_line(definition: ast.FunctionDef) -> int:
    return definition.decorator_list[0].lineno if definition.decorator_list else definition.lineno


def _does_nothing(statement: ast.stmt) -> bool:
    """`pass`, `...`, a docstring, or a `return` of nothing."""
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.Return(None | ast.Constant(None)):
            return True
    return False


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
    if isinstance(node, ast.Expr) or (
        isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
    ):
        return set(names_set(node))
    return set().union(*map(_names_changed, ast.iter_child_nodes(node)))


def _failure(source: Source, error: Exception) -> UserCodeError:
    line = error_line(source, error)
    detail = error.msg if isinstance(error, SyntaxError) else str(error)
    failure = UserCodeError(f"Python cannot run {source.name}: {type(error).__name__}{_on(line)}: {detail}")
    failure.cause, failure.line = f"{type(error).__name__}: {detail}", line
    return failure


class _NoKeyboard(io.TextIOBase):
    def __init__(self, source: Source) -> None:
        self._source = source

    def read(self, *_: Any) -> NoReturn:
        line = _innermost_line(self._source, traceback.walk_stack(sys._getframe()))
        stop(f"it waits for input{_on(line)}. Remove the prompt or the breakpoint")

    readline = read

    def reconfigure(self, **_: Any) -> None:
        """Accept what a real standard input accepts."""


def _innermost_line(source: Source, frames: Iterable[tuple[types.FrameType, int]]) -> Line | None:
    return source.line(next((number for frame, number in frames if frame.f_code.co_filename == source.name), None))


def _on(line: Line | None) -> str:
    return f" on {line.place}" if line else ""
