"""R's answers to a test's calls, stored so that the same test can run without R."""

import hashlib
from functools import cache

from parity_tests.support import ROOT
from port import storage

FOLDER = ROOT / "parity_tests" / "recorded"
KIND = "set of R answers"


@cache
def _answers(path):
    return storage.read(path, {KIND: dict}) if path.exists() else {}


class Replay:
    def __init__(self, test):
        self.path = FOLDER / f"{test.path.stem.removeprefix('test_')}.nnport"
        self.test, self.calls = test.name, 0

    def key(self, function):
        self.calls += 1
        return f"{self.test} {self.calls} {hashlib.sha256(function.encode()).hexdigest()[:8]}"

    def __call__(self, function, *args):
        key = self.key(function)
        assert key in _answers(self.path), "Not recorded: run python -m parity_tests.record"
        return _answers(self.path)[key]


class Recorder(Replay):
    def __init__(self, test, r):
        super().__init__(test)
        self.r = r

    def __call__(self, function, *args):
        answer = _answers(self.path)[self.key(function)] = self.r(function, *args)
        storage.write(self.path, KIND, _answers(self.path))
        return answer
