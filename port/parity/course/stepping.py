"""Find the first divergence: feed each Python function the inputs that R's had, and compare the outputs."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from port.parity.course import tolerances
from port.parity.course.distance import aligned, gaps
from port.parity.course.inputs import Inputs
from port.parity.course.python_code import PythonCode
from port.parity.course.results import Divergence
from port.parity.course.terms import CACHE, GRADS, PARAMS, SIZES, Matrices, Oracle, Run, Settings, Step

ALWAYS_STEPPED = 100

Found = Iterator[Divergence]


class Stepper:
    """Each public method yields divergences in the order in which they arise. Only the first is of use."""

    def __init__(self, oracle: Oracle, python: PythonCode, inputs: Inputs, settings: Settings) -> None:
        self._oracle, self._python, self._inputs, self._settings = oracle, python, inputs, settings
        self._start, self._steps = oracle.start(), oracle.steps()
        self._sizes: dict[str, Any] = self._start.layer_size
        self.compared = 0

    def from_the_start(self, count: int | None = None) -> Found:
        yield from self._sizes_and_weights()
        yield from self.steps(count)

    def _sizes_and_weights(self) -> Found:
        """get_layer_size and random_params."""
        (sizes, params), x = self._start, self._inputs.x
        ours = self._python.matrices("get_layer_size", SIZES, x, self._inputs.y, self._settings.hidden_neurons)
        yield from self._compare("get_layer_size", 1, {key: np.array(float(sizes[key])) for key in SIZES}, ours, {})
        self._sizes = self._python.extras["get_layer_size"] | sizes
        drawn = self._python.random_params(x, self._sizes)
        if self._python.is_port:
            yield from self._compare(
                "random_params", 1, params, drawn, dict.fromkeys(PARAMS, tolerances.STARTING_WEIGHTS)
            )
            return
        # A translation has a generator of its own, so only the shapes, the biases and the weights' spread can agree.
        for key, values in drawn.items():
            if key.startswith("b") or values.shape != params[key].shape:
                yield from self._compare("random_params", 1, {key: params[key]}, drawn, {})
            elif not _could_be_rs_weights(values):
                found = f"weights from {values.min():.2g} to {values.max():.2g}"
                yield Divergence("random_params", key, 1, None, "uniform weights from 0 to 0.01", found)

    def steps(self, count: int | None = None) -> Found:
        """The next `count` iterations, or all that are left."""
        for step in islice(self._steps, count):
            with np.errstate(all="ignore"):
                found = next(self._step(step), None)
            if found:
                yield found
            self.compared += 1

    def loops(self, iters: int, python_run: Run | None = None) -> Found:
        """Each side's train_nn against that side's own functions. With equal arithmetic, chaos plays no part."""
        if pair := self._oracle.loops(iters):
            for found in _loop_faults(iters, *pair):
                yield replace(found, remark="R's train_nn does not give what its own functions give, step by step.")
        trained = python_run or self._python.train(self._inputs, self._start, iters)
        for found in _loop_faults(iters, trained, self._python.loop(self._inputs, self._start, iters)):
            remark = "Python's train_nn does not give what its own functions give, step by step."
            yield replace(found, r_value=found.python_value, python_value=found.r_value, remark=remark)

    def predictions(self) -> Found:
        """predict_nn on R's trained model, once forward_prop is cleared on it."""
        run, x, sizes, last = self._oracle.train(), self._inputs.x, self._sizes, self._settings.iters
        assert run.predictions is not None
        bound = tolerances.forward_bounds(x, run.params)["a2"]
        cache = self._python.matrices("forward_prop", CACHE, x, run.params, sizes)
        if (output := self._oracle.final_output()) is not None:
            yield from self._compare("forward_prop", last, {"a2": output}, cache, {"a2": bound})
        model = {"updated_params": run.params, "layer_size": sizes, "cost_hist": run.costs}
        ours = {"pred": self._python.values("predict_nn", x, model)}
        yield from self._compare("predict_nn", last, {"pred": run.predictions}, ours, {"pred": bound})

    def _step(self, step: Step) -> Found:
        python, sizes, at, rate = self._python, self._sizes, step.iteration, self._settings.learning_rate
        if step.x is not self._inputs.x and python.extras["get_layer_size"]:  # it may hold the number of examples
            sizes = python.call("get_layer_size", step.x, step.y, self._settings.hidden_neurons)
        bounds = tolerances.forward_bounds(step.x, step.params)
        cache = python.matrices("forward_prop", CACHE, step.x, step.params, sizes)
        for found in self._compare("forward_prop", at, step.cache, cache, bounds):
            if found.quantity in ("a1", "a2"):
                yield from self._sigmoid(step, found.quantity, bounds)
            yield found
        yield from self._changes("forward_prop", at, x=0, params=1)
        bounds, cache = tolerances.backward_bounds(step, rate), python.extras["forward_prop"] | step.cache
        cost = python.values("get_cost", step.x, step.y, cache)
        yield from self._compare("get_cost", at, {"cost": step.cost}, {"cost": cost}, bounds)
        yield from self._changes("get_cost", at, x=0, y=1, cache=2)
        grads = python.matrices("backward_prop", GRADS, step.x, step.y, cache, step.params, sizes)
        yield from self._compare("backward_prop", at, step.grads, grads, bounds)
        yield from self._changes("backward_prop", at, x=0, y=1, params=3)
        updated = python.matrices(
            "update_params", PARAMS, python.extras["backward_prop"] | step.grads, step.params, rate
        )
        yield from self._compare("update_params", at, step.updated, updated, bounds)

    def _changes(self, function: str, iteration: int, **used_later: int) -> Found:
        """An R function cannot change its caller's values, but a Python one can."""
        for argument, position in used_later.items():
            for key, before, after in self._python.changed(position):
                for found in (
                    difference(function, key or argument, iteration, before, after, 0)
                    if key not in ("z1", "z2")
                    else ()
                ):
                    yield replace(found, remark=f"{function} changes its argument {argument} in place. Work on a copy.")

    def _sigmoid(self, step: Step, quantity: str, bounds: Mapping[str, float]) -> Found:
        sums = quantity.replace("a", "z")
        if sums in step.cache and self._python.defines("sigmoid_activation"):
            theirs = self._oracle.sigmoid(step, sums)
            if theirs is not None:
                ours = {quantity: self._python.values("sigmoid_activation", step.cache[sums])}
                yield from self._compare("sigmoid_activation", step.iteration, {quantity: theirs}, ours, bounds)

    def _compare(
        self, function: str, iteration: int, r: Matrices, python: Matrices, bounds: Mapping[str, float]
    ) -> Found:
        for key in r:
            if key in python:
                yield from difference(
                    function, key, iteration, r[key], python[key], 0 if self._settings.exact else bounds.get(key, 0)
                )


