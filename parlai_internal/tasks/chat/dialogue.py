"""A conversation in the making, for self-chats."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from parlai_internal.conversations import Conversation, DialogueState, Gap, Reply


@runtime_checkable
class Responder(Protocol):
    def reply(self, states: Sequence[DialogueState], *, may_end: bool = True) -> list[Reply]: ...

    def summarize(self, state: DialogueState) -> str | None: ...


class Dialogue:
    """`state.speaker` and `partner` are its two speakers."""

    def __init__(self, state: DialogueState, partner: str) -> None:
        self.state, self.partner = state, partner

    def end_session(self, gap: Gap | None, summary: str | None) -> None:
        self.state = self.state.next_session(gap, summary)

    def pass_the_turn(self) -> None:
        self.state, self.partner = self.state._replace(speaker=self.partner), self.state.speaker

    def conversation(self, name: str) -> Conversation:
        return Conversation(name, self.state.next_session().past, self.state.relationship)
