"""Follow one call, in R or in Python: each assignment to a variable, with its value and its source line."""

import ast
import inspect
import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from types import FrameType
from typing import TYPE_CHECKING, Any

from port.parity.comparing.values import Value, cell_count, comparable
from port.parity.running.python_loader import error_line
from port.parity.running.python_syntax import names_set
from port.parity.running.sources import Line, Source
from port.r.random import Random
from port.r.rds import unserialize

if TYPE_CHECKING:
    from port.parity.running.r_driver import RDriver

# Of each variable, a trace keeps its first values up to these limits, and its last value.
MOST_VALUES = 60
MOST_CELLS = 500_000
MOST_TURNS = 5_000  # of a loop that are followed. After that only its last values are seen.
R_TRACE_LIMITS = MOST_VALUES, 8 * MOST_CELLS, MOST_TURNS  # R counts bytes
SECONDS_OF_A_TRACE = 1.4  # in R, then in Python, and then for all of Python's reruns


@dataclass(frozen=True)
class Assignment:
    """A variable's value just after a statement set it. A default argument counts as one."""

    name: str
    line: Line | None
    value: Value
    count: int = 1  # of the assignments to this variable so far
    is_counter: bool = False  # set by a `for`
    drew: bool = False  # R drew random numbers since the assignment before


@dataclass(frozen=True)
class Trace:
    """What one call did."""

    language: str  # "R" or "Python"
    assignments: Sequence[Assignment] = ()
    result: Value = None
    error: str | None = None
    last_line: Line | None = None  # that returned, or failed
    arguments: Mapping[str, Value] = field(default_factory=dict)
    drew: bool = False  # R drew random numbers after the last assignment
    random_state: list[int] | None = None  # at the end: R's, or that of the last `r.Random` that Python used
    skips_turns: bool = False  # of a long loop, so its counts are too low
    is_cut: bool = False  # the time ran out, so it lacks the last values
    piped: Sequence[Assignment] = ()  # the tables in R's pipelines, each named for the variable that it leads to

    @property
    def is_whole(self) -> bool:
        return not (self.skips_turns or self.is_cut)


# Given an assignment as it happens, and the variable's live value, this returns the value that it shall have.
Change = Callable[[Assignment, Any], Any]


def read_r_trace(answer: Mapping[str, Any], driver: "RDriver") -> Trace:
    """The trace in what `trace_call` in tracing.R returned."""

    def value(content: bytes) -> Value:
        return comparable(unserialize(content, encoding=driver.encoding))

    assignments = [
        Assignment(
            step["name"][0],
            driver.line(step["place"]),
            value(step["value"]),
            int(step["count"][0]),
            bool(step["is_counter"][0]),
            bool(step["drew"][0]),
        )
        for step in answer["steps"]
    ]
    return Trace(
        "R",
        assignments,
        value(answer["result"]) if "result" in answer else None,
        answer["error"][0] if "error" in answer else None,
        driver.line(answer["last_place"]),
        drew=bool(answer["drew"][0]),
        random_state=None if answer["state"] is None else answer["state"].tolist(),
        skips_turns=bool(answer["skips_turns"][0]),
        is_cut=bool(answer["is_cut"][0]),
        piped=[
            Assignment(step["name"][0], driver.line(step["place"]), value(step["value"])) for step in answer["piped"]
        ],
    )


def trace_python(
    source: Source | None, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any] | None = None
) -> Trace:
    """Trace a Python function. Its lines come from `source`, or else from the file that defines it."""
    return PythonTracer(source, function).trace(args, kwargs or {})


