"""From a model's scores to its probabilities or numbers."""

import math
import sys
from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from port._base.errors import listing

EPSILON = sys.float_info.epsilon  # R keeps a fitted probability or rate at least this far from its bounds


def _logistic(eta: np.ndarray) -> np.ndarray:
    odds = np.select([eta < -30, eta > 30], [EPSILON, 1 / EPSILON], np.exp(eta))
    return odds / (1 + odds)


def _normal(eta: np.ndarray) -> np.ndarray:
    bound = -NormalDist().inv_cdf(EPSILON)
    return np.vectorize(math.erfc, otypes=[np.float64])(np.clip(eta, -bound, bound) / -math.sqrt(2)) / 2


def _probability(values: np.ndarray) -> np.ndarray:
    return np.clip(values, EPSILON, 1 - EPSILON)


INVERSE_LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda eta: eta,
    "logit": _logistic,
    "probit": _normal,
    "cauchit": lambda eta: _probability(np.arctan2(1, -eta) / np.pi),
    "cloglog": lambda eta: _probability(-np.expm1(-np.exp(eta))),
    "log": lambda eta: np.maximum(np.exp(eta), EPSILON),
    "sqrt": np.square,
    "inverse": lambda eta: 1 / eta,
    "1/mu^2": lambda eta: 1 / np.sqrt(eta),
}
BINOMIAL_FAMILIES = ("binomial", "quasibinomial")


def softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def outputs_of(scores: np.ndarray, link: str, has_classes: bool) -> np.ndarray:
    """A predictor's outputs for scores (rows, columns). Of two classes, a single score is that of the second."""
    with np.errstate(all="ignore"):
        if link == "softmax":
            return softmax(scores)
        mean = INVERSE_LINKS[link](scores[:, 0])
    return np.column_stack([1 - mean, mean]) if has_classes else mean


def checked_link(link: str) -> str:
    if link not in INVERSE_LINKS:
        raise ValueError(f"The link {link!r} is not supported. Those that are: {listing(INVERSE_LINKS)}.")
    return link
