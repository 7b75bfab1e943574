"""A user's own translation, as --py-file."""

import json

import numpy as np
import pytest

import port
from parity_tests.support import REFERENCE, edited, write
from parity_tests.support.course_files import BUNDLED, PLAIN, STUDENT, line_of, notebook
from port.parity import assert_parity, check

pytestmark = pytest.mark.filterwarnings("ignore:With several outputs")


def checked(tmp_path, text, *changes, **settings):
    return check(py_file=write(tmp_path / "mine.py", edited(text, *changes)), **settings or {"iters": 1000})


def differing(report):
    return [divergence.function for divergence in report.runs[0].divergences]


@pytest.mark.parametrize("source", ["recorded", pytest.param("live", marks=pytest.mark.live_r)])
def test_a_right_translation_passes(request, source, nnport, tmp_path):
    if source == "recorded":
        request.getfixturevalue("no_r")
    status, output, _ = nnport("parity", "--iters", 1000, "--json", "--py-file", write(tmp_path / "mine.py", STUDENT))
    [run] = json.loads(output)["runs"]
    assert (status, run["source"], run["divergences"]) == (0, source, []) and run["max_cost_error"] < 1e-13
    assert list(run["functions"].values()).count("agrees") == 8


HARMLESS = {
    "reconfigured output": ("import sys\nsys.stdout.reconfigure(encoding='utf-8')\n" + PLAIN, []),
    "further entries, and the sizes in another order": (
        STUDENT,
        [
            ('"n_y": len(y)}', '"n_y": len(y), "m": x.shape[1]}'),
            ("n_x, n_h, n_y = layer_size.values()", "n_x, n_h, n_y, _ = layer_size.values()"),
            ('{"a1": a1,', '{"m": layer_size["m"], "a1": a1,'),
            ("- y) / x.shape[1]", '- y) / cache["m"]'),
            ("y, iters, hidden_neurons,", "y, hidden_neurons, iters,"),
        ],
    ),
    "one output only": (PLAIN, [("    dz2 = ", "    if len(y) > 1:\n        raise NotImplementedError\n    dz2 = ")]),
    "a sigmoid that cannot overflow": (
        PLAIN,
        [("1 / (1 + np.exp(-x))", "np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x)))")],
    ),
    "starting weights as lists, which the other functions take": (
        PLAIN,
        [
            ("np.random.rand(n_y, n_h) * 0.01", "(np.random.rand(n_y, n_h) * 0.01).tolist()"),
            ("w2.T", "np.transpose(w2)"),
        ],
    ),
    "other formulas": (
        PLAIN,
        [
            ("1 / (1 + np.exp(-x))", "np.tanh(x / 2) / 2 + 0.5"),
            ("np.log(1 - a2)", "np.log1p(-a2)"),
            ("1 / m * (dz1 @ x.T)", 'np.einsum("hm,fm->hf", dz1, x / m)'),
            ("np.random.rand(n_h, n_x) * 0.01", "np.random.default_rng(1).uniform(0, 0.01, (n_h, n_x))"),
        ],
    ),
}


@pytest.mark.parametrize("rewrite", HARMLESS)
def test_a_harmless_rewrite_passes(no_r, tmp_path, rewrite):
    text, changes = HARMLESS[rewrite]
    report = checked(tmp_path, text, *changes, **BUNDLED)
    assert report.passed, report


