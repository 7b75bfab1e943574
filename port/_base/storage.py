"""The one file format for models and recordings: a zip of versioned JSON and plain arrays. It knows no model.

`content.json` holds `{"format": "nnport", "version": 3, "kind": ..., "content": ...}`. Each array in the content is
replaced by `{"$array": n}` and stored as `n.npy`. Nothing is pickled, so opening a file runs no code.
"""

import json
import math
import zipfile
import zlib
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from port._base.codec import to_content
from port._base.files import StrPath, open_input, write_whole
from port._base.migrations import Content as Content
from port._base.migrations import migrated

FORMAT_VERSION = 3
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_JSON_BYTES = 256 * 2**20


T = TypeVar("T")

# What zipfile, json, NumPy and a builder raise on content that is not what `write` wrote.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    ArithmeticError,
    RuntimeError,
)


class DamagedFile(ValueError):
    """A file that `write` did not write, or not as it is now."""


class _Refusal(ValueError):
    """A file that is intact, but not one to open."""


def write(path: StrPath, kind: str, value: Any) -> None:
    """Store a value that `codec.to_content` takes. Equal values give equal bytes."""
    arrays: list[np.ndarray] = []

    def encode(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            raise TypeError(f"Cannot store {type(value).__name__}: only JSON data and numeric arrays.")
        arrays.append(np.asarray(value, order="C"))
        return {"$array": len(arrays) - 1}

    header = {"format": "nnport", "version": FORMAT_VERSION, "kind": kind, "content": to_content(value)}
    text = json.dumps(header, default=encode).encode()
    _check_size(path, len(text), len(text) + sum(array.nbytes + 128 for array in arrays))
    with write_whole(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("content.json"), text, zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def read(path: StrPath, builders: Mapping[str, Callable[[Content], T]]) -> T:
    """Open a stored file, and hand its content, in today's version, to the builder of its kind."""
    with open_input(path) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                version, kind, content = _unpack(path, archive)
            if kind not in builders:
                raise _Refusal(f"{path} holds a {kind}, but this needs a {' or a '.join(builders)}.")
            return builders[kind](migrated(kind, version, content))
        except _Refusal:
            raise
        except _DAMAGE as error:
            raise DamagedFile(
                f"{path} is not a file that nnport saved, or it is damaged or cut short ({error}). "
                "Check the name, or save it again."
            ) from error


def _check_size(path: StrPath, json_bytes: int, all_bytes: int) -> None:
    if json_bytes > MAX_JSON_BYTES or all_bytes > MAX_UNPACKED_BYTES:
        raise _Refusal(
            f"{path} unpacks to {all_bytes:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}, "
            f"of which {MAX_JSON_BYTES:,} may be JSON. Use a smaller model."
        )


def _unpack(path: StrPath, archive: zipfile.ZipFile) -> tuple[int, str, Content]:
    _check_size(path, archive.getinfo("content.json").file_size, sum(entry.file_size for entry in archive.infolist()))
    text = archive.read("content.json")
    header = json.loads(text)
    if header["format"] != "nnport":
        raise ValueError("it has another format")
    if header["version"] > FORMAT_VERSION:
        raise _Refusal(
            f"{path} has format version {header['version']}, and this nnport reads up to {FORMAT_VERSION}. "
            "Upgrade nnport to open it."
        )
    unread = set(archive.namelist())

    def decode(value: Content) -> Any:
        if value.keys() != {"$array"}:
            return value
        name = f"{value['$array']}.npy"
        unread.remove(name)  # once each, or the limit on size would not hold
        return _read_array(archive, name)

    return header["version"], header["kind"], json.loads(text, object_hook=decode)["content"]


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if (
            dtype.kind not in "biuf"
            or member.tell() + math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size
        ):
            raise ValueError(f"{name} is not a whole numeric array")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
