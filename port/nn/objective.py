"""What training minimises: the loss of a network's outputs, plus its ridge penalties."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from port.nn.activations import nnet_sigmoid, sigmoid, softmax
from port.nn.layers import Activation, Layer, Skip, Weighted, operations_of, trainable_of
from port.nn.losses import Crossentropy, Loss
from port.nn.operation import Array, Operation, Rng, run_backward, run_forward

_CHUNK_NUMBERS = 2**17  # in the widest layer's output for a chunk of rows: it stays in the processor's cache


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
