"""The parity page, and the table of a class's files."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from port._base.files import StrPath, write_whole
from port.parity.course.agreement import aligned
from port.parity.course.calls import Run
from port.parity.course.reports import (
    ERROR_HEADINGS,
    CheckedFile,
    FilesReport,
    Report,
    advice,
    error_cells,
    function_cells,
    r_description,
    remarks,
    summary,
)
from port.parity.course.results import Result
from port.parity.verdicts import DIFFERS, NOT_CHECKED
from port.report.divergences import divergence_sections
from port.report.document import BLUE, GREY, ORANGE, Block, Document, Grid, Plot, Section, peaks, thinned, write_page
from port.tabular.output_table import write_csv

_TITLE = "Parity of Python with R"
_FLOOR = 1e-17  # where an error of zero is drawn on the log scale


def write_parity_page(report: Report | FilesReport, path: StrPath) -> None:
    """Write a parity report as one self-contained page.

    Parameters
    ----------
    report : Report or FilesReport
        What `port.parity.check` returned. One file's page has plots; that of several has a row for each.
    path : str or path
        The HTML file to write.

    Examples
    --------
    >>> import port
    >>> port.report.write_parity_page(port.parity.check(iters=1000), "parity.html")
    """
    conclusion, sections = _one_file(report) if isinstance(report, Report) else _several_files(report)
    write_page(Document(_TITLE, conclusion, sections, "good" if report.passed else "bad"), path)


def write_parity_csv(report: Report | FilesReport, path: StrPath) -> None:
    """Write a CSV file with a row for each checked file and a column for each function.

    Parameters
    ----------
    report : Report or FilesReport
        What `port.parity.check` returned.
    path : str or path
        The CSV file to write. Its columns are `file`, `passed`, the functions and `message`.

    Examples
    --------
    >>> import port
    >>> from port.report.parity import write_parity_csv
    >>> write_parity_csv(port.parity.check(iters=1000), "marks.csv")
    """
    files = report.files if isinstance(report, FilesReport) else [CheckedFile(report.file, report)]
    rows = [{"file": each.file, "passed": each.passed, **each.functions, "message": each.message} for each in files]
    with write_whole(path) as file:
        write_csv(pd.DataFrame(rows), file)


def _one_file(report: Report) -> tuple[list[str], list[Section]]:
    first = report.leading_run
    sources = f"Python: {report.python_code}. R: {r_description(first)}. Data: {report.data}."
    sections = [*divergence_sections(first.divergences), *map(_run_section, report.runs)]
    return [summary(report.runs), *advice(first), sources], sections


def _several_files(report: FilesReport) -> tuple[list[str], list[Section]]:
    headings = ("file", "verdict", DIFFERS, NOT_CHECKED)
    sections = [Section("The files", [Grid(headings, list(map(_file_row, report.files)), labels=len(headings))])]
    for each in report.files:
        if each.report is not None and not each.passed:
            run = each.report.leading_run
            blocks = [block for section in divergence_sections(run.divergences) for block in section.blocks]
            sections.append(Section(each.file, [*blocks, *advice(run)]))
        elif each.message:
            sections.append(Section(each.file, [each.message]))
    return [report.summary], sections


def _file_row(checked: CheckedFile) -> tuple[str, ...]:
    """The functions that do not agree. A column for each function would be wider than the page."""
    if checked.error:
        return checked.file, checked.label, "", "all: the file could not be run"
    functions = (
        ", ".join(function for function, verdict in checked.functions.items() if verdict == listed)
        for listed in (DIFFERS, NOT_CHECKED)
    )
    return checked.file, checked.label, *functions


def _run_section(run: Result) -> Section:
    blocks: list[Block] = [Grid(("function", "verdict"), function_cells(run), labels=2), *remarks(run)]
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
