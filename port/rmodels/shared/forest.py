"""What the forests of randomForest and ranger share: the mean of their trees, run by `port.trees`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from port._base.errors import counted, listing
from port.rmodels.shared.stored import MOST_NUMBERS
from port.tabular.model import Predictor, TableModel
from port.trees.ensemble import Ensemble, SparseLeaves
from port.trees.fitting import join_trees

_MOST_LEVELS = 64  # a set of levels is the bits of one number


@dataclass(frozen=True, eq=False)
class RForest(Predictor):
    """Its outputs are the shares of the trees' votes, their mean probabilities, or their mean number."""

    trees: Ensemble
    cutoff: np.ndarray | None = None  # the class with the largest ratio of probability to cutoff is chosen

    cells_at_once: ClassVar = 2**22  # `Ensemble` splits the rows itself, and sets up once for each block

    def predict(self, x: np.ndarray) -> np.ndarray:
        means = self.trees.sums(x.astype(np.float64, copy=False)) / len(self.trees.roots)
        return means if isinstance(self.trees.value, SparseLeaves) else means[:, 0]

    def choose(self, x: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """R breaks a tie at random. Here the first of the tied classes wins."""
        return (probabilities if self.cutoff is None else probabilities / self.cutoff).argmax(axis=1)

    def check(self, width: int) -> None:
        self.trees.check(width)
        if self.cutoff is not None and not (self.cutoff.shape == self.trees.start.shape and (self.cutoff > 0).all()):
            raise ValueError("its cutoffs do not fit its classes")

    def describe(self, model: TableModel) -> str:
        trees = len(self.trees.roots)
        leaves = (len(self.trees.children) + trees) / 2 / trees
        return (
            f"A forest from R's {model.kind}: {model.target}.\n"
            f"{counted(trees, 'tree')}, with {leaves:,.0f} leaves on average.\n"
            f"Inputs: {listing(model.encoder.columns)}."
        )


@dataclass(frozen=True)
class Nodes:
    """The nodes of all the trees, one tree after another. Each numbers its own from 0, and gives a leaf -1."""

    sizes: np.ndarray  # (trees,)
    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray  # from 0
    split: np.ndarray  # a row goes left up to this number; or for an unordered factor, a set of levels as bits

    def splits(self) -> tuple[np.ndarray, np.ndarray]:
        """The features and the cuts of the first trees' splits, for `Stored`."""
        nodes = np.flatnonzero(self.left[: 2 * MOST_NUMBERS] >= 0)
        return self.feature[nodes], self.split[nodes]

    def ensemble(
        self,
        value: np.ndarray | SparseLeaves,
        is_unordered: np.ndarray,
        *,
        set_goes_left: bool,
        missing_right: np.ndarray | None = None,
    ) -> Ensemble:
        """`is_unordered` says for each feature whether its splits are sets, in which the lowest bit is level 1."""
        roots, children = join_trees(self.sizes, self.left, self.right)
        is_split = self.left >= 0
        feature = np.where(is_split, self.feature, 0).astype(np.int32)
        if missing_right is None:
            missing_right = np.zeros(len(feature), bool)
        level_set = level_sets = None
        by_set = np.flatnonzero(is_split & is_unordered[feature])
        if len(by_set):
            level_set = np.full(len(feature), -1, np.int32)
            with np.errstate(invalid="ignore"):
                sets, level_set[by_set] = np.unique(self.split[by_set].astype(np.uint64), return_inverse=True)
            bits = np.unpackbits((sets << np.uint64(1)).astype("<u8").view(np.uint8), bitorder="little")
            level_sets = bits.reshape(-1, _MOST_LEVELS) != set_goes_left
        start = np.zeros(value.shape[1])
        return Ensemble(roots, children, feature, self.split, missing_right, value, start, False, level_set, level_sets)
