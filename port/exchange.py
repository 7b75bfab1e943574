"""From a file to the right kind of model, and values to and from R."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from port._base import storage
from port._base.codec import from_content
from port._base.errors import explaining_memory, listing
from port._base.files import StrPath, expanded
from port._base.migrations import Content
from port.r import rds
from port.r.rds import RObject
from port.r.rds.conversion import MAX_LIST_DEPTH
from port.r.rds.objects import ListOfDoubles
from port.rmodels import saved_fits

if TYPE_CHECKING:
    from port.course_checks import Model
    from port.nn import Sequential
    from port.tabular.model import TableModel


@explaining_memory
def load(
    path: StrPath,
    name: str | None = None,
    *,
    levels: Mapping[str, list[str]] | None = None,
    encoding: str | None = None,
    pre_process: StrPath | None = None,
    prepared: bool = False,
    s: float | str | None = None,
    n_trees: int | None = None,
    formula: str | None = None,
) -> Any:
    """Open a model that nnport or R saved. It needs no extra and no R, and it runs no code from the file.

    Parameters
    ----------
    path : str or path
        A file from a model's `save` method, or from R's `saveRDS` or `save`.
    name : str, default None
        Which model to open, if R's file holds several.
    levels, encoding, pre_process, prepared, s, n_trees, formula : optional
        For a file from R, as in `read_rds`.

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
    file = _FileFromR(path, encoding, levels, pre_process, prepared, s, n_trees, formula)
    if not rds.is_r_file(path):
        if option := "A name" if name is not None else file.option_for_a_fit:
            raise ValueError(f"{option} is for a file from R, and {path} is not one. Leave it out.")
        model: Any = storage.read(path, {"network": _network, "table model": _table_model})
        if prepared and hasattr(getattr(model, "encoder", None), "reach"):
            return replace(model, encoder=replace(model.encoder, reach=None))
        return model
    value = file.chosen(name, opens_list=True)
    if not _is_model(value):
        raise _unsupported(path, value)
    return file.read(value)


@explaining_memory
def read_rds(
    path: StrPath,
    name: str | None = None,
    *,
    levels: Mapping[str, list[str]] | None = None,
    encoding: str | None = None,
    pre_process: StrPath | None = None,
    prepared: bool = False,
    s: float | str | None = None,
    n_trees: int | None = None,
    formula: str | None = None,
) -> Any:
    """Read a model or data from R's `saveRDS` or `save`. It needs no R, and it runs no code from the file.

    Parameters
    ----------
    path : str or path
        An .rds or .RData file.
    name : str, default None
        Which object of an .RData file, or of a list that holds models, to read: "north/model" inside nested lists.
        By default it is the file's one model, or else its one value.
    levels : dict, default None
        The levels of each factor that the fit does not hold, in R's order. An empty list says that it was numbers.
    encoding : str, default None
        Of text that the file does not mark, such as "cp1252". By default it is the one that the file states, or UTF-8.
    pre_process : str or path, default None
        caret's `preProcess` object that prepared the fit's rows: its name in the same file, or a file of its own.
    prepared : bool, default False
        Whether the new rows are already as a bare fit expects them, scaled or put through a recipe.
    s : float, "lambda.min" or "lambda.1se", default None
        For glmnet, the penalty. By default it is a cv.glmnet's "lambda.1se", as in R, or a glmnet's only one.
    n_trees : int, default None
        For gbm and xgboost, how many rounds of boosting predict. By default it is as many as in R's `predict`.
    formula : str, default None
        For glmnet and xgboost, the formula from which `model.matrix` made the inputs. Name its factors in `levels`.

    Returns
    -------
    A table model for a fit, such as one from glm, glmnet, ranger, xgboost, nnet, caret or tidymodels.
    A dictionary for a course model. Otherwise the data: a DataFrame, Categorical, Series, array, dict, list or scalar.

    Examples
    --------
    >>> import port
    >>> port.write_rds({"rate": 0.9, "label": "first run"}, "settings.rds")
    >>> port.read_rds("settings.rds")
    {'rate': 0.9, 'label': 'first run'}
    """
    file = _FileFromR(path, encoding, levels, pre_process, prepared, s, n_trees, formula)
    value = file.chosen(name, opens_list=name is not None or pre_process is not None)
    if not (_is_model(value) or _is_data(value)):
        raise _unsupported(path, value)
    return file.read(value)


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


def _network(content: Content) -> "Sequential":
    from port.nn.model import Sequential

    return from_content(content, Sequential)


def _table_model(content: Content) -> "TableModel":
    from port.tabular.model import TableModel

    return from_content(content, TableModel)


def _is_model(value: RObject) -> bool:
    return saved_fits.is_fit(value) or "updated_params" in value


def _is_list_with_models(value: RObject, depth: int = 0) -> bool:
    """Whether it is a plain list with a model in it, at any depth."""
    if value.classes != ["list"] or isinstance(value, ListOfDoubles) or _is_model(value) or depth > MAX_LIST_DEPTH:
        return False
    return any(_is_model(element) or _is_list_with_models(element, depth + 1) for element in value)


def _is_data(value: RObject) -> bool:
    """A list with a class of its own is some package's result, and is refused rather than taken apart."""
    if value.kind == "list":
        return "class" not in value.attributes or value.inherits("data.frame") or value.inherits("list")
    return value.is_null or value.is_atomic


