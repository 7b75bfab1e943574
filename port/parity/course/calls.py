"""The unit of the check: one call of a course function under a run's settings, and the code that answers it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from port._base import course_settings
from port.parity.course.signatures import (
    ARGUMENTS,
    EIGHT,
    MADE_BY,
    PARAMS,
    SIGMOID,
    SIZES,
    WEIGHTS_OF_BIAS,
    MalformedResult,
    Matrices,
    outputs_of,
)
from port.parity.running.sources import Line


@dataclass(frozen=True)
class Settings:
    """What both sides train with. The defaults are the course's."""

    seed: int = course_settings.SEED
    iters: int = course_settings.ITERS
    hidden_neurons: int = course_settings.HIDDEN_NEURONS
    learning_rate: float = course_settings.LEARNING_RATE
    corrected_derivative: bool = False
    corrected_bias: bool = False
    exact: bool = False

    @property
    def corrections(self) -> dict[str, bool]:
        return {"corrected_derivative": self.corrected_derivative, "corrected_bias": self.corrected_bias}

    @property
    def flags(self) -> str:
        """The corrections that are on, as they are typed on the command line."""
        return " ".join("--" + name.replace("_", "-") for name, on in self.corrections.items() if on)

    @property
    def gradients(self) -> str:
        """Which gradients these are, for a column of the marks."""
        corrected = [name.removeprefix("corrected_") for name, on in self.corrections.items() if on]
        return f"corrected {' and '.join(corrected)}" if corrected else "course"

    @property
    def variants(self) -> list["Settings"]:
        """These settings with each choice of corrections, the course's first."""
        choices = product((False, True), repeat=2)
        return [replace(self, corrected_derivative=derivative, corrected_bias=bias) for derivative, bias in choices]

    def __str__(self) -> str:
        parts = [
            f"seed {self.seed}",
            f"{self.iters:,} iterations, {self.hidden_neurons} hidden neurons, learning rate {self.learning_rate:g}",
        ]
        if self.flags:
            parts.append(self.flags)
        if self.exact:
            parts.append("--exact")
        return ", ".join(parts)


ASKED_RUN = "the asked run"


@dataclass(frozen=True)
class CourseCall:
    """A function and its arguments, by the course's names and in its order."""

    function: str
    arguments: dict[str, Any]
    input: str  # which input this is, for a message
    iteration: int = 1
    start: Matrices | None = None  # for train_nn: R's starting weights

    @classmethod
    def of(
        cls, function: str, values: Mapping[str, Any], input: str, iteration: int = 1, start: Matrices | None = None
    ) -> "CourseCall":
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


Outcome = Matrices | Failure


class Run(NamedTuple):
    """A whole training, and the trained model's predictions for the training examples."""

    costs: np.ndarray
    params: Matrices
    predictions: np.ndarray

    @classmethod
    def of(cls, trained: Outcome, predicted: Outcome) -> "Run | None":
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


def fits(params: Outcome, values: Mapping[str, Any]) -> TypeGuard[Matrices]:
    """Whether these are parameters with the shapes that the layer sizes in `values` call for."""
    n_x, n_h, n_y = (values["layer_size"][key] for key in SIZES)
    shapes = [(n_h, n_x), (n_h, 1), (n_y, n_h), (n_y, 1)]
    return not isinstance(params, Failure) and [params[key].shape for key in PARAMS] == shapes


_TRAINING_SIZES = ("iters", "hidden_neurons", "learning_rate")


def answer_of(function: str, result: Any) -> Outcome:
    """The outputs in what a function returned, or why there are none."""
    try:
        return result if isinstance(result, Failure) else outputs_of(function, result)
    except MalformedResult as error:
        return Failure(str(error))


