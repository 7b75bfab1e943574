"""From a file to the right kind of model, and values to and from R."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from port import storage
from port.errors import listing
from port.files import StrPath
from port.r import rds
from port.r.rds import RObject
from port.rmodels import saved_fits

if TYPE_CHECKING:
    from port.course_types import Model
    from port.nn import Sequential
    from port.tabular.model import TableModel


def load(path: StrPath, name: str | None = None) -> Any:
    """Open a model that nnport or R saved. It needs no extra and no R, and it runs no code from the file.

    Parameters
    ----------
    path : str or path
        A file from a model's `save` method, or from R's `saveRDS` or `save`.
    name : str, default None
        Which model to open, if R's file holds several.

    Returns
    -------
    A table model or a `port.nn.Sequential`. A course model from R is a dictionary, as from `train_nn`.

    Examples
    --------
    >>> import port
    >>> port.fit(port.load_default(), "default", kind="linear").save("credit.nnport")
    >>> port.load("credit.nnport").kind
    'linear'
    """
    if not rds.is_r_file(path):
        if name is not None:
            raise ValueError(f"A name chooses among the models in a file from R, and {path} is not one. Leave it out.")
        builders = {"network": _network, "table model": _table_model}
        return storage.read(path, builders, from_version_1={"table model": _table_model_from_version_1})
    value = _chosen(path, _variables(rds.read_objects(path)), name)
    if not _is_model(value):
        raise _unsupported(path, value)
    return _from_r(path, value)


def read_rds(path: StrPath, name: str | None = None, *, levels: Mapping[str, list[str]] | None = None) -> Any:
    """Read a model or data from R's `saveRDS` or `save`. It needs no R, and it runs no code from the file.

    Parameters
    ----------
    path : str or path
        An .rds or .RData file.
    name : str, default None
        Which object of an .RData file to read. By default it is the file's one model, or else its one value.
    levels : dict, default None
        For a randomForest, which does not store them: the levels of each ordered factor, from lowest to highest.

    Returns
    -------
    A table model for a fit from nnet, multinom, neuralnet, lm, glm, rpart, randomForest, ranger or caret's train.
    A dictionary for a course model. Otherwise the data: a DataFrame, Categorical, Series, array, dict, list or scalar.

    Examples
    --------
    >>> import port
    >>> port.write_rds({"rate": 0.9, "label": "first run"}, "settings.rds")
    >>> port.read_rds("settings.rds")
    {'rate': 0.9, 'label': 'first run'}
    """
    objects = rds.read_objects(path)
    value = _chosen(path, objects if name is None else _variables(objects), name)
    if not (_is_model(value) or _is_data(value)):
        raise _unsupported(path, value)
    result = _from_r(path, value)
    if levels is None:
        return result
    if not saved_fits.is_fit(value):
        raise ValueError(f"levels is for a fitted model, and {path} holds {value.description}. Leave it out.")
    return result.with_options({"levels": levels})


def write_rds(model: Any, path: StrPath) -> None:
    """Write a course model or data for R's `readRDS`.

    Parameters
    ----------
    model : dict, DataFrame, Series, Categorical, array, list or scalar
        What to write. The dictionary from `train_nn` becomes a list that R's `predict_nn` accepts.
    path : str or path
        The .rds file.

    Examples
    --------
    >>> import port
    >>> port.write_rds(port.train_nn([[0, 1, 2, 3]], [[0, 0, 1, 1]], 10, 2, 0.9, seed=1), "model.rds")
    >>> port.read_rds("model.rds")["layer_size"]
    {'n_x': 1, 'n_h': 2, 'n_y': 1}
    """
    is_course_model = isinstance(model, Mapping) and "updated_params" in model
    try:
        value = rds.from_python(_course_model(model) if is_course_model else model)
    except rds.NoRForm as error:
        raise ValueError(
            f"{error}. write_rds takes data, or the dictionary that train_nn returns. Other models have a save method."
        ) from error
    rds.write_object(value, path)


def _network(content: storage.Content) -> "Sequential":
    from port.nn.model import Sequential

    return Sequential.from_content(content)


def _table_model(content: storage.Content) -> "TableModel":
    from port.tabular.model import TableModel

    return TableModel.from_content(content)


def _table_model_from_version_1(content: storage.Content) -> storage.Content:
    from port.tabular.model import from_version_1

    return from_version_1(content)


def _is_model(value: RObject) -> bool:
    return saved_fits.is_fit(value) or "updated_params" in value


def _is_list_with_models(value: RObject) -> bool:
    return value.classes == ["list"] and not _is_model(value) and any(map(_is_model, value))


def _is_data(value: RObject) -> bool:
    """A list with a class of its own is some package's result, and is refused rather than taken apart."""
    if value.kind == "list":
        return "class" not in value.attributes or value.inherits("data.frame") or value.inherits("list")
    return value.is_null or value.is_atomic


