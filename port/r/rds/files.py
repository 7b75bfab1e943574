"""The files of R's `saveRDS` and `save`: their compression, and the objects in them by name."""

import io
import zlib
from typing import TYPE_CHECKING, BinaryIO

from port._base.errors import listing
from port._base.files import StrPath, compression_of, expanded, open_input, write_whole
from port.r.rds.conversion import to_python
from port.r.rds.objects import RObject
from port.r.rds.reading import unserialize
from port.r.rds.writing import serialize

if TYPE_CHECKING:
    import pandas as pd

MAX_UNPACKED_BYTES = 4 * 2**30

_PIECE = 2**22
_WORKSPACE_STARTS = tuple(f"RD{form}{version}{end}".encode() for form in "XAB" for version in "23" for end in "\n\r")
_STARTS = (b"X\n\0\0\0", b"B\n\2\0", b"B\n\3\0", *_WORKSPACE_STARTS)
_ASCII_STARTS = ([b"A", b"2"], [b"A", b"3"])
_START_BYTES = 32
_MOST_DESCRIBED = 8


def is_r_file(path: StrPath) -> bool:
    """Whether `path` is a regular file that starts as R's do. One in zstd counts if its name says so."""
    file_path = expanded(path)
    if not file_path.is_file():
        return False
    with open_input(path) as file:
        try:
            return _starts_as_r(_unpacking(path, file).read(_START_BYTES))
        except Exception:  # each compression has errors of its own; whoever reads the file will name the cause
            return file_path.suffix.lower() in (".rds", ".rdata", ".rda")


def read_objects(path: StrPath, encoding: str | None = None) -> dict[str, RObject]:
    """The objects in a file, by name. The one object of an .rds file has the name ""."""
    content = _unpacked(path)
    if not content.startswith(_WORKSPACE_STARTS):
        return {"": unserialize(content, source=str(path), encoding=encoding)}
    workspace = unserialize(content, content.find(b"\n") + 1, str(path), encoding)
    if workspace.kind not in ("pairlist", "NULL"):
        raise ValueError(f"{path} is damaged (it holds no list of variables). Save it again in R.")
    return dict(workspace.items())


def read_data_frame(path: StrPath, encoding: str | None = None) -> "pd.DataFrame":
    """The one data frame in a file."""
    objects = read_objects(path, encoding)
    frames = {name: value for name, value in objects.items() if value.inherits("data.frame")}
    if len(frames) > 1:
        raise ValueError(
            f"{path} holds the data frames {listing(frames)}. Save one of them with saveRDS, "
            "or in Python choose one with port.read_rds(path, name=...)."
        )
    if not frames:
        raise ValueError(f"{path} holds {describe(objects)}. Give a file that holds a data frame.")
    (frame,) = frames.values()
    try:
        return to_python(frame)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"Cannot read the data frame in {path}: {error}") from error


def describe(objects: dict[str, RObject]) -> str:
    """What a file holds, for a message."""
    described = [f"{name!r}, {value.description}" if name else value.description for name, value in objects.items()]
    more = f"; and {len(described) - _MOST_DESCRIBED:,} more" if len(described) > _MOST_DESCRIBED else ""
    return "; ".join(described[:_MOST_DESCRIBED]) + more or "nothing"


def write_object(value: RObject, path: StrPath) -> None:
    """Write a file for R's `readRDS`. Equal values give equal bytes."""
    packed = zlib.compress(serialize(value), level=1, wbits=16 + zlib.MAX_WBITS)  # 16 asks for a gzip header
    with write_whole(path) as file:
        file.write(packed)


def _starts_as_r(start: bytes) -> bool:
    words = start.split()
    is_ascii = words[:2] in _ASCII_STARTS and len(words) > 2 and words[2].isdigit() and int(words[2]) >= 0x10000
    return is_ascii or start.startswith(_STARTS)


def _unpacking(path: StrPath, file: BinaryIO) -> BinaryIO:
    """The file's content as a stream, whatever its compression."""
    compression = compression_of(file.peek(_START_BYTES))  # type: ignore[attr-defined]
    if compression is None:
        return file
    try:
        return compression.open(file)
    except ImportError:
        raise ValueError(
            f"{path} is compressed with {compression.name}, which this Python cannot unpack. "
            'Save it again in R with compress = "gzip", or use Python 3.14 or later.'
        ) from None


def _unpacked(path: StrPath) -> bytes:
    content = io.BytesIO()
    with open_input(path) as file:
        stream = _unpacking(path, file)
        while content.tell() <= MAX_UNPACKED_BYTES:
            try:
                piece = stream.read(_PIECE)
            except Exception as error:  # each compression has errors of its own
                raise ValueError(f"{path} is damaged or cut short ({error}). Save it again in R.") from error
            if not content.tell() and not _starts_as_r(piece[:_START_BYTES]):
                raise ValueError(f"{path} is not a file from R's saveRDS or save. Check its name.")
            if not piece:
                return content.getvalue()
            content.write(piece)
    raise ValueError(
        f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes. "
        "Save the model or the table alone, with saveRDS."
    )
