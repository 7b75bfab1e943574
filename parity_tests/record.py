"""Store R's answers for the tests again: `python -m parity_tests.record`. Needs live R."""

import sys

import pytest

from parity_tests.support import ROOT
from parity_tests.support.stored_r import FOLDER


def record_test_answers():
    for stale in FOLDER.glob("*.nnport"):
        stale.unlink()
    return pytest.main([str(ROOT / "parity_tests"), "-q", "--record-r", "-k", "recorded"])


if __name__ == "__main__":
    sys.exit(record_test_answers())
