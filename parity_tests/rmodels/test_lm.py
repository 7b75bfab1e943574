"""Saved fits of lm and glm predict as R does, whatever their formula."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import port
from parity_tests.rmodels.harness import Fits, assert_predicts_as_r
from port._base.errors import Notice

SETUP = """
births <- within(MASS::birthwt, {
  race <- factor(race, labels = c("white", "black", "other")); smoke <- smoke == 1
  visits <- ordered(pmin(ftv, 2), labels = c("none", "one", "more")); weight <- factor(low, labels = c("ok", "low"))
})
some <- function(rows, gaps = NULL) {
  rows <- rows[sample(nrow(rows), 12), , drop = FALSE]
  for (i in seq_along(gaps)) rows[i, gaps[i]] <- NA
  as_read(rows)
}
"""


def numbers(fit, rows):
    return f"fit <- {fit}; new <- some({rows}); numbers <- predict(fit, new, type = 'response')"


def chances(fit, rows, labels="0:1"):
    return (
        f"fit <- suppressWarnings({fit}); new <- some({rows}); probabilities <- predict(fit, new, type = 'response');"
        f"classes <- as.character({labels})[1 + (probabilities > 0.5)]"
    )


FITS = Fits(
    "lm",
    {
        "dot": numbers("lm(Sepal.Length ~ ., iris)", "iris, c('Species', 'Petal.Width')"),
        "splines": "library(splines);"
        + numbers("lm(bwt ~ ns(age, 3) * smoke + bs(lwt, df = 5), births, lwt < 140 & age > 19)", "births, 'age'"),
        "bound_columns": numbers("lm(bwt ~ cbind(age, age^2, age^3) + cbind(lwt^2, log(lwt)), births)", "births"),
        "splines_by_package": chances("glm(low ~ splines::ns(lwt, knots = 120), binomial, births)", "births"),
        "cut_and_choices": numbers(
            "glm(bwt ~ cut(age, c(0, 20, 25, Inf)) + ifelse(ptl > 0, 'yes', 'no') + pmin(lwt, 150) + pmax(ftv, 1)"
            " + relevel(race, 'other') + relevel(factor(ui), '1') + ifelse(smoke, age, 0), data = births)",
            "births, c('age', 'ptl', 'race', 'smoke', 'ftv')",
        ),
        **{
            name: f"births$day <- as.Date('2019-12-25') + births$lwt; fit <- {call}; new <- some(births, 'day');"
            "new$day <- as.Date(new$day); numbers <- predict(fit, new)"
            for name, call in {
                "date": "lm(bwt ~ day * smoke, births)",
                "date_inside_calls": "glm(bwt ~ I(as.numeric(day)^2) + splines::ns(day, 2), data = births)",
                "date_in_a_tree": "rpart::rpart(bwt ~ day + age, births)",
            }.items()
        },
        "interactions": numbers("lm(bwt ~ race * smoke + lwt:visits + age / race, births)", "births, 'smoke'"),
        "no_intercept": numbers("lm(breaks ~ 0 + wool:tension, warpbreaks)", "warpbreaks"),
        "mean_alone": numbers("lm(dist ~ 1, cars)", "cars"),
        "calls": numbers(
            "lm(log(mpg) ~ poly(hp, 3) * factor(am) + scale(wt) + log1p(carb) + log10(disp) + sqrt(abs(qsec - 18))"
            " + exp(-drat) + I(gear > 3 & !vs) + as.numeric(cyl == 6) + I(sqrt(wt * pi) %% 1), mtcars)",
            "mtcars, c('hp', 'am', 'gear')",
        ),
        "poly_with_a_named_degree": "k <- 2;" + numbers("lm(dist ~ poly(speed, k), cars)", "cars"),
        "raw_poly": numbers("lm(dist ~ stats::poly(speed, 3, raw = TRUE) + base::log(speed, 3), cars)", "cars"),
        "listed_levels": numbers(
            "lm(mpg ~ factor(cyl, levels = c(8, 4), labels = c('big', 'small')) + as.factor(gear), mtcars)",
            "mtcars",
        ),
        "text": "d <- transform(iris, Species = as.character(Species));"
        + numbers("lm(Petal.Width ~ I(Species == 'setosa'):Sepal.Width + I(Species %in% c('virginica')), d)", "d"),
        "ordered": numbers("lm(ncases ~ agegp + alcgp * tobgp, esoph)", "esoph, 'agegp'"),
        "level_numbers": numbers("lm(ncases ~ as.numeric(agegp):ncontrols + agegp, esoph)", "esoph"),
        "named_contrasts": numbers(
            "lm(bwt ~ race * visits + smoke, births,"
            " contrasts = list(race = 'contr.sum', visits = 'contr.helmert', smoke = 'contr.SAS'))",
            "births",
        ),
        "contrast_matrix": "d <- warpbreaks; contrasts(d$tension, 1) <- cbind(slope = c(-1, 0.5, 2));"
        "fit <- lm(breaks ~ wool * tension, d, contrasts = list(wool = contr.sum(2)));"
        "new <- some(warpbreaks); numbers <- predict(fit, new)",
        "missing_as_a_level": "d <- airquality; d$sunny <- addNA(factor(d$Solar.R > 200));"
        "fit <- lm(Temp ~ sunny, d); new <- as_read(d[1:12, ]); numbers <- predict(fit, new)",
        "backticks": "d <- setNames(iris, c('sepal length', '2nd', 'a`b', 'año', 'the kind'));"
        + numbers("lm(`sepal length` ~ . + log(`2nd`):`the kind`, d)", "d"),
        "long_call": numbers(f"lm(mpg ~ I({' + '.join(['wt * disp / hp'] * 45)} > 150), mtcars)", "mtcars"),
        "aliased": "d <- transform(mtcars, twice = 2 * wt);"
        "fit <- lm(mpg ~ wt + twice + factor(cyl) * factor(gear), d); new <- some(d, c('twice', 'wt'));"
        "numbers <- suppressWarnings(predict(fit, new)); extra <- coef(fit)",
        "two_responses": numbers("lm(cbind(mpg, hp) ~ wt + factor(am), mtcars)", "mtcars"),
        "aov": numbers("aov(yield ~ block + N * P, npk)", "npk"),
        "logit": chances("glm(type ~ ., binomial, MASS::Pima.tr)", "MASS::Pima.te, 'glu'", "c('No', 'Yes')"),
        "probit": chances("glm(low ~ race + lwt, binomial('probit'), births)", "births"),
        "cloglog": chances("glm(smoke ~ race + age, binomial('cloglog'), births)", "births", "c('False', 'True')"),
        "cauchit": chances("glm(weight ~ lwt, binomial('cauchit'), births, model = FALSE)", "births", "c('ok', 'low')"),
        "separated": chances("glm(I(Species == 'setosa') ~ ., binomial, iris)", "iris", "c('False', 'True')"),
        "counts": chances("glm(cbind(ncases, ncontrols) ~ agegp, quasibinomial, esoph)", "esoph"),
        "three_levels": chances("glm(race ~ lwt + smoke, binomial, births)", "births", "c('white', 'not white')"),
        "offsets": numbers(
            "glm(Claims ~ District + Age + offset(log(Holders)), poisson, MASS::Insurance, offset = Holders / 1e4)",
            "MASS::Insurance, 'Holders'",
        ),
        "sqrt": numbers("glm(count ~ spray, poisson('sqrt'), InsectSprays)", "InsectSprays"),
        "inverse": numbers("glm(Volume ~ Girth + Height, Gamma, trees)", "trees"),
        "inverse_square": numbers("glm(mpg ~ wt, inverse.gaussian, mtcars)", "mtcars"),
        "negative_binomial": numbers("MASS::glm.nb(Days ~ Sex / Age, MASS::quine)", "MASS::quine"),
    },
    SETUP,
)
OTHERS = Fits(
    "lm_others",
    {
        "cut_in_three": "fit <- lm(mpg ~ cut(wt, 3), mtcars)",
        "own_function": "half <- function(x) x / 2; fit <- lm(mpg ~ I(1 + half(wt)), mtcars)",
        "dollar": "fit <- lm(cars$dist ~ cars$speed)",
        "mean": "fit <- lm(mpg ~ I(wt - mean(wt)), mtcars)",
        "inner_scale": "fit <- lm(mpg ~ I(scale(wt)^2), mtcars)",
        "inner_factor": "fit <- lm(mpg ~ as.numeric(factor(cyl)), mtcars)",
        "labels_alone": "fit <- lm(mpg ~ factor(am, labels = c('automatic', 'manual')), mtcars)",
        "poly_of_two": "fit <- lm(mpg ~ poly(wt, hp, degree = 2), mtcars)",
        "time": "fit <- lm(y ~ day, data.frame(y = rnorm(5), day = as.POSIXct('2020-01-01', 'UTC') + 9^(1:5)))",
        "date_without_rows": "fit <- lm(y ~ day, data.frame(y = 1:5, day = .Date(5:1)), model = FALSE)",
        "matrix": "x <- as.matrix(mtcars[5:6]); fit <- lm(mtcars$mpg ~ x)",
        "power_link": "fit <- glm(Volume ~ Girth, quasi(power(1 / 3)), trees)",
        "robust": "fit <- MASS::rlm(mpg ~ wt, mtcars)",
        "unstored_levels": "fit <- lm(breaks ~ as.numeric(tension), warpbreaks); new <- some(warpbreaks);"
        "numbers <- predict(fit, new)",
        "renamed": "d <- data.frame(y = 1:6, `Temperature (K)` = c(3, 1, 4, 1, 5, 9), zone = c('01', 'T', ''),"
        " size = factor(c(1e5, 2.5)), t = c(2, 7, 1, 8, 2, 8));"
        "fit <- lm(y ~ Temperature..K. + zone + size, d); extra <- unname(fitted(fit))",
        "two_cases": "fit <- lm(y ~ x + X, data.frame(y = rnorm(5), x = rnorm(5), X = rnorm(5)))",
        "stripped": "fit <- glm(weight ~ lwt, binomial, births); fit$model <- fit$data <- NULL",
    },
    SETUP,
)


@pytest.mark.parametrize("name", FITS.names)
def test_it_predicts_as_r(saved_by_r, name):
    assert_predicts_as_r(saved_by_r(FITS, name))


def test_one_row_predicts_as_it_does_in_the_table(saved_by_r):
    saved = saved_by_r(FITS, "calls")
    model, table = port.read_rds(saved.path), saved.new
    alone = [model.predict(table.iloc[[row]])[0] for row in range(len(table))]
    assert_allclose(alone, saved.made["numbers"].numbers(), rtol=1e-12)


def test_coefficients_are_rs_and_print(saved_by_r):
    saved = saved_by_r(FITS, "aliased")
    model = port.read_rds(saved.path)
    pd.testing.assert_series_equal(model.coefficients, saved.extra, check_index_type=False)
    assert ["twice", "NA"] in [line.split() for line in str(model).splitlines()]


def test_a_computed_response_is_evaluated_on_its_own_scale(saved_by_r):
    saved = saved_by_r(FITS, "calls")
    errors = saved.made["numbers"].numbers() - np.log(saved.new["mpg"])
    with pytest.warns(Notice, match="no prediction"):
        scores = port.evaluate(port.read_rds(saved.path), saved.csv).scores
    assert scores["rmse"] == pytest.approx(np.sqrt(np.nanmean(errors**2)))


def test_all_levels_but_the_first_count_as_success(saved_by_r):
    saved = saved_by_r(FITS, "three_levels")
    right = (saved.new["race"] == "white") == (saved.made["probabilities"].numbers() <= 0.5)
    assert port.evaluate(port.read_rds(saved.path), saved.csv).scores["accuracy"] == pytest.approx(right.mean())


@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("cut_in_three", r"cut\(wt, 3\), whose breaks"),
        ("own_function", r"half\(\)"),
        ("dollar", r"cars\$speed"),
        ("mean", r"mean\(\)"),
        ("inner_scale", r"scale\(wt\).*depends on the training rows"),
        ("inner_factor", r"factor\(cyl\).*depends on the training rows"),
        ("labels_alone", r"factor\(am, labels.*depends on the training rows"),
        ("poly_of_two", "poly"),
        ("time", "'day' was a time"),
        ("date_without_rows", "a Date in a fit that does not show it"),
        ("matrix", "'x' was a matrix"),
        ("power_link", r"link 'mu\^0.333'"),
        ("robust", "rlm"),
    ],
)
def test_what_is_not_supported_is_refused_by_name_at_loading(saved_by_r, name, named):
    with pytest.raises(ValueError, match=named):
        port.read_rds(saved_by_r(OTHERS, name).path)


@pytest.mark.parametrize("level", ["Setosa", "set osa", "rose"])
def test_a_level_must_match_exactly(saved_by_r, level):
    saved = saved_by_r(FITS, "dot")
    table = saved.new.astype({"Species": object}).reset_index(drop=True)
    table.loc[4, "Species"] = level
    with pytest.raises(ValueError, match=f"'Species' has the level '{level}', first on row 4"):
        port.read_rds(saved.path).predict(table)


def test_text_among_numbers_is_named_with_its_line(saved_by_r):
    saved = saved_by_r(FITS, "raw_poly")
    saved.csv.write_text("speed\n4\nNA\n7\n12k\n9\nfast\n")
    with pytest.raises(ValueError, match="'12k' on line 5"):
        port.read_rds(saved.path).predict(saved.csv)


@pytest.mark.parametrize("heading", ["Temperature (K)", "Temperature..K."])
@pytest.mark.parametrize(("sep", "dec"), [(",", "."), (";", ",")])
def test_cells_and_names_are_read_as_read_csv_reads_them(saved_by_r, heading, sep, dec):
    saved = saved_by_r(OTHERS, "renamed")
    rows = [f"zone,size,{heading}", "01,100000,3", "T,2.50,1", ",1e5,4.0", "NA,2.5,1"]
    saved.csv.write_text("\n".join(rows).replace(",", sep).replace("2.5", f"2{dec}5").replace("4.0", f"4{dec}0"))
    assert_allclose(port.read_rds(saved.path).predict(saved.csv), [*saved.extra[:3], np.nan])


def test_text_in_a_dataframe_is_never_taken_for_a_number_to_match_a_level(saved_by_r):
    table = pd.DataFrame({"Temperature..K.": [3], "zone": "01", "size": "2.50"})
    with pytest.raises(ValueError, match="'size' has the level '2.50'"):
        port.read_rds(saved_by_r(OTHERS, "renamed").path).predict(table)


@pytest.mark.parametrize("name", ["calls", "text", "interactions"])
def test_a_table_without_rows_gets_no_predictions(saved_by_r, name):
    saved = saved_by_r(FITS, name)
    assert port.read_rds(saved.path).predict(saved.new[:0]).shape == (0,)


def test_a_file_without_a_header_is_not_read_in_the_formulas_order(saved_by_r):
    saved = saved_by_r(OTHERS, "two_cases")
    saved.csv.write_text("1,2\n3,4\n")
    with pytest.warns(Notice, match="no header"), pytest.raises(ValueError, match="no column 'x', 'X'"):
        port.read_rds(saved.path).predict(saved.csv)


def test_one_column_does_not_serve_for_two_names(saved_by_r):
    with pytest.raises(ValueError, match="no column 'X'"):
        port.read_rds(saved_by_r(OTHERS, "two_cases").path).predict(pd.DataFrame({"x": [1.0]}))


def test_as_numeric_of_a_factor_asks_for_levels_that_the_fit_lacks(saved_by_r):
    saved = saved_by_r(OTHERS, "unstored_levels")
    model, expected = port.read_rds(saved.path), saved.made["numbers"].numbers()
    with pytest.raises(ValueError, match="levels of 'tension'"):
        model.predict(saved.csv)
    assert_allclose(model.predict(saved.new), expected)
    assert_allclose(model.predict(saved.csv, levels={"tension": ["L", "M", "H"]}), expected)


def test_levels_can_number_a_column_and_must_be_of_use(saved_by_r):
    model = port.read_rds(saved_by_r(OTHERS, "two_cases").path)
    named = model.predict(pd.DataFrame({"x": ["fast", "slow"], "X": 0}), levels={"x": ["slow", "fast"]})
    assert_allclose(named, model.predict(pd.DataFrame({"x": [2, 1], "X": 0})))
    saved = saved_by_r(FITS, "dot")
    for levels, message in (({"Specis": ["a"]}, "levels names 'Specis'"), ({"Species": ["a"]}, "already has")):
        with pytest.raises(ValueError, match=message):
            port.read_rds(saved.path).predict(saved.csv, levels=levels)


def test_a_glm_that_has_lost_its_labels_says_so(saved_by_r):
    with pytest.warns(Notice, match="called 0 and 1"):
        assert port.read_rds(saved_by_r(OTHERS, "stripped").path).classes == [0, 1]


def test_a_date_that_is_written_in_another_way_is_named(saved_by_r):
    saved = saved_by_r(FITS, "date")
    with pytest.raises(ValueError, match="'day' was a Date in R, but it holds '01/02/2020' on row 0"):
        port.read_rds(saved.path).predict(saved.new.assign(day="01/02/2020"))
