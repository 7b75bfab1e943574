"""`help()` is enough: the examples in the docstrings run."""

import doctest
import importlib

import pytest

from parity_tests.support import ROOT


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


SOURCES = {module_name(path): path.read_text("utf-8") for path in sorted((ROOT / "port").rglob("*.py"))}
# An example in the parity package may need R, which is what the package is for.
WITH_EXAMPLES = [
    pytest.param(name, marks=[pytest.mark.live_r] * (name.startswith("port.parity") and ".course" not in name))
    for name, source in SOURCES.items()
    if ">>> " in source
]


@pytest.mark.filterwarnings("ignore::port.Notice")
@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    result = doctest.testmod(importlib.import_module(name), optionflags=options, verbose=False)
    assert result.attempted and not result.failed
