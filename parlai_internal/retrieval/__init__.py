"""Choosing what of the past a model reads. It works on text."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from parlai_internal.conversations import DialogueState, Session, Turn
from parlai_internal.conversations.notes import Shelf

if TYPE_CHECKING:
    from parlai_internal.retrieval.search import Search

RETRIEVERS = ("hybrid", "lexical", "reranked")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


class Passage(NamedTuple):
    """A turn of a past session or, with no `turn`, all or part of its summary. Numbers count from 1.

    Only a retriever that ranks gives a `score`. A passage is `for_turn` if it was found for what has just been said,
    and so is not among those of the whole session.
    """

    session: int
    turn: int | None
    speaker: str
    text: str
    score: float | None = None
    for_turn: bool = False


class Retriever:
    """This one chooses nothing."""

    search: "Search | None" = None

    def passages(self, state: DialogueState) -> list[Passage]:
        """In the order in which they are to be read."""
        return []

    def prepare(self, states: Sequence[DialogueState]) -> None:
        """Do for a batch whatever is cheaper that way."""

    def summarize(self, state: DialogueState) -> str | None:
        return None

    def read_past(self, state: DialogueState, shelf: Shelf) -> None:
        """Use and add to the notes on `shelf`."""

    def fingerprint(self) -> str | None:
        """Of whatever makes its notes, if it keeps any."""
        return None

    def forget_text(self) -> None:
        pass


def summary_sentences(session: Session) -> Iterator[Turn]:
    """A summary may be facts in each speaker's voice, as in "A: I have a dog. B: I swim"."""
    speakers, speaker = {who for who, _ in session.turns}, ""
    for sentence in filter(None, _SENTENCE_END.split(session.summary or "")):
        label, colon, rest = sentence.partition(": ")
        speaker, sentence = (label, rest) if colon and label in speakers else (speaker, sentence)
        yield Turn(speaker, sentence)


def turns_of(session: Session, number: int) -> list[Passage]:
    return [Passage(number, place, *turn) for place, turn in enumerate(session.turns, 1)]
