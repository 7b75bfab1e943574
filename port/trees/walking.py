"""Take rows down trees, in two ways.

`WalkedNodes` goes one step at a time. A walk is one row in one tree, and many walks step together.

`BusyNodes` takes 64 rows at a time through the nodes that many rows pass, which is most of the way down a tree.
The rows at a node are a set of bits, and so are the rows that pass a test. Splitting a node is then one `&` and one
`^`. That costs the same however few rows are at the node, so the quiet nodes further down are walked.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

_STEPS_BETWEEN_SWEEPS = 3  # a sweep drops the walks that have reached a leaf
_WALKS_AT_ONCE = 100_000

_LEAST_SHARE = 1 / 60  # of the rows; at a node with fewer, walking them is quicker
_SHALLOW = 6  # trees no deeper than this are quickest with no walking at all
_SORTING_PAYS_ABOVE = 120  # thresholds of one feature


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
class WalkedNodes:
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


@dataclass(frozen=True, eq=False)
class BusyNodes:
    """The busy tops of some trees. Each node in them has a slot for its set of rows.

    The roots take the first slots. Then come the left children of each depth's splits, and then their right children.
    """

    nodes: WalkedNodes
    tested: np.ndarray  # one node for each different test
    depths: list[tuple[np.ndarray, np.ndarray]]  # the slots that are split, and their tests' positions in `tested`
    exit_slots: np.ndarray  # (exits, trees): the slots that are not split, padded with -1
    exit_nodes: np.ndarray  # (trees, exits)

    @classmethod
    def find(cls, nodes: WalkedNodes, roots: np.ndarray, sample: Block) -> "BusyNodes":
        """See where a sample of the rows goes. The sample bears on the speed alone."""
        if _are_shallow(nodes, roots):
            sample = Block.of(sample.columns.T[:0])  # every node has its share of no rows
        node, tree = roots, np.arange(len(roots))
        place, row = np.divmod(np.arange(len(roots) * len(sample)), len(sample))  # of each walk, within its depth
        slots = []
        while len(node):
            busy = (np.bincount(place, minlength=len(node)) >= _LEAST_SHARE * len(sample)) & nodes.is_split[node]
            slots.append((node, tree, busy))
            going_on = busy[place]
            place, row = place[going_on], row[going_on]
            place = (np.cumsum(busy) - 1)[place] + busy.sum() * nodes.goes_right(sample, node[place], row)
            node, tree = nodes.children[node[busy]].T.ravel(), np.tile(tree[busy], 2)
        depth_ends = np.cumsum([busy.sum() for _, _, busy in slots])[:-1]
        node, tree, busy = map(np.concatenate, zip(*slots, strict=True))
        tested, tests = _different_tests(nodes, node[busy])
        depths = zip(np.split(np.flatnonzero(busy), depth_ends), np.split(tests, depth_ends), strict=True)
        exit_slots = _side_by_side(np.flatnonzero(~busy), tree[~busy])
        return cls(nodes, tested, list(depths), exit_slots, np.ascontiguousarray(node[exit_slots.T], np.intp))

    def leaves(self, block: Block) -> Iterator[np.ndarray]:
        """The leaves (trees, rows) that the rows reach, for a few trees at a time."""
        exits, must_walk = self._exits(block), self.nodes.is_split[self.exit_nodes].any()
        first_exits = np.arange(0, self.exit_nodes.size, self.exit_nodes.shape[1])[:, None]
        for trees in block.batches(len(exits)):
            reached = self.exit_nodes.take(exits[trees] + first_exits[trees], mode="clip")
            yield self.nodes.walk(block, reached) if must_walk else reached

    def _exits(self, block: Block) -> np.ndarray:
        """For each tree and row, the number of the exit by which the row leaves the busy nodes."""
        passing = _rows_going_right(self.nodes, self.tested, block)
        filled = trees = len(self.exit_nodes)
        rows_at = np.empty((trees + 2 * sum(len(slots) for slots, _ in self.depths) + 1, passing.shape[1]), np.uint64)
        rows_at[:trees], rows_at[-1] = ~np.uint64(0), 0
        for slots, tests in self.depths:
            left, right = rows_at[filled : filled + 2 * len(slots)].reshape(2, len(slots), passing.shape[1])
            rows_at[:filled].take(slots, axis=0, out=left, mode="clip")
            passing.take(tests, axis=0, out=right, mode="clip")
            right &= left
            left ^= right
            filled += 2 * len(slots)
        return _set_numbers(rows_at[self.exit_slots])[:, : len(block)]


def _are_shallow(nodes: WalkedNodes, roots: np.ndarray) -> bool:
    reached = roots
    for _ in range(_SHALLOW):
        reached = nodes.children[reached]
    return not nodes.is_split[reached].any()


def _different_tests(nodes: WalkedNodes, splits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One node for each different test, in order of feature, and the position of each split's test among them."""
    keys = [nodes.missing_right[splits], nodes.threshold[splits], nodes.feature[splits]]
    if nodes.level_set is not None:
        keys.insert(0, nodes.level_set[splits])
    order = np.lexsort(keys)
    is_new = np.ones(len(splits), bool)
    is_new[1:] = np.any([key[order[1:]] != key[order[:-1]] for key in keys], axis=0)
    return splits[order[is_new]], (np.cumsum(is_new) - 1)[np.argsort(order)]


