import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from port import r

CARET = """function(y, levels, p, k, seed) {
  if (is.character(y)) y <- if (is.null(levels)) factor(y) else factor(y, levels)
  set.seed(seed)
  list(caret::createDataPartition(y, p = p)[[1]], unname(caret::createFolds(y, k)), runif(1))
}"""


def assert_same_rows(oracle, y, levels, p, k, seed):
    rows, folds, following = oracle(CARET, np.array(y), levels and np.array(levels), p, k, seed)
    y, rng = pd.Categorical(y, levels) if levels else y, r.Random(seed)
    assert np.array_equal(r.create_data_partition(y, p, seed=rng) + 1, rows)
    assert [(fold + 1).tolist() for fold in r.create_folds(y, k, seed=rng)] == [fold.tolist() for fold in folds]
    assert rng.runif(1) == following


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
    assert_same_rows(any_r, *OUTCOMES[name], p, k, 42)


values = st.sampled_from([st.sampled_from("abcB"), st.integers(0, 6), st.integers(-300, 300).map(lambda n: n / 10)])
outcomes = values.flatmap(lambda value: st.lists(value, min_size=2, max_size=90)).filter(lambda y: len(set(y)) > 1)


@given(outcomes, st.integers(1, 20).map(lambda n: n / 20), st.integers(2, 12), st.integers(0, 999))
def test_generated_outcomes_match_caret(live_r, y, p, k, seed):
    assert_same_rows(live_r, y, None, p, k, seed)


@pytest.mark.parametrize(("y", "p"), [([1], 0.5), ([1, np.nan, 2], 0.5), (["a", None], 0.5), ([1, 2], 70)])
def test_bad_input_is_refused(y, p):
    with pytest.raises(ValueError):
        r.create_data_partition(y, p, seed=1)
