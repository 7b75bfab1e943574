"""An R fit as a table model: its inputs, its predictor and its response."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from port._base.errors import listing
from port.columns.table import Table
from port.r.factor import label
from port.r.formula import syntax
from port.r.formula.calls import CONSTANTS, evaluate
from port.r.formula.design import Design
from port.r.formula.freezing import Freezer, without_factor
from port.r.formula.syntax import Expression, FormulaCall, Name, deparse, names_in, walk
from port.r.formula.vectors import Levels
from port.r.rds import RObject
from port.rmodels.shared.digits import Doubt, levels_in
from port.rmodels.shared.inputs import RInputs, columns_in, response_expression
from port.rmodels.shared.stored import Stored
from port.tabular.model import Encoder, Predictor, TableModel
from port.tabular.target import ExactTarget


@dataclass(frozen=True)
class Response:
    """What a fit predicts: one of `levels`, several numbers named by `columns`, or with neither, one number."""

    name: str  # empty if the fit does not say
    levels: Sequence[Any] = ()
    columns: Sequence[str] = ()
    expression: Expression = None  # the left-hand side of the formula, where that is more than a name
    factor_levels: Levels | None = None  # this and the next two are as in `ComputedTarget`
    doubt: Doubt | None = None
    training_moments: list[float] | None = None

    @classmethod
    def of(cls, expression: Expression, levels: Sequence[Any] = (), columns: Sequence[str] = ()) -> "Response":
        """The response for a formula's left-hand side. Of several numbers, the first is the one that is evaluated."""
        if columns and isinstance(expression, FormulaCall) and expression.function == "cbind":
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
        if self.expression is None and self.training_moments is None:
            return ExactTarget(*parts)
        written = self.expression or Name(self.name)
        return ComputedTarget(*parts, written, self.factor_levels, self.doubt, self.training_moments)


def _without_table(expression: Expression) -> Expression:
    """The expression with `y` for each `table$y`, `table[["y"]]` and `table[, "y"]`."""
    if not isinstance(expression, FormulaCall):
        return expression
    if expression.function in ("$", "[[", "["):
        column = expression.arguments[-1]
        if isinstance(column, str):
            return Name(column)
        if expression.function == "$":
            return column
    return FormulaCall(expression.function, tuple(map(_without_table, expression.arguments)), expression.names)


@dataclass(frozen=True)
class ComputedTarget(ExactTarget):
    """A response such as log(y). The model predicts on that scale, as in R, and is evaluated on it too."""

    expression: Expression = None
    factor_levels: Levels | None = None  # of its column, for a response such as as.numeric(y)
    doubt: Doubt | None = None  # if that column may have been a factor
    training_moments: list[float] | None = None  # the response's mean and spread, if the fit hides its expression

    options: ClassVar = ("levels",)

    def with_options(self, given: Mapping[str, Any]) -> Self:
        return replace(self, factor_levels=[*map(label, given["levels"][self.name])] or None, doubt=None)

    def __str__(self) -> str:
        return str(ExactTarget(deparse(self.expression), self.labels, self.positive))

    def truth_in(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        written = self.expression
        if self.name not in names_in(written):
            if self.name not in self.outputs or table.index.matches(self.name):  # a column holds the response itself
                return super().truth_in(table)
            if self.name != self.outputs[0]:  # neuralnet names each output by its expression
                written = syntax.parse(self.name)
        levels = self.factor_levels
        if self.doubt and self.doubt.column == self.name:
            levels = levels_in(table, [self.doubt]).get(self.name)
        try:
            frozen = Freezer(factor_levels={self.name: levels} if levels else {}).freeze(written)
        except ValueError as error:
            raise ValueError(
                f"The response {deparse(written)} cannot be computed from the table. To evaluate the model, add it as "
                "a new column, and name that column as the target."
            ) from error
        texts = {part for part in (*self.labels, *walk(frozen)) if isinstance(part, str)}
        vector = evaluate(frozen, columns_in(table, [], dict.fromkeys(names_in(frozen), texts)))
        if vector.values.ndim > 1:
            raise ValueError(
                f"The response {deparse(written)} has the columns {listing(vector.labels)}. To evaluate the model, "
                "name one column of the table as the target."
            )
        truth = vector.codes([*map(label, self.labels)]) if self.labels else vector.numbers()
        rows = np.flatnonzero(truth >= 0 if self.labels else np.isfinite(truth))
        if self.training_moments and len(rows):
            self._check_scale(truth[rows], *self.training_moments)
        return rows, truth[rows]

    def _check_scale(self, truth: np.ndarray, mean: float, spread: float) -> None:
        """Another sample of the response has about the same mean, and does not lie many spreads from it."""
        distances = (truth - mean) / spread
        if abs(distances.mean()) > 0.5 + 3 / np.sqrt(len(truth)) or np.median(np.abs(distances)) > 3:
            raise ValueError(
                f"The fit does not hold its formula, and its response may have been one such as log({self.name}): it "
                f"had a mean of {mean:.4g}, where {self.name!r} has {truth.mean():.4g}. To evaluate the model, add the "
                "response as a new column, and name that column as the target."
            )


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

    @property
    def probability_names(self) -> list[str]:
        return self.inner.probability_names

    def rules(self, model: TableModel) -> Any:
        return self.inner.rules(model)

    def attribute(self, name: str) -> Any:
        return self.inner.attribute(name) if name in self.inner.attributes() else getattr(self, name)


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


class ReversedClasses(Wrapper):
    """Of two classes, the inner predictor has them the other way round, as it was taught to score the first."""

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.inner.predict(x)[:, ::-1]

    def choose(self, x: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.argmax(axis=1)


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
    stored: Stored = Stored()  # what a saved fit kept of its training, by which it is checked

    @property
    def design(self) -> Design:
        """The first thing that its inputs make of raw rows."""
        return self.inputs.design  # type: ignore[attr-defined]

    @property
    def is_positional(self) -> bool:
        return isinstance(self.inputs, RInputs) and self.inputs.positional

    def with_classes(self, levels: Sequence[str], *, scores_first: bool) -> "RFit":
        """With `levels` for the classes, if the package around it had numbered them from 0.

        `scores_first` says that of two classes, that package made the first a 1.
        """
        if not levels or list(self.response.levels) != list(range(len(levels))):
            return self
        predictor = ReversedClasses(self.predictor) if scores_first and len(levels) == 2 else self.predictor
        return replace(self, predictor=predictor, response=replace(self.response, levels=levels))

    def model(self) -> TableModel:
        predictor = self.predictor if self.takes_missing else CompleteRows(self.predictor)
        return TableModel(self.kind, self.response.target(), self.inputs, predictor, self.settings)