# The function and the variable to blame, the old and the new text, and a part of the hint.
FAULTS = [
    ("get_layer_size", "n_h", "n_h = hidden_neurons", "n_h = 10", None),
    ("get_cost", "m", "m = x.shape[1]\n    a2", "m = 1000\n    a2", None),
    ("update_params", "b2", 'learning_rate * grads["db2"]', '0.9 * grads["db2"]', None),
    (
        "train_nn",
        "params",
        "update_params(grads, params, learning_rate)\n",
        "update_params(grads, params, 0.9)\n",
        None,
    ),
    (
        "predict_nn",
        "x",
        "    cache = forward_prop(x, trained",
        "    x = x - x.mean(axis=1, keepdims=True)\n    cache = forward_prop(x, trained",
        None,
    ),
    (
        "predict_nn",
        "x",
        "    cache = forward_prop(x, trained",
        "    x = x[:, :1000]\n    cache = forward_prop(x, trained",
        None,
    ),
    ("forward_prop", "x", "    z1 = ", "    x = x.T if len(x) == len(x.T) > 1 else x\n    z1 = ", "transposed"),
    ("forward_prop", "a1", "a1 = sigmoid_activation", "a1 = np.tanh", "tanh"),
    (
        "forward_prop",
        "z2",
        'z2 = params["w2"] @ a1 + params["b2"]',
        'z2 = np.float32(params["w2"] @ a1 + params["b2"])',
        "float32",
    ),
    ("get_cost", "cost", "cost = -np.sum", "cost = np.sum", "wrong sign"),
    ("backward_prop", "dw2", "dw2 = 1 / m * ", "dw2 = ", "factor of m"),
    ("backward_prop", "dw1", "(dz1 @ x.T)", "(x @ dz1.T)", "transposed"),
    ("backward_prop", "dz1", "(1 - a1**2)", "a1 * (1 - a1)", "derivative"),
    ("train_nn", "cost_hist", "range(iters)", "range(1, iters)", None),
]


@pytest.mark.parametrize(("function", "variable", "old", "new", "hint"), FAULTS, ids=[f"{f[0]}-{f[1]}" for f in FAULTS])
def test_a_fault_is_blamed_on_its_line(no_r, tmp_path, function, variable, old, new, hint):
    start = PLAIN.index(old, PLAIN.index(f"def {function}"))
    report = checked(tmp_path, PLAIN[:start] + new + PLAIN[start + len(old) :])
    [divergence] = report.runs[0].divergences
    assert (report.passed, divergence.function, divergence.variable) == (False, function, variable)
    assert (divergence.py_line, divergence.yours.language) == (PLAIN.count("\n", 0, start) + 1, "Python")
    assert hint in divergence.hint if hint else divergence.hint is None
    assert divergence.call.startswith("a small input")


def test_a_training_that_stops_early_fails_though_the_asked_run_never_stops(no_r, tmp_path):
    stop = "append(cost)\n        if len(cost_history) > 1 and abs(cost - cost_history[-2]) < 1e-12:\n            break"
    assert differing(checked(tmp_path, PLAIN, ("append(cost)", stop), **BUNDLED)) == ["train_nn"]


@pytest.mark.parametrize(
    ("function", "old", "new"),
    [
        ("backward_prop", "w2.T @ dz2", "w2.squeeze()[:, None] * dz2"),
        ("train_nn", "append(cost)", "append(cost)\n        learning_rate /= 1 + (cost > 1.5 * cost_history[0])"),
    ],
    ids=["one hidden neuron", "a cost that rises"],
)
def test_a_fault_that_the_courses_run_never_meets_is_found(no_r, tmp_path, function, old, new):
    assert differing(checked(tmp_path, PLAIN, (old, new), **BUNDLED)) == [function]


def test_a_variable_with_another_name_than_rs_is_blamed_on_its_line(no_r, tmp_path):
    text = edited(PLAIN, ("dz2 = a2 - y", "dz2 = y - a2")).replace("dz2", "error")
    [divergence] = checked(tmp_path, text, **BUNDLED).runs[0].divergences
    assert (divergence.variable, divergence.py_line) == ("error", line_of(text, "error = y"))
    assert "wrong sign" in divergence.hint and "dz2 <-" in divergence.expected.line.text


def test_a_training_that_returns_other_weights_than_its_last_is_blamed_on_its_result(no_r, tmp_path):
    text = edited(PLAIN, ('"updated_params": params', '"updated_params": random_params(x, layer_size)'))
    [divergence] = checked(tmp_path, text, **BUNDLED).runs[0].divergences
    assert divergence.py_line == line_of(text, '"updated_params": random_params')


def test_a_line_that_fails_while_it_sets_a_size_is_not_said_to_leave_it_unset(no_r, tmp_path):
    report = checked(tmp_path, PLAIN, ("m = x.shape[1]\n    a2", "m, n = x.size\n    a2"), **BUNDLED)
    assert "TypeError" in str(report) and "does not set" not in str(report)


def test_a_size_from_the_top_of_the_file_is_pointed_out(no_r, tmp_path):
    text = "m = 1000\n" + edited(PLAIN, ("m = x.shape[1]\n    a2", "a2"))
    [divergence] = checked(tmp_path, text, **BUNDLED).runs[0].divergences
    assert f"uses m on line {line_of(text, 'cost = -np.sum')}, but does not set it" in divergence.problem


