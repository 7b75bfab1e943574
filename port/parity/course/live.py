"""Live R as the oracle. Each request crosses to R once, or once for a block of iterations."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from port.parity.course import tolerances
from port.parity.course.distance import drift
from port.parity.course.inputs import Inputs
from port.parity.course.r_code import RCode
from port.parity.course.terms import (
    CACHE,
    GRADS,
    PARAMS,
    SIZES,
    Drift,
    Matrices,
    Run,
    Settings,
    Start,
    Step,
    as_run,
    entries,
    numbers,
)

_BLOCK_NUMBERS = 1_000_000  # in a block of steps, which bounds the memory
_BLOCK_SIZES = (100, 50, 25, 10, 5, 1)  # each divides the hundred iterations that are always stepped


class LiveR:
    source = "live"

    def __init__(self, code: RCode, inputs: Inputs, settings: Settings, advance: Callable[[int], object]) -> None:
        self.provenance = code.provenance
        self._code, self._inputs, self._settings = code, inputs, settings
        per_step = 2 * (settings.hidden_neurons + len(inputs.y)) * (inputs.x.shape[1] + len(inputs.x))
        self._block = next(size for size in _BLOCK_SIZES if size * per_step <= _BLOCK_NUMBERS or size == 1)
        self._job = asdict(settings) | {"x": inputs.x, "y": inputs.y, "corrections": settings.corrections}
        self._job |= {"fresh": code.fresh, "tick": code.r.ticker(advance), "tick_every": self._block}
        self._stepping = self._begin()
        self._runs: dict[int, Run] = {}
        self._drifts: list[Drift] = []

    def start(self) -> Start:
        sizes = self._entries("get_layer_size", self._stepping["layer_size"], SIZES)
        params = self._entries("random_params", self._stepping["params"], PARAMS)
        return Start({key: int(size.flat[0]) if size.size else 0 for key, size in sizes.items()}, params)

    def train(self, iters: int | None = None) -> Run:
        iters = iters or self._settings.iters
        if iters not in self._runs:
            self._runs[iters] = self._train(self._inputs.x, iters)
        return self._runs[iters]

    def loops(self, iters: int) -> tuple[Run, Run]:
        own = self._code.call("advance", self._job, self._begin()["state"], iters)
        return self.train(iters), as_run(self._code.name, own)

    def steps(self) -> Iterator[Step]:
        keys = {"cache": np.array(CACHE), "grads": np.array(GRADS), "updated": np.array(PARAMS)}
        params, total = self.start().params, self._settings.iters
        for done in range(0, total, self._block):
            count = min(self._block, total - done)
            block = self._code.call("trace_steps", self._job, self._stepping["state"], count, keys)
            pieces = np.split(block["values"], np.cumsum(block["sizes"])[:-1])
            parts = (
                piece.reshape((int(rows), -1), order="F") if piece.size else None
                for piece, rows in zip(pieces, block["rows"], strict=True)
            )
            for iteration in range(done + 1, done + count + 1):
                outputs = {"cache": _take(parts, CACHE), "cost": next(parts)}
                outputs |= {"grads": _take(parts, GRADS), "updated": _take(parts, PARAMS)}
                step = self._step(iteration, self._inputs.x, self._inputs.y, params, outputs)
                yield step
                params = step.updated

    def probe_steps(self, iterations: list[int], x: np.ndarray, y: np.ndarray) -> Iterator[Step]:
        """A step on the examples `x` and `y`, from the parameters that the real run has at each of `iterations`."""
        state, reached = self._begin()["state"], 1
        for iteration in iterations:
            params = self._code.call("advance", self._job, state, iteration - reached)["updated_params"]
            outputs = self._code.call("probe", self._job, state, x, y)
            yield self._step(iteration, x, y, self._entries("update_params", params, PARAMS), outputs)
            reached = iteration

    def sigmoid(self, step: Step, layer: str) -> np.ndarray | None:
        if "sigmoid_activation" not in self._code.defined:
            return None
        return numbers(f"{self._code.name}: sigmoid_activation", self._apply("sigmoid_activation", step.cache[layer]))

    def final_output(self) -> np.ndarray:
        cache = self._apply("forward_prop", self._inputs.x, self.train().params, self._stepping["layer_size"])
        return self._entries("forward_prop", cache, CACHE)["a2"]

    def sensitivities(self) -> Iterator[Drift]:
        x = self._inputs.x
        for nudge in range(tolerances.NUDGES):
            if nudge == len(self._drifts):
                toward = np.random.default_rng(nudge).choice([-np.inf, np.inf], x.shape)
                moved = np.where(x == 0, x, np.nextafter(x, toward))
                self._drifts.append(drift(self.train(), self._train(moved, self._settings.iters)))
            yield self._drifts[nudge]

    def _begin(self) -> dict[str, Any]:
        return self._code.call("begin", self._job)

    def _train(self, x: np.ndarray, iters: int) -> Run:
        found = self._code.call("train", self._job | {"x": x}, iters)
        return as_run(self._code.name, found["model"], numbers(f"{self._code.name}: predict_nn", found["predictions"]))

    def _apply(self, function: str, *arguments: Any) -> Any:
        return self._code.call("apply_function", self._job, self._stepping["state"], function, arguments)

    def _entries(self, function: str, value: Any, keys: tuple[str, ...]) -> Matrices:
        return entries(f"{self._code.name}: {function}", value, keys)

    def _step(self, iteration: int, x: np.ndarray, y: np.ndarray, params: Matrices, outputs: dict[str, Any]) -> Step:
        grads = self._entries("backward_prop", outputs["grads"], GRADS)
        for bias in ("b1", "b2"):  # R recycles one number over a layer
            if grads[f"d{bias}"].size == 1:
                grads[f"d{bias}"] = np.full(params[bias].shape, grads[f"d{bias}"].item())
        return Step(
            iteration,
            x,
            y,
            params,
            self._entries("forward_prop", outputs["cache"], CACHE),
            numbers(f"{self._code.name}: get_cost", outputs["cost"]),
            grads,
            self._entries("update_params", outputs["updated"], PARAMS),
        )


def _take(parts: Iterator[np.ndarray | None], keys: tuple[str, ...]) -> Any:
    return {key: part for key, part in zip(keys, parts, strict=False) if part is not None}
