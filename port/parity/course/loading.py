"""Get at a student's functions, even if the code around them fails."""

import ast
import re
import traceback
import types
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

from port.parity.course.signatures import FUNCTIONS
from port.parity.course.slips import hint_on_error
from port.parity.running.python_loader import UserCodeError, check_syntax, load_module, needed_statements
from port.parity.running.sources import Source

_STARTS_A_STATEMENT = re.compile(r"(?!else\b|elif\b|except\b|finally\b)[^\s#)\]}]")
_DEFINED_NAME = re.compile(r"(?m)^\s*(?:def|class)\s+(\w+)")
_SET_NAME = re.compile(r"(?m)^\s*([^\W\d]\w*)[^=(\n]*(?:=|<-)")
_MOST_SYNTAX_ERRORS = 20


@dataclass(frozen=True)
class Loaded:
    """A file's module, and what could not be run."""

    module: types.ModuleType
    source: Source  # without the statements that are not Python
    script_error: str | None  # completes a sentence that starts with "The whole file"
    blocked: dict[str, str]  # why a function could not be loaded

    def reloaded(self, edit: Callable[[list[ast.stmt]], list[ast.stmt]]) -> types.ModuleType:
        """A module with the functions that `edit` makes of the file's statements."""
        names = _wanted(self.source, self.blocked)
        return load_module(self.source, lambda statements: needed_statements(edit(statements), names))


def load(source: Source, stopped: str | None) -> Loaded:
    """Run a script whole. Of a notebook, or a script that fails, run only what the functions need.

    `stopped` says how the whole script ended an earlier worker, as by a prompt or an endless loop.
    """
    source, syntax_errors = _without_syntax_errors(source)
    script_error = stopped or next(map(_problem, syntax_errors.values()), None)
    first_error = next(iter(syntax_errors.values()), None)
    if not (script_error or source.notebook_lines):
        try:
            return Loaded(load_module(source), source, None, {})
        except UserCodeError as error:
            script_error, first_error = _problem(error), error

    statements = ast.parse(source.code).body
    blocked: dict[str, str] = {}
    while True:
        try:
            module = load_module(source, partial(needed_statements, wanted=_wanted(source, blocked)))
            break
        except UserCodeError as error:
            failed = _failed_statement(error, source, statements)
            cause = syntax_errors.get(failed.lineno, error) if failed else error
            first_error = first_error or cause
            needing = [name for name in _wanted(source, blocked) if failed in needed_statements(statements, [name])]
            if not needing:
                raise cause from None
            blocked |= dict.fromkeys(needing, f"it needs code that {_problem(cause)}")
    if first_error and vars(module).keys().isdisjoint(FUNCTIONS):
        raise first_error
    is_told = any(reason.endswith(script_error or "") for reason in blocked.values())
    return Loaded(module, source, None if is_told else script_error, blocked)


def _wanted(source: Source, blocked: Collection[str]) -> list[str]:
    """The functions, and the modules that the file imports from beside it, which may hold some of them."""
    imports = (node for node in ast.parse(source.code).body if isinstance(node, ast.Import))
    aliases = (alias for node in imports for alias in node.names)
    modules = [alias.asname or alias.name for alias in aliases if (source.folder / f"{alias.name}.py").is_file()]
    return [name for name in (*FUNCTIONS, *modules) if name not in blocked]


def _problem(error: UserCodeError) -> str:
    place = f" on {error.line.place}" if error.line else ""
    hint = hint_on_error(error.cause, error.line)
    return f"stops with an error{place}: {error.cause.rstrip('.')}" + (f". {hint.rstrip('.')}" if hint else "")


def _failed_statement(error: UserCodeError, source: Source, statements: list[ast.stmt]) -> ast.stmt | None:
    cause = error.__cause__
    frames = traceback.walk_tb(cause.__traceback__ if cause else None)
    number = next((number for frame, number in frames if frame.f_code.co_filename == source.name), None)
    number = number or getattr(cause, "lineno", None) or 0
    return next((each for each in statements if number and number <= (each.end_lineno or 0)), None)


def _without_syntax_errors(source: Source) -> tuple[Source, dict[int, UserCodeError]]:
    """Each statement that is not Python gives way to one that sets the same names, and fails. So whatever needs
    those names is not checked. The errors are listed by the first line of their statement.
    """
    errors: dict[int, UserCodeError] = {}
    while True:
        try:
            check_syntax(source)
            return source, errors
        except UserCodeError as error:
            lines = list(source.lines)
            start, end = _statement_around(lines, getattr(error.__cause__, "lineno", None) or 1)
            if start + 1 in errors or len(errors) == _MOST_SYNTAX_ERRORS:
                raise next(iter(errors.values())) from None
            errors[start + 1] = error
            lines[start:end] = [_failing_statement("\n".join(lines[start:end])), *[""] * (end - start - 1)]
            source = replace(source, code="\n".join(lines))


def _statement_around(lines: list[str], number: int) -> tuple[int, int]:
    """The positions of the first line of the top-level statement that holds a line, and of the next statement."""
    starts = [at for at, line in enumerate(lines) if _STARTS_A_STATEMENT.match(line)]
    before = [at for at in starts if at < number]
    # A line that starts at the margin may still lie inside a text or brackets, or below a decorator.
    start = next((at for at in reversed(before) if _is_python("\n".join(lines[:at]))), 0)
    return start, next((at for at in starts if at >= number), len(lines))


def _is_python(code: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code)
    except SyntaxError:
        return False
    return True


def _failing_statement(text: str) -> str:
    names = _DEFINED_NAME.findall(text)
    if not text.startswith(("def ", "class ", "@")):
        names += _SET_NAME.findall(text)
    usable = [name for name in names if _is_python(f"{name} = 0")]
    return " = ".join([*usable, "1 / 0"])
