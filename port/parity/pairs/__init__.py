"""`Pair`: one R function beside its Python twin, on arguments given in Python."""

from port.parity.pairs.pair import Pair, PairResult

__all__ = ["Pair", "PairResult"]
