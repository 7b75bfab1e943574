import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity_tests.support import ROOT
from port import r
from port.parity import Pair

ORIGINALS = ROOT / "parity_tests" / "r" / "originals.R"


def splits(y, p, k, rng):
    rows = r.create_data_partition(y, p, seed=rng) + 1
    folds = [fold + 1 for fold in r.create_folds(y, k, seed=rng)]
    return {"rows": rows, "folds": folds, "following": rng.runif(1)}


SPLITS = """function(file, y, levels, p, k) {
  source(file, TRUE)
  set.seed(42)
  splits(if (is.null(levels)) y else factor(y, levels), p, k)
}"""
OUTCOMES = {
    "text": (r.Random(1).sample(["no", "Yes", "maybe"], 200, True).tolist(), None),
    "levels": (["lo", "hi", "hi", "mid"] * 9 + ["rare"], ["mid", "unused", "lo", "rare", "hi"]),
    "numbers": (r.Random(2).runif(203).tolist(), None),
    "zero and one": ([0, 0, 1] * 30, None),
    "few": ([3.0, 1, 2], None),
}


@pytest.mark.parametrize("name", OUTCOMES)
@pytest.mark.parametrize(("p", "k"), [(0.7, 10), (0.5, 3)])
def test_rows_match_caret(any_r, name, p, k):
    y, levels = OUTCOMES[name]
    theirs = any_r(SPLITS, str(ORIGINALS), np.array(y), levels and np.array(levels), p, k)
    np.testing.assert_equal(splits(pd.Categorical(y, levels) if levels else y, p, k, r.Random(42)), theirs)


values = st.sampled_from([st.sampled_from("abcB"), st.integers(0, 6), st.integers(-300, 300).map(lambda n: n / 10)])
outcomes = values.flatmap(lambda value: st.lists(value, min_size=2, max_size=90)).filter(lambda y: len(set(y)) > 1)


@pytest.mark.live_r
@given(outcomes, st.integers(1, 20).map(lambda n: n / 20), st.integers(2, 12), st.integers(0, 999))
def test_generated_outcomes_match_caret(y, p, k, seed):
    Pair("splits", splits, ORIGINALS, seed, rtol=0, atol=0).assert_same(y, p, k)


@pytest.mark.parametrize(("y", "p"), [([1], 0.5), ([1, np.nan, 2], 0.5), (["a", None], 0.5), ([1, 2], 70)])
def test_bad_input_is_refused(y, p):
    with pytest.raises(ValueError):
        r.create_data_partition(y, p, seed=1)


def test_return_train_gives_the_rows_outside_each_fold():
    y = ["a", "b", "b"] * 7
    held_out, training = (r.create_folds(y, 4, return_train=choice, seed=1) for choice in (False, True))
    assert [rows.tolist() for rows in training] == [sorted(set(range(21)) - set(fold)) for fold in held_out]


@pytest.mark.parametrize("ratio", [0.7, 0.5, 0.05, 1, 2])
@pytest.mark.parametrize("name", [*OUTCOMES, "one value", "too few at first"])
def test_sample_split_marks_the_rows_that_catools_does(any_r, name, ratio):
    if name == "too few at first":
        y, ratio = [1, 2, 3] * 20, 4 + 3 * int(ratio)
    else:
        y = OUTCOMES.get(name, [[7] * 9])[0]
    code = "function(y, ratio) { set.seed(42); list(marks = caTools::sample.split(y, ratio), following = runif(1)) }"
    expected, rng = any_r(code, np.array(y), ratio), r.Random(42)
    assert r.sample_split(y, ratio, seed=rng).tolist() == expected["marks"].tolist()
    assert rng.runif(1) == expected["following"]
