import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model, metrics

import port
from parity_tests.support.tables import KINDS, for_target
from port.r.splits import split_rows
from port.report import plot_tree
from port.tabular import train


@pytest.mark.parametrize("target", ["buys", "band", "spend"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_learns_each_task_and_survives_saving(kind, target, tmp_path):
    model, new = port.fit(for_target(target), target, kind=kind), for_target(target, seed=1)
    if target == "spend":
        assert metrics.r2_score(new.spend, model.predict(new)) > 0.7
    else:
        assert np.mean(model.predict(new) == new[target]) > 0.72
        assert_allclose(model.predict_proba(new).sum(axis=1), 1)
        assert list(model.predict_proba(new)) == sorted(set(new[target]))
    model.save(tmp_path / "first")
    port.fit(for_target(target), target, kind=kind).save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert np.array_equal(port.load(tmp_path / "first").predict(new), model.predict(new))


@pytest.mark.filterwarnings("ignore:'C' was deprecated")
@pytest.mark.parametrize("rows", [300, 6])
@pytest.mark.parametrize("target", ["buys", "band", "spend"])
def test_the_linear_kind_matches_scikit_learn(target, rows):
    table = for_target(target, rows, seed=3)
    model = port.fit(table, target, kind="linear", penalty=0.01, categorical=["age"] if rows == 6 else [])
    x = model.encoder.matrix(model.encoder.read(model.open(table))).astype(float)
    if target == "spend":
        assert_allclose(model.predict(table), linear_model.Ridge(0.01 * rows).fit(x, table.spend).predict(x), rtol=1e-4)
    else:
        peer = linear_model.LogisticRegression(C=1 / (0.02 * rows), tol=1e-10, max_iter=999).fit(x, table[target])
        assert_allclose(model.predict_proba(table), peer.predict_proba(x), atol=1e-3)


def test_the_network_finds_what_a_line_cannot():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(9000, 2)), columns=["a", "b"])
    table["y"] = np.exp(table.a * table.b / 3 + (table.a > 1))
    scores = [
        metrics.r2_score(table.y[6000:], port.fit(table[:6000], "y", kind=kind).predict(table[6000:]))
        for kind in KINDS[:2]
    ]
    assert scores[0] > 0.8 and scores[1] < 0.4


def entropy(p):
    return -p * math.log2(p) - (1 - p) * math.log2(1 - p)


ANIMALS = pd.DataFrame(
    {
        "ears": ["pointed"] * 5 + ["floppy"] * 5,
        "weight": [7.2, 8.4, 7.6, 10.2, 9.2, 8.8, 15, 11, 18, 20],
        "tail": list("ababababab"),
        "cat": [1, 1, 1, 1, 0, 1, 0, 0, 0, 0],
    }
)


def test_the_root_split_and_its_gain_follow_the_notes_formula(tmp_path):
    by_ears = port.fit(ANIMALS.drop(columns="weight"), "cat", kind="tree").rules()
    assert by_ears.test.startswith("ears is") and by_ears.gain == pytest.approx(1 - entropy(4 / 5))

    model = port.fit(ANIMALS, "cat", kind="tree")
    root = model.rules()
    assert (root.test, root.yes.rows, root.yes.test) == ("weight <= 9", 4, None)
    assert root.gain == pytest.approx(entropy(1 / 2) - 6 / 10 * entropy(1 / 6))
    assert "if weight <= 9:  [gain 0.61, 10 rows]\n    predict 1 (100%)  [4 rows]\nelse:" in str(model)
    plot_tree(model, tmp_path / "tree.svg")
    assert "weight &lt;= 9" in (tmp_path / "tree.svg").read_text()

    regression = port.fit(ANIMALS[["ears", "weight"]], "weight", kind="tree").rules()
    assert regression.gain == pytest.approx(
        ANIMALS.weight.var(ddof=0) - ANIMALS.groupby("ears").weight.var(ddof=0).mean()
    )


def test_a_tree_stops_at_its_depth_and_at_its_least_gain():
    def gains(rule, depth=1):
        return [(depth, rule.gain), *gains(rule.yes, depth + 1), *gains(rule.no, depth + 1)] if rule.test else []

    table = for_target("buys")
    free = gains(port.fit(table, "buys", kind="tree", max_depth=6).rules())
    assert max(gains(port.fit(table, "buys", kind="tree", max_depth=2).rules()))[0] == 2 < max(free)[0]
    stopped = gains(port.fit(table, "buys", kind="tree", max_depth=6, min_gain=0.1).rules())
    assert min(gain for _, gain in stopped) >= 0.1 > min(gain for _, gain in free)


def test_rules_give_dates_and_gaps_in_the_tables_terms():
    days = pd.date_range("2024-01-01", periods=20)
    assert (
        port.fit(pd.DataFrame({"d": days, "y": days > "2024-01-10"}), "y", kind="tree").rules().test
        == "d <= 2024-01-10"
    )
    gaps = pd.DataFrame({"n": [1, 2, None] * 5, "y": [0, 0, 1] * 5})
    assert port.fit(gaps, "y", kind="tree").rules().test == "n is missing"


