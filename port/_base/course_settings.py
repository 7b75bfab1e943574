"""The settings of the course's own run, which are the defaults of `nnport course` and `nnport parity`."""

SEED = 42
ITERS = 10_000
HIDDEN_NEURONS = 10
LEARNING_RATE = 0.9
