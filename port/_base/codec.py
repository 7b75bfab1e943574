"""Dataclasses as the content of a stored file, and back. Their annotations say how, and what a file may hold.

A dataclass or a named tuple is stored as its fields by name. Where a field's annotation is a family of `Part`s, such as
`Predictor`, the part's tag in the registry is stored with it. Bytes are compressed. Beyond that, a class may have:

- a field whose metadata is `stored_as`, for another key in the file or for none;
- `check_stored()`, which raises `ValueError` if the fields that were read do not fit each other;
- `to_content()` and `from_content(content)`, if its fields are not what is stored.
"""

import dataclasses
import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np

from port._base.registry import Part, class_of, tag_of

_PLAIN = (str, int, float, bool, NoneType)
_ACCEPTED: dict[Any, type] = {int: int, float: int, np.ndarray: np.ndarray}  # beside the plain type itself


class _Field(NamedTuple):
    name: str
    key: str
    annotation: Any
    is_tagged: bool


def stored_as(key: str | None) -> dict[str, str | None]:
    """The metadata of a dataclass field that a file holds under this key, or not at all."""
    return {"key": key}


def to_content(value: Any, *, tagged: bool = False) -> Any:
    """`value` as JSON data and numeric arrays."""
    if isinstance(value, _PLAIN):
        return value
    if tagged and isinstance(value, Part):
        return {"tag": tag_of(value), "content": to_content(value)}
    if hasattr(type(value), "to_content"):
        return value.to_content()
    if fields := _fields(type(value)):  # type: ignore[arg-type]
        return {field.key: to_content(getattr(value, field.name), tagged=field.is_tagged) for field in fields}
    if isinstance(value, bytes):
        return np.frombuffer(zlib.compress(value, 1), np.uint8)
    if isinstance(value, Mapping):
        return {key: to_content(item, tagged=tagged) for key, item in value.items()}
    return [to_content(item, tagged=tagged) for item in value] if isinstance(value, list | tuple) else value


def from_content(content: Any, annotation: Any) -> Any:
    """The value of this annotation that `to_content` was given. Raises `ValueError` for content of another form."""
    if annotation is Any or (type(content) is annotation and annotation in _PLAIN):
        return content
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, UnionType):
        return _one_of(content, arguments)
    if _is_family(origin):
        member = class_of(content["tag"])
        if not issubclass(member, origin):
            raise ValueError(f"its {content['tag']!r} is no {origin.__name__}")
        return _record(content["content"], member)
    if hasattr(origin, "from_content") or _fields(origin):
        return _record(content, origin)
    if origin is tuple and isinstance(content, list):
        items = arguments[:1] * len(content) if arguments[-1] is ... else arguments
        return tuple(from_content(*pair) for pair in zip(content, items, strict=True))
    if origin in (list, Sequence) and isinstance(content, list):
        return [from_content(item, arguments[0]) for item in content]
    if origin in (dict, Mapping) and isinstance(content, dict):
        return {key: from_content(item, arguments[1]) for key, item in content.items()}
    if origin is bytes and isinstance(content, np.ndarray):
        return zlib.decompress(content.tobytes())
    if content in arguments if origin is Literal else isinstance(content, _ACCEPTED.get(origin, ())):
        return content
    raise ValueError(f"it holds a {type(content).__name__} where a {origin.__name__} belongs")


def _one_of(content: Any, options: tuple[Any, ...]) -> Any:
    if type(content) in options and isinstance(content, _PLAIN):
        return content
    errors = []
    for option in options:
        try:
            return from_content(content, option)
        except (ValueError, TypeError, LookupError) as error:
            errors.append(error)
    raise errors[0]


def _record(content: Any, sort: Any) -> Any:
    if hasattr(sort, "from_content"):
        return sort.from_content(content)
    fields = {field.key: field for field in _fields(sort)}
    if isinstance(content, list) and issubclass(sort, tuple):  # a named tuple may also be stored by position
        content = dict(zip(fields, content, strict=False))
    if not isinstance(content, dict):
        raise ValueError(f"it holds a {type(content).__name__} where a {sort.__name__} belongs")
    given = {key: item for key, item in content.items() if key in fields or item is not None}
    record = sort(**{fields[key].name: from_content(item, fields[key].annotation) for key, item in given.items()})
    if hasattr(sort, "check_stored"):
        record.check_stored()
    return record


@cache
def _fields(sort: Any) -> list[_Field]:
    """The stored fields of a dataclass or a named tuple. Any other class has none."""
    if dataclasses.is_dataclass(sort):
        keys = {field.name: field.metadata.get("key", field.name) for field in dataclasses.fields(sort)}
    else:
        keys = {name: name for name in getattr(sort, "_fields", ())}
    hints = get_type_hints(sort) if keys else {}
    return [_Field(name, key, hints[name], _holds_family(hints[name])) for name, key in keys.items() if key]


def _is_family(annotation: Any) -> bool:
    return Part in getattr(annotation, "__bases__", ())


def _holds_family(annotation: Any) -> bool:
    return _is_family(annotation) or any(map(_holds_family, get_args(annotation)))
