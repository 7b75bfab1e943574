"""The check of a whole script, in Python's worker: run the translation, and judge each of R's values by it."""

import ast
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from port.parity.comparing.closeness import Closeness
from port.parity.comparing.divergence import Divergence, Side
from port.parity.comparing.noise import moved, stays_within_noise
from port.parity.comparing.remedies import edited_versions
from port.parity.comparing.values import Opaque, Value, comparable
from port.parity.running.python_files import relied_on
from port.parity.running.python_loader import UserCodeError, parse
from port.parity.running.sources import Source
from port.parity.scripts.calls import ScriptRun
from port.parity.scripts.causes import Cause, as_divergence, first_cause, is_convention
from port.parity.scripts.following import MOST_SHOWN, PythonRun, run_script
from port.parity.scripts.history import Kept, ScriptHistory, Version
from port.parity.scripts.loans import Loans
from port.parity.scripts.options import Options
from port.parity.scripts.outputs import content_of
from port.parity.scripts.pairing import Match, Pairing, ScriptSide
from port.parity.scripts.report import ValueResult
from port.parity.scripts.snapshots import Snapshots, difference_between
from port.parity.verdicts import AGREES, DIFFERS, NOT_CHECKED, SKIPPED, worst

_NOISE_TRIALS = 4  # each runs the script twice
_SECONDS_FOR_REMEDIES = 10
_STARTS_A_PROGRAM = re.compile(r"\bsubprocess\b|\bos\.(system|popen)\(")  # which would reach the user's files again
_HARMLESS = "it differs from Python's, but no result that it leads to does"


@dataclass(frozen=True)
class ScriptFindings:
    results: list[ValueResult]
    divergences: list[Divergence]
    r_marks: dict[int, str]  # a verdict for each line
    py_marks: dict[int, str]
    has_borrowed: bool = False  # R's draws


