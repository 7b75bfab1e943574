import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import port
from parity_tests.support.tables import for_target
from port.evaluation import Candidate, diagnose, with_threshold
from port.evaluation.trials import LearningCurve, borne_out

QUICK = ["linear", "network", "tree"]


def costs(comparison):
    return [(entry.name, entry.validation_cost) for entry in comparison.standings]


@pytest.mark.parametrize("target", ["buys", "band", "spend"])
def test_the_lowest_validation_cost_wins_and_is_tested(target):
    table = for_target(target)
    result = port.compare(table, target, seed=1)
    assert len(result.standings) == 8 and costs(result) == sorted(costs(result), key=lambda pair: pair[1])
    assert (result.model.training.rows, result.validation.rows, result.test.rows) == pytest.approx((180, 60, 60), abs=2)
    test = table.iloc[result.test_rows]
    if target == "spend":
        expected = metrics.root_mean_squared_error(test.spend, result.model.predict(test))
    else:
        expected = metrics.log_loss(test[target], result.model.predict_proba(test))
    assert result.to_dict()["test_cost"] == pytest.approx(expected)
    by_rows, by_penalty = result.curves
    assert (
        by_rows.validation_cost[-1] == pytest.approx(costs(result)[0][1])
        and by_rows.validation_cost[0] > costs(result)[0][1]
    )
    assert by_penalty.training_cost[0] < by_penalty.training_cost[-1]


@pytest.mark.parametrize("folds", [None, 3])
def test_changing_the_test_rows_changes_nothing_about_the_choice(folds):
    table, options = for_target("buys"), {"candidates": QUICK, "threshold": "f1", "folds": folds}
    first = port.compare(table, "buys", **options)
    changed = table.copy()
    changed.loc[first.test_rows, ["age", "income", "region"]] = 1, 1e6, "west"
    second = port.compare(changed, "buys", **options)
    assert (costs(first), first.curves, first.model.threshold) == (costs(second), second.curves, second.model.threshold)
    assert np.array_equal(first.model.predict_proba(table), second.model.predict_proba(table))
    assert first.test.scores != second.test.scores and first.model.training.rows == (240 if folds else 180)


def test_evaluate_parses_a_column_once_and_slices_it_as_the_model_read_it():
    days = pd.date_range("2021-01-01", periods=400)
    table = pd.DataFrame({"day": days.strftime("%d/%m/%y"), "y": np.arange(400.0)})
    with pytest.warns(port.Notice, match="two-digit years"):
        model = port.fit(table, "y", kind="linear")
    in_doubt = table[days.day <= 12]  # by themselves, these dates could have the month first
    shifted = in_doubt.assign(y=in_doubt.y + np.where(in_doubt.y > 370, 100, 0.5))
    with pytest.warns(port.Notice) as notices:
        evaluation = port.evaluate(model, shifted)
    assert sum("two-digit years" in str(notice.message) for notice in notices) == 1
    third_quartile = np.sort(days[days.day <= 12])[(len(in_doubt) - 1) * 3 // 4]
    assert evaluation.slices[0].value == f"over {third_quartile.astype('M8[D]')}"


def test_a_failing_candidate_is_reported_and_the_rest_go_on():
    candidates = [Candidate("broken", "linear", {"degree": 99}), "tree"]
    result = port.compare(for_target("buys"), "buys", candidates=candidates)
    assert result.winner == "tree" and "limit" in result.standings[1].failure
    with pytest.raises(ValueError, match="limit"):
        port.compare(for_target("buys"), "buys", candidates=candidates[:1])


def test_verdicts_on_data_built_to_underfit_and_to_overfit():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["a", "b"])
    table["y"] = (table.a * table.b > 0) ^ (rng.random(2000) < 0.15)
    candidates = {
        "line": {"kind": "linear"},
        "right": {"kind": "linear", "degree": 2},
        "twin": {"kind": "linear", "degree": 2, "penalty": 1e-4},
        "memory": {"kind": "tree", "max_depth": 60, "min_leaf": 1},
    }
    result = {entry.name: entry for entry in port.compare(table, "y", candidates=candidates, curves=False).standings}
    assert {name: entry.diagnosis.verdict for name, entry in result.items()} == {
        "line": "high bias", "right": "neither", "twin": "neither", "memory": "high variance",
    }  # fmt: skip
    assert result["right"].within_noise != result["twin"].within_noise and not result["line"].within_noise

    noise = table.assign(y=rng.random(2000) < 0.5)
    half_learnt = port.fit(noise[:300], "y", kind="tree", max_depth=7, min_leaf=1)
    assert port.evaluate(half_learnt, noise[300:], baseline=0.05).diagnosis.verdict == "both"


@pytest.fixture(scope="module")
def model():
    return port.fit(for_target("buys", 1000), "buys", kind="linear", drop="region")


