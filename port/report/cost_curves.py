"""Costs as training goes on: the course's curve beside its corrected ones, and a network's losses by epoch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from port._base.course_settings import HIDDEN_NEURONS, ITERS, LEARNING_RATE, SEED
from port._base.files import StrPath
from port.course import train_nn
from port.nn.training import History
from port.r.random import Seed, seed_number
from port.report.document import GREY, Plot, check_picture, save, thinned

Corrections = tuple[bool, bool]  # of the derivative, and of the bias

_VARIANTS: dict[str, Corrections] = {
    "as written": (False, False),
    "corrected bias": (False, True),
    "corrected derivative": (True, False),
    "both corrected": (True, True),
}


def plot_corrections(
    x: Any,
    y: Any,
    path: StrPath,
    *,
    iters: int = ITERS,
    hidden_neurons: int = HIDDEN_NEURONS,
    learning_rate: float = LEARNING_RATE,
    seed: Seed = SEED,
) -> None:
    """Train the course's network with and without each correction, and draw the four cost curves.

    Parameters
    ----------
    x : array of shape (features, examples)
    y : array of shape (outputs, examples)
    path : str or Path
        A .png, .svg or .pdf file to write.
    iters, hidden_neurons, learning_rate, seed : default 10000, 10, 0.9 and 42
        As for `port.train_nn`.

    Examples
    --------
    >>> import port
    >>> port.report.plot_corrections(*port.default_inputs(), "costs.svg", iters=50)
    """
    settings = {"iters": iters, "hidden_neurons": hidden_neurons, "learning_rate": learning_rate}
    plot_variants(x, y, path, settings | {"seed": seed_number(seed)}, {})


def plot_variants(
    x: Any, y: Any, path: StrPath, settings: Mapping[str, Any], trained: Mapping[Corrections, np.ndarray]
) -> None:
    """`settings` are those of `train_nn`, and `trained` has the costs of any variants that need no training."""
    check_picture(path)

    def costs_with(derivative: bool, bias: bool) -> np.ndarray:
        if (derivative, bias) in trained:
            return trained[derivative, bias]
        model = train_nn(x, y, **settings, corrected_derivative=derivative, corrected_bias=bias, verbose=False)
        return model["cost_hist"]

    curves = {name: costs_with(*corrections) for name, corrections in _VARIANTS.items()}
    title = f"The course's network, seed {settings['seed']}"

    def draw(axes: Any) -> None:
        for name, costs in curves.items():
            shown = thinned(len(costs), 2000)
            axes.plot(shown + 1, costs[shown], label=name)
        axes.set(xlabel="iteration", ylabel="cost on the training rows", title=title)
        axes.legend()

    save(Plot("Cost curves", draw, (7, 4.2)), path)


def plot_history(history: History, path: StrPath) -> None:
    """Draw a network's training and validation loss, epoch by epoch.

    Parameters
    ----------
    history : port.nn.History
        What `Sequential.fit` returned.
    path : str or Path
        A .png, .svg or .pdf file to write.

    Examples
    --------
    >>> from port import nn, report
    >>> model = nn.Sequential([nn.Dense(1)], seed=0)
    >>> model.compile(loss="mse")
    >>> report.plot_history(model.fit([0, 1], [1, 3], epochs=5), "losses.svg")
    """

    def draw(axes: Any) -> None:
        for key, name in (("loss", "training"), ("val_loss", "validation")):
            if losses := history.history.get(key):
                axes.plot(range(1, len(losses) + 1), losses, label=name)
        if history.best_epoch:
            axes.axvline(history.best_epoch, color=GREY, ls=":", label="best epoch")
        axes.set(xlabel="epoch", ylabel="loss")
        axes.legend()

    save(Plot("Loss by epoch", draw, (6, 3.8)), path)
