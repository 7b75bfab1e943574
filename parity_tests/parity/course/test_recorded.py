"""A recorded check gives the verdicts of the live one."""

import pytest

from parity_tests.support import REFERENCE, ROOT, edited, write
from parity_tests.support.course_files import PLAIN
from port.parity import check
from port.parity.course import recording

CHAOTIC = {"iters": 300, "hidden_neurons": 25, "learning_rate": 30}
VERSION_1 = ROOT / "parity_tests" / "fixtures" / "version_1" / "recording.nnport"
VERSION_2 = ROOT / "parity_tests" / "fixtures" / "version_2" / "recording.nnport"
LATE_IN_PYTHON = [
    ("for _ in", "for i in"),
    ("params, learning_rate)\n        cost", "params, learning_rate / (1 + (i > LATE)))\n        cost"),
]
# Wrong in one call only, which no sampled step is.
ONCE_IN_PYTHON = """
calls, right_update = [], update_params
def update_params(grads, params, learning_rate):
    calls.append(1)
    return right_update(grads, params, learning_rate * (1 + 1e-3 * (len(calls) == 277)))
"""


def verdicts(report):
    return [(checked.passed, checked.functions) for checked in report.files]


def live_and_recorded(tmp_path, py_file=None, **options):
    live = check(py_file=py_file, record=tmp_path / "runs", **options)
    return live, check(py_file=py_file, against=tmp_path / "runs")


@pytest.mark.live_r
def test_a_late_fault_in_r_fails_against_its_recording(tmp_path):
    change = (
        "params, learning_rate)\n    initial_params",
        "params, learning_rate / (1 + (i > 250)))\n    initial_params",
    )
    r_file = write(tmp_path / "mine.R", edited(REFERENCE.read_text(), change))
    live, recorded = (report.runs[0] for report in live_and_recorded(tmp_path, r_file=r_file, **CHAOTIC))
    assert (live.passed, recorded.passed, recorded.source) == (False, False, "recorded")
    assert live.first_divergence == recorded.first_divergence and recorded.first_divergence.iteration == 252


def test_a_late_fault_in_python_fails_against_the_bundled_chaotic_run(no_r, tmp_path):
    late = write(tmp_path / "late.py", edited(PLAIN, *LATE_IN_PYTHON) + "LATE = 1100")
    [run] = check(py_file=late, iters=1500, hidden_neurons=25, learning_rate=3).runs
    assert (run.passed, run.first_divergence.function, run.first_divergence.iteration) == (False, "train_nn", 1103)


@pytest.mark.live_r
def test_a_run_that_saturates_passes_against_its_recording(tmp_path):
    assert all(live_and_recorded(tmp_path, iters=250, learning_rate=100, seed=1))


@pytest.mark.live_r
@pytest.mark.parametrize("variant", [False, True], ids=["the course's network", "another network"])
def test_chaos_hides_no_fault_between_the_sampled_steps(tmp_path, variant):
    r_text, text = REFERENCE.read_text(), PLAIN
    if variant:
        r_text, text = edited(r_text, ("1 - a1^2", "1 - a1^3")), edited(text, ("1 - a1**2", "1 - a1**3"))
    files = [write(tmp_path / "right.py", text), write(tmp_path / "once.py", text + ONCE_IN_PYTHON)]
    live, recorded = live_and_recorded(tmp_path, files, r_file=write(tmp_path / "mine.R", r_text), **CHAOTIC)
    assert verdicts(live) == verdicts(recorded) and [checked.passed for checked in live.files] == [True, False]
    assert recorded.files[0].runs[0].sensitive


@pytest.mark.live_r
def test_r_that_cannot_train_is_not_recorded(tmp_path):
    r_file = write(tmp_path / "mine.R", edited(REFERENCE.read_text(), ("get_cost <-", "cost_of <-")))
    with pytest.raises(ValueError, match="Cannot record mine.R: its train_nn stops"):
        check(iters=2, r_file=r_file, record=tmp_path / "runs")
    assert not (tmp_path / "runs").exists()


def test_a_version_2_recording_works_and_says_which_inputs_it_lacks(no_r, tmp_path):
    report = check(against=VERSION_2, py_file=write(tmp_path / "right.py", PLAIN))
    assert report.passed and "lacks the small inputs with fractional labels" in str(report)
    assert check(iters=1000).runs[0].limits is None


def test_a_version_2_recording_keeps_where_its_r_went_wrong(no_r):
    """It was made with `1 - a1^3` in our R. The values are those that version 2 reported."""
    path = VERSION_2.with_name("recording_of_a_fault.nnport")
    first = check(against=path).runs[0].first_divergence
    assert (first.function, first.quantity, first.iteration, first.cell) == ("backward_prop", "dw1", 1, (1, 1))
    assert (first.r_value, first.python_value) == (-0.000854615969690722, -0.0007339963004210018)
    [recorded] = recording.read(path)
    assert recorded.walk().departures == recorded.reference.departures


def test_a_version_1_recording_works_and_says_what_it_cannot_check(no_r, tmp_path):
    right = write(tmp_path / "right.py", PLAIN)
    report = check(against=VERSION_1, py_file=right)
    assert report.passed and "format version 1" in str(report) and "hard-coded" in report.to_dict()["runs"][0]["limits"]
    wrong = write(tmp_path / "wrong.py", edited(PLAIN, ("dw2 = 1 / m * ", "dw2 = ")))
    [divergence] = check(against=VERSION_1, py_file=wrong).runs[0].divergences
    assert (divergence.function, divergence.variable, divergence.r_line) == ("backward_prop", "dw2", None)
