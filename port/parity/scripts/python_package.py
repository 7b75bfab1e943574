"""The functions and classes of a Python package, by their names across its modules."""

import sys
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from port.parity.running.python_loader import UserCodeError, running
from port.parity.running.sources import Source, relative_name


@dataclass(frozen=True)
class Definitions:
    """What a translation defines."""

    variables: dict[str, Any]  # a package's are also under their full names, as in "stats.core.mean"
    doubtful: dict[str, list[str]]  # the full names of each name that several modules define
    problems: list[str]  # modules that cannot be imported


def import_package(source: Source) -> Definitions:
    sys.dont_write_bytecode = True
    modules, problems = [], []
    for file in source.package_files:
        root = _root_of(file, source)
        if str(root) not in sys.path:
            sys.path.insert(0, str(root))
        name = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        try:
            with running(source):
                module = import_module(name)
            if Path(module.__file__ or "").resolve() != file.resolve():
                raise ValueError(f"Python has another module called {name} already. Give {source.name} another name.")
            modules.append(module)
        except UserCodeError as error:
            problems.append(f"{relative_name(file, source.folder)} cannot be imported: {error.cause}")
    if not modules:
        raise ValueError(f"Python cannot import {source.name}: {problems[0]}")
    return _definitions(modules, problems)


def _root_of(file: Path, source: Source) -> Path:
    """The folder from which it is imported. Modules with relative imports need no `__init__.py`."""
    if (source.folder / "__init__.py").is_file():
        root = source.folder
        while (root / "__init__.py").is_file():
            root = root.parent
        return root
    top = source.folder / "src" if file.is_relative_to(source.folder / "src") else source.folder
    is_loose = file.parent == top and any(b"from ." in each.read_bytes() for each in source.package_files)
    return top.parent if is_loose and top.name.isidentifier() else top


def _definitions(modules: list[Any], problems: list[str]) -> Definitions:
    """A name that a module imports from elsewhere counts only if the package has nothing of its own by that name."""
    own: Collection[str] = {module.__name__ for module in modules}
    variables: dict[str, Any] = {}
    by_name: dict[str, dict[int, str]] = defaultdict(dict)
    for module in modules:
        for name, value in vars(module).items():
            if callable(value) and not name.startswith("__"):
                variables[f"{module.__name__}.{name}"] = value
                if id(value) not in by_name[name] or getattr(value, "__module__", None) == module.__name__:
                    by_name[name][id(value)] = f"{module.__name__}.{name}"
    doubtful = {}
    for name, candidates in by_name.items():
        defined_here = [it for it in candidates.values() if getattr(variables[it], "__module__", None) in own]
        full_names = defined_here or list(candidates.values())
        variables[name] = variables[full_names[0]]
        if len(full_names) > 1:
            doubtful[name] = full_names
    return Definitions(variables, doubtful, problems)
