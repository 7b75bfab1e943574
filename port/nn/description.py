"""A network described: as a table for people, as JSON for the model file, and by the inputs that it takes."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from port._base.errors import listing, whole_number
from port._base.text import table_lines
from port.nn.activations import Function
from port.nn.convolution import Conv1D, Conv2D, MaxPooling1D, MaxPooling2D
from port.nn.layers import L2, Activation, Dense, Dropout, Flatten, Layer, Skip, Uniform, trainable_of
from port.nn.losses import BinaryCrossentropy, CategoricalCrossentropy, MeanSquaredError, SparseCategoricalCrossentropy
from port.nn.operation import Shape
from port.nn.optimizers import SGD, Adam
from port.nn.training import History

# The only classes that a file can name. Their names and fields are part of the file format.
_STORABLE = {
    kind.__name__: kind
    for kind in (
        *(Dense, Activation, Dropout, Flatten, Skip, Conv1D, Conv2D, MaxPooling1D, MaxPooling2D, L2, Uniform),
        *(BinaryCrossentropy, CategoricalCrossentropy, SparseCategoricalCrossentropy, MeanSquaredError),
        *(SGD, Adam, History),
    )
}


def describe(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if isinstance(value, Function):
        return value.name
    if not is_dataclass(value):
        return value
    if _STORABLE.get(type(value).__name__) is not type(value):
        raise ValueError(f"{type(value).__name__} is not one of port.nn's own classes, so it cannot be saved.")
    return {"class": type(value).__name__} | {
        field.name: describe(getattr(value, field.name)) for field in fields(value)
    }


def revive(value: Any) -> Any:
    if isinstance(value, list):
        return [revive(item) for item in value]
    if not isinstance(value, dict) or "class" not in value:
        return value
    return _STORABLE[value["class"]](**{key: revive(item) for key, item in value.items() if key != "class"})


def summary(
    name: str, layers: Sequence[Layer], shape: Shape | None, inputs: list[str] | None, outputs: list[str] | None
) -> str:
    def count(owners: Any) -> int:
        return sum(weights.size for layer in owners for weights in layer.weights)

    rows = [("Layer (type)", "Activation", "Output shape", "Params")]
    for number, layer in enumerate(layers, 1):
        built = (str((None, *layer.output_shape)), f"{count(layer.with_weights()):,}") if shape else ("?", "?")
        rows.append((f"{layer.name or number} ({type(layer).__name__})", str(getattr(layer, "activation", "")), *built))
    lines = [f'Model: "{name}"', *table_lines(rows, left=range(4))]
    if shape:
        total = sum(count(layer.with_weights()) for layer in layers)
        lines += [f"Total params: {total:,}", f"Trainable params: {count(trainable_of(layers)):,}"]
    lines += [f"{title}: {', '.join(names)}" for title, names in (("Inputs", inputs), ("Outputs", outputs)) if names]
    return "\n".join(lines)


def example_shape(given: Sequence[int | None], layers: Sequence[Layer]) -> Shape:
    """One example's shape, from a shape that may start with the number of rows."""
    sizes = list(given) if isinstance(given, Sequence) else [given]
    first = next((layer for layer in layers if not isinstance(layer, Dropout | Activation)), None)
    rank = 1 if isinstance(first, Dense | Skip) else getattr(first, "rank", len(sizes)) + 1
    if sizes and (sizes[0] is None or len(sizes) == rank + 1):
        del sizes[0]
    return tuple(whole_number("A size in the input's shape", size) for size in sizes)


def columns_by_name(frame: Any, names: list[str]) -> Any:
    if list(frame.columns) == names or not any(isinstance(name, str) for name in frame.columns):
        return frame
    if absent := [name for name in names if name not in frame.columns]:
        raise ValueError(f"x lacks the column {listing(absent)}. Pass the columns {listing(names, 30)}.")
    return frame[names]


def column_names(x: Any) -> list[str] | None:
    names = list(getattr(x, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) and len(set(names)) == len(names) else None
