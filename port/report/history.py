"""A training run's losses, epoch by epoch."""

from typing import Any

from port._base.files import StrPath
from port.nn.callbacks import History
from port.report.document import Plot
from port.report.figures import GREY, save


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
