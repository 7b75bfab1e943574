"""The unit that a number is written with: none, a percent sign, a currency, a word such as bhp, or a clock's."""

import re

BARE, PERCENT, CLOCK = "", "%", "h:mm"
CURRENCY = r"[a-z]{0,2}[$¢£¥\u20a0-\u20bf]|usd|eur|gbp|mxn|chf|cny"
_SIGNS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "cny": "¥"}
# As in bhp, km/h, m2, °c, sq ft and 27". The ending of 2nd or 10th is no unit.
WORD = r'["°‰]|(?!(?:st|nd|rd|th)\b)[°/]?[^\W\d_][\w°/^·.]{0,11}(?: [^\W\d_]{1,8}\.?){0,2}'


def unit_key(unit: str) -> str:
    """What the spellings of one unit have in common, such as Year and years, or EUR and €."""
    key = re.sub(r"(?<=\w\w)s$", "", unit.casefold().removesuffix("."))
    return _SIGNS.get(key, key)


def is_optional(unit: str) -> bool:
    """Whether a number means the same without it, as one with a currency does."""
    return unit == BARE or bool(re.fullmatch(CURRENCY, unit.casefold()))


def is_word(unit: str) -> bool:
    return unit not in (PERCENT, CLOCK) and not is_optional(unit)


def described(unit: str) -> str:
    """What a column with this unit holds."""
    return {BARE: "numbers", PERCENT: "percentages", CLOCK: "clock times"}.get(unit, f"numbers in {unit}")


def written(value: float, unit: str) -> str:
    """A value as a column with this unit would have it."""
    if unit == CLOCK:
        minutes, seconds = divmod(round(value * 3600), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
    if unit == PERCENT:
        return f"{value * 100:.14g}%"
    return f"{value:.15g} {unit}" if is_word(unit) else f"{value:.15g}"
