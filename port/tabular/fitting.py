"""`fit`, and `train`, which also says how good the model is."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from port._base.errors import counted, explaining_memory
from port.columns.table import TableLike
from port.r.random import Seed, seed_number
from port.tabular.keywords import ColumnOptions, KindOptions, Names, ReadingOptions, SplitOptions
from port.tabular.kinds.base import kind_and_settings
from port.tabular.model import TableModel
from port.tabular.scoring import Scored, best_guess, score
from port.tabular.split_plan import SplitPlan
from port.tabular.training_data import read_training_data

_HELD_OUT = 0.2
_MOST_HELD_OUT = 3_000  # rows, which give an accuracy to within two points
_REFIT_UP_TO = 15_000  # rows; on more, those held out would add little for twice the time


@explaining_memory
def fit(
    table: TableLike,
    target: str,
    *,
    kind: str = "network",
    seed: Seed = 1,
    hidden: int | Sequence[int] | None = None,
    penalty: float | None = None,
    degree: int | None = None,
    max_depth: int | None = None,
    min_gain: float | None = None,
    min_leaf: int | None = None,
    trees: int | None = None,
    features: int | str | None = None,
    learning_rate: float | None = None,
    task: str | None = None,
    positive: Any = None,
    class_weight: str | Mapping[Any, float] | None = None,
    drop: Names = None,
    categorical: Names = None,
    numeric: Names = None,
    split: str = "auto",
    split_by: str | None = None,
    time: str | None = None,
    sep: str | None = None,
    dec: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    na: Names = None,
    not_na: Names = None,
    day_first: bool | None = None,
    merge_spellings: bool | None = None,
) -> TableModel:
    """Fit a model to all the rows of a table.

    Parameters
    ----------
    table : DataFrame or path
        A row for each example.
    target : str
        The column to predict.
    kind : {"network", "linear", "tree", "forest", "boosted"}, default "network"
        The last three need the `trees` extra.
    seed : int or port.r.Random, default 1
        The same seed gives the same model. A `Random` carries on its stream.
    hidden : int or list of int, default 64
        For a network, the units in each hidden layer.
    penalty : float, optional
        For a network or a linear model, the ridge penalty. By default it is chosen from the rows.
    degree : int, default 1
        For a network or a linear model, add products of the numeric columns up to this degree.
    max_depth : int, optional
        For the three kinds of trees. A single tree's default is 4.
    min_gain : float, default 0
        For a single tree, the least gain for a split.
    min_leaf : int, optional
        For a tree or a forest, the fewest rows in a leaf.
    trees : int, optional
        The number of trees in a forest (default 100), or of rounds of boosting.
    features : int, "sqrt" or "all", optional
        For a forest, how many features each split chooses among.
    learning_rate : float, optional
        For boosting.
    task : {"classification", "regression"}, optional
        By default it follows from the target's values.
    positive : label, optional
        The class of interest, of two. By default it is 1, yes or true, or else the rarer.
    class_weight : "balanced" or dict, optional
        A weight for each label. "balanced" gives each class the same weight in all.
    drop, categorical, numeric : str or list of str, optional
        Columns to leave out, to take as levels, and to take as numbers.
    split : {"auto", "random"}, default "auto"
        "auto" keeps copies and groups of rows together, and follows time where the target drifts. It governs every
        split, including the inner ones on which a model chooses its penalty or stops early.
    split_by : str, optional
        A column, such as a customer's code, whose rows stay on one side of every split.
    time : str, optional
        A column of dates or numbers. The latest rows by it are the ones held out.
    sep, dec : str, optional
        A file's separator and decimal mark. By default they are found from the file.
    encoding : str, default "utf-8"
        A file's encoding.
    header : bool, optional
        Whether a file's first row names the columns. By default it is found from the file.
    na, not_na : str or list of str, optional
        Further markers of a missing value, and usual markers such as "NA" that are real labels here.
    day_first : bool, optional
        Whether 01/02/2024 is 1 February, where the dates leave it in doubt.
    merge_spellings : bool, optional
        Whether labels that differ only in letter case, trailing zeros or a stray mark are one level.

    Returns
    -------
    TableModel

    See Also
    --------
    port.tabular.train : Also scores the model on rows that it has not seen.

    Examples
    --------
    >>> import port
    >>> table = port.load_default()
    >>> model = port.fit(table, "default", kind="linear")
    >>> model.predict(table[:3])
    array([0, 0, 0])
    """
    reading = ReadingOptions(sep, dec, encoding, header, na, not_na, day_first, merge_spellings)
    columns = ColumnOptions(task, positive, class_weight, drop, categorical, numeric)
    settings = KindOptions(hidden, penalty, degree, max_depth, min_gain, min_leaf, trees, features, learning_rate)
    kind_and_settings(kind, settings._asdict())  # a wrong option is refused before the table is read
    data = read_training_data(table, target, reading, columns, SplitOptions(split, split_by, time)).data
    return data.explained(data.fit(kind, seed_number(seed), settings._asdict()), data)


@dataclass(frozen=True, eq=False)
class Trained(Scored):
    """A model, and how it did on rows that it had not seen.

    Attributes
    ----------
    model : TableModel
    scores, guessing : dict
        The model's scores on the held-out rows, and those of always giving the majority or the mean.
    intervals : dict
        The 95% interval of each score, as (low, high).
    against_guessing : {"better", "unclear", "no better"}
    rows, held_out : int
        The rows that have a target, and how many of them were held out.
    split : SplitPlan
        How they were chosen, and why.
    """

    model: TableModel = field(repr=False)
    rows: int
    held_out: int
    split: SplitPlan

    def to_dict(self) -> dict[str, Any]:
        """What `nnport train --json` prints."""
        target = self.model.target
        return {
            "kind": self.model.kind,
            "task": target.task,
            "classes": target.labels,
            "positive": None if target.positive is None else target.labels[target.positive],
            "inputs": self.model.encoder.columns,
            "rows": self.rows,
            "held_out_rows": self.held_out,
            "split": asdict(self.split),
            **super().to_dict(),
            **self.model.understood(),
        }


@explaining_memory
def train(
    table: TableLike,
    target: str,
    *,
    kind: str = "network",
    seed: Seed = 1,
    refit: bool | None = None,
    hidden: int | Sequence[int] | None = None,
    penalty: float | None = None,
    degree: int | None = None,
    max_depth: int | None = None,
    min_gain: float | None = None,
    min_leaf: int | None = None,
    trees: int | None = None,
    features: int | str | None = None,
    learning_rate: float | None = None,
    task: str | None = None,
    positive: Any = None,
    class_weight: str | Mapping[Any, float] | None = None,
    drop: Names = None,
    categorical: Names = None,
    numeric: Names = None,
    split: str = "auto",
    split_by: str | None = None,
    time: str | None = None,
    sep: str | None = None,
    dec: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    na: Names = None,
    not_na: Names = None,
    day_first: bool | None = None,
    merge_spellings: bool | None = None,
) -> Trained:
    """Fit a model as `port.fit` does, but first score it on a fifth of the rows, up to 3,000, held out from it.

    Parameters
    ----------
    table : DataFrame or path
        A row for each example.
    target : str
        The column to predict.
    kind : str, default "network"
        As in `port.fit`.
    seed : int or port.r.Random, default 1
        It decides the split and the fit.
    refit : bool, optional
        Whether the model is then fitted again on every row. By default it is, up to 15,000 rows, and whenever the
        rows held out were the latest.
    hidden, penalty, degree, max_depth, min_gain, min_leaf, trees, features, learning_rate : optional
        The kind's options, as in `port.fit`.
    task, positive, class_weight, drop, categorical, numeric : optional
        What the columns are, as in `port.fit`.
    split, split_by, time : optional
        How to split the rows, as in `port.fit`.
    sep, dec, encoding, header, na, not_na, day_first, merge_spellings : optional
        How to read the table, as in `port.fit`.

    Returns
    -------
    Trained

    Examples
    --------
    >>> import port
    >>> from port.tabular import train
    >>> trained = train(port.load_default(), "default", kind="linear")
    >>> trained.split.method, trained.held_out, trained.against_guessing
    ('random', 200, 'better')
    """
    reading = ReadingOptions(sep, dec, encoding, header, na, not_na, day_first, merge_spellings)
    columns = ColumnOptions(task, positive, class_weight, drop, categorical, numeric)
    settings = KindOptions(hidden, penalty, degree, max_depth, min_gain, min_leaf, trees, features, learning_rate)
    seed = seed_number(seed)
    kind_and_settings(kind, settings._asdict())  # a wrong option is refused before the table is read
    opened, _, data = read_training_data(table, target, reading, columns, SplitOptions(split, split_by, time))
    rows = len(data.truth)
    share = min(_HELD_OUT, _MOST_HELD_OUT / rows)
    training, held_out = map(data.take, data.splitter.parts((1 - share, share), seed))
    if len(training.truth) < 3 or not len(held_out.truth):
        raise ValueError(
            f"{opened.source} has {counted(rows, 'row')} with a target, too few to hold any out. Add more."
        )
    tested = kept = training.fit(kind, seed, settings._asdict())
    guess = best_guess(training.truth, len(tested.classes))
    scored = score(held_out.truth, held_out.answers(tested), guess, data.target.positive, held_out.splitter.alike())
    if refit is None:
        refit = rows <= _REFIT_UP_TO or data.plan.time is not None
    if refit:
        kept = data.fit(kind, seed, settings._asdict())
    model = data.explained(kept, held_out, tested)
    return Trained(**vars(scored), model=model, rows=rows, held_out=len(held_out.truth), split=data.plan)
