"""A model drawn: a network with its weights, in the manner of neuralnet's `plot`, or a single tree."""

import textwrap
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from port._base.errors import require
from port._base.files import StrPath
from port._base.text import short
from port.nn.layers import Dense, Skip
from port.nn.model import Sequential
from port.report.document import BLUE, GREY, ORANGE, Plot, save
from port.tabular.kinds.trees import Rule
from port.tabular.model import TableModel

MAX_WEIGHTS = 10_000
MAX_LABELLED_WEIGHTS = 200  # more labels would hide each other
_BIAS = -1  # in place of a unit's position in its layer
_UNIT_AREA = 330  # square points
_INCHES_APART = (3.2, 0.75)  # of layers, and of the units in the largest one
_LABEL_INCHES = 0.45


class Link(NamedTuple):
    """A weight between two units, each of which is its layer's number and its position there."""

    source: tuple[int, int]
    target: tuple[int, int]
    weight: float


def plot_network(model: TableModel, path: StrPath, *, rep: int | str | None = None, show_weights: bool = True) -> None:
    """Draw a network from left to right, with the biases in blue and each weight written on its line.

    Parameters
    ----------
    model : TableModel
        A fit of neuralnet, nnet or multinom, from `port.rmodels` or `port.read_rds`; or caret's around one.
    path : str or path
        The picture to write, ending in .png, .svg or .pdf.
    rep : int or "best", optional
        The repetition of a neuralnet to draw. By default, the one that predicts.
    show_weights : bool, default True
        Whether to write the weights. Without them, or if there are more than 200, a line's width shows its weight's
        size, and negative weights are orange.

    Examples
    --------
    >>> import pandas as pd
    >>> from port.rmodels import neuralnet
    >>> table = pd.DataFrame({"a": [0, 1, 0, 1], "b": [0, 0, 1, 1], "xor": [0, 1, 1, 0]})
    >>> plot_network(neuralnet("xor ~ a + b", table, hidden=3, seed=1), "xor.png")
    """
    if not isinstance(model, TableModel) or not hasattr(model, "network"):
        raise ValueError("plot_network draws a fit of neuralnet, nnet or multinom. For a tree, use plot_tree.")
    model = model.with_options({"rep": rep})
    if model.network.count_params() > MAX_WEIGHTS:
        raise ValueError(
            f"The network has {model.network.count_params():,} weights, and a drawing holds up to {MAX_WEIGHTS:,}. "
            "Read them from model.network.get_weights()."
        )
    sizes, links = _structure(model.network)
    labelled = show_weights and len(links) <= MAX_LABELLED_WEIGHTS
    inputs = model.network.input_names or model.encoder.headings
    outputs = model.network.output_names or [model.target.name]
    height = max(sizes) + 1

    def place(unit: tuple[int, int]) -> tuple[float, float]:
        layer, position = unit
        if position == _BIAS:
            return layer + 0.4, 0
        return layer, 0.5 + (height - 1) * (position + 0.5) / sizes[layer]

    def draw(axes: Any) -> None:
        axes.set(xlim=(-0.25, len(sizes) - 0.75), ylim=(height - 0.3, -0.4))
        axes.axis("off")
        ends = np.array([(place(link.source), place(link.target)) for link in links])
        _draw_links(axes, links, ends, labelled)
        units = [place((layer, position)) for layer, size in enumerate(sizes) for position in range(size)]
        biases = [place((layer, _BIAS)) for layer in range(len(sizes) - 1)]
        area = _UNIT_AREA * min(1, 40 / height) ** 2
        for places, colour in ((units, "black"), (biases, BLUE)):
            axes.scatter(*zip(*places, strict=True), area, "white", edgecolors=colour, zorder=3)
        for point in biases:
            axes.text(*point, "1", color=BLUE, ha="center", va="center_baseline", zorder=4)
        for position, name in enumerate(inputs):
            _name(axes, name, place((0, position)), -1)
        for position, name in enumerate(outputs):
            _name(axes, name, place((len(sizes) - 1, position)), 1)
        if hasattr(model, "steps"):
            axes.set_title(f"Error: {model.error:.6f}   Steps: {model.steps}", y=-0.04, size=9)

    across, down = _INCHES_APART
    save(Plot("The network", draw, (across * len(sizes), min(max(down * height, 4), 30))), path)


def _structure(network: Sequential) -> tuple[list[int], list[Link]]:
    """The number of units in each layer, inputs included, and every weight."""
    first = network.layers[0]
    layers = first.layers if isinstance(first, Skip) else network.layers
    dense = [layer for layer in layers if isinstance(layer, Dense)]
    links: list[Link] = []
    for depth, layer in enumerate(dense):
        kernel, biases = layer.weights
        links += _links(kernel, depth, depth + 1)
        links += [Link((depth, _BIAS), (depth + 1, unit), bias) for unit, bias in enumerate(biases.tolist())]
    if isinstance(first, Skip):
        links += _links(first.shortcut.weights[0], 0, len(dense))
    return [len(dense[0].weights[0]), *(layer.units for layer in dense)], links


def _links(kernel: np.ndarray, source: int, target: int) -> Iterator[Link]:
    for (row, column), weight in np.ndenumerate(kernel):
        yield Link((source, row), (target, column), float(weight))


def _draw_links(axes: Any, links: list[Link], ends: np.ndarray, labelled: bool) -> None:
    """Skip-layer connections are dashed."""
    weights = np.array([link.weight for link in links])
    colours = [BLUE if link.source[1] == _BIAS else "black" for link in links]
    styles = ["dashed" if link.target[0] - link.source[0] > 1 else "solid" for link in links]
    widths = np.full(len(links), 0.6)
    if not labelled:
        colours = [ORANGE if weight < 0 else GREY for weight in weights]
        widths = 0.1 + 2.5 * np.abs(weights) / (np.abs(weights).max() or 1)
    lines = require("matplotlib.collections", "report").LineCollection
    axes.add_collection(lines(ends, colors=colours, linewidths=widths, linestyles=styles), autolim=False)
    if not labelled:
        return
    box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
    style = {"size": 7, "ha": "center", "va": "center", "rotation_mode": "anchor", "transform_rotates_text": True}
    for link, (start, end), spot, colour in zip(links, ends, _label_spots(ends), colours, strict=True):
        angle = np.degrees(np.arctan2(end[1] - start[1], end[0] - start[0]))
        axes.text(*spot, f"{link.weight:.4g}".replace("-", "−"), color=colour, rotation=angle, bbox=box, **style)


def _label_spots(ends: np.ndarray) -> np.ndarray:
    """For each line, the first point along it that is clear of the earlier labels, or else the clearest."""
    spots = np.full((len(ends), 2), np.inf)
    for number, (start, end) in enumerate(ends):
        candidates = start + np.linspace(0.18, 0.85, 25)[:, None] * (end - start)
        room = np.linalg.norm((candidates[:, None] - spots) * _INCHES_APART, axis=2).min(axis=1)
        spots[number] = candidates[np.minimum(room, _LABEL_INCHES).argmax()]
    return spots


def _name(axes: Any, name: str, point: tuple[float, float], side: int) -> None:
    """A name with an arrow, to the left (-1) of an input or to the right (1) of an output."""
    arrow = {"arrowstyle": "->" if side < 0 else "<-", "shrinkB": 10, "linewidth": 0.8}
    alignment = "right" if side < 0 else "left"
    axes.annotate(
        short(name, 30), point, (40 * side, 0), textcoords="offset points", ha=alignment, va="center", arrowprops=arrow
    )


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
