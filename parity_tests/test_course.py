"""The eight functions against R's, one at a time, and what the port adds to them."""

import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import port
from parity_tests.support import REFERENCE, functions_of
from port import r

BOTH = {"corrected_derivative": True, "corrected_bias": True}
X, Y = [[0.5, -1, 2, 0], [1, 0, -2, 3]], [[0, 1, 1, 0]]


def problem(features, examples, outputs, seed):
    rng = r.Random(seed)
    x = rng.rnorm(features * examples).reshape(features, examples)
    return x, rng.runif(outputs * examples).round().reshape(outputs, examples)


def assert_same_list(ours, theirs):
    assert list(ours) == list(theirs)
    for key in theirs:
        assert_allclose(ours[key], theirs[key], rtol=1e-13, atol=1e-14, strict=True, err_msg=key)


@given(
    st.integers(1, 6), st.integers(1, 12), st.integers(1, 6), st.integers(1, 3), st.integers(-(2**31) + 1, 2**31 - 1)
)
@example(1, 1, 1, 1, 0)
@example(1, 9, 4, 1, 1)
@example(4, 1, 3, 3, 2)
@example(4, 9, 1, 2, 3)
def test_each_function_matches_r(live_r, r_file, features, examples, hidden, outputs, seed):
    code, (x, y) = functions_of(live_r, r_file), problem(features, examples, outputs, seed)

    sizes = port.get_layer_size(x, y, hidden)
    assert sizes == {key: value[0] for key, value in live_r(code["get_layer_size"], x, y, hidden).items()}

    live_r("set.seed", seed)
    drawn = live_r(code["random_params"], x, sizes)
    for key, values in port.random_params(x, sizes, seed=seed).items():
        assert_array_equal(values, drawn[key], strict=True)

    # Far from the start, where the hidden units differ and the biases are not zero.
    params = {key: r.Random(7).rnorm(values.size).reshape(values.shape) for key, values in drawn.items()}
    cache = live_r(code["forward_prop"], x, params, sizes)
    grads = live_r(code["backward_prop"], x, y, cache, params, sizes)
    model = {"updated_params": params, "layer_size": sizes}
    assert_allclose(port.sigmoid_activation(9 * x), live_r(code["sigmoid_activation"], 9 * x), rtol=1e-15)
    assert_same_list(port.forward_prop(x, params, sizes), cache)
    assert_allclose(port.get_cost(x, y, cache), live_r(code["get_cost"], x, y, cache)[0], rtol=1e-14)
    assert_same_list(port.backward_prop(x, y, cache, params, sizes), grads)
    assert_same_list(port.update_params(grads, params, 0.3), live_r(code["update_params"], grads, params, 0.3))
    assert_allclose(port.predict_nn(x, model), live_r(code["predict_nn"], x, model), rtol=1e-13, strict=True)

    live_r("set.seed", seed)
    theirs, ours = live_r(code["train_nn"], x, y, 20, hidden, 0.5), port.train_nn(x, y, 20, hidden, 0.5, seed=seed)
    assert list(ours) == list(theirs)
    assert_allclose(ours["cost_hist"], theirs["cost_hist"], rtol=1e-13, strict=True)
    assert_same_list(ours["updated_params"], theirs["updated_params"])


@pytest.mark.parametrize("hidden", [1, 3, 10, 25])
@pytest.mark.parametrize("rate", [0.05, 0.9, 3, 500])
def test_reference_is_identical_to_the_original(live_r, original, default_xy, hidden, rate):
    same = """function(a, b, x, y, seed, iters, hidden, rate) {
      run <- function(code) {
        set.seed(seed)
        printed <- capture.output(model <- code$train_nn(x, y, iters, hidden, rate))
        cache <- code$forward_prop(x, model$updated_params, model$layer_size)
        grads <- code$backward_prop(x, y, cache, model$updated_params, model$layer_size)
        list(printed, model, cache, grads, code$predict_nn(x, model), runif(1))
      }
      rownames(x) <- paste0("x", seq_len(nrow(x)))
      identical(run(a), run(b), num.eq = FALSE)
    }"""
    codes = functions_of(live_r, REFERENCE), functions_of(live_r, original)
    cases = [
        (*default_xy, 42, 300),
        (*problem(1, 7, 1, 1), 1, 1000),
        (*problem(3, 1, 2, 2), 2, 50),
        (*problem(4, 9, 3, 3), 3, 2000),
    ]
    assert all(live_r(same, *codes, *case, hidden, rate)[0] for case in cases)


def finite_difference_error(**corrections):
    x, y = problem(3, 8, 2, 5)
    sizes = port.get_layer_size(x, y, 4)
    rng = r.Random(1)
    params = {key: rng.rnorm(v.size).reshape(v.shape) for key, v in port.random_params(x, sizes).items()}
    grads = port.backward_prop(x, y, port.forward_prop(x, params, sizes), params, sizes, **corrections)

    def cost(key, cell, step):
        moved = copy.deepcopy(params)
        moved[key][cell] += step
        return port.get_cost(x, y, port.forward_prop(x, moved, sizes))

    return max(
        abs((cost(key, cell, 1e-6) - cost(key, cell, -1e-6)) / 2e-6 - grads["d" + key][cell])
        for key in params
        for cell in np.ndindex(params[key].shape)
    )


def test_corrected_gradient_matches_finite_differences():
    assert finite_difference_error(**BOTH) < 1e-8


@pytest.mark.parametrize("corrections", [{}, {"corrected_derivative": True}, {"corrected_bias": True}])
def test_gradient_is_wrong_without_both_corrections(corrections):
    assert finite_difference_error(**corrections) > 1e-3


