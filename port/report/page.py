"""Write a `Document` as one HTML file, with no script and nothing to fetch."""

import base64
from itertools import groupby
from pathlib import Path

from port._base.errors import require
from port._base.files import StrPath, check_output, write_whole
from port.report.document import Document, Plot
from port.report.figures import render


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
    )
    with write_whole(path) as file:
        file.write(page.encode(errors="replace"))


def _data_address(plot: Plot) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(render(plot, "svg")).decode()
