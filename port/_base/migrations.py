"""From the content of an older file to today's. Nothing else in nnport knows what an older version held."""

import re
import struct
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

Content = dict[str, Any]

_STEP_RESULTS = {"forward_prop": "cache", "get_cost": "cost", "backward_prop": "grads", "update_params": "updated"}
_VERSION_1_LIMITS = (
    "This recording has format version 1, which lacks the small inputs, R's variables and most of R's steps. So it "
    "cannot check sigmoid_activation, find a hard-coded size or rate, try predict_nn on unseen examples, name R's "
    "lines, or find a late fault in R on chaotic settings. Record it again for the full check."
)
_OLDER_INPUTS_LIMITS = (
    "This recording lacks the small inputs with fractional labels, a cost near zero, and tiny or large weights. So it "
    "may miss a guard, such as an epsilon or a clip, or an early stop. Record it again for the full check."
)
# Version 2 does not say why R failed. These are the usual failures that have nothing to do with the arguments.
_NO_REJECTION = re.compile(r"no package called|could not find function|not found|cannot open")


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
        "asked": _as_arrays(asked),
        "departures": None,
        "limits": _VERSION_1_LIMITS,
        "made_up": {"x": steps[0]["x"], "y": steps[0]["y"]},
        "steps": [
            {
                "language": "R",
                "iteration": step["iteration"],
                "params": step["params"],
                "answers": _as_arrays(
                    {function: step[result] for function, result in _STEP_RESULTS.items()}
                    | {"get_cost": {"cost": step["cost"]}}
                ),
            }
            for step in steps
        ],
        "probes": [],
        "many_draws": {},
        "arithmetic": run["arithmetic"],
        "walk": None,
        "sensitivity": run["sensitivity"] | {"rises": run["sensitivity"]["rises"].tolist()},
    }


def _as_arrays(answers: Content) -> Content:
    return {name: {key: np.asarray(part, float) for key, part in answer.items()} for name, answer in answers.items()}


def _course_recording_from_2(content: Content) -> Content:
    """R's answers stood beside the other parts of a run, and there were fewer small inputs."""
    for run in content["runs"]:
        reference = {"limits": _OLDER_INPUTS_LIMITS} | run["structure"]
        parts = {"data": "data", "walk": "whole_walk", "sensitivity": "sensitivity"}
        run["structure"] = {new: reference.pop(old) for old, new in parts.items()} | {"reference": reference}
        for holder in (reference, run["structure"]["whole_walk"]):
            if holder and holder["departures"]:
                holder["departures"] = list(map(_departure_from_2, holder["departures"]))
    return content


def _departure_from_2(old: Content) -> Content:
    """It had R's value and Python's, which were text where the shapes differed or a side failed."""

    def side(language: str, value: float | str) -> Content:
        number = None if isinstance(value, str) else value
        return {"language": language, "line": None, "value": str(value), "number": number}

    path = str(old["cell"]) if old["cell"] else ""
    place = f" at {path}" if path else ""
    when = f" in iteration {old['iteration']:,}" if old["iteration"] > 1 else ""
    return {key: old[key] for key in ("function", "quantity", "cell", "iteration")} | {
        "variable": old["quantity"],
        "problem": old["remark"] if old["failed"] else f"{old['quantity']} differs{place}{when}.",
        "yours": side("Python", old["python_value"]),
        "expected": side("R", old["r_value"]),
        "call": old["input"],
        "path": path,
        "reason": "error" if old["failed"] else "shape" if isinstance(old["r_value"], str) else "value",
    }


def _script_recording_from_2(content: Content) -> Content:
    """It kept values with each call, and did not note who made a call: so a function's users count as that."""
    values: list[np.ndarray] = []

    def added(value: np.ndarray | None) -> int | None:
        if value is not None:
            values.append(value)
        return None if value is None else len(values) - 1

    def function(old: Content) -> Content:
        positions = [added(value) for value in old.pop("values")]
        users = (other["name"] for other in content["functions"] if other is not old and old["name"] in other["uses"])
        caller = next(users, None)
        calls, is_result = [call(each, positions, caller) for each in old["calls"]], caller is None
        unseen = "the script calls an earlier definition of it too" if old["earlier_calls"] and is_result else None
        return old | {"calls": calls, "unseen": unseen, "is_named_outside": is_result, "final_variables": None}

    def call(old: Content, positions: list[int | None], caller: str | None) -> Content:
        answer = _answer_from_2(old["answer"])
        state = answer["random_state"]
        return answer | {
            **{kind: [[name, positions[at]] for name, at in old[kind]] for kind in ("named", "dots")},
            "number": old["number"],
            "caller": caller,
            "files": {},
            "problem": old["problem"],
            "variables": added(old["variables"]),
            "result": added(answer["result"]),
            "random_state": None if state is None else added(_as_r_integers(state)),
            "random_end": None,
        }

    functions = list(map(function, content["functions"]))
    ends = np.cumsum([len(zlib.decompress(value.tobytes())) for value in values], dtype=np.int64)
    unknown: Content = {"read": {}, "listed": [], "written": [], "unwatchable": {}, "encoding": None, "runnable": None}
    return content | unknown | {"functions": functions, "values": values, "ends": ends}


def _as_r_integers(numbers: np.ndarray) -> np.ndarray:
    """An integer vector as R serializes it, and then as `codec` stores bytes."""
    header = b"X\n" + struct.pack(">5i", 2, 0x20300, 0x20300, 13, len(numbers))
    return np.frombuffer(zlib.compress(header + numbers.astype(">i4").tobytes()), np.uint8)


def _answer_from_2(old: Content) -> Content:
    is_rejection = old["error"] is not None and not _NO_REJECTION.search(old["error"])
    return {key: old.pop(key) for key in ("result", "error", "random_state")} | {"is_rejection": is_rejection}


def _test_answers_from_2(content: Content) -> Content:
    for entries in content["tests"].values():
        for entry in entries.values():
            entry["answer"] = _answer_from_2(entry)
    return content


# By a file's kind, and the version from which each converts to the next.
_STEPS: dict[tuple[str, int], Callable[[Content], Content]] = {
    ("table model", 1): _table_model_from_1,
    ("parity recording", 1): _course_recording_from_1,
    ("parity recording", 2): _course_recording_from_2,
    ("recording of an R script", 2): _script_recording_from_2,
    ("recording of R's answers to tests", 2): _test_answers_from_2,
}
