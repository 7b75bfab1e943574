"""A user's own translation, as --py-file."""

import json

import pytest

from parity_tests.support import ROOT, edited, write
from port import course
from port.parity import assert_parity, check

TRANSLATION = (ROOT / "parity_tests" / "support" / "translation.py").read_text()


@pytest.fixture(params=["stored", pytest.param("live", marks=pytest.mark.live_r)])
def either_r(request):
    request.getfixturevalue("no_r" if request.param == "stored" else "live_r")


def test_a_right_translation_passes(either_r, nnport, tmp_path):
    status, output, _ = nnport(
        "parity", "--iters", 1000, "--json", "--py-file", write(tmp_path / "mine.py", TRANSLATION)
    )
    assert status == 0 and json.loads(output)["runs"][0]["max_cost_error"] < 1e-13


def test_a_file_that_imports_the_port_leaves_it_as_it_was(either_r, tmp_path):
    before = dict(vars(course))
    assert_parity(iters=1000, py_file=write(tmp_path / "mine.py", "from port.course import *"))
    assert vars(course) == before


@pytest.mark.parametrize(
    ("function", "old", "new"),
    [
        ("get_layer_size", '"n_y": len(y)', '"n_y": len(y) + 1'),
        ("random_params", "rng.random((n_h, n_x))", "rng.standard_normal((n_h, n_x))"),
        ("forward_prop", '- params["b1"]', '+ params["b1"]'),
        ("get_cost", ".sum() / x.shape[1]", ".sum() / x.shape[0]"),
        ("backward_prop", "hidden.sum()", "hidden.sum(axis=1)"),
        ("update_params", "-= learning_rate", "-= (1 + 1e-9) * learning_rate"),
        ("train_nn", "range(iters)", "range(1, iters)"),
        ("predict_nn", ".ravel()", ".round()"),
    ],
)
def test_a_fault_is_blamed_on_its_function(either_r, tmp_path, function, old, new):
    report = check(iters=1000, py_file=write(tmp_path / "mine.py", edited(TRANSLATION, (old, new))))
    assert report.runs[0].first_divergence.function == function


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("def f(:\n", "SyntaxError"),
        ("import sys\nsys.exit(0)\n", "SystemExit on line 2"),
        (edited(TRANSLATION, ("def get_cost", "def cost")), "does not define get_cost"),
        (edited(TRANSLATION, ("hidden @ x.T", "hidden @ x")), "ValueError on line"),
        (edited(TRANSLATION, ("    return params\n", "")), "must return a named list"),
    ],
    ids=range(5),
)
def test_a_broken_file_gets_one_message(no_r, nnport, tmp_path, text, cause):
    status, _, error = nnport("parity", "--py-file", write(tmp_path / "mine.py", text))
    assert (status, error.count("\n")) == (2, 1) and cause in error and "mine.py" in error