@pytest.mark.live_r
def test_the_expected_line_is_that_of_the_users_r_file(original, tmp_path):
    report = checked(tmp_path, PLAIN, ("(1 - a1**2)", "(1 - a1)"), iters=5, r_file=original)
    [divergence] = report.runs[0].divergences
    assert (divergence.variable, divergence.r_line) == ("dz1", line_of(original.read_text(), "dz1 <-"))
    assert "expected:" in str(report) and original.read_text().split("\n")[divergence.r_line - 1].strip() in str(report)


def test_a_second_fault_is_not_hidden_by_the_first(no_r, tmp_path):
    changes = [("np.exp(-x)", "np.exp(x)"), ('+ params["b2"]', '- params["b2"]'), ("append(cost)", "append(-cost)")]
    [run] = checked(tmp_path, PLAIN, *changes).runs
    assert [divergence.function for divergence in run.divergences] == ["sigmoid_activation", "forward_prop", "train_nn"]
    assert (run.functions["predict_nn"], run.functions["backward_prop"]) == ("not checked", "agrees")


def test_a_difference_is_printed_once(no_r, tmp_path):
    text = str(checked(tmp_path, PLAIN, ("dw2 = 1 / m * ", "dw2 = "), **BUNDLED))
    assert text.startswith("backward_prop: dw2 differs at") and text.count("dw2 differs") == 1


def test_only_a_body_that_does_nothing_is_not_written_yet(no_r, tmp_path):
    text = PLAIN + 'def get_cost(x, y, cache):\n    """The cost."""\n    ...\n'
    text += "def update_params(grads, params, learning_rate):\n    return None\n"
    text += "def backward_prop(x, y, cache, params, layer_size):\n    m = 1\n"
    functions = checked(tmp_path, text, **BUNDLED).runs[0].functions
    assert (functions["get_cost"], functions["update_params"]) == ("not checked", "not checked")
    assert functions["backward_prop"] == "differs"


def test_a_half_finished_file_gets_a_verdict_for_each_function(no_r, nnport, tmp_path):
    text = PLAIN[: PLAIN.index("def update_params")] + "def train_nn(*arguments):\n    raise NotImplementedError\n"
    text += "def predict_nn(x, trained_model):\n    pass\n"
    status, output, _ = nnport("parity", "--iters", 1000, "--json", "--py-file", write(tmp_path / "mine.py", text))
    [run] = json.loads(output)["runs"]
    assert (status, run["divergences"], run["max_cost_error"]) == (1, [], None)
    assert list(run["functions"].values()) == ["agrees"] * 6 + ["not checked"] * 3


@pytest.mark.parametrize(
    ("function", "argument", "statement", "before"),
    [
        ("predict_nn", "x", "x *= 0", "return pred"),
        ("predict_nn", "trained_model", 'trained_model["updated_params"]["w1"][:] = 0', "return pred"),
        ("backward_prop", "cache", "a2 -= y", 'return {"dw1"'),
        (
            "update_params",
            "params",
            'params["w1"] *= 2',
            'return {"w1": w1, "b1": b1, "w2": w2, "b2": b2}\n\n\ndef train',
        ),
    ],
)
def test_a_changed_argument_fails(no_r, tmp_path, function, argument, statement, before):
    report = checked(tmp_path, PLAIN, (before, f"{statement}\n    {before}"), **BUNDLED)
    assert differing(report) == [function] and f"changed its argument {argument} " in str(report).split("\n")[0]
    assert report.runs[0].divergences[0].py_line == line_of(PLAIN, before)


def test_an_unused_function_that_is_wrong_does_not_agree(no_r, tmp_path):
    report = checked(tmp_path, STUDENT + "def sigmoid_activation(x): pass", **BUNDLED)
    assert not report.passed and differing(report) == ["sigmoid_activation"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"w1"', '"W1"', "rename 'W1' to 'w1'"),
        ("np.random.rand(n_h, n_x)", "np.tile(np.random.rand(n_x), (n_h, 1))", "all the rows of w1 alike"),
        ("rand(", "randn(", "randn"),
        ("np.random.rand(", "np.random.RandomState(1).rand(", "gives w2 the numbers of w1"),
        ("rand(n_y, n_h) * 0.01", "rand(n_y, n_h) * 0.0095", "draws w2 from"),
        ("np.zeros((n_h, 1))", "np.zeros((1, n_h))", "shape"),
    ],
)
def test_wrong_starting_weights_are_explained_in_the_first_line(no_r, tmp_path, old, new, cause):
    text = str(checked(tmp_path, PLAIN, (old, new)))
    assert cause in text.split("\n")[0] and " ok\n" not in text


