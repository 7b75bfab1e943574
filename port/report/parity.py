"""The parity page of one file."""

from functools import partial
from typing import Any

import numpy as np

from port._base.files import StrPath
from port.parity.course.agreement import aligned
from port.parity.course.calls import Run
from port.parity.course.reports import (
    ERROR_HEADINGS,
    CheckedFile,
    FilesReport,
    Report,
    advice,
    error_cells,
    r_description,
    remarks,
    summary,
)
from port.parity.course.results import Result
from port.report.document import BLUE, GREY, ORANGE, Block, Document, Grid, Plot, Section, peaks, thinned, write_page
from port.report.marks import class_document, fault_sections, functions_section

_TITLE = "Parity of Python with R"
_FLOOR = 1e-17  # where an error of zero is drawn on the log scale


def write_parity_page(report: Report | FilesReport, path: StrPath) -> None:
    """Write a parity report as one self-contained page.

    Parameters
    ----------
    report : Report or FilesReport
        What `port.parity.check` returned. One file's page has plots, and a class's has a grid of the marks.
    path : str or path
        The HTML file to write.

    Examples
    --------
    >>> import port
    >>> port.report.write_parity_page(port.parity.check(iters=1000), "parity.html")
    """
    write_page(_one_file(report) if isinstance(report, Report) else class_document(report), path)


def _one_file(report: Report) -> Document:
    first, checked = report.leading_run, CheckedFile(report.file, report)
    sources = [("Python", report.python_code), ("R", r_description(first)), ("data", report.data)]
    sections = [
        *fault_sections(first.divergences),
        functions_section(checked),
        *map(_run_section, report.runs),
        Section("What was compared", [Grid(("part", "source"), sources, labels=2)]),
    ]
    conclusion = [summary(report.runs), *advice(first), *checked.notices]
    return Document(_TITLE, conclusion, sections, "good" if report.passed else "bad")


def _run_section(run: Result) -> Section:
    blocks: list[Block] = [f"Verdict: {run.verdict}.", *remarks(run)]
    if run.r and run.python:
        blocks += [
            Grid(ERROR_HEADINGS, error_cells(run)),
            Plot("The cost at each iteration, on both sides.", partial(_costs, run.r, run.python)),
            Plot("The relative error in the cost. Zero is drawn at the bottom.", partial(_errors, run)),
            Plot("The two sides' predictions for the same examples.", partial(_predictions, run.r, run.python)),
        ]
    return Section(str(run.settings).capitalize(), blocks)


def _costs(r: Run, python: Run, axes: Any) -> None:
    for name, costs, style in (("R", r.costs, {"lw": 4, "alpha": 0.4}), ("Python", python.costs, {"lw": 1})):
        shown = thinned(len(costs))
        axes.plot(shown + 1, costs[shown], label=name, **style)
    axes.set(xlabel="iteration", ylabel="cost")
    axes.legend()


def _errors(run: Result, axes: Any) -> None:
    assert run.drift is not None and run.errors is not None
    curves = [("Python against R", run.drift.costs, ORANGE)]
    if run.sensitivity:
        curves.append(("R, inputs moved one bit (so far)", run.sensitivity.costs, BLUE))
    for name, errors, colour in curves:
        axes.plot(*peaks(np.log10(np.clip(errors, _FLOOR, 1e3))), label=name, color=colour, lw=1)
    axes.axhline(np.log10(max(run.errors.costs.tolerance, _FLOOR)), color=GREY, ls="--", lw=1, label="tolerance")
    if run.first_divergence:
        axes.axvline(run.first_divergence.iteration, color="black", ls=":", label="first divergence")
    axes.set(xlabel="iteration", ylabel="relative error", ylim=(-17.5, 3.5), yticks=range(-16, 1, 4))
    axes.yaxis.set_major_formatter(lambda power, _: f"1e{power:.0f}" if power else "1")
    axes.legend(loc="lower center", bbox_to_anchor=(0.45, 1), ncols=2, fontsize=8, columnspacing=1)


def _predictions(r: Run, python: Run, axes: Any) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, lw=0.8)
    predictions = aligned(python.predictions, r.predictions)
    if predictions is not None:
        shown = thinned(predictions.size, 1000)
        axes.plot(r.predictions.ravel()[shown], predictions.ravel()[shown], ".", color=BLUE, ms=4, alpha=0.5)
    axes.set(xlabel="R", ylabel="Python")
