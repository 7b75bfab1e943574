"""R's rules for column names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

_RESERVED = re.compile(
    "if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA|NA_(integer|real|character|complex)_"
)


def make_names(names: Sequence[str]) -> list[str]:
    """Valid and distinct names, as `read.csv` makes them. A name that was valid all along has first claim."""
    valid = [_valid(name) for name in names]
    return make_unique(valid, sorted(range(len(names)), key=lambda position: valid[position] != names[position]))


def make_unique(names: Sequence[str], order: Iterable[int] | None = None) -> list[str]:
    """Number repeats as a, a.1, a.2, taking the names in `order`."""
    unique, taken = list(names), set(names)
    repeats: dict[str, int] = {}
    for position in range(len(names)) if order is None else order:
        name = names[position]
        if name in repeats:
            while unique[position] in taken:
                repeats[name] += 1
                unique[position] = f"{name}.{repeats[name]}"
            taken.add(unique[position])
        repeats.setdefault(name, 0)
    return unique


def _valid(name: str) -> str:
    if not (name[:1].isalpha() or re.match(r"\.(?![0-9])", name)):
        name = "X" + name
    name = "".join(
        c if c.isalpha() or c.isdecimal() or c == "_" or unicodedata.category(c) == "Mc" else "." for c in name
    )
    return name + "." if _RESERVED.fullmatch(name) else name
