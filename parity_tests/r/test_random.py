import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from port import r

STREAM = """function(seed, calls) {
  set.seed(seed)
  lapply(calls, function(call) do.call(call[[1]], call[-1]))
}"""
MIXED = [
    ("runif", 3),
    ("sample", 10),
    ("rnorm", 500),
    ("sample", 1),
    ("runif", 2, 5, 5),
    ("rnorm", 2, 1, 0),
    ("sample", 70_000, 40),
    ("sample", 6, 30, True),
    ("sample", 2**16, 9),
    ("sample", 2**16 + 1, 9),
    ("sample", 10**7, 20),
    ("sample", 10**7 + 1, 20),
    ("sample", 10**12, 5),
    ("sample", 5, 0),
    ("sample", 150, 112.5),
    ("sample", np.array([2.5, 7, 9]), 2),
    ("runif", 5, np.array([0.0, 3]), 3),
    ("runif", 2, -3.5, 8),
]


def assert_same_stream(oracle, seed, calls):
    rng = r.Random(seed)
    for (name, *args), expected in zip(calls, oracle(STREAM, seed, calls), strict=True):
        assert_allclose(getattr(rng, name)(*args), expected, rtol=1e-15 if name == "rnorm" else 0)


@pytest.mark.parametrize("seed", [42, 0, -1, 2**31 - 1, -(2**31) + 1])
def test_mixed_draws_match_r(any_r, seed):
    assert_same_stream(any_r, seed, MIXED)


counts = st.integers(0, 700)
calls = st.one_of(
    st.tuples(st.just("runif"), counts, st.floats(-9, 0), st.floats(0, 9)),
    st.tuples(st.just("rnorm"), counts, st.floats(-9, 9), st.floats(0, 9)),
    st.tuples(st.just("sample"), st.integers(1, 3000)),
    st.tuples(st.just("sample"), st.integers(700, 2**40), counts),
    st.tuples(st.just("sample"), st.integers(1, 2**40), counts, st.just(True)),
)


@given(st.integers(-(2**31) + 1, 2**31 - 1), st.lists(calls, min_size=1, max_size=6))
def test_any_interleaving_matches_r(live_r, seed, calls):
    assert_same_stream(live_r, seed, [*calls, ("runif", 1)])


def test_long_draws_match_r(live_r):
    assert_same_stream(
        live_r, 1, [("sample", 300_000), ("rnorm", 300_000), ("sample", 11_000_000, 50_000), ("runif", 1)]
    )


def test_sample_draws_items_of_any_kind():
    assert r.Random(42).sample(list("abcdefghij")).tolist() == list("aejhbdfigc")  # R draws 1 5 10 8 2 4 6 9 7 3


@pytest.mark.parametrize(
    "call",
    [
        lambda: r.Random(2**31),
        lambda: r.Random("1"),
        lambda: r.Random(1).runif(-1),
        lambda: r.Random(1).runif(1, 2, 1),
        lambda: r.Random(1).rnorm(1, sd=-1),
        lambda: r.Random(1).rnorm(1, np.nan),
        lambda: r.Random(1).sample(3, 4),
        lambda: r.Random(1).sample([], 1, True),
        lambda: r.Random(1).sample(10**12),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(ValueError):
        call()