def _side_by_side(slots: np.ndarray, tree: np.ndarray) -> np.ndarray:
    """A column of slots for each tree, padded with -1."""
    counts = np.bincount(tree)
    table = np.full((len(counts), counts.max()), -1)
    table[np.arange(counts.max()) < counts[:, None]] = slots[np.argsort(tree, kind="stable")]
    return table.T


def _rows_going_right(nodes: WalkedNodes, tested: np.ndarray, block: Block) -> np.ndarray:
    """The set of rows that each test sends right, as (tests, words). `goes_right` says the same of one row."""
    words = np.zeros((len(tested), -(-len(block) // 64)), np.uint64)
    features, firsts = np.unique(nodes.feature[tested], return_index=True)
    bounds = [*firsts.tolist(), len(tested)]
    for feature, first, stop in zip(features.tolist(), bounds, bounds[1:], strict=False):
        column, node = block.columns[feature], tested[first:stop]
        bits = words.view(np.uint8)[first:stop, : -(-len(block) // 8)]
        if len(node) > _SORTING_PAYS_ABOVE:
            _mark_rows_above(nodes.threshold[node], column, words[first:stop])
        else:
            bits[:] = np.packbits(column > nodes.threshold[node, None], axis=1)
        if nodes.level_set is not None and nodes.level_sets is not None:
            level_set = nodes.level_set[node]
            on_levels = np.flatnonzero(level_set >= 0)
            level_sets = nodes.level_sets.take(level_set[on_levels], axis=0)
            bits[on_levels] = 0
            for level in np.flatnonzero(level_sets.any(axis=0)).tolist():
                with_level = on_levels[level_sets[:, level]]
                bits[with_level] |= np.packbits(column == level)
        if block.has_gaps:
            bits[nodes.missing_right[node]] |= np.packbits(np.isnan(column))
    return words


def _mark_rows_above(thresholds: np.ndarray, column: np.ndarray, sets: np.ndarray) -> None:
    """Fill an empty set for each of the ascending thresholds: its rows up to the next threshold, and the next's set."""
    order = column.argsort()
    limits = np.pad(thresholds, (0, 1), constant_values=np.inf)  # gaps are sorted after infinity
    bounds = column[order].searchsorted(limits, "right")
    rows, cells = order[bounds[0] : bounds[-1]], sets.view(np.uint8)
    first_cells = np.repeat(np.arange(0, cells.size, cells.shape[1]), np.diff(bounds))
    np.add.at(cells.ravel(), first_cells + (rows >> 3), (128 >> (rows & 7)).astype(np.uint8))
    np.bitwise_or.accumulate(sets[::-1], out=sets[::-1])


def _set_numbers(sets: np.ndarray) -> np.ndarray:
    """Which of the disjoint sets (sets, trees, words) holds each row, as (trees, rows). It overwrites `sets`.

    The rows in the upper half of the sets have the number's highest bit. Folding that half onto the lower gives the
    same question for the next bit.
    """
    numbers = np.zeros((sets.shape[1], sets.shape[2] * 64), np.min_scalar_type(len(sets) - 1))
    for bit in reversed(range((len(sets) - 1).bit_length())):
        sets, upper = sets[: 2**bit], sets[2**bit :]
        sets[: len(upper)] |= upper
        numbers += numbers
        numbers += np.unpackbits(np.bitwise_or.reduce(upper).view(np.uint8), axis=1)
    return numbers
