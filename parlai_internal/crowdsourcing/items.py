"""What one rater is asked about at one time."""

from collections import Counter
from typing import Any, NamedTuple

from parlai_internal.conversations import Conversation
from parlai_internal.conversations.native import parse_conversation, to_record


class Item(NamedTuple):
    """`candidates` has each system's reply or summary; its text is None where the conversation is what is rated.

    `session` is the one that the candidates are about. `gaps` come before the sessions of a live chat.
    """

    conversation: Conversation
    candidates: dict[str, str | None]
    speaker: str | None = None
    session: int | None = None
    gaps: tuple[str, ...] = ()

    @property
    def relationship(self) -> str | None:
        return self.conversation.relationship_in(len(self.conversation.sessions) - 1)

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"conversation": to_record(self.conversation)}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Item":
        return cls(**content)._replace(conversation=parse_conversation(content["conversation"], Counter()))
