"""Whole scripts: a right translation passes on live R, and against its recording a slip is found at its line."""

import shutil
from pathlib import Path
from textwrap import dedent

import pytest

from parity_tests.parity.scripts.analyses import ANALYSES
from parity_tests.parity.scripts.simulations import SIMULATIONS
from parity_tests.support import edited
from port.parity import verify

pytestmark = pytest.mark.live_r
EXAMPLES = ANALYSES | {f"simulating {name}": example for name, example in SIMULATIONS.items()}


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_translation_passes_and_its_slip_is_found(tables, tmp_path, monkeypatch, name):
    monkeypatch.chdir(shutil.copytree(tables, tmp_path / "project"))
    example = EXAMPLES[name]
    right = "import numpy as np\nimport pandas as pd" + dedent(example.python)
    wrong = edited(right, example.slip)
    for path, code in (("a.R", dedent(example.r).lstrip()), ("right.py", right), ("wrong.py", wrong)):
        Path(path).write_text(code)

    report = verify("a.R", "right.py", record="a.nnport")
    assert report.passed and report.as_script, str(report)

    report = verify("a.R", "wrong.py", against="a.nnport")
    assert report.verdict == "failed", str(report)
    changed = [mine != theirs for mine, theirs in zip(right.split("\n"), wrong.split("\n"), strict=True)]
    cause = report.divergences[0]
    assert (cause.function, cause.variable, cause.py_line) == (None, example.blamed, changed.index(True) + 1), str(
        report
    )
    assert example.hint in (cause.hint or "") and example.r_line in cause.expected.line.text, str(report)
