"""caret's `confusionMatrix`: the table, its statistics with their exact tests, and the layout in which they print."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from port._base.errors import counted, listing, notify
from port._base.metrics import Counts, ratio
from port._base.text import pad, text_width
from port.r.arithmetic import long_sum
from port.r.factor import Factor, as_vector, distinct, in_order, label
from port.r.formatting import format_number, format_numbers, format_p_values, matrix_lines

MAX_CLASSES = 1_000


@dataclass(frozen=True, eq=False, repr=False)
class ConfusionMatrix:
    """Statistics go under caret's names, with NaN for one that is undefined. It prints as caret's does.

    Attributes
    ----------
    table : DataFrame
        The counts, with predictions in rows and the truth in columns.
    overall : Series
        Accuracy with its interval, kappa, and the tests.
    by_class : Series or DataFrame
        The statistics of the positive one of two classes, or else a row for each class.
    positive : label or None
        None with more than two classes.

    Examples
    --------
    >>> from port import r
    >>> r.confusion_matrix(predicted=[0, 1, 1, 1], truth=[0, 0, 1, 1]).table.to_numpy().tolist()
    [[1, 0], [1, 2]]
    """

    table: pd.DataFrame
    overall: pd.Series
    by_class: pd.Series | pd.DataFrame
    positive: Any

    def __repr__(self) -> str:
        counts, levels = self.table.to_numpy(), self.table.index.tolist()
        shown = range(len(levels)) if self.positive is None else [levels.index(self.positive)]
        by_class = {label(levels[position]): _class_statistics(counts, position) for position in shown}
        return _caret_layout(counts, list(map(label, levels)), self.overall.to_dict(), by_class)


def confusion_matrix(*, predicted: Any, truth: Any, positive: Any = None) -> ConfusionMatrix:
    """Compare predicted labels with the true ones, as caret's `confusionMatrix` does.

    Parameters
    ----------
    predicted, truth : array-like
        A label for each row. A Categorical gives the order of the classes.
    positive : label, optional
        The class of interest, of two. As in caret, it is by default the first level.

    Returns
    -------
    ConfusionMatrix

    Examples
    --------
    >>> from port import r
    >>> matrix = r.confusion_matrix(predicted=[1, 0, 1, 1], truth=[1, 0, 0, 1], positive=1)
    >>> float(matrix.overall["Accuracy"]), float(matrix.by_class["Sensitivity"])
    (0.75, 1.0)
    """
    predicted, truth = as_vector("predicted", predicted), as_vector("truth", truth)
    if len(predicted) != len(truth):
        raise ValueError(
            f"predicted has {len(predicted):,} values but truth has {len(truth):,}. Pass one for each row."
        )
    counts, levels = _cross_table(predicted, truth, positive)
    if positive is not None and _key(positive) not in map(_key, levels):
        raise ValueError(f"positive is {positive!r}, but the classes are {listing(levels)}. Pass one of them.")
    if len(levels) == 2:
        position = 0 if positive is None else [_key(level) for level in levels].index(_key(positive))
        positive, by_class = levels[position], pd.Series(_class_statistics(counts, position), dtype=float)
    else:
        rows = [_class_statistics(counts, position) for position in range(len(levels))]
        positive, by_class = None, pd.DataFrame(rows, [f"Class: {label(level)}" for level in levels], dtype=float)
    table = pd.DataFrame(counts, pd.Index(levels, name="Prediction"), pd.Index(levels, name="Reference"))
    return ConfusionMatrix(table, pd.Series(_overall(counts)), by_class, positive)


def _key(level: Any) -> str:
    """1, 1.0, True and "1" are one class."""
    return (
        str(int(level)) if isinstance(level, bool | np.bool_ | float | np.floating) and level % 1 == 0 else label(level)
    )


def _cross_table(predicted: Any, truth: Any, positive: Any) -> tuple[np.ndarray, list[Any]]:
    guess, actual = distinct(predicted), distinct(truth)
    if any(isinstance(level, float) and 0 < level < 1 and level not in actual.levels for level in guess.levels[:50]):
        raise ValueError("predicted holds probabilities. Turn them into classes first, such as with numpy.round.")
    if max(len(guess.levels), len(actual.levels)) > MAX_CLASSES:
        raise ValueError(
            f"There are more than {MAX_CLASSES:,} classes, which is the limit. Pass labels, not measurements."
        )
    levels = _shared_levels(guess, actual, positive)
    if not (isinstance(truth, pd.Categorical) or isinstance(predicted, pd.Categorical)):
        levels = [levels[position] for position in in_order(levels)]
    elif not isinstance(truth, pd.Categorical):
        levels = _shared_levels(actual, guess, positive)
    # Counted in each side's own codes, with the missing values first, and then moved to the shared levels.
    shape = len(guess.levels) + 1, len(actual.levels) + 1
    cells = (guess.codes.astype(np.intp, copy=False) + 1) * shape[1] + actual.codes + 1
    raw = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)[1:, 1:]
    place = {_key(level): position for position, level in enumerate(levels)}
    counts = np.zeros((len(levels), len(levels)), np.int64)
    np.add.at(counts, np.ix_(*([place[_key(level)] for level in side.levels] for side in (guess, actual))), raw)
    if counts.sum() == 0:
        raise ValueError("No row has both a prediction and a true label. Pass at least one.")
    if left_out := len(truth) - int(counts.sum()):
        notify(f"Left out {counted(left_out, 'row')} with a missing prediction or label, as caret does.")
    return counts, levels


def _shared_levels(second: Factor, first: Factor, positive: Any) -> list[Any]:
    levels = {_key(level): level for level in first.levels}
    if min(len(first.levels), len(second.levels)) > 1 and levels.keys().isdisjoint(map(_key, second.levels)):
        raise ValueError(
            f"predicted and truth share no label: one has {listing(second.levels)} and the other "
            f"{listing(first.levels)}. Spell the classes alike."
        )
    for level in second.levels:
        levels.setdefault(_key(level), level)
    if len(levels) == 1:
        [(key, only)] = levels.items()
        if key in ("0", "1"):
            return [type(only)(0), type(only)(1)]
        if positive is None or _key(positive) == key:
            raise ValueError(f"The only class is {only!r}. Pass truth as a pandas Categorical that lists every class.")
        return [only, positive]
    return list(levels.values())


def accuracy_and_kappa(counts: np.ndarray) -> tuple[float, float]:
    n = int(counts.sum())
    accuracy, by_chance = int(counts.trace()) / n, float(long_sum(counts.sum(axis=0) / n * (counts.sum(axis=1) / n)))
    return accuracy, ratio(accuracy - by_chance, 1 - by_chance)


def _overall(counts: np.ndarray) -> dict[str, float]:
    n, right = int(counts.sum()), int(counts.trace())
    accuracy, kappa = accuracy_and_kappa(counts)
    majority = int(counts.sum(axis=0).max()) / n
    lower, upper = exact_interval(right, n)
    return {
        "Accuracy": accuracy,
        "Kappa": kappa,
        "AccuracyLower": lower,
        "AccuracyUpper": upper,
        "AccuracyNull": majority,
        "AccuracyPValue": upper_tail(right, n, majority),
        "McnemarPValue": _mcnemar(counts),
    }


def _mcnemar(counts: np.ndarray) -> float:
    above = np.triu_indices(len(counts), 1)
    gaps, totals = np.abs(counts - counts.T)[above], (counts + counts.T)[above]
    if not totals.all():
        return math.nan
    if len(counts) == 2:  # the continuity correction
        gaps = np.maximum(gaps - 1, 0)
    return chi_squared_tail(float(np.sum(gaps**2 / totals)), len(totals))


def _class_statistics(counts: np.ndarray, position: int) -> dict[str, float | None]:
    """One class against the rest. caret prints NA (None here) where a class is absent, and NaN for 0 / 0."""
    n, hits = int(counts.sum()), int(counts[position, position])
    called, actual = int(counts[position].sum()), int(counts[:, position].sum())
    rejections = n - called - actual + hits
    totals = Counts(hits, called, actual, n)
    recall = float(totals.rate("recall")) if actual else None
    specificity = rejections / (n - actual) if actual < n else None
    precision = float(totals.rate("precision")) if called else None
    positive_value = negative_value = balanced = None
    if recall is not None and specificity is not None:
        # By way of the prevalence, as caret documents them, so that a tie in the fifth digit prints alike.
        share, balanced = actual / n, (recall + specificity) / 2
        positive_value = ratio(recall * share, recall * share + (1 - specificity) * (1 - share))
        negative_value = ratio(specificity * (1 - share), (1 - recall) * share + specificity * (1 - share))
    return {
        "Sensitivity": recall,
        "Specificity": specificity,
        "Pos Pred Value": positive_value,
        "Neg Pred Value": negative_value,
        "Precision": precision,
        "Recall": recall,
        "F1": None if precision is None or recall is None else ratio(2 * precision * recall, precision + recall),
        "Prevalence": actual / n,
        "Detection Rate": hits / n,
        "Detection Prevalence": called / n,
        "Balanced Accuracy": balanced,
    }


def upper_tail(k: int, n: int, p: float) -> float:
    """The chance of `k` or more successes in `n` trials."""
    if k == 0 or p == 1:
        return 1.0
    return 0.0 if p == 0 else _tail_and_term(k, n, p)[0]


def exact_interval(k: int, n: int) -> tuple[float, float]:
    """The 95% Clopper-Pearson interval for `k` successes in `n` trials, as `binom.test` gives it."""
    tail = (1 - 0.95) / 2
    return _lower_bound(k, n, tail), 1 - _lower_bound(n - k, n, tail)


def chi_squared_tail(statistic: float, freedom: int) -> float:
    """The chance that a chi-squared variable exceeds `statistic`."""
    if statistic == 0:
        return 1.0
    half, odd = statistic / 2, freedom % 2
    powers = (step + odd / 2 for step in range(freedom // 2))
    series = math.fsum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return min(series + odd * math.erfc(math.sqrt(half)), 1.0)


def _tail_and_term(k: int, n: int, p: float) -> tuple[float, float]:
    """P(X >= k) and P(X = k). Terms are built outward from the mode: at a million trials, lgamma loses nine digits."""
    mode = min(int((n + 1) * p), n)
    reach = int(10 * math.sqrt(n * p * (1 - p))) + 50
    up = np.arange(mode, min(max(mode, k) + reach, n))
    down = np.arange(mode, max(mode - reach, 0), -1)
    odds = p / (1 - p)
    with np.errstate(under="ignore"):
        terms = np.concatenate(
            [np.cumprod(down / (n - down + 1) / odds)[::-1], [1.0], np.cumprod((n - up) / (up + 1) * odds)]
        )
    at = k - (mode - len(down))
    total = terms.sum()
    return (1.0, 0.0) if at < 0 else (float(terms[at:].sum() / total), float(terms[at] / total))


def _lower_bound(k: int, n: int, tail: float) -> float:
    """The p at which P(X >= k) is `tail`. Its logarithm is concave in log p, so Newton's method converges."""
    if k in (0, n):
        return tail ** (1 / n) if k else 0.0
    p, step = k / n, 1.0
    while abs(step) > 1e-12:
        reached, term = _tail_and_term(k, n, p)
        step = math.log(tail / reached) * reached / (k * term)
        p *= math.exp(step)
    return p


