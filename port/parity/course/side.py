"""What the R side and the Python side of a check have in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from port.parity.course.calls import ASKED_RUN, Answer, Call, Failure
from port.parity.course.settings import Settings
from port.parity.course.signatures import FUNCTIONS, MADE_BY, SIGMOID, WEIGHTS_OF_BIAS, MalformedResult, outputs_of

_TRAINING_SIZES = ("iters", "hidden_neurons", "learning_rate")


def answer_of(function: str, result: Any) -> Answer:
    """The outputs in what a function returned, or why there are none."""
    try:
        return result if isinstance(result, Failure) else outputs_of(function, result)
    except MalformedResult as error:
        return Failure(str(error))


class Side(ABC):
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
        self._last_results: dict[str, Any] = {}
        self._flat_biases: dict[str, bool] = {}

    def answer(self, call: Call, *, isolated: bool = False) -> Answer:
        """The call's outputs, or why there are none."""
        if call.function not in self.defined:
            return Failure("is not defined")
        result = self._run(call, self._arguments(call.arguments), isolated)
        answer = answer_of(call.function, result)
        if not isolated:
            self._remember(call.function, None if isinstance(answer, Failure) else result)
        return answer

    def predict_with_last_model(self, x: np.ndarray, trained: Answer) -> Answer:
        """predict_nn on the very model that train_nn has just returned, as `trained`."""
        if isinstance(trained, Failure):
            return trained
        return self.answer(Call("predict_nn", {"x": x, "trained_model": {}}, ASKED_RUN))

    @property
    def takes_corrections(self) -> bool:
        return bool(self._options("train_nn", self.settings.corrections))

    @abstractmethod
    def _run(self, call: Call, arguments: dict[str, Any], isolated: bool) -> Any:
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
            names = ", ".join(name for name in FUNCTIONS if name != SIGMOID)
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
