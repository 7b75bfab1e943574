"""A saved fit gives R's numbers, or else says what its file leaves open or shows to be otherwise."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import port
from parity_tests.rmodels.harness import Fits, assert_answers, assert_predicts_as_r
from parity_tests.support import write

SETUP = """
library(randomForest); library(ranger); new <- NULL
d <- data.frame(dose = factor(rep(c(10, 20, 50), 8)), y = rep(c(1, 2, 4), 8) + runif(24), x = runif(24))
answer <- function(made, rows) {
  fit <<- made; new <<- as_read(rows); found <- predict(made, rows)
  numbers <<- if (is.list(found)) found$predictions else found
}
old <- function(fit) { fit$forest$covariate.levels <- fit$dependent.variable.name <- fit$max.depth <- NULL; fit }
bytes_of <- function(saving) { path <- tempfile(); saving(path); readBin(path, "raw", 1e7) }
"""
# R's code, and the levels that the file does not hold.
ASKING = {
    "as.numeric": ("answer(lm(y ~ as.numeric(dose), d), d)", [10, 20, 50]),
    "inside a call": ("answer(lm(y ~ poly(as.numeric(dose), 2), d), d)", [10, 20, 50]),
    "beside another column": ("answer(lm(y ~ I(as.numeric(dose) * x), d), d)", [10, 20, 50]),
    "without rows": ("answer(lm(y ~ as.numeric(dose), d, model = FALSE), d)", [10, 20, 50]),
    "falling levels": ("levels(d$dose) <- 3:1; answer(lm(y ~ as.numeric(dose), d), d)", [3, 2, 1]),
    "rpart": ("answer(rpart::rpart(y ~ as.numeric(dose), d, minsplit = 5), d)", [10, 20, 50]),
    "comparison": ("d$dose <- ordered(d$dose, labels = 3:1); answer(lm(y ~ I(dose > 2), d), d)", [3, 2, 1]),
    "comparison of large levels": (
        "d$dose <- ordered(d$dose, c(50, 20, 10)); answer(lm(y ~ I(20 <= dose), d), d)",
        [50, 20, 10],
    ),
    "old ranger": (
        "answer(ranger(y ~ dose, d, num.trees = 9), d); fit <- old(fit)",
        [10, 20, 50],
    ),
    "text of digits": (
        "d$dose <- c('4', '12', '100')[d$dose]; answer(randomForest(d[-2], d$y, ntree = 9), d)",
        [100, 12, 4],
    ),
    "text of 0 to 2": ("d$dose <- paste(0:2)[d$dose]; answer(randomForest(d[-2], d$y, ntree = 9), d)", [0, 1, 2]),
    "numbers that count from 1": ("d$dose <- rep(1:3, 8); answer(lm(y ~ as.numeric(dose), d), d)", []),
}
SETTLED = {
    "by the stored table": "answer(glm(y ~ as.numeric(dose), data = d), d)",
    "by caret's table": """d$dose <- ordered(d$dose, labels = 3:1)
        answer(caret::train(y ~ I(dose > 2), d, method = "lm", trControl = caret::trainControl("none")), d)""",
    "by another term": "d$dose <- ordered(d$dose, labels = 3:1); answer(lm(y ~ dose + I(dose > 2):x, d), d)",
    "by the stored values": "answer(lm(mpg ~ as.numeric(wt) + as.numeric(hp) + as.numeric(am), mtcars), mtcars)",
    "by the new values": "answer(lm(mpg ~ I(wt > 3) + I(hp > 110) + I(cyl > 4), mtcars), mtcars)",
    "by the splits": "answer(old(ranger(mpg ~ cyl + wt + hp + am, mtcars, num.trees = 5)), mtcars)",
    "by a gap in the splits": "answer(randomForest(mtcars['carb'], mtcars$mpg, ntree = 60), mtcars[1:3, ])",
    "as both meanings agree": "d$dose <- rep(1:3, 8); answer(randomForest(d[-2], d$y, ntree = 9), d)",
    "a subset with gaps": """answer(glm(Ozone ~ log(Solar.R), data = airquality, subset = sample(153, 99, TRUE)),
        airquality)""",
    "weights of 0 and an offset": "answer(lm(mpg ~ wt, mtcars, weights = am, offset = log(hp)), mtcars)",
    "a function that the formula passes by": """made <- local({ log <- sqrt; lm(mpg ~ base::log(wt), mtcars) })
        answer(made, mtcars)""",
    "a trimmed caret fit": """d$y <- factor(d$x + runif(24) > 1, labels = c("no", "yes")); new <- as_read(d)
        fit <- caret::train(y ~ x, d, method = "glm", trControl = caret::trainControl("none", trim = TRUE))
        probabilities <- predict(fit, new, type = "prob")""",
}
OWN_LOG = "log <- function(x) base::log(x + 1);"
NOT_REPRODUCED = {
    OWN_LOG + "fit <- glm(mpg ~ log(wt), data = mtcars)": r"own values of log\(wt\)",
    OWN_LOG + "fit <- lm(mpg ~ wt + log(wt), mtcars)": r"own values of log\(wt\)",
    OWN_LOG + "fit <- glm(log(mpg) ~ wt, data = mtcars)": r"own values of log\(mpg\)",
    OWN_LOG + "fit <- caret::train(mpg ~ log(wt), mtcars, method = 'lm')": "own fitted values",
    "sqrt <- function(x) sign(x) * abs(x)^0.5; fit <- lm(mpg ~ sqrt(wt - 3), mtcars)": "negative",
    "own <- make.link('probit'); own$name <- 'logit'; fit <- glm(am ~ wt, binomial(own), mtcars)": "own fitted values",
    "fit <- neuralnet::neuralnet(y ~ x, d); fit$linear.output <- FALSE": "own fitted values",
}
OTHERS = {
    "own functions": OWN_LOG
    + """fit <- lm(mpg ~ log(wt), mtcars); inside <- local({ exp <- function(x) 2^x; lm(mpg ~ exp(wt), mtcars) })
        extra <- list(log = bytes_of(function(path) save(fit, log, file = path)),
                      exp = bytes_of(function(path) saveRDS(inside, path)))""",
    "factor as response": "answer(lm(as.numeric(dose) ~ y, d), d); extra <- sqrt(mean(resid(fit)^2))",
    **{
        f"hidden {response}": f"""f <- {response} ~ wt + hp; answer(ranger(f, mtcars, num.trees = 9), mtcars)
            extra <- sqrt(mean((numbers - with(mtcars, {response}))^2))"""
        for response in ("mpg", "log(mpg)", "sqrt(mpg)")
    },
    "formula as text": """answer(ranger("log(mpg) ~ wt", mtcars, num.trees = 9), mtcars)
        extra <- sqrt(mean((numbers - log(mtcars$mpg))^2))""",
    "plain levels": "answer(lm(breaks ~ tension + I(wool == 'A'), warpbreaks), warpbreaks)",
    "padded levels": "levels(d$dose) <- c(' a', ' b', 'c '); answer(lm(y ~ dose, d), d)",
    "padded response": """levels(d$dose) <- c(' a', ' b', 'c '); answer(lm(I(dose == " a") ~ x, d), d)
        extra <- sqrt(mean(resid(fit)^2))""",
    "levels apart by a space": "levels(d$dose) <- c('a', 'a ', 'b'); answer(lm(y ~ dose, d), d)",
    "latin-1": r"""levels(d$dose) <- c("sch\xf6n", "sch\xe4n", "x"); fit <- rpart::rpart(y ~ dose, d, minsplit = 5)
        numbers <- predict(fit, d[1:3, ])""",
    "duration": """d$x <- as.difftime(d$x, units = "hours"); fit <- ranger(y ~ x, d, num.trees = 2); extra <- d""",
}
FITS = Fits(
    "self_check",
    {name: code for name, (code, _) in ASKING.items()} | SETTLED | OTHERS | {code: code for code in NOT_REPRODUCED},
    SETUP,
)


@pytest.mark.parametrize("name", ASKING)
def test_digits_that_may_have_been_a_factor_need_their_levels(saved_by_r, name):
    saved = saved_by_r(FITS, name)
    port.read_rds(saved.path).save(saved.path.with_suffix(".nnport"))
    with pytest.raises(ValueError, match="whether R had numbers in 'dose'.*levels={'dose': "):
        port.load(saved.path.with_suffix(".nnport")).predict(saved.csv)
    assert_predicts_as_r(saved, levels={"dose": ASKING[name][1]})


@pytest.mark.parametrize("name", ["as.numeric", "comparison", "old ranger"])
def test_a_categorical_brings_its_levels_unless_it_has_too_few(saved_by_r, name):
    saved = saved_by_r(FITS, name)
    model = port.read_rds(saved.path)
    assert_answers(model, saved.new, saved.made)
    if name != "comparison":
        with pytest.raises(ValueError, match="levels of 'dose'"):
            model.predict(pd.DataFrame({"dose": pd.Categorical(["50"])}))


def test_the_command_is_told_that_a_column_was_numbers(saved_by_r, nnport, tmp_path):
    saved = saved_by_r(FITS, "numbers that count from 1")
    nnport("predict", saved.path, saved.csv, "--levels", "dose=", "--out", tmp_path / "out.csv")
    assert_allclose(pd.read_csv(tmp_path / "out.csv")["prediction"], saved.made["numbers"].numbers())


@pytest.mark.parametrize("name", SETTLED)
def test_a_fit_that_settles_its_own_doubts_predicts_as_r(saved_by_r, name):
    assert_predicts_as_r(saved_by_r(FITS, name))


@pytest.mark.parametrize(("code", "message"), NOT_REPRODUCED.items(), ids=NOT_REPRODUCED.values())
def test_a_fit_whose_stored_values_are_not_reproduced_is_refused(saved_by_r, code, message):
    with pytest.raises(ValueError, match=message):
        port.read_rds(saved_by_r(FITS, code).path)


@pytest.mark.parametrize("function", ["log", "exp"])
def test_a_function_of_the_script_that_was_saved_with_the_fit_is_named(saved_by_r, tmp_path, function):
    path = write(tmp_path / "saved", saved_by_r(FITS, "own functions").extra[function].tobytes())
    with pytest.raises(ValueError, match=rf"script's own {function}\(\)"):
        port.read_rds(path)


def test_a_response_that_may_have_been_a_factor_needs_its_levels_to_be_evaluated(saved_by_r):
    saved = saved_by_r(FITS, "factor as response")
    model = assert_predicts_as_r(saved)
    with pytest.raises(ValueError, match="levels of 'dose'"):
        port.evaluate(model, saved.csv)
    assert port.evaluate(model, saved.csv, levels={"dose": [10, 20, 50]}).scores["rmse"] == pytest.approx(saved.extra)
    assert port.evaluate(model, saved.new).scores["rmse"] == pytest.approx(saved.extra)


@pytest.mark.parametrize("name", ["hidden mpg", "formula as text", "padded response"])
def test_a_fit_is_evaluated_on_its_own_response(saved_by_r, name):
    saved = saved_by_r(FITS, name)
    assert port.evaluate(port.read_rds(saved.path), saved.csv).scores["rmse"] == pytest.approx(saved.extra)


@pytest.mark.parametrize("function", ["log", "sqrt"])
def test_a_response_that_ranger_hides_is_not_compared_with_the_plain_column(saved_by_r, function):
    saved = saved_by_r(FITS, f"hidden {function}(mpg)")
    model = assert_predicts_as_r(saved)
    with pytest.raises(ValueError, match="does not hold its formula"):
        port.evaluate(model, saved.csv)
    table = saved.new.eval(f"truth = {function}(mpg)")
    assert port.evaluate(model, table, target="truth").scores["rmse"] == pytest.approx(saved.extra)


@pytest.mark.parametrize("padding", [" {}", "{}  ", "{}"])
@pytest.mark.parametrize("name", ["plain levels", "padded levels"])
def test_spaces_around_a_level_do_not_matter(saved_by_r, name, padding):
    saved = saved_by_r(FITS, name)
    table = saved.new.map(lambda cell: padding.format(str(cell).strip()))
    table.to_csv(saved.csv, index=False)
    for rows in (table, saved.csv):
        assert_answers(port.read_rds(saved.path), rows, saved.made)


def test_spaces_matter_where_they_alone_tell_two_levels_apart(saved_by_r):
    model = assert_predicts_as_r(saved_by_r(FITS, "levels apart by a space"))
    with pytest.raises(ValueError, match="the level ' a'"):
        model.predict(pd.DataFrame({"dose": [" a"]}))


def test_a_fit_to_latin_1_text_predicts_its_own_file_given_the_encoding(saved_by_r, nnport, tmp_path):
    saved = saved_by_r(FITS, "latin-1")
    saved.csv.write_text("dose\nschön\nschän\nx\n", "cp1252")
    with pytest.raises(ValueError, match="encoding= or --encoding"):
        port.read_rds(saved.path)
    assert_answers(port.read_rds(saved.path, encoding="cp1252"), pd.read_csv(saved.csv, encoding="cp1252"), saved.made)
    nnport("predict", saved.path, saved.csv, "--encoding", "cp1252", "--out", tmp_path / "out.csv")
    assert_allclose(pd.read_csv(tmp_path / "out.csv")["prediction"], saved.made["numbers"].numbers())


def test_a_duration_is_not_counted_in_a_unit_that_r_may_not_have_used(saved_by_r):
    saved = saved_by_r(FITS, "duration")
    with pytest.raises(ValueError, match="'x' holds durations"):
        port.read_rds(saved.path).predict(saved.extra)
