"""The chapter's own claims."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import port
from port import nn, r


def trained(layers, loss, optimizer, x, y, epochs, seed=0):
    model = nn.Sequential(layers, seed=seed, dtype="float64")
    model.compile(optimizer, loss)
    model.fit(x, y, epochs=epochs, batch_size=len(x))
    return model


@pytest.mark.parametrize("label", [1, 0])
def test_the_2_3_1_example_derivative_by_derivative(label):
    x, first, second = [0.7, -1.2], [[0.1, -0.4, 0.9], [0.5, 0.3, -0.2]], [0.6, -0.8, 0.25]

    def f(s):
        return math.exp(s) / (1 + math.exp(s))

    hidden = [f(first[0][v] * x[0] + first[1][v] * x[1]) for v in range(3)]
    z = f(sum(beta * unit for beta, unit in zip(second, hidden, strict=True)))
    by_s6 = (1 / z if label else -1 / (1 - z)) * z * (1 - z)
    by_sums = [by_s6 * second[v] * hidden[v] * (1 - hidden[v]) for v in range(3)]

    # One step of size 1 on this example adds the log-likelihood's derivative to each weight. The first layer passes
    # the inputs through, so its biases receive the derivatives by x1 and x2.
    layers = [nn.Dense(2), nn.Dense(3, "sigmoid", use_bias=False), nn.Dense(1, "sigmoid", use_bias=False)]
    model = nn.Sequential(layers, dtype="float64")
    model.build((None, 2))
    model.set_weights(before := [np.eye(2), np.zeros(2), np.array(first), np.array([second]).T])
    model.compile(nn.SGD(1), nn.BinaryCrossentropy())
    assert_allclose(model.fit([x], [label], batch_size=1).history["loss"], -math.log(z if label else 1 - z), rtol=1e-14)
    _, by_inputs, by_first, by_second = (
        after - start for after, start in zip(model.get_weights(), before, strict=True)
    )
    assert_allclose(by_second[:, 0], [by_s6 * unit for unit in hidden], rtol=1e-12)
    assert_allclose(by_first, [[by_sum * value for by_sum in by_sums] for value in x], rtol=1e-12)
    assert_allclose(by_inputs, [sum(by_sums[v] * first[u][v] for v in range(3)) for u in range(2)], rtol=1e-12)


def test_no_hidden_layer_is_linear_and_logistic_regression(any_r):
    rng = r.Random(1)
    x = rng.runif(300, -2, 2).reshape(100, 3)
    y = x[:, 0] - 2 * x[:, 1] + rng.runif(100, -3, 4)
    lm, glm = any_r("function(x, y) list(coef(lm(y ~ x)), coef(glm(y > 0 ~ x, binomial, epsilon = 1e-14)))", x, y)
    for expected, model in (
        (lm, trained([nn.Dense(1)], "mse", nn.SGD(0.2), x, y, 300)),
        (glm, trained([nn.Dense(1, "sigmoid")], "binary_crossentropy", nn.SGD(1, 0.8), x, y > 0, 600)),
    ):
        kernel, bias = model.get_weights()
        assert_allclose([*bias, *kernel[:, 0]], expected, rtol=1e-8)


def from_zero(activation, blobs):
    layers = [nn.Dense(3, activation, kernel_initializer="zeros"), nn.Dense(1, "sigmoid", kernel_initializer="zeros")]
    return trained(layers, "binary_crossentropy", nn.SGD(0.5), *blobs, 50).get_weights()


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_from_zero_hidden_weights_never_move(blobs, activation):
    hidden, _, _, output_bias = from_zero(activation, blobs)
    assert not hidden.any() and output_bias.any()


def test_from_zero_sigmoid_units_move_together(blobs):
    hidden = from_zero("sigmoid", blobs)[0]
    assert hidden.all()
    assert_allclose(hidden, hidden[:, [0, 0, 0]], rtol=1e-10)


def test_more_hidden_units_approximate_a_curve_better():
    x = np.linspace(-3, 3, 100)
    y = np.sin(3 * x)
    errors = [
        trained([nn.Dense(n, "tanh"), nn.Dense(1)], "mse", nn.Adam(0.03), x, y, 1500).evaluate(x, y) for n in (1, 3, 30)
    ]
    assert errors[0] > 1.2 * errors[1] > 5 * errors[2]


def test_the_ridge_penalty_gives_the_closed_form(blobs):
    x, y = blobs
    model = trained([nn.Dense(1, use_bias=False, kernel_regularizer=nn.L2(0.5))], "mse", nn.SGD(0.2), x, y, 200)
    assert_allclose(model.get_weights()[0][:, 0], np.linalg.solve(x.T @ x / 200 + 0.5 * np.eye(4), x.T @ y / 200))


@pytest.mark.parametrize(
    ("initializer", "variance", "bound"),
    [
        (nn.Uniform(0.3), 0.03, 0.3),
        ("glorot_uniform", 2 / 400, math.sqrt(6 / 400)),
        ("glorot_normal", 2 / 400, math.inf),
        ("he_uniform", 2 / 100, math.sqrt(6 / 100)),
        ("he_normal", 2 / 100, math.inf),
    ],
)
def test_starting_weights_have_their_published_spread(initializer, variance, bound):
    kernel, bias = nn.Sequential(
        [nn.Dense(300, kernel_initializer=initializer, input_shape=(100,))], seed=1
    ).get_weights()
    assert kernel.var() == pytest.approx(variance, rel=0.03) and np.abs(kernel).max() <= bound and not bias.any()


def test_saturated_and_dead_units_are_counted(blobs):
    model = nn.Sequential([nn.Dense(3, "sigmoid", name="a"), nn.Dense(4, "relu"), nn.Dense(2, "tanh"), nn.Dense(1)])
    model.build((None, 4))
    weights = [0 * array + 0.01 for array in model.get_weights()]
    weights[1][:2], weights[3][0], weights[5][0] = (9, -9), -5, 4
    model.set_weights(weights)
    report = nn.unit_report(model, blobs[0])
    assert [(u.layer, u.units, u.saturated, u.dead) for u in report] == [("a", 3, 2, 0), ("2", 4, 0, 1), ("3", 2, 1, 0)]
    assert str(report[0]) == "a (sigmoid): 2 saturated and 0 dead of 3 units"


def test_a_course_model_converts_and_carries_on_as_the_corrected_course(default_xy):
    x, y = default_xy
    options = {"seed": 1, "corrected_derivative": True, "corrected_bias": True}
    course_model = port.train_nn(x, y, 30, 10, 0.9, **options)
    model = nn.from_course(course_model)
    assert_allclose(model.predict(x.T), port.predict_nn(x, course_model).T, rtol=0, atol=1e-15)
    model.compile(nn.SGD(0.9), model.loss)
    losses = model.fit(x.T, y.T, epochs=30, batch_size=1000).history["loss"]
    assert_allclose(losses, port.train_nn(x, y, 60, 10, 0.9, **options)["cost_hist"][30:], rtol=1e-12)
