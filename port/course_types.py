"""The course's named lists, as dictionaries with R's keys."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


class LayerSize(TypedDict):
    n_x: int
    n_h: int
    n_y: int


class Params(TypedDict):
    w1: Matrix  # (n_h, n_x)
    b1: Matrix  # (n_h, 1)
    w2: Matrix  # (n_y, n_h)
    b2: Matrix  # (n_y, 1)


class Cache(TypedDict):
    z1: Matrix  # (n_h, examples)
    a1: Matrix
    z2: Matrix  # (n_y, examples)
    a2: Matrix


class Grads(TypedDict):
    dw1: Matrix  # each shaped like its parameter
    db1: Matrix
    dw2: Matrix
    db2: Matrix


class Model(TypedDict):
    updated_params: Params
    layer_size: LayerSize
    cost_hist: Matrix  # (iters,)
