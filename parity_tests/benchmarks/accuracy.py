"""`python -m parity_tests.benchmarks.accuracy [WORD ...]`: held-out loss beside the peers, with no tuning.

Each figure is a mean over the same 75/25 splits, on one thread. With words, it takes the tables whose names have one.
It needs NNPORT_REAL_TABLES, catboost, and R with caret, MASS and survival for more tables.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets, ensemble, metrics
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier, XGBRegressor

import port
from parity_tests.benchmarks.sklearn_script import preparation
from port._base.parallel import process_pool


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
    yield "iris", datasets.load_iris(as_frame=True).frame, "target"
    yield "midwest", from_r("ggplot2", "midwest").drop(columns=["PID", "county", "category"]), "inmetro"
    for name in ("diabetes", "digits", "wine"):
        yield name, getattr(datasets, f"load_{name}")(as_frame=True).frame, "target"
    yield "Sacramento", from_r("caret", "Sacramento"), "price"
    yield "cells", from_r("caret", "segmentationData").drop(columns=["Cell", "Case"]), "Class"
    yield "diamonds", from_r("ggplot2", "diamonds"), "price"
    yield "German credit", from_r("caret", "GermanCredit"), "Class"  # Default is made from it
    pima = pd.concat([from_r("MASS", "Pima.tr"), from_r("MASS", "Pima.te")], ignore_index=True)
    yield "Pima (kept aside)", pima, "type"
    yield "Boston (kept aside)", from_r("MASS", "Boston"), "medv"
    yield "glass (kept aside)", from_r("MASS", "fgl"), "type"
    yield "car prices (kept aside)", from_r("caret", "cars"), "Price"
    yield "free light chain (kept aside)", from_r("survival", "flchain").drop(columns=["chapter", "futime"]), "death"


# Each contender prepares the inputs as it needs them. It returns them, and a function that fits it to some rows.


def ours(kind, inputs, y, classes, train, seed):
    known = inputs.assign(target=y).iloc[train]
    return inputs, partial(port.fit, known, "target", kind=kind, seed=seed)


def catboost(inputs, y, classes, train, seed):
    from catboost import CatBoostClassifier, CatBoostRegressor

    text = list(inputs.select_dtypes(exclude=["number", "bool"]))
    x = inputs.astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, "missing"))
    model = (CatBoostClassifier if classes else CatBoostRegressor)(
        cat_features=text, random_seed=seed, thread_count=1, verbose=False, allow_writing_files=False
    )
    return x, partial(model.fit, x.iloc[train], y[train])


def library(classifier, regressor, inputs, y, classes, train, seed):
    prepare = preparation().set_params(pipeline__standardscaler="passthrough").fit(inputs.iloc[train])
    x = pd.DataFrame(prepare.transform(inputs))
    return x, partial((classifier if classes else regressor)(random_state=seed).fit, x.iloc[train], y[train])


CONTENDERS = {
    "network": partial(ours, "network"),
    "forest": partial(ours, "forest"),
    "boosted": partial(ours, "boosted"),
    "CatBoost": catboost,
    "scikit-learn": partial(library, ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    "xgboost": partial(library, XGBClassifier, XGBRegressor),
}


def loss_and_seconds(contender, table, target, seed):
    """The log loss or RMSE on one split, and the processor time of the fit."""
    warnings.simplefilter("ignore")
    classes = table[target].nunique() <= 10
    y = pd.factorize(table[target], sort=True)[0] if classes else table[target].to_numpy(float)
    train, test = train_test_split(np.arange(len(y)), random_state=seed, stratify=y if classes else None)
    x, fit = contender(table.drop(columns=target), y, classes, train, seed)
    start = time.process_time()
    model = fit()
    seconds = time.process_time() - start
    if classes:
        return metrics.log_loss(y[test], model.predict_proba(x.iloc[test])), seconds
    return metrics.root_mean_squared_error(y[test], model.predict(x.iloc[test])), seconds


def splits_for(rows):
    """The fewer the rows, the more one split's luck matters."""
    if rows < 500:
        return 10
    return 5 if rows <= 10_000 else 2


def main(words):
    print("| table | network | CatBoost | network / CatBoost | times as fast ", end="")
    print("| forest / scikit-learn's | boosted / xgboost's |\n" + "|---" * 7 + "|")
    ratios = []
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with process_pool(2) as pool:
        for name, table, target in tables():
            if words and not any(word in name for word in words):
                continue
            seeds, loss, seconds = range(splits_for(len(table))), {}, {}
            for who, contender in CONTENDERS.items():
                splits = pool.map(partial(loss_and_seconds, contender, table, target), seeds)
                loss[who], seconds[who] = np.mean(list(splits), axis=0)
            pairs = ("network", "CatBoost"), ("forest", "scikit-learn"), ("boosted", "xgboost")
            ratios.append([loss[kind] / loss[peer] for kind, peer in pairs])
            cells = [f"{loss[who]:,.0f}" if loss[who] > 999 else f"{loss[who]:.3g}" for who in pairs[0]]
            cells += [f"{ratio:.3f}" for ratio in ratios[-1]]
            cells.insert(3, f"{seconds['CatBoost'] / seconds['network']:.1f}")
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print("| mean | | | {:.3f} | | {:.3f} | {:.3f} |".format(*np.mean(ratios, axis=0)))


if __name__ == "__main__":
    main(sys.argv[1:])
