"""A class's marks: the table, the instructor's page, and each student's own page."""

import re
from collections import Counter
from pathlib import Path, PurePath

import pandas as pd

from port._base.errors import counted, require
from port._base.files import StrPath, check_output, expanded, write_whole
from port.parity.comparing.divergence import Divergence, Side
from port.parity.course.archives import safe_name
from port.parity.course.reports import (
    CheckedFile,
    FilesReport,
    Report,
    fault_title,
    r_description,
    unchecked_sentences,
)
from port.parity.course.signatures import EIGHT, FUNCTIONS, SIGMOID
from port.parity.verdicts import AGREES, DIFFERS, INCOMPLETE, NOT_CHECKED
from port.report.document import Block, Board, Cell, Document, Grid, Quote, Section, write_page
from port.tabular.output_table import write_csv

_TONES = {AGREES: "good", DIFFERS: "bad", NOT_CHECKED: "blank"}
_SIGNS = {AGREES: "✓", DIFFERS: "✗", NOT_CHECKED: "\N{EN DASH}"}  # so that the colours are not needed
_KEY = ", ".join(f"{sign} {verdict}" for verdict, sign in _SIGNS.items())
_MOST_FAULTS, _MOST_NAMES = 8, 6
_LONGEST_NAME = 60  # characters of a page's name, which at four bytes each fit any file system


def write_parity_csv(report: Report | FilesReport, path: StrPath) -> None:
    """Write a CSV file with a row for each student or file, and a column for each function.

    Parameters
    ----------
    report : Report or FilesReport
        What `port.parity.check` returned.
    path : str or path
        The CSV file to write. Its columns are `file`, `passed`, `score`, `student`, `gradients`, the functions and
        `message`.

    Examples
    --------
    >>> import port
    >>> port.report.write_parity_csv(port.parity.check(iters=1000), "marks.csv")
    """
    rows = [
        {"file": each.file, "passed": each.passed, "score": each.score, "student": each.student}
        | {"gradients": each.gradients or "", **each.functions, "message": each.message}
        for each in _rows(report)
    ]
    with write_whole(path) as file:
        write_csv(pd.DataFrame(rows), file)


def write_feedback(report: Report | FilesReport, folder: StrPath) -> None:
    """Write a page for each student, which shows only that student's work.

    Parameters
    ----------
    report : Report or FilesReport
        What `port.parity.check` returned.
    folder : str or path
        It is made if need be. Each page is named after its student.

    Examples
    --------
    >>> import port
    >>> port.report.write_feedback(port.parity.check(iters=1000), "feedback")
    """
    check_feedback_folder(folder)
    rows = _rows(report)
    paths = [expanded(folder) / name for name in _page_names(rows)]
    expanded(folder).mkdir(exist_ok=True)
    for path in paths:
        check_output(path, *report.used_files)
    for checked, path in zip(rows, paths, strict=True):
        write_page(_feedback(checked), path)


def check_feedback_folder(folder: StrPath) -> None:
    """Find out before the work whether the pages can be written."""
    require("jinja2", "report")
    path = expanded(folder)
    if path.exists() and not path.is_dir():
        raise ValueError(f"Cannot write pages in {folder}: that is a file. Give the name of a folder.")
    check_output(path / "page.html" if path.is_dir() else path)


def class_document(report: FilesReport) -> Document:
    """The grid of students and functions, the commonest faults and the settings, with the details folded away."""
    anchors = {checked.file: f"row-{number}" for number, checked in enumerate(report.files, 1)}
    scores = [checked.score for checked in report.files]
    passed = sum(checked.passed for checked in report.files)
    conclusion = [
        f"{passed:,} of {counted(len(scores), 'submission')} passed. "
        f"The mean score is {sum(scores) / len(scores):.1f} of {len(EIGHT)}.",
        *report.advice,
    ]
    sections = [
        Section("The class", [f"{_KEY}. A name leads to its details.", _class_board(report, anchors)]),
        *_faults_sections(report, anchors),
        Section("Settings", [Grid(("setting", "value"), _settings(report), labels=2)]),
    ]
    for checked in report.files:
        heading = f"{checked.student}: {checked.score} of {len(EIGHT)}, {checked.verdict}"
        sections.append(Section(heading, _details(checked), folded_at=anchors[checked.file]))
    return Document("Marks for the course's network", conclusion, sections, "good" if report.passed else "neutral")


def _rows(report: Report | FilesReport) -> tuple[CheckedFile, ...]:
    if isinstance(report, FilesReport):
        return report.files
    return (CheckedFile(report.file, report, student=Path(report.file).stem),)


def _page_names(rows: tuple[CheckedFile, ...]) -> list[str]:
    """Names that differ even where a file system ignores letter case."""
    names: dict[str, str] = {}
    for checked in rows:
        name = stem = safe_name(checked.student)[-_LONGEST_NAME:].strip(". ") or "student"
        number = 1
        while name.casefold() in names:
            number += 1
            name = f"{stem} ({number})"
        names[name.casefold()] = f"{name}.html"
    return list(names.values())


def _class_board(report: FilesReport, anchors: dict[str, str]) -> Board:
    rows = []
    for checked in report.files:
        anchor = anchors[checked.file]
        marks = [Cell(_SIGNS[checked.functions[name]], _TONES[checked.functions[name]], anchor) for name in EIGHT]
        score = Cell(f"{checked.score} of {len(EIGHT)}")
        rows.append(
            [Cell(checked.student, link=anchor), score, *marks, Cell(checked.gradients or ""), _remark(checked)]
        )
    agreeing = Counter(name for checked in report.files for name in EIGHT if checked.functions[name] == AGREES)
    rows.append([Cell("how many agree"), Cell(""), *(Cell(str(agreeing[name]), "total") for name in EIGHT)])
    return Board(("student", "score", *EIGHT, "gradients", "remark"), rows)


