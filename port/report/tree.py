"""A single tree, drawn."""

import textwrap
from itertools import count
from typing import Any

from port._base.files import StrPath
from port._base.text import short
from port.report.document import Plot
from port.report.figures import GREY, save
from port.tabular.kinds.rules import Rule
from port.tabular.model import TableModel


def plot_tree(model: TableModel, path: StrPath, depth: int = 5) -> None:
    """Draw a single tree from left to right, with "yes" above "no".

    Parameters
    ----------
    model : TableModel
        Of the kind "tree".
    path : str or path
        Its name ends in .png, .svg or .pdf.
    depth : int, default 5
        How many levels of tests to draw.

    Examples
    --------
    >>> import port
    >>> port.report.plot_tree(port.fit(port.load_default(), "default", kind="tree", max_depth=2), "tree.png")
    """
    boxes: list[tuple[int, float, str, bool]] = []
    links: list[tuple[int, float, float, str]] = []
    lines = count()

    def place(rule: Rule, level: int) -> float:
        if rule.yes and rule.no and level < depth:
            ends = place(rule.yes, level + 1), place(rule.no, level + 1)
            line = sum(ends) / 2
            links.extend((level, line, end, word) for end, word in zip(ends, ("yes", "no"), strict=True))
            boxes.append((level, line, f"{textwrap.fill(short(rule.test, 70), 26)}\ngain {rule.gain:.3g}", False))
        else:
            line = next(lines)
            size = f"{rule.rows:,} rows, split further" if rule.yes else f"{rule.rows:,} rows"
            boxes.append((level, line, f"{short(rule.outcome, 26)}\n{size}", True))
        return line

    place(model.rules(), 0)
    width, height = max(box[0] for box in boxes) + 1, next(lines)

    def draw(axes: Any) -> None:
        for level, start, end, word in links:
            axes.plot([level, level, level + 1], [start, end, end], color=GREY, lw=0.8)
            axes.annotate(word, (level + 0.5, end), (0, 2), textcoords="offset points", ha="center", size=7, color=GREY)
        for level, line, text, is_leaf in boxes:
            box = {"boxstyle": "round", "facecolor": "#e3f4ee" if is_leaf else "#e6f0f7", "edgecolor": GREY}
            axes.text(level, line, text, ha="center", va="center", size=8, bbox=box)
        axes.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.4, -0.6), title=f"A tree for {short(model.target.name)}")
        axes.axis("off")

    save(Plot("The tree", draw, (2.3 * width, 0.55 * height + 0.6)), path)
