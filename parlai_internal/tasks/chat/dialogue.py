"""A conversation in the making, for the terminal chat and for self-chats."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Protocol

from parlai_internal.conversations import Conversation, DialogueState, Gap, Reply, Session
from parlai_internal.conversations.gaps import INTERVALS
from parlai_internal.conversations.relationships import RELATIONSHIPS, canonical_relationship, letters, roles
from parlai_internal.errors import UserError


class Responder(Protocol):
    def reply(self, states: Sequence[DialogueState], *, may_end: bool = True) -> list[Reply]: ...

    def summarize(self, state: DialogueState) -> str | None: ...


class Dialogue:
    """`state.speaker` and `partner` are its two speakers."""

    def __init__(self, state: DialogueState | None = None, partner: str = "A") -> None:
        self.state, self.partner = state or DialogueState(), partner
        self._relationships: list[str | None] = []

    def end_session(self, gap: Gap | None, summary: str | None) -> None:
        if self.state.turns:
            self._relationships.append(self.state.relationship)
        self.state = self.state.next_session(gap, summary)

    def pass_the_turn(self) -> None:
        self.state, self.partner = self.state._replace(speaker=self.partner), self.state.speaker

    def relate(self, relationship: str | None, role: str | None = None) -> None:
        self.state, self.partner = self.related(relationship, role)

    def related(self, relationship: str | None, role: str | None = None) -> tuple[DialogueState, str]:
        """The state if the partner had that role in that relationship, all turns so far renamed to match."""
        names = roles(relationship)
        matches = [
            name for name in names if role is None or letters(role) in (letters(name), letters(name.split()[-1]))
        ]
        if not matches:
            raise UserError(f'There is no role "{role}" here. Choose {names[0]} or {names[1]}.')
        partner, speaker = names if matches[0] == names[0] else names[::-1]
        renaming = {self.partner: partner, self.state.speaker: speaker}
        past = tuple(session.renamed(renaming) for session in self.state.past)
        turns = Session(self.state.turns).renamed(renaming).turns
        return DialogueState(past, turns, speaker, self.state.gap, relationship), partner

    def conversation(self, name: str) -> Conversation:
        sessions = self.state.next_session().past
        held = [*self._relationships, self.state.relationship]
        changes = [
            None,
            *(now if now != before else None for before, now in pairwise(held)),
        ]
        marked = (session._replace(relationship=change) for session, change in zip(sessions, changes, strict=False))
        return Conversation(name, tuple(marked), held[0])


def _numbered(text: str, options: Sequence[str]) -> str:
    return {str(number): option for number, option in enumerate(options, 1)}.get(text.strip(), text.strip())


def read_gap(text: str) -> Gap:
    """A length of time, or the number of one of the five intervals."""
    gap = Gap(_numbered(text, INTERVALS))
    if gap.seconds is None:
        raise UserError(f'Cannot read "{text}" as a gap. Write it like "3 days" or "a few weeks".')
    return gap


def read_relationship(text: str) -> str:
    """Any name, or the number of one of the ten."""
    name = _numbered(text, RELATIONSHIPS)
    if not any(map(str.isalpha, name)):
        raise UserError(f'Cannot read "{text}" as a relationship. Give a name, or a number from 1 to 10.')
    return canonical_relationship(name)
