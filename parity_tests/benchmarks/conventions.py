"""port.r beside R."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import port
from parity_tests.benchmarks.harness import Case, in_r
from port import r


def table_file(rows):
    """Three decimal, three whole and two text columns, written as R writes them."""
    path = Path(tempfile.gettempdir(), f"nnport-benchmark-mixed-{rows}.csv")
    if not path.exists():
        rng = np.random.default_rng(0)
        columns = {f"x{n}": rng.normal(size=rows).round(6) for n in range(3)} | {
            f"n{n}": rng.integers(999, size=rows) for n in range(3)
        }
        columns |= {
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "job": rng.choice(list("abcdefghijkl"), rows),
        }
        pd.DataFrame(columns).to_csv(path, index=False, quoting=2)
    return (str(path),)


# feature: the work in Python and in R, and the targets at the small size and the larger ones
WORK = {
    "r.read_csv": ("r.read_csv(path)", "read.csv(path)", 2, 2),
    "r.dummy_cols": ("r.dummy_cols(table)", "fastDummies::dummy_cols(table)", 2, 2),
    "r.scale": ("r.scale(numbers)", "scale(numbers)", 2, 2),
    "r.confusion_matrix": ("r.confusion_matrix(predicted=a, truth=b)", "caret::confusionMatrix(a, b)", 1, 1),
    "r.create_data_partition": (
        "r.create_data_partition(a, 0.7, seed=rng)",
        "caret::createDataPartition(a, p = 0.7)",
        1,
        1,
    ),
    "r.create_folds": ("r.create_folds(a, seed=rng)", "caret::createFolds(a)", 1, 1),
    "Random.runif": ("rng.runif(n)", "runif(n)", 1, 1),
    "Random.rnorm": ("rng.rnorm(n)", "rnorm(n)", 0.2, 0.2),
    "Random.sample": ("rng.sample(n)", "sample(n)", 1, 1),
}
R_SETUP = """path <- inputs[[1]]
  table <- read.csv(path, colClasses = rep(c("numeric", "integer", "character"), c(3, 3, 2)))
  n <- nrow(table); numbers <- table[1:6]; a <- factor(table$x0 > 0); b <- factor(table$x0 + table$x1 > 0)"""


def ours(work, rows):
    [path] = table_file(rows)
    table = r.read_csv(path)
    names = {"r": r, "path": path, "table": table, "n": rows, "numbers": table.iloc[:, :6], "rng": r.Random(1)}
    names |= {"a": pd.Categorical(table.x0 > 0), "b": pd.Categorical(table.x0 + table.x1 > 0)}
    return eval(f"lambda: {work}", names)


CASES = [
    Case(
        feature,
        f"{rows:,} rows",
        partial(ours, python, rows),
        {"R": in_r(R_SETUP, theirs, partial(table_file, rows))},
        target,
    )
    for feature, (python, theirs, small, large) in WORK.items()
    for rows, target in ((1000, small), (10_000, small), (1_000_000, large))
]


def model_file():
    path = Path(tempfile.gettempdir(), "nnport-benchmark.rds")
    port.write_rds(port.train_nn(*port.default_inputs(), 10_000, 10, 0.9, seed=1, verbose=False), path)
    return (str(path),)


def our_reading():
    return partial(port.read_rds, *model_file())


CASES.append(Case("read_rds", "the course's model", our_reading, {"R": in_r("", "readRDS(inputs[[1]])", model_file)}))
