"""The time zone that R means by a name."""

import datetime
import io
import struct
from contextlib import suppress
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from dateutil.tz import tzlocal  # type: ignore[import-untyped]  # pandas installs it

# A time zone file (RFC 8536) with no transitions, after which comes the POSIX rule that then holds at all times.
_EMPTY_ZONE_FILE = 2 * (b"TZif2" + bytes(15) + struct.pack(">6i", 0, 0, 0, 0, 1, 1) + bytes(7))
_DEFAULT_SUMMER_TIME = ",M3.2.0,M11.1.0"  # for a rule that names a summer time without its dates


class PosixZone(tzlocal):
    """A zone made from a rule. pandas asks a `tzlocal` for each offset, where it would look a ZoneInfo up by name."""

    def __init__(self, name: str) -> None:
        rule = name if "," in name or name[-1:].isdigit() else name + _DEFAULT_SUMMER_TIME
        self.key = name
        self._zone = ZoneInfo.from_file(io.BytesIO(_EMPTY_ZONE_FILE + f"\n{rule}\n".encode()))

    def utcoffset(self, time: datetime.datetime | None) -> datetime.timedelta | None:
        return self._zone.utcoffset(time)

    def dst(self, time: datetime.datetime | None) -> datetime.timedelta | None:
        return self._zone.dst(time)

    def tzname(self, time: datetime.datetime | None) -> str | None:
        return self._zone.tzname(time)

    def fromutc(self, time: datetime.datetime) -> datetime.datetime:
        return self._zone.fromutc(time.replace(tzinfo=self._zone)).replace(tzinfo=self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PosixZone) and other.key == self.key

    def __repr__(self) -> str:
        return self.key

    def __reduce__(self) -> tuple[Any, ...]:
        return time_zone, (self.key,)


@cache
def time_zone(name: str) -> datetime.tzinfo:
    """A name such as "Europe/Paris", or a POSIX rule such as "UTC+3", which is three hours west. Any other is UTC."""
    if name == "UTC":
        return datetime.UTC
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(name.removeprefix(":"))
    with suppress(ValueError):
        return PosixZone(name)
    return datetime.UTC
