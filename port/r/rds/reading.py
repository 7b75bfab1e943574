"""R's `unserialize`, binary or ASCII. Functions and byte code are stepped over, and nothing is executed."""

import codecs
import copy
import re
import struct
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

import numpy as np

from port._base.errors import check_encoding
from port.r.rds import codes
from port.r.rds.objects import NA_DOUBLE, NA_INTEGER, NULL, Deferred, ListOfDoubles, RObject, character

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


MAX_DEPTH = 50_000  # a formula nests once for each term, and R itself stops at about 17,000 terms
MAX_OBJECTS = 10_000_000
MAX_SEQUENCE_VALUES = 200_000_000  # in all the sequences such as 1:n, which a file stores by their ends alone

# The reader of an item that holds other items is a generator. It yields None for each of those that it needs, or
# another generator to run, and is sent the result. So deep nesting uses a list, and not Python's call stack.
Reading = Generator[Any, Any, Any]

_TAIL = "tail of the last cell"
_LONG_LIST = 16  # from here on, reading all of a list's vectors in one step is quicker
_CALL_CELLS = (codes.PAIRLIST, codes.LANGUAGE, codes.PAIRLIST_WITH_ATTRIBUTES, codes.LANGUAGE_WITH_ATTRIBUTES)
_BYTE_CODE_CELLS = frozenset({*_CALL_CELLS, codes.SHARED_CELL_USE, codes.SHARED_CELL_DEFINITION})
_LINKED_CELLS = frozenset({codes.PAIRLIST, codes.LANGUAGE, codes.DOTS})
_ENVIRONMENT = RObject("environment")
_CONSTANTS = {
    codes.NULL: NULL,
    codes.MISSING_ARGUMENT: RObject("symbol", ""),
    codes.UNBOUND: RObject("symbol", ""),
    codes.GLOBAL_ENVIRONMENT: _ENVIRONMENT,
    codes.BASE_ENVIRONMENT: _ENVIRONMENT,
    codes.EMPTY_ENVIRONMENT: _ENVIRONMENT,
    codes.BASE_NAMESPACE: _ENVIRONMENT,
}
# The attributes that RObject itself reads, and their types. An S4 slot of such a name and another type is left out.
_ATTRIBUTE_KINDS = {"names": "character", "class": "character", "dim": "integer", "dimnames": "list"}


class PastLimit(ValueError):
    """Data that may be intact, but that pass one of the reader's limits."""


def unserialize(
    content: bytes, start: int = 0, source: str = "The value from R", encoding: str | None = None
) -> RObject:
    """The object in what R's `serialize` wrote, from position `start`. `source` names the bytes in a message.

    Text that is not marked is in `encoding`: by default that of R's session if the bytes state it, and else UTF-8.
    A character vector that cannot be decoded raises `UndecodableText` when its value is used.
    """
    check_encoding(encoding)
    try:
        return _Reader(content, start, encoding).read()
    except UndecodableText:
        raise
    except PastLimit as error:
        raise ValueError(f"{source} {error}. Save the model or the table alone, with saveRDS.") from None
    except (ValueError, LookupError, OverflowError, struct.error) as error:
        reason = "it ends too soon" if isinstance(error, struct.error) else error
        raise ValueError(f"{source} is damaged or cut short ({reason}). Save it again in R.") from error


