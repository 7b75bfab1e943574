"""The files that R reads and writes: seen in a worker, and checked against a recording."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from port.parity.running.bridge import R
from port.parity.running.scratch import Scratch, stamp
from port.parity.running.sources import relative_name

# What lies here belongs to the machine, so it is no part of a recording.
_SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share", sys.prefix)


@dataclass(frozen=True)
class UsedFiles:
    """Absolute paths. A file that was read and then written is in both."""

    read: tuple[Path, ...] = ()
    written: tuple[Path, ...] = ()
    listed: tuple[tuple[Path, str], ...] = ()  # folders, each with the pattern of what R saw in it


class _Use(NamedTuple):
    path: Path
    access: str
    stamp: Any  # just before


class FileWatch:
    """The other end of files.R."""

    def __init__(self, r: R, watch_files: Any) -> None:
        self._uses: list[_Use] = []
        self._scratch = Scratch()
        self._temporary = Path(tempfile.gettempdir()).resolve()  # the worker's own, which holds R's
        r(watch_files, r.callback(_of_texts(self._note)), r.callback(_of_texts(self._stand_in)))

    @property
    def use_count(self) -> int:
        return len(self._uses)

    def used(self) -> UsedFiles:
        """The user's files, without those of the machine."""
        uses = [use for use in _first_of_each(self._uses) if self._is_users(use.path) and use.path.is_file()]
        written = [use.path for use in uses if stamp(use.path) != use.stamp]
        read = [use.path for use in uses if use.stamp and (use.access == "read" or stamp(use.path) == use.stamp)]
        listed = {
            (use.path.parent if use.access == "match" else use.path, "**/*" if use.access == "walk" else "*")
            for use in self._uses
            if use.access in ("list", "walk", "match")
        }
        return UsedFiles(tuple(read), tuple(written), tuple(sorted(listed)))

    def changes(self, first: int, end: int | None = None) -> dict[str, bool]:
        """The files of some of the uses, such as one call's, and whether each has changed since it was first used."""
        return {str(use.path): stamp(use.path) != use.stamp for use in _first_of_each(self._uses[first:end])}

    def _is_users(self, path: Path) -> bool:
        is_systems = any(map(path.is_relative_to, _SYSTEM_FOLDERS)) and not path.is_relative_to(Path.cwd())
        return not is_systems and not path.is_relative_to(self._temporary)

    def _stand_in(self, name: str, access: str) -> str:
        if access == "read":
            self._note(name, access)
        return self._scratch.path_for(name, access)

    def _note(self, name: str, access: str) -> None:
        self._uses.append(_Use(Path(), access, None))  # R has counted it, even if it turns out to be no path
        path = self._scratch.real_path(name)
        self._uses[-1] = _Use(path, access, stamp(path))


def _first_of_each(uses: list[_Use]) -> list[_Use]:
    return list({use.path: use for use in reversed(uses)}.values())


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


def listings(files: UsedFiles, folder: Path) -> list[tuple[str, str, list[str]]]:
    """Each folder that R listed and read from, its pattern, and its files of the types that R read."""
    found = []
    for listed, pattern in files.listed:
        paths = sorted(listed.glob(pattern))
        if types := {path.suffix for path in set(paths).intersection(files.read)}:
            names = [relative_name(path, folder) for path in paths if path.suffix in types]
            found.append((relative_name(listed, folder), pattern, names))
    return found


def added_files(listed: Iterable[tuple[str, str, list[str]]], folder: Path) -> list[str]:
    """The files that would now be in a result of `listings`, and were not."""
    added = []
    for name, pattern, known in listed:
        types = {Path(each).suffix for each in known}
        now = {relative_name(path, folder) for path in (folder / name).glob(pattern) if path.suffix in types}
        added += sorted(now.difference(known))
    return added


def _content_hash(path: Path) -> str:
    """Line endings do not count, since git changes them on Windows."""
    digest = hashlib.sha256()
    with path.open(encoding="latin-1") as file:
        while block := file.read(2**20):
            digest.update(block.encode("latin-1"))
    return digest.hexdigest()
