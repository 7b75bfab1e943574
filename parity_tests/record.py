"""Make every recording of R again: `python -m parity_tests.record ORIGINAL.R`. Needs live R."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from parity_tests.support import ROOT
from parity_tests.support.stored_r import FOLDER
from port.parity import assert_parity
from port.parity.course import recording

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


def record(name, r_file, checks):
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for options in checks:
            assert_parity(r_file=r_file, record=Path(folder, name), jobs=2, **options)
            runs += recording.read(Path(folder, name))
    if r_file:
        runs = [replace(run, provenance=replace(run.provenance, code="the course's original code")) for run in runs]
    recording.write(ROOT / "r_reference" / "recorded" / name, runs)


def record_test_answers():
    for stale in FOLDER.glob("*.nnport"):
        stale.unlink()
    return pytest.main([str(ROOT / "parity_tests"), "-q", "--record-r", "-k", "recorded"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    record("original.nnport", sys.argv[1], ORIGINAL_RUNS)
    record("corrected.nnport", None, CORRECTED_RUNS)
    sys.exit(record_test_answers())
