"""FiD-RAG's input: the context, and every passage of the past for its own retriever to choose from."""

from collections.abc import Sequence

from parlai_internal.agents.fid_rag.modules import FidRagPrompt
from parlai_internal.conversations import DialogueState, Session, Turn
from parlai_internal.conversations.values import SILENCE, Retrieved
from parlai_internal.models.framing import Framing
from parlai_internal.models.layout import Layout
from parlai_internal.retrieval import Passage
from parlai_internal.zoo.tokenizers import Tokens


class FidRagLayout(Layout):
    def __init__(self, framing: Framing, *, by_turn: bool, passage_room: int, retrieves_text: bool) -> None:
        super().__init__(framing)
        self._by_turn, self._retrieves_text = by_turn, retrieves_text
        self._context_room, self._passage_room = framing.rooms(passage_room)

    def _passages(self, session: Session) -> list[tuple[int | None, tuple[Turn, ...]]]:
        if self._by_turn:
            return [(place, (turn,)) for place, turn in enumerate(session.turns, 1)]
        return [(None, session.turns)] if session.turns else []

    def past_pieces(self, session: Session, speaker: str) -> Sequence[Tokens | str]:
        if self._retrieves_text:
            return [_text(turns) for _, turns in self._passages(session)]
        return self._tokens(session, speaker)

    def _tokens(self, session: Session, speaker: str) -> list[Tokens]:
        framing = self.framing
        pieces = (framing.turns(turns, speaker) for _, turns in self._passages(session))
        return [framing.framed(framing.joined(passage, self._passage_room)) for passage in pieces]

    def prompt(self, state: DialogueState, passages: Sequence[Passage]) -> FidRagPrompt:
        framing = self.framing
        sources = tuple(
            Retrieved(number, place, 0.0, _text(turns))
            for number, session in enumerate(state.past, 1)
            for place, turns in self._passages(session)
        )
        context = framing.framed(framing.joined(framing.context(state), self._context_room))
        read = tuple(piece for session in state.past for piece in self._tokens(session, state.speaker))
        if self._retrieves_text:
            return FidRagPrompt(
                context, read, _text(state.turns) or SILENCE, tuple(one.text for one in sources), sources
            )
        return FidRagPrompt(context, read, context, read, sources)

    def settings(self) -> tuple[object, ...]:
        return self._by_turn, self._passage_room


def _text(turns: Sequence[Turn]) -> str:
    return "\n".join(text for _, text in turns)
