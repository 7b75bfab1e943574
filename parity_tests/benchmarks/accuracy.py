"""`python -m parity_tests.benchmarks.accuracy`: held-out cost with no tuning, beside the libraries' own defaults.

Each figure is a mean over the same 75/25 splits. It needs NNPORT_REAL_TABLES, and R with caret for more tables.
"""

import os
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets, ensemble, linear_model, metrics, neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import port
from parity_tests.benchmarks.sklearn_script import preparation
from port.workers import process_pool


def from_r(package, name):
    with tempfile.TemporaryDirectory() as folder:
        code = f"data({name}, package = '{package}'); write.csv({name}, commandArgs(TRUE), row.names = FALSE)"
        subprocess.run(["Rscript", "-e", code, Path(folder, "t.csv")], check=True)
        return pd.read_csv(Path(folder, "t.csv"))


def tables():
    """Name, table and target. The peers are spared the identifier columns, and get dates as numbers."""
    real = Path(os.environ["NNPORT_REAL_TABLES"])
    yield "Default", port.load_default(), "default"
    yield "Adult", pd.read_csv(real / "adult.data", header=None).add_prefix("x"), "x14"
    yield "house prices", port.r.read_csv(real / "house_prices.csv").drop(columns="Id"), "SalePrice"
    marketing = pd.read_csv(real / "marketing_campaign.csv", sep=";").drop(columns="ID")
    yield (
        "marketing",
        marketing.assign(Dt_Customer=pd.to_datetime(marketing.Dt_Customer).map(pd.Timestamp.toordinal)),
        "Response",
    )
    yield (
        "ad conversions",
        pd.read_csv(real / "KAG_conversion_data.csv").drop(columns=["ad_id", "fb_campaign_id"]),
        "Approved_Conversion",
    )
    yield "insurance", pd.read_csv(real / "insurance.csv"), "charges"
    yield "breast cancer", datasets.load_breast_cancer(as_frame=True).frame, "target"
    yield "iris (not tuned on)", datasets.load_iris(as_frame=True).frame, "target"
    yield "midwest (not tuned on)", from_r("ggplot2", "midwest").drop(columns=["PID", "county", "category"]), "inmetro"
    for name in ("diabetes", "digits", "wine"):
        yield f"{name} (not tuned on)", getattr(datasets, f"load_{name}")(as_frame=True).frame, "target"
    yield "Sacramento (not tuned on)", from_r("caret", "Sacramento"), "price"
    yield "cells (not tuned on)", from_r("caret", "segmentationData").drop(columns=["Cell", "Case"]), "Class"
    yield "diamonds (not tuned on)", from_r("ggplot2", "diamonds"), "price"


def costs(table, target, seed):
    warnings.simplefilter("ignore")
    classes = table[target].nunique() <= 10
    y = pd.factorize(table[target], sort=True)[0] if classes else table[target].to_numpy(float)
    train, test = train_test_split(np.arange(len(y)), random_state=seed, stratify=y if classes else None)
    inputs = table.drop(columns=target)
    prepare = preparation().fit(inputs.iloc[train])
    x = prepare.transform(inputs)

    def cost(model, rows):
        if classes:
            return metrics.log_loss(y[test], model.predict_proba(rows))
        return metrics.root_mean_squared_error(y[test], model.predict(rows))

    mlp = (neural_network.MLPClassifier if classes else neural_network.MLPRegressor)(
        early_stopping=True, random_state=seed
    )
    peers = {
        "linear": linear_model.LogisticRegression(max_iter=2000) if classes else linear_model.Ridge(),
        "mlp": mlp if classes else TransformedTargetRegressor(mlp, transformer=StandardScaler()),
        "library forest": (ensemble.RandomForestClassifier if classes else ensemble.RandomForestRegressor)(
            random_state=seed
        ),
        "library boosted": (XGBClassifier if classes else XGBRegressor)(),
    }
    unscaled = prepare.set_params(pipeline__standardscaler="passthrough").fit(inputs.iloc[train]).transform(inputs)
    found = {}
    for name, peer in peers.items():
        own = unscaled if name.startswith("library") else x
        found[name] = cost(peer.fit(own[train], y[train]), own[test])
    known = inputs.assign(target=y).iloc[train]
    return found | {
        kind: cost(port.fit(known, "target", kind=kind, seed=seed), inputs.iloc[test])
        for kind in ("network", "forest", "boosted")
    }


if __name__ == "__main__":
    print("| table | network | linear | MLP | network / the better | forest / library's | boosted / library's |")
    print("|---" * 7 + "|")
    ratios = []
    with process_pool(2) as pool:
        for name, table, target in tables():
            seeds = range(2 if len(table) > 10_000 else 10)
            mean = pd.DataFrame(pool.map(costs, [table] * len(seeds), [target] * len(seeds), seeds)).mean()
            ratios.append(
                [
                    mean.network / min(mean.linear, mean.mlp),
                    *(mean[k] / mean[f"library {k}"] for k in ("forest", "boosted")),
                ]
            )
            cells = [
                f"{value:,.0f}" if value > 999 else f"{value:.3g}" for value in (mean.network, mean.linear, mean.mlp)
            ]
            print(f"| {name} |", " | ".join([*cells, *(f"{ratio:.3f}" for ratio in ratios[-1])]), "|", flush=True)
    print("| mean | | | |", " | ".join(f"{ratio:.3f}" for ratio in np.mean(ratios, axis=0)), "|")
