"""A user's own data, and recordings of runs on it."""

import zipfile

import numpy as np
import pytest

import port
from parity_tests.support import DEFAULT_CSV, ROOT, edited, write
from port._base.errors import MissingPrerequisite
from port.columns.table import Spelling
from port.parity import assert_parity, check
from port.parity.course import recording
from port.parity.course.inputs import gather

TABLE = """size,"kind""); stop(""x",price,Sold
3,oak,10.5,yes
5,Pine,7.25,no
2,oak,12,no
8,élm,3.5,yes
4,Pine,9,no
"""


def from_text(tmp_path, text):
    return gather(None, None, write(tmp_path / "t.csv", text), "sold", Spelling())


def test_a_table_is_prepared_as_in_r(any_r):
    theirs = any_r(
        """function(path) {
          table <- fastDummies::dummy_cols(read.csv(path), remove_selected_columns = TRUE)
          t(scale(table[1:1000, names(table) != "default"]))[, 1:20]
        }""",
        str(DEFAULT_CSV),
    )
    np.testing.assert_allclose(
        gather(None, None, DEFAULT_CSV, "default", Spelling()).x[:, :20], theirs, rtol=0, atol=1e-14
    )


def test_text_is_read_as_r_reads_it(live_r, tmp_path):
    text = "grade,price,note,flag,sold\na,$7,,T,1\nA,$12,x,F,0\nb,$7, x,T,0\na,$9,x,F,1\n"
    with pytest.warns(port.Notice, match="as text"):
        x = from_text(tmp_path, text).x
    expected = live_r(
        """function(path) {
          table <- fastDummies::dummy_cols(read.csv(path), remove_selected_columns = TRUE)
          t(scale(table[names(table) != "sold"]))
        }""",
        str(tmp_path / "t.csv"),
    )
    assert x.shape == expected.shape == (10, 4)
    np.testing.assert_allclose(x, expected, rtol=0, atol=1e-14)


@pytest.mark.filterwarnings("ignore::port.Notice")
def test_another_way_of_saving_gives_the_same_inputs(tmp_path):
    resaved = "Timber;;;\r\n" + edited(TABLE, (",", ";"), (".", ","), ("\n", "\r\n")) + ";;;\r\n"
    clean, other = from_text(tmp_path, TABLE), from_text(tmp_path, resaved)
    assert np.array_equal(clean.x, other.x) and other.y.tolist() == [[1, 0, 0, 1, 0]]
    assert clean.fingerprint == other.fingerprint


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([("12,no", "12,maybe")], "'Sold' has 3 value"),
        ([("12,no", "12,")], "'Sold' has 1 missing.*row 3"),
        ([("7.25", "NA")], "'price' has 1 missing.*row 2"),
        ([("élm", "NA")], "kind.* has 1 missing"),
        ([("7.25", "Inf")], "'price' has an infinite"),
        ([("Pine", "oak"), ("élm", "oak")], "kind.* is constant"),
        ([("Sold", "Bought")], "no column 'sold'"),
    ],
)
def test_a_table_that_the_course_cannot_take_is_refused(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        from_text(tmp_path, edited(TABLE, *changes))


@pytest.fixture
def stored(live_r, tmp_path, request):
    """A recording of two seeds on TABLE, after which R is gone."""
    data = write(tmp_path / "t.csv", TABLE)
    assert_parity(data=data, target="Sold", seed=[1, 2], iters=60, hidden_neurons=3, record=tmp_path / "runs", jobs=2)
    request.getfixturevalue("no_r")
    return {"data": data, "target": "Sold", "against": tmp_path / "runs"}


def test_a_recording_checks_without_r_and_refuses_anything_else(stored, tmp_path):
    runs = assert_parity(**stored).runs
    assert [(run.seed, run.source, run.settings.iters) for run in runs] == [(1, "recorded", 60), (2, "recorded", 60)]
    assert [run.seed for run in check(**stored, seed=2).runs] == [2]
    with pytest.raises(ValueError, match="has no run with"):
        check(**stored, seed=42)
    with pytest.raises(ValueError, match="other data"):
        check(against=stored["against"])

    inputs = from_text(tmp_path, TABLE)
    assert_parity(np.nextafter(inputs.x, 9), inputs.y, against=stored["against"])
    with pytest.raises(ValueError, match="other data"):
        check(inputs.x + np.eye(*inputs.x.shape) * 1e-9, inputs.y, against=stored["against"])
    with pytest.raises(ValueError, match="other data"):
        check(**stored | {"data": write(tmp_path / "u.csv", edited(TABLE, ("10.5", "10.6")))})

    content = stored["against"].read_bytes()
    with zipfile.ZipFile(stored["against"]) as archive:
        unpacked = b"".join(map(archive.read, archive.namelist()))
    assert str(ROOT).encode() not in unpacked and not any(cell.tobytes() in unpacked for cell in inputs.x.flat)
    with pytest.raises(ValueError, match="cut short"):
        check(**stored | {"against": write(tmp_path / "half", content[: len(content) // 2])})


@pytest.mark.live_r
def test_an_exact_run_can_be_recorded(tmp_path, request):
    check(iters=30, exact=True, record=tmp_path / "runs")
    request.getfixturevalue("no_r")
    assert assert_parity(against=tmp_path / "runs").runs[0].to_dict()["differing_bits"] == 0


def test_bundled_runs_serve_the_default_matrices_and_no_others(no_r, default_xy):
    x, y = default_xy
    assert check(x, y, iters=1000).passed
    with pytest.raises(MissingPrerequisite, match="no recorded run"):
        check(x, 1 - y, iters=1000)
    assert {run.reference.provenance.r_version[0] for run in recording.read_bundled()} == {"4"}


def test_bad_arguments_are_value_errors():
    for options in (
        {"x": [[1, 2]]},
        {"target": "a"},
        {"seed": []},
        {"iters": 0},
        {"against": "a", "record": "b"},
        {"py_file": []},
        {"timeout": 0},
        {"r_file": ["a", "b"], "py_file": ["c", "d"]},
    ):
        with pytest.raises(ValueError):
            port.parity.check(**options)


def test_a_missing_translation_is_refused_before_r_starts():
    with pytest.raises(ValueError, match=r"Cannot read absent\.py"):
        check(r_file="absent.R", py_file="absent.py")
