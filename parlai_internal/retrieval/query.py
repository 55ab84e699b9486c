"""What a query says beside its subject: whose words it wants, and from when."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from parlai_internal.conversations.dates import MONTHS
from parlai_internal.conversations.values import ASSISTANT, USER
from parlai_internal.retrieval.terms import words

_MONTH_NUMBERS = {name.lower(): number for number, name in enumerate(MONTHS, 1)}
_DAY = r"([12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?\b"
_DATE = re.compile(
    rf"\b(?:(in|during|since|of|last|early|late) |{_DAY}(?: of)? )?({'|'.join(_MONTH_NUMBERS)})\b"
    rf"(?: {_DAY})?(?:,? (\d{{4}}))?",
    re.IGNORECASE,
)
# These say who is asked, not whose fact it is.
_PREAMBLE = re.compile(
    r"\b(?:(?:do|did|can|could) you (?:still |please )?(?:remember|recall|know|tell me|remind me)|remind me|tell me)\b",
    re.IGNORECASE,
)
_THEIR_WORDS = re.compile(r"\b(?:(?:did|have|do|are|were) you|you (?:said|told|mentioned|suggested|recommended))\b")
_ASKS_WHEN = re.compile(
    r"\bwhen (?:did|was|is|were|will|are|do|does|am)\b|how long|(?:which|what) (?:year|month|week|day|date)"
)
_ASKS = re.compile(
    r"\?|(?:^|[.!,] |\b(?:so|and|hey|ok|okay|quick) )"
    r"(?:what|who|whose|where|when|why|which|how|do|did|does|am|is|was|were|are|have|name|list|describe|say|guess)s?\b"
    r"|\b(?:remember|remind|recall|forg[eo]t\w*|tell me|told you|mention\w*|wonder\w*|my mind|blank\w*)\b"
    r"|\b(?:ask(?:s|ed|ing)|wants to know)\b|\b(?:right|again)$",
    re.IGNORECASE,
)
_FIRST_PERSON, _SECOND_PERSON = {"i", "me", "my", "mine", "myself"}, {"you", "your", "yours"}
# A speaker called one of these is not named by a query that has the word.
_NO_NAMES = {USER, ASSISTANT, "a", "b", "i", "me", "you", "the", "bot"}


class Period(NamedTuple):
    month: int
    day: int | None
    year: int | None


class Query(NamedTuple):
    """`about` has the speakers whose words are wanted, in the order named. `as_said` is in their own voice.

    It has an `own_speaker`, the asker, if they took part in the conversation and name none of its speakers.
    """

    text: str
    as_said: str
    about: list[str]
    period: Period | None
    asks_when: bool
    own_speaker: str | None


def asks(text: str) -> bool:
    """People leave out question marks, and ask by saying that they forget."""
    return bool(_ASKS.search(text))


def names_of(speakers: Sequence[str]) -> dict[str, str]:
    """Each speaker, by the words of their name that are theirs alone."""
    parts = {speaker: set(words(speaker)) - _NO_NAMES for speaker in speakers}
    shared = [part for own in parts.values() for part in own]
    return {part: speaker for speaker, own in parts.items() for part in own if shared.count(part) == 1}


def read_query(text: str, speakers: Sequence[str], asker: str | None) -> Query:
    text, names = _PREAMBLE.sub("", text).strip() or text, names_of(speakers)
    said = words(text)
    about = list(dict.fromkeys(names[word] for word in said if word in names))
    own_speaker = asker if asker in speakers and not about else None
    others = [speaker for speaker in speakers if speaker != asker]
    if asker and _THEIR_WORDS.search(text.casefold()):
        about = others
    elif asker and _FIRST_PERSON.intersection(said):
        about = list(dict.fromkeys([asker, *about]))
    elif asker and not about and _SECOND_PERSON.intersection(said):
        about = others

    def own_voice(found: re.Match[str]) -> str:
        return ("my" if found[2] else "I") if found[1].casefold() in names else found[0]

    as_said = re.sub(r"(\w+)(['\u2019]s\b)?", own_voice, text)
    return Query(text, as_said, about, _period(text), bool(_ASKS_WHEN.search(text.casefold())), own_speaker)


def _period(text: str) -> Period | None:
    for found in _DATE.finditer(text):
        preposition, day_before, month, day_after, year = found.groups()
        # Alone, "may" and "march" are verbs, and "June" is a person.
        if preposition or day_before or day_after or year:
            day = day_before or day_after
            return Period(_MONTH_NUMBERS[month.lower()], int(day) if day else None, int(year) if year else None)
    return None
