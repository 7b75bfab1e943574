"""One cause is reported once, at its line, in a student's words."""

import re
import textwrap

import pytest

from parity_tests.support import edited, write
from parity_tests.support.course_files import BUNDLED, PLAIN, line_of
from port.parity import check

pytestmark = pytest.mark.filterwarnings("ignore:With several outputs")

NAMES = re.findall(r"def (\w+)", PLAIN)
CORRECTED_BY_DEFAULT = edited(
    PLAIN,
    ("params, layer_size):\n    m =", "params, layer_size, corrected_derivative=True):\n    m ="),
    ("(1 - a1**2)", "(a1 * (1 - a1) if corrected_derivative else 1 - a1**2)"),
)
EXAMPLES_IN_ROWS = edited(
    PLAIN,
    ("n_x = x.shape[0]", "n_x = np.shape(x)[1]"),
    ("n_y = y.shape[0]", "n_y = np.shape(y)[1]"),
    ("m = x.shape[1]", "m = len(x)"),
    ('params["w1"] @ x + params["b1"]', 'x @ params["w1"].T + params["b1"].T'),
    ('params["w2"] @ a1 + params["b2"]', 'a1 @ params["w2"].T + params["b2"].T'),
    ("dz2 @ a1.T", "dz2.T @ a1"),
    ("w2.T @ dz2", "dz2 @ w2"),
    ("dz1 @ x.T", "dz1.T @ x"),
)
WEIGHTS_TRANSPOSED = edited(
    PLAIN,
    ("rand(n_h, n_x)", "rand(n_x, n_h)"),
    ("rand(n_y, n_h)", "rand(n_h, n_y)"),
    ('"] @ ', '"].T @ '),
    ("dz2 @ a1.T", "a1 @ dz2.T"),
    ("w2.T @ dz2", "w2 @ dz2"),
    ("dz1 @ x.T", "x @ dz1.T"),
)
IN_PLACE = 'w1 = params["w1"] - learning_rate * grads["dw1"]\n    b1 = params["b1"] - learning_rate * grads["db1"]'
UPDATE_IN_PLACE = "for key in params:\n        params[key] -= learning_rate * grads['d' + key]\n    return params"
TWO_BREAKS = (
    "append(cost)\n        if cost < -1:\n            break\n        if cost < 1e-10:\n            break  # done"
)


def as_a_class(decorator="", receiver="self"):
    body = PLAIN[PLAIN.index("def ") :]
    body = re.sub(r"def (\w+)\(", rf"{decorator}def \1({'' if decorator else 'self, '}", body)
    body = re.sub(rf"= ({'|'.join(NAMES)})\(", rf"= {receiver}.\1(", body)
    return "import numpy as np\nclass Net:\n" + textwrap.indent(body, "    ") + "net = Net()\n"


def checked(tmp_path, text):
    return check(py_file=write(tmp_path / "mine.py", text), **BUNDLED)


