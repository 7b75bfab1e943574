"""More examples from the same ones. Pass one of these to `fit(augment=...)`, which draws afresh in every epoch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from port.nn.arguments import finite_array, number
from port.nn.operation import Array

Seed = int | np.random.Generator | None
_PIXELS_AT_ONCE = 2**14  # so that the many passes over them stay in the processor's cache
_WARP_POINTS = 4  # along each side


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