class Analysis:
    def __init__(self, source: Source, run: ScriptRun, options: Options) -> None:
        assert run.history is not None
        self._source, self._run, self._options, self._tree = source, run, options, parse(source)
        self._files = {version.kept.whole: version for version in run.history.versions if version.sort == "file"}
        self._r = ScriptSide(run.history, Snapshots.cached(self._read_r))
        self._long_results = [it for it in run.history.versions if it.is_result and it.kept.sketch is not None]
        self._draws = run.values.draw_log.within(sorted({version.draws for version in run.history.versions}))
        self._folder, start = Path.cwd(), time.monotonic()
        self._python = self._run_python(self._tree)
        self._seconds = time.monotonic() - start
        self._may_run_again = _STARTS_A_PROGRAM.search(source.code) is None
        self._moved_run = cache(self._run_with_moved_values)

    @property
    def variables(self) -> dict[str, object]:
        return self._python.variables

    def check(self) -> ScriptFindings:
        self._refuse_idle_rules()
        python, file_matches = self._with_written_files()
        pairing = Pairing(self._r, python, self._options, self._is_noise)
        matches = pairing.matches() | {
            number: self._file_match(pairing, number, it) for number, it in file_matches.items()
        }
        loans = Loans(pairing, self._python)
        matches = loans.judged(matches)
        matches = {number: self._in_context(self._r.history.versions[number], it) for number, it in matches.items()}
        matches |= dict(self._harmless_steps(pairing, matches))

        causes: dict[object, tuple[Cause, tuple[Version, Version]]] = {}  # by Python's line
        for number, match in sorted(matches.items(), key=lambda item: not self._r.history.versions[item[0]].is_result):
            if match.verdict == DIFFERS and match.twin:
                root = self._r.history.versions[number], match.twin
                cause = first_cause(pairing, *root)
                causes.setdefault(cause.steps[1].line, (cause, root))
        deadline = time.monotonic() + _SECONDS_FOR_REMEDIES
        in_draws = loans.divergences(matches)
        timed = list(in_draws)
        for cause, root in sorted(causes.values(), key=lambda pair: pair[0].time):
            if not loans.explains(cause, in_draws):
                found = self._with_remedy(pairing, cause, root, as_divergence(pairing, cause, root), deadline)
                timed.append((cause.time, found))
            if matches.get(cause.expected.number, Match(AGREES)).verdict not in (DIFFERS, SKIPPED):
                matches[cause.expected.number] = Match(DIFFERS, cause.yours)
        divergences = [divergence for _, divergence in sorted(timed, key=lambda pair: pair[0])]
        if stop := self._python.history.stop:
            sides = Side("Python", stop.line, stop.cause), Side("R", None, "no error here")
            divergences.append(Divergence(None, "the script", "yours stops with an error.", *sides, reason="error"))
        return ScriptFindings(
            list(self._results(matches)), divergences, *self._marks(matches), self._python.lender.asked > 0
        )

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

    def _run_python(self, tree: ast.Module, change: Callable[[Any], Any] | None = None) -> PythonRun:
        return run_script(self._source, tree, self._draws, self._may_be_a_result, change)

    def _read_r(self, position: int) -> Value:
        value = self._run.values[position]
        if position in self._files:
            return content_of(self._files[position].label, value.value.tobytes(), self._run.values.encoding)
        return comparable(value)

    def _may_be_a_result(self, values: Snapshots, kept: Kept) -> bool:
        loose = (replace(self._options.standard_for(it.label), slack=1e-3) for it in self._long_results)
        pairs = zip(self._long_results, map(Closeness, loose), strict=True)
        return any(
            not difference_between(self._r.values, it.kept, values, kept, close, by_sketch=True) for it, close in pairs
        )

    def _with_written_files(self) -> tuple[ScriptSide, dict[int, Version | str]]:
        """Python's side with the content of its files; and for each of R's files, Python's or why there is none."""
        versions, twins = list(self._python.history.versions), dict[int, Version | str]()
        contents: dict[int, Value] = {}
        as_found = relied_on(self._python.uses_of_files)
        for version in self._files.values():
            path = (self._folder / version.label).resolve()
            twin = next((it for it in reversed(versions) if it.sort == "file" and it.name == str(path)), None)
            accesses = [access for used, access in self._python.uses_of_files if used == str(path)]
            if as_found.get(str(path)):
                twins[version.number] = "Python reads the file that R wrote"
            elif twin is None or not path.is_file():
                twins[version.number] = "Python does not write it"
            elif "replace" not in accesses and "append" in accesses:
                twins[version.number] = "Python adds to the file that R wrote"
            else:
                position = -1 - len(contents)
                contents[position] = content_of(version.label, path.read_bytes())
                twins[version.number] = versions[twin.number] = replace(twin, kept=Kept(position))
        values = Snapshots(lambda position: contents[position] if position < 0 else self._python.values.read(position))
        return ScriptSide(ScriptHistory(versions, self._python.history.stop), values), twins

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

    def _is_noise(self, version: Version, twin: Version, closeness: Closeness) -> bool:
        def rerun(trial: int, bits: int) -> Value:
            run, files = self._moved_run(trial, bits)
            return (
                files[version.number]
                if twin.sort == "file"
                else run.values.value(run.history.versions[twin.number].kept)
            )

        expected = self._r.values.value(version.kept)
        return self._may_run_again and stays_within_noise(closeness, expected, rerun, _NOISE_TRIALS)

    def _run_with_moved_values(self, trial: int, bits: int) -> tuple[PythonRun, dict[int, Value]]:
        """With the content of the files that it writes, by the numbers of R's."""
        change = partial(moved, directions=np.random.default_rng(trial), bits=bits, trial=trial)
        run = self._run_python(self._tree, change)
        paths = {version.number: self._folder / version.label for version in self._files.values()}
        return run, {
            number: content_of(path.name, path.read_bytes()) for number, path in paths.items() if path.is_file()
        }

    def _with_remedy(
        self, pairing: Pairing, cause: Cause, root: tuple[Version, Version], divergence: Divergence, deadline: float
    ) -> Divergence:
        """Run the script again with each remedy that fits the blamed statement, or those that it alone builds on."""
        history, twin = self._python.history, cause.yours
        statements = [twin, *history.ancestors(twin, lambda source: source.number not in pairing.agreeing)]
        lines = {number for it in statements for number in range(it.lines[0], it.lines[1] + 1)}
        ends = [(cause.expected, twin), root]
        for tree, number, hint in edited_versions(self._tree, lines):
            if time.monotonic() + self._seconds > deadline or not self._may_run_again:
                break
            if self._mends(tree, pairing, ends):
                line = self._source.line(number)
                if twin.lines[0] <= number <= twin.lines[1]:
                    return replace(divergence, hint=hint, yours=replace(divergence.yours, line=line))
                return replace(divergence, hint=f"{hint} That is on {line and line.place}.")
        return divergence

    def _mends(self, tree: ast.Module, pairing: Pairing, ends: list[tuple[Version, Version]]) -> bool:
        try:
            run = self._run_python(tree)
        except UserCodeError:
            return False
        for version, twin in ends:
            again = (
                it for it in run.history.versions if (it.sort, it.name, it.line) == (twin.sort, twin.name, twin.line)
            )
            for mended in again if twin.sort != "file" else ():
                if not difference_between(
                    self._r.values, version.kept, run.values, mended.kept, Closeness(pairing.standard(version))
                ):
                    return True
        return False

    def _results(self, matches: dict[int, Match]) -> Iterator[ValueResult]:
        """One for each name. It has the worst verdict among the name's results and causes, or else that of its last."""
        by_name: dict[tuple[str, str], list[tuple[Version, Match]]] = {}
        for number, match in sorted(matches.items()):
            version = self._r.history.versions[number]
            by_name.setdefault((version.sort, version.label), []).append((version, match))
        for (sort, name), pairs in by_name.items():
            counting = [pair for pair in pairs if pair[0].is_result or pair[1].verdict == DIFFERS] or pairs[-1:]
            verdict = worst(match.verdict for _, match in counting)
            version, match = next(pair for pair in counting if pair[1].verdict == verdict)
            if version.is_counter and not version.is_result and verdict != DIFFERS:
                continue
            errors = [match.largest_error for _, match in counting if match.largest_error is not None]
            twin = None if match.twin is None else version.label if sort == "file" else match.twin.label
            is_result = any(version.is_result for version, _ in pairs)
            line = version.line.number if version.line else None
            yield ValueResult(
                name, sort, twin, verdict, line, match.reason, match.remarks, is_result, max(errors, default=None)
            )

    def _marks(self, matches: dict[int, Match]) -> tuple[dict[int, str], dict[int, str]]:
        marks: tuple[dict[int, str], dict[int, str]] = {}, {}
        for number, match in matches.items():
            version = self._r.history.versions[number]
            for side, marked in zip(marks, (version, match.twin), strict=True):
                for line in range(marked.lines[0], marked.lines[1] + 1) if marked and not version.is_counter else ():
                    is_needed = version.is_result or match.verdict != NOT_CHECKED
                    side[line] = worst([side.get(line, match.verdict), *([match.verdict] if is_needed else [])])
        return marks
