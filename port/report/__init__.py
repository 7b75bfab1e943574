"""Results as text, plots and self-contained pages. Plots and pages need the `report` extra."""

from typing import TYPE_CHECKING

from port._base.lazy import lazy_names

if TYPE_CHECKING:
    from port.report.comparison import comparison_report as comparison_report
    from port.report.course import plot_corrections as plot_corrections
    from port.report.evaluation import evaluation_report as evaluation_report
    from port.report.history import plot_history as plot_history
    from port.report.network import plot_network as plot_network
    from port.report.page import write_page as write_page
    from port.report.parity import write_parity_csv as write_parity_csv
    from port.report.parity import write_parity_page as write_parity_page
    from port.report.training import plot_importance as plot_importance
    from port.report.training import training_report as training_report
    from port.report.tree import plot_tree as plot_tree

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    course=["plot_corrections"],
    history=["plot_history"],
    evaluation=["evaluation_report"],
    comparison=["comparison_report"],
    network=["plot_network"],
    page=["write_page"],
    training=["training_report", "plot_importance"],
    tree=["plot_tree"],
    parity=["write_parity_page", "write_parity_csv"],
)
