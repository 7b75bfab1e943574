import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import port
from parity_tests.support import write
from parity_tests.support.tables import KINDS, for_target


def linear(table, target="y", **options):
    return port.fit(table, target, kind="linear", **options)


@pytest.fixture(scope="module", params=KINDS)
def model(request):
    return port.fit(for_target("buys"), "buys", kind=request.param)


def test_one_row_predicts_as_it_does_in_the_table(model):
    table = for_target("buys", seed=1)
    row = table[table.region == "south"].iloc[[3], ::-1].drop(columns="buys").assign(extra="ignored")
    assert_allclose(model.predict_proba(row), model.predict_proba(table).loc[row.index], rtol=1e-12)
    assert model.predict(table.iloc[:0]).shape == (0,)


def test_an_unseen_level_gives_a_finite_prediction_and_one_notice(model):
    with pytest.warns(port.Notice, match="'region' has 'west' in 2 rows") as caught:
        probabilities = model.predict_proba(for_target("buys", 3).assign(region=["west", "north", "West "]))
    assert len(caught) == 1 and np.isfinite(probabilities).all(axis=None)


def test_a_missing_or_doubled_column_is_named(model):
    table = for_target("buys", 3)
    with pytest.raises(ValueError, match="no column 'age'"):
        model.predict(table.drop(columns="age"))
    with pytest.raises(ValueError, match="'age' appears twice.*columns 1 and 2"):
        model.predict(table[["age", *table.columns]])
    assert len(model.predict(table[["buys", *table.columns]])) == 3


def test_the_matrix_is_learnt_from_the_training_rows_alone():
    train = pd.DataFrame({"n": [2, 4, 6, None], "c": ["a", "b", "b", "b"], "y": [0, 1, 0, 1]})
    model = linear(train)
    new = model.encoder.matrix(model.encoder.read(model.open(pd.DataFrame({"n": [None, 7], "c": ["A", "b"]}))))
    assert model.encoder.headings == ["n", "n is missing", "c is 'a'", "c is 'b'"]
    assert_allclose(new, [[0, 0.75, 0.75, -0.75], [1.5, -0.25, -0.25, 0.25]])


def test_polynomial_features_match_scikit_learns():
    table = for_target("spend").dropna()[["age", "income", "spend"]]
    model = linear(table, "spend", degree=3)
    scaled = StandardScaler().fit_transform(table[["age", "income"]])
    expected = StandardScaler().fit_transform(PolynomialFeatures(3, include_bias=False).fit_transform(scaled))
    matrix = model.encoder.matrix(model.encoder.read(model.open(table)))
    assert_allclose(matrix * np.sqrt(len(table) / (len(table) - 1)), expected, atol=1e-4)


def test_useless_columns_and_unlabelled_rows_are_left_out_with_a_notice():
    table = for_target("buys", 100)
    rng = np.random.default_rng(0)
    extra = {
        "Id": rng.permutation(100),
        "CustomerID": rng.permutation(100) * 7,
        "patient": range(1, 101),
        "flat": 3,
        "void": None,
    }
    table = table.assign(
        **extra, note=[f"call {n}" for n in range(100)], amount_paid=rng.permutation(100) * 7, year=range(1900, 2000)
    )
    table.loc[5, "buys"] = " "
    with pytest.warns(port.Notice) as caught:
        model = linear(table.assign(shop_id=rng.integers(3, size=100)), "buys")
    assert [str(notice.message) for notice in caught] == [
        "Left out 1 row with no 'buys', the first on row 5.",
        "Left out 'Id', 'CustomerID', 'patient' (identifiers); 'flat' (constant); 'void' (empty); "
        "'note' (identifiers or free text).",
    ]
    assert {"amount_paid", "year", "since", "shop_id is '2'"} <= set(model.encoder.headings)


def test_the_users_word_overrides_what_is_inferred():
    table = for_target("buys", 60).assign(id=range(60))
    headings = linear(table, "buys", drop="SINCE", categorical=["age"], numeric=["id"]).encoder.headings
    assert "id" in headings and "since" not in headings and headings[0].startswith("age is")


def test_many_levels_share_a_dummy():
    table = pd.DataFrame({"town": [f"t{n % 150}" for n in range(600)], "y": np.arange(600) % 2})
    headings = linear(table).encoder.headings
    assert len(headings) == 101 and headings[-1] == "town is a rare level"


def test_stray_text_in_a_file_names_its_line(tmp_path):
    table = for_target("buys").astype({"income": object})
    table.loc[255, "income"] = "12k"
    path = write(tmp_path / "t.csv", table.to_csv(index=False))
    with pytest.raises(ValueError, match="'income' holds numbers, except '12k' on line 257.*--na"):
        linear(path, "buys")
    assert len(linear(path, "buys", na="12k").predict(path)) == 300


