"""Results as text, plots and self-contained pages. Plots and pages need the `report` extra."""

from typing import TYPE_CHECKING

from port.lazy import lazy_names

if TYPE_CHECKING:
    from port.report.course import plot_corrections as plot_corrections
    from port.report.history import plot_history as plot_history
    from port.report.parity import write_parity_page as write_parity_page

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    course=["plot_corrections"],
    history=["plot_history"],
    parity=["write_parity_page"],
)
