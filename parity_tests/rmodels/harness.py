"""Fits that R made and saved, with new rows and R's predictions for them.

A test module lists its cases as R code. Each starts at `set.seed(1)`, with the repository in `root`, and defines:

- `fit`, the object to save
- `new`, the raw rows to predict, passed through `as_read` so that R sees the digits that a CSV file holds
- R's answers: `numbers`, or `classes`, `probabilities` or both. `row_by_row(new, function(row) ...)` gives NA for a
  row at which R stops.
- `extra`, if the test wants any other data

The `saved_by_r` fixture gives each case twice: from live R, and from `stored/`, which `pytest --record-r` writes.
"""

import os
import subprocess
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import port
from parity_tests.support import ROOT
from port.r import rds

HERE = Path(__file__).parent
TOLERANCE = 1e-9
SINGLE_PRECISION = 1e-6  # xgboost adds its trees in float32


def rscript(*arguments):
    """Run R in a process of its own, and return what it printed."""
    program = Path(os.environ["R_HOME"], "bin", "Rscript") if "R_HOME" in os.environ else "Rscript"
    command = [program, "--vanilla", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=180, env=os.environ | {"LC_ALL": "C.UTF-8"})
    assert done.returncode == 0, done.stderr
    return done.stdout


class Fits:
    """A test module's cases: R code by name. `setup` runs before each."""

    def __init__(self, name, cases, setup=""):
        self.cases, self.setup = cases, setup
        self.names = list(cases)
        self.stored = HERE / "stored" / f"{name}.rds"

    def run(self, folder, store=False):
        """Run all the cases in one R process. Returns the file of results."""
        results = self.stored if store else folder / "results.rds"
        port.write_rds({"setup": self.setup, "cases": self.cases, "root": str(ROOT)}, folder / "cases.rds")
        rscript(HERE / "harness.R", folder / "cases.rds", results, *(["stored"] if store else []))
        return results


@dataclass(frozen=True)
class Saved:
    """One case: the paths of the fit and of the new rows, and all that the case defined."""

    path: Path
    csv: Path
    made: rds.RObject

    @classmethod
    def unpack(cls, made, folder):
        (folder / "fit.rds").write_bytes(made["fit"].value.tobytes())
        (folder / "new.csv").write_text(made["csv"].item() or "", "utf-8")
        return cls(folder / "fit.rds", folder / "new.csv", made)

    @property
    def new(self):
        return rds.to_python(self.made["new"])

    @property
    def extra(self):
        return rds.to_python(self.made["extra"])


def assert_predicts_as_r(saved, ties=None, tolerance=None, **options):
    """The fit gives R's answers from a file and from a DataFrame, and again after `save` and `load`. Returns it.

    Where R breaks ties at random, `ties` is how far apart two probabilities may be and still count as one.
    """
    model = port.read_rds(saved.path, **options)
    model.save(saved.path.with_suffix(".nnport"))
    reloaded = port.load(saved.path.with_suffix(".nnport"))
    assert str(reloaded) == str(model)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The fit has no names for its inputs", port.Notice)
        assert_answers(model, saved.csv, saved.made, ties, tolerance or TOLERANCE)
        assert_answers(reloaded, saved.new, saved.made, ties, tolerance or TOLERANCE)
    return model


def assert_answers(model, table, made, ties=None, tolerance=TOLERANCE):
    assert any(answer in made for answer in ("numbers", "classes", "probabilities")), "the case defines no answer"
    predicted = model.predict(table)
    if "numbers" in made:
        assert_allclose(predicted, np.squeeze(made["numbers"].numbers()), rtol=tolerance, atol=tolerance)
    if "probabilities" in made:
        _assert_probabilities(model.predict_proba(table), made["probabilities"], tolerance)
    if "classes" in made:
        expected = made["classes"].strings()
        labels = [None if pd.isna(label) else str(label) for label in predicted]
        differing = [row for row, pair in enumerate(zip(labels, expected, strict=True)) if pair[0] != pair[1]]
        if differing and ties is not None:
            shares = model.predict_proba(table).rename(columns=str).reset_index(drop=True)
            differing = [row for row in differing if not shares.loc[row].max() - shares.loc[row, expected[row]] <= ties]
        assert differing == []


def _assert_probabilities(frame, answer, tolerance):
    """R gives a data frame, a matrix, or for two classes the probability of the second alone."""
    if answer.kind == "list":
        names, expected = answer.names, np.column_stack([column.numbers() for column in answer])
    else:
        expected = answer.numbers().reshape(len(frame), -1)
        names = answer.dimnames[1] if len(answer.dim) == 2 else []
    if expected.shape[1] == 1 and frame.shape[1] == 2:
        frame = frame.iloc[:, 1:]
    elif names:
        assert [str(label) for label in frame.columns] == names
    assert_allclose(frame.to_numpy(), expected, rtol=0, atol=tolerance)
