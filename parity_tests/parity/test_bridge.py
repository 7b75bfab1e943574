import os
import signal
import sys
import threading

import numpy as np
import pytest

from parity_tests.support import python, python_without
from port.parity import check
from port.parity.running.bridge import RError, diagnosis

CELLS = np.arange(6.0).reshape(2, 3)


@pytest.mark.parametrize(
    "array", [CELLS, np.asfortranarray(CELLS), np.repeat(CELLS, 2, axis=1)[:, ::2], CELLS.astype(int)]
)
def test_a_matrix_keeps_its_cells_in_any_layout(live_r, array):
    back, cell = live_r("function(a) list(a, a[1, 3])", array)
    assert np.array_equal(back, CELLS) and cell == 2


def test_text_stays_text(live_r):
    assert live_r("identity", '"); stop("é') == ['"); stop("é']


def test_an_r_error_is_a_value_error(live_r):
    with pytest.raises(RError, match="^no luck$"):
        live_r('function() stop("no luck")')


def test_ctrl_c_stops_a_long_run_in_r(live_r):
    timer = threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        check(iters=5_000_000)
    assert live_r("sum", 1, 2) == 3


def test_a_live_check_prints_nothing_else(live_r):
    done = python("-m", "port", "parity", "--iters", 20)
    assert (done.returncode, done.stderr) == (0, "") and "live R" in done.stdout


@pytest.mark.parametrize(
    ("r", "rpy2", "expected"),
    [
        (None, None, ["no R and no rpy2", "micromamba create"]),
        (None, "3.6.4", ["no R and rpy2 3.6.4", "micromamba create"]),
        ("4.5.3", None, ["R 4.5.3 and no rpy2", "pip install --no-cache-dir rpy2"]),
        ("4.2.2", "3.6.4", ["R 4.2.2 and rpy2 3.6.4", "R_getVar", "uninstall -y rpy2 rpy2-rinterface", "rpy2==3.5.17"]),
    ],
)
def test_the_message_names_the_versions_and_the_command(r, rpy2, expected):
    message = diagnosis(r, rpy2, ImportError("symbol R_getVar not found"))
    assert all(part in message for part in expected)


def test_without_rpy2_unrecorded_settings_exit_2():
    done = python_without(["rpy2"], "from port.cli.main import main; sys.exit(main(['parity', '--seed', '99']))")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "no recorded run for seed 99" in done.stderr and "Found" in done.stderr


def test_many_crossings_leave_python_sound(live_r):
    before = sys.getrefcount(None)
    assert len(live_r("function() as.list(runif(3000))")) == 3000
    assert sys.getrefcount(None) > before - 1000
