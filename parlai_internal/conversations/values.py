"""The values that everything passes around.

They are named tuples, so they can be shared by reference, used as cache keys and logged as JSON.
"""

from collections.abc import Mapping
from typing import NamedTuple

from parlai_internal.conversations.gaps import Gap
from parlai_internal.conversations.relationships import cast

SILENCE = "__SILENCE__"
END_OF_SESSION = "[END]"
USER, ASSISTANT = "user", "assistant"


class Turn(NamedTuple):
    speaker: str
    text: str


class Session(NamedTuple):
    """`gap` is the time since the session before; `relationship` is set only where it changes.

    Chats with a bot may also have `role`, the user's side of the relationship, and `times`, one for each turn.
    """

    turns: tuple[Turn, ...]
    gap: Gap | None = None
    summary: str | None = None
    relationship: str | None = None
    role: str | None = None
    times: tuple[str | None, ...] = ()

    def renamed(self, names: Mapping[str, str]) -> "Session":
        return self._replace(turns=tuple(Turn(names.get(who, who), text) for who, text in self.turns))


class DialogueState(NamedTuple):
    """All that a reply may depend on. `speaker` speaks next, and so is the assistant.

    `instructions` is a builder's system prompt. `time` is the present moment, written as a session's `times` are.
    """

    past: tuple[Session, ...] = ()
    turns: tuple[Turn, ...] = ()
    speaker: str = "B"
    gap: Gap | None = None
    relationship: str | None = None
    instructions: str | None = None
    time: str | None = None

    def with_turn(self, speaker: str, text: str) -> "DialogueState":
        return self._replace(turns=(*self.turns, Turn(speaker, text)))

    def next_session(self, gap: Gap | None = None, summary: str | None = None) -> "DialogueState":
        """End the current session, which `summary` sums up, and start another after `gap`."""
        times = (self.time,) * len(self.turns) if self.time else ()
        ended = (Session(self.turns, self.gap, summary, times=times),) if self.turns else ()
        return self._replace(past=self.past + ended, turns=(), gap=gap, time=None)

    def without_summaries(self) -> "DialogueState":
        return self._replace(past=tuple(session._replace(summary=None) for session in self.past))

    def in_roles(self, bot: str, role: str | None) -> "DialogueState":
        """As the corpora name their speakers: `bot` in one role of the relationship, everyone else in `role`."""
        user_role, bot_role = cast(self.relationship, role)

        def recast(turns: tuple[Turn, ...]) -> tuple[Turn, ...]:
            return tuple([Turn(bot_role if who == bot else user_role, text) for who, text in turns])

        past = tuple(Session(recast(one.turns), one.gap, one.summary, times=one.times) for one in self.past)
        return self._replace(
            past=past, turns=recast(self.turns), speaker=bot_role if self.speaker == bot else user_role
        )


class Conversation(NamedTuple):
    """`bot` names the speaker that is a bot, where one is."""

    id: str
    sessions: tuple[Session, ...]
    relationship: str | None = None
    bot: str | None = None

    @property
    def speakers(self) -> tuple[str, ...]:
        """In the order in which they first speak."""
        return tuple(dict.fromkeys(turn.speaker for session in self.sessions for turn in session.turns))

    def relationship_in(self, session: int) -> str | None:
        changes = (earlier.relationship for earlier in reversed(self.sessions[: session + 1]))
        return next(filter(None, changes), self.relationship)

    def state_before(self, session: int, turn: int) -> DialogueState:
        """The state in which that turn was spoken, both counted from 0.

        One past the last turn, the next speaker is whoever did not speak last.
        """
        current = self.sessions[session]
        if turn < len(current.turns):
            speaker = current.turns[turn].speaker
        else:
            last = current.turns[-1].speaker
            speaker = next((who for who in self.speakers if who != last), last)
        past, time = self.sessions[:session], next(filter(None, reversed(current.times[: turn + 1])), None)
        return DialogueState(past, current.turns[:turn], speaker, current.gap, self.relationship_in(session), time=time)


class Retrieved(NamedTuple):
    """A piece of the past that a model chose to read. Numbers count from 1; no turn means all of them."""

    session: int
    turn: int | None
    probability: float
    text: str


class Reply(NamedTuple):
    text: str
    ends_session: bool = False
    retrieved: tuple[Retrieved, ...] = ()
