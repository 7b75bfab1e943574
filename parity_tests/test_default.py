import hashlib

from numpy.testing import assert_allclose, assert_array_equal

import port
from parity_tests.support import DEFAULT_CSV, ROOT

EXAMPLE = str(ROOT / "r_reference" / "default_example.R")


def test_data_are_the_courses_file_byte_for_byte():
    digest = hashlib.sha256(DEFAULT_CSV.read_bytes()).hexdigest()
    assert digest == "60996d141ac99326028b67d46efe33e801f854c4934836c62047c7727a201a2a"
    assert port.load_default().shape == (1000, 17)


def test_inputs_match_rs_pipeline(any_r, default_xy):
    theirs = any_r("function(f, data) { source(f, TRUE); default_inputs(data) }", EXAMPLE, str(DEFAULT_CSV))
    assert default_xy[0].shape == (11, 1000)
    assert_allclose(default_xy[0], theirs["x"], rtol=0, atol=1e-14)
    assert_array_equal(default_xy[1], theirs["y"])