_NOT_PRINTED = ("Precision", "Recall", "F1")
_GAP = ("", "")


def _caret_layout(
    counts: np.ndarray,
    levels: Sequence[str],
    overall: Mapping[str, float],
    by_class: Mapping[str, Mapping[str, float | None]],
) -> str:
    """The text, less its last line end. `by_class` holds the positive class alone when there are two."""
    lines = ["Confusion Matrix and Statistics", "", *_table(counts, levels)]
    names = [name for name in next(iter(by_class.values())) if name not in _NOT_PRINTED]
    columns = {level: format_numbers([values[name] for name in names], 4) for level, values in by_class.items()}
    if len(levels) == 2:
        [(positive, texts)] = columns.items()
        rows = [*_overall_rows(overall), _GAP, *zip(names, texts, strict=True), _GAP, ("'Positive' Class", positive)]
        return "\n".join([*lines, *_pairs([*rows, _GAP])])
    lines += ["", "Overall Statistics", *_pairs(_overall_rows(overall)), "", "Statistics by Class:", ""]
    return "\n".join(
        lines + matrix_lines(["", *names], [[f"Class: {level}", *texts] for level, texts in columns.items()])
    )


def _table(counts: np.ndarray, levels: Sequence[str]) -> list[str]:
    indent = " " * max(len("Prediction") - max(map(text_width, levels)), 2)
    digits = len(str(counts.max()))
    columns = [[level, *(str(count).rjust(digits) for count in counts[:, at])] for at, level in enumerate(levels)]
    return matrix_lines(["Prediction", *(indent + level for level in levels)], columns, banner="Reference")