class Implementation(ABC):
    """One file's functions.

    A file may keep its biases flat, or pass further entries from one function to the next. So each argument is handed
    over in the form that the file's own functions last gave it, and calls are made in the order of training.

    To call a function *in isolation* is to call it with right functions in the place of those that it calls. That
    tells a fault of its own from one that it inherits.
    """

    language: str
    defined: Mapping[str, list[str]]  # the course's functions that the file has, with their parameters

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.stubs: set[str] = set()  # the functions that said that they are not implemented
        self.malformed: set[str] = set()  # and those whose result did not have the course's form
        self._last_results: dict[str, Any] = {}
        self._flat_biases: dict[str, bool] = {}

    def answer(self, call: CourseCall, *, isolated: bool = False) -> Outcome:
        """The call's outputs, or why there are none."""
        if call.function not in self.defined:
            return Failure("is not defined")
        result = self._run(call, self._arguments(call.arguments), isolated)
        answer = answer_of(call.function, result)
        if not isolated:
            self._remember(call.function, None if isinstance(answer, Failure) else result)
            if isinstance(answer, Failure) and answer is not result and result is not None:
                self.malformed.add(call.function)
        return answer

    def answer_adapted(
        self, call: CourseCall, arguments: Callable[[Any], Any], result: Callable[[Any], Any] = lambda same: same
    ) -> Outcome:
        """The answer with these changes to the arguments and to the result, to try out another convention."""
        return answer_of(call.function, result(self._run(call, arguments(self._arguments(call.arguments)), False)))

    def predict_with_last_model(self, x: np.ndarray, trained: Outcome) -> Outcome:
        """predict_nn on the very model that train_nn has just returned, as `trained`."""
        if isinstance(trained, Failure):
            return trained
        return self.answer(CourseCall("predict_nn", {"x": x, "trained_model": {}}, ASKED_RUN))

    def draws_other_numbers(self, call: CourseCall) -> bool:
        """Whether the answer may come from another generator than R's."""
        return False

    @property
    def takes_corrections(self) -> bool:
        return bool(self._options("train_nn", self.settings.corrections))

    @abstractmethod
    def _run(self, call: CourseCall, arguments: dict[str, Any], isolated: bool) -> Any:
        """The function's result, or a `Failure`."""

    def _bound(self, function: str, arguments: dict[str, Any], offered: Mapping[str, Any]) -> tuple[list[Any], Any]:
        """The positional and the named arguments, with those of the `offered` options that the function takes."""
        named = self._options(function, offered)
        if function == "train_nn" and set(_TRAINING_SIZES) <= set(self.defined[function]):  # as the chapter calls it
            named |= {name: arguments[name] for name in _TRAINING_SIZES}
        return [value for name, value in arguments.items() if name not in named], named

    def _options(self, function: str, offered: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in offered.items() if name in self.defined.get(function, ())}

    @staticmethod
    def _require_functions(file: str, defined: Collection[str]) -> None:
        if not set(defined) - {SIGMOID}:
            names = ", ".join(EIGHT)
            raise ValueError(f"{file} does not define {names}. Pass a file that has the functions under these names.")

    def _arguments(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: self._in_files_form(value, self._last_results.get(MADE_BY.get(name, "")))
            for name, value in arguments.items()
        }

    def _in_files_form(self, given: Any, template: Any, key: str = "") -> Any:
        if isinstance(given, dict):
            entries = template if isinstance(template, Mapping) else given
            return {
                name: self._in_files_form(given[name], entry, name) if name in given else entry
                for name, entry in entries.items()
            }
        if key in WEIGHTS_OF_BIAS and self._flat_biases.get(key, self._flat_biases.get(key.removeprefix("d"))):
            return np.ravel(given)
        return given

    def _remember(self, function: str, result: Any) -> None:
        self._last_results[function] = result
        if result is not None and function in ("random_params", "backward_prop"):
            for bias in result.keys() & WEIGHTS_OF_BIAS:
                # One number says nothing of a gradient's form, which is then that of its bias.
                if function == "random_params" or np.size(result[bias]) > 1:
                    self._flat_biases[bias] = np.ndim(result[bias]) == 1
