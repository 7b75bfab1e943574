"""Imports point one way, and cost nothing until they are needed."""

import ast
import graphlib
from collections import defaultdict

import pytest

from parity_tests.support import DEFAULT_CSV, ROOT, python
from port._base.registry import CLASSES

# What each part may import directly. It may also import whatever those may.
BELOW = {
    "cli": {"report"},
    "__main__": {"cli"},
    "report": {"evaluation", "exchange", "parity"},
    "evaluation": {"tabular"},
    "exchange": {"rmodels", "course_checks"},
    "rmodels": {"tabular"},
    "tabular": {"nn", "trees", "columns"},
    "nn": {"r"},
    "trees": {"r"},
    "parity": {"course", "default", "columns"},
    "course": {"course_checks"},
    "course_checks": {"r"},
    "default": {"course_checks"},
    "columns": {"r"},
    "r": {"delimited"},
}
EXTRAS = {"rpy2", "rdata", "sklearn", "xgboost", "scipy", "matplotlib", "jinja2", "tqdm"}


def allowed(part):
    return {"_base", part}.union(*map(allowed, BELOW.get(part, ())))


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    wrong = []
    for path in (ROOT / "port").rglob("*.py"):
        part = path.relative_to(ROOT / "port").parts[0].removesuffix(".py")
        for name in imports(path) if part != "__init__" else ():
            top, _, rest = name.partition(".")
            upward = top == "port" and rest and rest.split(".")[0] not in allowed(part)
            if upward or (top == "rpy2" and path.name != "bridge.py") or top in ("torch", "keras", "jax", "dask"):
                wrong.append((path.name, name))
    assert wrong == []


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def module_of(name):
    """The module that a dotted name is, or is in."""
    return name if name in MODULES or not name else module_of(name.rpartition(".")[0])


MODULES = {module_name(path): path for path in (ROOT / "port").rglob("*.py")}


def test_no_imports_go_in_a_circle():
    """Those inside functions and for type checkers count too. A package's list of its public names does not."""
    graph = {
        module: {module_of(name) for name in imports(path)} - {module}
        for module, path in MODULES.items()
        if "lazy_names" not in path.read_text("utf-8")
    }
    graphlib.TopologicalSorter(graph).prepare()


def test_the_registry_names_only_classes_of_the_two_folders_of_models():
    """It imports them by their names, which the other tests here cannot see."""
    assert {path.split(".")[1] for path in CLASSES.values()} == {"tabular", "rmodels"}
    for path in CLASSES.values():
        module, _, name = path.rpartition(".")
        assert name in classes(MODULES[module]), path


def classes(path):
    return [node.name for node in ast.parse(path.read_text("utf-8")).body if isinstance(node, ast.ClassDef)]


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for module, path in MODULES.items():
        for name in classes(path):
            homes[name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1 and name[0] != "_"} == {}


def test_the_parity_core_knows_nothing_of_the_course():
    core = [path for path in (ROOT / "port" / "parity").rglob("*.py") if "course" not in path.parts[-2:]]
    about_the_course = ("port.course", "port.default", "port.parity.course")
    core.remove(ROOT / "port" / "parity" / "__init__.py")
    assert [(path.name, name) for path in core for name in imports(path) if name.startswith(about_the_course)] == []


@pytest.mark.parametrize(
    ("code", "unused"),
    [
        ("import port", {"numpy"}),
        ("from port.cli.main import build_parser; build_parser().format_help()", {"numpy"}),
        ("import port; port.train_nn([1, 2], [0, 1], 1, 1, 1)", {"pandas"}),
        ("from port import *; from port.nn import *", set()),
        ("from port.cli.main import main; main(['course', '--iters', '1'])", {"port.nn", "port.parity", "port.report"}),
        (
            f"import port; port.fit({str(DEFAULT_CSV)!r}, 'default')",
            {"port.parity", "port.evaluation", "multiprocessing"},
        ),
    ],
    ids=range(6),
)
def test_nothing_is_imported_that_is_not_used(code, unused):
    loaded = set(python("-c", f"{code}; import sys; print(*sys.modules)").stdout.split())
    assert "port" in loaded and not loaded & (EXTRAS | unused)
