"""What `verify` found."""

import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from port._base.errors import counted
from port._base.text import printable, table_lines
from port.parity.comparing.divergence import Divergence
from port.parity.comparing.rules import UsersRule
from port.parity.lending.faults import LENT
from port.parity.verdicts import AGREES, DIFFERS, FAILED, INCOMPLETE, NOT_CHECKED, PASSED, SKIPPED, Verdict

HEADINGS = ("function", "verdict", "calls compared", "largest error", "remarks")
_ALWAYS_COUNTED = ("agreeing", "differing", NOT_CHECKED)
VALUE_HEADINGS = ("in R", "verdict", "in Python", "largest error", "remarks")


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
    has_borrowed: bool = False  # R's draws
    file: str | None = None  # of a package, that defines it

    @property
    def is_left(self) -> bool:
        """Whether it stands in the way of a pass, though it does not differ."""
        return self.is_result and self.verdict == NOT_CHECKED

    @property
    def cells(self) -> tuple[str, ...]:
        is_unneeded = self.verdict == NOT_CHECKED and self.calls and not self.is_result
        step = "it is a step, so a pass does not need it" if is_unneeded else None
        remarks = "; ".join(filter(None, [self.reason, *self.notes, step]))
        calls = f"{self.compared:,} of {self.calls:,}" if self.calls else ""
        error = "" if self.largest_error is None else f"{self.largest_error:.2g}"
        return self.name, self.verdict, calls, error, remarks


@dataclass(frozen=True)
class ValueResult:
    """The verdict on one of the R script's variables, on a file that it writes, or on what one of its lines shows."""

    name: str
    sort: str  # "variable", "file" or "shown"
    twin: str | None  # Python's variable, or its line
    verdict: str
    line: int | None  # in R
    reason: str | None = None  # why it is not checked
    notes: tuple[str, ...] = ()
    is_result: bool = False
    largest_error: float | None = None

    @property
    def is_left(self) -> bool:
        return self.is_result and self.verdict == NOT_CHECKED

    @property
    def cells(self) -> tuple[str, ...]:
        is_needless = self.verdict == NOT_CHECKED and not self.is_result and not self.twin
        remarks = ["a step, which needs no twin"] if is_needless else [self.reason, *self.notes]
        error = "" if self.largest_error is None else f"{self.largest_error:.2g}"
        return self.name, self.verdict, self.twin or "", error, "; ".join(filter(None, remarks))


class MarkedLine(NamedTuple):
    number: int
    text: str
    verdict: str | None  # None for a comment or an empty line
    is_cause: bool


class Listing(NamedTuple):
    file: str
    lines: tuple[MarkedLine, ...]


