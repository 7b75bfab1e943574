"""The parity page."""

from functools import partial
from typing import Any

import numpy as np

from port.files import StrPath
from port.parity.course.distance import aligned
from port.parity.course.results import Report, Result
from port.parity.course.text import findings, r_description, row_cells, verdict
from port.report.document import Document, Grid, Plot, Section
from port.report.figures import BLUE, GREY, ORANGE, peaks, thinned
from port.report.page import write_page

_FLOOR = 1e-17  # where an error of zero is drawn on the log scale


def write_parity_page(report: Report, path: StrPath) -> None:
    """The verdict, the errors and the plots of each run, as one self-contained page."""
    first = next((run for run in report.runs if not run.passed), report.runs[0])
    sources = f"Python: {report.python_code}. R: {r_description(first)}. Data: {report.data}."
    conclusion = [verdict(report), *([] if report.passed else findings(first)), sources]
    sections = [_section(run) for run in report.runs]
    write_page(Document("Parity of Python with R", conclusion, sections, "good" if report.passed else "bad"), path)


def _section(run: Result) -> Section:
    errors = Grid(("quantity", "largest error", "tolerance", "verdict"), [row_cells(run, row) for row in run.rows])
    plots = (
        Plot("The cost at each iteration, on both sides.", partial(_costs, run)),
        Plot("The relative error in the cost. Zero is drawn at the bottom.", partial(_errors, run)),
        Plot("The two sides' predictions for the same examples.", partial(_predictions, run)),
    )
    return Section(str(run.settings).capitalize(), [errors, *findings(run), *plots])


def _costs(run: Result, axes: Any) -> None:
    for name, costs, style in (("R", run.r.costs, {"lw": 4, "alpha": 0.4}), ("Python", run.python.costs, {"lw": 1})):
        shown = thinned(len(costs))
        axes.plot(shown + 1, costs[shown], label=name, **style)
    axes.set(xlabel="iteration", ylabel="cost")
    axes.legend()


def _errors(run: Result, axes: Any) -> None:
    curves = [("Python against R", run.drift.costs, ORANGE)]
    if run.sensitivity:
        curves.append(("R, inputs moved one bit (so far)", run.sensitivity.costs, BLUE))
    for name, errors, colour in curves:
        axes.plot(*peaks(np.log10(np.clip(errors, _FLOOR, 1e3))), label=name, color=colour, lw=1)
    axes.axhline(np.log10(max(run.rows[0].tolerance, _FLOOR)), color=GREY, ls="--", lw=1, label="tolerance")
    if run.first_divergence:
        axes.axvline(run.first_divergence.iteration, color="black", ls=":", label="first divergence")
    axes.set(xlabel="iteration", ylabel="relative error", ylim=(-17.5, 3.5), yticks=range(-16, 1, 4))
    axes.yaxis.set_major_formatter(lambda power, _: f"1e{power:.0f}" if power else "1")
    axes.legend(loc="lower center", bbox_to_anchor=(0.45, 1), ncols=2, fontsize=8, columnspacing=1)


def _predictions(run: Result, axes: Any) -> None:
    assert run.r.predictions is not None and run.python.predictions is not None
    axes.plot([0, 1], [0, 1], color=GREY, lw=0.8)
    if (ours := aligned(run.python.predictions, run.r.predictions)) is not None:
        shown = thinned(ours.size, 1000)
        axes.plot(run.r.predictions.ravel()[shown], ours.ravel()[shown], ".", color=BLUE, ms=4, alpha=0.5)
    axes.set(xlabel="R", ylabel="Python")
