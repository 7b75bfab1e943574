"""The cores at hand, and the pool of processes behind `--jobs`."""

import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from importlib import import_module

MAX_JOBS = 256
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def cores() -> int:
    """All that this process may use, unless it has been given a share of them."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdecimal() and int(share):
        return int(share)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def process_pool(jobs: int, preload: str = "port") -> Iterator[Executor]:
    """Spawned processes, since neither embedded R nor a BLAS thread pool survives a fork. They share out the cores.

    They start at once and import the module `preload`, while the caller prepares their work.
    """
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    others = set(multiprocessing.active_children())
    unset = [name for name in _THREAD_SETTINGS if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, str(max(cores() // jobs, 1))))
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        for _ in range(jobs):
            pool.submit(_load, preload)
        yield pool
    except BaseException as error:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        if isinstance(error, BrokenProcessPool):
            raise ValueError(
                "A worker process died. It may have run out of memory: use fewer jobs. "
                "In a script, put the call under `if __name__ == '__main__':`."
            ) from error
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        for name in unset:
            del os.environ[name]


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when the parent does, however it is stopped."""
    import multiprocessing

    def end_with(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with, args=[multiprocessing.parent_process()], daemon=True).start()


def _load(module: str) -> None:
    import_module(module)
