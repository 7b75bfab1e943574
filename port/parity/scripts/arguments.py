"""The arguments of a call in R, as the arguments of its Python twin."""

import contextlib
import dataclasses
import datetime
import inspect
import sys
import types
import typing
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from importlib import import_module
from inspect import Parameter
from typing import Any, NoReturn

import numpy as np

from port.parity.comparing.blame import Arguments, fresh_copy
from port.parity.comparing.names import loose_name, python_name
from port.parity.comparing.sparse import to_scipy
from port.parity.scripts.calls import Call, RFunction, Values
from port.parity.scripts.finding import Objects
from port.parity.twins import RANDOM_PARAMETERS, Answer, parameters_of, random_parameters
from port.r.rds import NoPythonForm, RObject, to_python

_BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


class _Unused:
    """In the place of an argument that R never evaluated. A twin that makes any use of it stops with an error."""

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError("R never evaluated this argument")

    __bool__ = __eq__ = __ne__ = __str__ = __format__ = _refuse
    __hash__ = object.__hash__


class Binder:
    """Pairs an R function's parameters with a Python function's: by name, and those that are left over by position.

    With `keep_vectors`, a parameter that is a longer vector in some call is a vector at length one too. With
    `as_series`, it is a pandas Series.
    """

    def __init__(
        self,
        r_function: RFunction,
        values: Values,
        function: Callable[..., Any],
        objects: Objects,
        *,
        keep_vectors: bool = False,
        as_series: bool = False,
    ) -> None:
        self._function, self._values, self._objects = function, values, objects
        self._containers = _vector_containers(r_function, values) if keep_vectors or as_series else {}
        self._as_series = as_series
        if as_series:
            self._containers = dict.fromkeys(self._containers, import_module("pandas").Series)
        self._latest: dict[str, tuple[int, Any]] = {}  # each parameter's last value, which the next call may share
        self._parameters = parameters_of(function)
        self._named = [
            name for name, it in self._parameters.items() if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
        ]
        self._positional = [name for name, it in self._parameters.items() if it.kind in _BY_POSITION]
        r_names = [name for name in r_function.parameters if name != "..."]
        twins = {name: self._spelled_like(name, self._named, loosely=False) for name in r_names}
        for name in r_names:
            unclaimed = [python for python in self._named if python not in twins.values()]
            twins[name] = twins[name] or self._spelled_like(name, unclaimed, loosely=True)
        self._twins = {name: twin for name, twin in twins.items() if twin}
        spare = [name for name in self._positional if name not in (*twins.values(), *RANDOM_PARAMETERS)]
        unmatched = [name for name in r_names if name not in self._twins]
        self._twins |= dict(zip(unmatched, spare, strict=False))
        self._spare = spare[len(unmatched) :]
        self._random = random_parameters(self._parameters, r_function.with_default)
        self._takes_more = any(it.kind is it.VAR_POSITIONAL for it in self._parameters.values())

    @property
    def keeps_any_vector(self) -> bool:
        return bool(self._containers)

    def python_parameter(self, r_name: str) -> str:
        return self._twins.get(r_name, python_name(r_name))

    def arguments(self, call: Call, answer: Answer) -> Arguments:
        """New copies of the arguments that R was given. Raises `ValueError` if one of them has no form in Python."""
        if call.problem:
            raise NoPythonForm(call.problem)
        by_name: dict[str, Any] = {}
        rest: list[Any] = []
        spare = list(self._spare)
        for name, position in call.named:
            twin = self._twins.get(name, "" if self._takes_more else python_name(name))
            self._add(by_name, rest, twin, name, position)
        for name, position in call.dots:
            if name:
                twin = self._spelled_like(name, self._named, loosely=False) or python_name(name)
            else:
                twin = spare.pop(0) if spare and not self._takes_more else ""
            self._add(by_name, rest, twin, name or "...", position)
        for name in self._random:
            if by_name.get(name) is None:
                by_name[name] = answer.random()
        leading = []
        for name in self._positional:
            if name not in by_name:
                break
            leading.append(by_name.pop(name))
        return leading + rest, by_name

    def _add(self, by_name: dict[str, Any], rest: list[Any], twin: str, r_name: str, position: int | None) -> None:
        value = _Unused() if position is None else fresh_copy(self._converted(twin, r_name, position))
        if twin:
            by_name[twin] = value
        else:
            rest.append(value)

    def _converted(self, twin: str, r_name: str, position: int) -> Any:
        try:
            if twin not in self._latest or self._latest[twin][0] != position:
                self._latest.pop(twin, None)
                value = self._values[position]
                annotation = self._annotation(twin)
                if (
                    annotation in (Any, Parameter.empty)
                    and value.is_atomic
                    and (len(value) == 1 or self._as_series and not value.dim)
                ):
                    annotation = self._containers.get(r_name, annotation)
                made = self._objects.find(value)
                if made is None and twin == "self":
                    raise NoPythonForm("no twin has returned that object")
                self._latest[twin] = position, _as_annotated(value, annotation) if made is None else made
        except NoPythonForm as error:
            raise NoPythonForm(f"the argument {r_name} has no Python form: {error.cause}") from error
        return self._latest[twin][1]

    def _annotation(self, name: str) -> Any:
        annotation = self._parameters[name].annotation if name in self._parameters else Any
        if isinstance(annotation, str):
            holder = types.SimpleNamespace(__annotations__={name: annotation})
            with contextlib.suppress(Exception):  # it may name something that is imported only for type checkers
                return typing.get_type_hints(holder, getattr(inspect.unwrap(self._function), "__globals__", {}))[name]
        return annotation

    @staticmethod
    def _spelled_like(r_name: str, names: Sequence[str], *, loosely: bool) -> str | None:
        def spelling(name: str) -> str:
            return loose_name(name) if loosely else name.removesuffix("_")

        return next((name for name in names if spelling(name) == spelling(python_name(r_name))), None)