def _remark(checked: CheckedFile) -> Cell:
    """What the eight cells do not show."""
    if checked.report is None:
        return Cell("not run")
    if checked.functions[SIGMOID] == DIFFERS:
        return Cell("wrong sigmoid")
    if checked.verdict == INCOMPLETE:
        return Cell(INCOMPLETE)
    return Cell("notice" if checked.notices else "")


def _faults_sections(report: FilesReport, anchors: dict[str, str]) -> list[Section]:
    rows = []
    for fault, owners in report.commonest_faults[:_MOST_FAULTS]:
        more = f" and {len(owners) - _MOST_NAMES:,} more" if len(owners) > _MOST_NAMES else ""
        names = ", ".join(checked.student for checked in owners[:_MOST_NAMES]) + more
        rows.append([Cell(fault, link=anchors[owners[0].file]), Cell(f"{len(owners):,}", "total"), Cell(names)])
    return [Section("The commonest faults", [Board(("fault", "students", "who"), rows)])] if rows else []


def _settings(report: FilesReport) -> list[tuple[str, str]]:
    runs = [run for checked in report.files for run in checked.runs]
    accepted = "the course's or the corrected ones" if report.accepts_corrected else "only those of the run"
    rows = [*(("run", str(settings)) for settings in report.settings), ("gradients accepted", accepted)]
    rows.append(("data", report.data))
    # When a class hands in R, each row has an R file of its own.
    origins = dict.fromkeys(map(r_description, runs))
    rows += [("R", origin) for origin in origins if len(origins) <= 2]
    rows += [("limits", limits) for limits in dict.fromkeys(run.limits for run in runs) if limits]
    if report.left_out:
        rows.append(("entries with no row", ", ".join(report.left_out)))
    return rows


def _details(checked: CheckedFile) -> list[Block]:
    if checked.report is None:
        return [checked.error or "", *checked.notices]
    run = checked.report.leading_run
    blocks: list[Block] = [f"Checked: {checked.report.file}"]
    for divergence in run.divergences:
        blocks += [f"{fault_title(divergence)}.", *_fault_blocks(divergence)]
    return [*blocks, *unchecked_sentences(run), *checked.notices]


def _feedback(checked: CheckedFile) -> Document:
    """It is made from one row alone, so that it cannot show another student's name or code."""
    title = f"Feedback for {checked.student}"
    headline = f"{checked.score} of your {len(EIGHT)} functions {'agrees' if checked.score == 1 else 'agree'} with R."
    if checked.report is None:
        return Document(title, ["Your work could not be checked.", checked.error or "", *checked.notices], [], "bad")
    run = checked.report.leading_run
    conclusion = [headline]
    if run.divergences:
        conclusion.append(f"You have {counted(len(run.divergences), 'thing')} to correct.")
    elif checked.passed and checked.gradients != "course":
        conclusion.append(f"You wrote the gradients with the {checked.gradients}, which is accepted.")
    sections = [*fault_sections(run.divergences), functions_section(checked)]
    if checked.notices:
        sections.append(Section("Also worth a look", checked.notices))
    flags = f" {run.settings.flags}" if run.settings.flags else ""
    command = f"nnport parity --py-file {PurePath(checked.report.file).name}{flags}"
    how = [f"{checked.report.file} was compared with R on small inputs, and on a run with {run.settings}."]
    if checked.report.python_code.startswith(checked.report.file):
        how.append(f"To check it again yourself, run `{command}`.")
    sections.append(Section("How it was checked", how))
    return Document(title, conclusion, sections, "good" if checked.passed else "bad")


def functions_section(checked: CheckedFile) -> Section:
    """Each function's verdict, with the reason if it was not checked."""
    reasons = {name: reason for run in checked.runs for name, reason in run.judgement.reasons.items()}
    rows = []
    for name in FUNCTIONS:
        verdict = checked.functions[name]
        if name != SIGMOID or verdict != NOT_CHECKED:
            why = reasons[name] if verdict == NOT_CHECKED else "see above" if verdict == DIFFERS else ""
            why = why or ("not one of the eight" if name == SIGMOID else "")
            rows.append([Cell(name), Cell(f"{_SIGNS[verdict]} {verdict}", _TONES[verdict]), Cell(why)])
    return Section("The functions", [Board(("function", "verdict", "remark"), rows)])


def fault_sections(divergences: tuple[Divergence, ...]) -> list[Section]:
    return [Section(fault_title(divergence), _fault_blocks(divergence)) for divergence in divergences]


def _fault_blocks(divergence: Divergence) -> list[Block]:
    """The advice first, then both lines, then where the difference was seen."""
    problem = re.sub(r"^(it|yours|your)\b", lambda word: word[0].capitalize(), divergence.problem)
    seen = f" Seen on {divergence.call}." if divergence.call else ""
    quotes = [_quote("Yours", divergence.yours, "bad"), _quote("Expected", divergence.expected, "good")]
    return [*filter(None, [divergence.hint]), *quotes, problem + seen]


def _quote(role: str, side: Side, tone: str) -> Quote:
    if side.line is None:
        return Quote(role, "", side.value, tone)
    place = f"{PurePath(side.line.file).name}, {side.line.place}"
    return Quote(f"{role}: {place}", side.line.text, f"gives {side.value}", tone)
