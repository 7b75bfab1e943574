"""How far a fit's training rows reached, which shows when new rows are on another scale."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from port._base.registry import Part
from port.r.formula.calls import Columns

_FAR = 0.5  # beyond a column's range by this share of its width
_MOST = 0.5  # of the rows
FEW_ROWS = 3  # fewer may simply be outliers, unless they are far out in most of the columns


class Reach(Part, ABC):
    @abstractmethod
    def exceeded_by(self, columns: Columns, x: np.ndarray) -> str:
        """Words for how most of the new rows lie far outside the training rows, or none. `x` is a sample's matrix."""


@dataclass(frozen=True, eq=False)
class Ranges(Reach):
    ranges: dict[str, list[float]]  # the lowest and the highest training value of some columns

    def exceeded_by(self, columns: Columns, x: np.ndarray) -> str:
        found = []
        for name, (low, high) in self.ranges.items():
            vector = columns(name, False)
            assert vector is not None
            values = vector.numbers()[~vector.missing()]
            if len(values) and is_most(np.abs(values - np.clip(values, low, high)) > _FAR * (high - low)):
                found.append(
                    f"{name!r} ran from {low:.3g} to {high:.3g} in training, and here its median is "
                    f"{np.median(values):.4g}"
                )
        return found[0] if len(found) > (0 if len(x) >= FEW_ROWS else (len(self.ranges) - 1) // 2) else ""


def is_most(marked: np.ndarray) -> bool:
    return bool(marked.mean() > _MOST)
