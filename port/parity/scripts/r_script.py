"""An R script's functions and the calls that it made to them: captured in a worker, or read from a recording."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from port import storage
from port.files import StrPath
from port.parity.bridge import R
from port.parity.r_calls import R_RUNNER, Answer, failure_to_run, packed, unpacked
from port.parity.recordings import load_trace, store_trace
from port.parity.sources import Source
from port.parity.tracing import R_TRACE_LIMITS, Trace, read_r_trace
from port.parity.values import cell_count

KIND = "recording of an R script"

# A recording cannot know which call will fail, so it traces each function's first calls, up to these limits.
_SECONDS_OF_TRACES = 0.5
_CELLS_OF_TRACES = 100_000
_MOST_TRACES = 20


@dataclass(frozen=True)
class Call:
    number: int  # among all of the function's calls, from 1
    named: list[tuple[str, int]]  # each parameter that was given, and the position of its value in `RFunction.values`
    dots: list[tuple[str, int]]  # the same for `...`, where a name may be empty
    problem: str | None  # why the arguments have no values
    variables: bytes | None  # serialized: the script's variables that the function reads and that change
    answer: Answer


@dataclass(frozen=True)
class RFunction:
    name: str
    parameters: list[str]
    with_default: list[str]  # other than NULL
    uses: list[str]  # of the script's functions
    call_count: int
    earlier_calls: int  # to definitions that this one replaced
    ends_in_effect: bool  # such as print or plot
    returns_null: bool  # in so many words
    calls: list[Call]
    values: list[bytes]  # of the calls' arguments, serialized
    traces: list[Trace] = field(default_factory=list)  # of the first calls, in a recording


class RScript:
    """Lives in an R worker."""

    def __init__(self, source: Source) -> None:
        self._source, self._r, self._working_folder = source, R(), Path.cwd()
        self._helpers = self._r.load(*R_RUNNER, Path(__file__).with_name("capture.R"))

    def run(self) -> list[RFunction]:
        """Run the script. A document runs in its own folder, as it does when it is knitted."""
        if self._source.is_document:
            os.chdir(self._source.folder)
        outcome = self._r(self._helpers["capture_calls"], self._source.code, self._source.name)
        if "failure" in outcome:
            raise failure_to_run(self._source, outcome["failure"])
        self._functions = list(map(_read_function, outcome["functions"]))
        return self._functions

    def trace(self, name: str, position: int) -> Trace:
        """Make the kept call at `position` again, and follow it."""
        return read_r_trace(self._r(self._helpers["trace_again"], name, position + 1, *R_TRACE_LIMITS), self._source)

    def sourced_files(self) -> dict[str, str]:
        return self._source.hashes_of(self._r(self._helpers["sourced_files"]), self._working_folder)

    def first_traces(self) -> list[list[Trace]]:
        return list(map(self._first_traces, self._functions))

    def _first_traces(self, function: RFunction) -> list[Trace]:
        traces: list[Trace] = []
        deadline, cells = time.process_time() + _SECONDS_OF_TRACES, 0
        for position, call in enumerate(function.calls[:_MOST_TRACES]):
            trace = Trace("R") if call.problem else self.trace(function.name, position)
            traces.append(replace(trace, result=None))  # the call has it already
            cells += sum(cell_count(step.value) for step in trace.assignments)
            if time.process_time() > deadline or cells > _CELLS_OF_TRACES:
                break
        return traces


def write_recording(path: StrPath, source: Source, sourced_files: dict[str, str], functions: list[RFunction]) -> None:
    def stored(call: Call) -> storage.Content:
        return vars(call) | {"variables": packed(call.variables), "answer": call.answer.store()}

    content = [
        vars(function)
        | {
            "calls": list(map(stored, function.calls)),
            "values": list(map(packed, function.values)),
            "traces": list(map(store_trace, function.traces)),
        }
        for function in functions
    ]
    storage.write(path, KIND, {"script": source.fingerprint(), "sourced": sourced_files, "functions": content})


def read_recording(path: StrPath, source: Source) -> list[RFunction]:
    def call(stored: storage.Content) -> Call:
        parts: storage.Content = {"variables": unpacked(stored["variables"]), "answer": Answer.load(stored["answer"])}
        return Call(**stored | parts)

    def function(stored: storage.Content) -> RFunction:
        parts: storage.Content = {
            "calls": list(map(call, stored["calls"])),
            "traces": list(map(load_trace, stored["traces"])),
            "values": list(map(unpacked, stored["values"])),
        }
        return RFunction(**stored | parts)

    def recording(stored: storage.Content) -> tuple[str, dict[str, str], list[RFunction]]:
        return stored["script"], dict(stored["sourced"]), list(map(function, stored["functions"]))

    script, sourced_files, functions = storage.read(path, {KIND: recording})
    if script != source.fingerprint() or not source.still_has(sourced_files):
        raise ValueError(
            f"{path} was recorded from other R code than {source.name} and the files that it sources now hold. "
            f"Where R is installed, record it again with --record {path}."
        )
    return functions


def _read_function(captured: Mapping[str, Any]) -> RFunction:
    calls = [
        Call(
            int(call["number"][0]),
            _positions(call["named"]),
            _positions(call["dots"]),
            call["problem"][0] if call["problem"] else None,
            call["variables"],
            Answer.from_r(call),
        )
        for call in captured["calls"]
    ]
    return RFunction(
        captured["name"][0],
        captured["parameters"]["names"],
        captured["parameters"]["with_default"],
        captured["uses"],
        int(captured["call_count"][0]),
        int(captured["earlier_calls"][0]),
        bool(captured["ends_in_effect"][0]),
        bool(captured["returns_null"][0]),
        calls,
        captured["values"],
    )


def _positions(arguments: Mapping[str, Any] | None) -> list[tuple[str, int]]:
    if arguments is None:
        return []
    return [
        (name, int(position) - 1) for name, position in zip(arguments["names"], arguments["positions"], strict=True)
    ]
