"""Start the workers of a check."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from port._base.errors import MissingPrerequisite
from port._base.files import StrPath
from port._base.progress import progress
from port.parity.course import recording
from port.parity.course.calls import Outcome, Settings
from port.parity.course.inputs import Inputs
from port.parity.course.live import LiveRun
from port.parity.course.python_code import Stops
from port.parity.course.recording import Recorded
from port.parity.course.reference import RRun, require_same_arithmetic
from port.parity.course.results import Result
from port.parity.course.signatures import callers_of
from port.parity.course.stages import Examination, examine
from port.parity.running.python_files import opened_files, stay_on_scratch_files
from port.parity.running.sources import Source, read_python
from port.parity.running.worker import Worker, WorkerStopped


@dataclass
class Sessions:
    """Opens R and examines Python files for one check. Closing it ends every worker that is left."""

    inputs: Inputs
    against: dict[Settings, Recorded] | None  # None for live R
    may_use_bundled: bool
    r_encoding: str | None
    r_timeout: float | None
    python_timeout: float | None
    measure_sensitivity: bool
    shows_iterations: bool
    several_python_files: bool
    read_files: set[str] = field(default_factory=set)  # by any of the code that has been checked
    _workers: list[Worker] = field(default_factory=list)
    _unused: list[Worker] = field(default_factory=list)
    # What each worker said: a function's name before a call that it announces, and None after it.
    _announced: dict[Worker, list[str | None]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _port_runs: dict[Settings, tuple[Outcome, Outcome]] = field(default_factory=dict)
    _is_closed: bool = False

    def close(self) -> None:
        self._is_closed = True
        for worker in list(self._workers):
            worker.close()

    @contextlib.contextmanager
    def r_run(self, path: StrPath | None, settings: Settings) -> Iterator[RRun]:
        """Live R if there is one, and otherwise a bundled recording."""
        with contextlib.ExitStack() as stack:
            r = self._live_or_bundled(stack, path, settings) if self.against is None else self._recorded(settings)
            if settings.exact:
                self._require_exactness(r)
            yield r
            self.read_files.update(r.read_files() if isinstance(r, LiveRun) else ())

    def examine(self, path: StrPath | None, r: RRun) -> Result:
        """Check one Python file, or the port, against one run of R."""
        if path is None:
            examination = Examination(None, self.inputs.x, self.inputs.y, r.reference, self._port_runs)
            return examine(examination, r, measure_sensitivity=self.measure_sensitivity)
        return self._examine_file(read_python(path), r, Stops())

    def _examine_file(self, source: Source, r: RRun, stops: Stops) -> Result:
        """If the code ends its worker, as a prompt or an endless loop does, the rest of it is checked in another."""
        examination: Any = None
        worker = self._python_worker(source.name)
        try:
            with worker, contextlib.ExitStack() as stack:
                worker.call(stay_on_scratch_files)
                stack.callback(self._note_opened_files, worker)
                examination = worker.create(Examination, source, self.inputs.x, self.inputs.y, r.reference, {}, stops)
                return examine(examination, r, measure_sensitivity=self.measure_sensitivity)
        except WorkerStopped as stopped:
            problem = str(stopped).removeprefix(source.name).strip(" .")
            function = self._announced[worker][-1]
            if examination is None and stops.script is None:
                stops = replace(stops, script=problem)
            elif function and self.several_python_files:  # one student's score must not be 0 for one function
                callers = dict.fromkeys(callers_of(function), f"it relies on {function}")
                stops = replace(stops, functions=callers | stops.functions | {function: f"it {problem}"})
            else:
                raise
            if self._is_closed:
                raise
            try:
                return self._examine_file(source, r, stops)
            except ValueError:
                raise stopped from None

    def _recorded(self, settings: Settings) -> Recorded:
        assert self.against is not None
        if settings not in self.against:
            raise MissingPrerequisite(f"The recording has no run for {settings}. Record it with --accept-corrected.")
        return self.against[settings]

    def _note_opened_files(self, worker: Worker) -> None:
        with contextlib.suppress(WorkerStopped):  # which the examination has reported
            self.read_files.update(worker.call(opened_files))

    def _live_or_bundled(self, stack: contextlib.ExitStack, path: StrPath | None, settings: Settings) -> RRun:
        label = f"Seed {settings.seed}, iterations run in R"
        advance = stack.enter_context(progress(None, label, shown=self.shows_iterations))
        options: dict[str, Any] = {"r": True, "preload": [LiveRun.__module__], "on_progress": advance}
        try:
            worker = stack.enter_context(self._started(str(path or "R"), self.r_timeout, **options))
            return LiveRun(worker, path, self.r_encoding, self.inputs.x, self.inputs.y, settings)
        except MissingPrerequisite as error:
            if not self.may_use_bundled:
                raise MissingPrerequisite(f"--r-file and --record need R. {error}") from error
            return _bundled_run(self.inputs, settings, error)

    def _python_worker(self, label: str) -> Worker:
        """With several files, the next one's worker starts while this one's works."""
        wanted = 2 if self.several_python_files else 1
        with self._lock:
            while len(self._unused) < wanted:
                heard: list[str | None] = [None]
                started = self._started("", self.python_timeout, preload=[examine.__module__], on_progress=heard.append)
                self._unused.append(started)
                self._announced[started] = heard
            worker = self._unused.pop(0)
        worker.label = label
        return worker

    def _started(self, label: str, timeout: float | None, **options: Any) -> Worker:
        worker = Worker(label, timeout=timeout, **options)
        self._workers.append(worker)
        if self._is_closed:  # by Ctrl-C, while this thread was between two workers
            worker.close()
        return worker

    def _require_exactness(self, r: RRun) -> None:
        if isinstance(r, Recorded) and r.data.matrix_sha256 != self.inputs.fingerprint.matrix_sha256:
            raise MissingPrerequisite(
                "--exact cannot use this recording: the scaled inputs differ in their last bits on this platform. "
                "Record it again here, or without --exact."
            )
        assert r.reference.arithmetic is not None
        require_same_arithmetic(r.reference.arithmetic)


def _bundled_run(inputs: Inputs, settings: Settings, no_r: MissingPrerequisite) -> Recorded:
    runs = {run.reference.settings: run for run in recording.read_bundled() if inputs.match(run.data)}
    if settings in runs:
        return runs[settings]
    seeds = [str(recorded.seed) for recorded in runs if replace(recorded, seed=settings.seed) == settings]
    what = str(settings) if runs else inputs.description
    others = f" (recorded seeds: {', '.join(seeds)})" if seeds else ""
    raise MissingPrerequisite(f"There is no recorded run for {what}{others}, so this check needs R. {no_r}")
