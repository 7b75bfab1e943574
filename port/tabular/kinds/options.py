"""What a kind of model must provide, and the options that the kinds take."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self, cast

import numpy as np

from port._base.errors import listing, whole_number
from port._base.registry import KINDS, class_of
from port.nn.arguments import number, one_of
from port.tabular.interfaces import Predictor
from port.tabular.kinds.training_matrix import TrainingMatrix

MAX_TREES = 10_000
MAX_HIDDEN_UNITS = 4_096  # in a layer
MAX_DEGREE = 20


class Kind(Predictor):
    """A predictor that `port.fit` can make. Its tag in the registry is the name of the kind."""

    defaults: ClassVar[dict[str, Any]]  # its options
    scaled: ClassVar[bool]  # it takes scaled and filled inputs, and can have polynomial features
    library: ClassVar[str | None] = None  # the module that fitting needs, beyond the base install

    @classmethod
    @abstractmethod
    def fit(cls, data: TrainingMatrix, **settings: Any) -> Self:
        """`settings` has a value for each of `defaults`."""


def kind_named(name: str) -> type[Kind]:
    return cast(type[Kind], class_of(one_of("The kind of model", name, {kind: kind for kind in KINDS})))


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "hidden": lambda name, sizes: [whole_number(name, n, most=MAX_HIDDEN_UNITS) for n in np.atleast_1d(sizes).tolist()],
    "degree": lambda name, value: whole_number(name, value, most=MAX_DEGREE),
    "trees": lambda name, value: whole_number(name, value, most=MAX_TREES),
    "features": lambda name, value: value if value in ("sqrt", "all") else whole_number(name, value),
    "max_depth": lambda name, value: whole_number(name, value, most=100),
    "min_leaf": whole_number,
    "penalty": number,
    "min_gain": number,
    "learning_rate": number,
}


def kind_and_settings(name: str, options: Mapping[str, Any]) -> tuple[type[Kind], dict[str, Any]]:
    """The kind, and its options checked and completed. Kinds that are scaled also take `degree`."""
    kind = kind_named(name)
    defaults = kind.defaults | ({"degree": 1} if kind.scaled else {})
    given = {key: value for key, value in options.items() if value is not None}
    foreign = given.keys() - defaults.keys()
    if foreign:
        raise ValueError(f"A {name} model has no option {listing(sorted(foreign))}. Its own are {listing(defaults)}.")
    checked = {key: _CHECKS[key](key, value) for key, value in given.items() if key in _CHECKS}
    return kind, defaults | given | checked
