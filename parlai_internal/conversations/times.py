"""When a turn was spoken, as text in UTC that sorts as the times do."""

from datetime import datetime, timezone


def stamp(moment: datetime) -> str:
    """A moment without a time zone is taken to be in UTC."""
    moment = moment.astimezone(timezone.utc) if moment.tzinfo else moment.replace(tzinfo=timezone.utc)
    return moment.isoformat(timespec="milliseconds")


def now() -> str:
    return stamp(datetime.now(timezone.utc))


def seconds_between(earlier: str, later: str) -> float:
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()
