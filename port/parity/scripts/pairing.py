"""Find each of R's values among Python's: by name, else by value, else as the only one of its kind."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from port.parity.comparing.differences import OTHER_KIND, opaque_part
from port.parity.comparing.names import loose_name, plain_term
from port.parity.comparing.tables import columns_of
from port.parity.comparing.values import Cells, Items, Opaque, Value, digit_count, label_text
from port.parity.scripts.equality import FEWEST_DIGITS, Equality
from port.parity.scripts.history import Version, unread
from port.parity.verdicts import AGREES, DIFFERS, NOT_CHECKED


@dataclass(frozen=True)
class Match:
    """The verdict on one of R's versions."""

    verdict: str
    twin: Version | None = None
    reason: str | None = None  # why it is not checked
    largest_error: float | None = None
    remarks: tuple[str, ...] = ()


class Pairing(Equality):
    """Among the values that agree or have one name, this chooses each result's twin."""

    def matches(self) -> dict[int, Match]:
        matches: dict[int, Match] = {}
        earliest: dict[str | None, int] = defaultdict(int)  # a variable's results come in one order on both sides
        for version in self._versions:
            match = matches[version.number] = self._match(version, earliest[version.name])
            if version.is_result and match.verdict == AGREES and match.twin in self.namesakes(version):
                earliest[version.name] = match.twin.number if match.twin else 0
        for version in self._versions:
            if version.or_else is not None:
                first_rows = matches.pop(version.or_else, Match(NOT_CHECKED))
                if first_rows.verdict == AGREES and version.number in matches:
                    matches[version.number] = first_rows
        return matches

    def _match(self, version: Version, earliest: int) -> Match:
        value = self.r.values.glance(version.kept)
        if isinstance(value, Opaque):
            return Match(NOT_CHECKED, reason=f"it is {value.description}, which cannot be compared")
        equal = self._equal_namesakes(version)
        if not version.is_result and (equals := self.equals[version.number]):
            return self._agreement(version, equals[0])
        if twin := next((it for it in equal if it.number >= earliest and self._stands(it, version)), None):
            return self._agreement(version, twin)
        namesake = None if version.is_counter else self._differing_namesake(version)
        if namesake is None or self._is_name_reused(version):
            others = (it for it in self._equal_by_value(version) if it not in equal and self._stands(it, version))
            if twin := max(others, key=lambda it: it.is_shown and version.is_shown, default=None):
                swapped = self._swapped_with(version, twin)
                return self.judged(version, swapped or twin)
        twin = namesake or (
            self._only_one_of_its_kind(version) if version.is_result and not self.python.history.stop else None
        )
        if twin is None:
            return Match(NOT_CHECKED, reason=self._why_no_twin(version))
        if self._is_unfinished(version, twin):
            return Match(NOT_CHECKED, reason="a script stops before it is finished")
        return self.judged(version, twin)

    def judged(self, version: Version, twin: Version) -> Match:
        """The verdict on two values that belong together."""
        difference, closeness = self._compared(version, twin)
        if difference is None:
            return self._agreement(version, twin)
        return Match(DIFFERS, twin, largest_error=closeness.largest_error or None)

    def _swapped_with(self, version: Version, twin: Version) -> Version | None:
        """Python's `sensitivity` for R's `sens`, if the two values have each other's names, as `spec` shows."""
        others = [it for it in self._versions if it.is_result and _are_near(it.name, twin.name)]
        if not others or _are_near(version.name, twin.name):
            return None
        swapped = (it for other in others for it in self.equals[other.number] if _are_near(version.name, it.name))
        return next((it for it in swapped if self.difference(version, it)), None)

    def _agreement(self, version: Version, twin: Version) -> Match:
        closeness, value = self._compared(version, twin)[1], self.r.values.glance(version.kept)
        remarks = closeness.remarks()
        if opaque := opaque_part(value):
            return Match(NOT_CHECKED, twin, f"it holds {opaque.description}, which cannot be compared")
        if version.sort == "shown" and not twin.is_shown and isinstance(value, Cells):
            remarks.append("Python has this value, but does not show it")
        if version.kept.whole is None or twin.kept.whole is None:
            if version.is_result:
                return Match(NOT_CHECKED, twin, "only a sample of its rows was kept")
            remarks.append("compared on a sample of its rows, and on its columns' totals")
        return Match(AGREES, twin, None, closeness.largest_error, tuple(remarks))

    def _stands(self, twin: Version, version: Version) -> bool:
        """Whether Python's value counts, and is not one that it goes on to put another in the place of."""
        history = self.python.history
        if twin.is_shown or history.is_last(twin) or self.r.history.stop:
            return True
        changes, last = list(history.changes_of(twin)), history.of_variable(twin.name)[-1]
        if any(change.number in self.agreeing for change in changes):
            return True
        if changes:
            presented = (it for it in changes if it.is_shown or it.number in self._python_unread)
            return version.is_shown and not any(presented)
        is_replaced = last in self.namesakes(version) and last.number not in self.agreeing
        return twin.is_read and (version.is_shown or not is_replaced)

    @cached_property
    def _python_unread(self) -> set[int]:
        return unread(self.python.history.versions)

    def _is_name_reused(self, version: Version) -> bool:
        sides = (self.r.history, {version.name}), (self.python.history, self._python_names(version))
        return any(
            sum(history.is_finished(it) for name in names for it in history.of_variable(name)) > 1
            for history, names in sides
        )

    def _differing_namesake(self, version: Version) -> Version | None:
        """Where a name is used for several things, the two sides' values that are left over pair up in order."""
        r, python = self.r.history, self.python.history
        if not (version.is_result or r.is_finished(version)):
            return None
        own = [it for it in self._versions if it.name == version.name]
        paired = {twin.number for it in own if it is not version for twin in self._equal_namesakes(it)}
        if r.is_last(version) and not self._is_name_reused(version):  # Python may have left out the last step
            paired -= {twin.number for twin in self.namesakes(version) if python.is_last(twin)}
        twins = [it for it in self.namesakes(version) if it.number not in paired and not it.is_counter]
        twins = [it for it in twins if (it.is_shown or python.is_finished(it)) and self.difference(version, it)]
        left = [
            it for it in own if it is version or ((it.is_result or r.is_finished(it)) and not self.equals[it.number])
        ]
        if not twins:
            return None
        if not self._is_name_reused(version):
            return twins[left.index(version)] if len(twins) == len(left) else twins[-1 if r.is_finished(version) else 0]
        twins = [it for it in twins if it.number not in self.agreeing]
        if len(twins) == len(left) and (version.is_result or len(own) == len(self.namesakes(version))):
            return twins[left.index(version)]
        alike = [twin for twin in twins if self._has_its_subject(version, twin)]
        return alike[-1] if len(alike) == 1 or (alike and r.is_last(version)) else None

    def _only_one_of_its_kind(self, version: Version) -> Version | None:
        history = self.python.history
        free = (
            it for it in self._candidates if it.number not in self.agreeing and (it.is_shown or history.is_finished(it))
        )
        alike = [it for it in free if self._has_its_subject(version, it) and not self._has_r_namesake(it)]
        distinct = [it for at, it in enumerate(alike) if not any(_is_a_view(it, other) for other in alike[:at])]
        difference = self.difference(version, distinct[0]) if len(distinct) == 1 else None
        return distinct[0] if difference and difference.reason != OTHER_KIND else None

    def _has_r_namesake(self, twin: Version) -> bool:
        return any(twin in self.namesakes(version) for version in self._versions if version.name)

    def _has_its_subject(self, version: Version, twin: Version) -> bool:
        """A t-test, a fit of the same response, or a table with the same columns. A bare number has no subject."""
        (kind, subject), (your_kind, your_subject) = (
            _subject(side.values.glance(it.kept)) for side, it in ((self.r, version), (self.python, twin))
        )
        return kind is not None and kind == your_kind and (subject == your_subject or None in (subject, your_subject))

    def _is_unfinished(self, version: Version, twin: Version) -> bool:
        sides = (self.r.history, version), (self.python.history, twin)
        return any(history.stop and it.name in history.stop.still_to_set and not it.is_shown for history, it in sides)

    def _why_no_twin(self, version: Version) -> str:
        if self.python.history.stop:
            return "Python has no such value by the time that it stops"
        if digit_count(self.r.values.glance(version.kept)) < FEWEST_DIGITS:
            return "it is too plain to be known by its value: give it one name on both sides"
        return (
            "Python has no value of its name, and none that equals it"
            if version.name
            else "no value of Python's equals it"
        )


def _is_a_view(shown: Version, other: Version) -> bool:
    return shown.sort == "shown" and (other.number in shown.sources or other.lines == shown.lines)


def _are_near(name: str | None, other: str | None) -> bool:
    """Whether one is short for the other."""
    shorter, longer = sorted((loose_name(name or ""), loose_name(other or "")), key=len)
    return len(shorter) >= 2 and (longer.startswith(shorter) or longer.endswith(shorter))


def _subject(value: Value) -> tuple[str | None, Hashable]:
    if isinstance(value, Items) and value.fit:
        return value.fit.kind, value.fit.subject and plain_term(value.fit.subject)
    names = value.names if isinstance(value, Items) else value.names.get(0) if isinstance(value, Cells) else None
    labels = list(columns_of(value) or ([] if names is None or names.origin == "positions" else names.labels))
    if len(labels) < 2 or all(label_text(label).isdecimal() for label in labels[:100]):
        return None, None
    return "table" if columns_of(value) else "named values", frozenset(plain_term(label_text(it)) for it in labels)
