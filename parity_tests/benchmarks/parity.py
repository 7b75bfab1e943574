"""The parity check, as whole processes: one live check, and a class's thirty files."""

import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from parity_tests.benchmarks.harness import Case, Seconds, nnport, process
from parity_tests.support import REFERENCE
from parity_tests.support.course_files import PLAIN

R_FILE = os.environ.get("NNPORT_ORIGINAL_R", str(REFERENCE))
FILES = 30
R_TRAINING = (
    "source(commandArgs(TRUE)); m <- train_nn(matrix(rnorm(11000), 11), t(rbinom(1000, 1, 0.3)), 10000, 10, 0.9)"
)
PYTHON_TRAINING = f"{PLAIN}\ntrain_nn(np.random.randn(11, 1000), 1.0 * (np.random.rand(1, 1000) < 0.3), 10000, 10, 0.9)"


def r_training():
    return process("Rscript", "-e", R_TRAINING, R_FILE)


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def thirty_files():
    def work():
        with tempfile.TemporaryDirectory() as folder:
            for number in range(FILES):
                Path(folder, f"{number}.py").write_text(PLAIN)
            nnport("parity", "--r-file", R_FILE, "--py-file", folder)()

    return work


def r_once_and_each_file_alone():
    """The files are alike, so five of them are timed and the rest follow in proportion."""
    r, one_file = r_training(), process(sys.executable, "-c", PYTHON_TRAINING)
    return lambda: Seconds(seconds_of(r) + FILES / 5 * sum(seconds_of(one_file) for _ in range(5)))


# The peers do the bare work and check nothing. One check may take twice as long, and thirty files a fifth longer.
CASES = [
    Case(
        "nnport parity",
        "the course's run, whole process",
        partial(nnport, "parity", "--r-file", R_FILE),
        {"R's training alone": r_training},
    ),
    Case(
        "nnport parity",
        f"{FILES} Python files, one job",
        thirty_files,
        {"R's training, and each file's own": r_once_and_each_file_alone},
    ),
]
