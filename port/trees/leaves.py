"""Leaf values for many classes, of which each leaf holds only a few."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np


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