def _overall_rows(overall: Mapping[str, float]) -> list[tuple[str, str]]:
    text = {name: format_number(_round(value), 15) for name, value in overall.items()}
    accuracy_p, mcnemar_p = format_p_values([overall["AccuracyPValue"], overall["McnemarPValue"]])
    return [
        _GAP,
        ("Accuracy", text["Accuracy"]),
        ("95% CI", f"({text['AccuracyLower']}, {text['AccuracyUpper']})"),
        ("No Information Rate", text["AccuracyNull"]),
        ("P-Value [Acc > NIR]", accuracy_p),
        _GAP,
        ("Kappa", text["Kappa"]),
        _GAP,
        ("Mcnemar's Test P-Value", mcnemar_p),
    ]


def _round(value: float) -> float:
    """To four decimals as R does: the nearer neighbour as measured in doubles, and the even one on a tie."""
    if math.isnan(value):
        return value
    steps = (math.floor(value * 1e4), math.ceil(value * 1e4))
    return min(steps, key=lambda step: (abs(step / 1e4 - value), step % 2)) / 1e4


def _pairs(rows: Sequence[tuple[str, str]]) -> list[str]:
    name_width, value_width = (max(text_width(row[side]) for row in rows) for side in (0, 1))
    return [
        f" {pad(name, name_width)} {':' if name else ' '} {pad(value, value_width, left=True)}" for name, value in rows
    ]
