"""From a value of a script that differs, back to the first Python line that is to blame for it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from port.parity.comparing.alignment import ROW_ORDER
from port.parity.comparing.closeness import Standard
from port.parity.comparing.differences import Difference, first_difference
from port.parity.comparing.divergence import Divergence, Side, divergence_at
from port.parity.comparing.hints import find_hint, is_one_below, is_rearranged
from port.parity.comparing.rules import rule_to_write
from port.parity.comparing.tables import columns_of, first_wrong_step
from port.parity.comparing.tracing import Assignment
from port.parity.comparing.values import Cells, Value, cell_count, row_count
from port.parity.scripts.equality import ScriptSide
from port.parity.scripts.history import InnerStep, Version
from port.parity.scripts.pairing import Pairing


@dataclass(frozen=True)
class Cause:
    """A value that Python gives to one of R's variables, and that R never had."""

    expected: Version
    yours: Version
    steps: tuple[InnerStep, InnerStep]  # R's and Python's, which may be the two versions themselves

    @property
    def time(self) -> int:
        return self.steps[1].time


def first_cause(pairing: Pairing, version: Version, twin: Version) -> Cause:
    """Values that agree with R's end the search, so whatever is only on the way to one of them is passed over."""
    r, python = pairing.r.history, pairing.python.history
    r_before = r.ancestors(version)
    suspects = python.ancestors(twin, lambda source: source.number not in pairing.agreeing or source.is_counter)
    if twin.sort == "file" or (twin.sort == "shown" and not twin.steps):  # it may only be a copy of a variable
        version, twin = _original(pairing.r, version), _original(pairing.python, twin, pairing.agreeing)

    causes = [_cause_in(pairing, _up_to(version, r_before), _up_to(twin, suspects)) or _as_a_whole(version, twin)]
    for name in {it.name for it in r_before if it.sort == "variable"} - {version.name}:
        expected = [it for it in r_before if it.name == name and it.sort == "variable"]
        yours = [
            it for it in suspects if it.sort == "variable" and any(it in pairing.namesakes(each) for each in expected)
        ]
        if yours and yours[-1].is_counter:
            causes += _turns(pairing, expected[-1], yours[-1])
        elif yours and not is_convention(pairing, expected[-1], yours[-1]):
            causes += filter(None, [_cause_in(pairing, expected, yours)])
    return min(causes, key=lambda cause: cause.time)


def is_convention(pairing: Pairing, version: Version, twin: Version) -> bool:
    """Whether Python has R's value in its own way: counted from 0, transposed, or in another order of rows."""
    values = pairing.r.values.glance(version.kept), pairing.python.values.glance(twin.kept)
    is_positions = is_one_below(*values) and cell_count(values[0]) > 1
    any_order = replace(pairing.standard(version), up_to=(ROW_ORDER,))
    is_reordered = bool(columns_of(values[0])) and not first_difference(*values, any_order)
    return is_positions or is_rearranged(*values) or is_reordered


def as_divergence(pairing: Pairing, cause: Cause, root: tuple[Version, Version]) -> Divergence:
    """With the hint that its numbers give, and the rule that would accept the difference in `root`."""
    version, standard = cause.expected, pairing.standard(cause.expected)
    pair = _assignment(pairing.r, cause.steps[0], whole=True), _assignment(pairing.python, cause.steps[1], whole=True)
    if (cause.steps[0].kept.whole is None) != (cause.steps[1].kept.whole is None):
        pair = _assignment(pairing.r, cause.steps[0]), _assignment(pairing.python, cause.steps[1])
    values = pair[0].value, pair[1].value
    if cause.steps[1].role == "turns":
        sides = (
            Side(language, it.line, f"{_number(it.value):,.0f} times")
            for language, it in zip(("R", "Python"), pair, strict=True)
        )
        expected, yours = sides
        problem = f"the loop over {version.name} runs a different number of times."
        return Divergence(None, version.label, problem, yours, expected, reason="turns")

    difference = first_difference(*values, standard) or first_difference(*values, replace(standard, atol=0))
    is_sampled = any(step.kept.whole is None for step in cause.steps)
    if is_sampled or difference is None:
        sketches = replace(version, kept=cause.steps[0].kept), replace(cause.yours, kept=cause.steps[1].kept)
        difference = pairing.difference_of_steps(*sketches) or difference or Difference("", "value", "", "")
    subject = f"the value shown on {version.label}" if version.sort == "shown" else version.label
    divergence = replace(divergence_at(None, subject, difference, pair, standard), variable=version.label)
    at_hand = {it.label: pairing.r.values.glance(it.kept) for it in pairing.r.history.ancestors(version)}
    code = "\n".join(step.line.text for step in cause.steps if step.line)
    ends = pairing.r.values.value(root[0].kept), pairing.python.values.value(root[1].kept)
    rule = (
        rule_to_write(root[0].label, *ends, pairing.standard(root[0]))
        if root[0].kept.sketch is None or not is_sampled
        else None
    )
    hint = " ".join(filter(None, [find_hint(*values, at_hand, code), rule])) or None
    return replace(divergence, hint=hint, details=() if is_sampled else divergence.details)


