import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from port import nn
from port.nn.examples import resample

RNG = np.random.default_rng(0)
IMAGES = RNG.random((30, 9, 11, 2))


def spots(**changes):
    """Where a soft spot, 8 pixels right of the centre, ends up in 300 draws: as complex numbers."""
    y, x = np.mgrid[-20:21, -20:21]
    moved = nn.ImageAugmentation(**changes)(np.tile(np.exp(-((x - 8) ** 2 + y**2) / 4), (300, 1, 1)), seed=1)
    return (moved * (x + 1j * y)).sum(axis=(1, 2)) / moved.sum(axis=(1, 2))


def test_interpolation_matches_scipy():
    rows, columns = RNG.uniform(-3, 13, (2, 30, 9, 11))
    expected = ndimage.map_coordinates(
        IMAGES[4, ..., 1], [rows[4], columns[4]], order=1, mode="grid-constant", cval=0.3
    )
    assert_allclose(resample(IMAGES, rows, columns, 0.3)[4, ..., 1], expected, atol=1e-14)


def test_each_change_spans_its_range_and_no_more():
    turned, zoomed, shifted, warped = spots(rotate=30), spots(zoom=0.25), spots(shift=0.1) - 8, spots(warp=0.05) - 8
    assert_allclose(np.abs(turned), 8, atol=0.02)
    for found, expected in (
        (np.angle(turned, deg=True), 30),
        (zoomed.real - 8, 2),
        (shifted.real, 4.1),
        (shifted.imag, 4.1),
    ):
        assert_allclose([found.min(), found.max()], [-expected, expected], rtol=0.05)
    assert 1 < np.abs(warped.real).max() < 2.1 and 1 < np.abs(warped.imag).max() < 2.1


def test_mirroring_flips_about_half():
    assert_array_equal(nn.ImageAugmentation()(IMAGES), IMAGES)
    result = nn.ImageAugmentation(mirror=True)(IMAGES, seed=1)
    flipped, kept = ((result == images).all(axis=(1, 2, 3)) for images in (IMAGES[:, :, ::-1], IMAGES))
    assert (flipped ^ kept).all() and 7 < flipped.sum() < 23


@pytest.mark.parametrize("noise", [None, np.sin(np.arange(77))])
@pytest.mark.parametrize("shape", [(5, 300), (5, 300, 2)])
def test_noise_has_the_chosen_ratio_in_each_clip(noise, shape):
    clips = (RNG.normal(size=shape).T * np.arange(1, 6)).T
    added = nn.AudioNoise(12, noise)(clips, seed=1) - clips
    assert_allclose([10 * np.log10(np.mean(c**2) / np.mean(a**2)) for c, a in zip(clips, added, strict=True)], 12)


def test_training_draws_afresh_each_epoch_and_alike_for_a_seed():
    def losses(seed):
        model = nn.Sequential([nn.Flatten(), nn.Dense(1)], seed=seed)
        model.compile(nn.SGD(0), "mse")
        return model.fit(
            IMAGES, np.zeros(30), epochs=3, shuffle=False, augment=nn.ImageAugmentation(rotate=20)
        ).history["loss"]

    assert len(set(losses(1))) == 3 and losses(1) == losses(1)
