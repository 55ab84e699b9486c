"""The days that a reply names, however it words them."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from parlai_internal.conversations.dates import MONTHS, WEEKDAYS

# The first and the last day that some words may mean.
Span = tuple[date, date]

_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_ORDINALS = (  # noqa: SIM905
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth "
    "sixteenth seventeenth eighteenth nineteenth twentieth"
).split()
_ORDINALS += [*(f"twenty-{word}" for word in _ORDINALS[:9]), "thirtieth", "thirty-first"]
_AMOUNTS = {"a couple of": (2, 3), "a couple": (2, 3), "a few": (2, 5), "several": (3, 8), "half a": (0.5, 0.5)}
_AMOUNTS |= {"a": (1, 1)} | {word: (number, number) for number, word in enumerate(_NUMBERS, 1)}
_DAYS_IN = {"day": 1, "week": 7, "fortnight": 14, "month": 30.4, "year": 365}
_NEAR = {"the day before yesterday": -2, "yesterday": -1, "last night": -1, "tomorrow": 1}
_NEAR |= dict.fromkeys(("today", "tonight", "this morning", "an hour ago", "minutes ago"), 0)
_MONTH = rf"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS).lower()}|sept)\b\.?"
_WEEKDAY = rf"(?P<weekday>{'|'.join(WEEKDAYS).lower()})"
_DAY = rf"(?P<day>\d\d?(?:st|nd|rd|th)?|{'|'.join(reversed(_ORDINALS))})\b"
_YEAR = r"(?:,? (?:of )?(?P<year>20\d\d))?"
_AMOUNT = rf"(?P<amount>\d{{1,3}}|{'|'.join(_AMOUNTS)})(?P<half> and a half)? (?P<unit>{'|'.join(_DAYS_IN)})s?"
_SHIFT = rf"(?:(?:{_AMOUNT}|the (?:{_WEEKDAY}|(?P<stretch>day|night|weekend|week|month))) (?P<side>before|after) )?"


def spans(text: str, today: date, near: date) -> list[Span]:
    """`text` is in lower case. A date that leaves out its year or month is taken to be the one nearest to `near`."""
    found: list[Span] = []
    for pattern, read in _readers(today, near):
        # A weekday beside a date, or "the 3rd" after one, is no claim of its own.
        if "(?#alone)" in pattern and found:
            continue
        for match in re.finditer(rf"\b(?:{pattern})\b", text):
            with suppress(ValueError):
                found.append(read(match.groupdict()))
        text = re.sub(rf"\b(?:{pattern})\b", "|", text)
    return found


def _readers(today: date, near: date) -> Iterator[tuple[str, Callable[[dict[str, str]], Span]]]:
    """The most specific first."""

    def month(parts: dict[str, str], day: int) -> date:
        number = [name[:3].lower() for name in MONTHS].index(parts["month"][:3]) + 1
        years = [int(parts["year"])] if parts["year"] else range(near.year - 1, near.year + 2)
        return min((date(year, number, day) for year in years), key=lambda one: abs(one - near))

    def dated(parts: dict[str, str]) -> Span:
        return _shifted(month(parts, _day(parts["day"])), parts)

    def ago(parts: dict[str, str]) -> Span:
        least, most = _days(parts)
        return (today + least, today + most) if parts["ahead"] else (today - most, today - least)

    def relative(parts: dict[str, str]) -> Span:
        step, unit = {"last": -1, "this": 0, "next": 1}[parts["side"]], parts["unit"].removesuffix("end")
        return _whole(unit, today + step * relativedelta(**{f"{unit}s": 1}))  # type: ignore[arg-type]

    yield r"(?P<iso>20\d\d-\d\d-\d\d)", lambda parts: _shifted(date.fromisoformat(parts["iso"]), {})
    yield rf"{_SHIFT}(?:the )?{_DAY} (?:of )?{_MONTH}{_YEAR}", dated
    yield rf"{_SHIFT}{_MONTH} (?:the )?{_DAY}{_YEAR}", dated
    yield rf"(?<!you )(?<!i )(?<!it ){_MONTH}{_YEAR}", lambda parts: _whole("month", month(parts, 15))
    yield rf"(?P<ahead>in )?{_AMOUNT}(?! (?:before|after|earlier|later))", ago
    yield rf"(?P<near>{'|'.join(_NEAR)})", lambda parts: _shifted(today + timedelta(_NEAR[parts["near"]]), {})
    yield r"(?P<side>last|this|next) (?P<unit>weekend|week|month|year)", relative
    yield r"(?P<year>20\d\d)", lambda parts: _whole("year", date(int(parts["year"]), 1, 1))
    yield (
        rf"(?#alone)the (?=\d\d?[snrt]|twenty-){_DAY}",
        lambda parts: _shifted(today.replace(day=_day(parts["day"])), {}),
    )
    yield rf"(?#alone){_WEEKDAY}", lambda parts: _shifted(today, parts | {"side": "before"})


def _day(word: str) -> int:
    return _ORDINALS.index(word) + 1 if word in _ORDINALS else int(word.rstrip("stndrh"))


def _days(parts: dict[str, str]) -> tuple[timedelta, timedelta]:
    """People round: two months is anything from about six weeks to eleven."""
    least, most = _AMOUNTS.get(parts["amount"]) or (int(parts["amount"]),) * 2
    size, half = _DAYS_IN[parts["unit"]], 0.5 * bool(parts["half"])
    slack = {"day": 0, "year": 0.15}.get(parts["unit"], 0.65)
    return timedelta(round((least + half - slack) * size)), timedelta(round((most + half + slack) * size))


def _shifted(day: date, parts: dict[str, str]) -> Span:
    """As in "the week before 8 May"."""
    if not parts.get("side"):
        return day, day
    sign = 1 if parts["side"] == "after" else -1
    if parts.get("weekday"):
        steps = (sign * (WEEKDAYS.index(parts["weekday"].title()) - day.weekday()) - 1) % 7 + 1
        reach = (timedelta(steps),) * 2
    elif parts["stretch"]:
        reach = (timedelta(1), timedelta({"weekend": 7, "week": 9, "month": 45}.get(parts["stretch"], 1)))
    else:
        reach = _days(parts)
    first, last = sorted(day + sign * one for one in reach)
    return first, last


def _whole(unit: str, day: date) -> Span:
    first = {"week": day - timedelta(day.weekday()), "month": day.replace(day=1), "year": date(day.year, 1, 1)}[unit]
    return first, first + relativedelta(**{f"{unit}s": 1}, days=-1)  # type: ignore[arg-type]
