"""Send the file operations of a user's Python to a `Scratch`, and note the files that it opens."""

import functools
import gc
import glob
import inspect
import io
import os
import re
import shutil
import sqlite3
import stat
import sys
import tempfile
import threading
import types
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np

from port.parity.running.scratch import Scratch

_DATABASE_URI = re.compile(r"file:(?P<path>[^:?][^?]*)(?P<options>.*)")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# These open files in compiled code, after they have passed the path to expanduser.
_COMPILED_LIBRARIES = ("polars.", "pyarrow.", "pandas.io.parquet")
# The events by which Python announces a change to the files that are named by their first arguments.
_CHANGES = {"os.remove": 1, "os.rmdir": 1, "os.rename": 2, "os.truncate": 1}
_MOST_OBJECTS = 20_000  # that are searched for an open file

# Each function, with the names of its first parameters and what it does to the file that each gives.
_FUNCTIONS: list[tuple[Any, str, dict[str, str]]] = [
    (io, "open", {"file": "by mode"}),
    (np.lib._datasource, "open", {"path": "by mode"}),  # type: ignore[attr-defined]  # of loadtxt and savetxt
    (sqlite3, "connect", {"database": "database"}),
    (os, "open", {"path": "by flags"}),
    *((os, name, {"path": "look"}) for name in ("stat", "lstat", "access", "chdir")),
    *((os.path, name, {"path": "look"}) for name in ("exists", "isfile", "isdir")),
    *((os, name, {"path": "list"}) for name in ("listdir", "scandir")),
    *((os, name, {"path": "write"}) for name in ("remove", "unlink", "rmdir", "truncate", "chmod", "utime")),
    *((os, name, {"src": "write", "dst": "write"}) for name in ("rename", "replace")),
    (os, "link", {"src": "write", "dst": "write"}),
    (os, "symlink", {"src": "look", "dst": "write"}),
    (os, "mkdir", {"path": "create"}),
    (shutil, "rmtree", {"path": "write"}),
]


class _Redirection:
    def __init__(self) -> None:
        self.scratch = Scratch()
        self.opened: set[str] = set()
        self.uses: list[tuple[str, str]] | None = None  # each path with its access, while `file_uses` asks
        self._other_threads = {thread.ident for thread in threading.enumerate()} - {threading.get_ident()}
        self._busy: set[int] = set()  # the threads that are inside the scratch's own work

    @property
    def applies(self) -> bool:
        """Threads that were running before belong to the caller, not to the code that is checked."""
        return threading.get_ident() not in self._other_threads and threading.get_ident() not in self._busy

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._busy.add(threading.get_ident())
        try:
            yield
        finally:
            self._busy.discard(threading.get_ident())

    def path_for(self, path: Any, access: str) -> Any:
        if isinstance(path, str) and access == "any" and (uri := _DATABASE_URI.fullmatch(path)):
            return f"file:{self.path_for(uri['path'], access)}{uri['options']}"
        if not isinstance(path, str | bytes | os.PathLike) or not os.fspath(path):
            return path
        with self.paused():
            if self.uses is not None:
                self.uses.append((str(self.scratch.real_path(os.fsdecode(path))), access))
            chosen = self.scratch.path_for(os.fsdecode(path), "any" if access in ("replace", "append") else access)
        return path if chosen == os.fsdecode(path) else chosen

    def refuse_to_change(self, path: Any) -> None:
        """For the few ways to a file that go round `_FUNCTIONS`."""
        with self.paused():
            name = os.fsdecode(path)
            if not self.scratch.holds(name) and self.scratch.is_users(self.scratch.real_path(name)):
                raise PermissionError(f"nnport lets no translation change {name} in this way. Use open() or os")


_current: _Redirection | None = None
_one_thread_at_a_time = threading.RLock()
_for_good = ExitStack()


@contextmanager
def on_scratch_files() -> Iterator[None]:
    """Within this, Python changes none of the user's files."""
    with _one_thread_at_a_time, nullcontext() if _current else _redirecting():
        yield


@contextmanager
def _redirecting() -> Iterator[None]:
    global _current
    replacements = _replacements()
    names = _places(len(sys.modules), next(reversed(sys.modules.values())))
    places = [(home, name, home[name]) for home, name in names if id(home.get(name)) in replacements]
    redirection = _current = _Redirection()
    try:
        for home, name, original in places:
            home[name] = replacements[id(original)]
        joblib = sys.modules.get("joblib")  # whose other processes would reach the real files
        with joblib.parallel_config("sequential") if joblib else nullcontext():
            yield
    finally:
        _current = None
        for home, name, original in places:
            home[name] = original
        with suppress(OSError):
            if redirection.scratch.holds("."):
                os.chdir(redirection.scratch.real_path("."))
        redirection.scratch.remove()


def stay_on_scratch_files() -> None:
    """`on_scratch_files` for the rest of a worker's life."""
    os.environ["JOBLIB_MULTIPROCESSING"] = "0"  # as in `_redirecting`, for a joblib that is imported later
    _for_good.enter_context(on_scratch_files())


