"""`Pair`, and the `r_pair` fixture in a project of its own."""

import os
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity_tests.fixtures.make import FOLDER, PAIR_CALLS
from parity_tests.support import ROOT, edited, python, write
from port.parity import Pair
from port.parity.pairs.stored import AnswerFile, NotRecorded, RecordingR, StoredR

pytestmark = pytest.mark.live_r

STATS_R = """
spread <- function(x, na.rm = FALSE) {
  s <- sd(x, na.rm = na.rm)
  2 * s
}
jitter_by <- function(x) x + runif(length(x))
positive <- function(x) { stopifnot(x > 0); x }
model <- function(x) lm(x ~ 1)
leave <- function() q("no")
spin <- function() repeat {}
"""


@pytest.fixture(scope="module")
def stats_r(tmp_path_factory):
    return write(tmp_path_factory.mktemp("pairs") / "stats.R", STATS_R)


def mad(x, constant=1.4826):
    return constant * np.median(np.abs(x - np.median(x)))


def spread(x, na_rm=False):
    s = np.nanstd(x)
    return 2 * s


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=30))
def test_a_packages_function_under_hypothesis(x):
    Pair("stats::mad", mad).assert_same(np.array(x), constant=2)


def test_a_failure_names_the_variable_the_lines_and_the_cause(stats_r):
    pair = Pair("spread", spread, r_file=stats_r)
    divergence = pair.check([1, 2, np.nan, 7], na_rm=True).to_dict()["divergences"][0]
    assert (divergence["variable"], divergence["r_line"]) == ("s", 3) and "ddof=1" in divergence["hint"]
    assert divergence["py_line"] == spread.__code__.co_firstlineno + 1
    with pytest.raises(AssertionError, match=r"(?s)yours:.*s = np.nanstd\(x\).*expected:.*s <- sd"):
        pair.assert_same([1, 2, 7])


def test_a_keyword_reaches_a_method_through_the_dots():
    assert Pair("base::mean", lambda x, na_rm: np.nanmean(x)).check([1, np.nan, 4], na_rm=True).passed


def test_python_gets_rs_stream_and_a_copy_of_the_arguments(stats_r):
    def jitter(x, rng):
        x += rng.runif(len(x))
        return x

    x = np.zeros(3)
    assert all(Pair("jitter_by", jitter, stats_r, seed).check(x) for seed in (None, 5)) and not x.any()
    other = Pair("jitter_by", lambda x: x + np.random.default_rng(1).triangular(0, 0.5, 1, 3), stats_r)
    assert other.check(x).verdict == "not checked" and "never got" in other.check(x).reason


def test_errors_must_be_on_both_sides(stats_r):
    def positive(x):
        assert x > 0
        return x

    assert Pair("positive", positive, stats_r).check(-1).passed
    assert not Pair("positive", lambda x: x.misspelt, stats_r).check(-1).passed
    assert not Pair("positive", abs, stats_r).check(-1).passed
    assert not Pair("positive", lambda x: 1 / 0, stats_r).check(1).passed
    assert not Pair("positive", positive, stats_r).check(1, misspelt=2).passed


def test_a_result_that_cannot_be_compared_is_no_pass(stats_r):
    with pytest.raises(AssertionError, match="not checked"):
        Pair("model", lambda x: {"rank": 1}, stats_r).assert_same([1, 2])


@pytest.mark.parametrize(("name", "cause"), [("leave", "quits R"), ("spin", "timed out"), ("absent", "cannot find")])
def test_r_that_does_not_answer_is_an_error_and_the_next_call_works(stats_r, name, cause):
    assert Pair("positive", abs, stats_r).check(1).passed
    with pytest.raises(ValueError, match=cause):
        Pair(name, lambda: None, stats_r, timeout=1).check()


def test_a_table_makes_the_round_trip():
    table = pd.DataFrame(
        {
            "n": [1.5, np.nan],
            "text": ['é"); q("', None],
            "factor": pd.Categorical(["b", "a"], ["b", "a"]),
            "day": pd.to_datetime(["2024-01-31", None]),
        }
    )
    Pair("base::identity", lambda table: table).assert_same(table)


TESTS = """
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

def spread(x):
    s = np.std(x, ddof=1)
    return 2 * s

@pytest.mark.parametrize("last", [4, 9])
def test_spread(r_pair, last):
    r_pair("spread", spread, r_file="stats.R").assert_same([1, 2, last])

@settings(derandomize=True, database=None, deadline=None, max_examples=5)
@given(st.integers(0, 99))
def test_absolute(r_pair, n):
    r_pair("base::abs", abs).assert_same(-n)
"""


def run_pytest(folder, *options, has_r=True):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    if not has_r:
        environment["R_HOME"] = str(folder)
    return python("-m", "pytest", "-p", "port.parity.pytest_plugin", "-q", *options, cwd=folder, env=environment)


