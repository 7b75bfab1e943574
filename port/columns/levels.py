"""A column as categories. Spellings that differ only in letter case, in punctuation at the ends or in how a number is
written are one level, unless the column uses several of them often, as it would AA, Aa and aa."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from port.columns import thresholds
from port.columns.table import Column, fold, tidy
from port.r.factor import Factor, as_vector, distinct

MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "?", "nan", "null", "<na>"})
GAP, UNSEEN = -1, -2  # the codes of a missing cell, and of one that is none of the known levels
_PLAIN_NUMBER = re.compile(r"[-+]?[0-9]{1,15}([.,][0-9]{1,20})?")
_STOPS = " .,;:!。"  # mean nothing at the end of any label
_WORD_MARKS = _STOPS + "?*_'\"`‘’“”"  # mean nothing around a word, though they may in a code such as A*


class Levels(NamedTuple):
    codes: np.ndarray  # GAP where the cell is missing
    keys: list[str]  # each level's `level_key`
    labels: list[Any]  # each level in its commonest spelling
    counts: np.ndarray
    alike: list[str]  # common spellings that share a key, unless the user has said how to take them
    kept_apart: bool  # whether those are levels of their own


def level_key(value: Any) -> str:
    """What the spellings of one label have in common."""
    text = fold(value)
    if text not in MISSING:
        bare = text.strip(_WORD_MARKS)
        text = bare if bare != text and _is_word(bare) else text.rstrip(_STOPS) or text
    if _PLAIN_NUMBER.fullmatch(text):
        return repr(float(text.replace(",", ".")) + 0.0).removesuffix(".0")  # adding zero turns -0.0 into 0.0
    return text


def missing_keys(column: Column, labels: Collection[Any] = ()) -> frozenset[str]:
    """The keys of a missing cell: the usual markers, except those that are real `labels`, and the user's."""
    return MISSING.difference(map(level_key, labels)).union(map(level_key, column.spelling.na))


def distinct_cells(column: Column) -> Factor:
    """The distinct cells of these rows alone."""
    factor = distinct(as_vector(column.name, column.cells))
    used = np.flatnonzero(rows_of_each(factor))
    if len(used) == len(factor.levels):
        return factor
    renumbered = np.full(len(factor.levels) + 1, GAP, np.int32)
    renumbered[used] = np.arange(len(used))
    return Factor(renumbered[factor.codes], [factor.levels[position] for position in used.tolist()])


def rows_of_each(factor: Factor) -> np.ndarray:
    """The number of rows of each level."""
    return np.bincount(factor.codes.astype(np.intp) + 1, minlength=len(factor.levels) + 1)[1:]


def recoded(codes: np.ndarray, new_codes: Sequence[int]) -> np.ndarray:
    """`codes` with each replaced by its entry in `new_codes`. A gap stays a gap."""
    return np.array([*new_codes, GAP], np.int32).take(codes)


def levels_of(column: Column, also_missing: frozenset[str] = frozenset()) -> Levels:
    """The column's levels in the order of their keys, so that neither row order nor letter case matters."""
    cells = distinct_cells(column)
    rows, keys = rows_of_each(cells), list(map(level_key, cells.levels))
    absent = missing_keys(column, column.spelling.not_na) | also_missing
    present = [at for at in np.argsort(-rows, kind="stable").tolist() if keys[at] not in absent]  # commonest first

    spellings: dict[str, Counter[str]] = defaultdict(Counter)  # of the keys that several cells have
    cells_with_key = Counter(keys)
    for at in present:
        if cells_with_key[keys[at]] > 1:
            spellings[keys[at]][tidy(cells.levels[at])] += rows[at]
    alike, apart = _keys_to_keep_apart(spellings, column.spelling.merge_spellings)

    identities = [(key, tidy(cell) if key in apart else "") for key, cell in zip(keys, cells.levels, strict=True)]
    label_of: dict[tuple[str, str], Any] = {}
    for at in present:
        cell = cells.levels[at]
        label_of.setdefault(identities[at], cell.strip() if isinstance(cell, str) else cell)
    position_of = {identity: position for position, identity in enumerate(sorted(label_of))}
    codes = recoded(cells.codes, [position_of.get(identity, GAP) for identity in identities])
    labels = [label_of[identity] for identity in position_of]
    return Levels(
        codes, [key for key, _ in position_of], labels, rows_of_each(Factor(codes, labels)), alike, bool(apart)
    )


def _keys_to_keep_apart(spellings: dict[str, Counter[str]], merge: bool | None) -> tuple[list[str], Collection[str]]:
    """The spellings that are in doubt, and the keys whose spellings are levels of their own."""
    if merge is not None:
        return [], () if merge else spellings.keys()
    in_doubt = {}
    for key, rows in spellings.items():
        fewest = max(thresholds.COMMON_SPELLING_ROWS, thresholds.COMMON_SPELLING_SHARE * rows.total())
        common = sorted(spelling for spelling, count in rows.items() if count >= fewest)
        if len(common) > 1 and key not in thresholds.ANSWER_WORDS:
            in_doubt[key] = common
    alike = [spelling for key in sorted(in_doubt) for spelling in in_doubt[key]]
    # Several labels that each come in the usual styles show a table typed by several hands.
    if len(in_doubt) > 1 and all(_is_usual_style(spelling, key) for key in in_doubt for spelling in in_doubt[key]):
        return alike, ()
    return alike, in_doubt.keys()


def _is_usual_style(spelling: str, key: str) -> bool:
    """Whether it is a word in small letters, in capitals or capitalised, or a whole number as programs write it."""
    if key.isdecimal():
        return spelling in (key, f"{key}.0")
    return _is_word(key) and spelling in (key, key.upper(), key.title(), key.capitalize())


def _is_word(text: str) -> bool:
    return sum(map(str.isalpha, text)) >= thresholds.SHORTEST_WORD


def positions_among(spellings: Sequence[Any], known: Sequence[Any], *, exactly: bool = False) -> list[int]:
    """Each spelling's position among the `known` labels: as spelt, with either decimal mark, or by a unique key."""
    as_spelt = {tidy(label): position for position, label in enumerate(known)}
    positions = [as_spelt.get(tidy(spelling), UNSEEN) for spelling in spellings]
    if exactly or UNSEEN not in positions:
        return positions
    by_key: dict[str, int] = {}
    for position, key in enumerate(map(level_key, known)):
        by_key[key] = UNSEEN if key in by_key else position
    by_number = {text.replace(",", "."): at for text, at in as_spelt.items() if _PLAIN_NUMBER.fullmatch(text)}
    return [
        by_number.get(tidy(spelling).replace(",", "."), by_key.get(level_key(spelling), UNSEEN))
        if position == UNSEEN
        else position
        for spelling, position in zip(spellings, positions, strict=True)
    ]


def codes_among(
    column: Column, known: Sequence[Any], also_missing: frozenset[str] = frozenset()
) -> tuple[np.ndarray, list[Any]]:
    """Each cell's position among the `known` labels, or GAP or UNSEEN; and the labels that are unseen."""
    cells = distinct_cells(column)
    absent = missing_keys(column, [*known, *column.spelling.not_na]) | also_missing
    positions = positions_among(cells.levels, known, exactly=column.spelling.merge_spellings is False)
    unseen: dict[str, str] = {}
    for at, key in enumerate(map(level_key, cells.levels)):
        if key in absent:
            positions[at] = GAP
        elif positions[at] == UNSEEN:
            unseen.setdefault(key, tidy(cells.levels[at]))
    return recoded(cells.codes, positions), [unseen[key] for key in sorted(unseen)]
