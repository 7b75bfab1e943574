"""The two halves of a table model: an `Encoder` turns a table into a matrix, and a `Predictor` that into outputs."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from port._base.registry import Part
from port.columns.table import Table, TableLike

if TYPE_CHECKING:
    from port.tabular.model import TableModel

Values = list[np.ndarray]  # what an encoder read from a table: arrays with an entry for each row

_LEAST_ROWS_IN_A_BLOCK = 1024


class Encoder(Part, ABC):
    """From a table to a design matrix, in three steps: `open`, `read` and `matrix`."""

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """The names of the table's columns that it reads."""

    @property
    @abstractmethod
    def headings(self) -> list[str]:
        """The name of each column of the matrix."""

    @abstractmethod
    def open(self, table: TableLike, target: str, as_text: Collection[str], reading: Mapping[str, Any]) -> Table:
        """The cells of a file or a DataFrame. The target, if it is there, and `as_text` stay exactly as typed.

        `reading` holds those of the options of `Spelling` that the user gave. A `Table` is returned as it is.
        """

    @abstractmethod
    def read(self, table: Table) -> Values:
        """The typed values. Every error and notice about the cells comes from here."""

    @abstractmethod
    def matrix(self, values: Values) -> np.ndarray:
        """The design matrix (rows, headings), of any float type. Each row depends on that row's values alone."""

    def blocks(self, values: Values, rows: int, cells: int) -> Iterator[np.ndarray]:
        """The design matrix of so many `rows`, about `cells` cells at a time."""
        size = max(cells // max(len(self.headings), 1), _LEAST_ROWS_IN_A_BLOCK)
        for start in range(0, rows, size):
            yield self.matrix([column[start : start + size] for column in values])

    def descriptions(self) -> dict[str, str]:
        """For each column of the training table, how it is read or why it is left out, in a few words."""
        return {}

    def day_first(self, column: str) -> bool | None:
        """Whether a column's dates had the day first in training."""
        return None


class Predictor(Part, ABC):
    """From a design matrix to probabilities or numbers."""

    cells_at_once: ClassVar[int] = 2**17  # of the design matrix: they stay in the processor's cache

    @abstractmethod
    def predict(self, x: np.ndarray) -> np.ndarray:
        """Probabilities (rows, classes), numbers (rows,), or several numbers (rows, outputs). NaN is no prediction."""

    def choose(self, x: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Each row's class, as a position. The answer for a row without probabilities is ignored."""
        return probabilities.argmax(axis=1)

    def check(self, width: int) -> None:
        """Raise ValueError if what a file held is not safe to run on a matrix of this width."""

    def attributes(self) -> tuple[str, ...]:
        """The names of its attributes that the model offers too, such as `network`."""
        return ()

    def describe(self, model: "TableModel") -> str:
        """What `print(model)` shows: after the summary for a model from `port.fit`, and alone for any other."""
        return ""
