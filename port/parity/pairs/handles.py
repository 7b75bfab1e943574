"""Whether a function can write to a file that is open already, which no copy of the file can stand in for."""

import gc
import inspect
import io
import os
import sqlite3
import stat
from collections.abc import Callable
from typing import Any

_MOST_OBJECTS = 20_000


def has_open_output(function: Callable[..., Any]) -> bool:
    """Look through what the function names, and what that holds in turn, for such a file or database."""
    reached, seen = [function], {id(function)}
    for each in reached:  # which grows
        if isinstance(each, sqlite3.Connection) or _is_writable_file(each):
            return True
        new = {id(held): held for held in _held_by(each) if id(held) not in seen and gc.is_tracked(held)}
        seen.update(new)
        reached += list(new.values())[: max(_MOST_OBJECTS - len(reached), 0)]
    return False


def _held_by(value: Any) -> list[Any]:
    """A function holds only the globals that it names, and not all that its module has."""
    if inspect.isfunction(value):
        codes, names = [value.__code__], set[str]()
        for code in codes:  # which grows
            names.update(code.co_names)
            codes += filter(inspect.iscode, code.co_consts)
        named = [value.__globals__[name] for name in sorted(names & value.__globals__.keys())]
        return [*named, value.__closure__, value.__defaults__, value.__kwdefaults__]
    return [] if inspect.ismodule(value) or inspect.isclass(value) else gc.get_referents(value)


def _is_writable_file(value: Any) -> bool:
    if not isinstance(value, io.FileIO) or value.closed or not value.writable():
        return False
    status = os.fstat(value.fileno())
    return stat.S_ISREG(status.st_mode) and status.st_nlink > 0 and value.fileno() > 2
