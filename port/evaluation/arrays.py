"""Checks on the arrays that the plain functions take."""

from typing import Any

import numpy as np
import pandas as pd

from port.r.factor import as_vector


def same_rows(**given: Any) -> list[np.ndarray]:
    """Each argument as a 1-D array, all of one length and with nothing missing."""
    arrays = {name: np.asarray(as_vector(name, values)) for name, values in given.items()}
    if len({len(array) for array in arrays.values()}) > 1 or not all(map(len, arrays.values())):
        lengths = ", ".join(f"{name} has {len(array):,}" for name, array in arrays.items())
        raise ValueError(f"The numbers of rows must be equal and above zero, but {lengths}.")
    for name, array in arrays.items():
        if pd.isna(array).any():
            raise ValueError(f"{name} is missing at position {pd.isna(array).argmax()}. Drop such rows.")
    return list(arrays.values())


def yes_or_no(name: str, values: np.ndarray) -> np.ndarray:
    if values.dtype != bool and not np.isin(values, (0, 1)).all():
        raise ValueError(
            f"{name} must be true or 1 for the positive class, and false or 0 otherwise. Pass {name} == label."
        )
    return values.astype(bool)
