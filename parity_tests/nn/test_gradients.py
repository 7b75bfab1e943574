"""Every layer and loss against finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from port.nn import (
    L2,
    Activation,
    BinaryCrossentropy,
    CategoricalCrossentropy,
    Conv1D,
    Conv2D,
    Dense,
    Dropout,
    Flatten,
    MaxPooling1D,
    MaxPooling2D,
    MeanSquaredError,
    Sequential,
    Skip,
    SparseCategoricalCrossentropy,
)

# Each layer under test follows one with weights, so that the gradient of its input is checked too.
NETWORKS = {
    **{
        name: ((3,), lambda name=name: [Dense(4), Dense(5, name)])
        for name in ("linear", "relu", "sigmoid", "tanh", "softmax")
    },
    "no bias, ridge": ((3,), lambda: [Dense(4, use_bias=False), Dense(3, "tanh", kernel_regularizer=L2(0.3))]),
    "frozen": ((3,), lambda: [Dense(4, trainable=False), Dense(4), Dense(3, "tanh", trainable=False)]),
    "dropout": ((3,), lambda: [Dense(6), Dropout(0.4), Dense(3)]),
    "skip": (
        (3,),
        lambda: [
            Dense(4),
            Skip([Dense(5, "nnet_sigmoid"), Dense(2, "tanh")], kernel_regularizer=L2()),
            Activation("tanh"),
        ],
    ),
    "conv1d": ((9, 2), lambda: [Conv1D(3, 2), Conv1D(2, 4, 2, "same", activation="tanh"), Flatten()]),
    "conv2d": (
        (7, 6, 1),
        lambda: [Conv2D(2, 3, padding="same"), Conv2D(3, (2, 3), (2, 1)), Conv2D(1, 2, 3, "same"), Flatten()],
    ),
    "pool1d": ((9, 2), lambda: [Conv1D(3, 2), MaxPooling1D(3, 2, "same"), Flatten()]),
    "pool2d": ((8, 7, 2), lambda: [Conv2D(3, 2, activation="relu"), MaxPooling2D(), Flatten()]),
}
ENDINGS = {
    "squares": (2, None, MeanSquaredError()),
    "binary logits": (2, None, BinaryCrossentropy(from_logits=True)),
    "binary sigmoid": (1, "sigmoid", BinaryCrossentropy()),
    "binary probabilities": (2, "softmax", BinaryCrossentropy()),
    "one-hot logits": (3, None, CategoricalCrossentropy(from_logits=True)),
    "one-hot probabilities": (3, "sigmoid", CategoricalCrossentropy()),
    "classes logits": (3, None, SparseCategoricalCrossentropy(from_logits=True)),
    "classes softmax": (3, "softmax", SparseCategoricalCrossentropy()),
    "classes probabilities": (3, "sigmoid", SparseCategoricalCrossentropy()),
}


def assert_exact_gradient(shape, layers, ending):
    units, activation, loss = ENDINGS[ending]
    rng = np.random.default_rng(0)
    model = Sequential([*layers, Dense(units, activation)], seed=0, dtype="float64")
    model.build((None, *shape))
    model.compile(loss=loss)
    objective = model.trainer(5).objective
    weights, gradient = objective.pack()
    weights[:] = rng.normal(0, 0.5, weights.shape)
    x, importance = rng.normal(size=(5, *shape)), rng.uniform(0, 2, 5)
    y = rng.integers(units, size=5) if "classes" in ending else rng.integers(2, size=(5, units)).astype(float)

    def value(step):
        weights[:] += step
        outputs, penalty = objective.differentiate(x, y, importance, np.random.default_rng(1))
        weights[:] -= step
        return np.mean(objective.loss.values(outputs, y) * importance) + penalty

    numeric = [(value(step) - value(-step)) / 2e-6 for step in np.eye(len(weights)) * 1e-6]
    value(0)
    assert_allclose(gradient, numeric, rtol=1e-6, atol=1e-7)
    assert np.abs(gradient).max() > 1e-3


@pytest.mark.parametrize("network", NETWORKS)
def test_layer_gradient_matches_finite_differences(network):
    shape, layers = NETWORKS[network]
    assert_exact_gradient(shape, layers(), "squares")


@pytest.mark.parametrize("ending", ENDINGS)
def test_loss_gradient_matches_finite_differences(ending):
    assert_exact_gradient((3,), [Dense(4, "tanh")], ending)


def test_equal_cells_in_a_pool_share_one_gradient():
    pool = MaxPooling2D()
    pool.build((2, 2, 1), None, None)
    _, kept = pool.forward(np.ones((1, 2, 2, 1)), np.random.default_rng())
    assert pool.backward(kept, np.full((1, 1, 1, 1), 3.0), True).ravel().tolist() == [3, 0, 0, 0]
