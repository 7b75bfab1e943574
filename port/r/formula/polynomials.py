"""Orthogonal polynomials by their three-term recurrence (Kennedy and Gentle, 1980), in the terms of R's `poly`."""

import numpy as np


def learn_recurrence(x: np.ndarray, degree: int) -> tuple[list[float], list[float]]:
    """`alpha` and `norm2` of the polynomials that are orthogonal over `x`."""
    mean = float(x.mean())
    centred = x - mean
    alpha, norm2 = [], [1.0, float(len(x))]
    previous, current = np.zeros(len(x)), np.ones(len(x))
    for _ in range(degree):
        shift = float(np.sum(centred * current**2)) / norm2[-1]
        previous, current = current, (centred - shift) * current - norm2[-1] / norm2[-2] * previous
        alpha.append(mean + shift)
        norm2.append(float(np.sum(current**2)))
    return alpha, norm2


def orthogonal_polynomials(x: np.ndarray, alpha: list[float], norm2: list[float]) -> np.ndarray:
    """The polynomials of degree 1 and up at `x`, as (rows, degree)."""
    columns = [np.zeros(len(x)), np.ones(len(x))]
    for degree, shift in enumerate(alpha):
        columns.append((x - shift) * columns[-1] - norm2[degree + 1] / norm2[degree] * columns[-2])
    return np.column_stack(columns[2:]) / np.sqrt(norm2[2:])
