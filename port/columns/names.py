"""Find columns by name, however the name is typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from port.r.names import make_names

_Rewrite = Callable[[Sequence[str]], list[str]]


def tidy(text: Any) -> str:
    """Text without its spare spaces, and with one form of each letter."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).split())


def fold(text: Any) -> str:
    """Text without its letter case and its spare spaces."""
    return tidy(text).casefold()


def words_in(name: str) -> list[str]:
    """The words of a name in small letters, whether marks or capitals divide them: CustomerID has two."""
    return re.findall(r"[^\W\d_]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def _folded(names: Sequence[str]) -> list[str]:
    return list(map(fold, names))


def _as_r_writes_folded(names: Sequence[str]) -> list[str]:
    return _folded(make_names(names))


def _without_marks(names: Sequence[str]) -> list[str]:
    return [re.sub(r"[\s_.-]", "", fold(name)) for name in names]


# How a wanted name and the table's names are rewritten before they are compared, from the strictest way. Only one
# side is ever rewritten as R would, so that Price (€) does not match Price ($).
_REWRITINGS: tuple[tuple[_Rewrite, _Rewrite], ...] = (
    (list, list),
    (list, make_names),
    (_folded, _folded),
    (_folded, _as_r_writes_folded),
    (_as_r_writes_folded, _folded),
    (_without_marks, _without_marks),
)


class NameIndex:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._positions: dict[_Rewrite, dict[str, list[int]]] = {}

    def matches(self, name: Any) -> list[int]:
        """The columns that `name` may mean: as spelt, as R rewrites it, in any letter case, or with other marks.

        A file with no header has V1, V2 and so on, which may be given by their numbers.
        """
        name = str(name).strip()
        for rewrite_wanted, rewrite_table in _REWRITINGS if name else _REWRITINGS[:1]:
            [key] = rewrite_wanted([name])
            if key in self._index(rewrite_table) and (key or not name):
                return self._index(rewrite_table)[key]
        return self.matches(f"V{name}") if name.isdecimal() else []

    def _index(self, rewrite: _Rewrite) -> dict[str, list[int]]:
        if rewrite not in self._positions:
            self._positions[rewrite] = defaultdict(list)
            for position, key in enumerate(rewrite(self._names)):
                self._positions[rewrite][key].append(position)
        return self._positions[rewrite]
