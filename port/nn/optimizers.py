"""Optimizers. Each works on all of a network's weights at once, as one flat array, in place."""

import math
from dataclasses import dataclass

import numpy as np

from port._base.arguments import number, one_of
from port.nn.operation import Array

# A dead unit's moments decay into the subnormal range, where arithmetic is many times slower. So they are cleared.
_CLEAR_EVERY = 256
_NEGLIGIBLE = 1e-24


@dataclass
class State:
    """What an optimizer remembers of a network. The model holds it, so one optimizer can serve several."""

    moments: Array  # (2, weights)
    steps: int = 0

    def count_step(self) -> None:
        self.steps += 1
        if self.steps % _CLEAR_EVERY == 0:
            self.moments[np.abs(self.moments) < _NEGLIGIBLE] = 0


@dataclass
class Optimizer:
    learning_rate: float

    def __post_init__(self) -> None:
        self.learning_rate = number("learning_rate", self.learning_rate)

    def step(self, weights: Array, gradient: Array, state: State) -> None:
        """Move `weights`. It uses `gradient` as scratch space."""
        raise NotImplementedError


@dataclass
class SGD(Optimizer):
    """Gradient descent: for each example, by mini-batch or on all the rows, as `fit`'s `batch_size` has it.

    Parameters
    ----------
    learning_rate : float, default 0.01
    momentum : float, default 0.0
        The share of the last step that carries on into the next.

    Examples
    --------
    >>> from port import nn
    >>> nn.Sequential([nn.Dense(1)]).compile(nn.SGD(0.1, momentum=0.9), "mse")
    """

    learning_rate: float = 0.01
    momentum: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.momentum = number("momentum", self.momentum, below=1)

    def step(self, weights: Array, gradient: Array, state: State) -> None:
        gradient *= self.learning_rate
        if self.momentum:
            state.count_step()
            velocity = state.moments[0]
            velocity *= self.momentum
            gradient = np.add(velocity, gradient, velocity)
        weights -= gradient


@dataclass
class Adam(Optimizer):
    """The Adam optimizer, with Keras' defaults and its place for epsilon.

    Parameters
    ----------
    learning_rate : float, default 0.001
    beta_1, beta_2 : float, default 0.9 and 0.999
        The decay rates of the running means of the gradient and of its square.
    epsilon : float, default 1e-7
        Keeps the step's divisor above zero.

    Examples
    --------
    >>> from port import nn
    >>> nn.Sequential([nn.Dense(1)]).compile(nn.Adam(0.01), "mse")
    """

    learning_rate: float = 0.001
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-7

    def __post_init__(self) -> None:
        super().__post_init__()
        self.beta_1, self.beta_2 = number("beta_1", self.beta_1, below=1), number("beta_2", self.beta_2, below=1)
        self.epsilon = number("epsilon", self.epsilon, least=1e-30)

    def step(self, weights: Array, gradient: Array, state: State) -> None:
        # The moments are kept without their factors 1 - beta, which saves two passes; the scalars make up for it.
        state.count_step()
        first, second, root = state.moments[0], state.moments[1], math.sqrt(1 - self.beta_2)
        correction = math.sqrt(1 - self.beta_2**state.steps) / (1 - self.beta_1**state.steps)
        first *= self.beta_1
        first += gradient
        gradient *= gradient
        second *= self.beta_2
        second += gradient
        np.sqrt(second, gradient)
        gradient += self.epsilon / root
        np.divide(first, gradient, gradient)
        gradient *= self.learning_rate * correction * (1 - self.beta_1) / root
        weights -= gradient


def optimizer_of(choice: Optimizer | str) -> Optimizer:
    return choice if isinstance(choice, Optimizer) else one_of("optimizer", choice, {"sgd": SGD(), "adam": Adam()})
