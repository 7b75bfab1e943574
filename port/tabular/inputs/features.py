"""What is learnt about one input column, and how its cells become columns of a design matrix."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from port.columns.dates import dates_of
from port.columns.levels import Levels, codes_among, levels_of
from port.columns.numbers import numbers_of, parse_numbers
from port.columns.table import Column
from port.errors import counted, listing, notify
from port.r.dummies import indicators
from port.r.standardize import centre_and_spread

MAX_DUMMIES = 100  # for one column; rarer levels share one more
_LARGEST = 1e30  # leaves float32 room to add
_FURTHEST = 1e6  # standard deviations
UNSEEN = -2


@dataclass(frozen=True)
class Number:
    """A number, or a date as days since 1970."""

    name: str
    fill: float  # the median, for missing cells
    centre: float
    scale: float
    missing_share: float  # if above zero, a second column marks the missing cells
    is_date: bool = False
    day_first: bool | None = None  # how it was spelt in training, for a later cell that is in doubt
    decimal_comma: bool = False

    @classmethod
    def learn(cls, name: str, values: np.ndarray, **spelling: Any) -> "Number":
        missing = np.isnan(values)
        present = np.clip(values[~missing], -_LARGEST, _LARGEST)
        centre, spread = centre_and_spread(present)
        return cls(name, float(np.median(present)), centre, spread or 1.0, float(missing.mean()), **spelling)

    def read(self, column: Column) -> np.ndarray:
        if self.is_date:
            values = dates_of(column, self.day_first).days
        else:
            values = numbers_of(column, parse_numbers(column, self.decimal_comma))
        if len(values) > 1 and not self.missing_share and np.isnan(values).all():
            notify(f"Column {self.name!r} is empty in every row, though it never was in training.")
        return values

    def headings(self, scaled: bool) -> list[str]:
        return [self.name, f"{self.name} is missing"][: 1 + (scaled and self.missing_share > 0)]

    def write(self, values: np.ndarray, out: np.ndarray, scaled: bool) -> None:
        """Trees take the values as they are, gaps included."""
        if not scaled:
            out[:, 0] = np.clip(values, -_LARGEST, _LARGEST)
            return
        missing = np.isnan(values)
        out[:, 0] = np.clip((np.where(missing, self.fill, values) - self.centre) / self.scale, -_FURTHEST, _FURTHEST)
        if self.missing_share:
            out[:, 1] = missing - self.missing_share


@dataclass(frozen=True)
class Category:
    """Levels as dummies. Dummies are centred but not scaled, which would magnify the rare ones."""

    name: str
    keys: list[str]  # those with a dummy, and then those that share one
    labels: list[str]  # of the dummies
    shares: list[float]  # of the training rows, for each dummy
    own: int  # how many levels have a dummy of their own
    has_missing: bool  # if so, the last dummy marks a missing cell

    @classmethod
    def learn(cls, name: str, levels: Levels) -> "Category":
        by_count = np.argsort(-levels.counts, kind="stable")
        common, rare = np.sort(by_count[:MAX_DUMMIES]), np.sort(by_count[MAX_DUMMIES:])
        counts = {f"is {str(levels.labels[at])!r}": levels.counts[at] for at in common}
        counts |= {"is a rare level": levels.counts[rare].sum(), "is missing": np.sum(levels.codes < 0)}
        shares = {label: float(count / len(levels.codes)) for label, count in counts.items() if count}
        keys = [levels.keys[at] for at in (*common, *rare)]
        return cls(name, keys, list(shares), list(shares.values()), len(common), "is missing" in shares)

    def read(self, column: Column) -> np.ndarray:
        """Each row's dummy, or a negative number where it has none."""
        levels = levels_of(column)
        codes = np.minimum(codes_among(levels, self.keys, UNSEEN), self.own)
        if unseen := int(np.sum(codes == UNSEEN)):
            known = set(self.keys)
            labels = [label for key, label in zip(levels.keys, levels.labels, strict=True) if key not in known]
            notify(
                f"Column {self.name!r} has {listing(labels, 5)} in {counted(unseen, 'row')}, which training never saw. "
                "Such a row counts as none of the known levels."
            )
        return np.where(codes == -1, len(self.labels) - 1, codes) if self.has_missing else codes

    def headings(self, scaled: bool) -> list[str]:
        return [f"{self.name} {label}" for label in self.labels]

    def write(self, codes: np.ndarray, out: np.ndarray, scaled: bool) -> None:
        dummies = _dummies(len(self.labels)).copy()
        if scaled:  # which makes a row with no level the average of them all
            dummies[1:] -= np.array(self.shares, np.float32)
        out[:] = dummies.take(codes + 1, axis=0, mode="clip")


@cache
def _dummies(count: int) -> np.ndarray:
    """The dummies of no level, and then of each of `count` levels."""
    return indicators(np.arange(-1, count), count).astype(np.float32)


Feature = Number | Category
