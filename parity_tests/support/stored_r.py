"""Any R code's answers from the store behind `r_pair`, in the forms that `bridge.R` gives."""

from pathlib import Path

import numpy as np

from parity_tests.support import ROOT
from port.parity.pairs.live import Question, Reply
from port.parity.pairs.stored import StoredR
from port.parity.twins import Answer
from port.r.rds import NA_INTEGER, from_python, serialize, unserialize

FOLDER = ROOT / "parity_tests" / "recorded"

_SERIALIZED = "function(code, ...) serialize(eval(parse(text = code), globalenv())(...), NULL)"


def recording_of(test_file):
    return FOLDER / f"{test_file.stem.removeprefix('test_')}.nnport"


def stored_r(answers, live_r=None):
    """A function like `bridge.R()`, whose answers are looked up by code and arguments. With `live_r` it records."""

    def call(code, *args):
        question = Question(code, None, "", serialize(from_python(_same_on_any_machine(args))), 0, None)
        if live_r:
            answers.add(question, Reply(Answer(live_r(_SERIALIZED, code, *args)), []))
        return _as_the_bridge_gives(unserialize(StoredR(answers).reply(question).answer.result))

    return call


def _same_on_any_machine(value):
    """A file counts by its content, and computed numbers without their last bits."""
    if isinstance(value, list | tuple):
        return [_same_on_any_machine(item) for item in value]
    if isinstance(value, str) and Path(value).is_absolute() and Path(value).is_file():
        return Path(value).read_bytes()
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        fractions, exponents = np.frexp(value)
        return [fractions.round(9), np.where(np.isfinite(value), exponents, 0)]
    return value


def _as_the_bridge_gives(value):
    if value.is_null or value.kind == "character":
        return value.value
    if value.kind == "list":
        items = list(map(_as_the_bridge_gives, value))
        return dict(zip(value.names, items, strict=True)) if "names" in value.attributes else items
    if value.kind == "double" or NA_INTEGER in value.value:
        return np.array(value.numbers())
    return value.integers().astype(bool if value.kind == "logical" else np.int64)
