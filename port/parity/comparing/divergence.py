"""From the traces of one failing call, find the first variable that parts, and say why."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from port._base.text import printable
from port.parity.comparing.closeness import EXACT, USUAL, Standard
from port.parity.comparing.differences import OTHER_KIND, Difference, describe, first_difference, opaque_part
from port.parity.comparing.hints import (
    RANDOM_STREAM,
    find_hint,
    has_fractions,
    is_one_below,
    is_rearranged,
    is_rescaled,
)
from port.parity.comparing.names import loose_name, python_name
from port.parity.comparing.tables import columns_of, first_wrong_step, how_tables_differ
from port.parity.comparing.tracing import Assignment, Trace
from port.parity.comparing.values import Items, comparable
from port.parity.running.sources import Line

RESULT = "return value"  # in the place of a variable, when none parts before the result does

_MOST_RERUNS = 25

# Runs your function again with the expected value in the place of yours, or with 1 added at each such assignment.
# It gives None if there is no time left for that.
Rerun = Callable[[Assignment, Assignment, bool], Trace | None]
Compare = Callable[[Any, Any], Difference | None]


@dataclass(frozen=True)
class Side:
    """What one of the two sides did at a divergence."""

    language: str  # "R" or "Python"
    line: Line | None
    value: str  # in words
    number: float | None = None  # the value, where it is known as one number


@dataclass(frozen=True)
class Divergence:
    """The first place where a function or a script parts from the expected one."""

    function: str | None  # None at the top level of a script
    variable: str
    problem: str  # a sentence
    yours: Side
    expected: Side
    hint: str | None = None
    call: str | None = None  # the input that showed it
    path: str = ""  # within the variable, as R would write it
    reason: str = "value"  # a `Difference`'s; or "turns", of a loop; or "error", where a side gave nothing to compare
    quantity: str | None = None  # the output of the function that differs, where it has several
    cell: tuple[int, ...] | None = None  # of that output, counted from 1
    iteration: int = 1  # of a training
    details: tuple[str, ...] = ()  # sentences on how a table differs

    @property
    def name(self) -> str:
        """Of what differs: the function, or at the top level the variable."""
        return self.function or self.variable

    @property
    def r_line(self) -> int | None:
        return self._line_number("R")

    @property
    def py_line(self) -> int | None:
        return self._line_number("Python")

    @property
    def r_value(self) -> float | str:
        return self._value("R")

    @property
    def python_value(self) -> float | str:
        return self._value("Python")

    @property
    def headline(self) -> str:
        within = f"{self.function}: " if self.function else ""
        return within + self.problem + (f" Seen on {self.call}." if self.call else "")

    def to_dict(self) -> dict[str, Any]:
        sides = {
            role: {
                "language": side.language,
                "file": side.line.file if side.line else None,
                "line": side.line.number if side.line else None,
                "source": side.line.text if side.line else None,
                "value": side.value,
            }
            for role, side in (("yours", self.yours), ("expected", self.expected))
        }
        files = {"r_file" if side["language"] == "R" else "py_file": side["file"] for side in sides.values()}
        keys = ("function", "variable", "r_line", "py_line", "hint", "path", "problem", "call")
        return {key: getattr(self, key) for key in keys} | files | {"details": list(self.details)} | sides

    def __str__(self) -> str:
        lines = [self.headline]
        for role, side in (("yours", self.yours), ("expected", self.expected)):
            lines.append(f"  {role + ':':10}{side.value}")
            if side.line:
                lines.append(f"{'':12}{side.line}")
        lines += [f"  {'' if at else 'table:':10}{sentence}" for at, sentence in enumerate(self.details)]
        if self.hint:
            lines.append(f"  {'hint:':10}{self.hint}")
        return "\n".join(map(printable, lines))

    def _line_number(self, language: str) -> int | None:
        lines = (side.line for side in (self.yours, self.expected) if side.language == language)
        line = next(lines, None)
        return line.number if line else None

    def _value(self, language: str) -> float | str:
        side = self.yours if self.yours.language == language else self.expected
        return side.value if side.number is None else side.number


def find_divergence(
    function: str,
    expected: Trace,
    yours: Trace,
    standard: Standard = USUAL,
    rerun: Rerun | None = None,
) -> Divergence:
    """Blame a failing call on the first variable that parts, or else on its result or its error.

    Variables are matched by name. With `rerun`, one is blamed only if giving it the expected value matters.
    """

    def compare(expected_value: Any, your_value: Any) -> Difference | None:
        return first_difference(expected_value, your_value, standard)

    if expected.error is None and (rerun or yours.error is None):
        for tried, suspect in enumerate(_suspects(expected, yours, compare)):
            if _is_to_blame(suspect, expected, yours, compare, rerun if tried < _MOST_RERUNS else None):
                return _at_variable(function, suspect, expected, yours, standard)
    return _at_result(function, expected, yours, standard)


def at_step_of_pipeline(
    divergence: Divergence, expected: Trace, your_steps: Sequence[Assignment], standard: Standard
) -> Divergence:
    """The same divergence at the step where it arises, if R made the table in a pipeline."""
    line = divergence.expected.line
    target = "" if divergence.variable == RESULT else divergence.variable
    steps = [step for step in expected.piped if step.name == target]
    pair = first_wrong_step(steps, your_steps, standard) if line and steps and your_steps else None
    difference = pair and first_difference(pair[0].value, pair[1].value, standard)
    if not pair or not difference:
        return divergence
    at_step = divergence_at(divergence.function, divergence.variable, difference, pair, standard)
    return replace(at_step, hint=find_hint(pair[0].value, pair[1].value) or divergence.hint)


def divergence_at(
    function: str | None,
    name: str,
    difference: Difference,
    pair: tuple[Assignment, Assignment],
    standard: Standard,
    languages: tuple[str, str] = ("R", "Python"),
) -> Divergence:
    """That of the expected assignment and yours."""
    expected, yours = pair
    subject = f"the {RESULT}" if name == RESULT else name
    place = f" at {difference.path}" if difference.path else ""
    how = {"value": "", "missing value": " in a missing value"}.get(difference.reason, f" in {difference.reason}")
    tables = (expected.value, yours.value) if columns_of(expected.value) else difference.parts
    return Divergence(
        function,
        name,
        f"{subject} differs{how}{place}.",
        Side(languages[1], yours.line, difference.yours),
        Side(languages[0], expected.line, difference.expected),
        path=difference.path,
        reason=difference.reason,
        details=tuple(how_tables_differ(*tables, standard)),
    )


@dataclass(frozen=True)
class _Suspect:
    """A pair of assignments to one variable that left it different."""

    expected: Assignment
    yours: Assignment
    difference: Difference | None  # none where a loop only runs a different number of times
    is_last: bool  # of the assignments to this variable
    shows_at_end: bool = False  # the two loops set it a different number of times, so only their ends compare


def _suspects(expected: Trace, yours: Trace, compare: Compare) -> list[_Suspect]:
    """In the order in which your side reached them."""
    expected_histories, your_histories = _histories(expected), _histories(yours)
    by_spelling = {loose_name(name): history for name, history in expected_histories.items()}
    suspects: list[_Suspect] = []
    for name, history in your_histories.items():
        twin = expected_histories.get(name)
        if twin is None and loose_name(name) in by_spelling:
            twin = by_spelling[loose_name(name)]
            twin = None if twin[0].name in your_histories else twin  # X and x may both exist
        if twin and twin[-1].is_counter != history[-1].is_counter:  # a count that one side keeps for itself
            continue
        if twin and len(finished := _finished_values(twin, expected)) == len(history):
            twin = finished
        if twin and (expected.is_cut or yours.is_cut):  # only the steps that both have reached can be compared
            twin, history = twin[: len(history)], history[: len(twin)]
        if twin:
            suspects += _partings(twin, history, compare, counts_turns=expected.is_whole and yours.is_whole)
    times = {id(assignment): time for time, assignment in enumerate(yours.assignments)}
    return sorted(suspects, key=lambda suspect: (suspect.shows_at_end, times[id(suspect.yours)]))


def _finished_values(history: list[Assignment], trace: Trace) -> list[Assignment]:
    """Those after which another variable is set. The others are on the way, as a matrix is while a loop fills it."""
    steps = [step for step in trace.assignments if not step.is_counter]
    on_the_way = {id(step) for step, following in pairwise(steps) if step.name == following.name}
    finished = (step for step in history if id(step) not in on_the_way)
    return [replace(step, count=count) for count, step in enumerate(finished, 1)]


def _histories(trace: Trace) -> dict[str, list[Assignment]]:
    histories = defaultdict(list)
    for assignment in trace.assignments:
        histories[python_name(assignment.name)].append(assignment)
    return dict(histories)


def _partings(
    expected: Sequence[Assignment], yours: Sequence[Assignment], compare: Compare, *, counts_turns: bool
) -> Iterator[_Suspect]:
    """The places where one variable may have parted. The two sides need not take the same number of steps."""
    if any(opaque_part(comparable(history[-1].value)) for history in (expected, yours)):
        return
    if counts_turns and expected[-1].is_counter and yours[-1].is_counter and expected[-1].count != yours[-1].count:
        yield _Suspect(expected[-1], yours[-1], None, is_last=True)
        return
    last_pair = expected[-1], yours[-1]
    pairs: list[tuple[Assignment, Assignment]] = []
    loop, your_loop = _in_loops(expected), _in_loops(yours)
    if loop and your_loop:
        # Up to their loops the sides may prepare differently, and within them they go in step.
        if len(loop) < len(expected) and len(your_loop) < len(yours):
            pairs.append((expected[-len(loop) - 1], yours[-len(your_loop) - 1]))
        lead = loop[0].count - your_loop[0].count
        in_step = zip(loop, your_loop, strict=False) if counts_turns else zip(loop[:-1], your_loop[:-1], strict=False)
        pairs += [pair for pair in in_step if pair[0].count - pair[1].count == lead]
    elif compare(expected[-1].value, yours[-1].value):
        rest, your_rest = _after_last_agreement(expected, yours, compare)
        if len(rest) == len(your_rest):
            pairs = list(zip(rest, your_rest, strict=True))
    ends_in_step = bool(pairs) and pairs[-1][0] is expected[-1] and pairs[-1][1] is yours[-1]
    lines_seen = set()
    for pair in pairs[:-1] if ends_in_step else pairs:
        difference = None if pair[1].line in lines_seen else compare(pair[0].value, pair[1].value)
        if difference and not _is_one_of(pair[1], expected, compare):
            lines_seen.add(pair[1].line)
            yield _Suspect(*pair, difference, is_last=False)
    difference = compare(expected[-1].value, yours[-1].value)
    if difference:
        if not pairs and not (loop or your_loop):
            last_pair = _first_to_show(difference, expected, yours, compare)
        yield _Suspect(*last_pair, difference, is_last=True, shows_at_end=bool(loop and your_loop and not ends_in_step))


def _is_one_of(yours: Assignment, expected: Sequence[Assignment], compare: Compare) -> bool:
    """Whether R had that value at some time; or, of a table, each of its columns."""
    if columns_of(yours.value) and columns_of(expected[-1].value):
        return first_wrong_step(expected, [yours], USUAL) is None
    return any(not compare(step.value, yours.value) for step in expected)


def _first_to_show(
    difference: Difference, expected: Sequence[Assignment], yours: Sequence[Assignment], compare: Compare
) -> tuple[Assignment, Assignment]:
    """Where one side takes more steps than the other, the earliest on each that has the final difference."""

    def shows_it(expected_step: Assignment, your_step: Assignment) -> bool:
        return str(compare(expected_step.value, your_step.value)) == str(difference)

    return (
        next(step for step in expected if shows_it(step, yours[-1])),
        next(step for step in yours if shows_it(expected[-1], step)),
    )


def _in_loops(history: Sequence[Assignment]) -> Sequence[Assignment]:
    """The assignments from the first one whose line runs again."""
    lines = [assignment.line for assignment in history]
    return next((history[at:] for at, line in enumerate(lines) if line and line in lines[at + 1 :]), [])


def _after_last_agreement(
    expected: Sequence[Assignment], yours: Sequence[Assignment], compare: Compare
) -> tuple[Sequence[Assignment], Sequence[Assignment]]:
    for your_at in reversed(range(len(yours))):
        for at in reversed(range(len(expected))):
            if not compare(expected[at].value, yours[your_at].value):
                return expected[at + 1 :], yours[your_at + 1 :]
    return expected, yours


def _is_to_blame(suspect: _Suspect, expected: Trace, yours: Trace, compare: Compare, rerun: Rerun | None) -> bool:
    if suspect.difference is None:
        return yours.error is None
    values = comparable(suspect.expected.value), comparable(suspect.yours.value)
    if any(isinstance(value, Items) and value.fit for value in values):  # which cannot be put in the place of yours
        return suspect.difference.reason != OTHER_KIND and yours.error is None
    is_position = is_one_below(*values) or (suspect.yours.is_counter and is_one_below(*reversed(values)))
    is_scaffolding = not suspect.is_last and suspect.difference.reason in ("shape", "type")
    is_made_up_for = is_rescaled(*values) and _feeds_an_agreeing_variable(suspect.yours, expected, yours, compare)
    outcome = rerun(suspect.expected, suspect.yours, is_position) if rerun else None
    if outcome is None:
        is_flattened = suspect.difference.reason == "shape" and _is_flattened(*values)
        return yours.error is None and not (is_position or is_scaffolding or is_flattened or is_made_up_for)
    if outcome.error is None and not compare(expected.result, outcome.result):
        return True
    # A difference that may be a mere convention is blamed only if removing it mends the result.
    is_record = isinstance(values[0], Items) and not values[0].is_table
    is_other_object = suspect.difference.reason == "type" or (is_record and suspect.difference.reason == "names")
    is_convention = is_position or is_made_up_for or is_other_object or is_rearranged(*values)
    if is_convention or is_scaffolding or yours.error is not None:
        return False
    return outcome.error is not None or first_difference(yours.result, outcome.result, EXACT) is not None


def _feeds_an_agreeing_variable(assignment: Assignment, expected: Trace, yours: Trace, compare: Compare) -> bool:
    """Whether your code goes on to get a right number from this variable, as when it divides by m at another step."""
    use = re.compile(rf"=.*(?<!len\()\b{re.escape(assignment.name)}\b(?!\.s(hape|ize))")
    expected_histories = _histories(expected)
    for name, history in _histories(yours).items():
        last = history[-1]
        if (
            len(history) == 1
            and name in expected_histories
            and last.line
            and use.search(last.line.text.replace("<-", "="))
        ):
            twin = comparable(expected_histories[name][-1].value)
            if name != python_name(assignment.name) and has_fractions(twin) and not compare(twin, last.value):
                return True
    return False


def _is_flattened(expected: Any, yours: Any) -> bool:
    return is_rearranged(expected, yours) and min(expected.values.squeeze().ndim, yours.values.squeeze().ndim) < 2


def _at_variable(function: str, suspect: _Suspect, expected: Trace, yours: Trace, standard: Standard) -> Divergence:
    name = suspect.expected.name
    lines = suspect.expected.line, suspect.yours.line
    if suspect.difference is None:
        turns = [f"{assignment.count:,} times" for assignment in (suspect.expected, suspect.yours)]
        problem = f"the loop over {name} runs a different number of times."
        return Divergence(
            function,
            name,
            problem,
            Side(yours.language, lines[1], turns[1]),
            Side(expected.language, lines[0], turns[0]),
            reason="turns",
        )
    divergence = divergence_at(
        function,
        name,
        suspect.difference,
        (suspect.expected, suspect.yours),
        standard,
        (expected.language, yours.language),
    )
    hint = _hint(suspect.expected.value, suspect.yours.value, expected, yours, suspect.expected, lines)
    return replace(divergence, hint=hint)


def _at_result(function: str, expected: Trace, yours: Trace, standard: Standard) -> Divergence:
    lines = expected.last_line, yours.last_line
    difference = None if expected.error or yours.error else first_difference(expected.result, yours.result, standard)
    if difference:
        pair = (
            Assignment(RESULT, lines[0], comparable(expected.result)),
            Assignment(RESULT, lines[1], comparable(yours.result)),
        )
        divergence = divergence_at(function, RESULT, difference, pair, standard, (expected.language, yours.language))
        return replace(divergence, hint=_hint(expected.result, yours.result, expected, yours, None, lines))
    if yours.error is not None:
        problem = "yours stops with an error."
    elif expected.error is not None:
        problem = "yours returns a value where an error is expected."
    else:
        problem = "the results differ."
    your_side, expected_side = (
        Side(trace.language, trace.last_line, trace.error or describe(comparable(trace.result)))
        for trace in (yours, expected)
    )
    reason = "value" if yours.error is None and expected.error is None else "error"
    return Divergence(function, RESULT, problem, your_side, expected_side, reason=reason)


def _hint(
    expected_value: Any,
    your_value: Any,
    expected: Trace,
    yours: Trace,
    assignment: Assignment | None,
    lines: tuple[Line | None, ...],
) -> str | None:
    variables = {**yours.arguments, **expected.arguments}
    for earlier in expected.assignments:
        if assignment and (earlier.line, earlier.value) == (assignment.line, assignment.value):
            break
        # An argument stays at hand beside a later value of the same name.
        is_argument = earlier.name in yours.arguments or earlier.name in expected.arguments
        variables[f"the new {earlier.name}" if is_argument else earlier.name] = earlier.value
    counters = [step.line for step in (*expected.assignments, *yours.assignments) if step.is_counter]
    code = "\n".join(line.text for line in dict.fromkeys([*lines, *counters]) if line)
    hint = find_hint(expected_value, your_value, variables, code)
    drew = expected.drew if assignment is None else assignment.drew
    if hint is None and drew and yours.random_state not in (None, expected.random_state):
        return RANDOM_STREAM
    return hint
