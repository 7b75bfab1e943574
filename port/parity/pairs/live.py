"""Live R for pairs: a worker for each R file, which is kept so that later calls are quick."""

import atexit
import os
import re
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from port.parity.bridge import R, RError
from port.parity.r_calls import R_RUNNER, Answer, failure_to_run
from port.parity.sources import Source
from port.parity.tracing import R_TRACE_LIMITS, Trace, read_r_trace
from port.parity.worker import Remote, Worker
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


@dataclass(frozen=True)
class Reply:
    answer: Answer
    with_default: list[str]  # the R function's parameters that have a default other than NULL
    sourced_files: dict[str, str] = field(default_factory=dict)  # as `Source.hashes_of` gives them


class LiveR:
    """Answers each question by asking R. Each file has its own R, so that no file depends on what ran before it."""

    def __init__(self) -> None:
        self._open: dict[tuple[int, str], tuple[Worker, Remote]] = {}  # the one used last comes last
        self._lock = threading.Lock()
        atexit.register(self.close)

    def reply(self, question: Question) -> Reply:
        return self._ask("reply", question)

    def trace(self, question: Question) -> Trace | None:
        return self._ask("trace", question)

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
            self._open.pop(key)[0].close()

    def _ask(self, method: str, question: Question) -> Any:
        with self._lock:
            worker, r_file = self._opened(question)
            worker.label = question.source.name if question.source else question.function
            worker.reset_timeout(question.timeout)
            return getattr(r_file, method)(question.function, question.arguments, question.seed)

    def _opened(self, question: Question) -> tuple[Worker, Remote]:
        name = question.source.name if question.source else ""
        key = os.getpid(), name + question.fingerprint  # a forked process must not share its parent's worker
        if key not in self._open or not self._open[key][0].is_open:
            self._start(key, question)
        self._open[key] = self._open.pop(key)
        return self._open[key]

    def _start(self, key: tuple[int, str], question: Question) -> None:
        label = question.source.name if question.source else question.function
        spare = os.getpid(), _SPARE
        worker, r_file = self._open.pop(spare) if spare in self._open else _started(label)
        worker.label = label
        worker.reset_timeout(question.timeout)
        try:
            r_file.run(question.source, Path.cwd())
            self._open[key] = worker, r_file
        except BaseException:
            worker.close()
            raise
        if len(self._open) > _MOST_WORKERS:
            self._open.pop(next(iter(self._open)))[0].close()


def _started(label: str) -> tuple[Worker, Remote]:
    worker = Worker(label, r=True, preload=[__name__])
    try:
        return worker, worker.create(_RFile)
    except BaseException:
        worker.close()
        raise


class _RFile:
    """Lives in the worker."""

    def __init__(self) -> None:
        self._r = R()
        self._helpers = self._r.load(*R_RUNNER, Path(__file__).with_name("calling.R"))
        self.run(None, Path.cwd())
        for _ in range(3):  # R compiles the helpers on their second call
            self.reply("base::list", serialize(RObject("list", [])), 1)

    def run(self, source: Source | None, folder: Path) -> None:
        os.chdir(folder)
        self._source, self._working_folder = source, folder
        words = sorted(set(re.findall(r"\w+_\w+", source.code))) if source else []
        self._keywords = self._r("function(words) list2env(list(words = unlist(words)))", words)
        failure = self._r(self._helpers["run_file"], source.code, source.name) if source else None
        if source and failure:
            raise failure_to_run(source, failure)

    def reply(self, function: str, arguments: bytes, seed: int) -> Reply:
        outcome = self._call("answer_call", function, arguments, seed)
        sourced_files = self._source.hashes_of(outcome["sourced"], self._working_folder) if self._source else {}
        return Reply(Answer.from_r(outcome), outcome["parameters"]["with_default"], sourced_files)

    def trace(self, function: str, arguments: bytes, seed: int) -> Trace:
        return read_r_trace(self._call("trace_named_call", function, arguments, seed, *R_TRACE_LIMITS), self._source)

    def _call(self, helper: str, function: str, arguments: bytes, seed: int, *more: Any) -> Any:
        try:
            return self._r(self._helpers[helper], function, arguments, seed, self._keywords, *more)
        except RError as error:
            where = f" in {self._source.name}" if self._source else ""
            raise ValueError(
                f"R cannot find {function}{where}: {error}. "
                "Give a function of r_file, or one of an installed package as in 'stats::mad'."
            ) from error


LIVE_R = LiveR()
