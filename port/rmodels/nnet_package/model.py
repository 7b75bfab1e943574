"""A fit of the nnet package as the predictor of a table model, whether R trained it or nnport did."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from port._base.text import printable
from port.r.formatting import format_number, format_numbers, matrix_lines, vector_lines
from port.r.formula.syntax import deparse
from port.rmodels.model import Response
from port.rmodels.nnet_package.architecture import Architecture
from port.tabular.model import Predictor

if TYPE_CHECKING:
    from port.nn.model import Sequential
    from port.tabular.model import TableModel

_FITTING_IN_PRINT = {
    "linear": " linear output units ",
    "entropy": " entropy fitting ",
    "softmax": " softmax modelling ",
}


def spelling_of(response: Response) -> str:
    """The left-hand side of the formula, for printing."""
    if response.columns:
        return f"cbind({', '.join(response.columns)})"
    return response.name if response.expression is None else deparse(response.expression)


def refuse_offset(headings: list[str]) -> None:
    if "(offset)" in headings:
        raise ValueError(
            "A multinom with an offset is not supported, since R's own predict leaves the offset out. "
            "Use that term as a predictor, or for two classes, fit a binomial glm."
        )


def with_intercept(x: np.ndarray) -> np.ndarray:
    return np.hstack([np.ones((len(x), 1)), x])


def class_probabilities(outputs: np.ndarray) -> np.ndarray:
    """A column for each class. A single output is the probability of the second of two."""
    return np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs


@dataclass(frozen=True, eq=False)
class Nnet(Predictor):
    architecture: Architecture
    wts: np.ndarray
    value: float  # the criterion at `wts`, decay included
    convergence: int  # 1 if training stopped at maxit, and otherwise 0
    decay: float
    input_names: list[str]  # R has none for a fit to x and y
    response: str  # as the formula spells it
    classes: list[str]  # none for a numeric response
    columns: list[str]  # of a numeric response that has several

    @cached_property
    def network(self) -> "Sequential":
        """A copy in the layers of `port.nn`, which takes the design matrix. Training it leaves this model as it is."""
        network = self.architecture.network(self.wts)
        network.input_names = self.input_names or None
        network.output_names = self.classes[-self.architecture.outputs :] or self.columns or None
        return network

    @cached_property
    def _network(self) -> "Sequential":
        return self.architecture.network(self.wts)

    @property
    def coefficients(self) -> pd.Series | pd.DataFrame:
        """What R's `coef` gives."""
        return pd.Series(self.wts, self.architecture.weight_names())

    @property
    def probability_names(self) -> list[str]:
        """A numeric response is predicted as numbers, but those of an entropy or softmax fit are probabilities too."""
        if self.architecture.fitting not in ("entropy", "softmax"):
            return []
        return self.columns or [self.response or "y"]

    def predict(self, x: np.ndarray) -> np.ndarray:
        if np.isfinite(x).all():
            outputs = self._network.predict(x)
        else:  # R stops at an infinite input, such as log(0)
            finite = np.isfinite(x).all(axis=1, keepdims=True)
            outputs = np.where(finite, self._network.predict(np.where(finite, x, 0)), np.nan)
        if self.classes:
            return class_probabilities(outputs)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def attributes(self) -> tuple[str, ...]:
        return ("network", "wts", "value", "convergence", "coefficients")

    def describe(self, model: "TableModel") -> str:
        shape = self.architecture
        lines = [f"a {shape.inputs}-{shape.hidden}-{shape.outputs} network with {len(self.wts)} weights"]
        if self.input_names:
            lines.append(f"inputs: {' '.join(self.input_names)} ")
            lines.append(f"output(s): {self.response} ")
        options = [" skip-layer connections " if shape.skip else "", _FITTING_IN_PRINT.get(shape.fitting, "")]
        if self.decay > 0:
            options.append(f" decay={format_number(self.decay)}")
        return "\n".join(map(printable, [*lines, "options were -" + "".join(options)]))


@dataclass(frozen=True, eq=False)
class Multinom(Nnet):
    """No hidden layer. The intercept is an input, and the biases and the first class's weights stay at 0."""

    edf: int  # the number of coefficients that the data can tell apart
    adds_intercept: bool = False  # whether it is given a matrix without one

    @property
    def deviance(self) -> float:
        return 2 * self.value

    @property
    def aic(self) -> float:
        return self.deviance + 2 * self.edf

    @property
    def coefficients(self) -> pd.Series | pd.DataFrame:
        weights = self.architecture.layers(self.wts)[1][:, 1:]
        if len(weights) == 1:
            return pd.Series(weights[0], self.input_names)
        return pd.DataFrame(weights[1:], self.classes[1:], self.input_names)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return super().predict(with_intercept(x) if self.adds_intercept else x)

    def attributes(self) -> tuple[str, ...]:
        return (*super().attributes(), "deviance", "edf", "aic")

    def describe(self, model: "TableModel") -> str:
        coefficients = self.coefficients
        if isinstance(coefficients, pd.Series):
            table = vector_lines(self.input_names, format_numbers(coefficients.tolist()))
        else:
            columns = [[str(name), *format_numbers(column.tolist())] for name, column in coefficients.items()]
            table = matrix_lines(["", *self.classes[1:]], columns)
        scores = [f"Residual Deviance: {format_number(self.deviance)} ", f"AIC: {format_number(self.aic)} "]
        return "\n".join(map(printable, ["Coefficients:", *table, "", *scores]))
