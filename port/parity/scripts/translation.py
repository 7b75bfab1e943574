"""The Python side of `verify`, in a worker: make each of R's calls again, and give each function a verdict."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from port.errors import counted, listing
from port.parity.blame import blame_python
from port.parity.differences import first_difference, opaque_part
from port.parity.divergence import AGREES, DIFFERS, NOT_CHECKED, Divergence, loose_name, python_name
from port.parity.python_module import load_module, running
from port.parity.r_calls import attempt
from port.parity.scripts.arguments import Binder
from port.parity.scripts.r_script import Call, RFunction
from port.parity.scripts.report import FunctionResult
from port.parity.sources import Source
from port.parity.tracing import Trace
from port.parity.values import comparable
from port.r.rds import NoPythonForm, to_python, unserialize

_SCALAR_AS_VECTOR = re.compile(
    r"^\w+Error: .*'(int|float|bool)' (object has no attribute '(?P<attribute>\w+)'"
    r"|object is not (subscr|iter)|has no len)"
)
_ANNOTATE = "R's vector of length one arrives as a scalar. If an argument is a vector, annotate it as np.ndarray."


@dataclass(frozen=True)
class _Replay:
    """What came of making a function's calls again, up to the first that differs."""

    agreeing: int
    reasons: list[str]  # for each call that could not be compared
    failing: int | None  # its position among the kept calls
    changes_arguments: bool
    errors: int  # among the agreeing calls
    has_raised: bool = False  # on the failing call


