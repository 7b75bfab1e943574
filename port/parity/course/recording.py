"""Recorded R: runs stored once, in the project's file format, to be checked against with no R."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from port._base import storage
from port._base.files import StrPath, bundled
from port.parity.comparing.tracing import Trace
from port.parity.course.calls import Answer, Call, Failure, Mismatch, Run
from port.parity.course.drift import Drift
from port.parity.course.inputs import Fingerprint
from port.parity.course.reference import Provenance, Reference, RRun
from port.parity.course.settings import Settings
from port.parity.course.small_inputs import Probe
from port.parity.course.steps import Step, Walk
from port.parity.recordings import load_trace, store_trace
from port.parity.running.sources import Line

KIND = "parity recording"
BUNDLED = ("original.nnport", "corrected.nnport")


@dataclass(frozen=True)
class Recorded:
    """One run of R, with the answers that live R gives only on request."""

    data: Fingerprint
    reference: Reference
    whole_walk: Walk | None
    sensitivity: Drift

    source = "recorded"

    def walk(self) -> Walk | None:
        return self.whole_walk

    def sensitivities(self) -> Iterator[Drift]:
        yield self.sensitivity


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
    return Recorded(data, r.reference, walk, sensitivity)


def write(path: StrPath, runs: Sequence[Recorded]) -> None:
    storage.write(path, KIND, {"runs": [_packed(_stored_run(run)) for run in runs]})


def read(path: StrPath) -> list[Recorded]:
    def build(content: storage.Content) -> list[Recorded]:
        return [_loaded_run(_unpacked(run)) for run in content["runs"]]

    return storage.read(path, {KIND: build})


@cache
def read_bundled() -> tuple[Recorded, ...]:
    return tuple(run for name in BUNDLED for run in read(bundled("r_reference", "recorded", name)))


def _stored_run(run: Recorded) -> storage.Content:
    reference, walk = run.reference, run.whole_walk
    envelope = run.sensitivity.costs
    rises = np.flatnonzero(np.append(True, envelope[1:] != envelope[:-1]))
    return vars(reference) | {
        "data": asdict(run.data),
        "settings": asdict(reference.settings),
        "provenance": asdict(reference.provenance),
        "asked": _stored_answers(reference.asked),
        "departures": list(map(asdict, reference.departures)),
        "steps": [step._asdict() | {"answers": _stored_answers(step.answers)} for step in reference.steps],
        "probes": [list(map(_stored_probe, probes)) for probes in reference.probes],
        "many_draws": _stored_answer(reference.many_draws),
        "walk": asdict(walk) if walk else None,
        # The largest drift so far rises at few iterations, so only those are kept.
        "sensitivity": run.sensitivity._asdict() | {"costs": envelope[rises], "rises": rises.tolist()},
    }


def _loaded_run(content: storage.Content) -> Recorded:
    data, walk, sensitivity = (content.pop(key) for key in ("data", "walk", "sensitivity"))
    parts: storage.Content = {
        "settings": Settings(**content["settings"]),
        "provenance": Provenance(**content["provenance"]),
        "asked": _loaded_answers(content["asked"]),
        "departures": _loaded_mismatches(content["departures"]),
        "steps": [Step(**step | {"answers": _loaded_answers(step["answers"])}) for step in content["steps"]],
        "probes": [list(map(_loaded_probe, probes)) for probes in content["probes"]],
        "many_draws": _loaded_answer(content["many_draws"]),
    }
    reference = Reference(**content | parts)
    run = Run.of(reference.asked["train_nn"], reference.asked["predict_nn"])
    if run is None:
        raise ValueError("a run is incomplete")
    count = len(run.costs)
    envelope = np.repeat(sensitivity["costs"], np.diff(np.clip(sensitivity["rises"], 0, count), append=count))
    return Recorded(
        Fingerprint(**data),
        reference,
        Walk(**walk | {"departures": _loaded_mismatches(walk["departures"])}) if walk else None,
        Drift(envelope, float(sensitivity["weights"]), float(sensitivity["predictions"])),
    )


def _stored_probe(probe: Probe) -> storage.Content:
    return vars(probe) | {
        "call": vars(probe.call),
        "answer": _stored_answer(probe.answer),
        "traced_answer": _stored_answer(probe.traced_answer),
        "trace": store_trace(_without_folders(probe.trace)) if probe.trace else None,
    }


def _loaded_probe(content: storage.Content) -> Probe:
    answers = _loaded_answer(content["answer"]), _loaded_answer(content["traced_answer"])
    trace = load_trace(content["trace"]) if content["trace"] else None
    return Probe(Call(**content["call"]), *answers, trace, content["several_outputs"])


def _without_folders(trace: Trace) -> Trace:
    """A recording is shared, and the folders of one machine mean nothing on another."""

    def shortened(line: Line | None) -> Line | None:
        return replace(line, file=Path(line.file).name) if line else None

    assignments = [replace(assignment, line=shortened(assignment.line)) for assignment in trace.assignments]
    return replace(trace, assignments=assignments, last_line=shortened(trace.last_line))


def _stored_answer(answer: Answer) -> storage.Content:
    return asdict(answer) if isinstance(answer, Failure) else answer


def _loaded_answer(content: storage.Content) -> Answer:
    if "problem" in content:
        return Failure(**content)
    return {key: np.asarray(values, np.float64) for key, values in content.items()}


def _stored_answers(answers: dict[str, Answer]) -> storage.Content:
    return {function: _stored_answer(answer) for function, answer in answers.items()}


def _loaded_answers(content: storage.Content) -> dict[str, Answer]:
    return {function: _loaded_answer(answer) for function, answer in content.items()}


def _loaded_mismatches(content: list[storage.Content]) -> list[Mismatch]:
    mismatches = (Mismatch(**stored) for stored in content)
    return [replace(mismatch, cell=tuple(mismatch.cell)) if mismatch.cell else mismatch for mismatch in mismatches]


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
