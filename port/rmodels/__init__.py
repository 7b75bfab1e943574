"""Models of R's packages, one module for each: reading a saved fit and, for the network packages, training."""

from typing import TYPE_CHECKING

from port._base.lazy import lazy_names

if TYPE_CHECKING:
    from port.rmodels.caret.control import train_control as train_control
    from port.rmodels.caret.training import train as train
    from port.rmodels.neuralnet_package.training import neuralnet as neuralnet
    from port.rmodels.nnet_package.training import multinom as multinom
    from port.rmodels.nnet_package.training import nnet as nnet

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    **{
        "nnet_package.training": ["nnet", "multinom"],
        "neuralnet_package.training": ["neuralnet"],
        "caret.training": ["train"],
        "caret.control": ["train_control"],
    },
)
