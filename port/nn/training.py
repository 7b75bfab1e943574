"""The training loop: what it minimises, the record that it keeps, and when it stops early."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from port._base.arguments import number
from port._base.errors import listing, notify, whole_number
from port._base.progress import progress
from port.nn.activations import nnet_sigmoid, sigmoid, softmax
from port.nn.layers import Activation, Layer, Skip, Weighted, operations_of, trainable_of
from port.nn.losses import Crossentropy, Loss
from port.nn.operation import Array, Operation, Rng, run_backward, run_forward
from port.nn.optimizers import Optimizer, State

_CHUNK_NUMBERS = 2**17  # in the widest layer's output for a chunk of rows: it stays in the processor's cache

Augment = Callable[[Array, np.random.Generator], Array]

_EXPLODED = 10_000  # times both the first epoch's loss and that of always giving zero
_DIVERGED = (
    "Training diverged in epoch {}: its loss exploded. Scale the inputs and a numeric target (port.r.scale), "
    "or lower the learning rate. The model is back at its starting weights, or with early stopping at its best."
)
_STILL_IMPROVING = 0.005  # the relative fall in the loss, over the last tenth of the epochs, that earns a notice


def _accuracy(loss: Loss, outputs: Array, y: Array) -> Array:
    chosen = loss.classes(outputs).reshape(len(y), -1)
    # Targets are class numbers, or one-hot rows, or a 0 to 1 for each output.
    if y.ndim == 1:
        truth = y
    elif y.shape[1] > chosen.shape[1]:
        truth = y.argmax(axis=1)
    else:
        truth = y > 0.5
    return (chosen == truth.reshape(len(y), -1)).mean(axis=1)


METRICS: dict[str, Callable[[Loss, Array, Array], Array]] = {
    "accuracy": _accuracy,
    "mae": lambda loss, outputs, y: np.abs(outputs - y).mean(axis=1),
    "mse": lambda loss, outputs, y: np.square(outputs - y).mean(axis=1),
}


class Examples(NamedTuple):
    x: Array
    y: Array
    weights: Array | None

    def take(self, rows: Any) -> "Examples":
        def part_of(array: Array) -> Array:
            return array[rows] if isinstance(rows, slice) else array.take(rows, 0)  # take is the faster

        return Examples(part_of(self.x), part_of(self.y), None if self.weights is None else part_of(self.weights))


def chunks(count: int, layers: Sequence[Layer], shape: Sequence[int], multiple_of: int = 1) -> Iterator[slice]:
    """Slices of `count` rows, small enough that memory does not grow with the rows."""
    widest = max(int(np.prod(size)) for size in (shape, *(layer.output_shape for layer in layers)))
    size = max(_CHUNK_NUMBERS // widest // multiple_of, 1 if multiple_of > 1 else 16) * multiple_of
    return (slice(start, start + size) for start in range(0, count, size))


class Objective:
    def __init__(self, layers: Sequence[Layer], loss: Loss, metrics: Sequence[str] = ()) -> None:
        self.layers, self.metrics, self.trainable = layers, metrics, trainable_of(layers)
        self.operations, self.loss = _ending_in_logits(operations_of(layers), loss)
        if isinstance(loss, Crossentropy) and set(metrics) - {"accuracy"}:
            raise ValueError("The metrics mae and mse are for regression. With a cross-entropy, use accuracy.")
        self._ridged = [(layer, layer.kernel_regularizer.l2) for layer in self.trainable if layer.kernel_regularizer]
        learns = [isinstance(operation, Layer) and bool(trainable_of([operation])) for operation in self.operations]
        self._first = learns.index(True) if any(learns) else 0

    def pack(self) -> tuple[Array, Array]:
        """Move the trainable weights into one flat array, and give them gradients in another."""
        for layer in (inner for outer in self.layers for inner in outer.with_weights()):
            layer.gradients = []
        weights = np.concatenate([array.ravel() for layer in self.trainable for array in layer.weights])
        gradient, start = np.zeros_like(weights), 0
        for layer in self.trainable:
            for position, array in enumerate(layer.weights):
                part = slice(start, start + array.size)
                start = part.stop
                layer.weights[position] = weights[part].reshape(array.shape)
                layer.gradients.append(gradient[part].reshape(array.shape))
        return weights, gradient

    def differentiate(self, x: Array, y: Array, weights: Array | None, rng: Rng) -> tuple[Array, float]:
        """Fill the packed gradient for one batch. Returns its outputs as rows, and the penalty."""
        outputs, trail = run_forward(self.operations, x, rng)
        rows = outputs.reshape(len(x), -1)
        gradient = self.loss.gradient(rows, y)
        gradient *= 1 / len(x) if weights is None else weights[:, None] / len(x)
        run_backward(self.operations, trail, gradient.reshape(outputs.shape), False, self._first)
        for layer, strength in self._ridged:
            layer.gradients[0] += 2 * strength * layer.weights[0]
        return rows, self.penalty() if self._ridged else 0.0

    def penalty(self) -> float:
        return sum(strength * float(np.vdot(layer.weights[0], layer.weights[0])) for layer, strength in self._ridged)

    def totals(self, outputs: Array, examples: Examples) -> Array:
        """The sums, over some examples, of the weighted loss and of each metric."""
        losses = self.loss.values(outputs, examples.y)
        columns = [losses if examples.weights is None else losses * examples.weights]
        columns += [METRICS[name](self.loss, outputs, examples.y) for name in self.metrics]
        return np.array([column.sum(dtype=np.float64) for column in columns])

    def means(self, totals: Array, count: int, penalty: float) -> dict[str, float]:
        scores = dict(zip(("loss", *self.metrics), (totals / count).tolist(), strict=True))
        return scores | {"loss": scores["loss"] + penalty}

    def scores(self, examples: Examples) -> dict[str, float]:
        totals = np.zeros(1 + len(self.metrics))
        for rows in chunks(len(examples.x), self.layers, examples.x.shape[1:]):
            part = examples.take(rows)
            totals += self.totals(run_forward(self.operations, part.x, None)[0].reshape(len(part.x), -1), part)
        return self.means(totals, len(examples.x), self.penalty())


def _ending_in_logits(operations: list[Operation], loss: Loss) -> tuple[list[Operation], Loss]:
    if not isinstance(loss, Crossentropy):
        return operations, loss
    last, link = operations[-1], loss.links[0]
    if loss.from_logits and last in (sigmoid, nnet_sigmoid, softmax):
        raise ValueError(
            f"The network ends in {last}, so it gives probabilities. Drop from_logits=True, or end it in linear."
        )
    if last in loss.links:
        return operations[:-1], loss.on_logits()
    if not loss.from_logits and isinstance(last, Weighted | Skip | Activation):
        raise ValueError(f"The network ends in linear, so it gives logits. Pass from_logits=True, or end it in {link}.")
    return operations, loss


@dataclass
class History:
    """The scores of each epoch, as `Sequential.fit` returns them.

    Attributes
    ----------
    history : dict of lists
        "loss" and each metric, and the same with "val_" before them if there were validation rows.
    best_epoch : int or None
        Counted from 1, when early stopping was on.

    Examples
    --------
    >>> from port import nn
    >>> model = nn.Sequential([nn.Dense(1)], seed=0)
    >>> model.compile(nn.SGD(0.1), "mse")
    >>> len(model.fit([0, 1], [1, 3], epochs=3).history["loss"])
    3
    """

    history: dict[str, list[float]] = field(default_factory=dict)
    best_epoch: int | None = None

    @property
    def epoch(self) -> list[int]:
        return list(range(len(self.history.get("loss", ()))))

    def add(self, scores: dict[str, float]) -> None:
        for name, value in scores.items():
            self.history.setdefault(name, []).append(value)


@dataclass(frozen=True)
class EarlyStopping:
    """Stop training when a score no longer improves.

    Parameters
    ----------
    monitor : str, default "val_loss"
        A key of `History.history`.
    min_delta : float, default 0.0
        The smallest change that counts as an improvement.
    patience : int, default 10
        How many epochs to wait for one.
    restore_best_weights : bool, default True
        Whether to go back to the weights of the best epoch.

    Examples
    --------
    >>> from port import nn
    >>> model = nn.Sequential([nn.Dense(1)], seed=0)
    >>> model.compile(nn.SGD(0.1), "mse")
    >>> history = model.fit([0, 1], [1, 3], epochs=999, callbacks=[nn.EarlyStopping("loss", min_delta=0.01)])
    >>> len(history.epoch) < 999
    True
    """

    monitor: str = "val_loss"
    min_delta: float = 0.0
    patience: int = 10
    restore_best_weights: bool = True

    def __post_init__(self) -> None:
        number("min_delta", self.min_delta)
        whole_number("patience", self.patience, least=0)


class Watch:
    """One run's use of an `EarlyStopping`."""

    def __init__(self, rule: EarlyStopping, available: list[str]) -> None:
        if rule.monitor not in available:
            raise ValueError(
                f"EarlyStopping monitors {rule.monitor!r}, but this run has only {listing(available)}. "
                "Pass validation_data or validation_split, or monitor one of those."
            )
        self.rule, self._sign = rule, -1 if rule.monitor.endswith("accuracy") else 1
        self._best, self.best_epoch = np.inf, 0
        self.best_weights: np.ndarray | None = None

    def should_stop(self, epoch: int, scores: dict[str, float], weights: np.ndarray) -> bool:
        value = self._sign * scores[self.rule.monitor]
        if value < self._best - self.rule.min_delta:
            self._best, self.best_epoch = value, epoch
            self.best_weights = weights if self.rule.restore_best_weights else None
        return epoch - self.best_epoch >= max(self.rule.patience, 1)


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
