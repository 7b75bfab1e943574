"""The check of a script's functions: make each of R's calls again, and give each function a verdict."""

import heapq
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from port._base.errors import counted, listing
from port.parity.comparing.differences import first_difference, opaque_part
from port.parity.comparing.divergence import Divergence
from port.parity.comparing.names import python_name
from port.parity.comparing.tracing import Trace
from port.parity.comparing.values import comparable
from port.parity.running.python_loader import running
from port.parity.running.sources import Source
from port.parity.running.worker import send_progress
from port.parity.scripts.arguments import Binder
from port.parity.scripts.calls import Call, RFunction, Values
from port.parity.scripts.finding import Objects, twin_method, twins_by_name
from port.parity.scripts.options import Options
from port.parity.scripts.python_package import Definitions
from port.parity.scripts.report import FunctionResult
from port.parity.twins import RETURNS_NOTHING, Answer, Attempt, Twin
from port.parity.verdicts import AGREES, DIFFERS, NOT_CHECKED
from port.r.rds import NoPythonForm, UndecodableText, to_python

_SCALAR_AS_VECTOR = re.compile(
    r"^\w+Error: .*'(int|float|bool)' (object has no attribute '(?P<attribute>\w+)'"
    r"|object is not (subscr|iter)|has no len)"
)
# A script calls its own function in its own way, which its results then check.
_OTHER_ARGUMENTS = re.compile(r"(Type|Attribute|Key)Error")
_ANNOTATE = "R's vector of length one arrives as a scalar. If an argument is a vector, annotate it as np.ndarray."
_PLAIN_RESULTS = (np.ndarray, np.generic, int, float, str, list, tuple)
_CALLS_BETWEEN_REPORTS = 100
_MOST_BYTES_KEPT = 1_000_000  # of a result that is looked at again after the next call


@dataclass
class _Replay:
    """What came of making a function's calls again, up to the first that differs."""

    r_function: RFunction
    twin: Twin
    binder: Binder
    has_value: bool  # in any call, on R's side
    agreeing: int = 0
    errors: int = 0  # among the agreeing calls
    largest_error: float = 0.0
    remarks: tuple[str, ...] = ()  # of the first call that has any
    unchecked: list[tuple[Call, str]] = field(default_factory=list)  # each with the reason
    failure: tuple[int, Attempt] | None = None  # with its position among the kept calls
    has_borrowed: bool = False
    changes_arguments: bool = False
    has_raised: bool = False  # on the failing call, or with a TypeError that may agree with R's error by chance
    last_result: tuple[Answer, object] | None = None


