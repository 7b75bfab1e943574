"""Divergences as sections of a page."""

from collections.abc import Iterable

from port.parity.comparing.divergence import Divergence, Side
from port.report.document import Block, Grid, Section


def divergence_sections(divergences: Iterable[Divergence]) -> list[Section]:
    """A section for each: what differs, both source lines, and the hint."""
    sections = []
    for divergence in divergences:
        rows = [_row("yours", divergence.yours), _row("expected", divergence.expected)]
        blocks: list[Block] = [divergence.headline, Grid(("side", "place", "source", "value"), rows, labels=4)]
        blocks += divergence.details
        if divergence.hint:
            blocks.append(f"Hint: {divergence.hint}")
        sections.append(Section(f"Where {divergence.name} differs", blocks))
    return sections


def _row(role: str, side: Side) -> tuple[str, ...]:
    if side.line is None:
        return role, side.language, "", side.value
    return role, f"{side.line.file}, {side.line.place}", side.line.text, side.value
