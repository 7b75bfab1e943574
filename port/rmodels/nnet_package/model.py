"""A fit of `nnet` or `multinom` as the predictor of a table model, whether R saved it or nnport trained it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from port._base.errors import listing, notify
from port._base.text import printable
from port.r.formatting import format_number, format_numbers, matrix_lines, vector_lines
from port.r.formula.calls import Columns
from port.r.formula.syntax import deparse
from port.r.rds import RObject
from port.rmodels.shared.fit import Response, RFit
from port.rmodels.shared.inputs import RInputs
from port.rmodels.shared.stored import FEW_ROWS, Reach, Stored, is_most
from port.tabular.model import Predictor

if TYPE_CHECKING:
    from port.nn.model import Sequential
    from port.tabular.model import TableModel

# The output units of each kind of fit. Linear and logistic ones are fitted by least squares.
OUTPUT_ACTIVATIONS = {"linear": "linear", "logistic": "nnet_sigmoid", "entropy": "nnet_sigmoid", "softmax": "softmax"}


@dataclass(frozen=True)
class Architecture:
    """`wts` lists each hidden unit's bias and inputs, then each output's bias, hidden units and, with skip, inputs."""

    inputs: int
    hidden: int
    outputs: int
    skip: bool
    fitting: str  # a key of OUTPUT_ACTIVATIONS

    @property
    def output_sources(self) -> int:
        """The number of weights into one output unit."""
        return 1 + self.hidden + (self.inputs if self.skip else 0)

    @property
    def weight_count(self) -> int:
        return self.hidden * (1 + self.inputs) + self.outputs * self.output_sources

    def layers(self, wts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Views of `wts` (..., weights) with a row for each hidden unit, and with a row for each output unit."""
        into_hidden, stack = self.hidden * (1 + self.inputs), wts.shape[:-1]
        return (
            wts[..., :into_hidden].reshape((*stack, self.hidden, 1 + self.inputs)),
            wts[..., into_hidden:].reshape((*stack, self.outputs, self.output_sources)),
        )

    def weight_names(self) -> list[str]:
        """R's name for each weight, such as `i2->h1`."""
        inputs = [f"i{unit + 1}" for unit in range(self.inputs)]
        hidden = [f"h{unit + 1}" for unit in range(self.hidden)]
        outputs = [f"o{unit + 1}" for unit in range(self.outputs)] if self.outputs > 1 else ["o"]
        output_sources = ["b", *hidden, *inputs][: self.output_sources]
        names = [f"{source}->{unit}" for unit in hidden for source in ["b", *inputs]]
        return names + [f"{source}->{unit}" for unit in outputs for source in output_sources]

    def network(self, wts: np.ndarray) -> "Sequential":
        """The same network in the layers of `port.nn`."""
        from port.nn.layers import Activation, Dense, Layer, Skip
        from port.nn.model import Sequential

        into_hidden, into_outputs = self.layers(wts)
        activation = OUTPUT_ACTIVATIONS[self.fitting]
        output_biases, from_hidden, from_inputs = np.split(into_outputs.T, [1, 1 + self.hidden])
        hidden_layer = [into_hidden[:, 1:].T, into_hidden[:, 0]]
        layers: list[Layer]
        if not self.hidden:
            layers = [Dense(self.outputs, activation)]
            weights = [from_inputs, output_biases[0]]
        elif self.skip:
            layers = [Skip([Dense(self.hidden, "nnet_sigmoid"), Dense(self.outputs)]), Activation(activation)]
            weights = [*hidden_layer, from_hidden, output_biases[0], from_inputs]
        else:
            layers = [Dense(self.hidden, "nnet_sigmoid"), Dense(self.outputs, activation)]
            weights = [*hidden_layer, from_hidden, output_biases[0]]
        network = Sequential(layers, dtype="float64", name="nnet")
        network.build((None, self.inputs))
        network.set_weights(weights)
        return network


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


_SATURATED = 15  # from here on, nnet takes a unit's output as exactly 0 or 1
_FLAT = 5  # and from here on it is within 1% of them
_UNUSED = 0.05  # decay leaves a unit that is not needed as near as this to 0
_FAR = 0.2  # of the fitted values' range


