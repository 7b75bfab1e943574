"""A design matrix and its target, as the kinds of model take them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from port.nn.losses import BinaryCrossentropy, Loss, MeanSquaredError, SparseCategoricalCrossentropy
from port.nn.objective import Examples
from port.r.splits import Splitter
from port.trees.fitting import TrainingRows

_FOLDS = 5
_ONE_HOLDOUT_ABOVE = 5_000  # rows
_MOST_HELD_OUT = 20_000


@dataclass(frozen=True, eq=False)
class TrainingMatrix(TrainingRows):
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
