"""A report's content, apart from its form. The terminal shows its words and tables; a page adds its plots."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from port.r.formatting import pad, text_width

_WIDTH = 110


@dataclass(frozen=True)
class Grid:
    """A table. The first `labels` columns hold text, and the rest numbers."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


@dataclass(frozen=True)
class Plot:
    caption: str
    draw: Callable[[Any], object]  # on a matplotlib Axes
    size: tuple[float, float] = (4.0, 3.1)  # inches


Block = str | Grid | Plot


@dataclass(frozen=True)
class Section:
    heading: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    conclusion: Sequence[str]  # the first sentence is the headline
    sections: Sequence[Section]
    tone: str = "neutral"  # or "good", or "bad"

    def __str__(self) -> str:
        lines = [line for sentence in self.conclusion for line in _wrapped(sentence, "")]
        for section in self.sections:
            shown = [block for block in section.blocks if not isinstance(block, Plot)]
            lines += ["", _printable(section.heading)] * bool(shown)
            for block in shown:
                lines += _grid_lines(block) if isinstance(block, Grid) else _wrapped(block, "  ")
        return "\n".join(lines)


def _printable(text: str) -> str:
    """A cell's control characters must not reach the terminal as commands."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def _wrapped(text: str, indent: str) -> list[str]:
    return textwrap.wrap(
        _printable(text), _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def _grid_lines(grid: Grid) -> list[str]:
    rows = [list(map(_printable, row)) for row in (grid.headings, *grid.rows)]
    widths = [max(map(text_width, column)) for column in zip(*rows, strict=True)]
    return [
        "  " + "  ".join(pad(cell, widths[at], left=at < grid.labels) for at, cell in enumerate(row)).rstrip()
        for row in rows
    ]
