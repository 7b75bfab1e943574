"""The linear kind: linear or logistic regression with the ridge penalty."""

from typing import Any, Self

from port.tabular.kinds.blend import Blend, Member
from port.tabular.kinds.ridge import fit_ridge
from port.tabular.kinds.target_scales import scaled_targets
from port.tabular.kinds.training_matrix import TrainingMatrix


class Linear(Blend):
    defaults = {"penalty": None}

    @classmethod
    def fit(cls, data: TrainingMatrix, **settings: Any) -> Self:
        examples, units = next(scaled_targets(data))
        model, _ = fit_ridge(data, examples, settings["penalty"])
        return cls([Member(model, share=1.0, on_ramps=False, units=units)])