class Translation:
    """The functions that a Python file or package has defined."""

    def __init__(
        self, source: Source, defined: Definitions, r_names: list[str], values: Values, options: Options
    ) -> None:
        self._source, self._variables, self._values, self._options = source, defined.variables, values, options
        self._failures: dict[str, _Replay] = {}
        self._is_in_a_script = defined.variables.get("__name__") == "__main__"
        self._twins = twins_by_name(r_names, defined, options, source.name)
        self._objects = Objects()

    def check(self, r_functions: list[RFunction]) -> list[tuple[FunctionResult, int | None]]:
        """Each function's verdict, and the position of its first call that differs."""
        replays = {each.name: self._new_replay(each) for each in r_functions if each.name in self._twins}
        self._replay(replays.values())
        for each in r_functions:  # now that the constructors have run
            if each.name not in self._twins and (method := twin_method(each, self._objects, self._values)):
                self._twins[each.name] = method
                replays[each.name] = self._new_replay(each)
                self._replay([replays[each.name]])
        return [self._verdict(each, replays.get(each.name)) for each in r_functions]

    def _verdict(self, r_function: RFunction, replay: _Replay | None) -> tuple[FunctionResult, int | None]:
        twin_name, calls = self._twins.get(r_function.name, (None,))[0], r_function.calls
        is_result = r_function.unseen is not None or any(call.caller is None for call in calls)
        left_out = 0 if self._options.sample else r_function.call_count - len(calls)
        # A call that was left out may be one that differs, or one that the script made from outside.
        is_required = is_result or bool(left_out and (twin_name or r_function.is_named_outside))
        if r_function.export:  # a method that only the package's own generic calls is a step towards that
            is_required = r_function.export == "function" or (
                r_function.export == "method" and (is_result or not calls)
            )
        result = FunctionResult(r_function.name, twin_name, NOT_CHECKED, r_function.call_count, is_result=is_required)
        if not calls:
            redefined = " after its last definition" if r_function.earlier_calls else ""
            return replace(result, reason=r_function.unseen or f"never called{redefined}"), None
        if replay is None:
            return replace(result, reason="no twin in Python"), None

        replay = self._furthest(replay)
        if replay.failure is None:
            reason = _what_is_left(r_function, replay, left_out)
            result = replace(result, verdict=NOT_CHECKED if reason else AGREES, reason=reason)
        elif self._is_in_a_script and not replay.agreeing and _OTHER_ARGUMENTS.match(replay.failure[1].error or ""):
            return replace(result, reason=f"it does not take R's arguments ({replay.failure[1].error})"), None
        elif shared := self._variables_that_explain(replay):
            reason = f"it reads the script's {listing(shared)}, which changes between calls: pass that as an argument"
            return replace(result, reason=reason), None
        else:
            self._failures[r_function.name] = replay
            result = replace(result, verdict=DIFFERS)
        compared = replay.agreeing + (replay.failure is not None)
        # Results that differ in kind, or from an exact zero, have no relative error.
        largest_error = replay.largest_error if result.verdict == AGREES else replay.largest_error or None
        notes = tuple(_notes(r_function, replay, result.reason))
        result = replace(
            result, compared=compared, largest_error=largest_error, notes=notes, has_borrowed=replay.has_borrowed
        )
        return result, replay.failure[0] if replay.failure else None

    def explain(self, name: str, r_trace: Trace | None) -> Divergence:
        """Where the call that `check` found to differ parts from R's trace of it."""
        replay = self._failures.pop(name)
        r_function = replay.r_function
        assert replay.failure is not None
        call, attempt = r_function.calls[replay.failure[0]], replay.failure[1]
        answer = call.answer(self._values)
        with running(self._source):
            arguments = partial(replay.binder.arguments, call, answer)
            divergence = replay.twin.blame(name, arguments, answer, attempt, r_trace)
        if divergence.hint is None and _wanted_an_array(attempt.error or ""):
            divergence = replace(divergence, hint=_ANNOTATE)
        return replace(divergence, call=f"call {call.number:,} of {r_function.call_count:,}")

    def _new_replay(self, r_function: RFunction, **forms: bool) -> _Replay:
        function, standard = (
            self._twins[r_function.name][1],
            self._options.standard_for(r_function.name),
        )
        binder = Binder(r_function, self._values, function, self._objects, **forms)
        twin = Twin(
            function, standard, positions=tuple(map(binder.python_parameter, standard.positions)), source=self._source
        )
        has_value = any(
            call.error is not None or (call.result is not None and not self._values[call.result].is_null)
            for call in r_function.calls
        )
        rule, results = (
            self._options.rule(r_function.name),
            (call.result for call in r_function.calls if call.result is not None),
        )
        if (rule.only or rule.positions) and (first := next(results, None)) is not None:
            rule.refuse_unknown_parts(r_function.name, comparable(self._values[first]), r_function.parameters)
        return _Replay(r_function, twin, binder, has_value)

    def _furthest(self, replay: _Replay) -> _Replay:
        """R has neither scalars nor Series, so a function that fails on its arguments is tried with other forms."""
        error = (replay.failure and replay.failure[1].error) or ""
        lacks_pandas = "ndarray' object has no attribute" in error and "pandas" in sys.modules
        if replay.has_raised:
            second = self._new_replay(replay.r_function, keep_vectors=True, as_series=lacks_pandas)
            if second.binder.keeps_any_vector:
                self._replay([second])
                if not second.has_raised or second.agreeing > replay.agreeing:
                    return second
        return replay

    def _replay(self, replays: Iterable[_Replay], before: Callable[[Call], object] | None = None) -> None:
        """Make the calls in R's order, since one twin may change what another reads."""
        queues = [[(replay, *each) for each in enumerate(replay.r_function.calls)] for replay in replays]
        for count, (replay, position, call) in enumerate(heapq.merge(*queues, key=lambda it: it[2].result or 0), 1):
            if replay.failure is None:
                if before:
                    before(call)
                self._make(replay, position, call)
            if count % _CALLS_BETWEEN_REPORTS == 0:
                send_progress(_CALLS_BETWEEN_REPORTS)

    def _make(self, replay: _Replay, position: int, call: Call) -> None:
        r_function = replay.r_function
        attempt = self._attempt(replay.twin, call, replay, is_first=position == 0)
        if attempt.error is None and call.error is None and attempt.verdict != NOT_CHECKED:
            if attempt.result is None:
                is_for_effect = not replay.has_value or r_function.ends_in_effect
            else:  # a value is a difference from a NULL that R returns on purpose
                is_for_effect = not replay.has_value and not r_function.returns_null
            if is_for_effect:
                attempt = Attempt(NOT_CHECKED, RETURNS_NOTHING)
        replay.largest_error = max(replay.largest_error, attempt.largest_error)
        replay.has_borrowed |= attempt.has_borrowed
        replay.remarks = replay.remarks or attempt.remarks
        if attempt.error and (attempt.verdict == DIFFERS or attempt.is_type_error):
            replay.has_raised = True
        if attempt.verdict == DIFFERS:
            replay.failure = position, attempt
        elif attempt.reason:
            replay.unchecked.append((call, attempt.reason))
        else:
            replay.agreeing += 1
            if call.result is not None and not isinstance(attempt.result, _PLAIN_RESULTS):
                self._objects.add(self._values[call.result], attempt.result)
            replay.errors += attempt.error is not None

    def _attempt(self, twin: Twin, call: Call, replay: _Replay, *, is_first: bool) -> Attempt:
        answer = call.answer(self._values)
        try:
            ready = [replay.binder.arguments(call, answer)]
            answer.value  # noqa: B018 - so that text which cannot be read is not taken for a fault of the Python
        except UndecodableText:
            raise
        except ValueError as error:
            return Attempt(NOT_CHECKED, str(error).rstrip("."))
        again = partial(replay.binder.arguments, call, answer)
        given = ready[0][0] if is_first else None
        with running(self._source):
            attempt = twin.attempt(lambda: ready.pop() if ready else again(), answer)
        if given:
            replay.changes_arguments = any(map(first_difference, again()[0], given))
        if self._spoils_last_result(replay, answer, attempt):
            return Attempt(NOT_CHECKED, "a later call changes what an earlier one returned: return a new object")
        unused = [name or "..." for name, value in (*call.named, *call.dots) if value is None]
        if unused and _may_come_from_a_stand_in(attempt):
            return Attempt(NOT_CHECKED, f"R never evaluated the argument {unused[0]}, so Python could not be given it")
        return attempt

    def _spoils_last_result(self, replay: _Replay, answer: Answer, attempt: Attempt) -> bool:
        """R's results stay as they were returned. Python's need not, as when a function fills one list each time."""
        last, replay.last_result = replay.last_result, None
        if attempt.verdict != AGREES or answer.result is None:
            return False
        if len(answer.result) < _MOST_BYTES_KEPT and not np.isscalar(attempt.result):
            replay.last_result = answer, attempt.result
        return last is not None and first_difference(last[0].value, last[1], attempt.standard) is not None

    def _variables_that_explain(self, failed: _Replay) -> list[str]:
        """The script's changing variables, if the function agrees once Python's globals have R's values.

        That excuses nothing where Python's own value is one that R's never had.
        """
        r_function = failed.r_function
        states = {call.variables for call in r_function.calls} | {r_function.final_variables}
        histories: dict[str, list[object]] = {}
        for state in sorted(state for state in states if state is not None):
            for name, value in self._values[state].items():
                histories.setdefault(name, []).append(comparable(value))
        saved = dict(self._variables)
        shared = [
            name
            for name, history in histories.items()
            if python_name(name) not in saved
            or any(first_difference(value, saved[python_name(name)]) is None for value in history)
        ]

        def share(call: Call) -> None:
            for name, value in [] if call.variables is None else self._values[call.variables].items():
                with suppress(NoPythonForm):
                    if name in shared:
                        self._variables[python_name(name)] = to_python(value, argument=True)

        if not shared:
            return []
        replay = _Replay(r_function, failed.twin, failed.binder, failed.has_value)
        self._replay([replay], share)
        for name in map(python_name, shared):
            self._variables.pop(name, None)
        self._variables.update(saved)
        return shared if replay.failure is None else []


