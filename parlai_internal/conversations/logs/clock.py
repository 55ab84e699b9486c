"""A log's times. Which of day and month comes first is settled by all of them together."""

import math
import re
from array import array
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from dateutil import parser

from parlai_internal.conversations.jsonl import BadRecord
from parlai_internal.conversations.logs.options import LogOptions

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?", re.ASCII)
_COMPACT_DATE = re.compile(r"(?:19|20)\d{6}(?:\d{6})?")
_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])\d\d?([/.-]) ?\d\d?\1 ?\d\d(?:\d\d)?(?!\d)")
_MINUTES_AND_SECONDS = re.compile(r"(?<=\d):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?")
# dateutil takes "GMT+2" for two hours behind, and stumbles on JavaScript's "(Central European Time)".
_ZONE_NOISE = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\([^()]*\)$")
# Only abbreviations that mean one thing.
_HOURS_AHEAD = {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2, "JST": 9}
_SPREADSHEET_DAY_0 = datetime(1899, 12, 30)
_TWO_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))
_EARLIEST, _LATEST = -2.2e9, 7.2e9


class Clock:
    """Keeps each time as seconds since 1970, read both day first and month first."""

    def __init__(self, options: LogOptions) -> None:
        self._order, self._zone = options.date_order, options.zone()
        self._day_first, self._month_first = array("d"), array("d")
        self._examples: dict[str, tuple[str, str]] = {}
        self._parse = lru_cache(maxsize=2**16)(self._parse_slowly)

    def add(self, text: str, place: str) -> None:
        """An empty `text` is an unknown time."""
        readings = self._readings(text) if text else (None, None)
        day_first, month_first = (self._seconds(moment) for moment in readings)
        if text and math.isnan(day_first) and math.isnan(month_first):
            order = f" in the order {self._order}" if self._order else ""
            raise BadRecord(f'cannot read "{text[:40]}" as a date{order}. If it is not one, see --time-column.')
        if moment := readings[0] or readings[1]:
            self._examples.setdefault("zoned" if moment.tzinfo else "local", (place, text))
            if day_first != month_first:
                kind = "mdy" if math.isnan(day_first) else "dmy" if math.isnan(month_first) else "either"
                self._examples.setdefault(kind, (place, text))
        self._day_first.append(day_first)
        self._month_first.append(month_first)

    def settled(self) -> "array[float]":
        """Raises `BadRecord` with the place first."""
        seen = {kind: f'{place}: "{text}"' for kind, (place, text) in self._examples.items()}
        if "dmy" in seen and "mdy" in seen:
            raise BadRecord(f"{seen['dmy']} has the day first, but {seen['mdy']} the month. Write all dates one way.")
        if "either" in seen and not {"dmy", "mdy"} & set(seen):
            raise BadRecord(f"{seen['either']} could have the day or the month first. Add --date-order dmy or mdy.")
        if "zoned" in seen and "local" in seen and not self._zone:
            raise BadRecord(f"{seen['local']} names no time zone, while other times do. Add --timezone, such as UTC.")
        return self._month_first if "mdy" in seen else self._day_first

    def _seconds(self, moment: datetime | None) -> float:
        with suppress(ValueError, OverflowError):
            if moment:
                seconds = (moment if moment.tzinfo else moment.replace(tzinfo=self._zone or timezone.utc)).timestamp()
                return seconds if _EARLIEST < seconds < _LATEST else math.nan
        return math.nan

    def _readings(self, text: str) -> tuple[datetime | None, datetime | None]:
        if len(text) > 100:
            return None, None
        if _NUMBER.fullmatch(text) and not _COMPACT_DATE.fullmatch(text):
            return (moment := _from_number(float(text.replace(",", ".")))), moment
        with suppress(ValueError):
            if text[4:5] == "-":
                return (moment := datetime.fromisoformat(text)), moment
        # dateutil is slow, so it reads each hour once and the minutes are added here.
        rest = timedelta()
        if found := _MINUTES_AND_SECONDS.search(text):
            rest = timedelta(minutes=int(found[1]), seconds=float((found[2] or "0").replace(",", ".")))
            text = f"{text[: found.start()]}:00{text[found.end() :]}"
        day_first, month_first = self._parse(text)
        return day_first and day_first + rest, month_first and month_first + rest

    def _parse_slowly(self, text: str) -> tuple[datetime | None, datetime | None]:
        text = _ZONE_NOISE.sub("", " ".join(text.split()))
        numeric = _DAY_AND_MONTH.search(text)
        if not numeric:
            return (moment := self._whole_date(text)), moment
        first, second, last = re.findall(r"\d+", numeric[0])
        year = last if len(last) == 4 else f"{'19' if int(last) > 68 else '20'}{last}"
        spellings = {"dmy": (year, second, first), "mdy": (year, first, second), "ymd": (f"20{first}", second, last)}

        def read(order: str) -> datetime | None:
            with suppress(ValueError):
                day = datetime(*map(int, spellings[self._order or order]))  # type: ignore[arg-type]
                return self._whole_date(text.replace(numeric[0], f"{day:%Y-%m-%d}"))
            return None

        return read("dmy"), read("mdy")

    def _whole_date(self, text: str) -> datetime | None:
        """What the text leaves out would be taken from the default, and so differ between two of them."""
        with suppress(ValueError, OverflowError, ArithmeticError):
            one, other = (parser.parse(text, default=default, tzinfos=self._named_zone) for default in _TWO_DEFAULTS)
            return one if one == other else None
        return None

    def _named_zone(self, name: str | None, offset: int | None) -> tzinfo | int | None:
        if offset is not None or name is None:
            return offset
        if name not in _HOURS_AHEAD and not self._zone:
            raise BadRecord(f'"{name}" is not one certain time zone. Add --timezone, such as America/Chicago.')
        return 3600 * _HOURS_AHEAD[name] if name in _HOURS_AHEAD else self._zone


def _from_number(number: float) -> datetime | None:
    """A spreadsheet's day number, or seconds to nanoseconds since 1970. Their ranges do not overlap."""
    if 20_000 < number < 80_000:
        return _SPREADSHEET_DAY_0 + timedelta(seconds=round(number * 86400))
    seconds = next((number / unit for unit in (1, 1e3, 1e6, 1e9) if 1e8 < number / unit < _LATEST), None)
    return datetime.fromtimestamp(seconds, timezone.utc) if seconds else None
