"""From the arguments of `nnet` or `multinom` and some rows to the problem that R solves for them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from port._base.arguments import number
from port._base.errors import whole_number
from port.r.random import Random
from port.rmodels.nnet_package.model import Architecture, with_intercept
from port.rmodels.nnet_package.stack import Problem

MAX_WEIGHTS = 10_000_000


class Rows(NamedTuple):
    x: np.ndarray
    y: np.ndarray  # a factor's codes, numbers (rows,), or several numbers (rows, columns)
    levels: int  # how many the factor has, used or not; 0 for numbers
    weights: np.ndarray


@dataclass(frozen=True)
class NnetRecipe:
    size: int
    decay: Any = 0.0
    linout: bool = False
    entropy: bool = False
    softmax: bool = False
    skip: bool = False
    rang: float = 0.7
    wts: Any = None
    mask: Any = None

    def inputs(self, x: np.ndarray) -> np.ndarray:
        return x

    def problem(self, rows: Rows, random: Random) -> Problem:
        if rows.levels == 2:
            if self.linout or self.softmax:
                raise ValueError("A factor with two levels gets one logistic output. Leave out linout and softmax.")
            fitting, classes, targets = "entropy", [0, 1], _indicators(rows.y, [1])
        elif rows.levels:
            classes = _classes_with_rows(rows.y)
            fitting, targets = "softmax", _indicators(rows.y, classes)
        else:
            classes, targets = [], rows.y.reshape(len(rows.y), -1)
            fitting = self._fitting_for(targets)
        size = whole_number("size", self.size, least=0)
        if not size and not self.skip:
            raise ValueError("size is 0, so nothing joins the inputs to the outputs. Raise size, or pass skip=True.")
        architecture = Architecture(rows.x.shape[1], size, targets.shape[1], bool(self.skip), fitting)
        count = _weight_count(architecture)
        if self.wts is None:
            limit = number("rang", self.rang)
            start = random.runif(count, -limit, limit)
        else:
            start = _for_each_weight("wts", self.wts, count)
        mask = None if self.mask is None else _for_each_weight("mask", self.mask, count) != 0
        if mask is not None and not mask.any():
            raise ValueError("mask is False for every weight. Make it True for those to train.")
        return Problem(architecture, rows.x, targets, rows.weights, _decay(self.decay, count), start, mask, classes)

    def _fitting_for(self, targets: np.ndarray) -> str:
        if self.linout and self.entropy:
            raise ValueError("An entropy fit needs logistic outputs. Leave out either linout or entropy.")
        if self.softmax:
            if targets.shape[1] < 2 or targets.min() < 0:
                raise ValueError("softmax needs a column of counts for each of two or more classes, or a factor.")
            return "softmax"
        if self.entropy:
            if targets.min() < 0 or targets.max() > 1:
                raise ValueError(
                    f"The response runs from {targets.min():g} to {targets.max():g}, but an entropy fit needs values "
                    "from 0 to 1. Recode it, or make it a factor with r.to_factor."
                )
            return "entropy"
        return "linear" if self.linout else "logistic"


@dataclass(frozen=True)
class MultinomRecipe:
    decay: Any = 0.0
    wts: Any = None
    adds_intercept: bool = False  # a formula's matrix has its own, unless the formula takes it out

    def inputs(self, x: np.ndarray) -> np.ndarray:
        return with_intercept(x) if self.adds_intercept else x

    def problem(self, rows: Rows, random: Random) -> Problem:
        """Nothing is drawn from `random`."""
        x, weights = self.inputs(rows.x), rows.weights
        if rows.levels:
            classes = _classes_with_rows(rows.y)
            targets = _indicators(rows.y, classes if len(classes) > 2 else classes[1:])
        else:
            totals = rows.y.sum(axis=1)
            if rows.y.min() < 0 or not totals.all():
                raise ValueError("The response's columns are counts: none may be negative, and each row needs one.")
            classes, targets, weights = list(range(rows.y.shape[1])), rows.y / totals[:, None], weights * totals
        outputs = targets.shape[1]
        architecture = Architecture(x.shape[1], 0, outputs, True, "softmax" if outputs > 1 else "entropy")
        count = _weight_count(architecture)
        mask = np.ones((outputs, architecture.output_sources), bool)
        mask[:, 0] = False
        if outputs > 1:
            mask[0] = False
        start = np.zeros(count) if self.wts is None else _for_each_weight("wts", self.wts, count)
        return Problem(architecture, x, targets, weights, _decay(self.decay, count), start, mask.ravel(), classes)


Recipe = NnetRecipe | MultinomRecipe


def _classes_with_rows(codes: np.ndarray) -> list[int]:
    classes = np.bincount(codes).nonzero()[0].tolist()
    if len(classes) < 2:
        raise ValueError("Every row has the same class. Pass rows of at least two.")
    return classes


def _indicators(codes: np.ndarray, classes: list[int]) -> np.ndarray:
    return (codes == np.array(classes)[:, None]).T.astype(np.float64)


def _weight_count(architecture: Architecture) -> int:
    if not architecture.inputs:
        raise ValueError("The network would have no inputs. Name at least one predictor.")
    if architecture.weight_count > MAX_WEIGHTS:
        raise ValueError(
            f"The network would have {architecture.weight_count:,} weights, and the limit is {MAX_WEIGHTS:,}. "
            "Use a smaller size or fewer inputs."
        )
    return architecture.weight_count


def _decay(decay: Any, count: int) -> np.ndarray:
    if np.ndim(decay) == 0:
        return np.array([number("decay", decay)])
    decays = _for_each_weight("decay", decay, count)
    number("decay", decays.min().item())
    return decays


def _for_each_weight(name: str, values: Any, count: int) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != (count,) or array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise ValueError(f"{name} needs a flat list of {count:,} finite values, one for each weight of this network.")
    return array.astype(np.float64)
