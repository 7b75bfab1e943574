"""Networks that are trained in Keras and in port.nn alike.

`python -m parity_tests.nn.keras_cases` records Keras' runs again. It needs keras and jax.
"""

import os
from types import SimpleNamespace

import numpy as np

from parity_tests.support import ROOT
from port._base import storage

RECORDING = ROOT / "parity_tests" / "fixtures" / "keras_runs.nnport"
KIND = "set of Keras runs"
OPTIMIZERS = {
    "sgd": lambda k: k.SGD(0.05),
    "momentum": lambda k: k.SGD(0.02, momentum=0.9),
    "adam": lambda k: k.Adam(0.005),
}

# name: an example's shape, the number of classes (0 for a number), and the layers and loss in either library
CASES = {
    "dense": (
        (5,),
        2,
        lambda k: ([k.Dense(8, "relu"), k.Dense(4, "tanh"), k.Dense(1)], k.BinaryCrossentropy(from_logits=True)),
    ),
    "sigmoid": ((5,), 2, lambda k: ([k.Dense(6, "sigmoid"), k.Dense(1, "sigmoid")], k.BinaryCrossentropy())),
    "softmax": ((5,), 4, lambda k: ([k.Dense(8, "relu"), k.Dense(4, "softmax")], k.SparseCategoricalCrossentropy())),
    "l2": (
        (5,),
        0,
        lambda k: (
            [k.Dense(8, "tanh", kernel_regularizer=k.L2(0.02)), k.Dense(1, kernel_regularizer=k.L2(0.1))],
            k.MeanSquaredError(),
        ),
    ),
    "one-hot": (
        (5,),
        3,
        lambda k: ([k.Input(shape=(5,)), k.Dense(8, "relu"), k.Dense(3, "softmax")], "categorical_crossentropy"),
    ),
    "conv1d": (
        (14, 2),
        2,
        lambda k: (
            [
                k.Conv1D(4, 4, strides=2, padding="same", activation="relu"),
                k.MaxPooling1D(3, 2, "same"),
                k.Flatten(),
                k.Dense(1),
            ],
            k.BinaryCrossentropy(from_logits=True),
        ),
    ),
    "conv2d": (
        (9, 8, 1),
        3,
        lambda k: (
            [
                *(k.Conv2D(4, 3, padding="same", activation="relu"), k.MaxPooling2D()),
                *(k.Conv2D(3, (2, 3), strides=(2, 1), activation="tanh"), k.Flatten(), k.Dense(3)),
            ],
            k.SparseCategoricalCrossentropy(from_logits=True),
        ),
    ),
}


def compiled(library, case, optimizer):
    shape, _, parts = CASES[case]
    layers, loss = parts(library)
    model = library.Sequential(layers)
    model.build((None, *shape))
    model.compile(loss=loss, optimizer=OPTIMIZERS[optimizer](library))
    return model


def train(model, run):
    model.set_weights(run["start"])
    options = {"sample_weight": run["weights"], "validation_data": (run["x"][:20], run["y"][:20])}
    history = model.fit(run["x"], run["y"], epochs=12, batch_size=16, shuffle=False, verbose=0, **options)
    return {"history": history.history, "end": model.get_weights()}


def record():
    os.environ["KERAS_BACKEND"] = "jax"
    import keras

    parts = (keras.layers, keras.losses, keras.optimizers, keras.regularizers)
    library = SimpleNamespace(
        Sequential=keras.Sequential, **{k: v for part in parts for k, v in vars(part).items() if k[0].isupper()}
    )
    runs, rng = {}, np.random.default_rng(0)
    for case, (shape, classes, _) in CASES.items():
        x = rng.normal(size=(70, *shape)).astype(np.float32)
        score = x.reshape(70, -1)[:, :4].sum(axis=1)
        y = score.argsort().argsort() * classes // 70 if classes else score
        if case == "one-hot":
            y = keras.utils.to_categorical(y)
        for optimizer in OPTIMIZERS:
            keras.utils.set_random_seed(1)
            model = compiled(library, case, optimizer)
            weights = rng.uniform(0, 2, 70).astype(np.float32) if optimizer == "momentum" else None
            run = {"x": x, "y": y, "weights": weights, "start": model.get_weights()}
            runs[f"{case} {optimizer}"] = run | train(model, run)
    storage.write(RECORDING, KIND, {"keras": keras.__version__, "runs": runs})


if __name__ == "__main__":
    record()
