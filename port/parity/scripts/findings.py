"""The verdicts on a script's versions, gathered for the report: by name, and by line."""

from collections.abc import Iterator
from dataclasses import dataclass

from port.parity.comparing.divergence import Divergence
from port.parity.scripts.history import ScriptHistory, Version
from port.parity.scripts.pairing import Match
from port.parity.scripts.report import ValueResult
from port.parity.verdicts import DIFFERS, NOT_CHECKED, worst


@dataclass(frozen=True)
class ScriptFindings:
    results: list[ValueResult]
    divergences: list[Divergence]
    r_marks: dict[int, str]  # a verdict for each line
    py_marks: dict[int, str]
    has_borrowed: bool = False  # R's draws


def value_results(history: ScriptHistory, matches: dict[int, Match]) -> Iterator[ValueResult]:
    """One for each name. It has the worst verdict among the name's results and causes, or else that of its last."""
    by_name: dict[tuple[str, str], list[tuple[Version, Match]]] = {}
    for number, match in sorted(matches.items()):
        version = history.versions[number]
        by_name.setdefault((version.sort, version.label), []).append((version, match))
    for (sort, name), pairs in by_name.items():
        counting = [pair for pair in pairs if pair[0].is_result or pair[1].verdict == DIFFERS] or pairs[-1:]
        verdict = worst(match.verdict for _, match in counting)
        version, match = next(pair for pair in counting if pair[1].verdict == verdict)
        if version.is_counter and not version.is_result and verdict != DIFFERS:
            continue
        errors = [match.largest_error for _, match in counting if match.largest_error is not None]
        twin = None if match.twin is None else version.label if sort == "file" else match.twin.label
        is_result = any(version.is_result for version, _ in pairs)
        line = version.line.number if version.line else None
        yield ValueResult(
            name, sort, twin, verdict, line, match.reason, match.remarks, is_result, max(errors, default=None)
        )


def marks_of_lines(history: ScriptHistory, matches: dict[int, Match]) -> tuple[dict[int, str], dict[int, str]]:
    """R's and Python's. A step that is not checked leaves a line's mark as it is."""
    marks: tuple[dict[int, str], dict[int, str]] = {}, {}
    for number, match in matches.items():
        version = history.versions[number]
        for side, marked in zip(marks, (version, match.twin), strict=True):
            for line in range(marked.lines[0], marked.lines[1] + 1) if marked and not version.is_counter else ():
                is_needed = version.is_result or match.verdict != NOT_CHECKED
                side[line] = worst([side.get(line, match.verdict), *([match.verdict] if is_needed else [])])
    return marks
