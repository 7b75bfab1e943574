"""Fits as scripts often write them: levels that look like gaps, responses such as d$y, and text in a forest."""

import warnings

import numpy as np
import pandas as pd
import pytest

import port
from parity_tests.rmodels.harness import Fits, assert_predicts_as_r
from port._base.errors import Notice

SETUP = "d <- mtcars[c('mpg', 'wt', 'am', 'cyl')]; new <- d;"
WITH_LEVEL = (
    "d$cyl <- c('{}', 'six', 'eight')[d$cyl / 2 - 1]; new <- d;"
    "fit <- rpart::rpart(mpg ~ cyl, d, minsplit = 5); numbers <- predict(fit, new)"
)
LOG_RESPONSES = {"dollar": "log(d$mpg)", "element": "log(d[['mpg']])", "column": "log(d[, 'mpg'])"}
TEXT = "d$am <- c('auto', 'manual')[d$am + 1]; d$cyl <- paste(d$cyl, 'cylinders'); new <- d;"
FITS = Fits(
    "everyday_fits",
    {
        "level_na": WITH_LEVEL.format("NA"),
        "level_none": WITH_LEVEL.format("None"),
        "level_empty": WITH_LEVEL.format(""),
        **{
            name: f"fit <- lm({response} ~ wt, d); extra <- sqrt(mean(resid(fit)^2))"
            for name, response in LOG_RESPONSES.items()
        },
        "sign": "fit <- lm(5 * sign(am) ~ wt, d); extra <- sqrt(mean(resid(fit)^2))",
        "dollar_input": "fit <- lm(d$mpg ~ d$wt)",
        "two_conditions": "fit <- neuralnet::neuralnet((cyl == 4) + (am == 1) ~ wt, d);"
        "extra <- unname(sqrt(colMeans((predict(fit, d) - cbind(d$cyl == 4, d$am == 1))^2)))",
        "text_in_a_formula": TEXT + "fit <- randomForest::randomForest(mpg ~ ., d, ntree = 3)",
        "text_in_x": TEXT + "fit <- randomForest::randomForest(d[2:3], d$mpg, ntree = 3); numbers <- predict(fit, d)",
    },
    SETUP,
)


@pytest.mark.parametrize("name", ["level_na", "level_none", "level_empty"])
def test_a_level_that_looks_like_a_gap_is_a_level_and_pandas_loses_it(saved_by_r, name):
    saved = saved_by_r(FITS, name)
    with warnings.catch_warnings(action="error", category=Notice):
        model = assert_predicts_as_r(saved)
        model.predict(saved.new.assign(cyl=[None, *saved.new["cyl"].iloc[1:]]))  # a true gap, beside the level
    with pytest.raises(ValueError, match="'cyl' has missing values and no .* knows as a level. pandas.read_csv"):
        model.predict(pd.read_csv(saved.csv))


def test_a_true_gap_is_taken_from_a_table_that_cannot_have_lost_a_level(saved_by_r):
    saved = saved_by_r(FITS, "level_none")
    saved.csv.write_text("cyl,wt\nNA,1\nsix,2\n")
    model = port.read_rds(saved.path)
    categorical = pd.DataFrame({"cyl": pd.Categorical([None, "six"], ["None", "six"])})
    for table in (port.r.read_csv(saved.csv), categorical):
        assert model.predict(table).tolist() == model.predict(saved.csv).tolist()


@pytest.mark.parametrize("name", LOG_RESPONSES)
def test_a_response_that_names_its_table_is_evaluated(saved_by_r, name):
    saved = saved_by_r(FITS, name)
    assert port.evaluate(port.read_rds(saved.path), saved.csv).scores["rmse"] == pytest.approx(saved.extra)


def test_a_response_that_cannot_be_computed_is_evaluated_from_a_column(saved_by_r):
    saved = saved_by_r(FITS, "sign")
    model, table = port.read_rds(saved.path), saved.new
    with pytest.raises(ValueError, match="add it as a new column, and name that column as the target"):
        port.evaluate(model, table)
    table["truth"] = np.where(table["am"] == 1, 5, 0)
    assert port.evaluate(model, table, target="truth").scores["rmse"] == pytest.approx(saved.extra)


def test_an_input_that_names_its_table_is_refused(saved_by_r):
    with pytest.raises(ValueError, match=r"d\$wt, which refers to the training table"):
        port.read_rds(saved_by_r(FITS, "dollar_input").path)


def test_each_of_several_computed_responses_is_evaluated(saved_by_r):
    saved = saved_by_r(FITS, "two_conditions")
    model = port.read_rds(saved.path)
    errors = [port.evaluate(model, saved.csv, target=name).scores["rmse"] for name in ("cyl == 4", "am == 1")]
    assert errors == pytest.approx(saved.extra)


def test_all_the_columns_that_lack_levels_are_named_at_once(saved_by_r):
    saved = saved_by_r(FITS, "text_in_a_formula")
    with pytest.raises(ValueError, match="needs the levels of 'am', 'cyl'"):
        port.read_rds(saved.path).predict(saved.csv)


def test_text_that_a_forest_took_for_numbers_points_to_levels(saved_by_r):
    saved = saved_by_r(FITS, "text_in_x")
    with pytest.raises(ValueError, match="levels={'am': "):
        port.read_rds(saved.path).predict(saved.csv)
    assert_predicts_as_r(saved, levels={"am": ["auto", "manual"]})
