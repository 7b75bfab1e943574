"""train from the seed, beside caret's."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import port
from parity_tests.rmodels.drift import SETUP, arguments_in_r, assert_within_drift
from parity_tests.rmodels.harness import Fits
from port import r
from port._base import progress
from port._base.errors import Notice
from port.rmodels import train, train_control
from port.rmodels.caret import resampling
from port.rmodels.nnet_package.stack import fit_together

pytestmark = pytest.mark.filterwarnings("ignore::port._base.errors.Notice")

R_NAMES = {
    "pre_process": "preProcess",
    "tune_grid": "tuneGrid",
    "tune_length": "tuneLength",
    "class_probs": "classProbs",
    "summary_function": "summaryFunction",
    "na_action": "na.action",
}
R_SYMBOLS = {"twoClassSummary": "twoClassSummary", "pass": "na.pass", "omit": "na.omit", "Freq": "Freq"}
IRIS, PIMA, CARS = ("iris", "Species ~ ."), ("Pima.tr", "type ~ ."), ("mtcars", "mpg ~ . + I(0 * cyl) + factor(gear)")
NNET, MULTINOM = {"method": "nnet"}, {"method": "multinom"}
SCALED = NNET | {"pre_process": ["center", "scale"]}
GRID = {"tune_grid": {"size": [2, 1], "decay": [0.5, 0.1]}}
THREE_FOLDS = {"method": "cv", "number": 3}
ROC = {"class_probs": True, "summary_function": "twoClassSummary"}
MIXED = (
    "with(MASS::birthwt, data.frame(y = factor(low), race = factor(race), age, smoke = smoke == 1,"
    " rare = as.numeric(ptl > 1), `mother's weight` = lwt, ui = c('no', 'yes')[ui + 1], bwt,"
    " visits = ordered(pmin(ftv, 2)), check.names = FALSE))",
    "",
)
SHORT = NNET | GRID | {"maxit": 8}
# Name: the table, the formula, the arguments of train_control, and those of train.
# With no formula, y is the first column and x is the others.
CASES = {
    "the default grid": (*IRIS, {"number": 6}, NNET),
    "the default grid, cut short": (*IRIS, {"number": 3}, NNET | {"maxit": 10}),
    "a longer grid": (*IRIS, THREE_FOLDS, SCALED | {"tune_length": 4, "maxit": 10, "skip": True, "metric": "Kappa"}),
    "scaled, by bootstrap": (*PIMA, {"number": 5}, SCALED | GRID),
    "roc": (*PIMA, THREE_FOLDS | ROC, SCALED | {"tune_grid": {"decay": [0.5, 0.1], "size": [2, 1]}, "metric": "ROC"}),
    "roc without its summary": (*PIMA, THREE_FOLDS | {"class_probs": True}, MULTINOM | {"metric": "ROC"}),
    "repeated folds": (
        *IRIS,
        {"method": "repeatedcv", "number": 2, "repeats": 10},
        MULTINOM | {"maxit": 12, "tune_length": 2},
    ),
    "random splits": (*PIMA, {"method": "LGOCV", "number": 4, "p": 0.7}, MULTINOM | {"tune_length": 1}),
    "one size": (*IRIS, THREE_FOLDS, NNET | {"tune_grid": {"size": [2], "decay": [0.1, 0.2, 0.1]}}),
    "ties between classes": (*IRIS, {"number": 3}, NNET | {"maxit": 0, "rang": 0}),
    "ties between settings": (*PIMA, THREE_FOLDS, NNET | GRID | {"maxit": 0, "rang": 0}),
    "regression": (
        "Boston",
        "log(medv) ~ .",
        {"method": "repeatedcv", "number": 2, "repeats": 2},
        NNET | GRID | {"pre_process": "range", "linout": True, "metric": "Rsquared", "maxit": 8},
    ),
    "components": (
        *CARS,
        {"number": 6},
        NNET | GRID | {"pre_process": ["nzv", "scale", "pca"], "linout": True, "maxit": 6},
    ),
    "one setting": (
        *CARS,
        THREE_FOLDS,
        SCALED | {"tune_grid": {"size": [1], "decay": [1]}, "linout": True, "maxit": 8},
    ),
    "undefined scores": ("mtcars", "mpg ~ wt", THREE_FOLDS, NNET | {"tune_length": 2, "maxit": 0, "rang": 0}),
    "imputed": (
        "airquality[!is.na(airquality$Ozone), ]",
        "Ozone ~ .",
        {"number": 4},
        NNET | GRID | {"pre_process": ["medianImpute", "range"], "linout": True, "maxit": 6, "na_action": "pass"},
    ),
    "rows left out": ("airquality", "factor(Month) ~ .", THREE_FOLDS, MULTINOM | {"na_action": "omit", "maxit": 12}),
    "a rare class": ("droplevels(iris[c(1:30, 51:80, 101), ])", "Species ~ .", THREE_FOLDS, NNET | GRID),
    "a fit that fails": ("droplevels(iris[c(1, 51:80), ])", "Species ~ .", THREE_FOLDS, MULTINOM | {"maxit": 5}),
    "factors in x": (*MIXED, {"number": 3}, SHORT | {"pre_process": ["nzv", "center", "scale"]}),
    "factors beside components": (*MIXED, THREE_FOLDS, MULTINOM | {"pre_process": ["nzv", "pca"], "maxit": 8}),
    "a logical column in x": (f"{MIXED[0]}[c(1, 3, 4)]", "", THREE_FOLDS, SHORT | {"pre_process": ["center", "scale"]}),
    "case weights": ("housing", "Sat ~ Infl + Type", {"number": 4}, NNET | GRID | {"weights": "Freq", "maxit": 10}),
}


def r_code(table, formula, control, arguments):
    rows = f"{formula}, d" if formula else "d[-1], d[[1]]"
    call = f"train({rows}, trace = FALSE{arguments_in_r(arguments, R_NAMES)}"
    call += f", trControl = trainControl({arguments_in_r(control, R_NAMES).removeprefix(', ')}))"
    for text, name in R_SYMBOLS.items():
        call = call.replace(repr(text), name)
    # Only the default call is chaotic. The other cases are allowed no drift.
    nudges = 2 if arguments == NNET else 0
    return f"""d <- {table}; run <- function(d) {{ set.seed(3); {call} }}
        made <- run(d); next_draw <- runif(1)
        drift <- drift_of(function(d) as.matrix(run(d)$results), d, "", as.matrix(made$results), {nudges})
        fit <- NULL; extra <- list(data = d, results = made$results, best = as.list(made$bestTune), drift = drift,
          index = made$control$index, seeds = unlist(made$control$seeds), resample = made$resample,
          fitted = unname(fitted(made$finalModel)), next_draw = next_draw, print = capture.output(print(made)))"""


FITS = Fits("caret_training", {name: r_code(*case) for name, case in CASES.items()}, SETUP + "library(caret)")


@pytest.mark.parametrize("name", CASES)
def test_it_trains_as_caret_does(saved_by_r, name):
    (_, formula, control, arguments), answer, random = CASES[name], saved_by_r(FITS, name).extra, r.Random(3)
    table = answer["data"]
    rows = (formula, table) if formula else (table.iloc[:, 1:], table.iloc[:, 0])
    model = train(*rows, tr_control=train_control(**control), **arguments, seed=random)

    assert {name: (rows + 1).tolist() for name, rows in model.control.index.items()} == {
        name: rows.tolist() for name, rows in answer["index"].items()
    }
    assert_array_equal(np.concatenate(model.control.seeds), answer["seeds"])
    assert list(model.results) == list(answer["results"])
    assert_within_drift(model.results.to_numpy(), answer["results"].to_numpy(), answer["drift"])
    if answer["drift"]:
        return
    assert list(model.best_tune.items()) == list(answer["best"].items())
    assert str(model).rstrip().splitlines() == "\n".join(answer["print"]).rstrip().splitlines()
    expected = answer["resample"].sort_values("Resample", ignore_index=True)
    pd.testing.assert_frame_equal(
        model.resample.sort_values("Resample", ignore_index=True), expected, check_dtype=False
    )
    rows, expected = table if name == "imputed" else table.dropna(), np.asarray(answer["fitted"])
    outputs = model.predict_proba(rows).to_numpy()[:, -expected.shape[1] :] if model.classes else model.predict(rows)
    assert_within_drift(outputs.reshape(expected.shape), expected, drift=0)
    assert random.runif(1)[0] == answer["next_draw"]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(120, 2)) * 50, columns=["a", "b"])
    return table.assign(kind=np.where(table.a * table.b > rng.normal(size=120) * 500, "same", "opposite"))


def test_jobs_and_executors_change_no_bit(table, monkeypatch):
    monkeypatch.setattr(resampling, "CELLS_IN_A_STACK", 10_000)  # so that there are many batches
    arguments = {"method": "nnet", "tr_control": train_control(number=6), "seed": 1}
    alone = train("kind ~ .", table, **arguments)
    with ThreadPoolExecutor(3) as threads:
        others = [train("kind ~ .", table, **arguments, **how) for how in ({"jobs": 2}, {"executor": threads})]
    for other in others:
        pd.testing.assert_frame_equal(other.results, alone.results, check_exact=True)
        assert_array_equal(other.wts, alone.wts)


def test_resamples_are_fitted_on_one_blas_thread(table, monkeypatch):
    def numpys_threads():
        return [pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]]

    def watched(*arguments):
        seen.append(numpys_threads())
        return fit_together(*arguments)

    seen = []
    monkeypatch.setattr(resampling, "fit_together", watched)
    with threadpool_limits(2, "blas"):
        before = numpys_threads()
        train("kind ~ .", table, method="multinom", tr_control=train_control("cv", 2), maxit=1)
        assert (seen, numpys_threads()) == ([[1] * len(before)], before)


def test_it_shows_progress(table, monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    train("kind ~ .", table, method="nnet", tr_control=train_control("cv", 2), maxit=1)
    assert capsys.readouterr().err.splitlines() == ["Fits: 6 of 18", "Fits: 12 of 18", "Fits: 18 of 18"]


@pytest.mark.parametrize("method", ["nnet", "multinom"])
def test_a_saved_model_keeps_its_results_and_predictions(table, tmp_path, method):
    control = train_control(index=[np.arange(100), np.arange(119)])  # one held-out row leaves Kappa undefined
    model = train(table[["a", "b"]], table.kind, method=method, pre_process="range", tr_control=control, seed=1)
    model.save(tmp_path / "model.nnport")
    loaded = port.load(tmp_path / "model.nnport")
    assert (str(loaded), loaded.best_tune) == (str(model), model.best_tune)
    assert "Summary of sample sizes: 100, 119" in str(loaded)
    pd.testing.assert_frame_equal(loaded.results, model.results)
    assert_allclose(loaded.predict_proba(table), model.predict_proba(table), rtol=0, atol=0)


def test_a_gap_in_a_factor_of_x_is_not_imputed(table):
    x = table[["a"]].assign(side=["left", "right", None] * 40)
    with pytest.raises(ValueError, match="factor in x has missing values"):
        train(x, table.kind, method="nnet", pre_process="medianImpute")


def test_a_grid_of_rows_is_not_expanded(table):
    grid = pd.DataFrame({".size": [2, 1], ".decay": [0.1, 0.2]})
    model = train("kind ~ .", table, method="nnet", tr_control=train_control("cv", 2), tune_grid=grid, maxit=1)
    assert model.results[["size", "decay"]].to_numpy().tolist() == [[1, 0.2], [2, 0.1]]


def test_a_failed_fit_gets_a_notice(table):
    rare = table.assign(kind=["rare"] + ["common"] * 119)
    with pytest.warns(Notice, match="Left out 3 fits that failed, the first in Fold.: Every row has the same class"):
        train("kind ~ .", rare, method="multinom", tr_control=train_control("cv", 3))


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("kind ~ .", {"method": "rf"}, "method 'rf' is not supported"),
        ("kind ~ .", {"tune_grid": {"size": [1]}}, "give it 'size', 'decay'"),
        ("kind ~ .", {"tune_grid": {"size": [], "decay": [0]}}, "no rows"),
        ("kind ~ .", {"tune_grid": {"size": [1, 0], "decay": [0]}}, "pass skip=True"),
        ("kind ~ .", {"pre_process": ["BoxCox"]}, "'BoxCox' is not supported"),
        ("kind ~ .", {"metric": "RMSE"}, "Choose from 'Accuracy', 'Kappa'"),
        ("kind ~ .", {"metric": "ROC"}, "class_probs=True"),
        ("kind ~ .", {"tr_control": train_control(summary_function="two_class_summary")}, "class_probs=True"),
        ("kind ~ .", {"tr_control": train_control(index=[[1, 120]])}, "positions from 0 to 119"),
        ("kind ~ .", {"tr_control": train_control(index=[range(120)])}, "No row is held out"),
        ("kind ~ .", {"tr_control": "cv"}, "what train_control returns"),
        ("kind ~ .", {"rang": -1}, "rang is -1"),
        ("kind ~ sqrt(a)", {}, "missing"),
        ("kind ~ sqrt(a)", {"na_action": "pass"}, "Add 'medianImpute'"),
        ("kind ~ .", {"na_action": "drop"}, "na_action is 'drop'"),
        ("kind ~ .", {"method": "multinom", "skip": True}, "arguments of nnet"),
        ("a ~ b", {"method": "multinom"}, "multinom needs classes"),
        ("cbind(a, b) ~ kind", {}, "one column"),
    ],
)
def test_a_wrong_argument_is_named(table, formula, arguments, message):
    with pytest.raises(ValueError, match=message):
        train(formula, table, **NNET | arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"method": "LOOCV"}, "'LOOCV' is not supported"), ({"method": "cv", "number": 1}, "2 or more")],
)
def test_a_wrong_control_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        train_control(**arguments)
