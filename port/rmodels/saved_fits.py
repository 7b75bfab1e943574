"""From a fit that R saved to the module that reads it. To add a package, write its module and add one line here."""

from collections.abc import Mapping
from importlib import import_module
from inspect import signature
from typing import TYPE_CHECKING, Any

from port.r.rds import RObject

if TYPE_CHECKING:
    from port.rmodels.shared.fit import RFit
    from port.tabular.model import TableModel

# A fit's first class, and the module of port.rmodels whose `parts(fit)` reads it. Inherited classes do not count:
# a gam from mgcv is also a glm, but it predicts in another way.
MODULES = {
    **dict.fromkeys(("nnet", "nnet.formula", "multinom"), "nnet_package.model"),
    "nn": "neuralnet_package.model",
    **dict.fromkeys(("lm", "mlm", "aov", "glm", "negbin"), "lm"),
    **dict.fromkeys(("cv.glmnet", "elnet", "lognet", "multnet", "fishnet", "glmnetfit"), "glmnet"),
    **dict.fromkeys(("lda", "qda"), "discriminant"),
    **dict.fromkeys(("svm", "svm.formula"), "svm"),
    "naiveBayes": "naive_bayes",
    "rpart": "rpart",
    **dict.fromkeys(("randomForest", "randomForest.formula"), "random_forest"),
    "ranger": "ranger",
    "gbm": "gbm",
    **dict.fromkeys(("xgboost", "xgb.Booster"), "xgboost.model"),
    **dict.fromkeys(("avNNet", "avNNet.formula", "classbagg", "regbagg"), "caret.committees"),
    "train": "caret.model",
    "workflow": "tidymodels.workflow",
    "model_fit": "tidymodels.parsnip",
}
SUPPORTED = (
    "nnet, multinom, neuralnet, lm, glm, glmnet, lda, qda, svm, naiveBayes, rpart, randomForest, ranger, gbm and "
    "xgboost, and caret's train and tidymodels' fits around them"
)


def _module_of(value: RObject) -> str | None:
    """parsnip's first class is that of its engine, after an underscore."""
    return (
        MODULES.get("model_fit" if value.inherits("model_fit") else value.classes[0]) if value.kind == "list" else None
    )


def is_fit(value: RObject) -> bool:
    """Whether `value` is of a class that is read here."""
    return _module_of(value) is not None


def parts(fit: RObject, **choices: Any) -> "RFit":
    """A fit's inputs, predictor and response. `choices` are keywords of its module's `parts`, such as glmnet's `s`."""
    if not is_fit(fit):
        raise ValueError(f"A fit of class {fit.classes[0]} is not supported. These are: {SUPPORTED}.")
    read = import_module(f"port.rmodels.{_module_of(fit)}").parts
    if unused := [name for name in choices if name not in signature(read).parameters]:
        raise ValueError(f"A fit of class {fit.classes[0]} has no use for {', '.join(unused)}. Leave it out.")
    return read(fit, **choices)


def read_fit(
    saved: RObject,
    neighbours: Mapping[str, RObject],
    pre_process: RObject | None,
    prepared: bool,
    choices: Mapping[str, Any],
) -> "TableModel":
    """A fit as a model that predicts from raw rows. `neighbours` are the other objects in its file, by name."""
    from port.rmodels.shared.guards import guarded

    fit = parts(saved, **choices)
    try:
        fit.predictor.check(len(fit.inputs.headings))
    except ValueError as error:
        raise ValueError(f"It is incomplete or has been changed: {error}. Save it again in R.") from error
    return guarded(saved, fit, neighbours, pre_process, prepared).model()
