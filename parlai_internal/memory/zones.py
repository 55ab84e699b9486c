"""Stored times, which are in UTC, as a user's clock showed them. No zone means this machine's."""

import time
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from zoneinfo import ZoneInfo

from parlai_internal.errors import UserError

_CACHED_SESSIONS = 8192
_MINUTE = timedelta(minutes=1)

Times = tuple[str | None, ...]


def check_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise UserError(f"There is no time zone {name[:60]!r}. Write it like Europe/Paris or UTC.") from None
    return name


def local_time(stamp: str, zone: str | None) -> str:
    try:
        moment = datetime.fromisoformat(stamp).astimezone(ZoneInfo(zone) if zone else None)
        # Old offsets have seconds, which ISO 8601 cannot write.
        if (offset := moment.utcoffset()) and offset % _MINUTE:
            moment = moment.astimezone(timezone(offset - offset % _MINUTE))
    except (OverflowError, ValueError, OSError):
        # At the very ends of the calendar.
        return stamp
    return moment.isoformat(timespec="milliseconds")


def local_times(stamps: Times, zone: str | None) -> Times:
    """Of one session. Every reply asks again for those of the whole past."""
    return _local_times(stamps, zone, time.tzname)


@lru_cache(_CACHED_SESSIONS)
def _local_times(stamps: Times, zone: str | None, _machines_zone: object) -> Times:
    return tuple([stamp and local_time(stamp, zone) for stamp in stamps])


forget_times = _local_times.cache_clear
