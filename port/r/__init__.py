"""What R does, without R. Names load on first use, so that random numbers do not wait for pandas."""

from typing import TYPE_CHECKING

from port._base.lazy import lazy_names

if TYPE_CHECKING:
    from port.r.confusion import ConfusionMatrix as ConfusionMatrix
    from port.r.confusion import confusion_matrix as confusion_matrix
    from port.r.dummies import dummy_cols as dummy_cols
    from port.r.factor import to_factor as to_factor
    from port.r.formula.frame import model_matrix as model_matrix
    from port.r.random import Random as Random
    from port.r.read import read_csv as read_csv
    from port.r.splits import create_data_partition as create_data_partition
    from port.r.splits import create_folds as create_folds
    from port.r.splits import sample_split as sample_split
    from port.r.standardize import scale as scale
    from port.r.standardize import scaling as scaling

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    random=["Random"],
    collation=[],
    read=["read_csv"],
    dummies=["dummy_cols"],
    factor=["to_factor"],
    formula=["model_matrix"],
    standardize=["scale", "scaling"],
    confusion=["confusion_matrix", "ConfusionMatrix"],
    splits=["create_data_partition", "create_folds", "sample_split"],
)
