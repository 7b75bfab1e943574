"""Faults planted in R code are blamed on the right function, and harmless rewrites pass."""

import pytest

from parity_tests.support import REFERENCE, edited, write
from port.parity import check

pytestmark = pytest.mark.live_r

CHAOTIC = {"iters": 300, "hidden_neurons": 25, "learning_rate": 30}
UPDATE = "params, learning_rate)\n    initial_params"  # the end of train_nn's call of update_params


def after(calls, function, change):
    """R that makes `function` go wrong only after so many calls."""
    return f"""
    calls <- 0
    right <- {function}
    {function} <- function(...) {{ calls <<- calls + 1; value <- right(...); if (calls > {calls}) {change}; value }}"""


# (the function to blame, the quantity, the iteration): the old and the new text, or text to add.
FAULTS = [
    (("get_layer_size", "n_h", 1), "n_h <- hidden_neurons", "n_h <- hidden_neurons + 1"),
    (("random_params", "w1", 1), "0.01 * t(", "0.01 * (1 + 1e-9) * t("),
    (("random_params", "b2", 1), "b2 <- matrix(0,", "b2 <- matrix(1e-9,"),
    (("random_params", "w1", 1), "runif(n_h * n_x)", "runif(min(n_h * n_x, 200))"),
    (("random_params", "result", 1), "  params <- list(", "  runif(1)\n  params <- list("),
    (("sigmoid_activation", "a1", 1), "(exp(-x) + 1)", "(exp(-x) + 1 + 1e-9)"),
    (("forward_prop", "z1", 2), "+ drop(b1)", "- drop(b1)"),
    (("forward_prop", "z2", 1), "+ drop(b2)", "+ drop(b2) + 1e-9"),
    (("forward_prop", "a2", 151), None, after(150, "forward_prop", "value$a2[7] <- value$a2[7] + 1e-4")),
    (("get_cost", "cost", 1), "log(a2)", "log(a2 + 1e-9)"),
    (("get_cost", "cost", 121), None, after(120, "get_cost", "value <- value * (1 + 1e-9)")),
    (("backward_prop", "db1", 1), "else sum(dz1)", "else rowSums(dz1)"),
    (("backward_prop", "dw1", 1), "dw1 <- 1 / m *", "dw1 <- (1 + 1e-9) / m *"),
    (("backward_prop", "dw1", 181), None, after(180, "backward_prop", "value$dw1[2, 3] <- 0")),
    (("update_params", "w1", 1), "- learning_rate *", "- (1 + 1e-9) * learning_rate *"),
    # Too small to move the whole runs apart, so it shows in the first sampled step, taken after the training.
    (("update_params", "w2", 111), None, after(199, "update_params", "value$w2 <- value$w2 + 1e-12")),
    (("train_nn", "cost_hist", 2), UPDATE, "params, learning_rate * (1 + 1e-9))\n    initial_params"),
    (("train_nn", "cost_hist", 152), UPDATE, "params, learning_rate / (1 + (i > 150)))\n    initial_params"),
    (("train_nn", "cost_hist", 5), "cost_hist = cost_history", "cost_hist = cost_history[-iters]"),
    (
        ("train_nn", "w1", 5),
        "list(updated_params = updated_params,",
        "list(updated_params = lapply(updated_params, signif, 9),",
    ),
    (
        ("train_nn", "cost_hist", 1),
        "  initial_params <- random_params(",
        "  runif(1)\n  initial_params <- random_params(",
    ),
    (("predict_nn", "pred", 1), "fwd_prop$a2", "fwd_prop$a2 * (1 - 1e-9)"),
]

