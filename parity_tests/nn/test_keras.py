"""From the same starting weights and with no shuffling, training matches real Keras."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from parity_tests.nn.keras_cases import CASES, KIND, OPTIMIZERS, RECORDING, compiled, train
from port import nn, storage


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
