"""How a table will be split, and why: from what the user said, or else from the evidence in its values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from port._base.errors import counted, listing
from port.columns.typed import CATEGORY, TypedColumn
from port.r.splits import Splitter
from port.tabular.split_evidence import copied_rows, drifting_column, grouping_column, near_copies

_SHORT_LIVED = 0.2  # of the whole stretch of time; groups that last longer cannot be both whole and in order


@dataclass(frozen=True)
class SplitPlan:
    """How the rows were split.

    Attributes
    ----------
    method : {"random", "copies", "groups", "time"}
    sentence : str
        How and why, in words.
    split_by, time : str or None
        The column whose groups stayed together, and the column that put the rows in order.
    """

    method: str
    sentence: str
    split_by: str | None = None
    time: str | None = None


AT_RANDOM = SplitPlan("random", "The rows were split at random, as asked.")


def plan_split(
    columns: list[TypedColumn], truth: np.ndarray, classes: bool, split_by: TypedColumn | None, time: TypedColumn | None
) -> tuple[SplitPlan, Splitter]:
    """Copies always stay together. If the user named either column, no other is looked for."""
    copies = copied_rows(columns, truth)
    group_reason = time_reason = "as asked"
    search, near = split_by is None and time is None, None
    if search:
        distinct = np.arange(len(truth)) if copies is None else np.unique(copies, return_index=True)[1]
        grouping = grouping_column(columns, truth, classes, distinct)
        if grouping:
            split_by = grouping.column
            group_reason = f"because each has its own {listing(grouping.constant, 3)}, by which a model could know it"
        else:
            near = near_copies(columns, truth, classes)
    groups = copies
    if split_by is not None:
        groups = _joined(_groups_of(split_by), copies)
    elif near and (copies is None or near.groups.max() < copies.max()):
        groups = _joined(near.groups, copies)
    else:
        near = None
    if search:
        drift = drifting_column(columns, truth, classes, np.arange(len(truth)) if groups is None else groups)
        if drift:
            time, time_reason = drift.column, "because the target drifts with it"

    sentences, times = [], None
    if time is not None:
        times = _times_of(time)
        sentences.append(f"The latest rows by {time.name!r} were held out, {time_reason}.")
        if search and (split_by or near) and not _short_lived(groups, times):
            if split_by:
                sentences.append(f"The score is for later rows of the same {split_by.name!r}, and not for new ones.")
            split_by, near, groups = None, None, copies
        if groups is not None:
            times = pd.Series(times).groupby(groups).transform("max").to_numpy()
        _require_several(time, len(np.unique(times)), "time" if groups is None else "time at which a group ends")
    if split_by is not None:
        sentences.append(f"The rows of each {split_by.name!r} stayed on one side of every split, {group_reason}.")
    elif near:
        sentences.append(
            f"Rows that agree in {listing(near.shared, 3)} stayed on one side of every split, because they share "
            "their target too, as copies or the rows of one person would."
        )
    elif copies is not None:
        repeats = counted(len(truth) - int(copies.max()) - 1, "row")
        sentences.append(f"Copies stayed on one side of every split, because the table repeats {repeats}.")
    if not sentences:
        sentences.append("The rows were split at random, since there is no clear sign of copies, groups or drift.")

    evidence = {"time": time, "groups": split_by, "copies": groups}
    method = next((name for name, basis in evidence.items() if basis is not None), "random")
    names = [None if column is None else column.name for column in (split_by, time)]
    return SplitPlan(method, " ".join(sentences), *names), Splitter(truth, classes, groups, times)


def _groups_of(column: TypedColumn) -> np.ndarray:
    """A row with a gap is a group of its own."""
    codes = column.codes()
    _require_several(column, len(np.unique(codes[codes >= 0])), "value")
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def _times_of(column: TypedColumn) -> np.ndarray:
    """A row with a gap counts as one of the earliest, so that it is never scored as a late one."""
    if column.kind == CATEGORY or np.isnan(column.values).all():
        raise ValueError(
            f"Column {column.name!r} holds neither dates nor numbers, so it cannot put the rows in order. "
            "Name another, or write its dates as 2024-01-31."
        )
    return np.nan_to_num(column.values, nan=np.nanmin(column.values))


def _require_several(column: TypedColumn, count: int, noun: str) -> None:
    if count < 2:
        raise ValueError(
            f"Column {column.name!r} has no more than one {noun}, so it cannot split the rows. Name another."
        )


def _joined(groups: np.ndarray, copies: np.ndarray | None) -> np.ndarray:
    """The groups, with any two that hold copies of one row made into one."""
    while copies is not None:
        lowest = pd.Series(groups).groupby(copies).transform("min").groupby(groups).transform("min").to_numpy()
        if np.array_equal(lowest, groups):
            break
        groups = lowest
    return pd.factorize(groups)[0]


def _short_lived(groups: np.ndarray | None, times: np.ndarray) -> bool:
    spans = pd.Series(times).groupby(groups).agg(["min", "max"])
    return bool((spans["max"] - spans["min"]).mean() <= _SHORT_LIVED * np.ptp(times))
