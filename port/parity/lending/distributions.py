"""The one table from R's distributions to NumPy's. To add one, add it here, in `requests.py` and in running/drawn.R."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

WITH_REPLACEMENT, WITHOUT_REPLACEMENT, HIDDEN = "sample with replacement", "sample", "hidden"


class Distribution(NamedTuple):
    numpy: str
    r_parameters: tuple[str, ...]
    # From R's two parameters to the location, the scale and any shapes, with NumPy's names for those that it takes.
    convert: Callable[[Any, Any], tuple[Any, ...]]
    parameters: tuple[str | None, ...]
    is_whole: bool = False
    to_numpy: Callable[[np.ndarray], np.ndarray] = np.asarray
    remark: str = ""  # on a slip in its parameters


def _located(location: Any, scale: Any) -> tuple[Any, ...]:
    return location, scale


def _one_shape(shape: Any, _: Any) -> tuple[Any, ...]:
    return 0.0, 1.0, shape


def _two_shapes(first: Any, second: Any) -> tuple[Any, ...]:
    return 0.0, 1.0, first, second


def _scaled_shape(shape: Any, scale: Any) -> tuple[Any, ...]:
    return 0.0, scale, shape


_RATE = "NumPy takes the scale, which is 1 / R's rate."

# By R's function.
DISTRIBUTIONS = {
    "runif": Distribution("uniform", ("min", "max"), lambda low, high: (low, high - low), ("low", "width")),
    "rnorm": Distribution("normal", ("mean", "sd"), _located, ("loc", "scale")),
    "rlnorm": Distribution("lognormal", ("meanlog", "sdlog"), _located, ("mean", "sigma"), to_numpy=np.log),
    "rlogis": Distribution("logistic", ("location", "scale"), _located, ("loc", "scale")),
    "rexp": Distribution("exponential", ("rate",), lambda rate, _: (0.0, 1 / rate), (None, "scale"), remark=_RATE),
    "rgamma": Distribution("gamma", ("shape", "scale"), _scaled_shape, (None, "scale", "shape"), remark=_RATE),
    "rweibull": Distribution("weibull", ("shape", "scale"), _scaled_shape, (None, "a factor of", "a")),
    "rchisq": Distribution("chisquare", ("df",), _one_shape, (None, None, "df")),
    "rt": Distribution("standard_t", ("df",), _one_shape, (None, None, "df")),
    "rbeta": Distribution("beta", ("shape1", "shape2"), _two_shapes, (None, None, "a", "b")),
    "rbinom": Distribution("binomial", ("size", "prob"), _two_shapes, (None, None, "n", "p"), True),
    "rpois": Distribution("poisson", ("lambda",), _one_shape, (None, None, "lam"), True),
    "rnbinom": Distribution("negative_binomial", ("size", "prob"), _two_shapes, (None, None, "n", "p"), True),
    # R counts the failures, and NumPy the trials.
    "rgeom": Distribution("geometric", ("prob",), _one_shape, (None, None, "p"), True, lambda counts: counts + 1),
    WITH_REPLACEMENT: Distribution("choice", ("n",), _one_shape, (None, None, "items"), True, lambda at: at - 1),
    # Each call of these is lent whole, or row by row.
    WITHOUT_REPLACEMENT: Distribution("choice(replace=False)", ("n",), _one_shape, (None, None, "items"), True),
    "rmultinom": Distribution("multinomial", ("size", "prob"), _two_shapes, (None, None, "n", "pvals"), True),
    "mvrnorm": Distribution("multivariate_normal", ("mu", "Sigma"), _two_shapes, (None, None, "mean", "cov")),
}

# One of each set can be had from another, as `random(n) < p` is `rbinom(n, 1, p)`.
_OTHER_WAYS = (
    {"runif", "rbinom", "rmultinom", WITH_REPLACEMENT},
    {"runif", WITHOUT_REPLACEMENT},
    {"runif", "rgeom"},
    {"rnorm", "mvrnorm"},
    {"rnorm", "rlnorm"},
    {"rgamma", "rexp"},
    {"rgamma", "rchisq"},
    {"rgeom", "rnbinom"},
)


def may_stand_for(function: str, other: str) -> bool:
    return any({function, other} <= ways for ways in _OTHER_WAYS)
