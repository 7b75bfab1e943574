"""The requests that R's draws do not fit, and what those mean for a result that depends on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from port.parity.comparing.divergence import Divergence, Side
from port.parity.comparing.values import Value, digit_count
from port.parity.running.sources import Line
from port.parity.verdicts import AGREES, DIFFERS, NOT_CHECKED

LENT = "R's random draws were lent to Python, so the translation will give other numbers when it is run alone."
NEVER_GOT = "R drew random numbers that Python never got"

_BEYOND_CHANCE = 10  # digits


class Misfit(Enum):
    UNLENT = auto()  # the draws cannot be lent, so what depends on them is not checked
    DIFFERENT = auto()  # another distribution, or another shape of it
    RESCALED = auto()  # another location, scale or size of sample, which later lines may still put right
    COUNT = auto()


@dataclass(frozen=True)
class Fault:
    misfit: Misfit
    line: Line | None
    moment: float
    yours: str  # the request, or why it cannot be served
    expected: str = ""
    hint: str | None = None
    r_call: tuple[str, int] | None = None  # its function, and its position among R's calls
    is_vague: bool = False  # the line is only one of those that draw

    @property
    def time(self) -> float:
        """Any other cause comes before a vague one."""
        return math.inf if self.is_vague else self.moment


def is_beyond_chance(value: Value) -> bool:
    """Whether a value that agrees would not have if it came from other draws. A count of heads might."""
    return digit_count(value, with_pattern=False) >= _BEYOND_CHANCE


def given_the_draws(
    verdict: str, value: Value, faults: Sequence[Fault], not_lent: str | None
) -> tuple[str, str | None]:
    """The verdict on R's `value`, and why it is not checked. `not_lent` says why Python lacks some of R's draws."""
    if verdict == AGREES and (not (faults or not_lent) or is_beyond_chance(value)):
        return AGREES, None
    if faults and faults[0].misfit is Misfit.UNLENT:
        return NOT_CHECKED, f"{not_lent}; {faults[0].yours}" if not_lent else faults[0].yours
    if faults:
        return DIFFERS, None
    return (NOT_CHECKED, not_lent) if not_lent else (verdict, None)


def divergence_in_draws(function: str | None, variable: str, fault: Fault, r_line: Line | None) -> Divergence:
    problem = "the number of random draws differs." if fault.misfit is Misfit.COUNT else "the random draws differ."
    sides = Side("Python", fault.line, fault.yours), Side("R", r_line, fault.expected)
    return Divergence(function, variable, problem, *sides, hint=fault.hint, reason="draws")
