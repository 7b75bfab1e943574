"""Models travel between R and Python: `read_rds`, `write_rds`, `load` and the commands."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import port
from parity_tests.rmodels.harness import Fits, assert_predicts_as_r, rscript
from parity_tests.support import DEFAULT_CSV, REFERENCE, ROOT, python_without, write

SETUP = """
x <- t(scale(iris[1:4])); y <- t(iris$Species == "virginica") * 1
source(file.path(root, "r_reference", "network.R"))
bytes_of <- function(saving) { path <- tempfile(); saving(path); readBin(path, "raw", 1e7) }
tree <- rpart::rpart(Species ~ ., iris); line <- lm(dist ~ speed, cars)
"""
CARET = """fit <- caret::train(Species ~ ., iris, method = "nnet", preProcess = c("center", "scale"), trace = FALSE,
  trControl = caret::trainControl("none"), tuneGrid = data.frame(size = 3, decay = 0.1))"""
REFUSED = {
    "fit <- prcomp(cars)": "class prcomp, which is not a model that nnport reads",
    "fit <- MASS::rlm(dist ~ speed, cars)": "class rlm",
    "fit <- kmeans(cars, 2)": "class kmeans",
    "fit <- function() stop('run')": "class function",
    "fit <- list(a = 1, b = list(f = sum))": r"\$b\$f is an R object of class function",
    "fit <- list(updated_params = list(w1 = 1))": "incomplete",
    "fit <- tree; fit$frame <- NULL": "incomplete",
}
FITS = Fits(
    "exchange",
    {
        "course": "fit <- train_nn(x, y, 200, 3, 0.9); extra <- list(x = x, predicted = predict_nn(x, fit))",
        "tree": """fit <- tree; new <- as_read(iris); classes <- predict(fit, new, type = "class")
            probabilities <- predict(fit, new)""",
        "workspace": """fit <- NULL; new <- cars
            extra <- list(one = bytes_of(function(path) save(cars, line, bytes_of, file = path)),
                          two = bytes_of(function(path) save(tree, line, file = path)),
                          data = bytes_of(function(path) save(cars, x, file = path)), fitted = unname(fitted(line)))""",
        "list": "fit <- list(tree = tree, line = line, cutoff = 0.3)",
        "caret": f"""{CARET}; new <- as_read(iris); classes <- predict(fit, new)
            probabilities <- predict(fit, new, type = "prob")""",
        "nested": """fit <- list(north = list(model = line, rmse = 3), south = list(list(model = tree)))
            new <- cars; numbers <- predict(line, new)""",
        "one nested": "fit <- list(north = list(model = line, rmse = 3)); new <- cars; numbers <- predict(line, new)",
        **{code: code for code in REFUSED},
    },
    SETUP,
)


def test_a_course_model_predicts_what_r_predicts(saved_by_r):
    saved = saved_by_r(FITS, "course")
    model = port.read_rds(saved.path)
    assert_allclose(port.predict_nn(saved.extra["x"], model), saved.extra["predicted"], rtol=0, atol=1e-14)
    assert model["layer_size"] == {"n_x": 4, "n_h": 3, "n_y": 1} and model["cost_hist"].shape == (200,)
    assert type(model["updated_params"]["w1"]) is np.ndarray


@pytest.mark.parametrize("hidden", [1, 4])
def test_rs_predict_nn_takes_a_written_model(r_file, default_xy, tmp_path, hidden):
    x, y = default_xy
    model = port.train_nn(x, y, 50, hidden, 0.9, seed=1)
    port.write_rds(model, tmp_path / "model.rds")
    port.write_rds(x, tmp_path / "x.rds")
    code = "a <- commandArgs(TRUE); source(a[1]); saveRDS(predict_nn(readRDS(a[2]), readRDS(a[3])), a[2])"
    rscript("-e", code, r_file, tmp_path / "x.rds", tmp_path / "model.rds")
    assert_allclose(port.read_rds(tmp_path / "x.rds"), port.predict_nn(x, model), rtol=0, atol=1e-14)
    assert np.array_equal(port.read_rds(tmp_path / "model.rds")["cost_hist"], model["cost_hist"])


def test_the_workspace_of_the_courses_script_is_read(r_file, default_xy, tmp_path):
    """Its functions have run, so R has compiled them to byte code."""
    code = """a <- commandArgs(TRUE); source(a[1]); source(a[2]); inputs <- default_inputs(a[3])
      fit <- train_nn(inputs$x, inputs$y, 50, 10, 0.9); p <- predict_nn(inputs$x, fit)
      loans <- dplyr::as_tibble(read.csv(a[3])); save.image(a[4])"""
    example, path = REFERENCE.with_name("default_example.R"), tmp_path / ".RData"
    rscript("-e", code.replace("\n", ";"), r_file, example, DEFAULT_CSV, path)
    assert_allclose(port.predict_nn(default_xy[0], port.read_rds(path)), port.read_rds(path, "p"), rtol=0, atol=1e-12)
    pd.testing.assert_frame_equal(port.read_rds(path, "loans"), pd.read_csv(DEFAULT_CSV), check_dtype=False)


@pytest.mark.parametrize("read", [port.read_rds, port.load])
def test_a_workspace_gives_its_one_model_or_the_one_named(saved_by_r, tmp_path, read):
    saved = saved_by_r(FITS, "workspace")
    one, two = (write(tmp_path / f"{name}.RData", saved.extra[name].tobytes()) for name in ("one", "two"))
    assert_allclose(read(one).predict(saved.new), saved.extra["fitted"])
    assert_allclose(read(two, "line").predict(saved.new), saved.extra["fitted"])
    with pytest.raises(ValueError, match="models 'tree', 'line'. Choose one"):
        read(two)
    with pytest.raises(ValueError, match="nothing called 'lime'. Choose from 'tree', 'line'"):
        read(two, "lime")


def test_data_in_a_workspace_are_chosen_by_name(saved_by_r, tmp_path):
    path = write(tmp_path / "data.RData", saved_by_r(FITS, "workspace").extra["data"].tobytes())
    assert port.read_rds(path, "x").shape == (4, 150)
    with pytest.raises(ValueError, match="'cars', an R object of class data.frame; 'x'"):
        port.read_rds(path)
    with pytest.raises(ValueError, match="data.frame, which is not a model"):
        port.load(path, "cars")


def test_models_in_a_list_are_models(saved_by_r):
    path = saved_by_r(FITS, "list").path
    content = port.read_rds(path)
    assert (content["tree"].kind, content["line"].kind, content["cutoff"]) == ("rpart", "lm", 0.3)
    assert port.load(path, "line").kind == port.read_rds(path, "line").kind == "lm"


def test_a_caret_fit_is_preprocessed_as_in_r(saved_by_r):
    assert_predicts_as_r(saved_by_r(FITS, "caret"))


def test_a_model_in_nested_lists_is_named_by_its_path(saved_by_r):
    saved = saved_by_r(FITS, "nested")
    assert_predicts_as_r(saved, name="north/model")
    assert port.read_rds(saved.path)["south"][0]["model"].kind == port.load(saved.path, "south/1/model").kind == "rpart"
    assert port.read_rds(saved.path, "north/rmse") == 3
    with pytest.raises(ValueError, match="models 'north/model', 'south/1/model'. Choose one"):
        port.load(saved.path)


def test_the_one_model_in_nested_lists_needs_no_name(saved_by_r):
    saved = saved_by_r(FITS, "one nested")
    assert_allclose(port.load(saved.path).predict(saved.csv), saved.made["numbers"].numbers())


@pytest.mark.parametrize(("code", "message"), REFUSED.items(), ids=REFUSED.values())
def test_another_object_is_named(saved_by_r, code, message):
    with pytest.raises(ValueError, match=message):
        port.read_rds(saved_by_r(FITS, code).path)


def test_write_rds_sends_other_models_to_their_save_method(saved_by_r, tmp_path):
    with pytest.raises(ValueError, match="save method"):
        port.write_rds(port.read_rds(saved_by_r(FITS, "tree").path), tmp_path / "tree.rds")
    assert not (tmp_path / "tree.rds").exists()


@pytest.mark.parametrize("name", ["tree", "caret"])
def test_the_commands_take_rs_file_on_the_base_install(saved_by_r, tmp_path, name):
    saved, out = saved_by_r(FITS, name), tmp_path / "predictions.csv"
    files = [str(saved.path), str(saved.csv)]
    code = f"""import sys; sys.path.insert(0, {str(ROOT)!r}); from port.cli.main import main
main(["predict", *{files}, "--out", {str(out)!r}]); main(["evaluate", *{files}, "--json"])"""
    done = python_without(["sklearn", "xgboost", "scipy", "rpy2", "matplotlib", "jinja2", "tqdm", "rdata"], code)
    expected = saved.made["classes"].strings()
    assert pd.read_csv(out)["prediction"].tolist() == expected
    accuracy = np.mean(saved.new["Species"].to_numpy() == np.array(expected))
    assert json.loads(done.stdout)["scores"]["accuracy"] == pytest.approx(accuracy)
