"""Reading and writing files: clear errors, and output that is whole or absent."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]


def bundled(*parts: str) -> Path:
    """A path under `data/` or `r_reference/`, which a wheel carries inside the package and a clone beside it."""
    package = Path(__file__).parent
    return (package / "_bundled" if (package / "_bundled").is_dir() else package.parent).joinpath(*parts)


def open_input(path: StrPath) -> BinaryIO:
    """Open a file of the user's for reading."""
    try:
        return Path(path).expanduser().open("rb")
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}. Give the path of a readable file.") from error


def read_bytes(path: StrPath) -> bytes:
    with open_input(path) as file:
        return file.read()


def check_output(path: StrPath | None, *others: StrPath | None) -> None:
    """Refuse, before any work is done, an output that cannot be written or is one of the job's other files."""
    if path is None:
        return
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise ValueError(f"Cannot write {path}: it is a folder. Give the name of a file.")
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {path}: its folder does not exist. Create it, or choose another.")
    for other in (Path(other).expanduser().resolve() for other in others if other is not None):
        if other == target or (other.exists() and target.exists() and other.samefile(target)):
            raise ValueError(f"Writing {path} would overwrite a file that this job also uses. Choose another name.")


@contextmanager
def write_whole(path: StrPath) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is complete and on disk."""
    check_output(path)
    given = Path(path).expanduser()
    target = given.resolve()
    draft = target.with_name(f".nnport-{os.urandom(6).hex()}.part")
    try:
        if given.exists() and not given.is_file():  # a device or a pipe: replacing it would destroy it
            with given.open("wb") as stream:
                yield stream
            return
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ValueError(
            f"Cannot write {path}: {error.strerror}. Nothing was changed; check the folder's space and permissions."
        ) from error
