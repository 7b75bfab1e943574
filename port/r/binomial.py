"""The exact tests and intervals that caret reports, on NumPy and the standard library."""

import math

import numpy as np


def upper_tail(k: int, n: int, p: float) -> float:
    """The chance of `k` or more successes in `n` trials."""
    if k == 0 or p == 1:
        return 1.0
    return 0.0 if p == 0 else _tail_and_term(k, n, p)[0]


def exact_interval(k: int, n: int) -> tuple[float, float]:
    """The 95% Clopper-Pearson interval for `k` successes in `n` trials, as `binom.test` gives it."""
    tail = (1 - 0.95) / 2
    return _lower_bound(k, n, tail), 1 - _lower_bound(n - k, n, tail)


def chi_squared_tail(statistic: float, freedom: int) -> float:
    """The chance that a chi-squared variable exceeds `statistic`."""
    if statistic == 0:
        return 1.0
    half, odd = statistic / 2, freedom % 2
    powers = (step + odd / 2 for step in range(freedom // 2))
    series = math.fsum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return min(series + odd * math.erfc(math.sqrt(half)), 1.0)


def _tail_and_term(k: int, n: int, p: float) -> tuple[float, float]:
    """P(X >= k) and P(X = k). Terms are built outward from the mode: at a million trials, lgamma loses nine digits."""
    mode = min(int((n + 1) * p), n)
    reach = int(10 * math.sqrt(n * p * (1 - p))) + 50
    up = np.arange(mode, min(max(mode, k) + reach, n))
    down = np.arange(mode, max(mode - reach, 0), -1)
    odds = p / (1 - p)
    with np.errstate(under="ignore"):
        terms = np.concatenate(
            [np.cumprod(down / (n - down + 1) / odds)[::-1], [1.0], np.cumprod((n - up) / (up + 1) * odds)]
        )
    at = k - (mode - len(down))
    total = terms.sum()
    return (1.0, 0.0) if at < 0 else (float(terms[at:].sum() / total), float(terms[at] / total))


def _lower_bound(k: int, n: int, tail: float) -> float:
    """The p at which P(X >= k) is `tail`. Its logarithm is concave in log p, so Newton's method converges."""
    if k in (0, n):
        return tail ** (1 / n) if k else 0.0
    p, step = k / n, 1.0
    while abs(step) > 1e-12:
        reached, term = _tail_and_term(k, n, p)
        step = math.log(tail / reached) * reached / (k * term)
        p *= math.exp(step)
    return p
