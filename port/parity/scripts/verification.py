"""`verify`, from the two files to the report."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace

from port.errors import listing
from port.files import StrPath, check_output
from port.parity.differences import ATOL, RTOL, check_tolerances
from port.parity.python_module import check_syntax
from port.parity.scripts.r_script import RFunction, RScript, read_recording, write_recording
from port.parity.scripts.report import VerifyReport
from port.parity.scripts.translation import Translation
from port.parity.sources import read_python, read_r
from port.parity.tracing import Trace
from port.parity.worker import Worker


def verify(
    r_file: StrPath,
    py_file: StrPath,
    record: StrPath | None = None,
    against: StrPath | None = None,
    *,
    map: Mapping[str, str] | None = None,
    timeout: float | None = None,
    rtol: float = RTOL,
    atol: float = ATOL,
) -> VerifyReport:
    """Run an R script, and make the calls that it makes to its own functions again in Python.

    This runs both files, each in a process of its own.

    Parameters
    ----------
    r_file : path
        An R script, an R Markdown or Quarto document, or a notebook.
    py_file : path
        The translation: a Python file or a Jupyter notebook.
    record : path, optional
        Store R's calls in this file. It holds their arguments, and so your data.
    against : path, optional
        Check against such a recording, with no R.
    map : dict, optional
        Python names by R name. Other functions are paired by name, with underscores for R's dots.
    timeout : float, optional
        The seconds allowed to each of the two files. By default there is no limit.
    rtol, atol : float, default 1e-9 and 1e-12
        A number may differ from R's by `atol + rtol * abs(R's)`.

    Returns
    -------
    VerifyReport

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("a.R").write_text("half <- function(x) x / 2; half(1:3)")
    >>> _ = Path("a.py").write_text("def half(x): return x / 2")
    >>> from port.parity import verify
    >>> verify("a.R", "a.py").passed
    True
    """
    if record is not None and against is not None:
        raise ValueError("Pass record or against, and not both: a recording is made from live R.")
    check_tolerances(rtol, atol)
    check_output(record, r_file, py_file)
    names = dict(map or {})
    if str(r_file).lower().endswith(".py"):
        raise ValueError(f"{r_file} is a Python file. Give the R script first, and then its translation.")
    r_source, py_source = read_r(r_file), read_python(py_file)
    check_syntax(py_source)

    with ExitStack() as workers:
        if against is None:
            r = workers.enter_context(Worker(r_source.name, timeout=timeout, r=True, preload=[RScript.__module__]))
        python = workers.enter_context(Worker(py_source.name, timeout=timeout, preload=[Translation.__module__]))
        trace: Callable[[RFunction, int], Trace | None] = _recorded_trace
        if against is None:
            script = r.create(RScript, r_source)
            functions: list[RFunction] = script.run()

            def trace(function: RFunction, position: int) -> Trace:
                return script.trace(function.name, position)

        else:
            functions = read_recording(against, r_source)
        unknown = names.keys() - {function.name for function in functions}
        if unknown:
            raise ValueError(f"{r_file} defines no function {listing(sorted(unknown))}. Correct the name in --map.")
        if record is not None:
            traced = zip(functions, script.first_traces(), strict=True)
            recorded = [replace(function, traces=traces) for function, traces in traced]
            write_recording(record, r_source, script.sourced_files(), recorded)

        # The translation runs only now, since the two files may write to the same places.
        translation = python.create(Translation, py_source, names, rtol, atol)
        results, failing = [], {}
        for function in functions:
            result, failing[function.name] = translation.check(function)
            results.append(result)
        divergences = [
            translation.explain(function.name, trace(function, failing[function.name]))
            for function in _innermost_first(functions)
            if failing[function.name] is not None
        ]
    recording = None if against is None else str(against)
    return VerifyReport(r_source.name, py_source.name, recording, tuple(results), tuple(divergences))


def _recorded_trace(function: RFunction, position: int) -> Trace | None:
    return function.traces[position] if position < len(function.traces) else None


def _innermost_first(functions: list[RFunction]) -> list[RFunction]:
    """Each function after those that it uses."""
    unplaced = {function.name: function for function in functions}
    ordered: list[RFunction] = []

    def place(name: str) -> None:
        function = unplaced.pop(name, None)
        if function:
            for inner in function.uses:
                place(inner)
            ordered.append(function)

    for function in functions:
        place(function.name)
    return ordered
