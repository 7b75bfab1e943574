"""What `verify` found."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from port.errors import counted
from port.parity.divergence import AGREES, DIFFERS, NOT_CHECKED, Divergence
from port.text_table import table_lines

HEADINGS = ("function", "verdict", "calls compared", "remarks")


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

    @property
    def cells(self) -> tuple[str, ...]:
        remarks = "; ".join(filter(None, [self.reason, *self.notes]))
        return self.name, self.verdict, f"{self.compared:,} of {self.calls:,}", remarks


@dataclass(frozen=True)
class VerifyReport:
    """The result of `verify`. Print it for the verdict, each function, and the lines that differ.

    Attributes
    ----------
    passed : bool
        Whether something was compared and nothing differs.
    functions : dict
        "agrees", "differs" or "not checked" for each function of the R script.
    results : tuple of FunctionResult
        The same with the counts of calls, and the reason where a function is not checked.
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

    @property
    def functions(self) -> dict[str, str]:
        return {result.name: result.verdict for result in self.results}

    @property
    def passed(self) -> bool:
        verdicts = self.functions.values()
        return AGREES in verdicts and DIFFERS not in verdicts

    @property
    def summary(self) -> str:
        counts = Counter(self.functions.values())
        tally = f"{counts[AGREES]} agreeing, {counts[DIFFERS]} differing, {counts[NOT_CHECKED]} not checked"
        verdict = "PASSED." if self.passed else "FAILED." if counts[DIFFERS] else "FAILED: nothing was compared."
        return f"{verdict} {counted(len(self.results), 'function')} in R: {tally}."

    @property
    def sources(self) -> str:
        how = f"as recorded in {self.recording}" if self.recording else "run live"
        return f"Yours: {self.py_file}. Expected: {self.r_file}, {how}."

    def to_dict(self) -> dict[str, Any]:
        """The report as plain data, which is what `--json` prints.

        Returns
        -------
        dict
            `passed`, `functions`, `divergences`, `details` (for each function), `r_file`, `py_file` and `recording`.
        """
        return {
            "passed": self.passed,
            "functions": self.functions,
            "divergences": [divergence.to_dict() for divergence in self.divergences],
            "details": {result.name: asdict(result) | {"notes": list(result.notes)} for result in self.results},
            "r_file": self.r_file,
            "py_file": self.py_file,
            "recording": self.recording,
        }

    def __str__(self) -> str:
        rows = [HEADINGS, *(result.cells for result in self.results)]
        table = "\n".join(table_lines(rows, left=(0, 1, 3), indent="  "))
        if not self.results:
            table = "The script defines no function. Put the steps to compare in functions, on both sides."
        return "\n\n".join([f"{self.summary}\n{self.sources}", table, *map(str, self.divergences)])
