"""Run tasks with a display of progress: in turn, on threads, on the processes behind `--jobs`, or on any executor."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from importlib import import_module
from typing import TypeVar

from port._base.errors import whole_number
from port._base.progress import progress

T = TypeVar("T")
U = TypeVar("U")

MAX_JOBS = 256
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def cores() -> int:
    """All that this process may use, unless it has been given a share of them."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdecimal() and int(share):
        return int(share)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_tasks(
    work: Callable[[T], U],
    tasks: Sequence[T],
    label: str,
    executor: Executor | None = None,
    *,
    threads: int = 1,
    steps_in: Callable[[T], int] = lambda task: 1,
) -> list[U]:
    """The result of `work` for each task, in order. After an error or Ctrl-C, the tasks that are waiting are dropped.

    They run on `executor`, or else here, `threads` at once. Threads suit tasks that only wait for other processes.
    Progress is counted in the `steps_in` each task.
    """
    with ExitStack() as stack:
        advance = stack.enter_context(progress(sum(map(steps_in, tasks)), label, shown=len(tasks) > 1))
        coming: Iterator[U]
        if executor:
            futures = [executor.submit(work, task) for task in tasks]
            for future in futures:
                stack.callback(future.cancel)
            coming = (future.result() for future in futures)
        elif min(threads, len(tasks)) > 1:
            from multiprocessing.pool import ThreadPool  # its threads are daemons, so Ctrl-C does not wait for them

            coming = stack.enter_context(ThreadPool(min(threads, len(tasks)))).imap(work, tasks)
        else:
            coming = map(work, tasks)
        results = []
        for task, result in zip(tasks, coming, strict=True):
            results.append(result)
            advance(steps_in(task))
    return results


def executor_for(jobs: int, executor: Executor | None, preload: str) -> AbstractContextManager[Executor | None]:
    """Where a public function's `jobs` and `executor` send its tasks: to that executor, a new pool, or nowhere."""
    if whole_number("jobs", jobs, most=MAX_JOBS) > 1 and executor is None:
        return process_pool(jobs, preload)
    return nullcontext(executor)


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
