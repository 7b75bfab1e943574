"""A report's content, and its forms: words and tables for a terminal, pictures, and one self-contained HTML page."""

import base64
import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from port._base.errors import require
from port._base.files import StrPath, check_output, write_whole
from port._base.text import printable, table_lines

_WIDTH = 110
_PAGE_INCHES = 10.5  # for a row of plots

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, GREY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#666666"
_FORMATS = ("png", "svg", "pdf")
_STYLE = {
    "text.parse_math": False,  # a $ in a column's name is a dollar sign
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser sets the text, in any script
    "svg.hashsalt": "nnport",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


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


@dataclass(frozen=True)
class Cell:
    text: str
    tone: str = ""  # "good", "bad" or "blank" colours it, and "total" centres it
    link: str | None = None  # to the section that is folded at this name


@dataclass(frozen=True)
class Board:
    """A table whose cells may be coloured, and may lead to a section."""

    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Quote:
    """A line of code, with where it stands and what it gives. Those that follow each other stand side by side."""

    place: str
    code: str
    outcome: str
    tone: str  # "good" or "bad"


@dataclass(frozen=True)
class Sources:
    """Code side by side, on a page only. A line has its number, its text, a verdict, and whether it is a cause."""

    files: Sequence[tuple[str, Sequence[tuple[int, str, str | None, bool]]]]


Block = str | Verbatim | Grid | Plot | Board | Quote | Sources


@dataclass(frozen=True)
class Section:
    heading: str
    blocks: Sequence[Block]
    folded_at: str | None = None  # on a page it is closed, until a link to this name or a click opens it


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
            shown = [block for block in section.blocks if not isinstance(block, Plot | Sources)]
            if shown:
                lines += ["", printable(section.heading)]
            for block in shown:
                lines += _lines(block, "  ")
        return "\n".join(lines)


def _lines(block: str | Verbatim | Grid | Board | Quote, indent: str) -> list[str]:
    if isinstance(block, Board):
        rows = [[cell.text for cell in row] for row in block.rows]
        block = Grid(block.headings, rows, labels=len(block.headings))
    if isinstance(block, Quote):
        block = Verbatim(f"{block.place}\n  {block.code}\n  {block.outcome}")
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


def check_picture(path: StrPath, *others: StrPath | None) -> str:
    """The format that `path` asks for, once it is known that it can be drawn and written."""
    require("matplotlib", "report")
    check_output(path, *others)
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in _FORMATS:
        raise ValueError(f"Cannot tell a picture format from the name {path}. End it in .png, .svg or .pdf.")
    return kind


def render(plot: Plot, kind: str) -> bytes:
    matplotlib, figures = require("matplotlib", "report"), require("matplotlib.figure", "report")
    style = _STYLE | {"axes.prop_cycle": matplotlib.cycler(color=[BLUE, ORANGE, GREEN, PINK, GREY])}
    picture = io.BytesIO()
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"):
        figure = figures.Figure(plot.size, layout="constrained")
        plot.draw(figure.add_subplot())
        blank = dict.fromkeys(["Creator", "Date", "Format", "Type"]) if kind == "svg" else None
        figure.savefig(picture, format=kind, dpi=150, metadata=blank)
    return picture.getvalue()


def save(plot: Plot, path: StrPath) -> None:
    picture = render(plot, check_picture(path))
    with write_whole(path) as file:
        file.write(picture)


def thinned(count: int, most: int = 600) -> np.ndarray:
    """Evenly spread positions among `count`, so that a picture's size does not grow with the data."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def peaks(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Iterations counted from 1, and the largest value from each up to the next."""
    starts = thinned(len(values))
    return starts + 1, np.maximum.reduceat(values, starts)


def check_page(path: StrPath, *others: StrPath | None) -> None:
    """Find out before the work whether its page can be written."""
    require("jinja2", "report")
    require("matplotlib", "report")
    check_output(path, *others)


def write_page(document: Document, path: StrPath) -> None:
    """Write a report as one HTML file, with its plots inside it. This needs the `report` extra.

    Parameters
    ----------
    document : Document
        From `training_report`, `evaluation_report` or `comparison_report`.
    path : str or path
        The file is written whole or not at all.

    Examples
    --------
    >>> import port
    >>> trained = port.tabular.train(port.load_default(), "default", kind="linear")
    >>> port.report.write_page(port.report.training_report(trained), "loans.html")
    """
    jinja2 = require("jinja2", "report")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    page = template.render(
        document=document,
        by_kind=lambda blocks: groupby(blocks, lambda block: type(block).__name__),
        picture=_data_address,
        across=_plots_across,
    )
    with write_whole(path) as file:
        file.write(page.encode(errors="replace"))


def _plots_across(count: int) -> int:
    """How many of these plots stand in a row, so that the rows are full."""
    return 2 if count in (2, 4) else min(count, 3)


def _data_address(plot: Plot, across: int) -> str:
    """The plot is drawn as wide as its share of the page, so that its text has the same size in every row."""
    plot = replace(plot, size=(_PAGE_INCHES / across, plot.size[1] * (1 if across > 2 else 1.1)))
    return "data:image/svg+xml;base64," + base64.b64encode(render(plot, "svg")).decode()
