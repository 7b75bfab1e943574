"""Follow a difference in an output back to the first variable that parts, with its line on each side and a hint."""

import re
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from port.parity.comparing.closeness import Standard
from port.parity.comparing.differences import first_difference
from port.parity.comparing.divergence import RESULT, Divergence, find_divergence
from port.parity.comparing.hints import ROUNDING, find_hint
from port.parity.comparing.names import loose_name
from port.parity.comparing.tracing import Assignment, Trace
from port.parity.comparing.values import Cells, Items, comparable
from port.parity.course import tolerances
from port.parity.course.agreement import call_divergence
from port.parity.course.calls import CourseCall, Failure, Outcome
from port.parity.course.python_code import Port, UserPython
from port.parity.course.signatures import SIZES
from port.parity.course.small_inputs import Probe
from port.parity.running.sources import Line

# The names that translations commonly give to the variables of the course's train_nn.
_USUAL_NAMES = {"initial_params": "params", "fwd_prop": "cache", "back_prop": "grads"}


def explain_on_probe(found: Divergence, probe: Probe, python: Port | UserPython, answer: Outcome) -> Divergence:
    """Trace both sides on a small input on which an output differs. `answer` is Python's."""
    assert probe.trace is not None
    python_trace = python.trace(probe.call)
    divergence = _explain(found, probe, python, python_trace, answer)
    if isinstance(python, UserPython):
        return _with_unset_variable(divergence, probe.trace, python_trace)
    return _with_unset_variable(divergence, python_trace, replace(probe.trace, arguments=probe.call.arguments))


def _explain(
    found: Divergence, probe: Probe, python: Port | UserPython, python_trace: Trace, answer: Outcome
) -> Divergence:
    assert probe.trace is not None
    r_trace = probe.trace
    at_output = _with_lines(found, _line_of(found, r_trace), _line_of(found, python_trace))
    if r_trace.error or python_trace.error:
        traced = _first_variable_that_parts(probe, python, python_trace)
        cause = f" {found.problem}" if found.reason == "error" and traced.variable != RESULT else ""
        return replace(traced, problem=traced.problem + cause, call=found.call)
    if isinstance(python, UserPython) and found.variable in probe.call.arguments:
        return _with_lines(found, None, python.line_that_changes_arguments(probe.call))
    if isinstance(probe.traced_answer, Failure) or isinstance(answer, Failure) or found.reason == "error":
        return at_output

    values = [probe.traced_answer[found.variable], answer[found.variable]]
    expected, yours = values if isinstance(python, UserPython) else reversed(values)
    variables = {step.name: step.value for step in r_trace.assignments} | dict(python_trace.arguments)
    at_output = replace(at_output, hint=find_hint(expected, yours, variables))
    if python.draws_other_numbers(probe.call) or found.reason == "turns":
        return at_output
    traced = _first_variable_that_parts(probe, python, python_trace)
    # The list that a function returns may differ harmlessly, in its form; `found` knows which entry counts.
    if traced.variable == RESULT or (traced.path.startswith("$") and found.function != "train_nn"):
        return at_output
    return replace(traced, call=found.call)


def explain_without_trace(found: Divergence, probe: Probe | None, python: Port | UserPython) -> Divergence:
    """For a difference that no small input shows. One of them still tells which line sets the output."""
    if found.function == "train_nn" or probe is None or probe.trace is None:
        return found
    return _with_lines(found, _line_of(found, probe.trace), _line_of(found, python.trace(probe.call)))


def without_advice_on_tolerance(divergence: Divergence) -> Divergence:
    """This check has no tolerance to set, and fails only what rounding cannot explain."""
    return replace(divergence, hint=None) if divergence.hint == ROUNDING else divergence


def _with_lines(found: Divergence, r_line: Line | None, py_line: Line | None) -> Divergence:
    lines = {"R": r_line, "Python": py_line}
    yours, expected = (replace(side, line=lines[side.language]) for side in (found.yours, found.expected))
    return replace(found, yours=yours, expected=expected)


def _line_of(found: Divergence, trace: Trace) -> Line | None:
    """The line that last sets a variable of the output's name, or else a list that holds it, or else returns."""
    last_first = list(reversed(trace.assignments))
    candidates = [step for step in last_first if step.is_counter and found.reason == "turns"]
    candidates += [step for step in last_first if step.name.lower() == found.variable]
    holders = [step for step in last_first if found.variable in _entries(step.value)]
    if holders and _is_returned(_entries(holders[0].value)[found.variable], trace.result):
        candidates.append(holders[0])
    return candidates[0].line if candidates else trace.last_line


