"""`verify`, from the two files to the report."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from port._base.errors import listing
from port._base.files import StrPath, check_output, expanded
from port._base.progress import progress
from port.parity.comparing.closeness import Standard
from port.parity.comparing.divergence import Divergence
from port.parity.comparing.rules import UsersRule, read_rules
from port.parity.running.python_files import opened_files
from port.parity.running.python_loader import parse
from port.parity.running.scratch import keeping
from port.parity.running.sources import read_python, read_python_package, read_r, read_r_package
from port.parity.running.worker import Remote, Worker
from port.parity.scripts.calls import RFunction, ScriptRun
from port.parity.scripts.findings import ScriptFindings
from port.parity.scripts.listings import listings
from port.parity.scripts.options import Options
from port.parity.scripts.python_side import PythonSide, import_ahead
from port.parity.scripts.r_script import RScript
from port.parity.scripts.recording import read_recording, write_recording
from port.parity.scripts.report import FunctionResult, VerifyReport
from port.parity.scripts.rewriting import only_defines
from port.parity.verdicts import NOT_CHECKED, SKIPPED


def verify(
    r_file: StrPath,
    py_file: StrPath,
    record: StrPath | None = None,
    against: StrPath | None = None,
    *,
    map: Mapping[str, str] | None = None,
    skip: Iterable[str] = (),
    functions_only: bool = False,
    rules: Mapping[str, Mapping[str, Any]] | StrPath | None = None,
    sample: bool = False,
    encoding: str | None = None,
    timeout: float | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> VerifyReport:
    """Run an R script and its translation, and compare their variables, fits, shown values, files and functions.

    This runs both files, each in a process of its own. What Python itself writes goes to temporary copies.

    Parameters
    ----------
    r_file : path
        An R script, an R Markdown or Quarto document, a notebook, or the folder of a package.
    py_file : path
        The translation: a Python file, a Jupyter notebook, or the folder of a package.
    record : path, optional
        Store R's calls in this file. It holds their arguments, and so your data.
    against : path, optional
        Check against such a recording, with no R.
    map : dict, optional
        Python names by R name. The rest are paired by name, whatever their dots, underscores and capitals.
    skip : list of str, optional
        R's names of functions, classes, variables or files that need not be checked, or a shown value's "line 14".
    functions_only : bool, default False
        Check only the functions, as is done for a translation that only defines things.
    rules : dict or path, optional
        The differences to accept, by R's name, as in `{"mle": {"rtol": 1e-5}}`; or a TOML file of that form.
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
    users_rules = read_rules(rules)
    options = Options(_with_shorthands(users_rules, map or {}, skip), Standard(rtol, atol), sample)
    check_output(record, r_file, py_file)
    if str(r_file).lower().endswith(".py"):
        raise ValueError(f"{r_file} is a Python file. Give the R script first, and then its translation.")
    r_source = read_r_package(r_file) if expanded(r_file).is_dir() else read_r(r_file, encoding=encoding)
    py_source = read_python_package(py_file) if expanded(py_file).is_dir() else read_python(py_file)
    is_script = not (only_defines(parse(py_source)) or functions_only or r_source.is_package)

    with ExitStack() as stack:
        once_ended = stack.enter_context(ExitStack())  # for what must wait until the workers have gone
        advance = stack.enter_context(progress(None, "Calls compared"))
        if against is None:
            r = stack.enter_context(Worker(r_source.name, timeout=timeout, r=True, preload=[RScript.__module__]))
        python = Worker(py_source.name, timeout=timeout, preload=[PythonSide.__module__], on_progress=advance)
        stack.enter_context(python).start(import_ahead, py_source)
        script = None if against else r.create(RScript, r_source, encoding)
        run: ScriptRun | None = script.run(is_script or record is not None) if script else None
        python.result()
        run = run or read_recording(against or "", r_source, Path(python.call(tempfile.gettempdir)))
        as_script = is_script and run.history is not None
        if not as_script and run.history and run.history.stop:
            raise ValueError(f"R cannot run {r_source.name}: {_stopping(run)}")
        _refuse_unknown(options.rules, run, r_source.name, as_script=as_script)
        once_ended.enter_context(keeping(run.files.written))

        side = python.create(
            PythonSide, py_source, replace(run, functions=_without_calls(run)), options, as_script=as_script
        )
        found: ScriptFindings = side.check_script()
        results, failing = _check_functions(run, side, options, as_script=as_script)
        divergences = [*_explain(run.functions, failing, side, script), *found.divergences]
        files = (*run.files.read, *run.files.written, *r_source.package_files, *py_source.package_files)
        used_files, problems = (
            (*(str(file) for file in files), *python.call(opened_files)),
            (*run.problems, *side.problems()),
        )
        if record is not None and script is not None:
            check_output(record, *used_files)
            traced = zip(run.functions, script.first_traces(), strict=True)
            functions = [replace(function, traces=traces) for function, traces in traced]
            write_recording(record, r_source, script.sourced_files(), replace(run, functions=functions))
    return VerifyReport(
        r_source.name,
        py_source.name,
        None if against is None else str(against),
        tuple(results),
        tuple(divergences),
        used_files,
        values=tuple(found.results),
        as_script=as_script,
        r_error=_stopping(run) if run.history and run.history.stop else None,
        rules=users_rules,
        has_borrowed=found.has_borrowed or any(result.has_borrowed for result in results),
        is_package=r_source.is_package,
        problems=problems,
        listings=()
        if r_source.is_package or py_source.is_package
        else listings(r_source, py_source, run.functions, results, divergences, found),
    )


