"""A training run's losses, epoch by epoch."""

from typing import Any

from port.files import StrPath
from port.nn.callbacks import History
from port.report.document import Plot
from port.report.figures import GREY, save


def plot_history(history: History, path: StrPath) -> None:
    """Draw the training loss, and the validation loss and the best epoch where there are any."""

    def draw(axes: Any) -> None:
        for key, name in (("loss", "training"), ("val_loss", "validation")):
            if losses := history.history.get(key):
                axes.plot(range(1, len(losses) + 1), losses, label=name)
        if history.best_epoch:
            axes.axvline(history.best_epoch, color=GREY, ls=":", label="best epoch")
        axes.set(xlabel="epoch", ylabel="loss")
        axes.legend()

    save(Plot("Loss by epoch", draw, (6, 3.8)), path)
