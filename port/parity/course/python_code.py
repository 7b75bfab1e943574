"""The Python side of a check: the port, or a user's own translation."""

import ast
import contextlib
import difflib
import functools
import inspect
import operator
import sys
import traceback
import types
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from port import course
from port._base.errors import holding_notices
from port.parity.comparing.blame import blame_python
from port.parity.comparing.closeness import Standard
from port.parity.comparing.divergence import Divergence
from port.parity.comparing.tracing import Assignment, Change, PythonTracer, Trace, trace_python
from port.parity.course.calls import CourseCall, Failure, Implementation, Outcome, Settings, answer_of
from port.parity.course.loading import Edit, load
from port.parity.course.signatures import ARGUMENTS, CALLEES, EIGHT, FUNCTIONS, PARAMS, SIGMOID, Matrices
from port.parity.running.python_loader import UserCodeError, is_empty, running
from port.parity.running.serving import send_progress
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


@dataclass(frozen=True)
class Stops:
    """How a file ended its earlier workers, as by a prompt or an endless loop. That code is not run again."""

    script: str | None = None  # outside the functions
    functions: dict[str, str] = field(default_factory=dict)


class UserPython(Implementation):
    """A user's file, which lives in a worker. Its train_nn is started from R's weights."""

    language = "Python"

    def __init__(self, source: Source, settings: Settings, stops: Stops) -> None:
        super().__init__(settings)
        self._whole_source, self._stops = source, stops
        self.restart()
        self.unavailable = self._loaded.blocked | stops.functions  # why some functions cannot be called
        self.defined = {
            name: names for name, names in _parameters(self._module).items() if name not in self.unavailable
        }
        self._refuse_hidden_functions()
        self._require_functions(source.name, [*self.defined, *stops.functions])
        self.skips_random_params = False
        self.borrowed: set[str] = set()  # the functions that are nnport's own, or that hand their work to it
        self.other_kinds: dict[str, str] = {}  # what each starting parameter is, unless it is a plain array of floats
        self._starts_plain = False
        self._delegates: dict[str, set[types.CodeType]] = {}  # the namesakes whose result each function hands on
        self._have_run: set[str] = set()
        self._returned: dict[str, tuple[Any, Any]] = {}  # each function's last result, and a copy of it

    def restart(self) -> None:
        """Run the file anew, so that what follows inherits no state."""
        self._loaded = load(self._whole_source, self._stops.script)
        self.source, self.script_error = self._loaded.source, self._loaded.script_error
        self._use(self._loaded.module)

    def _use(self, module: types.ModuleType) -> None:
        """A function that the main file lacks may be in a module of the student's that it imports."""
        self._main, self._module = module, types.SimpleNamespace()
        self._helpers = _modules_in(self.source.folder, module)
        for name in FUNCTIONS:
            homes = [module] if hasattr(module, name) else [each for each in self._helpers if hasattr(each, name)]
            if len({id(getattr(home, name)) for home in homes}) == 1:
                setattr(self._module, name, getattr(homes[0], name))

    def draws_other_numbers(self, call: CourseCall) -> bool:
        return call.function == "random_params"

    @contextlib.contextmanager
    def edited(self, edit: Edit) -> Iterator[None]:
        """For a while, the functions are those that `edit` makes of each file's statements."""
        module = self._main
        try:
            with self._loaded.edited(edit) as edited:
                self._use(edited)
                yield
        finally:
            self._use(module)

    @property
    def sources(self) -> list[Source]:
        return self._loaded.sources

    @contextlib.contextmanager
    def starting_from_plain_arrays(self) -> Iterator[None]:
        self._starts_plain = True
        try:
            yield
        finally:
            self._starts_plain = False

    @contextlib.contextmanager
    def with_corrections_off(self, names: list[str]) -> Iterator[None]:
        """For a while, these arguments of backward_prop are False by default."""
        function = inspect.unwrap(_plain_function(self._module.backward_prop))
        before = function.__defaults__, function.__kwdefaults__
        positional = function.__code__.co_varnames[: function.__code__.co_argcount]
        defaults = zip(positional[len(positional) - len(before[0] or ()) :], before[0] or (), strict=True)
        function.__defaults__ = tuple(False if name in names else value for name, value in defaults)
        function.__kwdefaults__ = {name: False if name in names else value for name, value in (before[1] or {}).items()}
        try:
            yield
        finally:
            function.__defaults__, function.__kwdefaults__ = before

    def corrections_on_by_default(self) -> list[str]:
        if self.definition("backward_prop") is None:
            return []
        parameters = inspect.signature(self._module.backward_prop).parameters
        return [name for name in self.settings.corrections if name in parameters and parameters[name].default is True]

    def takes_the_courses_arguments(self, function: str) -> bool:
        call = CourseCall(function, dict.fromkeys(ARGUMENTS[function]), "")
        positional, named = self._prepared(call, call.arguments)
        try:
            inspect.signature(getattr(self._module, function)).bind(*positional, **named)
        except TypeError:
            return False
        except ValueError:  # a ufunc, which has no signature
            pass
        return True

    def source_of(self, function: str) -> Source | None:
        """The main file, or the helper that defines the function."""
        return PythonTracer(self.source, getattr(self._module, function)).source if function in self.defined else None

    def definition(self, function: str) -> ast.FunctionDef | None:
        source, code = self.source_of(function), _code_of(getattr(self._module, function, None))
        if source is None or code is None:
            return None
        nodes = (node for node in ast.walk(ast.parse(source.code)) if isinstance(node, ast.FunctionDef))
        namesakes = [node for node in nodes if node.name == code.co_name and node.lineno >= code.co_firstlineno]
        return min(namesakes, key=lambda node: node.lineno, default=None)

    def definition_line(self, function: str) -> Line | None:
        source, definition = self.source_of(function), self.definition(function)
        return source.line(definition.lineno) if source and definition else None

    def why_absent(self, function: str) -> str:
        """Why the file does not offer a function, with the remedy where one shows."""
        if function in self.unavailable:
            return self.unavailable[function]
        if owner := self._class_with(function):
            return f"it is a method of {owner}. Write it outside the class, without self"
        others = [name for name, value in vars(self._main).items() if inspect.isfunction(value)]
        alike = difflib.get_close_matches(function, set(others) - set(FUNCTIONS), 1, cutoff=0.7)
        return "it is not written in Python" + (f". If {alike[0]} is meant for it, rename that" if alike else "")

    def _class_with(self, function: str) -> str | None:
        nodes = ast.walk(ast.parse(self.source.code))
        classes = (node for node in nodes if isinstance(node, ast.ClassDef))
        return next((node.name for node in classes if function in (getattr(n, "name", "") for n in node.body)), None)

    def _refuse_hidden_functions(self) -> None:
        """For a file that has written the functions, but offers none of them."""
        if not {*self.defined, *self.unavailable}.isdisjoint(EIGHT):
            return
        if owner := next(filter(None, map(self._class_with, EIGHT)), None):
            raise ValueError(
                f"{self.source.name} has the course's functions as methods of the class {owner}. Write them as plain "
                f"functions, without self; or below the class, name each one: `net = {owner}()`, then "
                "`train_nn = net.train_nn`, and so on."
            )
        if any(getattr(node, "name", None) in EIGHT for node in ast.walk(ast.parse(self.source.code))):
            raise ValueError(
                f"{self.source.name} has the course's functions inside another function, or under `if __name__`. "
                "Move them to the top level of the file."
            )

    def _run(self, call: CourseCall, arguments: dict[str, Any], isolated: bool) -> Any:
        given = _copied(arguments, self.settings.exact)
        positional, named = self._prepared(call, given)
        try:
            with (
                self._callees_replaced(call, isolated),
                self._announced(call.function),
                running(self.source),
                self._watching(call.function),
            ):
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

    def answer_with_lines(self, call: CourseCall) -> tuple[Outcome, set[int]]:
        """The answer, and the numbers of the function's own lines that ran."""
        code, numbers = _code_of(getattr(self._module, call.function)), set()

        def note(frame: types.FrameType, *_: Any) -> Any:
            if frame.f_code is not code:
                return None
            numbers.add(frame.f_lineno)
            return note

        debugger = sys.gettrace()
        sys.settrace(note)
        try:
            return self.answer(call), numbers
        finally:
            sys.settrace(debugger)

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
        """A correction that train_nn cannot hand on is left at its default, which is what training will use."""
        corrections = self.settings.corrections
        if "train_nn" in self.defined:
            corrections = self._options("train_nn", corrections)
        return self._bound(call.function, arguments, {"seed": self.settings.seed, **corrections})

    @contextlib.contextmanager
    def _announced(self, function: str) -> Iterator[None]:
        """Tell the caller of a first call or a training, so that it knows what to leave out if that ends the worker."""
        if function in self._have_run and function != "train_nn":
            yield
            return
        send_progress(function)
        try:
            yield
        finally:
            send_progress(None)

    @contextlib.contextmanager
    def _watching(self, function: str) -> Iterator[None]:
        """Follow a function's first call into other functions of its name: the port's, or a method that it wraps."""
        if function in self._delegates:
            yield
            return
        results: dict[types.CodeType, Any] = {}

        def note(frame: types.FrameType, event: str, result: Any) -> None:
            if frame.f_globals is vars(course) and frame.f_code.co_name == function:
                self.borrowed.add(function)
            if event == "return" and frame.f_code.co_name in (function, "<lambda>"):
                results[frame.f_code] = _copied(result, False)

        profiler = sys.getprofile()
        sys.setprofile(note)
        try:
            yield
        finally:
            sys.setprofile(profiler)
            own = results.get(_code_of(getattr(self._module, function)))
            handed_on = {code for code, result in results.items() if _equal(own, result)}
            self._delegates[function] = set() if own is None else handed_on

    @contextlib.contextmanager
    def _callees_replaced(self, call: CourseCall, isolated: bool) -> Iterator[None]:
        """Put other functions wherever the called function may look them up: in a module, or in a class."""
        with contextlib.ExitStack() as stack:
            if isolated:
                for name in CALLEES.get(call.function, ()):
                    for home in self._homes(name, call.function):
                        right = self._right_function(name)
                        stack.enter_context(_set(home, name, staticmethod(right) if isinstance(home, type) else right))
            elif call.start is not None and "random_params" in self.defined:
                self.skips_random_params = True
                for home in self._homes("random_params", call.function):
                    own = vars(home)["random_params"]
                    is_marked = isinstance(own, staticmethod | classmethod)
                    drawing = self._drawing(own.__func__ if is_marked else own, call.start)
                    stack.enter_context(_set(home, "random_params", type(own)(drawing) if is_marked else drawing))
            yield

    def _homes(self, name: str, caller: str) -> list[Any]:
        """The modules and classes that hold the file's function of this name, or else the caller's module."""
        modules = [self._main, *self._helpers]
        if name not in self.defined:
            names = getattr(inspect.unwrap(getattr(self._module, caller)), "__globals__", None)
            return [module for module in modules if vars(module) is names]
        function = _plain_function(getattr(self._module, name))
        module_names = {module.__name__ for module in modules}
        values = [value for module in modules for value in vars(module).values()]
        classes = {value for value in values if isinstance(value, type) and value.__module__ in module_names}
        held = {home: vars(home)[name] for home in (*modules, *classes) if name in vars(home)}
        delegates = self._delegates.get(name, ())
        return [home for home, own in held.items() if _plain_function(own) is function or _code_of(own) in delegates]

    def _right_function(self, name: str) -> Callable[..., Any]:
        """The port's function without its corrections, which takes what the file's function of that name takes."""
        right, count = getattr(course, name), len(ARGUMENTS[name])
        parameters = [*self.defined.get(name, ARGUMENTS[name])][:count]
        seeded = {"seed": self.settings.seed} if name == "random_params" else {}

        def call_right(*args: Any, **kwargs: Any) -> Any:
            arguments = [*args[:count], *(kwargs[parameter] for parameter in parameters[len(args) :])]
            return _copied(right(*arguments, **seeded), self.settings.exact)

        return call_right

    def _drawing(self, random_params: Callable[..., Any], start: Matrices) -> Callable[..., Any]:
        """The file's random_params, with R's numbers in the place of its own, in values of the same kind."""

        def draw_as_r(*args: Any, **kwargs: Any) -> Any:
            self.skips_random_params = False
            drawn = random_params(*args, **kwargs)
            if not isinstance(drawn, dict):
                return drawn
            for key in PARAMS:
                own: Any = drawn.get(key)
                if kind := _other_kind(own):
                    self.other_kinds[key] = kind
                if np.shape(own) in (start[key].shape, (start[key].size,)):
                    own = np.array(own, np.float64) if self._starts_plain else own
                    drawn = drawn | {key: _refilled(own, start[key].reshape(np.shape(own)), self.settings.exact)}
            return drawn

        return draw_as_r