@pytest.mark.filterwarnings("ignore::port.Notice")
@pytest.mark.parametrize("rate", [1e-3, 0.9, 20, 500])
def test_progress_lines_are_rs(any_r, capsys, rate):
    x, y = np.array([[-50.0, -40, 40, 50]]), np.array([[0.0, 0, 1, 1]])
    lines = any_r(
        "function(f, x, y, rate) { source(f, TRUE); set.seed(1); capture.output(m <- train_nn(x, y, 3000, 3, rate)) }",
        *(str(REFERENCE), x, y, rate),
    )
    port.train_nn(x, y, 3000, 3, rate, seed=1)
    assert capsys.readouterr().out == "".join(line + "\n" for line in lines)


def test_nan_cost_stays_nan_with_one_warning():
    with pytest.warns(port.Notice, match="NaN at iteration 4.*saturated") as caught:
        costs = port.train_nn([[-50, -40, 40, 50]], [[0, 0, 1, 1]], 10, 3, 500, seed=1)["cost_hist"]
    assert len(caught) == 1 and caught[0].filename == __file__
    assert np.isnan(costs).tolist() == [False] * 3 + [True] * 7


def test_overflow_is_silent():
    assert port.sigmoid_activation([-1000, 0, 1000]).tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (pd.DataFrame(X), pd.Series(Y[0])),
        (pd.DataFrame(X).convert_dtypes(), np.array(Y, bool)),
        (np.asfortranarray(X), Y[0]),
        (np.array(X, np.float32), pd.DataFrame(Y)),
    ],
)
def test_anything_array_like_gives_the_same_model(x, y):
    expected = port.train_nn(X, Y, 20, 2, 0.9, seed=1)
    assert_array_equal(port.train_nn(x, y, 20.0, np.int64(2), 0.9, seed=1)["cost_hist"], expected["cost_hist"])


def test_arguments_are_never_changed():
    def frozen(values):
        for array in values.values():
            array.flags.writeable = False
        return values

    x, y = frozen({"x": np.array(X), "y": np.array(Y, float)}).values()
    model = port.train_nn(x, y, 3, 2, 0.9, seed=1)
    params, sizes = frozen(model["updated_params"]), model["layer_size"]
    before = copy.deepcopy(params)
    grads = frozen(port.backward_prop(x, y, frozen(port.forward_prop(x, params, sizes)), params, sizes))
    port.update_params(grads, params, 0.9)
    assert_same_list(params, before)


def test_a_random_carries_on_its_stream(any_r):
    second = any_r(
        "function(f, x, y) { source(f, TRUE); set.seed(5); for (i in 1:2) m <- train_nn(x, y, 2, 3, 1); m$cost_hist }",
        *(str(REFERENCE), np.array(X), np.array(Y)),
    )
    rng = r.Random(5)
    port.train_nn(X, Y, 2, 3, 1, seed=rng)
    assert_allclose(port.train_nn(X, Y, 2, 3, 1, seed=rng)["cost_hist"], second, rtol=1e-14)


def test_without_a_seed_each_run_differs():
    assert port.train_nn(X, Y, 1, 2, 1)["cost_hist"] != port.train_nn(X, Y, 1, 2, 1)["cost_hist"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [[1, np.nan, 3, 4]]}, r"x\[0, 1\] is missing"),
        ({"x": [[1, None, 3, pd.NA]]}, "missing"),
        ({"x": np.ma.masked_equal(X, 2)}, "missing"),
        ({"x": [[1, 2, np.inf, 4]]}, "infinite"),
        ({"x": [["a", "b", "c", "d"]]}, "dummy_cols"),
        ({"x": [[1, 2], [3]]}, "not a matrix"),
        ({"x": [[]], "y": [[]]}, "shape"),
        ({"x": np.transpose(X)}, r"pass x\.T\."),
        ({"y": np.transpose(Y)}, r"pass y\.T"),
        ({"x": np.transpose(X), "y": np.transpose(Y)}, r"pass x\.T and y\.T"),
        ({"x": np.ones((50, 1)), "y": np.ones((50, 1))}, "seem to be in rows"),
        ({"y": [0, 1, 1]}, "4 columns but y has 3"),
        ({"y": [1, 2, 2, 1]}, "between 0 and 1"),
        ({"iters": 0}, "iters is 0"),
        ({"iters": 2.5}, "whole number"),
        ({"iters": 10**9}, "limit"),
        ({"hidden_neurons": 0}, "hidden_neurons"),
        ({"hidden_neurons": 10**9}, "limit"),
        ({"learning_rate": np.nan}, "learning_rate"),
        ({"seed": 2**31}, "seed"),
    ],
)
def test_nonsense_is_refused_with_its_cause(change, message):
    with pytest.raises(ValueError, match=message):
        port.train_nn(**{"x": X, "y": Y, "iters": 2, "hidden_neurons": 2, "learning_rate": 0.9} | change)


def test_predicting_checks_x_against_the_model():
    model = port.train_nn(X, Y, 2, 3, 0.9, seed=1)
    assert_allclose(port.predict_nn([0.5, 1], model), port.predict_nn(X, model)[:, :1], rtol=1e-15, strict=True)
    with pytest.raises(ValueError, match=r"pass x\.T"):
        port.predict_nn(np.transpose(X), model)
    with pytest.raises(ValueError, match="updated_params"):
        port.predict_nn(X, model["updated_params"])
    with pytest.raises(ValueError, match=r"params\['b1'\] has shape"):
        port.forward_prop(X, model["updated_params"] | {"b1": np.zeros((1, 3))}, model["layer_size"])
