"""What a model says of its columns, and what it promises of its predictions."""

import json

import numpy as np
import pandas as pd
import pytest

import port
from parity_tests.support import write
from parity_tests.support.tables import KINDS, for_target
from port.tabular import train

pytestmark = pytest.mark.filterwarnings("ignore::port.Notice")


def known_sum(rows=2000, seed=0):
    """Shuffling a term of variance v adds 2v to the squared error."""
    rng = np.random.default_rng(seed)
    big, small, noise = rng.normal(size=(3, rows))
    shade = rng.choice(["dark", "grey", "light"], rows)
    y = 3 * big + small + 3 * (shade == "dark") + rng.normal(size=rows)
    return pd.DataFrame({"noise": noise, "small": small, "shade": shade, "big": big, "same": 1, "y": y})


RISES = {"big": 19**0.5 - 1, "shade": 5**0.5 - 1, "small": 3**0.5 - 1, "noise": 0}


@pytest.mark.parametrize("source", ["fit", "train", "compare", "evaluate"])
def test_importance_is_the_rise_that_theory_gives(source):
    table = known_sum()
    result = {
        "fit": lambda: port.fit(table, "y", kind="linear"),
        "train": lambda: train(table, "y", kind="linear").model,
        "compare": lambda: port.compare(table, "y", candidates="linear", curves=False).model,
        "evaluate": lambda: port.evaluate(port.fit(table, "y", kind="linear"), known_sum(seed=1)),
    }[source]()
    assert [entry.column for entry in result.importance] == list(RISES)
    assert [entry.cost_increase for entry in result.importance] == pytest.approx(list(RISES.values()), 0.15, 0.02)


def test_what_a_forest_only_memorised_has_no_importance_on_held_out_rows():
    table = known_sum(600).assign(y=lambda table: np.random.default_rng(5).random(600) < 0.5)
    trained, fitted = train(table, "y", kind="forest", trees=30).model, port.fit(table, "y", kind="forest", trees=30)
    assert trained.importance[0].cost_increase < 0.1 < fitted.importance[0].cost_increase
    assert "held-out rows" in str(trained) and "training rows" in str(fitted)


def test_a_wide_table_gets_the_importance_of_its_likeliest_columns():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1500, 250))).add_prefix("x")
    model = train(table.assign(y=table.x249 * 3 + rng.normal(size=1500)), "y", kind="linear").model
    assert len(model.importance) == 100 and model.importance[0].column == "x249" and "and 150 more" in str(model)


def test_train_and_the_saved_model_list_every_column(nnport, tmp_path):
    data = write(tmp_path / "t.csv", known_sum(300).to_csv(index=False))
    options = ("--out", tmp_path / "m", "--plot", tmp_path / "a.svg", "--html", tmp_path / "a.html")
    output = nnport("train", data, "--target", "y", "--model", "linear", *options)[1]
    for text in (output, str(port.load(tmp_path / "m"))):
        lines = {line.split()[0]: line for line in text.splitlines() if line.startswith("  ")}
        assert [name for name in lines if name in (*RISES, "same")] == [*RISES, "same"]
        assert "number" in lines["big"] and "3 levels" in lines["shade"] and "constant" in lines["same"]
    assert "95% interval" in output and "split at random" in output
    assert "shade" in (tmp_path / "a.svg").read_text() and "<img" in (tmp_path / "a.html").read_text()


GIVEAWAYS = {
    "another name": lambda y, rng: np.where(y, "fraud", "paid"),
    "several names": lambda y, rng: np.where(y, rng.choice(list("abc"), len(y)), rng.choice(list("xyz"), len(y))),
    "a gap": lambda y, rng: np.where(y, rng.random(len(y)), np.nan),
    "an amount": lambda y, rng: y * rng.uniform(1, 99, len(y)),
    "a score": lambda y, rng: y + rng.random(len(y)),
}


@pytest.mark.parametrize("form", GIVEAWAYS)
def test_a_column_that_decides_the_target_alone_is_named(nnport, tmp_path, form):
    table = for_target("buys")
    table["closed"] = GIVEAWAYS[form]((table.buys == "yes").to_numpy(), np.random.default_rng(0))
    data = write(tmp_path / "t.csv", table.to_csv(index=False))
    for command in (("train", "--model", "tree"), ("compare", "--candidates", "tree", "--no-curves")):
        output = nnport(command[0], data, "--target", "buys", "--out", tmp_path / "m", *command[1:])[1]
        assert "The column 'closed' alone decides 'buys'" in output.partition("\n\n")[0]


def test_a_number_can_be_given_away_but_a_strong_input_is_not_blamed():
    table = known_sum(600)
    assert port.fit(table, "y", kind="linear").training.deciding == []
    assert port.fit(table.assign(taxed=table.y * 1.2), "y", kind="linear").training.deciding == ["taxed"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_target_that_was_never_negative_is_never_predicted_so_except_by_a_line(kind, tmp_path):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 10, (2, 400))
    table = pd.DataFrame({"a": a, "b": b, "y": np.maximum(a + b - 6 + rng.normal(size=400), 0)})
    port.fit(table, "y", kind=kind).save(tmp_path / "m")
    far = pd.DataFrame(rng.uniform(-40, 5, (300, 2)), columns=["a", "b"])
    assert (port.load(tmp_path / "m").predict(far).min() < 0) == (kind == "linear")
    assert port.fit(table.assign(y=table.y - 5), "y", kind=kind).predict(far).min() < 0


@pytest.mark.parametrize("rows", [100, 12_000])
def test_predictions_keep_all_their_digits(nnport, tmp_path, rows):
    table = known_sum(rows).assign(y=lambda table: table.y * 1e-15)
    model, data = port.fit(table, "y", kind="linear"), write(tmp_path / "t.csv", table.to_csv(index=False))
    model.save(tmp_path / "m")
    expected = model.predict(data).tolist()
    assert [row["prediction"] for row in json.loads(nnport("predict", tmp_path / "m", data, "--json")[1])] == expected
    assert list(map(float, nnport("predict", tmp_path / "m", data)[1].split()[1:])) == expected


def test_a_random_stream_serves_as_a_seed():
    table, stream = for_target("spend", 100), port.r.Random(1)
    first, second, again = (
        port.fit(table, "spend", kind="forest", trees=5, seed=seed).predict(table)
        for seed in (stream, stream, port.r.Random(1))
    )
    assert np.array_equal(first, again) and not np.array_equal(first, second)
    assert train(table, "spend", kind="linear", seed=stream).held_out == 20
    assert port.compare(table, "spend", candidates="linear", curves=False, seed=stream).winner == "linear"
