"""`check` and `assert_parity`: settle the data, the files and the settings, and put each file through each run."""

import contextlib
import os
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from port._base.errors import notify, whole_number
from port._base.files import StrPath, check_output
from port._base.parallel import MAX_JOBS
from port.columns.table import Spelling, TableLike
from port.course_checks import prepare_arguments
from port.parity.course import recording
from port.parity.course.calls import Settings
from port.parity.course.inputs import Inputs, gather
from port.parity.course.marking import Marking
from port.parity.course.recording import Recorded
from port.parity.course.reports import FilesReport, Report
from port.parity.course.sessions import Sessions
from port.parity.course.submissions import Files, Submissions, list_submissions, protect_submissions
from port.parity.running.sources import read_python
from port.parity.running.worker import check_timeout
from port.r.random import seed_number

# With several files, each has this long for the course's run, and longer in proportion for a larger one.
DEFAULT_TIMEOUT = 60
_COURSE_WORK = Settings.iters * Settings.hidden_neurons * 11 * 1000


def check(
    x: Any = None,
    y: Any = None,
    *,
    seed: int | Iterable[int] | None = None,
    iters: int | None = None,
    hidden_neurons: int | None = None,
    learning_rate: float | None = None,
    corrected_derivative: bool = False,
    corrected_bias: bool = False,
    accept_corrected: bool = False,
    r_file: Files = None,
    py_file: Files = None,
    exact: bool = False,
    record: StrPath | None = None,
    against: StrPath | None = None,
    data: TableLike | None = None,
    target: str | None = None,
    jobs: int = 1,
    timeout: float | None = None,
    measure_sensitivity: bool = False,
    sep: str | None = None,
    dec: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8-sig",
    na: str | Collection[str] = (),
) -> Report | FilesReport:
    """Train the course's network in R and in Python, and compare every function.

    Without R, recorded runs of the course's original code stand in for it.

    Parameters
    ----------
    x, y : array-like, optional
        The inputs (features, examples) and the labels (outputs, examples). By default, the Default data.
    seed : int or list of int, optional
        There is one run for each. The default is 42.
    iters, hidden_neurons, learning_rate : optional
        As for `train_nn`. The defaults are the course's: 10,000, 10 and 0.9.
    corrected_derivative, corrected_bias : bool, default False
        Passed to each side that takes them.
    accept_corrected : bool, default False
        Accept the course's gradients and the corrected ones alike. Each run's `gradients` says which a file has.
    r_file : path or list of paths, optional
        R scripts, R Markdown or Quarto documents, notebooks, or a folder or zip of them. Their functions are run.
        By default, nnport's own R.
    py_file : path or list of paths, optional
        Python translations, notebooks, or a folder or zip of them, such as a course platform's export.
        They are run. By default, the port.
        In both, `*` and `?` are expanded.
    exact : bool, default False
        Use R's own arithmetic in Python, and require equal bits.
    record : path, optional
        Store R's runs in this file.
    against : path, optional
        Check against the runs stored in this file, with no R. Settings that are not given are taken from it.
    data : path or DataFrame, optional
        A table in the place of `x` and `y`, prepared as `read.csv`, `dummy_cols` and `scale` prepare it.
    target : str, optional
        The table's column with two values.
    jobs : int, default 1
        How many files, or else seeds, to check at once.
    timeout : float, optional
        The seconds that each file may take for each seed. One file has no limit by default. Each of several has 60
        seconds, or more if the run is larger than the course's.
    measure_sensitivity : bool, default False
        Always measure how far R drifts from itself, for the plot on one file's page.
    sep, dec, header, encoding, na : optional
        How to read the file `data`, as for `port.fit`. `encoding` is also that of `r_file`.

    Returns
    -------
    Report or FilesReport
        A `FilesReport` for several files, a folder or a zip. Both print as the command does, and are true if they pass.

    Examples
    --------
    >>> import port
    >>> port.parity.check(iters=1000).passed
    True
    """
    if against is not None and (r_file is not None or record is not None):
        raise ValueError("--against checks a recording without R, so it cannot go with --r-file or --record. Drop one.")
    if accept_corrected and (corrected_derivative or corrected_bias):
        raise ValueError("--accept-corrected accepts each choice of corrections. Drop it, or the --corrected flags.")
    r_file, py_file = (
        each if each is None or isinstance(each, str | os.PathLike) else list(each) for each in (r_file, py_file)
    )
    protect_submissions(record, r_file, py_file)
    check_output(record, data if isinstance(data, str | os.PathLike) else None)
    check_timeout(timeout)
    jobs = whole_number("jobs", jobs, most=MAX_JOBS)
    reading = {"sep": sep, "dec": dec, "header": header, "encoding": encoding, "na": na}
    inputs = gather(x, y, data, target, Spelling.of(reading))

    sizes = {"iters": iters, "hidden_neurons": hidden_neurons, "learning_rate": learning_rate}
    switches = {"corrected_derivative": corrected_derivative, "corrected_bias": corrected_bias, "exact": exact}
    asked = _asked_settings(inputs, seed, sizes, switches)
    recorded = None if against is None else _recorded_runs(against, inputs, asked)
    runs = [Settings(**settings) for settings in asked] if recorded is None else list(recorded)
    if accept_corrected:
        runs = list(dict.fromkeys(settings.variants[0] for settings in runs))

    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="nnport-", ignore_cleanup_errors=True))
        r_files, py_files = list_submissions(r_file, py_file, Path(scratch))
        if r_files.several and (py_files.several or record is not None):
            raise ValueError("Several R files cannot go with several Python files, nor with --record. Pass one R file.")
        if not py_files.several and py_files.only_file is not None:
            read_python(py_files.only_file)  # so that nobody waits for R's training to hear of a mistyped name
        sessions = Sessions(
            inputs,
            against=recorded,
            may_use_bundled=r_file is None and record is None,
            r_encoding=None if encoding == Spelling.encoding else encoding,
            r_timeout=None if r_file is None else _timeout(timeout, r_files, inputs, runs),
            python_timeout=_timeout(timeout, py_files, inputs, runs),
            measure_sensitivity=measure_sensitivity and not (r_files.several or py_files.several),
            several_python_files=py_files.several,
            shows_iterations=not r_files.several and (jobs == 1 or len(runs) == 1),
        )
        stack.callback(sessions.close)
        report = _mark(Marking(sessions, runs, jobs, accept_corrected), r_files, py_files, record)
    return replace(report, used_files=tuple(sorted(sessions.read_files)))


