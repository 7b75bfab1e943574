"""`r.model_matrix` gives R's names and numbers, for generated formulas on generated tables."""

import random

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from parity_tests.rmodels.harness import Fits
from port import r
from port._base.errors import Notice
from port.r import rds

pytestmark = pytest.mark.filterwarnings("ignore:Left out")

SETUP = """
made_up <- function(n, gaps) {
  pick <- function(levels) sample(rep_len(levels, n))
  table <- data.frame(
    y = round(rnorm(n), 2), x = round(runif(n, 1, 5), 2), k = pick(c(100000L, 2L, 10L)), `my var` = round(rnorm(n), 1),
    text = pick(sample(c("b", "B", "a", "10", "9", "", "x y"), 3)), flag = pick(c(TRUE, FALSE)),
    rank = ordered(pick(1:3), sample(4)), f = factor(pick(c("p", "q")), c("q", "unused", "p")), check.names = FALSE
  )
  for (name in sample(c("y", "my var", "text", "flag", "rank", "f"), gaps)) table[sample(n, 1), name] <- NA
  table
}
matrices <- function(formulas, table) list(table = table, matrices = lapply(formulas, function(formula) {
  made <- suppressWarnings(model.matrix(as.formula(formula), table))
  list(names = colnames(made), rows = as.integer(rownames(made)), values = c(made))
}))
"""
VARIABLES = [
    *("x", "k", "`my var`", "text", "flag", "rank", "f", "y", "0", "1", "offset(x)", "factor(k)", "as.numeric(f)"),
    *("log(x)", "poly(x,2)", "scale(`my var`)", "I(x>2&flag)", "I(x^2/k)", "I(text!='b')"),
]
WRITTEN_OUT = [
    "y ~ . + log(x) + text:f",
    "log(x) + y ~ . - text",
    "~ .^2 - .",
    "y ~ 0",
    "y ~ -1 + x + 1 - (-1) - 0",
    "y ~ 1 * x + 1 / k + 1:x",
    "y ~ x:k + f:k:x + text:f:x",
    "~ I(-x^2) + I(2^-x) + I(x**2) + I(-(x)) + I(2^x^.5) + I(1e5*x) + I(2L*x) + I(x - -1) + I(pi * x)",
    "~ I(`my var` %% 0.25) + I(-k %/% 3) + I(`my var` / 0) + I(NA^0 + x) + sqrt(`my var` + 1)",
    "~ I(flag | y > 0) + I(flag & y > 0) + I(!flag == T) + I(x >= 2 & x <= 4 | k != 2) + I(flag + 1)",
    "~ I(text %in% c('a', \"b\", NA)) + I(k %in% 1:5) + I(f == 'p') + I(rank == 2) + I(text) + I(factor(k))",
    "~ log(x, 2) + log(x, base = 10) + log(b = 3, x) + log1p(x) + log2(x) + log10(x) + exp(y) + abs(y)",
    "~ scale(x, FALSE) + scale(y, scale = F) + scale(k, 1, 2) + I(scale(x)^2) + scale(log(x))",
    "~ poly(x, 1) + poly(log(x), degree = 4) + poly(k, 2, raw = TRUE) + poly(x)",
    "~ factor(k, ordered = TRUE) + factor(k / 3) + factor(k * 1.0) + factor(flag) + factor(f) + as.factor(text)",
    "~ factor(k, levels = c(10, 2)) + factor(k, labels = c('S', 'M', 'M')) + factor(rank)",
    "~ as.numeric(factor(k)) + as.numeric(rank) + as.numeric(flag) + as.numeric(x) + as.numeric(factor(text))",
    "~ cbind(x, twice = 2 * k)",
    "~ splines::ns(x) + splines::ns(x, 4) + splines::ns(y, df = 3, intercept = TRUE) + splines::ns(k, knots = 5)",
    "~ splines::ns(x, knots = c(3, 2.5), Boundary.knots = c(2, 4)) + splines::ns(x, 2, Boundary.knots = c(2, 5)):flag",
    "~ splines::bs(x) + splines::bs(y, 6) + splines::bs(x, df = 4, degree = 1, intercept = TRUE)",
    "~ splines::bs(x, knots = c(3, 3), degree = 2, Boundary.knots = c(2, 4))",
    "~ cut(x, c(0, 2, 3.14159, Inf)) + cut(k, c(-Inf, 2, 10, Inf)) + cut(x, seq(0, 6, by = 1.5), dig.lab = 1)",
    "~ cut(k, c(2, 10, 1e5), include.lowest = TRUE) + cut(k, c(2, 10, 1e5), right = FALSE, include.lowest = TRUE)",
    "~ cut(k, c(2, 10, 1e6), c('S', 'L')) + cut(x, 0:5, labels = FALSE) + cut(x, c(5, 3, 0), ordered_result = TRUE)",
    "~ ifelse(flag, x, -y) + ifelse(x > 3, 'high', ifelse(k > 2, 'b', 'a')) + ifelse(no = flag, yes = TRUE, y > 0)",
    "~ pmin(x, 3) + pmax(x, y, 2) + relevel(f, 'p') + relevel(factor(k), ref = '10') + relevel(factor(k), 3)",
]


