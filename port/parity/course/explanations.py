"""Turn a function's mismatch into a divergence: the first variable that parts, its line on each side, and a hint."""

from dataclasses import replace
from typing import Any

from port.parity.comparing.closeness import Standard
from port.parity.comparing.differences import first_difference
from port.parity.comparing.divergence import RESULT, Divergence, Side, find_divergence
from port.parity.comparing.hints import find_hint
from port.parity.comparing.tracing import Assignment, Trace
from port.parity.comparing.values import Items, comparable
from port.parity.course import tolerances
from port.parity.course.calls import Answer, Call, Failure, Mismatch
from port.parity.course.python_code import Port, Translation
from port.parity.course.small_inputs import Probe
from port.parity.course.variable_names import with_unset_variable, with_usual_names, with_your_name
from port.parity.running.sources import Line


def explain_on_probe(mismatch: Mismatch, probe: Probe, python: Port | Translation, answer: Answer) -> Divergence:
    """Trace both sides on a small input that shows the mismatch. `answer` is Python's."""
    assert probe.trace is not None
    python_trace = python.trace(probe.call)
    divergence = _explain(mismatch, probe, python, python_trace, answer)
    if isinstance(python, Translation):
        return with_unset_variable(divergence, probe.trace, python_trace)
    return with_unset_variable(divergence, python_trace, replace(probe.trace, arguments=probe.call.arguments))


def _explain(
    mismatch: Mismatch, probe: Probe, python: Port | Translation, python_trace: Trace, answer: Answer
) -> Divergence:
    assert probe.trace is not None
    r_trace = probe.trace
    at_output = _at_output(mismatch, python, *(_line_of(mismatch, trace) for trace in (r_trace, python_trace)))
    if r_trace.error or python_trace.error:
        traced = _first_variable_that_parts(probe, python, python_trace)
        cause = "" if traced.variable == RESULT else f" {mismatch.remark}"
        return replace(traced, problem=traced.problem + cause, call=mismatch.input)
    if isinstance(python, Translation) and mismatch.quantity in probe.call.arguments:
        return _at_output(mismatch, python, None, python.line_that_changes_arguments(probe.call))
    if isinstance(probe.traced_answer, Failure) or isinstance(answer, Failure) or mismatch.failed:
        return at_output

    values = [probe.traced_answer[mismatch.quantity], answer[mismatch.quantity]]
    expected, yours = values if isinstance(python, Translation) else reversed(values)
    variables = {step.name: step.value for step in r_trace.assignments} | dict(python_trace.arguments)
    at_output = replace(at_output, hint=find_hint(expected, yours, variables))
    draws_other_numbers = isinstance(python, Translation) and mismatch.function == "random_params"
    if draws_other_numbers or _is_about_the_loop(mismatch):
        return at_output
    traced = _first_variable_that_parts(probe, python, python_trace)
    # The list that a function returns may differ harmlessly, in its form; the mismatch knows which entry counts.
    if traced.variable == RESULT or (traced.path.startswith("$") and mismatch.function != "train_nn"):
        return at_output
    return replace(traced, call=mismatch.input)


def explain_without_trace(mismatch: Mismatch, probe: Probe | None, python: Port | Translation) -> Divergence:
    """For a mismatch that no small input shows. One of them still tells which line sets the output."""
    if mismatch.function == "train_nn":
        return replace(_at_output(mismatch, python, None, None), hint=_hint_on_kinds(python))
    if probe is None or probe.trace is None:
        return _at_output(mismatch, python, None, None)
    traces = probe.trace, python.trace(probe.call)
    return _at_output(mismatch, python, *(_line_of(mismatch, trace) for trace in traces))


def without_advice_on_tolerance(divergence: Divergence) -> Divergence:
    """This check has no tolerance to set, and fails only what rounding cannot explain."""
    return replace(divergence, hint=None) if "atol" in (divergence.hint or "") else divergence


def _hint_on_kinds(python: Port | Translation) -> str | None:
    """Each function is tried alone on plain arrays, but train_nn hands on what the file's random_params returns."""
    if not isinstance(python, Translation) or not python.other_kinds:
        return None
    kinds = " and ".join(f"{key} as a {kind}" for key, kind in python.other_kinds.items())
    return f"Your random_params returns {kinds}, and train_nn starts from that. Return plain arrays, with np.array."


def _at_output(mismatch: Mismatch, python: Port | Translation, r_line: Line | None, py_line: Line | None) -> Divergence:
    """A user's Python is "yours" if there is one, and otherwise R is."""
    sides = [
        Side(language, line, str(value))
        for language, line, value in (("R", r_line, mismatch.r_value), ("Python", py_line, mismatch.python_value))
    ]
    expected, yours = sides if isinstance(python, Translation) else reversed(sides)
    problem = mismatch.remark
    if not mismatch.failed:
        place = f" at {mismatch.place}" if mismatch.place else ""
        when = f" in iteration {mismatch.iteration:,}" if mismatch.iteration > 1 else ""
        problem = f"{mismatch.quantity} differs{place}{when}. {mismatch.remark}".strip()
    return Divergence(
        mismatch.function, mismatch.quantity, problem, yours, expected, None, mismatch.input, mismatch.place
    )


def _is_about_the_loop(mismatch: Mismatch) -> bool:
    """Whether the two sides give a different number of costs."""
    return mismatch.quantity == "cost_hist" and isinstance(mismatch.r_value, str)


def _line_of(mismatch: Mismatch, trace: Trace) -> Line | None:
    """The line that last sets a variable of the output's name, or else a list that holds it, or else returns."""
    last_first = list(reversed(trace.assignments))
    candidates = [step for step in last_first if step.is_counter and _is_about_the_loop(mismatch)]
    candidates += [step for step in last_first if step.name.lower() == mismatch.quantity]
    holders = [step for step in last_first if mismatch.quantity in _entries(step.value)]
    if holders and _is_returned(_entries(holders[0].value)[mismatch.quantity], trace.result):
        candidates.append(holders[0])
    return candidates[0].line if candidates else trace.last_line


def _first_variable_that_parts(probe: Probe, python: Port | Translation, python_trace: Trace) -> Divergence:
    assert probe.trace is not None
    r_trace, call = probe.trace, probe.call
    rtol = 0 if python.settings.exact else tolerances.SHORT_RUN
    standard = Standard(rtol, rtol / 100)
    if isinstance(python, Translation):
        if call.function == "train_nn":
            r_trace = with_usual_names(r_trace, python_trace)
        elif call.function != "random_params":  # whose result, like train_nn's, depends on what it draws
            r_trace = with_your_name(r_trace, python_trace, probe, python)
        return python.blame(call, _with_arguments(r_trace, call), standard)
    # R cannot be run again with a variable put right, so a variable that parts before an error is taken as its cause.
    expected = _with_arguments(python_trace, call)
    traced = find_divergence(call.function, expected, replace(r_trace, error=None), standard)
    return find_divergence(call.function, expected, r_trace) if traced.variable == RESULT else traced


def _with_arguments(expected: Trace, call: Call) -> Trace:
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
