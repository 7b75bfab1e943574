"""A parity report in words, for the terminal, a failed assertion and the page."""

from port.parity.course.results import Divergence, Report, Result, Row


def report_text(report: Report) -> str:
    lines = [f"Python: {report.python_code}", f"Data:   {report.data}"]
    for previous, run in zip((None, *report.runs), report.runs, strict=False):
        if previous is None or previous.provenance != run.provenance:
            lines.append(f"R:      {r_description(run)}")
        lines += [
            "",
            str(run.settings).capitalize(),
            f"  {'quantity':<20}{'largest error':>14}{'tolerance':>11}  verdict",
        ]
        lines += ["  {:<20}{:>14}{:>11}  {}".format(*row_cells(run, row)) for row in run.rows]
        lines += [f"  {sentence}" for sentence in findings(run)]
    return "\n".join([*lines, "", verdict(report)])


def verdict(report: Report) -> str:
    failed = sum(not run.passed for run in report.runs)
    if failed:
        return "FAILED: Python and R differ" + (
            f" in {failed} of {len(report.runs)} runs." if len(report.runs) > 1 else "."
        )
    if all(run.settings.exact for run in report.runs):
        return "PASSED: Python and R agree in every bit."
    return "PASSED: Python and R agree" + (
        " at every step compared." if any(run.sensitive for run in report.runs) else "."
    )


def r_description(run: Result) -> str:
    origin = run.provenance
    r = f"{run.source} R {origin.r_version} ({origin.blas or 'its own BLAS'})"
    return f"{r}, {origin.code}, SHA-256 {origin.sha256[:12]}"


def row_cells(run: Result, row: Row) -> tuple[str, str, str, str]:
    error = f"{row.error:,}" if isinstance(row.error, int) else f"{row.error:.1e}" if row.error else "0"
    return (
        row.quantity,
        error,
        f"{row.tolerance:g}",
        "ok" if row.within else "sensitive" if run.sensitive else "DIFFERS",
    )


def findings(run: Result) -> list[str]:
    sentences = []
    if run.settings.exact:
        sentences.append('R ran with its internal matrix product, options(matprod = "internal").')
    if run.first_divergence:
        sentences += filter(None, [_divergence(run.first_divergence), run.first_divergence.remark])
    else:
        which = "recorded steps" if run.source == "recorded" else "steps"
        sentences.append(f"Given the same inputs, every function agrees with R's on {run.steps_compared:,} {which}.")
    if run.sensitive and run.sensitivity:
        sentences.append(
            "These settings are chaotic: moving each input by one bit moves R's own costs by "
            f"{run.sensitivity.costs.max():.1e}, which accounts for the drift of {run.max_cost_error:.1e}."
        )
    if run.matching:
        advice = f"with {run.matching.flags}" if run.matching.flags else f"without {run.settings.flags}"
        sentences.append(f"The first steps match {advice}: run the check again that way.")
    return sentences


def _divergence(found: Divergence) -> str:
    cell = f"[{', '.join(map(str, found.cell))}]" if found.cell else ""
    return (
        f"First divergence: {found.function}, {found.quantity}{cell}, iteration {found.iteration:,}. "
        f"R gives {found.r_value} and Python {found.python_value}."
    )
