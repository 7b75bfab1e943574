"""The page of `nnport verify`."""

from port._base.files import StrPath
from port.parity.scripts.report import HEADINGS, VALUE_HEADINGS, VerifyReport
from port.report.divergences import divergence_sections
from port.report.document import Document, Grid, Section, Sources, write_page

_LEGEND = "A line marked ✓ agrees, one marked ✗ differs, and one marked · is not checked. A cause has a frame."


def write_verify_page(report: VerifyReport, path: StrPath) -> None:
    """Write the verdicts, the causes, and the two sources side by side, as one self-contained page.

    Parameters
    ----------
    report : VerifyReport
        From `port.parity.verify`.
    path : path
        The HTML file to write.

    Examples
    --------
    >>> from port.parity import VerifyReport
    >>> from port.report.verify import write_verify_page
    >>> report = VerifyReport("a.R", "a.py", None, (), ())  # as verify("a.R", "a.py") returns it
    >>> write_verify_page(report, "verify.html")
    """
    causes = divergence_sections(report.divergences)
    sections = causes[:1]
    if report.listings:
        sections.append(Section("The two sources", [_LEGEND, Sources(report.listings)]))
    if report.values:
        grid = Grid(VALUE_HEADINGS, [value.cells for value in report.values], len(VALUE_HEADINGS))
        sections.append(Section("Variables, shown values and files", [grid]))
    for heading, results in report.functions_by_file.items():
        sections.append(Section(heading, [Grid(HEADINGS, [result.cells for result in results], len(HEADINGS))]))
    sections += causes[1:]
    tone = "good" if report.passed else "bad"
    write_page(Document("A translation beside its R script", report.opening_lines, sections, tone), path)
