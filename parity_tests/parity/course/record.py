"""Make the bundled recordings again: `python -m parity_tests.parity.course.record ORIGINAL.R`. Needs live R."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from parity_tests.support import ROOT
from port.parity import assert_parity
from port.parity.course import recording

FOLDER = ROOT / "r_reference" / "recorded"
ORIGINAL_RUNS = [
    {"seed": [42, 1, 2, 3, 123]},
    {"iters": 1000},
    {"iters": 500, "hidden_neurons": 1, "learning_rate": 0.1},
    {"iters": 1500, "hidden_neurons": 25, "learning_rate": 3},
]
CORRECTED_RUNS = [
    {"corrected_derivative": True},
    {"corrected_bias": True},
    {"corrected_derivative": True, "corrected_bias": True},
]


def recorded_runs(**options):
    with tempfile.TemporaryDirectory() as folder:
        assert_parity(record=Path(folder, "runs"), jobs=2, **options)
        return recording.read(Path(folder, "runs"))


def without_the_courses_lines(run):
    """The course's code has no licence, so its answers are kept, but the traced source lines are those of our own R."""
    [ours] = recorded_runs(seed=run.reference.settings.seed, iters=1)
    probes = [
        [replace(probe, trace=our_probe.trace) for probe, our_probe in zip(*pair, strict=True)]
        for pair in zip(run.reference.probes, ours.reference.probes, strict=True)
    ]
    provenance = replace(run.reference.provenance, code="the course's original code")
    # The corrected runs are bundled too, so a corrected translation can be told which flags to pass.
    return replace(run, reference=replace(run.reference, probes=probes, provenance=provenance, takes_corrections=True))


def main(original):
    runs = [run for options in ORIGINAL_RUNS for run in recorded_runs(r_file=original, **options)]
    recording.write(FOLDER / "original.nnport", list(map(without_the_courses_lines, runs)))
    recording.write(
        FOLDER / "corrected.nnport", [run for options in CORRECTED_RUNS for run in recorded_runs(**options)]
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