def _unsupported(path: StrPath, value: RObject) -> ValueError:
    return ValueError(
        f"{path} holds {value.description}, which is not a model that nnport reads. "
        f"It reads the list that train_nn returns, and fits from {saved_fits.SUPPORTED}."
    )


def _with_elements(name: str, value: RObject) -> Iterator[tuple[str, RObject]]:
    """An object and, if it is a list with models, all that it holds, under names such as "north/model"."""
    yield name, value
    if _is_list_with_models(value):
        for position, (key, element) in enumerate(value.items(), start=1):
            is_own = key and value.names.count(key) == 1
            yield from _with_elements(f"{name}/" * bool(name) + (key if is_own else str(position)), element)


@dataclass(frozen=True)
class _FileFromR:
    """A file from R, with the options of `read_rds`."""

    path: StrPath
    encoding: str | None
    levels: Mapping[str, list[str]] | None
    pre_process: StrPath | None
    prepared: bool
    s: float | str | None
    n_trees: int | None
    formula: str | None

    @property
    def option_for_a_fit(self) -> str | None:
        """The name of an option that was given, and that only a fit can use."""
        names = ("levels", "pre_process", "s", "n_trees", "formula")
        return next((name for name in names if getattr(self, name) is not None), None)

    @cached_property
    def variables(self) -> dict[str, RObject]:
        return rds.read_objects(self.path, self.encoding)

    @cached_property
    def objects(self) -> dict[str, RObject]:
        """All that a name can choose."""
        objects = dict(pair for variable in self.variables.items() for pair in _with_elements(*variable))
        return {name: value for name, value in objects.items() if name or len(objects) == 1}

    def chosen(self, name: str | None, opens_list: bool) -> RObject:
        """The object of that name, or else the one model, or else the one value that is not hidden or a function."""
        if name is not None:
            if name not in self.objects:
                is_alone = "" in self.objects
                remedy = (
                    "It holds one object, so leave the name out" if is_alone else f"Choose from {listing(self.objects)}"
                )
                raise ValueError(f"{self.path} holds nothing called {name!r}. {remedy}.")
            return self.objects[name]
        objects = self.variables
        if opens_list and not any(map(_is_model, objects.values())):
            objects = self.objects
        models = [key for key, value in objects.items() if _is_model(value)]
        values = [key for key, value in objects.items() if not key.startswith(".") and value.kind != "closure"]
        candidates = models or values or list(objects)
        if len(candidates) == 1:
            return objects[candidates[0]]
        if not candidates:
            raise ValueError(f"{self.path} holds nothing. In R, name the objects to save.")
        held = f"the models {listing(models)}" if models else rds.describe({key: objects[key] for key in candidates})
        raise ValueError(f"{self.path} holds {held}. Choose one with name=, or --name.")

    def read(self, value: RObject) -> Any:
        if not saved_fits.is_fit(value) and (option := self.option_for_a_fit):
            raise ValueError(
                f"{option} is for a fitted model, and {self.path} holds {value.description}. Leave it out."
            )
        result = self.converted(value)
        return result if self.levels is None or self.formula else result.with_options({"levels": self.levels})

    def converted(self, value: RObject) -> Any:
        if _is_list_with_models(value):
            elements = list(map(self.converted, value))
            return dict(zip(value.names, elements, strict=True)) if value.has_distinct_names else elements
        step = self._pre_process()
        try:
            if saved_fits.is_fit(value):
                return saved_fits.read_fit(value, self.objects, step, self.prepared, self._choices())
            if not _is_model(value):
                return rds.to_python(value)
            return _course_model(
                {key: rds.to_python(value[key]) for key in ("updated_params", "layer_size", "cost_hist")}
            )
        except rds.UndecodableText as error:
            raise rds.UndecodableText(f"Cannot read {self.path}. {error}") from error
        except rds.NoPythonForm as error:
            raise ValueError(f"Cannot read {self.path}. {error}. In R, save the rest without it.") from error
        except ValueError as error:
            raise ValueError(f"Cannot use what {self.path} holds. {error}") from error
        except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
            raise ValueError(
                f"What {self.path} holds is incomplete or has been changed ({error}). "
                "Save it again in R, as it was made."
            ) from error

    def _choices(self) -> dict[str, Any]:
        from port.rmodels.shared.matrix_inputs import MatrixFormula

        formula = None if self.formula is None else MatrixFormula(self.formula, self.levels or {})
        choices = {"s": self.s, "n_trees": self.n_trees, "formula": formula}
        return {name: choice for name, choice in choices.items() if choice is not None}

    def _pre_process(self) -> RObject | None:
        if self.pre_process is None:
            return None
        if self.prepared:
            raise ValueError(
                "pre_process prepares raw rows, and prepared says that they need nothing. Pass one of them."
            )
        if self.pre_process in self.objects:
            return self.objects[str(self.pre_process)]
        if not expanded(self.pre_process).exists():
            raise ValueError(
                f"pre_process is {str(self.pre_process)!r}, which is neither a file nor a name in {self.path}. "
                f"That holds {rds.describe(self.objects)}."
            )
        objects = rds.read_objects(self.pre_process, self.encoding)
        steps = [value for value in objects.values() if value.inherits("preProcess")]
        if len(steps) != 1:
            raise ValueError(f"{self.pre_process} holds {rds.describe(objects)}. Save one preProcess object alone.")
        return steps[0]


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
