"""What the top level of a script did, in either language: each value that it set, showed or wrote."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal

from port.parity.running.sources import Line


@dataclass(frozen=True)
class Kept:
    """Where a value is among its side's values. Of a long one that is no result, there is only a sketch."""

    whole: int | None = None
    sketch: int | None = None


@dataclass(frozen=True)
class InnerStep:
    """A value on the way to a version, within one statement."""

    line: Line | None
    # The variable in an early turn of a loop, or the part of it that is set there; a step of a pipeline; or the number
    # of turns that a counter makes.
    role: Literal["whole", "part", "step", "turns"]
    kept: Kept
    time: int = 0  # in the order of all steps and versions


@dataclass(frozen=True, eq=False)
class Version:
    """One value of a variable, a value that is shown, a file that is written, or a fit that is given no name."""

    number: int  # its position in the history
    sort: Literal["variable", "shown", "file", "fit"]
    name: str | None  # of the variable or the file
    line: Line | None
    kept: Kept
    sources: tuple[int, ...] = ()  # the versions that its statement read
    lines: tuple[int, int] = (0, 0)  # the first and the last of its statement
    steps: tuple[InnerStep, ...] = ()
    start: int = 0  # the time at which its statement began
    time: int = 0
    has_drawn: bool = False  # its statement, in Python
    is_result: bool = False
    is_shown: bool = False
    is_counter: bool = False
    is_read: bool = False  # by a later statement in Python, even one that only plots it
    times: int = 1  # that its line showed something. It then holds the list of those values.
    or_else: int | None = None  # a version that may agree in its place, as the first rows of a table
    method: str | None = None  # of the least exact fit that it comes from
    columns: tuple[str, ...] = ()  # of a table of R's
    exact_columns: tuple[str, ...] = ()  # those that do not come from that fit
    draws: tuple[int, int] = (0, 0)  # those of its statement, among all that R kept

    @property
    def label(self) -> str:
        """Its key in the report."""
        return self.name if self.name and self.sort != "shown" else self.line.place if self.line else "a value"


@dataclass(frozen=True)
class Stop:
    """The error that ended a script early."""

    cause: str
    line: Line | None
    still_to_set: tuple[str, ...]  # the variables of the lines that were not run


@dataclass(frozen=True)
class ScriptHistory:
    versions: list[Version] = field(default_factory=list)
    stop: Stop | None = None

    def ancestors(self, version: Version, through: Callable[[Version], bool] = lambda _: True) -> list[Version]:
        """All that it was computed from, earliest first. The search stops short of a version that fails `through`."""
        found: dict[int, Version] = {}
        waiting = list(version.sources)
        while waiting:
            source = self.versions[waiting.pop()]
            if source.number not in found and source is not version and through(source):
                found[source.number] = source
                waiting += source.sources
        return [found[number] for number in sorted(found)]

    def of_variable(self, name: str | None) -> list[Version]:
        return self._by_name.get(name, [])

    def changes_of(self, version: Version) -> Iterator[Version]:
        """The variable's next versions, for as long as each is computed from the one before."""
        while version.number in self._next_change:
            version = self._next_change[version.number]
            yield version

    def is_finished(self, version: Version) -> bool:
        """Whether the script is done with it, though it may use the name again for something else."""
        return version.number not in self._next_change

    def is_last(self, version: Version) -> bool:
        return version.sort != "variable" or self.of_variable(version.name)[-1] is version

    @cached_property
    def _by_name(self) -> dict[str | None, list[Version]]:
        by_name: dict[str | None, list[Version]] = {}
        for version in self.versions:
            if version.sort == "variable":
                by_name.setdefault(version.name, []).append(version)
        return by_name

    @cached_property
    def _next_change(self) -> dict[int, Version]:
        def is_changed(version: Version, later: Version) -> bool:
            return version in self.ancestors(later, lambda source: source.number >= version.number)

        pairs = (pair for versions in self._by_name.values() for pair in pairwise(versions))
        return {version.number: later for version, later in pairs if is_changed(version, later)}


def unread(versions: Iterable[Version]) -> set[int]:
    """The numbers of each variable's last version, unless something was computed from it."""
    versions = list(versions)
    last = {version.name: version.number for version in versions if version.sort == "variable"}
    return set(last.values()).difference(*(version.sources for version in versions))
