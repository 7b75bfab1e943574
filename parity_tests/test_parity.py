"""The port beside the R, run through rpy2 with fixed seeds, on the Default data.

The R is the course's own file if NNPORT_ORIGINAL_R gives its path, and otherwise ours. Each test's name says which.
This needs only pytest, R, rpy2, and the R packages dplyr and fastDummies:

    pytest --noconftest -v parity_tests/test_parity.py
"""

import os
from pathlib import Path

import numpy as np
import pytest

import port

ROOT = Path(__file__).parents[1]
COURSES_FILE = os.environ.get("NNPORT_ORIGINAL_R")
R_FILE = Path(COURSES_FILE or ROOT / "r_reference" / "network.R")
ITERS, HIDDEN_NEURONS, LEARNING_RATE = 10_000, 10, 0.9  # as in the course

TRAIN_IN_R = """
function(r_file, root, seed, corrected, iters, hidden_neurons, learning_rate) {
  source(r_file, local = TRUE)
  source(file.path(root, "r_reference", "default_example.R"), local = TRUE)
  if (corrected) {  # the course has no such option, so its derivative of tanh is replaced by the sigmoid's
    backward_prop <- eval(parse(text = sub("1 - a1^2", "a1 * (1 - a1)", deparse(backward_prop), fixed = TRUE)))
  }
  d <- default_inputs(file.path(root, "data", "Default.csv"))
  set.seed(seed, "Mersenne-Twister")
  capture.output(model <- train_nn(d$x, d$y, iters, hidden_neurons, learning_rate))
  list(model$cost_hist, c(predict_nn(d$x, model)))
}
"""


@pytest.mark.course_r
@pytest.mark.parametrize("corrected", [False, True], ids=["as written", "corrected derivative"])
@pytest.mark.parametrize("seed", [42, 123])
@pytest.mark.parametrize("r_file", [R_FILE], ids=["the course's R" if COURSES_FILE else "our own R"])
def test_costs_and_predictions_match_r(r_file, seed, corrected):
    from rpy2 import robjects

    settings = ITERS, HIDDEN_NEURONS, LEARNING_RATE
    r_costs, r_predictions = robjects.r(TRAIN_IN_R)(str(r_file), str(ROOT), seed, corrected, *settings)

    x, y = port.default_inputs()
    model = port.train_nn(x, y, *settings, seed=seed, corrected_derivative=corrected, verbose=False)

    np.testing.assert_allclose(model["cost_hist"], r_costs, rtol=1e-11, atol=0)
    np.testing.assert_allclose(port.predict_nn(x, model).ravel(), r_predictions, rtol=0, atol=1e-9)
