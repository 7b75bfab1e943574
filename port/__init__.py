"""nnport: a statistics course's R neural network in NumPy, and the tools around it."""

from typing import TYPE_CHECKING

from port._base.lazy import lazy_names

if TYPE_CHECKING:
    from port._base.errors import Notice as Notice
    from port.course import backward_prop as backward_prop
    from port.course import forward_prop as forward_prop
    from port.course import get_cost as get_cost
    from port.course import get_layer_size as get_layer_size
    from port.course import predict_nn as predict_nn
    from port.course import random_params as random_params
    from port.course import sigmoid_activation as sigmoid_activation
    from port.course import train_nn as train_nn
    from port.course import update_params as update_params
    from port.default import default_inputs as default_inputs
    from port.default import load_default as load_default
    from port.evaluation import compare as compare
    from port.evaluation import evaluate as evaluate
    from port.exchange import load as load
    from port.exchange import read_rds as read_rds
    from port.exchange import write_rds as write_rds
    from port.tabular import fit as fit

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    course=[
        "get_layer_size",
        "random_params",
        "sigmoid_activation",
        "forward_prop",
        "get_cost",
        "backward_prop",
        "update_params",
        "train_nn",
        "predict_nn",
    ],
    default=["load_default", "default_inputs"],
    _base=["Notice"],
    r=[],
    rmodels=[],
    exchange=["load", "read_rds", "write_rds"],
    tabular=["fit"],
    evaluation=["evaluate", "compare"],
    nn=[],
    trees=[],
    parity=[],
    report=[],
)
