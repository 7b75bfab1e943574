"""A column as categories: cells that differ only in spaces, letter case or a number's spelling are one level."""

import re
from typing import Any, NamedTuple

import numpy as np

from port.columns.names import fold
from port.columns.table import Column
from port.r.factor import Factor, as_vector, distinct

MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "?", "nan", "null", "<na>"})
_PLAIN_NUMBER = re.compile(r"[-+]?[0-9]{1,15}([.,][0-9]{1,20})?")


class Levels(NamedTuple):
    codes: np.ndarray  # -1 where the cell is missing
    keys: list[str]  # what cells are matched by
    labels: list[Any]  # each level in its commonest spelling
    counts: np.ndarray


def level_key(value: Any) -> str:
    text = fold(value)
    if _PLAIN_NUMBER.fullmatch(text):
        return repr(float(text.replace(",", ".")) + 0.0).removesuffix(".0")
    return text


def missing_keys(column: Column) -> frozenset[str]:
    return MISSING | set(map(level_key, column.spelling.na))


def distinct_cells(column: Column) -> Factor:
    """The distinct cells of these rows alone."""
    codes, spellings = factor = distinct(as_vector(column.name, column.cells))
    used = np.flatnonzero(np.bincount(codes.astype(np.intp) + 1, minlength=len(spellings) + 1)[1:])
    if len(used) == len(spellings):
        return factor
    renumbered = np.full(len(spellings) + 1, -1, np.int32)
    renumbered[used] = np.arange(len(used))
    return Factor(renumbered[codes], [spellings[position] for position in used.tolist()])


def levels_of(column: Column, also_missing: frozenset[str] = frozenset()) -> Levels:
    """The column's levels in the order of their keys, so that neither row order nor letter case matters."""
    codes, spellings = distinct_cells(column)
    slots = codes.astype(np.intp) + 1
    uses = np.bincount(slots, minlength=len(spellings) + 1)[1:]
    own_keys, absent = [level_key(spelling) for spelling in spellings], missing_keys(column)
    label_of: dict[str, Any] = {}
    for position in np.argsort(-uses, kind="stable").tolist():
        spelling = spellings[position]
        label_of.setdefault(own_keys[position], spelling.strip() if isinstance(spelling, str) else spelling)
    keys = sorted(label_of.keys() - absent - also_missing)
    position_of = {key: position for position, key in enumerate(keys)}
    merged = np.array([-1, *(position_of.get(key, -1) for key in own_keys)], np.int32)
    counts = np.bincount(merged[1:] + 1, uses, len(keys) + 1)[1:].astype(np.int64)
    return Levels(merged.take(slots), keys, [label_of[key] for key in keys], counts)


def codes_among(levels: Levels, keys: list[str], unknown: int) -> np.ndarray:
    """Each cell's position in `keys`: -1 where it is missing, and `unknown` where its level is not among them."""
    position_of = {key: position for position, key in enumerate(keys)}
    return np.array([*(position_of.get(key, unknown) for key in levels.keys), -1], np.int32).take(levels.codes)
