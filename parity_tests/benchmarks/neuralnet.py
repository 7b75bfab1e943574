"""Training with neuralnet, on one core. Both sides start from one seed, so they take the same steps."""

from functools import partial

import numpy as np
import pandas as pd

import port
from parity_tests.benchmarks.harness import Case, in_r
from port.rmodels import neuralnet


def table(rows):
    """Eleven scaled inputs and a response of 0 and 1: the course's Default data, or its first rows, or made-up ones."""
    x, y = port.default_inputs()
    if rows <= x.shape[1]:
        return np.vstack([x, y]).T[:rows]
    x = np.random.default_rng(0).normal(size=(rows, 11))
    return np.column_stack([x, x[:, 0] * x[:, 1] + x[:, 2] > 0])


def ours(rows, options):
    return partial(
        neuralnet, "V12 ~ .", pd.DataFrame(table(rows), columns=range(1, 13)).add_prefix("V"), seed=1, **options
    )


def inputs(rows, options):
    return table(rows), {name.replace("_", "."): np.asarray(value) for name, value in options.items()}


def case(rows, words, **options):
    setup = "arguments <- c(list(V12 ~ ., as.data.frame(inputs[[1]])), inputs[[2]])"
    peer = in_r(setup, "set.seed(1); do.call(neuralnet::neuralnet, arguments)", partial(inputs, rows, options))
    return Case("neuralnet", f"{rows:,} rows, {words}", partial(ours, rows, options), {"R": peer}, one_thread=True)


ENTROPY = {"err_fct": "ce", "linear_output": False}
CASES = [
    case(100, "3 hidden units, to convergence", hidden=3),
    case(1000, "the defaults, to convergence"),
    case(1000, "5 and 3 hidden units, 1,000 steps", hidden=[5, 3], stepmax=1000, **ENTROPY),
    case(1000, "64 and 32 tanh units, 100 steps", hidden=[64, 32], stepmax=100, act_fct="tanh"),
    case(100_000, "10 hidden units, 15 steps", hidden=10, stepmax=15, **ENTROPY),
]