@dataclass(frozen=True, eq=False)
class NnetReach(Reach):
    net: Nnet
    lowest: np.ndarray  # of each output's fitted values
    highest: np.ndarray
    was_saturated: bool  # training rows had equal fitted values, as those do that saturate every unit

    @classmethod
    def of(cls, net: Nnet, fitted: np.ndarray) -> "NnetReach":
        """`fitted` is (rows, outputs)."""
        was_saturated = net.architecture.skip or len(np.unique(fitted[:, 0])) < 0.9 * len(fitted)
        return cls(net, fitted.min(axis=0), fitted.max(axis=0), was_saturated)

    def exceeded_by(self, columns: Columns, x: np.ndarray) -> str:
        x = x[np.isfinite(x).all(axis=1)]
        if len(x) < FEW_ROWS:
            return ""
        sums = np.abs(with_intercept(x) @ self.net.architecture.layers(self.net.wts)[0].T)
        outputs = self.net.predict(x).reshape(len(x), -1)[:, -len(self.lowest) :]
        excess = np.abs(outputs - np.clip(outputs, self.lowest, self.highest))
        is_beyond = (excess > 1e-9 * np.abs(outputs)).any(axis=1)
        is_far_beyond = is_beyond & (excess > _FAR * (self.highest - self.lowest)).any(axis=1)
        is_flat = ((sums > _FLAT) | (sums < _UNUSED)).all(axis=1)
        is_strange = (is_flat & is_beyond) | ((sums.max(axis=1) > _SATURATED) & is_far_beyond)
        if is_most(is_strange) or (not self.was_saturated and is_most(sums.min(axis=1) > _SATURATED)):
            return "they saturate the network's hidden units, and give outputs unlike its fitted values"
        return ""


def parts(fit: RObject) -> RFit:
    architecture, is_multinom = _architecture(fit), fit.inherits("multinom")
    classes = (fit["lev"].strings() or fit["lab"].strings()) if is_multinom else _classes(fit, architecture)
    columns = [] if classes or architecture.outputs == 1 else _output_names(fit, architecture)
    if "terms" in fit:
        form: Any = "design with intercept" if is_multinom else "design"
        inputs = RInputs.from_fit(fit["terms"], fit["xlevels"], fit["contrasts"], form=form)
        refuse_offset(inputs.headings)
        inputs = inputs.select(fit["coefnames"].strings())
        response = Response.from_terms(fit["terms"], classes, columns)
    else:
        inputs, response = RInputs.by_position(architecture.inputs), Response("", classes, columns)
    fields: dict[str, Any] = {
        "architecture": architecture,
        "wts": fit["wts"].numbers(),
        "value": float(fit["value"].item()),
        "convergence": int(fit["convergence"].item() or 0),
        "decay": float(fit["decay"].numbers()[0]),
        "input_names": fit["coefnames"].strings(),
        "response": spelling_of(response),
        "classes": classes,
        "columns": columns,
    }
    fitted = fit["fitted.values"]
    if is_multinom:
        stored = Stored(frame=fit["model"], fitted=fitted)
        return RFit("multinom", inputs, Multinom(**fields, edf=int(fit["edf"].item())), response, stored=stored)
    net, reach = Nnet(**fields), None
    if architecture.hidden and len(fitted):
        reach = NnetReach.of(net, fitted.numbers().reshape(-1, architecture.outputs))
    return RFit("nnet", inputs, net, response, stored=Stored(fitted=fitted, is_network=True, reach=reach))


def _architecture(fit: RObject) -> Architecture:
    """`conn` holds the unit that each weight comes from. They count from 0: the bias, inputs, hidden units, outputs."""
    inputs, hidden, outputs = fit["n"].integers().tolist()
    if fit["softmax"].item():
        fitting = "softmax"
    elif fit["entropy"].item():
        fitting = "entropy"
    else:
        fitting = "linear" if fit["nsunits"].item() < fit["nunits"].item() else "logistic"
    sources, wts = fit["conn"].integers(), fit["wts"].numbers()
    skip = len(wts) > hidden * (1 + inputs) + outputs * (1 + hidden)
    architecture = Architecture(inputs, hidden, outputs, skip, fitting)
    if min(inputs, hidden) >= 0 and outputs > 0 and len(sources) == len(wts) == architecture.weight_count:
        into_hidden, into_outputs = architecture.layers(sources)
        output_sources = np.r_[0, 1 + inputs : 1 + inputs + hidden, 1 : 1 + inputs][: architecture.output_sources]
        if (into_hidden == np.arange(1 + inputs)).all() and (into_outputs == output_sources).all():
            return architecture
    raise ValueError("The nnet fit's connections do not match its sizes. Save the fit again, unchanged.")


def _output_names(fit: RObject, architecture: Architecture) -> list[str]:
    names = fit["fitted.values"].dimnames[1:]
    return names[0] if names and names[0] else [str(unit + 1) for unit in range(architecture.outputs)]


def _classes(fit: RObject, architecture: Architecture) -> list[str]:
    """Those of a factor response. `lev` also holds the levels that had no rows, and made-up ones for numbers."""
    levels = fit["lev"].strings()
    response_class = fit["terms"].attr("dataClasses").strings()[:1]
    if response_class not in (["factor"], ["ordered"]):
        return []
    if architecture.outputs == 1 or len(levels) == architecture.outputs:
        return levels
    classes = _output_names(fit, architecture)
    if classes != levels[: len(classes)]:
        notify(
            f"This nnet was fitted to only some of its response's levels, so R's predict(type = 'class') calls "
            f"{listing(classes)} by the wrong names, {listing(levels[: len(classes)])}. nnport gives the right ones."
        )
    return classes
