"""The course's network as a `Sequential` model with the same predictions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from port.nn.layers import Dense
from port.nn.model import Sequential


def from_course(trained_model: Mapping[str, Any], *, seed: int | None = None) -> Sequential:
    """Turn a model of the course into a general network, to carry on from.

    It takes examples in rows, so `predict(x.T)` is `predict_nn(x, trained_model).T`.

    Parameters
    ----------
    trained_model : dict
        What `train_nn` returns, or what `read_rds` gives for a model that the course's R saved.
    seed : int, optional
        The seed for any further training.

    Returns
    -------
    Sequential
        Compiled with the course's loss.

    Examples
    --------
    >>> import numpy as np
    >>> import port
    >>> x, y = port.default_inputs()
    >>> model = port.train_nn(x, y, 10, 3, 0.9, seed=1, verbose=False)
    >>> bool(np.allclose(port.nn.from_course(model).predict(x.T), port.predict_nn(x, model).T))
    True
    """
    if not isinstance(trained_model, Mapping) or "updated_params" not in trained_model:
        raise ValueError("from_course takes what train_nn or read_rds returns: a dictionary with updated_params.")
    w1, b1, w2, b2 = (np.asarray(trained_model["updated_params"][key]) for key in ("w1", "b1", "w2", "b2"))
    model = Sequential([Dense(len(w1), "sigmoid"), Dense(len(w2), "sigmoid")], seed=seed, dtype="float64")
    model.build((None, w1.shape[1]))
    model.set_weights([w1.T, b1.ravel(), w2.T, b2.ravel()])
    model.compile(loss="binary_crossentropy")
    return model
