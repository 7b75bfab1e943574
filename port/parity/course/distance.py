"""How far apart two results are."""

import numpy as np

from port.parity.course.terms import PARAMS, Drift, Run


def aligned(values: np.ndarray, like: np.ndarray) -> np.ndarray | None:
    """`values` in the shape of `like`, if it differs only by axes of length one, or is one number for every cell."""
    if values.shape == like.shape:
        return values
    if values.size and (values.ndim == 0 or np.squeeze(values).shape == np.squeeze(like).shape):
        return np.broadcast_to(values, like.shape) if values.ndim == 0 else values.reshape(like.shape)
    return None


def gaps(r: np.ndarray, python: np.ndarray, *, relative: bool = False) -> np.ndarray:
    """The difference in each of R's cells: zero between two NaNs, and infinite where the two cannot be compared."""
    other = aligned(python, r)
    if other is None:
        return np.full(max(r.size, 1), np.inf)
    with np.errstate(all="ignore"):
        difference = np.abs(r - other) / np.abs(r) if relative else np.abs(r - other)
    undefined = np.isnan(difference)
    if undefined.any():
        same = (r == other) | (np.isnan(r) & np.isnan(other))
        difference = np.where(undefined, np.where(same, 0.0, np.inf), difference)
    return np.asarray(difference)


def drift(r: Run, other: Run) -> Drift:
    assert r.predictions is not None and other.predictions is not None
    return Drift(
        gaps(r.costs, other.costs, relative=True),
        max(float(gaps(r.params[key], other.params[key]).max()) for key in PARAMS),
        float(gaps(r.predictions, other.predictions).max()),
    )


def widest(first: Drift | None, second: Drift) -> Drift:
    """The larger of two drifts, with the costs' as the largest so far at each iteration."""
    first = first or second
    costs = np.maximum.accumulate(np.maximum(first.costs, second.costs))
    return Drift(costs, max(first.weights, second.weights), max(first.predictions, second.predictions))


def differing_bits(r: Run, other: Run) -> int:
    """The bits that differ in all costs, weights and predictions. Every NaN counts as the same number."""
    total = 0
    for ours, theirs in zip(
        *([run.costs, run.predictions, *map(run.params.get, PARAMS)] for run in (r, other)), strict=True
    ):
        assert ours is not None and theirs is not None
        if (theirs := aligned(theirs, ours)) is None:
            total += 64 * ours.size
            continue
        first, second = (np.where(np.isnan(values), np.nan, values).ravel().view(np.uint8) for values in (ours, theirs))
        total += int(np.unpackbits(first ^ second).sum())
    return total
