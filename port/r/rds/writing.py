"""R's `serialize`, for vectors and lists with their attributes."""

import struct
from collections.abc import Iterator

import numpy as np

from port.r.rds import codes
from port.r.rds.objects import RObject

_CODES = {codes.KINDS[code]: code for code in (*codes.DTYPES, codes.CHARACTER, codes.LIST)}
_two_integers = struct.Struct(">ii").pack
# Version 2 of the format, which every R since 2.3.0 reads, in XDR.
_HEADER = b"X\n" + struct.pack(">iii", 2, 0x040000, 0x020300)
_NULL = struct.pack(">i", codes.NULL)


def serialize(value: RObject) -> bytes:
    """Bytes for R's `unserialize`, which are also the content of an .rds file."""
    return b"".join([_HEADER, *_pieces(value)])


def _pieces(value: RObject) -> Iterator[bytes]:
    if value.is_null:
        yield _NULL
        return
    if value.kind not in _CODES:
        raise ValueError(f"Cannot write an R {value.kind}: only vectors and lists can be written.")
    code = flags = _CODES[value.kind]
    if value.attributes:
        flags |= codes.HAS_ATTRIBUTES
    if "class" in value.attributes:
        flags |= codes.HAS_CLASS
    yield _two_integers(flags, len(value))
    if code == codes.LIST:
        for element in value:
            yield from _pieces(element)
    elif code == codes.CHARACTER:
        encoded = {text: _text(text) for text in set(value.value)}
        yield b"".join(map(encoded.__getitem__, value.value))
    else:
        yield np.asarray(value.value, f">{codes.DTYPES[code]}").tobytes()
    for name, attribute in value.attributes.items():
        yield _two_integers(codes.PAIRLIST | codes.HAS_TAG, codes.SYMBOL) + _text(name)
        yield from _pieces(attribute)
    if value.attributes:
        yield _NULL


def _text(text: str | None) -> bytes:
    if text is None:
        return _two_integers(codes.TEXT, -1)
    if "\0" in text:
        raise ValueError(f"R's text cannot hold the character U+0000, as {text[:40]!r} does. Remove it.")
    encoded = text.encode()
    return _two_integers(codes.TEXT | (codes.IS_ASCII if text.isascii() else codes.IS_UTF_8), len(encoded)) + encoded
