"""General networks in NumPy, with Keras' names. Examples are in rows, and channels come last."""

from typing import TYPE_CHECKING

from port._base.lazy import lazy_names

if TYPE_CHECKING:
    from port.nn.activations import linear as linear
    from port.nn.activations import relu as relu
    from port.nn.activations import sigmoid as sigmoid
    from port.nn.activations import softmax as softmax
    from port.nn.activations import tanh as tanh
    from port.nn.convolution import Conv1D as Conv1D
    from port.nn.convolution import Conv2D as Conv2D
    from port.nn.convolution import MaxPooling1D as MaxPooling1D
    from port.nn.convolution import MaxPooling2D as MaxPooling2D
    from port.nn.diagnostics import unit_report as unit_report
    from port.nn.estimators import NetClassifier as NetClassifier
    from port.nn.estimators import NetRegressor as NetRegressor
    from port.nn.examples import AudioNoise as AudioNoise
    from port.nn.examples import ImageAugmentation as ImageAugmentation
    from port.nn.examples import to_categorical as to_categorical
    from port.nn.layers import L2 as L2
    from port.nn.layers import Activation as Activation
    from port.nn.layers import Dense as Dense
    from port.nn.layers import Dropout as Dropout
    from port.nn.layers import Flatten as Flatten
    from port.nn.layers import Input as Input
    from port.nn.layers import Skip as Skip
    from port.nn.layers import Uniform as Uniform
    from port.nn.losses import BinaryCrossentropy as BinaryCrossentropy
    from port.nn.losses import CategoricalCrossentropy as CategoricalCrossentropy
    from port.nn.losses import MeanSquaredError as MeanSquaredError
    from port.nn.losses import SparseCategoricalCrossentropy as SparseCategoricalCrossentropy
    from port.nn.model import Sequential as Sequential
    from port.nn.model import from_course as from_course
    from port.nn.optimizers import SGD as SGD
    from port.nn.optimizers import Adam as Adam
    from port.nn.training import EarlyStopping as EarlyStopping
    from port.nn.training import History as History

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    activations=["linear", "relu", "sigmoid", "tanh", "softmax"],
    convolution=["Conv1D", "Conv2D", "MaxPooling1D", "MaxPooling2D"],
    diagnostics=["unit_report"],
    estimators=["NetClassifier", "NetRegressor"],
    examples=["AudioNoise", "ImageAugmentation", "to_categorical"],
    layers=["Activation", "Dense", "Dropout", "Flatten", "Input", "L2", "Skip", "Uniform"],
    losses=["BinaryCrossentropy", "CategoricalCrossentropy", "MeanSquaredError", "SparseCategoricalCrossentropy"],
    model=["Sequential", "from_course"],
    optimizers=["SGD", "Adam"],
    training=["EarlyStopping", "History"],
)
# `from port.nn import *` must work without scikit-learn.
__all__ = [name for name in __all__ if not name.startswith("Net")]
