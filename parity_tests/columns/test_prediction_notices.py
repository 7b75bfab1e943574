"""Prediction notices what training never saw: gaps, far values, and another spelling of a unit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import port
from parity_tests.fixtures.make import FOLDER
from parity_tests.support.tables import KINDS

AREA = np.random.default_rng(0).uniform(30, 200, 201).round(1)
TOWN = np.random.default_rng(1).choice(["Ash", "Elm", "Oak"], 201, p=[0.2, 0.6, 0.2])
HOUSES = pd.DataFrame({"area": AREA, "town": TOWN, "y": AREA * 2000 + np.where(TOWN == "Elm", 9e4, 0)})


def linear(spelling):
    """A model of y = 4 * amount, for amounts from 1 to 25 that are written in this way."""
    amounts = np.arange(10, 251) / 10
    return port.fit(pd.DataFrame({"amount": map(spelling.format, amounts), "y": 4 * amounts}), "y", kind="linear")


def amounts(*cells):
    return pd.DataFrame({"amount": cells})


@pytest.mark.parametrize("kind", KINDS)
def test_a_gap_that_training_never_had_gets_the_typical_value(kind):
    model = port.fit(HOUSES, "y", kind=kind)
    with pytest.warns(port.Notice) as caught:
        with_gaps = model.predict(pd.DataFrame({"area": [None, 50, None], "town": ["Oak", None, "Ash"]}))
    median = np.median(AREA)
    assert_allclose(
        with_gaps, model.predict(pd.DataFrame({"area": [median, 50, median], "town": ["Oak", "Elm", "Ash"]}))
    )
    assert [str(notice.message) for notice in caught] == [
        "Column 'area' has a missing value in 2 rows, the first on row 0, though training had no gaps there. "
        f"Such a row gets the typical value, {median:g}.",
        "Column 'town' has a missing value in 1 row, the first on row 1, though training had no gaps there. "
        "Such a row gets the typical value, 'Elm'.",
    ]


@pytest.mark.parametrize("kind", ["linear", "tree"])
def test_a_learnt_gap_keeps_its_meaning_and_gets_no_notice(kind):
    table = HOUSES.assign(area=HOUSES.area.where(TOWN != "Oak"), y=np.where(TOWN == "Oak", "gap", "full"))
    model = port.fit(table, "y", kind=kind, drop="town")
    assert list(model.predict(pd.DataFrame({"area": [None, np.median(AREA)]}))) == ["gap", "full"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_version_1_model_fills_a_new_gap_too(kind):
    model = port.load(FOLDER / "version_1" / f"{kind}_spend.nnport")
    rows = pd.read_csv(FOLDER / "version_1" / "rows.csv")
    with pytest.warns(port.Notice, match="'age' has a missing value in 12 rows"):
        with_gaps = model.predict(rows.assign(age=None))
    assert_array_equal(with_gaps, model.predict(rows.assign(age=model.encoder.features[0].fill)))


def test_a_version_1_model_takes_percentages_beside_fractions_as_it_did():
    model = port.load(FOLDER / "version_1" / "linear_spend.nnport")
    rows = pd.read_csv(FOLDER / "version_1" / "rows.csv")[:2]
    assert_array_equal(model.predict(rows.assign(age=["4700%", "49"])), model.predict(rows.assign(age=[47, 49])))


def test_far_values_get_one_notice_with_the_column_and_the_count():
    model = port.fit(HOUSES, "y", kind="linear")
    model.predict(pd.DataFrame({"area": [20, 230], "town": "Elm"}))  # a little outside is to be expected
    with pytest.warns(port.Notice, match="'area' is far outside its training range.* in 3 rows: '5000' on row 1"):
        model.predict(pd.DataFrame({"area": [100, 5000, -400, 5000], "town": "Elm"}))


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        ("{}%", 5, "has '5' on row 0, but in training it held percentages, written like '5%'"),
        ("{}", "5%", "has '5%' on row 0, but in training it held numbers, written like '5'"),
        ("{} kg", "5 lb", "has '5 lb' on row 0, but in training it held numbers in kg"),
        ("{}", "5k", "has '5k' on row 0, but in training it held numbers"),
        ("${}", "5%", r"in training it held numbers in \$"),
    ],
)
def test_another_unit_is_refused(trained, given, message):
    with pytest.raises(ValueError, match=message):
        linear(trained).predict(amounts(given))


def test_a_unit_that_is_left_off_gets_a_notice():
    with pytest.warns(port.Notice, match="It is taken as '5 kg'"):
        assert_allclose(linear("{} kg").predict(amounts(5)), 20, atol=0.01)


def test_one_currency_is_never_taken_for_another():
    model = linear("${}")
    assert_allclose(model.predict(amounts("5 USD", "$5", "5")), 20, atol=0.01)
    with pytest.raises(ValueError, match="'5 €' on row 0, but in training it held numbers in [$]"):
        model.predict(amounts("5 €"))
    with pytest.raises(ValueError, match="mixes the currencies '[$]', '€'"):
        model.predict(amounts("$5", "$6", "5 €"))


@pytest.mark.parametrize(
    ("trained", "given"), [("{}%", "5 %"), ("{} years", "5 Year"), ("{} kg", "5KG"), ("${}", 5), ("{}", "$5")]
)
def test_the_same_unit_in_another_style_passes_in_silence(trained, given):
    assert_allclose(linear(trained).predict(amounts(given, 0)), [20, 0], atol=0.01)


def test_a_target_in_another_unit_is_not_scored():
    table = pd.DataFrame({"area": AREA, "y": AREA / 10})
    model = port.fit(table.assign(y=table.y.map("{:.2f}%".format)), "y", kind="linear")
    with pytest.raises(ValueError, match="'y' has .* in training it held percentages"):
        port.evaluate(model, table)
