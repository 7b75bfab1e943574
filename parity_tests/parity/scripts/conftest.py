import subprocess

import pytest

from parity_tests.parity.scripts.analyses import DATA


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    """A folder with a few of R's own data sets as CSV files."""
    folder = tmp_path_factory.mktemp("tables")
    subprocess.run(["Rscript", "--vanilla", "-e", DATA], cwd=folder, check=True)
    return folder
