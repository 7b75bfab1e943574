"""R's `read.csv`: the names and types that it gives to a file's text cells."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from port._base.files import StrPath
from port.delimited.cells import TextTable, open_table
from port.r.factor import to_factor
from port.r.formatting import make_names
from port.r.rds.conversion import READ_AS_IN_R

_LOGICAL = {"T": True, "F": False, "TRUE": True, "FALSE": False}
_INTEGER = re.compile(r"\s*[-+]?[0-9]{1,300}", re.ASCII)
_DECIMAL = re.compile(r"\s*[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity)|NaN|nan)\s*", re.ASCII)
_HEXADECIMAL = re.compile(r"\s*[-+]?0[xX][0-9a-fA-F]{1,200}([pP][-+]?\d{1,2})?\s*", re.ASCII)
_LARGEST_INTEGER = 2**31 - 1


def read_csv(
    path: StrPath,
    *,
    check_names: bool = True,
    sep: str | None = None,
    dec: str | None = None,
    header: bool = True,
    encoding: str = "utf-8-sig",
    na_strings: Collection[str] = ("NA",),
    strip_white: bool = False,
    strings_as_factors: bool = False,
) -> pd.DataFrame:
    """A table with the names, types, values and missing cells that `read.csv` gives.

    The separator and the decimal mark are found from the file unless given. Integer and logical columns with missing
    cells are pandas' nullable `Int64` and `boolean`.

    Parameters
    ----------
    path : str or path
        A delimited text file, which may be compressed with gzip, bzip2 or xz.
    check_names : bool, default True
        Make the column names valid and distinct, as R's `make.names` does.
    sep : str, optional
        The character between cells.
    dec : {".", ","}, optional
        The decimal mark.
    header : bool, default True
        Whether the first row names the columns. If not, they are V1, V2 and so on.
    encoding : str, default "utf-8-sig"
        The file's text encoding.
    na_strings : collection of str, default ("NA",)
        The cells that are missing values. Among numbers, an empty cell is one too.
    strip_white : bool, default False
        Remove the spaces and tabs around cells that are not in quotes.
    strings_as_factors : bool, default False
        Make each column of text a Categorical, with its levels in R's order. It was R's default before version 4.0.

    Returns
    -------
    pandas.DataFrame
        If the header has one cell fewer than the rows, the first column is the index, as it is R's row names.

    Examples
    --------
    >>> from pathlib import Path
    >>> from port import r
    >>> _ = Path("houses.csv").write_text("1st floor,pool\\n85,None\\nNA,Yes\\n")
    >>> r.read_csv("houses.csv").to_dict("list")
    {'X1st.floor': [85, None], 'pool': ['None', 'Yes']}
    """
    table = open_table(path, sep=sep, dec=dec, header=header, encoding=encoding, r_in_doubt=True)
    if strip_white:
        table = _stripped(table)
    markers = {na_strings} if isinstance(na_strings, str) else set(na_strings)
    positions = range(table.has_row_names, len(table.names))
    # pandas' parser parts from R's on spaces after a number, and on a marker that is itself a number.
    shortcut = not any(f" {end}".encode() in table.data for end in (table.sep, "\n", '"'))
    shortcut &= not any(_DECIMAL.fullmatch(marker) for marker in markers)
    cells = table.cells(numbers_in=positions if shortcut else (), missing=markers)
    columns = {position: convert_column(cells[position], markers, table.dec) for position in positions}
    if strings_as_factors:
        columns |= {position: to_factor(values) for position, values in columns.items() if values.dtype.kind == "O"}
    frame = pd.DataFrame(columns, copy=False)
    names = [table.names[position] for position in positions]
    frame.columns = make_names(names) if check_names else names
    if table.has_row_names:
        frame.index = cells[0].tolist()
    frame.attrs[READ_AS_IN_R] = True
    return frame


def _stripped(table: TextTable) -> TextTable:
    blank, edge = " \t".replace(table.sep, ""), re.escape(table.sep) + "\n"
    quoted, leading, trailing = '"[^"]*"', f"(?<![^{edge}])[{blank}]+", f"(?<![{blank}])[{blank}]++(?=[{edge}])"
    return replace(table, data=re.sub(f"({quoted})|{leading}|{trailing}".encode(), rb"\1", table.data))


def convert_column(column: pd.Series, markers: Collection[str], dec: str) -> Any:
    """R's `type.convert`: an array of the first of logical, integer, double and text that fits every cell."""
    if column.dtype.kind != "O":
        missing = column.isna().to_numpy()
        return _narrowest(column.to_numpy(column.dtype.numpy_dtype, na_value=0), missing)
    codes, texts = pd.factorize(column.to_numpy(object))
    marked = np.fromiter((text in markers for text in texts), bool, len(texts))
    absent = marked | np.fromiter((not text.strip(" \t\n") for text in texts), bool, len(texts))
    converted = _values(texts[~absent].tolist(), dec)
    if converted is None:
        return pd.Series(np.where(marked, np.nan, texts)).array.take(codes)
    values = np.zeros(len(texts), converted.dtype)
    values[~absent] = converted
    return _narrowest(values[codes], absent[codes])


def _values(texts: list[str], dec: str) -> np.ndarray | None:
    """The cells as logical values or numbers, or None when they are text."""
    if all(text in _LOGICAL for text in texts):
        return np.array([_LOGICAL[text] for text in texts], bool)
    if all(_INTEGER.fullmatch(text) and abs(int(text)) <= _LARGEST_INTEGER for text in texts):
        return np.array(list(map(int, texts)))
    numbers = []
    swap_marks = str.maketrans(",.", ".," if dec == "," else ",.")
    for text in (text.translate(swap_marks) for text in texts):
        if _DECIMAL.fullmatch(text):
            numbers.append(float(text))
        elif _HEXADECIMAL.fullmatch(text):
            numbers.append(float.fromhex(text))
        else:
            return None
    return np.array(numbers)


def _narrowest(values: np.ndarray, missing: np.ndarray) -> Any:
    if missing.all():
        values = np.zeros(len(values), bool)
    elif values.dtype.kind == "i" and not -_LARGEST_INTEGER <= values.min() <= values.max() <= _LARGEST_INTEGER:
        values = values.astype(np.float64)
    if not missing.any():
        return values.copy()
    if values.dtype.kind == "f":
        return np.where(missing, np.nan, values)
    nullable = pd.arrays.BooleanArray if values.dtype == bool else pd.arrays.IntegerArray
    return nullable(values.copy(), missing.copy())
