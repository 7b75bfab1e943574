"""`Pair` compares fits by their parts, takes rules, and lends R's draws."""

import random

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.random import rand
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split

from port.parity import Pair
from port.parity.pairs.stored import AnswerFile, RecordingR, StoredR

pytestmark = pytest.mark.live_r

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"y": RNG.normal(size=30), "x": RNG.normal(size=30), "g": list("abc") * 10})
CLOUDS = RNG.normal(size=(30, 2)) + np.repeat([[0, 0], [20, 0], [0, 20]], [5, 10, 15], axis=0)


def test_a_fit_is_compared_by_its_parts():
    def fit(d, formula="y ~ x * g"):
        return smf.ols(formula, d).fit()

    assert Pair("function(d) lm(y ~ x * g, d)", fit).check(TABLE)
    assert Pair("\\(d) list(n = 30, fit = lm(y ~ x * g, d))", lambda d: {"fit": fit(d), "n": 30}).check(TABLE)
    assert Pair("function(d) lm(y ~ x * g, d)", lambda d: fit(d, "y ~ x + g")).check(TABLE).verdict == "differs"
    assert Pair("function(d) lm(y ~ x, d)", len).check(TABLE).verdict == "not checked"


def test_the_parts_that_python_lacks_are_listed_and_rs_own_result_is_whole():
    pair = Pair("function(x) t.test(x)", lambda x: {"p_value": stats.ttest_1samp(x, 0).pvalue})
    assert "statistic" in pair.check(TABLE.x.to_numpy()).remarks[0]
    assert pair.r_result(TABLE.x.to_numpy())["method"] == "One Sample t-test"


@pytest.mark.parametrize(
    ("r", "python", "allowance"),
    [
        ("function(x) { p <- prcomp(x); p$rotation <- -p$rotation; p }", lambda x: PCA().fit(x), "sign"),
        ("function(x) kmeans(x, x[c(30, 1, 10), ])", lambda x: KMeans(3, init=x[[0, 9, 29]]).fit(x), "labels"),
    ],
    ids=["components", "clusters"],
)
def test_what_is_arbitrary_in_a_fit_needs_a_rule(r, python, allowance):
    x = CLOUDS if allowance == "labels" else np.abs(CLOUDS)
    assert f'up_to = ["{allowance}"]' in Pair(r, python).check(x).divergence.hint
    assert Pair(r, python, up_to=[allowance]).check(x)
    assert not Pair(r, lambda x: python(x * 1.01), up_to=[allowance]).check(x)


def test_positions_count_from_zero_under_a_rule():
    arguments = np.array([1.5, 2.5, 8]), np.array([1, 3])
    result = Pair("function(x, i) x[i]", lambda x, i: x[i]).check(*arguments)
    assert 'positions = ["i"]' in result.divergence.hint
    assert Pair("function(x, i) x[i]", lambda x, i: x[i], positions=["i"]).check(*arguments)


@pytest.mark.parametrize(
    ("r", "python"),
    [
        ("rgamma(n, 3, 2)", lambda n: np.random.default_rng(0).gamma(3, 1 / 2, n)),
        ("rnorm(n, 1, 2)", lambda n: stats.norm.rvs(1, 2, size=n)),
        ("rnorm(n)", lambda n: RNG.normal(size=n)),
        ("runif(n)", lambda n: rand(n)),
        ("rexp(n, 2)", lambda n, seed=1: np.random.default_rng(seed + 1).exponential(1 / 2, n)),
        ("rexp(n, 2)", lambda n, seed=1: list(map(random.Random(seed).expovariate, [2] * n))),
        ("rpois(n, 20) / 3", lambda n, seed: np.random.RandomState(seed).poisson(20, n) / 3),
        ("rt(n, 4)", lambda n, rng: stats.t.rvs(4, size=n, random_state=rng)),
        ("rnorm(n)", lambda n, rng: rng.rnorm(n)),
        ("sample(n, 4)", lambda n, seed: train_test_split(np.arange(1, n + 1), test_size=4, random_state=seed)[1]),
    ],
    ids=range(10),
)
def test_draws_are_lent_and_everything_is_put_back(r, python):
    before = np.random.default_rng, np.random.rand, random.random, RNG.bit_generator.state, stats.norm.random_state
    result = Pair(f"function(n) {r}", python).check(12)
    assert result, str(result)
    after = np.random.default_rng, np.random.rand, random.random, RNG.bit_generator.state, stats.norm.random_state
    assert before == after and type(RNG) is np.random.Generator


def test_a_rate_for_a_scale_is_named_from_stored_answers(tmp_path):
    answers, r = AnswerFile(tmp_path / "test_a.py"), "function(n) rgamma(n, 3, 2)"
    assert Pair(r, lambda n: np.random.gamma(3, 0.5, n), oracle=RecordingR(answers)).check(5)
    answers.save()
    stored = StoredR(AnswerFile(tmp_path / "test_a.py"))
    result = Pair(r, lambda n: np.random.default_rng(0).gamma(3, 2, n), oracle=stored).check(5)
    assert "rate" in result.divergence.hint and "scale=0.5" in result.divergence.hint
    assert "gamma(3, 2, n)" in result.divergence.yours.line.text
