"""Numbers, matrices and column names as R writes them."""

import math
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence

from port._base.text import pad, text_width

LINE_WIDTH = 80


def format_number(value: float, digits: int = 7, scipen: int = 0) -> str:
    """One number as R's `cat` prints it. With 15 digits, as `as.character` does."""
    return format_numbers([value], digits, scipen)[0]


def format_numbers(values: Sequence[float | None], digits: int = 7, scipen: int = 0) -> list[str]:
    """R's `format`: one width and notation for all, with enough decimals to show each to `digits`. None is NA.

    Fixed notation is used unless it is more than `scipen` characters wider than scientific notation.
    """
    finite = [value for value in values if value is not None and math.isfinite(value)]
    needed, decimals = 1, 0
    for value in finite:
        mantissa, _, exponent = f"{abs(value):.{digits - 1}e}".partition("e")
        significant = max(len(mantissa.replace(".", "").rstrip("0")), 1)
        needed, decimals = max(needed, significant), max(decimals, significant - int(exponent) - 1)
    fixed, scientific = f"z.{decimals}f", f"z.{needed - 1}e"

    def width_in(notation: str) -> int:
        return max((len(format(value, notation)) for value in finite), default=0)

    notation = fixed if width_in(fixed) <= width_in(scientific) + scipen else scientific
    special = {"nan": "NaN", "inf": "Inf", "-inf": "-Inf"}
    texts = ["NA" if value is None else special.get(str(value)) or format(value, notation) for value in values]
    width = max(map(len, texts), default=0)
    return [text.rjust(width) for text in texts]


def format_p_values(values: Sequence[float]) -> list[str]:
    """P-values printed together, to four digits. Those below the machine's precision are given as a bound."""
    texts = ["NA"] * len(values)
    for low, high in ((1e-4, math.inf), (sys.float_info.epsilon, 1e-4)):
        group = [position for position, value in enumerate(values) if low <= value < high]
        for position, text in zip(group, format_numbers([values[position] for position in group], 4), strict=True):
            texts[position] = text
    widest = max((len(text) for text in texts if text != "NA"), default=8)
    bound = "<2e-16" if widest <= 6 else "< 2e-16" if widest == 7 else "< 2.2e-16"
    return [bound if value < sys.float_info.epsilon else text for value, text in zip(values, texts, strict=True)]


def matrix_lines(labels: Sequence[str], columns: Sequence[Sequence[str]], banner: str | None = None) -> list[str]:
    """A matrix as R prints it, in as many blocks as it takes to fit the line. Each column starts with its heading."""
    label_width = max(map(text_width, labels))
    blocks: list[list[str]] = []
    for column in columns:
        width = max(map(text_width, column))
        if not blocks or text_width(blocks[-1][0]) + 1 + width >= LINE_WIDTH:
            blocks.append([pad(label, label_width, left=True) for label in labels])
        blocks[-1] = [f"{line} {pad(cell, width)}" for line, cell in zip(blocks[-1], column, strict=True)]
    top = [] if banner is None else [" " * label_width + banner]
    return [line for block in blocks for line in top + block]


def vector_lines(names: Sequence[str], cells: Sequence[str]) -> list[str]:
    """A named vector as R prints it: each cell under its name, all at one width."""
    width = max(map(text_width, [*names, *cells]))
    per_line = max(LINE_WIDTH // (width + 1), 1)
    return [
        "".join(pad(text, width) + " " for text in texts[start : start + per_line])
        for start in range(0, len(cells), per_line)
        for texts in (names, cells)
    ]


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
