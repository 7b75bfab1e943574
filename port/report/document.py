"""A report's content, apart from its form. The terminal shows its words and tables; a page adds its plots."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from port._base.text import printable, table_lines

_WIDTH = 110


@dataclass(frozen=True)
class Grid:
    """A table. The first `labels` columns hold text, and the rest numbers."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    most_printed: int | None = None  # rows, in a terminal


@dataclass(frozen=True)
class Verbatim:
    """Text whose line breaks and indents matter."""

    text: str


@dataclass(frozen=True)
class Plot:
    caption: str
    draw: Callable[[Any], object]  # on a matplotlib Axes
    size: tuple[float, float] = (4.0, 3.1)  # inches


Block = str | Verbatim | Grid | Plot


@dataclass(frozen=True)
class Section:
    heading: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    """A report. Print it, or pass it to `write_page`."""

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


def _lines(block: str | Verbatim | Grid, indent: str) -> list[str]:
    if isinstance(block, Grid):
        printed = block.rows[: block.most_printed]
        lines = table_lines([block.headings, *printed], left=range(block.labels), indent=indent)
        if len(printed) < len(block.rows):
            lines.append(f"{indent}and {len(block.rows) - len(printed):,} more")
        return lines
    if isinstance(block, Verbatim):
        return [indent + printable(line) for line in block.text.split("\n")]
    return textwrap.wrap(
        printable(block), _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
