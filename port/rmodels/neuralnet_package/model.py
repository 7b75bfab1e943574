"""A fit of `neuralnet` as the predictor of a table model, whether R saved it or nnport trained it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from port._base.errors import counted, listing, whole_number
from port._base.text import table_lines
from port.nn.activations import activation_of
from port.nn.layers import Dense, operations_of
from port.nn.model import Sequential
from port.nn.operation import Operation, run_forward
from port.r.formatting import format_numbers
from port.r.formula.calls import evaluate
from port.r.formula.frame import columns_of
from port.r.formula.freezing import Freezer
from port.r.formula.syntax import Expression, FormulaCall, Name, names_in, parse
from port.r.rds import NULL, RObject
from port.rmodels.shared.fit import Response, RFit
from port.rmodels.shared.inputs import RInputs, expression_of
from port.rmodels.shared.stored import Stored
from port.tabular.model import Predictor, TableModel

# The names for act_fct, and those of port.nn.
ACTIVATIONS = {"logistic": "sigmoid", "tanh": "tanh", "softplus": "softplus", "relu": "relu"}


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

    @property
    def _chosen(self) -> Repetition:
        return self.repetitions[self.rep - 1]

    @property
    def weights(self) -> list[np.ndarray]:
        return self._chosen.weights

    @property
    def startweights(self) -> list[np.ndarray]:
        return self._chosen.startweights

    @property
    def error(self) -> float:
        return self._chosen.error

    @property
    def reached_threshold(self) -> float:
        return self._chosen.reached_threshold

    @property
    def steps(self) -> int:
        return self._chosen.steps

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


def parts(fit: RObject) -> RFit:
    if not len(fit["weights"]):
        raise ValueError(
            "This neuralnet did not converge, so R kept no weights. Fit it again with a larger stepmax or threshold."
        )
    inputs, outputs = fit["model.list"]["variables"].strings(), fit["model.list"]["response"].strings()
    if _is_classifier(fit, outputs):
        classes = _classes_in_output_order(fit, outputs)
        response, outputs = Response.of(_factor_behind(fit, outputs), classes), classes
    else:
        response = Response.of(_expression(outputs[0]), (), outputs if len(outputs) > 1 else ())
    results = dict(zip(fit["result.matrix"].dimnames[0], fit["result.matrix"].numbers().tolist(), strict=True))
    repetitions = [
        Repetition(
            _matrices(weights),
            _matrices(fit["startweights"][run]) if len(fit["startweights"]) else [],
            results["error"][run],
            results["reached.threshold"][run],
            int(results["steps"][run]),
        )
        for run, weights in enumerate(fit["weights"])
    ]
    predictor = Neuralnet(repetitions, _activation(fit), bool(fit["linear.output"].item()), inputs, outputs)
    stored = Stored(fit["data"], fitted=next(iter(fit["net.result"]), NULL), is_network=True)
    return RFit("neuralnet", RInputs.from_columns(inputs), predictor, response, stored=stored)


def _matrices(layers: RObject) -> list[np.ndarray]:
    """A weight that `exclude` left out of the network is NA in the fit, and 0 in effect."""
    return [np.where(np.isnan(layer.numbers()), 0.0, layer.numbers()) for layer in layers]


def _activation(fit: RObject) -> str:
    name, written = fit["act.fct"].attr("type").item(), fit["call"]["act.fct"]
    if name in ACTIVATIONS:
        return str(name)
    given = written.item() if written.kind == "symbol" else None
    if given == "tanh" and fit["act.fct"].kind == "builtin":  # R's own function, passed without quotes
        return "tanh"
    with suppress(ValueError, LookupError):  # its body is more than a formula may hold
        sums = np.sinh(np.linspace(-7, 7, 281))  # many near 0, and some as far out as exp can go
        values = _values_of(fit["act.fct"], sums)
        for name, own_name in ACTIVATIONS.items():
            if np.allclose(values, activation_of(own_name)(sums), rtol=1e-13, atol=1e-13):
                return name
    raise ValueError(
        f"This neuralnet has a function of its own{f', {given},' if given else ''} as act.fct, which is not "
        f"supported, since no R code is run. The activations that are: {listing(ACTIVATIONS)}."
    )


def _values_of(function: RObject, x: np.ndarray) -> np.ndarray:
    """What a function of one argument gives, if its body is a single expression that a formula could hold."""
    if function.kind != "closure":
        raise ValueError("it has no body")
    parameters, code = function.value
    body = expression_of(code)
    while isinstance(body, FormulaCall) and body.function in ("{", "return"):
        (body,) = body.arguments
    return evaluate(Freezer().freeze(body), columns_of(pd.DataFrame({parameters.names[0]: x}))).numbers()


def _expression(label: str) -> Expression:
    """A response's label as an expression, or None if it is none, as a class's label may not be."""
    try:
        return parse(label)
    except ValueError:
        return None


def _left_side(fit: RObject) -> RObject | None:
    """Of the formula, unless the call holds only the name of a variable."""
    formula = fit["call"]["formula"]
    return formula[1] if formula.kind == "language" and formula[0].value == "~" and len(formula) == 3 else None


def _is_classifier(fit: RObject, outputs: list[str]) -> bool:
    """Whether the outputs are the levels of one factor, and not responses of their own as in a + b ~ x."""
    marks, left = fit["response"], _left_side(fit)
    if len(outputs) < 2 or marks.kind != "logical" or (marks.numbers().sum(axis=1) != 1).any():
        return False
    if left is not None and left.kind == "symbol":
        return True
    data = fit["data"]
    for position, label in enumerate(outputs):
        expression = _expression(label)
        if not names_in(expression) or not set(names_in(expression)) <= set(data.names):
            return True
        is_the_column = data[label].kind == "logical" and (data[label].numbers() == marks.numbers()[:, position]).all()
        if not isinstance(expression, FormulaCall) and label in data and not is_the_column:
            return True
    return False


def _classes_in_output_order(fit: RObject, labels: list[str]) -> list[str]:
    """The fit lists the classes as they first appear in the table, though its outputs are in alphabetical order."""
    first_rows = fit["response"].numbers().argmax(axis=0)
    return [labels[rank] for rank in np.argsort(np.argsort(first_rows))]


def _factor_behind(fit: RObject, labels: list[str]) -> Expression:
    """The response, or None if it cannot be told. Without a formula, it is the one column that has those classes."""
    left = _left_side(fit)
    if left is not None:
        return expression_of(left)
    if fit["data"].kind != "list":
        return None
    names = [
        name
        for name, column in fit["data"].items()
        if (column.kind == "character" or column.inherits("factor")) and list(dict.fromkeys(column.strings())) == labels
    ]
    return Name(names[0]) if len(names) == 1 else None
