"""Whether this platform can repeat R's arithmetic bit for bit."""

from collections.abc import Mapping

import numpy as np

from port._base.errors import MissingPrerequisite
from port.r.arithmetic import RArray
from port.r.random import Random


def sample_matrix() -> np.ndarray:
    return Random(1).runif(4 * 500, -20, 20).reshape(4, 500)


def require_same_arithmetic(from_r: Mapping[str, np.ndarray]) -> None:
    """`from_r` holds what R's `%*%`, `sum`, `exp` and `log` make of `sample_matrix()`."""
    a = sample_matrix().view(RArray)
    long_double = "NumPy's long double is not the type that R adds in"
    c_library = "Python's C maths library rounds differently from R's"
    for name, ours, reason in (
        ("sum", np.sum(a), long_double),
        ("product", a @ a.T, long_double),
        ("exp", np.exp(a), c_library),
        ("log", np.log(np.abs(a)), c_library),
    ):
        if not np.array_equal(np.asarray(ours).ravel(), from_r[name].ravel()):
            raise MissingPrerequisite(f"--exact cannot work on this platform: {reason}. Run the check without it.")
