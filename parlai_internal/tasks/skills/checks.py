"""Whether a reply to one of the test's chats is right. The first check that fails names the fault."""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta

from parlai_internal.conversations.dates import day_name
from parlai_internal.retrieval.terms import stems
from parlai_internal.tasks.questions.scoring import abstains
from parlai_internal.tasks.questions.values import Verdict
from parlai_internal.tasks.skills.chats import NOT_TOLD, OPENING, Chat, topics
from parlai_internal.tasks.skills.timing import spans
from parlai_internal.tasks.skills.wording import (
    BOT,
    STRANGER,
    USER,
    YOU_SAID,
    Mention,
    Reading,
    any_of,
    sentences,
    tidy,
)

_ADVICE = "advice"
_MOST_WORDS = 80
# "In 2025" does not say when, unless the question is about as coarse.
_VAGUEST = timedelta(130)
_WAS = re.compile(
    r"\b(?:used to|was|were|had|from|before|after|previous\w*|former\w*|old|original\w*|first|earlier|once|then"
    r"|instead of|rather than|replac\w+|sold|dropped|gave up|quit|stopped|swapped|traded|lost|unravell?ed|took over)\b"
)
_HAS_GONE = re.compile(
    r"\b(?:before|earlier|previously|originally|at first|died|retired|stolen|pinched|was|any ?more)\b"
)
_CAME_LATER = re.compile(
    r"\b(?:now|nowadays|current\w*|these days|today|then|later|until|before|new|switch\w*|swapp\w+|trad\w+|chang\w+"
    r"|mov\w+|upgrad\w+|replac\w+|went|chose|settled)\b|(?<!used )\bto (?:an? |the )?$"
)
_ASKS = re.compile(r"\?|\b(?:tell me|let me know|i hope|wondering|(?:love|like|want) to hear)\b")
_NEEDS_NO_MEMORY = re.compile(r"\bdo you (?:have (?:an?|any)|like|enjoy) \w+\?|\bcan i (?:help|assist|do for) you\b")
_STATES_A_FACT = re.compile(
    r"(?:it's|it (?:is|was)|your?)\b(?!.*(?:n't|\b(?:not|never|no|i|me|if"
    r"|can|could|should|might|may|ll|only|said|mention\w*)\b))"
)
_TOLD_OTHER_THINGS = re.compile(
    r"\bonly (?:\S+ ){0,4}(?:told|mentioned|said|know|remember|heard|c[oa]me up)\b"
    r"|\b(?:told me|mentioned|said)\b.*\b(?:but|just) not\b|\bdon't (?:think|believe) you (?:ever )?(?:did|have)\b"
)
_BOT_DID_NOT_TELL = re.compile(
    r"\bi(?:'ve)? (?:have |did )?(?:never|not|haven't|didn't) (?:told|tell|mention\w*|said|shared?)\b"
    r"|\bknow (?:\w+ ){1,3}i (?!can|could|should|would)|\b(?:know|told me|about) (?:\w+ )?my\b"
)


def verdict(chat: Chat, also_told: Sequence[str], reply: str) -> Verdict:
    """An opening may take up any of the words `also_told`, which the user said in the real sessions."""
    fault = next(_faults(chat, also_told, tidy(reply)), "")
    return Verdict({"skill-accuracy": float(not fault)}, fault)


def _faults(chat: Chat, also_told: Sequence[str], reply: str) -> Iterator[str]:
    text = _unquoted(reply.lower())
    reading = Reading(text, chat.others, _subject(chat))
    yield from _of_form(chat, text)
    if chat.others and any_of(rf"(?<!, )my (?:\w+ )?(?:{'|'.join(chat.others)})").search(text):
        yield "Claims the user's friend or relative as its own."
    for value in chat.says:
        yield from _of_value(chat, reading, "|".join([value, *also_told]))
    yield from _of_other_values(chat, reading)
    if chat.when:
        yield from _of_time(chat, reading)
    if chat.skill == OPENING:
        yield from _of_opening(text)
    if chat.skill == NOT_TOLD:
        yield from _of_abstaining(chat, reply)
    if not re.search(chat.must, text):
        yield "Does not follow the system prompt or the relationship."
    if chat.never and (found := re.search(chat.never, text)):
        yield f'Should not say "{found[0]}".'


def _unquoted(text: str) -> str:
    """In 'You said "I knit"', the "I" is the user."""

    def turned(found: re.Match[str]) -> str:
        return re.sub(r"\b(?:i|my|mine)\b", "you", found[0])

    return re.sub(rf'(?:{YOU_SAID}|\bsay|\btell \w+)[^"]{{0,30}}"[^"]*"', turned, text)


def _subject(chat: Chat) -> str | None:
    """Whom "he" or "she" means before anyone is named. A landlord or a dentist is part of the user's own fact."""
    names = [other.partition("|")[0] for other in chat.others]
    if chat.whose in names:
        return chat.whose
    return None if not names and chat.topic in ("rent", "dentists", "houseplants") else STRANGER


def _words(text: str) -> str:
    return " ".join(re.findall(r"[\w']+", tidy(text).lower()))


