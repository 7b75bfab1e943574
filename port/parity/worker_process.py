"""What runs inside a `Worker`: a loop that answers requests, under a supervisor that never runs a user's code."""

import contextlib
import itertools
import os
import pickle
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from enum import Enum, auto
from importlib import import_module
from typing import Any, BinaryIO, NoReturn

SIGNAL_BASE = 128  # as in a shell, the status of a process that a signal ended is this plus the signal's number

_SECONDS_BETWEEN_LOOKS = 0.05

_replies: BinaryIO | None = None
_objects: dict[int, Any] = {}
_keys = itertools.count()


class Message(Enum):
    RESULT = auto()
    ERROR = auto()
    PROGRESS = auto()
    STOPPED = auto()  # with the cause
    ENDED = auto()  # without a word


def main(caller: str) -> NoReturn:
    if hasattr(os, "fork"):
        _fork_under_supervision(int(caller))
    _serve()


def send_progress(value: Any) -> None:
    """In a worker, pass `value` to the caller's `on_progress`."""
    _reply(Message.PROGRESS, value)


def stop(cause: str) -> NoReturn:
    """End this worker at once, in a way that the user's code cannot catch, and tell the caller why."""
    if _replies is None:
        raise ValueError(f"The code did not finish: {cause}.")
    _reply(Message.STOPPED, cause)
    os._exit(1)


def keep_object(factory: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    key = next(_keys)
    _objects[key] = factory(*args, **kwargs)
    return key


def call_method(key: int, name: str, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(_objects[key], name)(*args, **kwargs)


def _fork_under_supervision(caller: int) -> None:
    """Return in a child process. The parent waits for the child or the caller to end, and then clears up.

    The child could not watch for itself: a loop in compiled code keeps its other threads from running.
    """
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    scratch = tempfile.mkdtemp(prefix="nnport-")
    child = os.fork()
    if child == 0:
        os.setpgid(0, 0)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
        os.environ["TMPDIR"] = tempfile.tempdir = scratch
        return
    ended, status = 0, 0
    try:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the caller's `close` ends the wait
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
        while not ended and os.getppid() == caller:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            ended, status = os.waitpid(child, os.WNOHANG)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with contextlib.suppress(OSError):
            os.killpg(child, signal.SIGKILL)
        if not ended:
            os.kill(child, signal.SIGKILL)  # it may not have its group yet
            os.waitpid(child, 0)
        shutil.rmtree(scratch, ignore_errors=True)
        code = os.waitstatus_to_exitcode(status)
        os._exit(code if code >= 0 else SIGNAL_BASE - code)


def _serve() -> NoReturn:
    global _replies
    # The pipes move aside, so that whatever the user's code reads or prints cannot touch them.
    requests, _replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    os.environ["MPLBACKEND"] = "agg"  # a plot opens no window
    if not _answer(lambda: _prepare(*pickle.load(requests))):
        os._exit(1)
    while requests.peek(1):  # type: ignore[attr-defined]
        _answer(lambda: _run(*pickle.load(requests)))
    os._exit(0)


def _prepare(needs_r: bool, modules: list[str]) -> None:
    if needs_r:
        import_module("port.parity.bridge").start_for_users_code()
    for module in modules:
        import_module(module)


def _run(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return function(*args, **kwargs)


def _answer(work: Callable[[], Any]) -> bool:
    """Send the result of `work`, or its exception. Return whether it succeeded."""
    try:
        _reply(Message.RESULT, work())
    except Exception as error:
        error.add_note("In the worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
        _reply(Message.ERROR, error)
        return False
    return True


def _reply(kind: Message, content: Any) -> None:
    if _replies is not None:
        _replies.write(pickle.dumps((kind, content), pickle.HIGHEST_PROTOCOL))
        _replies.flush()
