"""What `check` returns: the report on one file or on several, with its sentences and tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from port._base.errors import counted
from port._base.text import printable, table_lines
from port.parity.course.results import Result, worst
from port.parity.course.signatures import FUNCTIONS
from port.parity.verdicts import AGREES, DIFFERS, FAILED, INCOMPLETE, NOT_CHECKED, PASSED, Verdict

ERROR_HEADINGS = ("quantity", "largest error", "tolerance", "verdict")


@dataclass(frozen=True, repr=False)
class Report(Verdict):
    """The comparisons of one Python file with one R file. It prints as `nnport parity` does, and is true if it passed.

    Attributes
    ----------
    verdict : str
        "passed"; "failed" if a function differs; or "incomplete" if none does, but one was not checked.
    runs : tuple of Result
        One for each seed, with `verdict`, `functions`, `divergences` and the other main keys of the JSON.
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
    used_files: tuple[str, ...] = field(default=(), compare=False)  # so that no output takes their place

    @property
    def verdict(self) -> str:
        return worst(run.verdict for run in self.runs)

    @property
    def leading_run(self) -> Result:
        """The first run that did not pass, or else the first."""
        return next((run for run in self.runs if not run.passed), self.runs[0])

    def to_dict(self) -> dict[str, Any]:
        """What `nnport parity --json` prints."""
        return {"passed": self.passed, "verdict": self.verdict, "runs": [run.to_dict() for run in self.runs]}

    def __repr__(self) -> str:
        lines = [] if self.passed else [*_shortfall(self.leading_run), ""]
        lines += [f"Python: {self.python_code}", f"Data:   {self.data}"]
        provenance = None
        for run in self.runs:
            if run.provenance != provenance:
                lines.append(f"R:      {r_description(run)}")
            provenance = run.provenance
            lines += ["", str(run.settings).capitalize()]
            if run is not self.leading_run:
                lines += _indented(_shortfall(run))
            lines += _run_lines(run)
        return "\n".join(map(printable, [*lines, "", summary(self.runs)]))


@dataclass(frozen=True)
class CheckedFile(Verdict):
    """One of several files: its report, or the error that stopped its check. It is true if it passed."""

    file: str
    report: Report | None = None
    error: str | None = None

    @property
    def verdict(self) -> str:
        return worst(run.verdict for run in self.runs)

    @property
    def label(self) -> str:
        """The verdict for a list of files, in which those that did not pass stand out."""
        return self.verdict if self.passed else self.verdict.upper()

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
        return " ".join(_causes(self.report.leading_run) or self.runs[0].notices)

    def to_dict(self) -> dict[str, Any]:
        outcome = {"error": self.error} if self.report is None else self.report.to_dict()
        return {"file": self.file, "passed": self.passed, "verdict": self.verdict, **outcome}


@dataclass(frozen=True, repr=False)
class FilesReport(Verdict):
    """The check of several files. It prints as `nnport parity` does, and is true if all of them passed.

    Attributes
    ----------
    verdict : str
        The worst of the files' verdicts: "failed", "incomplete" or "passed".
    files : tuple of CheckedFile
        Each has `file`, `verdict`, `passed`, `functions`, `runs`, and either a `report` or an `error`.

    Examples
    --------
    >>> from pathlib import Path
    >>> import port
    >>> _ = Path("wrong.py").write_text("def get_cost(x, y, cache): return 0.5"), Path("empty.py").write_text("")
    >>> report = port.parity.check(py_file=["wrong.py", "empty.py"], iters=1000)
    >>> [(checked.file, checked.verdict) for checked in report.files]
    [('wrong.py', 'failed'), ('empty.py', 'incomplete')]
    """

    files: tuple[CheckedFile, ...]
    used_files: tuple[str, ...] = field(default=(), compare=False)

    @property
    def verdict(self) -> str:
        return worst(checked.verdict for checked in self.files)

    @property
    def summary(self) -> str:
        counts = Counter(checked.verdict for checked in self.files)
        rest = "".join(f" {name.capitalize()}: {counts[name]:,}." for name in (FAILED, INCOMPLETE) if counts[name])
        return f"{self.verdict.upper()}: {counts[PASSED]:,} of {counted(len(self.files), 'file')} passed.{rest}"

    def to_dict(self) -> dict[str, Any]:
        """What `nnport parity --json` prints."""
        return {"passed": self.passed, "verdict": self.verdict, "files": [checked.to_dict() for checked in self.files]}

    def __repr__(self) -> str:
        lines = []
        for checked in self.files:
            lines.append(f"{checked.file}: {checked.label}")
            if checked.report is not None and not checked.passed:
                run = checked.report.leading_run
                lines += _indented(_shortfall(run))
                if run.judgement.reasons:
                    lines.append(f"  Not checked: {', '.join(run.judgement.reasons)}.")
            elif checked.message:
                lines.append(f"  {checked.message}")
        lines += dict.fromkeys(run.limits for checked in self.files for run in checked.runs if run.limits)
        return "\n".join(map(printable, [*lines, "", self.summary]))