class PythonTracer:
    """Traces calls of one function, in its own frame only."""

    def __init__(self, source: Source | None, function: Callable[..., Any]) -> None:
        self._function = function
        self._code = getattr(inspect.unwrap(function), "__code__", None)
        self.source = _source_of(function, source)
        self._statements = _statements(self.source.code) if self.source else {}
        self.lines_run = 0

    def trace(
        self,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        change: Change | None = None,
        most_lines: int | None = None,
        deadline: float = math.inf,
    ) -> Trace:
        """`change` may alter variables on the way, to see what follows.

        After `most_lines` the call ends in an error. At the `deadline`, on the monotonic clock, it is cut short.
        """
        self._change, self._most_lines, self._deadline = change, most_lines, deadline
        self._turns: Counter[int] = Counter()  # by line
        self._spent_lines: set[int] = set()  # that are no longer followed
        self._kept: dict[int, Assignment] = {}  # by time
        self._latest: dict[str, tuple[int, _Statement]] = {}  # of variables whose values are no longer kept
        self._counts: Counter[str] = Counter()
        self._cells: Counter[str] = Counter()
        self._arguments: dict[str, Any] = {}
        self._running: _Statement | None = None
        self._last_line: Line | None = None
        self._random: Random | None = None
        self._given, self._time, self._has_entered, self.lines_run = (args, kwargs), 0, False, 0

        result = error = None
        is_cut = False
        debugger = sys.gettrace()
        sys.settrace(self._on_call)
        try:
            result = self._function(*args, **kwargs)
        except _OutOfTime:
            is_cut, self._last_line = True, self._line(self._last_statement_line())
        except (Exception, _TooLong) as raised:
            error = f"{type(raised).__name__}: {raised}"
            self._last_line = error_line(self.source, raised) if self.source else None
            if self._code and not self._has_entered:  # the arguments do not fit
                self._last_line = self._line(self._code.co_firstlineno)
        finally:
            sys.settrace(debugger)
        assignments = [self._kept[moment] for moment in sorted(self._kept)]
        state = None if self._random is None else self._random.state.tolist()
        trace = Trace("Python", assignments, comparable(result), error, self._last_line, self._arguments)
        return replace(trace, random_state=state, skips_turns=bool(self._spent_lines), is_cut=is_cut)

    def _last_statement_line(self) -> int | None:
        numbers = [number for *_, number in self._code.co_lines() if number] if self._code else []
        statement = self._statements.get(max(numbers, default=0))
        return statement.line if statement else None

    def _watch_the_clock(self, *_: Any) -> Any:
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        return self._watch_the_clock

    def _on_call(self, frame: FrameType, event: str, _: Any) -> Any:
        if frame.f_code.co_qualname.startswith("Random.") and isinstance(frame.f_locals.get("self"), Random):
            self._random = frame.f_locals["self"]
        if frame.f_code is not self._code or self._has_entered:
            # Only the user's own code is cut short, since a library may be left in disorder.
            is_users = self._code is not None and frame.f_code.co_filename == self._code.co_filename
            return self._watch_the_clock if is_users and self._deadline < math.inf else None
        self._has_entered = True
        variables = frame.f_locals
        self._arguments = {name: comparable(value) for name, value in variables.items()}
        signature = inspect.signature(inspect.unwrap(self._function))
        try:
            given = signature.bind(*self._given[0], **self._given[1]).arguments
        except TypeError:  # a decorator changed the arguments
            return self._on_line
        definition = self._statements.get(frame.f_code.co_firstlineno)
        for name in signature.parameters.keys() - given.keys():
            line = definition.parameter_lines.get(name) if definition else None
            self._assigned(variables, _Statement(line or frame.f_code.co_firstlineno, (name,)))
        return self._on_line

    def _on_line(self, frame: FrameType, event: str, _: Any) -> Any:
        if event == "line":
            if time.monotonic() > self._deadline:
                raise _OutOfTime
            if self._running is None and frame.f_lineno in self._spent_lines:
                return self._on_line
        if event == "exception":
            self._running = None
            return self._on_line
        statement = self._statements.get(frame.f_lineno)
        finished = self._running
        # A statement reports each of its lines and each turn of a comprehension, and ends when another one starts.
        if event == "line" and statement is finished and statement is not None and not statement.is_whole_loop:
            return self._on_line
        self.lines_run += 1
        if self._most_lines is not None and self.lines_run > self._most_lines:
            raise _TooLong
        if finished is not None and finished.has_assigned_before(frame.f_lineno, event):
            self._assigned(frame.f_locals, finished)
        self._running = None if frame.f_lineno in self._spent_lines else statement
        self._turns[frame.f_lineno] += 1
        if self._turns[frame.f_lineno] == MOST_TURNS and self._deadline < math.inf:
            self._spent_lines.add(frame.f_lineno)
        if statement and statement.is_return:
            self._last_line = self._line(statement.line)  # a `with` or a `finally` around it runs later
        if event == "return":
            self._last_line = self._last_line or self._line(statement.line if statement else frame.f_lineno)
            for name, (moment, setter) in self._latest.items():
                self._keep(moment, name, setter, frame.f_locals.get(name))
        return self._on_line

    def _assigned(self, variables: dict[str, Any], statement: "_Statement") -> None:
        for name in statement.names:
            if name not in variables:
                continue
            self._time += 1
            self._counts[name] += 1
            if self._change:
                variables[name] = self._change(self._assignment(name, statement, None), variables[name])
            elif self._counts[name] <= MOST_VALUES and self._cells[name] < MOST_CELLS:
                self._keep(self._time, name, statement, variables[name])
            else:
                self._latest[name] = self._time, statement

    def _keep(self, moment: int, name: str, statement: "_Statement", value: Any) -> None:
        self._kept[moment] = self._assignment(name, statement, comparable(value))
        self._cells[name] += cell_count(self._kept[moment].value)

    def _assignment(self, name: str, statement: "_Statement", value: Any) -> Assignment:
        return Assignment(name, self._line(statement.line), value, self._counts[name], statement.loop_body is not None)

    def _line(self, number: int | None) -> Line | None:
        return self.source.line(number) if self.source else None


