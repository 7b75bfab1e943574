"""Find the twin of each R function: by its name, or as a method of what a constructor's twin returned."""

from collections import deque
from collections.abc import Iterator
from functools import reduce
from typing import Any

from port._base.errors import listing
from port.parity.comparing.closeness import EXACT
from port.parity.comparing.differences import first_difference
from port.parity.comparing.names import loose_name, python_name
from port.parity.comparing.values import Value, comparable
from port.parity.scripts.calls import RFunction, Values
from port.parity.scripts.options import Options
from port.parity.scripts.python_package import Definitions
from port.r.rds import RObject

_MOST_OBJECTS = 500


class Objects:
    """The twins' results for R's S3 objects. Such an argument is given to Python as its own constructor made it."""

    def __init__(self) -> None:
        self._made: deque[tuple[list[str], Value, Any]] = deque(maxlen=_MOST_OBJECTS)

    def add(self, r_object: RObject, twin: Any) -> None:
        if is_s3_object(r_object):
            self._made.appendleft((r_object.classes, comparable(r_object), twin))

    def find(self, r_object: RObject) -> Any:
        """None if no twin has returned it."""
        if not (self._made and is_s3_object(r_object)):
            return None
        value = comparable(r_object)
        alike = ((made, twin) for classes, made, twin in self._made if classes == r_object.classes)
        same = (
            twin
            for made, twin in alike
            if not (first_difference(made, value, EXACT) or first_difference(value, made, EXACT))
        )
        return next(same, None)

    def of_first_arguments(self, function: RFunction, values: Values) -> Iterator[Any]:
        firsts = (call.named[0][1] for call in function.calls if call.named and self._made)
        found = (self.find(values[position]) for position in firsts if position is not None)
        return (twin for twin in found if twin is not None)


def is_s3_object(value: RObject) -> bool:
    return value.kind == "list" and "class" in value.attributes and not value.inherits("data.frame")


def twins_by_name(r_names: list[str], defined: Definitions, options: Options, label: str) -> dict[str, tuple[str, Any]]:
    """Each twin with its name, by R's name. `label` is that of the translation."""
    python_names = [name for name, value in defined.variables.items() if callable(value) and "." not in name]
    names = _paired_names(r_names, python_names) | {name: it for name in r_names if (it := options.rule(name).python)}
    twins = {name: (twin, _looked_up(twin, defined.variables)) for name, twin in names.items()}
    if absent := [twin for twin, function in twins.values() if not callable(function)]:
        raise ValueError(f"{label} has no function {listing(absent)}. Correct the name in --map or the rules.")
    for name, twin in names.items():
        if twin in defined.doubtful and not options.rule(name).skip:
            both = defined.doubtful[twin]
            raise ValueError(
                f"{label} has several twins of {name}: {listing(both)}. Choose one, as in --map {name}={both[0]}"
            )
    return twins


def twin_method(function: RFunction, objects: Objects, values: Values) -> tuple[str, Any] | None:
    """The method `predict` for `predict.linmod` or for its generic, if the twin of a constructor made its object."""
    owner = type(next(objects.of_first_arguments(function, values), None))
    pieces = function.name.split(".")
    for count in range(len(pieces), 0, -1) if owner.__module__ != "builtins" else ():
        name = python_name(".".join(pieces[:count]))
        if callable(method := getattr(owner, name, None)):
            return f"{owner.__name__}.{name}", method
    return None


def _looked_up(name: str, variables: dict[str, Any]) -> Any:
    """It may be in a module or a class, as in core.Model.predict."""
    pieces = name.split(".")
    for count in range(len(pieces), 0, -1):
        start = ".".join(pieces[:count])
        key = start if start in variables else next((it for it in variables if it.endswith(f".{start}")), None)
        if key:
            return reduce(lambda holder, part: getattr(holder, part, None), pieces[count:], variables[key])
    return None


def _paired_names(r_names: list[str], python_names: list[str]) -> dict[str, str]:
    """By name, with underscores for dots. Else by letters alone, as zScore with z_score, where that leaves no doubt."""
    pairs = {}
    for name in r_names:
        twin = next((each for each in (python_name(name), python_name(name) + "_") if each in python_names), None)
        if twin:
            pairs[name] = twin
    r_left = [name for name in r_names if name not in pairs]
    python_left = [name for name in python_names if name not in pairs.values()]
    for name in r_left:
        alike = [[each for each in left if loose_name(each) == loose_name(name)] for left in (r_left, python_left)]
        if len(alike[0]) == len(alike[1]) == 1:
            pairs[name] = alike[1][0]
    return pairs
