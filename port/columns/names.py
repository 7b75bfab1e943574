"""Find columns by name, however the name is typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any


def fold(text: Any) -> str:
    """Text without its letter case and its spare spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def _without_marks(text: str) -> str:
    return re.sub(r"[\s_.-]", "", fold(text))


class NameIndex:
    def __init__(self, names: Sequence[str]) -> None:
        self._positions: dict[Callable[[str], str], dict[str, list[int]]] = {}
        for key in (str, fold, _without_marks):
            self._positions[key] = defaultdict(list)
            for position, name in enumerate(names):
                self._positions[key][key(name)].append(position)

    def matches(self, name: Any) -> list[int]:
        """The columns that `name` may mean: as spelt, else in any letter case, else with any marks between words.

        A file with no header has V1, V2 and so on, which may be given by their numbers.
        """
        for wanted in (str(name).strip(), f"V{name}")[: 1 + str(name).isdecimal()]:
            for key, positions in self._positions.items():
                if found := positions.get(key(wanted)) if key(wanted) or key is str else None:
                    return found
        return []
