"""The files that R reads and writes: seen in a worker, and checked against a recording."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from port.parity.bridge import R
from port.parity.scratch import Scratch, stamp
from port.parity.sources import relative_name

# What lies here belongs to the machine, so it is no part of a recording.
_SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share", sys.prefix)


@dataclass(frozen=True)
class UsedFiles:
    """Absolute paths. A file that was read and then written is in both."""

    read: tuple[Path, ...] = ()
    written: tuple[Path, ...] = ()


class FileWatch:
    """The other end of files.R."""

    def __init__(self, r: R, helpers: Mapping[str, Any]) -> None:
        self._first_seen: dict[Path, tuple[Any, str]] = {}  # each file's stamp, and what was first done to it
        self._last_stamps: dict[Path, Any] = {}
        self._scratch = Scratch()
        r(helpers["watch_files"], r.callback(_of_texts(self._note)), r.callback(_of_texts(self._scratch.path_for)))

    def used(self) -> UsedFiles:
        read, written = [], []
        for path, (first_stamp, access) in self._first_seen.items():
            has_changed = stamp(path) != first_stamp
            if has_changed and path.is_file():
                written.append(path)
            if first_stamp and path.is_file() and (access == "read" or not has_changed):
                read.append(path)
        return UsedFiles(tuple(read), tuple(written))

    def used_since_last_asked(self) -> UsedFiles:
        """As `used`, with only those among the written files that have been written since."""
        used, before = self.used(), self._last_stamps
        self._last_stamps = {path: stamp(path) for path in used.written}
        return UsedFiles(used.read, tuple(path for path in used.written if before.get(path) != self._last_stamps[path]))

    def _note(self, name: str, access: str) -> None:
        path = self._scratch.real_path(name)
        is_systems = any(map(path.is_relative_to, _SYSTEM_FOLDERS)) and not path.is_relative_to(Path.cwd())
        if not is_systems:
            self._first_seen.setdefault(path, (stamp(path), access))


def _of_texts(function: Callable[[str, str], Any]) -> Callable[[list[str], list[str]], Any]:
    def call(path: list[str], access: list[str]) -> Any:
        try:
            return function(path[0], access[0])
        except (OSError, ValueError):  # it is no path, as when a package tests whether some text names a file
            return os.devnull

    return call


def content_hashes(paths: Iterable[Path], folder: Path) -> dict[str, str]:
    return {relative_name(path, folder): _content_hash(path) for path in paths}


def changed_files(hashes: Mapping[str, str], folder: Path) -> list[str]:
    """Those among `content_hashes` that are there and have changed. A machine without the data can still check."""
    return [name for name, was in hashes.items() if (folder / name).is_file() and _content_hash(folder / name) != was]


def _content_hash(path: Path) -> str:
    """Line endings do not count, since git changes them on Windows."""
    digest = hashlib.sha256()
    with path.open(encoding="latin-1") as file:
        while block := file.read(2**20):
            digest.update(block.encode("latin-1"))
    return digest.hexdigest()
