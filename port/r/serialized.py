"""R's own files (.rds and .RData), through the rdata package. Their content is only ever read as data."""

import bz2
import gzip
import io
import lzma
import warnings
import zlib
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from port.errors import require
from port.files import StrPath, open_input, write_whole

MAX_UNPACKED_BYTES = 2**30

_PIECE = 2**20
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_PLAIN_STARTS = (b"X\n", b"A\n", b"A\r", b"B\n", b"RD")
_KINDS = {"VEC": "list", "CLO": "function", "REAL": "numeric", "INT": "integer", "LGL": "logical", "STR": "character"}


class Value(Mapping[str, Any]):
    """An R object. As a mapping it gives a list's elements, each converted only when it is asked for."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._attributes = _pairs(node.attributes)
        names = self._attribute("names") if node.info.type.name == "VEC" else None
        self._elements = dict(zip(names, node.value, strict=True)) if names else {}

    @property
    def classes(self) -> list[str]:
        kind = self._node.info.type.name
        return self._attribute("class") or ["matrix" if "dim" in self._attributes else _KINDS.get(kind, kind.lower())]

    def __getitem__(self, name: str) -> Any:
        return Value(self._elements[name]).plain()

    def __iter__(self) -> Iterator[str]:
        return iter(self._elements)

    def __len__(self) -> int:
        return len(self._elements)

    def plain(self) -> Any:
        """Numbers as an array (without dimnames), text as a list, NULL as None, and anything else as it is."""
        kind, content = self._node.info.type.name, self._node.value
        if kind in ("REAL", "INT", "LGL"):
            numbers, shape = np.ma.filled(np.ma.asarray(content).astype(np.float64), np.nan), self._attribute("dim")
            return numbers if shape is None else np.array(numbers.reshape(shape.astype(int), order="F"), order="C")
        if kind == "STR":
            return [_text(item) for item in content]
        return None if kind == "NILVALUE" else self

    def _attribute(self, name: str) -> Any:
        return Value(self._attributes[name]).plain() if name in self._attributes else None


def read_objects(path: StrPath) -> dict[str, Value]:
    """The objects in a file, by name. The one object of an .rds file has the name ""."""
    rdata = require("rdata", "rds")
    with open_input(path) as file:
        try:
            unpacked = _UNPACKERS.get(file.read(2), lambda same: same)
            file.seek(0)
            pieces = iter(partial(unpacked(file).read, _PIECE), b"")  # a single read would reserve the whole limit
            content = b"".join(islice(pieces, MAX_UNPACKED_BYTES // _PIECE + 1))
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise ValueError(f"{path} is damaged or cut short ({error}). Save it again in R.") from error
    if len(content) > MAX_UNPACKED_BYTES:
        raise ValueError(
            f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes. saveRDS the model alone."
        )
    if not content.startswith(_PLAIN_STARTS):
        raise ValueError(f"{path} is not a file from R's saveRDS or save. Check its name.")
    try:
        with warnings.catch_warnings(action="ignore"):
            top = rdata.parser.parse_data(content).object
        return {name: Value(node) for name, node in (_pairs(top) if content.startswith(b"RD") else {"": top}).items()}
    except Exception as error:  # rdata has no exception type of its own
        raise ValueError(
            f"{path} cannot be read without R ({type(error).__name__}). In R, saveRDS the model alone: from caret, "
            'its $finalModel; for nnet, after attr(fit$terms, ".Environment") <- NULL.'
        ) from error


def write_object(value: Mapping[str, Any], path: StrPath) -> None:
    """Write nested dictionaries of arrays as an .rds file of named lists."""
    rdata, unparser = require("rdata", "rds"), require("rdata.unparser", "rds")
    plain = io.BytesIO()
    unparser.unparse_fileobj(plain, rdata.conversion.convert_python_to_r_data(value), file_type="rds")
    with write_whole(path) as file:
        file.write(gzip.compress(plain.getvalue(), mtime=0))


def _pairs(node: Any) -> dict[str, Any]:
    """The tagged items of one of R's linked lists."""
    pairs = {}
    while node is not None and node.info.type.name == "LIST":
        symbol = node.tag.referenced_object or node.tag
        pairs[_text(symbol.value)], node = node.value
    return pairs


def _text(node: Any) -> str:
    latin_1 = node.info.gp & 4
    return "NA" if node.value is None else node.value.decode("latin-1" if latin_1 else "utf-8", "replace")
