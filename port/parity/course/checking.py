"""`check` and `assert_parity`: choose the R to compare with, and run each seed."""

import os
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from port.columns.table import Spelling, TableLike
from port.course_checks import prepare_arguments
from port.errors import MissingPrerequisite, whole_number
from port.files import StrPath, check_output
from port.parity.bridge import R
from port.parity.course import recording
from port.parity.course.inputs import Inputs, gather
from port.parity.course.job import Job, run_all
from port.parity.course.recording import Recorded
from port.parity.course.results import Report
from port.parity.course.terms import Settings
from port.r.random import Random
from port.workers import MAX_JOBS


# A default that can be told from the same number passed on purpose: with `against`, it gives way to the recording.
class _DefaultInt(int): ...


class _DefaultFloat(float): ...


_SEED, _ITERS, _HIDDEN = map(_DefaultInt, (Settings.seed, Settings.iters, Settings.hidden_neurons))
_RATE = _DefaultFloat(Settings.learning_rate)


def check(
    x: Any = None,
    y: Any = None,
    *,
    seed: int | Iterable[int] = _SEED,
    iters: int = _ITERS,
    hidden_neurons: int = _HIDDEN,
    learning_rate: float = _RATE,
    corrected_derivative: bool = False,
    corrected_bias: bool = False,
    r_file: StrPath | None = None,
    py_file: StrPath | None = None,
    exact: bool = False,
    record: StrPath | None = None,
    against: StrPath | None = None,
    data: TableLike | None = None,
    target: str | None = None,
    jobs: int = 1,
    measure_sensitivity: bool = False,
    **reading: Any,
) -> Report:
    """Train in R and in Python from the same seed, and compare every step and result.

    The data are x (features, examples) and y (outputs, examples), or a table `data` and its `target`, or else the
    Default data. `r_file` and `py_file` are run as code. Without R, the bundled recordings stand in for it.
    `record` stores R's runs; `against` checks against such a file, and takes from it the settings not given here.
    `reading` takes the options of `port.fit` that say how to read a file.
    """
    if against is not None and (r_file is not None or record is not None):
        raise ValueError("--against checks a recording without R, so it cannot go with --r-file or --record. Drop one.")
    inputs = gather(x, y, data, target, Spelling.of(reading))
    check_output(record, r_file, py_file, data if isinstance(data, str | os.PathLike) else None)
    sizes = {"iters": iters, "hidden_neurons": hidden_neurons, "learning_rate": learning_rate}
    switches = {"corrected_derivative": corrected_derivative, "corrected_bias": corrected_bias, "exact": exact}
    checked = prepare_arguments({"x": inputs.x, **sizes})
    base = Settings(**{key: checked[key] for key in sizes}, **{key: bool(on) for key, on in switches.items()})
    wanted = [replace(base, seed=Random(one).seed) for one in (seed if isinstance(seed, Iterable) else [seed])]
    if not wanted:
        raise ValueError("seed is an empty list. Pass at least one seed.")

    recordings = None
    if against is not None:
        given = [
            key for key, value in {"seed": seed, **sizes}.items() if not isinstance(value, _DefaultInt | _DefaultFloat)
        ]
        recordings = recording.read(against)
        wanted = _recorded_settings(
            against, recordings, inputs, wanted, given + [key for key in switches if switches[key]]
        )
    else:
        try:
            R()
        except MissingPrerequisite as error:
            if r_file is not None or record is not None:
                raise MissingPrerequisite(f"--r-file and --record need R. {error}") from error
            recordings = _bundled(inputs, wanted, error)

    job = Job(inputs, r_file, py_file, recordings, record is not None, measure_sensitivity)
    outcomes = run_all(job, wanted, min(whole_number("jobs", jobs, most=MAX_JOBS), len(wanted)))
    if record is not None:
        recording.write(record, [captured for _, captured in outcomes if captured])
    python_code = "nnport's port/course.py" if py_file is None else f"{py_file}, started from R's weights"
    return Report(tuple(result for result, _ in outcomes), inputs.description, python_code)


def assert_parity(x: Any = None, y: Any = None, **options: Any) -> Report:
    """`check`, for a test: it takes the same arguments, and fails with the report as its message."""
    __tracebackhide__ = True
    report = check(x, y, **options)
    if not report.passed:
        raise AssertionError(str(report))
    return report


def _recorded_settings(
    path: StrPath, recordings: list[Recorded], inputs: Inputs, wanted: list[Settings], given: list[str]
) -> list[Settings]:
    """The recorded runs that have the settings named in `given`."""
    if not all(inputs.match(run.data) for run in recordings):
        raise ValueError(
            f"{path} was recorded on other data than {inputs.description}. Pass those data, or record it again."
        )
    chosen = []
    for settings in wanted:
        asked = {key: getattr(settings, key) for key in given}
        fitting = [run.settings for run in recordings if asked.items() <= asdict(run.settings).items()]
        if not fitting:
            held = "; ".join(str(run.settings) for run in recordings)
            raise ValueError(
                f"{path} has no run with {asked}. It holds: {held}. Leave the settings out, or record them."
            )
        chosen += fitting
    return chosen


def _bundled(inputs: Inputs, wanted: list[Settings], no_r: MissingPrerequisite) -> list[Recorded]:
    recordings = [run for run in recording.read_bundled() if inputs.match(run.data)]
    for settings in wanted:
        if all(run.settings != settings for run in recordings):
            seeds = [
                str(run.settings.seed) for run in recordings if replace(run.settings, seed=settings.seed) == settings
            ]
            what = str(settings) if recordings else inputs.description
            others = f" (recorded seeds: {', '.join(seeds)})" if seeds else ""
            raise MissingPrerequisite(f"There is no recorded run for {what}{others}, so this check needs R. {no_r}")
    return recordings
