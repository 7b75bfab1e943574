"""The predictor that `train` returns: the final model, and what resampling found."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from port._base.codec import stored_as
from port.rmodels.caret.control import TrainControl
from port.rmodels.model import Wrapper
from port.tabular.model import TableModel


@dataclass(frozen=True, eq=False)
class Tuned(Wrapper):
    best_tune: dict[str, Any]
    metric: str
    result_columns: dict[str, list[Any]]
    resample_columns: dict[str, list[Any]]
    printout: str
    control: TrainControl | None = field(default=None, metadata=stored_as(None))  # it lists every resample's rows

    @property
    def results(self) -> pd.DataFrame:
        """For each row of the grid, the mean of each metric over the resamples, and its standard deviation."""
        return pd.DataFrame(self.result_columns)

    @property
    def resample(self) -> pd.DataFrame:
        """The metrics of the best settings in each resample."""
        return pd.DataFrame(self.resample_columns)

    def attributes(self) -> tuple[str, ...]:
        return ("results", "best_tune", "metric", "resample", "control", *self.inner.attributes())

    def describe(self, model: TableModel) -> str:
        return self.printout
