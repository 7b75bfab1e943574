"""The NumPy predictor against the libraries' own."""

import numpy as np
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import ensemble

from port._base.codec import from_content, to_content
from port.trees.ensemble import Ensemble, SparseLeaves
from port.trees.fitting import from_sklearn, from_xgboost


def data(classes, gaps):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(400, 3)) * [1, 1e6, 1e-3], rng.integers(3, size=400)]).astype(np.float32)
    score = x[:, 0] + x[:, 3] + rng.normal(size=400)
    if gaps:
        x[score > 2.5, 1] = x[::7, 0] = np.nan
    return x, score.argsort().argsort() * classes // 400 if classes else score


def awkward(x, trees):
    """The training rows, rows on and next to each threshold, and rows with a gap in each column."""
    splits = np.flatnonzero(trees.children[:, 0] != np.arange(len(trees.children)))[:1500]
    rows = [x]
    for toward in (-np.inf, 0, np.inf):
        at = np.clip(trees.threshold[splits], -1e30, 1e30)
        rows.append(x[splits % len(x)])
        rows[-1][np.arange(len(splits)), trees.feature[splits]] = np.nextafter(at, np.float32(toward)) if toward else at
    return np.vstack([*rows * 2, np.where(np.arange(len(x))[:, None] % 5 == np.arange(4), np.float32("nan"), x)])


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_forest_predicts_as_scikit_learn_does(classes, gaps, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    x, y = data(classes, gaps)
    forest = (ensemble.RandomForestClassifier if classes else ensemble.RandomForestRegressor)(12, random_state=0).fit(
        x, y
    )
    trees = from_sklearn(forest.estimators_)
    x = awkward(x, trees)
    expected = forest.predict_proba(x)[:, classes == 2 :] if classes else forest.predict(x)[:, None]
    assert_allclose(trees.sums(x), expected, rtol=0, atol=1e-12)
    assert_allclose(trees.sums(x[-500:]), expected[-500:], rtol=0, atol=1e-12)
    assert_allclose(trees.sums(x[-1:]), expected[-1:], rtol=0, atol=1e-12)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_boosted_trees_predict_as_xgboost_does(classes, gaps):
    x, y = data(classes, gaps)
    model = (xgboost.XGBClassifier if classes else xgboost.XGBRegressor)(n_estimators=15).fit(x, y)
    trees = from_xgboost(model.get_booster(), x[:1])
    x = awkward(x, trees)
    assert_allclose(trees.sums(x), model.predict(x, output_margin=True).reshape(len(x), -1), rtol=0, atol=1e-5)
    assert trees.logits == bool(classes)


def test_trees_with_a_loop_are_refused():
    content = to_content(from_sklearn(ensemble.RandomForestRegressor(1).fit(*data(0, False)).estimators_))
    content["children"][1] = 0
    with pytest.raises(ValueError, match="not well formed"):
        from_content(content, Ensemble).check(4)


LEVELS = 70


def random_trees(rng, trees, splits):
    """Float64 trees that vote. Feature 0 is a level, and the others are numbers too close for float32 to tell apart."""
    size = 2 * splits + 1
    children = np.arange(trees * size).repeat(2).reshape(-1, 2)
    for root in range(0, trees * size, size):
        leaves = [root]
        for left in range(root + 1, root + size, 2):
            children[leaves.pop(rng.integers(len(leaves)))] = left, left + 1
            leaves += [left, left + 1]
    nodes = len(children)
    feature = rng.integers(3, size=nodes)
    return Ensemble(
        roots=np.arange(0, nodes, size),
        children=children,
        feature=feature,
        threshold=1 + rng.integers(9, size=nodes) * 2.0**-52,
        missing_right=rng.random(nodes) < 0.5,
        value=SparseLeaves.votes(rng.integers(4, size=nodes), 4),
        start=np.zeros(4),
        level_set=np.where(feature == 0, rng.integers(20, size=nodes), -1),
        level_sets=rng.random((20, LEVELS)) < 0.5,
    )


def leaf_by_hand(trees, node, row):
    while trees.children[node, 0] != node:
        value = row[trees.feature[node]]
        if np.isnan(value):
            right = trees.missing_right[node]
        elif trees.level_set[node] >= 0:
            right = trees.level_sets[trees.level_set[node], int(value)]
        else:
            right = value > trees.threshold[node]
        node = trees.children[node, int(right)]
    return node


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.sampled_from([1, 3, 60]), st.sampled_from([0, 1, 9, 400]), st.booleans())
def test_any_trees_give_the_votes_of_a_plain_walk_on_few_rows_and_on_many(seed, count, splits, gaps):
    rng = np.random.default_rng(seed)
    trees = from_content(to_content(random_trees(rng, count, splits)), Ensemble)
    trees.check(3)
    x = np.column_stack([rng.integers(LEVELS, size=60), 1 + rng.integers(10, size=(60, 2)) * 2.0**-52])
    if gaps:
        x[rng.random(x.shape) < 0.1] = np.nan
    leaves = np.array([[leaf_by_hand(trees, root, row) for row in x] for root in trees.roots])
    votes = np.eye(4)[trees.value.output[leaves]].sum(axis=0)
    assert np.array_equal(trees.leaves(x), leaves)
    assert np.array_equal(trees.sums(x), votes)
    many = rng.integers(len(x), size=rng.integers(5_000, 20_000))
    assert np.array_equal(trees.sums(x[many]), votes[many])
    assert trees.sums(x[:0]).shape == (0, 4)


@pytest.mark.parametrize("gaps", [False, True])
def test_hundreds_of_thresholds_on_one_feature_predict_as_scikit_learn_does(gaps):
    x, y = data(0, gaps)
    forest = ensemble.RandomForestRegressor(60, random_state=0).fit(x[:, :2], y)
    trees = from_sklearn(forest.estimators_)
    x = awkward(x, trees)[:, :2]
    assert_allclose(trees.sums(x)[:, 0], forest.predict(x), rtol=0, atol=1e-12)


def test_leaves_of_several_classes_predict_as_scikit_learn_does():
    x, y = data(40, False)
    forest = ensemble.RandomForestClassifier(5, min_samples_leaf=6, random_state=0).fit(x, y)
    assert_allclose(from_sklearn(forest.estimators_).sums(x), forest.predict_proba(x), rtol=0, atol=1e-12)
