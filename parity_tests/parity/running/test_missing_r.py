"""What a user is told when R is there and rpy2 cannot load it."""

import pytest

from parity_tests.support import write
from port.parity.running.bridge import missing_r


@pytest.mark.posix
def test_an_r_that_prints_its_version_to_standard_error_is_found(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    write(tmp_path / "bin" / "R", "#!/bin/sh\necho 'R version 4.5.1 (2025-06-13 ucrt)' >&2").chmod(0o755)
    monkeypatch.setenv("R_HOME", str(tmp_path))
    monkeypatch.setattr("importlib.metadata.version", lambda name: "3.6.4")
    message = str(missing_r(OSError("cannot load library R.dll")))
    assert "R 4.5.1" in message and "cannot load library R.dll" in message and "&&" not in message


def test_the_error_of_rpy2_is_given_when_r_is_not_on_the_path(tmp_path, monkeypatch):
    monkeypatch.setenv("R_HOME", str(tmp_path))
    monkeypatch.setattr("importlib.metadata.version", lambda name: "3.6.4")
    message = str(missing_r(OSError("cannot load library R.dll")))
    assert "cannot load library R.dll" in message and "R_HOME" in message
