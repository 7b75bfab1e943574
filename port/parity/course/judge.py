"""From the divergences that the stages find to a verdict for each function."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from port.parity.comparing.divergence import Divergence
from port.parity.course.agreement import call_divergence
from port.parity.course.calls import CourseCall, Failure, Outcome, Settings
from port.parity.course.causes import CORRECTED, NAMED_CAUSES, Causes, SharedCause
from port.parity.course.explanations import explain_on_probe, explain_without_trace, without_advice_on_tolerance
from port.parity.course.guards import find_guard, guard_in_r, with_guard, with_hint_on_log_of_zero
from port.parity.course.python_code import Port, UserPython
from port.parity.course.reference import Reference
from port.parity.course.results import Judgement
from port.parity.course.signatures import CALLEES, FUNCTIONS, GRADS, SIGMOID
from port.parity.course.small_inputs import Probe
from port.parity.course.starting_weights import drawn_divergence, with_r_distribution
from port.parity.verdicts import AGREES, DIFFERS, NOT_CHECKED

# What the course does in the place of each correction.
_IN_THE_COURSE = {
    "corrected_derivative": "it uses the derivative of tanh, 1 - a1**2, though the layer is a sigmoid",
    "corrected_bias": "it gives every unit of a layer the same bias gradient, the sum over the whole layer",
}


@dataclass(frozen=True)
class Findings:
    """What the stages have found so far."""

    first: dict[str, Divergence] = field(default_factory=dict)  # of each function
    largest_errors: dict[str, float] = field(default_factory=dict)  # of each function, in the calls that agreed
    only_with_several_outputs: frozenset[str] = frozenset()  # where the asked run has one, so they do not count
    both_depart: bool = False  # from the port, which then cannot stand between the sides

    @property
    def has_training_fault(self) -> bool:
        """Whether a function that training calls differs, so that the whole runs must."""
        return bool(self.first.keys() - {SIGMOID, "predict_nn"})

    def plus(self, *divergences: Divergence | None) -> "Findings":
        first = dict(self.first)
        for divergence in filter(None, divergences):
            first.setdefault(divergence.name, divergence)
        return replace(self, first=first)

    def plus_departures(self, r: list[Divergence], python: list[Divergence]) -> "Findings":
        """Where one side alone departs from the port, the two differ."""
        return replace(self, both_depart=True) if self.both_depart or (r and python) else self.plus(*r, *python)

    def plus_error(self, function: str, error: float) -> "Findings":
        largest = max(self.largest_errors.get(function, 0), error)
        return replace(self, largest_errors=self.largest_errors | {function: largest})


def compare_answers(
    call: CourseCall, r: Outcome, answer: Outcome, python: Port | UserPython, reference: Reference
) -> Divergence | None:
    """`call_divergence`, but a user's random_params may draw other numbers than R's."""
    if python.draws_other_numbers(call):
        return drawn_divergence(call, r, answer)
    divergence = call_divergence(call, r, answer, exact=reference.settings.exact)
    if divergence and call.function == "random_params":
        return with_r_distribution(divergence, reference.many_draws)
    return divergence


class _FailingProbe(NamedTuple):
    probe: Probe
    found: Divergence
    isolated: Outcome  # Python's answer in isolation
    direct: Outcome  # and as usual


class Judge:
    """Blames each divergence on the function that made it, and explains it on one of the `probes`."""

    def __init__(self, reference: Reference, python: Port | UserPython, probes: list[Probe], found: Findings) -> None:
        self._reference, self._python, self._probes, self._found = reference, python, probes, found
        self._causes = Causes(python, probes) if isinstance(python, UserPython) else None

    def judgement(self) -> Judgement:
        start = self._unusable_start()
        if start:
            self._found = self._found.plus(start)
        shared = self._causes.shared(self._differing()) if self._causes else []
        functions: dict[str, str] = {}
        reasons, at_outputs, divergences = {}, [], []
        for function in FUNCTIONS:
            reason = self._why_not_checked(function, functions, shared)
            if reason:
                functions[function], reasons[function] = NOT_CHECKED, reason
            elif function in self._found.first:
                functions[function] = DIFFERS
                found = self._with_likely_cause(self._facing_the_user(self._found.first[function]))
                at_outputs.append(found)
                divergences.append(start if start and function == start.function else self._reported(found, shared))
            else:
                functions[function] = AGREES
        matching = self._matching_flags() if functions["backward_prop"] == DIFFERS else None
        return Judgement(
            functions=functions,
            reasons=reasons,
            first_divergence=at_outputs[0] if at_outputs else None,
            divergences=tuple(self._with_hint_on_corrections(each, matching) for each in divergences),
            matching=matching,
            closest=matching or (self._closest_gradients() if functions["backward_prop"] == DIFFERS else None),
            only_with_several_outputs=self._causes_with_several(functions),
            largest_errors={name: gap for name, gap in self._found.largest_errors.items() if functions[name] == AGREES},
        )

    def _differing(self) -> list[str]:
        written = self._python.defined.keys() - self._python.stubs
        return [name for name in FUNCTIONS if name in self._found.first and name in written]

    def _unusable_start(self) -> Divergence | None:
        if self._causes is None or "train_nn" not in self._differing() or "random_params" in self._found.first:
            return None
        return self._causes.unusable_start(self._found.first["train_nn"])

    def _reported(self, found: Divergence, shared: list[SharedCause]) -> Divergence:
        """A function's divergence, traced to its line, and with its cause where that is known."""
        explained = without_advice_on_tolerance(self._explained(found))
        explained = replace(explained, hint=found.hint or explained.hint)
        for cause in shared:
            if cause.function == found.function:
                return replace(explained, reason=cause.reason, call=None, **cause.changes)
        if self._causes is None or explained.reason in NAMED_CAUSES:
            return explained
        return self._causes.named(explained, found)

    def _with_hint_on_corrections(self, divergence: Divergence, matching: Settings | None) -> Divergence:
        asked = self._reference.settings
        if matching is None or asked.flags or divergence.function != "backward_prop" or divergence.reason == CORRECTED:
            return divergence
        habits = "; and ".join(_IN_THE_COURSE[name] for name, on in matching.corrections.items() if on)
        hint = f"Yours has the {matching.gradients}, as calculus gives it. The course differs: {habits}."
        return replace(divergence, hint=hint, reason=CORRECTED)

    def _why_not_checked(self, function: str, earlier: dict[str, str], shared: list[SharedCause]) -> str | None:
        if function not in self._reference.defined:
            return "it is not written in R"
        if isinstance(self._python, UserPython) and function not in self._python.defined:
            return self._python.why_absent(function)
        for cause in shared:
            if function in cause.followers:
                return f"it follows the convention of your {cause.function}; correct that first"
        if function == SIGMOID and not any(probe.call.function == SIGMOID for probe in self._probes):
            return "the recording has no calls of it"
        if function in self._python.stubs:
            return "it is not written yet"
        if isinstance(self._python, UserPython) and function in self._python.borrowed:
            return "it is nnport's own function, not a translation"
        broken = [name for name in CALLEES.get(function, ()) if self._is_broken(name, earlier[name])]
        if function in self._found.first and broken and not self._shows_fault_in_isolation(function):
            return f"it relies on {', '.join(broken)}; no fault of its own was found"
        return None

    def _is_broken(self, function: str, verdict: str) -> bool:
        """A file that has no sigmoid_activation may do without it."""
        if function == SIGMOID and verdict == NOT_CHECKED:
            return function in self._python.stubs
        return verdict != AGREES

    def _shows_fault_in_isolation(self, function: str) -> bool:
        for failing in self._failing_probes(function):
            # An error in isolation alone may come from a convention that the file's functions share.
            pairs = ((failing.isolated, failing.direct), (failing.probe.traced_answer, failing.probe.answer))
            if all(not isinstance(alone, Failure) or alone == usual for alone, usual in pairs):
                return True
        return False

    def _failing_probes(self, function: str) -> Iterator[_FailingProbe]:
        """Each probe on which the function differs in isolation."""
        for probe in self._probes:
            direct = self._python.answer(probe.call)  # earlier calls too, whose results later ones may need
            if probe.call.function != function:
                continue
            isolated = self._python.answer(probe.call, isolated=True) if function in CALLEES else direct
            if found := compare_answers(probe.call, probe.traced_answer, isolated, self._python, self._reference):
                yield _FailingProbe(probe, self._facing_the_user(found), isolated, direct)

    def _explained(self, found: Divergence) -> Divergence:
        """On the first small input that shows it; but a guard on the last, which is the most extreme."""
        function, python = found.name, self._python
        first = next(self._divergences(function), None)
        if first is None:
            probes = (probe for probe in self._probes if probe.call.function == function)
            return explain_without_trace(found, next(probes, None), python)
        if isinstance(python, UserPython):
            guard = find_guard(python, lambda: any(self._failing_probes(function)))
            return with_guard([first, *self._divergences(function)][-1], guard) if guard else first
        *_, last = first, *self._divergences(function)
        guard = None if found.reason == "error" else guard_in_r(last)
        return with_guard(last, guard) if guard else first

    def _divergences(self, function: str) -> Iterator[Divergence]:
        for probe, found, isolated, _ in self._failing_probes(function):
            yield with_hint_on_log_of_zero(explain_on_probe(found, probe, self._python, isolated), found)

    def _facing_the_user(self, found: Divergence) -> Divergence:
        """A user's Python is "yours" if there is one, and otherwise R is."""
        if isinstance(self._python, UserPython):
            return found
        return replace(found, yours=found.expected, expected=found.yours)

    def _with_likely_cause(self, found: Divergence) -> Divergence:
        if found.hint or found.iteration > 1 or found.function not in ("random_params", "train_nn"):
            return found
        if isinstance(self._python, UserPython) and self._python.skips_random_params:
            return replace(found, hint="train_nn must call random_params, so that it can start from R's weights.")
        if self._reference.sets_seed:
            remark = "The R code calls set.seed inside its functions. Pass the same number as --seed, or remove that."
            return replace(found, hint=remark)
        return found

    def _causes_with_several(self, functions: dict[str, str]) -> tuple[str, ...]:
        differing = self._found.only_with_several_outputs
        innermost = [name for name in differing if differing.isdisjoint(CALLEES.get(name, ()))]
        return tuple(name for name in FUNCTIONS if name in innermost and functions[name] == AGREES)

    def _matching_flags(self) -> Settings | None:
        """Other corrections, with which backward_prop does agree on the small inputs."""
        others = (other for other in self._reference.settings.variants if other != self._reference.settings)
        return next((other for other in others if self._probes and self._gradients_agree(other)), None)

    def _closest_gradients(self) -> Settings:
        """The corrections with which the most gradients agree, for a backward_prop that has some other fault too."""
        answers = []
        for probe in self._probes:
            answer = self._python.answer(probe.call) if isinstance(self._python, UserPython) else probe.answer
            if probe.call.function == "backward_prop" and not isinstance(answer, Failure):
                answers.append((probe.call, answer))

        def agreeing(settings: Settings) -> int:
            count = 0
            for call, answer in answers:
                right = Port(settings).answer(call)
                if not isinstance(right, Failure):
                    count += sum(
                        not call_divergence(call, right, right | {key: answer[key]}, exact=False) for key in GRADS
                    )
            return count

        return max(self._reference.settings.variants, key=agreeing)

    def _gradients_agree(self, settings: Settings) -> bool:
        """The port stands for a side that takes the corrections as arguments."""
        port = Port(settings)
        python = port if self._python.takes_corrections else self._python
        for probe in self._probes:
            answer = python.answer(probe.call)
            if probe.call.function == "backward_prop":
                r = port.answer(probe.call) if self._reference.takes_corrections else probe.answer
                if call_divergence(probe.call, r, answer, exact=False):
                    return False
        return not (python is port and self._reference.takes_corrections)
