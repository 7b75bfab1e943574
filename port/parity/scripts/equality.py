"""Which of Python's values agree with each of R's, and which have its name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from port.parity.comparing.closeness import ATOL, Closeness, Standard
from port.parity.comparing.differences import OTHER_KIND, Difference
from port.parity.comparing.fits import SLACKS
from port.parity.comparing.names import loose_name, python_name
from port.parity.comparing.values import (
    Cells,
    Items,
    Opaque,
    Value,
    cell_count,
    digit_count,
    leaves,
    row_count,
)
from port.parity.scripts.history import ScriptHistory, Version
from port.parity.scripts.options import Options
from port.parity.scripts.snapshots import Snapshots, difference_between

# A value with fewer digits than this may equal another by chance. Among values that are shown, that is less likely.
FEWEST_DIGITS, _FEWEST_DIGITS_SHOWN = 3, 2
_SURELY_ROWS = 1000  # as in twins.py


@dataclass(frozen=True)
class ScriptSide:
    """One side."""

    history: ScriptHistory
    values: Snapshots


class Equality:
    """`is_noise` says whether the tiny gaps between a version of R's and one of Python's are rounding noise."""

    def __init__(
        self,
        r: ScriptSide,
        python: ScriptSide,
        options: Options,
        is_noise: Callable[[Version, Version, Closeness], bool],
    ) -> None:
        self.r, self.python, self._options, self._is_noise = r, python, options, is_noise
        self._candidates = [version for version in python.history.versions if version.sort != "file"]
        self._comparisons: dict[tuple[int, int], tuple[Difference | None, Closeness]] = {}
        self._namesakes: dict[int, list[Version]] = {}
        self._equal_by_name: dict[int, list[Version]] = {}
        self._versions = [version for version in r.history.versions if version.sort != "file"]
        self._most_rows = max([_SURELY_ROWS, *(r.values.rows(version.kept) for version in self._versions)])

    def standard(self, version: Version) -> Standard:
        standard, slack = self._options.standard_for(version.label), SLACKS.get(version.method or "", 0.0)
        return replace(standard, most_rows=self._most_rows, slack=slack, exact_columns=version.exact_columns)

    def difference(self, version: Version, twin: Version) -> Difference | None:
        """A tiny gap counts as one in a result, unless it is shown to be noise."""
        return self._compared(version, twin)[0]

    def _compared(self, version: Version, twin: Version) -> tuple[Difference | None, Closeness]:
        def judged(standard: Standard, *, by_sketch: bool = False) -> tuple[Difference | None, Closeness]:
            closeness, sides = Closeness(standard), (self.r.values, version.kept, self.python.values, twin.kept)
            return difference_between(*sides, closeness, by_sketch=by_sketch), closeness

        key, standard = (version.number, twin.number), self.standard(version)
        if key not in self._comparisons:
            difference, closeness = judged(standard, by_sketch=True)
            if difference is None and version.kept.sketch is not None:
                difference, closeness = judged(standard)
            is_in_doubt = difference is None and closeness.tiny and version.is_result
            if is_in_doubt and not self._is_noise(version, twin, closeness):
                difference, closeness = judged(replace(standard, atol=0))
            self._comparisons[key] = difference, closeness
        return self._comparisons[key]

    def difference_of_steps(self, version: Version, twin: Version) -> Difference | None:
        """Of two values that are not in the histories."""
        return difference_between(
            self.r.values, version.kept, self.python.values, twin.kept, Closeness(self.standard(version))
        )

    def namesakes(self, version: Version) -> list[Version]:
        """Python's versions of the same name and kind."""
        if version.number not in self._namesakes:
            names = self._python_names(version)
            named = (it for it in self._candidates if it.name in names and (it.times > 1) == (version.times > 1))
            self._namesakes[version.number] = [twin for twin in named if self._is_of_its_kind(version, twin)]
        return self._namesakes[version.number]

    @cached_property
    def equals(self) -> dict[int, list[Version]]:
        """For each of R's versions, Python's that agree with it: its namesakes, or else any others."""
        return {it.number: self._equal_namesakes(it) or self._equal_by_value(it) for it in self._versions}

    @cached_property
    def agreeing(self) -> set[int]:
        """The numbers of Python's versions that hold a value of R's."""
        return {twin.number for twins in self.equals.values() for twin in twins}

    def _python_names(self, version: Version) -> set[str]:
        if version.name is None:
            return set()
        if named := self._options.rule(version.label).python:
            return {named}
        exact = self._names & {python_name(version.name), python_name(version.name) + "_"}
        return exact or self._free_names.get(loose_name(version.name), set())

    @cached_property
    def _names(self) -> set[str]:
        return {twin.name for twin in self._candidates if twin.name}

    @cached_property
    def _free_names(self) -> dict[str, set[str]]:
        """Python's names that R does not have as they are, by their letters. X and x may both exist."""
        free: dict[str, set[str]] = {}
        for name in self._names - {python_name(it.name) for it in self._versions if it.name}:
            free.setdefault(loose_name(name), set()).add(name)
        return free

    def _is_of_its_kind(self, version: Version, twin: Version) -> bool:
        """Not a model that is yet to be fitted, nor a table called df where R has degrees of freedom."""
        value, yours = self.r.values.glance(version.kept), self.python.values.glance(twin.kept)
        if isinstance(yours, Opaque) or _are_table_and_number(value, yours) or _are_table_and_number(yours, value):
            return False
        if all(isinstance(each, Cells) or (isinstance(each, Items) and each.is_table) for each in (value, yours)):
            return True
        difference = self.difference(version, twin)
        return difference is None or difference.reason != OTHER_KIND

    def _equal_namesakes(self, version: Version) -> list[Version]:
        if version.number not in self._equal_by_name:
            self._equal_by_name[version.number] = self._equal_among(self.namesakes(version), version)
        return self._equal_by_name[version.number]

    def _equal_among(self, twins: list[Version], version: Version) -> list[Version]:
        is_likely = _quick_test(self.r.values.glance(version.kept), self.standard(version))
        likely = (twin for twin in twins if is_likely(self.python.values.glance(twin.kept)))
        return [twin for twin in likely if not self.difference(version, twin)]

    def _equal_by_value(self, version: Version) -> list[Version]:
        digits = digit_count(self.r.values.glance(version.kept))
        if digits < _FEWEST_DIGITS_SHOWN or version.is_counter:
            return []
        twins = [it for it in self._candidates if digits >= FEWEST_DIGITS or (version.is_shown and it.is_shown)]
        return self._equal_among(twins, version)


