"""Integers, arrays and text out of serialized bytes, in R's binary and ASCII forms."""

import re
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from port.r.rds import codes
from port.r.rds.objects import NA_DOUBLE, NA_INTEGER

_SHORT_VECTOR = 255
_TEXTS_IN_A_RUN = 64
# In XDR a text is its flags, its length and its bytes. None of those bytes is zero, and the next text's first byte is.
_RUN_OF_TEXTS = re.compile(rb"(?:\x00..\x09....[^\x00]*+){%d}+" % _TEXTS_IN_A_RUN, re.DOTALL)
_ESCAPE = re.compile(rb"\\([0-7]{3}|.)", re.DOTALL)
_ESCAPED_LETTERS = dict(zip(b"abtnvfr", b"\a\b\t\n\v\f\r", strict=True))


class UndecodableText(ValueError):
    """Text that is not in the encoding that it was taken to have. A stream raises it after passing all the texts."""


def _undecodable(error: UnicodeDecodeError) -> UndecodableText:
    shown = repr(error.object[max(error.start - 20, 0) : error.start + 20]).removeprefix("b")
    return UndecodableText(
        f'The text {shown} cannot be decoded. Name its encoding with encoding= or --encoding, such as "cp1252". '
        "If R has marked it with a wrong encoding, mend it there with iconv."
    )


class BinaryStream:
    """The usual form. `order` is ">" for XDR, and "<" for what `serialize(xdr = FALSE)` writes."""

    def __init__(self, content: bytes, start: int, order: str) -> None:
        self.content, self.position, self.order = content, start, order
        self._one_integer = struct.Struct(f"{order}i").unpack_from
        self._two_integers = struct.Struct(f"{order}ii").unpack_from

    def integer(self) -> int:
        (number,) = self._one_integer(self.content, self.position)
        self.position += 4
        return number

    def array(self, dtype: str, count: int) -> np.ndarray:
        stored = np.frombuffer(self.content, self.order + dtype, count, self.position)
        self.position += stored.nbytes
        return stored.astype(dtype)

    def plain_doubles(self, count: int) -> tuple[np.ndarray, np.ndarray] | None:
        """If the next `count` items are short double vectors without attributes, their lengths and their numbers.

        Such an item is a run of 8-byte words: a header of its flags and its length, and then the numbers. Every word
        that looks like a header is taken for one, and the guess holds if each item ends where the next begins.
        """
        flags, length = self._two_integers(self.content, self.position)
        if flags != codes.DOUBLE or length > _SHORT_VECTOR:
            return None
        available = (len(self.content) - self.position) // 8
        for words in (4 * count, 16 * count, (_SHORT_VECTOR + 1) * count):
            halves = np.frombuffer(self.content, f"{self.order}i4", 2 * min(words, available), self.position)
            headers = np.flatnonzero(halves[::2] == codes.DOUBLE)[:count]
            lengths = halves[2 * headers + 1].astype(np.int64)
            ends = headers + 1 + lengths
            if not np.array_equal(ends[:-1], headers[1:]) or not headers[-1] < ends[-1] <= available:
                return None
            if len(headers) == count:
                return lengths, np.delete(self.array("f8", int(ends[-1])), headers)
        return None

    def characters(self, count: int) -> bytes:
        start, self.position = self.position, self.position + count
        if not start <= self.position <= len(self.content):
            raise ValueError("a text runs past the end")
        return self.content[start : self.position]

    def texts(self, count: int, native_encoding: str) -> list[str | None]:
        """The next `count` texts. This loop is the cost of a table of text, so it calls no method."""
        content, position, read_header = self.content, self.position, self._two_integers
        texts: list[str | None] = []
        encodings: dict[int, str] = {}
        failure = None
        for _ in range(count):
            flags, size = read_header(content, position)
            position += 8
            if flags not in encodings:
                encodings[flags] = encoding_of(flags, native_encoding)
            if size < 0:
                texts.append(None)
                continue
            try:
                texts.append(content[position : position + size].decode(encodings[flags]))
            except UnicodeDecodeError as error:
                failure = failure or error
            position += size
        self.characters(position - self.position)
        if failure:
            raise _undecodable(failure)
        return texts

    def texts_for_later(self, count: int, native_encoding: str) -> Callable[[], list[str | None]] | None:
        """Step over many texts, and return the function that reads them. A fit is full of row names that go unread."""
        if self.order != ">" or count <= _TEXTS_IN_A_RUN:
            return None
        start = self.position
        runs, others = divmod(count - 1, _TEXTS_IN_A_RUN)
        for _ in range(runs):
            run = _RUN_OF_TEXTS.match(self.content, self.position)
            if run is None:
                raise ValueError("a character vector is not whole")
            self.position = run.end()
        with suppress(UndecodableText):
            self.texts(others + 1, native_encoding)

        def read() -> list[str | None]:
            try:
                return BinaryStream(self.content, start, self.order).texts(count, native_encoding)
            except UndecodableText:
                raise
            except (ValueError, struct.error) as error:
                raise ValueError("A character vector is damaged. Save it again in R.") from error

        return read


