"""neuralnet: saved fits predict as R does, and training from the same seed takes R's steps to R's weights."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import port
from parity_tests.rmodels.harness import Fits, assert_predicts_as_r
from port import nn, r
from port._base.errors import Notice
from port.r import rds
from port.rmodels import neuralnet
from port.rmodels.neuralnet_package.descent import ErrorSurface
from port.rmodels.neuralnet_package.model import flattened

SETUP = """
library(neuralnet)
tables <- list(
  iris = transform(iris[seq(150, 1, -2), ], long = Petal.Length > 4),
  infert = infert[seq(1, 248, 2), c('case', 'parity', 'induced', 'spontaneous')],
  mtcars = as.data.frame(scale(mtcars)),
  boston = as.data.frame(scale(MASS::Boston[seq(1, 506, 4), c('medv', 'rm', 'lstat', 'crim')])),
  pima = data.frame(scale(MASS::Pima.tr[c('glu', 'bmi')]), type = as.character(MASS::Pima.tr$type))
)
"""


def numbers(call, table):
    return f"fit <- {call}; new <- as_read({table}[1:12, ]); new[2, 2] <- NA; numbers <- predict(fit, new)"


def classes(call, table, response):
    """R leaves its output columns unnamed. The fit's own `response` shows which class each one stands for."""
    return (
        f"fit <- {call}; new <- as_read({table}[seq(1, 75, 5), ]); new[2, 2] <- NA; probabilities <- predict(fit, new);"
        f"colnames(probabilities) <- as.character({table}${response})[apply(fit$response, 2, which.max)];"
        "classes <- colnames(probabilities)[max.col(probabilities, 'first')]"
    )


SAVED = Fits(
    "neuralnet",
    {
        "deep": numbers("neuralnet(medv ~ ., tables$boston, c(3, 2), threshold = 0.2)", "tables$boston"),
        "tanh": numbers("neuralnet(mpg ~ cyl + wt, tables$mtcars, 2, 0.1, act.fct = 'tanh')", "tables$mtcars"),
        **{
            name: f"f <- {function};"
            + numbers("neuralnet(mpg ~ cyl + wt, tables$mtcars, 3, 0.5, act.fct = f)", "tables$mtcars")
            for name, function in {
                "softplus": "function(x) log(1 + exp(x))",
                "softplus_compiled": "compiler::cmpfun(function(z) { log1p(exp(z)) })",
                "relu_by_ifelse": "function(x) ifelse(x >= 0, x, 0)",
                "relu_by_abs": "function(x) (x + abs(x)) / 2",
            }.items()
        },
        "two_responses": numbers("neuralnet(mpg + hp ~ cyl + wt, tables$mtcars, 2, 0.1)", "tables$mtcars"),
        "zero_and_one": numbers(
            "neuralnet(case ~ ., tables$infert, 2, 0.3, err.fct = 'ce', linear.output = FALSE)", "tables$infert"
        ),
        "no_hidden_layer": numbers("neuralnet(Sepal.Length ~ Sepal.Width + long, tables$iris, 0)", "tables$iris"),
        "matrix": numbers("neuralnet(mpg ~ cyl + wt, as.matrix(tables$mtcars), 1, 0.1)", "tables$mtcars"),
        "comparisons": numbers(
            "neuralnet((Species == 'setosa') + (Species != 'setosa') ~ Sepal.Width, tables$iris, 1, 0.3)", "tables$iris"
        ),
        "dummies_beside_their_factor": "d <- cbind(tables$iris, nnet::class.ind(tables$iris$Species) == 1);"
        "f <- virginica + setosa + versicolor ~ Sepal.Width + Petal.Width;" + numbers("neuralnet(f, d, 2, 0.5)", "d"),
        "factor": classes(
            "neuralnet(Species ~ Sepal.Width + Petal.Width, tables$iris, 2, 0.1, linear.output = FALSE)",
            "tables$iris",
            "Species",
        ),
        "formula_in_a_variable": "f <- Species ~ Sepal.Width + Petal.Width; d <- tables$iris[c(30:75, 1:29), ];"
        + classes("neuralnet(f, d, 2, 0.1, linear.output = FALSE)", "d", "Species"),
        "text": classes("neuralnet(type ~ ., tables$pima, 2, 0.5, linear.output = FALSE)", "tables$pima", "type"),
        "repetitions": numbers("neuralnet(mpg ~ cyl + wt, tables$mtcars, 2, 0.1, rep = 3)", "tables$mtcars")
        + "; extra <- list(third = predict(fit, new, rep = 3), results = as.data.frame(fit$result.matrix))",
    },
    SETUP,
)
OTHERS = Fits(
    "neuralnet_others",
    {
        "unconverged": "fit <- suppressWarnings(neuralnet(mpg ~ wt, mtcars, stepmax = 2))",
        "capped": "capped <- function(x) ifelse(x > 20, 20, log(1 + exp(x)));"
        "fit <- neuralnet(mpg ~ wt, tables$mtcars, threshold = 1, act.fct = capped)",
        "excluded": "fit <- neuralnet(mpg ~ wt, tables$mtcars, threshold = 1, exclude = 1);"
        " extra <- fit$net.result[[1]]",
        "tables": "fit <- NULL; extra <- tables",
    },
    SETUP,
)

