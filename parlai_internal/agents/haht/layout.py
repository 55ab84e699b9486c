"""HAHT's input: the context, and each past session as its utterances."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from parlai_internal.agents.haht.modules import Design
from parlai_internal.agents.haht.prompt import HahtPrompt, Said, Source, Stretch
from parlai_internal.conversations import DialogueState, Session, Turn
from parlai_internal.models.framing import Framing, Piece
from parlai_internal.models.layout import Layout
from parlai_internal.retrieval import Passage
from parlai_internal.zoo.tokenizers import Tokens

_TOKENIZED_SESSIONS = 1024


class _Reading(NamedTuple):
    stretches: tuple[Stretch, ...]
    are_own: tuple[bool, ...]
    said: Said


class HahtLayout(Layout):
    """Every session becomes memories, so there are no passages to choose."""

    def __init__(self, framing: Framing, design: Design) -> None:
        super().__init__(framing)
        self._design = design
        self._read = lru_cache(_TOKENIZED_SESSIONS)(self._tokenize)

    def prompt(self, state: DialogueState, passages: Sequence[Passage]) -> HahtPrompt:
        framing = self.framing
        context = framing.framed(framing.joined(framing.context(state)))
        sessions = [session.turns for session in state.past if session.turns]
        if not sessions or not self._design.history_encoder:
            return HahtPrompt(context)
        read = [self._read(turns, state.speaker) for turns in sessions]
        said = tuple(one.said for one in read)
        if not self._design.hierarchical:
            everything = framing.turns(chain(*sessions), state.speaker)
            return HahtPrompt(context, ((self._utterance(everything),),), (Source(False, 1),), said)
        sources = (Source(is_own, len(read) - n) for n, one in enumerate(read) for is_own in one.are_own)
        return HahtPrompt(context, tuple(chain(*(one.stretches for one in read))), tuple(sources), said)

    def _utterance(self, pieces: Sequence[Piece]) -> Tokens:
        if self._design.utterance_vectors == "words":
            # A speaker's tag would pass for a rare word.
            return tuple(chain(*(text for _, text in pieces))) or self.framing.delimiter
        return self.framing.framed(self.framing.joined(pieces))

    def _tokenize(self, turns: tuple[Turn, ...], speaker: str) -> _Reading:
        pieces = list(zip(turns, self.framing.turns(turns, speaker), strict=True))
        own, others = ([piece for turn, piece in pieces if (turn.speaker == speaker) == side] for side in (True, False))
        groups = [(False, [piece for _, piece in pieces])]
        if each := self._design.session_memories // 2:
            groups = [(is_own, part) for is_own, side in ((True, own), (False, others)) for part in _split(side, each)]
        return _Reading(
            tuple(tuple(self._utterance([piece]) for piece in part) for _, part in groups),
            tuple(is_own for is_own, _ in groups),
            Said(*(tuple(chain(*(text for _, text in side))) for side in (own, others))),
        )

    def past_pieces(self, session: Session, speaker: str) -> Sequence[Hashable]:
        reads_apart = session.turns and self._design.history_encoder and self._design.hierarchical
        return self._read(session.turns, speaker).stretches if reads_apart else []

    def forget_text(self) -> None:
        super().forget_text()
        self._read.cache_clear()


def _split(pieces: list[Piece], most: int) -> list[list[Piece]]:
    bounds = pairwise(len(pieces) * part // most for part in range(most + 1))
    return [pieces[start:end] for start, end in bounds if start < end]
