"""R's answers to a test file's calls, stored beside it and looked up by the R code and the arguments."""

import hashlib
import json
import math
import os
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from port._base import storage
from port._base.codec import from_content
from port._base.text import short
from port.parity.comparing.tracing import Trace
from port.parity.comparing.values import cell_count
from port.parity.pairs.live import LIVE_R, Question, Reply
from port.parity.running.r_files import UsedFiles, changed_files, content_hashes
from port.parity.running.sources import relative_name
from port.parity.twins import Answer
from port.r.rds import RObject, unserialize

KIND = "recording of R's answers to tests"

# A test's first calls are stored with their traces, so that a failure without R can still show R's line.
_TRACED_CALLS = 3
_MOST_TRACED_CELLS = 10_000
# An argument that a test computes differs in its last bits between systems, by at most this share.
_LAST_BITS = 1e-13


class NotRecorded(AssertionError):
    """A test needs an answer that is not stored. It fails, and is never skipped."""


@dataclass
class _Entry:
    """One answer. Files are named by their paths from the R file's folder, and have the hash of their content."""

    answer: Answer
    with_default: list[str]
    sourced: dict[str, str] = field(default_factory=dict)
    read: dict[str, str] = field(default_factory=dict)
    written: list[str] = field(default_factory=list)
    folder: str | None = None  # of an R file that read data, from the test file's
    trace: Trace | None = None
    heading: str | None = None  # these two are kept of a question whose arguments have fractions
    arguments: bytes | None = None
    varies: bool = False  # R gave another answer to the same question


_Tests = dict[str, dict[str, _Entry]]  # by test, and by key


class AnswerFile:
    """The answers of one test file. Each test has its own, so that recording a test again drops its old ones."""

    def __init__(self, test_file: Path, path: Path | None = None) -> None:
        self.test_file, self.path = test_file, path or test_file.with_suffix(".nnport")
        self._new: _Tests = {}
        self._is_recording = False

    def of_running_test(self) -> dict[str, _Entry]:
        """The answers that have been added for it."""
        test = os.environ.get("PYTEST_CURRENT_TEST", "").partition("::")[2].rpartition(" ")[0]  # file::test (call)
        return self._new.setdefault(test, {})

    def add(self, question: Question, reply: Reply, trace: Trace | None = None) -> None:
        self._is_recording, folder = True, self._folder_of(question)
        entry = _Entry(
            reply.answer,
            reply.with_default,
            reply.sourced_files,
            read=content_hashes(reply.files.read, folder),
            written=[relative_name(path, folder) for path in reply.files.written],
            folder=relative_name(folder, self.test_file.resolve().parent) if reply.files.read else None,
            trace=replace(trace, result=None) if trace else None,
        )
        if _has_fractions(unserialize(question.arguments)):
            entry.heading, entry.arguments = _heading(question), question.arguments
        # The same code and arguments may have other answers on other data.
        key = _key(question) + (f" {_hash(json.dumps(entry.read).encode())}" if entry.read else "")
        for earlier in self._by_key[_key(question)]:
            if earlier.read == entry.read and earlier.answer.result != reply.answer.result:
                earlier.varies = entry.varies = True
        self._by_key[_key(question)].insert(0, self.of_running_test().setdefault(key, entry))

    def find(self, question: Question) -> _Entry:
        folder = self._folder_of(question)
        entries = [
            entry
            for entry in self._by_key.get(_key(question)) or self._with_nearly_these_arguments(question)
            if (question.source is None or question.source.still_has(entry.sourced))
            and not changed_files(entry.read, folder)
        ]
        if not entries:
            what = "this R code, its data, these arguments and this seed"
            state = f"has none for {what}" if self._by_key else "is missing or empty"
            raise NotRecorded(
                f"There is no recorded answer of R's for {short(question.function)}: {self.path} {state}. "
                f"Where R is installed, run: pytest --record-r {self.test_file}"
            )
        if any(entry.varies for entry in entries):
            raise NotRecorded(f"R gave {short(question.function)} different answers to one call, so this needs live R.")
        # Where the data files are absent, only the folder tells two answers apart.
        place = relative_name(folder, self.test_file.resolve().parent)
        return next((entry for entry in entries if entry.folder == place), entries[0])

    def written_files(self, question: Question, entry: _Entry) -> UsedFiles:
        return UsedFiles(written=tuple((self._folder_of(question) / name).resolve() for name in entry.written))

    def save(self) -> None:
        if self._new:
            with _locked(self.path):  # pytest-xdist records from several processes
                tests = self._read() | self._new
                storage.write(self.path, KIND, {"tests": dict(sorted(tests.items()))})

    def _folder_of(self, question: Question) -> Path:
        return question.source.folder if question.source else self.test_file.resolve().parent

    def _with_nearly_these_arguments(self, question: Question) -> Iterator[_Entry]:
        heading, arguments = _heading(question), unserialize(question.arguments)
        for entry in (entry for entries in self._by_key.values() for entry in entries):
            stored = entry.arguments if entry.heading == heading else None
            if stored and len(stored) == len(question.arguments) and _is_nearly(unserialize(stored), arguments):
                yield entry

    @cached_property
    def _by_key(self) -> dict[str, list[_Entry]]:
        by_key = defaultdict(list)
        # While recording, the file is read only under the lock: Windows cannot replace a file that is open.
        for entries in () if self._is_recording else self._read().values():
            for key, entry in entries.items():
                by_key[key.partition(" ")[0]].append(entry)
        return by_key

    def _read(self) -> _Tests:
        if not self.path.exists():
            return {}
        try:
            return storage.read(self.path, {KIND: lambda content: from_content(content["tests"], _Tests)})
        except storage.DamagedFile as error:
            if self._is_recording:
                return {}
            raise NotRecorded(
                f"{self.path} is damaged. Where R is installed, run: pytest --record-r {self.test_file}"
            ) from error