REWRITES = [
    [
        ("dz1", "delta"),
        ("cost_history", "history"),
        ("fwd_prop", "outputs"),
        ("-sum(logprobs / m)", "-sum(rev(logprobs)) / m"),
    ],
    [
        ("1 - a1^2", "(1 - a1) * (1 + a1)"),
        ("1 / (exp(-x) + 1)", "plogis(x)"),
        ("else sum(dz1)", "else sum(rowSums(dz1))"),
    ],
    [("1 / m * (dz1 %*% t(x))", "t(apply(dz1, 1, function(unit) x %*% unit / ncol(x)))")],
    [("0.01 * t(", "1 / 100 * t("), ("z1 = z1, ", ""), ("log(1 - a2)", "log1p(-a2)")],
    [("sigmoid_activation <- function", "squash <- function"), ("sigmoid_activation(", "squash(")],
    [
        ("matrix(0, n_h, 1)", "numeric(n_h)"),
        ("drop(b1)", "b1"),
        ("db1 <- matrix(", "db1 <- c("),
        ("sum(dz1)), nrow(dz1), 1)", "sum(dz1)))"),
    ],
    [("n_y = n_y)", "n_y = n_y, m = ncol(x))"), ("m <- ncol(x)\n  a1", "m <- layer_size$m\n  a1")],
]


def planted(tmp_path, old, new):
    text = REFERENCE.read_text()
    return write(tmp_path / "mine.R", text + new if old is None else edited(text, (old, new)))


@pytest.mark.parametrize(("blame", "old", "new"), FAULTS, ids=[f"{n}-{fault[0][0]}" for n, fault in enumerate(FAULTS)])
def test_fault_is_blamed_on_its_function(tmp_path, blame, old, new):
    report = check(iters=200, r_file=planted(tmp_path, old, new))
    [run] = report.runs
    first = run.first_divergence
    assert not report.passed and (first.function, first.quantity, first.iteration) == blame
    assert [function for function, verdict in run.functions.items() if verdict == "differs"] == [blame[0]]


def test_the_cell_and_both_values_are_reported(tmp_path):
    r_file = planted(tmp_path, None, after(3, "backward_prop", "value$dw1[2, 5] <- 7"))
    report = check(iters=10, r_file=r_file)
    first = report.runs[0].first_divergence
    assert (first.cell, first.r_value) == ((2, 5), 7) and abs(first.python_value) < 0.1
    assert first.headline == "backward_prop: dw1 differs at [2, 5] in iteration 4. Seen on the asked run."


@pytest.mark.parametrize(
    ("changes", "settings"),
    [*((changes, {"iters": 120}) for changes in REWRITES), (REWRITES[1] + REWRITES[2] + REWRITES[3], CHAOTIC)],
)
def test_harmless_rewrite_passes(tmp_path, changes, settings):
    report = check(r_file=write(tmp_path / "mine.R", edited(REFERENCE.read_text(), *changes)), **settings)
    assert report.passed, report


@pytest.mark.parametrize(
    ("function", "old", "new"),
    [
        ("update_params", None, after(250, "update_params", "value$w2 <- value$w2 * (1 + 1e-9)")),
        ("train_nn", UPDATE, "params, learning_rate * (1 + 1e-9 * (i > 200)))\n    initial_params"),
        ("predict_nn", "fwd_prop$a2", "fwd_prop$a2 + 1e-7"),
    ],
)
def test_a_fault_still_fails_under_chaotic_settings(tmp_path, function, old, new):
    [run] = check(r_file=planted(tmp_path, old, new), **CHAOTIC).runs
    assert (run.passed, [divergence.function for divergence in run.divergences]) == (False, [function])


def test_exact_sees_a_change_in_rounding(tmp_path):
    [run] = check(iters=50, exact=True, r_file=planted(tmp_path, *REWRITES[1][0])).runs
    assert run.first_divergence.function == "backward_prop" and run.to_dict()["differing_bits"] > 0


def test_a_corrected_copy_is_told_its_flags(tmp_path):
    text = edited(REFERENCE.read_text(), ("else 1 - a1^2", "else a1 * (1 - a1)"), ("corrected_", "fixed_"))
    r_file = write(tmp_path / "mine.R", text)
    assert "match with --corrected-derivative:" in str(check(iters=20, r_file=r_file))
    assert check(iters=20, r_file=r_file, corrected_derivative=True).passed


def test_the_original_is_told_to_drop_the_flags(original):
    assert "match without --corrected-bias" in str(check(iters=20, r_file=original, corrected_bias=True))
