"""Reading and writing files: clear errors, and output that is whole or absent."""

import errno
import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

StrPath = str | os.PathLike[str]

_MOST_LINKS = 40  # in a chain, as in Linux


def bundled(*parts: str) -> Path:
    """A path under `data/` or `r_reference/`, which a wheel carries inside the package and a clone beside it."""
    package = Path(__file__).parents[1]
    return (package / "_bundled" if (package / "_bundled").is_dir() else package.parent).joinpath(*parts)


def expanded(path: StrPath) -> Path:
    """The path with `~` as the home folder. A name such as `~new.csv` stays as it is: it is nobody's home."""
    first, *rest = Path(path).parts or [""]
    home = Path(os.path.expanduser(first))  # noqa: PTH111
    return home.joinpath(*rest) if first.startswith("~") and os.path.isdir(home) else Path(path)  # noqa: PTH112


def open_input(path: StrPath) -> BinaryIO:
    """Open a file of the user's for reading."""
    try:
        return expanded(path).open("rb")
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}. Give the path of a readable file.") from error


def read_bytes(path: StrPath) -> bytes:
    with open_input(path) as file:
        return file.read()


class Compression(NamedTuple):
    name: str
    module: str  # of the standard library
    starts: tuple[bytes, ...]  # how its files may begin

    def open(self, file: BinaryIO) -> BinaryIO:
        """The unpacked content. Raises `ImportError` if this Python lacks the module."""
        return import_module(self.module).open(file)


_COMPRESSIONS = (
    Compression("gzip", "gzip", (b"\x1f\x8b",)),
    Compression("bzip2", "bz2", tuple(b"BZh%d1AY&SY" % level for level in range(1, 10))),
    Compression("xz", "lzma", (b"\xfd7zXZ\0",)),
    Compression("zstd", "compression.zstd", (b"\x28\xb5\x2f\xfd",)),  # from Python 3.14
)


def compression_of(start: bytes) -> Compression | None:
    """How a file is compressed, going by its first bytes."""
    return next((compression for compression in _COMPRESSIONS if start.startswith(compression.starts)), None)


def is_standard_output(path: StrPath | None) -> bool:
    """Whether output to this path would be mixed with whatever else is printed."""
    return path is not None and _descriptor(path) == 1


def is_closed_pipe(error: OSError, descriptor: int | None) -> bool:
    """Whether writing failed because the reader has stopped, which Windows calls an invalid argument."""
    if error.errno == errno.EINVAL and error.filename is None and descriptor is not None:
        return stat.S_ISFIFO(os.fstat(descriptor).st_mode)
    return isinstance(error, BrokenPipeError)


def check_output(path: StrPath | None, *others: StrPath | None) -> None:
    """Refuse, before any work is done, an output that cannot be written or is one of the job's other files."""
    if path is None:
        return
    with _explaining(path):
        descriptor = _descriptor(path)
        if descriptor is not None:
            os.write(descriptor, b"")  # fails unless it is open for writing
        elif obstacle := _obstacle(path):
            raise ValueError(f"Cannot write {path}: {obstacle}.")
        if any(_collide(path, other) for other in others if other is not None):
            raise ValueError(f"Writing {path} would overwrite a file that this job also uses. Choose another name.")


@contextmanager
def write_whole(path: StrPath) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is complete and on disk.

    An open descriptor (`-`, /dev/stdout, /dev/fd/3), a device or a pipe is written straight through instead, since
    replacing it would destroy it.
    """
    check_output(path)
    descriptor, target = _descriptor(path), expanded(path)
    with _explaining(path):
        if descriptor is not None:
            sys.stdout.flush()
            writing: Any = io.BufferedWriter(_Stream(descriptor, "wb", closefd=False))
        elif target.exists() and not target.is_file():
            writing = io.BufferedWriter(_Stream(target, "wb"))
        else:
            writing = _replacing(target.resolve())
        with writing as file:
            yield file


class _Stream(io.FileIO):
    """Output that only goes forward. A zip writer would otherwise go back to mend its headers, and fail in a log."""

    def seekable(self) -> bool:
        return False

    def tell(self) -> int:
        raise io.UnsupportedOperation("a stream has no position")


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".nnport-{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _descriptor(path: StrPath) -> int | None:
    """The descriptor that a path names, directly or through links."""
    if os.fspath(path) == "-":
        return 1
    link = expanded(path)
    for _ in range(_MOST_LINKS):
        if link.name.isdecimal() and os.path.realpath(link.parent) == os.path.realpath("/dev/fd"):
            return int(link.name)
        if not os.path.islink(link):  # noqa: PTH114
            break
        link = link.parent / link.readlink()
    return None


def _status(path: StrPath) -> os.stat_result | None:
    descriptor = _descriptor(path)
    try:
        return expanded(path).stat() if descriptor is None else os.fstat(descriptor)
    except FileNotFoundError:
        return None


def _obstacle(path: StrPath) -> str | None:
    """Why a path cannot be written, with the remedy."""
    status, folder = _status(path), Path(os.path.realpath(expanded(path))).parent
    if os.fspath(path).endswith(("/", os.sep)) or (status and stat.S_ISDIR(status.st_mode)):
        return "that is the name of a folder. Give the name of a file"
    if status and not stat.S_ISREG(status.st_mode):  # a device or a pipe; Windows' NUL even claims to be read-only
        return None
    # The system lets an administrator write to any file, but one that is marked read-only is meant to be kept.
    if status and not (status.st_mode & 0o222 and os.access(expanded(path), os.W_OK)):
        return "it is read-only. Make it writable, or choose another name"
    if not folder.is_dir():
        return "its folder does not exist. Create it, or choose another"
    if not os.access(folder, os.W_OK | os.X_OK):
        return "its folder is read-only. Choose another"
    if status and _is_held_open(expanded(path).resolve()):
        return "another program, such as a spreadsheet, has it open. Please close it, or choose another name"
    return None


def _is_held_open(file: Path) -> bool:
    """On Windows a program can keep others from writing to a file, or from replacing it. Neither try changes it."""
    try:
        os.close(os.open(file, os.O_WRONLY))
        file.rename(file)
    except PermissionError:
        return True
    return False


def _collide(output: StrPath, other: StrPath) -> bool:
    """Whether two paths lead to the same stored file, or to the same descriptor."""
    if _descriptor(output) is not None and _descriptor(output) == _descriptor(other):
        return True
    status = _status(output)
    if status is None:
        return os.path.realpath(expanded(output)) == os.path.realpath(expanded(other))
    with suppress(OSError):  # an input that cannot be read gets its own message, when it is read
        other_status = _status(other)
        return stat.S_ISREG(status.st_mode) and other_status is not None and os.path.samestat(status, other_status)
    return False


@contextmanager
def _explaining(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_closed_pipe(error, _descriptor(path)):
            raise BrokenPipeError from error
        remedy = "Check the path, its space and permissions, and close it if another program has it open."
        raise ValueError(f"Cannot write {path}: {error.strerror}. {remedy}") from error
