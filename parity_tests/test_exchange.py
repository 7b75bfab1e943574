"""Models travel between R and Python."""

import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import port
from parity_tests.support import REFERENCE, functions_of, python_without, write
from port.r import serialized


def saved_by_r(oracle, tmp_path, code):
    """Run R that writes to `path` and ends in a list. Returns the file, and that list."""
    content, found = oracle(
        f"""function(functions) {{
          source(functions, TRUE); set.seed(1); path <- tempfile()
          x <- t(scale(iris[1:4])); y <- t(iris$Species == "virginica") * 1
          found <- {{ {code} }}
          list(as.integer(readBin(path, "raw", 1e7)), found)
        }}""",
        str(REFERENCE),
    )
    return write(tmp_path / "model.rds", content.astype(np.uint8).tobytes()), found


@pytest.mark.parametrize(
    "saving",
    [
        "saveRDS(m, path)",
        "saveRDS(m, path, compress = 'xz')",
        "saveRDS(m, path, compress = FALSE)",
        "save(x, m, file = path)",
    ],
)
def test_a_course_model_predicts_what_r_predicts(any_r, tmp_path, saving):
    path, (x, expected) = saved_by_r(
        any_r, tmp_path, f"m <- train_nn(x, y, 200, 3, 0.9); {saving}; list(x, predict_nn(x, m))"
    )
    model = port.read_rds(path)
    assert_allclose(port.predict_nn(x, model), expected, rtol=0, atol=1e-14)
    assert model["layer_size"] == {"n_x": 4, "n_h": 3, "n_y": 1} and model["cost_hist"].shape == (200,)
    assert type(model["updated_params"]["w1"]) is np.ndarray


@pytest.mark.parametrize("hidden", [1, 4])
def test_rs_predict_nn_takes_a_written_model(live_r, r_file, default_xy, tmp_path, hidden):
    x, y = default_xy
    model = port.train_nn(x, y, 50, hidden, 0.9, seed=1)
    port.write_rds(model, tmp_path / "m.rds")
    found = live_r(
        "function(code, x, path) code$predict_nn(x, readRDS(path))",
        functions_of(live_r, r_file),
        x,
        str(tmp_path / "m.rds"),
    )
    assert_allclose(found, port.predict_nn(x, model), rtol=0, atol=1e-14)
    assert np.array_equal(port.read_rds(tmp_path / "m.rds")["cost_hist"], model["cost_hist"])


@pytest.mark.parametrize("shape", ["size = 3", "size = 3, skip = TRUE", "size = 0, skip = TRUE"])
@pytest.mark.parametrize(
    "task", ["Species ~ .", "factor(Sepal.Width > 3) ~ Petal.Width + Species", "Sepal.Length ~ ., linout = TRUE"]
)
def test_an_nnet_fit_predicts_what_r_predicts(any_r, tmp_path, task, shape):
    code = f"""fit <- nnet::nnet({task}, data = iris, {shape}, rang = 3, maxit = 30, trace = FALSE)
      attr(fit$terms, ".Environment") <- globalenv(); saveRDS(fit, path)
      rows <- iris[seq(1, 150, 5), ]; rows$Petal.Width <- rows$Petal.Width * c(1, 9, -9)
      design <- model.matrix(delete.response(fit$terms), rows)[, -1]
      list(design, colnames(design), predict(fit, rows))"""
    path, (design, names, expected) = saved_by_r(any_r, tmp_path, code)
    network = port.read_rds(path)
    assert_allclose(network.predict(design), expected, rtol=0, atol=1e-9)
    assert f"Inputs: {', '.join(names)}" in str(network)
    network.save(tmp_path / "kept")
    shuffled = pd.DataFrame(design, columns=names).iloc[:, ::-1]
    assert np.array_equal(port.load(tmp_path / "kept").predict(shuffled), network.predict(design))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("saveRDS(head(iris), path)", "class data.frame"),
        ("saveRDS(list(a = 1), path)", "class list with the elements 'a'"),
        (
            "f <- function() stop('run'); environment(f) <- baseenv(); saveRDS(f, path)",
            "class function|saveRDS the model alone",
        ),
        ("saveRDS(list(updated_params = list(w1 = 1)), path)", "incomplete"),
        ("a <- b <- train_nn(x, y, 1, 1, 1); save(a, b, file = path)", "'a', 'b'. Choose one"),
    ],
    ids=range(5),
)
def test_another_object_is_named(any_r, tmp_path, code, message):
    with pytest.raises(ValueError, match=message):
        port.read_rds(saved_by_r(any_r, tmp_path, f"{code}; 1")[0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,b\n1,2\n", "not a file from R"),
        (b"", "not a file from R"),
        (gzip.compress(b"X\n" * 40)[:-9], "cut short"),
        (gzip.compress(b"X\n" + bytes(30)), r'\.Environment"\) <- NULL'),
        (gzip.compress(b"X\n" + bytes(2000)), "limit"),
    ],
    ids=range(5),
)
def test_an_unreadable_file_gets_its_remedy(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(serialized, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ValueError, match=message):
        port.read_rds(write(tmp_path / "m.rds", content))


def test_a_missing_extra_is_named():
    assert "install the 'rds' extra" in python_without(["rdata"], "import port; port.read_rds('m.rds')").stderr
