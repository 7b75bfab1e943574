"""Recorded R: runs stored once, in the project's file format, to be checked against with no R."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from port._base import storage
from port._base.codec import from_content, to_content
from port._base.files import StrPath, bundled
from port.parity.course.agreement import Drift
from port.parity.course.calls import Failure, Run
from port.parity.course.inputs import Fingerprint
from port.parity.course.reference import Reference, RRun
from port.parity.course.signatures import Matrices
from port.parity.course.small_inputs import Probe
from port.parity.course.steps import Walk
from port.parity.running.sources import Line

KIND = "parity recording"
BUNDLED = ("original.nnport", "corrected.nnport")


class _Envelope(NamedTuple):
    """A `Drift` whose costs are the largest so far. That rises at few iterations, so only those are kept."""

    costs: np.ndarray
    weights: float
    predictions: float
    rises: list[int]


@dataclass(frozen=True)
class Recorded:
    """One run of R, with the answers that live R gives only on request."""

    data: Fingerprint
    reference: Reference
    whole_walk: Walk | None
    sensitivity: _Envelope

    source = "recorded"

    def walk(self) -> Walk | None:
        return self.whole_walk

    def sensitivities(self) -> Iterator[Drift]:
        costs, weights, predictions, rises = self.sensitivity
        count = len(cast(Matrices, self.reference.asked["train_nn"])["cost_hist"])
        yield Drift(np.repeat(costs, np.diff(np.clip(rises, 0, count), append=count)), weights, predictions)

    def check_stored(self) -> None:
        if Run.of(self.reference.asked["train_nn"], self.reference.asked["predict_nn"]) is None:
            raise ValueError("a run is incomplete")


def capture(r: RRun, data: Fingerprint) -> Recorded:
    """Ask live R all that a check could ask."""
    asked = r.reference.asked
    for function in ("train_nn", "predict_nn"):
        answer = asked[function]
        if isinstance(answer, Failure):
            raise ValueError(f"Cannot record {r.reference.provenance.code}: its {function} {answer.problem}.")
    *_, sensitivity = r.sensitivities()
    walk = r.walk()
    assert walk is not None
    # R's path serves only to excuse a drift, which a run that is not sensitive never does.
    if not sensitivity.could_excuse_a_drift():
        walk = replace(walk, path=None)
    rises = np.flatnonzero(np.append(True, sensitivity.costs[1:] != sensitivity.costs[:-1]))
    envelope = _Envelope(sensitivity.costs[rises], sensitivity.weights, sensitivity.predictions, rises.tolist())
    probes = [list(map(_without_folders, probes)) for probes in r.reference.probes]
    return Recorded(data, replace(r.reference, probes=probes), walk, envelope)


def write(path: StrPath, runs: Sequence[Recorded]) -> None:
    storage.write(path, KIND, {"runs": [_packed(to_content(run)) for run in runs]})


def read(path: StrPath) -> list[Recorded]:
    def build(content: storage.Content) -> list[Recorded]:
        return [from_content(_unpacked(run), Recorded) for run in content["runs"]]

    return storage.read(path, {KIND: build})


@cache
def read_bundled() -> tuple[Recorded, ...]:
    return tuple(run for name in BUNDLED for run in read(bundled("r_reference", "recorded", name)))


def _without_folders(probe: Probe) -> Probe:
    """A recording is shared, and the folders of one machine mean nothing on another."""

    def shortened(line: Line | None) -> Line | None:
        return replace(line, file=Path(line.file).name) if line else None

    if (trace := probe.trace) is None:
        return probe
    assignments = [replace(assignment, line=shortened(assignment.line)) for assignment in trace.assignments]
    return replace(probe, trace=replace(trace, assignments=assignments, last_line=shortened(trace.last_line)))


def _packed(content: storage.Content) -> storage.Content:
    """A run has thousands of small arrays, many of them equal. Each distinct one is kept once, in one long array."""
    starts: dict[bytes, int] = {}
    numbers = bytearray()

    def pack(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: pack(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(pack, value))
        if not isinstance(value, np.ndarray):
            return value
        cells = value.astype(np.float64).tobytes()
        if cells not in starts:
            starts[cells] = len(numbers) // 8
            numbers.extend(cells)
        return {"$numbers": [starts[cells], *value.shape]}

    return {"structure": pack(content), "numbers": np.frombuffer(numbers)}


def _unpacked(content: storage.Content) -> Any:
    def unpack(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(unpack, value))
        if not isinstance(value, dict):
            return value
        if "$numbers" not in value:
            return {key: unpack(item) for key, item in value.items()}
        start, *shape = value["$numbers"]
        return content["numbers"][start : start + math.prod(shape)].reshape(shape)

    return unpack(content["structure"])
