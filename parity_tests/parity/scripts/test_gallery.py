"""Right translations pass, and wrong ones are blamed at the right line: with live R, and against its recording."""

from textwrap import dedent

import pytest

from parity_tests.parity.scripts.gallery import GALLERY, PYTHON_IMPORTS, R_DATA
from parity_tests.support import write
from port.parity import verify

pytestmark = pytest.mark.live_r


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gallery")
    write(folder / "all.R", R_DATA + "".join(dedent(example.r) for example in GALLERY.values()))
    for name, wrong in (("right.py", False), ("wrong.py", True)):
        write(folder / name, PYTHON_IMPORTS + "".join(example.translation(wrong) for example in GALLERY.values()))
    return folder


@pytest.fixture(scope="module")
def live(folder):
    return verify(folder / "all.R", folder / "wrong.py", record=folder / "all.nnport")


@pytest.fixture(scope="module")
def recorded(folder, live):
    return verify(folder / "all.R", folder / "wrong.py", against=folder / "all.nnport")


def test_right_translations_pass(folder):
    report = verify(folder / "all.R", folder / "right.py")
    assert report.functions == dict.fromkeys(GALLERY, "agrees"), report
    assert report.passed and not report.divergences


@pytest.mark.parametrize("name", GALLERY)
def test_a_slip_is_blamed_at_its_line(folder, live, name):
    assert live.functions[name] == "differs" and not live.passed
    example, divergence = GALLERY[name], next(each for each in live.divergences if each.function == name)
    r_line = (folder / "all.R").read_text().split("\n")[divergence.r_line - 1]
    py_line = (folder / "wrong.py").read_text().split("\n")[divergence.py_line - 1]
    assert divergence.variable == example.variable, divergence
    assert r_line.endswith("#!") and r_line in example.r, divergence
    assert py_line.endswith("#!") and py_line in example.translation(wrong=True), divergence
    assert example.hint in (divergence.hint or "") if example.hint else divergence.hint is None, divergence


def test_a_recording_gives_what_live_r_gives(live, recorded):
    assert recorded.functions == live.functions and recorded.divergences == live.divergences
