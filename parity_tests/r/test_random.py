import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity_tests.support import ROOT
from port import r
from port.parity import Pair

ORIGINALS = ROOT / "parity_tests" / "r" / "originals.R"
PARAMETERS = {"runif": ("n", "min", "max"), "rnorm": ("n", "mean", "sd"), "sample": ("x", "size", "replace")}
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


def draws(calls, rng):
    return [getattr(rng, call["name"])(*call["arguments"].values()) for call in calls]


def by_name(calls):
    """Each call's arguments go by name, since a list of numbers would reach R as one vector."""
    return [
        {"name": name, "arguments": dict(zip(PARAMETERS[name], arguments, strict=False))} for name, *arguments in calls
    ]


def assert_same_stream(seed, calls):
    Pair("draws", draws, ORIGINALS, seed, rtol=0, atol=0).assert_same(by_name(calls))


@pytest.mark.parametrize("seed", [42, 0, -1, 2**31 - 1, -(2**31) + 1])
def test_mixed_draws_match_r(any_r, seed):
    code = "function(file, seed, calls) { source(file, TRUE); set.seed(seed); draws(calls) }"
    theirs = any_r(code, str(ORIGINALS), seed, by_name(MIXED))
    for ours, expected in zip(draws(by_name(MIXED), r.Random(seed)), theirs, strict=True):
        assert ours.tolist() == expected.tolist()


counts = st.integers(0, 700)
calls = st.one_of(
    st.tuples(st.just("runif"), counts, st.floats(-9, 0), st.floats(0, 9)),
    st.tuples(st.just("rnorm"), counts, st.floats(-9, 9), st.floats(0, 9)),
    st.tuples(st.just("sample"), st.integers(1, 3000)),
    st.tuples(st.just("sample"), st.integers(700, 2**40), counts),
    st.tuples(st.just("sample"), st.integers(1, 2**40), counts, st.just(True)),
)


@pytest.mark.live_r
@given(st.integers(-(2**31) + 1, 2**31 - 1), st.lists(calls, min_size=1, max_size=6))
def test_any_interleaving_matches_r(seed, calls):
    assert_same_stream(seed, [*calls, ("runif", 1)])


@pytest.mark.live_r
def test_long_draws_match_r():
    assert_same_stream(1, [("sample", 300_000), ("rnorm", 300_000), ("sample", 11_000_000, 50_000), ("runif", 1)])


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
