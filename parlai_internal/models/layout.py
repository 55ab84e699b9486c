"""From a state and its passages to tokens within a budget, and from a reply's tokens back to text."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence

from parlai_internal.conversations import DialogueState, Reply, Session, Turn
from parlai_internal.models.framing import Framing, Piece
from parlai_internal.nn.network import Prompt
from parlai_internal.retrieval import Passage
from parlai_internal.zoo.tokenizers import Tokens


class Layout(ABC):
    def __init__(self, framing: Framing) -> None:
        self.framing = framing

    @abstractmethod
    def prompt(self, state: DialogueState, passages: Sequence[Passage]) -> Prompt: ...

    def target(self, text: str, *, ends_session: bool = False) -> Tokens:
        """Without the end token."""
        return self.framing.said_by("assistant", text)

    def reply(self, tokens: Sequence[int]) -> Reply:
        return Reply(self.framing.decode(tokens))

    def settled_text(self, tokens: Sequence[int]) -> str:
        """The last word may go on in the next token, and may even end in half a character."""
        return self.framing.decode(tokens).rpartition(" ")[0]

    def session_end(self) -> Tokens:
        """The reply by which a model ends a session, if it can."""
        return ()

    def past_pieces(self, session: Session, speaker: str) -> Sequence[Hashable]:
        """What of a finished session the network turns into vectors, whatever is said later."""
        return ()

    def settings(self) -> tuple[object, ...]:
        """All that `past_pieces` depends on."""
        return (self.framing.room,)

    def forget_text(self) -> None:
        self.framing.encode.cache_clear()


class Pasted(Layout):
    """The passages, then the current turns, a line each."""

    def __init__(self, framing: Framing, *, tagged: bool = True) -> None:
        super().__init__(framing)
        self._tagged = tagged

    def _piece(self, passage: Passage, assistant: str) -> Piece:
        if passage.turn is None and not passage.speaker:
            return (), self.framing.encode(passage.text)
        return self.framing.turns([Turn(passage.speaker, passage.text)], assistant, tagged=self._tagged)[0]

    def prompt(self, state: DialogueState, passages: Sequence[Passage]) -> Prompt:
        framing = self.framing
        past = [self._piece(passage, state.speaker) for passage in passages]
        return Prompt(framing.framed(framing.joined(past + framing.context(state, tagged=self._tagged))))
