"""The two sources, with a verdict for each line."""

import ast
from collections.abc import Iterable, Mapping

from port.parity.comparing.divergence import Divergence
from port.parity.running.python_loader import parse
from port.parity.running.sources import Line, Source
from port.parity.scripts.calls import RFunction
from port.parity.scripts.findings import ScriptFindings
from port.parity.scripts.report import FunctionResult, Listing, MarkedLine
from port.parity.verdicts import DIFFERS, NOT_CHECKED


def listings(
    r_source: Source,
    py_source: Source,
    r_functions: list[RFunction],
    results: list[FunctionResult],
    divergences: list[Divergence],
    findings: ScriptFindings,
) -> tuple[Listing, Listing]:
    """A function's lines have its verdict, and any other line that of the values which it sets or shows."""
    r_marks, py_marks = dict(findings.r_marks), dict(findings.py_marks)
    definitions = {node.name: node for node in parse(py_source).body if isinstance(node, ast.FunctionDef)}
    for function, result in zip(r_functions, results, strict=False):
        if result.verdict == NOT_CHECKED:  # as main() is, whose lines have marks of their own
            continue
        if function.line and function.line.file == r_source.name:
            r_marks |= dict.fromkeys(range(r_source.number_of(function.line), function.last_line + 1), result.verdict)
        if twin := definitions.get(result.twin or ""):
            py_marks |= dict.fromkeys(range(twin.lineno, (twin.end_lineno or 0) + 1), result.verdict)
    return (
        _listing(r_source, r_marks, (divergence.expected.line for divergence in divergences)),
        _listing(py_source, py_marks, (divergence.yours.line for divergence in divergences)),
    )


def _listing(source: Source, marks: Mapping[int, str], causes: Iterable[Line | None]) -> Listing:
    blamed = {source.number_of(line) for line in causes if line and line.file == source.name}
    lines = []
    for number, text in enumerate(source.code.rstrip().split("\n"), 1):
        is_code = bool(text.strip()) and not text.lstrip().startswith("#")
        verdict = DIFFERS if number in blamed else marks.get(number, NOT_CHECKED) if is_code else None
        lines.append(MarkedLine(number, text, verdict, number in blamed))
    return Listing(source.name, tuple(lines))
