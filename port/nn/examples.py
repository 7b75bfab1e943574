"""The examples that training takes: from a user's arrays, weights and validation options, and by augmentation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from port._base.arguments import finite_array, number
from port._base.errors import explaining_memory, listing, whole_number
from port.nn.losses import Crossentropy, Loss
from port.nn.operation import Array, Shape
from port.nn.training import Examples

MAX_CLASSES = 100_000

Seed = int | np.random.Generator | None
_PIXELS_AT_ONCE = 2**14  # so that the many passes over them stay in the processor's cache
_WARP_POINTS = 4  # along each side


def as_rows(name: str, x: Any) -> Any:
    """Something that can be sliced by rows, without a copy of a large array. A flat list is one input."""
    if not hasattr(x, "shape"):
        x = finite_array(name, x, np.float64)
    if hasattr(x, "toarray"):
        raise ValueError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    if len(x.shape) == 0:
        raise ValueError(f"{name} is a single value. Pass an array with a row for each example.")
    return np.asarray(x)[:, None] if len(x.shape) == 1 else x


@explaining_memory
def to_categorical(x: Any, num_classes: int | None = None) -> Array:
    """Class numbers as one-hot rows, for `CategoricalCrossentropy`.

    Parameters
    ----------
    x : array of int
        A class number for each example, counted from 0.
    num_classes : int, optional
        By default, one more than the largest number.

    Returns
    -------
    ndarray of shape (examples, classes)

    Examples
    --------
    >>> from port import nn
    >>> nn.to_categorical([1, 0]).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    labels = finite_array("x", x, np.float64).ravel()
    count = whole_number(
        "num_classes", labels.max(initial=0) // 1 + 1 if num_classes is None else num_classes, most=MAX_CLASSES
    )
    one_hot = labels[:, None] == np.arange(count)
    if not one_hot.any(axis=1).all():
        raise ValueError(f"x has values other than the class numbers 0 to {count - 1}. Number the classes from 0.")
    return one_hot.astype(np.float32)


def require_same_rows(x: Any, y: Any) -> None:
    if np.ndim(y) == 0 or x.shape[0] != len(y) or len(y) == 0:
        raise ValueError(
            f"x has {x.shape[0]:,} rows and y has shape {np.shape(y)}. Pass one row of each for every example; "
            "port.nn takes examples in rows, unlike the course's functions."
        )


def examples_of(x: Array, y: Any, sample_weight: Any, loss: Loss, output_shape: Shape) -> Examples:
    weights = None if sample_weight is None else sample_weights(sample_weight, len(x), x.dtype)
    return Examples(x, loss.targets(y, output_shape, x.dtype), weights)


def sample_weights(given: Any, rows: int, dtype: Any) -> Array:
    weights = finite_array("sample_weight", np.asarray(given), dtype)
    if weights.shape != (rows,) or weights.min() < 0 or not weights.any():
        raise ValueError(
            f"sample_weight must hold {rows:,} weights, one for each row: none negative, and not all zero."
        )
    return weights


def with_class_weights(
    examples: Examples, class_weight: Mapping[Any, float] | str, loss: Loss, outputs: int
) -> Examples:
    """Multiply each example's weight by its class's. With "balanced", every class weighs the same in all."""
    labels = loss.labels(examples.y)
    if labels.ndim > 1 or (labels % 1).any():
        raise ValueError("class_weight needs one class number for each example. Use sample_weight for other targets.")
    weights = class_weights(labels.astype(int), class_weight, outputs).astype(examples.x.dtype)
    return examples._replace(weights=weights if examples.weights is None else weights * examples.weights)


def class_weights(codes: Array, class_weight: Mapping[Any, float] | str, outputs: int = 1) -> Array:
    """The weight of each example, from its class number. A network's `outputs` may have classes that these lack."""
    classes, inverse, counts = np.unique(codes, return_inverse=True, return_counts=True)
    if isinstance(class_weight, str) and class_weight == "balanced":
        return (len(codes) / len(classes) / counts)[inverse]
    possible = range(max(classes.max() + 1, outputs, 2))
    if not isinstance(class_weight, Mapping) or not class_weight.keys() <= set(possible):
        raise ValueError(
            f'class_weight is {class_weight!r}. Pass "balanced", or weights for the classes {listing(possible)}.'
        )
    weights = np.array([number("A class's weight", class_weight.get(code, 1)) for code in classes.tolist()])
    return sample_weights(weights[inverse], len(codes), np.float64)


def hold_out(examples: Examples, share: float, loss: Loss, rng: np.random.Generator) -> list[Array]:
    """Training and validation rows, at random and stratified. Keras takes the last rows, which fails on sorted data."""
    from port.r.splits import split_rows

    share = number("validation_split", share, below=1)
    first = loss.labels(examples.y).reshape(len(examples.y), -1)[:, 0]
    classes = isinstance(loss, Crossentropy)
    parts = split_rows(
        first.round() if classes else first, (1 - share, share), classes=classes, seed=int(rng.integers(2**31 - 1))
    )
    if not len(parts[1]):
        raise ValueError(f"{len(first)} row(s) are too few to hold any out. Train without validation_split.")
    return parts