def assert_parity(
    x: Any = None,
    y: Any = None,
    *,
    seed: int | Iterable[int] | None = None,
    iters: int | None = None,
    hidden_neurons: int | None = None,
    learning_rate: float | None = None,
    corrected_derivative: bool = False,
    corrected_bias: bool = False,
    accept_corrected: bool = False,
    r_file: Files = None,
    py_file: Files = None,
    exact: bool = False,
    record: StrPath | None = None,
    against: StrPath | None = None,
    data: TableLike | None = None,
    target: str | None = None,
    jobs: int = 1,
    timeout: float | None = None,
    measure_sensitivity: bool = False,
    sep: str | None = None,
    dec: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8-sig",
    na: str | Collection[str] = (),
) -> Report | FilesReport:
    """`check`, for a test: it raises `AssertionError`, with the report as its message, unless everything passed.

    Parameters
    ----------
    x, y, data, target, sep, dec, header, encoding, na : optional
        The data, as for `check`. By default, the Default data.
    seed, iters, hidden_neurons, learning_rate, corrected_derivative, corrected_bias, accept_corrected, exact : optional
        The run, as for `check`. By default, the course's.
    r_file, py_file, record, against : optional
        The two sides, as for `check`. By default, nnport's own R and the port.
    jobs, timeout, measure_sensitivity : optional
        As for `check`.

    Returns
    -------
    Report or FilesReport
        The report of a check that passed.

    Examples
    --------
    >>> import port
    >>> report = port.parity.assert_parity(iters=1000)
    """
    report = check(
        x,
        y,
        seed=seed,
        iters=iters,
        hidden_neurons=hidden_neurons,
        learning_rate=learning_rate,
        corrected_derivative=corrected_derivative,
        corrected_bias=corrected_bias,
        accept_corrected=accept_corrected,
        r_file=r_file,
        py_file=py_file,
        exact=exact,
        record=record,
        against=against,
        data=data,
        target=target,
        jobs=jobs,
        timeout=timeout,
        measure_sensitivity=measure_sensitivity,
        sep=sep,
        dec=dec,
        header=header,
        encoding=encoding,
        na=na,
    )
    __tracebackhide__ = True
    if not report.passed:
        raise AssertionError(str(report))
    return report


