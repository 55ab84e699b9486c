"""`recall`'s input: passages before the context and, for its pointer, what is known of each word."""

from collections.abc import Sequence

from parlai_internal.agents.recall.cues import CuedPrompt, cues
from parlai_internal.agents.recall.past import Index, piece_of
from parlai_internal.conversations import DialogueState, Turn
from parlai_internal.models.framing import Framing, Piece
from parlai_internal.models.layout import Layout
from parlai_internal.nn.network import Prompt
from parlai_internal.retrieval import Passage

_LONGEST_SETTING = 24


class Recalled(Layout):
    """For an encoder-decoder: a line for each passage, one for the setting, then the current turns."""

    def __init__(self, framing: Framing, past_room: int) -> None:
        super().__init__(framing)
        self._context_room, self.past_room = framing.rooms(past_room, _LONGEST_SETTING)
        self.longest_joint = len(framing.delimiter)

    def _setting(self, state: DialogueState, *, after_passages: bool) -> list[Piece]:
        parts = [state.relationship, after_passages and f"Now, {state.gap or 'later'}"]
        text = "; ".join(part for part in parts if part)
        return [((), self.framing.encode(f"({text})")[: _LONGEST_SETTING - self.longest_joint])] if text else []

    def prompt(self, state: DialogueState, passages: Sequence[Passage]) -> Prompt:
        framing = self.framing
        # A passage may be both the session's and the turn's.
        said = dict.fromkeys(one[:4] for one in passages)
        pieces = [piece_of(Turn(speaker, text), state.speaker, framing) for _, _, speaker, text in said]
        pieces += self._setting(state, after_passages=bool(passages))
        pieces.append(((), framing.joined(framing.context(state), self._context_room)))
        return Prompt(framing.framed(framing.joined(pieces, framing.positions - len(framing.framed(())))))


class WithCues(Layout):
    def __init__(self, text: Layout, index: Index) -> None:
        super().__init__(text.framing)
        self._text, self._index = text, index

    def prompt(self, state: DialogueState, passages: Sequence[Passage]) -> CuedPrompt:
        everything = self._index.of(state)
        chosen = [everything.number_of(passage) for passage in passages]
        return CuedPrompt(self._text.prompt(state, passages).context, cues(everything, chosen, self._index.words))

    def forget_text(self) -> None:
        self._text.forget_text()
        self._index.forget_text()
