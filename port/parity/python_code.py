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
from port.parity.inputs import Inputs
from port.parity.terms import FUNCTIONS, PARAMS, Matrices, Run, Settings, Start, as_run, entries, numbers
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

    def fresh(self) -> "PythonCode":
        other = copy.copy(self)
        other._module = course if self._path is None else self._load(self._path)
        return other

    def defines(self, function: str) -> bool:
        return callable(getattr(self._module, function, None))

    def call(self, name: str, *args: Any) -> Any:
        """Call a function on copies of R's values, with the seed and the corrections if it takes them."""
        function = getattr(self._module, name)
        if name not in self._options:
            offered = {"seed": self._settings.seed, **self._settings.corrections}
            self._options[name] = {
                key: offered[key] for key in inspect.signature(function).parameters if key in offered
            }
        with self._running():
            return function(*map(self._own, args), **self._options[name])

    def matrices(self, function: str, keys: tuple[str, ...], *args: Any) -> Matrices:
        return entries(f"{self.name}: {function}", self.call(function, *args), keys)

    def values(self, function: str, *args: Any) -> np.ndarray:
        return numbers(f"{self.name}: {function}", self.call(function, *args))

    def random_params(self, x: np.ndarray, layer_size: Any) -> Matrices:
        params = self.matrices("random_params", PARAMS, x, layer_size)
        self._flat |= {prefix + key for key in ("b1", "b2") if params[key].ndim == 1 for prefix in ("", "d")}
        return params

    def train(self, inputs: Inputs, start: Start, iters: int) -> Run:
        """train_nn and predict_nn. The port draws its own weights; a user's translation starts from R's."""
        code, settings = self.fresh(), self._settings
        with code._starting_from(start.params):
            model = code.call("train_nn", inputs.x, inputs.y, iters, settings.hidden_neurons, settings.learning_rate)
        as_run(self.name, model)
        return as_run(self.name, model, code.values("predict_nn", inputs.x, model))

    def loop(self, inputs: Inputs, start: Start, iters: int) -> Run:
        """The same functions in a loop known to be right."""
        code, (x, y), sizes = self.fresh(), (inputs.x, inputs.y), start.layer_size
        params = code.random_params(x, sizes) if self.is_port else start.params
        costs = np.empty(iters)
        for step in range(iters):
            cache = code.call("forward_prop", x, params, sizes)
            costs[step] = code.values("get_cost", x, y, cache).flat[0]
            grads = code.call("backward_prop", x, y, cache, params, sizes)
            params = code.call("update_params", grads, params, self._settings.learning_rate)
        return as_run(self.name, {"cost_hist": costs, "updated_params": params})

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
        own = names.get("random_params")
        names["random_params"] = lambda *args, **kwargs: self._own(params)
        try:
            yield
        finally:
            names["random_params"] = own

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