def test_evaluate_agrees_with_scikit_learn(model):
    table = for_target("buys", seed=1)
    result, p = port.evaluate(model, table, group="REGION"), model.predict_proba(table)["yes"]
    truth, wrong = table.buys == "yes", model.predict(table) != table.buys
    assert result.scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, p))
    assert result.scores["f1"] == pytest.approx(metrics.f1_score(truth, p > 0.5))
    assert (
        result.worst[0].place == f"row {(p - truth).abs().idxmax()}"
        and sum(c.errors for c in result.by_class) == wrong.sum()
    )
    assert {entry.name: entry.size for entry in result.groups.groups} == table.region.value_counts().to_dict()
    assert not result.on_training_rows


def test_training_rows_are_noticed_in_any_order_or_part(model):
    trained, new = for_target("buys", 1000), for_target("buys", 500, seed=1)
    for table, words in (
        (trained[::-1], "These are"),
        (trained[:300], "These are"),
        (pd.concat([trained[:500], new]), "About [456]0%"),
    ):
        with pytest.warns(port.Notice, match=f"{words}.* trained on"):
            assert port.evaluate(model, table).on_training_rows


def test_a_label_never_seen_is_named_beside_the_known_ones(model):
    with pytest.raises(ValueError, match="'no2', 'yes2'.*knows only the labels 'no', 'yes'"):
        port.evaluate(model, for_target("buys").assign(buys=lambda t: t.buys + "2"))


def test_one_class_alone_can_be_evaluated(model):
    result = port.evaluate(model, for_target("buys", seed=1).query("buys == 'no'"), group="region")
    assert result.curve is None and np.isnan(result.scores["recall"])


def test_the_saved_model_keeps_its_threshold(model, tmp_path):
    table = for_target("buys", seed=1)
    with pytest.warns(port.Notice, match="chosen on these rows"):
        with_threshold(model, table, "recall=0.98").save(tmp_path / "m")
    loaded = port.load(tmp_path / "m")
    assert (
        metrics.recall_score(table.buys, loaded.predict(table), pos_label="yes")
        >= 0.98
        > port.evaluate(model, table).scores["recall"]
    )
    assert np.array_equal(loaded.predict(table) == "yes", loaded.predict_proba(table)["yes"] >= loaded.threshold)


@pytest.mark.filterwarnings("ignore::port.Notice")
def test_a_class_of_one_row_and_rows_without_a_target():
    table = for_target("buys")
    table.loc[:49, "buys"], table.loc[50, "buys"] = None, "maybe"
    result = port.compare(table, "buys", folds=5, candidates=["linear", "tree", "forest", "boosted"], curves=False)
    assert not any(entry.failure for entry in result.standings)
    assert port.evaluate(result.model, table.iloc[result.test_rows]).scores == result.test.scores


def test_a_forest_that_wins_gets_advice_that_a_forest_can_take():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-1, 1, (600, 2)), columns=["a", "b"])
    table["y"] = (table.a * table.b > 0) ^ (rng.random(600) < 0.1)
    comparison = port.compare(table, "y", candidates=["linear", "forest"])
    remedies = "; ".join(comparison.validation.diagnosis.remedies)
    assert comparison.winner == "forest" and "min_leaf" in remedies and "ridge" not in remedies


@pytest.mark.parametrize(
    ("by_rows", "by_penalty", "remedies"),
    [
        ([0.9, 0.7], [0.8, 0.7, 0.6], ("raise the ridge penalty", "use fewer features", "get more training rows")),
        ([0.7, 0.7], [0.8, 0.7, 0.6], ("raise the ridge penalty", "use fewer features")),
        ([0.9, 0.7], [0.8, 0.7, 0.9], ("use fewer features", "get more training rows")),
        ([0.9, 0.7], [0.6, 0.7, 0.9], ("use fewer features", "get more training rows")),
    ],
)
def test_advice_that_the_winners_own_curves_contradict_is_dropped(by_rows, by_penalty, remedies):
    curves = [
        LearningCurve("linear", "rows", [50, 100], [0.2, 0.3], by_rows),
        LearningCurve("linear", "penalty", [0.01, 0.1, 1], [0.1, 0.3, 0.5], by_penalty),
    ]
    assert borne_out(diagnose(0.1, 0.3), curves).remedies == remedies


def test_a_winner_that_loses_to_guessing_is_said_to_first():
    table = for_target("buys").assign(buys=np.random.default_rng(0).random(300) < 0.3)
    memory = Candidate("memory", "tree", {"max_depth": 50, "min_leaf": 1})
    comparison = port.compare(table, "buys", candidates=[memory], curves=False)
    assert comparison.test.scores["log_loss"] > comparison.test.guessing["log_loss"]
    assert str(port.report.comparison_report(comparison)).startswith("The model does no better than guessing.")
