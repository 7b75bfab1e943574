"""Time nnport beside its peers. Each contender runs in a process of its own, since thread pools stall each other."""

import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
SECONDS_EACH = 1


class Seconds(float):
    """Returned by work that times itself."""


@dataclass(frozen=True)
class Case:
    feature: str
    size: str
    # Each of these prepares its data, and returns the work to time.
    ours: Callable
    peers: dict[str, Callable]
    one_thread: bool = False


def measure(contender, one_thread):
    """The median seconds, and the peak megabytes of the process."""
    before = dict(os.environ)
    os.environ.update(dict.fromkeys(THREAD_SETTINGS, "1") if one_thread else {})
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(_measure_here, contender, one_thread).result()
    finally:
        os.environ.clear()
        os.environ.update(before)


def _measure_here(contender, one_thread):
    if one_thread and hasattr(os, "sched_setaffinity"):  # JAX has no setting for its threads
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    warnings.simplefilter("ignore")
    work, times = contender(), []
    began = time.perf_counter()
    while len(times) < _runs_wanted(times) or time.perf_counter() - began < SECONDS_EACH:
        start = time.perf_counter()
        result = work()
        times.append(result if isinstance(result, Seconds) else time.perf_counter() - start)
        del result
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return statistics.median(times[1:] or times), peak / (2**20 if sys.platform == "darwin" else 2**10)


def _runs_wanted(times):
    """Counting the warm-up. Long jobs vary least, so they are repeated least."""
    if not times or times[-1] < 0.5:
        return 6
    return 4 if times[-1] < 4 else 1


def _in_r(setup, work, inputs):
    from port.parity.running.bridge import R

    r = R()
    timer = r(
        f"""function(...) {{
          inputs <- list(...)
          {setup}
          work <- function() {{ {work} }}
          repeats <- 1
          function() {{
            start <- Sys.time()
            for (i in seq_len(repeats)) work()
            each <- as.numeric(Sys.time() - start, units = "secs") / repeats
            repeats <<- ceiling(0.05 / each)
            each
          }}
        }}""",
        *inputs(),
    )
    return lambda: Seconds(r(timer)[0])


def in_r(setup, work, inputs=tuple):
    """A contender that is timed inside R. `inputs()` gives the values that its `setup` finds in `inputs`."""
    return partial(_in_r, setup, work, inputs)


def process(*command):
    """Work that is a whole process, start-up included."""
    return partial(subprocess.run, list(map(str, command)), check=True, capture_output=True)


def nnport(*arguments):
    return process(sys.executable, "-m", "port", *arguments)
