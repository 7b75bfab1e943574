"""What must not change any kind's predictions: units, the order of the columns, and the other rows."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score

import port
from parity_tests.support.tables import KINDS, for_target

quick = settings(max_examples=4, derandomize=True, deadline=None)
factors = st.floats(-20, 20).map(lambda power: 10**power)


def houses(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "area": rng.uniform(40, 200, 200).round(1),
            "age": rng.integers(60, size=200) * 1.0,  # whole numbers, so new rows fall on the trees' thresholds
            "district": rng.choice(["old town", "harbour", "hills"], 200),
        }
    )
    noise = rng.normal(0, 20, 200)
    return table.assign(price=300 + 2 * table.area - 2 * table.age + 80 * (table.district == "hills") + noise)


@cache
def prices_in_other_units(kind, column="price", factor=1, shift=0):
    """The predictions for new houses when one column is in other units, converted back to the first units."""
    known, new = (table.assign(**{column: table[column] * factor + shift}) for table in (houses(0), houses(1)))
    prices = port.fit(known, "price", kind=kind).predict(new)
    return (prices - shift) / factor if column == "price" else prices


@pytest.mark.parametrize("kind", KINDS)
@quick
@given(column=st.sampled_from(["price", "area", "age"]), factor=factors, shift=st.floats(0, 1000))
@example(column="price", factor=1e-14, shift=0)
@example(column="age", factor=1e-9, shift=0)
def test_units_change_no_prediction(kind, column, factor, shift):
    expected = prices_in_other_units(kind)
    assert r2_score(houses(1).price, expected) > 0.75
    assert_allclose(prices_in_other_units(kind, column, factor, shift * factor), expected, rtol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("column", "shift"), [("price", 1e13), ("area", 1.7e10)])
def test_a_distant_origin_changes_no_score(kind, column, shift):
    """So large a shift rounds the values themselves, which may tip a tie between two splits."""
    truth = houses(1).price
    expected = r2_score(truth, prices_in_other_units(kind))
    assert r2_score(truth, prices_in_other_units(kind, column, 1, shift)) == pytest.approx(expected, abs=0.005)


def test_rules_keep_the_users_units():
    table = pd.DataFrame({"area": 1.7e10 + np.array([10.5, 20.5, 30.5, 40.5]), "y": 1e13 + np.array([1.5, 1.5, 8, 8])})
    root = port.fit(table, "y", kind="tree", task="regression").rules()
    assert root.test.replace(",", "") == "area <= 17000000025.5"
    assert (float(root.yes.outcome), float(root.no.outcome)) == (1e13 + 1.5, 1e13 + 8)
    assert root.gain == pytest.approx(table.y.var(ddof=0))


@cache
def fitted(kind, target):
    return port.fit(for_target(target, 150), target, kind=kind)


def outputs(model, table):
    return model.predict_proba(table).to_numpy() if model.classes else model.predict(table)


@pytest.mark.filterwarnings("ignore::port.Notice")
@pytest.mark.parametrize("target", ["buys", "band", "spend"])
@pytest.mark.parametrize("kind", KINDS)
@quick
@given(order=st.permutations(range(5)), row=st.integers(0, 3_999))
def test_shuffling_the_columns_or_predicting_one_row_alone_changes_nothing(kind, target, order, row):
    model, new = fitted(kind, target), for_target(target, 4_000, seed=1)
    expected = outputs(model, new)
    assert np.array_equal(outputs(model, new.iloc[:, order]), expected)
    assert_allclose(outputs(model, new.iloc[[row]]), expected[[row]], rtol=1e-12, atol=1e-12)


def test_a_skewed_target_is_learnt_alike_from_any_origin():
    known, new = (table.assign(price=np.exp(table.price / 120)) for table in (houses(0), houses(1)))
    expected = port.fit(known, "price").predict(new)
    for shift in (-500, 1e6):  # the first target is never negative, and so its predictions are not either
        shifted = port.fit(known.assign(price=known.price + shift), "price")
        assert_allclose(np.maximum(shifted.predict(new) - shift, 0), expected, rtol=1e-4)
