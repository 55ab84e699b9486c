"""One user's memory as it was read, and the forms in which others want it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from parlai_internal.conversations import Conversation, DialogueState, Gap, Session, Turn
from parlai_internal.conversations.relationships import cast
from parlai_internal.conversations.times import now
from parlai_internal.conversations.values import ASSISTANT, USER
from parlai_internal.errors import UserError
from parlai_internal.memory.zones import local_time, local_times


class NotFound(UserError):
    """No such user, session or turn."""


class Forgotten(UserError):
    """A request whose turn has been forgotten is being answered, or was sent again."""

    def __init__(self) -> None:
        super().__init__("This message has been forgotten or changed, so it gets no reply.")


class Line(NamedTuple):
    """A turn as a client's transcript has it."""

    by_bot: bool
    text: str


# Whether the bot said it, its text and its time.
Identity = tuple[bool, str, str | None]


class StoredTurn(NamedTuple):
    speaker: str
    text: str
    time: str | None = None
    request: str | None = None
    answers: int | None = None
    finish: str | None = None
    id: int = 0


class Source(NamedTuple):
    """The id of the turn that a reply drew on, and the probability with which it was retrieved."""

    turn: int
    probability: float


@dataclass
class StoredSession:
    """Each has its own `relationship`, so that forgetting one session changes no other."""

    gap: str | None = None
    summary: str | None = None
    relationship: str | None = None
    role: str | None = None
    thread: str | None = None
    id: int = 0
    turns: list[StoredTurn] = field(default_factory=list)

    def as_session(self) -> Session:
        times = tuple([turn.time for turn in self.turns])
        turns = tuple([Turn(turn.speaker, turn.text) for turn in self.turns])
        gap = Gap(self.gap) if self.gap else None
        return Session(turns, gap, self.summary, self.relationship, self.role, times if any(times) else ())


@dataclass
class Memory:
    """The last session is the current one, and has no turns when the one before it has been ended.

    `time_zone` is the user's own. Without one, dates follow `default_zone`, or else this machine.
    """

    user: str
    bot: str = ASSISTANT
    revision: str | None = None
    sessions: list[StoredSession] = field(default_factory=list)
    time_zone: str | None = None
    default_zone: str | None = None

    @property
    def current(self) -> StoredSession:
        return self.sessions[-1] if self.sessions else StoredSession()

    @property
    def turns(self) -> Iterator[StoredTurn]:
        return (turn for session in self.sessions for turn in session.turns)

    def name_of(self, is_bot: bool) -> str:
        """The name under which the bot, or else the user, speaks."""
        others = (turn.speaker for turn in self.turns if turn.speaker != self.bot)
        return self.bot if is_bot else next(others, USER if self.bot != USER else ASSISTANT)

    def line(self, turn: StoredTurn) -> Line:
        return Line(turn.speaker == self.bot, turn.text)

    def identity(self, turn: StoredTurn) -> Identity:
        return turn.speaker == self.bot, turn.text, turn.time

    @property
    def has_turns(self) -> bool:
        return any(session.turns for session in self.sessions)

    @property
    def last_time(self) -> str | None:
        """Threads go on side by side, so the last session need not have the newest turn."""
        times = [session.turns[-1].time for session in self.sessions if session.turns]
        return max(filter(None, times)) if times and times[-1] else None

    @property
    def roles(self) -> tuple[str, str]:
        return cast(self.current.relationship, self.current.role)

    def local(self, time: str) -> str:
        return local_time(time, self.time_zone or self.default_zone)

    def local_sessions(self) -> list[Session]:
        """With their times in the user's zone."""
        sessions, zone = (one.as_session() for one in self.sessions), self.time_zone or self.default_zone
        return [one._replace(times=local_times(one.times, zone)) for one in sessions]

    def state(self) -> DialogueState:
        *past, last = self.local_sessions() or [Session(())]
        state = DialogueState(tuple(past), last.turns, self.bot, last.gap, last.relationship, time=self.local(now()))
        return state.in_roles(self.bot, last.role)

    def conversation(self) -> Conversation:
        first = held = self.sessions[0].relationship if self.sessions else None
        sessions = []
        for session in self.sessions:
            change = session.relationship if session.relationship != held else None
            sessions.append(session.as_session()._replace(relationship=change))
            held = session.relationship
        return Conversation(self.user, tuple(sessions), first, self.bot)

    def session_numbered(self, number: int) -> StoredSession:
        if not 1 <= number <= len(self.sessions):
            raise NotFound(f"There is no session {number}: the memory has {len(self.sessions)}.")
        return self.sessions[number - 1]

    def turn_numbered(self, session: int, number: int) -> StoredTurn:
        turns = self.session_numbered(session).turns
        if not 1 <= number <= len(turns):
            raise NotFound(f"There is no turn {number} in session {session}, which has {len(turns)}.")
        return turns[number - 1]

    def places(self) -> dict[int, tuple[int, int]]:
        """By each turn's id, its session's number and its own."""
        numbered = enumerate(self.sessions, 1)
        return {turn.id: (number, place) for number, one in numbered for place, turn in enumerate(one.turns, 1)}

    def session_with_id(self, session_id: int) -> StoredSession:
        for session in self.sessions:
            if session.id == session_id:
                return session
        raise NotFound("This memory has no such session.")

    def session_of_turn(self, turn_id: int) -> StoredSession:
        for session in reversed(self.sessions):
            if any(turn.id == turn_id for turn in session.turns):
                return session
        raise NotFound("This memory has no such turn.")

    def answer_to(self, turn_id: int) -> StoredTurn | None:
        return next((turn for turn in self.turns if turn.answers == turn_id and turn.speaker == self.bot), None)
