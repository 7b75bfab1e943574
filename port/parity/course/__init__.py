"""The check of the course's eight functions. `entry.check` is the way in, and `stages.examine` lists the stages."""

from typing import TYPE_CHECKING

from port._base.lazy import lazy_names

if TYPE_CHECKING:
    from port.parity.course.entry import assert_parity as assert_parity
    from port.parity.course.entry import check as check
    from port.parity.course.reports import FilesReport as FilesReport
    from port.parity.course.reports import Report as Report

__all__, __getattr__, __dir__ = lazy_names(
    __name__, entry=["check", "assert_parity"], reports=["Report", "FilesReport"]
)
