"""Only R's one run of a script changes the user's files."""

import csv
import os
import sqlite3
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import ModuleType

import pytest

from parity_tests.support import REFERENCE, ROOT, edited, write
from port.parity import Pair, verify
from port.parity.running.python_files import on_scratch_files


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for name in ("mine.csv", "data/rows.csv"):
        write(tmp_path / name, "a\n1\n")
    return tmp_path


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.is_dir() or path.read_bytes() for path in folder.rglob("*")}


# Each changes files, and then asserts that it sees its own change.
CHANGES = [
    "open('mine.csv', 'a').write('2'); assert open('mine.csv').read().endswith('1\\n2')",
    "pd.DataFrame({'b': [5]}).to_csv(Path('mine.csv').absolute()); assert pd.read_csv('mine.csv').b[0] == 5",
    "np.save('data/new', [3]); assert np.load('data/new.npy') == 3; assert len(glob.glob('data/*')) == 2",
    "Path('mine.csv').unlink(); assert not os.path.exists('mine.csv') and os.listdir() == ['data']",
    "shutil.rmtree('data'); assert not Path('data/rows.csv').exists(); os.mkdir('data'); assert not os.listdir('data')",
    "os.makedirs('out/a'); os.chdir('out'); shutil.copy('../mine.csv', 'a'); assert os.listdir('a') == ['mine.csv']",
    "os.makedirs('data', exist_ok=True); assert os.listdir('data') == ['rows.csv']",
    "shutil.move('data', 'moved'); assert open('moved/rows.csv').read() and not os.path.isdir('data')",
    "f = tempfile.NamedTemporaryFile(dir='.', delete=False); f.close(); os.replace(f.name, 'mine.csv')",
    "d = tempfile.TemporaryDirectory(); Path(d.name, 'x').touch(); assert os.listdir(d.name); d.cleanup()",
    "c = sqlite3.connect('new.db'); c.execute('create table t (a)'); c.close(); assert os.path.isfile('new.db')",
    "c = sqlite3.connect('file:new.db?mode=rwc', uri=True); c.execute('create table t (a)'); c.close()",
    "np.savetxt('mine.csv', [7]); assert np.loadtxt('mine.csv') == 7",
    "t = tarfile.open('new.tar', 'w'); t.add('mine.csv'); t.close(); remove('new.tar')",
    "__name__ = 'pandas.io.parquet'; io.FileIO(os.path.expanduser('mine.csv'), 'w').close()",
    "joblib.Parallel(2)(joblib.delayed(np.savetxt)(path, [1]) for path in ['mine.csv'])",
    "t = threading.Thread(target=os.remove, args=['mine.csv']); t.start(); t.join()",
    "pytest.raises(PermissionError, io.FileIO, 'mine.csv', 'w')",
]
IMPORTS = "import glob, io, os, shutil, sqlite3, tarfile, tempfile, threading, pytest, numpy as np, pandas as pd\n"


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("code", CHANGES)
def test_python_sees_its_changes_and_the_folder_does_not(folder, monkeypatch, code):
    before, module = contents(folder), ModuleType("translation")
    names = vars(module)
    monkeypatch.setitem(sys.modules, "translation", module)
    exec(IMPORTS + "import joblib\nfrom os import remove\nfrom pathlib import Path", names)
    with on_scratch_files():
        exec(code, names)
    os.chdir(folder)
    assert contents(folder) == before


def test_checks_in_several_threads_each_keep_off_the_files(folder):
    def overwrite(_):
        with on_scratch_files():
            time.sleep(0.01)
            Path("mine.csv").write_text("changed")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(overwrite, range(12)))
    assert Path("mine.csv").read_text() == "a\n1\n"


WRITING_R = """
step <- function(x) {
  write.csv(x, "latest.csv"); cat(x, "\\n", file = file.path(getwd(), "log.txt"), append = TRUE)
  dir.create(paste0("step", x)); saveRDS(x, file.path(paste0("step", x), "x.rds")); unlink(paste0("step", x - 1), TRUE)
  data.table::fwrite(list(x), "fast.csv")
  pdf(paste0("plot", x, ".pdf")); plot(x); dev.off(); file.remove(paste0("plot", x, ".pdf"))
  y <- 2 * readRDS(file.path(paste0("step", x), "x.rds"))
  y
}
"""
WRITING_PYTHON = f"""
import subprocess
def step(x):
    with open("log.txt", "a") as log:
        log.write("python")
    subprocess.run([{sys.executable!r}, "-c", "open('latest.csv', 'w')"])
    y = 3 * x
    return y
"""


def assert_as_r_left_it(folder, calls):
    names = {"a.R", "a.py", "mine.csv", "data", "latest.csv", "log.txt", "fast.csv", f"step{calls}"}
    assert {path.name for path in folder.iterdir()} - {"calls.nnport"} == names
    assert Path("log.txt").read_text().split() == [str(x + 1) for x in range(calls)]
    assert Path("latest.csv").read_text().endswith(f",{calls}\n") and Path("fast.csv").read_text() == f"{calls}\n"