def generated(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(VARIABLES)
    operator = rng.choice(["+", "+", "+", "-", ":", "*", "/", "%in%", "^", "("])
    if operator in "^(":
        return f"({generated(rng, depth - 1)}){'^2' if operator == '^' else ''}"
    return f"{generated(rng, depth - 1)} {operator} {generated(rng, depth - 1)}"


def formulas(seed):
    rng = random.Random(seed)
    return [*WRITTEN_OUT, *(rng.choice(["y ~ ", "~ "]) + generated(rng, 3) for _ in range(70))]


def case(seed, gaps):
    quoted = ", ".join(f'r"[{formula}]"' for formula in formulas(seed))
    return f"set.seed({seed}); fit <- NULL; extra <- matrices(c({quoted}), made_up(12, {gaps}))"


CONTRASTS = ("contr.sum", "contr.helmert", "contr.SAS", "contr.poly")
TABLES = Fits("formulas", {str(seed): case(seed, gaps=seed) for seed in range(4)}, SETUP)
FACTORS = Fits(
    "contrasts",
    {
        name: f"fit <- NULL; extra <- as.data.frame(model.matrix(~ f, list(f = factor(1:20)), list(f = '{name}')))"
        for name in CONTRASTS
    },
)
SMALL = pd.DataFrame({"x": [1.0, 2, np.nan, 4], "pet": ["cat", "dog", "cat", "dog"]}, index=[*"abcd"])


@pytest.mark.parametrize("seed", range(4))
def test_the_matrix_is_rs(saved_by_r, seed):
    made = saved_by_r(TABLES, str(seed)).made["extra"]
    table = rds.to_python(made["table"])
    for formula, expected in zip(formulas(seed), made["matrices"], strict=True):
        matrix = r.model_matrix(formula, table)
        assert list(matrix) == expected["names"].strings(), formula
        assert_array_equal(matrix.index + 1, expected["rows"].integers(), formula)
        assert_allclose(matrix.to_numpy().ravel("F"), expected["values"].numbers(), 1e-12, 1e-12, err_msg=formula)


@pytest.mark.parametrize("name", CONTRASTS)
def test_contrasts_are_rs(saved_by_r, name):
    expected = saved_by_r(FACTORS, name).extra
    matrix = r.model_matrix("~ f", pd.DataFrame({"f": pd.Categorical(range(1, 21))}), contrasts={"f": name})
    assert list(matrix) == list(expected)
    assert_allclose(matrix, expected, rtol=0, atol=1e-10)


def test_incomplete_rows_are_left_out_with_a_notice():
    with pytest.warns(Notice, match="1 row with a missing value in 'x', the first being row c"):
        assert r.model_matrix("~ .", SMALL).index.tolist() == ["a", "b", "d"]


@pytest.mark.parametrize("dtype", [object, "Float32", "Int8"])
def test_numbers_of_any_pandas_type_give_one_matrix(dtype):
    pd.testing.assert_frame_equal(r.model_matrix("~ .", SMALL.astype({"x": dtype})), r.model_matrix("~ .", SMALL))


def test_a_column_may_go_by_the_name_that_read_csv_would_give_it():
    table = pd.DataFrame({"1st (m)": [2.0], "T": [3.0]})
    assert r.model_matrix("~ 0 + X1st..m. + I(T * pi)", table).iloc[0].tolist() == [2, 3 * np.pi]


def test_a_pasted_formula_may_have_thousands_of_terms():
    table = pd.DataFrame(np.eye(2, 3000)).add_prefix("x")
    assert_array_equal(r.model_matrix("~ 0 + " + " + ".join(table), table), table)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x + pet", "with a ~ in it"),
        ("~ x +", "ends too soon"),
        ("~ my pet", "unexpected 'pet'"),
        ("~ x[1]", r"unexpected '\['"),
        ("~ x + 2", "2 as a term"),
        ("~ (x + pet)^1", "the power 1"),
        ("~ weight", "no column 'weight'"),
        ("~ I(x * T)", "no column 'T'"),
        ("~ I(x * log(pi))", "no column 'pi'"),
        ("~ I(2)", "uses no column"),
        ("~ mgcv::s(x)", r"mgcv::s\(\)"),
        ("~ cut(x, 3)", "whose breaks R takes from the rows"),
        ("~ pmin(x, 2, na.rm = TRUE)", "with those arguments"),
        ("~ as.numeric(relevel(pet, 'dog'))", "inside another call"),
        ("~ ns(x, knots = 9)", "not inside its boundary"),
        ("~ I(x > median(x))", r"median\(\)"),
        ("~ x | pet", "'pet' is used as a number, but it holds 'cat' on row a"),
        ("~ factor(pet, exclude = NULL)", "'exclude' of factor"),
        ("~ I(pet < 'd')", "order of text"),
        ("~ poly(x, 2)", "no missing ones"),
        ("~ log(poly(x, 2, raw = TRUE))", "inside another call"),
        ("~ I(cbind(x, x) + 1)", "inside another call"),
        ("~ factor(x > 0)", "fewer than two levels"),
        ("~ factor(x, levels = 1:30, ordered = TRUE)", "up to 20 levels"),
        ("~ " + "(" * 500 + "x" + ")" * 500, "nested"),
        ("~ I(" + " + ".join(["x"] * 2000) + ")", "nested"),
        ("~ " + ":".join(["x"] * 2000), "nested"),
        ("~ " + " * ".join(f"I(x + {count})" for count in range(30)), "more than 100,000 terms"),
        ("~ factor(x, 1:999):factor(x, 0:999)", "more than 100,000 columns"),
    ],
    ids=lambda value: value[:30],
)
def test_a_formula_that_cannot_be_used_is_refused_with_the_cause(formula, message):
    with pytest.raises(ValueError, match=message):
        r.model_matrix(formula, SMALL)
