"""Take rows down trees one step at a time. A walk is one row in one tree, and many walks step together."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

_STEPS_BETWEEN_SWEEPS = 3  # a sweep drops the walks that have reached a leaf
_WALKS_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows of a matrix, laid out for the trees."""

    columns: np.ndarray  # (features, rows), contiguous
    has_gaps: bool

    @classmethod
    def of(cls, x: np.ndarray) -> "Block":
        columns = np.ascontiguousarray(x.T)
        return cls(columns, bool(np.isnan(columns).any()))

    def __len__(self) -> int:
        return self.columns.shape[1]

    def batches(self, trees: int) -> Iterator[slice]:
        """So many trees, in batches that are worth walking together."""
        size = _WALKS_AT_ONCE // max(len(self), 1) + 1
        return (slice(start, start + size) for start in range(0, trees, size))


@dataclass(frozen=True, eq=False)
class Nodes:
    """An `Ensemble`'s nodes, whose docstring explains the fields. Integers are int32, so more of them stay in cache."""

    children: np.ndarray
    is_split: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_right: np.ndarray
    level_set: np.ndarray | None
    level_sets: np.ndarray | None

    def goes_right(self, block: Block, node: np.ndarray, row: np.ndarray) -> np.ndarray:
        # Every index is in range, and "clip" is the quickest of the modes.
        cell = self.feature.take(node, mode="clip")
        cell *= len(block)
        cell += row
        values = block.columns.take(cell, mode="clip")
        right = values > self.threshold.take(node, mode="clip")
        if self.level_set is not None and self.level_sets is not None:
            level_set = self.level_set.take(node, mode="clip")
            on_levels = np.flatnonzero(level_set >= 0)
            level = np.fmax(values.take(on_levels), 0).astype(np.intp)  # fmax, since a gap has no level
            right[on_levels] = self.level_sets.take(
                level_set.take(on_levels) * np.intp(self.level_sets.shape[1]) + level
            )
        if block.has_gaps:
            gaps = np.flatnonzero(np.isnan(values))
            right[gaps] = self.missing_right.take(node.take(gaps))
        return right

    def leaves(self, block: Block, roots: np.ndarray) -> Iterator[np.ndarray]:
        """The leaves (trees, rows) that the rows reach, for a few trees at a time."""
        for trees in block.batches(len(roots)):
            yield self.walk(block, np.repeat(roots[trees, None].astype(np.intp), len(block), axis=1))

    def walk(self, block: Block, starts: np.ndarray) -> np.ndarray:
        """The leaves (trees, rows) that the rows reach from `starts`, which is overwritten."""
        reached = starts.ravel()
        walks = np.flatnonzero(self.is_split.take(reached, mode="clip"))
        node, row = reached.take(walks), walks.astype(np.int32)
        row -= row // len(block) * len(block)  # the remainder, several times quicker than by %
        while len(walks):
            for _ in range(_STEPS_BETWEEN_SWEEPS):
                right = self.goes_right(block, node, row)
                node += node
                node += right
                node[:] = self.children.take(node, mode="clip")
            reached[walks] = node
            unfinished = np.flatnonzero(self.is_split.take(node, mode="clip"))
            node, row, walks = node.take(unfinished), row.take(unfinished), walks.take(unfinished)
        return reached.reshape(starts.shape)
