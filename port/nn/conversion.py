"""Networks from elsewhere, as `Sequential` models with the same predictions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from port.nn.layers import Activation, Dense, Layer, Skip
from port.nn.model import Sequential


def from_course(trained_model: Mapping[str, Any], *, seed: int | None = None) -> Sequential:
    """A course model to carry on from. It takes examples in rows: `predict(x.T)` is `predict_nn(x, model).T`."""
    if not isinstance(trained_model, Mapping) or "updated_params" not in trained_model:
        raise ValueError("from_course takes what train_nn or read_rds returns: a dictionary with updated_params.")
    w1, b1, w2, b2 = (np.asarray(trained_model["updated_params"][key]) for key in ("w1", "b1", "w2", "b2"))
    model = Sequential([Dense(len(w1), "sigmoid"), Dense(len(w2), "sigmoid")], seed=seed, dtype="float64")
    model.build((None, w1.shape[1]))
    model.set_weights([w1.T, b1.ravel(), w2.T, b2.ravel()])
    model.compile(loss="binary_crossentropy")
    return model


def from_nnet(fit: Mapping[str, Any]) -> Sequential:
    """A fit of R's nnet package, from its components.

    nnet numbers its units from 0: the bias, the inputs, the hidden units, the outputs. The connections into unit u
    are positions nconn[u] to nconn[u + 1] of `conn`, which holds their sources, and of `wts`.
    """
    inputs, hidden, outputs = (int(size) for size in fit["n"])
    starts, sources = np.asarray(fit["nconn"], int), np.asarray(fit["conn"], int)
    ends = np.cumsum([1, inputs, hidden, outputs])
    given, middle, last = (slice(*pair) for pair in zip(ends, ends[1:], strict=False))
    targets = np.repeat(np.arange(len(starts) - 1), np.diff(starts))

    def block(start: slice, end: slice) -> np.ndarray:
        within = (sources >= start.start) & (sources < start.stop) & (targets >= end.start) & (targets < end.stop)
        matrix = np.zeros((start.stop - start.start, end.stop - end.start))
        matrix[sources[within] - start.start, targets[within] - end.start] = np.asarray(fit["wts"])[within]
        return matrix

    if len(starts) != ends[-1] + 1 or len(sources) != len(fit["wts"]) or len(sources) < (inputs + 1) * hidden + outputs:
        raise ValueError("The nnet fit's connections do not match its sizes. Save the fit again, unchanged.")
    bias, linear_output = slice(0, 1), int(fit["nsunits"][0]) < ends[-1]
    final = "softmax" if fit["softmax"][0] else "linear" if linear_output else "nnet_sigmoid"
    layers: list[Layer] = [Dense(outputs, final)]
    weights = [block(middle if hidden else given, last), block(bias, last)[0]]
    if hidden:
        layers = [Dense(hidden, "nnet_sigmoid"), *layers]
        weights = [block(given, middle), block(bias, middle)[0], *weights]
        if len(sources) > (inputs + 1) * hidden + (hidden + 1) * outputs:
            layers = [Skip([layers[0], Dense(outputs)]), Activation(final)]
            weights.append(block(given, last))
    model = Sequential(layers, dtype="float64", name="nnet")
    model.build((None, inputs))
    model.set_weights(weights)
    if fit.get("coefnames") is not None:
        model.input_names = list(map(str, fit["coefnames"]))
    if fit.get("lev") is not None:
        model.output_names = list(map(str, fit["lev"]))[-outputs:]
    return model