@dataclass(frozen=True, kw_only=True)
class ImageAugmentation:
    """Random changes to images of shape (examples, height, width), with or without channels after them.

    Pass it to `fit` as `augment`, or call it with images and a seed.

    Parameters
    ----------
    rotate : float, default 0.0
        Turn by up to this many degrees, either way.
    mirror : bool, default False
        Flip half of the images from left to right.
    zoom : float, default 0.0
        Zoom in or out by up to this share.
    shift, warp : float, default 0.0
        Move, or bend smoothly, by up to this share of the height and of the width.
    fill : float, default 0.0
        The value of what comes in from beyond the edge.

    Examples
    --------
    >>> import numpy as np
    >>> from port import nn
    >>> nn.ImageAugmentation(rotate=10, mirror=True)(np.ones((5, 8, 8)), 0).shape
    (5, 8, 8)
    """

    rotate: float = 0.0
    mirror: bool = False
    zoom: float = 0.0
    shift: float = 0.0
    warp: float = 0.0
    fill: float = 0.0

    def __post_init__(self) -> None:
        number("rotate", self.rotate)
        for name in ("zoom", "shift", "warp"):
            number(name, getattr(self, name), below=1)

    def __call__(self, images: Any, seed: Seed = None) -> Array:
        images, rng = _floats("images", images), np.random.default_rng(seed)
        if images.ndim not in (3, 4):
            raise ValueError(f"The images have shape {images.shape}. Pass (examples, height, width, channels).")
        blocks = np.array_split(images, images.size // _PIXELS_AT_ONCE + 1)
        return np.concatenate([self._changed(block, rng) for block in blocks if len(block)] or blocks)

    def _changed(self, images: Array, rng: np.random.Generator) -> Array:
        count, height, width = images.shape[:3]
        angle, zoom, down, right, side = rng.uniform(-1, 1, (5, count, 1, 1)).astype(images.dtype)
        cos, sin = (wave(np.radians(self.rotate * angle)) / (1 + self.zoom * zoom) for wave in (np.cos, np.sin))
        # Where each pixel of the result comes from, measured from the centre.
        y = np.arange(height, dtype=images.dtype)[:, None] - (height - 1) / 2 - self.shift * height * down
        x = np.arange(width, dtype=images.dtype) - (width - 1) / 2 - self.shift * width * right
        if self.mirror:
            x = np.where(side < 0, -x, x)
        rows, columns = cos * y + sin * x + (height - 1) / 2, cos * x - sin * y + (width - 1) / 2
        if self.warp:
            points = rng.uniform(-self.warp, self.warp, (2, count, _WARP_POINTS, _WARP_POINTS))
            moves = (_spreading(height) @ points @ _spreading(width).T).astype(images.dtype)
            rows, columns = rows + height * moves[0], columns + width * moves[1]
        return resample(images.reshape(count, height, width, -1), rows, columns, self.fill).reshape(images.shape)


@dataclass(frozen=True, eq=False)
class AudioNoise:
    """Mix noise into clips of shape (examples, steps), with or without channels after them.

    Pass it to `fit` as `augment`, or call it with clips and a seed.

    Parameters
    ----------
    snr_db : float
        The signal-to-noise ratio, in decibels.
    noise : array, optional
        A recording of background sound, cut at a random place for each clip. By default the noise is white.

    Examples
    --------
    >>> import numpy as np
    >>> from port import nn
    >>> nn.AudioNoise(snr_db=10)(np.ones((5, 100)), 0).shape
    (5, 100)
    """

    snr_db: float
    noise: Any = None

    def __post_init__(self) -> None:
        number("snr_db", self.snr_db, least=-200, below=200)

    def __call__(self, clips: Any, seed: Seed = None) -> Array:
        clips, rng = _floats("clips", clips), np.random.default_rng(seed)
        if clips.ndim not in (2, 3):
            raise ValueError(f"The clips have shape {clips.shape}. Pass (examples, steps, channels).")
        if self.noise is None:
            noise = rng.standard_normal(clips.shape, clips.dtype)
        else:
            recording = np.asarray(self.noise).ravel()
            if not recording.any():
                raise ValueError(
                    "noise is empty or silent. Pass a recording of background sound, or None for white noise."
                )
            steps = rng.integers(len(recording), size=(len(clips), 1)) + np.arange(clips.shape[1])
            noise = finite_array("noise", recording.take(steps, mode="wrap"), clips.dtype)
            if clips.ndim == 3:
                noise = noise[..., None]
        signal_power, noise_power = (
            np.square(sound).mean(axis=tuple(range(1, clips.ndim)), keepdims=True) for sound in (clips, noise)
        )
        return clips + noise * np.sqrt(
            signal_power / np.where(noise_power > 0, noise_power, 1) / 10 ** (self.snr_db / 10)
        )


def resample(images: Array, rows: Array, columns: Array, fill: float) -> Array:
    """Each image's values at fractional `rows` and `columns`, by bilinear interpolation."""
    count, height, width, channels = images.shape
    framed = np.pad(images, ((0, 0), (1, 2), (1, 2), (0, 0)), constant_values=fill).reshape(-1, channels)
    rows, columns = np.clip(rows + 1, 0, height + 1), np.clip(columns + 1, 0, width + 1)
    top, left, line = np.floor(rows), np.floor(columns), width + 3
    corner = (np.arange(count)[:, None, None] * (height + 3) + top.astype(np.intp)) * line + left.astype(np.intp)
    down, right = (rows - top)[..., None], (columns - left)[..., None]

    def between(start: Array, end: Array, share: Array) -> Array:
        end -= start
        end *= share
        return np.add(start, end, end)

    corners = [framed[offset:].take(corner, 0, mode="clip") for offset in (0, 1, line, line + 1)]
    return between(between(corners[0], corners[1], right), between(corners[2], corners[3], right), down)


def _spreading(length: int) -> Array:
    """The matrix that interpolates the warp's few points along a side."""
    return np.maximum(1 - np.abs(np.linspace(0, _WARP_POINTS - 1, length)[:, None] - np.arange(_WARP_POINTS)), 0)


def _floats(name: str, values: Any) -> Array:
    return finite_array(name, values, np.float64 if np.asarray(values).dtype == np.float64 else np.float32)
