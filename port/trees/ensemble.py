"""Any number of trees as flat arrays, and the one predictor that runs them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np

from port._base.parallel import cores
from port.trees.busy_nodes import BusyNodes
from port.trees.leaves import SparseLeaves
from port.trees.walking import Block, Nodes

LARGEST = float(np.finfo(np.float32).max)
_MANY_ROWS = 3_000  # from here on, threads and `BusyNodes` repay what they cost to set up
_SAMPLE_ROWS = 500
_ROWS_AT_ONCE = 16_384
_TREES_AT_ONCE = 50
_DENSE_IS_QUICKER_UP_TO = 5  # outputs


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Trees whose nodes are numbered together. Children come after their parent, and a leaf is both its own children.

    A row goes to a node's second child, the right one, if its feature exceeds the threshold. At a node with a level
    set, the feature is a level's number, counted from 0, and the row goes right if that level is in the set.
    """

    roots: np.ndarray  # (trees,)
    children: np.ndarray  # (nodes, 2)
    feature: np.ndarray
    threshold: np.ndarray  # float32 or float64, like the features
    missing_right: np.ndarray  # where a missing value goes
    value: np.ndarray | SparseLeaves  # (nodes, outputs), summed over the trees
    start: np.ndarray  # (outputs,), added to that sum
    logits: bool = False  # the sums are log odds
    level_set: np.ndarray | None = None  # (nodes,) a row of `level_sets`, or -1 where the threshold applies
    level_sets: np.ndarray | None = None  # (sets, levels) of bool

    def sums(self, x: np.ndarray) -> np.ndarray:
        """The summed leaf values (rows, outputs) for x (rows, features), in which NaN is missing."""
        totals = np.tile(self.start.astype(np.float64), (len(x), 1))
        if len(x) >= _MANY_ROWS:
            sample = Block.of(x[:: len(x) // _SAMPLE_ROWS])
            groups = np.array_split(self.roots.astype(np.intp), -(-len(self.roots) // _TREES_AT_ONCE))
            threads = cores()
            blocks = -(-len(x) // (_ROWS_AT_ONCE * threads)) * threads
            with ThreadPoolExecutor(threads) as pool:
                tops = list(pool.map(partial(BusyNodes.find, self._nodes, sample=sample), groups))
                add = partial(self._add_leaves, tops=tops)
                list(pool.map(add, np.array_split(totals, blocks), np.array_split(x, blocks)))
        elif len(x):
            self._add_leaves(totals, x, [])
        return totals

    def leaves(self, x: np.ndarray) -> np.ndarray:
        """The leaf that each row of x reaches in each tree, as (trees, rows)."""
        blocks = map(Block.of, np.array_split(x, len(x) // _ROWS_AT_ONCE + 1))
        return np.hstack([np.vstack(list(self._nodes.leaves(block, self.roots))) for block in blocks])

    def rescaled(self, factor: float, shift: float = 0.0) -> "Ensemble":
        """The trees whose sums are `factor` times these, plus `shift`."""
        start = self.start * factor + shift
        if isinstance(self.value, SparseLeaves):
            return replace(self, value=replace(self.value, amount=self.value.amount * np.float64(factor)), start=start)
        return replace(self, value=self.value * np.float64(factor), start=start)

    def _add_leaves(self, totals: np.ndarray, x: np.ndarray, tops: list[BusyNodes]) -> None:
        block, value = Block.of(x), self._quickest_value
        batches = chain(*(top.leaves(block) for top in tops)) if tops else self._nodes.leaves(block, self.roots)
        for leaves in batches:
            if isinstance(value, SparseLeaves):
                value.add_to(totals, leaves)
            else:
                totals += value.take(leaves, axis=0, mode="clip").sum(axis=0, dtype=np.float64)

    @cached_property
    def _quickest_value(self) -> np.ndarray | SparseLeaves:
        if isinstance(self.value, SparseLeaves) and self.value.outputs <= _DENSE_IS_QUICKER_UP_TO:
            return self.value.to_dense()
        return self.value

    @cached_property
    def _nodes(self) -> Nodes:
        children, feature = np.ascontiguousarray(self.children, np.int32), np.asarray(self.feature, np.int32)
        is_split = children[:, 0] != np.arange(len(children))
        return Nodes(children, is_split, feature, self.threshold, self.missing_right, self.level_set, self.level_sets)

    def check(self, features: int) -> None:
        """Refuse an index that is out of range, or a child before its parent, which could make a walk endless."""
        count = len(self.children)
        number = np.arange(count)
        left, right = self.children.T
        is_leaf = (left == number) & (right == number)
        checks = [
            (is_leaf | ((left > number) & (right > number))).all() and self.children.max() < count,
            self.feature.shape == self.threshold.shape == self.missing_right.shape == (count,),
            self.value.shape == (count, len(self.start)),
            0 <= self.feature.min() <= self.feature.max() < features,
            0 <= self.roots.min() <= self.roots.max() < count,
        ]
        if isinstance(self.value, SparseLeaves):
            checks.append(self.value.is_well_formed())
        if self.level_set is not None and self.level_sets is not None:
            checks.append(self.level_set.shape == (count,) and self.level_set.max() < len(self.level_sets))
        if not all(checks):
            raise ValueError("its trees are not well formed")