class _OutOfTime(BaseException):
    """Cuts a call short at the deadline."""


class _TooLong(BaseException):
    """Ends a call that a changed variable has sent into an endless loop."""


@dataclass(frozen=True)
class _Statement:
    line: int
    names: tuple[str, ...]  # that it sets
    is_return: bool = False
    is_whole_loop: bool = False  # a loop and its body on one line
    loop_body: range | None = None  # the lines of a `for`'s body
    parameter_lines: Mapping[str, int] = field(default_factory=dict)  # of a `def`

    def has_assigned_before(self, next_line: int, event: str) -> bool:
        """A `for` sets its variable only when it goes on into its body."""
        return self.loop_body is None or (event == "line" and next_line in self.loop_body)


def _source_of(function: Callable[..., Any], source: Source | None) -> Source | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None or (source is not None and source.name == code.co_filename):
        return source
    try:
        lines, _ = inspect.findsource(code)
    except OSError:
        return None
    return Source(code.co_filename, "".join(lines), "")


@lru_cache(maxsize=8)
def _statements(code: str) -> dict[int, _Statement]:
    """The statement on each line. A compound statement has only the lines of its header."""
    try:
        tree = ast.parse(code)
    except SyntaxError:  # the file has changed since it was imported
        return {}
    statements: dict[int, _Statement] = {}
    for node in ast.walk(tree):  # outer ones first, so that `if a: b = 1` counts as the assignment
        if not isinstance(node, ast.stmt):
            continue
        first, last, body = node.lineno, node.end_lineno or node.lineno, getattr(node, "body", None)
        header_end = max(body[0].lineno - 1, first) if body else last
        statement = _Statement(first, tuple(names_set(node)), isinstance(node, ast.Return))
        if isinstance(node, ast.For | ast.While) and node.body[0].lineno == first:
            statement = replace(statement, is_whole_loop=True)
        elif isinstance(node, ast.For):
            statement = replace(statement, loop_body=range(node.body[0].lineno, (node.body[-1].end_lineno or 0) + 1))
        elif isinstance(node, ast.FunctionDef):
            lines = {part.arg: part.lineno for part in ast.walk(node.args) if isinstance(part, ast.arg)}
            statement = replace(statement, parameter_lines=lines)
            first = min([first, *(decorator.lineno for decorator in node.decorator_list)])
        elif first in statements:  # several statements on one line
            statement = replace(
                statements[first], names=tuple(dict.fromkeys(statements[first].names + statement.names))
            )
        statements.update(dict.fromkeys(range(first, header_end + 1), statement))
    return statements
