"""The course's eight R functions, line for line.

Statements, names and the order of arithmetic are R's, and so, by default, are its slips (docs/differences.md).
Arrays are oriented as in R: features in rows, examples in columns. `@checked` converts and checks what a user passes.
"""

import numpy as np

from port.course_checks import (
    Cache,
    Grads,
    LayerSize,
    Matrix,
    Model,
    Params,
    checked,
    checked_elementwise,
    warn_if_not_finite,
)
from port.r.formatting import format_number
from port.r.random import Seed, as_random


@checked
def get_layer_size(x: Matrix, y: Matrix, hidden_neurons: int) -> LayerSize:
    """The sizes of the three layers, for x (features, examples) and y (outputs, examples)."""
    n_x = x.shape[0]
    n_h = hidden_neurons
    n_y = y.shape[0]
    size: LayerSize = {"n_x": n_x, "n_h": n_h, "n_y": n_y}
    return size


@checked
def random_params(x: Matrix, layer_size: LayerSize, *, seed: Seed = None) -> Params:
    """Starting weights: those that R draws after `set.seed(seed)`. As in R, x (features, examples) plays no part."""
    runif = as_random(seed).runif
    n_x = layer_size["n_x"]
    n_h = layer_size["n_h"]
    n_y = layer_size["n_y"]
    w1 = runif(n_h * n_x).reshape(n_h, n_x) * 0.01
    b1 = np.zeros((n_h, 1))
    w2 = runif(n_y * n_h).reshape(n_y, n_h) * 0.01
    b2 = np.zeros((n_y, 1))
    params: Params = {"w1": w1, "b1": b1, "w2": w2, "b2": b2}
    return params


@checked_elementwise
def sigmoid_activation(x: Matrix) -> Matrix:
    """The logistic function of each number in x."""
    return 1 / (1 + np.exp(-x))


@checked
def forward_prop(x: Matrix, params: Params, layer_size: LayerSize) -> Cache:
    """Each layer's sums and activations, for x (features, examples)."""
    w1 = params["w1"]
    b1 = params["b1"]
    w2 = params["w2"]
    b2 = params["b2"]
    z1 = w1 @ x + b1
    a1 = sigmoid_activation(z1)
    z2 = w2 @ a1 + b2
    a2 = sigmoid_activation(z2)
    cache: Cache = {"z1": z1, "a1": a1, "z2": z2, "a2": a2}
    return cache


@checked
def get_cost(x: Matrix, y: Matrix, cache: Cache) -> float:
    """The cross-entropy per example, for x (features, examples) and y (outputs, examples)."""
    m = x.shape[1]
    a2 = cache["a2"]
    logprobs = (np.log(a2) * y) + (np.log(1 - a2) * (1 - y))
    cost = -np.sum(logprobs / m)
    return float(cost)


@checked
def backward_prop(
    x: Matrix,
    y: Matrix,
    cache: Cache,
    params: Params,
    layer_size: LayerSize,
    *,
    corrected_derivative: bool = False,
    corrected_bias: bool = False,
) -> Grads:
    """The course's gradients, for x (features, examples) and y (outputs, examples); true ones with both corrections."""
    m = x.shape[1]
    n_h = layer_size["n_h"]
    n_y = layer_size["n_y"]
    a2 = cache["a2"]
    a1 = cache["a1"]
    w2 = params["w2"]
    # The course sums a bias gradient over all the units of its layer, and gives each unit that total.
    over = 1 if corrected_bias else None
    dz2 = a2 - y
    dw2 = 1 / m * (dz2 @ a1.T)
    db2 = np.full((n_y, 1), 1 / m * np.sum(dz2, axis=over, keepdims=True))
    # The course uses the derivative of tanh here, though the layer is a sigmoid.
    slope = a1 * (1 - a1) if corrected_derivative else 1 - a1**2
    dz1 = np.dot(w2.T, dz2) * slope  # the same product as `@`, which is slow when there is one output
    dw1 = 1 / m * (dz1 @ x.T)
    db1 = np.full((n_h, 1), 1 / m * np.sum(dz1, axis=over, keepdims=True))
    grads: Grads = {"dw1": dw1, "db1": db1, "dw2": dw2, "db2": db2}
    return grads


