"""The R side of a check, in a worker: a file's course functions, loaded without running the rest of it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from port._base.files import StrPath, bundled
from port.parity.comparing.tracing import R_TRACE_LIMITS, Trace, read_r_trace
from port.parity.course.calls import ASKED_RUN, CourseCall, Failure, Implementation, Outcome, Settings
from port.parity.course.signatures import (
    CACHE,
    CALLEES,
    FUNCTIONS,
    GRADS,
    PARAMS,
    SIGMOID,
    MalformedResult,
    Matrices,
    outputs_of,
)
from port.parity.course.steps import FIRST_STEPS, Step, take_steps
from port.parity.running.bridge import RError
from port.parity.running.r_driver import RDriver
from port.parity.running.sources import Source, read_r
from port.parity.running.worker import send_progress

_OUR_R = ("r_reference", "network.R")
_BLOCK_NUMBERS = 1_000_000  # in a block of steps, which bounds the memory


class RCode(Implementation):
    """The functions of `path`, or of our own R version."""

    language = "R"

    def __init__(self, path: StrPath | None, settings: Settings, encoding: str | None = None) -> None:
        super().__init__(settings)
        self.helper = RDriver(*map(Path(__file__).with_name, ("definitions.R", "harness.R")), muffled=True)
        self._r = self.helper.r
        self._right_functions = self._r.load(bundled(*_OUR_R))
        self._tick = self._r.ticker(send_progress)
        self.helper("use_compiler", False)
        self.helper("use_exact_arithmetic", settings.exact)
        self.source, script = self._load(path, encoding)
        self.helper.source = self.source
        self.defined, self.sets_seed = script["parameters"], bool(script["sets_seed"][0])
        self._fresh = script["fresh"]
        self._isolated = {
            caller: self.helper(
                "replace_functions", self._r(self._fresh), {name: self._right_functions[name] for name in callees}
            )
            for caller, callees in CALLEES.items()
        }
        self.restart()

    def restart(self, *, long_run: bool = False) -> None:
        """Evaluate the definitions anew, so that what follows inherits no state."""
        self.helper("use_compiler", long_run and self.settings.iters > FIRST_STEPS)
        self._code = self._r(self._fresh)

    def train(self, call: CourseCall, sampled: list[int]) -> tuple[Outcome, dict[int, Matrices]]:
        """train_nn's answer, and its parameters at each of the `sampled` iterations after the first."""
        kept = self.helper("watch_updates", self._code, np.array(sampled, np.float64) - 1, self._tick)
        answer, params_at = self.answer(call), {}
        for updates, params in dict(self._r(kept)).items():
            try:
                params_at[int(updates) + 1] = outputs_of("update_params", params)
            except MalformedResult:  # the calls of update_params itself report this
                break
        return answer, params_at

    def steps(self, values: dict[str, Any], params: Matrices, count: int) -> Iterator[Step]:
        """What `take_steps` gives for the first `count` iterations, but crossing to R once for each block of them."""
        self.answer(CourseCall.of("get_layer_size", values, ASKED_RUN))
        given = self._arguments(values | {"params": params})
        corrections = self._options("backward_prop", self.settings.corrections)
        keys = {"cache": np.array(CACHE), "grads": np.array(GRADS), "params": np.array(PARAMS)}
        numbers_per_step = 2 * (self.settings.hidden_neurons + len(values["y"])) * sum(values["x"].shape)
        block_size = min(max(_BLOCK_NUMBERS // numbers_per_step, 1), 100)
        for first in range(1, count + 1, block_size):
            iterations = range(first, min(first + block_size, count + 1))
            try:
                block = self.helper("step_block", self._code, given, corrections, len(iterations), keys)
                steps = list(_unpacked(block, iterations, params))
            except (RError, MalformedResult):  # one call at a time shows which function fails
                yield from take_steps(self, values, params, range(first, count + 1))
                return
            yield from steps
            send_progress(len(steps))
            given["params"], params = block["params"], steps[-1].updated or params

    def trace(self, call: CourseCall) -> Trace | None:
        """The variables that the function sets, when it is called in isolation."""
        if call.function not in self.defined:
            return None
        code = self._isolated.get(call.function, self._code)
        positional, named = self._bound(call.function, self._arguments(call.arguments), self.settings.corrections)
        traced = self.helper(
            "trace_by_name", code, call.function, positional, named, self.settings.seed, *R_TRACE_LIMITS
        )
        trace = read_r_trace(traced, self.helper)
        # The call has the arguments, and both sides start from one seed, so neither need be recorded.
        assignments = [replace(assignment, drew=False) for assignment in trace.assignments]
        return Trace("R", assignments, trace.result, trace.error, trace.last_line)

    def _run(self, call: CourseCall, arguments: dict[str, Any], isolated: bool) -> Any:
        positional, named = self._bound(call.function, arguments, self.settings.corrections)
        code = self._isolated[call.function] if isolated else self._code
        outcome = self.helper("run_call", code, call.function, positional, named, self.settings.seed)
        if "error" not in outcome:
            return outcome["value"]
        line = None if outcome["line"] is None else self.source.line(int(outcome["line"][0]))
        cause = _first_line(outcome["error"][0])
        if SIGMOID in cause and SIGMOID not in self.defined:
            cause += f". The chapter leaves it out; add {SIGMOID} <- function(x) 1 / (1 + exp(-x))"
        return Failure.of_error(cause, line)

    def _load(self, path: StrPath | None, encoding: str | None) -> tuple[Source, dict[str, Any]]:
        if path is None:
            ours = read_r(bundled(*_OUR_R))
            sources = [Source("/".join(_OUR_R), ours.code, ours.sha256)]
        else:  # a document may show the functions in chunks that it does not run
            sources = [read_r(path, unevaluated=unevaluated, encoding=encoding) for unevaluated in (False, True)]
        self.helper("use_stand_ins")  # from now on, this R changes none of the user's files
        source, script = sources[0], self._definitions(sources[0])
        if sources[-1].code != source.code and {*FUNCTIONS} - {SIGMOID, *script["parameters"]}:
            source, script = sources[-1], self._definitions(sources[-1])
        self._require_functions(source.name, script["parameters"])
        if script["other_generator_line"] is not None:
            raise ValueError(
                f"{source.line(int(script['other_generator_line'][0]))} chooses another random number generator than "
                "R's default, so the script draws other starting weights than Python can. Remove that line."
            )
        return source, script

    def _definitions(self, source: Source) -> dict[str, Any]:
        try:
            return self.helper("read_definitions", source.code, str(source.folder), np.array(FUNCTIONS))
        except RError as error:
            cause = re.sub(r"<text>:(\d+):\d+", r"syntax error at line \1", _first_line(str(error)))
            raise ValueError(f"R cannot run {source.name}: {cause}.") from error


def _first_line(message: str) -> str:
    return message.strip().partition("\n")[0].rstrip(".")


def _unpacked(block: dict[str, Any], iterations: range, params: Matrices) -> Iterator[Step]:
    pieces = np.split(block["values"], np.cumsum(block["sizes"])[:-1])
    parts = (
        piece.reshape((rows, -1), order="F") if rows else piece
        for piece, rows in zip(pieces, block["rows"], strict=True)
    )

    def take(keys: tuple[str, ...]) -> Matrices:
        return {key: part for key, part in zip(keys, parts, strict=False) if part.size}

    for iteration in iterations:
        results = {"forward_prop": take(CACHE), "get_cost": next(parts)}
        results |= {"backward_prop": take(GRADS), "update_params": take(PARAMS)}
        outputs = {function: outputs_of(function, result) for function, result in results.items()}
        yield Step("R", iteration, params, dict(outputs))
        params = outputs["update_params"]
