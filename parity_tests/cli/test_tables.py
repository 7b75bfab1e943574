"""train, predict, evaluate and compare, as a user runs them."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import port
from parity_tests.support import write
from parity_tests.support.tables import KINDS, for_target

REAL = {
    "adult.data": "15",
    "adult.test": "15",
    "house_prices.csv": "SalePrice",
    "marketing_campaign.csv": "Response",
    "KAG_conversion_data.csv": "Approved_Conversion",
    "insurance.csv": "charges",
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", REAL)
def test_every_real_table_trains_and_predicts_with_every_kind(real_tables, nnport, tmp_path, name, kind):
    status, output, _ = nnport(
        "train", real_tables / name, "--target", REAL[name], "--model", kind, "--out", tmp_path / "m", "--json"
    )
    result = json.loads(output)
    cost = "rmse" if result["task"] == "regression" else "log_loss"
    assert (
        status == 0
        and result["scores"][cost] < result["guessing"][cost]
        and not {"Id", "ID", "ad_id"} & set(result["inputs"])
    )
    method = "copies" if name == "marketing_campaign.csv" else "random"  # it has 201 rows again under new IDs
    assert (result["split"]["method"], result["deciding_columns"]) == (method, [])
    assert (result["task"] == "regression") == (REAL[name] in ("SalePrice", "Approved_Conversion", "charges"))
    status, output, _ = nnport("predict", tmp_path / "m", real_tables / name)
    assert status == 0 and output.count("\n") == result["rows"] + 1


def test_adults_test_labels_are_scored_despite_their_full_stops(real_tables, nnport, tmp_path):
    nnport("train", real_tables / "adult.data", "--target", "V15", "--model", "tree", "--out", tmp_path / "m")
    plain = write(tmp_path / "plain.test", (real_tables / "adult.test").read_text().replace("K.", "K"))
    stopped, expected = (
        json.loads(nnport("evaluate", tmp_path / "m", table, "--json")[1])["scores"]
        for table in (real_tables / "adult.test", plain)
    )
    assert stopped == expected and stopped["accuracy"] > 0.8


TABLE = for_target("buys", 120)
DATES = pd.to_datetime(TABLE.since)


def as_csv(table=TABLE, **options):
    return table.to_csv(index=False, **options)


RESAVED = {
    "semicolons and decimal commas": as_csv(sep=";", decimal=","),
    "tabs, a byte order mark and Windows line ends": "\ufeff" + as_csv(sep="\t", lineterminator="\r\n"),
    "everything quoted": as_csv(quoting=csv.QUOTE_ALL),
    "capitals": as_csv().upper(),
    "spaces": as_csv().replace(",", " , "),
    "a title and empty rows": "Customers,,,,\n\n" + as_csv().replace("\n", "\n,,,,\n", 3),
    "other markers": as_csv(na_rep="N/A"),
    "money": as_csv(TABLE.assign(income=TABLE.income.map("${:,.2f}".format, na_action="ignore"))),
    "day first": as_csv(TABLE.assign(since=DATES.dt.strftime("%d/%m/%Y"))),
    "months in words": as_csv(TABLE.assign(since=DATES.dt.strftime("%b %d, %Y"))),
    "units, a total and a note": as_csv().replace("buys\n", "buys\nyears,EUR,-,-,-\n") + "Total,9,,,\nSource: us\n",
    "an index column": TABLE.to_csv(),
    "a separator after each line": as_csv().replace("\n", ",\n"),
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_table_gives_the_same_results_in_every_command(nnport, tmp_path, form):
    def results(train_on, use_on):
        assert nnport("train", train_on, "--target", "buys", "--model", "linear", "--out", tmp_path / "m")[0] == 0
        compared = json.loads(
            nnport("compare", use_on, "--target", "buys", "--candidates", "tree", "--no-curves", "--json")[1]
        )
        evaluated = json.loads(nnport("evaluate", tmp_path / "m", use_on, "--group", "region", "--json")[1])
        gaps = [gap["difference"] for gap in evaluated["groups"]["gaps"]]
        return nnport("predict", tmp_path / "m", use_on)[1].lower(), evaluated["scores"], gaps, compared["test_cost"]

    clean, other = write(tmp_path / "clean.csv", as_csv()), write(tmp_path / "other.csv", RESAVED[form])
    assert results(clean, clean) == results(other, clean) == results(clean, other)


@pytest.fixture
def saved(tmp_path):
    port.fit(TABLE, "buys", kind="linear").save(tmp_path / "model")
    return tmp_path / "model"


def test_predict_writes_a_row_for_each_row_with_its_id(nnport, saved, tmp_path):
    table = TABLE[:5].drop(columns="buys").assign(ref=["007", "=1+1", "-5", "+cmd", 'a "b", c'])
    assert nnport(
        "predict", saved, write(tmp_path / "t.csv", as_csv(table)), "--id", "REF", "--out", tmp_path / "o.csv"
    ) == (0, "", "")
    result = pd.read_csv(tmp_path / "o.csv", dtype={"ref": str})
    assert list(result) == ["ref", "prediction", "probability_no", "probability_yes"]
    assert result.ref.tolist() == ["007", "'=1+1", "-5", "'+cmd", 'a "b", c']
    np.testing.assert_allclose(result.iloc[:, 2:], port.load(saved).predict_proba(table))
    assert [row["prediction"] for row in json.loads(nnport("predict", saved, tmp_path / "t.csv", "--json")[1])] == list(
        result.prediction
    )


def test_a_label_that_is_a_formula_stays_text(nnport, tmp_path):
    data = write(tmp_path / "t.csv", as_csv(TABLE.replace({"yes": "=A1", "no": "@b"})))
    nnport("train", data, "--target", "buys", "--model", "linear", "--out", tmp_path / "m")
    assert set(pd.read_csv(io.StringIO(nnport("predict", tmp_path / "m", data)[1])).prediction) == {"'=A1", "'@b"}


def test_a_file_without_a_header_needs_no_target_column_to_predict(nnport, tmp_path):
    table = TABLE[["age", "buys", "income", "region"]]
    full, bare = (
        write(tmp_path / f"{n}.csv", as_csv(part, header=False))
        for n, part in enumerate((table, table.drop(columns="buys")))
    )
    assert "no header row" in nnport("train", full, "--target", 2, "--model", "linear", "--out", tmp_path / "m")[2]
    assert nnport("predict", tmp_path / "m", bare)[1] == nnport("predict", tmp_path / "m", full)[1] != ""


def test_train_says_what_it_did(nnport, tmp_path):
    y = np.arange(1000) < 5
    data = write(
        tmp_path / "t.csv", as_csv(pd.DataFrame({"x": np.sin(np.arange(1000)) + y, "y": np.where(y, "yes", "no")}))
    )
    output = " ".join(
        nnport("train", data, "--target", "y", "--class-weight", "balanced", "--out", tmp_path / "m")[1].split()
    )
    for words in (
        "classification",
        "'yes' as the positive",
        "200 held-out rows",
        "always saying 'no' is right for 99.5%",
        "all 1,000 rows",
    ):
        assert words in output


def test_evaluate_can_choose_and_keep_a_threshold(nnport, saved, tmp_path):
    data = write(tmp_path / "t.csv", as_csv(for_target("buys", seed=1)))
    status, output, _ = nnport(
        "evaluate", saved, data, "--threshold", "precision=0.99", "--out", tmp_path / "strict", "--group", "age"
    )
    assert status == 0 and "No such check can show that a model is fair" in " ".join(output.split())
    assert port.load(tmp_path / "strict").threshold > 0.5 and port.load(saved).threshold is None


def test_a_model_written_to_standard_output_is_not_mixed_with_the_summary(tmp_path):
    data = write(tmp_path / "t.csv", as_csv())
    command = [sys.executable, "-m", "port", "train", data, "--target", "buys", "--model", "linear", "--out", "-"]
    done = subprocess.run(command, capture_output=True, check=True)
    assert b"held-out rows" in done.stderr and b"held-out rows" not in done.stdout
    assert port.load(write(tmp_path / "m", done.stdout)).classes == ["no", "yes"]


def test_evaluate_reads_doubtful_dates_as_training_did(nnport, tmp_path):
    table = TABLE.assign(since=[f"{row % 12 + 1:02}/{row % 11 + 1:02}/2020" for row in range(120)])
    data = write(tmp_path / "t.csv", as_csv(table))
    nnport("train", data, "--target", "buys", "--model", "linear", "--day-first", "--out", tmp_path / "m")
    assert (
        nnport("evaluate", tmp_path / "m", data)[1] == nnport("evaluate", tmp_path / "m", data, "--day-first")[1] != ""
    )
