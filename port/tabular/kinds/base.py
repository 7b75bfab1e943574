"""What a kind of model is given to learn from, what it must provide, and the options that the kinds take."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any, ClassVar, Self, cast

import numpy as np

from port._base.arguments import number, one_of
from port._base.errors import listing, whole_number
from port._base.registry import KINDS, class_of
from port.nn.losses import BinaryCrossentropy, Loss, MeanSquaredError, SparseCategoricalCrossentropy
from port.nn.training import Examples
from port.r.splits import Splitter
from port.tabular.model import Predictor
from port.trees.fitting import LabelledMatrix

_FOLDS = 5
_ONE_HOLDOUT_ABOVE = 5_000  # rows
_MOST_HELD_OUT = 20_000

MAX_TREES = 10_000
MAX_HIDDEN_UNITS = 4_096  # in a layer
MAX_DEGREE = 20


@dataclass(frozen=True, eq=False)
class TrainingMatrix(LabelledMatrix):
    number_columns: list[int]
    splitter: Splitter  # makes every split of these rows

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    @property
    def loss(self) -> Loss:
        if not self.classes:
            return MeanSquaredError()
        return (BinaryCrossentropy if self.classes == 2 else SparseCategoricalCrossentropy)(from_logits=True)

    @property
    def is_small(self) -> bool:
        """Whether it needs several folds, or has rows enough for one holdout."""
        return len(self.y) <= _ONE_HOLDOUT_ABOVE

    @cached_property
    def folds(self) -> list[np.ndarray]:
        """The rows that each inner fit leaves out, on which penalties, stopping and blending are chosen."""
        if self.is_small:
            # By rank, since caret takes a number's strata in the order of their printed names, which units change.
            ranks = np.unique(self.y, return_inverse=True)[1]
            return replace(self.splitter, truth=ranks).folds(_FOLDS, self.seed)
        share = min(0.12, _MOST_HELD_OUT / len(self.y))
        return self.splitter.parts((1 - share, share), self.seed)[1:]

    @cached_property
    def held_out(self) -> np.ndarray:
        """The rows of all the folds, in order."""
        return np.concatenate(self.folds)

    def others(self, held: np.ndarray) -> np.ndarray:
        return np.delete(np.arange(len(self.y)), held)

    def examples(self, y: np.ndarray | None = None) -> Examples:
        """All the rows, with `y` in place of the target if it is given."""
        targets = self.loss.targets(self.y if y is None else y, (self.outputs,), self.x.dtype)
        return Examples(self.x, targets, None if self.weights is None else self.weights.astype(self.x.dtype))

    def held_out_losses(self, outputs: np.ndarray, examples: Examples) -> np.ndarray:
        """The weighted loss of each output, for the rows of `held_out`."""
        held = self.held_out
        losses = self.loss.values(outputs, examples.y[held])
        return (losses if examples.weights is None else losses * examples.weights[held]).astype(np.float64)


class Kind(Predictor):
    """A predictor that `port.fit` can make. Its tag in the registry is the name of the kind."""

    defaults: ClassVar[dict[str, Any]]  # its options
    scaled: ClassVar[bool]  # it takes scaled and filled inputs, and can have polynomial features
    library: ClassVar[str | None] = None  # the module that fitting needs, beyond the base install

    @classmethod
    def is_available(cls) -> bool:
        return cls.library is None or find_spec(cls.library) is not None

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
