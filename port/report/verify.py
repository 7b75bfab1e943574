"""The page of `nnport verify`."""

from port._base.files import StrPath
from port.parity.scripts.report import HEADINGS, VerifyReport
from port.report.divergences import divergence_sections
from port.report.document import Document, Grid, Section, write_page


def write_verify_page(report: VerifyReport, path: StrPath) -> None:
    """Write each function's verdict, and the lines that differ, as one self-contained page.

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
    functions = Section("Functions", [Grid(HEADINGS, [result.cells for result in report.results], len(HEADINGS))])
    sections = [functions, *divergence_sections(report.divergences)]
    tone = "good" if report.passed else "bad"
    write_page(Document("A translation beside its R script", report.opening_lines, sections, tone), path)
