"""A translation as a careful student might write it: a statement for each of R's, under R's names."""

import numpy as np


def get_layer_size(x, y, hidden_neurons):
    n_x = x.shape[0]
    n_h = hidden_neurons
    n_y = y.shape[0]
    return {"n_x": n_x, "n_h": n_h, "n_y": n_y}


def random_params(x, layer_size):
    n_x = layer_size["n_x"]
    n_h = layer_size["n_h"]
    n_y = layer_size["n_y"]
    w1 = np.random.rand(n_h, n_x) * 0.01
    b1 = np.zeros((n_h, 1))
    w2 = np.random.rand(n_y, n_h) * 0.01
    b2 = np.zeros((n_y, 1))
    return {"w1": w1, "b1": b1, "w2": w2, "b2": b2}


def sigmoid_activation(x):
    return 1 / (1 + np.exp(-x))


def forward_prop(x, params, layer_size):
    z1 = params["w1"] @ x + params["b1"]
    a1 = sigmoid_activation(z1)
    z2 = params["w2"] @ a1 + params["b2"]
    a2 = sigmoid_activation(z2)
    return {"z1": z1, "a1": a1, "z2": z2, "a2": a2}


def get_cost(x, y, cache):
    m = x.shape[1]
    a2 = cache["a2"]
    logprobs = np.log(a2) * y + np.log(1 - a2) * (1 - y)
    cost = -np.sum(logprobs / m)
    return cost


def backward_prop(x, y, cache, params, layer_size):
    m = x.shape[1]
    a1 = cache["a1"]
    a2 = cache["a2"]
    w2 = params["w2"]
    dz2 = a2 - y
    dw2 = 1 / m * (dz2 @ a1.T)
    db2 = np.full((layer_size["n_y"], 1), 1 / m * np.sum(dz2))
    dz1 = (w2.T @ dz2) * (1 - a1**2)
    dw1 = 1 / m * (dz1 @ x.T)
    db1 = np.full((layer_size["n_h"], 1), 1 / m * np.sum(dz1))
    return {"dw1": dw1, "db1": db1, "dw2": dw2, "db2": db2}


def update_params(grads, params, learning_rate):
    w1 = params["w1"] - learning_rate * grads["dw1"]
    b1 = params["b1"] - learning_rate * grads["db1"]
    w2 = params["w2"] - learning_rate * grads["dw2"]
    b2 = params["b2"] - learning_rate * grads["db2"]
    return {"w1": w1, "b1": b1, "w2": w2, "b2": b2}


def train_nn(x, y, iters, hidden_neurons, learning_rate):
    layer_size = get_layer_size(x, y, hidden_neurons)
    params = random_params(x, layer_size)
    cost_history = []
    for _ in range(iters):
        cache = forward_prop(x, params, layer_size)
        cost = get_cost(x, y, cache)
        grads = backward_prop(x, y, cache, params, layer_size)
        params = update_params(grads, params, learning_rate)
        cost_history.append(cost)
    return {"updated_params": params, "layer_size": layer_size, "cost_hist": cost_history}


def predict_nn(x, trained_model):
    cache = forward_prop(x, trained_model["updated_params"], trained_model["layer_size"])
    pred = cache["a2"]
    return pred
