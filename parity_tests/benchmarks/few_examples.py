"""`python -m parity_tests.benchmarks.few_examples`: what transfer and augmentation gain on scikit-learn's digits.

A small convolutional network learns the digits 5 to 9 from a few images of each. Transfer starts from a network
that was trained on all the images of 0 to 4. Accuracy is on the other images of 5 to 9, over ten seeds.
"""

import warnings

import numpy as np
from sklearn.datasets import load_digits

from port import nn

AUGMENT = nn.ImageAugmentation(rotate=10, zoom=0.1, shift=0.06, warp=0.04)


def body(seed):
    return nn.Sequential(
        [
            nn.Conv2D(16, 3, padding="same", activation="relu"),
            nn.Conv2D(32, 3, activation="relu"),
            nn.MaxPooling2D(),
            nn.Flatten(),
        ],
        seed=seed,
    )


def trained(start, x, y, seed, epochs, augment=None):
    model = nn.Sequential([start, nn.Dense(5, "softmax")], seed=seed)
    model.compile(nn.Adam(0.003), "sparse_categorical_crossentropy")
    model.fit(x, y, epochs=epochs, augment=augment, verbose=0)
    return model


def accuracies(seed, each):
    digits = load_digits()
    x, y, rng = digits.images[..., None] / 16, digits.target, np.random.default_rng(seed)
    base = trained(body(seed), x[y < 5], y[y < 5], seed, 20, AUGMENT)
    few = np.concatenate([rng.choice(np.flatnonzero(y == digit), each, replace=False) for digit in range(5, 10)])
    rest = np.setdiff1d(np.flatnonzero(y >= 5), few)
    frozen = base[:-1]
    frozen.trainable = False
    ways = {
        "from scratch": (body(seed), None),
        "augmented": (body(seed), AUGMENT),
        "transfer, head alone": (frozen, None),
        "transfer, everything": (base[:-1], None),
        "transfer and augmented": (base[:-1], AUGMENT),
    }
    models = {way: trained(start, x[few], y[few] - 5, seed, 300, augment) for way, (start, augment) in ways.items()}
    return {way: np.mean(model.predict_classes(x[rest]) == y[rest] - 5) for way, model in models.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for each in (3, 10):
        runs = [accuracies(seed, each) for seed in range(10)]
        for way in runs[0]:
            gains = np.array([run[way] - run["from scratch"] for run in runs])
            accuracy, error = np.mean([run[way] for run in runs]), gains.std(ddof=1) / np.sqrt(len(gains))
            print(
                f"{each} of each, {way}: {accuracy:.1%}, a gain of {100 * gains.mean():+.1f} ± {100 * error:.1f} points"
            )
