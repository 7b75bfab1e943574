"""The methods of NumPy's generators and of the `random` module, as requests to a `Lender`.

Each has the parameters of the method of its name, and gives None if Python must use its own draws.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from port.parity.lending.lender import Lender, completed

Request = Callable[..., Any]


def _mapped(change: Callable[[Any], Any], values: Any) -> Any:
    return None if values is None else change(values)


def _integers(
    lender: Lender, low: Any, high: Any = None, size: Any = None, dtype: Any = None, endpoint: bool = False
) -> Any:
    low, high = (0, low) if high is None else (low, high)
    return _mapped(lambda positions: positions + low, lender.with_replacement(high - low + endpoint, size))


def _choice(
    lender: Lender, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0, shuffle: bool = True
) -> Any:
    items = np.asarray(a)
    count = int(items) if items.ndim == 0 else items.shape[axis]
    if replace or size is None:
        positions = lender.with_replacement(count, size, p)
    else:
        positions = _mapped(lambda flat: flat.reshape(size), lender.without_replacement(count, int(np.prod(size)), p))
    return positions if items.ndim == 0 or positions is None else items.take(positions, axis)


def _permutation(lender: Lender, x: Any, axis: int = 0) -> Any:
    items = np.arange(x) if np.ndim(x) == 0 else np.asarray(x)
    return _mapped(lambda order: items.take(order, axis), lender.without_replacement(items.shape[axis]))


def _shuffle(lender: Lender, x: Any, axis: int = 0) -> Any:
    is_array = isinstance(x, np.ndarray)
    order = lender.without_replacement(x.shape[axis] if is_array else len(x))
    if order is not None:
        x[:] = x.take(order, axis) if is_array else [x[position] for position in order]
    return _mapped(lambda _: NOTHING, order)


NOTHING = object()  # from a request that was served, and returns None


def _standard(function: str) -> Request:
    return lambda lender, size=None, *_, **__: lender.numbers(function, size)


NUMPY: dict[str, Request] = {
    **dict.fromkeys(("random", "random_sample", "ranf"), _standard("runif")),
    "standard_normal": _standard("rnorm"),
    "standard_exponential": _standard("rexp"),
    "rand": lambda lender, *size: lender.numbers("runif", size or None),
    "randn": lambda lender, *size: lender.numbers("rnorm", size or None),
    "uniform": lambda lender, low=0.0, high=1.0, size=None: lender.numbers("runif", size, low, _minus(high, low)),
    "normal": lambda lender, loc=0.0, scale=1.0, size=None: lender.numbers("rnorm", size, loc, scale),
    "lognormal": lambda lender, mean=0.0, sigma=1.0, size=None: _mapped(
        np.exp, lender.numbers("rlnorm", size, mean, sigma)
    ),
    "logistic": lambda lender, loc=0.0, scale=1.0, size=None: lender.numbers("rlogis", size, loc, scale),
    "exponential": lambda lender, scale=1.0, size=None: lender.numbers("rexp", size, 0.0, scale),
    "gamma": lambda lender, shape, scale=1.0, size=None: lender.numbers("rgamma", size, 0.0, scale, shape),
    "standard_gamma": lambda lender, shape, size=None: lender.numbers("rgamma", size, 0.0, 1.0, shape),
    "weibull": lambda lender, a, size=None: lender.numbers("rweibull", size, 0.0, 1.0, a),
    "chisquare": lambda lender, df, size=None: lender.numbers("rchisq", size, 0.0, 1.0, df),
    "standard_t": lambda lender, df, size=None: lender.numbers("rt", size, 0.0, 1.0, df),
    "beta": lambda lender, a, b, size=None: lender.numbers("rbeta", size, 0.0, 1.0, a, b),
    "binomial": lambda lender, n, p, size=None: lender.numbers("rbinom", size, 0.0, 1.0, n, p),
    "poisson": lambda lender, lam=1.0, size=None: lender.numbers("rpois", size, 0.0, 1.0, lam),
    "negative_binomial": lambda lender, n, p, size=None: lender.numbers("rnbinom", size, 0.0, 1.0, n, p),
    "geometric": lambda lender, p, size=None: lender.numbers("rgeom", size, 0.0, 1.0, p),
    "multinomial": lambda lender, n, pvals, size=None: lender.rows("rmultinom", size, len(pvals), n, pvals),
    "multivariate_normal": lambda lender, mean, cov, size=None, *_, **__: lender.rows(
        "mvrnorm", size, len(mean), mean, cov
    ),
    **dict.fromkeys(("integers", "randint"), _integers),
    "choice": _choice,
    "permutation": _permutation,
    "shuffle": _shuffle,
}


def _minus(high: Any, low: Any) -> Any:
    return high - low if isinstance(high, int | float) and isinstance(low, int | float) else np.subtract(high, low)


def _picked(items: Any, positions: Any) -> Any:
    return _mapped(lambda found: [items[position] for position in found.tolist()], positions)


def _choices(lender: Lender, population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1) -> Any:
    weights = weights if cum_weights is None else np.diff(cum_weights, prepend=0)
    return _picked(population, lender.with_replacement(len(population), k, weights))


def _pick_one(lender: Lender, seq: Any) -> Any:
    return _mapped(seq.__getitem__, lender.with_replacement(len(seq), None))


STANDARD_LIBRARY: dict[str, Request] = {
    "random": lambda lender: lender.numbers("runif", None),
    "uniform": lambda lender, a, b: lender.numbers("runif", None, a, b - a),
    **dict.fromkeys(
        ("gauss", "normalvariate"), lambda lender, mu=0.0, sigma=1.0: lender.numbers("rnorm", None, mu, sigma)
    ),
    "lognormvariate": lambda lender, mu, sigma: _mapped(math.exp, lender.numbers("rlnorm", None, mu, sigma)),
    "expovariate": lambda lender, lambd=1.0: lender.numbers("rexp", None, 0.0, 1 / lambd),
    "gammavariate": lambda lender, alpha, beta: lender.numbers("rgamma", None, 0.0, beta, alpha),
    "betavariate": lambda lender, alpha, beta: lender.numbers("rbeta", None, 0.0, 1.0, alpha, beta),
    "weibullvariate": lambda lender, alpha, beta: lender.numbers("rweibull", None, 0.0, alpha, beta),
    "binomialvariate": lambda lender, n=1, p=0.5: lender.numbers("rbinom", None, 0.0, 1.0, n, p),
    "randint": lambda lender, a, b: _pick_one(lender, range(a, b + 1)),
    "randrange": lambda lender, *limits: _pick_one(lender, range(*limits)),
    "choice": _pick_one,
    "choices": _choices,
    "sample": lambda lender, population, k: _picked(population, lender.without_replacement(len(population), k)),
    "shuffle": _shuffle,
}

# SciPy's distributions that ask NumPy for the same one. Any other builds its draws from others, so it gets none.
_SCIPYS = {
    *("uniform", "norm", "logistic", "expon", "gamma", "erlang", "chi2", "t", "beta", "binom", "bernoulli", "poisson"),
    *("nbinom", "geom", "randint", "multinomial_gen", "multivariate_normal_gen"),
}


def for_library(module: str, variables: dict[str, Any], request: Request) -> Request | None:
    """The request to make for a library's function, given its `variables`; or None if it does not draw as R does."""
    owner = variables.get("self")
    name = getattr(owner, "name", type(owner).__name__)
    if module.startswith("scipy.stats") and name == "lognorm":
        sigma = variables["s"]
        return lambda lender, size=None: _mapped(lambda logs: logs / sigma, lender.numbers("rlnorm", size, 0.0, sigma))
    if module.startswith("scipy.stats") and name == "weibull_min":
        shape = variables["args"][0]
        return lambda lender, size=None: _mapped(
            lambda x: -np.expm1(-(x**shape)), NUMPY["weibull"](lender, shape, size)
        )
    if module.startswith("sklearn") and name == "ShuffleSplit":
        return lambda lender, count: _test_rows_first(lender, count, variables["n_test"])
    is_known = (module.startswith("scipy.stats") and name in _SCIPYS) or module == "scipy._lib._util"
    return request if is_known or module in ("pandas.core.sample", "sklearn.utils._indexing") else None


def _test_rows_first(lender: Lender, count: int, test_count: int) -> Any:
    """`train_test_split` takes the test rows from the start of a permutation. R mostly samples the training rows."""
    size = lender.size_of_next_sample(count) or count
    if size == count:
        return lender.without_replacement(count)
    is_training = abs(size - (count - test_count)) < abs(size - test_count)
    sample = lender.without_replacement(count, count - test_count if is_training else test_count)
    return _mapped(lambda rows: np.roll(completed(rows, count), test_count if is_training else 0), sample)
