"""How the weights move at each step: plain backpropagation, and resilient backpropagation (Riedmiller, 1994)."""

from dataclasses import dataclass

import numpy as np

FIRST_STEP_SIZE = 0.1


@dataclass
class Backprop:
    learningrate: float

    def step(self, weights: np.ndarray, gradient: np.ndarray) -> None:
        weights -= gradient * self.learningrate


class Rprop:
    """Each weight has a step size, which grows while its derivative keeps its sign and shrinks when the sign turns.

    With `backtracking`, which is rprop+, a turn also takes back the weight's last step.
    """

    def __init__(self, count: int, backtracking: bool, factors: tuple[float, float], limits: tuple[float, float]):
        self.backtracking = backtracking
        self.minus, self.plus = factors
        self.least, self.most = limits
        self.sizes = np.full(count, FIRST_STEP_SIZE)
        self.last_signs = np.zeros(count)

    def step(self, weights: np.ndarray, gradient: np.ndarray) -> None:
        sizes, signs = self.sizes, np.sign(gradient)
        agreement = signs * self.last_signs
        turned = agreement < 0
        np.putmask(sizes, agreement > 0, np.minimum(sizes * self.plus, self.most))
        shrunk = np.maximum(sizes * self.minus, self.least)
        if self.backtracking:
            weights -= signs * sizes  # where the sign has turned, this undoes the last step
            np.putmask(sizes, turned, shrunk)
            signs[turned] = 0
        else:
            np.putmask(sizes, turned, shrunk)
            weights -= signs * sizes
        self.last_signs = signs