CLASSIFY = {"linear_output": False}
ENTROPY = {"linear_output": False, "err_fct": "ce"}
RECIPES = {
    "defaults": ("mtcars", "mpg ~ wt", {}),
    "deep": ("boston", "medv ~ .", {"hidden": [3, 2], "threshold": 0.1}),
    "three_layers": ("mtcars", "mpg ~ . - qsec", {"hidden": [4, 3, 2], "threshold": 0.05}),
    "two_responses": ("mtcars", "mpg + hp ~ wt + cyl", {"hidden": 2, "threshold": 0.05}),
    "tanh": ("boston", "medv ~ .", {"hidden": 2, "act_fct": "tanh", "threshold": 0.2}),
    "tanh_output": ("iris", "long ~ Sepal.Length", {"hidden": 2, "act_fct": "tanh", "threshold": 0.6} | CLASSIFY),
    "softplus": ("mtcars", "mpg ~ wt + hp", {"hidden": [3, 2], "act_fct": "softplus", "threshold": 0.1}),
    "softplus_output": ("iris", "long ~ Sepal.Length", {"act_fct": "softplus", "threshold": 0.3} | CLASSIFY),
    "relu": ("mtcars", "mpg ~ wt + hp", {"hidden": 3, "act_fct": "relu", "threshold": 0.5}),
    "factor": ("iris", "Species ~ Petal.Length + Petal.Width", {"hidden": 3, "threshold": 0.05} | CLASSIFY),
    "text": ("pima", "type ~ .", {"hidden": 2, "threshold": 0.5} | ENTROPY),
    "comparison": ("iris", "Species == 'versicolor' ~ Petal.Width + long", {"hidden": 2, "threshold": 0.1} | CLASSIFY),
    "entropy": ("infert", "case ~ .", {"hidden": 2, "threshold": 0.1} | ENTROPY),
    "entropy_of_tanh": ("infert", "case ~ .", {"hidden": 2, "threshold": 5, "act_fct": "tanh"} | ENTROPY),
    "no_hidden_layer": ("infert", "case ~ .", {"hidden": 0} | ENTROPY),
    "no_backtracking": ("boston", "medv ~ .", {"hidden": 2, "threshold": 0.1, "algorithm": "rprop-"}),
    "backprop": (
        "mtcars",
        "mpg ~ wt + hp",
        {"hidden": 2, "algorithm": "backprop", "learningrate": 0.01, "threshold": 0.05},
    ),
    "backprop_entropy": (
        "infert",
        "case ~ .",
        {"algorithm": "backprop", "learningrate": 0.02, "threshold": 0.2} | ENTROPY,
    ),
    "step_sizes": (
        "mtcars",
        "mpg ~ .",
        {"learningrate_limit": {"min": 1e-6, "max": 2}, "learningrate_factor": {"minus": 0.4, "plus": 1.3}},
    ),
    "startweights": ("mtcars", "mpg ~ wt", {"rep": 2, "startweights": [0.1, -0.2, 0.3, 0.4], "threshold": 0.1}),
    "repetitions": ("mtcars", "mpg ~ wt + hp", {"hidden": 2, "rep": 4, "threshold": 0.1}),
}
SEEDS = (1, 2)


OWN_FUNCTIONS = {"softplus": "function(x) log(1 + exp(x))", "relu": "function(x) ifelse(x > 0, x, 0)"}


def in_r(value):
    if isinstance(value, dict):
        return f"list({', '.join(f'{key} = {in_r(item)}' for key, item in value.items())})"
    if isinstance(value, list):
        return f"c({', '.join(map(in_r, value))})"
    return str(value).upper() if isinstance(value, bool) else OWN_FUNCTIONS.get(value, repr(value))


