"""The check of a whole script, in Python's worker: run the translation, and judge each of R's values by it."""

import ast
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from port.parity.comparing.closeness import Closeness
from port.parity.comparing.divergence import Divergence, Side
from port.parity.comparing.fits import SLACKS
from port.parity.comparing.values import Opaque, Value, comparable
from port.parity.running.python_files import relied_on
from port.parity.running.python_loader import parse
from port.parity.running.sources import Source
from port.parity.scripts.calls import ScriptRun
from port.parity.scripts.causes import Cause, as_divergence, first_cause, is_convention
from port.parity.scripts.equality import ScriptSide
from port.parity.scripts.findings import ScriptFindings, marks_of_lines, value_results
from port.parity.scripts.following import MOST_SHOWN, PythonRun, run_script
from port.parity.scripts.history import Kept, Version
from port.parity.scripts.loans import Loans
from port.parity.scripts.options import Options
from port.parity.scripts.outputs import content_of, written_by_python
from port.parity.scripts.pairing import Match, Pairing
from port.parity.scripts.reruns import Reruns
from port.parity.scripts.snapshots import Snapshots, difference_between
from port.parity.verdicts import AGREES, DIFFERS, NOT_CHECKED, SKIPPED

_HARMLESS = "it differs from Python's, but no result that it leads to does"


