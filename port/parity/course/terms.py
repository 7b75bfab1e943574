"""The terms in which a parity check speaks to each side."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

FUNCTIONS = (
    "get_layer_size",
    "random_params",
    "forward_prop",
    "get_cost",
    "backward_prop",
    "update_params",
    "train_nn",
    "predict_nn",
)
SIZES = ("n_x", "n_h", "n_y")
PARAMS = ("w1", "b1", "w2", "b2")
CACHE = ("z1", "a1", "z2", "a2")
GRADS = ("dw1", "db1", "dw2", "db2")

Matrices = dict[str, np.ndarray]


@dataclass(frozen=True)
class Settings:
    seed: int = 42
    iters: int = 10_000
    hidden_neurons: int = 10
    learning_rate: float = 0.9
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

    def __str__(self) -> str:
        text = f"{self.iters:,} iterations, {self.hidden_neurons} hidden neurons, learning rate {self.learning_rate:g}"
        return ", ".join(filter(None, [f"seed {self.seed}", text, self.flags, "--exact" * self.exact]))


@dataclass(frozen=True)
class Provenance:
    """Which R code ran, and on what."""

    code: str
    sha256: str
    r_version: str
    blas: str


class Start(NamedTuple):
    layer_size: dict[str, int]
    params: Matrices


class Step(NamedTuple):
    """One iteration in R: the inputs, and each function's outputs."""

    iteration: int
    x: np.ndarray
    y: np.ndarray
    params: Matrices
    cache: Matrices
    cost: np.ndarray
    grads: Matrices
    updated: Matrices


class Run(NamedTuple):
    costs: np.ndarray
    params: Matrices
    predictions: np.ndarray | None = None


class Drift(NamedTuple):
    """How far one run is from another."""

    costs: np.ndarray  # relative, at each iteration
    weights: float
    predictions: float


class Oracle(Protocol):
    """R, live or recorded."""

    @property
    def source(self) -> str: ...

    @property
    def provenance(self) -> Provenance: ...

    def start(self) -> Start: ...

    def train(self) -> Run:
        """The whole run of train_nn, and predict_nn's result."""

    def loops(self, iters: int) -> tuple[Run, Run] | None:
        """train_nn's run, and the same functions in a loop known to be right, if that can be had."""

    def steps(self) -> Iterator[Step]: ...

    def sigmoid(self, step: Step, layer: str) -> np.ndarray | None:
        """sigmoid_activation of the step's z1 or z2, if the code has such a function."""

    def final_output(self) -> np.ndarray | None:
        """forward_prop's a2 for the trained model, if that can be had."""

    def sensitivities(self) -> Iterator[Drift]:
        """How far R drifts from itself when each input moves by one bit, for one choice of directions after another."""


def entries(origin: str, value: Any, keys: tuple[str, ...]) -> Matrices:
    """A function's result as arrays. `origin` names the file and the function."""
    needed = [key for key in keys if key not in ("z1", "z2")]  # nothing reads these, so a rewrite may drop them
    if not isinstance(value, Mapping) or any(key not in value for key in needed):
        raise ValueError(f"{origin} must return a named list (in Python, a dict) with {', '.join(needed)}.")
    return {key: numbers(f"{origin}, as {key},", value[key]) for key in keys if key in value}


def numbers(origin: str, value: Any) -> np.ndarray:
    try:
        if value is None:
            raise TypeError("it returned nothing")
        return np.asarray(value, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{origin} must return numbers ({error}).") from error


def as_run(file: str, model: Any, predictions: Any = None) -> Run:
    """What train_nn returned, and what predict_nn then did."""
    origin = f"{file}: train_nn"
    costs = entries(origin, model, ("cost_hist",))["cost_hist"].ravel()
    params = entries(f"{origin}, as updated_params,", model.get("updated_params"), PARAMS)
    return Run(costs, params, None if predictions is None else numbers(f"{file}: predict_nn", predictions))
