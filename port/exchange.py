"""From a file to the right kind of model, and course models back to R."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from port import storage
from port.course_checks import prepare_arguments
from port.course_types import Model
from port.errors import listing
from port.files import StrPath

if TYPE_CHECKING:
    from port.nn import Sequential
    from port.r.serialized import Value
    from port.tabular.model import TableModel


def load(path: StrPath) -> Any:
    """Open what `save` wrote: a `port.nn.Sequential`, or a model from `port.fit`. It needs no extra."""
    return storage.read(path, {"network": _network, "table model": _table_model})


def read_rds(path: StrPath, name: str | None = None) -> "Model | Sequential":
    """A course model, or an nnet fit as a `Sequential`, from R's `saveRDS` or `save`.

    `name` picks one of several models in an .RData file.
    """
    from port.r.serialized import read_objects

    objects = read_objects(path)
    models = {key: value for key, value in objects.items() if "nnet" in value.classes or "updated_params" in value}
    if not models:
        found = "; ".join(_described(key, value) for key, value in list(objects.items())[:8]) or "nothing"
        raise ValueError(
            f"{path} holds {found}. read_rds takes the list that train_nn returns, or a fit from nnet "
            "(in caret, its $finalModel)."
        )
    if name not in models and (name is not None or len(models) > 1):
        raise ValueError(f"{path} holds the models {listing(models)}. Choose one with name=.")
    found_model = models[name or next(iter(models))]
    try:
        if "nnet" not in found_model.classes:
            return _course_model(found_model)
        from port.nn.conversion import from_nnet

        return from_nnet(found_model)
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"The model in {path} is incomplete or has been changed: {error}") from error


def write_rds(model: Model, path: StrPath) -> None:
    """Write a course model that R's `predict_nn` accepts after `readRDS`."""
    from port.r.serialized import write_object

    if not isinstance(model, Mapping) or "updated_params" not in model:
        raise ValueError(
            f"write_rds takes the dictionary that train_nn returns, not a {type(model).__name__}. Use its save method."
        )
    write_object(_course_model(model), path)


def _network(content: storage.Content) -> "Sequential":
    from port.nn.model import Sequential

    return Sequential.from_content(content)


def _table_model(content: storage.Content) -> "TableModel":
    from port.tabular.model import TableModel

    return TableModel.from_content(content)


def _course_model(parts: Mapping[str, Any]) -> Model:
    sizes = parts.get("layer_size")
    if isinstance(sizes, Mapping):
        sizes = {key: np.asarray(size).item() for key, size in sizes.items()}
    checked = prepare_arguments({"layer_size": sizes, "params": parts["updated_params"]})
    costs = parts.get("cost_hist")
    return {
        "updated_params": checked["params"],
        "layer_size": checked["layer_size"],
        "cost_hist": np.asarray(() if costs is None else costs, np.float64).ravel(),
    }


def _described(name: str, value: "Value") -> str:
    elements = f" with the elements {listing(value, 5)}" if value.classes == ["list"] and len(value) else ""
    return f"{name + ', ' if name else ''}an R object of class {value.classes[0]}{elements}"
