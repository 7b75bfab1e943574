"""`python -m parity_tests.benchmarks.few_examples`: what transfer and augmentation gain on scikit-learn's digits.

A small convolutional network learns a task from three images of each digit, and is scored on many others, over ten
seeds. Transfer starts from a network that learnt to name the digits in images that the task does not use.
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
    model = nn.Sequential([start, nn.Dense(y.max() + 1, "softmax")], seed=seed)
    model.compile(nn.Adam(0.003), "sparse_categorical_crossentropy")
    model.fit(x, y, epochs=epochs, augment=augment, verbose=0)
    return model


def accuracies(seed, task):
    digits = load_digits()
    x, y, rng = digits.images[..., None] / 16, digits.target, np.random.default_rng(seed)
    earlier, labels = (y < 5, y - 5) if task == "the digits 5 to 9, after 0 to 4" else (rng.random(len(y)) < 0.5, y % 2)
    base = trained(body(seed), x[earlier], y[earlier], seed, 20, AUGMENT)
    few = np.concatenate(
        [rng.choice(np.flatnonzero(~earlier & (y == digit)), 3, replace=False) for digit in np.unique(y[~earlier])]
    )
    rest = np.setdiff1d(np.flatnonzero(~earlier), few)
    frozen = base[:-1]
    frozen.trainable = False
    ways = {
        "from scratch": (body(seed), None),
        "augmented": (body(seed), AUGMENT),
        "transfer, head alone": (frozen, None),
        "transfer, everything": (base[:-1], None),
        "transfer and augmented": (base[:-1], AUGMENT),
    }
    models = {way: trained(start, x[few], labels[few], seed, 300, augment) for way, (start, augment) in ways.items()}
    return {way: np.mean(model.predict_classes(x[rest]) == labels[rest]) for way, model in models.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for task in ("the digits 5 to 9, after 0 to 4", "odd or even, after all ten digits"):
        runs = [accuracies(seed, task) for seed in range(10)]
        for way in runs[0]:
            gains = np.array([run[way] - run["from scratch"] for run in runs])
            accuracy, error = np.mean([run[way] for run in runs]), gains.std(ddof=1) / np.sqrt(len(gains))
            print(f"{task}, {way}: {accuracy:.1%}, a gain of {100 * gains.mean():+.1f} ± {100 * error:.1f} points")
