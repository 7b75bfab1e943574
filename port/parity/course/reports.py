"""What `check` returns: the report on one file or on several, with its sentences and tables."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from port._base.errors import counted
from port._base.text import printable, table_lines
from port.parity.comparing.divergence import RESULT, Divergence
from port.parity.course.calls import Settings
from port.parity.course.causes import NAMED_CAUSES
from port.parity.course.results import Result, worst
from port.parity.course.signatures import EIGHT, FUNCTIONS, SIGMOID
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
    """One student's work, or one of several files: its report, or the error that stopped it. True if it passed."""

    file: str
    report: Report | None = None
    error: str | None = None
    student: str = ""
    remarks: tuple[str, ...] = ()  # on what was handed in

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
    def score(self) -> int:
        """How many of the eight functions agree."""
        return sum(self.functions[function] == AGREES for function in EIGHT)

    @property
    def gradients(self) -> str | None:
        return None if self.report is None else self.report.leading_run.gradients

    @property
    def notices(self) -> list[str]:
        return [*dict.fromkeys(notice for run in self.runs for notice in run.notices), *self.remarks]

    @property
    def message(self) -> str:
        """The error, or why the file did not pass, and any notices."""
        causes = [self.error or ""] if self.report is None else _causes(self.report.leading_run)
        return " ".join([*causes, *self.notices])

    @property
    def faults(self) -> list[str]:
        """A few words for each cause, which are the same for all who have that fault."""
        if self.report is None:
            return ["There is no code that could be checked"]
        run = self.report.leading_run
        if run.verdict == INCOMPLETE:
            return ["Some functions are missing, borrowed or could not be run"]
        return [fault_title(divergence) for divergence in run.divergences]

    def to_dict(self) -> dict[str, Any]:
        outcome = {"error": self.error} if self.report is None else self.report.to_dict()
        marks = {"student": self.student, "score": self.score, "gradients": self.gradients, "notices": self.notices}
        return {"file": self.file, "passed": self.passed, "verdict": self.verdict, **marks, **outcome}


@dataclass(frozen=True, repr=False)
class FilesReport(Verdict):
    """The check of several files. It prints as `nnport parity` does, and is true if all of them passed.

    Attributes
    ----------
    verdict : str
        The worst of the files' verdicts: "failed", "incomplete" or "passed".
    files : tuple of CheckedFile
        One for each student or file. Each has `student`, `file`, `verdict`, `passed`, `score`, `gradients`,
        `functions`, `runs`, and either a `report` or an `error`.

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
    settings: tuple[Settings, ...] = ()
    data: str = ""
    accepts_corrected: bool = False
    left_out: tuple[str, ...] = ()  # the entries of an export that got no row
    used_files: tuple[str, ...] = field(default=(), compare=False)

    @property
    def verdict(self) -> str:
        return worst(checked.verdict for checked in self.files)

    @property
    def summary(self) -> str:
        counts = Counter(checked.verdict for checked in self.files)
        rest = "".join(f" {name.capitalize()}: {counts[name]:,}." for name in (FAILED, INCOMPLETE) if counts[name])
        return f"{self.verdict.upper()}: {counts[PASSED]:,} of {counted(len(self.files), 'file')} passed.{rest}"

    @property
    def commonest_faults(self) -> list[tuple[str, list[CheckedFile]]]:
        """Each fault with those who have it, the commonest first."""
        owners = defaultdict(list)
        for checked in self.files:
            for fault in checked.faults:
                owners[fault].append(checked)
        return sorted(owners.items(), key=lambda pair: -len(pair[1]))

    @property
    def advice(self) -> list[str]:
        """What the instructor could do about gradients that are right in another way than was asked."""
        count = sum(any(run.judgement.matching for run in checked.runs) for checked in self.files)
        if not count:
            return []
        return [
            f"The gradients of {counted(count, 'file')} are right in another form. --accept-corrected accepts them."
        ]

    def to_dict(self) -> dict[str, Any]:
        """What `nnport parity --json` prints."""
        return {"passed": self.passed, "verdict": self.verdict, "files": [checked.to_dict() for checked in self.files]}

    def __repr__(self) -> str:
        lines = []
        for checked in self.files:
            gradients = f", with the {checked.gradients}" if checked.gradients not in (None, "course") else ""
            lines.append(f"{checked.file}: {checked.label}, {checked.score} of {len(EIGHT)}{gradients}")
            if checked.report is None:
                lines.append(f"  {checked.error}")
            else:
                run = checked.report.leading_run
                lines += _indented([*_divergence_lines(run), *unchecked_sentences(run)])
            lines += _indented(checked.notices)
        lines += dict.fromkeys(run.limits for checked in self.files for run in checked.runs if run.limits)
        return "\n".join(map(printable, [*lines, "", *self.advice, self.summary]))


def fault_title(divergence: Divergence) -> str:
    if divergence.reason in NAMED_CAUSES:
        return f"{divergence.function} {divergence.reason}"
    if divergence.reason == "error":
        return f"{divergence.function} stops with an error, or gives no usable result"
    wrong = "its result" if divergence.variable == RESULT else divergence.variable
    return f"{divergence.function} gets {wrong} wrong"


def unchecked_sentences(run: Result) -> list[str]:
    """A sentence for each reason why functions were not checked."""
    functions = defaultdict(list)
    for function, reason in run.judgement.reasons.items():
        if function != SIGMOID:
            functions[reason].append(function)
    return [f"{', '.join(names)}: not checked, since {reason}." for reason, names in functions.items()]


def _run_lines(run: Result) -> list[str]:
    lines = table_lines(function_cells(run), left=(0, 1), indent="  ")
    # Whole runs that agree say little of a file that fails for another reason.
    if run.passed or not all(row.within for row in run.rows):
        lines += ["", *table_lines([ERROR_HEADINGS, *error_cells(run)], left=(0, 3), indent="  ")]
    return lines + [f"  {sentence}" for sentence in remarks(run)]


def _shortfall(run: Result) -> list[str]:
    """Why a run did not pass."""
    return _divergence_lines(run) + advice(run)


def _divergence_lines(run: Result) -> list[str]:
    return [line for divergence in run.divergences for line in str(divergence).split("\n")]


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
