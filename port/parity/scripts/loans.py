"""What the loan of R's draws to a script means for each of its results."""

from collections.abc import Iterator
from dataclasses import replace

from port.parity.comparing.divergence import Divergence
from port.parity.comparing.rules import is_acceptable
from port.parity.lending.faults import Fault, Misfit, divergence_in_draws, given_the_draws, is_beyond_chance
from port.parity.scripts.causes import Cause
from port.parity.scripts.following import PythonRun
from port.parity.scripts.history import Version
from port.parity.scripts.pairing import Match, Pairing
from port.parity.verdicts import AGREES, DIFFERS, NOT_CHECKED, SKIPPED


class Loans:
    """A value that agrees beyond chance shows that the draws before it did no harm, so doubt ends there."""

    def __init__(self, pairing: Pairing, run: PythonRun) -> None:
        self._pairing, self._lender, self._has_own_stream = pairing, run.lender, run.has_own_stream
        self._r, self._python = pairing.r.history, pairing.python.history
        self._faults = [
            fault for fault in run.lender.faults() if not (self._python.stop and fault.misfit is Misfit.COUNT)
        ]
        is_needed = self._faults or any(it.draws[1] > it.draws[0] for it in self._r.versions)
        sure = {
            number: twins
            for number, twins in (pairing.equals.items() if is_needed else ())
            if twins and is_beyond_chance(pairing.r.values.glance(self._r.versions[number].kept))
        }
        self._sure_in_r, self._sure_in_python = set(sure), {twin.number for twins in sure.values() for twin in twins}

    def judged(self, matches: dict[int, Match]) -> dict[int, Match]:
        return {number: self._judged(self._r.versions[number], match) for number, match in matches.items()}

    def divergences(self, matches: dict[int, Match]) -> list[tuple[float, Divergence]]:
        """Each with its time. There are none if all of R's results that come from draws agree."""
        in_doubt = [
            version
            for version in self._r.versions
            if version.is_result and matches.get(version.number, Match(AGREES)).verdict not in (AGREES, SKIPPED)
        ]
        twins = filter(None, (matches[version.number].twin for version in in_doubt))
        faults = {fault for twin in twins for fault in self._faults_before(twin)}
        if any(next(self._drawing_before(version), None) for version in in_doubt):
            faults |= {
                fault for fault in self._faults if fault.r_call is not None and not self._led_to_agreement(fault)
            }
        first_unlent = min((fault.time for fault in self._faults if fault.misfit is Misfit.UNLENT), default=None)
        counting = (
            it for it in faults if it.misfit is not Misfit.UNLENT and (first_unlent is None or it.time < first_unlent)
        )
        # The first fault puts all later draws out of step.
        return [(fault.time, self._divergence(fault)) for fault in sorted(counting, key=lambda it: it.time)[:1]]

    def explains(self, cause: Cause, in_draws: list[tuple[float, Divergence]]) -> bool:
        """Whether a variable differs only because the draws that it comes from do."""
        *_, finished = cause.yours, *self._python.changes_of(cause.yours)
        lines = {fault.line for fault in self._faults_before(finished)}
        is_in_a_loop = cause.steps[1].kept != cause.yours.kept
        latest = cause.time if is_in_a_loop else finished.time
        return any(time <= latest and divergence.yours.line in lines for time, divergence in in_draws)

    def _judged(self, version: Version, match: Match) -> Match:
        reasons = (self._lender.why_not_lent(it.draws) for it in self._drawing_before(version))
        not_lent = None if self._has_own_stream else next(filter(None, reasons), None)
        if match.twin is None or match.verdict == NOT_CHECKED:
            return replace(match, reason=not_lent or match.reason)
        values = self._pairing.r.values.glance(version.kept), self._pairing.python.values.glance(match.twin.kept)
        verdict, reason = given_the_draws(match.verdict, values[0], self._faults_before(match.twin), not_lent)
        if verdict == match.verdict or (
            match.verdict == DIFFERS and is_acceptable(*values, self._pairing.standard(version))
        ):
            return match
        return Match(NOT_CHECKED, match.twin, reason or "it comes from other draws than R's, so it may agree by chance")

    def _drawing_before(self, version: Version) -> Iterator[Version]:
        before = self._r.ancestors(version, lambda source: source.number not in self._sure_in_r)
        return (it for it in (version, *before) if it.draws[1] > it.draws[0])

    def _faults_before(self, twin: Version) -> list[Fault]:
        if not self._faults:
            return []
        before = [twin, *self._python.ancestors(twin, lambda source: source.number not in self._sure_in_python)]
        return [fault for fault in self._faults if any(self._is_of(fault, version) for version in before)]

    def _is_of(self, fault: Fault, version: Version) -> bool:
        """Whether it arose in the statement that made a version. A wrong count spoils every draw after it too."""
        return version.start <= fault.moment <= version.time or (
            fault.misfit is Misfit.COUNT and version.has_drawn and fault.moment <= version.time
        )

    def _led_to_agreement(self, fault: Fault) -> bool:
        sure = [self._python.versions[number] for number in self._sure_in_python]
        return any(it.start <= fault.moment <= it.time for twin in sure for it in (twin, *self._python.ancestors(twin)))

    def _divergence(self, fault: Fault) -> Divergence:
        """Beside the variable of R's statement that the draws went to."""
        function, position = fault.r_call or ("", -1)
        drew = [it for it in self._r.versions if it.draws[0] <= position < it.draws[1] and not it.is_counter]
        named = (it for it in drew if it.line and function.partition(" ")[0] in it.line.text)
        version = next(named, drew[0] if drew else None)
        name, line = (version.label, version.line) if version else ("the script", None)
        return divergence_in_draws(None, name, fault, line)