@dataclass(frozen=True)
class StoredR:
    """Answers from the file."""

    file: AnswerFile

    def reply(self, question: Question) -> Reply:
        entry = self.file.find(question)
        return Reply(entry.answer, entry.with_default, files=self.file.written_files(question, entry))

    def trace(self, question: Question) -> Trace | None:
        return self.file.find(question).trace


@dataclass(frozen=True)
class RecordingR:
    """Answers from live R, which it adds to the file."""

    file: AnswerFile

    def reply(self, question: Question) -> Reply:
        reply = LIVE_R.reply(question)
        is_early = len(self.file.of_running_test()) < _TRACED_CALLS
        trace = LIVE_R.trace(question, math.inf) if question.source and is_early else None
        is_small = trace and sum(cell_count(step.value) for step in trace.assignments) <= _MOST_TRACED_CELLS
        self.file.add(question, reply, trace if is_small else None)
        return reply

    def trace(self, question: Question) -> Trace | None:
        return LIVE_R.trace(question)


def _heading(question: Question) -> str:
    return json.dumps([question.function, question.fingerprint, question.seed])


def _key(question: Question) -> str:
    return _hash(_heading(question).encode() + question.arguments)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _has_fractions(value: RObject) -> bool:
    if value.kind == "double":
        numbers = value.numbers()
        return bool((numbers != np.round(numbers))[np.isfinite(numbers)].any())
    return value.kind == "list" and any(map(_has_fractions, value))


def _is_nearly(stored: RObject, asked: RObject) -> bool:
    """Whether two values are the same but for the last bits of their fractions."""
    if (stored.kind, len(stored), list(stored.attributes)) != (asked.kind, len(asked), list(asked.attributes)):
        return False
    if not all(map(_is_nearly, stored.attributes.values(), asked.attributes.values())):
        return False
    if stored.kind == "list":
        return all(map(_is_nearly, stored, asked))
    if stored.kind != "double":
        return np.array_equal(stored.value, asked.value)
    first, second = stored.numbers().ravel(), asked.numbers().ravel()
    # Numbers of both signs may be differences, such as those from a mean, whose last bits are those of the largest.
    largest = np.abs(first[np.isfinite(first)]).max(initial=0) if (first < 0).any() and (first > 0).any() else 0
    tolerance = _LAST_BITS if _has_fractions(stored) else 0
    return bool(np.allclose(second, first, rtol=tolerance, atol=tolerance * largest, equal_nan=True))


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """SQLite has a lock that works on every system, and that ends with its process."""
    lock = Path(tempfile.gettempdir(), f"nnport-{_hash(os.fsencode(path.resolve()))}.lock")
    with closing(sqlite3.connect(lock, timeout=600)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield
