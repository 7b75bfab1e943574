"""From a fit that R saved to the module that reads it. To add a package, write its module and add one line here."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from port.r.rds import RObject

if TYPE_CHECKING:
    from port.rmodels.shared.fit import RFit
    from port.tabular.model import TableModel

# A fit's first class, and the module of port.rmodels whose `parts(fit)` reads it. Inherited classes do not count:
# a gam from mgcv is also a glm, but it predicts in another way.
MODULES = {
    "nnet": "nnet_package.model",
    "nnet.formula": "nnet_package.model",
    "multinom": "nnet_package.model",
    "nn": "neuralnet_package.model",
    "lm": "lm",
    "mlm": "lm",
    "aov": "lm",
    "glm": "lm",
    "negbin": "lm",
    "rpart": "rpart",
    "randomForest": "random_forest",
    "randomForest.formula": "random_forest",
    "ranger": "ranger",
    "train": "caret.model",
}
SUPPORTED = "nnet, multinom, neuralnet, lm, glm, rpart, randomForest and ranger, and caret's train around them"


def is_fit(value: RObject) -> bool:
    """Whether `value` is of a class that is read here."""
    return value.kind == "list" and value.classes[0] in MODULES


def parts(fit: RObject) -> "RFit":
    """A fit's inputs, predictor and response."""
    if not is_fit(fit):
        raise ValueError(f"A fit of class {fit.classes[0]} is not supported. These are: {SUPPORTED}.")
    return import_module(f"port.rmodels.{MODULES[fit.classes[0]]}").parts(fit)


def read_fit(
    saved: RObject, neighbours: Mapping[str, RObject], pre_process: RObject | None = None, prepared: bool = False
) -> "TableModel":
    """A fit as a model that predicts from raw rows. `neighbours` are the other objects in its file, by name."""
    from port.rmodels.shared.guards import guarded

    fit = parts(saved)
    try:
        fit.predictor.check(len(fit.inputs.headings))
    except ValueError as error:
        raise ValueError(f"It is incomplete or has been changed: {error}. Save it again in R.") from error
    return guarded(saved, fit, neighbours, pre_process, prepared).model()
