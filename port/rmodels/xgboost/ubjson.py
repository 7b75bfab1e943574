"""Universal Binary JSON (ubjson.org, draft 12), in which xgboost stores a model."""

from typing import Any

import numpy as np

_NUMBERS = {"i": ">i1", "U": ">u1", "I": ">i2", "l": ">i4", "L": ">i8", "d": ">f4", "D": ">f8"}
_CONSTANTS = {"Z": None, "T": True, "F": False}
_MAX_DEPTH = 50


def loads(data: bytes) -> Any:
    """The value that `data` starts with. An array of numbers of one type is a NumPy array."""
    return _UbjsonReader(data).value(0)


class _UbjsonReader:
    def __init__(self, data: bytes) -> None:
        self.data, self.position = data, 0

    def take(self, count: int) -> bytes:
        if not 0 <= count <= len(self.data) - self.position:
            raise ValueError("It is incomplete or has been changed: its trees end too soon.")
        self.position += count
        return self.data[self.position - count : self.position]

    def marker(self) -> str:
        return chr(self.take(1)[0])

    def accept(self, marker: bytes) -> bool:
        found = self.data.startswith(marker, self.position)
        self.position += found
        return found

    def numbers(self, marker: str, count: int) -> np.ndarray:
        dtype = np.dtype(_NUMBERS[marker])
        return np.frombuffer(self.take(count * dtype.itemsize), dtype)

    def length(self) -> int:
        return int(self.numbers(self.marker(), 1)[0])

    def text(self) -> str:
        return self.take(self.length()).decode()

    def value(self, depth: int) -> Any:
        marker = self.marker()
        if depth > _MAX_DEPTH:
            raise ValueError("It is incomplete or has been changed: its trees nest too deep.")
        if marker == "{":
            members = {}
            while not self.accept(b"}"):
                name = self.text()
                members[name] = self.value(depth + 1)
            return members
        if marker == "[":
            return self.array(depth + 1)
        if marker == "S":
            return self.text()
        return _CONSTANTS[marker] if marker in _CONSTANTS else self.numbers(marker, 1).item()

    def array(self, depth: int) -> list[Any] | np.ndarray:
        marker = self.marker() if self.accept(b"$") else None
        if self.accept(b"#"):
            count = self.length()
            return self.numbers(marker, count) if marker else [self.value(depth) for _ in range(count)]
        elements = []
        while not self.accept(b"]"):
            elements.append(self.value(depth))
        return elements
