"""The Python side of a check: the port, or a user's own translation."""

import ast
import contextlib
import functools
import inspect
import operator
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from types import FrameType
from typing import Any

import numpy as np

from port import course
from port._base.errors import holding_notices
from port.parity.comparing.blame import blame_python
from port.parity.comparing.closeness import Standard
from port.parity.comparing.divergence import Divergence
from port.parity.comparing.tracing import Assignment, Change, PythonTracer, Trace, trace_python
from port.parity.course.calls import CourseCall, Failure, Implementation, Outcome, Settings, answer_of
from port.parity.course.signatures import ARGUMENTS, CALLEES, FUNCTIONS, PARAMS, SIGMOID, Matrices
from port.parity.running.python_loader import (
    UserCodeError,
    is_empty,
    load_definitions,
    load_module,
    needed_statements,
    running,
)
from port.parity.running.sources import Line, Source
from port.r.arithmetic import RArray


class Port(Implementation):
    """nnport's own functions. They draw R's starting weights themselves, and run in the caller's process."""

    language = "Python"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.defined = _parameters(course)

    def _run(self, call: CourseCall, arguments: dict[str, Any], isolated: bool) -> Any:
        positional, named = self._prepared(call, arguments, isolated)
        try:
            with holding_notices():
                return getattr(course, call.function)(*positional, **named)
        except ValueError as error:
            return Failure.of_error(str(error).rstrip("."), None)

    def trace(self, call: CourseCall) -> Trace:
        """The variables that the function sets, when it is called in isolation."""
        arguments = self._prepared(call, call.arguments, isolated=call.function in CALLEES)
        with holding_notices():
            trace = trace_python(None, getattr(course, call.function), *arguments)
        steps = [replace(step, line=_in_the_port(step.line)) for step in trace.assignments]
        return replace(trace, assignments=steps, last_line=_in_the_port(trace.last_line))

    def _prepared(self, call: CourseCall, arguments: dict[str, Any], isolated: bool) -> tuple[list[Any], Any]:
        offered = {"seed": self.settings.seed, "verbose": False, **({} if isolated else self.settings.corrections)}
        return self._bound(call.function, _copied(arguments, True) if self.settings.exact else arguments, offered)


