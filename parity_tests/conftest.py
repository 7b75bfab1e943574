"""Fixtures, and the rule for tests whose prerequisite is absent: left out and counted, or in CI an error."""

import os
import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import port
from parity_tests.support import REFERENCE, ROOT
from parity_tests.support.stored_r import recording_of, stored_r
from port._base.errors import MissingPrerequisite
from port.parity.running.bridge import HOW_TO_GET_R, R

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=2000)
settings.load_profile(os.environ.get("NNPORT_HYPOTHESIS", "seeded"))

REMEDIES = {
    "live_r": f"need live R with the packages that parity_tests/run lists. {HOW_TO_GET_R} Or put micromamba, mamba "
    "or conda on the PATH and run parity_tests/run again.",
    "course_r": "need R, rpy2, and the R packages dplyr and fastDummies.",
    "original": "need the course's own R file. Set NNPORT_ORIGINAL_R to its path (see docs/parity.md).",
    "real_tables": "need the course's tables. Set NNPORT_REAL_TABLES to their folder (see docs/architecture.md).",
    "course_texts": "need the course's two texts. Set NNPORT_COURSE_TEXTS to their folder (see docs/architecture.md).",
    "browser": "need Chromium on the PATH.",
    "posix": "need a shell, signals, links or limits that Windows does not have.",
}
R_PACKAGES = re.search(r"r_packages=\((.*)\)", (ROOT / "parity_tests" / "run").read_text())[1].split()
LEFT_OUT = pytest.StashKey[dict]()


def pytest_addoption(parser):
    parser.addoption("--require-all", action="store_true", help="fail if any test's prerequisite is absent")


def _r_works(packages):
    try:
        return all(R()("function(name) nzchar(system.file(package = name))", name)[0] for name in packages)
    except MissingPrerequisite:
        return False


IS_PRESENT = {
    "live_r": lambda: _r_works(R_PACKAGES),
    "course_r": lambda: _r_works(["dplyr", "fastDummies"]),
    "original": lambda: os.environ.get("NNPORT_ORIGINAL_R"),
    "real_tables": lambda: os.environ.get("NNPORT_REAL_TABLES"),
    "course_texts": lambda: os.environ.get("NNPORT_COURSE_TEXTS"),
    "browser": lambda: shutil.which("chromium"),
    "posix": lambda: os.name == "posix",
}


def _needs(item):
    return [need for need in IS_PRESENT if need in item.fixturenames or item.get_closest_marker(need)]


@pytest.hookimpl(trylast=True)  # after -k and -m, so that R starts only if a chosen test needs it
def pytest_collection_modifyitems(config, items):
    if config.getoption("--require-all"):
        return  # so that a test without its prerequisite runs, and fails
    needed = {need for item in items for need in _needs(item)}
    absent = {need for need in needed if not IS_PRESENT[need]()}
    lacks = {item: next((need for need in _needs(item) if need in absent), None) for item in items}
    config.hook.pytest_deselected(items=[item for item in items if lacks[item]])
    items[:] = [item for item in items if not lacks[item]]
    counts = dict(Counter(filter(None, lacks.values())))
    config.stash[LEFT_OUT] = getattr(config, "workeroutput", {})["left_out"] = counts


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    node.config.stash[LEFT_OUT] = getattr(node, "workeroutput", {}).get("left_out", {})


def pytest_unconfigure(config):
    if not hasattr(config, "workeroutput"):
        for need, count in sorted(config.stash.get(LEFT_OUT, {}).items(), key=lambda pair: pair[0] == "live_r"):
            print(f"{count} tests were left out: they {REMEDIES[need]}")


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A shell starts a background job with Ctrl-C ignored, and the tests that send it would then wait for ever."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def live_r():
    r = R()
    # R sorts text by the machine's locale; nnport follows an English one.
    r('function() icuSetCollate(locale = "en_US")')
    return r


@pytest.fixture(params=["recorded", pytest.param("live", marks=pytest.mark.live_r)])
def any_r(request, r_oracles):
    """R twice over: its stored answers, so that the test runs anywhere, and R itself."""
    if request.param == "live":
        return request.getfixturevalue("live_r")
    live_r = request.getfixturevalue("live_r") if request.config.getoption("--record-r") else None
    return stored_r(r_oracles.answers(request.path, recording_of(request.path)), live_r)


@pytest.fixture(scope="session")
def original():
    return Path(os.environ["NNPORT_ORIGINAL_R"]).resolve()


@pytest.fixture(params=["reference", pytest.param("original", marks=pytest.mark.original)])
def r_file(request, live_r):
    return REFERENCE if request.param == "reference" else request.getfixturevalue("original")


@pytest.fixture(scope="session")
def real_tables():
    return Path(os.environ["NNPORT_REAL_TABLES"]).resolve()


@pytest.fixture(scope="session")
def course_texts():
    return Path(os.environ["NNPORT_COURSE_TEXTS"]).resolve()


@pytest.fixture(scope="session")
def default_xy():
    return port.default_inputs()


@pytest.fixture
def no_r(monkeypatch):
    """A machine without R, as far as the library can tell."""

    def refuse(*_):
        raise MissingPrerequisite(f"Found no R and no rpy2. {HOW_TO_GET_R}")

    monkeypatch.setattr("port.parity.running.bridge._start", refuse)
    monkeypatch.setattr("port.parity.running.worker.find_spec", refuse)


@pytest.fixture
def nnport(capsys):
    """Run a command in this process. Returns its status, standard output and standard error."""
    from port.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
