"""Each plain function against scikit-learn, SciPy or a count by hand."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics as peer

from port._base import metrics
from port.evaluation import (
    choose_threshold,
    compare_groups,
    diagnose,
    error_slices,
    errors_by_class,
    threshold_curve,
    worst_rows,
)

rows_with_ties = st.lists(st.tuples(st.booleans(), st.integers(0, 8).map(lambda n: n / 8)), min_size=1, max_size=40)


@given(rows_with_ties.filter(lambda rows: len({truth for truth, _ in rows}) == 2))
def test_curves_and_areas_match_scikit_learn(rows):
    truth, scores = map(np.array, zip(*rows, strict=True))
    curve = threshold_curve(truth, scores)
    precision, recall, thresholds = peer.precision_recall_curve(truth, scores)
    assert_allclose(
        [curve.precision, curve.recall, curve.thresholds], [precision[-2::-1], recall[-2::-1], thresholds[::-1]]
    )
    assert_allclose(curve.false_positive_rate, peer.roc_curve(truth, scores, drop_intermediate=False)[0][1:])
    assert_allclose(curve.f1, [peer.f1_score(truth, scores >= at) for at in curve.thresholds])
    assert curve.roc_auc == pytest.approx(peer.roc_auc_score(truth, scores))
    assert curve.average_precision == pytest.approx(peer.average_precision_score(truth, scores))
    assert peer.f1_score(truth, scores >= choose_threshold(truth, scores)) == pytest.approx(curve.f1.max())


@given(rows_with_ties)
def test_scores_match_scikit_learn_with_ties_and_absent_classes(rows):
    truth, p = map(np.array, zip(*rows, strict=True))
    called, undefined = p >= 0.25, {"zero_division": np.nan}
    expected = {
        "log_loss": peer.log_loss(truth, p, labels=[False, True]),
        "accuracy": peer.accuracy_score(truth, called),
        "precision": peer.precision_score(truth, called, **undefined),
        "recall": peer.recall_score(truth, called, **undefined),
        "f1": peer.f1_score(truth, called, **undefined),
    }
    assert metrics.scores(
        truth.astype(int), metrics.Answers.of(np.column_stack([1 - p, p]), 1, 0.25), 1
    ) == pytest.approx(expected, nan_ok=True)


def test_regression_scores_match_scikit_learn():
    truth, result = np.random.default_rng(0).normal(size=(2, 50))
    expected = [
        score(truth, result) for score in (peer.root_mean_squared_error, peer.mean_absolute_error, peer.r2_score)
    ]
    assert_allclose(list(metrics.scores(truth, metrics.Answers.of(result)).values()), expected)


def test_an_absent_class_leaves_the_areas_undefined():
    assert np.isnan(threshold_curve([1, 1], [0.2, 0.4]).roc_auc) and np.isnan(
        threshold_curve([0, 0], [0.2, 0.4]).average_precision
    )


def test_thresholds_meet_a_required_precision_or_recall():
    truth, scores = [1, 1, 0, 1, 0, 0, 1, 0], [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2]
    result = [
        choose_threshold(truth, scores, rule)
        for rule in ("precision=1", "Precision >= 0.7", "recall=0.7", "recall=1", 0.33)
    ]
    assert_allclose(result, [0.75, 0.55, 0.55, 0.25, 0.33])
    for rule, message in (
        ("precision=0.9", "the most is 0.500"),
        ("recall=80", "not understood"),
        ("best", "not understood"),
    ):
        with pytest.raises(ValueError, match=message):
            choose_threshold(truth[::-1], scores, rule)


@pytest.mark.parametrize(
    ("errors", "verdict", "remedy"),
    [
        ((0.108, 0.148, 0.106), "high variance", "get more training rows"),
        ((0.150, 0.155, 0.106), "high bias", "add polynomial features"),
        ((0.150, 0.197, 0.106), "both", "add more features"),
        ((0.108, 0.112, 0.106), "neither", None),
        ((0.0, 0.01, 0.0, 0.02), "neither", None),
    ],
)
def test_verdicts_and_remedies(errors, verdict, remedy):
    result = diagnose(*errors)
    assert result.verdict == verdict and (remedy in result.remedies if remedy else not result.remedies)


def test_errors_are_counted_by_class_and_by_value():
    by_class = errors_by_class(list("aaabbbbc"), list("abaccabc"))
    assert [(c.label, c.rows, c.errors, c.mistaken_for) for c in by_class] == [
        ("b", 4, 3, "c"),
        ("a", 3, 1, "b"),
        ("c", 1, 0, None),
    ]
    table = pd.DataFrame({"shop": ["x", "y"] * 50, "size": np.arange(100) / 2})
    top = error_slices(table, (table["size"] >= 40) & (table.shop == "y"))
    assert [(s.column, s.value, s.rows, s.errors) for s in top] == [("size", "over 37", 25, 10), ("shop", "y", 50, 10)]
    assert worst_rows([9, 1, 5, 7], [False, True, True, True], most=2).tolist() == [3, 2]


def test_group_rates_and_intervals_match_scipy():
    rng = np.random.default_rng(0)
    group = np.array(["a"] * 200 + ["b"] * 100 + ["c"] * 4 + [None] * 2)
    truth = np.where(group == "c", "no", rng.choice(["yes", "no"], 306))
    predicted = np.where(rng.random(306) < np.where(group == "a", 0.7, 0.3), "yes", "no")
    result = compare_groups(truth, predicted, group, positive="yes")
    assert [(entry.name, entry.size, entry.small) for entry in result.groups] == [
        ("a", 200, False),
        ("b", 100, False),
        ("c", 4, True),
        ("(missing)", 2, True),
    ]
    tn, fp, fn, tp = peer.confusion_matrix(truth[:200], predicted[:200]).ravel()
    counts = {
        "selection_rate": (tp + fp, 200),
        "true_positive_rate": (tp, tp + fn),
        "false_positive_rate": (fp, fp + tn),
        "precision": (tp, tp + fp),
    }
    for name, (k, n) in counts.items():
        assert_allclose(result.groups[0].measures[name], [k / n, *stats.binomtest(k, n).proportion_ci()])
    assert np.isnan(result.groups[2].measures["true_positive_rate"].value)
    gap, other = result.gaps[0], np.mean(predicted[200:300] == "yes")
    assert (gap.highest, gap.lowest) == ("a", "b") and gap.difference.value == pytest.approx((tp + fp) / 200 - other)
    assert_allclose(np.diff(gap.difference[1:]) / 2, 1.96 * np.sqrt(0.21 / 200 + 0.21 / 100), rtol=0.1)


def test_group_errors_for_regression():
    truth, predicted = np.random.default_rng(0).normal(size=(2, 80))
    measures = compare_groups(truth, predicted, [0] * 40 + [1] * 40, numeric=True).groups[0].measures
    errors = (predicted - truth)[:40]
    assert_allclose(
        measures["mean_error"],
        [errors.mean(), *stats.t.interval(0.95, 39, errors.mean(), stats.sem(errors))],
        atol=1e-5,
    )
    assert measures["rmse"].value == pytest.approx(peer.root_mean_squared_error(truth[:40], predicted[:40]))


@pytest.mark.parametrize(
    "call",
    [
        lambda: threshold_curve([1, 0], [0.5]),
        lambda: threshold_curve(["yes", "no"], [0.5, 0.1]),
        lambda: threshold_curve([1, 0], [0.5, np.nan]),
        lambda: compare_groups([0, 1], [0, 1], ["a", "b"], positive="yes"),
    ],
)
def test_bad_arrays_are_refused(call):
    with pytest.raises(ValueError):
        call()


@pytest.mark.parametrize(
    ("cells", "value"),
    [
        ([f"{n:05}" for n in range(20)], "00019"),
        (pd.Categorical(range(20)), "19"),
        ([f"{n}:30" for n in range(20)], "over 14:30"),
        ([f"{n}%" for n in range(20)], "over 14%"),
    ],
)
def test_error_slices_show_a_column_as_the_model_reads_it(cells, value):
    table = pd.concat([pd.DataFrame({"x": cells})] * 3)
    assert error_slices(table, np.arange(60) % 20 == 19)[0].value == value
