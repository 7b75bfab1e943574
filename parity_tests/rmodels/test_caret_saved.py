"""A saved object of caret's train predicts as caret does from raw rows, and preProcess learns what caret's does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import port
from parity_tests.rmodels.harness import Fits, assert_predicts_as_r
from port._base.errors import Notice
from port.rmodels.shared.preprocess import PreProcess

SETUP = """
suppressWarnings(library(caret)); options(warn = -1)
births <- with(MASS::birthwt[seq(1, 189, 2), ], data.frame(
  low = factor(low, labels = c("ok", "low")), age, lwt, bwt = bwt / 5000, smoke = smoke == 1, always = 1,
  race = factor(race, labels = c("white", "black", "an-other")), rare = as.numeric(ptl > 1),
  visits = ordered(pmin(ftv, 2), labels = c("none", "one", "more"))
))
air <- airquality[!is.na(airquality$Ozone), ]
once <- function(...) trainControl("none", ...)
# The parts that prediction does not read would make the stored fits many times larger.
answers <- function(trained, rows, gaps = NULL, ...) {
  fit <<- trained; fit$modelInfo <<- fit$control$summaryFunction <<- NULL
  fit$call <<- call('train', na.action = trained$call$na.action)
  rows <- rows[sample(nrow(rows), 15), ]
  for (i in seq_along(gaps)) rows[i, gaps[i]] <- NA
  assign("new", as_read(rows), globalenv())
  complete <- if (length(gaps)) function(f) row_by_row(new, f) else function(f) f(new)
  predicted <- complete(function(rows) predict(trained, rows, ...))
  if (trained$modelType == "Regression") return(numbers <<- predicted)
  classes <<- predicted
  if (trained$method != "ranger" || trained$control$classProbs)
    probabilities <<- complete(function(rows) predict(trained, rows, type = "prob", ...))
}
"""
INPUTS = "births[c('age', 'lwt', 'smoke', 'race', 'visits')]"
NNET = "method = 'nnet', trace = FALSE, tuneGrid = data.frame(size = 2, decay = 0.1), trControl = once()"
RPART = "method = 'rpart', tuneGrid = data.frame(cp = 0), minsplit = 8, trControl = once()"
RF = "method = 'rf', ntree = 7, tuneGrid = data.frame(mtry = 2), trControl = once()"
RANGER = "method = 'ranger', num.trees = 7, num.threads = 1, tuneLength = 1"

FITS = Fits(
    "caret_saved",
    {
        "tuned": "answers(train(Species ~ ., iris, method = 'nnet', trace = FALSE, preProcess = c('center', 'scale'),"
        " tuneLength = 2, trControl = trainControl('cv', 2)), iris, 'Petal.Width'); extra <- as.list(fit$bestTune)",
        "nnet_of_dummies": f"answers(train(low ~ . - bwt, births, preProcess = c('nzv', 'range'), {NNET}), births,"
        " c('race', 'rare'))",
        "nnet_of_x_and_y": f"answers(train({INPUTS}, births$low, preProcess = 'pca', {NNET}), births, 'visits')",
        "nnet_regression": "answers(train(log(mpg) ~ wt * factor(cyl), mtcars, preProcess = 'range',"
        f" linout = TRUE, {NNET}),"
        " mtcars)",
        "multinom": "answers(train(race ~ age + lwt + low + always, births, method = 'multinom', trace = FALSE,"
        " tuneLength = 1, preProcess = c('zv', 'pca'), trControl = once()), births)",
        "neuralnet": "answers(train(bwt ~ age + lwt + smoke, births, method = 'neuralnet', threshold = 0.1,"
        " tuneGrid = data.frame(layer1 = 2, layer2 = 2, layer3 = 0), preProcess = 'range', trControl = once()),"
        " births)",
        "lm_with_backticks": "d <- setNames(iris, c('y', 'sepal width', '2nd', 'w', 'the kind'));"
        "answers(train(y ~ . + poly(w, 2), d, method = 'lm', preProcess = 'scale', trControl = once()), d, '2nd')",
        "lm_of_x_and_y": f"answers(train({INPUTS}, births$bwt, method = 'lm', preProcess = 'range',"
        " trControl = once(preProcOptions = list(rangeBounds = c(-1, 2)))), births, 'smoke')",
        "imputed": "answers(train(Ozone ~ ., air, method = 'lm', preProcess = c('medianImpute', 'pca'),"
        " na.action = na.pass, trControl = once()), air, c('Wind', 'Solar.R'), na.action = na.pass)",
        "imputed_x_and_y": f"answers(train(air[-1], air$Ozone, preProcess = c('medianImpute', 'center'), {RF}), air,"
        " c('Wind', 'Solar.R'))",
        "bounded": "answers(train(mpg ~ wt, mtcars[1:8, ], method = 'lm',"
        " trControl = once(predictionBounds = c(TRUE, FALSE))), mtcars)",
        "bounded_by_numbers": "answers(train(mpg ~ wt, mtcars, method = 'lm',"
        " trControl = once(predictionBounds = c(NA, 20))), mtcars)",
        "glm": "answers(train(type ~ ., MASS::Pima.tr, method = 'glm', preProcess = 'pca', trControl = once()),"
        " MASS::Pima.te, 'glu')",
        "glm_of_numbers": "answers(train(am ~ wt, mtcars, method = 'glm', family = binomial,"
        " trControl = once()), mtcars)",
        "stepwise": "answers(train(low ~ . - bwt, births, method = 'glmStepAIC', trace = 0,"
        " trControl = once()), births)",
        "rpart": f"answers(train(Species ~ ., iris, preProcess = 'center', {RPART}), iris, 'Petal.Length')",
        "rpart_with_surrogates": f"answers(train({INPUTS}, births$bwt, preProcess = 'scale', {RPART}), births,"
        " c('lwt', 'race', 'age'))",
        "rpart_that_passes_gaps": f"answers(train(Ozone ~ ., air, na.action = na.pass, {RPART}), air,"
        " c('Wind', 'Temp', 'Solar.R'), na.action = na.pass)",
        "rf_of_text": "x <- data.frame(wt = mtcars$wt, code = as.character(2 * mtcars$cyl));"
        f"fit <- train(x, mtcars$mpg, {RF}); new <- x; numbers <- predict(fit, x); fit$modelInfo <- NULL",
        "rf": f"answers(train(low ~ . - bwt, births, preProcess = 'zv', {RF}), births, 'age')",
        "rf_of_an_ordered_factor": f"answers(train({INPUTS}, births$bwt, preProcess = 'center', {RF}), births)",
        "ranger": f"answers(train(Species ~ ., iris, preProcess = 'pca', {RANGER},"
        " trControl = once(classProbs = TRUE)),"
        " iris)",
        "ranger_of_x_and_y": f"answers(train({INPUTS}, births$bwt, {RANGER}, trControl = once()), births)",
    },
    SETUP,
)
RECIPES = [
    ["center"],
    ["scale", "zv"],
    ["center", "scale", "medianImpute"],
    ["range", "medianImpute"],
    ["nzv"],
    ["zv", "pca"],
    ["nzv", "medianImpute", "pca"],
    ["zv", "range", "pca"],
]
OTHERS = Fits(
    "caret_saved_others",
    {
        "box_cox": "answers(train(mpg ~ wt, mtcars, method = 'lm', preProcess = 'BoxCox', trControl = once()), mtcars)",
        "knn": "answers(train(mpg ~ wt, mtcars, method = 'knn', tuneLength = 1, trControl = once()), mtcars)",
        "recipe": "fit <- train(recipes::recipe(mpg ~ wt, mtcars), mtcars, method = 'lm', trControl = once());"
        "fit$modelInfo <- fit$recipe <- NULL",
        "text_in_both_cases": "x <- data.frame(wt = mtcars$wt, code = c('a', 'B'));"
        f"fit <- train(x, mtcars$mpg, {RF}); new <- x; numbers <- predict(fit, x); fit$modelInfo <- NULL",
        "final_model": "fit <- train(mpg ~ wt, mtcars, method = 'lm', trControl = once())$finalModel",
        "learnt": "fit <- NULL; x <- as.matrix(cbind(air, always = 0.1, rare = air$Wind > 18, hot = air$Temp > 80));"
        f"recipes <- list({', '.join(f'c{tuple(recipe)}'.replace(',)', ')') for recipe in RECIPES)});"
        "extra <- list(x = as.data.frame(x), results = lapply(recipes, function(methods)"
        " as.data.frame(predict(preProcess(x[-(1:20), ], methods), x[1:20, ]))))",
    },
    SETUP,
)


@pytest.mark.parametrize("name", FITS.names)
def test_it_predicts_as_caret(saved_by_r, name):
    assert_predicts_as_r(saved_by_r(FITS, name), ties=1e-5)


def test_it_shows_its_tuning_and_offers_its_network(saved_by_r):
    saved = saved_by_r(FITS, "tuned")
    model = port.read_rds(saved.path)
    assert model.best_tune == saved.extra
    assert model.network.layers[0].units == saved.extra["size"]
    assert "Preprocessing: center, scale." in str(model)


def test_an_unseen_level_is_named_as_the_table_spells_it(saved_by_r):
    for name in ("nnet_of_dummies", "rf_of_an_ordered_factor"):
        saved = saved_by_r(FITS, name)
        with pytest.raises(ValueError, match="'race' has the level 'Black'"):
            port.read_rds(saved.path).predict(saved.new.assign(race="Black"))


@pytest.mark.parametrize(("name", "named"), [("box_cox", "'BoxCox'"), ("knn", "'knn'"), ("recipe", "recipe")])
def test_what_is_not_supported_is_refused_by_name(saved_by_r, name, named):
    with pytest.raises(ValueError, match=named):
        port.read_rds(saved_by_r(OTHERS, name).path)


def test_text_whose_order_depends_on_the_locale_is_asked_for(saved_by_r):
    saved = saved_by_r(OTHERS, "text_in_both_cases")
    with pytest.raises(ValueError, match="needs the levels of 'code'"):
        port.read_rds(saved.path).predict(saved.new)
    assert_predicts_as_r(saved, levels={"code": ["a", "B"]})


def test_a_bare_final_model_loads_with_a_notice(saved_by_r):
    with pytest.warns(Notice, match="save the whole object"):
        model = port.read_rds(saved_by_r(OTHERS, "final_model").path)
    assert model.predict(pd.DataFrame({"wt": [0]})) == model.coefficients["(Intercept)"]


@pytest.mark.parametrize("position", range(len(RECIPES)))
def test_preprocessing_is_learnt_as_caret_learns_it(saved_by_r, position):
    extra = saved_by_r(OTHERS, "learnt").extra
    x, expected = extra["x"].to_numpy(np.float64), extra["results"][position]
    step = PreProcess.learn(x[20:], list(extra["x"]), RECIPES[position])
    assert step.headings == list(expected)
    assert_allclose(step.apply(x[:20]), expected.to_numpy(np.float64), rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("methods", "message"),
    [(["YeoJohnson"], "'YeoJohnson' is not supported"), (["range", "scale"], "choose one"), (["pca"], "Add 'zv'")],
)
def test_preprocessing_that_cannot_be_learnt_is_named(methods, message):
    with pytest.raises(ValueError, match=message):
        PreProcess.learn(np.array([[1.0, 2], [1, 3], [1, 5]]), ["a", "b"], methods)
