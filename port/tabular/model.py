"""A fitted model of a table: it predicts from new tables, and it can be saved."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from port import metrics, storage
from port.columns.table import Expected, Spelling, Table, TableLike, as_table
from port.errors import counted, notify
from port.files import StrPath
from port.tabular.inputs.blueprint import Blueprint, Values
from port.tabular.inputs.features import Category, Number
from port.tabular.inputs.target import Target
from port.tabular.kinds.predictors import Predictor, Trees, predictor_from
from port.tabular.kinds.rules import Rule, rules_of
from port.tabular.row_fingerprints import RowFingerprints

KIND = "table model"


@dataclass(frozen=True)
class Training:
    """What a model remembers of its training."""

    rows: int
    columns: list[str]  # all of the table's, which name those of a file that has no header
    na: list[str]  # the user's own markers of a missing value
    guess: list[float]  # the classes' shares, or the target's mean
    scores: metrics.Scores  # on those same rows, or a sample of them
    sketch: RowFingerprints

    def guesses(self, count: int) -> np.ndarray:
        """The outputs of a model that ignores its inputs."""
        return np.tile(self.guess, (count, 1)) if len(self.guess) > 1 else np.full(count, self.guess[0])


@dataclass(frozen=True, eq=False, repr=False)
class TableModel:
    """Its methods take a DataFrame or the path of a file, and the reading options of `port.fit`."""

    kind: str
    settings: dict[str, Any]
    target: Target
    blueprint: Blueprint
    predictor: Predictor
    training: Training
    threshold: float | None = None  # of the positive class's probability; with none, the likelier class is chosen

    @property
    def classes(self) -> list[Any]:
        """The labels, in the order of `predict_proba`'s columns. There are none for regression."""
        return self.target.labels

    def predict(self, table: TableLike, **reading: Any) -> np.ndarray:
        """For each row, a label as it was in the training table, or a number."""
        return self.decide(self.outputs_for(self.open(table, **reading)))

    def predict_proba(self, table: TableLike, **reading: Any) -> pd.DataFrame:
        """A column of probabilities for each class."""
        if not self.classes:
            raise ValueError(f"This model is a {self.target}, so it has no probabilities. Call predict.")
        outputs = self.outputs_for(self.open(table, **reading))
        return pd.DataFrame(outputs, table.index if isinstance(table, pd.DataFrame) else None, self.classes)

    def rules(self) -> Rule:
        """A tree model's rules, which print as indented text."""
        if not isinstance(self.predictor, Trees) or self.predictor.splits is None:
            raise ValueError(f"Only a single tree has rules, and this is a {self.kind} model. Fit one of kind 'tree'.")
        return rules_of(self.predictor, self.blueprint, self.target)

    def save(self, path: StrPath) -> None:
        """Write the model for `port.load`."""
        plain = {"kind": self.kind, "settings": self.settings, "threshold": self.threshold}
        parts = {"blueprint": self.blueprint.to_content(), "predictor": self.predictor.to_content()}
        storage.write(path, KIND, plain | parts | {"target": asdict(self.target), "training": asdict(self.training)})

    @classmethod
    def from_content(cls, content: storage.Content) -> "TableModel":
        blueprint, target = Blueprint.from_content(content["blueprint"]), Target(**content["target"])
        training = Training(**content["training"] | {"sketch": RowFingerprints(**content["training"]["sketch"])})
        predictor = predictor_from(content["predictor"], len(blueprint.headings))
        model = cls(content["kind"], content["settings"], target, blueprint, predictor, training, content["threshold"])
        # One trial row shows now, and not at some later prediction, whether the parts fit each other.
        model.decide(model.outputs([np.zeros(1, int) for _ in blueprint.features]))
        return model

    def __repr__(self) -> str:
        inputs = counted(len(self.blueprint.features), "input column")
        lines = [
            f"A {self.kind} model: {self.target}.",
            f"Fitted on {counted(self.training.rows, 'row')} and {inputs}.",
        ]
        if self.threshold is not None:
            lines.append(f"It calls a row positive from a probability of {self.threshold:.4g}.")
        if self.kind == "tree":
            lines.append(str(self.rules()))
        return "\n".join(lines)

    def open(self, table: TableLike, as_text: Iterable[str] = (), **reading: Any) -> Table:
        """A table, read as the training table was."""
        text = [self.target.name, *as_text, *(own.name for own in self.blueprint.features if isinstance(own, Category))]
        spelling = Spelling.of(reading | {"na": [*self.training.na, *Spelling.of(reading).na]})
        commas = any(isinstance(own, Number) and own.decimal_comma for own in self.blueprint.features)
        expected = Expected(self.training.columns, self.target.name, "," if commas else None)
        return as_table(table, spelling, as_text=text, expected=expected)

    def outputs(self, values: Values) -> np.ndarray:
        """Probabilities (rows, classes), or numbers (rows,), for what the blueprint read."""
        return outputs_of(self.predictor, self.blueprint, values, len(self.classes))

    def outputs_for(self, table: Table) -> np.ndarray:
        return self.outputs(self.blueprint.read(table))

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        if not self.classes:
            return outputs
        labels = pd.Series(self.classes).to_numpy()
        return labels[metrics.decide(outputs, self.target.positive, self.threshold)]


def outputs_of(predictor: Predictor, blueprint: Blueprint, values: Values, classes: int) -> np.ndarray:
    none = np.empty((0, classes) if classes else 0)
    return np.concatenate([none, *map(predictor.predict, blueprint.blocks(values, predictor.cells_at_once))])


def labelled(table: Table, target: Target) -> tuple[Table, np.ndarray, np.ndarray]:
    """The rows that have a target, its class number or value in each, and their positions in the table."""
    column = table.named(target.name)
    rows, truth = target.read(column)
    if not len(rows):
        raise ValueError(f"No row of {table.source} has a value for {target.name!r}. Pass rows whose answer is known.")
    if len(rows) == len(table):
        return table, truth, rows
    first = column.place(int(np.setdiff1d(np.arange(len(table)), rows, assume_unique=True)[0]))
    notify(f"Left out {counted(len(table) - len(rows), 'row')} with no {target.name!r}, the first on {first}.")
    return table.take(rows), truth, rows
