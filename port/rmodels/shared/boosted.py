"""What gbm and xgboost share: the sum of their trees, run by `port.trees`, and then a link."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from port._base.errors import counted, listing
from port.rmodels.shared.links import outputs_of
from port.tabular.model import Predictor, TableModel
from port.trees.ensemble import Ensemble, SparseLeaves


@dataclass(frozen=True, eq=False)
class RBoosted(Predictor):
    trees: Ensemble
    loss: str  # the package's name for it
    link: str
    has_classes: bool
    n_trees: int  # the rounds of boosting, each of which may have a tree for each class

    cells_at_once: ClassVar = 2**22  # `Ensemble` splits the rows itself, and sets up once for each block

    def attributes(self) -> tuple[str, ...]:
        return ("n_trees",)

    def predict(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            features = x.astype(self.trees.threshold.dtype, copy=False)  # xgboost compares in single precision
        if self.trees.level_set is not None and self.trees.level_sets is not None:
            # xgboost does not hold its levels, so there may be more of them than its splits name.
            factors = np.unique(self.trees.feature[self.trees.level_set >= 0])
            features = features.copy()
            features[:, factors] = np.minimum(features[:, factors], self.trees.level_sets.shape[1] - 1)
        return outputs_of(self.trees.sums(features), self.link, self.has_classes)

    def check(self, width: int) -> None:
        self.trees.check(width)

    def describe(self, model: TableModel) -> str:
        return (
            f"Boosted trees from R's {model.kind} ({self.loss}): {model.target}.\n"
            f"It predicts with {counted(self.n_trees, 'round')} of boosting.\n"
            f"Inputs: {listing(model.encoder.columns)}."
        )


def leaf_values(amount: np.ndarray, score: np.ndarray, scores: int) -> np.ndarray | SparseLeaves:
    """An `Ensemble`'s value, where each node adds its `amount` to one `score`."""
    return amount[:, None] if scores == 1 else SparseLeaves(np.ones(len(amount), np.uint8), score, amount, scores)
