"""`sample` with `prob`: from uniform numbers to positions. `shares` are weights that add up to 1."""

import numpy as np

# With replacement, R changes to Walker's method when more than this many items are reasonably likely (see ?sample).
_ALIAS_ABOVE = 200
_REASONABLY_LIKELY = 0.1  # of an equal share


def takes_aliases(shares: np.ndarray) -> bool:
    return bool(np.count_nonzero(len(shares) * shares > _REASONABLY_LIKELY) > _ALIAS_ABOVE)


def with_replacement(shares: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Invert the cumulative weights, largest weight first."""
    order = _largest_first(shares)
    return order[np.searchsorted(np.cumsum(shares[order])[:-1], uniform)]


def without_replacement(shares: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Each draw inverts the cumulative weights of the items that are left."""
    order = _largest_first(shares)
    shares, share_left = shares[order], 1.0
    drawn = np.empty(len(uniform), np.int64)
    for step, number in enumerate(uniform.tolist()):
        rank = np.searchsorted(np.cumsum(shares)[:-1], share_left * number)
        drawn[step] = order[rank]
        share_left -= shares[rank]
        shares, order = np.delete(shares, rank), np.delete(order, rank)
    return drawn


def _largest_first(shares: np.ndarray) -> np.ndarray:
    """The items in descending order. Ties stand as a heapsort on a min-heap leaves them, which is not stable."""
    order = np.argsort(-shares)
    if np.diff(shares[order]).all():
        return order
    keys, heap = shares.tolist(), list(range(len(shares)))

    def sift_down(parent: int, end: int) -> None:
        item = heap[parent]
        while (child := 2 * parent + 1) < end:
            if child + 1 < end and keys[heap[child + 1]] < keys[heap[child]]:
                child += 1
            if keys[item] <= keys[heap[child]]:
                break
            heap[parent], parent = heap[child], child
        heap[parent] = item

    for parent in reversed(range(len(heap) // 2)):
        sift_down(parent, len(heap))
    for end in reversed(range(1, len(heap))):
        heap[0], heap[end] = heap[end], heap[0]
        sift_down(0, end)
    return np.array(heap)


def by_alias(shares: np.ndarray, slots: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Walker's alias method (Ripley, Stochastic Simulation, 1987).

    Each item has a slot of equal width. One that is too light for its slot gives the rest to a heavy one, its alias.
    A draw is a slot, and a place from 0 to 1 within it.
    """
    count = len(shares)
    filled = (shares * count).tolist()
    light = [item for item in range(count) if filled[item] < 1]
    heavy = [item for item in range(count) if filled[item] >= 1]
    alias = np.arange(count)
    for item in light:  # which grows, as heavy items become light
        if not heavy:
            break
        donor = alias[item] = heavy[-1]
        filled[donor] += filled[item] - 1
        if filled[donor] < 1:
            light.append(heavy.pop())
    return np.where(places < np.array(filled)[slots], slots, alias[slots])
