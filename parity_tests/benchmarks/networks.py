"""Adam training in float32, and prediction, on equal work."""

import os
from functools import partial

import numpy as np

from parity_tests.benchmarks.harness import Case


def data(rows, shape):
    x = np.random.default_rng(0).normal(size=(rows, *shape)).astype(np.float32)
    return x, (x.reshape(rows, -1)[:, :3].prod(axis=1) > 0).astype(np.float32)


def keras_style(k, rows, shape, widths, batch, epochs):
    """Dense layers for flat examples; for images, convolutions that are each followed by pooling."""
    x, y = data(rows, shape)
    if len(shape) == 1:
        layers = [k.Dense(units, activation="relu") for units in widths]
    else:
        layers = [
            part for n in widths for part in (k.Conv2D(n, 3, padding="same", activation="relu"), k.MaxPooling2D())
        ]
        layers.append(k.Flatten())
    model = k.Sequential([*layers, k.Dense(1, activation="sigmoid")])
    model.compile(loss="binary_crossentropy", optimizer="adam")
    if epochs:
        return partial(model.fit, x, y, epochs=epochs, batch_size=batch, verbose=0)
    return partial(model.predict, x, verbose=0, **({"batch_size": batch} if hasattr(model, "jit_compile") else {}))


def ours(*setting):
    from port import nn

    return keras_style(nn, *setting)


def in_keras(*setting):
    os.environ["KERAS_BACKEND"] = "jax"
    import keras

    keras.layers.Sequential = keras.Sequential
    return keras_style(keras.layers, *setting)


def in_sklearn(rows, shape, widths, batch, epochs):
    from sklearn.neural_network import MLPClassifier

    x, y = data(rows, shape)
    model = MLPClassifier(widths, alpha=0, batch_size=batch, max_iter=epochs or 1, n_iter_no_change=10**6)
    return partial(model.fit, x, y) if epochs else partial(model.fit(x[:999], y[:999]).predict_proba, x)


def in_torch(rows, shape, widths, batch, epochs):
    import torch
    from torch import nn

    x, y = map(torch.from_numpy, data(rows, shape))
    if len(shape) == 1:
        layers = [part for units in widths for part in (nn.LazyLinear(units), nn.ReLU())]
    else:
        x = x.permute(0, 3, 1, 2)
        layers = [part for n in widths for part in (nn.LazyConv2d(n, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))]
    model = nn.Sequential(*layers, nn.Flatten(), nn.LazyLinear(1))
    model(x[:2])
    optimizer, loss = torch.optim.Adam(model.parameters(), fused=True), nn.BCEWithLogitsLoss()

    def train():
        for _ in range(epochs):
            for picked in torch.randperm(rows).split(batch):
                optimizer.zero_grad()
                loss(model(x[picked])[:, 0], y[picked]).backward()
                optimizer.step()

    @torch.no_grad()
    def predict():
        return torch.cat([model(part).sigmoid() for part in x.split(batch)])

    return train if epochs else predict


def case(feature, one_thread, *setting):
    rows, shape, widths, batch, _ = setting
    peers = {"PyTorch": in_torch, "Keras": in_keras} | ({"scikit-learn": in_sklearn} if len(shape) == 1 else {})
    size = f"{rows:,} x {' x '.join(map(str, shape))}, layers {list(widths)}, batch {batch}"
    return Case(feature, size, partial(ours, *setting), {k: partial(v, *setting) for k, v in peers.items()}, one_thread)


CASES = [
    *(
        case(feature, one_thread, *setting)
        for feature, *setting in (
            ("Dense fit", 1000, (11,), (25, 15), 32, 50),
            ("Dense fit", 30_000, (100,), (100,), 200, 5),
            ("Dense fit", 30_000, (100,), (256, 128), 256, 3),
            ("Conv2D fit", 2000, (28, 28, 1), (8, 16), 32, 2),
        )
        for one_thread in (True, False)
    ),
    case("Conv2D fit", False, 1800, (8, 8, 1), (8, 16), 32, 5),
    case("Conv2D fit", False, 512, (32, 32, 3), (32, 64), 64, 1),
    case("Dense predict", False, 300_000, (100,), (100,), 1024, 0),
]


def our_augmentation(rows):
    from port import nn

    return partial(nn.ImageAugmentation(rotate=20, zoom=0.1, shift=0.1), data(rows, (28, 28, 1))[0], 0)


def torch_augmentation(rows):
    import torch
    from torch.nn.functional import affine_grid, grid_sample

    x = torch.from_numpy(data(rows, (1, 28, 28))[0])
    return lambda: grid_sample(x, affine_grid(torch.eye(2, 3) + 0.1 * torch.rand(rows, 2, 3), x.shape))


CASES += [
    Case(
        "ImageAugmentation",
        f"{rows:,} x 28 x 28",
        partial(our_augmentation, rows),
        {"PyTorch": partial(torch_augmentation, rows)},
    )
    for rows in [5000]
]
