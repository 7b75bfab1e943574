"""From the content of an older file to today's. Nothing else in nnport knows what an older version held."""

from collections.abc import Callable
from typing import Any

import numpy as np

Content = dict[str, Any]

_STEP_RESULTS = {"forward_prop": "cache", "get_cost": "cost", "backward_prop": "grads", "update_params": "updated"}


def migrated(kind: str, version: int, content: Content) -> Content:
    for step in range(version, max(older for _, older in _STEPS) + 1):
        content = _STEPS.get((kind, step), dict)(content)
    return content


def _table_model_from_1(content: Content) -> Content:
    """It had no tags, and kept the training table's header with its scores."""
    training, blueprint, predictor = (dict(content[key]) for key in ("training", "blueprint", "predictor"))
    training["fingerprints"] = training.pop("sketch")
    scaled = blueprint.pop("scaled")
    blueprint["features"] = [_feature_from_1(feature, scaled) for feature in blueprint["features"]]
    blueprint |= {"table_columns": training.pop("columns"), "na": training.pop("na")}
    if content["kind"] == "tree":
        predictor["splits"] |= {"threshold": predictor["trees"]["threshold"]}
    if predictor.get("ramps"):
        predictor["ramps"] |= {"heights": np.ones_like(predictor["ramps"]["starts"])}
    return {key: content[key] for key in ("kind", "settings", "threshold")} | {
        "target": {"tag": "target", "content": content["target"]},
        "encoder": {"tag": "blueprint", "content": blueprint},
        "predictor": {"tag": content["kind"], "content": predictor},
        "training": training,
    }


def _feature_from_1(old: Content, scaled: bool) -> Content:
    content = old | {"scaled": scaled}
    if content.pop("class") == "Category":
        renamed = {"keys": "levels", "own": "common", "labels": "dummies"}
        return {"tag": "category", "content": {renamed.get(key, key): value for key, value in content.items()}}
    if not scaled:  # its trees were grown on the values as they are
        content |= {"centre": 0.0, "scale": 1.0}
    if content.pop("is_date"):
        return {"tag": "date", "content": content}
    del content["day_first"]
    return {"tag": "number", "content": content}


def _course_recording_from_1(content: Content) -> Content:
    return {"runs": [{"structure": _run_from_1(run)} for run in content["runs"]]}


def _run_from_1(run: Content) -> Content:
    """It had the asked run, its sensitivity and the steps on made-up examples."""
    trained, steps = run["run"], run["steps"]
    asked = {
        "get_layer_size": run["start"]["layer_size"],
        "random_params": run["start"]["params"],
        "train_nn": {"cost_hist": trained["costs"], **trained["params"]},
        "predict_nn": {"pred": trained["predictions"]},
    }
    return {
        "data": run["data"],
        "settings": run["settings"],
        "provenance": run["r"],
        "defined": [*asked, "sigmoid_activation", *_STEP_RESULTS],
        "takes_corrections": False,
        "sets_seed": False,
        "asked": asked,
        "departures": [],
        "made_up": {"x": steps[0]["x"], "y": steps[0]["y"]},
        "steps": [
            {
                "language": "R",
                "iteration": step["iteration"],
                "params": step["params"],
                "answers": {function: step[result] for function, result in _STEP_RESULTS.items()}
                | {"get_cost": {"cost": step["cost"]}},
            }
            for step in steps
        ],
        "probes": [],
        "many_draws": {},
        "arithmetic": run["arithmetic"],
        "walk": None,
        "sensitivity": run["sensitivity"],
    }


# By a file's kind, and the version from which each converts to the next.
_STEPS: dict[tuple[str, int], Callable[[Content], Content]] = {
    ("table model", 1): _table_model_from_1,
    ("parity recording", 1): _course_recording_from_1,
}
