"""Whatever a user's code does, it becomes a result or a message, and leaves no process behind."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from parity_tests.support import python, write
from port._base.errors import MissingPrerequisite
from port.parity.running.python_loader import UserCodeError, load_module
from port.parity.running.sources import read_python
from port.parity.running.worker import Worker, WorkerStopped, send_progress

CRASH = "import ctypes; ctypes.c_char.from_address(8).value"
RUN_R = (
    "from port.parity.running.bridge import R\nR()('function(code) eval(parse(text = code, keep.source = TRUE))', code)"
)


def run_python(path, **options):
    with Worker(path.name, **options) as worker:
        worker.create(load_module, read_python(path))


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def is_running(pid):
    if sys.platform == "win32":
        import _winapi

        with suppress(OSError):
            return _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid), 0) != 0
        return False
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(state) and "Z" not in state


def has_ended(pid):
    return soon(lambda: not is_running(pid))


# Starts a process that holds a read-only file open in the worker's folder, and says what must not be left.
LITTER = """
import os, subprocess, sys, tempfile
held = open(os.path.join(tempfile.gettempdir(), "held"), "w")
os.chmod(held.name, 0o444)
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)"], stdout=held)
left = tempfile.gettempdir(), [os.getpid(), os.getppid(), child.pid]
"""
MAKE_LITTER = f"exec({LITTER!r}, globals()) or left"


def is_cleared(folder, pids):
    return all(map(has_ended, pids)) and soon(lambda: not Path(folder).exists())


def test_objects_stay_in_the_worker_and_errors_come_back():
    seen = []
    with Worker("a.py", on_progress=seen.append) as worker:
        numbers = worker.create(list, (3, 1))
        numbers.append(2)
        worker.start(numbers.copy)
        assert worker.result() == [3, 1, 2]
        with pytest.raises(ValueError, match="not in list"):
            numbers.index(9)
        worker.call(send_progress, 5)
        assert seen == [5] and worker.call(os.getpid) != os.getpid()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import os; os._exit(0)", "exit status 0"),
        ("import sys\nsys.exit(0)", "exits on line 2"),
        (CRASH, "crashed .(SIGSEGV|an access violation)"),
        ("while True:\n  try: input()\n  except BaseException: pass", "waits for input on line 2"),
        ("x = 1\nbreakpoint()\nx = 2", "waits for input"),
        ("import os, time\nif not hasattr(os, 'fork') or os.fork(): os._exit(3)\ntime.sleep(99)", "exit status 3"),
    ],
)
def test_python_that_does_not_return_gives_the_file_and_the_cause(tmp_path, code, cause):
    with pytest.raises(WorkerStopped, match=f"^mine.py did not finish: .*{cause}"):
        run_python(write(tmp_path / "mine.py", code), timeout=30)


@pytest.mark.live_r
@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("f <- function() {\n try(q('no'))\n}\nf()", "quits R on line 2"),
        ("f <- function() {\n\n readline('?')\n}\nf()", "waits for input on line 3"),
        ("browser()", "waits for input"),
        ("scan()", "waits for input"),
        ("repeat {}", "timed out after 2 seconds"),
    ],
)
def test_r_that_does_not_return_gives_the_file_and_the_cause(code, cause):
    with Worker("mine.R", r=True, timeout=2) as worker:
        for _ in range(2):
            with pytest.raises(WorkerStopped, match=f"^mine.R did not finish: .*{cause}"):
                worker.call(exec, RUN_R, {"code": code})


def test_code_may_print_and_reconfigure_its_output(tmp_path, capfd):
    code = "import os, sys\nsys.stdout.reconfigure(encoding='utf-8')\nprint('é' * 10**6)\nos.system('echo hi')"
    run_python(write(tmp_path / "mine.py", code))
    assert capfd.readouterr() == ("", "")


def test_ctrl_c_stops_the_worker():
    with Worker("a.py") as worker:
        pid = worker.call(os.getpid)
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            worker.call(sum, range(10**15))
        assert has_ended(pid)


def test_a_busy_worker_does_not_outlive_a_killed_caller(tmp_path):
    script = write(
        tmp_path / "unguarded.py",
        "import json\nfrom port.parity.running.worker import Worker\nworker = Worker('a.py')\n"
        f"left = worker.call(eval, {MAKE_LITTER!r})\n"
        "worker.start(sum, range(10**15))\nprint(json.dumps(left), flush=True)\nworker.result()",
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True) as caller:
        left = json.loads(caller.stdout.readline())
        caller.kill()
    assert is_cleared(*left)


@pytest.mark.parametrize(("code", "cause"), [(CRASH, "crashed"), ("sum(range(10**15))", "timed out")])
def test_a_crash_or_a_timeout_leaves_no_process_and_no_folder(code, cause):
    with Worker("a.py") as worker:
        folder, pids = worker.call(eval, MAKE_LITTER)
        assert all(map(is_running, pids)) and os.listdir(folder) == ["held"]  # noqa: PTH208
        worker.reset_timeout(0.5 if cause == "timed out" else None)
        with pytest.raises(WorkerStopped, match=cause):
            worker.call(exec, code)
        assert not Path(folder).exists() and all(map(has_ended, pids))


def test_a_killed_supervisor_is_an_error_and_leaves_nothing():
    with Worker("a.R", timeout=30) as worker:
        folder, pids = worker.call(eval, MAKE_LITTER)
        worker.start(sum, range(10**15))
        worker._process.kill()
        with pytest.raises(WorkerStopped, match="a.R did not finish: its process was killed"):
            worker.result()
        assert not Path(folder).exists() and all(map(has_ended, pids))


def test_a_fault_that_windows_reports_is_a_crash(monkeypatch):
    with Worker("a.py") as worker:
        wait = worker._process.wait
        monkeypatch.setattr(worker._process, "wait", lambda: wait() and 0xC0000409)
        with pytest.raises(WorkerStopped, match="crashed .status 0xC0000409"):
            worker.call(os._exit, 9)


def test_r_loads_no_profile_or_workspace_and_leaves_the_callers_r_alone(live_r, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / ".Rprofile", "cat('hello'); from_profile <- 1; file.create('ran')")
    live_r("function() { sink <- 1; save(sink, file = '.RData'); set.seed(3) }")
    state = live_r("function() .Random.seed")

    def work():
        with Worker("a.R", r=True) as worker:
            worker.call(exec, RUN_R, {"code": "stopifnot(!length(ls(globalenv()))); set.seed(9); plot(1)"})

    with ThreadPoolExecutor() as threads:
        threads.submit(work).result()
    assert (live_r("function() .Random.seed") == state).all()
    assert sorted(path.name for path in tmp_path.iterdir()) == [".RData", ".Rprofile"]


def test_a_broken_r_is_a_missing_prerequisite(tmp_path, monkeypatch):
    monkeypatch.setenv("R_HOME", str(tmp_path))
    with pytest.raises(MissingPrerequisite, match="Found no R"), Worker("a.R", r=True) as worker:
        worker.call(abs, 1)


def test_a_worker_starts_without_pandas():
    code = (
        "from port.parity.running.worker import Worker\n"
        "with Worker('a', preload=['port.parity.running.python_loader']) as w: print(w.call(eval, 'list(sys.modules)'))"
    )
    loaded = python("-c", code).stdout
    assert "python_loader" in loaded and "pandas" not in loaded


@pytest.mark.parametrize("indent", [1, None])
def test_a_notebooks_error_names_the_cell_and_the_line_of_the_file(tmp_path, indent):
    cells = [
        {"cell_type": "markdown", "source": ["# Title"]},
        {"cell_type": "code", "source": ["pip install numpy"]},
        {"cell_type": "code", "source": ["%matplotlib inline\n", "!pip list\n", "%time a = (7\n", "% 4)"]},
        {"cell_type": "code", "source": ["%%bash\n", "exit 1"]},
        {"cell_type": "code", "source": ["%%time\n", "display(a)\n", "1 / (a - 3)"]},
    ]
    text = json.dumps({"cells": cells}, indent=indent)
    with pytest.raises(UserCodeError, match="ZeroDivisionError on cell 5, line 3") as raised:
        run_python(write(tmp_path / "mine.ipynb", text))
    number = raised.value.line.number
    assert "1 / (a - 3)" in text.split("\n")[number - 1] if indent else number is None