def training_case(table, formula, options, seed):
    arguments = "".join(f", {name.replace('_', '.')} = {in_r(value)}" for name, value in options.items())
    return (
        f"set.seed({seed}); net <- suppressWarnings(neuralnet({formula}, tables${table}{arguments})); fit <- NULL;"
        "extra <- list(results = net$result.matrix, start = unlist(net$startweights), fitted = net$net.result[[1]],"
        " next_draw = runif(1))"
    )


TRAINED = Fits(
    "neuralnet_training",
    {f"{name}-{seed}": training_case(*recipe, seed) for name, recipe in RECIPES.items() for seed in SEEDS},
    SETUP,
)
XOR = pd.DataFrame({"a": [0, 1, 0, 1], "b": [0, 0, 1, 1], "y": [0, 1, 1, 0]})


@pytest.mark.parametrize("name", SAVED.names)
def test_a_saved_fit_predicts_as_r(saved_by_r, name):
    assert_predicts_as_r(saved_by_r(SAVED, name))


@pytest.mark.parametrize("name", ["factor", "formula_in_a_variable"])
def test_classes_get_their_own_names_though_the_fit_lists_them_in_another_order(saved_by_r, name):
    saved = saved_by_r(SAVED, name)
    model = port.read_rds(saved.path)
    assert rds.read_objects(saved.path)[""]["model.list"]["response"].strings() != model.classes
    with pytest.warns(Notice, match="1 row"):
        assert port.evaluate(model, saved.csv).scores["accuracy"] > 0.8


def test_any_repetition_can_predict(saved_by_r):
    saved = saved_by_r(SAVED, "repetitions")
    model, results = port.read_rds(saved.path), saved.extra["results"]
    assert_allclose(model.predict(saved.csv, rep=3), saved.extra["third"][:, 0])
    best = 1 + int(results.loc["error"].argmin())
    assert best != 1
    assert_array_equal(model.predict(saved.csv, rep="best"), model.predict(saved.csv, rep=best))
    assert model.result_matrix.index.tolist() == results.index.tolist()
    assert_array_equal(model.result_matrix, results)
    with pytest.raises(ValueError, match="rep is 4"):
        model.predict(saved.csv, rep=4)


def test_the_network_inside_is_a_copy_that_predicts_alike(saved_by_r):
    saved = saved_by_r(SAVED, "deep")
    model, rows = port.read_rds(saved.path), saved.new.dropna()
    expected = model.predict(rows)
    assert_allclose(model.network.predict(rows[model.network.input_names])[:, 0], expected)
    model.network.set_weights([np.zeros_like(array) for array in model.network.get_weights()])
    assert_array_equal(model.predict(rows), expected)


@pytest.mark.parametrize(("name", "message"), [("unconverged", "did not converge"), ("capped", "capped")])
def test_a_fit_that_cannot_predict_is_refused(saved_by_r, name, message):
    with pytest.raises(ValueError, match=message):
        port.read_rds(saved_by_r(OTHERS, name).path)


def test_an_excluded_weight_counts_as_zero(saved_by_r):
    saved = saved_by_r(OTHERS, "excluded")
    table = saved_by_r(OTHERS, "tables").extra["mtcars"]
    assert_allclose(port.read_rds(saved.path).predict(table), saved.extra[:, 0])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", RECIPES)
def test_training_takes_rs_steps_to_rs_weights(saved_by_r, name, seed):
    table_name, formula, options = RECIPES[name]
    table, expected = saved_by_r(OTHERS, "tables").extra[table_name], saved_by_r(TRAINED, f"{name}-{seed}").extra
    rng = r.Random(seed)
    model = neuralnet(formula, table, seed=rng, **options)
    assert_allclose(
        np.concatenate([flattened(run.startweights) for run in model.repetitions]), expected["start"], 1e-15
    )
    assert [run.steps for run in model.repetitions] == expected["results"][2].tolist()
    assert_allclose(model.result_matrix, expected["results"], rtol=1e-9, atol=1e-9)
    fitted = model.predict_proba(table) if model.classes else model.predict(table)
    assert_allclose(np.reshape(fitted, (len(table), -1)), expected["fitted"], rtol=0, atol=1e-9)
    assert rng.runif(1)[0] == expected["next_draw"]


