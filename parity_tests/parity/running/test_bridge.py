import sys

import numpy as np
import pytest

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


def test_many_crossings_leave_python_sound(live_r):
    before = sys.getrefcount(None)
    assert len(live_r("function() as.list(runif(3000))")) == 3000
    assert sys.getrefcount(None) > before - 1000
