"""Every class that a model file may name. A class is imported only when it is needed.

To add a kind of model, or a model from R, write its module and add one line here.
"""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any, ClassVar, Self, cast

CLASSES = {
    "network": "port.tabular.kinds.network.Network",
    "linear": "port.tabular.kinds.linear.Linear",
    "tree": "port.tabular.kinds.trees.Tree",
    "forest": "port.tabular.kinds.trees.Forest",
    "boosted": "port.tabular.kinds.trees.Boosted",
    "blueprint": "port.tabular.blueprint.Blueprint",
    "number": "port.tabular.features.Number",
    "date": "port.tabular.features.Date",
    "category": "port.tabular.features.Category",
    "target": "port.tabular.target.Target",
    "rpart": "port.rmodels.rpart.RpartTree",
    "R forest": "port.rmodels.shared.forest.RForest",
    "exact target": "port.tabular.target.ExactTarget",
    "computed target": "port.rmodels.shared.fit.ComputedTarget",
    "complete rows": "port.rmodels.shared.fit.CompleteRows",
    "r inputs": "port.rmodels.shared.inputs.RInputs",
    "guarded inputs": "port.rmodels.shared.guards.GuardedInputs",
    "ranges": "port.rmodels.shared.stored.Ranges",
    "nnet reach": "port.rmodels.nnet_package.model.NnetReach",
    "lm": "port.rmodels.lm.LinearPredictor",
    "glmnet": "port.rmodels.glmnet.Glmnet",
    "discriminant": "port.rmodels.discriminant.Discriminant",
    "svm": "port.rmodels.svm.SupportVectors",
    "naive Bayes": "port.rmodels.naive_bayes.NaiveBayes",
    "R boosted": "port.rmodels.shared.boosted.RBoosted",
    "reversed classes": "port.rmodels.shared.fit.ReversedClasses",
    "committee": "port.rmodels.caret.committees.Committee",
    "nnet": "port.rmodels.nnet_package.model.Nnet",
    "multinom": "port.rmodels.nnet_package.model.Multinom",
    "tuned": "port.rmodels.caret.model.Tuned",
    "neuralnet": "port.rmodels.neuralnet_package.model.Neuralnet",
    "caret inputs": "port.rmodels.caret.model.CaretInputs",
    "caret": "port.rmodels.caret.model.CaretPredictor",
    "parsnip": "port.rmodels.tidymodels.parsnip.ParsnipPredictor",
    "workflow inputs": "port.rmodels.tidymodels.steps.WorkflowInputs",
    "computed step": "port.rmodels.tidymodels.steps.Computed",
    "recoded step": "port.rmodels.tidymodels.steps.Recoded",
    "rescaled step": "port.rmodels.tidymodels.steps.Rescaled",
    "expanded step": "port.rmodels.tidymodels.steps.Expanded",
    "date step": "port.rmodels.tidymodels.dates.DatePart",
}

# What `port.fit` and `nnport train --model` offer.
KINDS = tuple(tag for tag, path in CLASSES.items() if path.startswith("port.tabular.kinds."))


class Part:
    """A dataclass in the registry. Each direct subclass, such as `Predictor`, is a family that anyone may add to."""

    # Fields that a user may set at prediction, as in `model.predict(table, levels=...)`.
    options: ClassVar[tuple[str, ...]] = ()

    def with_options(self, given: Mapping[str, Any]) -> Self:
        """A copy with some of `options` set."""
        return cast(Self, replace(cast(Any, self), **given))


def class_of(tag: str) -> type:
    if tag not in CLASSES:
        raise ValueError(f"it has a part called {tag!r}, which this version of nnport does not know")
    module, _, name = CLASSES[tag].rpartition(".")
    registered: type = getattr(import_module(module), name)
    return registered


def tag_of(part: object) -> str:
    path = f"{type(part).__module__}.{type(part).__name__}"
    tags = {registered: tag for tag, registered in CLASSES.items()}
    if path not in tags:
        raise TypeError(f"{path} cannot be saved until it has a line in port/_base/registry.py.")
    return tags[path]
