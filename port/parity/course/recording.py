"""Recorded R: runs stored once, in the project's file format, to be checked against with no R."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from port import storage
from port.files import StrPath, bundled
from port.parity.course.distance import widest
from port.parity.course.inputs import Inputs
from port.parity.course.live import LiveR
from port.parity.course.terms import (
    CACHE,
    GRADS,
    PARAMS,
    Drift,
    Provenance,
    Run,
    Settings,
    Start,
    Step,
    entries,
    numbers,
)
from port.r.random import Random

KIND = "parity recording"
BUNDLED = ("original.nnport", "corrected.nnport")
_PROBE_EXAMPLES = 4


@dataclass(frozen=True)
class Recorded:
    """One run of R, as an oracle."""

    settings: Settings
    provenance: Provenance
    data: dict[str, Any]  # the inputs' fingerprint
    beginning: Start
    run: Run
    probes: Iterable[Step]
    sensitivity: Drift
    arithmetic: dict[str, np.ndarray] | None  # for --exact

    source = "recorded"

    def start(self) -> Start:
        return self.beginning

    def train(self) -> Run:
        return self.run

    def loops(self, iters: int) -> None:
        return None

    def steps(self) -> Iterator[Step]:
        return iter(self.probes)

    def sigmoid(self, step: Step, layer: str) -> np.ndarray:
        return step.cache[layer.replace("z", "a")]

    def final_output(self) -> None:
        return None

    def sensitivities(self) -> Iterator[Drift]:
        return iter([self.sensitivity])


def capture(r: LiveR, inputs: Inputs, settings: Settings, arithmetic: dict[str, np.ndarray] | None) -> Recorded:
    """Single steps are taken on a few made-up examples, since a step's outputs would give real ones away."""
    rng = Random(1)
    x = rng.rnorm(len(inputs.x) * _PROBE_EXAMPLES).reshape(-1, _PROBE_EXAMPLES) * np.abs(inputs.x).mean()
    y = np.tile([1.0, 0, 0, 0], (len(inputs.y), 1))
    iterations = sorted(set(np.geomspace(1, settings.iters, 12).round().astype(int).tolist()))
    sensitivity = None
    for own in r.sensitivities():
        sensitivity = widest(sensitivity, own)
    assert sensitivity is not None
    probes = list(r.probe_steps(iterations, x, y))
    return Recorded(settings, r.provenance, inputs.fingerprint(), r.start(), r.train(), probes, sensitivity, arithmetic)


def write(path: StrPath, runs: Sequence[Recorded]) -> None:
    storage.write(path, KIND, {"runs": [_content(run) for run in runs]})


def read(path: StrPath) -> list[Recorded]:
    return storage.read(path, {KIND: lambda content: [_recorded(run) for run in content["runs"]]})


def read_bundled() -> list[Recorded]:
    return [run for name in BUNDLED for run in read(bundled("r_reference", "recorded", name))]


def _content(recorded: Recorded) -> storage.Content:
    envelope = recorded.sensitivity.costs
    rises = np.flatnonzero(np.append(True, envelope[1:] != envelope[:-1]))
    return {
        "settings": asdict(recorded.settings),
        "r": asdict(recorded.provenance),
        "data": recorded.data,
        "start": recorded.beginning._asdict(),
        "run": recorded.run._asdict(),
        "steps": [step._asdict() for step in recorded.probes],
        # The largest drift so far rises at few iterations, so only those are kept.
        "sensitivity": recorded.sensitivity._asdict() | {"costs": envelope[rises], "rises": rises},
        "arithmetic": recorded.arithmetic,
    }


def _recorded(content: storage.Content) -> Recorded:
    stored, sensitivity, data = content["run"], content["sensitivity"], content["data"]
    run = Run(
        numbers("run", stored["costs"]), entries("run", stored["params"], PARAMS), numbers("run", stored["predictions"])
    )
    envelope = np.repeat(
        sensitivity["costs"], np.diff(np.clip(sensitivity["rises"], 0, len(run.costs)), append=len(run.costs))
    )
    if not content["steps"] or len(data["sums"]) != 3 or not {"shape", "table_sha256", "matrix_sha256"} <= data.keys():
        raise ValueError("a run is incomplete")
    return Recorded(
        Settings(**content["settings"]),
        Provenance(**content["r"]),
        data,
        Start(dict(content["start"]["layer_size"]), entries("start", content["start"]["params"], PARAMS)),
        run,
        [_step(step) for step in content["steps"]],
        Drift(envelope, float(sensitivity["weights"]), float(sensitivity["predictions"])),
        content["arithmetic"],
    )


def _step(content: storage.Content) -> Step:
    lists = {"params": PARAMS, "cache": CACHE, "grads": GRADS, "updated": PARAMS}
    arrays: dict[str, Any] = {name: numbers(name, content[name]) for name in ("x", "y", "cost")}
    arrays |= {name: entries(name, content[name], keys) for name, keys in lists.items()}
    return Step(int(content["iteration"]), **arrays)