class UserPython(Implementation):
    """A user's file, which lives in a worker. Its train_nn is started from R's weights."""

    language = "Python"

    def __init__(self, source: Source, settings: Settings) -> None:
        super().__init__(settings)
        self.source = source
        self.restart()
        self.defined = _parameters(self._module)
        self._require_functions(source.name, self.defined)
        self.skips_random_params = False
        self.borrowed: set[str] = set()  # the functions that are nnport's own, or that hand their work to it
        self.other_kinds: dict[str, str] = {}  # the type of each starting parameter that is not a plain array
        self._have_run: set[str] = set()
        self._returned: dict[str, tuple[Any, Any]] = {}  # each function's last result, and a copy of it

    def restart(self) -> None:
        """Run the file anew, so that what follows inherits no state."""
        self._module, self.script_error = load_definitions(self.source, FUNCTIONS)

    def draws_other_numbers(self, call: CourseCall) -> bool:
        return call.function == "random_params"

    @contextlib.contextmanager
    def edited(self, edit: Callable[[list[ast.stmt]], list[ast.stmt]]) -> Iterator[None]:
        """For a while, the functions are those that `edit` makes of the file's statements."""
        module = self._module
        self._module = load_module(self.source, lambda statements: needed_statements(edit(statements), FUNCTIONS))
        try:
            yield
        finally:
            self._module = module

    def _run(self, call: CourseCall, arguments: dict[str, Any], isolated: bool) -> Any:
        given = _copied(arguments, self.settings.exact)
        positional, named = self._prepared(call, given)
        try:
            with self._callees_replaced(call, isolated), running(self.source), self._noting_borrowed(call.function):
                result = getattr(self._module, call.function)(*positional, **named)
        except UserCodeError as error:
            if call.function not in self._have_run and _is_stub(call.function, error.__cause__):
                self.stubs.add(call.function)
            return Failure.of_error(error.cause.rstrip("."), error.line)
        self._have_run.add(call.function)
        # An empty sigmoid_activation counts as wrong, since a check can pass with that function not checked.
        if result is None and call.function != SIGMOID and is_empty(self.source, getattr(self._module, call.function)):
            self.stubs.add(call.function)
        for name in arguments:
            is_updated_in_place = (call.function, name) == ("update_params", "params") and _equal(given[name], result)
            if not is_updated_in_place and not _equal(arguments[name], given[name]):
                problem = f"changed its argument {name} in place, which R never does. Work on a copy"
                return Failure(problem, name, f"{name} is changed", f"{name} is as it was")
        earlier, as_it_was = self._returned.get(call.function, (None, None))
        self._returned[call.function] = result, _copied(result, False)
        if not _equal(as_it_was, earlier):
            return Failure("changes what an earlier call returned, which R never does. Return new values")
        return _copied(result, False)

    def trace(self, call: CourseCall) -> Trace:
        """The variables that the function sets, when it is called in isolation."""
        return self._trace(call, self._given(call), None)

    def blame(self, call: CourseCall, expected: Trace, standard: Standard) -> Divergence:
        """The first variable that parts from R's, and whose difference matters."""
        function, arguments = getattr(self._module, call.function), self._prepared(call, self._given(call))
        with self._callees_replaced(call, isolated=True), running(self.source):
            return blame_python(call.function, expected, self.source, function, arguments, standard)

    def answer_with(self, call: CourseCall, assignment: Assignment, numbers: np.ndarray) -> Outcome:
        """The answer in isolation, had that assignment given these numbers."""
        function, results = getattr(self._module, call.function), [None]

        @functools.wraps(function)
        def keep_result(*args: Any, **kwargs: Any) -> None:
            results.append(function(*args, **kwargs))

        def change(step: Assignment, value: Any) -> Any:
            if step.name != assignment.name:
                return value
            return int(numbers) if isinstance(value, int) else numbers.reshape(np.shape(value)).copy()

        with self._callees_replaced(call, isolated=True), running(self.source):
            PythonTracer(self.source, keep_result).trace(*self._prepared(call, self._given(call)), change)
        return answer_of(call.function, results[-1])

    def line_that_changes_arguments(self, call: CourseCall) -> Line | None:
        arguments, given, lines = self._given(call), self._given(call), []

        def note(step: Assignment, value: Any) -> Any:
            if not _equal(arguments, given):
                lines.append(step.line)
            return value

        self._trace(call, given, note)
        return lines[0] if lines else None

    def _given(self, call: CourseCall) -> Any:
        return _copied(self._arguments(call.arguments), self.settings.exact)

    def _trace(self, call: CourseCall, given: dict[str, Any], change: Change | None) -> Trace:
        function, arguments = getattr(self._module, call.function), self._prepared(call, given)
        with self._callees_replaced(call, isolated=True), running(self.source):
            return PythonTracer(self.source, function).trace(*arguments, change)

    def _prepared(self, call: CourseCall, arguments: dict[str, Any]) -> tuple[list[Any], Any]:
        return self._bound(call.function, arguments, {"seed": self.settings.seed, **self.settings.corrections})

    @contextlib.contextmanager
    def _noting_borrowed(self, function: str) -> Iterator[None]:
        """See whether a function's first call reaches the port's function of that name, by whatever route."""

        def note(frame: FrameType, *_: Any) -> None:
            if frame.f_globals is vars(course) and frame.f_code.co_name == function:
                self.borrowed.add(function)

        profiler = sys.getprofile()
        sys.setprofile(profiler if function in self._have_run else note)
        try:
            yield
        finally:
            sys.setprofile(profiler)

    @contextlib.contextmanager
    def _callees_replaced(self, call: CourseCall, isolated: bool) -> Iterator[None]:
        """Put other functions under the names that the called function looks up."""
        replacements = {}
        if isolated:
            replacements = {name: self._right_function(name) for name in CALLEES.get(call.function, ())}
        elif call.start is not None and "random_params" in self.defined:
            replacements = {"random_params": self._drawing(call.start)}
        if not replacements:
            yield
            return
        names = getattr(inspect.unwrap(getattr(self._module, call.function)), "__globals__", vars(self._module))
        before = {name: names[name] for name in replacements if name in names}
        names.update(replacements)
        try:
            yield
        finally:
            for name in replacements:
                del names[name]
            names.update(before)

    def _right_function(self, name: str) -> Callable[..., Any]:
        """The port's function without its corrections, which takes what the file's function of that name takes."""
        right, count = getattr(course, name), len(ARGUMENTS[name])
        parameters = [*self.defined.get(name, ARGUMENTS[name])][:count]
        seeded = {"seed": self.settings.seed} if name == "random_params" else {}

        def call_right(*args: Any, **kwargs: Any) -> Any:
            arguments = [*args[:count], *(kwargs[parameter] for parameter in parameters[len(args) :])]
            return _copied(right(*arguments, **seeded), self.settings.exact)

        return call_right

    def _drawing(self, start: Matrices) -> Callable[..., Any]:
        """The file's random_params, with R's numbers in the place of its own, in values of the same kind."""
        random_params = self._module.random_params
        self.skips_random_params = True

        def draw_as_r(*args: Any, **kwargs: Any) -> Any:
            self.skips_random_params = False
            drawn = random_params(*args, **kwargs)
            if not isinstance(drawn, dict):
                return drawn
            for key in PARAMS:
                own: Any = drawn.get(key)
                if np.shape(own) in (start[key].shape, (start[key].size,)):
                    drawn = drawn | {key: _refilled(own, start[key].reshape(np.shape(own)), self.settings.exact)}
                if type(own) not in (np.ndarray, RArray):
                    self.other_kinds[key] = type(own).__name__
            return drawn

        return draw_as_r


