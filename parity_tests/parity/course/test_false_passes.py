"""Files that are right on the course's run, but differ from R on another valid input, or are no translation."""

import json

import pytest

from parity_tests.support import REFERENCE, edited, write
from parity_tests.support.course_files import BUNDLED, PLAIN, line_of
from port.parity import check

LOGS = "np.log(a2) * y + np.log(1 - a2) * (1 - y)"
A2 = 'a2 = cache["a2"]\n    log'
SIGMOID = "1 / (1 + np.exp(-x))"
EPSILON, CLIP = "adds an epsilon", "clips the values"
W2 = "np.random.rand(n_y, n_h) * 0.01"


def checked(tmp_path, text, **settings):
    return check(py_file=write(tmp_path / "mine.py", text), **settings or BUNDLED)


def only_divergence(tmp_path, text):
    report = checked(tmp_path, text)
    [divergence] = report.runs[0].divergences
    assert report.verdict == "failed" and not report and not report.runs[0]
    return divergence


@pytest.mark.parametrize(
    ("kind", "new"),
    [("matrix", f"np.matrix({W2})"), ("list", f"({W2}).tolist()"), ("DataFrame", f"pd.DataFrame({W2})")],
)
def test_training_starts_from_the_kind_of_value_that_random_params_returns(no_r, tmp_path, kind, new):
    divergence = only_divergence(tmp_path, "import pandas as pd\n" + edited(PLAIN, (W2, new)))
    assert divergence.function == "random_params" and f"w2 as a {kind}" in divergence.problem


def test_training_may_not_refill_the_model_that_it_returned_before(no_r, tmp_path):
    shared = (
        "\nMODEL, fresh = {}, train_nn\ndef train_nn(*a, **k):\n    MODEL.update(fresh(*a, **k))\n    return MODEL\n"
    )
    divergence = only_divergence(tmp_path, PLAIN + shared)
    assert divergence.function == "train_nn" and "what an earlier call returned" in divergence.problem


def test_the_report_gives_the_largest_error_of_each_function_that_agrees(no_r, tmp_path):
    [run] = checked(tmp_path, edited(PLAIN, ("return cost", "return cost * (1 + 2**-50)"))).to_dict()["runs"]
    assert run["largest_errors"]["get_layer_size"] == 0 and 2**-51 < run["largest_errors"]["get_cost"] < 2**-47


