"""When a name in Python is one of R's: of a variable, a column, a label, or a term of a model."""

import math
import re
from typing import Any

from port.parity.comparing.values import Names, label_text
from port.r.formatting import make_names

_INTERCEPTS = ("(Intercept)", "Intercept", "intercept", "const")
# The headings that pandas and statsmodels give, each with R's for the same column.
_SAME_HEADINGS = {
    "Unnamed: 0": ("X", "...1", "V1"),
    "mean": ("fit",),
    **dict.fromkeys(("mean_ci_lower", "obs_ci_lower"), ("lwr",)),
    **dict.fromkeys(("mean_ci_upper", "obs_ci_upper"), ("upr",)),
}
_QUOTED_COLUMN = re.compile(r"""\bQ\((["'])(.*?)\1\)""")
_AS_FACTOR = re.compile(r"\b(?:C|factor|as\.factor|relevel|I)\(([^(),]*)(?:,(?:[^()]|\([^()]*\))*)?\)")
_LEVEL = re.compile(r"\[(?:T\.)?(.*?)(?:\.0)?\]")


def python_name(r_name: str) -> str:
    """R's dots are Python's underscores."""
    return r_name.replace(".", "_")


def loose_name(name: str) -> str:
    """A name without its dots, underscores and capitals."""
    return python_name(name).replace("_", "").lower()


def is_same_name(text: str, label: Any, origin: str) -> bool:
    """Whether R's name is Python's label. `origin` is that of the label's `Names`, or "columns"."""
    if isinstance(label, str):
        if text in (label, "") or (origin in ("fields", "columns") and python_name(text) == label):
            return True
        # read.csv changes a header as make_names does.
        return origin == "columns" and (text in _SAME_HEADINGS.get(label, ()) or make_names([label]) == [text])
    try:
        number = float(text[:-1]) / 100 if text.endswith("%") else float(text)  # quantile names its values "25%"
    except ValueError:
        return False
    return math.isclose(number, label, rel_tol=1e-14)


def plain_term(term: str) -> str:
    """One spelling of `wt:factor(cyl)6`, `C(cyl)[T.6]:wt` and `wt:cyl_6`."""
    if term in _INTERCEPTS:
        return "intercept"
    term = _LEVEL.sub(r"\1", _QUOTED_COLUMN.sub(r"\2", term)).replace("np.", "").replace("**", "^")
    while (bare := _AS_FACTOR.sub(r"\1", term)) != term:
        term = bare
    return ":".join(sorted(re.sub(r"[\s._`]", "", part).lower() for part in term.split(":")))


def order_by_name(expected: Names, yours: Names, origin: str) -> list[int] | None:
    """Where yours has each of the expected names, if it has just those."""
    if len(expected.labels) != len(yours.labels):
        return None
    free = {label_text(label): position for position, label in enumerate(yours.labels)}
    order = []
    for text in map(label_text, expected.labels):
        alike = (key for key, at in free.items() if text and is_same_name(text, yours.labels[at], origin))
        key = text if text in free else next(alike, None)
        if key is None:
            return None
        order.append(free.pop(key))
    return order


def order_by_term(expected: Names, yours: Names) -> list[int] | None:
    """Where yours has each term. Those that it spells in a way of its own, such as `wt2`, follow in their order."""
    if len(expected.labels) != len(yours.labels):
        return None
    free = {plain_term(label_text(label)): position for position, label in reversed(list(enumerate(yours.labels)))}
    found = [free.pop(plain_term(label), None) for label in expected.labels]
    rest = iter(sorted(set(range(len(found))).difference(found)))
    return [next(rest) if position is None else position for position in found]
