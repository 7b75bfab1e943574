"""A table with a target, typed once, and ready to have models fitted to any of its rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np

from port._base import metrics
from port._base.arguments import one_of
from port.columns.table import Spelling, Table, TableLike, as_table, names_in
from port.columns.typed import TypedColumn
from port.nn.examples import class_weights
from port.r.splits import Splitter
from port.tabular import importance
from port.tabular.blueprint import Blueprint, TypedTable, learn_blueprint, type_table
from port.tabular.keywords import ColumnOptions, ReadingOptions, SplitOptions
from port.tabular.kinds.base import TrainingMatrix, kind_and_settings
from port.tabular.model import TableModel, Values, only
from port.tabular.scoring import best_guess
from port.tabular.split_evidence import sample_of
from port.tabular.split_plan import AT_RANDOM, SplitPlan, plan_split
from port.tabular.target import Target, read_target
from port.tabular.training_record import RowFingerprints, Training

_SCORED_TRAINING_ROWS = 2_000
_LEAST_GROUPS_TO_SAMPLE = 20


@dataclass(frozen=True, eq=False)
class TrainingData:
    typed: TypedTable  # only the rows that have a target
    target: Target
    class_weight: Any
    plan: SplitPlan
    splitter: Splitter

    @property
    def truth(self) -> np.ndarray:
        return self.splitter.truth

    def take(self, rows: np.ndarray) -> "TrainingData":
        return replace(self, typed=self.typed.take(rows), splitter=self.splitter.take(rows))

    def fit(self, kind_name: str, seed: int, options: Mapping[str, Any]) -> TableModel:
        """Everything that the model knows of the target, it learns from these rows."""
        kind, settings = kind_and_settings(kind_name, options)
        blueprint = learn_blueprint(self.typed, scaled=kind.scaled)
        values, truth, classes = blueprint.encode(self.typed), self.truth, len(self.target.labels)
        if settings.get("degree", 1) > 1:
            blueprint = blueprint.with_products(values, settings["degree"])
        weights = None if self.class_weight is None else class_weights(truth, self.class_weight)
        x, splitter = blueprint.matrix(values), self.splitter.without_order()
        matrix = TrainingMatrix(x, truth, weights, classes, seed % 2**31, blueprint.number_columns, splitter)
        predictor = kind.fit(matrix, **{key: settings[key] for key in kind.defaults})
        model = TableModel(kind_name.lower(), self.target, blueprint, predictor, settings | {"seed": seed})
        if not classes and truth.min() >= 0 and model.kind != "linear":  # a line is left to be a line
            model = replace(model, lowest=0.0)
        return replace(model, training=self._record(model, values))

    def _record(self, model: TableModel, values: Values) -> Training:
        truth = self.truth
        sample = sample_of(np.arange(len(truth)), _SCORED_TRAINING_ROWS)
        outputs = model.answers([column[sample] for column in values], len(sample))
        scores = metrics.scores(truth[sample], outputs, self.target.positive)
        guess = best_guess(truth, len(model.classes))
        return Training(len(truth), guess, scores, RowFingerprints.of(values, truth), self.plan.split_by)

    def values_for(self, model: TableModel) -> Values:
        """These rows, as a model that was fitted to some rows of the same table takes them."""
        return cast(Blueprint, model.encoder).encode(self.typed)

    def answers(self, model: TableModel) -> metrics.Answers:
        return model.answers(self.values_for(model), len(self.truth))

    def explained(self, model: TableModel, rows: "TrainingData", tested: TableModel | None = None) -> TableModel:
        """The model, with a record of which columns matter.

        Importance is measured with `tested`, a model that has not seen `rows`; or with none, on the model itself.
        """
        unexplained = importance.unexplained_by_each(
            self.typed.inputs, self.truth, self.splitter.classes, self._unrelated_rows()
        )
        unexplained.pop(self.plan.time or "", None)  # a drift is no leak
        measured, predictions = tested or model, importance.PREDICTIONS
        if tested is None:  # nobody asked for a score, so it must cost little beside the fit
            predictions //= 4
        blueprint = cast(Blueprint, measured.encoder)
        likeliest = sorted(blueprint.columns, key=lambda name: unexplained.get(name, 0))[: importance.MOST_COLUMNS]
        sample = rows.take(sample_of(np.arange(len(rows.truth)), importance.MOST_ROWS))
        importances = importance.permutation_importance(
            dict(zip(blueprint.columns, blueprint.encode(sample.typed), strict=True)),
            sample.truth,
            measured.outputs_for,
            likeliest,
            predictions,
            # The latest rows hardly differ in their time, so it is shuffled among all the rows.
            {column.name: column.values for column in self.typed.inputs if column.name == self.plan.time},
        )
        training = replace(
            cast(Training, model.training),
            deciding=importance.deciding(unexplained),
            importance=importances,
            importance_on="training" if tested is None else "held-out",
        )
        return replace(model, training=training)

    def _unrelated_rows(self) -> np.ndarray:
        """One row of each group, since anything that is constant for a customer seems to decide the customer's fate."""
        groups = self.splitter.groups
        if groups is not None:
            members = np.unique(groups, return_index=True)[1]
            if len(members) >= _LEAST_GROUPS_TO_SAMPLE or np.array_equal(self.truth[members][groups], self.truth):
                return members
        return np.arange(len(self.truth))


class LabelledTable(NamedTuple):
    table: Table  # only the rows that have a target
    positions: np.ndarray  # of those rows in the table as it was given
    data: TrainingData


def read_training_data(
    table: TableLike,
    target_name: str,
    reading: ReadingOptions,
    columns: ColumnOptions,
    splitting: SplitOptions,
    as_text: Collection[str] = (),
) -> LabelledTable:
    """From a table to typed columns and a plan for splitting them."""
    at_random = one_of("split", splitting.split, {"auto": False, "random": True})
    split_by, time = splitting.split_by, splitting.time
    if at_random and (split_by is not None or time is not None):
        raise ValueError("A random split ignores groups and time. Leave out either it, or --split-by and --time.")
    drop, categorical, numeric = names_in(columns.drop), names_in(columns.categorical), names_in(columns.numeric)
    opened = as_table(table, Spelling.of(reading.given()), as_text=[target_name, *categorical, *as_text])
    target, positions, truth = read_target(opened.named(target_name), columns.task, columns.positive)
    class_weight = None if columns.class_weight is None else target.by_position(columns.class_weight)
    opened = only(opened, positions, repr(target.name))
    typed = type_table(opened, target.name, drop=drop, categorical=categorical, numeric=numeric)

    def splitting_column(name: str | None) -> TypedColumn | None:
        if name is None:
            return None
        column = opened.named(name)
        if column.name == target.name:
            raise ValueError(f"{target.name!r} is the target, so it cannot also split the rows. Name another column.")
        return typed.named(column.name)

    classes = bool(target.labels)
    if at_random:
        plan, splitter = AT_RANDOM, Splitter(truth, classes)
    else:
        plan, splitter = plan_split(typed.columns, truth, classes, splitting_column(split_by), splitting_column(time))
    return LabelledTable(opened, positions, TrainingData(typed, target, class_weight, plan, splitter))
