"""Live R for pairs: a worker for each R file, which is kept so that later calls are quick."""

import atexit
import os
import re
import threading
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from port.parity.comparing.tracing import R_TRACE_LIMITS, SECONDS_OF_A_TRACE, Trace, read_r_trace
from port.parity.running.bridge import RError
from port.parity.running.r_driver import RDriver
from port.parity.running.r_files import UsedFiles
from port.parity.running.scratch import stamp
from port.parity.running.sources import Source
from port.parity.running.worker import Remote, Worker
from port.parity.twins import Answer
from port.r.rds import RObject, serialize

_MOST_WORKERS = 4
_SPARE = "spare"


@dataclass(frozen=True)
class Question:
    """A call for R to make."""

    function: str
    source: Source | None
    fingerprint: str  # of the source, when the pair was made
    arguments: bytes  # a serialized list
    seed: int
    timeout: float | None
    folder: Path = field(default_factory=Path.cwd)  # in which the source is run
    encoding: str | None = None


@dataclass(frozen=True)
class Reply:
    answer: Answer
    with_default: list[str]  # the R function's parameters that have a default other than NULL
    sourced_files: dict[str, str] = field(default_factory=dict)  # as `Source.hashes_of` gives them
    files: UsedFiles = UsedFiles()  # all that R has read, and what it changed in this call


@dataclass
class _Session:
    """An R that has run one file."""

    worker: Worker
    r_file: Remote
    stamps: dict[Path, Any] = field(default_factory=dict)  # of the files that it has read, as it left them

    @property
    def is_current(self) -> bool:
        return self.worker.is_open and all(stamp(path) == was for path, was in self.stamps.items())


class LiveR:
    """Answers each question by asking R. Each file has its own R, so that no file depends on what ran before it."""

    def __init__(self) -> None:
        self._open: dict[tuple[Any, ...], _Session] = {}  # the one used last comes last
        self._lock = threading.Lock()
        atexit.register(self.close)

    def reply(self, question: Question) -> Reply:
        with self._lock:
            session = self._opened(question)
            reply: Reply = session.r_file.reply(question.function, question.arguments, question.seed, Path.cwd())
            if question.source:
                session.stamps = {path: stamp(path) for path in reply.files.read}
            return reply

    def trace(self, question: Question, seconds: float = SECONDS_OF_A_TRACE) -> Trace | None:
        with self._lock:
            return self._opened(question).r_file.trace(question.function, question.arguments, question.seed, seconds)

    def open(self, question: Question) -> None:
        """Start R and run the file now, so that the first call is as quick as the rest."""
        with self._lock:
            self._opened(question)

    def keep_a_spare(self) -> None:
        """Have an R ready for whichever file is asked for next."""
        with self._lock:
            key = os.getpid(), _SPARE
            if key not in self._open:
                self._open[key] = _started("R")

    def close(self) -> None:
        for key in [key for key in self._open if key[0] == os.getpid()]:
            self._open.pop(key).worker.close()

    def _opened(self, question: Question) -> _Session:
        """The same text may read other data in another folder, or once the data has changed."""
        source = question.source
        place = (source.folder, source.name, question.folder) if source else ()
        key = os.getpid(), *place, question.fingerprint, question.encoding  # a fork must not share its parent's worker
        session = self._open.pop(key, None)
        if session and not session.is_current:
            session.worker.close()
        if session is None or not session.worker.is_open:
            session = self._new_session(question)
        self._open[key] = session
        if len(self._open) > _MOST_WORKERS:
            self._open.pop(next(iter(self._open))).worker.close()
        _prepare(session.worker, question)
        return session

    def _new_session(self, question: Question) -> _Session:
        session = self._open.pop((os.getpid(), _SPARE), None) or _started(_label(question))
        _prepare(session.worker, question)
        try:
            files = session.r_file.run(question.source, question.folder, question.encoding)
        except BaseException:
            session.worker.close()
            raise
        session.stamps = {path: stamp(path) for path in files.read}
        return session


def _label(question: Question) -> str:
    return question.source.name if question.source else question.function


def _prepare(worker: Worker, question: Question) -> None:
    worker.label = _label(question)
    worker.reset_timeout(question.timeout)


def _started(label: str) -> _Session:
    worker = Worker(label, r=True, preload=[__name__])
    try:
        return _Session(worker, worker.create(_RFile))
    except BaseException:
        worker.close()
        raise


class _RFile:
    """Lives in the worker."""

    def __init__(self) -> None:
        self._driver = RDriver(Path(__file__).with_name("calling.R"))
        self._driver("prepare_for_calls")
        self.run(None, Path.cwd(), None)
        for _ in range(3):  # R compiles the helpers on their second call
            self.reply("base::list", serialize(RObject("list", [])), 1, Path.cwd())

    def run(self, source: Source | None, folder: Path, encoding: str | None) -> UsedFiles:
        os.chdir(folder)
        driver = self._driver
        driver.source, driver.encoding, self._working_folder = source, encoding, folder
        words = sorted(set(re.findall(r"\w+_\w+", source.code))) if source else []
        self._keywords = driver.r("function(words) list2env(list(words = unlist(words)))", words)
        if source and (failure := driver("run_file", source.runnable, source.name, encoding)):
            raise driver.failure_to_run(failure)
        return driver.files.used()

    def reply(self, function: str, arguments: bytes, seed: int, callers_folder: Path) -> Reply:
        source = self._driver.source
        if source is None:  # this R serves every folder
            os.chdir(callers_folder)
        first_use = self._driver.files.use_count
        outcome = self._call("answer_call", function, arguments, seed)
        changed = [path for path, has_changed in self._driver.files.changes(first_use).items() if has_changed]
        files = replace(self._driver.files.used(), written=tuple(map(Path, changed)))
        sourced_files = source.hashes_of(outcome["sourced"], self._working_folder) if source else {}
        with_default = outcome["parameters"]["with_default"]
        return Reply(Answer.from_r(outcome), with_default, sourced_files, files)

    def trace(self, function: str, arguments: bytes, seed: int, seconds: float) -> Trace:
        traced = self._call("trace_named_call", function, arguments, seed, *R_TRACE_LIMITS, seconds)
        return read_r_trace(traced, self._driver)

    def _call(self, helper: str, function: str, arguments: bytes, seed: int, *more: Any) -> Any:
        try:
            return self._driver(helper, function, arguments, seed, self._keywords, *more)
        except RError as error:
            where = f" in {self._driver.source.name}" if self._driver.source else ""
            raise ValueError(
                f"R cannot find {function}{where}: {error}. "
                "Give a function of r_file, or one of an installed package as in 'stats::mad'."
            ) from error


LIVE_R = LiveR()
