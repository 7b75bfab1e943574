"""The drawing of a network shows each of its weights and names."""

import re
from xml.etree import ElementTree

import pandas as pd
import pytest

import port
from port.report.drawings import plot_network
from port.rmodels import neuralnet, nnet
from port.rmodels.neuralnet_package.model import flattened

TABLE = pd.DataFrame({"a": [0, 1, 0, 1] * 5, "$b$ <i>": [0, 0, 1, 1] * 5, "y": ["no", "yes", "yes", "no"] * 5})


def texts(model, folder, **options):
    plot_network(model, folder / "network.svg", **options)
    return [element.text for element in ElementTree.parse(folder / "network.svg").iterfind(".//{*}text")]


def weights_in(labels):
    numbers = [label.replace("−", "-") for label in labels if label != "1"]
    return sorted(float(text) for text in numbers if re.fullmatch(r"-?[\d.]+(e.\d+)?", text))


def test_a_neuralnet_shows_the_chosen_repetition(tmp_path):
    model = neuralnet("y ~ .", TABLE, hidden=[3, 2], rep=2, threshold=0.5, seed=1)
    labels, second = texts(model, tmp_path, rep=2), model.repetitions[1]
    assert weights_in(labels) == pytest.approx(sorted(flattened(second.weights)), rel=1e-3)
    assert {"a", "`$b$ <i>`", "no", "yes", f"Error: {second.error:.6f}   Steps: {second.steps}"} <= set(labels)


def test_an_nnet_shows_its_skip_layer_connections_too(tmp_path):
    model = nnet("y ~ .", TABLE, size=2, skip=True, decay=0.1, seed=1)
    assert weights_in(texts(model, tmp_path)) == pytest.approx(sorted(model.wts), rel=1e-3)
    assert weights_in(texts(model, tmp_path, show_weights=False)) == []


def test_what_cannot_be_drawn_is_refused(tmp_path):
    with pytest.raises(ValueError, match="neuralnet, nnet or multinom"):
        plot_network(port.fit(TABLE, "y", kind="linear"), tmp_path / "network.png")
    with pytest.raises(ValueError, match="up to 10,000"):
        plot_network(neuralnet("y ~ .", TABLE, hidden=[120, 120], threshold=1e9), tmp_path / "network.png")
