"""The Python side of a check: the port, or a user's own translation."""

import contextlib
import copy
import inspect
import io
import sys
import traceback
import types
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from port import course
from port.files import StrPath, read_bytes
from port.parity.course.inputs import Inputs
from port.parity.course.terms import FUNCTIONS, PARAMS, Matrices, Run, Settings, Start, Step, as_run, entries, numbers
from port.r.arithmetic import RArray


class PythonCode:
    """One copy of the functions. A user's file is run afresh for each, so that no run inherits another's state."""

    def __init__(self, path: StrPath | None, settings: Settings, advance: Callable[[int], object]) -> None:
        self.is_port = path is None
        self.name = "port/course.py" if path is None else str(path)
        self._path, self._settings, self._output = path, settings, _ProgressLines(advance)
        self._module = course if path is None else self._load(path)
        self._flat: set[str] = set()  # the biases that this code keeps as 1-D arrays
        self._options: dict[str, dict[str, Any]] = {}
        self.extras: dict[str, dict[str, Any]] = {}  # further entries that a function returns, for the others to use

    def fresh(self) -> "PythonCode":
        other = copy.copy(self)
        other._module = course if self._path is None else self._load(self._path)
        return other

    def defines(self, function: str) -> bool:
        return callable(getattr(self._module, function, None))

    def options(self, name: str) -> dict[str, Any]:
        """The seed and the corrections, as far as a function takes them."""
        if name not in self._options:
            offered = {"seed": self._settings.seed, **self._settings.corrections}
            self._options[name] = {key: offered[key] for key in self._parameters(name) if key in offered}
        return self._options[name]

    def call(self, name: str, *args: Any, **named: Any) -> Any:
        """Call a function on copies of R's values."""
        given = [self._own(value) for value in args]
        self._last_arguments = args, given
        with self._running():
            return getattr(self._module, name)(*given, **named, **self.options(name))

    def changed(self, position: int) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """The key, and the values before and after, of what the last call changed in one of its arguments."""
        before, after = (
            side[position] if isinstance(side[position], dict) else {"": side[position]}
            for side in self._last_arguments
        )
        for key, old in before.items() if not self.is_port else ():
            if isinstance(old, np.ndarray) and not np.array_equal(
                old.ravel(), np.ravel(after.get(key, old)), equal_nan=True
            ):
                yield key, old, np.asarray(after[key])

    def matrices(self, function: str, keys: tuple[str, ...], *args: Any) -> Matrices:
        result = self.call(function, *args)
        found = entries(f"{self.name}: {function}", result, keys)
        self.extras[function] = {key: value for key, value in result.items() if key not in keys}
        return found

    def values(self, function: str, *args: Any) -> np.ndarray:
        return numbers(f"{self.name}: {function}", self.call(function, *args))

    def random_params(self, x: np.ndarray, layer_size: Any) -> Matrices:
        params = self.matrices("random_params", PARAMS, x, layer_size)
        self._flat |= {prefix + key for key in ("b1", "b2") if params[key].ndim == 1 for prefix in ("", "d")}
        return params

    def train(self, inputs: Inputs, start: Start, iters: int) -> Run:
        """train_nn and predict_nn. The port draws its own weights; a user's translation starts from R's."""
        code, settings = self.fresh(), self._settings
        sizes = {"iters": iters, "hidden_neurons": settings.hidden_neurons, "learning_rate": settings.learning_rate}
        by_name = sizes.keys() <= set(code._parameters("train_nn"))  # as the chapter calls it
        with code._starting_from(start.params):
            model = code.call(
                "train_nn", inputs.x, inputs.y, *() if by_name else sizes.values(), **sizes if by_name else {}
            )
        as_run(self.name, model)
        return as_run(self.name, model, code.values("predict_nn", inputs.x, model))

    def steps(self, inputs: Inputs, start: Start, iters: int) -> Iterator[Step]:
        """The same functions in a loop known to be right."""
        code, (x, y) = self.fresh(), (inputs.x, inputs.y)
        sizes = self.extras["get_layer_size"] | start.layer_size
        params = code.random_params(x, sizes) if self.is_port else start.params
        for iteration in range(1, iters + 1):
            cache = code.call("forward_prop", x, params, sizes)
            cost = code.values("get_cost", x, y, cache)
            grads = code.call("backward_prop", x, y, cache, params, sizes)
            updated = code.call("update_params", grads, params, self._settings.learning_rate)
            yield Step(iteration, x, y, params, cache, cost, grads, params := updated)

    def loop(self, inputs: Inputs, start: Start, iters: int) -> Run:
        costs = np.empty(iters)
        for step in self.steps(inputs, start, iters):
            costs[step.iteration - 1] = step.cost.flat[0]
        return as_run(self.name, {"cost_hist": costs, "updated_params": step.updated})

    def _parameters(self, name: str) -> list[str]:
        return list(inspect.signature(getattr(self._module, name)).parameters)

    def _own(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {key: self._own(item, key) for key, item in value.items()}
        if not isinstance(value, np.ndarray):
            return value
        if not self.is_port:  # it may change its arguments
            value = value.flatten() if key in self._flat else np.array(value, order="C")
        return value.view(RArray) if self._settings.exact else value

    @contextlib.contextmanager
    def _starting_from(self, params: Matrices) -> Iterator[None]:
        if self.is_port:
            yield
            return
        names = getattr(inspect.unwrap(self._module.train_nn), "__globals__", vars(self._module))
        own, calls = names.get("random_params", self._module.random_params), []

        def drawn_by_r(*args: Any, **kwargs: Any) -> Any:
            calls.append(drawn := own(*args, **kwargs))
            return (
                drawn | self._own(params) if all(np.size(drawn[key]) == params[key].size for key in PARAMS) else drawn
            )

        names["random_params"] = drawn_by_r
        try:
            yield
        finally:
            names["random_params"] = own
        if not calls:
            raise ValueError(
                f"In {self.name}, train_nn must call random_params, so that it can be started from R's weights."
            )

    @contextlib.contextmanager
    def _running(self) -> Iterator[None]:
        try:
            with contextlib.redirect_stdout(self._output), warnings.catch_warnings(action="ignore"):
                yield
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.name]
            place = f" on line {lines[-1]}" if lines else ""
            raise ValueError(f"Python cannot run {self.name}: {type(error).__name__}{place}: {error}") from error

    def _load(self, path: StrPath) -> types.ModuleType:
        source, folder = read_bytes(path), str(Path(path).resolve().parent)
        module = sys.modules["_nnport_translation"] = types.ModuleType("_nnport_translation")
        module.__file__ = self.name
        sys.path.insert(0, folder)
        try:
            with self._running():
                exec(compile(source, self.name, "exec"), vars(module))
        finally:
            sys.path.remove(folder)
            del sys.modules[module.__name__]
        if absent := [name for name in FUNCTIONS if not callable(getattr(module, name, None))]:
            raise ValueError(f"{path} does not define {', '.join(absent)}. Give the eight functions their names in R.")
        return module


class _ProgressLines(io.StringIO):
    """Swallows what the code prints. The course prints a line for each thousand iterations, which shows progress."""

    def __init__(self, advance: Callable[[int], object]) -> None:
        super().__init__()
        self._advance = advance

    def write(self, text: str) -> int:
        if text.startswith("Iteration"):
            self._advance(1000)
        return len(text)
