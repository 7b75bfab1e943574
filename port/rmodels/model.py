"""An R fit as a table model: its inputs, its predictor and its response."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from port.columns.table import Table
from port.errors import listing
from port.r.factor import label
from port.r.formula import syntax
from port.r.formula.calls import CONSTANTS, evaluate
from port.r.formula.freezing import Freezer, without_factor
from port.r.formula.syntax import Call, Expression, Name, deparse, names_in
from port.r.rds import RObject
from port.rmodels.inputs import columns_in
from port.rmodels.saved_terms import response_expression
from port.storage import Content
from port.tabular.exact_target import ExactTarget
from port.tabular.interfaces import Encoder, Predictor, restored, stored
from port.tabular.model import TableModel


@dataclass(frozen=True)
class Response:
    """What a fit predicts: one of `levels`, several numbers named by `columns`, or with neither, one number."""

    name: str  # empty if the fit does not say
    levels: Sequence[Any] = ()
    columns: Sequence[str] = ()
    expression: Expression = None  # the left-hand side of the formula, where that is more than a name

    @classmethod
    def of(cls, expression: Expression, levels: Sequence[Any] = (), columns: Sequence[str] = ()) -> "Response":
        """The response for a formula's left-hand side. Of several numbers, the first is the one that is evaluated."""
        if columns and isinstance(expression, Call) and expression.function == "cbind":
            expression = expression.arguments[0]
        expression = without_factor(_without_table(expression))
        if isinstance(expression, Name):
            return cls(expression.text, levels, columns)
        names = [name for name in names_in(expression) if name not in CONSTANTS]
        return cls(names[0] if names else "", levels, columns, expression)

    @classmethod
    def from_terms(cls, terms: RObject, levels: Sequence[Any] = (), columns: Sequence[str] = ()) -> "Response":
        return cls.of(response_expression(terms), levels, columns)

    def target(self) -> ExactTarget:
        """Of two classes the second is the positive one, since its probability is what R models."""
        parts = self.name, list(self.levels), 1 if len(self.levels) == 2 else None, list(self.columns)
        if self.expression is None:
            return ExactTarget(*parts)
        return ComputedTarget(*parts, syntax.to_content(self.expression))


def _without_table(expression: Expression) -> Expression:
    """The expression with `y` for each `table$y`, `table[["y"]]` and `table[, "y"]`."""
    if not isinstance(expression, Call):
        return expression
    if expression.function in ("$", "[[", "["):
        column = expression.arguments[-1]
        if isinstance(column, str):
            return Name(column)
        if expression.function == "$":
            return column
    return Call(expression.function, tuple(map(_without_table, expression.arguments)), expression.names)


@dataclass(frozen=True)
class ComputedTarget(ExactTarget):
    """A response such as log(y). The model predicts on that scale, as in R, and is evaluated on it too."""

    expression: Any = None  # as `syntax.to_content` gives it

    def __str__(self) -> str:
        return str(ExactTarget(deparse(syntax.from_content(self.expression)), self.labels, self.positive))

    def truth_in(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        written = syntax.from_content(self.expression)
        if self.name not in names_in(written):
            if self.name not in self.outputs or table.index.matches(self.name):  # a column holds the response itself
                return super().truth_in(table)
            if self.name != self.outputs[0]:  # neuralnet names each output by its expression
                written = syntax.parse(self.name)
        try:
            frozen = Freezer().freeze(written)
        except ValueError as error:
            raise ValueError(
                f"The response {deparse(written)} cannot be computed from the table. To evaluate the model, add it as "
                "a new column, and name that column as the target."
            ) from error
        vector = evaluate(frozen, columns_in(table, []))
        if vector.values.ndim > 1:
            raise ValueError(
                f"The response {deparse(written)} has the columns {listing(vector.labels)}. To evaluate the model, "
                "name one column of the table as the target."
            )
        truth = vector.codes([*map(label, self.labels)]) if self.labels else vector.numbers()
        rows = np.flatnonzero(truth >= 0 if self.labels else np.isfinite(truth))
        return rows, truth[rows]


@dataclass(frozen=True, eq=False)
class Wrapper(Predictor):
    """A predictor that leaves to another whatever it does not override."""

    inner: Predictor

    @property
    def cells_at_once(self) -> int:  # type: ignore[override]
        return self.inner.cells_at_once

    @property
    def options(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.inner.options

    def with_options(self, given: Mapping[str, Any]) -> Self:
        return replace(self, inner=self.inner.with_options(given))

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.inner.predict(x)

    def choose(self, x: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return self.inner.choose(x, probabilities)

    def check(self, width: int) -> None:
        self.inner.check(width)

    def attributes(self) -> tuple[str, ...]:
        return self.inner.attributes()

    def describe(self, model: TableModel) -> str:
        return self.inner.describe(model)

    def __getattr__(self, name: str) -> Any:
        if name == "inner" or name.startswith("__"):  # as while it is being copied or unpickled
            raise AttributeError(name)
        return getattr(self.inner, name)

    def to_content(self) -> Content:
        return super().to_content() | {"inner": stored(self.inner)}

    @classmethod
    def from_content(cls, content: Content) -> Self:
        return cls(**content | {"inner": restored(content["inner"], Predictor)})  # type: ignore[type-abstract]


class CompleteRows(Wrapper):
    """The inner predictor is never shown a missing value. Rows that have one get no prediction."""

    def predict(self, x: np.ndarray) -> np.ndarray:
        filled, incomplete = _filled(x)
        outputs = self.inner.predict(filled)
        if incomplete.any():
            outputs = np.array(outputs, np.float64)
            outputs[incomplete] = np.nan
        return outputs

    def choose(self, x: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return self.inner.choose(_filled(x)[0], probabilities)


def _filled(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`x` with 1, which is a valid level number too, for each missing value; and for each row whether it had one."""
    missing = np.isnan(x)
    incomplete = missing.any(axis=1)
    return (np.where(missing, 1.0, x) if incomplete.any() else x), incomplete


@dataclass(frozen=True)
class RFit:
    """The parts of a model from R. caret puts its own inputs in front of them."""

    kind: str
    inputs: Encoder
    predictor: Predictor
    response: Response
    settings: dict[str, Any] = field(default_factory=dict)
    takes_missing: bool = False  # whether the predictor has its own way with NaN, as rpart has

    def model(self) -> TableModel:
        predictor = self.predictor if self.takes_missing else CompleteRows(self.predictor)
        return TableModel(self.kind, self.response.target(), self.inputs, predictor, self.settings)
