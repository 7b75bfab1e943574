"""A user's arrays, weights and validation options, as the examples that training takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from port._base.errors import explaining_memory, listing, whole_number
from port.nn.arguments import finite_array, number
from port.nn.losses import Crossentropy, Loss
from port.nn.objective import Examples
from port.nn.operation import Array, Shape

MAX_CLASSES = 100_000


def as_rows(name: str, x: Any) -> Any:
    """Something that can be sliced by rows, without a copy of a large array. A flat list is one input."""
    if not hasattr(x, "shape"):
        x = finite_array(name, x, np.float64)
    if hasattr(x, "toarray"):
        raise ValueError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    if len(x.shape) == 0:
        raise ValueError(f"{name} is a single value. Pass an array with a row for each example.")
    return np.asarray(x)[:, None] if len(x.shape) == 1 else x


@explaining_memory
def to_categorical(x: Any, num_classes: int | None = None) -> Array:
    """Class numbers as one-hot rows, for `CategoricalCrossentropy`.

    Parameters
    ----------
    x : array of int
        A class number for each example, counted from 0.
    num_classes : int, optional
        By default, one more than the largest number.

    Returns
    -------
    ndarray of shape (examples, classes)

    Examples
    --------
    >>> from port import nn
    >>> nn.to_categorical([1, 0]).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    labels = finite_array("x", x, np.float64).ravel()
    count = whole_number(
        "num_classes", labels.max(initial=0) // 1 + 1 if num_classes is None else num_classes, most=MAX_CLASSES
    )
    one_hot = labels[:, None] == np.arange(count)
    if not one_hot.any(axis=1).all():
        raise ValueError(f"x has values other than the class numbers 0 to {count - 1}. Number the classes from 0.")
    return one_hot.astype(np.float32)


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


def with_class_weights(
    examples: Examples, class_weight: Mapping[Any, float] | str, loss: Loss, outputs: int
) -> Examples:
    """Multiply each example's weight by its class's. With "balanced", every class weighs the same in all."""
    labels = loss.labels(examples.y)
    if labels.ndim > 1 or (labels % 1).any():
        raise ValueError("class_weight needs one class number for each example. Use sample_weight for other targets.")
    weights = class_weights(labels.astype(int), class_weight, outputs).astype(examples.x.dtype)
    return examples._replace(weights=weights if examples.weights is None else weights * examples.weights)


def class_weights(codes: Array, class_weight: Mapping[Any, float] | str, outputs: int = 1) -> Array:
    """The weight of each example, from its class number. A network's `outputs` may have classes that these lack."""
    classes, inverse, counts = np.unique(codes, return_inverse=True, return_counts=True)
    if isinstance(class_weight, str) and class_weight == "balanced":
        return (len(codes) / len(classes) / counts)[inverse]
    possible = range(max(classes.max() + 1, outputs, 2))
    if not isinstance(class_weight, Mapping) or not class_weight.keys() <= set(possible):
        raise ValueError(
            f'class_weight is {class_weight!r}. Pass "balanced", or weights for the classes {listing(possible)}.'
        )
    weights = np.array([number("A class's weight", class_weight.get(code, 1)) for code in classes.tolist()])
    return sample_weights(weights[inverse], len(codes), np.float64)


def hold_out(examples: Examples, share: float, loss: Loss, rng: np.random.Generator) -> list[Array]:
    """Training and validation rows, at random and stratified. Keras takes the last rows, which fails on sorted data."""
    from port.r.splits import split_rows

    share = number("validation_split", share, below=1)
    first = loss.labels(examples.y).reshape(len(examples.y), -1)[:, 0]
    classes = isinstance(loss, Crossentropy)
    parts = split_rows(
        first.round() if classes else first, (1 - share, share), classes=classes, seed=int(rng.integers(2**31 - 1))
    )
    if not len(parts[1]):
        raise ValueError(f"{len(first)} row(s) are too few to hold any out. Train without validation_split.")
    return parts
