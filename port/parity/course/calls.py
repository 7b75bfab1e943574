"""The unit of the check: one call of a course function, and one side's answer to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from port.parity.course.settings import Settings
from port.parity.course.signatures import ARGUMENTS, PARAMS, SIZES, Matrices
from port.parity.running.sources import Line

ASKED_RUN = "the asked run"


@dataclass(frozen=True)
class Call:
    """A function and its arguments, by the course's names and in its order."""

    function: str
    arguments: dict[str, Any]
    input: str  # which input this is, for a message
    iteration: int = 1
    start: Matrices | None = None  # for train_nn: R's starting weights

    @classmethod
    def of(
        cls, function: str, values: Mapping[str, Any], input: str, iteration: int = 1, start: Matrices | None = None
    ) -> "Call":
        """The call that takes its arguments from `values`."""
        return cls(function, {name: values[name] for name in ARGUMENTS[function]}, input, iteration, start)


@dataclass(frozen=True)
class Failure:
    """A call that gave no result to compare. `problem` completes a sentence that starts with the function's name."""

    problem: str
    quantity: str = "result"
    actual: str = "no usable result"  # these two stand in a report where the sides' values would
    expected: str = "a result"

    @classmethod
    def of_error(cls, cause: str, line: Line | None) -> "Failure":
        place = f" on {line.place}" if line else ""
        return cls(f"stops with an error{place}: {cause}", actual="an error")


Answer = Matrices | Failure


class Run(NamedTuple):
    """A whole training, and the trained model's predictions for the training examples."""

    costs: np.ndarray
    params: Matrices
    predictions: np.ndarray

    @classmethod
    def of(cls, trained: Answer, predicted: Answer) -> "Run | None":
        """The run, unless train_nn or predict_nn failed."""
        if isinstance(trained, Failure) or isinstance(predicted, Failure):
            return None
        return cls(trained["cost_hist"], {key: trained[key] for key in PARAMS}, predicted["pred"])


def training_values(x: np.ndarray, y: np.ndarray, settings: Settings) -> dict[str, Any]:
    """The arguments that are known before any function has run."""
    return {
        "x": x,
        "y": y,
        "iters": settings.iters,
        "hidden_neurons": settings.hidden_neurons,
        "learning_rate": settings.learning_rate,
        "layer_size": {"n_x": len(x), "n_h": settings.hidden_neurons, "n_y": len(y)},
    }


def fits(params: Answer, values: Mapping[str, Any]) -> TypeGuard[Matrices]:
    """Whether these are parameters with the shapes that the layer sizes in `values` call for."""
    n_x, n_h, n_y = (values["layer_size"][key] for key in SIZES)
    shapes = [(n_h, n_x), (n_h, 1), (n_y, n_h), (n_y, 1)]
    return not isinstance(params, Failure) and [params[key].shape for key in PARAMS] == shapes
