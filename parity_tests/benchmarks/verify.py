"""`nnport verify` beside the two files run by themselves, and `Pair` beside the harness that one writes with rpy2.

Run by itself, this prints the peak memory of all of verify's processes together, beside Rscript's.
"""

import atexit
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from parity_tests.benchmarks.harness import Case, nnport, process
from parity_tests.support import write

PAGE_MB = resource.getpagesize() / 1e6
LARGE = "10 calls on 10,000,000 numbers"
SCRIPTS = {
    LARGE: (
        "standardise <- function(x) (x - mean(x)) / sd(x)\nfor (i in 1:10) z <- standardise(runif(1e7))",
        "def standardise(x): return (x - x.mean()) / x.std(ddof=1)",
    ),
    "2,000 bootstrap fits": (
        "slope <- function(x, y) coef(lm(y ~ x))[[2]]\n"
        "for (i in 1:2000) { rows <- sample(32, replace = TRUE); slope(mtcars$wt[rows], mtcars$mpg[rows]) }",
        "import numpy as np\ndef slope(x, y): return np.polyfit(x, y, 1)[0]",
    ),
    "5,000,000 calls of one line": (
        "square <- function(x) x * x + 1\ntotal <- 0\nfor (i in 1:5e6) total <- total + square(i / 7)",
        "def square(x): return x * x + 1",
    ),
    "40 calls on 1,000,000 rows": (
        "d <- data.frame(value = rnorm(1e6), group = sample(40, 1e6, TRUE))\n"
        "cutoff <- function(d, k) quantile(d$value[d$group <= k], 0.9)\nfor (k in 1:40) cutoff(d, k)",
        "def cutoff(d, k): return d['value'][d['group'] <= k].quantile(0.9)",
    ),
}
STEPS = range(30)
WHOLE_SCRIPTS = {
    "1,000,000 rows, changed in 30 steps": (
        "i <- 1:1e6\nd <- data.frame(a = sin(i), b = cos(i / 7), c = i %% 97, g = letters[i %% 26 + 1])\n"
        + "".join(f"d <- d[d$c != {k}, ]\n" if k % 5 == 4 else f"d$v{k % 4} <- d$a * {k} + d$b\n" for k in STEPS),
        "import numpy as np\nimport pandas as pd\ni = np.arange(1, 10**6 + 1)\n"
        "letters = np.array(list('abcdefghijklmnopqrstuvwxyz'))\n"
        "d = pd.DataFrame({'a': np.sin(i), 'b': np.cos(i / 7), 'c': i % 97, 'g': letters[i % 26]})\n"
        + "".join(f"d = d[d.c != {k}]\n" if k % 5 == 4 else f"d['v{k % 4}'] = d.a * {k} + d.b\n" for k in STEPS),
    ),
    "a loop of 1,000,000 turns": (
        "total <- 0\nfor (i in 1:1e6) {\n  step <- sqrt(i) / 3\n  total <- total + step\n}",
        "total = 0\nfor i in range(1, 10**6 + 1):\n    step = i**0.5 / 3\n    total += step",
    ),
    "10,000,000 draws in two calls": (
        "m <- mean(rnorm(5e6, 2, 3) * rgamma(5e6, 2, 4))",
        "import numpy as np\nrng = np.random.default_rng()\n"
        "m = (rng.normal(2, 3, 5 * 10**6) * rng.gamma(2, 1 / 4, 5 * 10**6)).mean()",
    ),
    "100,000 calls of one draw": (
        "x <- 0\nfor (i in 1:1e5) x <- rnorm(1, x / 2)",
        "import numpy as np\nrng = np.random.default_rng()\nx = 0\nfor i in range(10**5):\n    x = rng.normal(x / 2)",
    ),
}
SCRIPTS |= WHOLE_SCRIPTS


def files(size):
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    return write(folder / "a.R", SCRIPTS[size][0]), write(folder / "a.py", SCRIPTS[size][1])


def verifying(size):
    return nnport("verify", *files(size), "--sample")


def running_both(size):
    r_file, py_file = files(size)
    steps = process("Rscript", r_file), process(sys.executable, py_file)
    return lambda: [step() for step in steps]


def deviation(x):
    return np.std(x, ddof=1)


def with_pair(rows, calls):
    from port.parity import Pair

    pair, x = Pair("stats::sd", deviation), np.random.default_rng(0).normal(size=rows)
    pair.assert_same(x)
    return lambda: [pair.assert_same(x) for _ in range(calls)]


def with_rpy2(rows, calls):
    from rpy2 import robjects
    from rpy2.robjects import numpy2ri

    sd, x = robjects.r("stats::sd"), np.random.default_rng(0).normal(size=rows)

    def check():
        with (robjects.default_converter + numpy2ri.converter).context():
            np.testing.assert_allclose(deviation(x), sd(x), rtol=1e-9)

    return lambda: [check() for _ in range(calls)]


def memory(command):
    """The peak of the memory of a command and all its processes together, in MB. Linux only."""

    def resident(pid):
        try:
            children = [
                child
                for task in Path(f"/proc/{pid}/task").iterdir()
                for child in (task / "children").read_text().split()
            ]
            return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * PAGE_MB + sum(map(resident, children))
        except OSError:
            return 0

    peak = 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as running:
        while running.poll() is None:
            peak = max(peak, resident(running.pid))
            time.sleep(0.01)
    return peak


def with_twin(turns, divisor):
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    r_file = write(
        folder / "a.R", f"f <- function(n) {{\n s <- 0\n for (i in 1:n) s <- s + 2 * i\n s / n\n}}\nf({turns})"
    )
    python = f"def f(n):\n s = 0\n for i in range(1, n + 1):\n  s = s + 2 * i\n return s / {divisor}"
    command = [sys.executable, "-m", "port", "verify", r_file, write(folder / "a.py", python)]
    return partial(subprocess.run, command, capture_output=True)


CASES = [
    *(
        Case(
            "tracing a slip",
            f"a loop of {turns:,} turns",
            partial(with_twin, turns, "(n - 1)"),
            {"a right twin": partial(with_twin, turns, "n")},
        )
        for turns in (10**6, 5 * 10**7)
    ),
    *(
        Case("nnport verify", size, partial(verifying, size), {"both files, unchecked": partial(running_both, size)})
        for size in SCRIPTS
    ),
    *(
        Case("Pair", size, partial(with_pair, *shape), {"rpy2 in the same process": partial(with_rpy2, *shape)})
        for size, shape in {"100 calls on 10 values": (10, 100), "5 calls on 1,000,000 values": (10**6, 5)}.items()
    ),
]

if __name__ == "__main__":
    for size in (LARGE, *WHOLE_SCRIPTS):
        r_file, py_file = files(size)
        ours = memory([sys.executable, "-m", "port", "verify", r_file, py_file])
        rscript, python = memory(["Rscript", r_file]), memory([sys.executable, py_file])
        print(f"{size}: {ours:,.0f} MB, beside Rscript's {rscript:,.0f} MB and Python's {python:,.0f} MB")
