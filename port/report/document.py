"""A report's content, apart from its form. The terminal shows its words and tables; a page adds its plots."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from port.text_table import printable, table_lines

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
        lines = [line for sentence in self.conclusion for line in _lines(sentence, "")]
        for section in self.sections:
            shown = [block for block in section.blocks if not isinstance(block, Plot)]
            if shown:
                lines += ["", printable(section.heading)]
            for block in shown:
                lines += _lines(block, "  ")
        return "\n".join(lines)


def _lines(block: str | Grid, indent: str) -> list[str]:
    if isinstance(block, Grid):
        return table_lines([block.headings, *block.rows], left=range(block.labels), indent=indent)
    return textwrap.wrap(
        printable(block), _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