def test_with_all_the_features_a_forest_is_plain_bagging():
    table = for_target("buys").assign(answer=lambda t: t.buys)

    def root_features(**options):
        trees = port.fit(table, "buys", kind="forest", trees=30, **options).predictor.ensemble
        return set(trees.feature[trees.roots].tolist())

    assert len(root_features(features="all")) <= 2 < len(root_features())


@pytest.mark.parametrize("kind", KINDS)
def test_five_positives_in_a_thousand_rows(kind):
    y = np.arange(1000) < 5
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=1000) + 2.5 * y, "y": y})
    plain, weighted = (train(table, "y", kind=kind, class_weight=weight) for weight in (None, {True: 199}))
    assert weighted.guessing["accuracy"] == 0.995
    if kind != "forest":  # whose leaves are pure, whatever the weights
        assert weighted.model.predict_proba(table)[True].mean() > plain.model.predict_proba(table)[True].mean()
    assert weighted.model.predict(table)[:5].sum() >= 3


@pytest.mark.parametrize("positives", [2, 3, 5])
def test_every_part_of_a_split_holds_each_class_that_has_rows_enough(positives):
    y = np.arange(1000) < positives
    parts = split_rows(y, (0.6, 0.2, 0.2), classes=True, seed=1)
    assert [bool(y[part].any()) for part in parts] == [True, True, positives > 2]
    assert np.array_equal(np.sort(np.concatenate(parts)), np.arange(1000))
    assert_allclose([len(part) for part in parts], [600, 200, 200], atol=2)


def test_held_out_rows_leave_no_trace_in_the_model(tmp_path):
    table = for_target("buys")
    held = split_rows(table.buys, (0.8, 0.2), classes=True, seed=1)[1]
    changed = table.copy()
    changed.loc[held, ["age", "region"]] = 999, "west"
    first, second = (train(rows, "buys", refit=False) for rows in (table, changed))
    assert np.array_equal(first.model.predict_proba(table), second.model.predict_proba(table))
    assert first.scores["log_loss"] == pytest.approx(
        metrics.log_loss(table.buys[held], first.model.predict_proba(table.loc[held]))
    )
    assert second.scores["log_loss"] > first.scores["log_loss"]
    assert (first.model.training.rows, train(table, "buys").model.training.rows) == (240, 300)


@pytest.mark.filterwarnings("ignore::port.Notice")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("y", [[0, 1], [1.5, 2.5, 9], ["a", "b", "c", "a"]])
def test_the_smallest_tables_still_fit(kind, y):
    table = pd.DataFrame({"x": np.arange(len(y)) / 2, "y": y})
    model = port.fit(table, "y", kind=kind)
    assert np.isfinite(model.predict_proba(table) if model.classes else model.predict(table)).all(axis=None)


def test_training_needs_at_most_five_design_matrices():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400_000, 30))).assign(y=rng.integers(2, size=400_000))
    tracemalloc.start()
    port.fit(table, "y")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * 400_000 * 30 * 4


@pytest.mark.filterwarnings("ignore::port.Notice")
def test_the_network_follows_a_trend_in_one_column_but_not_a_row_that_is_extreme_in_all():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 8))).add_prefix("x")
    model = port.fit(table.assign(y=table.sum(axis=1) + rng.normal(0, 0.1, 300)), "y")
    trend = pd.DataFrame(0.0, range(3), table.columns).assign(x0=[2, 4, 6])
    assert_allclose(model.predict(trend), [2, 4, 6], rtol=0.2)
    assert 0 < model.predict(pd.DataFrame(6.0, [0], table.columns))[0] < table.sum(axis=1).max()


def test_the_network_learns_single_values_of_a_number_on_a_large_table():
    rng = np.random.default_rng(0)
    amount = rng.integers(200, size=12_000) * 7.5
    table = pd.DataFrame({"amount": amount, "y": np.isin(amount / 7.5, range(3, 200, 17))})
    model = port.fit(table[:8000], "y")
    assert metrics.f1_score(table.y[8000:], model.predict(table[8000:])) > 0.95


def many_classes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1500, 3))).add_prefix("x")
    return table.assign(y=[f"class {number}" for number in rng.integers(200, size=1500)])


@pytest.mark.filterwarnings("ignore::port.Notice")
def test_a_forests_size_does_not_grow_with_its_classes(tmp_path):
    """A tree on 20,000 rows has about 13 times the nodes, so the same bound keeps 100 of them under 100 MB."""
    table = many_classes()
    model = port.fit(table, "y", kind="forest", trees=10)
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 100e6 * (1500 / 20_000) * (10 / 100)
    assert np.mean(port.load(tmp_path / "model").predict(table) == table.y) > 0.9


@pytest.mark.filterwarnings("ignore::port.Notice")
def test_a_forest_is_the_same_however_many_trees_are_grown_at_once(monkeypatch):
    table = many_classes()
    expected = port.fit(table, "y", kind="forest", trees=5).predict_proba(table)
    monkeypatch.setattr("port.trees.fitting._FOREST_BYTES_AT_ONCE", 1)
    assert port.fit(table, "y", kind="forest", trees=5).predict_proba(table).equals(expected)
