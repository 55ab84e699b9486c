"""The time between two sessions."""

import re

INTERVALS = (
    "A few hours after",
    "A few days after",
    "A few weeks after",
    "A few months after",
    "A couple of years after",
)

_DAY = 86400
_SECONDS_IN = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": _DAY,
    "week": 7 * _DAY,
    "month": 30 * _DAY,
    "year": 365 * _DAY,
}
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_AMOUNTS = {"a few": 3, "few": 3, "several": 3, "a couple of": 2, "a couple": 2, "an": 1, "a": 1} | {
    word: number for number, word in enumerate(_NUMBER_WORDS, 1)
}
_PART = re.compile(rf"(?:(\d{{1,9}}(?:\.\d+)?) ?|({'|'.join(_AMOUNTS)}) )({'|'.join(_SECONDS_IN)})s?\b")
_FILLER = re.compile(r"\b(?:and|after|later|ago|about)\b|[ ,.]")


class Gap(str):
    """A gap as it was written: "3 days", "1 day 2 hours", "a few weeks after"."""

    __slots__ = ()

    @classmethod
    def of(cls, seconds: float) -> "Gap":
        """A measured time in its two largest units, rounded down."""
        left = max(0, int(seconds))
        parts: list[str] = []
        for unit in ("day", "hour", "minute", "second"):
            count, left = divmod(left, _SECONDS_IN[unit])
            if count or parts:
                parts.append(f"{count} {unit}{'s' * (count != 1)}" if count else "")
        return cls(" ".join(parts[:2]).strip() or "0 seconds")

    @property
    def seconds(self) -> float | None:
        """Its length, or None where the words do not give one."""
        text = " ".join(self.lower().split())
        parts = _PART.findall(text)
        if not parts or _FILLER.sub("", _PART.sub("", text)):
            return None
        return sum((float(digits) if digits else _AMOUNTS[words]) * _SECONDS_IN[unit] for digits, words, unit in parts)

    @property
    def interval(self) -> str | None:
        """Which of Conversation Chronicles' five intervals it falls in. Like that paper, 7 days are days."""
        seconds = self.seconds
        if seconds is None:
            return None
        days = seconds / _DAY
        return INTERVALS[(days >= 1) + (days > 7) + (days >= 30) + (days >= 365)]
