"""A table with a target, ready to have models fitted to any of its rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from port import metrics
from port.columns.table import Spelling, Table, TableLike, as_table, names_in
from port.nn.examples import class_weights
from port.splits import Splitter, split_rows
from port.tabular.inputs.blueprint import learn_blueprint
from port.tabular.inputs.target import Target, learn_target
from port.tabular.kinds.options import kind_and_settings
from port.tabular.kinds.training_matrix import TrainingMatrix
from port.tabular.model import TableModel, Training, labelled
from port.tabular.row_fingerprints import RowFingerprints

_SCORED_TRAINING_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class TrainingData:
    table: Table  # only the rows that have a target
    truth: np.ndarray
    positions: np.ndarray  # of those rows in the table as it was given
    target: Target
    roles: dict[str, list[str]]  # the columns to drop, and those said to be categorical or numeric
    class_weight: Any

    def take(self, rows: np.ndarray) -> "TrainingData":
        return replace(self, table=self.table.take(rows), truth=self.truth[rows], positions=self.positions[rows])

    def with_columns_of(self, model: TableModel) -> "TrainingData":
        """The study, less the columns that `model` left out, so that its scores hold for the next model too."""
        used = set(model.encoder.columns)
        return replace(self, roles=self.roles | {"drop": [name for name in self.table.names if name not in used]})

    def split(self, shares: Collection[float], seed: int) -> list[np.ndarray]:
        return split_rows(self.truth, list(shares), classes=bool(self.target.labels), seed=seed)

    def fit(self, kind_name: str, seed: int, options: Mapping[str, Any]) -> TableModel:
        """Everything that the model knows, it learns from this study's rows."""
        kind, settings = kind_and_settings(kind_name, options)
        blueprint = learn_blueprint(self.table, scaled=kind.scaled, **self.roles)
        values, truth, classes = blueprint.read(self.table), self.truth, len(self.target.labels)
        if settings.get("degree", 1) > 1:
            blueprint = blueprint.with_products(values, settings["degree"])
        weights = None if self.class_weight is None else class_weights(truth, self.class_weight)
        problem = TrainingMatrix(
            blueprint.matrix(values),
            truth,
            weights,
            classes,
            seed % 2**31,
            blueprint.number_columns,
            Splitter(truth, bool(classes)),
        )
        predictor = kind.fit(problem, **{key: settings[key] for key in kind.defaults})

        model = TableModel(kind_name.lower(), self.target, blueprint, predictor, settings | {"seed": seed})

        sample = np.random.default_rng(0).choice(len(truth), min(len(truth), _SCORED_TRAINING_ROWS), replace=False)
        outputs = model.answers([column[sample] for column in values], len(sample)).outputs
        guess = (np.bincount(truth, minlength=classes) / len(truth)).tolist() if classes else [float(truth.mean())]
        scores = metrics.scores(truth[sample], outputs, self.target.positive)
        return replace(model, training=Training(len(truth), guess, scores, RowFingerprints.of(values, truth)))


def read_training_data(
    table: TableLike, target: str, options: Mapping[str, Any], as_text: Collection[str] = ()
) -> tuple[TrainingData, dict[str, Any]]:
    """The study, and those of the options that are not about the table."""
    rest = dict(options)
    spelling = Spelling.of({field.name: rest.pop(field.name) for field in fields(Spelling) if field.name in rest})
    roles = {role: names_in(rest.pop(role, None)) for role in ("drop", "categorical", "numeric")}
    opened = as_table(table, spelling, as_text=[target, *roles["categorical"], *as_text])
    learnt = learn_target(opened.named(target), rest.pop("task", None), rest.pop("positive", None))
    roles["drop"].append(learnt.name)
    weight = rest.pop("class_weight", None)
    return TrainingData(
        *labelled(opened, learnt), learnt, roles, None if weight is None else learnt.by_position(weight)
    ), rest
