"""From the same starting weights and with no shuffling, training matches real Keras."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import port
from parity_tests.nn.keras_cases import CASES, KIND, OPTIMIZERS, RECORDING, compiled, train
from port import nn
from port._base import storage


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("case", CASES)
def test_losses_and_weights_match_keras(case, optimizer):
    keras = storage.read(RECORDING, {KIND: dict})["runs"][f"{case} {optimizer}"]
    ours = train(compiled(nn, case, optimizer), keras)
    for key in ("loss", "val_loss"):
        assert_allclose(ours["history"][key], keras["history"][key], rtol=0, atol=1e-4)
    for found, expected in zip(ours["end"], keras["end"], strict=True):
        assert_allclose(found, expected, rtol=0, atol=1e-4, strict=True)
    assert not np.allclose(keras["start"][0], keras["end"][0], atol=1e-3)


def test_the_notes_snippets_run_with_only_their_prefixes_changed(course_texts, blobs):
    notes = (course_texts / "notes-zh.txt").read_text("utf-8")
    snippets = re.findall(r"model = Sequential\(.*?epochs=200\s*\)(?:\s*#.*?\npredictions.*?\n)?", notes, re.DOTALL)
    assert len(snippets) == 2
    for snippet in snippets:
        names = {"X_train": blobs[0], "y_train": blobs[1], "X_testn": blobs[0]}
        exec("from port.nn import *\n" + re.sub(r"tf\.keras\.(losses|optimizers)\.", "", snippet), names)
        losses = names["model"].history.history["loss"]
        assert len(losses) == 200 and losses[-1] < losses[0]


@pytest.mark.filterwarnings("ignore::port.Notice")
def test_a_keras_users_first_lines_run(tmp_path):
    x = np.random.default_rng(0).normal(size=(90, 4))
    labels = x[:, :3].argmax(axis=1)
    by_input = nn.Sequential(seed=0)
    by_input.add(nn.Input(shape=(4,)))
    by_input.add(nn.Dense(3, activation="softmax"))
    by_input_dim = nn.Sequential([nn.Dense(3, input_dim=4, activation="softmax")], seed=0)
    assert by_input.count_params() == by_input_dim.count_params() == 15 and len(by_input.layers) == 1

    options = {"epochs": 5, "validation_split": 0.2, "class_weight": {0: 2}}
    by_input.compile(optimizer="adam", loss="categorical_crossentropy", metrics=["accuracy"])
    by_input_dim.compile(optimizer="adam", loss="sparse_categorical_crossentropy", metrics=["accuracy"])
    one_hot, sparse = by_input.fit(x, nn.to_categorical(labels), **options), by_input_dim.fit(x, labels, **options)
    assert_allclose(list(one_hot.history.values()), list(sparse.history.values()), rtol=1e-5)
    by_input.save(tmp_path / "m")
    assert port.load(tmp_path / "m").evaluate(x, np.eye(3)[labels]) == by_input.evaluate(x, np.eye(3)[labels])
    with pytest.raises(ValueError, match="to_categorical"):
        by_input.fit(x, labels)


def test_class_weight_may_name_a_class_that_the_validation_rows_lack():
    x, labels = np.eye(3), np.arange(3)
    model = nn.Sequential([nn.Dense(3, "softmax")], seed=0)
    model.compile(loss="sparse_categorical_crossentropy")
    history = model.fit(x, labels, class_weight={0: 3, 1: 1, 2: 5}, validation_data=(x[:2], labels[:2]))
    costs = -np.log(model.predict(x).diagonal())
    assert history.history["val_loss"] == pytest.approx([(3 * costs[0] + costs[1]) / 2], rel=1e-5)
    with pytest.raises(ValueError, match="class_weight"):
        model.fit(x, labels, class_weight={3: 2})
