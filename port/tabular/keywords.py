"""The keywords that several public functions share, by what they are for."""

from collections.abc import Iterable, Mapping
from typing import Any

READING = ("sep", "dec", "encoding", "header", "na", "not_na", "day_first", "merge_spellings")
COLUMNS = ("task", "positive", "class_weight", "drop", "categorical", "numeric")
SPLITTING = ("split", "split_by", "time")
KIND = ("hidden", "penalty", "degree", "max_depth", "min_gain", "min_leaf", "trees", "features", "learning_rate")
PREDICTING = ("levels", "rep")

Names = str | Iterable[str] | None


def given(arguments: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Those of the named arguments that the caller set."""
    return {name: arguments[name] for name in names if arguments.get(name) is not None}
