"""A process of its own for a user's code, so that an exit, a crash or a hang there cannot end or stall the check.

This is the caller's end. `serving` is the other, and `supervisor` stands between them.
"""

import contextlib
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from port.parity.running import bridge
from port.parity.running.serving import Message, call_method, keep_object, send_progress
from port.parity.running.supervisor import SIGNAL_BASE, remove_folder

__all__ = ["Remote", "Worker", "WorkerStopped", "check_timeout", "send_progress"]

_BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[3:]; from port.parity.running.serving import main; main(*sys.argv[1:3])"
)
_LONGEST_WAIT = 0.25  # seconds; on Windows, Ctrl-C is heard only between waits
_LONGEST_START = 10  # seconds
_WINDOWS_CRASHES = range(0xC0000000, 0xD0000000)  # the exit statuses that stand for a fault
_WINDOWS_FAULTS = {0xC0000005: "an access violation", 0xC0000017: "out of memory", 0xC00000FD: "a stack overflow"}


class WorkerStopped(ValueError):
    """The user's code ended its process, crashed it, asked for input or ran out of time."""


class Worker:
    """A new Python process that runs functions on request. It starts in the background.

    Parameters
    ----------
    label : str
        The user's file, for messages.
    timeout : float, optional
        Seconds for all of its calls together. Start-up and idle time do not count. By default there is no limit.
    r : bool, default False
        Start R in it, for `bridge.R`. Without a working R, this or the first call raises `MissingPrerequisite`.
    preload : sequence of str, optional
        Modules to import while the caller does something else.
    on_progress : callable, optional
        Called with each value that the worker passes to `send_progress`.

    Examples
    --------
    >>> with Worker("example.py") as worker:
    ...     worker.call(pow, 2, 10)
    1024
    """

    def __init__(
        self,
        label: str,
        *,
        timeout: float | None = None,
        r: bool = False,
        preload: Sequence[str] = (),
        on_progress: Callable[[Any], object] | None = None,
    ) -> None:
        check_timeout(timeout)
        if r and find_spec("rpy2") is None:
            raise bridge.missing_r(ModuleNotFoundError("No module named 'rpy2'"))
        self.label = label
        self._on_progress = on_progress
        self.reset_timeout(timeout)
        self._busy_since = time.monotonic()
        self._scratch = Path(tempfile.gettempdir(), f"nnport-{os.urandom(8).hex()}")
        self._group: int | None = None  # of the worker and the processes that it starts
        self._has_started = threading.Event()
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOTSTRAP, str(os.getpid()), self._scratch, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C goes to the caller alone, which then closes the worker
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # the same, on Windows
        )
        self._messages: queue.SimpleQueue[tuple[Message, Any, float]] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        self._is_ready = False
        self._send((bridge.start_for_users_code if r else None, list(preload)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_open(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Run an importable function in the worker. Its result is returned here, and its exception raised here."""
        self.start(function, *args, **kwargs)
        return self.result()

    def create(self, factory: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Remote":
        """Make an object that stays in the worker."""
        return Remote(self, self.call(keep_object, factory, args, kwargs))

    def start(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        """Begin a call, or a method of a `Remote`. Take its `result` before beginning the next."""
        if isinstance(function, _RemoteMethod):
            function = function.in_worker
        self._send((function, args, kwargs))
        self._busy_since = time.monotonic()

    def result(self) -> Any:
        """Wait for the call that `start` began."""
        if not self._is_ready:
            self._receive()
            self._is_ready = True
        return self._receive()

    def reset_timeout(self, timeout: float | None) -> None:
        """Allow the calls from now on `timeout` seconds."""
        self._timeout, self._seconds_used = timeout, 0.0

    def close(self) -> None:
        """End the worker, and any process that it started. This is safe from any thread, and more than once."""
        if sys.platform == "win32" and self.is_open:  # a worker can be ended from here only once it is in its job
            self._has_started.wait(_LONGEST_START)
        self._process.terminate()
        self._clear_up()
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def _clear_up(self) -> None:
        """Wait for the supervisor to end, and do its last work if it was killed first."""
        if self._process.wait() < 0 and (group := self._group):
            with contextlib.suppress(OSError):
                os.killpg(group, signal.SIGKILL)
            self._group = None
        remove_folder(self._scratch)

    def _send(self, request: tuple[Any, ...]) -> None:
        assert self._process.stdin is not None
        content = pickle.dumps(request, pickle.HIGHEST_PROTOCOL)
        try:
            # A worker that has ended takes nothing. `result` then says why it ended.
            with contextlib.suppress(OSError, ValueError):
                self._process.stdin.write(content)
                self._process.stdin.flush()
        except KeyboardInterrupt:
            self.close()
            raise

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as replies:
            try:
                _, self._group = pickle.load(replies)
                self._has_started.set()
                threading.Thread(target=self._clear_up, daemon=True).start()
                while True:
                    kind, content = pickle.load(replies)
                    self._messages.put((kind, content, time.monotonic()))
            except (EOFError, pickle.UnpicklingError):
                self._messages.put((Message.ENDED, None, 0.0))
            except Exception as error:
                self._messages.put((Message.STOPPED, f"its result cannot be read ({error})", 0.0))

    def _receive(self) -> Any:
        try:
            kind, content = self._next_message()
            while kind is Message.PROGRESS:
                if self._on_progress:
                    self._on_progress(content)
                kind, content = self._next_message()
        except BaseException:
            self.close()
            raise
        if kind is Message.RESULT:
            return content
        if kind is Message.ERROR:
            raise content
        cause = _exit_cause(self._process.wait()) if kind is Message.ENDED else content
        self.close()
        self._messages = queue.SimpleQueue()
        self._messages.put((Message.STOPPED, cause, 0.0))  # for any later call
        raise WorkerStopped(f"{self.label} did not finish: {cause}.")

    def _next_message(self) -> tuple[Message, Any]:
        if self._timeout is None or not self._is_ready:
            kind, content, arrival = self._wait_until(math.inf)
            self._busy_since = max(arrival, self._busy_since)
            return kind, content
        deadline = self._busy_since + self._timeout - self._seconds_used
        with contextlib.suppress(queue.Empty):
            kind, content, arrival = self._wait_until(deadline)
            if arrival <= deadline:
                self._seconds_used += max(arrival - self._busy_since, 0)
                self._busy_since = max(arrival, self._busy_since)
                return kind, content
        remedy = "Look for an endless loop, or raise the timeout"
        return Message.STOPPED, f"it timed out after {self._timeout:g} seconds. {remedy}"

    def _wait_until(self, deadline: float) -> tuple[Message, Any, float]:
        while deadline - time.monotonic() > _LONGEST_WAIT:
            with contextlib.suppress(queue.Empty):
                return self._messages.get(timeout=_LONGEST_WAIT)
        return self._messages.get(timeout=max(deadline - time.monotonic(), 0))


class Remote:
    """An object in a worker. Its methods are called from here as usual, and run there."""

    def __init__(self, worker: Worker, key: int) -> None:
        self._worker, self._key = worker, key

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return _RemoteMethod(self._worker, partial(call_method, self._key, name))


class _RemoteMethod:
    def __init__(self, worker: Worker, in_worker: Callable[..., Any]) -> None:
        self.worker, self.in_worker = worker, in_worker

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.worker.call(self.in_worker, *args, **kwargs)


def check_timeout(timeout: float | None) -> None:
    """Refuse a timeout that is not a positive number of seconds that the system can wait."""
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < threading.TIMEOUT_MAX / 2):
        raise ValueError(f"timeout is {timeout!r}. Pass a number of seconds above 0, or leave it out.")


def _exit_cause(status: int) -> str:
    if sys.platform == "win32" and status == 1:  # which is also what Windows gives to a process that is killed
        return "its process was killed, or ended itself with exit status 1. Remove any call that exits"
    if status in _WINDOWS_CRASHES:
        return f"its process crashed ({_WINDOWS_FAULTS.get(status, f'status 0x{status:X}')})"
    number = -status if status < 0 else status - SIGNAL_BASE
    if number not in set(signal.Signals):
        return f"it ended its own process, with exit status {status}. Remove the call that exits"
    name = signal.Signals(number).name
    if name == "SIGKILL":
        return "its process was killed (SIGKILL), perhaps for want of memory"
    return f"its process crashed ({name})"
