"""A course platform's export, as it comes."""

import csv
import io
import re
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest

from parity_tests.support import edited, write
from parity_tests.support.course_files import BUNDLED, PLAIN, notebook
from port.parity import check
from port.parity.course import exports, submissions

pytestmark = pytest.mark.filterwarnings("ignore::port.Notice")

WRONG = edited(PLAIN, ("dw2 = 1 / m * ", "dw2 = "))
SIGMOID = "def sigmoid_activation(x):\n    return 1 / (1 + np.exp(-x))\n"
NEEDS_UTILS = edited(PLAIN, (SIGMOID, "from utils import sigmoid_activation\n"))
UTILS = f"import numpy as np\n{SIGMOID}"
SETTINGS = [word for name, value in BUNDLED.items() for word in (f"--{name.replace('_', '-')}", value)]


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def folder_of(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        write(root / name, text)
    return root


def listed(tmp_path, *exported):
    """Each student's main files, with the files beside the first; or else why there is none."""
    scratch = Path(tempfile.mkdtemp(dir=tmp_path))
    rows = submissions.list_submissions(None, exported, scratch)[1].rows
    return {row.student: [Path(path).name for path in row.code] or row.problems[0] for row in rows}


def test_a_zip_gives_each_student_a_row_a_score_and_a_page_of_their_own(no_r, nnport, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    layers, training = WRONG[: WRONG.index("def train_nn")], WRONG[WRONG.index("def train_nn") :]
    files = {
        "Ana Pérez_11_assignsubmission_file/net.py": NEEDS_UTILS,
        "Ana Pérez_11_assignsubmission_file/utils.py": UTILS,
        "Ana Pérez_11_assignsubmission_onlinetext/onlinetext.html": "<p>Done</p>",
        "Bo_12_assignsubmission_file/work.zip": zipped(
            {"w/layers.py": layers, "w/main.py": "import layers as L\n" + re.sub(r"= (\w+)\(", r"= L.\1(", training)}
        ),
        "Cy_13_assignsubmission_file/report.pdf": "%PDF-1.4",
        "__MACOSX/Ana Pérez_11_assignsubmission_file/._net.py": "\0",
        ".DS_Store": "\0",
        "index.html": "<p>The class</p>",
    }
    write(tmp_path / "export.zip", zipped(files))
    outputs = "--out", "marks.csv", "--html", "marks.html", "--feedback", "pages"
    status, output, _ = nnport("parity", *SETTINGS, "--py-file", "export.zip", *outputs)

    rows = list(csv.DictReader(Path("marks.csv").read_text("utf-8").splitlines()))
    assert [(row["student"], row["score"]) for row in rows] == [("Ana Pérez_11", "8"), ("Bo_12", "6"), ("Cy_13", "0")]
    assert status == 1 and "no Python code, only 'report.pdf'" in rows[2]["message"]
    assert str(Path("export.zip/Bo_12_assignsubmission_file/work.zip/w/layers.py, line 50")) in output
    pages = {path.stem: path.read_text("utf-8") for path in Path("pages").iterdir()}
    assert pages.keys() == {row["student"] for row in rows}
    for student, page in pages.items():
        assert [name for name in pages if name in page] == [student]
        assert ("dw2 = (dz2 @ a1.T)" in page) == (student == "Bo_12")
    assert not any("nnport-" in text for text in (output, *pages.values(), Path("marks.html").read_text("utf-8")))


@pytest.mark.parametrize(
    ("names", "students"),
    [
        (["{0}_{1}_assignsubmission_file_{2}"], ["ana_1001", "bo_1002"]),
        (["{0}_{1}_77123_{2}"], ["ana_1001", "bo_1002"]),
        (
            ["Task 4_{0}_attempt_2027-01-04-10-00-00_{2}", "Task 4_{0}_attempt_2027-01-04-10-00-00.txt"],
            ["Task 4_ana", "Task 4_bo"],
        ),
        (["{1}-55 - {0} - Jan 4, 2027 1040 AM - {2}"], ["1001-55 - ana", "1002-55 - bo"]),
        (["export/task 4/{0}/src/{2}", "export/grades.csv", "export/task 4/{0}/venv/lib/net.py"], ["ana", "bo"]),
    ],
    ids=["Moodle", "Canvas", "Blackboard", "Brightspace", "inside folders"],
)
def test_a_students_files_make_one_row(tmp_path, names, students):
    files = {
        name.format(student, number, file): text if name == names[0] else "Submitted."
        for name in names
        for student, number in (("ana", 1001), ("bo", 1002))
        for file, text in (("net.py", NEEDS_UTILS), ("utils.py", UTILS))
    }
    assert listed(tmp_path, write(tmp_path / "e.zip", zipped(files))) == {student: ["net.py"] for student in students}


def test_the_main_file_is_the_one_with_the_functions(tmp_path):
    files = {
        "a/test_net.py": "from net import *\nmodel = train_nn(x, y, 1, 1, 1)\ntrain_nn(x, y, 1, 1, 1)",
        "a/net.py": PLAIN.replace("\n", "\r"),
        "a/README.txt": PLAIN,
        "a/.ipynb_checkpoints/net.py": WRONG,
        "a/template.py": re.sub(r"(?m)^    return .*", "    raise NotImplementedError", PLAIN),
        "b/net.ipynb": notebook([PLAIN]),
        "b/plots.py": "import matplotlib",
        "c.py": NEEDS_UTILS,
        "c.pdf": "%PDF",
        "utils.py": UTILS,
    }
    export = folder_of(tmp_path / "class", files)
    (export / "d").mkdir()
    with tarfile.open(export / "e.tar.gz", "w:gz") as tar:
        tar.add(export / "a", "work")
    rows = listed(tmp_path, export)
    assert "no Python code" in rows.pop("d")
    assert rows == {"a": ["net.py"], "b": ["net.ipynb"], "c": ["c.py"], "e": ["net.py"]}


def test_names_that_only_look_like_a_platforms_keep_their_rows(tmp_path):
    files = dict.fromkeys(["task_2027_31415_ana.py", "task_2027_27182_bo.py"], PLAIN)
    assert len(listed(tmp_path, folder_of(tmp_path / "class", files))) == 2


def test_a_helpers_guard_is_named_though_its_own_demo_fails(no_r, tmp_path):
    utils = UTILS.replace("exp(-x)", "exp(-np.clip(x, -500, 500))") + "print(sigmoid(0))\n"
    [row] = check(py_file=folder_of(tmp_path, {"a/net.py": NEEDS_UTILS, "a/utils.py": utils}), **BUNDLED).files
    [divergence] = row.runs[0].divergences
    assert (divergence.yours.line.file, divergence.py_line) == (str(tmp_path / "a" / "utils.py"), 3)
    assert "clips" in divergence.hint and "line 4 of utils.py: NameError" in row.notices[0]


def test_one_students_file_cannot_stand_in_for_anothers(no_r, tmp_path):
    files = {"ana.py": NEEDS_UTILS, "utils.py": UTILS, "bo.py": "from ana import *"}
    assert [row.score for row in check(py_file=folder_of(tmp_path, files), **BUNDLED).files] == [8, 0]


def test_a_bad_archive_costs_only_its_own_row_and_nothing_is_written_outside(tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "STUDENT_LIMIT", (1, 100))
    nested = zipped({"net.py": PLAIN})
    for _ in range(5):
        nested = zipped({"again.zip": nested})
    files = {
        "big.zip": zipped({"net.py": PLAIN, "zeros": bytes(2_000_000)}),
        "cut.zip": zipped({"net.py": PLAIN})[:200],
        "deep.zip": nested,
        "out.zip": zipped({"../../../../escaped.py": PLAIN, str(tmp_path / "absolute.txt"): ""}),
    }
    rows = listed(tmp_path, folder_of(tmp_path / "class", files))
    assert "limit of 1 MB" in rows["big"] and "damaged" in rows["cut"] and "too many other archives" in rows["deep"]
    assert rows["out"] == ["escaped.py"] and not (tmp_path / "absolute.txt").exists()
    assert [path.parent.name for path in tmp_path.rglob("escaped.py")] == ["out.zip"]


@pytest.mark.posix
def test_a_link_is_not_followed_to_another_students_work(tmp_path):
    export = folder_of(tmp_path / "class", {"ana/net.py": PLAIN, "bo/notes.txt": ""})
    (export / "bo" / "net.py").symlink_to(export / "ana" / "net.py")
    with tarfile.open(export / "cy.tar", "w") as tar:
        tar.add(export / "bo", "work")
    rows = listed(tmp_path, export)
    assert "no Python code" in rows["bo"] and "no Python code" in rows["cy"]


def test_an_export_past_the_limit_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(submissions, "EXPORT_LIMIT", (1, 2))
    with pytest.raises(ValueError, match="limit of 1 MB or 2 files.*unpack it yourself"):
        listed(tmp_path, write(tmp_path / "e.zip", zipped(dict.fromkeys(["a.py", "b.py", "c.py"], PLAIN))))
    assert not list(tmp_path.rglob("*.py"))


def test_an_output_never_lands_on_a_students_work(nnport, tmp_path):
    export = folder_of(tmp_path / "class", {"ana/net.py": PLAIN, "ana/report.html": "mine"})
    for option, path in (("--html", export / "ana/report.html"), ("--feedback", export / "pages")):
        assert nnport("parity", "--py-file", export, option, path)[0] == 2
    assert nnport("parity", "--py-file", export, "--feedback", tmp_path, "--html", tmp_path / "ana.html")[0] == 2
    assert (export / "ana/report.html").read_text() == "mine"


def test_a_function_that_ends_its_process_costs_only_its_own_mark(no_r, tmp_path):
    write(tmp_path / "a.py", edited(PLAIN, ("    cost_history = []", "    cost_history = [input()]")))
    [row] = check(py_file=tmp_path, **BUNDLED).files
    assert (row.verdict, row.score) == ("incomplete", 7) and "waits for input on line 69" in row.message
