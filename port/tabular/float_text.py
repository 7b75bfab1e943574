"""Python's `repr` of many floats at once. Calling it for each is most of the time that writing predictions takes."""

import numpy as np

_DIGITS = 17  # always enough to tell two floats apart
_LEAST_EXPONENT, _MOST_EXPONENT = -4, 14  # `repr` has an exponent below this range; above it, floats have few decimals
_POWERS_OF_TEN = [float(f"1e{power}") for power in range(_LEAST_EXPONENT, _MOST_EXPONENT + 2)]
_FOUR_DIGITS = (np.indices((10,) * 4, np.uint8).reshape(4, -1).T + ord("0")).copy().view(np.uint32).ravel()


def float_texts(numbers: np.ndarray) -> np.ndarray:
    """For each float64, the fewest digits that read back as the same number, in an array of bytes."""
    texts = np.zeros(len(numbers), "S24")
    size = np.abs(numbers)
    is_plain = (size >= _POWERS_OF_TEN[0]) & (size < _POWERS_OF_TEN[-1]) & (size != np.floor(size))
    texts[~is_plain] = list(map(repr, numbers[~is_plain].tolist()))
    exponents = np.searchsorted(_POWERS_OF_TEN, size, "right") + _LEAST_EXPONENT - 1
    for exponent in np.unique(exponents[is_plain]).tolist():
        rows = np.flatnonzero(is_plain & (exponents == exponent))
        texts[rows] = _with_point(_shortest_digits(size[rows], exponent), exponent)
    negative = np.flatnonzero(is_plain & (numbers < 0))
    texts[negative] = np.strings.add(b"-", texts[negative])
    return texts


def _shortest_digits(size: np.ndarray, exponent: int) -> np.ndarray:
    """17 digits as a whole number, rounded to 15 or 16 where that is still nearer to this float than to another."""
    scale = float(10 ** (_DIGITS - 1 - exponent))
    product, error = _exact_product(size, scale)
    whole = product.astype(np.int64)
    hundreds = whole // 100 * 100
    rest = (whole - hundreds) + error
    reach = np.spacing(size) * (scale / 2)
    rounded = np.rint(rest)
    for unit in (10, 100):
        shorter = np.rint(rest / unit) * unit
        rounded = np.where(np.abs(shorter - rest) < reach, shorter, rounded)
    return hundreds + rounded.astype(np.int64)


def _exact_product(a: np.ndarray, b: float) -> tuple[np.ndarray, np.ndarray]:
    """The rounded product and what rounding took from it, by Dekker's method."""
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(np.array(b))
    product = a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def _halves(value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two floats of 26 bits each, whose sum is `value`."""
    spread = value * (2**27 + 1)
    high = spread - (spread - value)
    return high, value - high


def _with_point(digits: np.ndarray, exponent: int) -> np.ndarray:
    """The digits as text that starts at the units or above, with a decimal point and no zeros at the end."""
    groups = np.empty((len(digits), 6), np.uint32)
    for position in reversed(range(6)):
        higher = digits // 10_000
        groups[:, position] = _FOUR_DIGITS.take(digits - higher * 10_000)
        digits = higher
    characters = groups.view(np.uint8)
    first = characters.shape[1] - _DIGITS
    point = first + exponent + 1
    points = np.full((len(characters), 1), ord("."), np.uint8)
    pointed = np.hstack([characters[:, min(first, point - 1) : point], points, characters[:, point:]])
    return np.strings.rstrip(pointed.view(f"S{pointed.shape[1]}").ravel(), b"0")
