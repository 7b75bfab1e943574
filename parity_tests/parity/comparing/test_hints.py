"""A hint is given when undoing the slip explains the numbers, and not otherwise."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity_tests.support import python
from port.parity.comparing.hints import find_hint

Z = np.random.default_rng(0).normal(size=(3, 5))
A = 1 / (1 + np.exp(-Z))
X = np.array([3.5, 1, 4, 1.5, 9, 2.25, 6])
GAPPY = np.array([1.5, np.nan, 4])

SLIPS = {
    "transposed": (Z, Z.T),
    "order='F'": (Z.ravel("F"), Z.ravel()),
    "filled by column": (Z, Z.ravel().reshape(3, 5, order="F")),
    "wrong sign": (Z, -Z),
    "too large by a constant factor of m (5)": (Z / 5, Z),
    "too small by a constant factor of 2.5": (Z, Z / 2.5),
    "uses tanh": (A, np.tanh(Z)),
    "sigmoid's derivative, a1 * (1 - a1)": (Z * (1 - A**2), Z * A * (1 - A)),
    "float32": (Z, Z.astype(np.float32)),
    "n - 1": ((X - X.mean()) / X.std(ddof=1), (X - X.mean()) / X.std()),
    "from 1": (X.argsort() + 1, X.argsort()),
    "shape is (1, 7)": (X[None, :], X),
    "wrong sign inside a sigmoid": (1 / (1 + np.exp(-X)), 1 / (1 + np.exp(X))),
    "yours keeps them": (GAPPY[[0, 2]], GAPPY),
    "counts the missing": (2, 3),
    "capitals first": (["a", "B", "c"], ["B", "a", "c"]),
}
AT_HAND = {"x": X, "z": Z, "m": 5, "cache": {"a1": A}, "gappy": GAPPY}


@pytest.mark.parametrize("hint", SLIPS)
def test_a_known_slip_is_named(hint):
    assert hint in find_hint(*SLIPS[hint], AT_HAND)


@pytest.mark.parametrize("hint", [hint for hint, (_, yours) in SLIPS.items() if np.size(yours) > 3])
def test_a_slip_that_does_not_explain_every_cell_is_not_named(hint):
    expected, yours = SLIPS[hint]
    yours = yours.astype(float)
    yours.flat[-1] += 0.01
    assert find_hint(expected, yours, AT_HAND) is None


def test_a_count_that_is_one_short_is_not_called_a_position():
    assert find_hint(7, 6, {"x": X}, "n <- sum(x >= 1)\nn = (x > 1).sum()") is None


@given(st.integers(0, 10**6), st.sampled_from([(), (2,), (4,), (3, 3)]))
def test_unrelated_numbers_get_no_hint(seed, shape):
    expected, yours = np.random.default_rng(seed).normal(size=(2, *shape))
    assert find_hint(expected, yours, AT_HAND) is None


def test_a_difference_in_names_gets_no_hint_about_numbers():
    assert find_hint(pd.Series({"lo": 1.5, "hi": 4}), pd.Series({"hi": 1.5, "lo": 4}), AT_HAND) is None


def test_the_key_that_the_hint_on_sorting_names_works_after_importing_port():
    key = find_hint(["a", "B", "c"], ["B", "a", "c"]).rpartition("key=")[2].rstrip(".")
    assert python("-c", f"import port; print(*sorted('Bac', key={key}))").stdout.split() == ["a", "B", "c"]
