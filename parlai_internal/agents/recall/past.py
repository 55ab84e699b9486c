"""A conversation as passages, which are turns and the sentences of summaries, and the choice among them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from parlai_internal.agents.framing import Framing, Piece
from parlai_internal.agents.recall.words import Words
from parlai_internal.conversations import Session, Turn

OWN_TURN, OTHERS_TURN, OWN_NOTE, OTHERS_NOTE = range(4)
_LONGEST_PASSAGE = 96
# Of the last turn, the one before it, and so on, in the query.
_QUERY_WEIGHTS = (1.0, 0.5, 0.25)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


class Passage(NamedTuple):
    turn: int | None
    text: str
    piece: Piece


class Reading(NamedTuple):
    """One session. `lateness` runs up to 1 at its last turn, and is 0 for its summary.

    `owners` has each token's passage, and `is_first` marks a word's first use in it.
    """

    passages: list[Passage]
    kinds: np.ndarray
    lateness: np.ndarray
    tokens: np.ndarray
    owners: np.ndarray
    is_first: np.ndarray


def _sentences(session: Session) -> Iterator[Turn]:
    """A summary may be notes in each speaker's voice, as in "A: I have a dog. B: I swim"."""
    speakers, speaker = {who for who, _ in session.turns}, ""
    for sentence in filter(None, _SENTENCE_END.split(session.summary or "")):
        label, colon, rest = sentence.partition(": ")
        speaker, sentence = (label, rest) if colon and label in speakers else (speaker, sentence)
        yield Turn(speaker, sentence)


def read_session(session: Session, speaker: str, framing: Framing, words: Words) -> Reading:
    said = [*session.turns, *_sentences(session)]
    pieces = framing.turns(said, speaker)
    passages, kinds = [], []
    for number, (turn, (marker, text)) in enumerate(zip(said, pieces, strict=True), 1):
        is_note = number > len(session.turns)
        piece = (marker if turn.speaker else framing.encode("Note:"), text[:_LONGEST_PASSAGE])
        passages.append(Passage(None if is_note else number, turn.text, piece))
        kinds.append((OWN_NOTE if is_note else OWN_TURN) + (turn.speaker != speaker))
    texts = [text for _, text in pieces]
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
        weights = np.log1p((of_past.sum() - spread + 0.5) / (spread + 0.5)) * (0.2 + 0.8 * words.rarity[used])
        usual = max(1, self.lengths[of_past].mean())
        matches = np.bincount(owners, weights * query[used], count) / (0.66 + 0.34 * self.lengths / usual)
        salience = np.bincount(owners, words.rarity[used], count) / (self.lengths + 4)
        return matches / (matches.max() + 1), salience

    def chosen(self, room: int, joint: int) -> dict[int, float]:
        """The best passages that fit `room` tokens with `joint` between them, best first, with their scores."""
        worth = (self.salience + 0.3 * (self.kinds >= OWN_NOTE)) * (0.4 + 0.6 / np.maximum(self.ages, 1))
        scores, chosen, seen = (self.relevance + worth) * (self.ages > 0), {}, set()
        for number in np.argsort(-scores, kind="stable")[: min(room, np.count_nonzero(self.ages))].tolist():
            piece = self.listed[number].piece
            if (cost := sum(map(len, piece)) + joint) <= room and piece not in seen:
                chosen[number], room = float(scores[number]), room - cost
                seen.add(piece)
        return chosen
