"""A column as numbers, however they are spelt: 1,234.5, 1.234,5, 1 234, $12, (12), 12%, 120 bhp, 14:35, TRUE."""

import math
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from port._base.errors import listing, notify
from port.columns import thresholds, units
from port.columns.levels import distinct_cells, level_key, missing_keys, rows_of_each
from port.columns.table import Column, fold, tidy
from port.columns.units import BARE, CLOCK, PERCENT
from port.delimited.layout import surely_marked_by

NO_NUMBER = frozenset({"none", "-", "--", "–", "—", "."})  # missing among numbers, though a real level among text
_WORDS = {"true": 1.0, "false": 0.0}
_DRESSED = re.compile(
    rf"(?P<bracket>\()?(?P<sign>[-+]?) ?(?P<before>{units.CURRENCY})? ?(?P<inner_sign>[-+]?)"
    r"(?P<digits>[0-9.,' ]*[0-9]\.?(?:e[-+]?[0-9]+)?)"
    rf" ?(?P<after>%|{units.CURRENCY}|{units.WORD})?(?P<last_sign>-?)(?(bracket)\))"
)
_DIGITS = {
    dec: re.compile(
        rf"([0-9]*|[0-9]{{1,3}}([{other}' ][0-9]{{2,3}})*[{other}' ][0-9]{{3}})([{dec}][0-9]*)?(e[-+]?[0-9]+)?"
    )
    for dec, other in (".,", ",.")
}
_SIXTIETHS = r"(?::([0-5][0-9](?:\.[0-9]+)?))?"
_CLOCK = re.compile(rf"([0-9]{{1,3}})(?=:| ?[ap]\.? ?m){_SIXTIETHS}{_SIXTIETHS}(?: ?([ap])\.? ?m\.?|z)?")
_SURE = {dec: re.compile(surely_marked_by(dec)) for dec in ".,"}
_LONGEST = 400  # characters
_PLAIN_SIGNS = str.maketrans("−’", "-'")
_ALIKE_DIGITS = str.maketrans("23456789", "11111111")
_SEPARATORS = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_CELLS_TO_GLANCE_AT = 500
_MISSING, _STRAY = math.nan, math.inf  # what such cells are worth while a column is parsed


class Numbers(NamedTuple):
    values: np.ndarray  # NaN where the cell is missing or stray
    stray: np.ndarray  # true where the cell is not missing, and not a number in the column's unit either
    dec: str
    unit: str = BARE  # the commonest
    other_units: tuple[str, ...] = ()


def may_hold_numbers(column: Column) -> bool:
    """False for a column of varied text, which a glance shows to be not worth parsing."""
    if column.cells.dtype.kind != "O":
        return True
    texts = list(map(fold, distinct_cells(column.sample(_CELLS_TO_GLANCE_AT)).levels))
    if 2 * len(texts) < _CELLS_TO_GLANCE_AT:
        return True
    numbers = sum(any(_number(text, dec) for dec in ".,") for text in texts)
    return numbers >= thresholds.LEAST_NUMBER_SHARE * len(texts)


def parse_numbers(column: Column, learnt_comma: bool = False, *, percent_is_unit: bool = True) -> Numbers:
    """Parse each distinct cell once. `learnt_comma` says that the column had decimal commas in training.

    Without `percent_is_unit`, 5% is only another way to write 0.05, and the two may share a column.
    """
    if column.cells.dtype.kind in "biuf":
        values = column.cells.to_numpy(np.float64, na_value=np.nan)
        markers = [number[0] for number in (_number(fold(text), ".") for text in column.spelling.na) if number]
        if markers:
            values = np.where(np.isin(values, markers), np.nan, values)
        return Numbers(values, np.isinf(values), column.spelling.dec or ".")

    cells = distinct_cells(column)
    values = np.array([*map(_plain_number, cells.levels), _MISSING])
    dressed = np.flatnonzero(np.isnan(values[:-1])).tolist()
    # Cells that Python reads as they are can stand, unless a comma or a marker may give them another meaning.
    if column.spelling.dec == "," or column.spelling.na or any("," in str(cells.levels[at]) for at in dressed):
        dressed = list(range(len(cells.levels)))
    texts = [fold(cells.levels[at]).translate(_PLAIN_SIGNS) for at in dressed]
    dec = _decimal_mark(texts, column.spelling.dec or ".", learnt_comma)
    absent = missing_keys(column) | NO_NUMBER
    cell_units = np.full(len(cells.levels), BARE, object)
    for at, text in zip(dressed, texts, strict=True):
        if (level_key(text) if column.spelling.na else text) in absent:
            values[at] = _MISSING
        else:
            values[at], cell_units[at] = _number(text, dec) or (_STRAY, BARE)
    if not percent_is_unit:
        cell_units[cell_units == PERCENT] = BARE

    unit, *other_units = _settle_unit(cells.levels, values[:-1], cell_units, rows_of_each(cells))
    stray = np.isinf(values)
    return Numbers(np.where(stray, np.nan, values)[cells.codes], stray[cells.codes], dec, unit, tuple(other_units))


