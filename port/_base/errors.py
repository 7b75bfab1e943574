"""How nnport tells a user that something is wrong or worth knowing. Bad input is a plain `ValueError`."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from importlib import import_module
from numbers import Real
from types import FrameType, ModuleType
from typing import Any, ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class MissingPrerequisite(ImportError):
    """An extra, a working R or a feature of the platform is needed and absent."""


class OutOfMemory(MemoryError, ValueError):
    """A job is within nnport's limits, but too large for this machine."""

    @classmethod
    def of(cls, error: MemoryError) -> "OutOfMemory":
        """The error with its remedy. NumPy's own words give the size that was asked for."""
        if isinstance(error, cls):
            return error
        size = f" {str(error).rstrip('.')}." if str(error) else ""
        return cls(f"There is not enough memory for this job.{size} Use fewer rows or a smaller model.")


def explaining_memory(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Make a public function raise `OutOfMemory` in place of a bare `MemoryError`."""

    @wraps(function)
    def explained(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            return function(*args, **kwargs)
        except MemoryError as error:
            raise OutOfMemory.of(error) from None

    return explained


class Notice(UserWarning):
    """The class of warning for something that you should know, though the work went on.

    Examples
    --------
    >>> import warnings, port
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", port.Notice)  # make any notice stop the work
    ...     model = port.train_nn([1, 2], [0, 1], 5, 2, 0.9)
    """


_held: ContextVar[list[str] | None] = ContextVar("held_notices", default=None)


@contextmanager
def holding_notices() -> Iterator[list[str]]:
    """Collect this thread's notices instead of issuing them, for work that repeats or runs in another process."""
    held: list[str] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def notify(message: str) -> None:
    """Issue a `Notice`, attributed to the nearest line outside nnport."""
    if (held := _held.get()) is not None:
        held.append(message)
        return
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "port":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, Notice, stacklevel=level)


def require(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say which extra holds it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingPrerequisite(
            f"This needs {module.partition('.')[0]}: install the '{extra}' extra, "
            f'with pip install ".[{extra}]" in your clone of nnport.'
        ) from error


def whole_number(name: str, value: Any, *, least: int = 1, most: int | None = None) -> int:
    """Return `value` as an int. A float such as 1e4 will do, as it does in R."""
    if type(value) is int and least <= value <= (value if most is None else most):
        return value
    if isinstance(value, bool) or not isinstance(value, Real) or value % 1 != 0 or value < least:
        raise ValueError(f"{name} is {value!r}. Pass a whole number, {least:,} or more.")
    if most is not None and not value <= most:
        raise ValueError(f"{name} is {value!r}, and the limit is {most:,}. Pass a smaller number.")
    return int(float(value))


def check_encoding(encoding: str | None) -> None:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise ValueError(f'There is no encoding called {encoding!r}. Give one such as "cp1252".') from None


def listing(names: Iterable[Any], most: int = 12) -> str:
    """Names or values for a message: quoted, and cut short when there are many."""
    shown = [repr(name if len(name) <= 60 else name[:57] + "...") for name in map(str, names)]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
