"""Units that have stopped learning."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from port._base.errors import explaining_memory
from port.nn.activations import Function, linear, relu, softmax
from port.nn.layers import Layer, Skip
from port.nn.model import Sequential
from port.nn.operation import Array, run_forward
from port.nn.training import chunks

_FLAT = 0.04  # of the steepest slope: a sigmoid's output beyond 0.01 or 0.99
_MOSTLY = 0.9


@dataclass(frozen=True)
class LayerUnits:
    layer: str
    activation: str
    units: int
    saturated: int  # sigmoid or tanh units that are flat for nine examples in ten
    dead: int  # ReLU units that are zero for every example

    def __str__(self) -> str:
        return (
            f"{self.layer} ({self.activation}): {self.saturated} saturated and {self.dead} dead of {self.units} units"
        )


@explaining_memory
def unit_report(model: Sequential, x: Any) -> list[LayerUnits]:
    """Count the units (or filters) that pass back next to no gradient, in each sigmoid, tanh or ReLU layer.

    Parameters
    ----------
    model : Sequential
    x : array of shape (examples, ...)

    Returns
    -------
    list of LayerUnits
        Each has `layer`, `activation`, `units`, `saturated` and `dead`.

    Examples
    --------
    >>> from port import nn
    >>> model = nn.Sequential([nn.Dense(3, "relu")], seed=0)
    >>> print(*nn.unit_report(model, [[0, 0]]))
    1 (relu): 0 saturated and 3 dead of 3 units
    """
    rows = model.inputs(x)
    flat: dict[tuple[str, Function], Array] = {}
    with np.errstate(all="ignore"):
        for chunk in chunks(len(rows), model.layers, rows.shape[1:]):
            for name, function, output in _outputs(model.layers, rows[chunk], ""):
                steepest = 1.0 if function is relu else function.backward(function(np.zeros(1)), np.ones(1), True)
                is_flat = function.backward(output, np.ones_like(output), True) < _FLAT * steepest
                share = is_flat.reshape(len(output), -1, output.shape[-1]).mean(axis=1).sum(axis=0)
                flat[name, function] = flat.get((name, function), 0) + share
    report = []
    for (name, function), counts in flat.items():
        stuck = int(np.sum(counts >= len(rows) * (1 if function is relu else _MOSTLY)))
        saturated, dead = (0, stuck) if function is relu else (stuck, 0)
        report.append(LayerUnits(name, function.name, len(counts), saturated, dead))
    return report


def _outputs(layers: Sequence[Layer], x: Array, prefix: str) -> Iterator[tuple[str, Function, Array]]:
    for number, layer in enumerate(layers, 1):
        name = prefix + (layer.name or str(number))
        if isinstance(layer, Skip):
            yield from _outputs(layer.layers, x, f"{name}.")
        x = run_forward(layer.operations(), x, None)[0]
        function = getattr(layer, "activation", linear)
        if function not in (linear, softmax):
            yield name, function, x
