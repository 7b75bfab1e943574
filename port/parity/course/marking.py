"""Put each submission through each run, and make a row of the marks from what was found."""

import contextlib
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from port._base.errors import MissingPrerequisite
from port._base.files import StrPath
from port._base.parallel import run_tasks
from port.parity.comparing.divergence import Divergence, Side
from port.parity.course import recording
from port.parity.course.calls import Settings
from port.parity.course.recording import Recorded
from port.parity.course.reference import RRun
from port.parity.course.reports import CheckedFile, Report
from port.parity.course.results import Result
from port.parity.course.sessions import Sessions
from port.parity.course.submissions import Submission, Submissions

_Outcome = Result | Exception
_Outcomes = dict[StrPath | None, list[_Outcome]]  # of each file, in each run


@dataclass(frozen=True)
class Marking:
    """One check's plan. With `accepts_corrected`, each file is held to the gradients that are closest to its own."""

    sessions: Sessions
    runs: list[Settings]
    jobs: int
    accepts_corrected: bool

    def python_files(
        self, r_path: StrPath | None, files: Submissions, *, records: bool
    ) -> tuple[list[CheckedFile], list[Recorded]]:
        """One run of R for each seed serves all the Python files."""
        paths = list(dict.fromkeys(path for row in files.rows for path in row.code))
        errors: dict[StrPath | None, Exception] = {}

        def check_file(path: StrPath | None, settings: Settings, r_runs: _RRuns) -> _Outcome:
            outcome = errors.get(path) or _attempt(partial(self._examine, path, settings, r_runs), files.several)
            if isinstance(outcome, Exception):
                errors[path] = outcome
            return outcome

        def check_run(settings: Settings) -> tuple[list[_Outcome], list[Recorded]]:
            with _RRuns(self.sessions, r_path, settings) as r_runs:
                check = partial(check_file, settings=settings, r_runs=r_runs)
                outcomes = run_tasks(check, paths, f"Seed {settings.seed}, files", threads=self.jobs)
                kept = (settings.variants if self.accepts_corrected else [settings]) if records else []
                return outcomes, [recording.capture(r_runs.of(each), self.sessions.inputs.fingerprint) for each in kept]

        by_run = run_tasks(check_run, self.runs, "Seeds", threads=1 if len(paths) > 1 else self.jobs)
        by_file: _Outcomes = {path: [outcomes[at] for outcomes, _ in by_run] for at, path in enumerate(paths)}
        rows = [_row(row, by_file, lambda path, runs: self._report(r_path, path, runs)) for row in files.rows]
        return rows, [recorded for _, captured in by_run for recorded in captured]

    def r_files(self, files: Submissions, py_path: StrPath | None) -> list[CheckedFile]:
        def check_run(path: StrPath | None, settings: Settings) -> Result:
            with _RRuns(self.sessions, path, settings) as r_runs:
                return self._examine(py_path, settings, r_runs)

        def check_file(path: StrPath | None) -> list[_Outcome]:
            outcomes: list[_Outcome] = []
            for settings in self.runs:
                outcomes.append(_attempt(partial(check_run, path, settings), goes_on=True))
                if isinstance(outcomes[-1], Exception):
                    break
            return outcomes

        paths = list(dict.fromkeys(path for row in files.rows for path in row.code))
        by_file = dict(zip(paths, run_tasks(check_file, paths, "Files", threads=self.jobs), strict=True))
        return [_row(row, by_file, lambda path, runs: self._report(path, py_path, runs)) for row in files.rows]

    def _examine(self, py_path: StrPath | None, settings: Settings, r_runs: "_RRuns") -> Result:
        result = self.sessions.examine(py_path, r_runs.of(settings))
        closest = result.judgement.closest
        if not self.accepts_corrected or closest is None or closest == settings:
            return result
        return self.sessions.examine(py_path, r_runs.of(closest, is_checked=py_path is None))

    def _report(self, r_path: StrPath | None, py_path: StrPath | None, results: Iterable[Result]) -> Report:
        python_code = "nnport's port/course.py" if py_path is None else f"{py_path}, started from R's weights"
        file = str(py_path or r_path or "port/course.py")
        return Report(tuple(results), self.sessions.inputs.description, python_code, file)


class _RRuns(contextlib.ExitStack):
    """An R file's run, and its runs with other gradients. Each of those starts when a file first needs it."""

    def __init__(self, sessions: Sessions, path: StrPath | None, settings: Settings) -> None:
        super().__init__()
        self._sessions, self._path, self._lock = sessions, path, threading.Lock()
        self._asked = self.enter_context(sessions.r_run(path, settings))
        self._runs = {settings: self._asked}

    def of(self, settings: Settings, *, is_checked: bool = False) -> RRun:
        """nnport's own R stands in for a file that has no corrections, unless that file is the one being checked."""
        with self._lock:
            if settings not in self._runs:
                path = self._path if is_checked or self._asked.reference.takes_corrections else None
                self._runs[settings] = self.enter_context(self._sessions.r_run(path, settings))
            return self._runs[settings]


def _attempt(examine: Callable[[], Result], goes_on: bool) -> _Outcome:
    """Whatever one of several files brings about, running out of memory included, the others go on."""
    try:
        return examine()
    except Exception as error:
        if not goes_on or isinstance(error, MissingPrerequisite):
            raise
        return error


def _row(
    submission: Submission, by_file: _Outcomes, report: Callable[[StrPath | None, list[Result]], Report]
) -> CheckedFile:
    """Of a student's files that are level as the main one, the worst counts, so that no pass rests on a guess."""
    row = partial(CheckedFile, submission.file, student=submission.student)
    if not submission.code:
        return row(error=" ".join(submission.problems))
    versions = {}
    for path in submission.code:
        error = next((outcome for outcome in by_file[path] if isinstance(outcome, Exception)), None)
        results = [outcome for outcome in by_file[path] if isinstance(outcome, Result)]
        if error is None:
            versions[path] = row(_as_named(report(path, results), submission))
        else:
            message = str(error) if isinstance(error, ValueError) else f"{path} could not be checked: {error!r}."
            versions[path] = row(error=submission.as_named(message))
    worst = min(versions, key=lambda path: (versions[path].passed, versions[path].score))
    remarks = submission.problems
    if len(versions) > 1:
        scores = ", ".join(f"{Path(str(path)).name} scores {version.score}" for path, version in versions.items())
        remarks += (f"Several files could be the main one, and the lowest score counts: {scores}.",)
    return replace(versions[worst], remarks=remarks)


def _as_named(report: Report, submission: Submission) -> Report:
    """The report with the export's own paths, in the place of those of the copies that were run."""
    named = submission.as_named

    def side(old: Side) -> Side:
        line = replace(old.line, file=named(old.line.file)) if old.line else None
        return replace(old, line=line, value=named(old.value))

    def divergence(old: Divergence) -> Divergence:
        return replace(old, problem=named(old.problem), yours=side(old.yours), expected=side(old.expected))

    def run(old: Result) -> Result:
        judgement = replace(
            old.judgement,
            divergences=tuple(map(divergence, old.divergences)),
            reasons={function: named(reason) for function, reason in old.judgement.reasons.items()},
        )
        return replace(old, judgement=judgement, script_error=old.script_error and named(old.script_error))

    runs = tuple(map(run, report.runs))
    return replace(report, runs=runs, python_code=named(report.python_code), file=named(report.file))