class Translation:
    """A Python file that has been run, with `names` pairing any R functions whose twins have other names."""

    def __init__(self, source: Source, names: Mapping[str, str], rtol: float, atol: float) -> None:
        self._source, self._names, self._rtol, self._atol = source, names, rtol, atol
        if source.is_document:
            os.chdir(source.folder)
        self._variables = vars(load_module(source))
        self._failures: dict[str, tuple[RFunction, Call, Binder]] = {}
        absent = [name for name in names.values() if not callable(self._variables.get(name))]
        if absent:
            raise ValueError(f"{source.name} has no function {listing(absent)}. Correct the name in --map.")

    def check(self, r_function: RFunction) -> tuple[FunctionResult, int | None]:
        """A function's verdict, and the position of its first call that differs."""
        twin = self._twin(r_function.name)
        result = FunctionResult(r_function.name, twin, NOT_CHECKED, r_function.call_count)
        if twin is None:
            return replace(result, reason=self._no_twin(r_function.name)), None
        if not r_function.calls:
            redefined = " after its last definition" if r_function.earlier_calls else ""
            return replace(result, reason=f"never called{redefined}"), None
        function = self._variables[twin]
        binder, replay = self._furthest_replay(r_function, function)
        result = replace(result, compared=replay.agreeing, notes=tuple(_notes(r_function, replay)))
        if replay.failing is None:
            if replay.agreeing:
                return replace(result, verdict=AGREES), None
            return replace(result, reason=replay.reasons[0], notes=()), None
        shared = self._variables_that_explain(r_function, function, binder)
        if shared:
            reason = f"it reads the script's {listing(shared)}, which changes between calls: pass that as an argument"
            return replace(result, compared=0, reason=reason), None
        self._failures[r_function.name] = r_function, r_function.calls[replay.failing], binder
        return replace(result, verdict=DIFFERS, compared=replay.agreeing + 1), replay.failing

    def explain(self, name: str, r_trace: Trace | None) -> Divergence:
        """Where the call that `check` found to differ parts from R's trace of it."""
        r_function, call, binder = self._failures[name]
        function = self._variables[self._twin(name) or name]
        with running(self._source):
            arguments = binder.arguments(call)
            expected = call.answer.completing(r_trace)
            divergence = blame_python(
                name, expected, self._source, function, arguments, rtol=self._rtol, atol=self._atol
            )
        if divergence.hint is None and _wanted_an_array(divergence.yours.value):
            divergence = replace(divergence, hint=_ANNOTATE)
        return replace(divergence, call=f"call {call.number:,} of {r_function.call_count:,}")

    def _twin(self, r_name: str) -> str | None:
        plain = python_name(r_name)
        names = [self._names[r_name]] if r_name in self._names else [plain, plain + "_"]
        return next((name for name in names if callable(self._variables.get(name))), None)

    def _no_twin(self, r_name: str) -> str:
        functions = (name for name, value in self._variables.items() if callable(value))
        alike = next((name for name in functions if loose_name(name) == loose_name(r_name)), None)
        return "no twin in Python" + (f": try --map {r_name}={alike}" if alike else "")

    def _furthest_replay(self, r_function: RFunction, function: Callable[..., Any]) -> tuple[Binder, _Replay]:
        """R has no scalars, so a function that fails on one is tried again with vectors of length one."""
        binder = Binder(r_function, function)
        replay = self._replay(r_function, function, binder)
        if replay.has_raised:
            vector_binder = Binder(r_function, function, keep_vectors=True)
            second = self._replay(r_function, function, vector_binder)
            if not second.has_raised or second.agreeing > replay.agreeing:
                return vector_binder, second
        return binder, replay

    def _replay(
        self,
        r_function: RFunction,
        function: Callable[..., Any],
        binder: Binder,
        before: Callable[[Call], object] | None = None,
    ) -> _Replay:
        has_value = any(call.answer.error is not None or call.answer.value is not None for call in r_function.calls)
        agreeing, errors, reasons, changes_arguments = 0, 0, [], False
        with running(self._source):
            for position, call in enumerate(r_function.calls):
                try:
                    arguments = binder.arguments(call)
                except ValueError as error:
                    reasons.append(str(error).rstrip("."))
                    continue
                if before:
                    before(call)
                as_given = comparable(arguments[0]) if position == 0 else None
                outcome = attempt(function, arguments, call.answer, self._rtol, self._atol)
                if position == 0:
                    changes_arguments = first_difference(as_given, arguments[0]) is not None
                opaque = opaque_part(call.answer.value)
                has_returned = not outcome.has_failed and call.answer.error is None
                if outcome.result is None:
                    is_for_effect = not has_value or r_function.ends_in_effect
                else:  # a value is a difference from a NULL that R returns on purpose
                    is_for_effect = not has_value and not r_function.returns_null
                if has_returned and is_for_effect:
                    reasons.append("it returns nothing, and what it prints, draws or writes is not compared")
                elif not outcome.agrees:
                    return _Replay(agreeing, reasons, position, changes_arguments, errors, outcome.has_failed)
                elif opaque:
                    reasons.append(f"its result has no Python form: it holds {opaque.description}")
                else:
                    agreeing += 1
                    errors += outcome.has_failed
        return _Replay(agreeing, reasons, None, changes_arguments, errors)

    def _variables_that_explain(self, r_function: RFunction, function: Callable[..., Any], binder: Binder) -> list[str]:
        """The script's changing variables, if the function agrees once Python's globals have R's values."""
        shared: dict[str, None] = {}

        def share(call: Call) -> None:
            for name, value in unserialize(call.variables).items() if call.variables else ():
                try:
                    self._variables[python_name(name)] = to_python(value, argument=True)
                except NoPythonForm:
                    continue
                shared[name] = None

        if not any(call.variables for call in r_function.calls):
            return []
        saved = dict(self._variables)
        replay = self._replay(r_function, function, binder, share)
        for name in map(python_name, shared):
            self._variables.pop(name, None)
        self._variables.update(saved)
        return list(shared) if replay.failing is None else []


def _wanted_an_array(error: str) -> bool:
    """Whether an error says that a scalar lacks something that an array has."""
    match = _SCALAR_AS_VECTOR.search(error)
    return match is not None and (match["attribute"] is None or hasattr(np.ndarray, match["attribute"]))


def _notes(r_function: RFunction, replay: _Replay) -> Iterable[str]:
    if replay.reasons:
        yield f"{counted(len(replay.reasons), 'call')} could not be compared: {replay.reasons[0]}"
    if replay.errors:
        yield f"{counted(replay.errors, 'call')} ended in an error on both sides"
    if r_function.earlier_calls:
        yield f"{counted(r_function.earlier_calls, 'call')} to an earlier definition could not be compared"
    if replay.changes_arguments:
        yield "the Python changes an argument in place, which R never does to its caller's values"
