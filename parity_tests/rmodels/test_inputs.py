"""A fit to columns without names takes a table's columns in order."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import port
from port.rmodels import nnet

X = np.random.default_rng(0).normal(size=(40, 2)).round(3)
Y = X[:, 0] - X[:, 1]


@pytest.fixture(scope="module")
def model():
    return nnet(X, Y, size=2, linout=True, seed=1)


def test_row_names_and_an_identifier_are_not_inputs(model, tmp_path, nnport):
    pd.DataFrame(X, columns=["b", "a"]).assign(key=range(40)).to_csv(tmp_path / "new.csv")
    model.save(tmp_path / "model")
    nnport("predict", tmp_path / "model", tmp_path / "new.csv", "--id", "key", "--out", tmp_path / "out.csv")
    assert_allclose(pd.read_csv(tmp_path / "out.csv")["prediction"], model.predict(X))


def test_the_target_is_not_an_input(model):
    table = pd.DataFrame({"y": Y, "first": X[:, 0], "second": X[:, 1]})
    rmse = np.sqrt(np.mean((model.predict(X) - Y) ** 2))
    with pytest.warns(port.Notice, match="by position: 'first', 'second'"):
        assert port.evaluate(model, table, target="y").scores["rmse"] == pytest.approx(rmse)
    with pytest.raises(ValueError, match="no names for its 2 inputs.*3 columns"):
        model.predict(table)