def _settle_unit(cells: list[object], values: np.ndarray, cell_units: np.ndarray, rows: np.ndarray) -> list[str]:
    """The column's commonest units, as they are typed. Values that do not go with the first become stray."""
    if not cell_units[np.isfinite(values)].any():
        return [BARE]
    # Zero is the same in any unit, and is often written without one.
    telling = np.flatnonzero(np.isfinite(values) & ((values != 0) | (cell_units != BARE)))
    spelling_of_cell, spellings = pd.factorize(cell_units[telling])
    key_of_spelling, keys = pd.factorize(np.array(list(map(units.unit_key, spellings)), object))
    key_of_cell = key_of_spelling[spelling_of_cell]
    commonest_first = np.argsort(-np.bincount(key_of_cell, rows[telling]), kind="stable")
    usual = keys[commonest_first[0]]
    fits = np.array([key == usual or (units.is_optional(key) and units.is_optional(usual)) for key in keys])
    misfits = ~fits[key_of_cell]
    values[telling[misfits]] = _STRAY
    if usual == CLOCK:
        colons = np.array([str(cell).count(":") for cell in cells])
        if (colons == 2).any():  # beside 1:02:10, a time such as 59:30 may be minutes and seconds
            values[(colons == 1) & (values > 24)] = _STRAY
    examples = telling[np.unique(key_of_cell, return_index=True)[1]][commonest_first]
    return [_as_typed(cell_units[at], cells[at]) for at in examples[: thresholds.MIXED_UNITS + 1]]


def _as_typed(unit: str, cell: object) -> str:
    typed = re.search(re.escape(unit), tidy(cell), re.IGNORECASE)
    return typed[0] if typed else unit


def numbers_of(column: Column, parsed: Numbers | None = None) -> np.ndarray:
    """A numeric column's values, with NaN for missing ones. Any other text is an error."""
    parsed = parsed or parse_numbers(column)
    if parsed.stray.any():
        first = str(column.cells[parsed.stray].iloc[0]).strip()[:60]
        raise ValueError(
            f"Column {column.name!r} holds {units.described(parsed.unit)}, except {column.cite(parsed.stray)}. "
            f"Correct each such cell, or count it as missing with --na {first!r} (na= in Python); "
            "or, if the column holds levels, name it in --categorical."
        )
    currencies = [unit for unit in (parsed.unit, *parsed.other_units) if unit != BARE]
    if len(currencies) > 1:  # any other mixture of units has stray cells
        raise ValueError(f"Column {column.name!r} mixes the currencies {listing(currencies)}. Convert it to one.")
    return parsed.values