def _original(side: ScriptSide, copy: Version, passed_over: set[int] | None = None) -> Version:
    """The one table that a file was written from, or that a shown table was made from without a change."""
    value = side.values.glance(copy.kept)
    sources = [side.history.versions[number] for number in copy.sources if number not in (passed_over or ())]
    alike = [
        it
        for it in sources
        if columns_of(value) and set(columns_of(side.values.glance(it.kept))) == set(columns_of(value))
    ]
    is_same = len(alike) == 1 and not first_difference(side.values.glance(alike[0].kept), value)
    return alike[0] if is_same else copy


def _up_to(version: Version, earlier: list[Version]) -> list[Version]:
    same = (it for it in earlier if it.sort == version.sort == "variable" and it.name == version.name)
    return [*(it for it in same if it.number < version.number), version]


def _as_step(version: Version) -> InnerStep:
    return InnerStep(version.line, "whole", version.kept, version.time)


def _as_a_whole(version: Version, twin: Version) -> Cause:
    return Cause(version, twin, (_as_step(version), _as_step(twin)))


def _assignment(side: ScriptSide, step: InnerStep, *, whole: bool = False) -> Assignment:
    return Assignment("", step.line, side.values.value(step.kept) if whole else side.values.glance(step.kept))


def _number(value: Value) -> float:
    return float(value.values.item()) if isinstance(value, Cells) else 0.0


def _turns(pairing: Pairing, version: Version, twin: Version) -> Iterator[Cause]:
    counts = [[step for step in it.steps if step.role == "turns"] for it in (version, twin)]
    for pair in zip(*counts, strict=True) if len(counts[0]) == len(counts[1]) else ():
        if _number(pairing.r.values.glance(pair[0].kept)) != _number(pairing.python.values.glance(pair[1].kept)):
            yield Cause(version, twin, pair)


def _cause_in(pairing: Pairing, expected: list[Version], yours: list[Version]) -> Cause | None:
    """Among the versions of one variable on each side. There is none if each of yours is on the way to R's."""
    standard = pairing.standard(expected[-1])
    in_a_loop = next(_causes_in_loops(pairing, expected, yours, standard), None)
    if columns_of(pairing.r.values.glance(expected[-1].kept)) and columns_of(
        pairing.python.values.glance(yours[-1].kept)
    ):
        return in_a_loop or _cause_in_tables(pairing, expected, yours, standard)
    expected = [it for it in expected[:-1] if not _is_constant(pairing.r.values.glance(it.kept))] + expected[-1:]
    shapes = {_shape(pairing.r.values.glance(it.kept)) for it in expected}
    for at, twin in enumerate(yours):
        value, later = pairing.python.values.glance(twin.kept), yours[at + 1 :]
        is_yet_to_be_filled = any(step.role == "part" for it in later for step in it.steps) or _is_constant(value)
        if later and (is_yet_to_be_filled or _shape(value) not in shapes):
            continue
        cause = _as_a_whole(expected[at if len(expected) == len(yours) else -1], twin)
        return in_a_loop if in_a_loop and in_a_loop.time < cause.time else cause
    return None


def _causes_in_loops(
    pairing: Pairing, expected: list[Version], yours: list[Version], standard: Standard
) -> Iterator[Cause]:
    """Where both sides set the variable, or parts of it, turn by turn."""
    for role in ("whole", "part"):
        r_steps = [(it, step) for it in expected for step in it.steps if step.role == role]
        r_values = [pairing.r.values.glance(step.kept) for _, step in r_steps]
        your_steps = [(it, step) for it in yours for step in it.steps if step.role == role]
        for (version, r_step), (twin, step) in zip(r_steps, your_steps, strict=False):
            value = pairing.python.values.glance(step.kept)
            if _shape(value) in map(_shape, r_values) and all(first_difference(it, value, standard) for it in r_values):
                yield Cause(version, twin, (r_step, step))
                break


def _cause_in_tables(
    pairing: Pairing, expected: list[Version], yours: list[Version], standard: Standard
) -> Cause | None:
    def tables(side: ScriptSide, versions: list[Version]) -> dict[int, tuple[Assignment, Version, InnerStep]]:
        steps = (
            (it, step)
            for it in versions
            for step in (*(each for each in it.steps if each.role == "step"), _as_step(it))
        )
        found = ((_assignment(side, step), version, step) for version, step in steps)
        return {id(each[0]): each for each in found if columns_of(each[0].value)}

    r_tables, your_tables = tables(pairing.r, expected), tables(pairing.python, yours)
    pair = first_wrong_step([it[0] for it in r_tables.values()], [it[0] for it in your_tables.values()], standard)
    if pair is None:
        return None
    (_, version, r_step), (_, twin, step) = r_tables[id(pair[0])], your_tables[id(pair[1])]
    return Cause(version, twin, (r_step, step))


def _shape(value: Value) -> tuple[int, int]:
    return row_count(value), cell_count(value)


def _is_constant(value: Value) -> bool:
    """As an array is before it is filled, or a sum before its loop."""
    if not isinstance(value, Cells):
        return value is None
    cells = value.values.ravel()
    return not cells.size or bool(value.missing.all()) or bool((cells == (cells[0] if cells.size > 1 else 0)).all())