class _Reader:
    def __init__(self, content: bytes, start: int, encoding: str | None) -> None:
        self.stream = open_stream(content, start)
        self.integer = self.stream.integer
        self.references: list[RObject] = []
        self.sequence_values = 0
        self.list_elements = 0
        version, _written_by, _needs = self.integer(), self.integer(), self.integer()
        if version not in (2, 3):
            raise ValueError(f"its format has version {version}, and versions 2 and 3 are read")
        stated = self.stream.characters(self.integer()).decode("ascii") if version == 3 else "utf-8"
        self.encoding = encoding or _text_encoding(stated)
        self.readers: dict[int, Callable[[int], RObject | Reading]] = {
            **dict.fromkeys(codes.DTYPES, self.atomic_vector),
            **dict.fromkeys(_LINKED_CELLS, self.linked_list),
            **dict.fromkeys((codes.LIST, codes.EXPRESSION), self.generic_vector),
            **dict.fromkeys((codes.CLOSURE, codes.PROMISE), self.function),
            **dict.fromkeys((codes.SPECIAL, codes.BUILTIN), self.primitive),
            **dict.fromkeys((codes.NAMESPACE, codes.PACKAGE, codes.PERSISTENT), self.named_environment),
            **dict.fromkeys((codes.EXTERNAL_POINTER, codes.WEAK_REFERENCE), self.pointer),
            codes.CHARACTER: self.atomic_vector,
            codes.REFERENCE: self.reference,
            codes.SYMBOL: self.symbol,
            codes.ENVIRONMENT: self.environment,
            codes.BYTE_CODE: self.byte_code,
            codes.S4: self.s4_object,
            codes.ALTREP: self.altrep,
        }

    def read(self) -> RObject:
        try:
            return self.outermost_item()
        finally:
            self.readers.clear()  # they refer to this reader, which would keep its bytes in memory

    def outermost_item(self) -> RObject:
        waiting: list[Reading] = []
        request = None
        for _ in range(MAX_OBJECTS):
            result = self.item(self.integer()) if request is None else request
            if not isinstance(result, RObject):
                if len(waiting) == MAX_DEPTH:
                    raise PastLimit(f"nests deeper than the limit of {MAX_DEPTH:,} levels")
                waiting.append(result)
                result = None
            while waiting:
                try:
                    request = waiting[-1].send(result)
                    break
                except StopIteration as finished:
                    waiting.pop()
                    result = finished.value
            else:
                return result
        raise _too_many_objects()

    def item(self, flags: int) -> Any:
        """The object that starts with `flags`, or the generator that will read it."""
        code = flags & 0xFF
        if code in _CONSTANTS:
            return _CONSTANTS[code]
        if code not in self.readers:
            raise ValueError(f"it holds an object of the unknown type {code}")
        return self.readers[code](flags)

    def length(self) -> int:
        length = self.integer()
        if length == -1:  # a long vector
            length = (self.integer() << 32) + self.integer() % 2**32
        if length < 0:
            raise ValueError("a vector has a negative length")
        return length

    def reference(self, flags: int) -> RObject:
        number = (flags >> 8) & 0xFFFFFF or self.integer()
        if not 0 < number <= len(self.references):
            raise ValueError("it refers to an object that it does not hold")
        return self.references[number - 1]

    def symbol(self, flags: int) -> RObject:
        self.references.append(RObject("symbol", self.stream.texts(1, self.encoding)[0] or ""))
        return self.references[-1]

    def atomic_vector(self, flags: int) -> RObject | Reading:
        code, length = flags & 0xFF, self.length()
        if code != codes.CHARACTER:
            vector = RObject(codes.KINDS[code], self.stream.array(codes.DTYPES[code], length))
        elif read_texts := self.stream.texts_for_later(length, self.encoding):
            vector = Deferred("character", read_texts, {})
        else:
            try:
                vector = RObject("character", self.stream.texts(length, self.encoding))
            except UndecodableText as error:  # it may never be used, as a comment in a function is not
                vector = Deferred("character", partial(_raise, error), {})
        return self.with_attributes(vector, flags) if flags & codes.HAS_ATTRIBUTES else vector

    def generic_vector(self, flags: int) -> Reading:
        length, elements = self.length(), []
        if self.list_elements + length > MAX_OBJECTS:
            raise _too_many_objects()
        if length >= _LONG_LIST and flags & 0xFF == codes.LIST:
            doubles = self.stream.plain_doubles(length)
            if doubles is not None:
                return (yield from self.with_attributes(ListOfDoubles(*doubles), flags))
        self.list_elements += length
        for _ in range(length):
            elements.append((yield))
        return (yield from self.with_attributes(RObject(codes.KINDS[flags & 0xFF], elements), flags))

    def with_attributes(self, target: RObject, flags: int) -> Reading:
        if flags & codes.HAS_ATTRIBUTES:
            target.attributes = _attributes((yield))
        return target

    def linked_list(self, flags: int) -> Reading:
        """A pairlist or a call. Each cell has its attributes, its tag and its value, and then comes the next cell."""
        linked = yield from self.with_attributes(RObject(codes.KINDS[flags & 0xFF], []), flags)
        names = []
        while True:
            tag = (yield) if flags & codes.HAS_TAG else NULL
            names.append(tag.value if tag.kind == "symbol" else "")
            linked.value.append((yield))
            flags = self.integer()
            if flags & 0xFF not in _LINKED_CELLS:
                break
            if flags & codes.HAS_ATTRIBUTES:
                yield
        if flags != codes.NULL:  # ALTREP keeps its state in a cell whose tail is not a list
            linked.attributes[_TAIL] = yield self.item(flags)
        if any(names):
            linked.attributes["names"] = character(names)
        return linked

    def function(self, flags: int) -> Reading:
        """A closure or a promise: one cell, whose tag is an environment."""
        function = yield from self.with_attributes(RObject(codes.KINDS[flags & 0xFF]), flags)
        if flags & codes.HAS_TAG:
            yield
        head, code = (yield), (yield)
        function.value = head if function.kind == "promise" else [head, code.value if code.kind == "bytecode" else code]
        return function

    def primitive(self, flags: int) -> Reading:
        self.stream.characters(self.integer())
        return self.with_attributes(RObject(codes.KINDS[flags & 0xFF]), flags)

    def environment(self, flags: int) -> Reading:
        environment = RObject("environment")
        self.references.append(environment)
        _locked = self.integer()
        environment.value = [(yield), (yield), (yield)]
        environment.attributes = _attributes((yield))
        return environment

    def named_environment(self, flags: int) -> RObject:
        _always_zero = self.integer()
        self.stream.texts(self.length(), self.encoding)
        self.references.append(_ENVIRONMENT)
        return _ENVIRONMENT

    def pointer(self, flags: int) -> Reading:
        pointer = RObject(codes.KINDS[flags & 0xFF])
        self.references.append(pointer)
        if flags & 0xFF == codes.EXTERNAL_POINTER:
            for _ in ("protected value", "tag"):
                yield
        return (yield from self.with_attributes(pointer, flags))

    def s4_object(self, flags: int) -> Reading:
        return self.with_attributes(RObject("S4"), flags)

    def byte_code(self, flags: int) -> Reading:
        _shared_cells = self.integer()
        source = yield self.byte_code_body({})
        return (yield from self.with_attributes(RObject("bytecode", source), flags))

    def byte_code_body(self, shared: dict[int, RObject]) -> Reading:
        """The instructions, and then the constants, of which the first is the expression that was compiled."""
        yield
        constants = []
        for _ in range(self.length()):
            constants.append((yield from self.byte_code_constant(self.integer(), shared)))
        return constants[0] if constants else NULL

    def byte_code_constant(self, code: int, shared: dict[int, RObject]) -> Reading:
        """A call is written cell by cell in a short form. A cell's value and its tail each start with a type again."""
        if code == codes.BYTE_CODE:
            return (yield self.byte_code_body(shared))
        if code == codes.SHARED_CELL_USE:
            return shared.get(self.integer(), NULL)
        if code not in _BYTE_CODE_CELLS:
            return (yield)
        call, names = RObject("language", []), []
        if code == codes.SHARED_CELL_DEFINITION:
            index, code = self.integer(), self.integer()
            shared[index] = call
        while True:
            if code in (codes.PAIRLIST_WITH_ATTRIBUTES, codes.LANGUAGE_WITH_ATTRIBUTES):
                yield
            tag = yield
            names.append(tag.value if tag.kind == "symbol" else "")
            call.value.append((yield self.byte_code_constant(self.integer(), shared)))
            if (code := self.integer()) not in _CALL_CELLS:
                break
        tail = yield self.byte_code_constant(code, shared)
        if not tail.is_null:  # it is shared with another call, and is kept whole so that this one is not misread
            call.value.append(RObject("pairlist", [tail]))
            names.append("")
        if any(names):
            call.attributes["names"] = character(names)
        return call

    def altrep(self, flags: int) -> Reading:
        """A vector in one of R's compact forms: the name of the form, its state, and the attributes."""
        form = (yield)[0].item()
        state = yield
        attributes = _attributes((yield))
        if form in ("compact_intseq", "compact_realseq"):
            return self.sequence(codes.INTEGER if form == "compact_intseq" else codes.DOUBLE, state, attributes)
        if form == "deferred_string" and state[0].kind in ("integer", "double"):
            return Deferred("character", partial(_deferred_strings, state[0], state.attr(_TAIL)), attributes)
        if str(form).startswith("wrap_") and (state[0].is_atomic or state[0].kind == "list"):
            wrapped = copy.copy(state[0])
            wrapped.attributes = attributes
            return wrapped
        if form == "XGBAltrepPointerClass" and state.kind == "raw":  # a list of one pointer, to these bytes
            return RObject("list", [state], attributes)
        return RObject(f"ALTREP {form}", None, attributes)  # a package's own form, which only that package can expand

    def sequence(self, code: int, state: RObject, attributes: dict[str, RObject]) -> RObject:
        length, first, step = state.numbers().ravel().tolist()
        if not (length >= 0 and abs(step) == 1 and abs(first) <= 2**53):
            raise ValueError("a sequence has impossible ends")
        self.sequence_values += int(length)
        if self.sequence_values > MAX_SEQUENCE_VALUES:
            raise PastLimit(f"holds sequences of more than the limit of {MAX_SEQUENCE_VALUES:,} values")
        ends = int(first), int(first + step * length), int(step)
        return Deferred(codes.KINDS[code], lambda: np.arange(*ends).astype(codes.DTYPES[code]), attributes)


def _too_many_objects() -> PastLimit:
    return PastLimit(f"holds more than the limit of {MAX_OBJECTS:,} objects")


def _raise(error: Exception) -> NoReturn:
    raise error


def _deferred_strings(numbers: RObject, scipen: RObject) -> list[str | None]:
    """What `as.character` gave, under the options `scipen` and `OutDec` of the moment when it was called."""
    return RObject(numbers.kind, numbers.value).strings(scipen.item() or 0, scipen.attr("OutDec").item() or ".")


def _attributes(pairlist: RObject) -> dict[str, RObject]:
    return {name: value for name, value in pairlist.items() if value.kind == _ATTRIBUTE_KINDS.get(name, value.kind)}


def _text_encoding(name: str) -> str:
    """Python's name for the encoding of the R session that wrote the data. In the C locale, R passes UTF-8 through."""
    encoding = codecs.lookup(name).name
    return "utf-8" if encoding == "ascii" else encoding
