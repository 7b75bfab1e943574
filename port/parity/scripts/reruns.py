"""Run a Python script again: to see how far rounding moves a value, and whether a remedy mends one."""

import ast
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from port.parity.comparing.closeness import Closeness
from port.parity.comparing.divergence import Divergence
from port.parity.comparing.noise import moved, stays_within_noise
from port.parity.comparing.remedies import edited_versions
from port.parity.comparing.values import Value
from port.parity.running.python_loader import UserCodeError, parse
from port.parity.running.sources import Source
from port.parity.scripts.causes import Cause
from port.parity.scripts.equality import ScriptSide
from port.parity.scripts.following import PythonRun
from port.parity.scripts.history import Version
from port.parity.scripts.outputs import written_by_python
from port.parity.scripts.pairing import Pairing
from port.parity.scripts.snapshots import difference_between

_NOISE_TRIALS = 4  # each runs the script twice
_SECONDS_FOR_REMEDIES = 10
_STARTS_A_PROGRAM = re.compile(r"\bsubprocess\b|\bos\.(system|popen)\(")  # which would reach the user's files again

RunPython = Callable[[ast.Module, Callable[[Any], Any] | None], PythonRun]


class Reruns:
    """`seconds` is what the first run took."""

    def __init__(self, source: Source, r: ScriptSide, run_python: RunPython, seconds: float) -> None:
        self._source, self._tree, self._r, self._run_python = source, parse(source), r, run_python
        self._is_allowed = _STARTS_A_PROGRAM.search(source.code) is None
        self._remedies_left = int(_SECONDS_FOR_REMEDIES / max(seconds, 0.1))
        self._moved_run = cache(self._run_with_moved_values)

    def is_noise(self, version: Version, twin: Version, closeness: Closeness) -> bool:
        def rerun(trial: int, bits: int) -> Value:
            run = self._moved_run(trial, bits)
            return run.values.value(run.history.versions[twin.number].kept)

        expected = self._r.values.value(version.kept)
        return self._is_allowed and stays_within_noise(closeness, expected, rerun, _NOISE_TRIALS)

    def with_remedy(
        self, pairing: Pairing, cause: Cause, root: tuple[Version, Version], divergence: Divergence
    ) -> Divergence:
        """Try each remedy that fits the blamed statement, or those before it whose values R has nothing to match."""
        twin = cause.yours
        before = pairing.python.history.ancestors(twin, lambda source: source.number not in pairing.agreeing)
        lines = {number for it in (twin, *before) for number in range(it.lines[0], it.lines[1] + 1)}
        for tree, number, hint in edited_versions(self._tree, lines):
            if not (self._is_allowed and self._remedies_left):
                break
            self._remedies_left -= 1
            if self._mends(tree, pairing, [(cause.expected, twin), root]):
                line = self._source.line(number)
                if twin.lines[0] <= number <= twin.lines[1]:
                    return replace(divergence, hint=hint, yours=replace(divergence.yours, line=line))
                return replace(divergence, hint=f"{hint} That is on {line and line.place}.")
        return divergence

    def _run_with_moved_values(self, trial: int, bits: int) -> ScriptSide:
        change = partial(moved, directions=np.random.default_rng(trial), bits=bits, trial=trial)
        return written_by_python(self._run_python(self._tree, change), self._r.history)[0]

    def _mends(self, tree: ast.Module, pairing: Pairing, pairs: list[tuple[Version, Version]]) -> bool:
        try:
            run = written_by_python(self._run_python(tree, None), self._r.history)[0]
        except UserCodeError:
            return False
        for version, twin in pairs:
            closeness, place = Closeness(pairing.standard(version)), (twin.sort, twin.name, twin.line)
            for mended in (it for it in run.history.versions if (it.sort, it.name, it.line) == place):
                if not difference_between(self._r.values, version.kept, run.values, mended.kept, closeness):
                    return True
        return False
