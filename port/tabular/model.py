"""A fitted model of a table. Its `Encoder` turns a table into a matrix, and its `Predictor` that into outputs."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from port._base import storage
from port._base.errors import counted, explaining_memory, notify
from port._base.files import StrPath
from port._base.metrics import Answers
from port._base.registry import Part
from port._base.text import table_lines
from port.columns.table import Table, TableLike
from port.tabular import keywords
from port.tabular.keywords import Names, ReadingOptions
from port.tabular.target import Target
from port.tabular.training_record import (
    MOST_LISTED,
    Importance,
    Training,
    column_rows,
    deciding_sentence,
    importance_sentence,
)

Values = list[np.ndarray]  # what an encoder read from a table: arrays with an entry for each row

_LEAST_ROWS_IN_A_BLOCK = 1024

KIND = "table model"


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

    def attribute(self, name: str) -> Any:
        return getattr(self, name)

    @property
    def probability_names(self) -> list[str]:
        """The names of its numeric outputs, if those are probabilities too."""
        return []

    def rules(self, model: "TableModel") -> Any:
        raise ValueError(f"Only a single tree has rules, and this is a {model.kind} model. Fit one of kind 'tree'.")

    def describe(self, model: "TableModel") -> str:
        """What `print(model)` shows: after the summary for a model from `port.fit`, and alone for any other."""
        return ""


@dataclass(frozen=True, eq=False, repr=False)
class TableModel:
    """A model that predicts one column of a table from the others.

    It comes from `port.fit`, `port.load`, `port.read_rds` or `port.rmodels`. Printing it shows how each column is
    read and which matter most. A model from R also has attributes of its own, such as `network`.

    Attributes
    ----------
    kind : str
        Such as "network", "forest" or "glm".
    classes : list
        The labels, in the order of `predict_proba`'s columns. There are none for regression.
    threshold : float or None
        The probability from which a row is called positive. With None, the likeliest class is chosen.
    importance : list of Importance
        Each input's permutation importance, the highest first.

    Examples
    --------
    >>> import port
    >>> model = port.fit(port.load_default(), "default", kind="linear")
    >>> model.kind, model.classes
    ('linear', [0, 1])
    """

    kind: str
    target: Target
    encoder: Encoder
    predictor: Predictor
    settings: dict[str, Any] = field(default_factory=dict)
    training: Training | None = None  # a model from R remembers nothing
    threshold: float | None = None
    lowest: float | None = None  # no prediction is below it

    @property
    def classes(self) -> list[Any]:
        """The labels, in the order of `predict_proba`'s columns. There are none for regression."""
        return self.target.labels

    @property
    def importance(self) -> list[Importance]:
        """Each input's permutation importance, the highest first. For a model from R, `port.evaluate` measures it."""
        return self.training.importance if self.training else []

    @explaining_memory
    def predict(
        self,
        table: TableLike,
        *,
        levels: Mapping[str, Sequence[Any]] | None = None,
        rep: int | str | None = None,
        sep: str | None = None,
        dec: str | None = None,
        encoding: str | None = None,
        header: bool | None = None,
        na: Names = None,
        not_na: Names = None,
        day_first: bool | None = None,
        merge_spellings: bool | None = None,
    ) -> np.ndarray:
        """Predict each row of a table.

        Parameters
        ----------
        table : DataFrame or path
            It has the model's input columns, in any order. Other columns are ignored.
        levels : dict of lists, optional
            For a model from R, the levels of each factor that its file does not hold, in R's order. An empty list says
            that a column was numbers.
        rep : int or "best", optional
            For a neuralnet with several repetitions, the one that predicts, counted from 1. By default it is the
            first, as in R.
        sep, dec, encoding, header, na, not_na, day_first, merge_spellings : optional
            How to read the table, as in `port.fit`.

        Returns
        -------
        ndarray
            A label as it was in the training table, or a number, for each row. Where a model from R has no
            prediction, it is None or NaN. A network with several outputs gives a column for each.

        Examples
        --------
        >>> import port
        >>> table = port.load_default()
        >>> port.fit(table, "default", kind="linear").predict(table[:3])
        array([0, 0, 0])
        """
        reading = ReadingOptions(sep, dec, encoding, header, na, not_na, day_first, merge_spellings)
        model = self.with_options({"levels": levels, "rep": rep})
        return self.labels_of(model.answers_for(model.open(table, reading)).chosen)

    @explaining_memory
    def predict_proba(
        self,
        table: TableLike,
        *,
        levels: Mapping[str, Sequence[Any]] | None = None,
        rep: int | str | None = None,
        sep: str | None = None,
        dec: str | None = None,
        encoding: str | None = None,
        header: bool | None = None,
        na: Names = None,
        not_na: Names = None,
        day_first: bool | None = None,
        merge_spellings: bool | None = None,
    ) -> pd.DataFrame:
        """Give each row's probability of each class.

        Parameters
        ----------
        table : DataFrame or path
            It has the model's input columns, in any order.
        levels, rep, sep, dec, encoding, header, na, not_na, day_first, merge_spellings : optional
            As in `predict`.

        Returns
        -------
        DataFrame
            A column for each of `classes`, with the index of `table` if that is a DataFrame.

        Examples
        --------
        >>> import port
        >>> table = port.load_default()
        >>> port.fit(table, "default", kind="linear").predict_proba(table[:3]).shape
        (3, 2)
        """
        # A network from R that was fitted to dummies predicts numbers, but they are probabilities.
        names = self.classes or self.predictor.probability_names
        if not names:
            raise ValueError(f"This model is a {self.target}, so it has no probabilities. Call predict.")
        reading = ReadingOptions(sep, dec, encoding, header, na, not_na, day_first, merge_spellings)
        model = self.with_options({"levels": levels, "rep": rep})
        outputs = model.answers_for(model.open(table, reading)).outputs
        return pd.DataFrame(outputs, table.index if isinstance(table, pd.DataFrame) else None, names)

    def rules(self) -> Any:
        """Give a single tree's rules, in the table's own names and units.

        Returns
        -------
        Rule
            The root. It prints as indented text, and its `yes` and `no` are the rules below it.

        Examples
        --------
        >>> import port
        >>> print(port.fit(port.load_default(), "default", kind="tree", max_depth=1).rules())
        if credit_history is ...
        """
        return self.predictor.rules(self)

    def save(self, path: StrPath) -> None:
        """Write the model to a file that `port.load` opens with only numpy and pandas.

        Parameters
        ----------
        path : str or path
            The file is written whole or not at all.

        Examples
        --------
        >>> import port
        >>> port.fit(port.load_default(), "default", kind="linear").save("loans.nnport")
        >>> port.load("loans.nnport").kind
        'linear'
        """
        storage.write(path, KIND, self)

    def check_stored(self) -> None:
        """One trial row shows now, and not at some later prediction, whether the parts fit each other."""
        width = len(self.encoder.headings)
        self.predictor.check(width)
        with np.errstate(all="ignore"):
            trial = self.predictor.predict(np.zeros((1, width), np.float32))
        if trial.shape[1:] != self.target.shape:
            raise ValueError("its outputs do not fit its target")

    def __getattr__(self, name: str) -> Any:
        """What is particular to one sort of model, such as `network`, lives in its predictor."""
        if name != "predictor" and name in self.predictor.attributes():
            return self.predictor.attribute(name)
        raise AttributeError(f"This model has no attribute {name!r}.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.predictor.attributes()]

    def __repr__(self) -> str:
        description, lines = self.predictor.describe(self), []
        if self.training or not description:
            lines.append(f"A {self.kind} model: {self.target}.")
        if self.threshold is not None:
            lines.append(f"It calls a row positive from a probability of {self.threshold:.4g}.")
        if self.training:
            lines += self._training_lines(self.training)
        return "\n".join([*lines, description]).rstrip("\n")

    def _training_lines(self, training: Training) -> list[str]:
        lines = [f"Fitted on {counted(training.rows, 'row')} and {counted(len(self.encoder.columns), 'input column')}."]
        if training.deciding:
            lines.append(deciding_sentence(training.deciding, self.target.name))
        if training.importance:
            lines.append(importance_sentence(bool(self.classes), f"{training.importance_on} rows"))
        headings, *rows = column_rows(self.encoder.descriptions(), training.importance)
        lines += table_lines([headings, *rows[:MOST_LISTED]], left=(0, 1), indent="  ")
        if len(rows) > MOST_LISTED:
            lines.append(f"  and {len(rows) - MOST_LISTED:,} more")
        return lines

    def understood(self) -> dict[str, Any]:
        """What was learnt about the columns, as `--json` prints it."""
        return {
            "fitted_rows": self.training.rows if self.training else None,
            "columns": self.encoder.descriptions(),
            "importance": [asdict(entry) for entry in self.importance],
            "deciding_columns": self.training.deciding if self.training else [],
        }

    def with_options(self, arguments: Mapping[str, Any]) -> "TableModel":
        """The model with options of its parts set, such as `levels`. Those that are None stay as they are."""
        options = keywords.given(arguments, arguments.keys())
        unused = options.keys() - {*self.encoder.options, *self.predictor.options}
        if unused:
            raise ValueError(f"This {self.kind} model has no use for {', '.join(unused)}. Leave it out.")
        model, levels = self, options.get("levels")
        if isinstance(levels, Mapping) and self.target.name in levels and "levels" in self.target.options:
            model = replace(model, target=self.target.with_options(options))
            options["levels"] = {name: given for name, given in levels.items() if name != self.target.name}
        for name in ("encoder", "predictor"):
            part = getattr(self, name)
            taken = keywords.given(options, part.options)
            if taken:
                model = replace(model, **{name: part.with_options(taken)})
        return model

    def open(self, table: TableLike, reading: ReadingOptions | None = None, as_text: Iterable[str] = ()) -> Table:
        """A table, read as the training table was, except where `reading` says otherwise."""
        return self.encoder.open(table, self.target.name, list(as_text), reading.given() if reading else {})

    def answers_for(self, table: Table) -> Answers:
        """The outputs and the decisions for a table that `open` gave."""
        return self.answers(self.encoder.read(table), len(table))

    def answers(self, values: Values, rows: int) -> Answers:
        """The outputs and the decisions for so many `rows`, given what the encoder read from them."""
        outputs, chosen = np.empty((rows, *self.target.shape)), np.empty(rows, np.intp)
        stop = 0
        for x in self.encoder.blocks(values, rows, self.predictor.cells_at_once):
            start, stop = stop, stop + len(x)
            outputs[start:stop] = self.predictor.predict(x)
            if self.classes:
                chosen[start:stop] = self.predictor.choose(x, outputs[start:stop])
        if not self.classes:
            numbers = outputs if self.lowest is None else np.maximum(outputs, self.lowest)
            return Answers(numbers, numbers)
        if self.threshold is not None:
            chosen = Answers.of(outputs, self.target.positive, self.threshold).chosen
        chosen[np.isnan(outputs[:, 0])] = -1
        return Answers(outputs, chosen)

    def outputs_for(self, values: Values) -> np.ndarray:
        """The outputs alone, given what the encoder read from one column or more."""
        return self.answers(values, len(values[0])).outputs

    def labels_of(self, chosen: np.ndarray) -> np.ndarray:
        """Class positions as labels, with None where a row has no class. Numbers stay as they are."""
        if not self.classes:
            return chosen
        if (chosen < 0).any():
            return np.array([*self.classes, None], object)[chosen]
        return pd.Series(self.classes).to_numpy()[chosen]


def only(table: Table, rows: np.ndarray, lacking: str) -> Table:
    """Those rows of the table, with a notice that says what the others lack."""
    if len(rows) == len(table):
        return table
    first = table.column(0).place(int(np.setdiff1d(np.arange(len(table)), rows, assume_unique=True)[0]))
    notify(f"Left out {counted(len(table) - len(rows), 'row')} with no {lacking}, the first on {first}.")
    return table.take(rows)