def difference(function: str, quantity: str, iteration: int, r: np.ndarray, python: np.ndarray, bound: float) -> Found:
    """The cell that differs most, if it differs by more than `bound`."""
    ours = aligned(python, r)
    if ours is None:
        yield Divergence(function, quantity, iteration, None, f"shape {r.shape}", f"shape {python.shape}")
    elif (apart := gaps(r, ours)).max() > bound:
        cell = np.unravel_index(apart.argmax(), r.shape)
        shown = tuple(int(index) + 1 for index in cell) if r.size > 1 else None
        yield Divergence(function, quantity, iteration, shown, float(r[cell]), float(ours[cell]))


def run_faults(iters: int, r: Run, python: Run, costs: float, weights: Mapping[str, float]) -> Found:
    """Where two runs of train_nn first differ: in a cost, the number of costs, or the final weights."""
    shared = min(len(r.costs), len(python.costs))
    for at in np.flatnonzero(gaps(r.costs[:shared], python.costs[:shared], relative=True) > costs).tolist():
        yield Divergence("train_nn", "cost_hist", at + 1, None, float(r.costs[at]), float(python.costs[at]))
    if len(r.costs) != len(python.costs):
        yield Divergence(
            "train_nn", "cost_hist", shared + 1, None, f"{len(r.costs)} costs", f"{len(python.costs)} costs"
        )
    for key in PARAMS:
        yield from difference("train_nn", key, iters, r.params[key], python.params[key], weights[key])


def _loop_faults(iters: int, trained: Run, looped: Run) -> Found:
    bounds = {key: tolerances.OWN_LOOP * np.abs(np.nan_to_num(looped.params[key])).max() for key in PARAMS}
    return run_faults(iters, trained, looped, tolerances.OWN_LOOP, bounds)


def _could_be_rs_weights(values: np.ndarray) -> bool:
    """Forty uniform draws all fall in one half of their range about once in 500,000 million times."""
    spread = values.size < 40 or values.min() < 0.005 < values.max()
    return bool(0 < values.min() <= values.max() <= 0.01 and spread and 2 * len(np.unique(values)) > values.size)
