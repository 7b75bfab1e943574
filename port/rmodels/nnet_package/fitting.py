"""Networks fitted to matrices, any number at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from port.rmodels.nnet_package.architecture import Architecture
from port.rmodels.nnet_package.losses import LOSSES
from port.rmodels.nnet_package.optimizer import Minimum, Report, Stopping, minimize
from port.rmodels.nnet_package.screening import Screen
from port.rmodels.nnet_package.stack import Criteria, Stack, stacked


@dataclass(frozen=True)
class Problem:
    """One network to fit."""

    architecture: Architecture
    x: np.ndarray  # (rows, inputs)
    y: np.ndarray  # (rows, outputs)
    case_weights: np.ndarray
    decay: np.ndarray  # one number, or one for each weight
    start: np.ndarray
    mask: np.ndarray | None  # True for the weights to train; None for all
    classes: list[int]  # for a factor, the positions of the levels that the outputs stand for


def fit_together(problems: Sequence[Problem], stopping: Stopping, report: Report | None = None) -> list[Minimum]:
    """Fit problems that share their architecture and mask. Each minimum's point is a whole `wts`."""
    architecture, mask = problems[0].architecture, problems[0].mask
    inputs = stacked([problem.x for problem in problems], ones_first=True)
    targets = stacked([problem.y for problem in problems])
    case_weights = np.zeros_like(inputs[:, 0])  # so the rows that fill out a short table count for nothing
    for row, problem in zip(case_weights, problems, strict=True):
        row[: len(problem.case_weights)] = problem.case_weights
    decay, starts = np.array([problem.decay for problem in problems]), np.array([problem.start for problem in problems])
    free = slice(None) if mask is None else np.flatnonzero(mask)
    criteria = Criteria(architecture, inputs, targets, case_weights, decay, starts, free)
    with np.errstate(all="ignore"):  # a trial step may overflow, and is then simply too long
        surely_above = Screen(criteria).surely_above if Screen.suits(criteria) else None
        minima = minimize(criteria, list(starts[:, free]), stopping, report, surely_above)
    fitted = starts.copy()
    fitted[:, free] = [minimum.point for minimum in minima]
    return [replace(minimum, point=wts) for minimum, wts in zip(minima, fitted, strict=True)]


def outputs_together(
    architecture: Architecture, wts: Sequence[np.ndarray], matrices: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Each network's outputs (rows, outputs) for its own matrix."""
    stack = Stack(architecture, stacked(matrices, ones_first=True))
    stack.wts[...] = wts
    with np.errstate(all="ignore"):
        outputs = LOSSES[architecture.fitting].outputs_from(stack.forward())
    return [outputs[:, network, : len(matrix)].T for network, matrix in enumerate(matrices)]
