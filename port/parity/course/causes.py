"""Faults whose cause is not on the line where the values part, and faults that show in several functions."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations, permutations
from typing import Any

import numpy as np

from port.parity.comparing.divergence import Divergence, Side
from port.parity.course.agreement import call_divergence
from port.parity.course.calls import Failure, Outcome
from port.parity.course.python_code import UserPython
from port.parity.course.signatures import ARGUMENTS, CACHE, CALLEES, FUNCTIONS, GRADS, MADE_BY, PARAMS, SIZES
from port.parity.course.slips import hint_on_error, hint_on_line
from port.parity.course.small_inputs import Probe
from port.parity.course.starting_weights import drawn_divergence
from port.parity.running.sources import Line

# The `reason` of a divergence whose cause is known. A class's faults are counted by these.
FORM = "returns another form than the course's"
TRANSPOSED = "has its matrices the other way round"
SIGNATURE = "takes other arguments than the course's"
START = "returns values that training cannot use"
EARLY_STOP = "leaves the loop early"
CORRECTED = "has the corrected gradients"
GUARD = "has an epsilon, a clip or another guard"
NAMED_CAUSES = (FORM, TRANSPOSED, SIGNATURE, START, EARLY_STOP, CORRECTED, GUARD)

# What a translation may have transposed: the values' names, and how the course has them.
_LAYOUTS = {
    "examples in rows": (("x", "y", "pred", *CACHE), "one example in each column, so x is (n_x, m) and y is (n_y, m)"),
    "weights transposed": (("w1", "w2", "dw1", "dw2"), "w1 as (n_h, n_x) and w2 as (n_y, n_h)"),
    "biases as rows": (("b1", "b2", "db1", "db2"), "b1 as (n_h, 1) and b2 as (n_y, 1)"),
}
_KEYS = (*SIZES, *PARAMS, *CACHE, *GRADS, "updated_params", "layer_size", "cost_hist")


@dataclass(frozen=True)
class SharedCause:
    """One fault that shows in several functions. It is reported at the first of them."""

    function: str
    followers: list[str]
    reason: str
    changes: dict[str, Any] = field(default_factory=dict)  # to the first function's divergence


class Causes:
    """Finds causes by trial: a cause is named only if undoing it makes the function agree on the `probes`."""

    def __init__(self, python: UserPython, probes: list[Probe]) -> None:
        self._python, self._probes = python, probes

    def shared(self, differing: list[str]) -> list[SharedCause]:
        causes = list(self._other_forms(differing))
        settled = {name for cause in causes for name in (cause.function, *cause.followers)}
        layout = self._other_layout([name for name in differing if name not in settled])
        return [*causes, layout] if layout else causes

    def unusable_start(self, found: Divergence) -> Divergence | None:
        """train_nn's divergence as one of random_params, if training is right from plain arrays of R's numbers."""
        python = self._python
        if not python.other_kinds or self._agrees("train_nn", lambda probe: python.answer(probe.call)):
            return None
        with python.starting_from_plain_arrays():
            if not self._agrees("train_nn", lambda probe: python.answer(probe.call)):
                return None
        key, probe = next(iter(python.other_kinds)), self._first_probe("random_params")
        assert probe is not None
        kinds = " and ".join(f"{name} as {kind}" for name, kind in python.other_kinds.items())
        trace = python.trace(probe.call)
        line = _line_that_sets(key, trace.assignments) or trace.last_line
        r_line = _line_that_sets(key, probe.trace.assignments) if probe.trace else None
        return Divergence(
            function="random_params",
            variable=key,
            problem=f"it returns {kinds}, and the training goes wrong from that. {found.problem}",
            yours=Side("Python", line, python.other_kinds[key]),
            expected=Side("R", r_line, "an array of floats"),
            hint="Return plain arrays of floats, as np.zeros and np.random.rand give them.",
            reason=START,
        )

    def named(self, divergence: Divergence, at_output: Divergence) -> Divergence:
        """The divergence at the line of its cause and in a student's words, if the cause is one that is known."""
        for explain in (self._other_signature, self._early_stop, self._corrected_by_default):
            if explained := explain(divergence, at_output):
                return explained
        if divergence.yours.line is None:
            divergence = _at(divergence, self._python.definition_line(divergence.name))
        if divergence.reason == "error":
            return self._beside_the_same_step(divergence)
        return replace(divergence, hint=hint_on_line(divergence.yours.line) or divergence.hint)

    def _other_forms(self, differing: list[str]) -> Iterator[SharedCause]:
        """A function that returns other keys, or a tuple, with those that fail on being given the course's form."""
        causes: dict[str, SharedCause] = {}
        for function in differing:
            probe = self._first_probe(function)
            answer = self._python.answer(probe.call) if probe else None
            if not isinstance(answer, Failure):
                continue
            sources = (*map(MADE_BY.get, ARGUMENTS[function]), *CALLEES.get(function, ()))
            makers = [name for name in sources if name and name in causes]
            if makers:
                causes[function] = causes[makers[0]]
                causes[function].followers.append(function)
            elif function in self._python.malformed:
                hint = self._hint_on_keys(function)
                causes[function] = SharedCause(function, [], FORM, {"hint": hint} if hint else {})
                yield causes[function]

    def _hint_on_keys(self, function: str) -> str | None:
        source = self._python.source_of(function)
        texts = dict.fromkeys(re.findall(r"""["'](\w+)["']""", source.code if source else ""))
        renamed = [f"{text!r} to {text.lower()!r}" for text in texts if text.lower() in _KEYS and text not in _KEYS]
        return f"The course's keys are in small letters. Everywhere, rename {', '.join(renamed)}." if renamed else None

    def _other_layout(self, differing: list[str]) -> SharedCause | None:
        """The transposition that puts the most functions right, if that is two or more."""
        singles = [name for name in differing if name != "train_nn"]  # which takes its start from random_params
        if len(singles) < 2:
            return None
        layouts = [layout for size in (1, 2, 3) for layout in combinations(_LAYOUTS, size)]
        answers = {layout: partial(self._answer_transposed, layout) for layout in layouts}
        mended = {layout: [name for name in singles if self._agrees(name, answers[layout])] for layout in layouts}
        layout = max(layouts, key=lambda layout: len(mended[layout]))
        if len(mended[layout]) < 2:
            return None
        # Another fault in a function that runs only on transposed values cannot be traced beside R.
        first, *rest = mended[layout]
        rest += [name for name in singles if name not in mended[layout] and self._runs_only_as(name, answers[layout])]
        if "train_nn" in differing and not set(CALLEES["train_nn"]).isdisjoint(mended[layout]):
            rest.append("train_nn")
        problem = f"your functions have the {' and the '.join(layout)}."
        hint = f"The course has {'; and '.join(_LAYOUTS[name][1] for name in layout)}. Follow it in every function."
        return SharedCause(first, sorted(rest, key=FUNCTIONS.index), TRANSPOSED, {"problem": problem, "hint": hint})

    def _answer_transposed(self, layout: tuple[str, ...], probe: Probe) -> Outcome:
        names = [name for part in layout for name in _LAYOUTS[part][0]]
        result_name = "pred" if probe.call.function == "predict_nn" else ""
        return self._python.answer_adapted(
            probe.call, partial(_transposed, names, ""), partial(_transposed, names, result_name)
        )

    def _runs_only_as(self, function: str, answer: Callable[[Probe], Outcome]) -> bool:
        probe = self._first_probe(function)
        if probe is None or not isinstance(self._python.answer(probe.call), Failure):
            return False
        return not isinstance(answer(probe), Failure)

    def _other_signature(self, divergence: Divergence, _: Divergence) -> Divergence | None:
        function = divergence.name
        yours, expected = self._python.defined[function], ARGUMENTS[function]
        if not self._python.takes_the_courses_arguments(function):
            problem = f"it cannot be called with the course's {len(expected)} arguments."
        elif any(self._agrees(function, partial(self._answer_in, order)) for order in _other_orders(yours, expected)):
            problem = "it takes its arguments in another order than the course's."
        else:
            return None
        signature = f"{function}({', '.join(expected)})"
        return replace(
            divergence,
            problem=problem,
            yours=Side("Python", self._python.definition_line(function), f"{function}({', '.join(yours)})"),
            expected=Side("R", None, signature),
            hint=f"Write `def {signature}`, even if an argument is not used, and call it in that way.",
            call=None,
            reason=SIGNATURE,
        )

    def _answer_in(self, order: tuple[str, ...], probe: Probe) -> Outcome:
        return self._python.answer_adapted(probe.call, lambda given: {name: given[name] for name in order})

    def _early_stop(self, divergence: Divergence, at_output: Divergence) -> Divergence | None:
        """The `break`, `continue` or `return` in train_nn's loop that ran, or else the condition of a `while`."""
        definition, source = self._python.definition("train_nn"), self._python.source_of("train_nn")
        if divergence.name != "train_nn" or "turns" not in (divergence.reason, at_output.reason):
            return None
        if definition is None or source is None:
            return None
        loops = [node for node in ast.walk(definition) if isinstance(node, ast.For | ast.While)]
        inside = (node for loop in loops for node in ast.walk(loop))
        exits = [node for node in inside if isinstance(node, ast.Break | ast.Continue | ast.Return)]
        for probe in self._probes_of("train_nn") if exits else ():
            answer, lines_run = self._python.answer_with_lines(probe.call)
            if call_divergence(probe.call, probe.answer, answer, exact=False):
                exits = [node for node in exits if node.lineno in lines_run]
                break
        if not exits and loops and isinstance(loops[0], ast.While):
            hint = "This loop ends at another point than the course's, which runs exactly `iters` iterations."
            return replace(_at(divergence, source.line(loops[0].lineno)), hint=hint, reason=EARLY_STOP)
        if not exits:
            return None
        word = type(exits[0]).__name__.lower()
        hint = f"This `{word}` cuts the training short. The course runs all `iters` iterations, whatever the cost."
        return replace(_at(divergence, source.line(exits[0].lineno)), hint=hint, reason=EARLY_STOP)

    def _corrected_by_default(self, divergence: Divergence, _: Divergence) -> Divergence | None:
        switched_on = [name for name in self._python.corrections_on_by_default() if not self._is_asked(name)]
        if not switched_on or divergence.name not in ("backward_prop", "train_nn"):
            return None
        with self._python.with_corrections_off(switched_on):
            if not self._agrees(divergence.name, lambda probe: self._python.answer(probe.call)):
                return None
        names = " and ".join(f"`{name}`" for name in switched_on)
        hint = f"backward_prop has {names} on by default, so training uses the corrected gradients. Make it False."
        return replace(_at(divergence, self._python.definition_line("backward_prop")), hint=hint, reason=CORRECTED)

    def _is_asked(self, correction: str) -> bool:
        return self._python.settings.corrections[correction]

    def _beside_the_same_step(self, divergence: Divergence) -> Divergence:
        """A line that stops with an error, beside R's line for the same variable in the place of R's result."""
        line, probe = divergence.yours.line, self._first_probe(divergence.name)
        hint = hint_on_error(f"{divergence.yours.value} {divergence.problem}", line)
        hint = hint or hint_on_line(line) or divergence.hint
        target = re.match(r"(\w+)\s*=[^=]", line.text) if line else None
        r_line = _line_that_sets(target[1], probe.trace.assignments) if target and probe and probe.trace else None
        expected = Side("R", r_line, "no error") if r_line else divergence.expected
        return replace(divergence, hint=hint, expected=expected)

    def _agrees(self, function: str, answer: Callable[[Probe], Outcome]) -> bool:
        compare = drawn_divergence if function == "random_params" else partial(call_divergence, exact=False)
        probes = self._probes_of(function)
        return bool(probes) and not any(compare(probe.call, probe.answer, answer(probe)) for probe in probes)

    def _probes_of(self, function: str) -> list[Probe]:
        return [probe for probe in self._probes if probe.call.function == function]

    def _first_probe(self, function: str) -> Probe | None:
        return next(iter(self._probes_of(function)), None)


def _at(divergence: Divergence, line: Line | None) -> Divergence:
    return replace(divergence, yours=replace(divergence.yours, line=line or divergence.yours.line))


def _line_that_sets(name: str, assignments: Any) -> Line | None:
    return next((step.line for step in assignments if step.name.lower() == name.lower()), None)


def _other_orders(yours: list[str], expected: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """The orders in which a function may take the arguments. A parameter with one of the course's names is that one."""
    for order in permutations(expected):
        named_alike = (
            own.lower() == name or own.lower() not in expected for own, name in zip(yours, order, strict=False)
        )
        if order != expected and len(yours) >= len(expected) and all(named_alike):
            yield order


def _transposed(names: list[str], name: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _transposed(names, key, item) for key, item in value.items()}
    return value.T if name in names and isinstance(value, np.ndarray) else value