def _asked_settings(
    inputs: Inputs, seed: Any, sizes: dict[str, Any], switches: dict[str, bool]
) -> list[dict[str, Any]]:
    """For each run, the settings that the caller gave."""
    given = {name: value for name, value in sizes.items() if value is not None}
    checked = prepare_arguments({"x": inputs.x, **given})
    shared = {name: checked[name] for name in given} | {name: True for name, on in switches.items() if on}
    if seed is None:
        return [shared]
    seeds = list(seed) if isinstance(seed, Iterable) else [seed]
    if not seeds:
        raise ValueError("seed is an empty list. Pass at least one seed.")
    return [shared | {"seed": seed_number(one)} for one in seeds]


def _recorded_runs(path: StrPath, inputs: Inputs, asked: list[dict[str, Any]]) -> dict[Settings, Recorded]:
    """The runs in a recording that have the asked settings."""
    recorded = recording.read(path)
    if not all(inputs.match(run.data) for run in recorded):
        raise ValueError(
            f"{path} was recorded on other data than {inputs.description}. Pass those data, or record it again."
        )
    runs = {run.reference.settings: run for run in recorded}
    chosen: dict[Settings, Recorded] = {}
    for given in asked:
        fitting = {settings: run for settings, run in runs.items() if given.items() <= asdict(settings).items()}
        if not fitting:
            raise ValueError(
                f"{path} has no run with {given}. It holds: {'; '.join(map(str, runs))}. "
                "Leave the settings out, or record them."
            )
        chosen |= fitting
    return chosen


def _timeout(timeout: float | None, files: Submissions, inputs: Inputs, runs: list[Settings]) -> float | None:
    if timeout is not None or not files.several:
        return timeout
    # R's arithmetic, in Python, is about twenty times as slow.
    work = max(run.iters * run.hidden_neurons * inputs.x.size * (20 if run.exact else 1) for run in runs)
    return round(DEFAULT_TIMEOUT * max(work / _COURSE_WORK, max(run.iters for run in runs) / Settings.iters, 1))


def _mark(
    marking: Marking, r_files: Submissions, py_files: Submissions, record: StrPath | None
) -> Report | FilesReport:
    if r_files.several:
        rows = marking.r_files(r_files, py_files.only_file)
    else:
        rows, captured = marking.python_files(r_files.only_file, py_files, records=record is not None)
        if record is not None:
            check_output(record, *marking.sessions.read_files)
            recording.write(record, captured)
    if r_files.several or py_files.several:
        return FilesReport(
            files=tuple(rows),
            settings=tuple(marking.runs),
            data=marking.sessions.inputs.description,
            accepts_corrected=marking.accepts_corrected,
            left_out=r_files.left_out + py_files.left_out,
        )
    report = rows[0].report
    assert report is not None
    for notice in dict.fromkeys(notice for run in report.runs for notice in run.notices):
        notify(notice)
    return report
