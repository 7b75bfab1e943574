"""The check of the course's eight functions."""

from typing import TYPE_CHECKING

from port.lazy import lazy_names

if TYPE_CHECKING:
    from port.parity.course.checking import assert_parity as assert_parity
    from port.parity.course.checking import check as check
    from port.parity.course.results import Report as Report

__all__, __getattr__, __dir__ = lazy_names(__name__, checking=["check", "assert_parity"], results=["Report"])
