"""A fit of parsnip: an engine's own fit, and the formula that made the engine's inputs if it takes none itself."""

from dataclasses import dataclass, replace

import numpy as np

from port._base.errors import listing
from port.r.factor import label
from port.r.formula.design import Design
from port.r.formula.vectors import Levels
from port.r.rds import NULL, RObject
from port.r.rds.objects import character
from port.rmodels import saved_fits
from port.rmodels.shared.fit import Response, RFit, Wrapper
from port.rmodels.shared.inputs import RInputs, design_from
from port.rmodels.shared.links import softmax
from port.rmodels.shared.stored import Stored
from port.tabular.model import TableModel

# Another may have its predictions changed in ways that the fit does not show.
ENGINES = ("lm", "glm", "glmnet", "nnet", "rpart", "randomForest", "ranger", "xgboost", "MASS")


@dataclass(frozen=True, eq=False)
class ParsnipPredictor(Wrapper):
    """The engine's predictor, and what parsnip does to its answers."""

    specification: str  # such as "linear_reg"
    engine: str
    steps: list[str]  # the recipe's, by name

    def predict(self, x: np.ndarray) -> np.ndarray:
        outputs = self.inner.predict(x)
        # parsnip takes the softmax of a network's probabilities once more.
        return softmax(outputs) if self.specification == "mlp" and outputs.ndim == 2 else outputs

    def describe(self, model: TableModel) -> str:
        lines = [
            f"A tidymodels {self.specification} from R, with the engine {self.engine!r}: {model.target}.",
            f"Inputs: {listing(model.encoder.columns)}.",
        ]
        return "\n".join([*lines, f"Recipe: {', '.join(self.steps)}."] if self.steps else lines)


def parts(fit: RObject) -> RFit:
    engine, preproc = engine_of(fit), fit["preproc"]
    if "terms" not in preproc:
        is_named = "x_var" not in preproc and engine.response.name
        return engine if is_named else replace(engine, response=replace(engine.response, name=""))
    assert isinstance(engine.inputs, RInputs)
    levels: dict[str, Levels | None] = {name: known.strings() for name, known in preproc["xlevels"].items()}
    indicators = preproc["options"]["indicators"].item()
    if indicators == "none":  # the engine may have put the levels in an order of its own
        levels |= {name: known for name, known in engine.inputs.levels.items() if known}
        design = design_from(preproc["terms"], levels, NULL, "variables")
    else:
        design = design_with(indicators, preproc["terms"], levels, one_hot_kinds=("factor", "character", "logical"))
    inputs = RInputs(design).select(engine.inputs.headings)
    response = Response.from_terms(preproc["terms"], engine.response.levels, engine.response.columns)
    return replace(engine, inputs=inputs, response=response, stored=Stored(splits=engine.stored.splits))


def design_with(
    indicators: str, terms: RObject, levels: dict[str, Levels | None], one_hot_kinds: tuple[str, ...]
) -> Design:
    """A formula's design matrix. With "one_hot" indicators, variables of those kinds get a dummy for each level."""
    kinds = zip(terms.attr("dataClasses").names, terms.attr("dataClasses").strings(), strict=True)
    names = [name for name, kind in kinds if indicators == "one_hot" and kind in one_hot_kinds]
    contrasts = RObject("list", [character(["contr_one_hot"]) for _ in names], {"names": character(names)})
    return design_from(terms, levels, contrasts, "design")


def engine_of(fit: RObject, steps: list[str] | None = None) -> RFit:
    """The engine's fit, predicting as parsnip does with it."""
    spec, classes = fit["spec"], fit["lvl"].strings()
    name, mode = spec["engine"].item(), spec["mode"].item()
    if name not in ENGINES or mode not in ("classification", "regression"):
        raise ValueError(f"parsnip's engine {name!r} for {mode} is not supported. Those that are: {listing(ENGINES)}.")
    choices = {"s": _value(spec["args"]["penalty"])} if name == "glmnet" else {}
    engine = saved_fits.parts(fit["fit"], **choices)
    scores_first = name == "xgboost" and _value(spec["eng_args"]["event_level"]) != "second"
    engine = engine.with_classes(classes, scores_first=scores_first)
    if [*map(label, engine.response.levels)] != classes:
        raise ValueError(
            f"The outcome has the classes {listing(classes)}, but the engine has {listing(engine.response.levels)}. "
            "Drop the levels that have no rows, and use a model that suits their number."
        )
    predictor = ParsnipPredictor(engine.predictor, spec.classes[0], name, steps or [])
    return replace(engine, kind="tidymodels", predictor=predictor, response=replace(engine.response, levels=classes))


def _value(argument: RObject) -> float | str | None:
    """Of an argument of the model, which may still be a quosure."""
    value = argument[1] if argument.inherits("quosure") else argument
    if not (value.is_atomic or value.is_null):
        raise ValueError("An argument of the model is an expression, and the fit lacks its value. Pass it with !!.")
    return value.item()
