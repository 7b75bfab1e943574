"""What runs inside a `Worker`: a loop that answers requests."""

import itertools
import os
import pickle
import sys
import tempfile
import traceback
from collections.abc import Callable
from enum import Enum, auto
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from port.parity.running.supervisor import supervise

_replies: BinaryIO | None = None
_objects: dict[int, Any] = {}
_keys = itertools.count()


class Message(Enum):
    STARTED = auto()  # with the process's number
    RESULT = auto()
    ERROR = auto()
    PROGRESS = auto()
    STOPPED = auto()  # with the cause
    ENDED = auto()  # without a word


def main(caller: str, scratch: str) -> NoReturn:
    supervise(int(caller), Path(scratch))
    os.environ["TMPDIR"] = os.environ["TEMP"] = os.environ["TMP"] = tempfile.tempdir = scratch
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


def _serve() -> NoReturn:
    global _replies
    # The pipes move aside, so that whatever the user's code reads or prints cannot touch them.
    requests, _replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    os.environ["MPLBACKEND"] = "agg"  # a plot opens no window
    _reply(Message.STARTED, os.getpid())
    if not _answer(lambda: _prepare(*pickle.load(requests))):
        os._exit(1)
    while requests.peek(1):  # type: ignore[attr-defined]
        _answer(lambda: _run(*pickle.load(requests)))
    os._exit(0)


def _prepare(start: Callable[[], None] | None, modules: list[str]) -> None:
    if start:
        start()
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
