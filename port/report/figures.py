"""Turn a `Plot` into a picture, without touching pyplot's state."""

import io
import warnings
from pathlib import Path

import numpy as np

from port._base.errors import require
from port._base.files import StrPath, check_output, write_whole
from port.report.document import Plot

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


def peaks(values: np.ndarray, most: int = 600) -> tuple[np.ndarray, np.ndarray]:
    """Iterations counted from 1, and the largest value from each up to the next."""
    starts = thinned(len(values), most)
    return starts + 1, np.maximum.reduceat(values, starts)
