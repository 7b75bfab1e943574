"""R's answers to a test file's calls, stored beside it and looked up by the R code and the arguments."""

import hashlib
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from port import storage
from port.parity.pairs.live import LIVE_R, Question, Reply
from port.parity.r_calls import Answer
from port.parity.recordings import load_trace, store_trace
from port.parity.tracing import Trace
from port.parity.values import cell_count
from port.text_table import short

KIND = "recording of R's answers to tests"

# A test's first calls are stored with their traces, so that a failure without R can still show R's line.
_TRACED_CALLS = 3
_MOST_TRACED_CELLS = 10_000


class NotRecorded(AssertionError):
    """A test needs an answer that is not stored. It fails, and is never skipped."""


class AnswerFile:
    """The answers of one test file. Each test has its own, so that recording a test again drops its old ones."""

    def __init__(self, test_file: Path, path: Path | None = None) -> None:
        self.test_file, self.path = test_file, path or test_file.with_suffix(".nnport")
        self._new: dict[str, dict[str, storage.Content]] = {}

    def of_running_test(self) -> dict[str, storage.Content]:
        """The answers that have been added for it."""
        test = os.environ.get("PYTEST_CURRENT_TEST", "").partition("::")[2].rpartition(" ")[0]  # file::test (call)
        return self._new.setdefault(test, {})

    def add(self, question: Question, reply: Reply, trace: Trace | None = None) -> None:
        entry = reply.answer.store() | {"with_default": reply.with_default}
        if reply.sourced_files:
            entry["sourced"] = reply.sourced_files
        if trace:
            entry["trace"] = store_trace(replace(trace, result=None))
        self._stored[_key(question)] = self.of_running_test().setdefault(_key(question), entry)

    def find(self, question: Question) -> storage.Content:
        entry = self._stored.get(_key(question))
        if entry is None or (question.source and not question.source.still_has(entry.get("sourced", {}))):
            state = "has none for this R code, these arguments and this seed" if self._stored else "is missing or empty"
            raise NotRecorded(
                f"There is no recorded answer of R's for {short(question.function)}: {self.path} {state}. "
                f"Where R is installed, run: pytest --record-r {self.test_file}"
            )
        return entry

    def save(self) -> None:
        if self._new:
            with _locked(self.test_file):  # pytest-xdist records from several processes
                tests = self._read() | self._new
                storage.write(self.path, KIND, {"tests": dict(sorted(tests.items()))})

    @cached_property
    def _stored(self) -> dict[str, storage.Content]:
        return {key: entry for entries in self._read().values() for key, entry in entries.items()}

    def _read(self) -> dict[str, dict[str, storage.Content]]:
        return storage.read(self.path, {KIND: lambda content: dict(content["tests"])}) if self.path.exists() else {}


@dataclass(frozen=True)
class StoredR:
    """Answers from the file."""

    file: AnswerFile

    def reply(self, question: Question) -> Reply:
        entry = self.file.find(question)
        return Reply(Answer.load(entry), entry["with_default"])

    def trace(self, question: Question) -> Trace | None:
        stored = self.file.find(question).get("trace")
        return load_trace(stored) if stored else None


@dataclass(frozen=True)
class RecordingR:
    """Answers from live R, which it adds to the file."""

    file: AnswerFile

    def reply(self, question: Question) -> Reply:
        reply = LIVE_R.reply(question)
        is_early = len(self.file.of_running_test()) < _TRACED_CALLS
        trace = self.trace(question) if question.source and is_early else None
        is_small = trace and sum(cell_count(step.value) for step in trace.assignments) <= _MOST_TRACED_CELLS
        self.file.add(question, reply, trace if is_small else None)
        return reply

    def trace(self, question: Question) -> Trace | None:
        return LIVE_R.trace(question)


def _key(question: Question) -> str:
    heading = json.dumps([question.function, question.fingerprint, question.seed]).encode()
    return hashlib.sha256(heading + question.arguments).hexdigest()[:32]


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    with path.open("rb") as file:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield
