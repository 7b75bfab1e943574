"""Any number of trees as flat arrays, and the one predictor that runs them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np

from port._base.parallel import cores
from port.trees.walking import Block, BusyNodes, WalkedNodes

LARGEST = float(np.finfo(np.float32).max)
_MANY_ROWS = 3_000  # from here on, threads and `BusyNodes` repay what they cost to set up
_SAMPLE_ROWS = 500
_ROWS_AT_ONCE = 16_384
_TREES_AT_ONCE = 50
_DENSE_IS_QUICKER_UP_TO = 5  # outputs


@dataclass(frozen=True, eq=False)
class SparseLeaves:
    """The entries of a (nodes, outputs) array that are not zero, node by node."""

    counts: np.ndarray  # (nodes,) how many entries each node has
    output: np.ndarray  # (entries,)
    amount: np.ndarray  # (entries,)
    outputs: int

    @classmethod
    def from_dense(cls, value: np.ndarray, is_leaf: np.ndarray | bool = True) -> "SparseLeaves":
        node, output = np.divmod(np.flatnonzero((value != 0) & np.reshape(is_leaf, (-1, 1))), value.shape[1])
        small = np.min_scalar_type(value.shape[1])
        counts = np.bincount(node, minlength=len(value))
        return cls(counts.astype(small), output.astype(small), value[node, output], value.shape[1])

    @classmethod
    def votes(cls, winner: np.ndarray, classes: int) -> "SparseLeaves":
        """Each node gives one vote to its class in `winner`. That may be any number at a node that is no leaf."""
        ones = np.ones(len(winner), np.uint8)
        return cls(ones, winner.clip(0, classes - 1).astype(np.min_scalar_type(classes)), ones, classes)

    @classmethod
    def concatenate(cls, parts: Sequence["SparseLeaves"]) -> "SparseLeaves":
        counts, output, amount = zip(*((part.counts, part.output, part.amount) for part in parts), strict=True)
        return cls(np.concatenate(counts), np.concatenate(output), np.concatenate(amount), parts[0].outputs)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.counts), self.outputs

    @cached_property
    def _first_entry(self) -> np.ndarray:
        return np.cumsum(self.counts, dtype=np.intp) - self.counts

    def to_dense(self) -> np.ndarray:
        value = np.zeros(self.shape)
        value[np.repeat(np.arange(len(value)), self.counts), self.output] = self.amount
        return value

    def add_to(self, totals: np.ndarray, leaves: np.ndarray) -> None:
        """Add the values of `leaves` (trees, rows) to the contiguous `totals` (rows, outputs)."""
        entry, counts = self._first_entry.take(leaves.ravel()), self.counts.take(leaves.ravel())
        cell = np.tile(np.arange(0, totals.size, self.outputs), len(leaves))
        if (counts != 1).any():
            ends = np.cumsum(counts, dtype=np.intp)
            entry = np.repeat(entry - ends + counts, counts) + np.arange(ends[-1])
            cell = np.repeat(cell, counts)
        cell += self.output.take(entry)
        np.add.at(totals.ravel(), cell, self.amount.take(entry).astype(np.float64, copy=False))

    def is_well_formed(self) -> bool:
        in_range = ((self.output >= 0) & (self.output < self.outputs)).all() and (self.counts >= 0).all()
        return bool(in_range and self.output.shape == self.amount.shape == (self.counts.sum(),))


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

    def first(self, trees: int) -> "Ensemble":
        """The sum of the first trees alone. The others' nodes stay, and are never reached."""
        return replace(self, roots=self.roots[:trees])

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
    def _nodes(self) -> WalkedNodes:
        children, feature = np.ascontiguousarray(self.children, np.int32), np.asarray(self.feature, np.int32)
        is_split = children[:, 0] != np.arange(len(children))
        return WalkedNodes(
            children, is_split, feature, self.threshold, self.missing_right, self.level_set, self.level_sets
        )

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
