"""Exercises on what real people said, worded from their sessions' summaries."""

import re
from collections.abc import Iterator

from parlai_internal.conversations import Session, Turn
from parlai_internal.conversations.values import ASSISTANT, USER
from parlai_internal.retrieval import summary_sentences
from parlai_internal.retrieval.terms import stems, words
from parlai_internal.tasks.exercises.facts import when_told
from parlai_internal.tasks.exercises.persons import second, starred, within_a_sentence
from parlai_internal.tasks.exercises.wording import NOT_TOLD, Answer, Question, Subject, Wording

_TOPIC = re.compile(r"\b[Mm]y (?!favou?rite)(\w{3,})(?= (?:is|was|has|and|\w+s)\b|\.)|(\w{5,})\.$")
# The phrases with which to ask after each kind of note, the most worth asking first.
_FOLLOW_UPS = {
    "after_plans": r"I(?: am|'m) (?:going to|planning|thinking|hoping)|I (?:want|plan|hope|need|will|would like)\b",
    "after_doings": r"I(?: am|'m) (?:\w+ly )?\w+ing\b",
    "after_events": r"I (?:just|recently|started)\b",
    "after_likes": r"I (?:really )?(?:like|love|enjoy)\b",
    "after_facts": r"I (?:have|work|live)\b|My ",
}


def _grounded(session: Session) -> Iterator[tuple[str, int]]:
    """Each note in the first person, with the place of a turn by its speaker that has all its words."""
    for who, note in summary_sentences(session):
        if re.match(r"(?:I|My)\b[^.]{12,70}\.$", note) and not re.search(r"\b(?:you|your|we|our)\b", note, re.I):
            terms = set(stems(note))
            places = (
                n for n, turn in enumerate(session.turns) if turn.speaker == who and terms <= set(stems(turn.text))
            )
            if terms and (place := next(places, None)) is not None:
                yield note, place


def _to_user(note: str) -> str:
    return within_a_sentence(second(starred(note)))


def recast(turns: tuple[Turn, ...], user: str) -> tuple[Turn, ...]:
    return tuple(Turn(USER if who == user else ASSISTANT, text) for who, text in turns)


def real_fact(wording: Wording, session: Session) -> Subject | None:
    """A note, asked for by a word that it shares with a turn."""
    notes = list(_grounded(session))
    for note, place in wording.chance.sample(notes, len(notes)):
        (speaker, text), found = session.turns[place], _TOPIC.search(note)
        if not found or (word := found[1] or found[2]) not in words(text):
            continue
        by_bot = wording.sometimes(0.3)
        own, other = (ASSISTANT, USER) if by_bot else (USER, ASSISTANT)
        told = tuple(Turn(own if who == speaker else other, said) for who, said in session.turns[place : place + 2])
        topic = f"{'your' if by_bot else 'my'} {word}" if found[1] else word
        if by_bot:
            answers = [Answer(f"I said {within_a_sentence(note)}", text), Answer("I don't remember telling you that.")]
            return Subject([told], [Question(wording.phrase("about_your_word", topic), answers)])
        what = [Answer(f"You said {_to_user(note)}", text), Answer(NOT_TOLD)]
        when = [Answer(when_told, text), Answer(NOT_TOLD)]
        asked = wording.phrase("about_word", topic), wording.phrase("when_told", f"that {within_a_sentence(note)[:-1]}")
        return Subject([told], [Question(asked[0], what), Question(asked[1], when)])
    return None


def follow_ups(wording: Wording, session: Session, user: str) -> Iterator[Answer]:
    """Ways to ask after what `user` said in that session, the best first."""
    notes = [(note, session.turns[place]) for note, place in _grounded(session)][::-1]
    for kind, pattern in _FOLLOW_UPS.items():
        for note, (who, text) in notes:
            if who == user and re.match(pattern, note):
                yield Answer(f"{wording.phrase('bringing_up', _to_user(note))} {wording.phrase(kind)}", text)
