"""Run an R script in a worker, and capture the calls that it makes to its own functions."""

import itertools
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from port.parity.comparing.tracing import R_TRACE_LIMITS, SECONDS_OF_A_TRACE, Trace, read_r_trace
from port.parity.comparing.values import cell_count
from port.parity.running.bridge import RError
from port.parity.running.r_driver import RDriver
from port.parity.running.r_files import FileWatch
from port.parity.running.sources import Source, relative_name
from port.parity.scripts.calls import Call, RFunction, ScriptRun, Values
from port.parity.scripts.r_history import optional_position, read_history

_R_FILES = (
    "disguise.R",
    "promises.R",
    "spool.R",
    "watching.R",
    "classes.R",
    "showing.R",
    "variables.R",
    "package.R",
    "capture.R",
)

# A recording cannot know which call will fail, so it traces each function's first calls, up to these limits.
_CELLS_OF_TRACES = 100_000
_MOST_TRACES = 20


class RScript:
    """Lives in an R worker."""

    def __init__(self, source: Source, encoding: str | None) -> None:
        self._source, self._working_folder = source, Path.cwd()
        self._driver = RDriver(*map(Path(__file__).with_name, _R_FILES))
        self._driver.source, self._driver.encoding = source, encoding

    def run(self, follows_variables: bool) -> ScriptRun:
        """Run the script. A document runs in its own folder and draws into no file, as when it is knitted."""
        source, driver = self._source, self._driver
        if source.is_document:
            os.chdir(source.folder)
        folder = Path.cwd()
        outcome = self._run_package() if source.is_package else self._run_file(follows_variables)
        self._functions = [_read_function(captured, driver) for captured in outcome["functions"]]
        unwatchable = {name: reason[0] for name, reason in dict(outcome["unwatchable"]).items()}
        history = (
            read_history(driver, outcome["history"], outcome["failure"], folder)
            if follows_variables and not source.is_package
            else None
        )
        spool = driver("close_spool")
        blocks = [(int(position) - 1, int(end)) for position, end in outcome["blocks"]]
        values = Values(Path(spool["path"][0]), np.cumsum(spool["sizes"], dtype=np.int64), driver.encoding, blocks)
        return ScriptRun(
            self._functions, unwatchable, values, driver.files.used(), history, outcome.get("problems", [])
        )

    def _run_file(self, follows_variables: bool) -> Any:
        source, driver = self._source, self._driver
        plots_to_file = not source.is_document
        outcome = driver(
            "capture_calls", source.runnable, source.name, driver.encoding, plots_to_file, follows_variables
        )
        if "functions" not in outcome:
            raise driver.failure_to_run(outcome["failure"])
        return outcome

    def _run_package(self) -> Any:
        try:
            outcome = self._driver("capture_package", str(self._source.folder))
        except RError as error:
            raise ValueError(f"R cannot install or load {self._source.name}: {error}") from None
        self._driver.name_of_file = lambda file: relative_name(Path(file).resolve(), Path(outcome["copy"][0]))
        return outcome

    def trace(self, name: str, position: int, seconds: float = SECONDS_OF_A_TRACE) -> Trace:
        """Make the kept call at `position` again, and follow it."""
        traced = self._driver("trace_again", name, position + 1, *R_TRACE_LIMITS, seconds)
        return read_r_trace(traced, self._driver)

    def sourced_files(self) -> dict[str, str]:
        return self._source.hashes_of(self._driver("sourced_files"), self._working_folder)

    def first_traces(self) -> list[list[Trace]]:
        """What is traced depends on the calls alone, and not on the clock."""
        return list(map(self._first_traces, self._functions))

    def _first_traces(self, function: RFunction) -> list[Trace]:
        traces: list[Trace] = []
        cells = 0
        for position, call in enumerate(function.calls[:_MOST_TRACES]):
            trace = Trace("R") if call.problem else self.trace(function.name, position, np.inf)
            traces.append(replace(trace, result=None))  # the call has it already
            cells += cell_count(trace.result) + sum(cell_count(step.value) for step in trace.assignments)
            if trace.skips_turns or cells > _CELLS_OF_TRACES:
                break
        return traces


def _read_function(captured: Mapping[str, Any], driver: RDriver) -> RFunction:
    return RFunction(
        captured["name"][0],
        captured["parameters"]["names"],
        captured["parameters"]["with_default"],
        captured["uses"],
        int(captured["call_count"][0]),
        int(captured["earlier_calls"][0]),
        captured["unseen"][0] if captured["unseen"] else None,
        bool(captured["is_named_outside"][0]),
        bool(captured["ends_in_effect"][0]),
        bool(captured["returns_null"][0]),
        optional_position(captured["final_variables"][0]),
        list(_read_calls(captured["calls"], captured["arguments"], driver.files)),
        line=driver.line(captured["place"]),
        export=captured["export"][0] if captured["export"] else None,
        last_line=int(captured["place"]["last"][0]) if captured["place"] else 0,
    )


def _read_calls(columns: Mapping[str, Any], arguments: Mapping[str, Any], files: FileWatch) -> Iterator[Call]:
    """The calls in what `findings` in capture.R gives."""
    given = zip(arguments["name"], map(optional_position, arguments["value"]), arguments["is_dot"], strict=True)
    for at, count in enumerate(columns["argument_count"]):
        own, end = list(itertools.islice(given, int(count))), columns["random_end"][at]
        yield Call(
            int(columns["number"][at]),
            columns["caller"][at],
            [(name, value) for name, value, is_dot in own if not is_dot],
            [(name, value) for name, value, is_dot in own if is_dot],
            columns["problem"][at],
            optional_position(columns["variables"][at]),
            optional_position(columns["result"][at]),
            columns["error"][at],
            bool(columns["is_rejection"][at]),
            optional_position(columns["random_start"][at]),
            None if np.isnan(end).any() else end.astype(int).tolist(),
            files.changes(int(columns["first_file"][at]), int(columns["last_file"][at])),
            columns["method"][at],
            (int(columns["drawn"][at][0]), int(columns["drawn"][at][1])),
        )
