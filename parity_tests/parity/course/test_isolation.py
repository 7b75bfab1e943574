"""A user's code cannot end, stall or disturb the program that checks it."""

import json
import os
import select
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from parity_tests.support import REFERENCE, ROOT, edited, python, write
from parity_tests.support.course_files import PLAIN
from port.parity import assert_parity, check

IN_R, IN_PYTHON = "  cost_history <- numeric", "    cost_history = []"


def r_that(tmp_path, statement):
    """Our R with a wrong derivative, and with `statement` inside train_nn."""
    changes = ("1 - a1^2", "1 - a1"), (IN_R, f"  {statement}\n{IN_R}")
    return write(tmp_path / "mine.R", edited(REFERENCE.read_text(), *changes))


def python_that(tmp_path, statement):
    return write(tmp_path / "mine.py", edited(PLAIN, (IN_PYTHON, f"    {statement}\n{IN_PYTHON}")))


@pytest.mark.live_r
@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ('q("no")', "quits R"),
        ("repeat {}", "timed out"),
        ("readline()", "waits for input"),
        ("browser()", "waits for input"),
    ],
)
def test_r_that_exits_or_waits_is_never_a_pass(tmp_path, statement, cause):
    with pytest.raises(ValueError, match=f"mine.R .*{cause}"):
        assert_parity(iters=2, r_file=r_that(tmp_path, statement), timeout=3 if cause == "timed out" else None)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("import os; os._exit(0)", "exit status 0"), ("while True: pass", "timed out"), ("input()", "waits for input")],
)
def test_python_that_exits_or_waits_is_never_a_pass(no_r, nnport, tmp_path, statement, cause):
    timeout = ("--timeout", 1) if cause == "timed out" else ()
    status, output, _ = nnport("parity", "--json", "--py-file", python_that(tmp_path, statement), *timeout)
    result = json.loads(output)
    assert (status, result["passed"]) == (2, False) and "mine.py" in result["error"] and cause in result["error"]


@pytest.mark.live_r
@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_stops_r_and_leaves_no_worker(tmp_path, jobs):
    marker = tmp_path / "pid"
    os.mkfifo(marker)  # the checked code can change no plain file
    pipe = os.open(marker, os.O_RDWR)
    r_file = r_that(tmp_path, f"cat(Sys.getpid(), '', file = {json.dumps(str(marker))}); repeat {{}}")
    command = [sys.executable, "-m", "port", "parity", "--r-file", r_file, "--seed", "1", "2", "--jobs", str(jobs)]
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL, preexec_fn=restore) as process:
        pid = int(os.read(pipe, 100).split()[0]) if select.select([pipe], [], [], 60)[0] else None
        os.close(pipe)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_the_folders_profile_and_workspace_are_not_loaded(live_r, tmp_path):
    write(tmp_path / ".Rprofile", 'cat("Welcome\\n"); exp <- function(x) x')
    live_r('function(path) { sink <- function(...) stop("loaded"); save(sink, file = path) }', str(tmp_path / ".RData"))
    done = python(
        "-m", "port", "parity", "--iters", 2, "--json", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)}
    )
    assert json.loads(done.stdout)["passed"], done.stderr


def test_the_callers_r_is_untouched_and_a_thread_can_check(live_r):
    state = "function() list(RNGkind(), .GlobalEnv$.Random.seed, getOption('matprod'))"
    live_r("""function() set.seed(5, kind = "L'Ecuyer-CMRG")""")
    try:
        before = repr(live_r(state))
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(check, iters=2, exact=True).result().runs[0].source == "live"
        assert repr(live_r(state)) == before
    finally:
        live_r('function() RNGkind("default")')


def test_ctrl_c_stops_a_long_run_in_r(live_r):
    timer = threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        check(iters=5_000_000)
    assert live_r("sum", 1, 2) == 3


@pytest.mark.live_r
def test_a_live_check_prints_nothing_else():
    done = python("-m", "port", "parity", "--iters", 20)
    assert (done.returncode, done.stderr) == (0, "") and "live R" in done.stdout
