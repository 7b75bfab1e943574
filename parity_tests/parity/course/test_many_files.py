"""A class's worth of files in one check."""

import csv
import json
import zipfile
from pathlib import Path

import pytest

import port
from parity_tests.support import REFERENCE, edited, write
from parity_tests.support.course_files import BUNDLED, PLAIN, notebook
from port.parity import check
from port.parity.course import entry
from port.parity.course.live import LiveRun

WRONG = edited(PLAIN, ("dw2 = 1 / m * ", "dw2 = "))
SETTINGS = [word for name, value in BUNDLED.items() for word in (f"--{name.replace('_', '-')}", value)]


def test_a_repeated_option_checks_both_files(no_r, nnport, tmp_path):
    wrong, right = write(tmp_path / "wrong.py", WRONG), write(tmp_path / "right.py", PLAIN)
    status, output, _ = nnport("parity", *SETTINGS, "--py-file", wrong, "--py-file", right)
    assert status == 1 and f"{wrong}: FAILED" in output and f"{right}: passed" in output and "1 of 2 files" in output
    assert "dw2 = (dz2 @ a1.T)" in output


def test_a_folder_gives_json_a_table_and_a_page_whatever_one_file_does(no_r, nnport, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(entry, "DEFAULT_TIMEOUT", 8)
    files = {"=a.py": WRONG, "b.py": "import time; time.sleep(999)", "c.ipynb": notebook([PLAIN]), "d.py": "def f(:"}
    ignored = {"notes.txt": "", "r.ipynb": notebook(["1"], language="R"), "._a.py": ""}
    for name, text in (files | ignored).items():
        write(tmp_path / name, text)
    options = "--jobs", 2, "--json", "--out", "marks.csv", "--html", "marks.html"
    status, output, _ = nnport("parity", *SETTINGS, "--py-file", ".", *options)

    result = json.loads(output)
    assert (status, result["passed"], [file["file"] for file in result["files"]]) == (1, False, list(files))
    assert [file["passed"] for file in result["files"]] == [False, False, True, False]
    assert [each["verdict"] for each in (result, *result["files"])] == ["failed"] * 2 + [
        "incomplete",
        "passed",
        "incomplete",
    ]
    assert "timed out" in result["files"][1]["error"] and result["files"][0]["runs"][0]["divergences"][0]["py_line"]
    rows = list(csv.DictReader((tmp_path / "marks.csv").read_text().splitlines()))
    assert [row["backward_prop"] for row in rows] == ["differs", "not checked", "agrees", "not checked"]
    assert rows[0]["file"] == "'=a.py" and "SyntaxError" in rows[3]["message"]
    page = (tmp_path / "marks.html").read_text()
    assert "dw2 = (dz2 @ a1.T)" in page and '<td class="bad"><a href="#row-1">' in page and 'id="row-1"' in page
    assert [row["score"] for row in rows] == ["6", "0", "8", "0"]


@pytest.mark.live_r
def test_r_runs_once_for_each_seed(tmp_path, monkeypatch):
    starts, start = [], LiveRun.__init__
    monkeypatch.setattr(LiveRun, "__init__", lambda *arguments: starts.append(start(*arguments)))
    files = [write(tmp_path / f"{number}.py", PLAIN) for number in range(3)]
    report = check(py_file=files, seed=[1, 2], iters=5, jobs=2)
    assert report.passed and len(starts) == 2 and [run.seed for run in report.files[2].runs] == [1, 2]


@pytest.mark.live_r
def test_a_folder_of_r_files(tmp_path):
    text = REFERENCE.read_text()
    write(tmp_path / "a.R", edited(text, ("- learning_rate * grads$db1", "- 0.9 * grads$db1")))
    write(tmp_path / "b.R", edited(text, ("  cost_history <- n", '  quit("no")\n  cost_history <- n')))
    write(tmp_path / "c.Rmd", f"# Homework\n```{{r}}\n{text}```\n")
    a, b, c = check(r_file=tmp_path, iters=5, jobs=2).files
    assert (a.functions["update_params"], "quits R" in b.error, c.passed) == ("differs", True, True)


def test_every_submission_in_a_folder_gets_a_row(no_r, tmp_path):
    files = {"a.py": PLAIN, "b/task.py": WRONG, "d.py.txt": WRONG, "__e.py": WRONG, "f/src/net.py": PLAIN}
    files |= {"g/net.py": PLAIN, "g/old.py": WRONG, "h.R": REFERENCE.read_text(), "i.pdf": "%PDF-1.4", ".j.py": WRONG}
    others = {"notes.txt": "Mark get_cost first.", "data/d.csv": "a,b", "__init__.py": "", "b/.cache/task.py": PLAIN}
    for name, text in (files | others).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write(tmp_path / name, text)
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        archive.writestr("task.py", WRONG)
    with pytest.warns(port.Notice, match="get no row: 'data', 'notes.txt'"):
        report = check(py_file=tmp_path, **BUNDLED)

    rows = {Path(each.file).relative_to(tmp_path).as_posix(): each for each in report.files}
    assert {name: each.verdict for name, each in rows.items()} == {
        **dict.fromkeys(["a.py", "f"], "passed"),
        **dict.fromkeys(["b", "c.zip", "d.py.txt", "__e.py", "g", ".j.py"], "failed"),
        **dict.fromkeys(["h.R", "i.pdf"], "incomplete"),
    }
    assert "net.py scores 8, old.py scores 6" in rows["g"].message and "no Python code" in rows["h.R"].error
    assert not report and not rows["g"] and "FAILED: 2 of 10 files passed. Failed: 6. Incomplete: 2." in str(report)


def test_a_folder_with_a_file_that_cannot_be_run_is_incomplete(no_r, nnport, tmp_path):
    write(tmp_path / "a.py", PLAIN), write(tmp_path / "b.py", "def f(:")
    status, output, _ = nnport("parity", *SETTINGS, "--py-file", tmp_path)
    assert status == 1 and "b.py: INCOMPLETE" in output and "INCOMPLETE: 1 of 2 files passed." in output


@pytest.mark.live_r
def test_the_r_file_is_no_submission_in_the_folder_of_python_files(tmp_path):
    write(tmp_path / "a.py", PLAIN)
    assert check(r_file=write(tmp_path / "course.R", REFERENCE.read_text()), py_file=tmp_path, iters=2)


def test_a_folder_without_code_is_refused(tmp_path):
    write(tmp_path / "notes.txt", "")
    with pytest.raises(ValueError, match="holds no file"):
        check(py_file=tmp_path)


def test_a_pattern_that_the_shell_left_is_expanded(no_r, nnport, tmp_path):
    folder = tmp_path / "class [1]"
    folder.mkdir()
    wrong, right = write(folder / "b.py", WRONG), write(folder / "a.py", PLAIN)
    _, output, _ = nnport("parity", *SETTINGS, "--json", "--py-file", folder / "*.py")
    assert [file["file"] for file in json.loads(output)["files"]] == [str(right), str(wrong)]
    status, _, error = nnport("parity", "--py-file", folder / "*.ipynb")
    assert status == 2 and "No file matches" in error
    assert nnport("parity", "--py-file", folder / "?.py", "--out", right)[0] == 2 and right.read_text() == PLAIN