def _vector_containers(r_function: RFunction, values: Values) -> dict[str, type]:
    """The Python type of each parameter that some call gives a vector of several values."""
    containers = {}
    for name, position in dict.fromkeys((name, at) for call in r_function.calls for name, at in call.named):
        if name not in containers and position is not None:
            with contextlib.suppress(NoPythonForm):
                value = values[position]
                if value.is_atomic and len(value) > 1:
                    containers[name] = type(to_python(value))
    return containers


def _as_annotated(value: RObject, annotation: Any) -> Any:
    """The usual conversion, unless the annotation asks for another form that can hold the same values."""
    if value.inherits("dgCMatrix"):
        return to_scipy(value)
    usual = to_python(value, argument=True)
    if usual is None:
        return None
    if typing.get_origin(annotation) is None:
        annotation = getattr(annotation, "__value__", annotation)  # what a `type` statement stands for
    origin, parts = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    origin = typing.get_origin(getattr(origin, "__value__", None)) or origin  # NDArray[...] is such an alias
    if origin is typing.Annotated:
        return _as_annotated(value, parts[0])
    if origin in (typing.Union, types.UnionType):
        members = [(part, typing.get_origin(part) or part) for part in parts]
        if any(isinstance(sort, type) and type(usual) is sort for _, sort in members):
            return usual
        forms = ((_as_annotated(value, part), sort) for part, sort in members if sort in _sorts_with_a_form())
        return next((form for form, sort in forms if isinstance(form, sort)), usual)
    try:
        return _in_form(value, usual, origin, parts)
    except (TypeError, ValueError, OverflowError):  # the annotation does not fit, which the call will show
        return usual


def _sorts_with_a_form() -> tuple[Any, ...]:
    pandas = sys.modules.get("pandas")
    tables = (pandas.Series, pandas.DataFrame, pandas.Categorical) if pandas else ()
    return float, int, bool, str, list, tuple, dict, np.ndarray, *tables


def _in_form(value: RObject, usual: Any, sort: Any, parts: tuple[Any, ...]) -> Any:
    if sort in (float, int, bool, str, complex):
        return _as_scalar(np.asarray(usual).item(), sort)
    if sort is datetime.date:
        return usual.date() if isinstance(usual, datetime.datetime) else usual
    if sort is np.ndarray:
        return _as_array(value, parts)
    if sort in (list, tuple, set, Sequence):
        element = parts[0] if parts and len(set(parts) - {...}) == 1 else Any
        if value.is_atomic:
            elements = [_as_scalar(cell, element) for cell in _as_array(value, ()).tolist()]
        else:
            elements = [_as_annotated(item, element) for item in value]
        return elements if sort is Sequence else sort(elements)
    if sort in (dict, Mapping, MutableMapping) and value.names:
        element = parts[1] if len(parts) == 2 else Any
        items = _in_form(value, usual, list, (element,))
        return dict(zip(value.names, items, strict=True))
    if isinstance(sort, type) and dataclasses.is_dataclass(sort) and isinstance(usual, dict):
        return sort(**{python_name(name): item for name, item in usual.items()})
    if getattr(sort, "__module__", "").startswith(("polars", "pyarrow")) and hasattr(usual, "columns"):
        columns = {name: column.astype(object).where(column.notna(), None).tolist() for name, column in usual.items()}
        return getattr(sort, "from_pydict", sort)(columns)
    pandas = sys.modules.get("pandas")
    if pandas is None or sort not in (pandas.Series, pandas.DataFrame, pandas.Categorical) or isinstance(usual, sort):
        return usual
    if sort is pandas.DataFrame and len(value.dim) == 2:
        return sort(usual, *(names or None for names in value.dimnames))
    cells = [to_python(value)] if np.ndim(usual) == 0 and value.is_atomic else usual
    return sort(cells, value.names or None) if sort is pandas.Series and value.is_atomic else sort(cells)


def _as_scalar(cell: Any, sort: Any) -> Any:
    """A number keeps its value: 2.5 stays 2.5 for an `int`."""
    if sort in (float, int, bool, complex) and isinstance(cell, int | float) and np.isfinite(cell):
        return sort(cell) if sort(cell) == cell else cell
    return cell


def _as_array(value: RObject, parts: tuple[Any, ...]) -> np.ndarray:
    plain = to_python(value)
    is_text = isinstance(plain, str)
    array = np.atleast_1d(
        np.array(list(plain.values()) if isinstance(plain, dict) else plain, object if is_text else None)
    )
    # NDArray[np.int64] names the type itself, or as np.dtype[np.int64].
    cell_type = (typing.get_args(parts[-1]) or parts[-1:])[0] if parts else None
    if isinstance(cell_type, type) and issubclass(cell_type, np.integer | np.float64 | np.bool_ | int | float):
        with np.errstate(invalid="ignore"):
            typed = array.astype(cell_type)
        return typed if np.array_equal(typed, array, equal_nan=array.dtype.kind == "f") else array
    return array
