"""A fit of the neuralnet package as the predictor of a table model, whether R trained it or nnport did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from port._base.errors import counted, listing, whole_number
from port._base.text import table_lines
from port.nn.layers import Dense, operations_of
from port.nn.model import Sequential
from port.nn.operation import Operation, run_forward
from port.r.formatting import format_numbers
from port.tabular.model import Predictor, TableModel

ACTIVATIONS = {"logistic": "sigmoid", "tanh": "tanh"}  # neuralnet's names, and those of port.nn


@dataclass(frozen=True, eq=False)
class Repetition:
    """One run of training. A layer's weights are a matrix (1 + inputs, units), with the biases in the first row."""

    weights: list[np.ndarray]
    startweights: list[np.ndarray]
    error: float
    reached_threshold: float  # the largest partial derivative of the error, in size
    steps: int


def flattened(layers: Sequence[np.ndarray]) -> np.ndarray:
    """R's `unlist` of weight matrices."""
    return np.concatenate([layer.ravel(order="F") for layer in layers])


@dataclass(frozen=True, eq=False)
class Neuralnet(Predictor):
    repetitions: list[Repetition]
    act_fct: str
    linear_output: bool
    input_names: list[str]
    output_names: list[str]
    rep: int = 1  # the repetition that predicts, counted from 1 as in R

    options: ClassVar = ("rep",)

    def with_options(self, given: Mapping[str, Any]) -> Self:
        rep = given["rep"]
        if rep == "best":
            return replace(self, rep=1 + int(np.argsort([run.error for run in self.repetitions])[0]))
        number = int(rep) if isinstance(rep, str) and rep.isdecimal() else rep
        return replace(self, rep=whole_number("rep", number, most=len(self.repetitions)))

    def __getattr__(self, name: str) -> Any:
        """`weights`, `steps` and so on are those of the repetition that predicts."""
        if name not in Repetition.__annotations__:
            raise AttributeError(name)
        return getattr(self.repetitions[self.rep - 1], name)

    def attributes(self) -> tuple[str, ...]:
        return ("network", "repetitions", "result_matrix", *Repetition.__annotations__)

    @cached_property
    def network(self) -> Sequential:
        """A copy in the layers of `port.nn`. Training it leaves this model as it is."""
        network = self._built()
        network.input_names, network.output_names = list(self.input_names), list(self.output_names)
        return network

    @cached_property
    def _operations(self) -> list[Operation]:
        """They let NaN and infinities through as R does, where `network.predict` would refuse them."""
        return operations_of(self._built().layers)

    def _built(self) -> Sequential:
        activation = ACTIVATIONS[self.act_fct]
        layers = [Dense(matrix.shape[1], activation) for matrix in self.weights[:-1]]
        layers.append(Dense(self.weights[-1].shape[1], "linear" if self.linear_output else activation))
        network = Sequential(layers, dtype="float64", name="neuralnet")
        network.build((None, len(self.input_names)))
        network.set_weights([part for matrix in self.weights for part in (matrix[1:], matrix[0])])
        return network

    @property
    def result_matrix(self) -> pd.DataFrame:
        """R's table of results, with a column for each repetition."""
        units = [self.input_names]
        for depth, matrix in enumerate(self.weights[:-1], start=1):
            units.append([f"{depth}layhid{unit + 1}" for unit in range(matrix.shape[1])])
        units.append(self.output_names)
        links = [
            f"{source}.to.{target}"
            for sources, targets in zip(units, units[1:], strict=False)
            for target in targets
            for source in ("Intercept", *sources)
        ]
        columns = {
            number: [run.error, run.reached_threshold, run.steps, *flattened(run.weights)]
            for number, run in enumerate(self.repetitions, start=1)
        }
        return pd.DataFrame(columns, ["error", "reached.threshold", "steps", *links])

    def predict(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            outputs = run_forward(self._operations, np.ascontiguousarray(x, np.float64), None)[0]
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def describe(self, model: TableModel) -> str:
        sizes = "-".join(map(str, [len(self.input_names), *(matrix.shape[1] for matrix in self.weights)]))
        ending = "linear" if self.linear_output else self.act_fct
        runs = self.repetitions
        columns = [format_numbers([run.error for run in runs]), format_numbers([run.reached_threshold for run in runs])]
        rows = [
            [str(number), error, threshold, str(run.steps)]
            for number, (run, error, threshold) in enumerate(zip(runs, *columns, strict=True), start=1)
        ]
        lines = [
            f"A neuralnet: {model.target}.",
            f"A {sizes} network with {counted(len(flattened(self.weights)), 'weight')}, {self.act_fct} hidden units "
            f"and {ending} outputs.",
            f"Inputs: {listing(self.input_names)}.",
            *table_lines([["rep", "error", "reached threshold", "steps"], *rows]),
        ]
        if len(runs) > 1:
            lines.append(f"Repetition {self.rep} predicts. For another, pass rep= with its number, or 'best'.")
        return "\n".join(lines)
