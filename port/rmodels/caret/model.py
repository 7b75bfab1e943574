"""caret's model, saved by R or trained here: its own inputs and preprocessing, in front of the final model."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from port._base.codec import stored_as
from port._base.errors import listing
from port.columns.table import Table, TableLike
from port.r.factor import in_order, label
from port.r.formula.design import Design
from port.r.formula.syntax import frame_name
from port.r.formula.vectors import Levels
from port.r.rds import NULL, RObject
from port.rmodels import saved_fits
from port.rmodels.caret.control import TrainControl
from port.rmodels.shared.boosted import RBoosted
from port.rmodels.shared.fit import Response, RFit, Wrapper
from port.rmodels.shared.inputs import RInputs, positions_of
from port.rmodels.shared.preprocess import PreProcess, check_methods, processed_columns
from port.rmodels.shared.stored import Stored
from port.tabular.model import Encoder, TableModel, Values


@dataclass(frozen=True, eq=False)
class CaretInputs(Encoder):
    """Three stages: caret's own matrix, its preprocessing, and the design that the final model makes of the result."""

    inputs: RInputs  # any factor that it leaves whole is a column of level numbers
    step: PreProcess | None
    final: Design | None  # None if the final model takes the columns as they are
    omits_incomplete: bool  # whether a missing value spoils its whole row, even in a column that is not used

    options: ClassVar = RInputs.options

    @property
    def columns(self) -> list[str]:
        return self.inputs.columns

    @property
    def headings(self) -> list[str]:
        return (self.final or self.step or self.inputs).headings

    @property
    def design(self) -> Design:
        return self.inputs.design

    @cached_property
    def _sources(self) -> list[int]:
        """For each of the final model's variables, its column after preprocessing."""
        names = [frame_name(variable.expression) for variable in self.final.variables] if self.final else []
        return positions_of(names, (self.step or self.inputs).headings)

    def with_options(self, given: Mapping[str, Any]) -> Self:
        return replace(self, inputs=self.inputs.with_options(given))

    def open(self, table: TableLike, target: str, as_text: Collection[str], reading: Mapping[str, Any]) -> Table:
        return self.inputs.open(table, target, as_text, reading)

    def read(self, table: Table) -> Values:
        return self.inputs.read(table)

    def matrix(self, values: Values) -> np.ndarray:
        raw = self.inputs.matrix(values)
        x = self._processed(raw)
        if self.omits_incomplete:
            x[np.isnan(raw).any(axis=1)] = np.nan
        return x

    def _processed(self, x: np.ndarray) -> np.ndarray:
        if self.step:
            x = self.step.apply(x)
        if not self.final:
            return x
        values = [
            x[:, source, None] if variable.kind == "number" else np.nan_to_num(x[:, source]).astype(np.intp) - 1
            for variable, source in zip(self.final.variables, self._sources, strict=True)
        ]
        return self.final.matrix(values, len(x))

    def descriptions(self) -> dict[str, str]:
        return self.inputs.descriptions()

    def check_stored(self) -> None:
        self._processed(np.ones((1, len(self.inputs.headings))))  # which fails if the stages do not fit


def caret_fit(inputs: RInputs, step: PreProcess | None, final: RFit, response: Response, *, omits: bool) -> RFit:
    """`final`, which was fitted on the preprocessed matrix of `inputs`, as a model of the raw rows.

    `omits` says that caret drops incomplete rows, as it does with a formula unless `predict` is given
    `na.action = na.pass`. That is assumed for a fit that imputes.
    """
    assert isinstance(final.inputs, RInputs)
    is_named = not final.inputs.positional or set(final.inputs.headings) <= set((step or inputs).headings)
    design = final.inputs.design if is_named else None
    omits_incomplete = omits and not (step and "medianImpute" in step.methods)
    encoder = CaretInputs(inputs, step, design, omits_incomplete)
    return RFit(
        "caret", encoder, final.predictor, response, final.settings, final.takes_missing and not omits_incomplete
    )


