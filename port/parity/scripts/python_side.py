"""The Python side of `verify`, which lives in a worker."""

import ast
import os
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from port.parity.comparing.divergence import Divergence
from port.parity.comparing.tracing import Trace
from port.parity.lending.generators import install_for_good
from port.parity.running.python_files import stay_on_scratch_files
from port.parity.running.python_loader import load_module, parse
from port.parity.running.sources import Source, relative_name
from port.parity.scripts.analysis import Analysis
from port.parity.scripts.calls import RFunction, ScriptRun
from port.parity.scripts.findings import ScriptFindings
from port.parity.scripts.options import Options
from port.parity.scripts.python_package import Definitions, import_package
from port.parity.scripts.report import FunctionResult
from port.parity.scripts.translation import Translation

# These take a second or two to import, which can be done while R runs.
_SLOW_LIBRARIES = ("pandas", "scipy", "statsmodels", "sklearn", "matplotlib", "seaborn", "polars")


def import_ahead(source: Source) -> None:
    """Replace the random generators, and then import the libraries that the file begins with."""
    install_for_good()
    for node in parse(source).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [alias.name for alias in node.names]
            for name in [f"{node.module}.{it}" for it in names] if isinstance(node, ast.ImportFrom) else names:
                library = name.partition(".")[0]
                if library in _SLOW_LIBRARIES and not any(source.folder.glob(f"{library}*")):
                    with suppress(Exception):  # the file's own run reports it; or the name is no module's
                        import_module(name)
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            return


class PythonSide:
    """It runs the translation: as a script, or as a module whose functions are then called."""

    def __init__(self, source: Source, run: ScriptRun, options: Options, *, as_script: bool) -> None:
        stay_on_scratch_files()
        if source.is_document:
            os.chdir(source.folder)
        self._analysis = Analysis(source, run, options) if as_script else None
        if source.is_package:
            self._defined = import_package(source)
        else:
            self._defined = Definitions(
                self._analysis.variables if self._analysis else vars(load_module(source)), {}, []
            )
        self._source = source
        names = [function.name for function in run.functions]
        self._translation = Translation(source, self._defined, names, run.values, options)

    def check_script(self) -> ScriptFindings:
        return self._analysis.check() if self._analysis else ScriptFindings([], [], {}, {})

    def check_functions(self, functions: list[RFunction]) -> list[tuple[FunctionResult, int | None]]:
        return self._translation.check(functions)

    def explain(self, name: str, r_trace: Trace | None) -> Divergence:
        found = self._translation.explain(name, r_trace)
        line = found.yours.line
        if line and self._source.is_package and Path(line.file).is_relative_to(self._source.folder):
            line = replace(line, file=relative_name(Path(line.file), self._source.folder))
        return replace(found, yours=replace(found.yours, line=line))

    def problems(self) -> list[str]:
        return self._defined.problems
