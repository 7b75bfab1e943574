"""A class's worth of files in one check."""

import csv
import json

import pytest

import port
from parity_tests.support import REFERENCE, edited, write
from parity_tests.support.course_files import BUNDLED, PLAIN, notebook
from port.parity import check
from port.parity.course import entry
from port.parity.course.live import LiveR

WRONG = edited(PLAIN, ("dw2 = 1 / m * ", "dw2 = "))
SETTINGS = [word for name, value in BUNDLED.items() for word in (f"--{name.replace('_', '-')}", value)]


def test_a_repeated_option_checks_both_files(no_r, nnport, tmp_path):  # P9
    wrong, right = write(tmp_path / "wrong.py", WRONG), write(tmp_path / "right.py", PLAIN)
    status, output, _ = nnport("parity", *SETTINGS, "--py-file", wrong, "--py-file", right)
    assert status == 1 and f"{wrong}: FAILED" in output and f"{right}: passed" in output and "1 of 2 files" in output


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
    assert "timed out" in result["files"][1]["error"] and result["files"][0]["runs"][0]["divergences"][0]["py_line"]
    rows = list(csv.DictReader((tmp_path / "marks.csv").read_text().splitlines()))
    assert [row["backward_prop"] for row in rows] == ["differs", "not checked", "agrees", "not checked"]
    assert rows[0]["file"] == "'=a.py" and "SyntaxError" in rows[3]["message"]
    page = (tmp_path / "marks.html").read_text()
    assert "dw2 = (dz2 @ a1.T)" in page and '>FAILED</td><td class="label">backward_prop</td>' in page


def test_r_runs_once_for_each_seed(live_r, tmp_path, monkeypatch):
    starts, start = [], LiveR.__init__
    monkeypatch.setattr(LiveR, "__init__", lambda *arguments: starts.append(start(*arguments)))
    files = [write(tmp_path / f"{number}.py", PLAIN) for number in range(3)]
    report = check(py_file=files, seed=[1, 2], iters=5, jobs=2)
    assert report.passed and len(starts) == 2 and [run.seed for run in report.files[2].runs] == [1, 2]


def test_a_folder_of_r_files(live_r, tmp_path):
    text = REFERENCE.read_text()
    write(tmp_path / "a.R", edited(text, ("- learning_rate * grads$db1", "- 0.9 * grads$db1")))
    write(tmp_path / "b.R", edited(text, ("  cost_history <- n", '  quit("no")\n  cost_history <- n')))
    write(tmp_path / "c.Rmd", f"# Homework\n```{{r}}\n{text}```\n")
    a, b, c = check(r_file=tmp_path, iters=5, jobs=2).files
    assert (a.functions["update_params"], "quits R" in b.error, c.passed) == ("differs", True, True)


def test_a_folder_without_code_is_refused_and_inner_folders_are_pointed_out(tmp_path):
    (tmp_path / "ana").mkdir()
    write(tmp_path / "ana" / "net.py", PLAIN)
    with pytest.raises(ValueError, match="holds no file"), pytest.warns(port.Notice, match="'ana'"):
        check(py_file=tmp_path)
