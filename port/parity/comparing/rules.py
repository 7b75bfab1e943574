"""A user's rules, which accept a known difference in one function, variable or file."""

import json
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from port._base.errors import listing, notify
from port._base.files import StrPath, read_bytes
from port.parity.comparing.alignment import LABELS, ROW_ORDER, SIGN, UP_TO
from port.parity.comparing.closeness import Closeness, Standard
from port.parity.comparing.differences import RETURN, compare, first_difference
from port.parity.comparing.values import Items, Value, digit_count, label_text

_WIDE_TOLERANCE = 0.1  # from here on, a rule hides most slips
_LAST_DIGITS = 1e-3  # the largest relative gap that may come from where an optimiser stops
_MANY_DIGITS = 10
_ALL_NUMBERS = Standard(1e300, 0)  # agree by this, so that a comparison finds the largest gap

_ACCEPTED = {
    SIGN: "If the sign is arbitrary, as that of a principal component is",
    LABELS: "The groups are the same, but are numbered differently. If that does not matter",
    ROW_ORDER: "The rows are the same, but in another order. If that does not matter",
}


@dataclass(frozen=True)
class UsersRule:
    rtol: float | None = None
    atol: float | None = None
    up_to: tuple[str, ...] = ()
    positions: tuple[str, ...] = ()  # arguments, parts of the result or "return", that count from 0 in Python
    only: tuple[str, ...] = ()  # the parts to compare
    python: str | None = None  # the twin's name
    skip: str | None = None  # the reason

    def standard(self, usual: Standard) -> Standard:
        rtol, atol = (usual.rtol if self.rtol is None else self.rtol), (usual.atol if self.atol is None else self.atol)
        return replace(usual, rtol=rtol, atol=atol, up_to=self.up_to, positions=self.positions, only=self.only)

    def refuse_unknown_parts(self, name: str, value: Value, parameters: Iterable[str] = ()) -> None:
        """`value` is R's, and `parameters` are those of its function."""
        parts = value.names.labels if isinstance(value, Items) and value.names else []
        if self.only and not parts:
            raise ValueError(f"The rule for {name} has `only`, but R's value has no parts. Remove it.")
        if unknown := [each for each in self.only if each not in parts]:
            raise ValueError(
                f"The rule for {name} has only = {listing(unknown)}, but R's value has the parts {listing(parts, 30)}."
            )
        if unknown := [each for each in self.positions if each not in (RETURN, *parts, *parameters)]:
            raise ValueError(
                f"The rule for {name} has positions, but there is no argument or part {listing(unknown)}. "
                f'The whole value is "{RETURN}".'
            )

    def to_dict(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value not in (None, ())}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}

    def __str__(self) -> str:
        return ", ".join(f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in self.to_dict().items())


def read_rules(rules: Mapping[str, Mapping[str, Any]] | StrPath | None) -> dict[str, UsersRule]:
    """By R's name, from a TOML file or from a dictionary of the same form."""
    if rules is not None and not isinstance(rules, Mapping):
        try:
            rules = tomllib.loads(read_bytes(rules).decode("utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise ValueError(
                f"{rules} is not a TOML file in UTF-8: {error}. See docs/verify.md for its form."
            ) from None
    return {name: new_rule(name, table) for name, table in _tables(rules or {})}


def _tables(tables: Mapping[str, Any], outer: str = "") -> Iterator[tuple[str, Mapping[str, Any]]]:
    """TOML reads [means.csv] as one table inside another."""
    for name, table in tables.items():
        if not isinstance(table, Mapping):
            raise ValueError(f"The rule {name} = {table!r} is for nothing. Put it under R's name, as in [fit].")
        inner = {key: value for key, value in table.items() if isinstance(value, Mapping)}
        if len(inner) < len(table) or not table:
            yield outer + name, {key: value for key, value in table.items() if key not in inner}
        yield from _tables(inner, f"{outer}{name}.")


def new_rule(name: str, table: Mapping[str, Any]) -> UsersRule:
    known = [field.name for field in fields(UsersRule)]
    if unknown := [key for key in table if key not in known]:
        raise ValueError(f"The rule for {name} has {listing(unknown)}. A rule may have {listing(known)}.")
    given = {key: value for key, value in table.items() if value is not None}
    for key in given.keys() & {"up_to", "positions", "only"}:
        given[key] = tuple(given[key]) if isinstance(given[key], list | tuple) else (given[key],)
    texts = [text for key in given.keys() - {"rtol", "atol"} for text in _listed(given[key])]
    if not all(isinstance(text, str) and text for text in texts):
        raise ValueError(f'The rule for {name} has a value that is not text. Put it in quotes, as in skip = "a time".')
    rule = UsersRule(**given)
    if wrong := [each for each in rule.up_to if each not in UP_TO]:
        raise ValueError(f"The rule for {name} has up_to = {listing(wrong)}. Choose among {listing(UP_TO)}.")
    if (rule.standard(Standard()).rtol or 0) >= _WIDE_TOLERANCE:
        notify(f"The rule for {name} accepts a gap of {rule.rtol:.0%}, which hides most slips.")
    return rule


def _listed(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def is_acceptable(expected: Value, yours: Value, standard: Standard) -> bool:
    """Whether two values differ only in their labels, as two clusterings from other random starts may."""
    is_same_groups = not first_difference(expected, yours, replace(standard, up_to=(LABELS,)))
    return (
        is_same_groups
        and digit_count(expected) > _MANY_DIGITS
        and first_difference(expected, yours, standard) is not None
    )


def rule_to_write(name: str, expected: Value, yours: Value, standard: Standard) -> str | None:
    """A hint with the rule under which two values would agree, if their difference is one that a user may accept."""

    def hint(condition: str, rule: UsersRule) -> str:
        return f"{condition}, give {name} the rule {rule}."

    if not first_difference(expected, yours, standard):
        return None
    parts = map(label_text, expected.names.labels) if isinstance(expected, Items) and expected.names else ()
    for part in (RETURN, *parts):
        positions = (*standard.positions, part)
        if not first_difference(expected, yours, replace(standard, positions=positions)):
            return hint("If these are positions, which count from 0 in Python", UsersRule(positions=positions))
    for allowance, condition in _ACCEPTED.items():
        up_to = (*standard.up_to, allowance)
        if not first_difference(expected, yours, replace(standard, up_to=up_to)):
            return hint(condition, UsersRule(up_to=up_to))
    closeness = Closeness(replace(standard, rtol=_ALL_NUMBERS.rtol, atol=_ALL_NUMBERS.atol))
    if compare(expected, yours, closeness) is None and 0 < (gap := closeness.largest_error) < _LAST_DIGITS:
        enough = float(f"1e{int(f'{gap:e}'.partition('e')[2]) + 1}")
        return hint(
            f"The largest relative gap is {gap:.1g}. If that is rounding, or an optimiser's last digits",
            UsersRule(rtol=enough),
        )
    return None
