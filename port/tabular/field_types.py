"""Hold what a model file contained to the annotations of the classes that were built from it."""

from dataclasses import is_dataclass
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import numpy as np

# JSON has one kind of number and one kind of sequence.
_ACCEPTED: dict[Any, Any] = {float: int | float, list: list | tuple, tuple: list | tuple}
_CHECKED = (str, int, float, bool, NoneType, list, tuple, dict, np.ndarray)


def check_fields(value: Any) -> None:
    """Raise ValueError for a field of the wrong type, in a dataclass or a named tuple, or in any that it holds."""
    if isinstance(value, list):
        for item in value:
            if not isinstance(item, str | int | float):
                check_fields(item)
    elif is_dataclass(value) or hasattr(value, "_fields"):
        annotations: dict[str, Any] = {}
        for base in reversed(type(value).__mro__):
            annotations |= getattr(base, "__annotations__", {})
        for name, annotation in annotations.items():
            field = getattr(value, name, None)
            if not _fits(field, annotation):
                raise ValueError(f"its field {name!r} holds a {type(field).__name__} that does not belong there")
            check_fields(field)


def _fits(value: Any, annotation: Any) -> bool:
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, UnionType):
        return any(_fits(value, option) for option in arguments)
    if is_dataclass(origin) and isinstance(origin, type):
        return isinstance(value, origin)
    if origin not in _CHECKED:
        return True
    if not isinstance(value, _ACCEPTED.get(origin, origin)):
        return False
    if origin is list and arguments:
        return all(_fits(item, arguments[0]) for item in value)
    if origin is dict and arguments:
        return all(_fits(item, arguments[1]) for item in value.values())
    return True
