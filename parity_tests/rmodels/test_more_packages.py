"""Fits of glmnet, gbm, xgboost, MASS and e1071, bare and inside caret's train, predict as they do in R."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import port
from parity_tests.rmodels.harness import HERE, SINGLE_PRECISION, Fits, assert_predicts_as_r
from port.cli.main import main
from port.r import rds

SETUP = """
library(glmnet); library(gbm); library(xgboost); library(e1071); library(MASS); library(caret); options(warn = -1)
births <- with(birthwt[seq(1, 189, 2), ], data.frame(
  low = factor(low, labels = c("ok", "low")), age, lwt, bwt = bwt / 1000, smoke = smoke == 1, ftv,
  race = factor(race, labels = c("white", "black", "an-other")),
  visits = ordered(pmin(ftv, 2), labels = c("none", "one", "more"))
))
gappy <- births; gappy$age[1:20 * 4] <- NA; gappy$race[1:10 * 7] <- NA
x <- as.matrix(births[c("age", "lwt", "ftv")]); w <- runif(nrow(births))
new <- births[sample(nrow(births), 25), 8:1]; new$age[1] <- new$race[2] <- NA; new$lwt[3] <- 900; new <- as_read(new)
new_x <- as.matrix(new[colnames(x)])
design <- function(formula, rows) model.matrix.lm(terms(formula, data = rows), rows, na.action = na.pass)[, -1]
net <- function(y, ...) glmnet(x, y, nlambda = 8, ...)
both <- function(..., newx = new_x) {
  probabilities <<- drop(predict(fit, newx, type = "response", ...))
  classes <<- ifelse(complete.cases(probabilities), as.character(predict(fit, newx, type = 'class', ...)), NA)
}
boost <- function(formula, ...) {
  gbm(formula, data = gappy, n.trees = 12, interaction.depth = 3, n.minobsinnode = 3, shrinkage = 0.4, n.cores = 1, ...)
}
grow <- function(y, objective, ..., rows = as.matrix(gappy[colnames(x)])) {
  xgb.train(list(objective = objective, nthread = 1, max_depth = 3, ...), xgb.DMatrix(rows, label = y, nthread = 1), 4)
}
discriminate <- function(rows = new) {
  classes <<- row_by_row(rows, function(row) predict(fit, row)$class)
  probabilities <<- row_by_row(rows, function(row) predict(fit, row)$posterior)
}
separate <- function(rows = new) {
  if (!is.null(fit$terms)) rows <- rows[all.vars(fit$terms[[3]])]  # R drops a row for a gap in any column
  classes <<- row_by_row(rows, function(row) predict(fit, row))
  chances <- function(row) attr(predict(fit, row, probability = TRUE), "probabilities")
  if (fit$compprob) probabilities <<- row_by_row(rows, function(row) chances(row)[, fit$levels[sort(fit$labels)]])
}
bayes <- function() { classes <<- predict(fit, new); probabilities <<- predict(fit, new, type = "raw") }
tuned <- function(y, method, grid = NULL, ..., xy = FALSE) {
  rows <- births[c("age", "lwt", "visits")]
  if (is.factor(y)) levels(y) <- make.names(levels(y))
  control <- trainControl("none", classProbs = is.factor(y))
  trained <- if (xy) train(rows, y, method, tuneGrid = grid, trControl = control, ...)
    else train(y ~ ., cbind(rows, y), method = method, tuneGrid = grid, trControl = control, ...)
  fit <<- trained; fit$modelInfo <<- fit$control$summaryFunction <<- fit$call <<- NULL
  new <<- if (xy) new[names(rows)] else new[-1, ]
  if (!is.factor(y)) return(numbers <<- predict(trained, new))
  classes <<- predict(trained, new); probabilities <<- predict(trained, new, type = "prob")
}
TREES <- data.frame(n.trees = 5, interaction.depth = 2, shrinkage = 0.3, n.minobsinnode = 5)
PENALTY <- data.frame(alpha = 0.5, lambda = 0.013); NETS <- data.frame(size = 2, decay = 0.1, bag = TRUE)
"""
RACES, VISITS = ["white", "black", "an-other"], ["none", "one", "more"]
FORMULA = "bwt ~ . - low - ftv + log(lwt):race + factor(ftv > 0) + poly(age, 2, raw = TRUE)"

# For each case: its R code, and any options of read_rds.
CASES = {
    "glmnet_between_lambdas": (
        "fit <- net(births$bwt, weights = w); numbers <- predict(fit, new_x, s = 0.021)",
        {"s": 0.021},
    ),
    "glmnet_above_the_path": ("fit <- net(births$bwt); numbers <- predict(fit, new_x, s = 9)", {"s": 9}),
    "glmnet_below_the_path": ("fit <- net(births$bwt, alpha = 0); numbers <- predict(fit, new_x, s = 0)", {"s": 0}),
    "glmnet_on_a_wide_grid": (
        "fit <- glmnet(x, births$bwt * 999, alpha = 0, lambda = 10^(10:-2)); numbers <- predict(fit, new_x, s = 4)",
        {"s": 4},
    ),
    "glmnet_of_one_lambda": "fit <- net(births$bwt, lambda = 0.01, intercept = FALSE); numbers <- predict(fit, new_x)",
    "glmnet_binomial": ("fit <- net(births$low, family = 'binomial'); both(s = 0.004)", {"s": 0.004}),
    "glmnet_multinomial": ("fit <- net(births$race, family = 'multinomial'); both(s = 0.01)", {"s": 0.01}),
    "glmnet_poisson": (
        "fit <- net(births$ftv, family = 'poisson'); numbers <- predict(fit, new_x, s = 0.1, type = 'response')",
        {"s": 0.1},
    ),
    "glmnet_of_a_family_object": (
        "fit <- net(births$smoke + 0, family = binomial('probit'));"
        "probabilities <- predict(fit, new_x, s = 0.001, type = 'response')",
        {"s": 0.001},
    ),
    "glmnet_without_names": (
        "fit <- glmnet(unname(x), births$bwt, lambda = 0); new <- new[colnames(x)]; numbers <- predict(fit, new_x)"
    ),
    "cv_glmnet": "fit <- cv.glmnet(x, births$lwt + w * 99, nlambda = 9, nfolds = 3); numbers <- predict(fit, new_x)",
    "cv_glmnet_at_its_best": (
        "fit <- cv.glmnet(x, births$smoke, family = 'binomial', nlambda = 9, nfolds = 3); both(s = 'lambda.min')",
        {"s": "lambda.min"},
    ),
    "glmnet_of_a_formula": (
        f"fit <- glmnet(design({FORMULA}, births), births$bwt, lambda = 0.001, alpha = 0); new <- new[-1, ];"
        f"numbers <- predict(fit, design({FORMULA}, new[c(names(births))]))",
        {"formula": FORMULA, "levels": {"race": RACES, "visits": VISITS, "ftv > 0": [False, True]}},
    ),
    "gbm": "fit <- boost(bwt ~ age + log(lwt) + race + visits + factor(ftv)); numbers <- predict(fit, new)",
    "gbm_by_cross_validation": "fit <- boost(bwt ~ age + lwt + race, cv.folds = 2); numbers <- predict(fit, new)",
    "gbm_by_held_out_rows": (
        "fit <- boost(lwt ~ age + bwt + race, train.fraction = 0.7, cv.folds = 2); numbers <- predict(fit, new)"
    ),
    "gbm_bernoulli": (
        "fit <- boost(I(smoke + 0) ~ age + lwt + race, distribution = 'bernoulli', keep.data = FALSE);"
        "probabilities <- predict(fit, new, 7, type = 'response')",
        {"n_trees": 7},
    ),
    "gbm_adaboost": (
        "fit <- boost(I(smoke + 0) ~ age + race, distribution = 'adaboost'); probabilities <- predict(fit, new,"
        " type = 'response')"
    ),
    "gbm_multinomial": (
        "fit <- boost(visits ~ age + lwt + race); probabilities <- drop(predict(fit, new, 5, type = 'response'))",
        {"n_trees": 5},
    ),
    "gbm_poisson": (
        "fit <- gbm(ftv ~ age + lwt, 'poisson', births, weights = bwt, n.trees = 5); numbers <- predict(fit,"
        " new, type = 'response')"
    ),
    "gbm_of_x_and_y": (
        "fit <- gbm.fit(births[c('age', 'race')], births$bwt, n.trees = 9,"
        " distribution = list(name = 'quantile', alpha = 0.2)); numbers <- predict(fit, new[c('age', 'race')])"
    ),
    "xgboost": "fit <- xgboost(x, births$bwt, nrounds = 5, nthreads = 1); numbers <- predict(fit, new_x)",
    "xgboost_of_classes": "fit <- xgboost(x, births$race, nrounds = 3, nthreads = 1, weights = w); both()",
    "xgboost_of_factors": (
        "rows <- gappy[c('race', 'age', 'smoke', 'visits')]; fit <- xgboost(rows, births$low, nrounds = 5,"
        " nthreads = 1, max_cat_to_onehot = 1); both(newx = new[names(rows)])",
        {"levels": {"race": RACES, "visits": VISITS}},
    ),
    "xgboost_stopped_early": (
        "fit <- xgboost(x, births$low, eval_set = 0.3, early_stopping_rounds = 4, nthreads = 1); both()"
    ),
    "xgboost_forests": (
        "fit <- grow(as.numeric(births$race) - 1, 'multi:softprob', num_class = 3, num_parallel_tree = 2,"
        " subsample = 0.7); probabilities <- predict(fit, new_x, iterationrange = c(1, 2))",
        {"n_trees": 2},
    ),
    "xgboost_dart": (
        "fit <- grow(births$smoke, 'binary:logistic', booster = 'dart', rate_drop = 0.5);"
        "probabilities <- predict(fit, new_x)"
    ),
    "xgboost_poisson": "fit <- grow(births$ftv, 'count:poisson'); numbers <- predict(fit, new_x)",
    "xgboost_pruned": (
        "fit <- grow(births$bwt, 'reg:squarederror', tree_method = 'exact', gamma = 1); numbers <- predict(fit, new_x)"
    ),
    "xgboost_of_a_formula": (
        "fit <- grow(births$bwt, 'reg:gamma', rows = design(~ race * age, births));"
        "numbers <- predict(fit, design(~ race * age, new))",
        {"formula": "~ race * age", "levels": {"race": RACES}},
    ),
    "lda": "fit <- lda(race ~ log(lwt) + age * smoke + visits, births, prior = c(0.2, 0.3, 0.5)); discriminate()",
    "lda_of_an_empty_class": "fit <- lda(x, factor(births$low, c('ok', 'none', 'low')));"
    " discriminate(new[colnames(x)])",
    "qda": "fit <- qda(low ~ age + lwt + race, births); discriminate()",
    "qda_of_one_input": "fit <- qda(births['age'], births$race); discriminate(new['age'])",
    "svm": "fit <- svm(low ~ age + log(lwt) + race + smoke + visits, gappy, cost = 10); separate()",
    "svm_probabilities": "fit <- svm(race ~ age + lwt + bwt + low, births, probability = TRUE, cost = 5); separate()",
    "svm_probabilities_of_two": (
        "fit <- svm(low ~ bwt + age, births[95:1, ], probability = TRUE, kernel = 'linear', scale = FALSE); separate()"
    ),
    "svm_whose_votes_are_not_its_likeliest": (
        "fit <- svm(low ~ lwt + bwt, births, probability = TRUE, class.weights = c(low = 30), cost = 0.1); separate();"
        "stopifnot(any(classes != colnames(probabilities)[max.col(probabilities)], na.rm = TRUE))"
    ),
    "svm_with_tied_votes": (
        "fit <- svm(x, factor(births$age %% 5, 5:0), kernel = 'polynomial', coef0 = 1, cost = 9,"
        " class.weights = c(`1` = 2)); separate(new[colnames(x)])"
    ),
    "svm_regression": (
        "fit <- svm(bwt ~ age + race, births, kernel = 'sigmoid', type = 'nu-regression', probability = TRUE);"
        "numbers <- row_by_row(new, function(row) predict(fit, row))"
    ),
    "naive_bayes": "fit <- naiveBayes(low ~ ., gappy); bayes()",
    "naive_bayes_with_zeros": (
        "fit <- naiveBayes(transform(births[-8], race = as.character(race), ftv = pmin(ftv, 1))[1:30, ],"
        " births$visits[1:30]); new$race <- as.character(new$race); bayes()"
    ),
    "naive_bayes_of_an_empty_class": (
        "fit <- naiveBayes(x, factor(births$low, c('ok', 'none', 'low'))); classes <- predict(fit, new[-1, ]);"
        "new <- new[-1, ]"
    ),
    "gbm_without_names": (
        "fit <- gbm.fit(unname(x), births$bwt, distribution = 'laplace', n.trees = 5); new <- new[colnames(x)];"
        "numbers <- predict(fit, new_x)"
    ),
    "bagging_of_classes": (
        "fit <- ipred::bagging(race ~ age + lwt + visits, births, nbagg = 3);"
        "probabilities <- predict(fit, new, type = 'prob')"
    ),
    "bagging": "fit <- ipred::bagging(bwt ~ age + lwt + race, births, nbagg = 3); numbers <- predict(fit, new)",
    "caret_glmnet": "tuned(births$low, 'glmnet', PENALTY, preProcess = 'pca', nlambda = 9)",
    "caret_glmnet_of_three": "tuned(births$race, 'glmnet', PENALTY, nlambda = 9)",
    "caret_glmnet_regression": "tuned(births$bwt, 'glmnet', PENALTY, nlambda = 9)",
    "caret_gbm": "tuned(births$low, 'gbm', TREES)",
    "caret_gbm_of_x_and_y": "tuned(births$race, 'gbm', TREES, xy = TRUE)",
    "caret_gbm_regression": "tuned(births$bwt, 'gbm', TREES, preProcess = 'scale')",
    "caret_lda": "tuned(births$race, 'lda', preProcess = 'range')",
    "caret_qda": "tuned(births$low, 'qda')",
    "caret_svm": "tuned(factor(births$lwt + births$age > 150), 'svmLinear2', data.frame(cost = 0.05))",
    "caret_avNNet": "tuned(births$low, 'avNNet', NETS, repeats = 2, maxit = 4, preProcess = 'range')",
    "caret_avNNet_regression": "tuned(births$bwt, 'avNNet', NETS, repeats = 2, linout = TRUE)",
    "caret_treebag": "tuned(births$low, 'treebag', nbagg = 3, xy = TRUE)",
    "caret_treebag_regression": "tuned(births$bwt, 'treebag', nbagg = 3)",
}
CASES = {name: (case, {}) if isinstance(case, str) else case for name, case in CASES.items()}

# For each: its R code, options, and what the refusal says.
REFUSED = {
    "a_whole_path": ("fit <- net(births$bwt)", {}, r"Choose one with s= \(--s\): a number\."),
    "a_best_lambda_of_no_cv": ("fit <- net(births$bwt)", {"s": "lambda.min"}, "s is 'lambda.min'"),
    "a_glmnet_offset": ("fit <- net(births$bwt, offset = w)", {"s": 1}, "with an offset is not supported"),
    "relaxed": ("fit <- net(births$bwt, relax = TRUE)", {}, "class relaxed"),
    "several_responses": ("fit <- cv.glmnet(x, x, family = 'mgaussian', nlambda = 4, nfolds = 3)", {}, "mrelnet"),
    "levels_in_another_order": (
        "fit <- glmnet(design(~ race + age, births), births$bwt, lambda = 0)",
        {"formula": "~ .", "levels": {"race": sorted(RACES)}},
        "the formula gives",
    ),
    "a_penalty_for_trees": ("fit <- boost(bwt ~ age + lwt)", {"s": 1}, "has no use for s"),
    "too_many_trees": ("fit <- boost(bwt ~ age + lwt)", {"n_trees": 13}, "n_trees is 13"),
    "a_gbm_offset": ("fit <- boost(bwt ~ age + offset(lwt))", {}, "with an offset is not supported"),
    "a_gbm_term_that_learns": ("fit <- boost(bwt ~ age + c(scale(lwt)))", {}, r"scale\(lwt\)"),
    "huberized": (
        "fit <- boost(I(smoke + 0) ~ age + lwt, distribution = 'huberized')",
        {},
        "'huberized' is not supported",
    ),
    "an_edited_gbm": ("fit <- boost(bwt ~ age + lwt); fit$initF <- 0", {}, "own fitted values"),
    "hinge": ("fit <- grow(births$smoke, 'binary:hinge')", {}, "'binary:hinge' is not supported"),
    "gblinear": ("fit <- grow(births$bwt, 'reg:squarederror', booster = 'gblinear')", {}, "'gblinear' is not"),
    "two_xgboost_responses": ("fit <- grow(x[, 1:2], 'reg:squarederror')", {}, "several responses"),
    "a_base_margin": ("fit <- xgboost(x, w, base_margin = w, nrounds = 1, nthreads = 1)", {}, "base_margin"),
    "one_class": ("fit <- svm(x)", {}, "one-classification"),
    "an_edited_svm": ("fit <- svm(x, w); fit$gamma <- 2", {}, "own fitted values"),
}
FITS = Fits("more_packages", {name: case[0] for name, case in (CASES | REFUSED).items()}, SETUP)


@pytest.mark.parametrize("name", CASES)
def test_it_predicts_as_r_does(saved_by_r, name):
    tolerance = SINGLE_PRECISION if name.startswith("xgboost") else None
    model = assert_predicts_as_r(saved_by_r(FITS, name), tolerance=tolerance, **CASES[name][1])
    assert str(model.target) in str(model)


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_not_supported_is_refused_by_name(saved_by_r, name):
    _, options, words = REFUSED[name]
    with pytest.raises(ValueError, match=words):
        port.read_rds(saved_by_r(FITS, name).path, **options)


@pytest.mark.parametrize("name", ["gbm", "xgboost_of_factors", "svm_probabilities", "caret_treebag"])
def test_many_rows_predict_as_a_few_do(saved_by_r, name):
    saved = saved_by_r(FITS, name)
    model = port.read_rds(saved.path, **CASES[name][1])
    answer = model.predict_proba if model.classes else model.predict
    assert_allclose(answer(pd.concat([saved.new] * 200))[-25:], answer(saved.new), atol=1e-12)


def test_a_fit_to_dummies_suggests_its_formula(saved_by_r):
    saved = saved_by_r(FITS, "glmnet_of_a_formula")
    with pytest.raises(ValueError, match="no column 'smokeTRUE'.*pass its formula with formula="):
        port.read_rds(saved.path).predict(saved.csv)


def test_xgboost_asks_for_the_levels_that_it_does_not_hold(saved_by_r):
    saved = saved_by_r(FITS, "xgboost_of_factors")
    with pytest.raises(ValueError, match="needs the levels of 'race', 'visits'"):
        port.read_rds(saved.path).predict(saved.csv)


@pytest.mark.parametrize("name", ["gbm", "lda", "svm", "naive_bayes", "glmnet_of_a_formula"])
def test_a_level_that_the_fit_never_saw_is_named(saved_by_r, name):
    saved = saved_by_r(FITS, name)
    with pytest.raises(ValueError, match="'visits' has the level 'many'"):
        port.read_rds(saved.path, **CASES[name][1]).predict(saved.new.assign(visits="many"))


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("glmnet_between_lambdas", ["--s", "0.021"]),
        ("xgboost_of_a_formula", ["--formula", "~ race * age", "--levels", "race=white,black,an-other"]),
        ("gbm_bernoulli", ["--n-trees", "7"]),
    ],
)
def test_the_commands_take_the_same_choices(saved_by_r, name, flags, tmp_path):
    saved, out = saved_by_r(FITS, name), tmp_path / "out.csv"
    assert main(["predict", str(saved.path), str(saved.csv), "--out", str(out), *flags]) == 0
    expected = saved.made["numbers" if "numbers" in saved.made else "probabilities"].numbers()
    assert_allclose(pd.read_csv(out, skip_blank_lines=False).iloc[:, -1], np.ravel(expected), rtol=SINGLE_PRECISION)


OLD_FITS = product(["0.82", "1.0", "1.5", "1.7"], ["regression", "two_classes", "three_classes", "counts"])


@pytest.mark.parametrize(("version", "name"), [*OLD_FITS, ("1.7", "caret")])  # caret 7.0 cannot train xgboost 3
def test_a_file_from_an_old_xgboost_predicts_as_that_version_did(version, name):
    """`old_xgboost/make.R` made the files, each under its own version."""
    path = HERE / "old_xgboost" / f"xgboost_{version}.rds"
    made = rds.read_objects(path)[""]
    model, new = port.read_rds(path, f"{name}/fit"), rds.to_python(made["new"])
    ours = model.predict_proba(new).to_numpy() if model.classes else model.predict(new)
    assert_allclose(ours[:, 1] if len(model.classes) == 2 else ours, made[name]["answers"].numbers(), SINGLE_PRECISION)
