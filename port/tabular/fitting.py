"""`fit`, and `train`, which also says how good the model is."""

from dataclasses import dataclass
from typing import Any

from port import metrics
from port.columns.table import TableLike
from port.errors import holding_notices
from port.r.random import Random
from port.tabular.kinds.options import kind_and_settings
from port.tabular.model import TableModel
from port.tabular.training_data import read_training_data

_HELD_OUT = 0.2
_MOST_HELD_OUT = 3_000  # rows, which give an accuracy to within two points
_REFIT_UP_TO = 15_000  # rows; on more, those held out would add little for twice the time


def fit(table: TableLike, target: str, *, kind: str = "network", seed: int = 1, **options: Any) -> TableModel:
    """Fit a model to all the rows of a DataFrame or a file. `kind` is network, linear, tree, forest or boosted.

    The options (docs/tables.md) are about the file: sep, dec, header, encoding, na, day_first; the columns: task,
    positive, class_weight, drop, categorical, numeric; or the kind: hidden, penalty, degree, max_depth, min_gain,
    min_leaf, trees, features, learning_rate.
    """
    study, settings = read_training_data(table, target, options)
    return study.fit(kind, Random(seed).seed, settings)


@dataclass(frozen=True)
class Trained:
    model: TableModel
    rows: int  # with a target
    held_out: int
    scores: metrics.Scores  # on the held-out rows, by a model that had not seen them
    guessing: metrics.Scores  # on the same rows, of always giving the majority or the mean

    def to_dict(self) -> dict[str, Any]:
        target = self.model.target
        return {
            "kind": self.model.kind,
            "task": target.task,
            "classes": target.labels,
            "positive": None if target.positive is None else target.labels[target.positive],
            "inputs": self.model.encoder.columns,
            "rows": self.rows,
            "fitted_rows": self.model.training.rows,
            "held_out_rows": self.held_out,
            "scores": self.scores,
            "guessing": self.guessing,
        }


def train(
    table: TableLike, target: str, *, kind: str = "network", seed: int = 1, refit: bool | None = None, **options: Any
) -> Trained:
    """Like `fit`, but first score the model on rows held out from it.

    With `refit`, the default for all but large tables, the model returned is then fitted again on every row.
    """
    (study, settings), seed = read_training_data(table, target, options), Random(seed).seed
    kind_and_settings(kind, settings)
    rows = len(study.truth)
    share = min(_HELD_OUT, _MOST_HELD_OUT / rows)
    inside, outside = study.split((1 - share, share), seed)
    if len(inside) < 3 or not len(outside):
        raise ValueError(f"{study.table.source} has {rows} rows with a target, too few to hold any out. Add more rows.")
    kept = scored = study.take(inside).fit(kind, seed, settings)
    with holding_notices():  # a split is bound to leave a rare level on one side
        outputs = scored.answers_for(study.table.take(outside)).outputs
        if rows <= _REFIT_UP_TO if refit is None else refit:
            kept = study.with_columns_of(scored).fit(kind, seed, settings)
    truth, positive = study.truth[outside], study.target.positive
    guessing = metrics.scores(truth, scored.training.guesses(len(truth)), positive)
    return Trained(kept, rows, len(outside), metrics.scores(truth, outputs, positive), guessing)
