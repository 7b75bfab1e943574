"""fastDummies' `dummy_cols`, on `pandas.get_dummies`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from port._base.errors import explaining_memory, listing
from port.r.collation import sort_key
from port.r.factor import as_vector, distinct, label, reordered
from port.r.formatting import make_unique

MAX_LEVELS = 10_000
MAX_DUMMY_CELLS = 2_000_000_000


def indicators(codes: np.ndarray, count: int) -> np.ndarray:
    """A boolean (rows, count) matrix with each row's code marked. A code of -1 marks nothing."""
    return pd.get_dummies(pd.Categorical.from_codes(codes, range(count), validate=False), dtype=bool).to_numpy()


@explaining_memory
def dummy_cols(
    frame: pd.DataFrame,
    select_columns: str | Sequence[str] | None = None,
    remove_first_dummy: bool = False,
    remove_selected_columns: bool = False,
) -> pd.DataFrame:
    """The table with a 0/1 column `<name>_<level>` added for each level of each text or Categorical column.

    A missing value is missing in each of those, and 1 in `<name>_NA`.

    Parameters
    ----------
    frame : pandas.DataFrame
        The table, which is not changed.
    select_columns : str or sequence of str, optional
        The columns to make dummies of, whatever they hold. The default is every text or Categorical column.
    remove_first_dummy : bool, default False
        Leave out the dummy of each column's first level.
    remove_selected_columns : bool, default False
        Leave out the columns that the dummies were made from.

    Returns
    -------
    pandas.DataFrame
        The table's columns and then the dummies, with fastDummies' names and order.

    Examples
    --------
    >>> import pandas as pd
    >>> from port import r
    >>> r.dummy_cols(pd.DataFrame({"size": ["a10", "a2"]}))
      size  size_a2  size_a10
    0  a10        0         1
    1   a2        1         0
    """
    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"dummy_cols got a {type(frame).__name__}. Pass a pandas DataFrame.")
    names = _selected(frame, select_columns)
    kept = frame.drop(columns=names) if remove_selected_columns else frame
    added = [pair for name in names for pair in _dummies(name, frame[name], remove_first_dummy)]
    # fastDummies overwrites a column that has a dummy's name; here the dummy is renamed and nothing is lost.
    headings = make_unique([*map(str, kept.columns), *(heading for heading, _ in added)])[kept.shape[1] :]
    columns = dict(zip(headings, (values for _, values in added), strict=True))
    return pd.concat([kept, pd.DataFrame(columns, index=frame.index, copy=False)], axis=1)


def _selected(frame: pd.DataFrame, names: str | Sequence[str] | None) -> list[Any]:
    if names is None and frame.shape[1] == 1:  # fastDummies takes a lone column, whatever it holds
        names = list(frame.columns)
    elif names is None:
        names = [name for name, column in frame.items() if _is_text_or_factor(column)]
        if not names:
            raise ValueError("No character or factor columns found. Choose the columns with select_columns.")
    names = list(dict.fromkeys([names] if isinstance(names, str) else names))
    absent = [name for name in names if name not in frame.columns]
    if absent:
        raise ValueError(f"The table has no column {listing(absent)}. Its columns are {listing(frame.columns)}.")
    repeated = [name for name in names if isinstance(frame[name], pd.DataFrame)]
    if repeated:
        raise ValueError(f"The table has more than one column named {listing(repeated)}. Rename one.")
    return names


def _is_text_or_factor(column: pd.Series) -> bool:
    """A column of Python objects may also hold dates, numbers or logical values, which R keeps as such."""
    text = ("string", "categorical", "mixed", "mixed-integer", "empty")
    return column.dtype.kind == "O" and pd.api.types.infer_dtype(column) in text


def _dummies(name: Any, column: pd.Series, remove_first: bool) -> list[tuple[str, Any]]:
    factor = distinct(as_vector(name, column))
    count = len(factor.levels)
    if count > MAX_LEVELS or count * len(column) > MAX_DUMMY_CELLS:
        raise ValueError(
            f"Column {name!r} has {count:,} levels in {len(column):,} rows; the limits are {MAX_LEVELS:,} levels and "
            f"{MAX_DUMMY_CELLS:,} dummy cells. If it is an identifier, leave it out with select_columns."
        )
    if not isinstance(column.dtype, pd.CategoricalDtype):
        keys = [sort_key(label(level), numeric=True) for level in factor.levels]
        factor = reordered(factor, sorted(range(count), key=keys.__getitem__))
    missing = factor.codes < 0
    marks = list(np.ascontiguousarray(indicators(factor.codes, count).T).astype(np.int32))
    levels = [label(level) for level in factor.levels]
    if missing.any():
        marks = [pd.arrays.IntegerArray(values, missing.copy()) for values in marks] + [missing.astype(np.int32)]
        levels.append("NA")
    dummies = [(f"{name}_{level}", values) for level, values in zip(levels, marks, strict=True)]
    return dummies[1:] if remove_first else dummies
