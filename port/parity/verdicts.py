"""The verdicts of a check, and what every report has."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

# On one function, variable or file.
AGREES, DIFFERS, NOT_CHECKED, SKIPPED = "agrees", "differs", "not checked", "skipped"

# On a whole check. Only the first gives exit status 0.
PASSED = "passed"  # at least one result was compared, and every result agrees or was skipped by name
FAILED = "failed"  # something differs
INCOMPLETE = "incomplete"  # nothing differs, but a result could not be compared, or nothing was


class Verdict(ABC):
    """A report. It is true only if it passed, so that `assert report` is a test."""

    @property
    @abstractmethod
    def verdict(self) -> str:
        """One of "passed", "failed" and "incomplete"."""

    @property
    def passed(self) -> bool:
        return self.verdict == PASSED

    def __bool__(self) -> bool:
        return self.passed


def worst(verdicts: Iterable[str]) -> str:
    """The verdict on something that has several."""
    return min(verdicts, key=(DIFFERS, NOT_CHECKED, AGREES, SKIPPED).index)