def opened_files() -> list[str]:
    return sorted(_current.opened) if _current else []


@contextmanager
def file_uses() -> Iterator[list[tuple[str, str]]]:
    """Within `on_scratch_files`: each path that code uses, with its access. The list grows as the code runs."""
    assert _current is not None
    redirection, uses = _current, list[tuple[str, str]]()
    redirection.uses = uses
    try:
        yield uses
    finally:
        redirection.uses = None


def relied_on(uses: list[tuple[str, str]]) -> dict[str, bool]:
    """The files that code used as it found them, and whether it read each one's content."""
    found, replaced = dict[str, bool](), set()
    for path, access in uses:
        if access == "replace":
            replaced.add(path)
        elif access != "append" and path not in replaced:
            found[path] = found.get(path, False) or access == "read"
    return found


@functools.cache
def _replacements() -> dict[int, Callable[..., Any]]:
    """By the identity of the function that each replaces."""
    sys.addaudithook(_audit)
    functions = [(getattr(home, name), uses) for home, name, uses in _FUNCTIONS]
    replacements = {id(function): _redirected(uses, function) for function, uses in functions}
    return replacements | {id(os.path.expanduser): _redirected_for_compiled_libraries(os.path.expanduser)}


@functools.lru_cache(maxsize=1)
def _places(module_count: int, newest_module: object) -> list[tuple[dict[str, Any], str]]:
    """Every name that a module has for those functions, as after `from os import remove`. Importing uses its own.

    The arguments are there so that the search is made again once the modules have changed.
    """
    modules = [module for name, module in list(sys.modules.items()) if name not in ("posix", "nt", "_io")]
    homes = [vars(module) for module in modules if type(module) is types.ModuleType]
    replacements = _replacements()
    return [(home, name) for home in homes for name, value in list(home.items()) if id(value) in replacements]


def _redirected(uses: dict[str, str], function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        if _current is None or not _current.applies or _is_relative_to_a_descriptor(kwargs):
            return function(*args, **kwargs)
        given = list(args) or ([] if kwargs or "list" not in uses.values() else ["."])
        for position, (parameter, use) in enumerate(uses.items()):
            if position < len(given):
                given[position] = _current.path_for(given[position], _access(use, given, kwargs))
            elif parameter in kwargs:
                kwargs[parameter] = _current.path_for(kwargs[parameter], _access(use, given, kwargs))
        return function(*given, **kwargs)

    # A partial, unlike a function, does not become a method in a class that keeps it, as some keep `os.unlink`.
    replacement = functools.update_wrapper(functools.partial(call), function)
    for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if function in abilities:
            abilities.add(replacement)
    return replacement


def _is_relative_to_a_descriptor(kwargs: dict[str, Any]) -> bool:
    return any(name.endswith("dir_fd") and value is not None for name, value in kwargs.items())


def _access(use: str, args: list[Any], kwargs: dict[str, Any]) -> str:
    if use == "by mode":
        mode = args[1] if len(args) > 1 else kwargs.get("mode", "r")
        return "replace" if "w" in mode else "append" if "a" in mode else "read" if set(mode) <= set("rbt") else "any"
    if use == "by flags":
        return "any" if (args[1] if len(args) > 1 else kwargs.get("flags", 0)) & _WRITING else "read"
    if use == "database":
        return "look" if ":memory:" in str((args or [kwargs.get("database")])[0]) else "any"
    return use


def _redirected_for_compiled_libraries(expanduser: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def expand(path: Any) -> Any:
        expanded, caller = expanduser(path), sys._getframe(1).f_globals.get("__name__", "")
        if _current is None or not _current.applies or not caller.startswith(_COMPILED_LIBRARIES):
            return expanded
        if glob.escape(expanded) != expanded or "://" in os.fsdecode(expanded):
            return expanded
        _current.opened.add(str(Path(os.fsdecode(expanded)).absolute()))
        return _current.path_for(expanded, "any")

    return expand


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if _current is None or not event.startswith(("open", "os.", "tempfile.")) or not _current.applies:
        return
    if event.startswith("tempfile."):
        with _current.paused():
            if str(Path(os.fsdecode(args[0])).parent) == tempfile.gettempdir():
                _current.scratch.allow(os.fsdecode(args[0]))
    elif event == "open" and not isinstance(args[0], int):
        _current.opened.add(str(Path(os.fsdecode(args[0])).absolute()))
        # `open` has been redirected already, and with an opener its path may be no more than a folder.
        is_redirected = sys._getframe(1).f_globals is globals()
        if args[2] & _WRITING and not is_redirected:
            _current.refuse_to_change(args[0])
    elif event in _CHANGES and (event == "os.truncate" or args[-1] == -1):  # the last is a folder's descriptor
        for path in args[: _CHANGES[event]]:
            if not isinstance(path, int):
                _current.refuse_to_change(path)


def has_open_output(function: Callable[..., Any]) -> bool:
    """Look through what the function names, and what that holds in turn, for a file or database that is open
    for writing. No copy can stand in for that.
    """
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
