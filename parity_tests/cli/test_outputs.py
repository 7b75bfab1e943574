"""Outputs that are not plain files, and jobs that are stopped from outside."""

import errno
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

import port
from parity_tests.support import DEFAULT_CSV, python, write
from parity_tests.support.tables import for_target
from port._base.files import write_whole


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with a model and a table."""
    monkeypatch.chdir(tmp_path)
    port.fit(for_target("buys"), "buys", kind="linear").save("model")
    for_target("buys", 5).to_csv("rows.csv", index=False)
    return tmp_path


def shell(line):
    script = f'nnport() {{ "$0" -m port "$@"; }}; {line}'
    return subprocess.run(["bash", "-c", script, sys.executable], capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("out", ["/dev/stdout >>log", "- >>log", "/dev/fd/7 7>>log", "link >>log"])
@pytest.mark.posix
def test_an_open_descriptor_is_appended_to(nnport, folder, out):
    write(folder / "log", "earlier\n")
    (folder / "link").symlink_to("/dev/stdout")
    assert shell(f"nnport predict model rows.csv --out {out}").returncode == 0
    assert (folder / "log").read_text() == "earlier\n" + nnport("predict", "model", "rows.csv")[1]
    assert not (folder / "-").exists()


@pytest.mark.posix
def test_a_model_can_be_written_to_a_descriptor_a_pipe_or_a_device(folder):
    model = port.load("model")
    with (folder / "appended").open("ab") as file:
        model.save(f"/dev/fd/{file.fileno()}")
    os.mkfifo("pipe")
    with subprocess.Popen(["cp", "pipe", "piped"]):
        model.save("pipe")
    model.save(os.devnull)
    for copy in ("appended", "piped"):
        assert port.load(copy).predict_proba("rows.csv").equals(model.predict_proba("rows.csv"))
    assert Path("pipe").is_fifo() and Path(os.devnull).is_char_device()


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("kept", "read-only"),
        ("new/", "a folder"),
        pytest.param("loop", "symbolic links", marks=pytest.mark.posix),
        pytest.param("/dev/fd/987", "descriptor", marks=pytest.mark.posix),
    ],
)
def test_an_unusable_output_is_refused_before_the_table_is_read(nnport, folder, out, cause):
    write(folder / "kept", "precious").chmod(0o444)
    if out == "loop":
        (folder / "loop").symlink_to("loop")
    before = set(folder.iterdir())
    status, _, error = nnport("train", "absent.csv", "--target", "y", "--out", out)
    assert status == 2 and f"Cannot write {out}" in error and cause in error
    assert set(folder.iterdir()) == before and (folder / "kept").read_text() == "precious"


@pytest.mark.posix
def test_a_read_only_folder_is_refused_before_any_work():
    with tempfile.TemporaryDirectory() as locked:
        Path(locked).chmod(0o555)
        # An administrator may write anywhere, so the check runs as an ordinary user.
        code = f"import os, port._base.files as f; os.geteuid() or os.setuid(65534); f.check_output('{locked}/model')"
        assert "its folder is read-only" in python("-c", code).stderr


def test_an_output_that_another_program_holds_is_refused_before_the_work(nnport, folder, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "The process cannot access the file")

    if sys.platform != "win32":  # where an open file cannot be renamed
        monkeypatch.setattr(Path, "rename", refuse)
    with write(folder / "marks.csv", "precious").open():
        status, _, error = nnport("predict", "model", "absent.csv", "--out", "marks.csv")
    assert status == 2 and "close it" in error and (folder / "marks.csv").read_text() == "precious"


def test_piped_output_is_utf8_whatever_the_code_page(folder):
    for_target("buys").rename(columns={"age": "łączna"}).assign(stała=1).to_csv("t.csv", index=False)
    command = ["-m", "port", "train", "t.csv", "--target", "buys", "--model", "linear", "--out", "m"]
    done = python(*command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, encoding="utf-8")
    assert done.returncode == 0 and "łączna" in done.stdout and "stała" in done.stderr


AS_ON_WINDOWS = """
import errno, io, os, stat, sys, port._base.files
from port.cli.main import main
class Unread(io.FileIO):
    def write(self, data):
        if stat.S_ISFIFO(os.fstat(1).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")
        return len(data)
sys.stdout, port._base.files._Stream = io.TextIOWrapper(io.BufferedWriter(Unread(1, "wb"))), Unread
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize("out", [[], ["--out", "-"]], ids=["printed", "named"])
def test_a_reader_that_stops_early_on_windows_ends_the_job_quietly(folder, out):
    done = python("-c", AS_ON_WINDOWS, "predict", "model", "rows.csv", *out)
    assert (done.returncode, done.stderr) == (141, "")


def test_an_output_can_be_thrown_away(nnport, folder):
    assert nnport("predict", "model", "rows.csv", "--out", os.devnull) == (0, "", "")


def test_a_name_that_starts_with_a_tilde_is_a_file(nnport, folder):
    (folder / "rows.csv").rename("~rows.csv")
    assert nnport("predict", "model", "~rows.csv", "--out", "~new.csv")[0] == 0
    assert len((folder / "~new.csv").read_text().splitlines()) == 6


@pytest.mark.posix
def test_an_input_is_not_appended_to_through_a_descriptor(folder):
    before = (folder / "rows.csv").read_text()
    assert shell("nnport predict model rows.csv --out - >>rows.csv").returncode == 2
    assert (folder / "rows.csv").read_text() == before


@pytest.mark.posix
def test_closed_standard_streams_give_no_traceback(folder):
    done = shell("nnport predict model rows.csv >&-")
    assert done.returncode == 2 and done.stderr.startswith("nnport: Standard output is closed")
    done = shell("nnport predict model absent.csv 2>&-")
    assert (done.returncode, done.stdout) == (2, "")


def test_a_failed_write_leaves_nothing(tmp_path):
    out = write(tmp_path / "out", "precious")
    with pytest.raises(SystemExit), write_whole(out) as file:
        file.write(b"half")
        assert len(list(tmp_path.iterdir())) == 2
        sys.exit(143)
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "precious"


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        (["parity", "--py-file", "absent.py"], {"passed": False}),
        (["parity", "--iters", "many"], {"passed": False}),
        (["predict", "absent", "absent.csv"], {}),
    ],
)
def test_bad_input_is_json_when_json_is_asked_for(nnport, arguments, verdict):
    status, output, error = nnport(*arguments, "--json")
    assert status == 2 and json.loads(output) == verdict | {"error": error.removeprefix("nnport: ").strip()}


def members(group):
    listed = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True).stdout
    return [line for line in map(str.split, listed.splitlines()) if int(line[0]) == group and "Z" not in line[1]]


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize(("stop", "status"), [("SIGTERM", 143), ("SIGKILL", -9)])
@pytest.mark.posix
def test_no_worker_outlives_a_stopped_job(stop, status):
    command = [
        sys.executable,
        "-m",
        "port",
        "compare",
        DEFAULT_CSV,
        "--target",
        "default",
        "--folds",
        "100",
        "--jobs",
        "2",
    ]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as job:
        wait_until(lambda: len(members(job.pid)) >= 4)  # the job, its two workers and Python's resource tracker
        time.sleep(1)
        job.send_signal(signal.Signals[stop])
        assert job.wait(90) == status
    wait_until(lambda: not members(job.pid))
