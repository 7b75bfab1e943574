"""A translation as a student might write it: its own generator, flat biases, and updates in place."""

import numpy as np


def get_layer_size(x, y, hidden_neurons):
    return {"n_x": len(x), "n_h": hidden_neurons, "n_y": len(y)}


def random_params(x, layer_size):
    n_x, n_h, n_y = layer_size.values()
    rng = np.random.default_rng()
    return {
        "w1": rng.random((n_h, n_x)) / 100,
        "b1": np.zeros(n_h),
        "w2": rng.random((n_y, n_h)) / 100,
        "b2": np.zeros(n_y),
    }


def forward_prop(x, params, layer_size):
    a1 = 1 / (1 + np.exp(-np.dot(params["w1"], x) - params["b1"][:, None]))
    return {"a1": a1, "a2": 1 / (1 + np.exp(-np.dot(params["w2"], a1) - params["b2"][:, None]))}


def get_cost(x, y, cache):
    return -(np.vdot(y, np.log(cache["a2"])) + np.vdot(1 - y, np.log1p(-cache["a2"]))) / x.shape[1]


def backward_prop(x, y, cache, params, layer_size):
    output = (cache["a2"] - y) / x.shape[1]
    hidden = params["w2"].T @ output * (1 - cache["a1"] ** 2)
    return {"dw1": hidden @ x.T, "db1": hidden.sum(), "dw2": output @ cache["a1"].T, "db2": output.sum()}


def update_params(grads, params, learning_rate):
    for name in params:
        params[name] -= learning_rate * grads["d" + name]
    return params


def train_nn(x, y, iters, hidden_neurons, learning_rate):
    sizes = get_layer_size(x, y, hidden_neurons)
    params, costs = random_params(x, sizes), []
    for _ in range(iters):
        cache = forward_prop(x, params, sizes)
        costs.append(get_cost(x, y, cache))
        params = update_params(backward_prop(x, y, cache, params, sizes), params, learning_rate)
    print("done")
    return {"updated_params": params, "layer_size": sizes, "cost_hist": costs}


def predict_nn(x, trained_model):
    return forward_prop(x, trained_model["updated_params"], trained_model["layer_size"])["a2"].ravel()
