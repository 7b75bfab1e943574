"""What `verify` found."""

import shlex
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from port._base.errors import counted
from port._base.text import table_lines
from port.parity.comparing.divergence import AGREES, DIFFERS, NOT_CHECKED, Divergence
from port.parity.verdicts import FAILED, INCOMPLETE, PASSED, SKIPPED, Verdict

HEADINGS = ("function", "verdict", "calls compared", "largest error", "remarks")


@dataclass(frozen=True)
class FunctionResult:
    """The verdict on one of the R script's functions."""

    name: str
    twin: str | None  # the name of the Python function
    verdict: str
    calls: int  # that the script made
    compared: int = 0
    reason: str | None = None  # why it is not checked
    notes: tuple[str, ...] = ()
    is_result: bool = False  # it must agree for a pass. Any other function is a step towards those.
    largest_error: float | None = None  # relative to R's number

    @property
    def is_left(self) -> bool:
        """Whether it stands in the way of a pass, though it does not differ."""
        return self.is_result and self.verdict == NOT_CHECKED

    @property
    def cells(self) -> tuple[str, ...]:
        is_unneeded = self.verdict == NOT_CHECKED and self.calls and not self.is_result
        step = "only other functions call it, so a pass does not need it" if is_unneeded else None
        remarks = "; ".join(filter(None, [self.reason, *self.notes, step]))
        calls = f"{self.compared:,} of {self.calls:,}" if self.calls else ""
        error = "" if self.largest_error is None else f"{self.largest_error:.2g}"
        return self.name, self.verdict, calls, error, remarks


@dataclass(frozen=True)
class VerifyReport(Verdict):
    """The result of `verify`. Print it for the verdict, each function, and the lines that differ.

    It is true only if it passed, so `assert verify(...)` is a test.

    Attributes
    ----------
    passed : bool
    verdict : str
        "passed" if every result was compared and agrees, or was skipped; "failed" if something differs; and else
        "incomplete". The results are the calls that the script makes from outside its functions.
    functions : dict
        "agrees", "differs", "not checked" or "skipped" for each function or class of the R script.
    results : tuple of FunctionResult
        The same with the counts of calls, the largest relative error, and the reason where a function is not checked.
    divergences : tuple of Divergence
        One for each function that differs, innermost first.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("a.R").write_text("half <- function(x) x / 2; half(1:3)")
    >>> _ = Path("a.py").write_text("def half(x): return x / 2")
    >>> from port.parity import verify
    >>> verify("a.R", "a.py").functions
    {'half': 'agrees'}
    """

    r_file: str
    py_file: str
    recording: str | None  # that stood in for R
    results: tuple[FunctionResult, ...]
    divergences: tuple[Divergence, ...]
    used_files: tuple[str, ...] = field(default=(), repr=False)  # by either side, so no output may take their place

    @property
    def functions(self) -> dict[str, str]:
        return {result.name: result.verdict for result in self.results}

    @property
    def verdict(self) -> str:
        if any(result.verdict == DIFFERS for result in self.results):
            return FAILED
        has_agreed = any(result.is_result and result.verdict == AGREES for result in self.results)
        return PASSED if has_agreed and not any(result.is_left for result in self.results) else INCOMPLETE

    @property
    def summary(self) -> str:
        counts = Counter(self.functions.values())
        tally = f"{counts[AGREES]} agreeing, {counts[DIFFERS]} differing, {counts[NOT_CHECKED]} not checked"
        tally += f", {counts[SKIPPED]} skipped" if counts[SKIPPED] else ""
        nothing = "" if any(result.compared for result in self.results) else ": nothing was compared"
        return f"{self.verdict.upper()}{nothing}. {counted(len(self.results), 'function')} in R: {tally}."

    @property
    def opening_lines(self) -> list[str]:
        """The verdict, what is left for a pass, and the two files."""
        how = f"as recorded in {self.recording}" if self.recording else "run live"
        left = [result.name for result in self.results if result.is_left]
        advice = f"Left to check: {', '.join(left)}. Follow the remarks, or accept that with --skip {shlex.join(left)}"
        return [self.summary, *([advice] if left else []), f"Yours: {self.py_file}. Expected: {self.r_file}, {how}."]

    def to_dict(self) -> dict[str, Any]:
        """The report as plain data, which is what `--json` prints.

        Returns
        -------
        dict
            `passed`, `verdict`, `functions`, `divergences`, `details` (for each function), `r_file`, `py_file` and
            `recording`.
        """
        return {
            "passed": self.passed,
            "verdict": self.verdict,
            "functions": self.functions,
            "divergences": [divergence.to_dict() for divergence in self.divergences],
            "details": {result.name: asdict(result) | {"notes": list(result.notes)} for result in self.results},
            "r_file": self.r_file,
            "py_file": self.py_file,
            "recording": self.recording,
        }

    def __str__(self) -> str:
        rows = [HEADINGS, *(result.cells for result in self.results)]
        table = "\n".join(table_lines(rows, left=(0, 1, 4), indent="  "))
        if not self.results:
            table = "The script defines no function. Put the steps to compare in functions, on both sides."
        return "\n\n".join(["\n".join(self.opening_lines), table, *map(str, self.divergences)])
