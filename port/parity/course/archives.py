"""Unpack a zip or a tar file: plain files only, inside one folder, and within a limit."""

import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple

from port._base.files import StrPath

_SUFFIX = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_UNSAFE_IN_A_NAME = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
_TOOLS_FOLDERS = {"__pycache__", "__MACOSX", "site-packages", "node_modules", "venv", "renv"}
_UTF8_FLAG, _PASSWORD_FLAG = 0x800, 0x1
_DAMAGE = (OSError, EOFError, NotImplementedError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)


class CannotUnpack(ValueError):
    """The text completes a sentence that starts with the archive's name."""


@dataclass
class Allowance:
    """How much may be unpacked. Archives that share one use it up together."""

    megabytes: int
    files: int
    _bytes_used: int = 0
    _files_used: int = 0

    def take(self, size: int) -> None:
        self._bytes_used += size
        self._files_used += 1
        if self._bytes_used > self.megabytes * 1_000_000 or self._files_used > self.files:
            raise CannotUnpack(f"unpacks to more than the limit of {self.megabytes:,} MB or {self.files:,} files")


class _Member(NamedTuple):
    name: str
    size: int  # neither library reads more of a member than it declares
    open: Callable[[], IO[bytes] | None] | None  # none for a folder

    @property
    def parts(self) -> list[str]:
        """Its path, without the parts that could lead out of the folder."""
        return [safe_name(part) for part in re.split(r"[/\\]", self.name) if part.strip(". ")]

    @property
    def is_wanted(self) -> bool:
        folders = self.parts[:-1] if self.open else self.parts
        return bool(self.parts) and not any(map(is_tools_folder, folders))


def is_archive(path: StrPath) -> bool:
    """By its name, since a Word file or a spreadsheet is a zip too."""
    return bool(_SUFFIX.search(Path(path).name))


def is_tools_folder(name: str) -> bool:
    """A folder that an editor, an installer or the system made."""
    return name.startswith(".") or name in _TOOLS_FOLDERS


def stem(name: str) -> str:
    """A file's name without its ending, which may be a double one such as .tar.gz."""
    return _SUFFIX.sub("", name) if is_archive(name) else Path(name).stem


def safe_name(name: str) -> str:
    """`name` as one part of a path, on any system."""
    return _UNSAFE_IN_A_NAME.sub("_", name)


def free_path(path: Path) -> Path:
    """`path`, or a numbered one beside it if that is taken."""
    numbered = (path.with_stem(f"{path.stem} ({number})") for number in count(2))
    return next(each for each in numbered if not each.exists()) if path.exists() else path


def unpack(archive: Path, folder: Path, allowance: Allowance) -> None:
    """Links and devices are left out. Nothing is written until the sizes are known to be within the allowance."""
    try:
        for member in _members(archive):
            if member.is_wanted or not zipfile.is_zipfile(archive):  # a tar file is read through, wanted or not
                allowance.take(member.size)
        folder.mkdir(parents=True, exist_ok=True)
        for member in _members(archive):
            if member.is_wanted:
                _write(member, folder.joinpath(*member.parts))
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or is not a zip or tar file"
        raise CannotUnpack(f"cannot be unpacked: {cause}") from error


def _write(member: _Member, path: Path) -> None:
    (path.parent if member.open else path).mkdir(parents=True, exist_ok=True)
    if member.open and (content := member.open()):
        with content, free_path(path).open("xb") as file:
            shutil.copyfileobj(content, file)


def _members(archive: Path) -> Iterator[_Member]:
    if archive.suffix.lower() != ".zip":
        with tarfile.open(archive) as tar:
            for entry in tar:
                if entry.isfile() or entry.isdir():
                    yield _Member(entry.name, entry.size, partial(tar.extractfile, entry) if entry.isfile() else None)
        return
    with zipfile.ZipFile(archive) as zipped:
        for info in zipped.infolist():
            if info.flag_bits & _PASSWORD_FLAG:
                raise CannotUnpack("has a password")
            name = _zipped_name(info)
            yield _Member(name, info.file_size, None if name.endswith(("/", "\\")) else partial(zipped.open, info))


def _zipped_name(info: zipfile.ZipInfo) -> str:
    """macOS and several platforms write names in UTF-8 without saying so."""
    if not info.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename
