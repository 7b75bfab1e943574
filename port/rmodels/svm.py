"""A fit of e1071's `svm`. Its method is in Chang and Lin, "LIBSVM: A Library for Support Vector Machines"."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from port._base.errors import counted, listing
from port.r.formatting import make_names
from port.r.rds import RObject
from port.rmodels.shared.blas_threads import one_blas_thread
from port.rmodels.shared.fit import Response, RFit
from port.rmodels.shared.inputs import RInputs
from port.rmodels.shared.matrix_inputs import plain_inputs
from port.rmodels.shared.self_check import check_fitted_values
from port.rmodels.shared.stored import MOST_ROWS
from port.tabular.model import Predictor, TableModel

_KERNELS = ("linear", "polynomial", "radial", "sigmoid")
_ONE_CLASS = 2  # among the values of `type`: lower ones classify, and higher ones are regressions
_KERNEL_CELLS = 2**16  # that are computed at once, so that they stay in the processor's cache
_LEAST_PROBABILITY = 1e-7  # of one class against another


@dataclass(frozen=True, eq=False)
class SupportVectors(Predictor):
    """A machine for each pair of classes, or one for a regression.

    Without `probability = TRUE`, its outputs for classes are their shares of the machines' votes.
    """

    centre: np.ndarray  # this and the next scale the inputs
    spread: np.ndarray
    kernel: str
    gamma: float
    coef0: float
    degree: int
    vectors: np.ndarray  # (vectors, inputs)
    weights: np.ndarray  # (vectors, machines)
    rho: np.ndarray  # (machines,)
    classes: list[int]  # in the machines' order, the position of each among the model's classes
    sigmoids: np.ndarray | None  # (2, machines): the slope and the intercept that give a machine's probability
    response_scale: tuple[float, float]  # a regression's centre and spread

    def predict(self, x: np.ndarray) -> np.ndarray:
        decisions = self.decisions((x - self.centre) / self.spread)
        if not self.classes:
            return decisions[:, 0] * self.response_scale[1] + self.response_scale[0]
        if self.sigmoids is None:
            outputs = self._pairwise(decisions > 0).sum(axis=2) / len(self.rho)
        else:
            outputs = _coupled(self._pairwise(self._chances(decisions)))
        return outputs[:, np.argsort(self.classes)]

    def choose(self, x: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """By the votes, as R's `predict` does by default. A tie goes to the class that came first in training."""
        votes = probabilities[:, self.classes]
        if self.sigmoids is not None and len(self.classes) == 2 and self.sigmoids[0, 0] < 0:
            # The probability rises with the decision value, so the kernel need not be computed again.
            votes = self._pairwise(votes[:, :1] > self._chances(np.zeros(1))).sum(axis=2)
        elif self.sigmoids is not None:
            votes = self._pairwise(self.decisions((x - self.centre) / self.spread) > 0).sum(axis=2)
        return np.array(self.classes)[votes.argmax(axis=1)]

    def decisions(self, scaled: np.ndarray) -> np.ndarray:
        """R's `decision.values`, as (rows, machines)."""
        with np.errstate(all="ignore"), one_blas_thread():  # the blocks are too small to share
            if self.kernel == "linear":
                return scaled @ (self.vectors.T @ self.weights) - self.rho
            rows, vectors = self._factors(scaled)
            blocks = np.array_split(rows, len(rows) * len(self.vectors) // _KERNEL_CELLS + 1)
            return np.vstack([self._kernel(block @ vectors) @ self.weights for block in blocks]) - self.rho

    def _chances(self, decisions: np.ndarray) -> np.ndarray:
        """Each machine's probability of its first class."""
        assert self.sigmoids is not None
        with np.errstate(over="ignore"):
            chances = 1 / (1 + np.exp(decisions * self.sigmoids[0] + self.sigmoids[1]))
        return chances.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)

    def _factors(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Two matrices whose product is what `_kernel` takes: gamma u'v + coef0, or else -gamma |u - v|^2."""
        ones, vectors = np.ones(len(self.vectors)), self.vectors
        if self.kernel != "radial":
            return np.column_stack([x, np.ones(len(x))]), np.vstack([self.gamma * vectors.T, self.coef0 * ones])
        middle = vectors.mean(axis=0)  # about which the squares lose the fewest digits
        x, vectors = x - middle, vectors - middle
        rows = np.column_stack([x, np.square(x).sum(axis=1), np.ones(len(x))])
        return rows, self.gamma * np.vstack([2 * vectors.T, -ones, -np.square(vectors).sum(axis=1)])

    def _kernel(self, products: np.ndarray) -> np.ndarray:
        if self.kernel == "polynomial":
            return np.prod(np.broadcast_to(products, (self.degree, *products.shape)), axis=0)
        return np.exp(products, out=products) if self.kernel == "radial" else np.tanh(products)

    def _pairwise(self, wins: np.ndarray) -> np.ndarray:
        """From each machine's answer for its first class, that of each class against each other: (rows, k, k)."""
        table = np.zeros((len(wins), len(self.classes), len(self.classes)))
        first, second = np.triu_indices(len(self.classes), 1)
        table[:, first, second], table[:, second, first] = wins, 1.0 - wins
        return table

    def describe(self, model: TableModel) -> str:
        lines = [
            f"A support vector machine from R ({self.kernel} kernel): {model.target}.",
            f"It has {counted(len(self.vectors), 'support vector')}.",
            f"Inputs: {listing(model.encoder.columns)}.",
        ]
        if self.classes and self.sigmoids is None:
            lines.append("It was fitted without probability = TRUE, so its probabilities are shares of votes.")
        return "\n".join(lines)


def _coupled(pairwise: np.ndarray) -> np.ndarray:
    """The classes' probabilities from those of each pair, by the second method of Wu, Lin and Weng (2004).

    Each row stops at LIBSVM's own loose tolerance, so that it gets R's numbers and not the exact solution.
    """
    rows, k, _ = pairwise.shape
    if k == 2:
        return pairwise.sum(axis=2)
    q = -pairwise * pairwise.swapaxes(1, 2)
    q[:, range(k), range(k)] = np.square(pairwise).sum(axis=1)
    result, unfinished = np.full((rows, k), 1 / k), np.arange(rows)
    for _ in range(max(100, k)):
        p = result[unfinished]
        qp = np.einsum("rij,rj->ri", q, p)
        goes_on = np.abs(qp - np.sum(p * qp, axis=1, keepdims=True)).max(axis=1) >= 0.005 / k
        unfinished, p, q = unfinished[goes_on], p[goes_on], q[goes_on]
        if not len(unfinished):
            break
        for t in range(k):
            qp = np.einsum("rij,rj->ri", q, p)
            p[:, t] += (np.sum(p * qp, axis=1) - qp[:, t]) / q[:, t, t]
            p /= p.sum(axis=1, keepdims=True)
        result[unfinished] = p
    return result


def parts(fit: RObject) -> RFit:
    if fit["type"].item() == _ONE_CLASS:
        raise ValueError("An svm of type one-classification is not supported. Classification and regression are.")
    if fit["sparse"].item():
        raise ValueError("An svm of a sparse matrix is not supported. Fit it on as.matrix(x).")
    vectors, has_classes = fit["SV"].numbers(), fit["type"].item() < _ONE_CLASS
    centre, spread = np.zeros(vectors.shape[1]), np.ones(vectors.shape[1])
    if len(fit["x.scale"]):
        is_scaled = fit["scaled"].numbers() == 1
        centre[is_scaled], spread[is_scaled] = (part.numbers() for part in fit["x.scale"])
    codes = fit["labels"].integers() - 1 if has_classes else np.empty(0, int)
    predictor = SupportVectors(
        centre=centre,
        spread=spread,
        kernel=_KERNELS[int(fit["kernel"].item())],
        gamma=fit["gamma"].item(),
        coef0=fit["coef0"].item(),
        degree=int(fit["degree"].item()),
        vectors=vectors,
        weights=_weights(fit) if has_classes else fit["coefs"].numbers().reshape(-1, 1),
        rho=fit["rho"].numbers(),
        classes=np.argsort(np.argsort(codes)).tolist(),
        sigmoids=np.array([fit["probA"].numbers(), fit["probB"].numbers()])
        if len(fit["probB"]) and has_classes
        else None,
        response_scale=(fit["y.scale"][0].item(), fit["y.scale"][1].item()) if len(fit["y.scale"]) else (0.0, 1.0),
    )
    if len(fit["decision.values"]):  # of the training rows, among which are the support vectors
        expected = fit["decision.values"].numbers().reshape(-1, len(predictor.rho))
        check_fitted_values(predictor.decisions(vectors[:MOST_ROWS]), expected[fit["index"].integers()[:MOST_ROWS] - 1])

    classes, names = [fit["levels"].strings()[code] for code in sorted(codes)], fit["SV"].dimnames[1]
    if "terms" not in fit:
        return RFit("svm", plain_inputs(names, vectors.shape[1]), predictor, Response("", classes))
    inputs = RInputs.from_fit(fit["terms"], fit["xlevels"], form="design")
    if names and names not in (inputs.headings, make_names(inputs.headings)):
        raise ValueError(
            f"The fit has the columns {listing(names)}, but its formula gives {listing(inputs.headings)}. It does not "
            "hold its contrasts, so fit it with R's default ones."
        )
    return RFit("svm", inputs, predictor, Response.from_terms(fit["terms"], classes))


def _weights(fit: RObject) -> np.ndarray:
    """A vector's row of `coefs` has its weight against each of the other classes, in order."""
    coefs, counts = fit["coefs"].numbers(), fit["nSV"].integers()
    owner = np.repeat(np.arange(len(counts)), counts)
    return np.column_stack(
        [
            np.select([owner == first, owner == second], [coefs[:, second - 1], coefs[:, first]])
            for first, second in combinations(range(len(counts)), 2)
        ]
    )
