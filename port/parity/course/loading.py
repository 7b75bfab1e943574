"""Get at a student's functions, even if the code around them fails."""

import ast
import re
import sys
import traceback
import types
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from port.parity.course.signatures import FUNCTIONS
from port.parity.course.slips import hint_on_error
from port.parity.running.python_loader import UserCodeError, load_module, needed_statements, parse
from port.parity.running.sources import Source, read_python

_STARTS_A_STATEMENT = re.compile(r"(?!else\b|elif\b|except\b|finally\b)[^\s#)\]}]")
_DEFINED_NAME = re.compile(r"(?m)^\s*(?:def|class)\s+(\w+)")
_SET_NAME = re.compile(r"(?m)^\s*([^\W\d]\w*)[^=(\n]*(?:=|<-)")
_MOST_SYNTAX_ERRORS = 20

Edit = Callable[[Source, list[ast.stmt]], list[ast.stmt]]


@dataclass(frozen=True)
class Loaded:
    """A file's module, and what could not be run."""

    module: types.ModuleType
    source: Source  # without the statements that are not Python
    script_error: str | None  # completes a sentence that starts with "The whole file"
    blocked: dict[str, str]  # why a function could not be loaded

    @property
    def sources(self) -> list[Source]:
        """The main file, and the helpers that it imports."""
        return [self.source, *_helpers(self.source).values()]

    @contextmanager
    def edited(self, edit: Edit) -> Iterator[types.ModuleType]:
        """For a while, a module with the functions that `edit` makes of each file's statements."""
        names = _wanted(self.source, self.blocked)
        before = {name: sys.modules[name] for name in _helpers(self.source) if name in sys.modules}
        try:
            _load_definitions_of_helpers(self.source, edit)
            yield load_module(self.source, lambda statements: needed_statements(edit(self.source, statements), names))
        finally:
            sys.modules.update(before)


def load(source: Source, stopped: str | None) -> Loaded:
    """Run a script whole. Of a notebook, or a script that fails, run only what the functions need.

    `stopped` says how the whole script ended an earlier worker, as by a prompt or an endless loop.
    """
    source, syntax_errors = _without_syntax_errors(source)
    script_error = stopped or next((_problem(error, source) for error in syntax_errors.values()), None)
    first_error = next(iter(syntax_errors.values()), None)
    if not (script_error or source.notebook_lines):
        try:
            return Loaded(load_module(source), source, None, {})
        except UserCodeError as error:
            script_error, first_error = _problem(error, source), error

    _load_definitions_of_helpers(source, lambda _, statements: statements)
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
            blocked |= dict.fromkeys(needing, f"it needs code that {_problem(cause, source)}")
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


def _helpers(source: Source) -> dict[str, Source]:
    """The modules beside a file that it imports, directly or through another. Each comes after those that it needs."""
    helpers: dict[str, Source] = {}
    seen = {Path(source.name).stem}

    def visit(importer: Source) -> None:
        for node in ast.walk(ast.parse(importer.code)):
            imported = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for name in [node.module or ""] if isinstance(node, ast.ImportFrom) else imported:
                path = source.folder / f"{name}.py"
                if name not in seen and name not in sys.stdlib_module_names and path.is_file():
                    seen.add(name)
                    with suppress(ValueError, SyntaxError):  # which importing it will report
                        helper = read_python(path)
                        visit(helper)
                        helpers[name] = helper

    visit(source)
    return helpers


def _load_definitions_of_helpers(source: Source, edit: Edit) -> None:
    """A helper may have a demo of its own. Only its definitions are run, and what the other files may read of it."""
    helpers = _helpers(source)
    for name, helper in helpers.items():
        wanted = set(_DEFINED_NAME.findall(helper.code))
        wanted = wanted.union(*(_names_read(other) for other in (source, *helpers.values()) if other is not helper))
        with suppress(UserCodeError):  # which importing it will report
            sys.modules[name] = load_module(helper, partial(_needed_when_edited, helper, edit, wanted))


def _needed_when_edited(source: Source, edit: Edit, wanted: set[str], statements: list[ast.stmt]) -> list[ast.stmt]:
    return needed_statements(edit(source, statements), wanted)


def _names_read(source: Source) -> set[str]:
    """The names that a file may take from another: those that it imports, reads as attributes, or never sets."""
    read, never_set, own = set(), set(), set()
    for node in ast.walk(ast.parse(source.code)):
        match node:
            case ast.alias(name) | ast.Attribute(_, name):
                read.add(name)
            case ast.Name(name, ast.Load()):
                never_set.add(name)
            case ast.Name(name) | ast.arg(name):
                own.add(name)
    return read | (never_set - own)


def _problem(error: UserCodeError, source: Source) -> str:
    """It names the line of a helper, if that is where the error arose."""
    place, line, cause = f" on {error.line.place}" if error.line else "", error.line, error.__cause__
    frames = [
        (frame.f_code.co_filename, number)
        for frame, number in traceback.walk_tb(cause.__traceback__ if cause else None)
    ]
    if isinstance(cause, SyntaxError):
        frames.append((cause.filename or "", cause.lineno or 0))
    for file, number in frames:
        if file != source.name and Path(file).parent == source.folder:
            place, line = f" on line {number} of {Path(file).name}", None
    hint = hint_on_error(error.cause, line)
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
            parse(source)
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
