"""Stored trees, from a DataFrame to probabilities, beside their libraries on a matrix that is ready."""

from functools import partial

import numpy as np
import pandas as pd

import port
from parity_tests.benchmarks.harness import Case
from parity_tests.benchmarks.tables import file_of


def rows_of(table, count):
    return np.random.default_rng(0).integers(len(table), size=count)


def ours(kind, name, rows):
    table = pd.read_csv(file_of(name))
    return partial(port.fit(table, "y", kind=kind).predict_proba, table.iloc[rows_of(table, rows)])


def library(kind, name, rows):
    from sklearn.ensemble import RandomForestClassifier
    from xgboost import XGBClassifier

    table = pd.read_csv(file_of(name))
    y = pd.factorize(table.pop("y"))[0]
    x = pd.get_dummies(table).to_numpy(np.float32)
    model = RandomForestClassifier(n_jobs=-1) if kind == "forest" else XGBClassifier()
    return partial(model.fit(x, y).predict_proba, np.ascontiguousarray(x[rows_of(table, rows)]))


CASES = [
    Case(
        f"predict_proba, {kind}",
        f"{rows:,} rows, fitted on {name}",
        partial(ours, kind, name, rows),
        {peer: partial(library, kind, name, rows)},
    )
    for kind, peer, most in (("forest", "scikit-learn", 300_000), ("boosted", "xgboost", 1_000_000))
    for name, rows in (("Adult", 100_000), ("Adult", most), ("12,000 x 30", 100_000))
]
