"""Columns mean what the user meant: row numbers, quantities, codes, labels, clock times and units."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import port
from parity_tests.support import write
from parity_tests.support.tables import KINDS
from port.columns import numbers, typed
from port.tabular import target, train

pytestmark = pytest.mark.filterwarnings("ignore::port.Notice")
ROWS = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def saved(tmp_path):
    return lambda table, **options: write(tmp_path / "t.csv", table.to_csv(**{"index": False} | options))


def with_noise(columns, y):
    return pd.DataFrame(columns | {"noise": np.random.default_rng(1).normal(size=len(y)).round(3), "y": y})


def linear(table, **options):
    return port.fit(table, "y", kind="linear", **options)


def held_out_r2(table, **options):
    return train(table, "y", kind="linear", **options).scores["r2"]


def row_numbers(form, rng):
    counted = np.arange(1.0, ROWS + 1)
    return {
        "in order": counted,
        "shuffled": rng.permutation(counted),
        "descending": counted[::-1],
        "from 5001": counted + 5000,
        "filtered": np.sort(rng.choice(ROWS * 3 // 2, ROWS, replace=False)),
        "filtered and shuffled": rng.choice(ROWS * 3 // 2, ROWS, replace=False),
        "with gaps": np.where(rng.random(ROWS) < 0.03, np.nan, rng.permutation(counted)),
        "with repeats": rng.permutation(np.append(counted[:-20], counted[:20])),
        "of two tables": np.append(counted[:300], counted[:100]),
    }[form]


FORMS = ["in order", "shuffled", "descending", "from 5001", "filtered", "filtered and shuffled", "with gaps"]


@pytest.mark.parametrize("name", ["X", "", "Unnamed: 0", "...1", "index", "obs"])
@pytest.mark.parametrize("form", [*FORMS, "with repeats", "of two tables"])
def test_row_numbers_are_never_inputs(rng, name, form):
    values = row_numbers(form, rng)
    assert linear(with_noise({name: values}, values > np.nanmedian(values))).encoder.columns == ["noise"]


@pytest.mark.parametrize("name", ["X", "Unnamed: 0"])
def test_a_small_sample_of_a_programs_row_numbers_is_left_out(rng, name):
    values = rng.choice(10 * ROWS, ROWS, replace=False)
    assert linear(with_noise({name: values}, values > 5 * ROWS)).encoder.columns == ["noise"]


def test_a_serial_number_is_left_out_only_where_it_rises_on_every_row(rng):
    values = rng.choice(90_000, ROWS, replace=False)
    table = with_noise({"order_no": np.sort(values), "room_no": values}, rng.random(ROWS))
    assert linear(table).encoder.columns == ["room_no", "noise"]


def test_a_target_sorted_before_saving_scores_as_a_coin_toss(saved):
    table = with_noise({}, np.repeat(["no", "yes"], ROWS // 2)).sample(frac=1, random_state=0)
    assert 0.35 < train(saved(table, index=True), "y", kind="tree").scores["accuracy"] < 0.65


@pytest.mark.parametrize(
    "name",
    [
        "price_index",
        "thyroid",
        "grid",
        "GRID",
        "body_mass_index",
        "index",
        "mach_number",
        "lines_of_code",
        "X",
        "amountpaid",
        "URICACID",
    ],
)
def test_a_quantity_is_never_dropped_for_its_name(rng, name):
    values = rng.choice(90_000, ROWS, replace=False)
    assert held_out_r2(with_noise({name: values}, values / 1e4 + rng.normal(0, 0.1, ROWS))) > 0.95


@pytest.mark.parametrize("name", ["CustomerID", "customerid", "CUSTOMERID", "userid", "Orderid"])
def test_an_identifier_is_left_out_in_any_letter_case(rng, name):
    values = rng.choice(9_000_000, ROWS, replace=False)
    assert name not in linear(with_noise({name: values}, values / 1e6)).encoder.columns


@pytest.mark.parametrize("order", [1, -1])
def test_row_numbers_are_left_out_after_most_rows_were_filtered_away(rng, order):
    numbers = np.sort(rng.choice(6 * ROWS, ROWS, replace=False))[::order]
    assert "index" not in linear(with_noise({"index": numbers}, numbers * 0.5)).encoder.columns


@pytest.mark.parametrize("span", [ROWS // 4, ROWS, 2 * ROWS, 5 * ROWS])
def test_a_table_sorted_by_a_whole_quantity_keeps_it(rng, span):
    values = np.sort(rng.integers(span, size=ROWS))
    assert "weight" in linear(with_noise({"weight": values}, values * 0.5)).encoder.columns


@pytest.mark.parametrize(("name", "first"), [("day", 1), ("t", 0), ("Age (years)", 0), ("año", 1950)])
def test_a_time_that_counts_the_rows_is_kept(name, first):
    values = np.arange(first, first + 70)
    assert name in linear(with_noise({name: values}, values * 0.5)).encoder.columns


CODES = {
    "postcodes": [f"{code:05}" for code in np.random.default_rng(0).choice(20_000, 30, replace=False)],
    "area codes": ["030", "040", "0221", "0711", "06221", "089"],
    "19 digits": [str(9007199254740993000 + code) for code in range(8)],
    "24 digits": [str(10**23 + code) for code in range(8)],
}


@pytest.mark.parametrize("order", ["as drawn", "descending"])
@pytest.mark.parametrize("form", CODES)
def test_codes_stay_codes(rng, saved, form, order):
    codes = rng.integers(len(CODES[form]), size=ROWS)
    table = with_noise({"place": np.array(CODES[form])[codes]}, rng.normal(size=30)[codes] + rng.normal(0, 0.01, ROWS))
    path = saved(table if order == "as drawn" else table.sort_values("place", ascending=False))
    assert sorted(linear(path).encoder.features[0].levels) == sorted(CODES[form])
    assert_allclose(linear(path).predict(table), table.y, atol=0.1)
    assert_allclose(linear(path).predict(pd.read_csv(path)), linear(path).predict(path))  # pandas drops the zeros


def test_a_categorical_and_long_integers_are_categories(rng):
    codes = rng.integers(12, size=ROWS)
    y = rng.normal(size=12)[codes] + rng.normal(0, 0.01, ROWS)
    for values in (pd.Categorical(codes), pd.Categorical(codes / 2), codes + 2**62):
        assert held_out_r2(with_noise({"place": values}, y)) > 0.95
    assert linear(with_noise({}, pd.Categorical(codes))).classes == list(range(12))


@pytest.mark.parametrize("labels", [["AA", "Aa", "aa"], ["250.1", "250.10", "V10"], ["SHH", "Shh", "Tnf"]], ids=str)
def test_common_spellings_of_an_input_stay_apart(rng, saved, labels):
    codes = rng.integers(3, size=ROWS)
    path = saved(with_noise({"gene": np.array(labels)[codes]}, codes + rng.normal(0, 0.01, ROWS)))
    with pytest.warns(port.Notice, match=f"{labels[0]!r}, {labels[1]!r}.*kept apart.*--merge-spellings"):
        model = linear(path)
    assert_allclose(model.predict(pd.DataFrame({"gene": labels, "noise": 0})), [0, 1, 2], atol=0.05)


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("last", [2, 12])
def test_codes_that_differ_in_a_trailing_zero_stay_apart_among_numbers(rng, tmp_path, last, mark):
    labels = [f"1{mark}{item}" for item in sorted({*range(1, last + 1), 10})]
    codes = np.sort(rng.integers(len(labels), size=ROWS))
    table = with_noise({"section": np.array(labels)[codes]}, codes + rng.normal(0, 0.01, ROWS))
    table.to_csv(path := tmp_path / "t.csv", index=False, sep=";", decimal=mark)
    with pytest.warns(port.Notice, match=f"'1{mark}1', '1{mark}10'.*kept apart"):
        model = linear(path)
    assert_allclose(model.predict(path), codes, atol=0.1)
    assert_allclose(model.predict(table.assign(section=table.section.str.replace(",", "."))), codes, atol=0.1)
    assert "numbers" in linear(path, merge_spellings=True).encoder.descriptions()["section"]


@pytest.mark.parametrize(("steps", "padded"), [(10, 0.5), (10, 0.1), (1, 0.5)])
def test_a_quantity_that_is_sometimes_padded_with_zeros_is_a_number(rng, saved, steps, padded):
    values = rng.integers(4 * steps, size=ROWS) / steps
    cells = [f"{value:.2f}" if rng.random() < padded else f"{value:g}" for value in values]
    model = linear(saved(with_noise({"dose": cells}, values + rng.normal(0, 0.01, ROWS))))
    assert_allclose(model.predict(pd.DataFrame({"dose": [1.25], "noise": 0})), 1.25, atol=0.01)


@pytest.mark.parametrize(
    ("stray", "label"), [("gold.", "gold"), ("'Gold',", "gold"), ("gold?", "gold"), (">5K.", ">5K")]
)
def test_a_label_with_a_stray_mark_is_that_label(stray, label):
    cells = [label] * 50 + [stray] + ["silver"] * 49
    model = linear(with_noise({"tier": cells}, cells))
    assert model.classes == model.encoder.features[0].levels == [label, "silver"]
    assert model.predict(pd.DataFrame({"tier": [stray], "noise": 0})).tolist() == [label]


def test_marks_that_have_a_meaning_make_a_label_of_their_own():
    cells = ["A"] * 50 + ["AAA"] * 46 + ["A*", "A+", "AAA-", "A'"]
    assert len(linear(with_noise({"grade": cells}, np.arange(100.0))).encoder.features[0].levels) == 6


@pytest.mark.parametrize("third", ["V10", "250.2"])
def test_common_spellings_of_a_target_need_the_users_word(rng, saved, third):
    codes = rng.integers(3, size=ROWS)
    path = saved(with_noise({"level": codes + 0.5}, np.array(["250.1", "250.10", third])[codes]))
    with pytest.raises(ValueError, match="'250.1', '250.10'.*--keep-spellings.*--merge-spellings"):
        linear(path)
    assert linear(path, merge_spellings=True, task="classification").predict_proba(path).shape == (ROWS, 2)
    model = linear(path, merge_spellings=False)
    assert model.classes == ["250.1", "250.10", third] and port.evaluate(model, path).scores["accuracy"] == 1


@pytest.mark.parametrize(
    "labels",
    [
        ["yes"] * 50 + ["YES"] + ["no"] * 49,
        ["yes", "Yes", "no", "no"] * 25,
        ["M"] * 50 + ["m"] + ["F"] * 49,
        ["North", "north", "South", "SOUTH"] * 25,
        ["0", "0.0", "1", "1.0"] * 25,
    ],
    ids=["stray capitals", "two styles", "stray small letter", "styles of each level", "spellings of numbers"],
)
def test_strays_and_styles_of_typing_merge(labels):
    model = linear(with_noise({"answer": labels}, labels), categorical="answer")
    assert len(model.classes) == len(model.encoder.features[0].levels) == 2


@pytest.mark.parametrize("others", [["EU", "APAC"], ["EU"]], ids=str)
def test_a_class_named_like_a_gap_can_be_kept(rng, saved, tmp_path, others):
    codes = rng.integers(len(others) + 1, size=ROWS)
    labels = np.array(["NA", *others])[codes]
    path = saved(with_noise({"level": np.where(np.arange(ROWS) == 7, "NA", codes + 0.5)}, labels))
    message = f"'NA' counts as a missing value, in {np.sum(codes == 0)} rows.*--not-na 'NA'"
    with pytest.warns(port.Notice, match=message) if others[1:] else pytest.raises(ValueError, match=message):
        linear(path)
    linear(path, not_na="NA").save(tmp_path / "model")
    model = port.load(tmp_path / "model")
    assert model.encoder.descriptions()["level"].endswith("with gaps")
    assert np.mean(model.predict(path) == labels) > 0.99
    assert len(model.target.truth_in(model.open(path))[0]) == ROWS


SPELLINGS = {
    "24-hour clock": lambda minutes: f"{minutes // 60:02}:{minutes % 60:02}",
    "12-hour clock": lambda minutes: pd.Timestamp(minutes, unit="m").strftime("%I:%M:%S %p"),
    "Python's time": lambda minutes: pd.Timestamp(minutes, unit="m").time(),
    "bhp": "{} bhp".format,
    "no space": "{}km/h".format,
    "two words": "{:,} sq ft".format,
    "plural": lambda count: f"{count} day{'' if count == 1 else 's'}",
}


@pytest.mark.parametrize("form", SPELLINGS)
def test_clock_times_and_numbers_with_one_unit_are_numbers(rng, form):
    values = np.append(1, rng.integers(24 * 60, size=ROWS - 1))
    cells = [*map(SPELLINGS[form], values[:-1].tolist()), "NA"]
    model = linear(with_noise({"amount": cells}, values + rng.normal(size=ROWS)))
    assert_allclose(model.predict(pd.DataFrame({"amount": [SPELLINGS[form](1234)], "noise": 0})), 1234, atol=2)


def test_two_units_are_never_taken_for_one(rng):
    weights = [f"{value} {'kg' if value % 3 else 'g'}" for value in rng.integers(1, 90, ROWS)]
    with pytest.warns(port.Notice, match="'weight' mixes the units 'kg', 'g', so it is read as text"):
        assert "levels" in linear(with_noise({"weight": weights}, rng.random(ROWS))).encoder.descriptions()["weight"]
    with pytest.raises(ValueError, match="holds percentages, except '5' on row 399"):
        linear(with_noise({"rate": [f"{value / 10}%" for value in range(ROWS - 1)] + ["5"]}, rng.random(ROWS)))


@pytest.mark.parametrize("cell", ["120", "90 kW", "unknown"])
def test_a_stray_cell_among_numbers_with_a_unit_is_named(rng, cell):
    with pytest.raises(ValueError, match=f"holds numbers in bhp, except '{cell}' on row 399"):
        linear(with_noise({"power": [f"{value} bhp" for value in range(ROWS - 1)] + [cell]}, rng.random(ROWS)))


def test_one_error_lists_every_cell_that_is_no_date(rng):
    days = pd.date_range("2020-01-01", periods=ROWS).strftime("%Y-%m-%d").tolist()
    years = [str(year) for year in range(2001, 2008)]
    with pytest.raises(ValueError, match="holds dates") as caught:
        linear(with_noise({"day": days[:-14] + years * 2}, rng.random(ROWS)))
    assert all(f"'{year}' on row {386 + at}" in str(caught.value) for at, year in enumerate(years))


def test_names_match_as_r_rewrites_them(rng):
    table = pd.DataFrame(rng.normal(size=(30, 5)), columns=["Economy (GDP)", "1st floor", "% done", "if", "y"])
    in_r = table.set_axis(["Economy..GDP.", "X1st.floor", "X..done", "if.", "y"], axis=1)
    assert_allclose(linear(table).predict(in_r), linear(table).predict(table))
    assert_allclose(linear(in_r).predict(table), linear(table).predict(table))
    with pytest.raises(ValueError, match=r"no column 'Price \(\$\)'"):
        linear(table.rename(columns={"if": "Price ($)"})).predict(table.rename(columns={"if": "Price (€)"}))


def test_a_compressed_table_is_read_and_a_workbook_is_named(rng, tmp_path):
    table = with_noise({}, rng.random(30))
    packed = write(tmp_path / "t.csv.gz", gzip.compress(table.to_csv(index=False).encode()))
    assert_allclose(linear(packed).predict(packed), linear(table).predict(table))
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(ValueError, match="Excel workbook.*CSV"):
        linear(tmp_path / "t.xlsx")


@pytest.mark.parametrize("saving", ["saveRDS(cars, path)", "save(cars, file = path)"])
def test_a_data_frame_saved_by_r_serves_as_a_table(live_r, tmp_path, saving):
    code = f"""function(path) {{
      cars <- data.frame(wt = mtcars$wt, cyl = factor(mtcars$cyl), y = mtcars$mpg, row.names = rownames(mtcars))
      {saving}
      unname(fitted(lm(y ~ ., cars)))
    }}"""
    fitted = live_r(code, str(tmp_path / "cars"))
    assert_allclose(linear(tmp_path / "cars", penalty=0).predict(tmp_path / "cars"), fitted, rtol=1e-3)


def test_the_model_says_how_each_column_was_read(tmp_path):
    columns = {
        "": range(40),
        "at": ["08:05", "17:30"] * 20,
        "power": ["60 kW", "250.5 kW", "", "70 kW"] * 10,
        "rate": ["1.5%", "20%"] * 20,
        "day": ["2024-01-31", "2020-02-29"] * 20,
        "zip": ["01234", "90210"] * 20,
        "flat": 1,
        "secret": "x",
    }
    linear(pd.DataFrame(columns | {"y": np.arange(40) / 2}), drop="secret").save(tmp_path / "model")
    assert list(port.load(tmp_path / "model").encoder.descriptions().items()) == [
        ("column 1", "left out: identifiers"),
        ("at", "clock times from 8:05 to 17:30"),
        ("power", "numbers from 60 kW to 250.5 kW, with gaps"),
        ("rate", "percentages from 1.5% to 20%"),
        ("day", "dates from 2020-02-29 to 2024-01-31"),
        ("zip", "2 levels: '01234', '90210'"),
        ("flat", "left out: constant"),
        ("secret", "left out: as asked"),
    ]


def test_training_parses_each_column_once(rng, saved, monkeypatch):
    parsed, parse_numbers = [], numbers.parse_numbers

    def counting(column, *arguments):
        parsed.append(column.name)
        return parse_numbers(column, *arguments)

    for module in (numbers, typed, target):
        monkeypatch.setattr(module, "parse_numbers", counting)
    path = saved(with_noise({"price": [f"${value}" for value in rng.integers(99, size=ROWS)]}, rng.random(ROWS)))
    train(path, "y", kind="linear", refit=True)
    assert sorted(parsed) == ["noise", "price", "y"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e40, 0), (1, 1.7e10)])
def test_an_inputs_unit_is_gone_before_float32(rng, kind, factor, shift):
    area = rng.integers(30, 200, 60).astype(float)

    def matrix(values):
        table = pd.DataFrame({"area": values, "y": area * 2.5})
        encoder = port.fit(table, "y", kind=kind, **({"trees": 2} if kind in ("forest", "boosted") else {})).encoder
        return encoder.matrix([values])

    assert_allclose(matrix(area * factor + shift), matrix(area), atol=1e-6)


def test_one_huge_value_does_not_blur_the_others_for_trees():
    table = pd.DataFrame({"amount": [*np.arange(1, 100) / 2, 1e15], "y": np.arange(100) >= 30})
    assert list(port.fit(table, "y", kind="tree").predict(table)) == list(table.y)
