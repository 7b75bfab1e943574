"""From the mismatches of an examination to a verdict for each function."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from port.parity.comparing.divergence import AGREES, DIFFERS, NOT_CHECKED, Divergence
from port.parity.course.calls import Answer, Call, Failure
from port.parity.course.explanations import explain_on_probe, explain_without_trace, without_advice_on_tolerance
from port.parity.course.guards import find_guard, guard_in_r, with_guard, with_hint_on_log_of_zero
from port.parity.course.mismatches import find_mismatch, largest_error
from port.parity.course.python_code import Port, Translation
from port.parity.course.reference import Reference
from port.parity.course.results import Verdicts
from port.parity.course.settings import Settings
from port.parity.course.signatures import CALLEES, FUNCTIONS, SIGMOID
from port.parity.course.small_inputs import Probe
from port.parity.course.starting_weights import drawn_mismatch, with_r_distribution


class Judge:
    """Collects mismatches, and blames each on the function that made it.

    `several_outputs` says whether the asked run has them. If not, what differs only with several is a mere notice.
    """

    def __init__(self, reference: Reference, python: Port | Translation, *, several_outputs: bool) -> None:
        self._reference, self._python = reference, python
        self._counted = [probes for probes in reference.probes if several_outputs or not probes[0].several_outputs]
        self._several_outputs = several_outputs
        self._first: dict[str, Divergence] = {}  # of each function
        self._only_with_several: set[str] = set()
        self._largest_errors: dict[str, float] = {}

    def add(self, *mismatches: Divergence | None) -> None:
        for mismatch in filter(None, mismatches):
            self._first.setdefault(mismatch.function, mismatch)

    def compare(self, call: Call, r: Answer) -> None:
        self.add(self._mismatch(call, r, self._python.answer(call)))

    def compare_probe(self, probe: Probe) -> None:
        mismatch = self._mismatch(probe.call, probe.answer, self._python.answer(probe.call))
        if mismatch and probe.several_outputs and not self._several_outputs:
            self._only_with_several.add(mismatch.function)
        else:
            self.add(mismatch)

    def has_mismatch(self, function: str) -> bool:
        return function in self._first

    def has_training_mismatch(self) -> bool:
        return bool(self._first.keys() - {SIGMOID, "predict_nn"})

    def verdicts(self) -> Verdicts:
        functions: dict[str, str] = {}
        reasons, mismatches, divergences = {}, [], []
        for function in FUNCTIONS:
            reason = self._why_not_checked(function, functions)
            if reason:
                functions[function], reasons[function] = NOT_CHECKED, reason
            elif function in self._first:
                functions[function] = DIFFERS
                found = self._with_likely_cause(self._facing_the_user(self._first[function]))
                explained = without_advice_on_tolerance(self._explained(found))
                mismatches.append(found)
                divergences.append(replace(explained, hint=found.hint or explained.hint))
            else:
                functions[function] = AGREES
        matching = self._matching_flags() if functions["backward_prop"] == DIFFERS else None
        first = mismatches[0] if mismatches else None
        errors = {name: error for name, error in self._largest_errors.items() if functions[name] == AGREES}
        with_several = self._causes_with_several(functions)
        return Verdicts(functions, reasons, first, tuple(divergences), matching, with_several, errors)

    def _mismatch(self, call: Call, r: Answer, python: Answer) -> Divergence | None:
        if call.function == "random_params" and isinstance(self._python, Translation):
            return drawn_mismatch(call, r, python)
        mismatch = find_mismatch(call, r, python, exact=self._reference.settings.exact)
        if mismatch and call.function == "random_params":
            return with_r_distribution(mismatch, self._reference.many_draws)
        if not (mismatch or isinstance(r, Failure) or isinstance(python, Failure)):
            self._largest_errors[call.function] = max(
                self._largest_errors.get(call.function, 0), largest_error(r, python)
            )
        return mismatch

    def _why_not_checked(self, function: str, earlier: dict[str, str]) -> str | None:
        for language, defined in (("R", self._reference.defined), ("Python", self._python.defined)):
            if function not in defined:
                return f"it is not written in {language}"
        if function == SIGMOID and not self._reference.probes:
            return "the recording has no calls of it"
        if function in self._python.stubs:
            return "it is not written yet"
        if isinstance(self._python, Translation) and function in self._python.borrowed:
            return "it is nnport's own function, not a translation"
        broken = [name for name in CALLEES.get(function, ()) if self._is_broken(name, earlier[name])]
        if function in self._first and broken and not self._shows_fault_in_isolation(function):
            return f"it relies on {' and '.join(broken)}; no fault of its own was found"
        return None

    def _is_broken(self, function: str, verdict: str) -> bool:
        """A file that has no sigmoid_activation may do without it."""
        if function == SIGMOID and verdict == NOT_CHECKED:
            return function in self._python.stubs
        return verdict != AGREES

    def _shows_fault_in_isolation(self, function: str) -> bool:
        for probe, isolated, direct in self._failing_probes(function):
            # An error in isolation alone may come from a convention that the file's functions share.
            pairs = ((isolated, direct), (probe.traced_answer, probe.answer))
            if all(not isinstance(alone, Failure) or alone == usual for alone, usual in pairs):
                return True
        return False

    def _failing_probes(self, function: str) -> Iterator[tuple[Probe, Answer, Answer]]:
        """Each probe on which the function differs in isolation, with Python's answers in isolation and as usual."""
        for probes in self._counted:
            for probe in probes:
                direct = self._python.answer(probe.call)  # earlier calls too, whose results later ones may need
                if probe.call.function != function:
                    continue
                isolated = self._python.answer(probe.call, isolated=True) if function in CALLEES else direct
                if self._mismatch(probe.call, probe.traced_answer, isolated):
                    yield probe, isolated, direct

    def _explained(self, mismatch: Divergence) -> Divergence:
        """On the first small input that shows it; but a guard on the last, which is the most extreme."""
        function, python = mismatch.function, self._python
        first = next(self._divergences(function), None)
        if first is None:
            probes = (probe for probes in self._counted for probe in probes if probe.call.function == function)
            return explain_without_trace(mismatch, next(probes, None), python)
        if isinstance(python, Translation):
            guard = find_guard(python, lambda: any(self._failing_probes(function)))
            return with_guard([first, *self._divergences(function)][-1], guard) if guard else first
        *_, last = first, *self._divergences(function)
        guard = None if mismatch.reason == "error" else guard_in_r(last)
        return with_guard(last, guard) if guard else first

    def _divergences(self, function: str) -> Iterator[Divergence]:
        for probe, answer, _ in self._failing_probes(function):
            shown = self._mismatch(probe.call, probe.traced_answer, answer)
            assert shown is not None
            shown = self._facing_the_user(shown)
            yield with_hint_on_log_of_zero(explain_on_probe(shown, probe, self._python, answer), shown)

    def _facing_the_user(self, found: Divergence) -> Divergence:
        """A user's Python is "yours" if there is one, and otherwise R is."""
        if isinstance(self._python, Translation):
            return found
        return replace(found, yours=found.expected, expected=found.yours)

    def _with_likely_cause(self, mismatch: Divergence) -> Divergence:
        if mismatch.hint or mismatch.iteration > 1 or mismatch.function not in ("random_params", "train_nn"):
            return mismatch
        if isinstance(self._python, Translation) and self._python.skips_random_params:
            return replace(mismatch, hint="train_nn must call random_params, so that it can start from R's weights.")
        if self._reference.sets_seed:
            remark = "The R code calls set.seed inside its functions. Pass the same number as --seed, or remove that."
            return replace(mismatch, hint=remark)
        return mismatch

    def _causes_with_several(self, functions: dict[str, str]) -> tuple[str, ...]:
        differing = self._only_with_several
        innermost = [name for name in differing if differing.isdisjoint(CALLEES.get(name, ()))]
        return tuple(name for name in FUNCTIONS if name in innermost and functions[name] == AGREES)

    def _matching_flags(self) -> Settings | None:
        """Other corrections, with which backward_prop does agree on the small inputs."""
        settings = self._reference.settings
        for derivative, bias in product((False, True), repeat=2):
            other = replace(settings, corrected_derivative=derivative, corrected_bias=bias)
            if other != settings and self._counted and self._gradients_agree(other):
                return other
        return None

    def _gradients_agree(self, settings: Settings) -> bool:
        """The port stands for a side that takes the corrections as arguments."""
        port = Port(settings)
        python = port if self._python.takes_corrections else self._python
        for probe in (probe for probes in self._counted for probe in probes):
            answer = python.answer(probe.call)
            if probe.call.function == "backward_prop":
                r = port.answer(probe.call) if self._reference.takes_corrections else probe.answer
                if find_mismatch(probe.call, r, answer, exact=False):
                    return False
        return not (python is port and self._reference.takes_corrections)
