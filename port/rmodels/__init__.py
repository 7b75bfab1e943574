"""Models of R's packages, one module for each: reading a saved fit and, for the network packages, training."""

from port.lazy import lazy_names

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
)
