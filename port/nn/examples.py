"""A user's arrays, weights and validation options, as the examples that training takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from port.errors import listing
from port.nn.arguments import finite_array, number
from port.nn.losses import Crossentropy, Loss
from port.nn.objective import Examples
from port.nn.operation import Array, Shape


def as_rows(name: str, x: Any) -> Any:
    """Something that can be sliced by rows, without a copy of a large array. A flat list is one input."""
    if not hasattr(x, "shape"):
        x = finite_array(name, x, np.float64)
    if hasattr(x, "toarray"):
        raise ValueError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    if len(x.shape) == 0:
        raise ValueError(f"{name} is a single value. Pass an array with a row for each example.")
    return np.asarray(x)[:, None] if len(x.shape) == 1 else x


def require_same_rows(x: Any, y: Any) -> None:
    if np.ndim(y) == 0 or x.shape[0] != len(y) or len(y) == 0:
        raise ValueError(
            f"x has {x.shape[0]:,} rows and y has shape {np.shape(y)}. Pass one row of each for every example; "
            "port.nn takes examples in rows, unlike the course's functions."
        )


def examples_of(x: Array, y: Any, sample_weight: Any, loss: Loss, output_shape: Shape) -> Examples:
    weights = None if sample_weight is None else sample_weights(sample_weight, len(x), x.dtype)
    return Examples(x, loss.targets(y, output_shape, x.dtype), weights)


def sample_weights(given: Any, rows: int, dtype: Any) -> Array:
    weights = finite_array("sample_weight", np.asarray(given), dtype)
    if weights.shape != (rows,) or weights.min() < 0 or not weights.any():
        raise ValueError(
            f"sample_weight must hold {rows:,} weights, one for each row: none negative, and not all zero."
        )
    return weights


def with_class_weights(examples: Examples, class_weight: Mapping[Any, float] | str) -> Examples:
    """Multiply each example's weight by its class's. With "balanced", every class weighs the same in all."""
    if examples.y.size != len(examples.y) or (examples.y % 1).any():
        raise ValueError("class_weight needs one class number for each example. Use sample_weight for other targets.")
    weights = class_weights(examples.y.ravel().astype(int), class_weight).astype(examples.x.dtype)
    return examples._replace(weights=weights if examples.weights is None else weights * examples.weights)


def class_weights(codes: Array, class_weight: Mapping[Any, float] | str) -> Array:
    """The weight of each example, from its class number."""
    classes, inverse, counts = np.unique(codes, return_inverse=True, return_counts=True)
    if isinstance(class_weight, str) and class_weight == "balanced":
        return (len(codes) / len(classes) / counts)[inverse]
    if not isinstance(class_weight, Mapping) or not class_weight.keys() <= set(range(max(classes.max() + 1, 2))):
        raise ValueError(
            f'class_weight is {class_weight!r}. Pass "balanced", or weights for the classes {listing(classes)}.'
        )
    weights = np.array([number("A class's weight", class_weight.get(code, 1)) for code in classes.tolist()])
    return sample_weights(weights[inverse], len(codes), np.float64)


def hold_out(examples: Examples, share: float, loss: Loss, rng: np.random.Generator) -> list[Array]:
    """Training and validation rows, at random and stratified. Keras takes the last rows, which fails on sorted data."""
    from port.splits import split_rows

    share, first = number("validation_split", share, below=1), examples.y.reshape(len(examples.y), -1)[:, 0]
    classes = isinstance(loss, Crossentropy)
    parts = split_rows(
        first.round() if classes else first, (1 - share, share), classes=classes, seed=int(rng.integers(2**31 - 1))
    )
    if not len(parts[1]):
        raise ValueError(f"{len(first)} row(s) are too few to hold any out. Train without validation_split.")
    return parts