@dataclass(frozen=True, eq=False)
class Tuned(Wrapper):
    best_tune: dict[str, Any]
    metric: str
    result_columns: dict[str, list[Any]]
    resample_columns: dict[str, list[Any]]
    printout: str
    control: TrainControl | None = field(default=None, metadata=stored_as(None))  # it lists every resample's rows

    @property
    def results(self) -> pd.DataFrame:
        """For each row of the grid, the mean of each metric over the resamples, and its standard deviation."""
        return pd.DataFrame(self.result_columns)

    @property
    def resample(self) -> pd.DataFrame:
        """The metrics of the best settings in each resample."""
        return pd.DataFrame(self.resample_columns)

    def attributes(self) -> tuple[str, ...]:
        return ("results", "best_tune", "metric", "resample", "control", *self.inner.attributes())

    def describe(self, model: TableModel) -> str:
        return self.printout


# Those whose predictions are their final model's own. Another may change them in ways that the fit does not show.
METHODS = (
    *("nnet", "multinom", "neuralnet", "lm", "lmStepAIC", "glm", "glmStepAIC"),
    *("rpart", "rpart1SE", "rpart2", "rf", "ranger", "treebag", "avNNet"),
    *("glmnet", "gbm", "xgbTree", "xgbDART", "xgbLinear", "lda", "qda", "svmLinear2", "svmLinearWeights"),
)


