"""A column as numbers, however they are spelt: 1,234.5, 1.234,5, 1 234, $12, (12), 12%, TRUE."""

import math
import re
from typing import NamedTuple

import numpy as np

from port.columns.levels import distinct_cells, level_key, missing_keys
from port.columns.names import fold
from port.columns.table import Column
from port.delimited.layout import surely_marked_by

NO_NUMBER = frozenset({"none", "-", "--", "–", "—", "."})  # missing among numbers, though a real level among text
_WORDS = {"true": 1.0, "false": 0.0}
_CURRENCY = r"(?:[a-z]{0,2}[$¢£¥\u20a0-\u20bf]|usd|eur|gbp|mxn|chf|cny)?"
_DRESSED = re.compile(
    rf"(\()?([-+]?) ?{_CURRENCY} ?([-+]?)([0-9.,' ]*[0-9]\.?(?:e[-+]?[0-9]+)?) ?(?:(%)|{_CURRENCY})(-?)(?(1)\))"
)
_DIGITS = {
    dec: re.compile(
        rf"([0-9]*|[0-9]{{1,3}}([{other}' ][0-9]{{2,3}})*[{other}' ][0-9]{{3}})([{dec}][0-9]*)?(e[-+]?[0-9]+)?"
    )
    for dec, other in (".,", ",.")
}
_SURE = {dec: re.compile(surely_marked_by(dec)) for dec in ".,"}
_LONGEST = 400  # characters
_PLAIN_SIGNS = str.maketrans("−’", "-'")


class Numbers(NamedTuple):
    values: np.ndarray  # NaN where the cell is missing or stray
    stray: np.ndarray  # true where the cell is neither a number nor missing
    dec: str


def parse_numbers(column: Column, learnt_comma: bool = False) -> Numbers:
    if column.cells.dtype.kind in "biuf":
        values = column.cells.to_numpy(np.float64, na_value=np.nan)
        if marks := [mark for text in column.spelling.na if (mark := _number(fold(text), ".")) is not None]:
            values = np.where(np.isin(values, marks), np.nan, values)
        return Numbers(values, np.isinf(values), column.spelling.dec or ".")
    codes, spellings = distinct_cells(column)
    values = np.array([*map(_plain_number, spellings), math.nan])
    hard = np.flatnonzero(np.isnan(values[:-1])).tolist()
    # Cells that Python reads as they are can stand, unless a comma or a marker may give them another meaning.
    if column.spelling.dec == "," or column.spelling.na or any("," in str(spellings[at]) for at in hard):
        hard = list(range(len(spellings)))
    texts = [fold(spellings[at]).translate(_PLAIN_SIGNS) for at in hard]
    absent, dec = missing_keys(column) | NO_NUMBER, _decimal_mark(texts, column.spelling.dec or ".", learnt_comma)
    keys = map(level_key, texts) if column.spelling.na else texts
    found = [math.nan if key in absent else _number(text, dec) for key, text in zip(keys, texts, strict=True)]
    values[hard] = [math.inf if number is None else number for number in found]
    return Numbers(np.where(np.isinf(values), np.nan, values)[codes], np.isinf(values)[codes], dec)


def numbers_of(column: Column, parsed: Numbers | None = None) -> np.ndarray:
    """A numeric column's values, with NaN for missing ones. Any other text is an error."""
    values, stray, _ = parsed or parse_numbers(column)
    if stray.any():
        row = int(np.argmax(stray))
        cell = str(column.cells.iloc[row]).strip()[:60]
        raise ValueError(
            f"Column {column.name!r} holds numbers, except {cell!r} on {column.place(row)}. "
            f"Correct it, or count it as missing with --na {cell!r} (na= in Python); "
            "or, if the column holds levels, name it in --categorical."
        )
    return values


def is_numeric(column: Column, parsed: Numbers) -> bool:
    """Whether the column is meant as numbers. If so, its stray cells are mistakes and not categories."""
    values, stray, _ = parsed
    if not stray.any() or column.cells.dtype.kind == "f":
        return True
    if not len(numbers := values[np.isfinite(values)]):
        return False
    strays = column.cells[stray]
    kinds_of_number, kinds_of_stray = len(np.unique(numbers)), strays.nunique()
    if len(numbers) < len(strays) and (kinds_of_number <= max(kinds_of_stray, 20)):
        return False
    if len(strays) >= max(10, 0.02 * len(numbers)) and kinds_of_number <= 20:  # such as 0, 1, 2, 3+
        return False
    codes_with_letters = (
        kinds_of_stray > 20
        and len(strays) > 0.1 * len(numbers)
        and not all(str(cell).strip()[:1].isdigit() for cell in strays.unique())
    )
    return not codes_with_letters


def _decimal_mark(texts: list[str], otherwise: str, learnt_comma: bool) -> str:
    """What this column's own numbers show; else a comma, if they have one and did so in training; else the file's."""
    marked = (_DRESSED.fullmatch(text) for text in texts if ("," in text or "." in text) and len(text) < _LONGEST)
    bare = [parts[4].replace(" ", "").replace("'", "") for parts in marked if parts]
    sure = [dec for dec in ".," if any(map(_SURE[dec].fullmatch, bare))]
    if len(sure) == 1:
        return sure[0]
    return "," if learnt_comma and not sure and any("," in number for number in bare) else otherwise


def _plain_number(cell: object) -> float:
    try:
        return math.nan if "_" in (text := str(cell)) else float(text)
    except ValueError:
        return math.nan


def _number(text: str, dec: str) -> float | None:
    parts = _DRESSED.fullmatch(text) if len(text) < _LONGEST else None
    if parts is None or not _DIGITS[dec].fullmatch(parts[4]):
        return _WORDS.get(text)
    bracket, sign, inner_sign, digits, suffix, trailing_sign = parts.groups()
    value = float(re.sub("[,' ]" if dec == "." else "[.' ]", "", digits).replace(",", "."))
    negative = bool(bracket) or "-" in (sign, inner_sign, trailing_sign)
    return (-value if negative else value) / (100 if suffix == "%" else 1)
