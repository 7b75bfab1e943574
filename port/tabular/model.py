"""A fitted model of a table: it predicts from new tables, and it can be saved."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from port import metrics, storage
from port.columns.table import Table, TableLike
from port.errors import counted, notify
from port.files import StrPath
from port.tabular.inputs.target import Target
from port.tabular.interfaces import Encoder, Predictor, Values, restored, stored
from port.tabular.registry import class_of
from port.tabular.row_fingerprints import RowFingerprints

KIND = "table model"


@dataclass(frozen=True)
class Training:
    """What a model remembers of its training."""

    rows: int
    guess: list[float]  # the classes' shares, or the target's mean
    scores: metrics.Scores  # on those same rows, or a sample of them
    fingerprints: RowFingerprints

    def guesses(self, count: int) -> np.ndarray:
        """The outputs of a model that ignores its inputs."""
        return np.tile(self.guess, (count, 1)) if len(self.guess) > 1 else np.full(count, self.guess[0])


class Answers(NamedTuple):
    """What a model says of some rows."""

    outputs: np.ndarray  # probabilities (rows, classes), or numbers; NaN where it has no prediction
    chosen: np.ndarray  # each row's class as a position, or -1 where it has none; for regression, the numbers again


@dataclass(frozen=True, eq=False, repr=False)
class TableModel:
    """Its methods take a DataFrame or the path of a file, and the reading options of `port.fit`."""

    kind: str
    target: Target
    encoder: Encoder
    predictor: Predictor
    settings: dict[str, Any] = field(default_factory=dict)
    training: Training | None = None  # a model from R remembers nothing
    threshold: float | None = None  # of the positive class's probability; with none, the predictor chooses

    @property
    def classes(self) -> list[Any]:
        """The labels, in the order of `predict_proba`'s columns. There are none for regression."""
        return self.target.labels

    def predict(self, table: TableLike, **options: Any) -> np.ndarray:
        """For each row, a label as it was in the training table, or a number."""
        model, reading = self.with_options(options)
        return self.labels_of(model.answers_for(model.open(table, **reading)).chosen)

    def predict_proba(self, table: TableLike, **options: Any) -> pd.DataFrame:
        """A column of probabilities for each class."""
        if not self.classes:
            raise ValueError(f"This model is a {self.target}, so it has no probabilities. Call predict.")
        model, reading = self.with_options(options)
        outputs = model.answers_for(model.open(table, **reading)).outputs
        return pd.DataFrame(outputs, table.index if isinstance(table, pd.DataFrame) else None, self.classes)

    def rules(self) -> Any:
        """A tree model's rules, which print as indented text."""
        rules_of = getattr(self.predictor, "rules", None)
        if rules_of is None:
            raise ValueError(f"Only a single tree has rules, and this is a {self.kind} model. Fit one of kind 'tree'.")
        return rules_of(self)

    def save(self, path: StrPath) -> None:
        """Write the model for `port.load`."""
        content = {
            "kind": self.kind,
            "target": stored(self.target),
            "encoder": stored(self.encoder),
            "predictor": stored(self.predictor),
            "settings": self.settings,
            "training": None if self.training is None else asdict(self.training),
            "threshold": self.threshold,
        }
        storage.write(path, KIND, content)

    @classmethod
    def from_content(cls, content: storage.Content) -> "TableModel":
        if "blueprint" in content:
            content = from_version_1(content)
        parts = {
            "target": restored(content["target"], Target),
            "encoder": restored(content["encoder"], Encoder),  # type: ignore[type-abstract]
            "predictor": restored(content["predictor"], Predictor),  # type: ignore[type-abstract]
        }
        training = content["training"]
        if training is not None:
            training = Training(**training | {"fingerprints": RowFingerprints(**training["fingerprints"])})
        model = cls(**content | parts | {"training": training})
        # One trial row shows now, and not at some later prediction, whether the parts fit each other.
        width = len(model.encoder.headings)
        model.predictor.check(width)
        with np.errstate(all="ignore"):
            trial = model.predictor.predict(np.zeros((1, width), np.float32))
        if trial.shape[1:] != model.target.shape:
            raise ValueError("its outputs do not fit its target")
        return model

    def __getattr__(self, name: str) -> Any:
        """What is particular to one sort of model, such as `network`, lives in its predictor."""
        if name != "predictor" and name in self.predictor.attributes():
            return getattr(self.predictor, name)
        raise AttributeError(f"This model has no attribute {name!r}.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.predictor.attributes()]

    def __repr__(self) -> str:
        description = self.predictor.describe(self)
        lines = []
        if self.training or not description:
            lines.append(f"A {self.kind} model: {self.target}.")
        if self.training:
            inputs = counted(len(self.encoder.columns), "input column")
            lines.append(f"Fitted on {counted(self.training.rows, 'row')} and {inputs}.")
        if self.threshold is not None:
            lines.append(f"It calls a row positive from a probability of {self.threshold:.4g}.")
        return "\n".join(filter(None, [*lines, description]))

    def with_options(self, options: dict[str, Any]) -> tuple["TableModel", dict[str, Any]]:
        """The model with those of the options that its parts take, and the remaining options."""
        model, remaining = self, dict(options)
        for name in ("encoder", "predictor"):
            part = getattr(self, name)
            given = {option: remaining.pop(option) for option in part.options if option in remaining}
            if given:
                model = replace(model, **{name: part.with_options(given)})
        return model, remaining

    def open(self, table: TableLike, as_text: Iterable[str] = (), **reading: Any) -> Table:
        """A table, read as the training table was."""
        return self.encoder.open(table, self.target.name, list(as_text), reading)

    def answers_for(self, table: Table) -> Answers:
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
            return Answers(outputs, outputs)
        if self.threshold is not None:
            chosen = metrics.decide(outputs, self.target.positive, self.threshold)
        chosen[np.isnan(outputs[:, 0])] = -1
        return Answers(outputs, chosen)

    def labels_of(self, chosen: np.ndarray) -> np.ndarray:
        """Class positions as labels, with None where a row has no class. Numbers stay as they are."""
        if not self.classes:
            return chosen
        if (chosen < 0).any():
            return np.array([*self.classes, None], object)[chosen]
        return pd.Series(self.classes).to_numpy()[chosen]


def from_version_1(content: storage.Content) -> storage.Content:
    """A table model of format version 1 had no tags, and kept the training table's header with its scores."""
    training = dict(content["training"])
    blueprint = content["blueprint"] | {"table_columns": training.pop("columns"), "na": training.pop("na")}
    training["fingerprints"] = training.pop("sketch")

    def tagged(tag: str, old: storage.Content) -> storage.Content:
        registered: Any = class_of(tag)
        return {"tag": tag, "content": registered.from_version_1(old)}

    return {
        "kind": content["kind"],
        "target": tagged("target", content["target"]),
        "encoder": tagged("blueprint", blueprint),
        "predictor": tagged(content["kind"], content["predictor"]),
        "settings": content["settings"],
        "training": training,
        "threshold": content["threshold"],
    }


def labelled(table: Table, target: Target) -> tuple[Table, np.ndarray, np.ndarray]:
    """The rows that have a target, its class number or value in each, and their positions in the table."""
    rows, truth = target.truth_in(table)
    if not len(rows):
        raise ValueError(f"No row of {table.source} has a value for {target.name!r}. Pass rows whose answer is known.")
    if len(rows) == len(table):
        return table, truth, rows
    first = table.column(0).place(int(np.setdiff1d(np.arange(len(table)), rows, assume_unique=True)[0]))
    notify(f"Left out {counted(len(table) - len(rows), 'row')} with no {target.name!r}, the first on {first}.")
    return table.take(rows), truth, rows
