"""What `check` returns: the report on one file, or on several."""

from dataclasses import dataclass
from textwrap import indent
from typing import Any

from port.errors import counted
from port.parity.course import text
from port.parity.course.results import Result
from port.parity.course.signatures import FUNCTIONS
from port.parity.divergence import AGREES, DIFFERS, NOT_CHECKED
from port.text_table import printable, table_lines


@dataclass(frozen=True, repr=False)
class Report:
    """The comparisons of one Python file with one R file. It prints as `nnport parity` does, and is true if it passed.

    Attributes
    ----------
    runs : tuple of Result
        One for each seed, with `passed`, `functions`, `divergences` and the other main keys of the JSON.
    data : str
        A description of the data.
    python_code : str
        A description of the Python side.
    file : str
        The file that was checked: the user's Python if there is one, or else their R, or else the port.

    Examples
    --------
    >>> import port
    >>> report = port.parity.check(iters=1000)
    >>> report.passed, report.runs[0].functions["backward_prop"]
    (True, 'agrees')
    """

    runs: tuple[Result, ...]
    data: str
    python_code: str
    file: str

    @property
    def passed(self) -> bool:
        return bool(self.runs) and all(run.passed for run in self.runs)

    @property
    def causes(self) -> list[str]:
        """Why the first run that failed did so."""
        return next((text.causes(run) for run in self.runs if not run.passed), [])

    def to_dict(self) -> dict[str, Any]:
        """What `nnport parity --json` prints."""
        return {"passed": self.passed, "runs": [run.to_dict() for run in self.runs]}

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = [*self.causes, ""] if self.causes else []
        lines += [f"Python: {self.python_code}", f"Data:   {self.data}"]
        provenance = None
        for run in self.runs:
            if run.provenance != provenance:
                lines.append(f"R:      {text.r_description(run)}")
            provenance = run.provenance
            lines += ["", str(run.settings).capitalize(), *_run_lines(run)]
        return "\n".join(map(printable, [*lines, "", text.verdict(self.runs)]))


@dataclass(frozen=True)
class CheckedFile:
    """One of several files: its report, or the error that stopped its check."""

    file: str
    report: Report | None = None
    error: str | None = None

    @property
    def passed(self) -> bool:
        return bool(self.report)

    @property
    def runs(self) -> tuple[Result, ...]:
        return () if self.report is None else self.report.runs

    @property
    def functions(self) -> dict[str, str]:
        """Each function's worst verdict over the runs."""
        worst_first = (DIFFERS, NOT_CHECKED, AGREES)
        return {
            function: min((run.functions[function] for run in self.runs), key=worst_first.index, default=NOT_CHECKED)
            for function in FUNCTIONS
        }

    @property
    def message(self) -> str:
        """The error, or why the file failed, or else any notice."""
        if self.report is None:
            return self.error or ""
        return " ".join(self.report.causes or self.runs[0].notices)

    def to_dict(self) -> dict[str, Any]:
        outcome = {"passed": False, "error": self.error} if self.report is None else self.report.to_dict()
        return {"file": self.file, **outcome}


@dataclass(frozen=True, repr=False)
class FilesReport:
    """The check of several files. It prints as `nnport parity` does, and is true if all of them passed.

    Attributes
    ----------
    files : tuple of CheckedFile
        Each has `file`, `passed`, `functions`, `runs`, and either a `report` or an `error`.

    Examples
    --------
    >>> from pathlib import Path
    >>> import port
    >>> _ = Path("copied.py").write_text("from port.course import *"), Path("empty.py").write_text("")
    >>> report = port.parity.check(py_file=["copied.py", "empty.py"], iters=1000)
    >>> [(checked.file, checked.passed) for checked in report.files]
    [('copied.py', True), ('empty.py', False)]
    """

    files: tuple[CheckedFile, ...]

    @property
    def passed(self) -> bool:
        return bool(self.files) and all(checked.passed for checked in self.files)

    @property
    def verdict(self) -> str:
        passed = sum(checked.passed for checked in self.files)
        return f"{'PASSED' if self.passed else 'FAILED'}: {passed:,} of {counted(len(self.files), 'file')} passed."

    def to_dict(self) -> dict[str, Any]:
        """What `nnport parity --json` prints."""
        return {"passed": self.passed, "files": [checked.to_dict() for checked in self.files]}

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = []
        for checked in self.files:
            lines.append(f"{checked.file}: {'passed' if checked.passed else 'FAILED'}")
            if checked.message:
                lines.append(f"  {checked.message}")
            failed = next((run for run in checked.runs if not run.passed), None)
            if failed:
                lines += _divergence_lines(failed)
                if failed.verdicts.reasons:
                    lines.append(f"  Not checked: {', '.join(failed.verdicts.reasons)}.")
        lines += dict.fromkeys(run.limits for checked in self.files for run in checked.runs if run.limits)
        return "\n".join(map(printable, [*lines, "", self.verdict]))


def _run_lines(run: Result) -> list[str]:
    lines = [*_divergence_lines(run), ""] if run.divergences else []
    lines += table_lines(text.function_cells(run), left=(0, 1), indent="  ")
    # Whole runs that agree say little of a file that fails for another reason.
    if run.passed or not all(row.within for row in run.rows):
        lines += ["", *table_lines([text.ERROR_HEADINGS, *text.error_cells(run)], left=(0, 3), indent="  ")]
    return lines + [f"  {sentence}" for sentence in text.remarks(run)]


def _divergence_lines(run: Result) -> list[str]:
    return [line for divergence in run.divergences for line in indent(str(divergence), "  ").split("\n")]
