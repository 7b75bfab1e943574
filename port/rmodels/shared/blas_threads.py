"""Hold NumPy's matrix products to one thread, since their last bits depend on how many threads share them.

threadpoolctl does this for every library, but it is not in the base install. This covers OpenBLAS, which NumPy ships.
"""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

# In NumPy's wheels, and in a system's or conda's OpenBLAS.
_FUNCTION_NAMES = ("scipy_openblas_{}_num_threads64_", "openblas_{}_num_threads")

_lock = threading.Lock()
_earlier_counts: list[int] = []  # one for each block that is running; the first is the user's own


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Blocks may overlap, in any threads. The last to end puts the count back."""
    get_count, set_count = _controls()
    with _lock:
        _earlier_counts.append(get_count())
        set_count(1)
    try:
        yield
    finally:
        with _lock:
            set_count(_earlier_counts.pop())


@cache
def _controls() -> tuple[Any, Any]:
    library = ctypes.CDLL(import_module("numpy._core._multiarray_umath").__file__)  # and whatever it is linked to
    for name in _FUNCTION_NAMES:
        if hasattr(library, name.format("set")):
            return getattr(library, name.format("get")), getattr(library, name.format("set"))
    return lambda: 1, lambda count: None
