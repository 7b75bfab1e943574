"""The bases of `bs` and `ns`, from R's splines package, by the recurrence of Cox and de Boor."""

from collections.abc import Sequence

import numpy as np

CUBIC = 3


def b_splines(x: np.ndarray, knots: Sequence[float], ends: Sequence[float], degree: int, intercept: bool) -> np.ndarray:
    """R's `bs`, as (rows, columns). Beyond the ends, the outermost polynomials carry on."""
    basis = _basis(x, knots, ends, degree)
    return basis if intercept else basis[:, 1:]


def natural_splines(x: np.ndarray, knots: Sequence[float], ends: Sequence[float], intercept: bool) -> np.ndarray:
    """R's `ns`, as (rows, columns): the cubic splines that have no curvature at the ends, and go straight beyond."""
    at_ends, within = np.array(ends), np.clip(x, ends[0], ends[1])
    slopes = _basis(at_ends, knots, ends, CUBIC, derivative=1)[(x > ends[1]).astype(np.intp)]
    basis = _basis(within, knots, ends, CUBIC) + (x - within)[:, None] * slopes
    curvatures = _basis(at_ends, knots, ends, CUBIC, derivative=2)
    kept = slice(0 if intercept else 1, None)
    rotation = np.linalg.qr(curvatures[:, kept].T, mode="complete")[0]
    return basis[:, kept] @ rotation[:, len(ends) :]


def _basis(
    x: np.ndarray, inner: Sequence[float], ends: Sequence[float], degree: int, derivative: int = 0
) -> np.ndarray:
    """Every B-spline, or one of its derivatives. At each x only `degree + 1` of them are not zero."""
    knots = np.sort([*inner, *np.repeat(ends, degree + 1)])
    pieces = np.flatnonzero(np.diff(knots) > 0)
    piece = np.clip(np.searchsorted(knots, x, "right") - 1, pieces[0], pieces[-1])
    values = [np.ones(len(x))]
    for order in range(1, degree + 1):
        raised = [np.zeros(len(x)) for _ in range(order + 1)]
        for position, value in enumerate(values):
            low, high = knots[piece + position + 1 - order], knots[piece + position + 1]
            falling, rising = (-order, order) if order > degree - derivative else (high - x, x - low)
            share = value / (high - low)
            raised[position] += falling * share
            raised[position + 1] += rising * share
        values = raised
    basis = np.zeros((len(x), len(knots) - degree - 1))
    for position, value in enumerate(values):
        basis[np.arange(len(x)), piece - degree + position] = value
    basis[np.isnan(x)] = np.nan
    return basis
