"""Rows of text as aligned columns for a terminal, and values as their cells."""

import math
import unicodedata
from collections.abc import Collection, Sequence


def table_lines(rows: Sequence[Sequence[str]], *, left: Collection[int] = (0,), indent: str = "") -> list[str]:
    """A line for each row, headings included. The columns in `left` are aligned left, and the others right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(text_width, column)) for column in zip(*cells, strict=True)]
    padded = ([pad(cell, widths[column], left=column in left) for column, cell in enumerate(row)] for row in cells)
    return [(indent + "  ".join(row)).rstrip() for row in padded]


def printable(text: str) -> str:
    """`text` with spaces for its control characters, which must not reach the terminal as commands."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)


def text_width(text: str) -> int:
    """The columns that a terminal gives to `text`."""
    if text.isascii():
        return len(text)
    spacing = (character for character in text if not unicodedata.combining(character))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)


def pad(text: str, width: int, *, left: bool = False) -> str:
    """`text` aligned to the right, or to the left, of `width` columns."""
    space = " " * (width - text_width(text))
    return text + space if left else space + text


def number(value: float | None) -> str:
    """A score, to about four digits."""
    if value is None or math.isnan(value):
        return "undefined"
    if 1000 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0.01 <= abs(value) < 10 or not value else f"{value:.4g}"


def short(text: object, most: int = 40) -> str:
    return str(text) if len(str(text)) <= most else str(text)[: most - 3] + "..."
