"""When each past session was, in words for a model. Nothing is guessed: what is not known is left out.

A state's times are in the user's time zone, so a time's first ten characters are their day.
"""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from dateutil.parser import isoparse
from dateutil.relativedelta import relativedelta, weekday

from parlai_internal.conversations.values import DialogueState, Session
from parlai_internal.errors import UserError

# The locale's names would change what a model reads.
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DAY, _CACHED_TIMES = 86400, 4096
_NUMBERS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9}
_NUMBERS |= {"ten": 10}
_NEAR_DAYS = {"the day before yesterday": -2, "the day after tomorrow": 2, "yesterday": -1, "last night": -1}
_NEAR_DAYS |= {"tomorrow": 1}
_RELATIVE = re.compile(
    rf"\b(?:(?P<near>{'|'.join(_NEAR_DAYS)})"
    rf"|(?P<side>last|next) (?P<unit>weekend|week|month|year|{'|'.join(WEEKDAYS)})"
    rf"|(?<![\d.,-])(?P<count>\d\d?|{'|'.join(_NUMBERS)}) (?P<units>day|week|month|year)s? ago)"
    r"\b(?!['\u2019])",
    re.IGNORECASE | re.ASCII,
)
# "Our last night in Rome" is not last night, nor "twenty two years ago" two years ago.
_CHANGES_THE_PHRASE = re.compile(
    r"\b(?:(?:the|my|your|his|her|its|our|their|very|\w+['\u2019]s) (?:last|next)"
    r"|(?:half|\w+ty|hundred|hundred and|or|to) (?:a|\d+|one|two|three|four|five|six|seven|eight|nine|ten))$",
    re.IGNORECASE,
)


class When(NamedTuple):
    day: date | None = None
    days_ago: int | None = None

    def of_turn(self, session: Session, turn: int | None) -> "When":
        """A session may go on past midnight, and not every turn of it need have a time."""
        if self.day is None or turn is None:
            return self
        if (day := day_of((*session.times[turn - 1 :], None)[0])) is None:
            return When(None, self.days_ago)
        return When(day, self.days_ago and max(0, self.days_ago - (day - self.day).days))

    def __str__(self) -> str:
        """Empty if neither is known."""
        known = (self.day and day_name(self.day), self.days_ago is not None and _ago(self.days_ago))
        return ", ".join(part for part in known if part)


def day_of(time: str | None) -> date | None:
    try:
        return date.fromisoformat(time[:10]) if time else None
    except (TypeError, ValueError):
        raise _unreadable(time) from None


@lru_cache(_CACHED_TIMES)
def _moment(time: str) -> datetime:
    try:
        return isoparse(time)
    except (TypeError, ValueError, OverflowError):
        raise _unreadable(time) from None


def _unreadable(time: object) -> UserError:
    return UserError(f"Cannot read the time {time!r:.60}. Write it as text, like 2025-12-13T09:30:00+01:00.")


def _seconds_between(earlier: str, later: str) -> float:
    """A time that names no zone is in the other's."""
    first, last = _moment(earlier), _moment(later)
    if not (first.tzinfo and last.tzinfo):
        first, last = first.replace(tzinfo=None), last.replace(tzinfo=None)
    return (last - first).total_seconds()


def day_name(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1]} {day.year}"


def today(state: DialogueState) -> str:
    """Empty if it is not known."""
    day = day_of(state.time)
    return f"{WEEKDAYS[day.weekday()]} {day_name(day)}" if day else ""


def _ago(days: int) -> str:
    if days < 2:
        return ("earlier today", "yesterday")[days]
    size, unit = next(pair for pair in ((365, "year"), (30, "month"), (7, "week"), (1, "day")) if days >= pair[0])
    count = round(days / size)
    return f"{count} {unit}{'s' * (count > 1)} ago"


def whens(state: DialogueState) -> list[When]:
    """For each past session, by its times or else by the gaps since.

    A user who says that a week has passed, a minute later, means it. The clock then dates no session before that.
    """
    now, found = day_of(state.time), []
    later, seconds, by_clock = Session((), state.gap, times=(state.time,)), 0.0, True
    for session in reversed(state.past):
        gap = later.gap.seconds if later.gap else None
        ended, began = (*session.times[-1:], None)[0], (*later.times, None)[0]
        if gap and ended and began and gap > 2 * _seconds_between(ended, began) + _DAY / 2:
            by_clock = False
        seconds += float("nan") if gap is None else gap
        day = day_of((*session.times, None)[0]) if by_clock else None
        by_gaps = round(seconds / _DAY) if seconds >= 0 else None
        found.append(When(day, (now - day).days if now and day and day <= now else by_gaps))
        later = session
    return found[::-1]


def with_dates(text: str, said_on: date | None) -> str:
    """ "Yesterday" means another day by the time it is read, and small models cannot count back."""
    if said_on is None or not 100 < said_on.year < 9900:
        return text

    def dated(found: re.Match[str]) -> str:
        lead = text[max(0, found.start() - 30) : found.start()] + found[0].split()[0]
        return found[0] if _CHANGES_THE_PHRASE.search(lead) else f"{found[0]} ({meaning(found[0], said_on)})"

    return _RELATIVE.sub(dated, text)


def meaning(phrase: str, said_on: date) -> str:
    """Of a phrase such as "last week", no more exactly than it says."""
    found = _RELATIVE.fullmatch(phrase)
    assert found is not None
    near, side, unit, count, units = (part and part.lower() for part in found.groups())
    if near:
        return day_name(said_on + timedelta(_NEAR_DAYS[near]))
    unit, steps = unit or units, (1 if side == "next" else -1) * (_NUMBERS.get(count or "a") or int(count))
    if unit == "year":
        return str(said_on.year + steps)
    if unit == "month":
        day = said_on + relativedelta(months=steps)
        return f"{MONTHS[day.month - 1]} {day.year}"
    if unit == "day":
        return day_name(said_on + timedelta(steps))
    if side == "last" and unit.title() in WEEKDAYS:
        return day_name(said_on + relativedelta(days=-1, weekday=weekday(WEEKDAYS.index(unit.title()), -1)))
    span = f"the {unit if unit.startswith('week') else unit.title()}" if abs(steps) == 1 else f"{abs(steps)} weeks"
    return f"{span} {'after' if steps > 0 else 'before'} {day_name(said_on)}"
