"""How a table will be split, and why: from what the user said, or else from the evidence in its values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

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


@dataclass(frozen=True, eq=False)
class _Choice:
    """What a split must respect, and on what evidence. With none of it, the rows are split at random."""

    copies: np.ndarray | None  # a number for each row, which it shares with its copies
    groups: np.ndarray | None  # the same for all the rows that stay together, copies included
    split_by: TypedColumn | None = None
    time: TypedColumn | None = None
    as_asked: bool = False
    shared: Sequence[str] = ()  # the inputs in which a group's rows were found to agree
    long_lived: TypedColumn | None = None  # it marks groups too, but they last too long to be kept whole

    @property
    def method(self) -> str:
        if self.time is not None:
            return "time"
        if self.split_by is not None:
            return "groups"
        return "random" if self.groups is None else "copies"


def plan_split(
    columns: list[TypedColumn], truth: np.ndarray, classes: bool, split_by: TypedColumn | None, time: TypedColumn | None
) -> tuple[SplitPlan, Splitter]:
    """Copies always stay together. If the user named either column, no other is looked for."""
    copies = copied_rows(columns, truth)
    if split_by is None and time is None:
        choice = _with_any_drift(_any_groups(columns, truth, classes, copies), columns, truth, classes)
    else:
        groups = copies if split_by is None else _joined(_groups_of(split_by), copies)
        choice = _Choice(copies, groups, split_by, time, as_asked=True)
    times = None if choice.time is None else _ending_times(choice.time, choice.groups)
    names = [None if column is None else column.name for column in (choice.split_by, choice.time)]
    plan = SplitPlan(choice.method, " ".join(_sentences(choice)), *names)
    return plan, Splitter(truth, classes, choice.groups, times)


def _any_groups(columns: list[TypedColumn], truth: np.ndarray, classes: bool, copies: np.ndarray | None) -> _Choice:
    """A column that marks groups; or else near copies, if they join more rows than the exact ones do."""
    distinct = np.arange(len(truth)) if copies is None else np.unique(copies, return_index=True)[1]
    grouping = grouping_column(columns, truth, classes, distinct)
    if grouping:
        groups = _joined(_groups_of(grouping.column), copies)
        return _Choice(copies, groups, split_by=grouping.column, shared=grouping.constant)
    near = near_copies(columns, truth, classes)
    if near and (copies is None or near.groups.max() < copies.max()):
        return _Choice(copies, _joined(near.groups, copies), shared=near.shared)
    return _Choice(copies, groups=copies)


def _with_any_drift(choice: _Choice, columns: list[TypedColumn], truth: np.ndarray, classes: bool) -> _Choice:
    """Where groups cannot be both whole and in order, the order wins."""
    groups = np.arange(len(truth)) if choice.groups is None else choice.groups
    drift = drifting_column(columns, truth, classes, groups)
    if drift is None:
        return choice
    if choice.shared and not _short_lived(groups, _times_of(drift.column)):
        return _Choice(choice.copies, groups=choice.copies, time=drift.column, long_lived=choice.split_by)
    return replace(choice, time=drift.column)


def _sentences(choice: _Choice) -> Iterator[str]:
    if choice.time is not None:
        reason = "as asked" if choice.as_asked else "because the target drifts with it"
        yield f"The latest rows by {choice.time.name!r} were held out, {reason}."
    if choice.long_lived is not None:
        yield f"The score is for later rows of the same {choice.long_lived.name!r}, and not for new ones."
    if choice.split_by is not None:
        reason = "as asked"
        if not choice.as_asked:
            reason = f"because each has its own {listing(choice.shared, 3)}, by which a model could know it"
        yield f"The rows of each {choice.split_by.name!r} stayed on one side of every split, {reason}."
    elif choice.shared:
        yield (
            f"Rows that agree in {listing(choice.shared, 3)} stayed on one side of every split, because they share "
            "their target too, as copies or the rows of one person would."
        )
    elif choice.copies is not None:
        repeats = counted(len(choice.copies) - int(choice.copies.max()) - 1, "row")
        yield f"Copies stayed on one side of every split, because the table repeats {repeats}."
    elif choice.time is None:
        yield "The rows were split at random, since there is no clear sign of copies, groups or drift."


def _ending_times(time: TypedColumn, groups: np.ndarray | None) -> np.ndarray:
    """For each row, the time at which its group ends."""
    times = _times_of(time)
    if groups is not None:
        times = pd.Series(times).groupby(groups).transform("max").to_numpy()
    _require_several(time, len(np.unique(times)), "time" if groups is None else "time at which a group ends")
    return times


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


def _short_lived(groups: np.ndarray, times: np.ndarray) -> bool:
    spans = pd.Series(times).groupby(groups).agg(["min", "max"])
    return bool((spans["max"] - spans["min"]).mean() <= _SHORT_LIVED * np.ptp(times))