def _in_the_port(line: Line | None) -> Line | None:
    """The line without the folder in which nnport is installed."""
    return None if line is None else replace(line, file="port/course.py")


def _is_stub(function: str, error: BaseException | None) -> bool:
    return isinstance(error, NotImplementedError) and traceback.extract_tb(error.__traceback__)[-1].name == function


def _parameters(module: Any) -> dict[str, list[str]]:
    functions = {name: getattr(module, name, None) for name in FUNCTIONS}
    return {name: _parameter_names(function) for name, function in functions.items() if callable(function)}


def _parameter_names(function: Callable[..., Any]) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except ValueError:  # a ufunc, such as SciPy's expit
        return []


def _refilled(own: Any, numbers: np.ndarray, exact: bool) -> Any:
    """These numbers in a value like `own`: an array of its class and dtype, nested lists, a DataFrame and so on."""
    if isinstance(own, list | tuple):
        return type(own)(_refilled(part, row, exact) for part, row in zip(own, numbers, strict=True))
    if not isinstance(own, np.ndarray):
        return own * 0 + numbers if np.ndim(own) else type(own)(numbers)
    refilled = own.copy(order="C")
    refilled[...] = numbers
    refilled.flags.writeable = own.flags.writeable
    return _copied(refilled, True) if exact else refilled


def _copied(value: Any, exact: bool) -> Any:
    """A copy of nested arrays, of the same class and memory order. With `exact`, arithmetic on plain ones is R's."""
    if isinstance(value, Mapping):
        return {key: _copied(item, exact) for key, item in value.items()}
    if type(value) is list:
        return value.copy()
    if type(value) in (np.ndarray, RArray):
        return np.array(value).view(RArray) if exact else np.array(value)
    return value.copy(order="K") if isinstance(value, np.ndarray) else value


def _equal(before: Any, after: Any) -> bool:
    if isinstance(before, Mapping):
        return (
            isinstance(after, Mapping)
            and before.keys() == after.keys()
            and all(_equal(item, after[key]) for key, item in before.items())
        )
    if isinstance(before, np.ndarray):
        return isinstance(after, np.ndarray) and before.shape == after.shape and before.tobytes() == after.tobytes()
    if type(before) is list:
        return type(after) is list and len(before) == len(after) and all(map(operator.is_, before, after))
    return before is after
