"""Python's errors in a student's words: the habits from R, and from other courses, that commonly cause them."""

import re
from typing import NamedTuple

from port.parity.running.sources import Line


class _Slip(NamedTuple):
    error: str  # a pattern in the error's type and text
    code: str  # and one in the line
    hint: str  # which may name the groups of `error`


_IN_NUMPY = {
    "exp": "np.exp(x)",
    "log": "np.log(x)",
    "nrow": "x.shape[0]",
    "ncol": "x.shape[1]",
    "dim": "x.shape",
    "length": "len(x)",
    "t": "x.T",
    "matrix": "np.full((rows, columns), value)",
    "runif": "np.random.rand(rows, columns)",
    "rowSums": "np.sum(x, axis=1)",
    "mean": "np.mean(x)",
    "c": "a list, such as [1, 2]",
    "cat": "print(...)",
    "TRUE": "True",
    "FALSE": "False",
    "NULL": "None",
}
_POWER = "In Python, `^` is not a power. Write `**`."
_SLIPS = (
    _Slip(r"bitwise_xor|for \^", r"\^", _POWER),
    _Slip("SyntaxError", r"%\*%", "R's matrix product `%*%` is `@` in Python."),
    _Slip("SyntaxError", r"\w\$\w", 'R\'s `params$w1` is `params["w1"]` in Python.'),
    _Slip("NameError", r"\w\s*<-", "R's `<-` is `=` in Python."),
    _Slip("NameError: name 'np' ", "", "Add `import numpy as np` at the top of the file."),
    _Slip(r"NameError: name '(\w+)'", "", "Nothing sets `{0}` before this line. Check its spelling."),
    _Slip(r"'dict' object has no attribute '(\w+)'", "", 'An entry of a dictionary is read as `["{0}"]`.'),
    _Slip(r"KeyError: ('\w+')", "", "That dictionary has no entry {0}. The course's keys are in small letters."),
    _Slip("tuple index out of range", r"shape\[2\]", "Python counts from 0: `ncol(x)` is `x.shape[1]`."),
    _Slip("converted to Python scalars", r"\b(exp|log)\(", "`math` takes single numbers. Use `np.exp` and `np.log`."),
    _Slip(
        "matmul: Input operand|not aligned",
        "",
        "In a matrix product, the first matrix needs as many columns as the second has rows. "
        "Check their order, and write `.T` where R has `t()`.",
    ),
    _Slip(
        "could not be broadcast",
        "",
        "`*` and `+` work cell by cell, and these shapes do not fit. R's `%*%` is `@`, and a bias is a column.",
    ),
)


def hint_on_error(error: str, line: Line | None) -> str | None:
    code = line.text.partition("#")[0] if line else ""
    unknown = re.search(r"NameError: name '(\w+)'", error)
    if unknown and unknown[1] in _IN_NUMPY:
        return f"`{unknown[1]}` is R's. In Python, write {_IN_NUMPY[unknown[1]]}."
    for slip in _SLIPS:
        if (found := re.search(slip.error, error)) and re.search(slip.code, code):
            return slip.hint.format(*found.groups())
    return None


def hint_on_line(line: Line | None) -> str | None:
    """For a line that runs, and gives a wrong value. On whole numbers, `^` raises no error."""
    return _POWER if line and re.search(r"[\w)\]]\s*\^", line.text.partition("#")[0]) else None