class Analysis:
    def __init__(self, source: Source, run: ScriptRun, options: Options) -> None:
        assert run.history is not None
        self._source, self._run, self._options = source, run, options
        self._files = {version.kept.whole: version for version in run.history.versions if version.sort == "file"}
        self._r = ScriptSide(run.history, Snapshots.cached(self._read_r))
        self._long_results = [it for it in run.history.versions if it.is_result and it.kept.sketch is not None]
        self._draws = run.values.draw_log.within(sorted({version.draws for version in run.history.versions}))
        start = time.monotonic()
        self._python = self._run_python(parse(source), None)
        self._reruns = Reruns(source, self._r, self._run_python, time.monotonic() - start)

    @property
    def variables(self) -> dict[str, object]:
        return self._python.variables

    def check(self) -> ScriptFindings:
        self._refuse_idle_rules()
        history = self._r.history
        python, file_twins = written_by_python(self._python, history)
        pairing = Pairing(self._r, python, self._options, self._reruns.is_noise)
        matches = pairing.matches() | {
            number: self._file_match(pairing, number, it) for number, it in file_twins.items()
        }
        loans = Loans(pairing, self._python)
        matches = {
            number: self._in_context(history.versions[number], it) for number, it in loans.judged(matches).items()
        }
        matches |= dict(self._harmless_steps(pairing, matches))

        causes = self._causes(pairing, matches)
        divergences = self._divergences(pairing, loans, causes, matches)
        for cause, _ in causes:
            if matches.get(cause.expected.number, Match(AGREES)).verdict not in (DIFFERS, SKIPPED):
                matches[cause.expected.number] = Match(DIFFERS, cause.yours)
        results, marks = list(value_results(history, matches)), marks_of_lines(history, matches)
        return ScriptFindings(results, divergences, *marks, has_borrowed=self._python.lender.asked > 0)

    def _causes(self, pairing: Pairing, matches: dict[int, Match]) -> list[tuple[Cause, tuple[Version, Version]]]:
        """One for each line that is to blame, with a pair that differs because of it: a result, if there is one."""
        versions = self._r.history.versions
        pairs = [(versions[number], it.twin) for number, it in matches.items() if it.verdict == DIFFERS and it.twin]
        by_line: dict[object, tuple[Cause, tuple[Version, Version]]] = {}
        for pair in sorted(pairs, key=lambda pair: not pair[0].is_result):
            cause = first_cause(pairing, *pair)
            by_line.setdefault(cause.steps[1].line, (cause, pair))
        return sorted(by_line.values(), key=lambda found: found[0].time)

    def _divergences(
        self,
        pairing: Pairing,
        loans: Loans,
        causes: list[tuple[Cause, tuple[Version, Version]]],
        matches: dict[int, Match],
    ) -> list[Divergence]:
        """In the order in which Python came to them."""
        in_draws = loans.divergences(matches)
        in_values = [
            (cause.time, self._reruns.with_remedy(pairing, cause, root, as_divergence(pairing, cause, root)))
            for cause, root in causes
            if not loans.explains(cause, in_draws)
        ]
        divergences = [divergence for _, divergence in sorted([*in_draws, *in_values], key=lambda pair: pair[0])]
        if stop := self._python.history.stop:
            sides = Side("Python", stop.line, stop.cause), Side("R", None, "no error here")
            divergences.append(Divergence(None, "the script", "yours stops with an error.", *sides, reason="error"))
        return divergences

    def _refuse_idle_rules(self) -> None:
        python_names = {version.name for version in self._python.history.versions}
        for name, version in {version.label: version for version in self._r.history.versions}.items():
            rule = self._options.rule(name)
            if rule.python and rule.python not in python_names and not self._python.history.stop:
                raise ValueError(
                    f"{self._source.name} has no variable {rule.python!r}. Correct the name in --map or the rules."
                )
            if rule.only or rule.positions:
                rule.refuse_unknown_parts(name, self._r.values.glance(version.kept))

    def _run_python(self, tree: ast.Module, change: Callable[[Any], Any] | None) -> PythonRun:
        return run_script(self._source, tree, self._draws, self._may_be_a_result, change)

    def _read_r(self, position: int) -> Value:
        value = self._run.values[position]
        if position in self._files:
            return content_of(self._files[position].label, value.value.tobytes(), self._run.values.encoding)
        return comparable(value)

    def _may_be_a_result(self, values: Snapshots, kept: Kept) -> bool:
        loose = (replace(self._options.standard_for(it.label), slack=max(SLACKS.values())) for it in self._long_results)
        pairs = zip(self._long_results, map(Closeness, loose), strict=True)
        return any(
            not difference_between(self._r.values, it.kept, values, kept, close, by_sketch=True) for it, close in pairs
        )

    def _file_match(self, pairing: Pairing, number: int, twin: Version | str) -> Match:
        version = self._r.history.versions[number]
        if isinstance(twin, str):
            return Match(NOT_CHECKED, reason=twin)
        if isinstance(content := self._r.values.value(version.kept), Opaque):
            return Match(NOT_CHECKED, twin, f"it is {content.description}")
        return pairing.judged(version, twin)

    def _in_context(self, version: Version, match: Match) -> Match:
        if reason := self._options.rule(version.label).skip:
            return Match(SKIPPED, reason=reason)
        if version.times > MOST_SHOWN and match.verdict == AGREES and not self._options.sample:
            return Match(
                NOT_CHECKED, match.twin, f"only its first {MOST_SHOWN:,} values were kept: --sample accepts that"
            )
        as_found = relied_on(self._python.uses_of_files)
        changed_inputs = [
            path for path in self._run.files.read if path in self._run.files.written and as_found.get(str(path))
        ]
        if changed_inputs and match.verdict == DIFFERS:
            return Match(
                NOT_CHECKED, match.twin, f"Python reads {changed_inputs[0].name}, which is no longer as R found it"
            )
        return match

    def _harmless_steps(self, pairing: Pairing, matches: dict[int, Match]) -> Iterator[tuple[int, Match]]:
        """A step that differs fails the check only if it leads to a result that does not agree, or to none."""
        history = self._r.history
        results = [it for it in history.versions if it.is_result and it.number in matches]
        in_doubt = [it for it in results if matches[it.number].verdict in (DIFFERS, NOT_CHECKED)]

        def leading_to(ends: list[Version], *, past_agreement: bool) -> set[int]:
            def through(step: Version) -> bool:
                return past_agreement or matches.get(step.number, Match(NOT_CHECKED)).verdict != AGREES

            return {step.number for end in ends for step in history.ancestors(end, through)}

        harmful, covered = leading_to(in_doubt, past_agreement=False), leading_to(results, past_agreement=True)
        for number, match in matches.items():
            version = history.versions[number]
            if match.verdict == DIFFERS and match.twin and not version.is_result:
                is_harmless = number not in harmful and (number in covered or not history.is_last(version))
                if is_harmless or is_convention(pairing, version, match.twin):
                    yield number, Match(NOT_CHECKED, match.twin, _HARMLESS)
