"""Conversations as people read them in a terminal."""

from collections.abc import Container, Iterator

from parlai_internal.console import printable
from parlai_internal.conversations.values import Conversation, Session


def heading(number: int, session: Session) -> str:
    details = [f"Session {number}", session.gap and f"gap: {session.gap}", session.relationship]
    return printable(f"--- {', '.join(filter(None, details))} ---")


def transcript(conversation: Conversation, targets: Container[tuple[int, int]] = ()) -> Iterator[str]:
    """Its lines, with a star on each (session, turn) in `targets`."""
    relationship = f" ({conversation.relationship})" if conversation.relationship else ""
    yield printable(f"=== {conversation.id}{relationship} ===")
    for number, session in enumerate(conversation.sessions):
        yield heading(number + 1, session)
        for position, (speaker, text) in enumerate(session.turns):
            mark = "*" if (number, position) in targets else " "
            yield printable(f"{mark} {speaker}: {text}".replace("\n", "\n    "))
        if session.summary:
            yield printable(f"  (Summary: {session.summary})")