@checked
def update_params(grads: Grads, params: Params, learning_rate: float) -> Params:
    """The parameters after one step of gradient descent."""
    w1 = params["w1"]
    b1 = params["b1"]
    w2 = params["w2"]
    b2 = params["b2"]
    dw1 = grads["dw1"]
    db1 = grads["db1"]
    dw2 = grads["dw2"]
    db2 = grads["db2"]
    w1 = w1 - learning_rate * dw1
    b1 = b1 - learning_rate * db1
    w2 = w2 - learning_rate * dw2
    b2 = b2 - learning_rate * db2
    updated_params: Params = {"w1": w1, "b1": b1, "w2": w2, "b2": b2}
    return updated_params


@checked
def train_nn(
    x: Matrix,
    y: Matrix,
    iters: int,
    hidden_neurons: int,
    learning_rate: float,
    *,
    seed: Seed = None,
    corrected_derivative: bool = False,
    corrected_bias: bool = False,
    verbose: bool = True,
) -> Model:
    """Train the course's network by gradient descent, as R does after `set.seed(seed)`.

    Parameters
    ----------
    x : array of shape (features, examples)
    y : array of shape (outputs, examples)
        Labels from 0 to 1.
    iters, hidden_neurons, learning_rate : int, int, float
        The course uses 10000, 10 and 0.9.
    seed : int or port.r.Random, optional
        Fixes the starting weights. By default they differ in each run.
    corrected_derivative : bool, default False
        Use the sigmoid's derivative where the course uses that of tanh.
    corrected_bias : bool, default False
        Give each unit its own bias gradient, where the course gives them all the total.
    verbose : bool, default True
        Print the cost every 1,000 iterations, as R does.

    Returns
    -------
    dict
        R's list: `updated_params`, `layer_size` and `cost_hist`.

    Examples
    --------
    >>> import port
    >>> x, y = port.default_inputs()
    >>> model = port.train_nn(x, y, 1000, 10, 0.9, seed=42)
    Iteration 1000  | Cost:  0.5560981
    """
    corrections = {"corrected_derivative": corrected_derivative, "corrected_bias": corrected_bias}
    layer_size = get_layer_size(x, y, hidden_neurons)
    initial_params = random_params(x, layer_size, seed=seed)
    cost_history = np.empty(iters)
    for i in range(1, iters + 1):
        fwd_prop = forward_prop(x, initial_params, layer_size)
        cost = get_cost(x, y, fwd_prop)
        back_prop = backward_prop(x, y, fwd_prop, initial_params, layer_size, **corrections)
        updated_params = update_params(back_prop, initial_params, learning_rate=learning_rate)
        initial_params = updated_params
        cost_history[i - 1] = cost
        if verbose and i % 1000 == 0:
            print("Iteration", i, " | Cost: ", format_number(cost), "", flush=True)
    model: Model = {"updated_params": updated_params, "layer_size": layer_size, "cost_hist": cost_history}
    warn_if_not_finite(model)
    return model


@checked
def predict_nn(x: Matrix, trained_model: Model) -> Matrix:
    """The probabilities that a trained network gives.

    Parameters
    ----------
    x : array of shape (features, examples)
    trained_model : dict
        What `train_nn` returned, here or in R (see `port.read_rds`).

    Returns
    -------
    ndarray of shape (outputs, examples)

    Examples
    --------
    >>> import port
    >>> x, y = port.default_inputs()
    >>> port.predict_nn(x[:, :3], port.train_nn(x, y, 100, 10, 0.9, seed=42)).shape
    (1, 3)
    """
    fwd_prop = forward_prop(x, trained_model["updated_params"], trained_model["layer_size"])
    pred = fwd_prop["a2"]
    return pred
