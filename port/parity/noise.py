"""Whether a tiny gap is rounding noise: it is if the result moves as much when the arguments move by one bit."""

import sys
from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np

from port.parity.closeness import Closeness, TinyGaps
from port.parity.differences import compare
from port.parity.values import Value

_TRIALS = 24
_MARGIN = 16  # a gap may be this many times the largest movement, since a few trials do not find the largest possible
_LARGER_MOVE = 1024  # bits
_SAME_PLACE = 0.01  # of the distance moved

# Calls the function on arguments that have gone through the given change.
Rerun = Callable[[Callable[[Any], Any]], Any]


class _Reach(IntEnum):
    """Which numbers are moved. Whole ones are often counts or positions, which the function may refuse as fractions."""

    FRACTIONS = 0
    ALL_IN_VECTORS = 1
    ALL = 2


def is_rounding_noise(tiny: list[TinyGaps], expected: Value, rerun: Rerun) -> bool:
    """Whether each of the `tiny` gaps is no larger than what rounding alone does to its cell."""
    yours, gaps = np.concatenate([each.yours for each in tiny]), np.concatenate([each.gaps for each in tiny])
    movement = np.zeros(len(gaps))

    def cells_after_moving(trial: int, bits: int) -> np.ndarray:
        picker, directions, reach = _Picker(tiny), np.random.default_rng(trial), _Reach(trial % len(_Reach))
        compare(expected, rerun(lambda arguments: _moved(arguments, directions, bits, reach)), picker)
        return np.concatenate(picker.cells).reshape(yours.shape)

    for trial in range(_TRIALS):
        try:
            near, far = cells_after_moving(trial, 1), cells_after_moving(trial, _LARGER_MOVE)
        except Exception:  # the function does not take such arguments, or gives another kind of result
            continue
        # At a tie or a threshold the result jumps, to the same place however far the arguments move. That is no noise.
        with np.errstate(invalid="ignore"):
            moved = np.abs(near - yours)
            movement = np.maximum(movement, np.where(np.abs(far - near) > _SAME_PLACE * moved, moved, 0))
        if (gaps <= _MARGIN * movement).all():
            return True
    return False


class _Picker(Closeness):
    """Finds no difference, and takes the cells in question from another result."""

    def __init__(self, tiny: list[TinyGaps]) -> None:
        super().__init__()
        self._wanted = tiny
        self.cells: list[np.ndarray] = []

    def differing(self, expected: np.ndarray, yours: np.ndarray) -> np.ndarray:
        self.cells += [yours.flat[each.cells] for each in self._wanted if each.array == self._arrays]
        self._arrays += 1
        return np.zeros(expected.shape, bool)


def _moved(value: Any, directions: np.random.Generator, bits: int, reach: _Reach) -> Any:
    """`value` with each of its numbers moved up or down in its last bits."""

    def move(part: Any) -> Any:
        return _moved(part, directions, bits, reach)

    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.DataFrame):
        return value.apply(move)
    if type(value) is dict:
        return {key: move(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(move, value))
    is_single = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    if not is_single and getattr(getattr(value, "dtype", None), "kind", "O") not in "iuf":
        return value
    numbers = np.asarray(value, float)
    is_whole = bool((numbers == np.round(numbers))[np.isfinite(numbers)].all())
    if is_whole and reach < (_Reach.ALL if is_single else _Reach.ALL_IN_VECTORS):
        return value
    steps = np.nan_to_num(np.spacing(numbers)) * (numbers != 0) * directions.choice([-bits, bits], numbers.shape)
    return value + (float(steps) if is_single else steps)
