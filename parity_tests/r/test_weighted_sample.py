"""`sample` with weights, the way of sampling before R 3.6, and the generator's state, against R."""

import numpy as np
import pytest

from port import r

DRAW = """function(kind, n, size, replace, prob) {
  on.exit(RNGkind(sample.kind = "default"))
  suppressWarnings(set.seed(7, sample.kind = kind))
  c(sample(n, size, replace, if (length(prob)) prob), runif(1))
}"""
STREAM = r.Random(5)
WEIGHTS = {
    "a split": [0.7, 0.3],
    "two tied": [0.5, 0.5],
    "three parts": [0.6, 0.2, 0.2],
    "all tied": [1] * 37,
    "ties and zeros": STREAM.sample(5, 150, replace=True) - 1,
    "200 likely": STREAM.runif(200, 1, 2),
    "201 likely": STREAM.runif(201, 1, 2),
    "many, most unlikely": np.append(STREAM.runif(150), STREAM.runif(500) / 1000),
    "many, tied": STREAM.sample(4, 1000, replace=True) - 1,
    "many, all alike": [1] * 300,
    "many, skewed": STREAM.runif(2000) ** 3,
}


def draws_like_r(live_r, kind, n, size, replace, prob=None):
    expected = live_r(DRAW, kind, float(n), size, replace, np.array(() if prob is None else prob, float))
    rng = r.Random(7, sample_kind=kind)
    np.testing.assert_array_equal([*rng.sample(n, size, replace, prob), *rng.runif(1)], expected)


@pytest.mark.parametrize("kind", ["Rejection", "Rounding"])
@pytest.mark.parametrize("name", WEIGHTS)
def test_weighted_samples_match_r(live_r, name, kind):
    prob = WEIGHTS[name]
    for size, replace in ((300, True), (1, True), (0, True), (1, False), (min(np.count_nonzero(prob), 150), False)):
        draws_like_r(live_r, kind, len(prob), int(size), replace, prob)


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize(
    ("n", "size"), [(1, 1), (10, 10), (150, 105), (10**6, 50), (10**8, 50), (2**31, 20), (10**14, 20)]
)
def test_rounding_matches_r_before_3_6(live_r, n, size, replace):
    draws_like_r(live_r, "Rounding", n, size, replace)


def test_the_state_is_rs_and_carries_the_stream_on(live_r):
    expected = live_r("function() { set.seed(3); runif(700); list(state = as.double(.Random.seed), next3 = rnorm(3)) }")
    rng = r.Random(3)
    rng.runif(700)
    np.testing.assert_array_equal(rng.state, expected["state"])
    np.testing.assert_array_equal(r.Random.from_state(expected["state"]).rnorm(3), expected["next3"])


def test_a_random_made_from_another_shares_its_stream():
    rng = r.Random(1)
    np.testing.assert_array_equal([*r.Random(rng).runif(2), *rng.runif(1)], r.Random(1).runif(3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: r.Random(1).sample(3, 2, prob=[1, 1]), "one weight for each"),
        (lambda: r.Random(1).sample(2, 1, prob=[1, -1]), "negative"),
        (lambda: r.Random(1).sample(2, 1, prob=[1, np.nan]), "missing"),
        (lambda: r.Random(1).sample(3, 2, prob=[1, 0, 0]), "too few"),
        (lambda: r.Random(1, sample_kind="round"), "Rounding"),
        (lambda: r.Random.from_state([10407, 1, 2, 3, 4, 5, 6]), "default generator"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