def _with_shorthands(
    rules: dict[str, UsersRule], twins: Mapping[str, str], skip: Iterable[str]
) -> dict[str, UsersRule]:
    """The rules, with those that --map and --skip stand for."""
    rules = dict(rules)
    for name, twin in twins.items():
        rules[name] = replace(rules.get(name, UsersRule()), python=twin)
    for name in [skip] if isinstance(skip, str) else skip:
        rules[name] = replace(rules.get(name, UsersRule()), skip="by --skip")
    return rules


def _refuse_unknown(rules: Mapping[str, UsersRule], run: ScriptRun, r_file: str, *, as_script: bool) -> None:
    known = {*(function.name for function in run.functions), *run.unwatchable}
    if run.history:
        known |= {version.label for version in run.history.versions}
    if (unknown := sorted(rules.keys() - known)) and not (run.history and run.history.stop):
        things = "function, variable, file or shown line" if as_script else "function"
        raise ValueError(
            f"{r_file} defines no {things} {listing(unknown)}. Correct the name in --map, --skip or the rules."
        )


def _stopping(run: ScriptRun) -> str:
    assert run.history and run.history.stop
    stop = run.history.stop
    return f"the statement on {stop.line and stop.line.place} stops with: {stop.cause.rstrip('.')}."


def _without_calls(run: ScriptRun) -> list[RFunction]:
    return [replace(function, calls=[], traces=[]) for function in run.functions]


def _check_functions(
    run: ScriptRun, side: Remote, options: Options, *, as_script: bool
) -> tuple[list[FunctionResult], dict[str, int]]:
    """Each function's verdict, and for those that differ the position of the first such call."""
    skipped = {name: rule.skip for name, rule in options.rules.items() if rule.skip}
    # What a skipped function would have covered is left to the calls that it made.
    functions = [
        replace(it, calls=[replace(call, caller=None) if call.caller in skipped else call for call in it.calls])
        for it in run.functions
        if it.name not in skipped
    ]
    results = {
        it.name: FunctionResult(it.name, None, SKIPPED, it.call_count, reason=skipped.get(it.name))
        for it in run.functions
    }
    failing = {}
    for result, position in side.check_functions(functions):
        results[result.name] = result
        if position is not None:
            failing[result.name] = position
    for name, reason in run.unwatchable.items():
        unchecked = FunctionResult(name, None, NOT_CHECKED, 0, reason=reason, is_result=True)
        results.setdefault(name, FunctionResult(name, None, SKIPPED, 0) if name in skipped else unchecked)
    for function in run.functions:
        if function.export:
            is_result = function.export == "function" if function.name in skipped else results[function.name].is_result
            results[function.name] = replace(
                results[function.name], is_result=is_result, file=function.line.file if function.line else None
            )
    # In a script they are all steps on the way to its results.
    return [replace(result, is_result=False) if as_script else result for result in results.values()], failing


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
