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
        ("random_params", "rng.random((n_h, n_x))", "np.ones((n_h, n_x))"),
        ("random_params", "rng.random((n_h, n_x)) / 100", "rng.random((n_h, n_x)) / 1000"),
        ("get_cost", "    return -np.log(", '    cache["a1"] *= 2\n    return -np.log('),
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
        (
            edited(TRANSLATION, ("random_params(x, sizes), []", "draw(x, sizes), []")) + "draw = random_params",
            "must call",
        ),
    ],
    ids=range(6),
)
def test_a_broken_file_gets_one_message(no_r, nnport, tmp_path, text, cause):
    status, _, error = nnport("parity", "--py-file", write(tmp_path / "mine.py", text))
    assert (status, error.count("\n")) == (2, 1) and cause in error and "mine.py" in error


def test_further_entries_and_another_order_of_arguments_are_harmless(either_r, tmp_path):
    changes = [
        ('"n_y": len(y)}', '"n_y": len(y), "m": x.shape[1]}'),
        ("n_x, n_h, n_y = layer_size.values()", 'n_x, n_h, n_y = (layer_size[key] for key in ("n_x", "n_h", "n_y"))'),
        ('{"a1": a1,', '{"m": layer_size["m"], "a1": a1,'),
        ("- y) / x.shape[1]", '- y) / cache["m"]'),
        ("y, iters, hidden_neurons,", "y, hidden_neurons, iters,"),
    ]
    assert_parity(iters=1000, py_file=write(tmp_path / "mine.py", edited(TRANSLATION, *changes)))


def test_train_nn_must_ask_for_the_right_sizes(either_r, tmp_path):
    text = edited(TRANSLATION, ("random_params(x, sizes), []", "random_params(x, get_layer_size(x, y, 4)), []"))
    assert check(iters=1000, py_file=write(tmp_path / "mine.py", text)).runs[0].first_divergence.function == "train_nn"


def test_chaos_cannot_hide_a_late_fault_from_a_recorded_check(no_r, tmp_path):
    chaotic = {"iters": 1500, "hidden_neurons": 25, "learning_rate": 3}
    assert check(py_file=write(tmp_path / "right.py", TRANSLATION), **chaotic).runs[0].sensitive
    late = edited(TRANSLATION, ("-= learning_rate", "-= 0.5 ** (next(CALLS) >= 4000) * learning_rate"))
    [run] = check(py_file=write(tmp_path / "late.py", late + "CALLS = iter(range(99999))"), **chaotic).runs
    assert (run.first_divergence.function, run.first_divergence.iteration) == ("update_params", 1001)


def test_flags_that_neither_side_takes_are_refused(live_r, original, tmp_path):
    with pytest.raises(ValueError, match="Drop the flags"):
        check(iters=5, r_file=original, py_file=write(tmp_path / "mine.py", TRANSLATION), corrected_bias=True)