# The function that differs, the old and the new text.
FAULTS = {
    "labels as whole numbers": ("backward_prop", "a2 - y", "a2 - y.astype(int)"),
    "labels as a choice": ("get_cost", LOGS, "np.log(np.where(y == 1, a2, 1 - a2))"),
    "a stop at a low cost": ("train_nn", "append(cost)", "append(cost)\n        if cost < 1e-10: break"),
    "a stop at NaN": ("train_nn", "append(cost)", "append(cost)\n        if np.isnan(cost): break"),
    "a tiny cost as zero": ("get_cost", "return cost", "return 0 if cost < 1e-12 else cost"),
    "tiny weights as zero": ("update_params", 'grads["dw1"]\n', 'grads["dw1"]\n    w1 = w1 * (abs(w1) > 1e-20)\n'),
    "a tiny activation as zero": ("sigmoid_activation", SIGMOID, f"(x > -40) * {SIGMOID}"),
    "a tiny prediction with few digits": ("predict_nn", "return pred", "return pred.round(18)"),
    "a sigmoid that overflows": ("sigmoid_activation", SIGMOID, "np.exp(x) / (1 + np.exp(x))"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_needs_unusual_values_is_found(no_r, tmp_path, fault):
    function, old, new = FAULTS[fault]
    assert only_divergence(tmp_path, edited(PLAIN, (old, new))).function == function


# The function that differs, the old text, the new text with the guard in braces, and the kind of guard.
GUARDS = [
    ("get_cost", LOGS, "np.log({a2 + 1e-15}) * y + np.log(1 - a2 + 1e-15) * (1 - y)", EPSILON),
    ("get_cost", "log(a2)", "log({a2 + np.finfo(float).eps})", EPSILON),
    ("get_cost", "log(1 - a2)", "log({1 - a2 + TINY})", EPSILON),
    ("get_cost", A2, 'a2 = {np.clip(cache["a2"], 1e-7, 1 - 1e-7)}\n    log', CLIP),
    ("get_cost", A2, 'eps = 1e-12\n    a2 = {cache["a2"].clip(eps, 1 - eps)}\n    log', CLIP),
    ("get_cost", A2, 'a2 = cache["a2"].copy()\n    {a2[a2 == 0] = 1e-15}\n    log', CLIP),
    ("get_cost", "np.log(1 - a2)", "(lambda p, least=10**-20: np.log({np.maximum(p, least)}))(1 - a2)", CLIP),
    ("get_cost", "np.sum(logprobs / m)", "{np.nansum(logprobs / m)}", "hides NaN"),
    ("sigmoid_activation", "exp(-x)", "exp(-{np.clip(x, -500, 500)})", CLIP),
    ("update_params", 'grads["dw1"]\n', 'grads["dw1"]\n    w1 = {np.clip(w1, -1e6, 1e6)}\n', CLIP),
    ("predict_nn", "return pred", "return {np.minimum(pred, 1 - 1e-15)}", CLIP),
]


@pytest.mark.parametrize(("function", "old", "new", "kind"), GUARDS, ids=range(len(GUARDS)))
def test_a_guard_differs_at_its_line_with_a_hint_that_names_it(no_r, tmp_path, function, old, new, kind):
    guard = new[new.index("{") + 1 : new.index("}")]
    text = "TINY = 1e-300\n" + edited(PLAIN, (old, new.replace("{", "").replace("}", "")))
    divergence = only_divergence(tmp_path, text)
    assert (divergence.function, divergence.py_line) == (function, line_of(text, guard))
    assert divergence.hint.startswith(f"`{guard}` {kind}.")


def test_a_guard_is_found_in_a_helper_and_a_harmless_one_is_not_blamed(no_r, tmp_path):
    text = edited(PLAIN, ("m = x.shape[1]\n    a2", "m = max(x.shape[1], 1)\n    a2"), ("np.log(", "safe_log("))
    text += "def safe_log(p):\n    return np.log(p + 1e-9)\n"
    divergence = only_divergence(tmp_path, text)
    assert divergence.py_line == line_of(text, "p + 1e-9") and "`p + 1e-9`" in divergence.hint
    wrong = edited(text, ("p + 1e-9", "p"), ("cost = -np.sum", "cost = np.sum"))
    assert "wrong sign" in only_divergence(tmp_path, wrong).hint


def test_a_cost_that_stays_finite_where_rs_does_not_is_told_so(no_r, tmp_path):
    text = edited(PLAIN, (LOGS, 'y * cache["z2"] - np.logaddexp(0, cache["z2"])'))
    assert "guard" in only_divergence(tmp_path, text).hint


@pytest.mark.live_r
@pytest.mark.parametrize(("new", "kind"), [("pmax(a2, 1e-15)", CLIP), ("a2 + 1e-15", EPSILON)])
def test_a_guard_in_r_is_named(tmp_path, new, kind):
    text = edited(REFERENCE.read_text(), ("log(a2)", f"log({new})"))
    [divergence] = check(r_file=write(tmp_path / "mine.R", text), iters=2).runs[0].divergences
    assert (divergence.function, divergence.r_line) == ("get_cost", line_of(text, new)) and kind in divergence.hint


def test_functions_that_are_nnports_own_are_not_checked(no_r, nnport, tmp_path):
    path = write(tmp_path / "mine.py", "from port import *")
    status, output, _ = nnport("parity", "--iters", 1000, "--json", "--py-file", path)
    result = json.loads(output)
    [run] = result["runs"]
    assert (status, result["passed"], result["verdict"], run["verdict"]) == (1, False, "incomplete", "incomplete")
    assert set(run["functions"].values()) == {"not checked"} and "nnport's own" in run["not_checked"]["train_nn"]


def test_a_function_that_hands_its_work_to_nnport_is_not_checked(no_r, tmp_path):
    report = checked(
        tmp_path, PLAIN + "def get_cost(x, y, cache):\n    import port\n    return port.get_cost(x, y, cache)"
    )
    assert not report and report.runs[0].unchecked == ["get_cost"]
    assert str(report).split("\n")[-1].startswith("INCOMPLETE: nothing differs, but get_cost could not be checked.")
