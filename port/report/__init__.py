"""Results as text, plots and self-contained pages. Plots and pages need the `report` extra."""

from typing import TYPE_CHECKING

from port._base.lazy import lazy_names

if TYPE_CHECKING:
    from port.report.cost_curves import plot_corrections as plot_corrections
    from port.report.cost_curves import plot_history as plot_history
    from port.report.document import write_page as write_page
    from port.report.drawings import plot_network as plot_network
    from port.report.drawings import plot_tree as plot_tree
    from port.report.evaluation import comparison_report as comparison_report
    from port.report.evaluation import evaluation_report as evaluation_report
    from port.report.marks import write_feedback as write_feedback
    from port.report.marks import write_parity_csv as write_parity_csv
    from port.report.parity import write_parity_page as write_parity_page
    from port.report.training import plot_importance as plot_importance
    from port.report.training import training_report as training_report

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    cost_curves=["plot_corrections", "plot_history"],
    document=["write_page"],
    drawings=["plot_network", "plot_tree"],
    evaluation=["evaluation_report", "comparison_report"],
    training=["training_report", "plot_importance"],
    parity=["write_parity_page"],
    marks=["write_parity_csv", "write_feedback"],
)
