"""A few hashes of the training rows: enough to notice those rows again, in any order, and too few to hold them."""

from dataclasses import dataclass

import numpy as np

from port.tabular.interfaces import Values

_KEPT = 128
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class RowFingerprints:
    smallest: list[int]  # the rows with the smallest hashes are a random sample that any table can repeat
    total: int
    repetitive: bool  # most rows have twins, so new rows will have them too

    @classmethod
    def of(cls, values: Values, truth: np.ndarray) -> "RowFingerprints":
        hashes = np.sort(_hashes(values, truth))
        distinct = hashes[np.append(True, hashes[1:] != hashes[:-1])]
        return cls(distinct[:_KEPT].tolist(), int(hashes.sum()), bool(len(distinct) < 0.9 * len(hashes)))

    def share_seen(self, values: Values, truth: np.ndarray) -> float:
        """An estimate of the share of these rows that were training rows."""
        hashes = _hashes(values, truth)
        if int(hashes.sum()) == self.total:
            return 1.0
        sample = hashes[hashes <= self.smallest[-1]] if len(self.smallest) == _KEPT else hashes
        return 0.0 if self.repetitive or not len(sample) else float(np.isin(sample, self.smallest).mean())


def _hashes(values: Values, truth: np.ndarray) -> np.ndarray:
    """Of float32 values, so that a table saved with fewer digits hashes alike."""
    return (row_hashes([*values, truth], np.float32) >> np.uint64(32)).astype(np.int64)


def row_hashes(columns: Values, precision: type[np.floating] = np.float64) -> np.ndarray:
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
