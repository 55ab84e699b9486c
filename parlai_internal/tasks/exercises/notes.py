"""Exercises on what real people said, worded from their sessions' summaries."""

import re
from collections.abc import Collection, Iterator

from parlai_internal.conversations import Session
from parlai_internal.conversations.values import ASSISTANT, USER
from parlai_internal.retrieval import summary_sentences
from parlai_internal.retrieval.recollection import LONGEST_PASSAGE
from parlai_internal.retrieval.terms import stems, words
from parlai_internal.tasks.exercises.facts import when_told
from parlai_internal.tasks.exercises.persons import second, starred, within_a_sentence
from parlai_internal.tasks.exercises.wording import NOT_SAID, NOT_TOLD, Answer, Question, Subject, Wording

_TOPIC = re.compile(r"\b[Mm]y (?!favou?rite)(\w{3,})(?= (?:is|was|has|and|\w+s)\b|\.)|(\w{5,})\.$")
_QUESTION = re.compile(r"(?:^|(?<=[.!?]))[^.!?]*\?")
# The phrases with which to ask after each kind of note, the most worth asking first.
_FOLLOW_UPS = {
    "after_plans": r"I(?: am|'m) (?:going to|planning|thinking|hoping)|I (?:want|plan|hope|need|will|would like)\b",
    "after_doings": r"I(?: am|'m) (?:\w+ly )?\w+ing\b",
    "after_events": r"I (?:just|recently|started)\b",
    "after_likes": r"I (?:really )?(?:like|love|enjoy)\b",
    "after_facts": r"I (?:have|work|live)\b|My ",
}


def _grounded(session: Session) -> Iterator[tuple[str, int]]:
    """Each note in the first person, with the place of a turn by its speaker that states all its words."""
    stated = [
        set(stems(_QUESTION.sub("", text))) if len(text) <= LONGEST_PASSAGE else set() for _, text in session.turns
    ]
    for who, note in summary_sentences(session):
        is_own = re.match(r"(?:I|My)\b[^.]{12,70}\.$", note) and not re.search(r"(?i)\b(?:you|your|we|our)\b", note)
        if is_own and (terms := set(stems(note))):
            places = (n for n, turn in enumerate(session.turns) if turn.speaker == who and terms <= stated[n])
            if (place := next(places, None)) is not None:
                yield note.replace("\u2019", "'"), place


def _to_user(note: str) -> str:
    return within_a_sentence(second(starred(note)))


def in_two_roles(session: Session, users: Collection[str]) -> Session:
    """Everyone else is the bot, in the turns and in the summary's notes."""
    roles = {who: USER if who in users else ASSISTANT for who, _ in session.turns}
    notes = (f"{roles[who]}: {note}" for who, note in summary_sentences(session) if who)
    return session.renamed(roles)._replace(summary="\n".join(notes))


def real_fact(wording: Wording, session: Session) -> Subject | None:
    """A note, asked for by a word that it shares with a turn."""
    notes = list(_grounded(session))
    for note, place in wording.chance.sample(notes, len(notes)):
        (speaker, text), found = session.turns[place], _TOPIC.search(note)
        if not found or (word := found[1] or found[2]) not in words(text):
            continue
        by_bot, told = speaker == ASSISTANT, session.turns[place : place + 2]
        topic = f"{'your' if by_bot else 'my'} {word}" if found[1] else word
        if by_bot:
            answers = [Answer(f"I said {within_a_sentence(note)}", text), Answer(NOT_SAID)]
            return Subject([told], [Question(wording.phrase("about_your_word", topic), answers)])
        what = [Answer(f"You said {_to_user(note)}", text), Answer(NOT_TOLD)]
        when = [Answer(when_told, text), Answer(NOT_TOLD)]
        asked = wording.phrase("about_word", topic), wording.phrase("when_told", f"that {within_a_sentence(note)[:-1]}")
        return Subject([told], [Question(asked[0], what), Question(asked[1], when)])
    return None


def follow_ups(wording: Wording, session: Session) -> Iterator[Answer]:
    """Ways to ask after what the user said in that session, the best first."""
    notes = [(note, session.turns[place]) for note, place in _grounded(session)][::-1]
    for kind, pattern in _FOLLOW_UPS.items():
        for note, (who, text) in notes:
            if who == USER and re.match(pattern, note):
                yield Answer(f"{wording.phrase('bringing_up', _to_user(note))} {wording.phrase(kind)}", text)
