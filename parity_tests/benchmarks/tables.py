"""Tables: from a file to a model, predictions and reports. The Adult cases need NNPORT_REAL_TABLES."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import port
from parity_tests.benchmarks.harness import Case, nnport, process
from parity_tests.support import DEFAULT_CSV
from parity_tests.support.tables import KINDS

SCRATCH = Path(tempfile.gettempdir())
PEER_SCRIPT = Path(__file__).with_name("sklearn_script.py")
ADULT = Path(os.environ.get("NNPORT_REAL_TABLES", "."), "adult.data")


def made_up(rows):
    """Thirty numeric columns, and a noisy label that depends on six of them."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 30)).astype(np.float32).round(4)
    score = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + np.abs(x[:, 3]) - x[:, 4] + (x[:, 5] > 1)
    return pd.DataFrame(x).add_prefix("x").assign(y=(score + rng.normal(size=rows) > 1).astype(int))


def file_of(name):
    """A CSV file with a header, whose last column is the target `y`."""
    path = SCRATCH / f"nnport-benchmark-{name}.csv"
    if not path.exists():
        real = {
            "Default": partial(pd.read_csv, DEFAULT_CSV),
            "Adult": lambda: pd.read_csv(ADULT, header=None).add_prefix("x"),
        }
        table = real[name]() if name in real else made_up(int(name.split()[0].replace(",", "")))
        table.rename(columns={table.columns[-1]: "y"}).to_csv(path, index=False)
    return path


def our_command(command, name, *options):
    model = SCRATCH / "nnport-benchmark.model"
    training = ("train", file_of(name), "--target", "y", "--out", model)
    if command in ("train", "compare"):
        return nnport(command, *training[1:], *options)
    nnport(*training)()
    return nnport(command, model, file_of(name), *options)


def peer_command(command, name):
    arguments = (file_of(name), SCRATCH / "nnport-benchmark.pickle")
    if command != "train":
        process(sys.executable, PEER_SCRIPT, "train", *arguments)()
    return process(sys.executable, PEER_SCRIPT, command, *arguments)


def ours(kind, name):
    return partial(port.fit, pd.read_csv(file_of(name)), "y", kind=kind)


def library(kind, name):
    """The bare library with the same settings and threads, on a matrix that is ready."""
    from sklearn import ensemble, linear_model, neural_network, preprocessing, tree
    from xgboost import XGBClassifier

    table = pd.read_csv(file_of(name))
    y = pd.factorize(table.pop("y"))[0]
    x = pd.get_dummies(table).to_numpy(np.float32).copy()
    x = preprocessing.scale(x) if kind in ("network", "linear") else x
    model = {
        "network": neural_network.MLPClassifier(early_stopping=True, random_state=0),
        "linear": linear_model.LogisticRegressionCV(scoring="neg_log_loss"),
        "tree": tree.DecisionTreeClassifier(criterion="entropy", max_depth=4, min_samples_leaf=20),
        "forest": ensemble.RandomForestClassifier(n_jobs=-1),
        "boosted": XGBClassifier(),
    }[kind]
    return partial(model.fit, x, y)


def on_one_core(contender):
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    return contender()


def command_case(command, name, *options):
    peers = {"scikit-learn script": partial(peer_command, command, name)}
    return Case(f"nnport {command}", f"{name}, whole process", partial(our_command, command, name, *options), peers)


LARGE = "100,000 x 30"
PEER_NAMES = {"network": "MLPClassifier", "linear": "LogisticRegressionCV", "boosted": "xgboost"}
CASES = [
    *(command_case("train", name) for name in ("Default", "Adult", LARGE)),
    *(command_case("predict", name) for name in ("Default", "Adult", LARGE)),
    *(command_case("evaluate", name) for name in ("Default", "Adult", LARGE)),
    *(
        Case(
            f"port.fit, {kind}",
            name,
            partial(ours, kind, name),
            {PEER_NAMES.get(kind, "scikit-learn"): partial(library, kind, name)},
        )
        for kind in KINDS
        for name in ("Default", "Adult", "10,000 x 30" if kind == "forest" else LARGE)
    ),
    Case(
        "nnport compare --jobs 2",
        "Adult, whole process",
        partial(our_command, "compare", "Adult", "--jobs", 2),
        {"itself on one core": partial(on_one_core, partial(our_command, "compare", "Adult"))},
    ),
]


def curves(library_name, rows):
    scores = np.random.default_rng(0).random(rows)
    truth = scores + np.random.default_rng(1).random(rows) > 1
    if library_name == "nnport":
        return partial(port.evaluation.threshold_curve, truth, scores)
    from sklearn import metrics

    return lambda: (metrics.precision_recall_curve(truth, scores), metrics.roc_auc_score(truth, scores))


CASES += [
    Case(
        "threshold_curve",
        f"{rows:,} rows",
        partial(curves, "nnport", rows),
        {"scikit-learn": partial(curves, "sklearn", rows)},
    )
    for rows in (100_000, 1_000_000)
]
