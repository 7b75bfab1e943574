"""port.r beside R."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from parity_tests.benchmarks.harness import Case, in_r
from port import r

ROWS = 1_000_000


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


# For each feature, the work in Python and in R.
FORMULA = "x0 ~ log(n0 + 1) + x1 * region + job"
WORK = {
    "r.read_csv": ("r.read_csv(path)", "read.csv(path)"),
    "r.dummy_cols": ("r.dummy_cols(table)", "fastDummies::dummy_cols(table)"),
    "r.scale": ("r.scale(numbers)", "scale(numbers)"),
    "r.model_matrix": (f"r.model_matrix({FORMULA!r}, table)", f"model.matrix({FORMULA}, table)"),
    "r.create_data_partition": ("r.create_data_partition(a, 0.7, seed=rng)", "caret::createDataPartition(a, p = 0.7)"),
    "r.create_folds": ("r.create_folds(a, seed=rng)", "caret::createFolds(a)"),
    "Random.rnorm": ("rng.rnorm(n)", "rnorm(n)"),
    "Random.sample": ("rng.sample(n)", "sample(n)"),
    "Random.sample with prob": ("rng.sample(2, n, True, [0.7, 0.3])", "sample(2, n, TRUE, c(0.7, 0.3))"),
}
R_SETUP = """path <- inputs[[1]]
  table <- read.csv(path, colClasses = rep(c("numeric", "integer", "character"), c(3, 3, 2)))
  n <- nrow(table); numbers <- table[1:6]; a <- factor(table$x0 > 0)"""


def ours(work, rows):
    [path] = table_file(rows)
    table = r.read_csv(path)
    names = {"r": r, "path": path, "table": table, "n": rows, "numbers": table.iloc[:, :6], "rng": r.Random(1)}
    names |= {"a": pd.Categorical(table.x0 > 0)}
    return eval(f"lambda: {work}", names)


CASES = [
    Case(
        feature, f"{ROWS:,} rows", partial(ours, python, ROWS), {"R": in_r(R_SETUP, theirs, partial(table_file, ROWS))}
    )
    for feature, (python, theirs) in WORK.items()
]
