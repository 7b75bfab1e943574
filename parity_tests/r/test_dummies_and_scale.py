import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import port
from port import r

DUMMIES = """function(values, levels, first) {
  table <- data.frame(n = seq_along(values), v = if (is.null(levels)) values else factor(values, levels))
  as.list(fastDummies::dummy_cols(table, "v", remove_first_dummy = first, remove_selected_columns = TRUE))
}"""


def assert_same_dummies(oracle, values, levels=None, first=False):
    theirs = oracle(DUMMIES, np.array(values, object), levels and np.array(levels), first)
    frame = pd.DataFrame({"n": range(1, len(values) + 1), "v": pd.Categorical(values, levels) if levels else values})
    ours = r.dummy_cols(frame, "v", remove_first_dummy=first, remove_selected_columns=True)
    assert list(ours.columns) == list(theirs)
    assert_array_equal(ours.to_numpy(float, na_value=np.nan).T, list(theirs.values()))


@pytest.mark.parametrize(
    "case",
    [
        (["red", None, "blue"],),
        (["b", "B", "a10", "a2", "á", None], None, True),
        (["high", "low", None, "mid"], ["low", "mid", "high", "unused"]),
        (
            [
                "<=50K",
                ">50K",
                " x",
                "",
                "a01",
                "a1",
                "1.25",
                "1.5",
                "-1",
                "_a",
                "Ñu",
                "nz",
                "Straße",
                "strasse",
                "Øl",
                "œuf",
            ],
        ),
    ],
)
def test_dummies_match_fastdummies(any_r, case):
    assert_same_dummies(any_r, *case)


LATIN = "abABzsS019 _-.,/()<>&+%'€áÁàâäãåæÆçéÉèêëíñÑóöøØœúüßłčšžőđþı"


@given(
    st.lists(st.text(LATIN, max_size=4) | st.none(), min_size=2, max_size=25).filter(
        lambda v: len(set(v) - {None}) > 1
    ),
    st.booleans(),
)
def test_generated_dummies_match_fastdummies(live_r, values, first):
    assert_same_dummies(live_r, values, first=first)


def test_columns_are_chosen_and_kept_as_in_fastdummies(any_r):
    theirs = any_r("""function() {
      table <- data.frame(s = c("x", "y"), n = c(1e5, 2.5), l = c(TRUE, NA), f = factor(c("b", "a")))
      list(names(fastDummies::dummy_cols(table)), names(fastDummies::dummy_cols(table, c("l", "n"))))
    }""")
    frame = pd.DataFrame({"s": ["x", "y"], "n": [1e5, 2.5], "l": [True, None], "f": pd.Categorical(["b", "a"])}, [7, 7])
    assert [list(r.dummy_cols(frame)), list(r.dummy_cols(frame, ["l", "n"]))] == theirs
    assert list(frame) == ["s", "n", "l", "f"] and list(r.dummy_cols(frame).index) == [7, 7]


def test_a_column_with_a_dummys_name_is_not_lost():
    found = r.dummy_cols(pd.DataFrame({"a": ["x", "y"], "a_x": [5, 6]}))
    assert found[["a_x", "a_x.1"]].to_numpy().tolist() == [[5, 1], [6, 0]]


def test_dummies_refuse_unknown_columns_and_identifiers():
    frame = pd.DataFrame({"id": map(str, range(10_001))})
    for names, message in ((["di"], "no column 'di'"), (None, "10,001 levels")):
        with pytest.raises(ValueError, match=message):
            r.dummy_cols(frame, names)


SCALE = "function(...) { s <- scale(...); list(s, attr(s, 'scaled:center'), attr(s, 'scaled:scale')) }"


@pytest.mark.parametrize("center", [True, False, np.array([1.0, -2, 0])], ids=str)
@pytest.mark.parametrize("spread", [True, False, np.array([2.0, 3, 0.5])], ids=str)
def test_scale_matches_r(any_r, center, spread):
    x = r.Random(1).runif(60).reshape(20, 3) * [1, 1e6, 1e-3] + [0, 0, 1]
    x[3, 1] = np.nan
    values, centres, spreads = any_r(SCALE, x, center, spread)
    assert_allclose(r.scale(x, center, spread), values, rtol=1e-11)
    found = r.scaling(x, center, spread)
    assert_allclose(found.center, 0 if centres is None else centres, rtol=1e-15)
    assert_allclose(found.scale, 1 if spreads is None else spreads, rtol=1e-14)


@given(st.integers(2, 3000), st.integers(0, 99), st.floats(-1e9, 1e9))
def test_generated_columns_scale_to_rs_bits(live_r, rows, seed, mean):
    x = r.Random(seed).rnorm(rows * 2, mean).reshape(rows, 2)
    assert_array_equal(r.scale(x), live_r(SCALE, x, True, True)[0])


def test_scale_keeps_the_shape_of_its_input():
    assert r.scale([2, 4, 6]).tolist() == [-1, 0, 1]
    assert r.scale(pd.Series([2, 4, 6], list("abc"))).to_dict() == {"a": -1, "b": 0, "c": 1}


def test_new_data_take_the_training_values_by_name():
    train, new = pd.DataFrame({"a": [2, 4, 6], "b": [0, 10, 20]}), pd.DataFrame({"b": [30], "a": [3]})
    kept = r.scale(train).attrs
    for scaled in (
        r.scale(new, *r.scaling(train)),
        r.scale(new, center=kept["scaled:center"], scale=kept["scaled:scale"]),
    ):
        assert scaled.to_dict("list") == {"b": [2], "a": [-0.5]}


@pytest.mark.parametrize("rows", [1, 3, 100_003])
def test_a_constant_column_is_nan_with_a_warning(rows):
    with pytest.warns(port.Notice, match="'flat' is constant"):
        assert r.scale(pd.DataFrame({"flat": [0.1] * rows}))["flat"].isna().all()


def test_scale_names_what_it_cannot_use():
    with pytest.raises(ValueError, match="'s' does not hold numbers"):
        r.scale(pd.DataFrame({"s": ["a", "b"]}))
    with pytest.raises(ValueError, match="3 values but x has 2 columns"):
        r.scale(np.eye(2), center=[1, 2, 3])
