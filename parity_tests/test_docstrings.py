"""`help()` is enough: every public name has its keywords and an example, and the examples run."""

import doctest
import importlib
import inspect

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


@pytest.mark.parametrize("package", ["", ".r", ".rmodels", ".parity", ".nn", ".tabular", ".evaluation", ".report"])
def test_every_public_name_explains_itself(package):
    module = importlib.import_module(f"port{package}")
    for name in module.__all__:
        public = getattr(module, name)
        if public.__module__ == "port.course" and name not in ("train_nn", "predict_nn"):
            continue  # the small steps keep one line, so that the file lies beside the R
        text = inspect.getdoc(public)
        assert ">>> " in text, name
        for parameter in inspect.signature(public).parameters.values() if inspect.isfunction(public) else ():
            assert parameter.kind != parameter.VAR_KEYWORD and parameter.name in text, (name, parameter.name)