@pytest.mark.live_r
def test_tracing_and_recording_leave_the_files_as_r_wrote_them(folder):
    write(folder / "a.R", WRITING_R + "for (i in 1:3) step(i)")
    write(folder / "a.py", WRITING_PYTHON)
    for options in ({"record": "calls.nnport"}, {"against": "calls.nnport"}):
        assert verify("a.R", "a.py", **options).divergences[0].variable == "y"
        assert_as_r_left_it(folder, 3)


@pytest.mark.live_r
def test_a_repeated_call_reaches_no_folder_archive_or_open_connection(folder):
    with zipfile.ZipFile("d.zip", "w") as archive:
        archive.writestr("mine.csv", "from the archive")
    script = """
    log <- file("log.txt", "w"); archive <- normalizePath("d.zip")
    f <- function(x) { cat(x, file = log); file.copy("rows.csv", "..", TRUE); unzip(archive); stopifnot(x > 0); x }
    setwd("data"); f(1); try(f(-1)); cat("cleaned", file = "rows.csv"); cat("edited", file = "mine.csv"); setwd("..")
    """
    assert verify(write(folder / "a.R", script), write(folder / "a.py", "def f(x): return 0")).verdict == "failed"
    found = [Path(name).read_text() for name in ("log.txt", "rows.csv", "mine.csv", "data/mine.csv")]
    assert found == ["1-1", "a\n1\n", "a\n1\n", "edited"]


@pytest.mark.live_r
def test_a_pair_leaves_the_files_as_r_wrote_them(folder):
    code = {}
    exec(write(folder / "a.py", WRITING_PYTHON).read_text(), code)
    pair = Pair("step", code["step"], write(folder / "a.R", WRITING_R))
    assert [pair.check(x).verdict for x in (1, 2)] == ["differs"] * 2
    assert_as_r_left_it(folder, 2)


@pytest.mark.live_r
def test_a_pair_repeats_no_call_that_can_write_to_an_open_file_or_database(folder):
    with (folder / "log.txt").open("w") as log, closing(sqlite3.connect(folder / "log.db")) as database:
        database.execute("create table calls (x)")
        writer = csv.writer(log)
        for note in (lambda x: writer.writerow([x]), lambda x: database.execute("insert into calls values (1)")):
            result = Pair("base::sqrt", lambda x, note=note: note(x) and x / 2).check(9)
            assert result.verdict == "differs" and "not called again" in result.divergence.hint
        assert database.execute("select count(*) from calls").fetchone() == (1,)
    assert (folder / "log.txt").read_text() == "9\n"


@pytest.mark.live_r
def test_no_page_replaces_the_scripts_plots(folder, nnport):
    status, _, err = nnport(
        "verify", write(folder / "a.R", "plot(1)"), write(folder / "a.py", ""), "--html", "Rplots.pdf"
    )
    assert status == 2 and "would overwrite" in err and (folder / "Rplots.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.live_r
@pytest.mark.parametrize(
    ("option", "name"),
    [("--html", "h.R"), ("--html", "helper.py"), ("--record", "mine.csv"), ("--record", "data/rows.csv")],
)
def test_no_output_replaces_a_file_that_either_side_reads(folder, nnport, option, name):
    write(folder / "h.R", "f <- function(x) x")
    write(folder / "helper.py", "def f(x): return x")
    write(folder / "a.R", "source('h.R'); f(data.table::fread('mine.csv')$a)")
    write(folder / "a.py", "from helper import f\nopen('data/rows.csv').close()")
    before = contents(folder)
    status, _, err = nnport("verify", "a.R", "a.py", option, name)
    assert status == 2 and "would overwrite" in err and contents(folder) == before


@pytest.mark.live_r
def test_the_courses_check_changes_no_file_and_replaces_none_that_the_code_reads(folder, nnport):
    writing = ("get_cost <- function(x, y, cache) {", "get_cost <- function(x, y, cache) { cat(1, file = 'mine.csv');")
    write(folder / "network.R", edited(REFERENCE.read_text(), writing))
    write(folder / "a.R", "source('network.R')")
    python = (ROOT / "parity_tests" / "support" / "plain_translation.py").read_text()
    write(folder / "a.py", python + "open('data/rows.csv').read(); np.savetxt('mine.csv', [0])")
    before = contents(folder)
    for option, name in (("--out", "data/rows.csv"), ("--record", "network.R")):
        status, _, err = nnport("parity", "--r-file", "a.R", "--py-file", "a.py", "--iters", 2, option, name)
        assert status == 2 and "would overwrite" in err and contents(folder) == before