def _what_is_left(r_function: RFunction, replay: _Replay, left_out: int) -> str | None:
    """Why a function of which no call differs still does not agree."""
    needed = [reason for call, reason in replay.unchecked if call.caller is None or not replay.agreeing]
    if needed or r_function.unseen:
        return needed[0] if needed else r_function.unseen
    if replay.errors == replay.agreeing:
        return "every call ends in an error: add one that returns"
    return f"{counted(left_out, 'call')} past the limit were left out: --sample accepts that" if left_out else None


def _may_come_from_a_stand_in(attempt: Attempt) -> bool:
    if attempt.verdict == DIFFERS:
        return bool(attempt.error or opaque_part(comparable(attempt.result)))
    return attempt.is_type_error


def _wanted_an_array(error: str) -> bool:
    """Whether an error says that a scalar lacks something that an array has."""
    match = _SCALAR_AS_VECTOR.search(error)
    return match is not None and (match["attribute"] is None or hasattr(np.ndarray, match["attribute"]))


def _notes(r_function: RFunction, replay: _Replay, reason: str | None) -> Iterator[str]:
    if reason:
        return
    if replay.unchecked:
        yield f"{counted(len(replay.unchecked), 'call')} could not be compared: {replay.unchecked[0][1]}"
    yield from replay.remarks
    if replay.errors:
        yield f"{counted(replay.errors, 'call')} ended in an error on both sides"
    if r_function.earlier_calls:
        yield f"{counted(r_function.earlier_calls, 'call')} to an earlier definition could not be compared"
    if any(any(call.files.values()) for call in r_function.calls):
        yield "the files that it writes are not compared here"
    if replay.changes_arguments:
        yield "the Python changes an argument in place, which R never does to its caller's values"
