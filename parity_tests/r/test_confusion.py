import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import port
from port import r

CONFUSION = """function(counts, levels, positive) {
  dimnames(counts) <- list(Prediction = levels, Reference = levels)
  result <- caret::confusionMatrix(as.table(counts), positive = positive)
  by_class <- if (is.matrix(result$byClass)) colnames(result$byClass) else names(result$byClass)
  list(result$overall, result$byClass, names(result$overall), by_class, capture.output(print(result)))
}"""


def assert_same_as_caret(oracle, counts, levels=None, positive=None):
    counts = np.array(counts)
    levels = levels or [str(level) for level in range(len(counts))]
    overall, by_class, overall_names, class_names, printed = oracle(CONFUSION, counts, np.array(levels), positive)
    codes = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(counts))
    predicted, truth = (pd.Categorical.from_codes(side, levels) for side in codes)
    ours = r.confusion_matrix(predicted=predicted, truth=truth, positive=positive)
    assert np.array_equal(ours.table, counts)
    assert (list(ours.overall.keys()), list(ours.by_class.keys())) == (overall_names, class_names)
    assert_allclose(ours.overall, overall, rtol=1e-10, atol=1e-14)
    assert_allclose(ours.by_class, by_class, rtol=0, atol=1e-10)
    # A p-value of exactly 0.34375 prints as 0.3437 or 0.3438 by the luck of its last bit.
    p = ours.overall["AccuracyPValue"]
    if f"{p * (1 - 1e-13):.4g}" == f"{p * (1 + 1e-13):.4g}":
        assert str(ours).split("\n") == list(printed)


CASES = {
    "small": ([[5, 2], [1, 2]],),
    "one class predicted": ([[2, 2], [0, 0]], None, "1"),
    "one class true": ([[2, 0], [2, 0]],),
    "all wrong": ([[0, 3], [4, 0]],),
    "one cell": ([[7, 0], [0, 0]],),
    "long label": ([[641, 59], [217, 83]], ["no", "a very long label"], "a very long label"),
    "near chance": ([[250_300, 249_800], [249_750, 250_150]],),
    "rare class": ([[999_000, 3], [1, 996]],),
    "wide letters": ([[3, 1, 1], [0, 2, 0], [1, 0, 2]], ["a", "bbb", "中文"]),
    "class never true": ([[3, 1, 0], [2, 2, 0], [1, 5, 0]],),
    "twelve classes": (
        (np.arange(144).reshape(12, 12) % 7 + 90 * np.eye(12, dtype=int)).tolist(),
        [f"class {n}" for n in range(12)],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_statistics_and_layout_match_caret(any_r, name):
    assert_same_as_caret(any_r, *CASES[name])


@given(st.data(), st.sampled_from([2, 2, 3, 5]), st.sampled_from([2, 12, 300, 20_000]))
def test_generated_tables_match_caret(live_r, data, classes, most):
    cells = data.draw(st.lists(st.integers(0, most), min_size=classes**2, max_size=classes**2).filter(any))
    assert_same_as_caret(live_r, np.reshape(cells, (classes, classes)))


def test_the_worked_example():
    found = r.confusion_matrix(predicted=list("0000011100"), truth=list("0000001111"), positive="0")
    assert_allclose(found.overall.iloc[:4], [0.7, 0.347826, 0.347547, 0.933260], atol=5e-7)
    assert_allclose(found.by_class[["Sensitivity", "Specificity"]], [5 / 6, 0.5])
    with pytest.raises(TypeError):
        r.confusion_matrix([0, 1], [0, 1])


@pytest.mark.parametrize("predicted", [[0, 0, 0, 0], np.zeros((1, 4)), [False] * 4, ["0"] * 4])
def test_a_class_that_is_never_predicted_keeps_its_row(predicted):
    found = r.confusion_matrix(predicted=predicted, truth=[0, 1, 0, 1], positive=1)
    assert found.table.to_numpy().tolist() == [[2, 2], [0, 0]]
    assert found.by_class["Recall"] == 0 and np.isnan(found.by_class["Precision"])


def test_levels_are_in_rs_order():
    for labels, expected in (([10, 9, 2], [2, 9, 10]), (["b", "B", "a10", "a2"], ["a10", "a2", "b", "B"])):
        assert r.confusion_matrix(predicted=labels, truth=labels).table.index.tolist() == expected


def test_missing_labels_are_left_out_with_a_notice():
    with pytest.warns(port.Notice, match="1 row"):
        assert r.confusion_matrix(predicted=["a", "b", np.nan], truth=["a", "b", "b"]).overall["Accuracy"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"predicted": [0.2, 0.9]}, "probabilities"),
        ({"predicted": [0]}, "1 values but truth has 2"),
        ({"predicted": ["no", "yes"]}, "share no label"),
        ({"positive": 2}, "the classes are"),
        ({"predicted": [], "truth": []}, "No row"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        r.confusion_matrix(**{"predicted": [0, 1], "truth": [0, 1]} | arguments)
