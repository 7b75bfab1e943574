"""Whether a tiny gap is rounding noise: it is if the result moves as much when the arguments move by one bit."""

import sys
from collections.abc import Callable
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np

from port.parity.comparing.closeness import Closeness, Standard, TinyGaps
from port.parity.comparing.differences import compare
from port.parity.comparing.values import Value

_TRIALS = 24
_MARGIN = 16  # a gap may be this many times the largest movement, since a few trials do not find the largest possible
_LARGER_MOVE = 1024  # bits


class _Reach(IntEnum):
    """Which numbers are moved. Whole ones are often counts or positions, which the function may refuse as fractions."""

    FRACTIONS = 0
    ALL_IN_VECTORS = 1
    ALL = 2


def is_rounding_noise(closeness: Closeness, expected: Value, rerun: Callable[[Callable[[Any], Any]], Any]) -> bool:
    """`rerun` calls the function on arguments that have gone through the given change."""

    def with_moved_arguments(trial: int, bits: int) -> Any:
        return rerun(partial(moved, directions=np.random.default_rng(trial), bits=bits, trial=trial))

    return stays_within_noise(closeness, expected, with_moved_arguments, _TRIALS)


def stays_within_noise(closeness: Closeness, expected: Value, rerun: Callable[[int, int], Any], trials: int) -> bool:
    """Whether each tiny gap that `closeness` has seen is no larger than what rounding alone does to its cell.

    `rerun(trial, bits)` gives the result once the numbers that it is computed from have been `moved`.
    """
    tiny = closeness.tiny
    yours, gaps = np.concatenate([each.yours for each in tiny]), np.concatenate([each.gaps for each in tiny])
    movement = np.zeros(len(gaps))

    def cells_after_moving(trial: int, bits: int) -> np.ndarray:
        picker = _Picker(closeness.standard, tiny)
        compare(expected, rerun(trial, bits), picker)
        return np.concatenate(picker.cells).reshape(yours.shape)

    for trial in range(trials):
        try:
            near, far = cells_after_moving(trial, 1), cells_after_moving(trial, _LARGER_MOVE)
        except Exception:  # the function does not take such arguments, or gives another kind of result
            continue
        # At a tie or a threshold the result jumps, to the same place however far the arguments move. That is no noise,
        # so a movement counts only as far as a larger move of the arguments moves the result again.
        with np.errstate(invalid="ignore"):
            reach = np.minimum(np.abs(near - yours), np.abs(far - near))
        movement = np.maximum(movement, np.nan_to_num(reach, posinf=0))
        if (gaps <= _MARGIN * movement).all():
            return True
    return False


class _Picker(Closeness):
    """Finds no difference, and takes the cells in question from another result."""

    def __init__(self, standard: Standard, tiny: list[TinyGaps]) -> None:
        super().__init__(standard)
        self._wanted = tiny
        self.cells: list[np.ndarray] = []

    def differing(self, expected: np.ndarray, yours: np.ndarray, slack: float | None = None) -> np.ndarray:
        self.cells += [yours.flat[each.cells] for each in self._wanted if each.array == self._arrays]
        self._arrays += 1
        return np.zeros(expected.shape, bool)


def moved(value: Any, directions: np.random.Generator, bits: int, trial: int) -> Any:
    """`value` with each of its numbers moved up or down in its last bits."""

    def move(part: Any) -> Any:
        return moved(part, directions, bits, trial)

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
    if is_whole and trial % len(_Reach) < (_Reach.ALL if is_single else _Reach.ALL_IN_VECTORS):
        return value
    steps = np.nan_to_num(np.spacing(numbers)) * (numbers != 0) * directions.choice([-bits, bits], numbers.shape)
    return value + (float(steps) if is_single else steps)
