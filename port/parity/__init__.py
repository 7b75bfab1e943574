"""Run R and Python side by side, and say where they part."""

from typing import TYPE_CHECKING

from port._base.lazy import lazy_names

if TYPE_CHECKING:
    from port.parity.course import FilesReport as FilesReport
    from port.parity.course import Report as Report
    from port.parity.course import assert_parity as assert_parity
    from port.parity.course import check as check
    from port.parity.pairs import Pair as Pair
    from port.parity.pairs import PairResult as PairResult
    from port.parity.scripts import VerifyReport as VerifyReport
    from port.parity.scripts import verify as verify

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    course=["check", "assert_parity", "Report", "FilesReport"],
    pairs=["Pair", "PairResult"],
    scripts=["verify", "VerifyReport"],
)
