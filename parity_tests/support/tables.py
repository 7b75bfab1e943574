"""Made-up tables whose right answers are known."""

import numpy as np
import pandas as pd

KINDS = ("network", "linear", "tree", "forest", "boosted")


def customers(rows=300, seed=0):
    """`spend` is a noisy sum of the inputs; `buys` is whether it is high; `band` is its third."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "income": rng.uniform(900, 9000, rows).round(2),
            "region": rng.choice(["north", "south", "east"], rows),
            "since": (pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500, size=rows), "D")).strftime(
                "%Y-%m-%d"
            ),
        }
    )
    spend = table.age + table.income / 100 + 30 * (table.region == "south") + rng.normal(0, 5, rows)
    table.loc[rng.random(rows) < 0.05, "income"] = np.nan
    band = pd.cut(spend, [-999, 90, 125, 999], labels=["low", "mid", "high"]).astype(str)
    return table.assign(spend=spend.round(1), buys=np.where(spend > 120, "yes", "no"), band=band)


def for_target(target, rows=300, seed=0):
    return customers(rows, seed).drop(columns=sorted({"spend", "buys", "band"} - {target}))