def test_the_fixture_records_and_replays_and_fails_on_anything_unrecorded(tmp_path):
    (tmp_path / "tests").mkdir()
    tests, r_file = write(tmp_path / "tests" / "test_it.py", TESTS), write(tmp_path / "tests" / "stats.R", STATS_R)
    unrecorded = run_pytest(tmp_path, has_r=False).stdout
    assert "3 failed" in unrecorded and "pytest --record-r" in unrecorded
    assert "3 passed" in run_pytest(tmp_path, "--record-r").stdout and tests.with_suffix(".nnport").exists()
    assert "3 passed" in run_pytest(tmp_path, has_r=False).stdout

    write(tests, edited(TESTS, ("ddof=1", "ddof=0"), ("[4, 9]", "[4, 8]")))
    changed = run_pytest(tmp_path, "--stored-r").stdout
    assert "2 failed" in changed and "line 3: s <- sd" in changed and "has none for this R code" in changed

    write(tests, TESTS)
    write(r_file, edited(STATS_R, ("2 * s", "s + s")))
    assert "2 failed, 1 passed" in run_pytest(tmp_path, "--stored-r").stdout
    assert "3 passed" in run_pytest(tmp_path).stdout


PROPERTY_TEST = """
from hypothesis import given, settings, strategies as st
from translation import doubled

@settings(derandomize=True, database=None, deadline=1000, max_examples=150)
@given(st.integers(-10**6, 10**6))
def test_doubled(r_pair, n):
    r_pair("doubled", doubled, r_file="main.R").assert_same(n)
"""


def test_stored_answers_outlive_edits_to_the_python_but_not_to_a_sourced_file(tmp_path):
    write(tmp_path / "test_it.py", PROPERTY_TEST)
    write(tmp_path / "translation.py", "def doubled(n): return 2 * n")
    write(tmp_path / "main.R", "source(paste0('helpers', '.R'))")
    write(tmp_path / "helpers.R", "doubled <- function(n) 2 * n")
    assert "1 passed" in run_pytest(tmp_path, "--record-r").stdout

    write(tmp_path / "translation.py", "LIMITS = 1234, 56789\ndef doubled(n): return n + n")
    assert "1 passed" in run_pytest(tmp_path, has_r=False).stdout
    write(tmp_path / "helpers.R", "doubled <- function(n) 3 * n")
    assert "has none for this R code" in run_pytest(tmp_path, has_r=False).stdout


def test_the_plugin_imports_nothing_until_it_is_used(tmp_path):
    write(tmp_path / "test_it.py", "import sys\ndef test_it(): assert 'numpy' not in sys.modules")
    assert "1 passed" in run_pytest(tmp_path).stdout


def stored_pair(test_file, *arguments, recording=False, **options):
    answers = AnswerFile(test_file)
    return Pair(*arguments, oracle=RecordingR(answers) if recording else StoredR(answers), **options), answers


@pytest.mark.parametrize("version", [2, 3])
def test_answers_of_every_format_version_are_still_found(version):
    folder = FOLDER / f"version_{version}" / "script"
    twins = runpy.run_path(str(folder / "analysis.py"))
    for name, argument in PAIR_CALLS:
        stored_pair(folder / "answers.py", name, twins[name], folder / "analysis.R")[0].assert_same(argument)


def test_an_answer_is_found_for_an_argument_that_differs_in_its_last_bits(tmp_path):
    x = np.array([-1.1, 0.0, 0.7])
    pair, answers = stored_pair(tmp_path / "test_it.py", "base::cumsum", np.cumsum, recording=True)
    pair.assert_same(x)
    pair.assert_same([0.5, 1e-19])
    answers.save()
    pair, _ = stored_pair(tmp_path / "test_it.py", "base::cumsum", np.cumsum)
    pair.assert_same(x + 2e-16)
    with pytest.raises(NotRecorded):
        pair.check(x + 1e-9)
    with pytest.raises(NotRecorded):
        pair.check([0.5, 2e-19])


def test_stored_answers_belong_to_their_data(tmp_path, monkeypatch):
    answers = AnswerFile(tmp_path / "test_it.py")
    for oracle in (RecordingR(answers), StoredR(AnswerFile(tmp_path / "test_it.py"))):
        for k in (1, 2):
            (tmp_path / str(k)).mkdir(exist_ok=True)
            monkeypatch.chdir(tmp_path / str(k))
            write(Path("k.csv"), f"k\n{k}\n")
            r_file = write(Path("m.R"), "k <- read.csv('k.csv')$k; times <- function(x) k * x")
            assert Pair("times", abs, r_file, oracle=oracle).r_result(1) == k
        answers.save()
    write(Path("k.csv"), "k\n3\n")
    with pytest.raises(NotRecorded, match="its data"):
        Pair("times", abs, r_file, oracle=oracle).r_result(1)


def test_recording_in_several_processes_keeps_every_answer_and_replaces_a_damaged_file(tmp_path):
    write(
        tmp_path / "test_it.py",
        "".join(f"def test_{n}(r_pair): r_pair('abs', abs).assert_same({n})\n" for n in (1, 2, 3)),
    )
    write(tmp_path / "test_it.nnport", "damaged")
    assert "is damaged. Where R is installed" in run_pytest(tmp_path, "--stored-r").stdout
    assert "3 passed" in run_pytest(tmp_path, "-p", "xdist", "-n", "3", "--record-r").stdout
    assert "3 passed" in run_pytest(tmp_path, "--stored-r").stdout


def test_a_function_with_a_memory_is_not_answered_from_the_store(tmp_path):
    r_file = write(tmp_path / "m.R", "n <- 0; next_id <- function() n <<- n + 1")
    pair, answers = stored_pair(tmp_path / "test_it.py", "next_id", int, r_file, recording=True)
    assert pair.r_result() < pair.r_result()
    answers.save()
    with pytest.raises(NotRecorded, match="needs live R"):
        stored_pair(tmp_path / "test_it.py", "next_id", int, r_file)[0].r_result()
