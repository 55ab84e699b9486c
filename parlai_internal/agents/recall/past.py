"""A conversation as passages, which are turns and the sentences of summaries, with the weight of their words."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from parlai_internal.conversations import DialogueState, Session, Turn
from parlai_internal.models.framing import Framing, Piece
from parlai_internal.models.words import Words
from parlai_internal.retrieval import Passage, summary_sentences

OWN_TURN, OTHERS_TURN, OWN_SUMMARY, OTHERS_SUMMARY = range(4)
_TOKENIZED_SESSIONS = 1024
_LONGEST_PASSAGE = 96
# Saved models were trained with this before a sentence of a summary that is no one's.
_SUMMARY_MARKER = "Note:"
# Of the last turn, the one before it, and so on, in the query.
_QUERY_WEIGHTS = (1.0, 0.5, 0.25)
# What is left of a word's weight, however common it is.
_LEAST_WEIGHT = 0.2
# How far a long passage's matches are discounted: BM25's b, for words that are counted once.
_LENGTH_DISCOUNT = 0.34
# Added to a passage's length, so that one rare word does not make a very short one the most salient.
_LENGTH_PRIOR = 4


class Entry(NamedTuple):
    turn: int | None
    speaker: str
    text: str
    piece: Piece


class Reading(NamedTuple):
    """One session. `lateness` runs up to 1 at its last turn, and is 0 for its summary.

    `owners` has each token's passage, and `is_first` marks a word's first use in it.
    """

    passages: list[Entry]
    kinds: np.ndarray
    lateness: np.ndarray
    tokens: np.ndarray
    owners: np.ndarray
    is_first: np.ndarray


def piece_of(turn: Turn, assistant: str, framing: Framing) -> Piece:
    ((marker, text),) = framing.turns([turn], assistant)
    return marker if turn.speaker else framing.encode(_SUMMARY_MARKER), text[:_LONGEST_PASSAGE]


def read_session(session: Session, speaker: str, framing: Framing, words: Words) -> Reading:
    said = [*session.turns, *summary_sentences(session)]
    passages, kinds = [], []
    for number, turn in enumerate(said, 1):
        is_summary = number > len(session.turns)
        passages.append(Entry(None if is_summary else number, *turn, piece_of(turn, speaker, framing)))
        kinds.append((OWN_SUMMARY if is_summary else OWN_TURN) + (turn.speaker != speaker))
    texts = [text for _, text in framing.turns(said, speaker)]
    tokens = np.array([token for text in texts for token in text], dtype=np.int64)
    owners = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    is_first = np.zeros(len(tokens), dtype=bool)
    is_first[np.unique(owners * words.size + words.of_token[tokens], return_index=True)[1]] = True
    lateness = np.array([(passage.turn or 0) / max(1, len(session.turns)) for passage in passages])
    return Reading(passages, np.array(kinds, dtype=np.int64), lateness, tokens, owners, is_first)


class Passages:
    """Those of all sessions, in order. The current session is the last, and its age is 0."""

    def __init__(self, readings: Sequence[Reading], words: Words) -> None:
        sizes = np.array([len(one.passages) for one in readings])
        self.listed = [passage for one in readings for passage in one.passages]
        self.sessions = np.repeat(np.arange(1, len(readings) + 1), sizes)
        self.ages = len(readings) - self.sessions
        self.kinds = np.concatenate([one.kinds for one in readings])
        self.lateness = np.concatenate([one.lateness for one in readings])
        self.tokens = np.concatenate([one.tokens for one in readings])
        self.owners = np.concatenate([one.owners + n for one, n in zip(readings, sizes.cumsum() - sizes, strict=True)])
        self.words = words.of_token[self.tokens]
        self.lengths = np.bincount(self.owners, minlength=len(self.listed))
        self.relevance, self.salience = self._weigh(np.concatenate([one.is_first for one in readings]), words)

    def _weigh(self, is_first: np.ndarray, words: Words) -> tuple[np.ndarray, np.ndarray]:
        """For each passage of the past: BM25 against the last turns, and its share of rare words. Both under 1."""
        count, of_past = len(self.listed), self.ages > 0
        if not of_past.any():
            return np.zeros(count), np.zeros(count)
        query = np.zeros(words.size)
        for back, weight in reversed(list(enumerate(_QUERY_WEIGHTS[: count - of_past.sum()], 1))):
            query[self.words[self.owners == count - back]] = weight
        counted = is_first & of_past[self.owners]
        used, owners = self.words[counted], self.owners[counted]
        spread = np.bincount(used)[used]
        weights = np.log1p((of_past.sum() - spread + 0.5) / (spread + 0.5))
        weights *= _LEAST_WEIGHT + (1 - _LEAST_WEIGHT) * words.rarity[used]
        usual = max(1, self.lengths[of_past].mean())
        discount = 1 - _LENGTH_DISCOUNT + _LENGTH_DISCOUNT * self.lengths / usual
        matches = np.bincount(owners, weights * query[used], count) / discount
        salience = np.bincount(owners, words.rarity[used], count) / (self.lengths + _LENGTH_PRIOR)
        return matches / (matches.max() + 1), salience

    def passage(self, number: int, score: float) -> Passage:
        return Passage(int(self.sessions[number]), *self.listed[number][:3], float(score))

    def number_of(self, passage: Passage) -> int:
        members = range(*self.sessions.searchsorted([passage.session, passage.session + 1]))
        same = (number for number in members if self.listed[number].turn == passage.turn)
        if passage.turn:
            return next(same)
        return min(same, key=lambda number: self.listed[number][1:3] != passage[2:4])


class Index:
    """Reads each finished session once."""

    def __init__(self, framing: Framing, words: Words) -> None:
        self._framing, self.words = framing, words
        self._read = lru_cache(_TOKENIZED_SESSIONS)(self._read_session)
        self._last: tuple[DialogueState, Passages] | None = None

    def _read_session(self, session: Session, speaker: str) -> Reading:
        return read_session(session, speaker, self._framing, self.words)

    def of(self, state: DialogueState) -> Passages:
        """The retriever and the layout ask in turn for the same state."""
        if not self._last or self._last[0] is not state:
            past = [self._read(session, state.speaker) for session in state.past]
            self._last = state, Passages([*past, self._read_session(Session(state.turns), state.speaker)], self.words)
        return self._last[1]

    def forget_text(self) -> None:
        self._read.cache_clear()
        self._last = None