@dataclass(frozen=True, eq=False)
class CaretPredictor(Wrapper):
    """The final model's predictor, and what `predict.train` does to its answers."""

    method: str
    best_tune: dict[str, float | str]
    pre_process: list[str]
    bounds: list[float] | None  # for regression, from `predictionBounds`

    def attributes(self) -> tuple[str, ...]:
        return ("best_tune", *self.inner.attributes())

    def predict(self, x: np.ndarray) -> np.ndarray:
        outputs = self.inner.predict(x)
        if self.bounds is None:
            return outputs
        # A binomial glm of the numbers 0 and 1 is a regression to caret.
        lowest, highest = self.bounds
        return np.clip(outputs[:, -1] if outputs.ndim == 2 else outputs, lowest, highest)

    def choose(self, x: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        if self.method in ("glm", "glmStepAIC"):
            return (probabilities[:, 1] >= 0.5).astype(np.intp)
        return self.inner.choose(x, probabilities)

    def describe(self, model: TableModel) -> str:
        lines = [f"A caret model from R, with method {self.method!r}: {model.target}."]
        lines.append(f"Inputs: {listing(model.encoder.columns)}.")
        if self.pre_process:
            lines.append(f"Preprocessing: {', '.join(self.pre_process)}.")
        if self.best_tune:
            lines.append(f"Tuned to {', '.join(f'{name} = {label(value)}' for name, value in self.best_tune.items())}.")
        return "\n".join(lines)


def parts(fit: RObject) -> RFit:
    method = fit["method"].item()
    if method not in METHODS:
        raise ValueError(f"caret's method {method!r} is not supported. Those that are: {listing(METHODS, 30)}.")
    if fit.inherits("train.recipe"):
        raise ValueError("caret's train with a recipe is not supported. Use a formula, or x and y, with preProcess.")
    saved_step = fit["preProcess"]
    check_methods([name for name in saved_step["method"].names if name not in ("ignore", "remove")])
    has_formula = not fit["terms"].is_null
    levels = fit["levels"].strings() if fit["modelType"].item() == "Classification" else []
    final = _final_model(fit["finalModel"], levels)
    if has_formula:
        inputs = RInputs.from_fit(fit["terms"], fit["xlevels"], fit["contrasts"], form="design")
        inputs = inputs.select(fit["coefnames"].strings())
        response = Response.from_terms(fit["terms"], levels)
    else:
        inputs, response = _xy_inputs(fit, final), Response("", levels)
    if levels and [*map(label, final.response.levels)] != levels:
        raise ValueError(f"The fit has the classes {listing(levels)}, but its $finalModel has others. Fit it again.")

    step = None if saved_step.is_null else PreProcess.from_saved(saved_step, inputs.headings)
    best_tune = {
        name: value.strings()[0] if value.inherits("factor") else value.item()
        for name, value in fit["bestTune"].items()
    }
    best_tune.pop("parameter", None)  # the placeholder of a method with nothing to tune
    methods = step.methods if step else []
    predictor = CaretPredictor(final.predictor, method, best_tune, methods, None if levels else _bounds(fit))
    omits = has_formula and not _passes_missing(fit)
    # The final model's fitted values are those of caret's rows, unless it chose others or bounds its predictions.
    choices = fit["control"]["sampling"], fit["control"]["indexFinal"], fit["call"]["subset"]
    is_plain = all(choice.is_null for choice in choices) and np.isinf(predictor.bounds or np.inf).all()
    fitted = final.stored.fitted if is_plain else NULL
    stored = Stored(fit["trainingData"], fitted=fitted, is_network=final.stored.is_network and step is None)
    return replace(caret_fit(inputs, step, replace(final, predictor=predictor), response, omits=omits), stored=stored)


def _final_model(saved: RObject, levels: list[str]) -> RFit:
    """As caret predicts with it: at the tuned penalty or number of trees, and with the classes' own names."""
    if saved.inherits("glmnet"):
        final = saved_fits.parts(saved, s=saved["lambdaOpt"].item())
    elif saved.inherits("gbm"):
        final = saved_fits.parts(saved, n_trees=int(saved["tuneValue"]["n.trees"].item()))
    else:
        final = saved_fits.parts(saved)
    return final.with_classes(levels, scores_first=isinstance(final.predictor, RBoosted))


def _passes_missing(fit: RObject) -> bool:
    """Whether it was trained with `na.action = na.pass`, which is then assumed for `predict` too."""
    written = fit["call"]["na.action"]
    if written.kind == "language":  # stats::na.pass
        written = list(written)[-1]
    return written.kind in ("symbol", "character") and written.item() == "na.pass"


def _xy_inputs(fit: RObject, final: RFit) -> RInputs:
    """The columns that the final model or the preprocessing uses. A factor has the levels that the final model has."""
    assert isinstance(final.inputs, RInputs)
    example = fit["trainingData"] if fit["ptype"].is_null else fit["ptype"]
    names, components = processed_columns(fit["preProcess"]), fit["preProcess"]["rotation"].dimnames[1:]
    levels: dict[str, Levels | None] = {}
    for variable in final.inputs.design.variables:
        name = frame_name(variable.expression)
        if not components or name not in components[0]:
            names.append(name)
        if variable.kind != "number" or example[name].inherits("factor"):
            levels[name] = variable.levels or example[name].attr("levels").strings() or None
        elif example[name].kind == "character":
            levels[name] = _levels_of_text(fit, name)
    order = {name: position for position, name in enumerate(example.names)}
    return RInputs.from_columns(sorted(dict.fromkeys(names), key=lambda name: order.get(name, 0)), levels)


def _levels_of_text(fit: RObject, name: str) -> Levels | None:
    """randomForest numbers text in sorted order. None if that depends on R's locale, or on rows that were drawn."""
    texts = sorted({text for text in fit["trainingData"][name].strings() if text is not None})
    is_certain = texts and in_order(texts) == list(range(len(texts))) and fit["control"]["sampling"].is_null
    return [*texts] if is_certain else None


def _bounds(fit: RObject) -> list[float]:
    """Each of `predictionBounds` is a number, NA, or whether to stay within the range of the training response."""
    given = fit["control"]["predictionBounds"]
    bounds = given.numbers() if len(given) else np.full(2, np.nan)
    if given.kind == "logical":
        bounds = np.where(bounds == 1, fit["yLimits"].numbers() if (bounds == 1).any() else np.nan, np.nan)
    return np.where(np.isnan(bounds), [-np.inf, np.inf], bounds).tolist()
