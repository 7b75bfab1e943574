"""Explain a fault where matching variables by name falls short: a variable has another name, or is never set."""

import re
from dataclasses import replace
from itertools import product

import numpy as np

from port.parity.comparing.divergence import Divergence, loose_name
from port.parity.comparing.tracing import Assignment, Trace
from port.parity.comparing.values import Cells, comparable
from port.parity.course.mismatches import find_mismatch
from port.parity.course.python_code import Translation
from port.parity.course.signatures import SIZES
from port.parity.course.small_inputs import Probe

# The names that translations commonly give to the variables of the course's train_nn.
_USUAL_NAMES = {"initial_params": "params", "fwd_prop": "cache", "back_prop": "grads"}


def with_usual_names(expected: Trace, yours: Trace) -> Trace:
    """`expected`, with the course's names for train_nn's variables replaced by the usual ones that you use."""
    your_names = {step.name for step in yours.assignments}
    renamed = {name: usual for name, usual in _USUAL_NAMES.items() if usual in your_names and name not in your_names}
    steps = [replace(step, name=renamed.get(step.name, step.name)) for step in expected.assignments]
    return replace(expected, assignments=steps)


def with_your_name(expected: Trace, yours: Trace, probe: Probe, python: Translation) -> Trace:
    """`expected`, with one variable renamed to the first of yours for which its value makes the result right."""
    for your_step, step in product(_unmatched(yours, expected), _unmatched(expected, yours)):
        values = _numbers(step)
        if values.shape != _numbers(your_step).shape:
            continue
        answer = python.answer_with(probe.call, your_step, values)
        if not find_mismatch(probe.call, probe.traced_answer, answer, exact=False):
            steps = [replace(each, name=your_step.name) if each is step else each for each in expected.assignments]
            return replace(expected, assignments=steps)
    return expected


def with_unset_variable(divergence: Divergence, expected: Trace, yours: Trace) -> Divergence:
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
