"""The small inputs on which every function is tried, beside the asked run.

They differ from one another and from the course's run in every size and setting, so that nothing can be hard-coded.
The weights and gradients are arbitrary numbers, so that each function is tried apart from the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from port import course
from port._base.errors import counted
from port.parity.comparing.tracing import Trace
from port.parity.course.calls import CourseCall, Failure, Outcome, Settings, training_values
from port.parity.course.signatures import CALLEES, SIGMOID, Matrices, outputs_of
from port.r.random import Random

if TYPE_CHECKING:
    from port.parity.course.r_code import RCode


class _Design(NamedTuple):
    examples: int
    features: int
    hidden: int
    outputs: int
    rate: float
    iters: int
    spread: float = 1  # of x and the gradients
    output_bias: float = 0
    more_unseen: int = 4  # predict_nn gets this many examples more than there were in training
    labels: tuple[float, ...] = (1, 0, 0)  # repeated along the examples, and one place later for each further output
    scale: float = 1  # of the parameters, the gradients and the sigmoid's argument
    special: str = ""  # what a message says of it, in the place of its sizes


_DESIGNS = (
    _Design(examples=7, features=3, hidden=4, outputs=1, rate=0.37, iters=5),
    # A square x shows code that guesses which way round it is.
    _Design(examples=8, features=8, hidden=2, outputs=1, rate=1.7, iters=2),
    # Unscaled data and outputs near 0 show values that are clipped or padded.
    _Design(examples=5, features=2, hidden=6, outputs=1, rate=0.01, iters=3, spread=40, output_bias=-19),
    # So do outputs near 1. A cost that hardly moves shows a training that stops early.
    _Design(examples=4, features=6, hidden=5, outputs=1, rate=1e-13, iters=6, output_bias=19),
    # Sizes of 1 show code that drops a dimension. A cost that rises shows a training that keeps its best weights.
    # More unseen examples than the course's 1,000 show a prediction that stops there.
    _Design(examples=9, features=1, hidden=1, outputs=1, rate=12, iters=4, more_unseen=1300),
    _Design(examples=6, features=4, hidden=2, outputs=3, rate=0.6, iters=4),
    # The rest show code that rounds the labels, stops at a low cost, takes a tiny number for zero, or has a guard.
    _Design(6, 2, 3, 1, rate=0.8, iters=2, labels=(0.25, 1, 0.6, 0, 0.93), special="labels between 0 and 1"),
    # One step at this rate takes the cost to about 1e-13.
    _Design(3, 2, 2, 1, rate=40, iters=4, labels=(0,), output_bias=-32, special="a cost near zero"),
    _Design(4, 2, 3, 1, rate=0.05, iters=1, scale=1e-30, special="tiny weights"),
    # So large that no sum stays near 0, where rounding would decide whether a unit saturates.
    # Outputs of 0 and of 1 come apart, since a NaN from one would hide a guard against the other.
    _Design(8, 3, 4, 1, rate=1e12, iters=3, scale=1e12, output_bias=1e14, special="large weights and outputs of 1"),
    _Design(8, 3, 4, 1, rate=1e12, iters=3, scale=1e12, output_bias=-1e14, special="large weights and outputs of 0"),
)


@dataclass(frozen=True)
class Probe:
    """A call on a small input, with all that R made of it."""

    call: CourseCall
    answer: Outcome
    traced_answer: Outcome  # in isolation, as the trace is
    trace: Trace | None  # none if R lacks the function
    several_outputs: bool


def probe_r(r: "RCode") -> list[list[Probe]]:
    """Put every small input to R. There is a list of probes for each, in the order in which to call them."""
    return [list(_probes(r, design, Random(number))) for number, design in enumerate(_DESIGNS, 1)]


def _probes(r: "RCode", design: _Design, rng: Random) -> Iterator[Probe]:
    def normal(rows: int, columns: int) -> np.ndarray:
        return rng.rnorm(rows * columns).reshape(rows, columns)

    def probe(function: str, on: str = "", start: Matrices | None = None, **changes: object) -> Probe:
        call = CourseCall.of(function, values | changes, _describe(design) + on, start=start)
        answer = r.answer(call)
        traced_answer = r.answer(call, isolated=True) if function in CALLEES else answer
        return Probe(call, answer, traced_answer, r.trace(call), design.outputs > 1)

    hidden, outputs = design.hidden, design.outputs
    x = normal(design.features, design.examples) * design.spread
    y = np.array([np.resize(np.roll(design.labels, output), design.examples) for output in range(outputs)], np.float64)
    values = training_values(x, y, Settings(0, design.iters, hidden, design.rate))
    shapes = {"w1": (hidden, design.features), "b1": (hidden, 1), "w2": (outputs, hidden), "b2": (outputs, 1)}
    params = values["params"] = {key: normal(*shape) * design.scale for key, shape in shapes.items()}
    params["b2"] += design.output_bias
    values["grads"] = {"d" + key: normal(*shape) * design.spread * design.scale for key, shape in shapes.items()}
    costs = np.linspace(0.7, 0.6, design.iters)
    values["trained_model"] = {"updated_params": params, "layer_size": values["layer_size"], "cost_hist": costs}

    yield probe("get_layer_size")
    drawn = probe("random_params")
    yield drawn
    yield probe(SIGMOID, x=x * design.scale)
    forward = probe("forward_prop")
    yield forward
    values["cache"] = _usable_cache(forward)
    yield probe("get_cost")
    if design.scale > 1:  # with every output wrong, the cost is infinite and not NaN
        yield probe("get_cost", ", all of them wrong", y=1 - values["cache"]["a2"])
    yield probe("backward_prop")
    yield probe("update_params")
    yield probe("train_nn", start=None if isinstance(drawn.answer, Failure) else drawn.answer)

    for examples, on in (
        (design.examples + design.more_unseen, ", given unseen examples"),
        (1, ", given a single example"),
    ):
        unseen = normal(design.features, examples) * design.spread + 0.5
        for function in ("get_layer_size", "forward_prop", "predict_nn"):
            yield probe(function, on, x=unseen, y=np.ones((outputs, examples)))


def _usable_cache(forward: Probe) -> Matrices:
    """R's own cache, since its network may have another activation; but the port's if R's could not be one."""
    standard = outputs_of("forward_prop", course.forward_prop(**forward.call.arguments))
    cache = forward.answer
    if isinstance(cache, Failure) or any(standard[key].shape != cache[key].shape for key in cache):
        return standard
    if not (np.isfinite(cache["a1"]).all() and np.all((cache["a2"] > 0) & (cache["a2"] < 1))):
        return standard
    return standard | cache


def _describe(design: _Design) -> str:
    if design.special:
        return f"a small input with {design.special}"
    parts = (
        counted(design.examples, "example"),
        counted(design.features, "feature" if design.spread == 1 else "unscaled feature"),
        counted(design.hidden, "hidden neuron"),
        counted(design.outputs, "output"),
        f"rate {design.rate}",
        counted(design.iters, "iteration"),
    )
    return f"a small input ({', '.join(parts)})"