def numbers_as_learnt(column: Column, unit: str | None, learnt_comma: bool = False) -> np.ndarray:
    """A numeric column's values, which must be written with the `unit` that they had in training, if that is known."""
    parsed = parse_numbers(column, learnt_comma, percent_is_unit=unit is not None)
    values, unit = numbers_of(column, parsed), unit or BARE
    telling = np.nan_to_num(values) != 0
    if units.unit_key(parsed.unit) == units.unit_key(unit) or not telling.any():
        return values
    row = int(np.argmax(telling))
    seen = f"Column {column.name!r} has {tidy(column.cells.iloc[row])!r} on {column.place(row)}"
    difference = f"{seen}, but in training it held {units.described(unit)}"
    lacks_only_a_currency = BARE in (unit, parsed.unit) and units.is_optional(unit) and units.is_optional(parsed.unit)
    if units.is_word(unit) and parsed.unit == BARE:
        notify(f"{difference}. It is taken as {units.written(values[row], unit)!r}.")
    elif not lacks_only_a_currency:
        examples = {PERCENT: "'5%' or '5.0%'", CLOCK: "'14:35'"}.get(unit)
        examples = examples or repr(units.written(5, unit) if units.is_word(unit) else f"{unit}5")
        raise ValueError(f"{difference}, written like {examples}. Write the column in that way, and in that unit.")
    return values


def is_numeric(column: Column, parsed: Numbers) -> bool:
    """Whether the column is meant as numbers. If so, its stray cells are mistakes and not categories."""
    if not parsed.stray.any() or column.cells.dtype.kind == "f":
        return True
    numbers = parsed.values[np.isfinite(parsed.values)]
    if not len(numbers):
        return False
    strays = column.cells[parsed.stray]
    kinds_of_number, kinds_of_stray = len(np.unique(numbers)), strays.nunique()
    few_numbers = kinds_of_number <= thresholds.FEW_VALUES
    several_units = len(strays) >= thresholds.COMMON_STRAYS and any(map(units.is_word, parsed.other_units))
    if units.is_word(parsed.unit) and (few_numbers or several_units):  # such as 12A and 12B
        return False
    if len(numbers) < len(strays) and (few_numbers or kinds_of_number <= kinds_of_stray):
        return False
    common_strays = len(strays) >= max(thresholds.COMMON_STRAYS, thresholds.COMMON_STRAY_SHARE * len(numbers))
    if few_numbers and (common_strays or parsed.unit == CLOCK):  # such as 0, 1, 2, 3+; or the ratios 1:10 and 1:100
        return False
    codes_with_letters = (
        kinds_of_stray > thresholds.FEW_VALUES
        and len(strays) > thresholds.LETTERED_CODE_SHARE * len(numbers)
        and not all(str(cell).strip()[:1].isdigit() for cell in strays.unique())
    )
    return not codes_with_letters


def _decimal_mark(texts: list[str], otherwise: str, learnt_comma: bool) -> str:
    """What this column's own numbers show; else a comma, if they have one and did so in training; else the file's."""
    shapes = {text.translate(_ALIKE_DIGITS) for text in texts if ("," in text or "." in text) and len(text) < _LONGEST}
    marked = map(_DRESSED.fullmatch, shapes)
    bare = [parts["digits"].replace(" ", "").replace("'", "") for parts in marked if parts]
    sure = [dec for dec in ".," if any(map(_SURE[dec].fullmatch, bare))]
    if len(sure) == 1:
        return sure[0]
    return "," if learnt_comma and not sure and any("," in number for number in bare) else otherwise


def _plain_number(cell: object) -> float:
    text = str(cell)
    try:
        return math.nan if "_" in text else float(text)
    except ValueError:
        return math.nan


def _number(text: str, dec: str) -> tuple[float, str] | None:
    """A cell's value and unit. A percentage is a fraction, and a clock time is in hours."""
    if text in _WORDS:
        return _WORDS[text], BARE
    clock = _CLOCK.fullmatch(text)
    if clock and (clock[2] or int(clock[1]) <= 12):  # 150 pm is a length
        hours, minutes, seconds = (float(part or 0) for part in clock.groups()[:3])
        if clock[4]:
            hours = hours % 12 + (12 if clock[4] == "p" else 0)
        return hours + minutes / 60 + seconds / 3600, CLOCK
    parts = _DRESSED.fullmatch(text) if len(text) < _LONGEST else None
    if parts is None or not _DIGITS[dec].fullmatch(parts["digits"]):
        return None
    value = float(parts["digits"].translate(_SEPARATORS[dec]))
    if parts["bracket"] or "-" in parts.group("sign", "inner_sign", "last_sign"):
        value = -value
    unit = parts["after"] or parts["before"] or BARE
    return value / 100 if unit == PERCENT else value, unit