def _run_lines(run: Result) -> list[str]:
    lines = table_lines(function_cells(run), left=(0, 1), indent="  ")
    # Whole runs that agree say little of a file that fails for another reason.
    if run.passed or not all(row.within for row in run.rows):
        lines += ["", *table_lines([ERROR_HEADINGS, *error_cells(run)], left=(0, 3), indent="  ")]
    return lines + [f"  {sentence}" for sentence in remarks(run)]


def _shortfall(run: Result) -> list[str]:
    """Why a run did not pass."""
    return [line for divergence in run.divergences for line in str(divergence).split("\n")] + advice(run)


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def summary(runs: Sequence[Result]) -> str:
    failed = [run for run in runs if run.verdict == FAILED]
    if failed:
        share = f" in {len(failed)} of {len(runs)} runs" if len(runs) > 1 else ""
        return f"FAILED: Python and R differ{share}."
    unchecked = dict.fromkeys(function for run in runs for function in run.unchecked)
    if unchecked:
        return f"INCOMPLETE: nothing differs, but {', '.join(unchecked)} could not be checked. Write what is missing."
    if all(run.settings.exact for run in runs):
        return "PASSED: Python and R agree in every bit."
    if any(run.sensitive for run in runs):
        return "PASSED: Python and R agree at every step compared."
    return "PASSED: Python and R agree."


def _causes(run: Result) -> list[str]:
    """Why a run did not pass, for a cell of a table."""
    if not run.divergences:
        return advice(run)
    first = run.divergences[0]
    values = f"R gives {first.r_value} and Python {first.python_value}."
    return [first.headline, values, *filter(None, [first.hint]), *advice(run)]


def advice(run: Result) -> list[str]:
    """What a run's divergences leave unsaid of why it did not pass."""
    if run.verdict == INCOMPLETE:
        function = run.unchecked[0]
        return [f"{function} was not checked: {run.judgement.reasons[function]}."]
    matching = run.judgement.matching
    if matching is None:
        return []
    flags = f"with {matching.flags}" if matching.flags else f"without {run.settings.flags}"
    return [f"The gradients match {flags}: run the check again that way."]


def remarks(run: Result) -> list[str]:
    """What else there is to say of a run."""
    sentences = []
    if run.settings.exact:
        sentences.append('R ran with its internal matrix product, options(matprod = "internal").')
    if run.passed:
        sentences.append(
            f"Given the same inputs, the functions agree on {counted(run.steps_compared, 'step')} of the run."
        )
    if run.sensitive and run.sensitivity:
        sentences.append(
            "These settings are chaotic: moving each input by one bit moves R's own costs by "
            f"{run.sensitivity.costs.max():.1e}, which accounts for the drift of {run.max_cost_error:.1e}."
        )
    if run.limits:
        sentences.append(run.limits)
    return sentences


def function_cells(run: Result) -> list[tuple[str, str]]:
    """Each function with its verdict, and the reason if it was not checked."""
    cells = dict(run.functions)
    errors = run.judgement.largest_errors
    cells |= {function: f"{AGREES}, largest error {_error(error)}" for function, error in errors.items()}
    cells |= {function: f"{NOT_CHECKED}: {reason}" for function, reason in run.judgement.reasons.items()}
    cells |= dict.fromkeys(run.judgement.only_with_several_outputs, f"{AGREES}, but not with several outputs")
    return list(cells.items())


def error_cells(run: Result) -> list[tuple[str, str, str, str]]:
    """The rows under `ERROR_HEADINGS`."""
    outside = "sensitive" if run.sensitive else "DIFFERS"
    return [
        (row.quantity, _error(row.error), f"{row.tolerance:g}", "ok" if row.within else outside) for row in run.rows
    ]


def r_description(run: Result) -> str:
    origin = run.provenance
    r = f"{run.source} R {origin.r_version} ({origin.blas or 'its own BLAS'})"
    return f"{r}, {origin.code}, SHA-256 {origin.sha256[:12]}"


def _error(error: float) -> str:
    if isinstance(error, int):
        return f"{error:,}"
    return f"{error:.1e}" if error else "0"
