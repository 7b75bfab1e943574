"""The keywords that several public functions share, by what they are for. None means that the caller left one out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

Names = str | Iterable[str] | None


class ReadingOptions(NamedTuple):
    sep: str | None
    dec: str | None
    encoding: str | None
    header: bool | None
    na: Names
    not_na: Names
    day_first: bool | None
    merge_spellings: bool | None

    def given(self) -> dict[str, Any]:
        return given(self._asdict(), self._fields)


class ColumnOptions(NamedTuple):
    task: str | None
    positive: Any
    class_weight: str | Mapping[Any, float] | None
    drop: Names
    categorical: Names
    numeric: Names


class SplitOptions(NamedTuple):
    split: str
    split_by: str | None
    time: str | None


class KindOptions(NamedTuple):
    hidden: int | Sequence[int] | None
    penalty: float | None
    degree: int | None
    max_depth: int | None
    min_gain: float | None
    min_leaf: int | None
    trees: int | None
    features: int | str | None
    learning_rate: float | None


def given(arguments: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Those of the named arguments that the caller set."""
    return {name: arguments[name] for name in names if arguments.get(name) is not None}