@pytest.mark.parametrize(
    ("labels", "task", "positive"),
    [
        ([0, 1, 1], "classification", 1),
        ([True, True, False], "classification", True),
        (["Yes", "Yes", "No"], "classification", "Yes"),
        (["bad", "good", "good"], "classification", "bad"),
        ([0.5, 2.5, 2.5], "classification", 0.5),
        ([10, 2, 3], "classification", None),
        ([1.5, 2, 3], "regression", None),
        (list(range(12)), "regression", None),
    ],
)
def test_the_task_and_the_positive_class_are_what_a_person_would_mean(labels, task, positive):
    table = pd.DataFrame({"y": labels * 8}).assign(x=lambda t: pd.factorize(t.y)[0] * 1.5)
    model = port.fit(table, "y", kind="tree")
    assert model.target.task == task
    assert (None if model.target.positive is None else model.classes[model.target.positive]) == positive
    if model.classes:
        assert [(label, type(label)) for label in model.predict(table).tolist()] == [
            (label, type(label)) for label in labels * 8
        ]


def test_the_task_and_the_positive_class_can_be_told():
    table = pd.DataFrame({"x": np.arange(30) / 2, "y": [0, 1, 1] * 10})
    assert "'0' as the positive" in str(linear(table, positive="0")) and not linear(table, task="regression").classes


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"y": 1}, {}, "only one value"),
        ({"y": None}, {}, "no values"),
        ({"y": [f"name {n}" for n in range(30)]}, {}, "30 classes"),
        ({"x": "same"}, {}, "no column to learn from.*constant"),
        ({}, {"positive": 7}, "the classes are '0', '1'"),
        ({}, {"max_depth": 2}, "no option 'max_depth'"),
        ({}, {"drop": "z"}, "no column 'z'"),
        ({}, {"degree": 99}, "limit"),
        ({f"x{n}": np.arange(30) * 0.5 * n for n in range(1, 70)}, {"degree": 2}, "2,485 polynomial terms"),
    ],
)
def test_what_cannot_be_learnt_is_refused(change, options, message):
    with warnings.catch_warnings(action="ignore"), pytest.raises(ValueError, match=message):
        linear(pd.DataFrame({"x": np.arange(30) / 2, "y": [0, 1] * 15} | change), **options)


def test_names_match_with_other_marks_between_their_words():
    table = pd.DataFrame({"Year_Birth": np.arange(20) / 2, "y": ["0", "1", "-", "1"] * 5})
    with pytest.warns(port.Notice, match="Left out 5 rows"):
        model = linear(table)
    assert list(model.predict(table.rename(columns={"Year_Birth": "year.birth"}))) == list(model.predict(table))


@pytest.mark.parametrize("sep", ",;")
def test_a_decimal_comma_is_remembered_for_a_row_in_doubt(tmp_path, sep):
    rows = "".join(f'"{n},5"{sep}{n * 1000 + 500}\n' for n in range(30))
    model = linear(write(tmp_path / "t.csv", f"w{sep}y\n{rows}"))
    assert_allclose(model.predict(write(tmp_path / "u.csv", f'w{sep}k\n"1,234"{sep}2\n')), 1234, rtol=0.01)


def test_money_with_points_for_thousands_is_read_or_asked_about(tmp_path):
    rows = [f"{n}.200 €;{n * 1000 + 200}" for n in range(1, 30)] + ["850 €;850"]
    with pytest.raises(ValueError, match="decimals or thousands"):
        linear(write(tmp_path / "t.csv", "\n".join(["a;y", *rows])))
    model = linear(write(tmp_path / "t.csv", "\n".join(["a;y", *rows, "51,5 €;51,5"])))
    assert_allclose(model.predict(pd.DataFrame({"a": [5200]})), 5200, rtol=0.01)


def test_one_column_does_not_stand_in_for_two():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=["lag-1", "lag1", "y"])
    with pytest.raises(ValueError, match="no column 'lag-1'"):
        linear(table).predict(table[["lag1"]])


@pytest.mark.parametrize(
    ("name", "values"), [("X", range(1, 61)), ("claim", range(1001, 1061)), ("TeamID", range(600, 0, -10))]
)
def test_row_numbers_cannot_leak_a_sorted_target(name, values):
    with pytest.warns(port.Notice, match=f"'{name}' .identifiers"):
        linear(for_target("buys", 60).sort_values("buys").assign(**{name: values}), "buys")


def test_rare_text_durations_and_periods_are_inputs():
    table = pd.DataFrame(
        {"flag": [None, "A", None, "B"] * 2500, "wait": pd.to_timedelta([1, 2] * 5000, "D"), "y": [0, 1] * 5000}
    )
    headings = linear(table.assign(month=pd.period_range("1900-01", periods=10_000, freq="D"))).encoder.headings
    assert headings == ["flag is 'A'", "flag is 'B'", "flag is missing", "wait", "month"]


@pytest.mark.filterwarnings("ignore:.*training had no gaps")
def test_rows_that_only_look_like_margins_or_data_keep_their_place(tmp_path):
    table = pd.DataFrame(
        {"quality": ["Good", "Average"] * 10, "400": np.arange(20) / 2, "410": np.arange(20) % 3, "y": [0, 1] * 10}
    )
    rows = "410,400,quality\n-,-,Good\n" + "1,2,Good\n" * 4 + "1,2,Average\n"
    assert len(linear(table).predict(write(tmp_path / "t.csv", rows))) == 6
    assert len(linear(table.drop(columns="quality")).predict(write(tmp_path / "t.csv", "410,400\n1,2\n"))) == 1
