"""What several test modules share."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "r_reference" / "network.R"
DEFAULT_CSV = ROOT / "data" / "Default.csv"


def functions_of(r, *paths):
    """The R functions that the files define, by name."""
    return r("function(paths) { e <- new.env(); for (p in paths) sys.source(p, e); as.list(e) }", list(map(str, paths)))


def write(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def edited(text, *changes):
    """`text` with each (old, new) pair applied. A pair that matches nothing is a mistake in the test."""
    for old, new in changes:
        assert old in text, old
        text = text.replace(old, new)
    return text


def python(*arguments, **options):
    """Run a new Python process."""
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )


def python_without(modules, code):
    """Run `code` in a new process in which `modules` cannot be imported."""
    return python("-c", f"import sys; sys.modules.update(dict.fromkeys({modules!r}))\n{code}")