# The file, the function to blame, a piece of the line to blame, and words of the explanation.
CAUSES = {
    "a break in the loop": (edited(PLAIN, ("append(cost)", TWO_BREAKS)), "train_nn", "break  # done", "`break` cuts"),
    "a loop that ends at a low cost": (
        edited(PLAIN, ("for _ in range(iters)", "while len(cost_history) < iters and min([1, *cost_history]) > 1e-9")),
        *("train_nn", "while len", "exactly `iters`"),
    ),
    "a caret between whole numbers": (edited(PLAIN, ("n_x) * 0.01", "n_x) * (10^-2)")), "random_params", "10^", "`**`"),
    "biases of whole numbers": (
        edited(PLAIN, ("np.zeros((n_h, 1))", "np.full((n_h, 1), 0)"), (IN_PLACE, UPDATE_IN_PLACE)),
        *("random_params", "b1 = np.full", "b1 as whole numbers"),
    ),
    "a correction that is on by default": (CORRECTED_BY_DEFAULT, "backward_prop", "def backward_prop", "by default"),
    "arguments in another order": (
        edited(PLAIN, ("update_params(grads, params,", "update_params(params, grads,")),
        *("update_params", "def update_params", "another order"),
    ),
    "arguments in another order, under other names": (
        edited(
            PLAIN,
            ("get_cost(x, y, cache):", "get_cost(values, inputs, labels):\n    cache, x, y = values, inputs, labels"),
        ),
        *("get_cost", "def get_cost", "another order"),
    ),
    "an unused argument left out": (
        edited(PLAIN, ("random_params(x, layer_size)", "random_params(layer_size)")),
        *("random_params", "def random_params", "def random_params(x, layer_size)"),
    ),
    "a caret for a power": (edited(PLAIN, ("a1**2", "a1^2")), "backward_prop", "a1^2", "Write `**`"),
    "a function of R's": (edited(PLAIN, ("n_x = x.shape[0]", "n_x = nrow(x)")), "get_layer_size", "nrow", "x.shape[0]"),
    "keys in capitals": (
        re.sub(r'"(d?)([wza])([12])"', lambda key: f'"{key[1]}{key[2].upper()}{key[3]}"', PLAIN),
        *("random_params", 'return {"W1"', "'dW2' to 'dw2'"),
    ),
    "keys of the student's own": (PLAIN.replace('"a2"', '"output"'), "forward_prop", '"output": a2', "lacks 'a2'"),
    "examples in rows": (EXAMPLES_IN_ROWS, "get_layer_size", "n_x = np.shape", "examples in rows"),
    "weights the other way round": (WEIGHTS_TRANSPOSED, "random_params", "w1 = np.random", "weights transposed"),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_a_cause_is_reported_once_at_its_line(no_r, tmp_path, cause):
    text, function, piece, words = CAUSES[cause]
    [run] = checked(tmp_path, text).runs
    [divergence] = run.divergences
    assert (run.verdict, divergence.function, divergence.py_line) == ("failed", function, line_of(text, piece))
    assert words in str(divergence)


def test_a_fault_of_its_own_is_not_hidden_by_a_shared_cause(no_r, tmp_path):
    text = edited(EXAMPLES_IN_ROWS, ('- learning_rate * grads["db2"]', '+ learning_rate * grads["db2"]'))
    [run] = checked(tmp_path, text).runs
    assert [divergence.function for divergence in run.divergences] == ["get_layer_size", "update_params"]


def test_a_bias_gradient_for_each_unit_is_reported_once_beside_rs_sum(no_r, tmp_path):
    report = checked(tmp_path, edited(PLAIN, ("np.sum(dz1)", "np.sum(dz1, axis=1, keepdims=True)")))
    [divergence] = report.runs[0].divergences
    assert "sum(dz1)" in divergence.expected.line.text and "sum over the whole layer" in divergence.hint
    assert str(report).count("db1 differs") == 1 and report.runs[0].gradients == "corrected bias"


@pytest.mark.parametrize(
    "text",
    [
        as_a_class() + "".join(f"{name} = net.{name}\n" for name in NAMES),
        as_a_class("@staticmethod\n", "Net") + "".join(f"{name} = Net.{name}\n" for name in NAMES),
        as_a_class() + "".join(f"def {name}(*a):\n    return net.{name}(*a)\n" for name in NAMES),
    ],
    ids=["bound", "static", "wrapped"],
)
def test_methods_that_are_exported_under_the_courses_names_pass(no_r, tmp_path, text):
    report = checked(tmp_path, text)
    assert report.passed, report


def test_a_method_gets_rs_weights_only_if_it_is_the_random_params_that_was_checked(no_r, tmp_path):
    text = PLAIN + as_a_class().replace("* 0.01", "* 0.02") + "train_nn = net.train_nn\n"
    assert checked(tmp_path, text).runs[0].functions["train_nn"] == "differs"


def test_a_class_is_told_that_its_functions_are_methods(no_r, tmp_path):
    with pytest.raises(ValueError, match=r"methods of the class Net.*train_nn = net\.train_nn"):
        checked(tmp_path, as_a_class())


def test_functions_under_the_main_guard_are_told_to_move(no_r, tmp_path):
    with pytest.raises(ValueError, match="Move them to the top level"):
        checked(tmp_path, "if __name__ == '__main__':\n" + textwrap.indent(PLAIN, "    "))


def test_a_function_under_another_name_is_pointed_out(no_r, tmp_path):
    report = checked(tmp_path, PLAIN.replace("predict_nn", "predict"))
    assert report.verdict == "incomplete" and "If predict is meant for it, rename" in str(report)


@pytest.mark.live_r
def test_the_courses_gradients_and_the_corrected_ones_are_accepted_in_one_run(tmp_path):
    corrected = edited(PLAIN, ("(1 - a1**2)", "a1 * (1 - a1)"))
    files = {
        "a.py": PLAIN,
        "b.py": CORRECTED_BY_DEFAULT,
        "c.py": edited(corrected, ("np.sum(dz1)", "np.sum(dz1, axis=1, keepdims=True)")),
        "d.py": edited(corrected, ("dw1 = 1 / m * ", "dw1 = ")),
    }
    for name, text in files.items():
        write(tmp_path / name, text)
    rows = check(py_file=tmp_path, iters=5, accept_corrected=True).files
    assert [(row.passed, row.gradients) for row in rows] == [
        (True, "course"),
        (True, "corrected derivative"),
        (True, "corrected derivative and bias"),
        (False, None),
    ]
    assert [divergence.variable for divergence in rows[3].runs[0].divergences] == ["dw1"]
