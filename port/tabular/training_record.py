"""What a model from `port.fit` remembers of its training, and how that is put into words."""

import math
from dataclasses import dataclass, field

import numpy as np

from port._base.errors import listing
from port._base.metrics import Scores
from port._base.text import short

_KEPT = 128
_MIXER = np.uint64(0x9E3779B97F4A7C15)

MOST_LISTED = 100  # columns, in a terminal


@dataclass(frozen=True)
class RowFingerprints:
    """A few hashes of the training rows: enough to notice those rows again, in any order, but too few to hold them."""

    smallest: list[int]  # the rows with the smallest hashes are a random sample that any table can repeat
    total: int
    repetitive: bool  # most rows have twins, so new rows will have them too

    @classmethod
    def of(cls, values: list[np.ndarray], truth: np.ndarray) -> "RowFingerprints":
        hashes = np.sort(_hashes(values, truth))
        distinct = hashes[np.append(True, hashes[1:] != hashes[:-1])]
        return cls(distinct[:_KEPT].tolist(), int(hashes.sum()), bool(len(distinct) < 0.9 * len(hashes)))

    def share_seen(self, values: list[np.ndarray], truth: np.ndarray) -> float:
        """An estimate of the share of these rows that were training rows."""
        hashes = _hashes(values, truth)
        if int(hashes.sum()) == self.total:
            return 1.0
        sample = hashes[hashes <= self.smallest[-1]] if len(self.smallest) == _KEPT else hashes
        return 0.0 if self.repetitive or not len(sample) else float(np.isin(sample, self.smallest).mean())


def _hashes(values: list[np.ndarray], truth: np.ndarray) -> np.ndarray:
    """Of float32 values, so that a table saved with fewer digits hashes alike."""
    return (row_hashes([*values, truth], np.float32) >> np.uint64(32)).astype(np.int64)


def row_hashes(columns: list[np.ndarray], precision: type[np.floating] = np.float64) -> np.ndarray:
    """64 bits for each row, which are equal where all its values are."""
    mixed = np.zeros(len(columns[0]), np.uint64)
    with np.errstate(over="ignore"):
        for column in columns:
            numbers = column.astype(precision) + precision(0)  # adding zero turns -0.0 into 0.0
            numbers[np.isnan(numbers)] = np.inf
            mixed ^= numbers.view(f"u{numbers.itemsize}")
            mixed *= _MIXER
            mixed ^= mixed >> np.uint64(29)
    return mixed


@dataclass(frozen=True)
class Importance:
    """How much a model relies on one column.

    Attributes
    ----------
    column : str
        The table's own name for it. All its dummies are shuffled together.
    cost_increase : float
        The rise in log loss, or in RMSE, when the column's values are shuffled among the rows.
    standard_error : float
        Of that rise.
    """

    column: str
    cost_increase: float
    standard_error: float


@dataclass(frozen=True)
class Training:
    rows: int
    guess: list[float]  # the classes' shares, or the target's mean
    scores: Scores  # on those same rows, or a sample of them
    fingerprints: RowFingerprints
    split_by: str | None = None  # the column whose groups stayed together
    deciding: list[str] = field(default_factory=list)  # the columns that decide the target alone
    importance: list[Importance] = field(default_factory=list)  # the highest first
    importance_on: str = "held-out"  # or "training": the rows that it was measured on


def deciding_sentence(columns: list[str], target: str) -> str:
    subject = f"The column {listing(columns)}" if len(columns) == 1 else f"Each of the columns {listing(columns, 5)}"
    return (
        f"{subject} alone decides {short(target)!r}, or nearly. "
        "If it is not known at the time of prediction, drop it and train again."
    )


def importance_sentence(classes: bool, rows: str) -> str:
    return f"Importance is the rise in {'log loss' if classes else 'RMSE'} when a column is shuffled among the {rows}."


def _aligned(importance: list[Importance]) -> list[str]:
    """With the decimals that give the largest three digits, so that a glance compares them."""
    largest = max((abs(entry.cost_increase) for entry in importance), default=0) or 1
    if not 1e-6 < largest < 1e15:
        return [f"{entry.cost_increase:.2e}" for entry in importance]
    decimals = max(2 - math.floor(math.log10(largest)), 0)
    return [f"{entry.cost_increase:z,.{decimals}f}" for entry in importance]


def column_rows(descriptions: dict[str, str], importance: list[Importance]) -> list[tuple[str, ...]]:
    """Headings, and then each column with how it was read and its importance, the most important first."""
    rises = dict(zip((entry.column for entry in importance), _aligned(importance), strict=True))
    rows = [("column", "read as", "importance")]
    rows += [(short(name), descriptions.get(name, ""), rises.get(name, "")) for name in rises | descriptions]
    filled = [position for position in range(3) if any(row[position] for row in rows[1:])]
    return [tuple(row[position] for position in filled) for row in rows]
