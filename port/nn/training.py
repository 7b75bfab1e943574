"""The training loop."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from port._base.errors import notify
from port._base.progress import progress
from port.nn.callbacks import EarlyStopping, History, Watch
from port.nn.objective import Examples, Objective, chunks
from port.nn.operation import Array
from port.nn.optimizers import Optimizer, State

Augment = Callable[[Array, np.random.Generator], Array]

_EXPLODED = 10_000  # times both the first epoch's loss and that of always giving zero
_DIVERGED = (
    "Training diverged in epoch {}: its loss exploded. Scale the inputs and a numeric target (port.r.scale), "
    "or lower the learning rate. The model is back at its starting weights, or with early stopping at its best."
)
_STILL_IMPROVING = 0.005  # the relative fall in the loss, over the last tenth of the epochs, that earns a notice


@dataclass
class Trainer:
    objective: Objective
    optimizer: Optimizer
    state: State
    rng: np.random.Generator
    batch_size: int
    shuffle: bool = True
    augment: Augment | None = None

    def __post_init__(self) -> None:
        self.weights, self._gradient = self.objective.pack()

    def epoch(self, examples: Examples) -> dict[str, float]:
        """One pass over the examples. Its scores are those of each batch just before that batch's step."""
        objective, size, count = self.objective, self.batch_size, len(examples.x)
        order = self.rng.permutation(count) if self.shuffle else None
        totals, penalties = np.zeros(1 + len(objective.metrics)), 0.0
        # Rows are gathered and scored many batches at a time, which leaves little to do for each batch.
        for rows in chunks(count, objective.layers[-1:], examples.x.shape[1:], size):
            x, y, weights = part = examples.take(rows if order is None else order[rows])
            if self.augment:
                x = np.ascontiguousarray(self.augment(x.copy(), self.rng), x.dtype)
            outputs = []
            for start in range(0, len(x), size):
                batch = slice(start, start + size)
                batch_outputs, penalty = objective.differentiate(
                    x[batch], y[batch], None if weights is None else weights[batch], self.rng
                )
                self.optimizer.step(self.weights, self._gradient, self.state)
                outputs.append(batch_outputs)
                penalties += penalty * len(batch_outputs)
            totals += objective.totals(np.concatenate(outputs), part)
        return objective.means(totals, count, penalties / count)

    def validate(self, examples: Examples) -> dict[str, float]:
        """The scores that are recorded as val_loss and so on."""
        return self.objective.scores(examples)

    def run(
        self,
        train: Examples,
        validation: Examples | None,
        epochs: int,
        rule: EarlyStopping | None,
        history: History,
        verbose: int,
    ) -> bool:
        """Train, adding to `history`, and say whether `rule` stopped it early.

        However it ends, the weights are those of a finished epoch.
        """
        names = ["loss", *self.objective.metrics]
        watch = Watch(rule, names + [f"val_{name}" for name in names if validation]) if rule else None
        sound = start = self.weights.copy()
        ceiling = _EXPLODED * (1 + float(np.square(train.y, dtype=np.float64).mean()))
        try:
            with np.errstate(all="ignore"), progress(epochs, "Epochs", shown=verbose == 1) as advance:
                for epoch in range(1, epochs + 1):
                    scores = self.epoch(train)
                    ceiling = max(ceiling, _EXPLODED * scores["loss"]) if epoch == 1 else ceiling
                    if not (
                        scores["loss"] < ceiling
                        and np.isfinite(self.weights).all()
                        and np.isfinite(self.state.moments).all()
                    ):
                        sound, self.state.moments[:], self.state.steps = start, 0, 0
                        raise ValueError(_DIVERGED.format(epoch))
                    if validation:
                        scores |= {f"val_{name}": value for name, value in self.validate(validation).items()}
                    sound = self.weights.copy()
                    history.add(scores)
                    advance(1)
                    if verbose == 2:
                        print(
                            f"Epoch {epoch}/{epochs}",
                            *(f"{k}: {v:.4g}" for k, v in scores.items()),
                            sep=" - ",
                            file=sys.stderr,
                        )
                    if watch and watch.should_stop(epoch, scores, sound):
                        return True
        finally:
            self.weights[:] = sound if watch is None or watch.best_weights is None else watch.best_weights
            history.best_epoch = watch.best_epoch if watch else None
        return False


def notify_if_improving(history: History) -> None:
    name = "val_loss" if "val_loss" in history.history else "loss"
    losses = history.history[name]
    recent = max(len(losses) // 10, 1)
    if len(losses) > recent and min(losses[-recent:]) < (1 - _STILL_IMPROVING) * min(losses[:-recent]):
        notify(
            f"Training stopped at its limit of {len(losses):,} epochs while {name} was still falling. "
            "The model is usable, and more epochs may improve it."
        )
