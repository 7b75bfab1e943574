"""What `step_date` and `step_holiday` make of a date."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from port.r.formula.vectors import Vector
from port.rmodels.tidymodels.steps import ColumnStep, Frame

# Each counts from 1, and a week starts on Sunday.
FEATURES: dict[str, Callable[[pd.DatetimeIndex], pd.Index]] = {
    "year": lambda days: days.year,
    "semester": lambda days: (days.quarter + 1) // 2,
    "quarter": lambda days: days.quarter,
    "month": lambda days: days.month,
    "week": lambda days: (days.day_of_year + 6) // 7,
    "doy": lambda days: days.day_of_year,
    "mday": lambda days: days.day,
    "dow": lambda days: (days.day_of_week + 1) % 7 + 1,
}

_MONDAY, _TUESDAY, _THURSDAY = 0, 1, 3
Holiday = Callable[[int], date | None]  # its day in a year


def _on(month: int, day: int, since: int = 0) -> Holiday:
    return lambda year: date(year, month, day) if year >= since else None


def _first(weekday: int, month: int, from_day: int) -> Holiday:
    return lambda year: date(year, month, from_day + (weekday - date(year, month, from_day).weekday()) % 7)


def _after_easter(days: int) -> Holiday:
    return lambda year: (pd.Timestamp(year, 1, 1) + pd.offsets.Easter()).date() + timedelta(days)


# Under the names that R's timeDate gives them.
HOLIDAYS: dict[str, Holiday] = {
    **dict.fromkeys(("NewYearsDay", "USNewYearsDay"), _on(1, 1)),
    **dict.fromkeys(("ChristmasDay", "USChristmasDay"), _on(12, 25)),
    **dict.fromkeys(("GoodFriday", "USGoodFriday"), _after_easter(-2)),
    "USPresidentsDay": _first(_MONDAY, 2, 15),
    "AshWednesday": _after_easter(-46),
    "PalmSunday": _after_easter(-7),
    "Easter": _after_easter(0),
    "EasterMonday": _after_easter(1),
    "LaborDay": _on(5, 1),
    "AllSaints": _on(11, 1),
    "AllSouls": _on(11, 2),
    "ChristmasEve": _on(12, 24),
    "BoxingDay": _on(12, 26),
    "USMLKingsBirthday": _first(_MONDAY, 1, 15),
    "USInaugurationDay": _on(1, 20),
    "USLincolnsBirthday": _on(2, 12),
    "USWashingtonsBirthday": _on(2, 22),
    "USCPulaskisBirthday": _first(_MONDAY, 3, 1),
    "USMemorialDay": _first(_MONDAY, 5, 25),
    "USDecorationMemorialDay": _on(5, 30),
    "USJuneteenthNationalIndependenceDay": _on(6, 19, since=2021),
    "USIndependenceDay": _on(7, 4),
    "USLaborDay": _first(_MONDAY, 9, 1),
    "USColumbusDay": _first(_MONDAY, 10, 8),
    "USElectionDay": _first(_TUESDAY, 11, 2),
    "USVeteransDay": _on(11, 11),
    "USThanksgivingDay": _first(_THURSDAY, 11, 22),
}


@dataclass(frozen=True, eq=False)
class DatePart(ColumnStep):
    source: str
    part: str  # one of FEATURES or of HOLIDAYS
    labels: list[str]  # for a month or a weekday that is a factor

    @property
    def reads(self) -> list[str]:
        return [self.source]

    def apply(self, frame: Frame, rows: int) -> Iterable[Vector]:
        codes, distinct = pd.factorize(frame[self.source].days())
        days = pd.DatetimeIndex(distinct.astype("datetime64[D]"))
        if self.part in FEATURES:
            numbers = np.asarray(FEATURES[self.part](days), np.intp)
        else:
            numbers = np.isin(days.date, np.array([HOLIDAYS[self.part](year) for year in set(days.year)], object))
        if self.labels:
            return [Vector(self.name, "factor", np.append(numbers - 1, -1)[codes], self.labels)]
        return [Vector(self.name, "double", np.append(numbers, np.nan)[codes])]

    def check_stored(self) -> None:
        if self.part not in FEATURES | HOLIDAYS:
            raise ValueError(f"it has the date feature {self.part!r}, which this version of nnport does not know")
