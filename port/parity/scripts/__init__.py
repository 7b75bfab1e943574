"""`verify`: the calls that an R script makes to its own functions, made again in Python."""

from port.parity.scripts.report import VerifyReport
from port.parity.scripts.verification import verify

__all__ = ["VerifyReport", "verify"]
