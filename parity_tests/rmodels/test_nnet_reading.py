"""Saved fits of nnet and multinom predict and print as they do in R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import port
from parity_tests.rmodels.harness import Fits, assert_predicts_as_r
from port._base.errors import Notice

SETUP = """
library(nnet); library(MASS)
some <- function(rows) as_read(rows[seq(1, nrow(rows), length.out = 25), ])
printed <- function() list(print = capture.output(print(fit)), coef = coef(fit))
"""
NUMBERS = "numbers <- predict(fit, new); extra <- printed()"
NNET = "probabilities <- predict(fit, new); classes <- predict(fit, new, type = 'class'); extra <- printed()"
MULTINOM = "probabilities <- predict(fit, new, type = 'probs'); classes <- predict(fit, new); extra <- printed()"
MATCHING = {
    "three classes": f"fit <- nnet(Species ~ ., iris, size = 3, decay = 0.01); new <- some(iris); {NNET}",
    "two classes, saturated": f"fit <- nnet(type ~ ., Pima.tr, size = 4, decay = 0.1); new <- some(Pima.te); {NNET}",
    "skip and factors": f"""fit <- nnet(breaks ~ wool * tension, warpbreaks, size = 2, skip = TRUE, linout = TRUE)
        new <- some(warpbreaks); {NUMBERS}""",
    "size 0": f"""fit <- nnet(log(mpg) ~ poly(wt, 2) + offset(hp), mtcars, size = 0, skip = TRUE, linout = TRUE)
        new <- some(mtcars); {NUMBERS}""",
    "several outputs": f"""fit <- nnet(cbind(am, vs) ~ wt + qsec, mtcars, size = 2, decay = 0.1)
        new <- some(mtcars); {NUMBERS}""",
    "numbers by entropy": f"fit <- nnet(am ~ wt, mtcars, size = 1, entropy = TRUE); new <- some(mtcars); {NUMBERS}",
    "x and y": f"""fit <- nnet(trees[1:2], trees$Volume, size = 2, linout = TRUE, decay = 1)
        new <- some(trees[1:2]); {NUMBERS}""",
    "missing values": f"""fit <- nnet(Ozone ~ ., airquality, size = 2, linout = TRUE, decay = 1)
        new <- as_read(airquality[1:12, -1]); {NUMBERS}""",
    "last class empty": f"fit <- nnet(Species ~ ., iris[1:100, ], size = 2, decay = 0.1); new <- some(iris); {NNET}",
    "multinom": f"fit <- multinom(Species ~ ., iris); new <- some(iris); {MULTINOM}",
    "multinom, two classes": f"fit <- multinom(am ~ ., mtcars, decay = 1); new <- some(mtcars); {MULTINOM}",
    "multinom, numbers": f"fit <- multinom(cyl ~ . - 1, mtcars, decay = 1); new <- some(mtcars); {MULTINOM}",
    "multinom, weights": f"fit <- multinom(Sat ~ Infl + Type, housing, Freq); new <- some(housing); {MULTINOM}",
    "multinom, counts": f"fit <- multinom(cbind(ncases, ncontrols) ~ agegp, esoph); new <- some(esoph); {MULTINOM}",
    "multinom, empty class": f"fit <- multinom(Species ~ ., iris[51:150, ]); new <- some(iris); {MULTINOM}",
}
INDICATORS = """fit <- nnet(iris[1:4], class.ind(iris$Species), size = 2, decay = 0.1, {} = TRUE)
    new <- some(iris[1:4]); numbers <- probabilities <- predict(fit, new)"""
OTHERS = {
    "entropy": INDICATORS.format("entropy"),
    "softmax": INDICATORS.format("softmax"),
    "first class empty": """fit <- nnet(Species ~ ., iris[51:150, ], size = 2, decay = 0.1); new <- some(iris)
        probabilities <- predict(fit, new); classes <- colnames(probabilities)[max.col(probabilities)]""",
    "offset": "fit <- multinom(type ~ glu + offset(bmi / 10), Pima.tr)",
    "rewired": "fit <- nnet(Species ~ ., iris, size = 2); fit$conn <- rev(fit$conn)",
}
FITS = Fits("nnet_reading", MATCHING | OTHERS, SETUP)


@pytest.mark.parametrize("name", MATCHING)
def test_it_predicts_and_prints_as_r(saved_by_r, name):
    saved = saved_by_r(FITS, name)
    model = assert_predicts_as_r(saved, ties=1e-5)
    lines = list(saved.extra["print"])
    assert str(model).splitlines() == lines[lines.index("Coefficients:") if "multinom" in name else 0 :]
    coefficients = saved.made["extra"]["coef"]
    assert_allclose(model.coefficients, coefficients.numbers(), rtol=0, atol=0)
    assert list(model.coefficients.index) == (coefficients.names or coefficients.dimnames[0])


@pytest.mark.parametrize("name", ["entropy", "softmax"])
def test_a_fit_to_indicators_names_its_outputs_as_r_does(saved_by_r, name):
    model = assert_predicts_as_r(saved_by_r(FITS, name))
    assert model.network.output_names == ["setosa", "versicolor", "virginica"]


def test_classes_after_an_empty_one_keep_their_names(saved_by_r):
    with pytest.warns(Notice, match="by the wrong names"):
        model = assert_predicts_as_r(saved_by_r(FITS, "first class empty"))
    assert model.classes == ["versicolor", "virginica"]


def test_the_network_takes_the_design_matrix_and_is_a_copy(saved_by_r):
    saved = saved_by_r(FITS, "three classes")
    model, expected = port.read_rds(saved.path), saved.made["probabilities"].numbers()
    network = model.network
    assert_allclose(network.predict(saved.new[network.input_names]), expected, atol=1e-12)
    network.set_weights([0 * weights for weights in network.get_weights()])
    assert_allclose(model.predict_proba(saved.new), expected, atol=1e-12)


def test_an_infinite_input_costs_only_its_own_row(saved_by_r):
    saved = saved_by_r(FITS, "numbers by entropy")
    rows, expected = saved.new, saved.made["numbers"].numbers()[:, 0].copy()
    rows.loc[rows.index[1], "wt"], expected[1] = np.inf, np.nan
    assert_allclose(port.read_rds(saved.path).predict(rows), expected, atol=1e-12)


@pytest.mark.parametrize(("name", "message"), [("offset", "with an offset"), ("rewired", "connections do not match")])
def test_what_cannot_be_repeated_is_refused(saved_by_r, name, message):
    with pytest.raises(ValueError, match=message):
        port.read_rds(saved_by_r(FITS, name).path)
