"""`verify`, from the two files to the report."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from port._base.errors import listing
from port._base.files import StrPath, check_output
from port._base.progress import progress
from port.parity.comparing.closeness import Standard
from port.parity.comparing.divergence import NOT_CHECKED, Divergence
from port.parity.running.python_files import opened_files, stay_on_scratch_files
from port.parity.running.python_loader import check_syntax
from port.parity.running.scratch import keeping
from port.parity.running.sources import read_python, read_r
from port.parity.running.worker import Remote, Worker
from port.parity.scripts.calls import RFunction, ScriptRun
from port.parity.scripts.r_script import RScript
from port.parity.scripts.recording import read_recording, write_recording
from port.parity.scripts.report import FunctionResult, VerifyReport
from port.parity.scripts.translation import Options, Translation
from port.parity.verdicts import SKIPPED


def verify(
    r_file: StrPath,
    py_file: StrPath,
    record: StrPath | None = None,
    against: StrPath | None = None,
    *,
    map: Mapping[str, str] | None = None,
    skip: Iterable[str] = (),
    sample: bool = False,
    encoding: str | None = None,
    timeout: float | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> VerifyReport:
    """Run an R script, and make the calls that it makes to its own functions again in Python.

    This runs both files, each in a process of its own. Only R's run changes your files.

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
        Python names by R name. Other functions are paired by name, whatever their dots, underscores and capitals.
    skip : list of str, optional
        R's names of functions or classes that need not be checked.
    sample : bool, default False
        Accept a sample of the calls of a function that has more than 10,000, or more than 2 GB of values.
    encoding : str, default "utf-8"
        That of the R code, and of text that R reads without marking it.
    timeout : float, optional
        The seconds allowed to each of the two files. By default there is no limit.
    rtol, atol : float, optional
        A number may differ from R's by `atol + rtol * abs(R's)`. By default `rtol` is 1e-9, except between whole
        numbers, and `atol` is 1e-12 for a gap that is shown to be rounding noise.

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
    options = Options(dict(map or {}), Standard(rtol, atol), sample)
    check_output(record, r_file, py_file)
    if str(r_file).lower().endswith(".py"):
        raise ValueError(f"{r_file} is a Python file. Give the R script first, and then its translation.")
    r_source, py_source = read_r(r_file, encoding=encoding), read_python(py_file)
    check_syntax(py_source)
    skipped = {skip} if isinstance(skip, str) else set(skip)

    with ExitStack() as stack:
        once_ended = stack.enter_context(ExitStack())  # for what must wait until the workers have gone
        advance = stack.enter_context(progress(None, "Calls compared"))
        if against is None:
            r = stack.enter_context(Worker(r_source.name, timeout=timeout, r=True, preload=[RScript.__module__]))
        python = Worker(py_source.name, timeout=timeout, preload=[Translation.__module__], on_progress=advance)
        stack.enter_context(python)
        if against is None:
            script = r.create(RScript, r_source, encoding)
            run: ScriptRun = script.run()
        else:
            script, run = None, read_recording(against, r_source, Path(python.call(tempfile.gettempdir)))
        names = [function.name for function in run.functions]
        _refuse_unknown(options.names, names, r_file, "--map")
        _refuse_unknown(skipped, [*names, *run.unwatchable], r_file, "--skip")
        once_ended.enter_context(keeping(run.files.written))

        python.call(stay_on_scratch_files)
        translation = python.create(Translation, py_source, names, run.values, options)
        results, failing = _check_functions(run, translation, skipped)
        divergences = list(_explain(run.functions, failing, translation, script))
        used_files = (*(str(file) for file in (*run.files.read, *run.files.written)), *python.call(opened_files))
        if record is not None and script is not None:
            check_output(record, *used_files)
            traced = zip(run.functions, script.first_traces(), strict=True)
            functions = [replace(function, traces=traces) for function, traces in traced]
            write_recording(record, r_source, script.sourced_files(), replace(run, functions=functions))
    recording = None if against is None else str(against)
    return VerifyReport(r_source.name, py_source.name, recording, tuple(results), tuple(divergences), used_files)


def _refuse_unknown(given: Iterable[str], known: list[str], r_file: StrPath, option: str) -> None:
    if unknown := sorted(set(given) - set(known)):
        raise ValueError(f"{r_file} defines no function {listing(unknown)}. Correct the name in {option}.")


def _check_functions(
    run: ScriptRun, translation: Remote, skipped: set[str]
) -> tuple[list[FunctionResult], dict[str, int]]:
    """Each function's verdict, and for those that differ the position of the first such call."""
    # What a skipped function would have covered is left to the calls that it made.
    functions = [
        replace(it, calls=[replace(call, caller=None) if call.caller in skipped else call for call in it.calls])
        for it in run.functions
        if it.name not in skipped
    ]
    results = {it.name: FunctionResult(it.name, None, SKIPPED, it.call_count) for it in run.functions}
    failing = {}
    for result, position in translation.check(functions):
        results[result.name] = result
        if position is not None:
            failing[result.name] = position
    for name, reason in run.unwatchable.items():
        unchecked = FunctionResult(name, None, NOT_CHECKED, 0, reason=reason, is_result=True)
        results.setdefault(name, FunctionResult(name, None, SKIPPED, 0) if name in skipped else unchecked)
    return list(results.values()), failing


def _explain(
    functions: list[RFunction], failing: dict[str, int], translation: Remote, script: Remote | None
) -> Iterator[Divergence]:
    """Trace each failing call in Python, and in R unless a recording stands for it."""
    with progress(len(failing), "Functions traced", shown=bool(failing), at_once=True) as advance:
        for function in _innermost_first(functions):
            if function.name in failing:
                position = failing[function.name]
                recorded = function.traces[position] if position < len(function.traces) else None
                yield translation.explain(function.name, script.trace(function.name, position) if script else recorded)
                advance(1)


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