def test_rs_own_draws_must_be_in_rs_cells(no_r, tmp_path):
    changes = [
        (
            "def random_params(x, layer_size):",
            "def random_params(x, layer_size, seed=1):\n    rng = port.r.Random(seed)",
        ),
        ("np.random.rand(n_h, n_x)", 'rng.runif(n_h * n_x).reshape((n_h, n_x), order="F")'),
    ]
    [divergence] = checked(tmp_path, "import port\n" + PLAIN, *changes).runs[0].divergences
    assert divergence.function == "random_params" and "by column" in divergence.hint


def test_train_nn_must_start_from_random_params(no_r, tmp_path):
    text = edited(PLAIN, ("params = random_params(", "params = draw(")) + "draw = random_params"
    assert "must call random_params" in checked(tmp_path, text, **BUNDLED).runs[0].divergences[0].hint


@pytest.mark.live_r
def test_a_difference_only_with_several_outputs_is_a_notice_unless_the_run_has_several(tmp_path, default_xy):
    change = "1 / m * np.sum(dz2)", "1 / m * np.sum(dz2, axis=1, keepdims=True)"
    with pytest.warns(port.Notice, match="With several outputs.*backward_prop"):
        assert checked(tmp_path, PLAIN, change, iters=5).passed
    x, y = default_xy
    assert differing(checked(tmp_path, PLAIN, change, x=x, y=np.vstack([y, 1 - y]), iters=5)) == ["backward_prop"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("def f(:\n", "SyntaxError"),
        ("import sys\nsys.exit(0)\n", "exits on line 2"),
        ("import numpy\n", "does not define get_layer_size"),
    ],
    ids=range(3),
)
def test_a_broken_file_gets_one_message(no_r, nnport, tmp_path, text, cause):
    status, _, error = nnport("parity", "--py-file", write(tmp_path / "mine.py", text))
    assert (status, error.count("\n")) == (2, 1) and cause in error and "mine.py" in error


def test_of_a_notebook_only_what_the_functions_need_is_run(no_r, tmp_path):
    functions = edited(PLAIN, ("0.01", 'SETTINGS["scale"]'), ("dw2 = 1 / m", "dw2 = 2 / m"))
    setup = "%matplotlib inline\nimport a_plotting_library\nx = open('absent.csv').read()\nSETTINGS = {}"
    cells = [
        setup,
        functions,
        'SETTINGS.update(scale=0.01)\nmodel = train_nn(x, y, 10**9, 10, 0.9)\nnp.mean(model["c"])',
    ]
    path = write(tmp_path / "mine.ipynb", notebook(cells))
    [divergence] = check(py_file=path, **BUNDLED).runs[0].divergences
    assert divergence.py_line == line_of(path.read_text(), "dw2 = 2") and "cell 2" in str(divergence)


@pytest.mark.live_r
def test_flags_that_neither_side_takes_are_refused(original, tmp_path):
    with pytest.raises(ValueError, match="Drop the flags"):
        checked(tmp_path, PLAIN, iters=5, r_file=original, corrected_bias=True)


def test_a_corrected_translation_is_told_its_flags(no_r, tmp_path):
    report = checked(tmp_path, STUDENT, ("hidden.sum()", "hidden.sum(axis=1)"))
    assert report.to_dict()["runs"][0]["matching_flags"] == ["--corrected-bias"]


@pytest.mark.live_r
def test_two_files_may_agree_on_another_network_than_the_courses(tmp_path):
    r_file = write(tmp_path / "mine.R", edited(REFERENCE.read_text(), ("sigmoid_activation(z1)", "tanh(z1)")))
    py_file = write(tmp_path / "mine.py", edited(PLAIN, ("sigmoid_activation(z1)", "np.tanh(z1)")))
    assert_parity(iters=120, r_file=r_file, py_file=py_file)