def _variables(objects: dict[str, RObject]) -> dict[str, RObject]:
    """What a name chooses from. For an .rds file that holds a list of models, those are the list's elements."""
    if not _is_list_with_models(objects.get("", rds.NULL)):
        return objects
    return {name or str(position): value for position, (name, value) in enumerate(objects[""].items(), start=1)}


def _chosen(path: StrPath, objects: dict[str, RObject], name: str | None) -> RObject:
    """The object of that name; or else the one model; or else the one value that is neither hidden nor a function."""
    if name is not None:
        if name not in objects:
            remedy = (
                "It holds one object, so leave the name out" if "" in objects else f"Choose from {listing(objects)}"
            )
            raise ValueError(f"{path} holds nothing called {name!r}. {remedy}.")
        return objects[name]
    models = [key for key, value in objects.items() if _is_model(value)]
    values = [key for key, value in objects.items() if not key.startswith(".") and value.kind != "closure"]
    candidates = models or values or list(objects)
    if len(candidates) == 1:
        return objects[candidates[0]]
    if not candidates:
        raise ValueError(f"{path} holds nothing. In R, name the objects to save.")
    held = f"the models {listing(models)}" if models else rds.describe({key: objects[key] for key in candidates})
    raise ValueError(f"{path} holds {held}. Choose one with name=, or --name.")


def _unsupported(path: StrPath, value: RObject) -> ValueError:
    return ValueError(
        f"{path} holds {value.description}, which is not a model that nnport reads. "
        f"It reads the list that train_nn returns, and fits from {saved_fits.SUPPORTED}."
    )


def _from_r(path: StrPath, value: RObject) -> Any:
    if _is_list_with_models(value):
        elements = [_from_r(path, element) for element in value]
        return dict(zip(value.names, elements, strict=True)) if value.has_distinct_names else elements
    try:
        if saved_fits.is_fit(value):
            return saved_fits.read_fit(value)
        if not _is_model(value):
            return rds.to_python(value)
        return _course_model({key: rds.to_python(value[key]) for key in ("updated_params", "layer_size", "cost_hist")})
    except rds.NoPythonForm as error:
        raise ValueError(f"Cannot read {path}. {error}. In R, save the rest without it.") from error
    except ValueError as error:
        raise ValueError(f"Cannot use what {path} holds. {error}") from error
    except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise ValueError(
            f"What {path} holds is incomplete or has been changed ({error}). Save it again in R, as it was made."
        ) from error


def _course_model(parts: Mapping[str, Any]) -> "Model":
    from port.course_checks import prepare_arguments

    sizes = parts.get("layer_size")
    if isinstance(sizes, Mapping):
        sizes = {key: np.asarray(size).item() for key, size in sizes.items()}
    try:
        checked = prepare_arguments({"layer_size": sizes, "params": parts["updated_params"]})
    except ValueError as error:
        raise ValueError(f"The course model is incomplete or has been changed: {error}") from error
    costs = parts.get("cost_hist")
    return {
        "updated_params": checked["params"],
        "layer_size": checked["layer_size"],
        "cost_hist": np.asarray(() if costs is None else costs, np.float64).ravel(),
    }