def _first_variable_that_parts(probe: Probe, python: Port | UserPython, python_trace: Trace) -> Divergence:
    assert probe.trace is not None
    r_trace, call = probe.trace, probe.call
    rtol = 0 if python.settings.exact else tolerances.SHORT_RUN
    standard = Standard(rtol, rtol / 100)
    if isinstance(python, UserPython):
        if call.function == "train_nn":
            r_trace = _with_usual_names(r_trace, python_trace)
        elif call.function != "random_params":  # whose result, like train_nn's, depends on what it draws
            r_trace = _with_your_name(r_trace, python_trace, probe, python)
        return python.blame(call, _with_arguments(r_trace, call), standard)
    # R cannot be run again with a variable put right, so a variable that parts before an error is taken as its cause.
    expected = _with_arguments(python_trace, call)
    traced = find_divergence(call.function, expected, replace(r_trace, error=None), standard)
    return find_divergence(call.function, expected, r_trace) if traced.variable == RESULT else traced


def _with_arguments(expected: Trace, call: CourseCall) -> Trace:
    """The arguments and their entries count as variables, so that a line which misreads one can be blamed."""
    given: dict[str, Any] = {}
    for name, value in call.arguments.items():
        given |= value if isinstance(value, dict) else {name: value}
    assigned = {step.name for step in expected.assignments}
    unassigned = [Assignment(name, None, comparable(value)) for name, value in given.items() if name not in assigned]
    return replace(expected, assignments=[*unassigned, *expected.assignments])


def _is_returned(value: Any, result: Any) -> bool:
    """Whether `result` is this value, or has it among its entries."""
    return not first_difference(result, value) or any(_is_returned(value, entry) for entry in _entries(result).values())


def _entries(value: Any) -> dict[str, Any]:
    value = comparable(value)
    if isinstance(value, Items) and value.names:
        return dict(zip(value.names.labels, value.values, strict=True))
    return {}


def _with_usual_names(expected: Trace, yours: Trace) -> Trace:
    """`expected`, with the course's names for train_nn's variables replaced by the usual ones that you use."""
    your_names = {step.name for step in yours.assignments}
    renamed = {name: usual for name, usual in _USUAL_NAMES.items() if usual in your_names and name not in your_names}
    steps = [replace(step, name=renamed.get(step.name, step.name)) for step in expected.assignments]
    return replace(expected, assignments=steps)


def _with_your_name(expected: Trace, yours: Trace, probe: Probe, python: UserPython) -> Trace:
    """`expected`, with one variable renamed to the first of yours for which its value makes the result right."""
    for your_step, step in product(_unmatched(yours, expected), _unmatched(expected, yours)):
        values = _numbers(step)
        if values.shape != _numbers(your_step).shape:
            continue
        answer = python.answer_with(probe.call, your_step, values)
        if not call_divergence(probe.call, probe.traced_answer, answer, exact=False):
            steps = [replace(each, name=your_step.name) if each is step else each for each in expected.assignments]
            return replace(expected, assignments=steps)
    return expected


def _with_unset_variable(divergence: Divergence, expected: Trace, yours: Trace) -> Divergence:
    """Point out a size, such as m, that your function takes from its file where the expected one works it out."""
    sizes = [step for step in _unmatched(expected, yours) if step.name in ("m", *SIZES)]
    lines = [line for line in (*(step.line for step in yours.assignments), yours.last_line) if line]
    for step, line in product(sizes, lines):
        # Not a key, an attribute, a keyword or a function of that name.
        use = rf"""(?<![\w.$"']){step.name}(?![\w."'(]|\s*=[^=])"""
        # A line that stops with an error has set nothing, though it may be the one that would.
        is_set = step.name in yours.arguments or re.match(rf"[\w, ]*\b{step.name}\b[\w, ]*(=|<-)", line.text)
        if not is_set and re.search(use, line.text.partition("#")[0]):
            remark = f"Your function uses {step.name} on {line.place}, but does not set it from its arguments."
            return replace(divergence, problem=f"{divergence.problem} {remark}")
    return divergence


def _unmatched(trace: Trace, other: Trace) -> list[Assignment]:
    """The assignments of numbers, outside loops, to names that the other side does not set."""
    names = {loose_name(step.name) for step in other.assignments}
    repeated = {step.name for step in trace.assignments if step.count > 1 or step.is_counter}
    return [
        step
        for step in trace.assignments
        if loose_name(step.name) not in names and step.name not in repeated and _numbers(step).size
    ]


def _numbers(step: Assignment) -> np.ndarray:
    value = comparable(step.value)
    return value.values.squeeze() if isinstance(value, Cells) and value.kind == "number" else np.empty(0)
