"""Training with nnet, multinom and caret's train, on one core. Both sides read one table and start from one seed."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from parity_tests.benchmarks.harness import Case, in_r
from parity_tests.rmodels.drift import arguments_in_r
from parity_tests.rmodels.harness import rscript
from parity_tests.support import DEFAULT_CSV
from port import r, rmodels

CSV = Path(tempfile.gettempdir(), "nnport-benchmark-training.csv")


def made_up(rows, inputs, classes):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, inputs))).add_prefix("x")
    amount = table.x0 * table.x1 + table.x2 + rng.normal(size=rows)
    return table.assign(y=pd.qcut(amount, classes, list("abc")[:classes]) if classes else amount)


def default(scaled):
    table = pd.read_csv(DEFAULT_CSV)
    response = table.pop("default").map({0: "no", 1: "yes"})
    numbers = table.select_dtypes("number")
    return table.assign(**r.scale(numbers) if scaled else numbers, y=response)


def from_r(code):
    """One of R's tables, whose last column is the response."""
    rscript("-e", f"d <- {code}; names(d)[ncol(d)] <- 'y'; write.csv(d, commandArgs(TRUE), row.names = FALSE)", CSV)
    return pd.read_csv(CSV)


def written(make_table):
    make_table().to_csv(CSV, index=False)
    return (str(CSV),)


def ours(function, make_table, arguments):
    table = r.read_csv(*written(make_table))
    table = table.assign(
        **{name: r.to_factor(column) for name, column in table.select_dtypes(exclude="number").items()}
    )
    return partial(getattr(rmodels, function), "y ~ .", table, **arguments, seed=1)


def case(function, words, make_table, **arguments):
    setup = (
        f"library({'caret' if function == 'train' else 'nnet'}); d <- read.csv(inputs[[1]], stringsAsFactors = TRUE)"
    )
    work = f"set.seed(1); {function}(y ~ ., d, trace = FALSE{arguments_in_r(arguments, {})})"
    peer = in_r(setup, work, partial(written, make_table))
    return Case(function, words, partial(ours, function, make_table, arguments), {"R": peer}, one_thread=True)


CASES = [
    case("nnet", "1,000 x 4, size 3, two classes", partial(made_up, 1000, 4, 2), size=3, decay=0.1),
    case("nnet", "the Default data, scaled, size 5", partial(default, True), size=5, decay=0.1),
    case("nnet", "10,000 x 10, size 5, numbers", partial(made_up, 10_000, 10, 0), size=5, decay=0.1, linout=True),
    case(
        "nnet", "100,000 x 8, size 4, three classes, 10 iterations", partial(made_up, 100_000, 8, 3), size=4, maxit=10
    ),
    case("multinom", "10,000 x 20, three classes", partial(made_up, 10_000, 20, 3)),
    case("train", "the default call on iris", partial(from_r, "iris"), method="nnet"),
    case("train", "the default call on Pima", partial(from_r, "rbind(MASS::Pima.tr, MASS::Pima.te)"), method="nnet"),
    case("train", "the default call on the Default data", partial(default, False), method="nnet"),
]