class AsciiStream:
    """What `ascii = TRUE` writes: one value on each line, with blanks and other bytes in text escaped."""

    def __init__(self, content: bytes, start: int) -> None:
        self._words = (match[0] for match in re.compile(rb"\S+").finditer(content, start))

    def _word(self) -> bytes:
        word = next(self._words, None)
        if word is None:
            raise ValueError("it ends too soon")
        return word

    def integer(self) -> int:
        word = self._word()
        return NA_INTEGER if word == b"NA" else int(word)

    def _double(self) -> float:
        word = self._word().decode()
        if word == "NA":
            return float(NA_DOUBLE)
        return float.fromhex(word) if "x" in word else float(word)

    def array(self, dtype: str, count: int) -> np.ndarray:
        if dtype == "c16":
            return self.array("f8", 2 * count).view(dtype)
        readers: dict[str, Any] = {"i4": self.integer, "f8": self._double, "u1": lambda: int(self._word(), 16)}
        return np.array([readers[dtype]() for _ in range(count)], dtype)

    def plain_doubles(self, count: int) -> None:
        """This form has no shortcut."""

    def texts_for_later(self, count: int, native_encoding: str) -> None:
        """This form has no shortcut."""

    def characters(self, count: int) -> bytes:
        return _ESCAPE.sub(_unescaped, self._word()) if count else b""

    def texts(self, count: int, native_encoding: str) -> list[str | None]:
        encoded = []
        for _ in range(count):
            encoding, size = encoding_of(self.integer(), native_encoding), self.integer()
            encoded.append((None if size < 0 else self.characters(size), encoding))
        try:
            return [None if text is None else text.decode(encoding) for text, encoding in encoded]
        except UnicodeDecodeError as error:
            raise _undecodable(error) from None


def open_stream(content: bytes, start: int) -> BinaryStream | AsciiStream:
    form = content[start : start + 2]
    if form in (b"A\n", b"A\r"):
        return AsciiStream(content, start + 2)
    if form not in (b"X\n", b"B\n"):
        raise ValueError("it does not start as R's serialized data do")
    return BinaryStream(content, start + 2, ">" if form == b"X\n" else "<")


def encoding_of(flags: int, native_encoding: str) -> str:
    """The encoding of one text. R reads text that is marked as Latin-1 as Windows-1252."""
    if flags & 0xFF != codes.TEXT:
        raise ValueError("a character vector holds something other than text")
    if flags & (codes.IS_ASCII | codes.IS_UTF_8):
        return "utf-8"
    return "cp1252" if flags & codes.IS_LATIN_1 else native_encoding


def _unescaped(match: re.Match[bytes]) -> bytes:
    escape = match[1]
    return bytes([int(escape, 8) if len(escape) == 3 else _ESCAPED_LETTERS.get(escape[0], escape[0])])
