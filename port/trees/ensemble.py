"""Any number of trees as flat arrays, and the one predictor that runs them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from port.storage import Content
from port.workers import cores

LARGEST = float(np.finfo(np.float32).max)
_ROWS_AT_ONCE = 16_384
_ROWS_FOR_THREADS = 4_000
_WALKS_AT_ONCE = 65_536  # pairs of a row and a tree
_STEPS_BETWEEN_SWEEPS = 7  # xgboost's usual depth, and one to see that nothing moves


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A row goes to a node's second child if its feature exceeds the threshold. A leaf is both its own children."""

    roots: np.ndarray  # (trees,)
    children: np.ndarray  # (nodes, 2)
    feature: np.ndarray
    threshold: np.ndarray  # float32
    missing_right: np.ndarray  # where a missing value goes
    value: np.ndarray  # (nodes, outputs), summed over the trees
    start: np.ndarray  # (outputs,), added to that sum
    logits: bool = False  # the sums are log odds

    def sums(self, x: np.ndarray) -> np.ndarray:
        """The summed leaf values (rows, outputs) for float32 x (rows, features), in which NaN is missing."""
        gaps = np.flatnonzero(np.isnan(x).any(axis=0))
        # A column with gaps comes twice: filled with -inf, and with +inf for the nodes that send them right.
        second_copy = np.arange(x.shape[1])
        second_copy[gaps] = x.shape[1] + np.arange(len(gaps))
        feature = np.where(self.missing_right, second_copy[self.feature], self.feature) if len(gaps) else self.feature
        threads = cores() if len(x) >= _ROWS_FOR_THREADS else 1
        parts = np.array_split(x, -(-len(x) // (_ROWS_AT_ONCE * threads)) * threads or 1)
        rows = len(parts[0])
        offsets, children = feature.astype(np.intp) * rows, self.children.astype(np.intp).ravel()

        def total(part: np.ndarray) -> np.ndarray:
            count, width = part.shape
            columns, gappy = np.empty((width + len(gaps), rows), np.float32), part.T[gaps]
            columns[:width, :count] = part.T
            columns[gaps, :count] = np.where(np.isnan(gappy), -np.inf, gappy)
            columns[width:, :count] = np.where(np.isnan(gappy), np.inf, gappy)
            totals, trees = np.tile(self.start, (count, 1)), max(_WALKS_AT_ONCE // max(count, 1), 1)
            for at in range(0, len(self.roots) if count else 0, trees):
                leaves = self._walk(self.roots[at : at + trees], count, columns.ravel(), offsets, children)
                totals += self.value.take(leaves, 0).reshape(-1, *totals.shape).sum(axis=0, dtype=np.float64)
            return totals

        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list((pool.map if threads > 1 else map)(total, parts)))

    def _walk(
        self, roots: np.ndarray, count: int, cells: np.ndarray, offsets: np.ndarray, children: np.ndarray
    ) -> np.ndarray:
        """The leaf of each row in each tree. All take a step together, and those that have arrived are swept out."""
        node, row = np.repeat(roots.astype(np.intp), count), np.tile(np.arange(count), len(roots))
        leaves, walk = np.empty_like(node), np.arange(len(node))
        while True:
            for _ in range(_STEPS_BETWEEN_SWEEPS):
                cell = offsets.take(node, mode="clip")
                cell += row
                right = cells.take(cell, mode="clip") > self.threshold.take(node, mode="clip")
                np.add(node, node, cell)
                cell += right
                before, node = node, children.take(cell, mode="clip")
            leaves[walk] = node
            moving = np.flatnonzero(node != before)
            if not len(moving):
                return leaves
            node, row, walk = node.take(moving), row.take(moving), walk.take(moving)

    def to_content(self) -> Content:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_content(cls, content: Content, features: int) -> "Ensemble":
        """Children must come after their parent, or a damaged file could make a walk endless."""
        found = cls(**content)
        nodes = np.arange(len(found.children))
        leaf = (found.children == nodes[:, None]).all(axis=1)
        onward = ((found.children > nodes[:, None]) & (found.children < len(nodes))).all(axis=1)
        sizes: list[Any] = [len(part) for part in (found.feature, found.threshold, found.missing_right, found.value)]
        in_range = 0 <= found.feature.min() <= found.feature.max() < features and found.roots.max() < len(nodes)
        if not ((leaf | onward).all() and in_range and set(sizes) == {len(nodes)}):
            raise ValueError("its trees are not well formed")
        return found
