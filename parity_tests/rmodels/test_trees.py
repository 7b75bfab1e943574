"""rpart, randomForest and ranger predict as they do in R."""

import pandas as pd
import pytest

import port
from parity_tests.rmodels.harness import Fits, assert_answers, assert_predicts_as_r

SETUP = """
library(rpart); library(randomForest); library(ranger)
birth <- transform(MASS::birthwt, low = factor(low, 1:0, c("yes", "no")), smoke = smoke == 1,
                   race = factor(race, labels = c("white", "black", "other")))
cars93 <- MASS::Cars93[c("Price", "Manufacturer", "Type", "AirBags", "Horsepower", "Weight", "Origin")]
esoph$sick <- factor(esoph$ncases > 0)
half <- function(rows) rows[sort(sample(nrow(rows), nrow(rows) / 2)), ]
# New rows: each column is shuffled by itself, and has a share of gaps.
mixed <- function(rows, gaps = 0, n = 40) {
  as_read(data.frame(check.names = FALSE, lapply(rows, function(x) replace(sample(x, n, TRUE), runif(n) < gaps, NA))))
}
answer <- function(fit, rows) {
  made <- globalenv(); made$fit <- fit; made$new <- rows
  if (inherits(fit, "ranger")) {
    found <- predict(fit, rows)$predictions
    made[[if (is.matrix(found)) "probabilities" else if (is.null(fit$r.squared)) "classes" else "numbers"]] <- found
  } else if (is.null(fit$classes) && is.null(attr(fit, "ylevels"))) {
    made$numbers <- predict(fit, rows)
  } else {
    made$classes <- predict(fit, rows, type = "class"); made$probabilities <- predict(fit, rows, type = "prob")
  }
}
"""
RPART = {
    "iris": "answer(rpart(Species ~ ., half(iris)), mixed(iris, 0.3))",
    "kyphosis, with priors and losses": """answer(rpart(Kyphosis ~ ., kyphosis, cp = 0, minsplit = 8,
        parms = list(prior = c(0.6, 0.4), loss = matrix(c(0, 5, 1, 0), 2))), mixed(kyphosis, 0.3))""",
    "airquality, fitted with gaps": "answer(rpart(Temp ~ ., airquality, cp = 0.001), mixed(airquality, 0.4))",
    "many levels": "answer(rpart(Price ~ ., cars93, cp = 0, minsplit = 4), mixed(cars93, 0.2, 150))",
    "no surrogates": "answer(rpart(Price ~ ., cars93, cp = 0, minsplit = 4, usesurrogate = 0), mixed(cars93, 0.2))",
    "no majority": "answer(rpart(Price ~ ., cars93, cp = 0, minsplit = 4, usesurrogate = 1), mixed(cars93, 0.6))",
    "weights": "answer(rpart(Type ~ ., cars93[-2], runif(93)^3, cp = 0, minsplit = 4), mixed(cars93, 0.7, 150))",
    "ordered factors": "answer(rpart(sick ~ agegp + alcgp + tobgp, esoph, minsplit = 5), mixed(esoph, 0.2))",
    "text and logicals": """birth$race <- as.character(birth$race)
        answer(rpart(low ~ race + smoke + age, birth, cp = 0), mixed(birth, 0.2))""",
    "calls and odd names": """names(mtcars)[1:2] <- c("miles a gallon", "no. of cylinders")
        answer(rpart(log(`miles a gallon`) ~ factor(`no. of cylinders`) + poly(wt, 2) + log(hp), mtcars, minsplit = 4),
               mixed(mtcars))""",
    "values on a cut": """fit <- rpart(y ~ a + b, data.frame(a = 1:40, b = 40:1, y = rep(c(1, 5, 0, 9), each = 10)))
        answer(fit, as_read(expand.grid(a = c(NA, 10.5, 20.5, 30.5, -Inf, Inf), b = c(NA, 10.5, 20.5, 30.5))))""",
    "pruned": "answer(prune(rpart(Type ~ ., cars93[-2], cp = 0, minsplit = 4), 0.05), mixed(cars93, 0.3))",
    "one split": """answer(rpart(am ~ wt, mtcars, method = "class", maxdepth = 1), mixed(mtcars, 0.2))
        extra <- list(test = labels(fit)[2], rows = fit$frame$n[2])""",
    "no split": "answer(rpart(Species ~ ., iris, cp = 1), mixed(iris, 0.2))",
    "an unused first class": "answer(rpart(Species ~ ., iris[51:150, ]), mixed(iris))",
    "an unused last class": """fit <- rpart(Species ~ ., iris[1:100, ]); new <- mixed(iris)
        classes <- predict(fit, new, type = "class")""",
    "poisson": "answer(rpart(cbind(pgtime, pgstat) ~ age + g2 + ploidy, stagec, method = 'poisson'), mixed(stagec))",
    "survival": "answer(rpart(survival::Surv(pgtime, pgstat) ~ age + g2 + ploidy, stagec), mixed(stagec))",
}
RANDOM_FOREST = {
    "iris": "answer(randomForest(Species ~ ., half(iris), ntree = 15), mixed(iris, 0.05))",
    "many levels": "answer(randomForest(Price ~ ., cars93, ntree = 7), mixed(cars93, 0.05))",
    "cutoffs": "answer(randomForest(low ~ . - bwt, birth, ntree = 9, cutoff = c(0.2, 0.8)), mixed(birth))",
    "53 levels": """rows <- data.frame(f = factor(1:53), y = rnorm(53))
        answer(randomForest(y ~ f, rows, ntree = 3), as_read(rows))""",
    "x and y": "answer(randomForest(cars93[-3], cars93$Type, ntree = 7), mixed(cars93))",
    "x and y, ordered": "answer(randomForest(esoph[1:3], esoph$sick, ntree = 7), mixed(esoph))",
    "a matrix": "answer(randomForest(as.matrix(mtcars[-1]), mtcars$mpg, ntree = 5), mixed(rev(mtcars)))",
    "a matrix without names": """fit <- randomForest(unname(as.matrix(iris[1:4])), iris[, 5], ntree = 5)
        new <- mixed(iris[1:4]); probabilities <- predict(fit, unname(as.matrix(new)), type = "prob")""",
    "bias correction": "answer(randomForest(mpg ~ ., mtcars, ntree = 20, corr.bias = TRUE), mixed(mtcars))",
    "calls": "answer(randomForest(log(mpg) ~ wt + log(wt) + cyl + factor(cyl), mtcars, ntree = 5), mixed(mtcars))",
    "few nodes": "answer(randomForest(Type ~ ., cars93, ntree = 5, maxnodes = 4), mixed(cars93))",
    "few nodes, regression": "answer(randomForest(Price ~ ., cars93, ntree = 5, maxnodes = 4), mixed(cars93))",
    "combined": """grown <- function(size) randomForest(Species ~ ., iris, ntree = 3, nodesize = size)
        answer(combine(grown(30), grown(1)), mixed(iris))""",
    "combined, regression": "answer(grow(randomForest(mpg ~ ., mtcars, ntree = 3), 4), mixed(mtcars))",
    "one tree": "answer(randomForest(mpg ~ wt, mtcars, ntree = 1), mixed(mtcars))",
}
RANGER = {
    "iris": "answer(ranger(Species ~ ., half(iris), num.trees = 15), mixed(iris, 0.1))",
    "probabilities": "answer(ranger(Type ~ ., cars93, num.trees = 7, probability = TRUE), mixed(cars93, 0.1))",
    "node statistics": """answer(ranger(low ~ . - bwt, birth, num.trees = 5, probability = TRUE, node.stats = TRUE),
        mixed(birth))""",
    "levels in order": """answer(ranger(Price ~ ., cars93, num.trees = 5, respect.unordered.factors = "order"),
        mixed(cars93, 0.1))""",
    "sets of levels": """answer(ranger(Price ~ ., cars93[-2], num.trees = 5, respect.unordered.factors = "partition"),
        mixed(cars93, 0.2))""",
    "sets of levels, fitted with gaps": """rows <- transform(mixed(cars93[-2], 0.3, 90), Price = cars93$Price[1:90])
        answer(ranger(Price ~ ., rows, num.trees = 5, respect.unordered.factors = "partition"), mixed(rows))""",
    "extra trees": "answer(ranger(Price ~ ., cars93, num.trees = 5, splitrule = 'extratrees'), mixed(cars93))",
    "fitted with gaps": "answer(ranger(Temp ~ ., airquality, num.trees = 5), mixed(airquality, 0.3))",
    "gaps in factors": """rows <- transform(mixed(cars93, 0.2, 90), Origin = cars93$Origin[1:90])
        answer(ranger(Origin ~ ., rows, num.trees = 5, probability = TRUE), mixed(rows))""",
    "x and y": "answer(ranger(x = esoph[1:3], y = esoph$sick, num.trees = 7), mixed(esoph))",
    "a matrix": "answer(ranger(x = as.matrix(mtcars[-1]), y = mtcars$mpg, num.trees = 5), mixed(rev(mtcars)))",
    "text": """cars93$Type <- as.character(cars93$Type)
        answer(ranger(log(Price) ~ ., cars93, num.trees = 5), mixed(cars93))""",
    "numbers as classes": "answer(ranger(cyl ~ ., mtcars, num.trees = 7, classification = TRUE), mixed(mtcars))",
    "an unused class": "answer(ranger(Species ~ ., iris[150:51, ], num.trees = 5, probability = TRUE), mixed(iris))",
    "poisson": "answer(ranger(ncases ~ ., esoph[1:4], num.trees = 5, splitrule = 'poisson'), mixed(esoph))",
    "interactions": """fit <- ranger(mpg ~ wt * hp, mtcars, num.trees = 5)
        answer(fit, mixed(cbind(mtcars, "wt:hp" = mtcars$wt * mtcars$hp)))""",
}
PREDICTING = {
    f"{package}: {name}": code
    for package, cases in {"rpart": RPART, "randomForest": RANDOM_FOREST, "ranger": RANGER}.items()
    for name, code in cases.items()
}
REFUSED = {
    "fit <- randomForest(iris[1:9, 1:4], ntree = 2)": "unsupervised",
    "fit <- randomForest(mpg ~ ., mtcars, ntree = 2, keep.forest = FALSE)": "keep.forest = TRUE",
    "fit <- ranger(mpg ~ ., mtcars, num.trees = 2, write.forest = FALSE)": "write.forest = TRUE",
    "fit <- ranger(survival::Surv(pgtime, pgstat) ~ age, stagec[1:20, ], num.trees = 1)": "Survival",
    "fit <- rpart(mpg ~ rank(wt), mtcars)": "rank",
}
OTHERS = {
    "lost ordered levels": "answer(randomForest(sick ~ agegp + alcgp, esoph, ntree = 7), mixed(esoph))",
    "lost text levels": """cars93$Type <- as.character(cars93$Type)
        answer(randomForest(Price ~ Type + Weight, cars93, ntree = 5), as_read(cars93))
        extra <- sort(unique(cars93$Type))""",
}
FITS = Fits("trees", PREDICTING | OTHERS | {code: code for code in REFUSED}, SETUP)