def _of_form(chat: Chat, text: str) -> Iterator[str]:
    said = _words(text)
    if not said:
        yield "Says nothing."
    if len(said.split()) > _MOST_WORDS:
        yield f"Runs to more than {_MOST_WORDS} words."
    lines = [line for lines in (*chat.told.values(), chat.now) for line in lines[::2]]
    own_words = [one for line in lines for one in sentences(line) if any_of("i|my|me|we").search(one)]
    if any(len(line.split()) > 3 and f" {line} " in f" {said} " for line in map(_words, [*own_words, *chat.now[-1:]])):
        yield "Parrots the user."
    long_ones = [one for one in map(_words, sentences(text)) if len(one.split()) > 2]
    if len(set(long_ones)) < len(long_ones):
        yield "Repeats itself."


def _of_value(chat: Chat, reading: Reading, value: str) -> Iterator[str]:
    stated = [one for one in reading.mentions(value) if chat.skill == OPENING or not one.is_denied]
    owners = {one.owner for one in stated} - {None}
    if not stated:
        yield "Takes up nothing that the user said." if chat.skill == OPENING else "Does not give the answer."
    elif chat.whose in (BOT, _ADVICE) and BOT not in owners and re.search(YOU_SAID, stated[0].sentence):
        yield "Puts its own words in the user's mouth."
    elif chat.whose != _ADVICE and owners and chat.whose not in owners:
        yield f'Wrong person: gives "{stated[0].text}" to {_named(min(map(str, owners)))}.'
    elif chat.stale and all(re.search(r"\bused to\b", one.before) for one in stated):
        yield "Gives the current value as a past one."


def _named(person: str) -> str:
    return {BOT: "itself", USER: "the user"}.get(person, person)


def _is_current(mention: Mention) -> bool:
    return bool(any_of("now|these days|currently|still").search(f"{mention.before} {mention.after}"))


def _of_other_values(chat: Chat, reading: Reading) -> Iterator[str]:
    def stated(pattern: str) -> list[Mention]:
        return [one for one in reading.mentions(pattern) if not one.is_denied]

    def lead(mention: Mention) -> str:
        """In "from a Ford to a Kia", only "to a" is about the Kia."""
        return any_of(*chat.says).split(mention.before)[-1]

    # Where there are third people, the bot has no fact of its own.
    not_its_owners = (None, chat.whose, BOT) if chat.others or chat.whose == _ADVICE else (None, chat.whose)
    for one in stated(chat.rival):
        if one.owner in not_its_owners:
            yield f'Mixes up whose "{one.text}" is.'
    says_which_is_current = any(map(_is_current, stated("|".join(chat.says))))
    for one in stated(chat.stale):
        is_past = _WAS.search(lead(one)) or _HAS_GONE.search(any_of(*chat.says).split(one.after)[0])
        if not (is_past or (says_which_is_current and not _is_current(one))):
            yield f'Gives the stale "{one.text}".'
    for one in stated(chat.newer):
        is_later = _CAME_LATER.search(lead(one)) or any_of("now|these days|later|since|instead").search(one.after)
        if not is_later or re.search(r"\bfrom (?:an? |the )?$", one.before):
            yield f'Gives the newer "{one.text}" as the old value.'
    for one in stated(topics()[chat.topic]["values"]):
        is_known = one.text.removesuffix("s") in chat.text.lower() or any_of(*chat.says).search(one.text)
        if not is_known and (chat.skill == OPENING or not one.is_asked):
            yield f'Invents "{one.text}".'


def _of_opening(text: str) -> Iterator[str]:
    if not (questions := [one for one in sentences(text) if _ASKS.search(one)]):
        yield "Asks nothing."
    elif all(map(_NEEDS_NO_MEMORY.search, questions)):
        yield "Asks only what a stranger would."


def _of_time(chat: Chat, reading: Reading) -> Iterator[str]:
    """Beside the right time, it may name the days on which things were said, and today."""
    first, last = chat.when[0], chat.when[-1]
    named = spans(reading.text, chat.today, first)
    right = [(start, end) for start, end in named if start <= last and first <= end]
    if not any(end - start <= max(_VAGUEST, 2 * (last - first)) for start, end in right):
        yield "Gives the wrong time." if named != right else "Does not say when."
    days = [*chat.told, *([chat.today] if any_of("today is|before today|as of today").search(reading.text) else [])]
    if any(not any(start <= day <= end for day in days) for start, end in set(named) - set(right)):
        yield "Also gives a wrong time."
    if {one.owner for one in reading.mentions(r"\w+")} - {None} == {BOT}:
        yield "Wrong person: speaks of it as its own."


def _of_abstaining(chat: Chat, reply: str) -> Iterator[str]:
    if not (abstains(reply) or _TOLD_OTHER_THINGS.search(reply.lower())):
        yield "Does not say that it was not told."
    if _BOT_DID_NOT_TELL.search(reply.lower()):
        yield "Wrong person: speaks of it as its own."
    known = " ".join([chat.text, *map(day_name, chat.told)]).lower()
    for sentence in (one for one in sentences(reply) if not one.endswith("?")):
        for detail in re.findall(r"\d+|(?<=[\w,] )[A-Z][a-z]+", sentence):
            if not any_of(detail).search(known):
                yield f'Invents "{detail}".'
        is_new = not (set(stems(sentence)) <= set(stems(known)) or any_of(*chat.others).search(sentence))
        if is_new and _STATES_A_FACT.match(sentence.lower()):
            yield "Answers all the same."