@dataclass(frozen=True)
class VerifyReport(Verdict):
    """The result of `verify`. Print it for the verdict, the first cause, and each value and function.

    It is true only if it passed, so `assert verify(...)` is a test.

    Attributes
    ----------
    passed : bool
    verdict : str
        "passed" if every result was compared and agrees, or was skipped; "failed" if something differs; and else
        "incomplete". The results of a script are the data files that it writes, the values that it shows, and the
        variables that nothing is computed from. Those of a file of functions are the calls from outside them.
    functions, variables, files, shown : dict
        "agrees", "differs", "not checked" or "skipped", by R's name. A shown value has its line, as in "line 14".
    results : tuple of FunctionResult
        For each function: the counts of calls, the largest relative error, and the reason if it is not checked.
    values : tuple of ValueResult
        The same for each variable, file and shown value.
    divergences : tuple of Divergence
        The causes: those in functions, innermost first, and then those at the top level, earliest first.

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
    values: tuple[ValueResult, ...] = ()
    as_script: bool = False  # or else as a file of functions
    r_error: str | None = None  # that stopped the R script part of the way
    rules: Mapping[str, UsersRule] = field(default_factory=dict)
    has_borrowed: bool = False  # R's draws
    is_package: bool = False
    problems: tuple[str, ...] = ()  # a package's tests, examples and modules that failed or did not run
    listings: tuple[Listing, ...] = field(default=(), repr=False)

    @property
    def functions(self) -> dict[str, str]:
        return {result.name: result.verdict for result in self.results}

    @property
    def variables(self) -> dict[str, str]:
        return self._verdicts("variable")

    @property
    def files(self) -> dict[str, str]:
        return self._verdicts("file")

    @property
    def shown(self) -> dict[str, str]:
        return self._verdicts("shown")

    @property
    def functions_by_file(self) -> dict[str, list[FunctionResult]]:
        """Under headings. Only a package has several files."""
        groups: dict[str, list[FunctionResult]] = {}
        for result in self.results:
            groups.setdefault(result.file or "Functions", []).append(result)
        return groups

    @property
    def verdict(self) -> str:
        if self.divergences or any(each.verdict == DIFFERS for each in self._all):
            return FAILED
        has_agreed = any(each.is_result and each.verdict == AGREES for each in self._all)
        return PASSED if has_agreed and not self.r_error and not any(each.is_left for each in self._all) else INCOMPLETE

    @property
    def summary(self) -> str:
        things, counts = self._tally()
        tally = ", ".join(f"{count} {what}" for what, count in counts.items() if count or what in _ALWAYS_COUNTED)
        has_compared = any(result.compared for result in self.results) or any(value.twin for value in self.values)
        nothing = "" if has_compared or self.divergences else ": nothing was compared"
        others = (
            f" {counted(len(self.divergences), 'difference')} on the way to them."
            if self.divergences and not counts["differing"]
            else ""
        )
        return f"{self.verdict.upper()}{nothing}. {counted(sum(counts.values()), things)} in R: {tally}.{others}"

    @property
    def exports(self) -> dict[str, int]:
        """A port's progress: how many of a package's exports agree, differ, have no twin, or are never called."""
        return self._tally()[1] if self.is_package else {}

    def _tally(self) -> tuple[str, dict[str, int]]:
        counts = dict.fromkeys(("agreeing", "differing", "with no twin", "never called", NOT_CHECKED, SKIPPED), 0)
        for each in self.values if self.as_script else self.results:
            what = {AGREES: "agreeing", DIFFERS: "differing"}.get(each.verdict, each.verdict)
            if self.is_package and what == NOT_CHECKED and isinstance(each, FunctionResult) and each.file:
                what = "with no twin" if not each.twin and each.calls else "never called" if not each.calls else what
            counts[what] += each.is_result or not (self.as_script or self.is_package)
        return "result" if self.as_script else "export" if self.is_package else "function", counts

    @property
    def opening_lines(self) -> list[str]:
        """The verdict, what is left for a pass, and the two files."""
        lines = [self.summary]
        if self.r_error:
            lines.append(f"R does not finish: {self.r_error} What came before that was compared.")
        if left := [each.name for each in self._all if each.is_left]:
            lines.append(
                f"Left to check: {', '.join(left)}. Follow the remarks, or accept that with --skip {shlex.join(left)}"
            )
        how = f"as recorded in {self.recording}" if self.recording else "run live"
        form = "" if self.as_script or self.is_package else ", as a file of functions"
        lines.append(f"Yours: {self.py_file}{form}. Expected: {self.r_file}, {how}.")
        if not (self.as_script or self.is_package):
            lines.append("Only the functions were checked, and not the script's variables, shown values or files.")
        lines += [f"Failed or did not run: {problem}" for problem in self.problems]
        lines += [LENT] if self.has_borrowed else []
        return lines + [f"The rule for {name}: {rule}" for name, rule in self.rules.items()]

    def to_dict(self) -> dict[str, Any]:
        """The report as plain data, which is what `--json` prints.

        Returns
        -------
        dict
            `passed`, `verdict`, `functions`, `variables`, `files`, `shown`, `divergences`, `details` (for each of
            those), `rules`, `draws_were_lent`, `exports`, `problems`,
            `r_error`, `r_file`, `py_file` and `recording`.
        """
        return {
            "passed": self.passed,
            "verdict": self.verdict,
            "functions": self.functions,
            "variables": self.variables,
            "files": self.files,
            "shown": self.shown,
            "divergences": [divergence.to_dict() for divergence in self.divergences],
            "details": {each.name: asdict(each) | {"notes": list(each.notes)} for each in reversed(self._all)},
            "rules": {name: rule.to_dict() for name, rule in self.rules.items()},
            "draws_were_lent": self.has_borrowed,
            "exports": self.exports,
            "problems": list(self.problems),
            "r_error": self.r_error,
            "r_file": self.r_file,
            "py_file": self.py_file,
            "recording": self.recording,
        }

    def __str__(self) -> str:
        tables = [
            "\n".join(table_lines([headings, *(each.cells for each in rows)], left=left, indent="  "))
            for headings, rows, left in (
                (VALUE_HEADINGS, self.values, (0, 1, 2, 4)),
                (HEADINGS, self.results, (0, 1, 4)),
            )
            if rows
        ]
        if not tables and not self.as_script:
            tables = [
                "The R script defines no function, and the translation only defines things. Have it run its steps."
            ]
        causes = list(map(str, self.divergences))
        return "\n\n".join(["\n".join(map(printable, self.opening_lines)), *causes[:1], *tables, *causes[1:]])

    @property
    def _all(self) -> list[FunctionResult | ValueResult]:
        return [*self.results, *self.values]

    def _verdicts(self, sort: str) -> dict[str, str]:
        return {value.name: value.verdict for value in self.values if value.sort == sort}
