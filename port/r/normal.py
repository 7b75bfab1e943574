"""The normal quantile function that R inverts: Wichura's algorithm AS 241 (Applied Statistics 37, 1988)."""

import math

import numpy as np

# The paper's rational approximations: numerator and denominator, highest power first.
_CENTRE = (
    (
        2509.0809287301227, 33430.57558358813, 67265.7709270087, 45921.95393154987,
        13731.69376550946, 1971.5909503065513, 133.14166789178438, 3.3871328727963665,
    ),
    (
        5226.495278852854, 28729.085735721943, 39307.89580009271, 21213.794301586597,
        5394.196021424751, 687.1870074920579, 42.31333070160091, 1.0,
    ),
)  # fmt: skip
_TAIL = (
    (
        0.0007745450142783414, 0.022723844989269184, 0.2417807251774506, 1.2704582524523684,
        3.6478483247632045, 5.769497221460691, 4.630337846156546, 1.4234371107496835,
    ),
    (
        1.0507500716444169e-09, 0.0005475938084995345, 0.015198666563616457, 0.14810397642748008,
        0.6897673349851, 1.6763848301838038, 2.053191626637759, 1.0,
    ),
)  # fmt: skip
_FAR_TAIL = (
    (
        2.0103343992922881e-07, 2.7115555687434876e-05, 0.0012426609473880784, 0.026532189526576124,
        0.29656057182850487, 1.7848265399172913, 5.463784911164114, 6.657904643501103,
    ),
    (
        2.0442631033899397e-15, 1.421511758316446e-07, 1.8463183175100548e-05, 0.0007868691311456133,
        0.014875361290850615, 0.1369298809227358, 0.599832206555888, 1.0,
    ),
)  # fmt: skip


def normal_quantile(p: np.ndarray) -> np.ndarray:
    """The standard normal quantile of each probability in (0, 1)."""
    q = p - 0.5
    above, below = _polynomials(_CENTRE, 0.180625 - q * q)
    quantiles = q * above / below
    outer = np.flatnonzero(np.abs(q) > 0.425)
    # The C library's logarithm, which is R's; NumPy's can differ in the last bit.
    depth = np.sqrt(-np.fromiter(map(math.log, np.minimum(p[outer], 1 - p[outer]).tolist()), np.float64))
    tails = np.divide(*_polynomials(_TAIL, depth - 1.6))
    if (far := depth > 5).any():
        tails[far] = np.divide(*_polynomials(_FAR_TAIL, depth[far] - 5))
    quantiles[outer] = np.copysign(tails, q[outer])
    return quantiles


def _polynomials(coefficients: tuple[tuple[float, ...], ...], x: np.ndarray) -> np.ndarray:
    """A numerator and a denominator at each x, by Horner's rule."""
    columns = np.array(coefficients).T[:, :, None]
    values = columns[0] * x
    for column in columns[1:-1]:
        values += column
        values *= x
    values += columns[-1]
    return values
