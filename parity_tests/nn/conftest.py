import warnings

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def short_runs_are_meant():
    warnings.filterwarnings("ignore", "Training stopped at its limit")


@pytest.fixture
def blobs():
    """200 rows of 4 inputs, and a noisy label."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 4))
    return x, (x[:, 0] - x[:, 1] + rng.normal(size=200) > 0).astype(int)
