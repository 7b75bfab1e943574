"""caret's `trainControl` and `tuneGrid`: the resamples, seeds and settings that `train` tries, in caret's order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from port._base.arguments import number
from port._base.arguments import number as checked_number
from port._base.errors import listing, whole_number
from port.r.random import MAX_SEED, Random
from port.r.splits import create_data_partition, create_folds

METHODS = ("boot", "cv", "repeatedcv", "LGOCV")
MAX_RESAMPLES = 10_000
LARGEST_FIT_SEED = 1_000_000
# R's names will do too.
SUMMARY_FUNCTIONS = {
    "default_summary": "default_summary",
    "two_class_summary": "two_class_summary",
    "defaultSummary": "default_summary",
    "twoClassSummary": "two_class_summary",
}


@dataclass(frozen=True, eq=False)
class TrainControl:
    """What `train_control` returns. On a trained model, `index` and `seeds` hold what was drawn."""

    method: str
    number: int
    repeats: int
    p: float
    class_probs: bool
    summary_function: str
    index: dict[str, np.ndarray] = field(default_factory=dict, repr=False)  # each resample's training rows, from 0
    seeds: list[np.ndarray] = field(default_factory=list, repr=False)  # for each resample, then for the final fit

    @property
    def description(self) -> str:
        """As caret prints it."""
        resamples = len(self.index)
        return {
            "boot": f"Bootstrapped ({resamples} reps)",
            "cv": f"Cross-Validated ({self.number} fold)",
            "repeatedcv": f"Cross-Validated ({self.number} fold, repeated {self.repeats} times)",
            "LGOCV": f"Repeated Train/Test Splits Estimated ({resamples} reps, {round(self.p * 100, 1):g}%)",
        }[self.method]


def train_control(
    method: str = "boot",
    number: int | None = None,
    *,
    repeats: int = 1,
    p: float = 0.75,
    class_probs: bool = False,
    summary_function: str = "default_summary",
    index: Sequence[Any] | Mapping[str, Any] | None = None,
) -> TrainControl:
    """Say how `train` resamples and scores, as caret's `trainControl` does.

    Parameters
    ----------
    method : {"boot", "cv", "repeatedcv", "LGOCV"}, default "boot"
        The bootstrap, cross-validation, repeated cross-validation, or repeated random splits.
    number : int, optional
        The number of folds, by default 10, or of other resamples, by default 25.
    repeats : int, default 1
        How many times "repeatedcv" draws its folds.
    p : float, default 0.75
        The share of the rows that "LGOCV" trains on.
    class_probs : bool, default False
        Whether to score probabilities as well as classes. ROC needs it.
    summary_function : {"default_summary", "two_class_summary"}, default "default_summary"
        The first gives Accuracy and Kappa, or RMSE, Rsquared and MAE. The second gives ROC, Sens and Spec, with the
        first of two classes as the event.
    index : list or dict of arrays, optional
        In place of drawn resamples, the training rows of each, as positions from 0. The other rows are held out.

    Returns
    -------
    TrainControl

    Examples
    --------
    >>> from port.rmodels import train_control
    >>> train_control("repeatedcv", 5, repeats=3).description
    'Cross-Validated (5 fold, repeated 3 times)'
    """
    if method not in METHODS:
        raise ValueError(f"Resampling by {method!r} is not supported. Choose from {listing(METHODS)}.")
    if not isinstance(summary_function, str) or summary_function not in SUMMARY_FUNCTIONS:
        raise ValueError(f"summary_function is {summary_function!r}. Pass 'default_summary' or 'two_class_summary'.")
    has_folds = method in ("cv", "repeatedcv")
    if number is None:
        number = 10 if has_folds else 25
    number = whole_number("number", number, least=2 if has_folds else 1, most=MAX_RESAMPLES)
    repeats = whole_number("repeats", repeats, most=MAX_RESAMPLES // number)
    if repeats > 1 and method != "repeatedcv":
        raise ValueError(f"repeats is {repeats}, which means nothing to {method!r}. Use 'repeatedcv', or leave it out.")
    if index is None or isinstance(index, Mapping):
        named = {str(name): np.asarray(rows) for name, rows in (index or {}).items()}
    else:
        named = _numbered("Resample", [np.asarray(rows) for rows in index])
    share = checked_number("p", p, below=1)
    return TrainControl(method, number, repeats, share, bool(class_probs), SUMMARY_FUNCTIONS[summary_function], named)


def draw_resamples(control: TrainControl, outcomes: Any, random: Random) -> dict[str, np.ndarray]:
    """Each resample's training rows, by name. They come from a stream of their own, whose seed `random` gives."""
    aside = Random(int(random.sample(MAX_SEED, 1)[0]), sample_kind=random.sample_kind)
    count = len(outcomes)
    if control.index:
        for name, rows in control.index.items():
            if rows.ndim != 1 or rows.dtype.kind not in "iu" or not len(rows) or rows.min() < 0 or rows.max() >= count:
                raise ValueError(f"index has other things than rows in {name}. Pass positions from 0 to {count - 1:,}.")
        return control.index
    if control.method == "boot":
        draws = [np.sort(aside.sample(count, replace=True)) - 1 for _ in range(control.number)]
        return _numbered("Resample", draws)
    if control.method == "LGOCV":
        draws = [create_data_partition(outcomes, control.p, seed=aside) for _ in range(control.number)]
        return _numbered("Resample", draws)

    def folds() -> dict[str, np.ndarray]:
        return _numbered("Fold", create_folds(outcomes, control.number, return_train=True, seed=aside))

    if control.method == "cv":
        return folds()
    repeats = _numbered("Rep", [folds() for _ in range(control.repeats)])
    return {f"{fold}.{repeat}": rows for repeat, its_folds in repeats.items() for fold, rows in its_folds.items()}


def draw_seeds(resamples: int, grid_rows: int, random: Random) -> list[np.ndarray]:
    """For each resample, a seed for each row of the grid; and last, one for the final fit."""
    fits = resamples * grid_rows + 1
    if fits > LARGEST_FIT_SEED:
        raise ValueError(f"That is {fits:,} fits, and the limit is {LARGEST_FIT_SEED:,}. Use a smaller grid.")
    return np.split(random.sample(LARGEST_FIT_SEED, fits), range(grid_rows, fits, grid_rows))


def _numbered(prefix: str, items: Sequence[Any]) -> dict[str, Any]:
    digits = len(str(len(items)))
    return {f"{prefix}{position + 1:0{digits}}": item for position, item in enumerate(items)}


PARAMETERS = {"nnet": ("size", "decay"), "multinom": ("decay",)}
MAX_TUNE_LENGTH = 100

GridRow = dict[str, Any]


def grid_for(method: str, tune_grid: Any, tune_length: int) -> list[GridRow]:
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


def simplest_first(settings: GridRow) -> tuple[float, float]:
    """Of equally good settings caret takes the fewest units, and then the most decay."""
    return settings.get("size", 0), -settings["decay"]


def _default_values(method: str, length: int) -> dict[str, list[float]]:
    decays = [0, *(10**power for power in np.linspace(-1, -4, length - 1).tolist())]
    return {"size": [*range(1, 2 * length, 2)], "decay": decays} if method == "nnet" else {"decay": decays}


def _checked(name: str, value: Any) -> float:
    return whole_number(name, value, least=0) if name == "size" else number(name, value)
