"""The settings that `train` tries, in caret's order."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from port._base.arguments import number
from port._base.errors import listing, whole_number

PARAMETERS = {"nnet": ("size", "decay"), "multinom": ("decay",)}
MAX_TUNE_LENGTH = 100

Settings = dict[str, Any]


def grid_for(method: str, tune_grid: Any, tune_length: int) -> list[Settings]:
    """The distinct rows of the grid, each with its parameters in the order of the grid's columns."""
    if tune_grid is None:
        tune_grid = _default_values(method, whole_number("tune_length", tune_length, most=MAX_TUNE_LENGTH))
    if not isinstance(tune_grid, Mapping | pd.DataFrame):
        raise ValueError("tune_grid is neither a DataFrame nor a dict. Pass one such as {'decay': [0, 0.1]}.")
    names = [str(name).removeprefix(".") for name in tune_grid]  # older scripts write .size
    if sorted(names) != sorted(PARAMETERS[method]):
        raise ValueError(f"tune_grid has {listing(names)}. For {method}, give it {listing(PARAMETERS[method])}.")
    columns = [np.ravel(values).tolist() for _, values in tune_grid.items()]
    rows: Any
    if isinstance(tune_grid, pd.DataFrame):
        rows = zip(*columns, strict=True)
    else:  # as in expand.grid, the first varies fastest
        rows = (row[::-1] for row in product(*columns[::-1]))
    distinct = dict.fromkeys(tuple(map(_checked, names, row)) for row in rows)
    if not distinct:
        raise ValueError("tune_grid has no rows. Give each parameter at least one value.")
    return [dict(zip(names, row, strict=True)) for row in distinct]


def simplest_first(settings: Settings) -> tuple[float, float]:
    """Of equally good settings caret takes the fewest units, and then the most decay."""
    return settings.get("size", 0), -settings["decay"]


def _default_values(method: str, length: int) -> dict[str, list[float]]:
    decays = [0, *(10**power for power in np.linspace(-1, -4, length - 1).tolist())]
    return {"size": [*range(1, 2 * length, 2)], "decay": decays} if method == "nnet" else {"decay": decays}


def _checked(name: str, value: Any) -> float:
    return whole_number(name, value, least=0) if name == "size" else number(name, value)
