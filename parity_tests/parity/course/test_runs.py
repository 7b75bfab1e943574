"""Whole runs against R. Each side is given only the seed."""

import inspect
from itertools import chain

import numpy as np
import pytest

from parity_tests.support import REFERENCE, edited
from port import course
from port.parity import assert_parity, check
from port.parity.course import recording
from port.parity.course.agreement import call_divergence
from port.parity.running.sources import read_r

CORRECTIONS = [
    {"corrected_derivative": True},
    {"corrected_bias": True},
    {"corrected_derivative": True, "corrected_bias": True},
]


def assert_within_targets(run, source):
    assert (run.source, run.passed, run.sensitive) == (source, True, False)
    np.testing.assert_allclose(run.python.costs, run.r.costs, rtol=1e-11)
    np.testing.assert_allclose(run.python.predictions, run.r.predictions, rtol=0, atol=1e-9)
    np.testing.assert_array_equal(run.python.predictions.round(), run.r.predictions.round())
    for key, weights in run.r.params.items():
        np.testing.assert_allclose(run.python.params[key], weights, rtol=0, atol=1e-8)
    assert len(run.r.costs) == run.settings.iters


@pytest.mark.live_r
@pytest.mark.parametrize("seed", [42, 1, 2, 3, 123])
def test_the_courses_run_matches_the_original(original, seed):
    assert_within_targets(check(seed=seed, r_file=original).runs[0], "live")


@pytest.mark.live_r
@pytest.mark.parametrize("corrections", [{}, *CORRECTIONS])
def test_each_variant_matches_our_r(corrections):
    assert_within_targets(check(iters=500, **corrections).runs[0], "live")


@pytest.mark.live_r
@pytest.mark.parametrize(("hidden", "rate"), [(1, 3), (3, 0.01), (5, 2), (50, 0.1)])
def test_other_settings_match_r(hidden, rate):
    assert_within_targets(check(seed=7, iters=500, hidden_neurons=hidden, learning_rate=rate).runs[0], "live")


@pytest.mark.parametrize("options", [{"seed": seed} for seed in (42, 1, 2, 3, 123)] + CORRECTIONS)
def test_bundled_runs_match_without_r(no_r, options):
    assert_within_targets(check(**options).runs[0], "recorded")


@pytest.mark.live_r
def test_bundled_runs_are_of_todays_r_code(original, tmp_path):
    bundled = [run.reference for run in recording.read_bundled()]
    assert {run.provenance.sha256 for run in bundled if run.settings.flags} == {read_r(REFERENCE).sha256}
    check(iters=1, r_file=original, record=tmp_path / "today")
    today = recording.read(tmp_path / "today")[0].reference
    stored = next(run for run in bundled if run.settings.iters == 1000)
    for old, new in zip(chain(*stored.probes), chain(*today.probes), strict=True):
        assert (
            old.call.input == new.call.input and call_divergence(new.call, old.answer, new.answer, exact=False) is None
        )
    costs = check(iters=1000, r_file=original).runs[0].r.costs
    np.testing.assert_allclose(costs, stored.asked["train_nn"]["cost_hist"], rtol=1e-12)


def test_bundled_runs_quote_no_line_but_our_own():
    our_lines = {line.strip() for line in REFERENCE.read_text().split("\n")}
    traces = [probe.trace for run in recording.read_bundled() for probe in chain(*run.reference.probes)]
    lines = [step.line for trace in traces for step in trace.assignments] + [trace.last_line for trace in traces]
    assert {line.text for line in lines if line} <= our_lines and len(traces) > 500


def test_nan_costs_match_r(r_file):
    [run] = assert_parity(
        [[-50, -40, 40, 50]], [0, 0, 1, 1], seed=1, iters=50, hidden_neurons=3, learning_rate=500, r_file=r_file
    ).runs
    assert np.isnan(run.r.costs[3:]).all() and np.isnan(run.python.costs[3:]).all()


@pytest.mark.live_r
@pytest.mark.parametrize(("hidden", "rate", "iters"), [(25, 30, 300), (10, 50, 300)])
def test_chaotic_settings_pass_as_sensitive(hidden, rate, iters):
    report = check(iters=iters, hidden_neurons=hidden, learning_rate=rate)
    [run] = report.runs
    assert run.passed and run.sensitive and run.steps_compared == iters
    assert run.max_cost_error > 1e-6 and "chaotic" in str(report)


def test_a_chaotic_run_passes_without_r(no_r):
    [run] = check(iters=1500, hidden_neurons=25, learning_rate=3).runs
    assert run.passed and run.sensitive


@pytest.mark.live_r
@pytest.mark.parametrize("options", [{}, {"iters": 300, "hidden_neurons": 25, "learning_rate": 30}])
def test_exact_has_no_differing_bit(original, options):
    report = check(exact=True, r_file=original, **options)
    [run] = report.runs
    assert run.passed and run.to_dict()["differing_bits"] == 0 and "internal matrix product" in str(report)
    assert run.python.costs.tobytes() == run.r.costs.tobytes()
    assert run.python.predictions.tobytes() == run.r.predictions.tobytes()


@pytest.mark.live_r
def test_exact_covers_the_corrections_and_several_outputs(default_xy):
    x, y = default_xy
    assert_parity(x, np.vstack([y, x[:1] > 0]), exact=True, iters=50, **CORRECTIONS[2])


@pytest.mark.live_r
def test_exact_says_why_a_platform_cannot_do_it(monkeypatch, nnport):
    monkeypatch.setattr(np, "longdouble", np.float64)
    status, _, error = nnport("parity", "--exact", "--iters", 5)
    assert status == 2 and "long double" in error


PLANTED = {
    "the other derivative": ("backward_prop", "else 1 - a1**2", "else a1 * (1 - a1)"),
    "a bias for each unit": ("backward_prop", "1 if corrected_bias else None", "1"),
    "weights filled by column": ("random_params", "reshape(n_h, n_x)", "reshape(n_x, n_h).T"),
    "a missing 1/m": ("backward_prop", "dw2 = 1 / m * ", "dw2 = "),
    "a stale cost": (
        "train_nn",
        "cost_history[i - 1] = cost",
        "cost_history[i - 1] = cost_history[0] if i > 1 else cost",
    ),
    "rounded predictions": ("predict_nn", 'fwd_prop["a2"]', 'fwd_prop["a2"].round(8)'),
}


@pytest.mark.parametrize("fault", PLANTED)
def test_a_fault_in_the_port_is_caught(no_r, monkeypatch, fault):
    function, old, new = PLANTED[fault]
    monkeypatch.setattr(course, function, getattr(course, function))  # so that it is put back
    exec(edited(inspect.getsource(getattr(course, function)), (old, new)), vars(course))
    with pytest.raises(AssertionError, match=f"^{function}: "):
        assert_parity(iters=1000)