@contextlib.contextmanager
def _set(home: Any, name: str, value: Any) -> Iterator[None]:
    """For a while, a module or a class has this attribute."""
    before = {key: own for key, own in vars(home).items() if key == name}
    setattr(home, name, value)
    try:
        yield
    finally:
        delattr(home, name)
        for key, own in before.items():
            setattr(home, key, own)


def _modules_in(folder: Path, main: types.ModuleType) -> list[types.ModuleType]:
    """The modules that were imported from beside the main file, or from a package there."""
    modules = []
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is types.ModuleType else None
        top = name.partition(".")[0]
        if file and module is not main and top != "port" and file.startswith(str(folder / top)):
            modules.append(module)
    return modules


def _plain_function(function: Any) -> Any:
    """The function in a method."""
    return getattr(function, "__func__", function)


def _code_of(function: Any) -> Any:
    return getattr(inspect.unwrap(_plain_function(function)), "__code__", None)


def _other_kind(value: Any) -> str | None:
    """What a starting parameter is, unless it is a plain array of floats."""
    if type(value) not in (np.ndarray, RArray):
        return f"a {type(value).__name__}"
    if value.dtype != np.float64:
        return "whole numbers" if value.dtype.kind in "biu" else f"{value.dtype} numbers"
    return None if value.flags.writeable else "a read-only array"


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
