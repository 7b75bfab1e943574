"""Intervals, held to SciPy's and to how often they hold the truth."""

import numpy as np
import pytest
from scipy import stats

from port._base.metrics import Answers
from port.tabular.scoring import score


def test_rates_get_the_exact_binomial_interval():
    rng = np.random.default_rng(0)
    p = rng.random(150)
    truth, called = rng.random(150) < p, p > 0.5
    intervals = score(truth.astype(int), Answers.of(np.column_stack([1 - p, p])), [0.5, 0.5], 1).intervals
    for name, events in (("accuracy", truth == called), ("precision", truth[called]), ("recall", called[truth])):
        assert intervals[name] == pytest.approx(stats.binomtest(events.sum(), len(events)).proportion_ci())


def numbers(rng, groups):
    shared = rng.normal(size=(2, groups.max() + 1))[:, groups]
    return 2 * shared[0] + shared[1], Answers.of(2 * shared[0]), [0.0], None


def classes(rng, groups):
    p, luck = rng.random((2, groups.max() + 1))[:, groups]
    return (luck < p).astype(int), Answers.of(np.column_stack([1 - p, p])), [0.5, 0.5], 1


@pytest.mark.parametrize("rows_in_a_group", [1, 6])
@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (numbers, {"rmse": 1, "mae": (2 / np.pi) ** 0.5, "r2": 0.8}),
        (classes, {"log_loss": 0.5, "accuracy": 0.75, "precision": 0.75, "recall": 0.75, "f1": 0.75}),
    ],
)
def test_about_95_intervals_in_100_hold_the_true_score(draw, expected, rows_in_a_group):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(100), rows_in_a_group)
    drawn = [score(*draw(rng, groups), groups if rows_in_a_group > 1 else None).intervals for _ in range(300)]
    for name, value in expected.items():
        assert 0.91 < np.mean([intervals[name][0] <= value <= intervals[name][1] for intervals in drawn]) < 0.99, name


def test_a_perfect_score_on_few_groups_is_still_in_doubt():
    truth, groups = np.arange(80) // 8 % 2, np.arange(80) // 8
    low, high = score(truth, Answers.of(np.eye(2)[truth]), [0.5, 0.5], 1, groups).intervals["accuracy"]
    assert (low, high) == pytest.approx(stats.binomtest(10, 10).proportion_ci())
