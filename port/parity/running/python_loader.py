"""A user's Python file, run inside a worker."""

import ast
import contextlib
import io
import sys
import traceback
import types
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NoReturn

from port.parity.running.serving import stop
from port.parity.running.sources import Line, Source

MODULE_NAME = "_nnport_translation"


class UserCodeError(ValueError):
    """A user's Python raised an exception. `cause` is its type and text, and `line` is where."""

    cause: str
    line: Line | None


def load_module(source: Source, keep: Callable[[list[ast.stmt]], list[ast.stmt]] | None = None) -> types.ModuleType:
    """Run a file as a new module, which can import the files beside it. `keep` picks the statements to run."""
    module = sys.modules[MODULE_NAME] = types.ModuleType(MODULE_NAME)
    module.__file__ = str(source.folder / Path(source.name).name)
    if source.notebook_lines:
        vars(module)["display"] = print  # Jupyter gives every notebook this name
    if str(source.folder) not in sys.path:
        sys.path.insert(0, str(source.folder))
    sys.argv = [source.name]
    sys.dont_write_bytecode = True  # in the user's folder
    with running(source):
        tree = ast.parse(source.code, source.name)
        if keep:
            tree.body = keep(tree.body)
        exec(compile(tree, source.name, "exec"), vars(module))
    return module


def check_syntax(source: Source) -> None:
    """Raise what `load_module` would for a file that is not Python, without running it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source.code, source.name)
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
