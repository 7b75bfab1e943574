"""Stand-ins for the user's files.

Only R's one run of the user's code changes the user's files. A translation, and any call that is repeated, works on
copies: a file is copied when it is first written to or deleted, and from then on the copy is the one that is seen.
"""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from port._base.files import write_whole
from port.parity.running.supervisor import remove_folder


class Scratch:
    """Gives the path to use in the place of one of the user's. Its folder is made when it is first needed."""

    def __init__(self) -> None:
        self._copied: set[Path] = set()  # each with all that is below it
        self._temporary: set[Path] = set()

    def path_for(self, path: str, access: str) -> str:
        """`access` says what is done there.

        | access | |
        |---|---|
        | look, read | a test for it; reading it |
        | list, walk, match | listing a folder; the same with its inner folders; matching a pattern of names |
        | write, create | changing or deleting it; making a folder |
        | any | perhaps writing it, if it is a file |
        | into | writing it, or writing files into it if it is a folder |
        """
        if "_root" not in vars(self) and access in ("look", "read", "list", "walk", "match"):
            return path
        real = self.real_path(path)
        if not self.is_users(real):
            return path
        copy = self._copy_path(real)
        is_copied = _is_among(real, self._copied)
        if is_copied or (copy.exists() and not real.exists()):
            return str(copy)
        if access == "into" and real.is_dir():
            copy.mkdir(parents=True, exist_ok=True)
            return str(copy)
        if access == "list" and any(copied.parent == real for copied in self._copied):
            for entry in real.iterdir():
                self._copy(entry, with_content=entry.is_file())
            return str(copy)
        if (
            access in ("write", "into")
            or (access == "any" and not real.is_dir())
            or (access == "create" and not real.exists())
        ):
            self._copy(real)
            return str(copy)
        return str(real) if Path(path).absolute().is_relative_to(self._root) else path

    def real_path(self, path: str) -> Path:
        """The user's file that a path means, though it may lead to its copy."""
        absolute = Path(os.path.realpath(Path(path).expanduser() if path.startswith("~/") else path))
        if "_root" not in vars(self) or not absolute.is_relative_to(self._root) or absolute == self._root:
            return absolute
        drive, *rest = absolute.relative_to(self._root).parts
        return Path(bytes.fromhex(drive).decode(), *rest)

    def is_users(self, real: Path) -> bool:
        """Not a device or a pipe, nor a temporary file that the code has made for itself."""
        is_special = real.exists() and not (real.is_file() or real.is_dir())
        return not (is_special or real.is_relative_to("/proc") or _is_among(real, self._temporary))

    def holds(self, path: str) -> bool:
        """Whether a path leads to a copy."""
        return "_root" in vars(self) and Path(os.path.realpath(path)).is_relative_to(self._root)

    def allow(self, temporary_path: str) -> None:
        self._temporary.add(Path(os.path.realpath(temporary_path)))

    def remove(self) -> None:
        if "_root" in vars(self):
            remove_folder(self._root)

    @cached_property
    def _root(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="nnport-")).resolve()

    def _copy_path(self, real: Path) -> Path:
        return self._root.joinpath(real.anchor.encode().hex(), *real.parts[1:])

    def _copy(self, real: Path, *, with_content: bool = True) -> None:
        copy = self._copy_path(real)
        if real in self._copied or not real.parent.is_dir():
            return
        (copy if real.is_dir() else copy.parent).mkdir(parents=True, exist_ok=True)
        if with_content:
            if real.is_file():
                shutil.copy2(real, copy)
            for entry in real.iterdir() if real.is_dir() else ():
                if not entry.is_symlink():
                    self._copy(entry)
            self._copied.add(real)


def _is_among(path: Path, tops: set[Path]) -> bool:
    return path in tops or not tops.isdisjoint(path.parents)


@contextmanager
def keeping(paths: Iterable[Path]) -> Iterator[None]:
    """Put these files back if they change, as when code that a `Scratch` cannot reach runs another program."""
    stamps = {path: stamp(path) for path in paths if path.is_file()}
    if not stamps:
        yield
        return
    with tempfile.TemporaryDirectory(prefix="nnport-") as folder:
        spares = {path: Path(shutil.copy2(path, Path(folder, str(at)))) for at, path in enumerate(stamps)}
        try:
            yield
        finally:
            for path, spare in spares.items():
                if stamp(path) != stamps[path]:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with spare.open("rb") as kept, write_whole(path) as file:
                        shutil.copyfileobj(kept, file)
                    shutil.copystat(spare, path)


def stamp(path: Path) -> tuple[int, int] | None:
    """What changes when a file is written. A folder only exists or not, and what does not exist has none."""
    with suppress(OSError, ValueError):
        status = path.stat()
        return (0, 0) if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns)
    return None
