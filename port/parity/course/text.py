"""The sentences and tables of a parity report, for the terminal, a failed assertion and the page."""

from collections.abc import Sequence

from port._base.errors import counted
from port.parity.comparing.divergence import AGREES, NOT_CHECKED
from port.parity.course.results import Result
from port.parity.verdicts import FAILED, INCOMPLETE

ERROR_HEADINGS = ("quantity", "largest error", "tolerance", "verdict")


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


def causes(run: Result) -> list[str]:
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
        return [f"{function} was not checked: {run.verdicts.reasons[function]}."]
    matching = run.verdicts.matching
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
    errors = run.verdicts.largest_errors
    cells |= {function: f"{AGREES}, largest error {_error(error)}" for function, error in errors.items()}
    cells |= {function: f"{NOT_CHECKED}: {reason}" for function, reason in run.verdicts.reasons.items()}
    cells |= dict.fromkeys(run.verdicts.only_with_several_outputs, f"{AGREES}, but not with several outputs")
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