@pytest.mark.parametrize("activation", [nn.sigmoid, nn.tanh])
@pytest.mark.parametrize(("linear_output", "err_fct"), [(True, "sse"), (False, "sse"), (False, "ce"), (True, "ce")])
def test_the_gradient_matches_finite_differences(activation, linear_output, err_fct):
    rng = np.random.default_rng(0)
    surface = ErrorSurface(rng.random((9, 3)), rng.integers(2, size=(9, 2)), [3, 2], activation, linear_output, err_fct)
    start = rng.uniform(0.05, 0.25, len(surface.weights))  # which keeps every output between 0 and 1

    def error(weights):
        surface.weights[:] = weights
        surface.differentiate()
        return surface.error()

    slopes = [(error(start + nudge) - error(start - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(len(start))]
    error(start)
    assert_allclose(surface.gradient, slopes, atol=1e-6, equal_nan=False)


def test_the_gradient_of_many_rows_is_the_sum_over_their_parts():
    rng = np.random.default_rng(0)
    x, y, weights = rng.normal(size=(1000, 2)), rng.normal(size=(1000, 1)), rng.normal(size=161)
    surfaces = [ErrorSurface(x[rows], y[rows], [40], nn.tanh, True, "sse") for rows in np.split(np.arange(1000), 10)]
    whole = ErrorSurface(x, y, [40], nn.tanh, True, "sse")
    for surface in (whole, *surfaces):
        surface.weights[:] = weights
        surface.differentiate()
    assert_allclose(whole.gradient, sum(surface.gradient for surface in surfaces))
    assert whole.error() == pytest.approx(sum(surface.error() for surface in surfaces))


def test_a_run_that_does_not_converge_gives_its_last_weights_and_can_carry_on():
    options = {"hidden": 2, "algorithm": "backprop", "learningrate": 0.1, "threshold": 0}
    with pytest.warns(Notice, match="did not converge within"):
        first = neuralnet("y ~ .", XOR, stepmax=11, seed=1, **options)
        resumed = neuralnet("y ~ .", XOR, stepmax=11, startweights=first.weights, **options)
        whole = neuralnet("y ~ .", XOR, stepmax=21, seed=1, **options)
    assert whole.steps == 21
    assert whole.error == pytest.approx(np.sum((whole.predict(XOR) - XOR["y"]) ** 2) / 2)
    assert_array_equal(flattened(resumed.weights), flattened(whole.weights))


def test_the_first_repetition_that_converges_predicts(saved_by_r):
    table = saved_by_r(OTHERS, "tables").extra["mtcars"]
    steps_in_r = saved_by_r(TRAINED, "repetitions-1").extra["results"][2]
    assert steps_in_r[0] > steps_in_r[1]
    with pytest.warns(Notice, match=r"did not converge in \d of 4 repetitions. Repetition 2"):
        model = neuralnet("mpg ~ wt + hp", table, stepmax=steps_in_r[1], seed=1, **RECIPES["repetitions"][2])
    assert [run.steps for run in model.repetitions] == np.minimum(steps_in_r, steps_in_r[1]).tolist()
    assert model.reached_threshold <= 0.1


def test_lifesign_prints_a_line_for_each_repetition(capsys):
    model = neuralnet("y ~ .", XOR, rep=2, lifesign="minimal", seed=1)
    lines = capsys.readouterr().out.splitlines()
    assert [int(line.split()[3]) for line in lines] == [run.steps for run in model.repetitions]


def test_factors_among_the_inputs_become_model_matrixs_dummies(tmp_path):
    table = XOR.assign(a=["no", "yes", "no", "yes"])
    neuralnet("y ~ a + b", table, hidden=3, seed=1).save(tmp_path / "model")
    expected = neuralnet("y ~ a + b", XOR, hidden=3, seed=1).predict(XOR)
    assert_array_equal(port.load(tmp_path / "model").predict(table), expected)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ a", {"algorithm": "sag"}, "algorithm is 'sag'"),
        ("y ~ a", {"algorithm": "backprop"}, "learningrate is None"),
        ("y ~ a", {"algorithm": "backprop", "learningrate": 1e3}, "not finite"),
        ("y ~ a", {"act_fct": np.tanh}, "act_fct is"),
        ("y ~ a", {"hidden": [2, 0]}, "hidden is 0"),
        ("y ~ a", {"hidden": [10**5, 10**5]}, "the limit is"),
        ("y ~ a", {"startweights": [1, 2]}, "each of the network's 4 weights"),
        ("y ~ a", {"learningrate_factor": {"minus": 0.5}}, "learningrate_factor"),
        ("I(y / 2) ~ a", {"err_fct": "ce"}, "0 and 1"),
        ("y ~ sqrt(a - 1)", {}, r"2 rows with a missing value in 'sqrt\(a - 1\)'"),
        ("y ~ 1", {}, "no inputs"),
        ("~ a", {}, "no response"),
        ("factor(y > 5) ~ a", {}, "only the class 'FALSE'"),
    ],
)
def test_bad_input_is_named(formula, options, message):
    with pytest.raises(ValueError, match=message):
        neuralnet(formula, XOR, seed=1, **options)
