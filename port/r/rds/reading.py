"""R's `unserialize`. Functions and byte code are stepped over, and nothing is executed."""

import codecs
import copy
import struct
from collections.abc import Callable, Generator
from functools import partial
from typing import Any, NoReturn

import numpy as np

from port._base.errors import check_encoding
from port.r.rds import codes
from port.r.rds.objects import NULL, Deferred, ListOfDoubles, RObject, character
from port.r.rds.streams import UndecodableText, open_stream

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
        head, _code = (yield), (yield)
        if function.kind == "promise":
            function.value = head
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
        yield self.byte_code_body()
        return (yield from self.with_attributes(RObject("bytecode"), flags))

    def byte_code_body(self) -> Reading:
        """The instructions, and then the constants. Calls among those are written cell by cell in a short form."""
        yield
        unread = self.length()
        while unread:
            unread -= 1
            code = self.integer()
            if code == codes.BYTE_CODE:
                yield self.byte_code_body()
            elif code not in _BYTE_CODE_CELLS:
                yield
            elif code == codes.SHARED_CELL_USE:
                _index = self.integer()
            else:
                if code == codes.SHARED_CELL_DEFINITION:
                    _index, code = self.integer(), self.integer()
                if code in (codes.PAIRLIST_WITH_ATTRIBUTES, codes.LANGUAGE_WITH_ATTRIBUTES):
                    yield
                yield  # the tag
                unread += 2  # the cell's value and its tail, which start with a type as a constant does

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
