"""A fit of parsnip, or a workflow with its formula or its recipe, predicts as it does in R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import port
from parity_tests.rmodels.harness import SINGLE_PRECISION, Fits, assert_predicts_as_r
from port.rmodels.tidymodels.dates import HOLIDAYS

pytestmark = pytest.mark.filterwarnings("ignore:.*takes such a value as missing")

SETUP = """
library(recipes); library(parsnip); library(workflows); options(warn = -1); fit <- NULL
d <- with(MASS::birthwt[seq(1, 189, 3), ], data.frame(
  low = factor(low, labels = c("ok", "low")), age, lwt, bwt = bwt / 1000, smoke = smoke == 1, id = seq_along(age),
  race = c("white", "black", "an other")[race], visits = ordered(pmin(ftv, 2), labels = c("none", "one", "more")),
  ward = factor(ptl + 3 * ui > 0, labels = c(20, 3)), day = as.Date("2020-12-20") + age * lwt %% 17, always = 1
))
gappy <- d; gappy$age[1:9 * 4] <- gappy$race[1:5 * 7] <- gappy$ward[1:4 * 3] <- gappy$lwt[2] <- NA
new <- d[sample(nrow(d), 14), 11:1]; new$lwt[5] <- 400; new <- as_read(new); new$day <- as.Date(new$day)
spoil <- function(...) for (i in seq_len(...length())) {
  name <- ...names()[i]; if (!is.na(...elt(i))) new[[name]] <<- as.character(new[[name]]); new[i, name] <<- ...elt(i)
}
answers <- function(fitted, each = function(rows, f) f(rows)) {
  fit <<- fitted
  model <- if (inherits(fitted, "workflow")) fitted$fit$fit else fitted
  if (is.null(model$lvl)) return(numbers <<- each(new, function(rows) predict(fitted, rows)$.pred))
  classes <<- each(new, function(rows) predict(fitted, rows)$.pred_class)
  probabilities <<- each(new, function(rows) as.matrix(predict(fitted, rows, type = "prob")))
  colnames(probabilities) <<- model$lvl
}
flow <- function(before, model = linear_reg(), rows = d, ...) answers(fit(workflow(before, model), rows), ...)
bare <- function(model, formula, ...) answers(fit(model, formula, d), ...)
plan <- recipe(bwt ~ age + lwt + race + ward, d)
dummied <- function(formula) step_dummy(recipe(formula, d), all_nominal_predictors())
trees <- function(mode, ...) set_engine(boost_tree(mode, trees = 3), "xgboost", ...)
forest <- function(mode, ...) set_engine(rand_forest(mode, trees = 5), ...)
many <- data.frame(bwt = rnorm(600), age = rnorm(600), g = factor(sample(60, 600, TRUE)))
"""
CASES = {
    "dummies": "spoil(race = NA, age = NA); flow(recipe(bwt ~ age + race + visits + ward + smoke + id, d) |>"
    " update_role(id, new_role = 'id') |> step_dummy(race, ward, visits))",
    "one_hot": "flow(step_dummy(recipe(bwt ~ race + visits, d), race, visits, one_hot = TRUE))",
    "other_contrasts": "flow(plan |> step_dummy(race, contrasts = 'contr.sum') |> step_dummy(ward,"
    " contrasts = 'contr.SAS'))",
    "rescaling": "flow(plan |> step_center(age) |> step_scale(age, factor = 2) |> step_range(lwt, min = -1) |>"
    " step_normalize(all_numeric_predictors()))",
    "range_unclipped": "flow(step_range(plan, lwt, clipping = FALSE))",
    "transforms": "spoil(age = NA); flow(plan |> step_mutate(a = age - 22, b = a, c = lwt / age, old = age > 25) |>"
    " step_YeoJohnson(a, c) |> step_log(b, signed = TRUE) |> step_BoxCox(lwt) |> step_sqrt(age) |>"
    " step_log(age, base = 3, offset = 1))",
    "imputing": "spoil(age = NA, lwt = NA, race = NA, ward = NA); flow(plan |> step_impute_mean(age) |>"
    " step_impute_median(lwt) |> step_impute_mode(race, ward), rows = gappy)",
    "filters": "flow(recipe(bwt ~ ., d) |> step_rm(day, low) |> step_mutate(twin = age + id / 99, rare = 1 * (id == 1))"
    " |> step_zv(all_predictors()) |> step_nzv(all_predictors()) |> step_corr(all_numeric_predictors()))",
    "new_levels": "spoil(race = 'green', race = NA, ward = '7', ward = NA); flow(plan |> step_novel(race, ward) |>"
    " step_unknown(race, ward) |> step_dummy(race, ward), rows = gappy)",
    "new_levels_allowed": "spoil(ward = '7', race = 'green'); answers(workflow(spec = linear_reg()) |>"
    " add_recipe(plan |> step_other(race, ward, threshold = 0.4),"
    " blueprint = hardhat::default_recipe_blueprint(allow_novel_levels = TRUE)) |> fit(d))",
    "interactions": "flow(plan |> step_dummy(race) |> step_interact(~ age:starts_with('race') + lwt:age, sep = '.'))",
    "components": "spoil(age = NA); flow(dummied(bwt ~ age + lwt + race + id) |> step_pca(all_predictors(),"
    " threshold = 0.8, options = list(center = TRUE, scale. = TRUE)) |> step_pca(PC1, PC2, prefix = 'z'))",
    "dates": "spoil(day = NA); flow(recipe(bwt ~ day, d) |> step_holiday(day) |> step_date(day, features = c('dow',"
    " 'month', 'year', 'doy', 'week', 'quarter', 'semester', 'mday')) |> step_dummy(day_dow, day_month)"
    " |> step_rm(day), linear_reg(penalty = 0.01, mixture = 0, engine = 'glmnet'))",
    "computed_from_a_date": "flow(recipe(bwt ~ day + smoke, d) |> step_mutate(day = as.numeric(day) %% 9,"
    " smoke = factor(smoke)) |> step_sqrt(day) |> step_dummy(smoke))",
    "randomForest_of_text": "flow(bwt ~ race + age, forest('regression', 'randomForest'))",
    "xgboost_of_a_sparse_matrix": "answers(fit(add_recipe(workflow(spec = trees('regression')),"
    " dummied(bwt ~ age + race), blueprint = hardhat::default_recipe_blueprint(composition = 'dgCMatrix')), d))",
    "a_plain_date": "flow(recipe(bwt ~ day + age, d))",
    "skipped": "flow(plan |> step_naomit(all_predictors(), bwt) |> step_log(bwt, base = 10, skip = TRUE) |>"
    " step_center(bwt, skip = TRUE), rows = gappy); extra <- mean(log10(na.omit(gappy[c(2:4, 7, 9)])$bwt))",
    "a_formula": "spoil(race = NA); flow(log(bwt) ~ poly(age, 2) + log(lwt) * race + visits + smoke + day)",
    "variables": "answers(fit(add_variables(workflow(spec = linear_reg()), bwt, c(age, race, ward)), d))",
    "a_formula_after_the_recipe": "answers(workflow(step_normalize(plan, age)) |>"
    " add_model(linear_reg(), formula = bwt ~ splines::ns(age, 2) + race + offset(lwt / 99)) |> fit(d))",
    "weights": "d$w <- importance_weights(d$id); answers(workflow(low ~ age + ward, logistic_reg()) |>"
    " add_case_weights(w) |> fit(d))",
    "glmnet": "flow(dummied(low ~ age + lwt + race), logistic_reg(penalty = 0.013, engine = 'glmnet'))",
    "glmnet_of_a_formula": "p <- 0.02; flow(visits ~ log(age) + race, multinom_reg(penalty = p, engine = 'glmnet'))",
    "multinom": "flow(visits ~ age + race, multinom_reg())",
    "mlp": "flow(step_normalize(dummied(low ~ age + race), age), mlp('classification', hidden_units = 2))",
    "mlp_regression": "flow(step_normalize(plan, age, lwt), mlp('regression', hidden_units = 2, epochs = 9))",
    "rpart": "spoil(age = NA, race = NA); flow(low ~ age + lwt + race + ward, decision_tree('classification',"
    " min_n = 4))",
    "ranger": "flow(recipe(low ~ age + race + ward + visits + day, d), forest('classification', 'ranger'))",
    "ranger_of_a_formula": "flow(bwt ~ log(age) + race + ward + smoke, forest('regression', 'ranger'))",
    "randomForest": "flow(recipe(bwt ~ age + race + ward + visits, d), forest('regression', 'randomForest'))",
    "xgboost": "spoil(age = NA); flow(dummied(low ~ age + lwt + race), trees('classification'))",
    "xgboost_of_the_second": "flow(low ~ age + lwt + race, trees('classification', event_level = 'second'))",
    "xgboost_of_three": "flow(visits ~ age + lwt * race + smoke, trees('classification'))",
    "xgboost_stopped_early": "flow(bwt ~ age + lwt + visits, set_args(trees('regression', validation = 0.3),"
    " trees = 30, stop_iter = 2))",
    "xgboost_sparse": "new <- as_read(many[1:99, ]); flow(step_dummy(recipe(bwt ~ ., many), g),"
    " trees('regression'), many);"
    " stopifnot(fit$pre$mold$blueprint$recipe$steps[[1]]$sparse == 'yes')",
    "xgboost_scaled_sparse": "new <- as_read(many[1:99, ]); flow(recipe(bwt ~ ., many) |> step_dummy(g, sparse = 'yes')"
    " |> step_scale(all_predictors()), trees('regression'), many)",
    "xgboost_dense_again": "new <- as_read(many[1:99, ]); flow(recipe(bwt ~ ., many) |> step_dummy(g, sparse = 'yes')"
    " |> step_range(all_predictors()), trees('regression'), many)",
    "bare_glm": "bare(logistic_reg(), low ~ log(age) + race)",
    "bare_glmnet": "bare(linear_reg(penalty = 0.01, engine = 'glmnet'), log(bwt) ~ poly(age, 2) + race * visits)",
    "bare_ranger": "bare(forest('regression', 'ranger', respect.unordered.factors = 'order'),"
    " bwt ~ log(age) + race + ward)",
    "bare_randomForest": "bare(forest('classification', 'randomForest'), low ~ age + ward + visits)",
    "bare_mlp": "bare(mlp('classification', hidden_units = 2, epochs = 9), visits ~ bwt + ward)",
    "xgboost_bare": "bare(trees('classification'), low ~ age + race + visits + smoke)",
    "bare_x_and_y": "answers(fit_xy(linear_reg(), d[c('age', 'ward')], d$bwt))",
}
REFUSED = {
    "an_unknown_step": ("flow(step_spatialsign(plan, age, lwt))", "step_spatialsign is not supported"),
    "an_unknown_call": ("flow(step_mutate(plan, a = age - mean(age)))", r"step_mutate cannot be used.*mean\(\)"),
    "a_variable_of_the_script": ("k <- 2; flow(step_mutate(plan, a = age^k))", "needs 'k'"),
    "a_function_of_the_script": ("sqrt <- function(x) x^2; flow(step_mutate(plan, a = sqrt(age)))", "own values of a"),
    "names_of_its_own": ("flow(step_dummy(plan, race, naming = function(var, lvl, ...) lvl))", "needs 'black'"),
    "an_unknown_holiday": ("flow(step_holiday(recipe(bwt ~ day, d), day, holidays = 'Advent1st'))", "'Advent1st'"),
    "a_time": ("d$day <- as.POSIXct(d$day); fit <- fit(workflow(bwt ~ day, linear_reg()), d)", "POSIXct"),
    "a_factor_in_the_formula": ("flow(bwt ~ factor(age > 20))", r"levels of factor\(age > 20\) in its formula"),
    "not_fitted": ("fit <- workflow(plan, linear_reg())", "has not been fitted"),
    "taken_out": ("flow(step_log(plan, age)); fit <- extract_fit_parsnip(fit)", "from inside a workflow"),
    "the_engine_alone": (
        "model <- set_engine(linear_reg(penalty = 1), 'glmnet', path_values = 1);"
        " fit <- extract_fit_engine(fit(workflow(dummied(bwt ~ age + race), model), d))",
        "bare engine",
    ),
    "three_classes_in_a_glm": ("fit <- fit(logistic_reg(), visits ~ age, d)", "suits their number"),
}
FITS = Fits("tidymodels", CASES | {name: code for name, (code, _) in REFUSED.items()}, SETUP)
CALENDAR = Fits(
    "holidays",
    {
        "all": f"library(timeDate); fit <- NULL; extra <- sapply(c{tuple(HOLIDAYS)}, simplify = FALSE,"
        " function(name) format(holiday(1950:2060, name)))"
    },
)


@pytest.mark.parametrize("name", CASES)
def test_it_predicts_as_r_does(saved_by_r, name):
    tolerance = SINGLE_PRECISION if name.startswith("xgboost") else None
    model = assert_predicts_as_r(saved_by_r(FITS, name), tolerance=tolerance)
    assert str(model).startswith("A tidymodels ")


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_not_supported_is_refused_by_name(saved_by_r, name):
    with pytest.raises(ValueError, match=REFUSED[name][1]):
        port.read_rds(saved_by_r(FITS, name).path)


def test_an_id_and_the_columns_that_a_step_removes_are_not_read(saved_by_r):
    assert "id" not in port.read_rds(saved_by_r(FITS, "dummies").path).encoder.columns
    assert {"day", "low", "always"}.isdisjoint(port.read_rds(saved_by_r(FITS, "filters").path).encoder.columns)


def test_a_new_level_is_an_error_unless_a_step_provides_for_it(saved_by_r):
    saved = saved_by_r(FITS, "dummies")
    with pytest.raises(ValueError, match="'race' has the level 'green'"):
        port.read_rds(saved.path).predict(saved.new.assign(race="green"))
    saved = saved_by_r(FITS, "new_levels")
    with pytest.warns(port.Notice, match="'ward' has '7', first on line 4"):
        port.read_rds(saved.path).predict(saved.csv)


def test_it_is_evaluated_on_the_scale_that_skipped_steps_gave_the_outcome(saved_by_r):
    saved = saved_by_r(FITS, "skipped")
    model = port.read_rds(saved.path)
    rows, truth = model.target.truth_in(model.open(saved.csv))
    assert_allclose(truth, np.log10(saved.new["bwt"]) - saved.extra)


def test_holidays_fall_on_the_days_that_r_gives(saved_by_r):
    for name, days in saved_by_r(CALENDAR, "all").extra.items():
        assert [str(day) for day in map(HOLIDAYS[name], range(1950, 2061)) if day] == list(days), name