def _are_table_and_number(first: Value, second: Value) -> bool:
    is_table = isinstance(first, Items) and first.is_table and len(first.values) > 1
    return is_table and isinstance(second, Cells) and second.values.size == 1


def _quick_test(value: Value, standard: Standard) -> Callable[[Value], bool]:
    """One that nearly all unequal values fail, so that few need comparing."""
    if standard.only or not isinstance(value, Cells | Items) or (isinstance(value, Items) and value.fit):
        return lambda other: not isinstance(other, Opaque)
    sizes, total = _sizes(value), _total(value)
    is_usual = standard.rtol is standard.atol is None and not (standard.up_to or standard.positions)
    gap = max(100 * standard.slack, 1e-6) * (total or 0) + cell_count(value) * ATOL

    def is_likely(other: Value) -> bool:
        if not sizes.intersection(_sizes(other)) and 1 not in sizes:
            return False
        your_total = _total(other) if is_usual and total is not None else None
        return your_total is None or total is None or abs(your_total - total) <= gap

    return is_likely


@lru_cache(maxsize=4096)
def _sizes(value: Value) -> set[int]:
    if isinstance(value, Items):
        return set() if value.fit else {row_count(value), len(value.values)}
    return {row_count(value)} if isinstance(value, Cells) else set()


@lru_cache(maxsize=4096)
def _total(value: Value) -> float | None:
    """The sum of the sizes of its numbers. There is none if some may stand for other things, such as labels."""
    if not (isinstance(value, Cells) or (isinstance(value, Items) and value.is_table)) or value.keys is not None:
        return None
    parts = list(leaves(value))
    if not all(isinstance(part, Cells) and part.levels is None and part.unit is None for part in parts):
        return None
    numbers = (part.values for part in parts if isinstance(part, Cells) and part.kind in ("number", "logical"))
    return float(sum(np.abs(each[np.isfinite(each)]).sum() for each in numbers))
