"""Judge a model: selection, bias and variance, errors, thresholds and groups. Each piece also works on arrays."""

from typing import TYPE_CHECKING

from port._base.lazy import lazy_names

if TYPE_CHECKING:
    from port.evaluation.assessment import Evaluation as Evaluation
    from port.evaluation.assessment import evaluate as evaluate
    from port.evaluation.assessment import with_threshold as with_threshold
    from port.evaluation.bias import diagnose as diagnose
    from port.evaluation.mistakes import compare_groups as compare_groups
    from port.evaluation.mistakes import error_slices as error_slices
    from port.evaluation.mistakes import errors_by_class as errors_by_class
    from port.evaluation.mistakes import worst_rows as worst_rows
    from port.evaluation.selection import Comparison as Comparison
    from port.evaluation.selection import compare as compare
    from port.evaluation.thresholds import choose_threshold as choose_threshold
    from port.evaluation.thresholds import threshold_curve as threshold_curve
    from port.evaluation.trials import Candidate as Candidate

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    assessment=["evaluate", "Evaluation", "with_threshold"],
    selection=["compare", "Comparison"],
    bias=["diagnose"],
    mistakes=["errors_by_class", "error_slices", "worst_rows", "compare_groups"],
    thresholds=["threshold_curve", "choose_threshold"],
    trials=["Candidate"],
)
