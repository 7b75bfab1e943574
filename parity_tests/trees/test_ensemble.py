"""The NumPy predictor against the libraries' own."""

import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose
from sklearn import ensemble

from port.trees.conversion import from_sklearn, from_xgboost
from port.trees.ensemble import Ensemble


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
    return np.vstack([*rows, np.where(np.arange(len(x))[:, None] % 5 == np.arange(4), np.float32("nan"), x)])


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
    content = from_sklearn(ensemble.RandomForestRegressor(1).fit(*data(0, False)).estimators_).to_content()
    content["children"][1] = 0
    with pytest.raises(ValueError, match="not well formed"):
        Ensemble.from_content(content, 4)
