"""Any number of trees as flat arrays, and the one predictor that runs them."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from port.storage import Content

LARGEST = float(np.finfo(np.float32).max)
_ROWS_AT_ONCE = 8192
_WALKS_AT_ONCE = 16_384  # pairs of a row and a tree
_STEPS_BETWEEN_SWEEPS = 4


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
        totals = np.tile(self.start, (len(x), 1))
        rows = min(len(x), _ROWS_AT_ONCE) or 1
        columns = np.empty((x.shape[1] + len(gaps), rows), np.float32)
        offsets, children = feature.astype(np.intp) * rows, self.children.astype(np.intp).ravel()
        for first in range(0, len(x), rows):
            part = x[first : first + rows].T
            count, gappy = part.shape[1], np.isnan(part[gaps])
            columns[: len(part), :count] = part
            columns[gaps, :count] = np.where(gappy, -np.inf, part[gaps])
            columns[len(part) :, :count] = np.where(gappy, np.inf, part[gaps])
            trees = max(_WALKS_AT_ONCE // count, 1)
            for at in range(0, len(self.roots), trees):
                leaves = self._walk(self.roots[at : at + trees], count, columns.ravel(), offsets, children)
                totals[first : first + count] += (
                    self.value.take(leaves, 0).reshape(-1, count, len(self.start)).sum(axis=0)
                )
        return totals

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
