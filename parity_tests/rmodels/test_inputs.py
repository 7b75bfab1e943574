"""A fit to columns without names takes a table's columns in order."""

import gzip
import re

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


def test_evaluate_takes_labels_with_spaces_around_them():
    table = pd.DataFrame({"x": [-2.0, -1, 1, 2] * 10, "y": ["no", "no", "yes", "yes"] * 10})
    fit = port.rmodels.multinom("y ~ x", table)
    padded = table.assign(y=" " + table["y"])
    assert repr(port.evaluate(fit, padded).to_dict()) == repr(port.evaluate(fit, table).to_dict())


def test_a_table_that_r_saved_is_read_in_the_encoding_that_is_named(tmp_path):
    table = pd.DataFrame({"x": [-2.0, -1, 1, 2] * 10, "y": ["no", "no", "s#", "s#"] * 10})
    port.write_rds(table, tmp_path / "d.rds")
    content = gzip.decompress((tmp_path / "d.rds").read_bytes())
    unmarked = re.sub(rb"(?s)....(\x00\x00\x00\x02)s#", lambda found: b"\0\0\0\x09" + found[1] + b"s\xed", content)
    (tmp_path / "d.rds").write_bytes(unmarked)
    assert port.fit(tmp_path / "d.rds", "y", kind="linear", encoding="cp1252").classes == ["no", "sí"]