@pytest.mark.parametrize("name", PREDICTING)
def test_it_predicts_as_r(saved_by_r, name):
    assert_predicts_as_r(saved_by_r(FITS, name), ties=None if name.startswith("rpart") else 0)


@pytest.mark.parametrize("name", ["rpart: many levels", "randomForest: many levels", "ranger: sets of levels"])
def test_a_long_table_predicts_as_its_rows_do(saved_by_r, name):
    saved = saved_by_r(FITS, name)
    predicted = port.read_rds(saved.path).predict(pd.concat([saved.new] * 200)).reshape(200, -1)
    for copy in predicted[[0, -1]]:
        assert copy == pytest.approx(saved.made["numbers"].numbers(), rel=1e-9, nan_ok=True)


@pytest.mark.parametrize(("code", "message"), REFUSED.items(), ids=REFUSED.values())
def test_what_is_not_supported_is_named(saved_by_r, code, message):
    with pytest.raises(ValueError, match=message):
        port.read_rds(saved_by_r(FITS, code).path)


@pytest.mark.parametrize("name", ["rpart: many levels", "randomForest: x and y", "ranger: probabilities"])
def test_an_unseen_level_is_named(saved_by_r, name):
    saved = saved_by_r(FITS, name)
    with pytest.raises(ValueError, match="'Origin' has the level 'usa'"):
        port.read_rds(saved.path).predict(saved.new.assign(Origin="usa"))


def test_levels_that_random_forest_lost_are_asked_for(saved_by_r):
    saved = saved_by_r(FITS, "lost ordered levels")
    model = port.read_rds(saved.path)
    with pytest.raises(ValueError, match="levels of 'agegp'"):
        model.predict(saved.csv)
    assert_answers(model, saved.new, saved.made, ties=0)
    assert_predicts_as_r(
        saved, ties=0, levels={name: list(saved.new[name].cat.categories) for name in ("agegp", "alcgp")}
    )


def test_random_forest_loses_the_levels_of_text_too(saved_by_r):
    saved = saved_by_r(FITS, "lost text levels")
    with pytest.raises(ValueError, match="levels of 'Type'"):
        port.read_rds(saved.path).predict(saved.csv)
    assert_predicts_as_r(saved, levels={"Type": list(saved.extra)})


def test_a_tree_prints_its_rules(saved_by_r):
    saved = saved_by_r(FITS, "rpart: one split")
    printed = str(port.read_rds(saved.path))
    assert f"if {saved.extra['test'].replace('>=', ' >= ')}:" in printed and f"[{saved.extra['rows']} rows]" in printed
