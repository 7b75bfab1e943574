"""Chooses between live R and its stored answers for a run of pytest."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from unittest import mock

from port._base.errors import MissingPrerequisite, notify
from port.parity.pairs.live import LIVE_R
from port.parity.pairs.pair import Oracle
from port.parity.pairs.stored import AnswerFile, RecordingR, StoredR
from port.parity.running.worker import Worker


class Oracles:
    def __init__(self, *, record: bool, stored: bool) -> None:
        if record and stored:
            raise ValueError("Pass --record-r or --stored-r, and not both: a recording is made from live R.")
        self._record, self._stored = record, stored
        self._files: dict[Path, AnswerFile] = {}

    def for_file(self, test_file: Path) -> Oracle:
        if self._record or self._stored or not self._has_r:
            return self.recorded(self.answers(test_file))
        return LIVE_R

    def answers(self, test_file: Path, path: Path | None = None) -> AnswerFile:
        """A test file's answers. They are beside it unless `path` is given."""
        return self._files.setdefault(test_file, AnswerFile(test_file, path))

    def recorded(self, answers: AnswerFile) -> Oracle:
        """The stored answers, or live R that adds to them."""
        return RecordingR(answers) if self._record else StoredR(answers)

    def under_hypothesis(self) -> AbstractContextManager[None]:
        """The context for one property-based test. R starts now, since each example has a deadline."""
        is_live = not self._stored and self._has_r
        if is_live:
            LIVE_R.keep_a_spare()
        return nullcontext() if is_live and not self._record else _repeatable_examples()

    def save(self) -> None:
        for file in self._files.values():
            file.save()

    @cached_property
    def _has_r(self) -> bool:
        try:
            with Worker("R", r=True) as worker:
                return worker.call(bool, 1)
        except MissingPrerequisite:
            return False


@contextmanager
def _repeatable_examples() -> Iterator[None]:
    """Keep hypothesis from drawing on the constants that it finds in the project's imported modules.

    It does so even with `derandomize=True`, and has no public setting for it. Editing the translation, or running
    other tests as well, would then ask for examples whose answers were never stored.
    """
    providers = sys.modules.get("hypothesis.internal.conjecture.providers")
    needed = "_get_local_constants", "Constants", "CONSTANTS_CACHE"
    if providers is None or not all(hasattr(providers, name) for name in needed):
        notify(
            "nnport cannot keep this version of hypothesis from drawing on the constants in your code, so its examples "
            "may change when you edit that code. If stored answers go missing, record them again with --record-r."
        )
        yield
        return
    with (
        mock.patch.object(providers, "_get_local_constants", providers.Constants),
        mock.patch.object(providers, "CONSTANTS_CACHE", {}),
    ):
        yield
