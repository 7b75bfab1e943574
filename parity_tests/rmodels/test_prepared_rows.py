"""A fit to rows that R had prepared stops at raw ones, and predicts as R once it is told how they are prepared."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import port
from parity_tests.rmodels.harness import Fits, assert_answers, assert_predicts_as_r

SETUP = """
library(caret); d <- mtcars[c("mpg", "wt", "hp", "qsec")]; new <- d; once <- trainControl("none")
z <- as.data.frame(scale(d)); unit <- predict(preProcess(d, "range"), d)
answer <- function(made, rows) { fit <<- made; extra <<- rows; numbers <<- predict(made, rows) }
"""
BOTH_REMEDIES = r"expects prepared rows: .*{}.*pre_process= \(--pre-process\).*prepared=True \(--prepared\)"
FINAL = "made <- train(mpg ~ ., d, method = '{}', preProcess = {}, trControl = once{})"
# R's code, and the cause. The engines are made by the calls that tidymodels makes.
STOPPING = {
    "engine": ("answer(lm(..y ~ ., cbind(z[-1], ..y = d$mpg)), z)", "tidymodels"),
    "engine without a formula": (
        "maybe_data_frame <- identity; answer(randomForest::randomForest(x = maybe_data_frame(z[-1]), y = d$mpg, "
        "ntree = 3), z)",
        "tidymodels",
    ),
    **{
        f"final {method}, {steps}": (
            FINAL.format(method, steps, more) + "; answer(made$finalModel, predict(made$preProcess, d))",
            r"bare \$finalModel",
        )
        for method, steps, more in (
            ("lm", "'center'", ""),
            ("lm", "'BoxCox'", ""),
            ("rf", "'range'", ", ntree = 3"),
            ("nnet", "'scale'", ", linout = TRUE"),
        )
    },
    "neuralnet": ("answer(neuralnet::neuralnet(mpg ~ wt + hp, unit, 2), unit)", "'wt' ran from 0 to 1"),
    "nnet": ("answer(nnet::nnet(mpg ~ ., z, size = 2, linout = TRUE, decay = 0.1), z)", "saturate"),
    "caret's nnet": ("answer(train(mpg ~ ., unit, method = 'nnet', trControl = once), unit)", "ran from 0 to 1"),
    "standardised lm": ("answer(lm(mpg ~ ., z), z)", "far outside"),
}
BESIDE = {
    "centred and scaled": ("preProcess(d[-1])", "train(mpg ~ ., rows, method = 'lm', trControl = once)"),
    "with the response": ("preProcess(d, 'range', rangeBounds = c(-1, 1))", "lm(mpg ~ wt + I(hp^2), rows[1:20, ])"),
    "components": ("preProcess(d[-1], 'pca')", "rpart::rpart(mpg ~ PC1 + PC2, rows, minsplit = 5)"),
    "columns without names": ("preProcess(d[-1])", "nnet::nnet(rows[-1], d$mpg, size = 2, linout = TRUE)"),
}
FITS = Fits(
    "prepared_rows",
    {
        **{name: code for name, (code, _) in STOPPING.items()},
        **{
            name: f"""pp <- {step}; rows <- predict(pp, d); made <- {model}; fit <- list(pp = pp, model = made)
                numbers <- predict(made, if (inherits(made, "nnet")) rows[-1] else rows)
                extra <- list(rmse = sqrt(mean((numbers - rows$mpg)^2)), pp = serialize(pp, NULL))"""
            for name, (step, model) in BESIDE.items()
        },
        "raw fit beside": "made <- lm(mpg ~ wt, d); fit <- list(made, preProcess(d)); numbers <- predict(made, d)",
        "other columns": """made <- nnet::nnet(mpg ~ wt, d, size = 1, linout = TRUE)
            fit <- list(made, preProcess(cars)); numbers <- predict(made, d)""",
        "raw network": "answer(neuralnet::neuralnet(mpg ~ hp, d, threshold = 1e9), transform(d, hp = hp + 1000))",
    },
    SETUP,
)


@pytest.mark.parametrize("name", STOPPING)
def test_raw_rows_are_stopped_and_prepared_ones_predict_as_r(saved_by_r, name):
    saved = saved_by_r(FITS, name)
    with pytest.raises(ValueError, match=BOTH_REMEDIES.format(STOPPING[name][1])):
        port.read_rds(saved.path).predict(saved.csv)
    assert_answers(port.read_rds(saved.path, prepared=True), saved.extra, saved.made)


@pytest.mark.parametrize("name", ["neuralnet", "nnet"])
def test_a_network_takes_scaled_rows_with_a_few_far_out_and_keeps_its_guard_when_saved(saved_by_r, name, tmp_path):
    saved = saved_by_r(FITS, name)
    port.read_rds(saved.path).save(tmp_path / "net")
    model = port.load(tmp_path / "net")
    predicted = model.predict(pd.concat([saved.extra, saved.new[:5]]))
    assert_allclose(predicted[:-5], saved.made["numbers"].numbers().ravel())
    with pytest.raises(ValueError, match="expects prepared rows"):
        model.predict(saved.new[:3])
    assert_allclose(port.load(tmp_path / "net", prepared=True).predict(saved.new[:5]), predicted[-5:])


def test_a_network_that_was_not_scaled_extrapolates_as_in_r(saved_by_r):
    saved = saved_by_r(FITS, "raw network")
    assert_answers(port.read_rds(saved.path), saved.extra, saved.made)


@pytest.mark.parametrize("name", BESIDE)
def test_a_pre_process_beside_the_fit_is_asked_for_and_applied(saved_by_r, name):
    saved = saved_by_r(FITS, name)
    with pytest.raises(ValueError, match=BOTH_REMEDIES.format("beside the preProcess object 'pp'")):
        port.load(saved.path)
    model = assert_predicts_as_r(saved, pre_process="pp")
    assert_answers(model, saved.new[["qsec", "hp", "wt"]], saved.made)
    assert port.evaluate(model, saved.csv, target="mpg").scores["rmse"] == pytest.approx(saved.extra["rmse"])


def test_the_command_takes_a_pre_process_from_a_file_of_its_own(saved_by_r, nnport, tmp_path):
    saved, out = saved_by_r(FITS, "components"), tmp_path / "out.csv"
    (tmp_path / "pp.rds").write_bytes(saved.extra["pp"].tobytes())
    nnport("predict", saved.path, saved.csv, "--pre-process", tmp_path / "pp.rds", "--out", out)
    assert_allclose(pd.read_csv(out)["prediction"], saved.made["numbers"].numbers())


def test_the_command_is_told_that_the_rows_are_prepared(saved_by_r, nnport, tmp_path):
    saved, out = saved_by_r(FITS, "engine"), tmp_path / "out.csv"
    saved.extra.to_csv(saved.csv, index=False)
    nnport("predict", saved.path, saved.csv, "--prepared", "--out", out)
    assert_allclose(pd.read_csv(out)["prediction"], saved.made["numbers"].numbers())


@pytest.mark.parametrize("name", ["raw fit beside", "other columns"])
def test_a_pre_process_that_did_not_prepare_the_fit_does_not_stop_it(saved_by_r, name):
    saved = saved_by_r(FITS, name)
    assert_allclose(port.load(saved.path).predict(saved.csv), np.ravel(saved.made["numbers"].numbers()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pre_process": "absent"}, "neither a file nor a name"),
        ({"pre_process": "1"}, "class nnet.formula. Name what caret's preProcess returned"),
        ({"pre_process": "2"}, "gives 'speed', 'dist', but the fit reads 'wt'"),
        ({"pre_process": "2", "prepared": True}, "Pass one of them"),
    ],
)
def test_a_wrong_pre_process_is_refused(saved_by_r, options, message):
    with pytest.raises(ValueError, match=message):
        port.read_rds(saved_by_r(FITS, "other columns").path, **options)
